/* The entropy of rows of logits and of probabilities. */
#pragma once
#include "normalizer.h"
#include "probabilities.h"

/* Adds term * gap, where a masked class adds 0. */
INLINE void add_moment(vec *moment, vec term, vec gap) {
    *moment = mul_add(term, vmax(gap, splat(-REAL_MAX)), *moment);
}

/* Both terms are positive, so nothing cancels. */
INLINE vec entropy_from(normalizer n, vec moment, const settings *set) {
    return vlog1p(n.rest) - moment * set->coldness / (1 + n.rest);
}

REDUCTION(exp_moment, READS_X | MAIN_PASS, vec, "+++", all, others, moment) {
    vec term = add_exp(&total->all, &total->others, at.x, given, set);
    add_moment(&total->moment, term, gap(at.x, given));
}

typedef struct {
    vec shift, mean_gap, weight;
} entropy_slope;

MAP(write_entropy_slope, READS_X, entropy_slope) {
    return times_or_zero(exp_gap(at.x, given.shift, set),
                         given.mean_gap - scaled_gap(at.x, given.shift, set)) *
           given.weight;
}

ROW_KERNEL(entropy_with_logits, 0, no_options) {
    vec top = row_max(b);
    exp_moment_totals sums = exp_moment(b, top);
    normalizer n = normalizer_from(top, sums.all, sums.others);
    if (set->has_output) {
        vec per_exp = set->coldness / (1 + n.rest);
        write_entropy_slope(b, (entropy_slope){top, sums.moment * per_exp, b->weight * per_exp});
    }
    return entropy_from(n, sums.moment, set);
}

/* From probabilities: H = log(sum x) - sum(x log x) / sum x. Most rows need one pass; those where
 * that cancels are divided by their sum first. */
typedef struct {
    vec scale, per_sum;
} normalization;

REDUCTION(information, READS_X | MAIN_PASS, normalization, "+++<", sum, major, minor, lowest) {
    vec p = at.x * given.scale * given.per_sum;
    total->sum = mul_add(p, vlog(vmax(p, LOWEST_TAME)), total->sum);
    add_by_size(&total->major, &total->minor, p, ONE);
    total->lowest = vmin(at.x, total->lowest);
}

INLINE vec entropy_of(information_totals terms) {
    vec sum = terms.major + terms.minor;
    return vmax(ZERO, (vlog(sum) - terms.sum / sum) + sum_error(sum, terms.major, terms.minor));
}

typedef struct {
    mass row;
    vec mean, weight;
} surprise_slope;

MAP(write_surprise_slope, READS_X, surprise_slope) {
    return (surprise(given.row, at.x) - given.mean) * given.weight * given.row.scale;
}

ROW_KERNEL(entropy, 0, no_options) {
    information_totals plain = information(b, (normalization){ONE, ONE});
    reject(b, less(plain.lowest, ZERO));
    mass row = {plain.major + plain.minor, ONE, ZERO};
    vec entropy = entropy_of(plain);
    mask is_settled = is_moderate(row.sum) & less(vabs(vlog(row.sum)), 8 * entropy + (real)0.125);
    if (any_live(b, ~is_settled)) {
        mass summed = row_mass(b);
        row = (mass){choose(is_settled, row.sum, summed.sum), summed.scale, summed.exponent};
        vec careful = entropy_of(information(b, (normalization){row.scale, 1 / row.sum}));
        entropy = choose(is_settled, entropy, careful);
    }
    if (set->has_output)
        write_surprise_slope(b, (surprise_slope){row, entropy, b->weight / row.sum});
    return entropy;
}
