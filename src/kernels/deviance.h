/* Half the Tweedie deviance of a log-mean x and a target y, for a power p from 1 to 2.
 *
 * With a = 2 - p, b = p - 1, u = x - log y and g(u) = e^u - 1 - u, it is
 *
 *   y^a (g(a u) / a + g(-b u) / b),
 *
 * and neither term is negative. The job's order is a. */
#pragma once
#include <math.h>

#include "../formula/element.h"
#include "../math/pow.h"

__attribute__((noinline, cold)) static vec in_wider_type(vec u, unsigned lanes, vec x, vec y) {
    for (int i = 0; i < LANES; i++)
        if (lanes >> i & 1) u[i] = x[i] - BY_PRECISION(log, logl)(y[i]);
    return u;
}

/* x - log y. The few lanes where that cancels need more of the logarithm's digits. */
INLINE vec log_residual(vec x, vec y) {
    const precise ln2 = precise_quotient(0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56, 1);
    const split_log log = split_log_ratio(y, ONE);
    const vec rough = product_minus(log.exponent, splat(ln2.high), x);
    const vec u = -mul_add(log.exponent, splat(ln2.low), rough + log.fraction);
    const mask cancels = less(vabs(u) * BY_PRECISION(24, 96), vabs(log.fraction));
    return RARELY(any(cancels)) ? in_wider_type(u, lane_bits(cancels), x, y) : u;
}

/* e^(factor x), for factor > 0 and any x. */
INLINE vec exp_of_multiple(vec x, double factor) {
    return exp_at(vmin(splat(2 * MAX_EXPONENT / factor), x), exp_rate_at(1 / factor));
}

/* scale g(c u) / |c|, where grown = scale e^(c u). */
INLINE vec deviance_term(vec scale, vec grown, vec u, real c) {
    const real per_c = 1 / (c < 0 ? -c : c);
    const vec v = u * c;
    return choose(less(vabs(v), ONE), exp_remainder(v) * per_c * scale,
                  choose(equal(grown, splat(INF)), grown, (grown - scale - scale * v) * per_c));
}

INLINE outcome deviance(element at, double a, precise exponent) {
    const double b = 1 - a;
    const mask is_zero = equal(at.y, ZERO);
    const vec y = choose(is_zero, ONE, at.y), u = log_residual(at.x, y);
    const vec scale = a == 1 ? y : a == 0 ? ONE : power_of_ratio(y, ONE, exponent);
    const vec over = a == 0 ? ONE : exp_of_multiple(at.x, a);     /* scale e^(a u) */
    const vec under = b == 0 ? y : y * exp_of_multiple(-at.x, b); /* scale e^(-b u) */
    const vec value = (a == 0 ? ZERO : deviance_term(scale, over, u, a)) +
                      (b == 0 ? ZERO : deviance_term(scale, under, u, -b));
    const vec slope = choose(less(vabs(u), ONE), under * (u + exp_remainder(u)), over - under);
    return (outcome){.value = choose(is_zero, over * (real)(1 / a), value),
                     .gradient = choose(is_zero, over, slope) * at.weight,
                     .bad = less(at.y, ZERO) | equal(at.y, splat(INF)) |
                            (a == 0 ? is_zero : NO_LANES)};
}

ELEMENT_KERNEL(poisson, BINARY_TARGET, no_options) { return deviance(at, 1, set->order); }

ELEMENT_KERNEL(tweedie, 0, no_options) {
    return deviance(at, (double)set->order.high + set->order.low, set->order);
}
