/* Two rows of logits, p in x and q in y, and the log-odds between their classes. */
#pragma once
#include "normalizer.h"

/* u = (q - p - centre) / T. The centre has two parts, so that a constant between the rows, as
 * between logits and log-probabilities, costs u no digits. */
typedef struct {
    vec top_p, top_q;
    vec centre, centre_error;
    vec q_factor; /* exp_gap(q) * q_factor = exp_gap(p) * e^u */
} logit_pair;

REDUCTION(highest_pair, READS_X | READS_Y, nothing, ">>", p, q) {
    total->p = vmax(at.x, total->p);
    total->q = vmax(at.y, total->q);
}

/* What rounding took from sum = a + b; 0 where that is not finite. */
INLINE vec lost_in_sum(vec a, vec b, vec sum) {
    vec absorbed = sum - a, lost = (a - (sum - absorbed)) + (b - absorbed);
    return keep(equal(lost, lost), lost);
}

/* Rows whose difference could overflow are compared by their gaps. */
INLINE mask is_extreme(logit_pair pair) {
    return not_less(vabs(pair.top_p) + vabs(pair.top_q), splat(REAL_MAX * REAL_EPSILON / 16));
}

/* Centred on the difference of the tops. */
INLINE logit_pair pair_of(vec top_p, vec top_q) {
    logit_pair pair = {top_p, top_q, top_q - top_p, ZERO, ONE};
    pair.centre = keep(~is_extreme(pair), pair.centre);
    return pair;
}

/* Centred on the difference of the log-normalisers, so that the mean of e^u under p is 1. */
INLINE logit_pair recentred(logit_pair pair, normalizer p, normalizer q, const settings *set) {
    const vec shift = log_ratio(1 + q.rest, 1 + p.rest) * set->temperature;
    const vec centre = pair.centre + shift;
    const vec of_tops = keep(~is_extreme(pair), lost_in_sum(pair.top_q, -pair.top_p, pair.centre));
    return (logit_pair){pair.top_p, pair.top_q, centre,
                        of_tops + lost_in_sum(pair.centre, shift, centre),
                        exp_at(-shift, set->rate)};
}

/* u T */
INLINE vec raw_odds(item at, logit_pair pair) {
    const vec p = gap(at.x, keep(is_extreme(pair), pair.top_p));
    const vec q = gap(at.y, keep(is_extreme(pair), pair.top_q));
    const vec error = lost_in_sum(q, -p, q - p) - pair.centre_error;
    return (q - p - pair.centre) + error;
}

INLINE vec log_odds(item at, logit_pair pair, const settings *set) {
    return raw_odds(at, pair) * set->coldness;
}

/* p g(u), with g(u) = e^u - 1 - u, from p and q = p e^u. It is never negative. */
INLINE vec kl_term(vec p, vec q, vec u, vec p_times_u) {
    return choose(less(vabs(u), ONE), p * exp_remainder(u), (q - p) - p_times_u);
}
