/* Jensen-Shannon: beta KL(p || m) + (1 - beta) KL(q || m), with m = beta p + (1 - beta) q. As m
 * sums to 1, KL(p || m) = sum p g(log(m / p)), whose terms are never negative. */
#pragma once
#include "logit_pair.h"

/* Both are given, since 1 - beta may be tiny. */
OPTIONS(mixture_weights, of_p, of_q)

REDUCTION(exp_sum_pair, READS_X | READS_Y, highest_pair_totals, "++", p, q) {
    total->p += exp_gap(at.x, given.p, set);
    total->q += exp_gap(at.y, given.q, set);
}

typedef struct {
    logit_pair pair;
    vec per_p, per_q;
} mixture;

/* One class's p, q and m, with log(m / p) and log(m / q). */
typedef struct {
    vec p, q, m, from_p, from_q;
} mixed_class;

/* The larger of a class's p and q, and the other's ratio to it. */
typedef struct {
    mask q_leads;
    vec larger, log_ratio, ratio;
} ordered_class;

INLINE ordered_class in_order(item at, mixture rows, const settings *set) {
    const vec u = log_odds(at, rows.pair, set);
    const mask q_leads = less(ZERO, u);
    const vec larger = exp_gap(choose(q_leads, at.y, at.x),
                               choose(q_leads, rows.pair.top_q, rows.pair.top_p), set) *
                       choose(q_leads, rows.per_q, rows.per_p);
    const vec log_ratio = keep(differs(larger, ZERO), minus_size(u));
    return (ordered_class){q_leads, larger, log_ratio, exp_with(log_ratio, exp_rate_at(1), 0)};
}

INLINE mixed_class mix(item at, mixture rows, const settings *set) {
    const vec of_p = splat(mixture_weights(set).of_p), of_q = splat(mixture_weights(set).of_q);
    const ordered_class c = in_order(at, rows, set);
    const mask q_leads = c.q_leads;
    const vec larger = c.larger, log_ratio = c.log_ratio, ratio = c.ratio;
    const vec of_smaller = choose(q_leads, of_p, of_q);
    const vec share = mul_add(of_smaller, ratio, choose(q_leads, of_q, of_p)); /* m / larger */
    const vec drop =
        of_smaller * choose(less(-ONE, log_ratio), log_ratio + exp_remainder(log_ratio), ratio - 1);
    const mask is_close = less(splat(-HALF), drop);
    const vec from_larger = log_of_sum(keep(is_close, ONE), choose(is_close, drop, share));
    const vec smaller = larger * ratio, from_smaller = from_larger - log_ratio;
    return (mixed_class){choose(q_leads, smaller, larger), choose(q_leads, larger, smaller),
                         larger * share, choose(q_leads, from_smaller, from_larger),
                         choose(q_leads, from_larger, from_smaller)};
}

REDUCTION(mixture_kls, READS_X | READS_Y | MAIN_PASS, mixture, "++", p, q) {
    const mixed_class c = mix(at, given, set);
    total->p += keep(differs(c.m, ZERO), kl_term(c.p, c.m, c.from_p, times_or_zero(c.p, c.from_p)));
    total->q += keep(differs(c.m, ZERO), kl_term(c.q, c.m, c.from_q, times_or_zero(c.q, c.from_q)));
}

/* Taylor's series of `sum` below, over t^2. */
static const real EVEN_MIXTURE[] = {1. / 4,    1. / 8,    1. / 32,   1. / 192,
                                    1. / 1152, 1. / 5760, 1. / 46080};

/* For beta = 1/2, at half the cost. With r = e^t and L = log((1 + r) / 2), the two KLs' terms are
 * the larger probability times
 *
 *   their sum:                      r t - (1 + r) L
 *   the leader's less the other's:  (r - 1)(1 + L) - r t, which only a gradient needs. */
REDUCTION(even_mixture_kls, READS_X | READS_Y | MAIN_PASS, mixture, "++", sum, p_less_q) {
    const ordered_class c = in_order(at, given, set);
    const vec t = c.log_ratio, r = c.ratio, r_times_t = times_or_zero(r, t);
    const vec log_share = log1p_by((r - 1) * HALF, ATANH_WIDE, TERMS(ATANH_WIDE));
    const vec sum = choose(less(splat(BY_PRECISION(-0.5, -0.0625)), t),
                           t * t * POLYNOMIAL(t, EVEN_MIXTURE), r_times_t - (1 + r) * log_share);
    const vec lead = keep(less(t, splat(BY_PRECISION(-0x1p-8, -0x1p-17))), /* it is about t^3 */
                          (r - 1) * (1 + log_share) - r_times_t);
    total->sum += c.larger * sum;
    total->p_less_q += c.larger * choose(c.q_leads, -lead, lead);
}

INLINE mixture_kls_totals kls_of(batch *b, mixture rows) {
    if (mixture_weights(b->set).of_p != mixture_weights(b->set).of_q) return mixture_kls(b, rows);
    const even_mixture_kls_totals kl = even_mixture_kls(b, rows);
    return (mixture_kls_totals){HALF * (kl.sum + kl.p_less_q), HALF * (kl.sum - kl.p_less_q)};
}

typedef struct {
    mixture rows;
    vec kl, weight;
} mixture_slope;

MAP(write_mixture_slope, READS_X | READS_Y, mixture_slope) {
    const mixed_class c = mix(at, given.rows, set);
    const vec own = set->gradient_of_y ? c.q : c.p,
              from_own = set->gradient_of_y ? c.from_q : c.from_p;
    return times_or_zero(own, -from_own - given.kl) * given.weight;
}

ROW_KERNEL(js_divergence_with_logits, 0, mixture_weights) {
    const mixture_weights_values weights = mixture_weights(set);
    const highest_pair_totals top = highest_pair(b, (nothing){});
    const exp_sum_pair_totals sums = exp_sum_pair(b, top);
    const normalizer p = normalizer_from(top.p, sums.p, sums.p - 1),
                     q = normalizer_from(top.q, sums.q, sums.q - 1);
    const vec nan_if_undefined = 0 * (p.rest + q.rest);
    const mixture rows = {recentred(pair_of(top.p, top.q), p, q, set), 1 / sums.p, 1 / sums.q};
    const mixture_kls_totals kl = kls_of(b, rows);
    if (set->has_output) {
        const real factor = (set->gradient_of_y ? weights.of_q : weights.of_p) * set->coldness;
        write_mixture_slope(b, (mixture_slope){rows, set->gradient_of_y ? kl.q : kl.p,
                                               b->weight * factor + nan_if_undefined});
    }
    return vmax(ZERO, weights.of_p * kl.p + weights.of_q * kl.q) + nan_if_undefined;
}
