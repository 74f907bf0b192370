/* Losses of the residual x - y, and the Lp penalty. */
#pragma once
#include "../formula/element.h"
#include "../math/pow.h"

ELEMENT_KERNEL(absolute_error, CHEAP, no_options) {
    return (outcome){.value = vabs(at.x - at.y), .gradient = sign(at.x - at.y) * at.weight};
}

/* (x - y) * factor, where x - y alone may overflow. */
INLINE vec residual_times(element at, vec factor) {
    return choose(is_finite(at.x - at.y), (at.x - at.y) * factor,
                  (HALF * at.x - HALF * at.y) * (2 * factor));
}

/* Of the residual, for callers whose result is in range though its square is not. */
OPTIONS(residual_options, scale)

ELEMENT_KERNEL(squared_error, CHEAP, residual_options) {
    const real scale = residual_options(set).scale;
    bool may_overflow = BY_PRECISION(false, scale == 0x1p-600);
    vec residual = may_overflow ? at.x * scale - at.y * scale : (at.x - at.y) * scale;
    return (outcome){.value = residual * residual,
                     .gradient = residual_times(at, at.weight * scale) * (2 * scale)};
}

OPTIONS(huber_options, delta)

ELEMENT_KERNEL(huber, CHEAP, huber_options) {
    vec residual = at.x - at.y, delta = splat(huber_options(set).delta);
    vec quadratic = vmin(delta, vabs(residual));
    return (outcome){.value =
                         quadratic * (vabs(residual) - HALF * vmin(splat(REAL_MAX), quadratic)),
                     .gradient = vmax(-delta, vmin(delta, residual)) * at.weight};
}

/* The quantile and 1 less it. */
OPTIONS(pinball_options, of_shortfall, of_excess)

ELEMENT_KERNEL(pinball, CHEAP, pinball_options) {
    const vec residual = at.x - at.y;
    const vec cost = choose(less(residual, ZERO), splat(pinball_options(set).of_shortfall),
                            splat(pinball_options(set).of_excess));
    return (outcome){.value = vabs(residual_times(at, cost)),
                     .gradient = sign(residual) * cost * at.weight};
}

/* Near 0, cosh r - 1 and sinh r - r are the even and the odd part of e^r - 1 - r. Further out,
 * cosh r = e^|r| (1 + e^-2|r|) / 2. */
ELEMENT_KERNEL(log_cosh, 0, no_options) {
    const vec residual = at.x - at.y, size = vabs(residual), square = residual * residual;
    const mask is_small = less(size, ONE);
    const vec excess = choose(is_small, square * EVERY_OTHER_TERM(square, EXP_REMAINDER, 0),
                              quick_decay(-2 * size, exp_rate_at(1)));
    const vec sinh = mul_add(size * square, EVERY_OTHER_TERM(square, EXP_REMAINDER, 1), size);
    const vec tanh = choose(is_small, sinh, 1 - excess) / (1 + excess);
    return (outcome){.value = log1p_of_unit(excess) + keep(~is_small, size - LN2),
                     .gradient = choose(less(residual, ZERO), -tanh, tanh) * at.weight};
}

/* 1 / variance and its logarithm, unless z holds variances. */
OPTIONS(gaussian_options, precision, log_variance)

ELEMENT_KERNEL(gaussian_nll, CHEAP | ADJUSTABLE, gaussian_options) {
    const real half_log_two_pi = 0.91893853320467274178;
    const gaussian_options_values fixed = gaussian_options(set);
    vec residual = at.x - at.y, weighted = residual_times(at, at.weight);
    vec slope = set->is_adjusted ? residual / at.z : residual * fixed.precision;
    vec log_variance = set->is_adjusted ? vlog(at.z) : splat(fixed.log_variance);
    return (outcome){.value = mul_add(slope, HALF * residual,
                                      mul_add(log_variance, splat(HALF), splat(half_log_two_pi))),
                     .gradient =
                         choose(is_finite(slope), slope * at.weight,
                                set->is_adjusted ? weighted / at.z : weighted * fixed.precision),
                     .bad = at_most(at.z, ZERO) | equal(at.z, splat(INF))};
}

/* |x|^p in the three kernels below. The strength multiplies only the gradient, which is 0 at 0. */
OPTIONS(penalty_options, strength)

ELEMENT_KERNEL(penalty_1, CHEAP, penalty_options) {
    return (outcome){.value = vabs(at.x), .gradient = sign(at.x) * penalty_options(set).strength};
}

ELEMENT_KERNEL(penalty_2, CHEAP, penalty_options) {
    return (outcome){.value = at.x * at.x, .gradient = at.x * (2 * penalty_options(set).strength)};
}

/* The power takes in the strength, as a divisor of x, where it alone would leave the range. */
OPTIONS(power_options, strength, divisor)

ELEMENT_KERNEL(penalty_p, 0, power_options) {
    const real p = set->order.high;
    vec size = vabs(at.x), slope = sign(at.x) * (p * power_options(set).strength);
    if (p == 0) return (outcome){.value = sign(size), .gradient = slope};
    vec power = power_of_ratio(size, splat(power_options(set).divisor), set->order_less_one);
    return (outcome){.value = power_of_ratio(size, ONE, set->order),
                     .gradient = times_or_zero(slope, power)};
}
