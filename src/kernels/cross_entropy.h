/* Cross-entropy from logits. */
#pragma once
#include "normalizer.h"

/* A class's share of the target: smoothed and weighted, from a label or a distribution. */
INLINE vec target_at(item at, vec label, const settings *set) {
    vec given = choose(is_at(at, label), ONE, at.y); /* without labels, the label is -1 */
    return mul_add(given, splat(set->sharp), splat(set->spread)) * at.z;
}

typedef struct {
    vec shift, per_exp, label, at_label, weight;
} label_slope;

MAP(write_label_slope, READS_X | RECALLS, label_slope) {
    vec probability = exp_again(at, given.shift, set) * given.per_exp;
    return choose(is_at(at, given.label), given.at_label, probability) * given.weight;
}

/* -log softmax(x)[label] */
ROW_KERNEL(cross_entropy, 0, no_options) {
    /* Shifting by the target's own logit saves the pass that finds the maximum. That only fails
     * where another logit is far above it. */
    vec target = picked(b, FL_X);
    normalizer n = normalize(b, target);
    mask too_far = not_less(vabs(n.rest), splat(BY_PRECISION(0x1p90, 0x1p360)));
    if (any_live(b, too_far)) {
        batch far = only(b, too_far);
        n.shift = choose(too_far, row_max(&far), target);
        n.rest = choose(too_far, normalize(&far, n.shift).rest, n.rest);
    }

    if (set->has_output) {
        vec per_exp = 1 / (1 + n.rest);
        vec at_label = choose(equal(target, n.shift), -n.rest * per_exp,
                              exp_gap(target, n.shift, set) * per_exp - 1);
        write_label_slope(
            b, (label_slope){n.shift, per_exp, b->label, at_label, b->weight * set->coldness});
    }
    return vlog1p(n.rest) - scaled_gap(target, n.shift, set);
}

typedef struct {
    vec shift, label;
} shift_and_label;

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
