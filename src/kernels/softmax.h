/* Softmax, log-softmax and logsumexp. */
#pragma once
#include "normalizer.h"

/* Sums exponentials in a unit that was guessed, which saves the pass that finds the maximum. */
REDUCTION(guessed_exp_sum, READS_X | KEEPS | MAIN_PASS, exp_unit, "^+>", largest, others, top) {
    *at.kept = exp_in(at.x, given, set->rate);
    add_beside_largest(&total->largest, &total->others, *at.kept);
    total->top = vmax(at.x, total->top);
}

/* A row's terms are exp(gap(x, shift) / T) / 2^unit. */
typedef struct {
    normalizer n; /* from the maximum */
    vec shift, unit, largest, sum;
} exponentials;

INLINE exponentials exponentials_from_top(batch *b, vec top) {
    exp_sum_totals sums = exp_sum(b, top);
    /* Only logsumexp has a value for a row without a finite maximum. */
    normalizer n = b->set->has_output ? normalizer_from(top, sums.all, sums.others)
                                      : (normalizer){top, rest_of(sums.all, sums.others)};
    return (exponentials){n, top, ZERO, ONE, 1 + n.rest};
}

/* The unit is just below the largest of the first terms, or 1 if those are masked. The guess holds
 * unless a logit is far above it, or all are below it. */
INLINE exponentials guessed_exponentials(batch *b) {
    const exp_rate rate = b->set->rate;
    batch start = glance(b);
    vec guess = row_max(&start) * rate.to_base2.high;
    guess = keep(less(splat(-1024), guess), vmin(splat(256), vmax(splat(-255), guess)));
    vec unit = nearest_whole(guess) - 1;
    guessed_exp_sum_totals sums = guessed_exp_sum(b, exp_unit_of(unit, rate));
    exponentials e = {{sums.top, sums.others / sums.largest},
                      ZERO,
                      unit,
                      sums.largest,
                      sums.largest + sums.others};
    mask holds = at_most(ONE, sums.largest) & less(e.sum, splat(REAL_MAX / 16)) &
                 less(sums.top * rate.to_base2.high - unit, splat(MAX_EXPONENT - 4));
    if (!any_live(b, ~holds)) return e;

    batch others = only(b, ~holds);
    exponentials exact = exponentials_from_top(&others, sums.top);
    return (exponentials){{sums.top, choose(holds, e.n.rest, exact.n.rest)},
                          keep(~holds, sums.top),
                          keep(holds, unit),
                          choose(holds, e.largest, ONE),
                          choose(holds, e.sum, exact.sum)};
}

/* Option 0, in the three kernels below: reject rows without a finite maximum, for callers who treat
 * them differently. */
INLINE exponentials exponentiate(batch *b) {
    exponentials e = b->is_narrow ? exponentials_from_top(b, row_max(b)) : guessed_exponentials(b);
    if (b->set->option[0]) reject(b, ~is_finite(e.n.shift));
    return e;
}

ROW_KERNEL(logsumexp, 0) {
    normalizer n = exponentiate(b).n;
    return n.shift + vlog1p(n.rest);
}

typedef struct {
    vec top, log_sum;
} log_normalizer;

MAP(write_log_softmax, READS_X, log_normalizer) {
    return mul_add(half_gap(at.x, given.top), splat(2 * set->coldness), -given.log_sum);
}

ROW_KERNEL(log_softmax, 0) {
    normalizer n = exponentiate(b).n;
    if (set->has_output) write_log_softmax(b, (log_normalizer){n.shift, vlog1p(n.rest)});
    return ZERO;
}

typedef struct {
    vec shift;
    exp_unit unit;
    vec per_sum, smallest; /* a smaller term would give a slow subnormal */
} term_scale;

MAP(write_softmax, READS_X | RECALLS, term_scale) {
    vec term = set->recalls ? at.x : exp_in(gap(at.x, given.shift), given.unit, set->rate);
    return vmin(ONE, keep(not_less(term, given.smallest), term) * given.per_sum);
}

ROW_KERNEL(softmax, REUSES_TERMS) {
    exponentials e = exponentiate(b);
    /* A sure class gets exactly 1, though x * (1 / x) may round below it. */
    vec per_sum = 1 / e.sum;
    per_sum *= choose(equal(e.sum, e.largest) & less(e.largest * per_sum, ONE),
                      splat(1 + REAL_EPSILON), ONE);
    if (set->has_output)
        write_softmax(
            b, (term_scale){e.shift, exp_unit_of(e.unit, set->rate), per_sum, e.sum * REAL_MIN});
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
