/* The KL divergence from logits. It sums terms that are never negative, so that the result for
 * nearly equal rows keeps its relative accuracy. */
#pragma once
#include "logit_pair.h"

/* With means taken under softmax(p), and for any centre:
 *
 *   L = log E[e^u] = log1p(E[u] + E[g(u)])
 *   KL = L - E[u] = E[g(u)] - g(L)
 *
 * Little cancels while L is near 0. */
typedef struct {
    vec p_all, p_others, q_all, q_others, u, g;
    vec lowest_odds; /* of u T, where only a masked class is infinite; u itself may overflow */
} kl_totals;

INLINE void add_kl_terms(kl_totals *total, item at, logit_pair pair, vec odds,
                         const settings *set) {
    const vec u = odds * set->coldness;
    vec p = add_exp(&total->p_all, &total->p_others, at.x, pair.top_p, set);
    vec q = add_exp(&total->q_all, &total->q_others, at.y, pair.top_q, set) * pair.q_factor;
    vec p_times_u = times_or_zero(p, u);
    total->u += p_times_u;
    total->g += kl_term(p, q, u, p_times_u);
    total->lowest_odds = vmin(odds, total->lowest_odds);
}

/* For a pair that is centred on its tops. It rounds q - p, which most rows can afford. */
REDUCTION_INTO(kl_totals, quick_kl_sums, READS_X | READS_Y | MAIN_PASS, logit_pair, "++++++<") {
    given.q_factor = ONE;
    add_kl_terms(total, at, given, at.y - at.x - given.centre, set);
}

/* The same without the sums beside the tops, which only the rows' own losses need. Where a top is
 * infinite, the totals mean nothing. */
REDUCTION(plain_kl_sums, READS_X | READS_Y | MAIN_PASS, logit_pair, "++++<", p, q, u, g,
          lowest_odds) {
    const vec p = quick_decay(at.x - given.top_p, set->rate),
              q = quick_decay(at.y - given.top_q, set->rate);
    const vec odds = at.y - at.x - given.centre;
    const vec u = odds * set->coldness, p_times_u = times_or_zero(p, u);
    total->p += p, total->q += q, total->u += p_times_u;
    total->g += kl_term(p, q, u, p_times_u);
    total->lowest_odds = vmin(odds, total->lowest_odds);
}

INLINE kl_totals quickest_kl_sums(batch *b, logit_pair pair) {
    const plain_kl_sums_totals sums = plain_kl_sums(b, pair);
    /* An infinite top stands alone, or the exact pass will find its row undefined. */
    const vec p = choose(is_finite(pair.top_p), sums.p, ONE),
              q = choose(is_finite(pair.top_q), sums.q, ONE);
    return (kl_totals){p, p - 1, q, q - 1, sums.u, sums.g, sums.lowest_odds};
}

REDUCTION_INTO(kl_totals, exact_kl_sums, READS_X | READS_Y, logit_pair, "++++++<") {
    add_kl_terms(total, at, given, raw_odds(at, given), set);
}

typedef struct {
    logit_pair pair;
    normalizer p, q;
    vec kl, log_mean, mean_u; /* KL, L and E[u] */
    mask cancels;
} divergence;

INLINE divergence divergence_from(logit_pair pair, kl_totals sums) {
    divergence d;
    d.pair = pair;
    d.p = normalizer_from(pair.top_p, sums.p_all, sums.p_others);
    d.q = normalizer_from(pair.top_q, sums.q_all, sums.q_others);
    vec p_sum = 1 + d.p.rest, mean_g = sums.g / p_sum;
    mask close = less(mean_g, splat(0.25)); /* which keeps |L| below 1 */
    d.mean_u = sums.u / p_sum;
    d.log_mean = log_of_sum(
        keep(close, ONE), choose(close, d.mean_u + mean_g, (1 + d.q.rest) * pair.q_factor / p_sum));
    vec kl = choose(close, mean_g - exp_remainder(d.log_mean), d.log_mean - d.mean_u);
    d.cancels = less(16 * kl, choose(close, mean_g, vabs(d.log_mean)));

    /* A class that only q masks costs infinity, even where p's share of it underflows. */
    d.kl = choose(equal(sums.lowest_odds, splat(-INF)), splat(INF), vmax(ZERO, kl));
    d.kl += 0 * (d.p.rest + d.q.rest);
    return d;
}

typedef kl_totals kl_pass(batch *b, logit_pair pair);

INLINE divergence divergence_of(batch *b, logit_pair pair, kl_pass *quick, kl_pass *exact) {
    divergence d = divergence_from(pair, quick(b, pair));
    /* Rounding q - p moves u by an ULP of the centre, and the KL by that times 2 / u. */
    const vec centre = pair.centre * b->set->coldness;
    const mask is_rough = d.cancels | is_extreme(pair) |
                          less(d.kl, centre * centre * (real)BY_PRECISION(2e-5, 1e-10));
    if (!any_live(b, is_rough)) return d;

    batch rough = only(b, is_rough);
    pair = recentred(pair, d.p, d.q, b->set);
    const divergence again = divergence_from(pair, exact(&rough, pair));
    d.pair.centre = choose(is_rough, pair.centre, d.pair.centre);
    d.pair.centre_error = keep(is_rough, pair.centre_error);
    d.p.rest = choose(is_rough, again.p.rest, d.p.rest),
    d.q.rest = choose(is_rough, again.q.rest, d.q.rest);
    d.kl = choose(is_rough, again.kl, d.kl);
    d.log_mean = choose(is_rough, again.log_mean, d.log_mean);
    d.mean_u = choose(is_rough, again.mean_u, d.mean_u);
    return d;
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

ROW_KERNEL(kl_divergence_with_logits, 0, no_options) {
    highest_pair_totals top = highest_pair(b, (nothing){});
    divergence d = divergence_of(b, pair_of(top.p, top.q), quickest_kl_sums, exact_kl_sums);
    if (set->has_output)
        write_kl_slope(b, (kl_slope){d.pair, d.log_mean, d.mean_u, 1 / (1 + d.p.rest),
                                     1 / (1 + d.q.rest),
                                     b->weight * set->coldness + 0 * (d.p.rest + d.q.rest)});
    return d.kl;
}
