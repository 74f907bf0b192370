/* KL(p || q), with p in x and q in y. Both forms sum terms that are never negative, so that the KL
 * of nearly equal rows keeps its relative accuracy. */
#pragma once
#include "../loops/elements.h"
#include "probabilities.h"
#include "softmax.h"

/* From logits. With u = (q - p - c) / T for any c, and means taken under softmax(p):
 *
 *   L = log E[e^u] = log1p(E[u] + E[g(u)]),  g(u) = e^u - 1 - u
 *   KL = L - E[u] = E[g(u)] - g(L)
 *
 * Little cancels while c is near the difference of the two log-normalisers, where L = 0. */
typedef struct {
    vec top_p, top_q;
    vec apart;    /* non-zero for rows so far apart that q - p is taken between their gaps */
    vec centre;   /* c */
    vec q_factor; /* exp_gap(q) * q_factor = exp_gap(p) * e^u */
} logit_pair;

INLINE vec log_odds(item at, logit_pair pair, const settings *set) {
    mask apart = differs(pair.apart, ZERO);
    vec difference =
        choose(apart, gap(at.y, pair.top_q), at.y) - choose(apart, gap(at.x, pair.top_p), at.x);
    return (difference - pair.centre) * set->coldness;
}

/* p g(u), from the unnormalised p and q = p e^u. */
INLINE vec kl_term(vec p, vec q, vec u, vec p_times_u) {
    return choose(less(vabs(u), ONE), p * exp_remainder(u), (q - p) - p_times_u);
}

REDUCTION(highest_pair, READS_X | READS_Y, nothing, ">>", p, q) {
    total->p = vmax(at.x, total->p);
    total->q = vmax(at.y, total->q);
}

REDUCTION(kl_sums, READS_X | READS_Y | MAIN_PASS, logit_pair, "++++++<", p_all, p_others, q_all,
          q_others, u, g, lowest_u) {
    vec p = add_exp(&total->p_all, &total->p_others, at.x, given.top_p, set);
    vec q = add_exp(&total->q_all, &total->q_others, at.y, given.top_q, set);
    q *= given.q_factor;
    vec u = log_odds(at, given, set), p_times_u = times_or_zero(p, u);
    total->u += p_times_u;
    total->g += kl_term(p, q, u, p_times_u);
    total->lowest_u = vmin(u, total->lowest_u);
}

typedef struct {
    logit_pair pair;
    normalizer p, q;
    vec kl, log_mean, mean_u; /* KL, L and E[u] */
    mask cancels;
} divergence;

INLINE divergence measure_divergence(batch *b, logit_pair pair) {
    kl_sums_totals sums = kl_sums(b, pair);
    divergence d = {.pair = pair,
                    .p = normalizer_from(pair.top_p, sums.p_all, sums.p_others),
                    .q = normalizer_from(pair.top_q, sums.q_all, sums.q_others)};
    vec mean_u = sums.u / (1 + d.p.rest), mean_g = sums.g / (1 + d.p.rest);
    d.mean_u = mean_u;
    mask close = less(mean_g, splat(0.25)); /* which keeps |L| below 1 */
    d.log_mean =
        log_of_sum(keep(close, ONE),
                   choose(close, mean_u + mean_g, (1 + d.q.rest) * pair.q_factor / (1 + d.p.rest)));
    d.kl = choose(close, mean_g - exp_remainder(d.log_mean), d.log_mean - mean_u);
    d.cancels = less(16 * d.kl, choose(close, mean_g, vabs(d.log_mean)));

    /* A class that only q masks costs infinity, even where p's share of it underflows. */
    d.kl = choose(equal(sums.lowest_u, splat(-INF)), splat(INF), vmax(ZERO, d.kl));
    d.kl += 0 * (d.p.rest + d.q.rest);
    return d;
}

INLINE divergence logit_divergence(batch *b) {
    const real temperature = b->set->temperature;
    highest_pair_totals top = highest_pair(b, (nothing){});
    mask apart = not_less(vabs(top.q - top.p), splat(32 * temperature));
    logit_pair pair = {top.p, top.q, keep(apart, ONE), keep(~apart, top.q - top.p), ONE};
    for (bool recentred = false;; recentred = true) {
        divergence d = measure_divergence(b, pair);
        if (recentred || !any_live(b, d.cancels)) return d;
        vec centre = add_if(d.cancels, pair.centre, d.log_mean * temperature);
        pair.q_factor = exp_at(pair.centre - centre, b->set->rate);
        pair.centre = centre;
    }
}

