/* KL(p || q) from logits, with p in x and q in y. It sums terms that are never negative, so that
 * the KL of nearly equal rows keeps its relative accuracy. */
#pragma once
#include "normalizer.h"

/* With u = (q - p - c) / T for any c, and means taken under softmax(p):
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

INLINE void measure_divergence(batch *b, divergence *d) {
    const logit_pair pair = d->pair;
    kl_sums_totals sums = kl_sums(b, pair);
    d->p = normalizer_from(pair.top_p, sums.p_all, sums.p_others);
    d->q = normalizer_from(pair.top_q, sums.q_all, sums.q_others);
    d->kl = d->log_mean = d->mean_u = ZERO, d->cancels = NO_LANES;
    if (is_waiting(b)) return;

    vec p_sum = 1 + d->p.rest, mean_u = d->mean_u = sums.u / p_sum, mean_g = sums.g / p_sum;
    mask close = less(mean_g, splat(0.25)); /* which keeps |L| below 1 */
    vec log_mean = d->log_mean = log_of_sum(
        keep(close, ONE), choose(close, mean_u + mean_g, (1 + d->q.rest) * pair.q_factor / p_sum));
    vec kl = choose(close, mean_g - exp_remainder(log_mean), log_mean - mean_u);
    d->cancels = less(16 * kl, choose(close, mean_g, vabs(log_mean)));

    /* A class that only q masks costs infinity, even where p's share of it underflows. */
    d->kl = choose(equal(sums.lowest_u, splat(-INF)), splat(INF), vmax(ZERO, kl));
    d->kl += 0 * (d->p.rest + d->q.rest);
}

INLINE divergence logit_divergence(batch *b) {
    const real temperature = b->set->temperature;
    highest_pair_totals top = highest_pair(b, (nothing){});
    mask apart = not_less(vabs(top.q - top.p), splat(32 * temperature));
    divergence d;
    d.pair = (logit_pair){top.p, top.q, keep(apart, ONE), keep(~apart, top.q - top.p), ONE};
    for (bool recentred = false;; recentred = true) {
        measure_divergence(b, &d);
        if (recentred || !any_live(b, d.cancels)) return d;
        vec centre = add_if(d.cancels, d.pair.centre, d.log_mean * temperature);
        d.pair.q_factor = exp_at(d.pair.centre - centre, b->set->rate);
        d.pair.centre = centre;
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
