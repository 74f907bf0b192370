/* The sum of exponentials that turns a row of logits into probabilities. */
#pragma once
#include "../formula/row.h"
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

/* For x <= shift. */
INLINE vec exp_gap(vec x, vec shift, const settings *set) {
    return quick_decay(gap(x, shift), set->rate);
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