typedef struct {
    logit_pair pair;
    vec log_mean, mean_u, per_p, per_q, weight;
} kl_slope;

MAP(write_kl_slope, READS_X | READS_Y, kl_slope) {
    vec p = exp_gap(at.x, given.pair.top_p, set) * given.per_p;
    vec u = log_odds(at, given.pair, set);
    if (!set->gradient_of_y) return times_or_zero(p, given.mean_u - u) * given.weight;
    u -= given.log_mean;
    vec q = exp_gap(at.y, given.pair.top_q, set) * given.per_q;
    return choose(less(vabs(u), ONE), p * (u + exp_remainder(u)), q - p) * given.weight;
}

ROW_KERNEL(kl_divergence_with_logits, 0) {
    divergence d = logit_divergence(b);
    if (set->has_output)
        write_kl_slope(b, (kl_slope){d.pair, d.log_mean, d.mean_u, 1 / (1 + d.p.rest),
                                     1 / (1 + d.q.rest),
                                     b->weight * set->coldness + 0 * (d.p.rest + d.q.rest)});
    return d.kl;
}

/* From probabilities. For any c, with L = log(c sum q / sum p) and g as above:
 *
 *   KL = sum(p log(p / (c q)) + c q - p) / sum p - g(L)
 *
 * Again little cancels while L is near 0, so rows with about equal sums need one pass, with c = 1.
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

REDUCTION(scaled_terms, READS_X | READS_Y, mass_pair, "+", sum) {
    vec p = at.x * given.p_scale;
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
INLINE mass_pair balanced_pair(batch *b, pair_sums_totals *sums) {
    *sums = pair_sums(b, (scales){ONE, ONE});
    mass p = {.sum = sums->p}, q = {.sum = sums->q};
    bool p_again = rescale(b, &p), q_again = rescale(b, &q);
    if (p_again || q_again) *sums = pair_sums(b, (scales){p.scale, q.scale});
    sums->p = usable_sum(sums->p), sums->q = usable_sum(sums->q);

    vec ratio = sums->p / sums->q;
    mass_pair pair = {p.scale, q.scale, ratio, split_log_ratio(ratio, ONE)};
    pair.log_ratio.exponent += q.exponent;
    return pair;
}

typedef struct {
    mass_pair pair;
    vec kl, per_p, per_q, weight;
} share_slope;

MAP(write_share_slope, READS_X | READS_Y, share_slope) {
    mask empty = equal(at.x, ZERO);
    if (set->gradient_of_y) {
        vec p = at.x * given.pair.p_scale * given.per_p;
        return (given.per_q * given.pair.q_scale - keep(~empty, p / at.y)) * given.weight;
    }
    vec log = log_of_shares(at.x * given.pair.p_scale, choose(empty, ONE, at.y), given.pair);
    return (log - given.kl) * (given.per_p * given.weight) * given.pair.p_scale;
}

ROW_KERNEL(kl_divergence, 0) {
    plain_terms_totals plain = plain_terms(b, (nothing){});
    reject(b, less(plain.lowest, ZERO));
    vec log_sums = vlog1p(plain.excess / plain.p);
    vec kl = vmax(ZERO, plain.sum / plain.p - exp_remainder(log_sums));
    mask is_settled = less(vabs(log_sums), splat(0x1p-6)) & is_moderate(plain.p);
    bool must_balance = any_live(b, ~is_settled);
    if (!must_balance && !set->has_output) return kl;

    pair_sums_totals sums;
    mass_pair pair = balanced_pair(b, &sums);
    if (must_balance) kl = choose(is_settled, kl, vmax(ZERO, scaled_terms(b, pair).sum / sums.p));
    if (set->has_output)
        write_share_slope(
            b, (share_slope){pair, kl, 1 / sums.p, 1 / sums.q, b->weight + 0 * pair.ratio});
    return kl;
}

/* x log(x / y), one term of a KL: 0 where x is 0, and infinite where either is negative. */
ELEMENT_KERNEL(relative_entropy, NO_GRADIENT) {
    mask empty = equal(at.x, ZERO);
    vec term = at.x * log_ratio(choose(empty, ONE, at.x), choose(empty, ONE, at.y));
    term = choose(less(at.x, ZERO) | less(at.y, ZERO) | (equal(at.y, ZERO) & ~empty), splat(INF),
                  term);
    return (outcome){.value = choose(is_nan(at.x) | is_nan(at.y), at.x + at.y, term)};
}
