/* Focal losses: a cross-entropy times miss^gamma, where miss is the probability of being wrong.
 * Gamma is the job's order. */
#pragma once
#include "../math/pow.h"
#include "binary.h"
#include "cross_entropy.h"

INLINE vec focus_on(vec miss, const settings *set) {
    const real gamma = set->order.high;
    return gamma == 2 ? miss * miss : gamma == 0 ? ONE : power_of_ratio(miss, ONE, set->order);
}

ROW_KERNEL(focal, 0, no_options) {
    const labelled_row row = normalize_beside_label(b);
    const label_shares p = shares_of(row, set);
    const vec loss = loss_of(row, set), focus = focus_on(p.miss, set);
    if (set->has_output) {
        const vec per_miss = choose(less(p.miss, splat(REAL_EPSILON)), ONE, loss / p.miss);
        const vec growth = mul_add(times_or_zero(p.hit, per_miss), splat(set->order.high), ONE);
        write_scaled_slope(b, row, focus * growth * b->weight);
    }
    return focus * loss;
}

/* alpha and 1 - alpha, or 1 and 1 */
OPTIONS(side_weights, of_positives, of_negatives)

ELEMENT_KERNEL(binary_focal, BINARY_TARGET, side_weights) {
    const mask below = less(at.x, ZERO);
    const vec wrong = choose(below, at.y, 1 - at.y), right = choose(below, 1 - at.y, at.y);
    const vec decay = quick_decay_of(at.x), sure = 1 / (1 + decay);
    const vec missed = mul_add(right, decay, wrong);
    const vec loss = log1p_of_unit(decay) + times_or_zero(wrong, vabs(at.x));
    const vec alpha = mul_add(at.y, splat(side_weights(set).of_positives),
                              (1 - at.y) * side_weights(set).of_negatives);
    const vec focus = times_or_zero(alpha, focus_on(missed * sure, set)) + 0 * decay;

    /* By |x|: the cross-entropy's slope, and what the focus adds to it. */
    const vec refocus = times_or_zero(decay, loss / missed) * (wrong - right);
    const vec slope = mul_add(refocus, splat(set->order.high), wrong - right * decay) * sure;
    return (outcome){.value = times_or_zero(focus, loss),
                     .gradient = choose(below, -slope, slope) * focus * at.weight,
                     .bad = outside_unit(at.y)};
}
