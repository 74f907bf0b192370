/* Softmax, log-softmax and logsumexp. */
#pragma once
#include "../math/subnormal.h"
#include "normalizer.h"

/* Sums exponentials in a unit that was guessed, which saves the pass that finds the maximum. */
REDUCTION(guessed_exp_sum, READS_X | KEEPS | MAIN_PASS, exp_unit, "^+>", largest, others, top) {
    *at.kept = exp_in(at.x, given, set->rate, QUICK); /* `top` shows an overflow */
    add_beside_largest(&total->largest, &total->others, *at.kept);
    total->top = vmax(at.x, total->top);
}

/* A row's terms are exp(gap(x, shift) / T) / unit. */
typedef struct {
    vec shift;
    exp_unit unit;
} term_scale;

INLINE vec term_at(item at, term_scale scale, const settings *set) {
    return exp_in(gap(at.x, scale.shift), scale.unit, set->rate, QUICK);
}

REDUCTION(shifted_exp_sum, READS_X | KEEPS, term_scale, "^+", largest, others) {
    *at.kept = term_at(at, given, set);
    add_beside_largest(&total->largest, &total->others, *at.kept);
}

typedef struct {
    normalizer n; /* from the maximum */
    term_scale scale;
    vec largest, sum;
} exponentials;

/* For callers who treat rows without a finite maximum differently. */
OPTIONS(softmax_options, needs_finite_top)

/* The largest term is at least 2^lift. The guess is just below the largest of the first logits, or
 * 0 if those are masked. It holds unless a logit is far above it, or all are below it. */
INLINE exponentials exponentiate(batch *b, int lift, bool divides) {
    const exp_rate rate = b->set->rate;
    batch start = first_classes(b);
    vec guess = row_max(&start) * rate.to_base2.high;
    guess = keep(less(splat(-1024), guess), vmin(splat(256), vmax(splat(-255), guess)));
    const vec unit = nearest_whole(guess) - (real)(1 + lift);
    term_scale scale = {ZERO, exp_unit_of(unit, rate)};
    guessed_exp_sum_totals sums = guessed_exp_sum(b, scale.unit);
    const mask holds = at_most(splat((word)1 << lift), sums.largest) &
                       less(sums.largest + sums.others, splat(REAL_MAX / 16)) &
                       less(sums.top * rate.to_base2.high - unit, splat(MAX_EXPONENT - 4));
    if (any_live(b, ~holds)) {
        batch others = only(b, ~holds);
        scale = (term_scale){keep(~holds, sums.top),
                             exp_unit_of(choose(holds, unit, splat(-lift)), rate)};
        shifted_exp_sum_totals exact = shifted_exp_sum(&others, scale);
        /* Only logsumexp has a value for a row that is all masked, or has several infinities. */
        const mask undefined =
            equal(sums.top, splat(-INF)) | (equal(sums.top, splat(INF)) & less(ZERO, exact.others));
        if (divides) exact.others = choose(undefined, splat(NOT_A_NUMBER), exact.others);
        sums.largest = choose(holds, sums.largest, vmax(exact.largest, ONE));
        sums.others = choose(holds, sums.others, exact.others);
    }
    if (softmax_options(b->set).needs_finite_top) reject(b, ~is_finite(sums.top));
    return (exponentials){
        {sums.top, sums.others / sums.largest}, scale, sums.largest, sums.largest + sums.others};
}

ROW_KERNEL(logsumexp, 0, softmax_options) {
    normalizer n = exponentiate(b, 0, false).n;
    return n.shift + vlog1p(n.rest);
}

/* In two parts, which keep tiny log-probabilities: the top, and the logarithm of the sum from it.
 */
ROW_KERNEL(log_normalizer, 0, softmax_options) {
    normalizer n = exponentiate(b, 0, true).n;
    report(b, 1, n.shift, 0);
    return vlog1p(n.rest);
}

typedef struct {
    vec top, log_sum;
} top_and_log_sum;

MAP(write_log_softmax, READS_X, top_and_log_sum) {
    return mul_add(half_gap(at.x, given.top), splat(2 * set->coldness), -given.log_sum);
}

ROW_KERNEL(log_softmax, 0, softmax_options) {
    normalizer n = exponentiate(b, 0, true).n;
    if (set->has_output) write_log_softmax(b, (top_and_log_sum){n.shift, vlog1p(n.rest)});
    return ZERO;
}

typedef struct {
    term_scale scale;
    vec per_sum, lowering;
    vec smallest; /* a smaller term gives 0, by way of a slow subnormal */
} lifted_scale;

MAP(write_softmax, READS_X | RECALLS, lifted_scale) {
    vec term = set->recalls ? at.x : term_at(at, given.scale, set);
    vec lifted = keep(not_less(term, given.smallest), term) * given.per_sum;
    return lower(vmin(splat(LIFTED_ONE), lifted), given.lowering);
}

ROW_KERNEL(softmax, 0, softmax_options) {
    exponentials e = exponentiate(b, LIFT, true);
    /* A sure class gets exactly 1, though x * (1 / x) may round below it. */
    vec per_sum = LIFTED_ONE / e.sum;
    per_sum *= choose(equal(e.sum, e.largest) & less(e.largest * per_sum, splat(LIFTED_ONE)),
                      splat(1 + REAL_EPSILON), ONE);
    if (set->has_output)
        write_softmax(b,
                      (lifted_scale){e.scale, per_sum, lowering_for(per_sum), REAL_MIN / per_sum});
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

ROW_KERNEL(weighted_logsumexp, 0, no_options) {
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
