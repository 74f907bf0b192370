/* Cross-entropy from logits, from log-probabilities and from rows of probabilities. */
#pragma once
#include "probabilities.h"
#include "softmax.h"

/* A class's share of the target: smoothed and weighted, from a label or a distribution. */
INLINE vec target_at(item at, vec label, const settings *set) {
    vec given = choose(equal(at.column, label), ONE, at.y); /* without labels, the label is -1 */
    return mul_add(given, splat(set->sharp), splat(set->spread)) * at.z;
}

typedef struct {
    vec shift, per_exp, label, at_label, weight;
} label_slope;

MAP(write_label_slope, READS_X | RECALLS, label_slope) {
    vec probability = exp_again(at, given.shift, set) * given.per_exp;
    return choose(equal(at.column, given.label), given.at_label, probability) * given.weight;
}

/* -log softmax(x)[label] */
ROW_KERNEL(cross_entropy, REUSES_TERMS) {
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
ROW_KERNEL(soft_cross_entropy, WEIGHS_CLASSES | REUSES_TERMS) {
    vec top = row_max(b);
    soft_sums_totals sums = soft_sums(b, (shift_and_label){top, b->label});
    reject(b, less(sums.lowest_target, ZERO));
    vec rest = normalizer_from(top, sums.all, sums.others).rest;
    if (set->has_output)
        write_soft_slope(
            b, (soft_slope){top, sums.mass / (1 + rest), b->label, b->weight * set->coldness});
    return sums.mass * vlog1p(rest) - sums.gaps * (2 * set->coldness);
}

typedef struct {
    vec label, value;
} one_hot;

MAP(write_one_hot, 0, one_hot) { return keep(equal(at.column, given.label), given.value); }

/* -x[label] */
ROW_KERNEL(nll, ROWS_UNREAD) {
    if (set->has_output) write_one_hot(b, (one_hot){b->label, -b->weight});
    return 0 - picked(b, FL_X);
}

REDUCTION(target_dot, READS_X | READS_Y | READS_Z | MAIN_PASS, nothing, "+<", sum, lowest_target) {
    vec target = at.y * at.z;
    total->sum = add_if(differs(target, ZERO) | is_nan(at.x), total->sum, target * at.x);
    total->lowest_target = vmin(at.y, total->lowest_target);
}

MAP(write_scaled_target, READS_Y | READS_Z, vec) { return at.y * at.z * given; }

/* -sum target x */
ROW_KERNEL(soft_nll, CHEAP) {
    target_dot_totals sums = target_dot(b, (nothing){});
    reject(b, less(sums.lowest_target, ZERO));
    if (set->has_output) write_scaled_target(b, -b->weight);
    return 0 - sums.sum;
}

/* In the two kernels below, option 0 caps a class's surprise: it is -log of the floor under the
 * probabilities. A capped class has no gradient. */
typedef struct {
    vec label, at_label, elsewhere;
} two_slopes;

MAP(write_two_slopes, 0, two_slopes) {
    return choose(equal(at.column, given.label), given.at_label, given.elsewhere);
}

/* -log(x[label] / sum x) */
ROW_KERNEL(cross_entropy_with_probs, CHEAP) {
    vec target = picked(b, FL_X), others;
    mass row = mass_beside(b, target, &others);
    vec loss = surprise(row, target) + sum_error(row.sum, target * row.scale, others);
    if (set->has_output) {
        vec weight = keep(not_less(splat(set->option[0]), loss), b->weight);
        write_two_slopes(b,
                         (two_slopes){b->label, times_or_zero(weight, -others / row.sum / target),
                                      weight / row.sum * row.scale});
    }
    return vmin(splat(set->option[0]), vmax(ZERO, loss));
}

REDUCTION(target_surprise, READS_X | READS_Y | READS_Z | MAIN_PASS, mass, "++++<", sum, uncapped,
          major, minor, lowest_target) {
    vec target = at.y * at.z, cap = splat(set->option[0]);
    vec cost = surprise(given, choose(equal(target, ZERO), ONE, at.x));
    total->sum = mul_add(target, vmin(cap, cost), total->sum);
    total->uncapped = add_if(not_less(cap, cost), total->uncapped, target);
    add_by_size(&total->major, &total->minor, at.x * given.scale, given.sum);
    total->lowest_target = vmin(at.y, total->lowest_target);
}

typedef struct {
    mass row;
    vec through_sum, weight;
} probability_slope;

MAP(write_probability_slope, READS_X | READS_Y | READS_Z, probability_slope) {
    vec target = at.y * at.z;
    if (set->option[0] < INF)
        target = keep(not_less(splat(set->option[0]), surprise(given.row, at.x)), target);
    return (given.through_sum - keep(differs(target, ZERO), target / at.x)) * given.weight;
}

/* -sum target log(x / sum x) */
ROW_KERNEL(soft_cross_entropy_with_probs, 0) {
    mass row = row_mass(b);
    target_surprise_totals sums = target_surprise(b, row);
    reject(b, less(sums.lowest_target, ZERO));
    if (set->has_output)
        write_probability_slope(
            b, (probability_slope){row, sums.uncapped / row.sum * row.scale, b->weight});
    return vmax(ZERO, sums.sum + sums.uncapped * sum_error(row.sum, sums.major, sums.minor));
}

REDUCTION(range_and_sum, READS_X | MAIN_PASS, nothing, "+<>", sum, lowest, highest) {
    total->sum += at.x;
    total->lowest = vmin(at.x, total->lowest);
    total->highest = vmax(at.x, total->highest);
}

/* -log x[label] with x clipped to [option 0, 1 - option 0], for rows that are distributions
 * already: those that are not, to within option 1, are rejected. */
ROW_KERNEL(clipped_log_loss, CHEAP) {
    range_and_sum_totals row = range_and_sum(b, (nothing){});
    reject(b, less(row.lowest, ZERO) | less(ONE, row.highest) |
                  not_less(vabs(row.sum - 1), splat(set->option[1])));
    vec floor = splat(set->option[0]);
    return -vlog(vmin(vmax(picked(b, FL_X), floor), 1 - floor));
}
