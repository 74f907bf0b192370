/* KL(p || q) from probabilities, with p in x and q in y. */
#pragma once
#include "../formula/element.h"
#include "probabilities.h"

/* For any c, with L = log(c sum q / sum p) and g(u) = e^u - 1 - u, no term here is negative:
 *
 *   KL = sum(p log(p / (c q)) + c q - p) / sum p - g(L)
 *
 * Little cancels while L is near 0, so rows with about equal sums need one pass, with c = 1.
 */
typedef struct {
    vec p_scale, q_scale, ratio; /* c = ratio * q_scale / p_scale */
    split_log log_ratio;         /* of ratio * q_scale */
} mass_pair;

#define UNSCALED ((mass_pair){ONE, ONE, ONE, {ZERO, ZERO}})

INLINE vec log_of_shares(vec p, vec q, mass_pair pair) {
    split_log ratio = split_log_ratio(p, q);
    return join_log((split_log){ratio.exponent - pair.log_ratio.exponent,
                                ratio.fraction - pair.log_ratio.fraction});
}

/* `excess` is c q - p. A p too small for the logarithm's quick path adds next to nothing. */
INLINE vec share_term(vec p, vec q, vec excess, mass_pair pair) {
    vec log = log_of_shares(vmax(p, LOWEST_TAME), q, pair);
    return mul_add(p, keep(differs(p, ZERO), log), excess);
}

REDUCTION(plain_terms, READS_X | READS_Y | MAIN_PASS, nothing, "+++<", sum, p, excess, lowest) {
    total->sum += share_term(at.x, at.y, at.y - at.x, UNSCALED);
    total->p += at.x;
    total->excess += at.y - at.x;
    total->lowest = vmin(at.x, vmin(at.y, total->lowest));
}

/* A share that underflows still costs infinity where q is 0. */
INLINE vec scaled_share(vec p, vec scale) {
    return keep(differs(p, ZERO), vmax(splat(REAL_MIN), p * scale));
}

REDUCTION(scaled_terms, READS_X | READS_Y, mass_pair, "+", sum) {
    vec p = scaled_share(at.x, given.p_scale);
    total->sum += share_term(p, at.y, product_minus(at.y * given.q_scale, given.ratio, p), given);
}

typedef struct {
    vec p, q;
} scales;

REDUCTION(pair_sums, READS_X | READS_Y, scales, "++", p, q) {
    total->p = mul_add(at.x, given.p, total->p);
    total->q = mul_add(at.y, given.q, total->q);
}

/* The pair for which L is 0 but for rounding, and its scaled sums. */
INLINE mass_pair balanced_pair(batch *b, pair_sums_totals *sums, vec *p_exponent) {
    *sums = pair_sums(b, (scales){ONE, ONE});
    mass p = {.sum = sums->p}, q = {.sum = sums->q};
    bool p_again = rescale(b, &p), q_again = rescale(b, &q);
    if (p_again || q_again) *sums = pair_sums(b, (scales){p.scale, q.scale});
    sums->p = usable_sum(sums->p), sums->q = usable_sum(sums->q);

    vec ratio = sums->p / sums->q;
    mass_pair pair = {p.scale, q.scale, ratio, split_log_ratio(ratio, ONE)};
    pair.log_ratio.exponent += q.exponent, *p_exponent = p.exponent;
    return pair;
}

typedef struct {
    mass_pair pair;
    vec p_exponent, kl, per_p, per_q, weight;
} share_slope;

MAP(write_share_slope, READS_X | READS_Y, share_slope) {
    mask empty = equal(at.x, ZERO);
    if (set->gradient_of_y) {
        vec p = at.x * given.pair.p_scale * given.per_p * given.weight;
        vec pull = keep(~empty, choose(equal(at.y, ZERO), splat(INF), p / at.y));
        return given.per_q * given.weight * given.pair.q_scale - pull;
    }
    mass_pair pair = given.pair;
    pair.log_ratio.exponent -= given.p_exponent; /* a scaled p might underflow */
    vec log = log_of_shares(at.x, choose(empty, ONE, at.y), pair);
    return (log - given.kl) * (given.per_p * given.weight) * given.pair.p_scale;
}

ROW_KERNEL(kl_divergence, 0, no_options) {
    plain_terms_totals plain = plain_terms(b, (nothing){});
    reject(b, less(plain.lowest, ZERO));
    vec log_sums = vlog1p(plain.excess / plain.p);
    vec kl = vmax(ZERO, plain.sum / plain.p - exp_remainder(log_sums));
    mask is_settled = less(vabs(log_sums), splat(0x1p-6)) & is_moderate(plain.p);
    bool must_balance = any_live(b, ~is_settled);
    if (!must_balance && !set->has_output) return kl;

    pair_sums_totals sums;
    vec p_exponent;
    mass_pair pair = balanced_pair(b, &sums, &p_exponent);
    if (must_balance) kl = choose(is_settled, kl, vmax(ZERO, scaled_terms(b, pair).sum / sums.p));
    if (set->has_output)
        write_share_slope(b, (share_slope){pair, p_exponent, kl, 1 / sums.p, 1 / sums.q,
                                           b->weight + 0 * pair.ratio});
    return kl;
}

/* x log(x / y), one term of a KL: 0 where x is 0, and infinite where either is negative. */
ELEMENT_KERNEL(relative_entropy, NO_GRADIENT, no_options) {
    mask empty = equal(at.x, ZERO);
    vec term = at.x * log_ratio(choose(empty, ONE, at.x), choose(empty, ONE, at.y));
    term = choose(less(at.x, ZERO) | less(at.y, ZERO) | (equal(at.y, ZERO) & ~empty), splat(INF),
                  term);
    return (outcome){.value = choose(is_nan(at.x) | is_nan(at.y), at.x + at.y, term)};
}
