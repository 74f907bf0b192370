/* Losses of the residual x - y, and the Lp penalty. */
#pragma once
#include "../loops/elements.h"
#include "../math/pow.h"

ELEMENT_KERNEL(absolute_error, CHEAP) {
    return (outcome){.value = vabs(at.x - at.y), .gradient = sign(at.x - at.y)};
}

/* Option 0 scales the residual, for callers whose result is in range though its square is not. */
ELEMENT_KERNEL(squared_error, CHEAP) {
    vec residual = (at.x - at.y) * set->option[0];
    return (outcome){.value = residual * residual, .gradient = residual * (2 * set->option[0])};
}

/* Option 0 is delta. */
ELEMENT_KERNEL(huber, CHEAP) {
    vec residual = at.x - at.y, delta = splat(set->option[0]);
    vec quadratic = vmin(delta, vabs(residual));
    return (outcome){.value = quadratic * (vabs(residual) - HALF * vmin(splat(REAL_MAX), quadratic)),
                     .gradient = vmax(-delta, vmin(delta, residual))};
}

/* z is the variance. */
ELEMENT_KERNEL(gaussian_nll, 0) {
    const real half_log_two_pi = 0.91893853320467274178;
    vec residual = at.x - at.y, slope = residual / at.z;
    return (outcome){mul_add(slope, HALF * residual, mul_add(vlog(at.z), splat(HALF), splat(half_log_two_pi))),
                     slope, at_most(at.z, ZERO) | equal(at.z, splat(INF))};
}

/* |x|^p, where p is option 0. At 0 the gradient is 0. */
ELEMENT_KERNEL(power_penalty, 0) {
    const real p = set->order.high;
    vec size = vabs(at.x);
    if (p == 2) return (outcome){.value = size * size, .gradient = 2 * at.x};
    if (p == 1) return (outcome){.value = size, .gradient = sign(at.x)};
    if (p == 0) return (outcome){.value = sign(size), .gradient = 0 * sign(size)};
    return (outcome){
        .value = power_of_ratio(size, ONE, set->order),
        .gradient = set->has_output ? times_or_zero(p * sign(at.x), power_of_ratio(size, ONE, set->order_less_one)) : ZERO};
}
