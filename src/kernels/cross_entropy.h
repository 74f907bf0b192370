/* Cross-entropy from logits. */
#pragma once
#include "normalizer.h"

/* A class's share of the target: smoothed and weighted, from a label or a distribution. */
INLINE vec target_at(item at, vec label, const settings *set) {
    vec given = choose(is_at(at, label), ONE, at.y); /* without labels, the label is -1 */
    return mul_add(given, splat(set->sharp), splat(set->spread)) * at.z;
}

typedef struct {
    vec shift, label;
} shift_and_label;

/* Unlike exp_gap, this takes logits above the shift. */
INLINE vec term_from(vec gap, const settings *set) {
    return exp_with(gap, set->rate, QUICK | MAY_OVERFLOW);
}

REDUCTION(sum_beside_label, READS_X | KEEPS | MAIN_PASS, shift_and_label, "+", others) {
    *at.kept = term_from(at.x - given.shift, set);
    total->others = add_if(is_beside(at, given.label), total->others, *at.kept);
}

REDUCTION(sums_from_top, READS_X | KEEPS, vec, "++", all, others) {
    *at.kept = term_from(gap(at.x, given), set);
    total->all += *at.kept;
    total->others = add_if(differs(at.x, given), total->others, *at.kept);
}

typedef struct {
    normalizer n;
    vec target; /* the logit at the label */
} labelled_row;

/* Shifting by the target's own logit saves the pass that finds the maximum. That only fails where
 * another logit is far above it, or it is not finite. */
INLINE labelled_row normalize_beside_label(batch *b) {
    const vec target = picked(b, FL_X);
    normalizer n = {target, sum_beside_label(b, (shift_and_label){target, b->label}).others};
    const mask fails =
        not_less(vabs(mul_add(target, ZERO, n.rest)), splat(BY_PRECISION(0x1p90, 0x1p360)));
    if (any_live(b, fails)) {
        batch again = only(b, fails);
        n.shift = choose(fails, row_max(&again), target);
        const sums_from_top_totals sums = sums_from_top(&again, n.shift);
        n.rest = choose(fails, normalizer_from(n.shift, sums.all, sums.others).rest, n.rest);
    }
    return (labelled_row){n, target};
}

INLINE vec loss_of(labelled_row row, const settings *set) {
    return vlog1p(row.n.rest) - scaled_gap(row.target, row.n.shift, set);
}

/* The label's probability, and 1 less it. */
typedef struct {
    vec hit, miss;
} label_shares;

INLINE label_shares shares_of(labelled_row row, const settings *set) {
    const vec per_exp = 1 / (1 + row.n.rest);
    const vec hit = exp_gap(row.target, row.n.shift, set) * per_exp;
    return (label_shares){hit,
                          choose(equal(row.target, row.n.shift), row.n.rest * per_exp, 1 - hit)};
}

typedef struct {
    vec shift, per_exp, label, at_label, weight;
} label_slope;

MAP(write_label_slope, READS_X | RECALLS, label_slope) {
    const vec term = set->recalls ? at.x : term_from(gap(at.x, given.shift), set);
    return choose(is_at(at, given.label), given.at_label, term * given.per_exp) * given.weight;
}

INLINE void write_scaled_slope(batch *b, labelled_row row, vec weight) {
    write_label_slope(b, (label_slope){row.n.shift, 1 / (1 + row.n.rest), b->label,
                                       -shares_of(row, b->set).miss, weight * b->set->coldness});
}

/* -log softmax(x)[label] */
ROW_KERNEL(cross_entropy, 0, no_options) {
    const labelled_row row = normalize_beside_label(b);
    if (set->has_output) write_scaled_slope(b, row, b->weight);
    return loss_of(row, set);
}

REDUCTION(soft_sums, READS_X | MAY_READ_Y | READS_Z | KEEPS | MAIN_PASS, shift_and_label, "++++<",
          all, others, mass, gaps, lowest_target) {
    *at.kept = add_exp(&total->all, &total->others, at.x, given.shift, set);
    vec target = target_at(at, given.label, set);
    total->mass += target;
    total->gaps = add_product(total->gaps, target, half_gap(at.x, given.shift));
    total->lowest_target = vmin(at.y, total->lowest_target);
}

typedef struct {
    vec shift, per_exp, label, weight;
} soft_slope;

MAP(write_soft_slope, READS_X | MAY_READ_Y | READS_Z | RECALLS, soft_slope) {
    vec expected = exp_again(at, given.shift, set) * given.per_exp;
    return (expected - target_at(at, given.label, set)) * given.weight;
}

/* -sum target log softmax(x), for distributions and for smoothed labels. */
ROW_KERNEL(soft_cross_entropy, WEIGHS_CLASSES, no_options) {
    vec top = row_max(b);
    soft_sums_totals sums = soft_sums(b, (shift_and_label){top, b->label});
    reject(b, less(sums.lowest_target, ZERO));
    vec rest = normalizer_from(top, sums.all, sums.others).rest;
    if (set->has_output)
        write_soft_slope(
            b, (soft_slope){top, sums.mass / (1 + rest), b->label, b->weight * set->coldness});
    return sums.mass * vlog1p(rest) - sums.gaps * (2 * set->coldness);
}
