/* The entropy of rows of logits and of probabilities. */
#pragma once
#include "probabilities.h"
#include "softmax.h"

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

ROW_KERNEL(entropy_with_logits, 0) {
    vec top = row_max(b);
    exp_moment_totals sums = exp_moment(b, top);
    normalizer n = normalizer_from(top, sums.all, sums.others);
    if (set->has_output) {
        vec per_exp = set->coldness / (1 + n.rest);
        write_entropy_slope(b, (entropy_slope){top, sums.moment * per_exp, b->weight * per_exp});
    }
    return entropy_from(n, sums.moment, set);
}

REDUCTION(own_surprise, READS_X | MAIN_PASS, mass, "+++", sum, major, minor) {
    vec scaled = at.x * given.scale;
    total->sum = mul_add(scaled, surprise(given, choose(equal(at.x, ZERO), ONE, at.x)), total->sum);
    add_by_size(&total->major, &total->minor, scaled, given);
}

typedef struct {
    mass row;
    vec mean, weight;
} surprise_slope;

MAP(write_surprise_slope, READS_X, surprise_slope) {
    return (surprise(given.row, at.x) - given.mean) * given.weight * given.row.scale;
}

ROW_KERNEL(entropy, 0) {
    mass row = row_mass(b);
    own_surprise_totals sums = own_surprise(b, row);
    vec mean = sums.sum / row.sum;
    if (set->has_output) write_surprise_slope(b, (surprise_slope){row, mean, b->weight / row.sum});
    return vmax(ZERO, mean + sum_error(row, sums.major, sums.minor));
}
