/* The normaliser of a row of logits, and the softmax family. */
#pragma once
#include "../loops/rows.h"
#include "../math/log.h"

/* sum exp((x - shift) / T) = 1 + rest, where the shift is one of the logits. Keeping that logit's 1
 * out of the sum lets log1p return tiny losses in full. `rest` is NaN for an undefined row. */
typedef struct {
    vec shift, rest;
} normalizer;

/* x - shift, but 0 at the shift itself, so that a single infinite logit takes all the probability.
 */
INLINE vec gap(vec x, vec shift) { return keep(differs(x, shift), x - shift); }

/* Unlike the gap itself, this cannot overflow. */
INLINE vec half_gap(vec x, vec shift) {
    return keep(differs(x, shift), mul_add(x, splat(HALF), shift * -HALF));
}

/* gap / T */
INLINE vec scaled_gap(vec x, vec shift, const settings *set) {
    return half_gap(x, shift) * (2 * set->coldness);
}

INLINE vec exp_gap(vec x, vec shift, const settings *set) {
    return exp_at(gap(x, shift), set->rate);
}

/* Adds a logit's exponential to the sum of all, and to the sum of those not at the shift. */
INLINE vec add_exp(vec *all, vec *others, vec x, vec shift, const settings *set) {
    vec term = exp_gap(x, shift, set);
    *all += term;
    *others = add_if(differs(x, shift), *others, term);
    return term;
}

/* In a map that RECALLS: the term that add_exp returned. */
INLINE vec exp_again(item at, vec shift, const settings *set) {
    return set->recalls ? at.x : exp_gap(at.x, shift, set);
}

/* Below 2, only one logit was at the shift. From 2 up, subtracting its 1 loses nothing. */
INLINE vec rest_of(vec all, vec others) { return choose(less(all, splat(2)), others, all - 1); }

INLINE normalizer normalizer_from(vec shift, vec all, vec others) {
    mask undefined = equal(shift, splat(-INF)) | (equal(shift, splat(INF)) & less(ONE, all));
    return (normalizer){shift, choose(undefined, splat(NOT_A_NUMBER), rest_of(all, others))};
}

REDUCTION(highest, READS_X, nothing, ">", x) { total->x = vmax(at.x, total->x); }

INLINE vec row_max(batch *b) { return highest(b, (nothing){}).x; }

REDUCTION(exp_sum, READS_X | KEEPS | MAIN_PASS, vec, "++", all, others) {
    *at.kept = add_exp(&total->all, &total->others, at.x, given, set);
}

INLINE normalizer normalize(batch *b, vec shift) {
    exp_sum_totals sums = exp_sum(b, shift);
    return normalizer_from(shift, sums.all, sums.others);
}

/* Option 0, in the three kernels below: reject rows without a finite maximum, for callers who treat
 * them differently. */
INLINE vec checked_row_max(batch *b) {
    vec top = row_max(b);
    if (b->set->option[0]) reject(b, ~is_finite(top));
    return top;
}

ROW_KERNEL(logsumexp, 0) {
    vec top = checked_row_max(b);
    exp_sum_totals sums = exp_sum(b, top);
    return top + vlog1p(rest_of(sums.all, sums.others));
}

typedef struct {
    vec shift, constant;
} shift_and_constant;

MAP(write_log_softmax, READS_X, shift_and_constant) {
    return mul_add(half_gap(at.x, given.shift), splat(2 * set->coldness), -given.constant);
}

ROW_KERNEL(log_softmax, 0) {
    normalizer n = normalize(b, checked_row_max(b));
    if (set->has_output) write_log_softmax(b, (shift_and_constant){n.shift, vlog1p(n.rest)});
    return ZERO;
}

MAP(write_softmax, READS_X | RECALLS, shift_and_constant) {
    return exp_again(at, given.shift, set) * given.constant;
}

ROW_KERNEL(softmax, REUSES_TERMS) {
    normalizer n = normalize(b, checked_row_max(b));
    if (set->has_output) write_softmax(b, (shift_and_constant){n.shift, 1 / (1 + n.rest)});
    return ZERO;
}

/* log |sum y exp(x)| and its sign. Rows without a finite, non-zero sum are rejected. */
REDUCTION(highest_weighted, READS_X | READS_Y, nothing, ">", x) {
    total->x = vmax(choose(equal(at.y, ZERO), splat(-INF), at.x), total->x);
}

REDUCTION(weighted_exp_sum, READS_X | READS_Y | MAIN_PASS, vec, "++", others, at_top) {
    vec term = times_or_zero(at.y, exp_at(at.x - given, set->rate));
    total->others = add_if(differs(at.x, given), total->others, term);
    total->at_top = add_if(equal(at.x, given), total->at_top, at.y);
}

ROW_KERNEL(weighted_logsumexp, 0) {
    vec top = highest_weighted(b, (nothing){}).x;
    weighted_exp_sum_totals sums = weighted_exp_sum(b, top);
    vec sum = sums.at_top + sums.others, share = sums.others / sums.at_top;
    mask top_dominates = less(vabs(share), splat(HALF));
    vec value = top + vlog(vabs(choose(top_dominates, sums.at_top, sum))) +
                vlog1p(keep(top_dominates, share));
    reject(b, ~is_finite(value));
    report(b, 1, sign(sum), 0);
    return value;
}
