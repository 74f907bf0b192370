/* The sigmoid family and binary cross-entropy. */
#pragma once
#include "../formula/element.h"
#include "../math/log.h"
#include "../math/subnormal.h"

INLINE vec lifted_decay_of(vec x) {
    const exp_rate rate = exp_rate_at(1);
    return exp_in(minus_size(x), exp_unit_of(splat(-LIFT), rate), rate, 0);
}

INLINE vec quick_decay_of(vec x) { return quick_decay(minus_size(x), exp_rate_at(1)); }
INLINE mask outside_unit(vec x) { return less(vmin(x, 1 - x), ZERO); }

ELEMENT_KERNEL(sigmoid, NO_GRADIENT, no_options) {
    vec decay = lifted_decay_of(at.x);
    vec lifted =
        choose(less(at.x, ZERO), decay, splat(LIFTED_ONE)) * LIFTED_ONE / (LIFTED_ONE + decay);
    return (outcome){.value = lower(lifted, lowering_for(at.x))};
}

ELEMENT_KERNEL(log_sigmoid, NO_GRADIENT, no_options) {
    const vec lifted = lifted_decay_of(at.x), lowest = splat(LIFTED_MIN);
    const vec normal = log1p_of_unit(vmax(lowest, lifted) * (1 / LIFTED_ONE));
    const vec tail = choose(less(lifted, lowest), lower(lifted, lowest), normal);
    return (outcome){.value = vmin(at.x, ZERO) - tail};
}

OPTIONS(logit_options, gives_nan_outside) /* [0, 1], instead of failing */

ELEMENT_KERNEL(logit, NO_GRADIENT, logit_options) {
    vec rest = 1 - at.x;
    vec lost = (1 - rest) - at.x; /* matters just below 1/2, where log(rest + lost) adds 2 lost */
    vec value = log_ratio(at.x, rest) - 2 * lost;
    return (outcome){.value = value,
                     .bad = outside_unit(logit_options(set).gives_nan_outside ? ZERO : at.x)};
}

/* What each side of the loss is multiplied by; z is the weight of the positive side. */
typedef struct {
    vec positive, negative;
    mask bad;
} sides;

INLINE sides sides_of(element at, const settings *set) {
    vec sharp = splat(set->sharp), spread = splat(set->spread);
    sides s = {at.y, 1 - at.y, outside_unit(at.y)};
    if (!set->is_adjusted) return s;
    return (sides){mul_add(s.positive, sharp, spread) * at.z, mul_add(s.negative, sharp, spread),
                   s.bad | ~is_weight(at.z)};
}

/* -log sigmoid(x) = max(-x, 0) + log1p(exp(-|x|)), and likewise for -x. */
ELEMENT_KERNEL(binary_cross_entropy_with_logits, ADJUSTABLE | BINARY_TARGET, no_options) {
    sides s = sides_of(at, set);
    vec decay = quick_decay_of(at.x);
    mask below = less(at.x, ZERO);
    vec wrong = choose(below, s.positive, s.negative),
        right = choose(below, s.negative, s.positive);
    vec slope = (wrong - right * decay) / (1 + decay);
    return (outcome){
        .value = mul_add(wrong + right, log1p_of_unit(decay), times_or_zero(wrong, vabs(at.x))),
        .gradient = choose(below, -slope, slope) * at.weight,
        .bad = s.bad};
}

/* log(eps) and log(1 - eps): clipping logarithms works where 1 - eps rounds to 1. */
OPTIONS(clipping, lowest_log, highest_log)

INLINE vec clip_log(vec log, const settings *set) {
    return vmin(splat(clipping(set).highest_log), vmax(splat(clipping(set).lowest_log), log));
}

ELEMENT_KERNEL(binary_cross_entropy, ADJUSTABLE | BINARY_TARGET, clipping) {
    sides s = sides_of(at, set);
    /* A target of 0 or 1 needs one logarithm, and that is nearly always of a tame number. */
    mask is_negative = equal(s.positive, ZERO);
    vec rest = 1 - at.x, lost = (1 - rest) - at.x;
    const vec chosen = choose(is_negative, rest, at.x),
              weight = choose(is_negative, s.negative, s.positive);
    vec log = log_corrected(chosen, keep(is_negative, lost), true, at.is_thorough);
    vec clipped = clip_log(log, set);
    vec value = 0 - (at.is_thorough ? times_or_zero(weight, clipped) : weight * clipped);
    mask is_soft = ~is_negative & differs(s.negative, ZERO),
         is_flat = less(log, clipped) | less(clipped, log);
    if (at.is_thorough) {
        log = log_corrected(rest, lost, true, true), clipped = clip_log(log, set);
        value -= keep(is_soft, s.negative * clipped);
        is_flat |= is_soft & (less(log, clipped) | less(clipped, log));
    }
    vec slope = keep(differs(s.negative, ZERO), s.negative * at.weight / rest) -
                keep(~is_negative, s.positive * at.weight / at.x);
    return (outcome){.value = value,
                     .gradient = keep(~is_flat, slope),
                     .bad = s.bad | outside_unit(at.x),
                     .unfinished = is_soft | ~at_most(LOWEST_TAME, chosen)};
}
