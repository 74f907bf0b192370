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

/* (2 atanh(s) / s - 2) / s^2, to the precision of that remainder itself. */
static const real ATANH_TAYLOR[] = {2. / 3,  2. / 5,  2. / 7,  2. / 9,  2. / 11, 2. / 13,
                                    2. / 15, 2. / 17, 2. / 19, 2. / 21, 2. / 23};

typedef struct {
    split_log log_y;
    vec u;
    mask unfinished;
} log_residual;

/* u = x - log y, for y > 0. Of log(1 + f) = f - f^2 / 2 + tail only the small tail is rounded, so
 * that very few lanes need a wider type. */
INLINE log_residual log_residual_of(vec x, vec y, bool is_thorough) {
    const precise ln2 = precise_quotient(0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56, 1);
    const reduced_number parts = reduce(y, ZERO, false, is_thorough);
    const vec f = parts.excess, half_f = HALF * f, s = f / (2 + f), z = s * s;
    const vec tail = s * mul_add(half_f, f, z * horner(z, ATANH_TAYLOR, BY_PRECISION(4, 11), 1));
    const vec linear = product_minus(parts.exponent, splat(ln2.high), x) + f;
    const vec quadratic = product_minus(half_f, f, linear);
    const vec u = quadratic - mul_add(parts.exponent, splat(ln2.low), tail);
    const mask cancels = less(vabs(u) * BY_PRECISION(12, 48), vabs(tail));
    const mask is_wild =
        HAS_FLOAT_PARTS ? NO_LANES : less(y, LOWEST_TAME) | not_less(y, HIGHEST_TAME);
    return (log_residual){{parts.exponent, f + (tail - half_f * f)},
                          is_thorough ? in_wider_type(u, lane_bits(cancels), x, y) : u,
                          cancels | is_wild};
}

/* e^(factor x), for factor > 0 and any x. */
INLINE vec exp_of_multiple(vec x, double factor) {
    return exp_at(vmin(splat(2 * MAX_EXPONENT / factor), x), exp_rate_at(1 / factor));
}

/* scale g(c u) / |c|, where grown = scale e^(c u). */
INLINE vec deviance_term(vec scale, vec grown, vec u, real c) {
    const real per_c = 1 / __builtin_fabs(c);
    const vec v = u * c;
    return choose(less(vabs(v), ONE), exp_remainder(v) * per_c * scale,
                  choose(equal(grown, splat(INF)), grown, (grown - scale - scale * v) * per_c));
}

INLINE mask is_no_amount(vec y) { return less(y, ZERO) | equal(y, splat(INF)); }

/* The ends have one term each. Known when compiling, that costs the loop no branch. */
typedef enum { POISSON, BETWEEN, GAMMA } family;

INLINE outcome deviance(element at, family own, precise order) {
    const double a = own == POISSON ? 1 : own == GAMMA ? 0 : (double)order.high + order.low;
    const double b = 1 - a;
    const mask is_zero = equal(at.y, ZERO);
    const vec y = choose(is_zero, ONE, at.y);
    const log_residual residual = log_residual_of(at.x, y, at.is_thorough);
    const vec u = residual.u;
    const vec scale = own == POISSON ? y : own == GAMMA ? ONE : power_of(residual.log_y, order);
    const vec over = own == GAMMA ? ONE : exp_of_multiple(at.x, a);       /* scale e^(a u) */
    const vec under = own == POISSON ? y : y * exp_of_multiple(-at.x, b); /* scale e^(-b u) */
    const vec value = (own == GAMMA ? ZERO : deviance_term(scale, over, u, a)) +
                      (own == POISSON ? ZERO : deviance_term(scale, under, u, -b));
    const vec slope = choose(less(vabs(u), ONE), under * (u + exp_remainder(u)), over - under);
    return (outcome){.value = choose(is_zero, over * (real)(1 / a), value),
                     .gradient = choose(is_zero, over, slope) * at.weight,
                     .bad = is_no_amount(at.y) | (own == GAMMA ? is_zero : NO_LANES),
                     .unfinished = residual.unfinished};
}

ELEMENT_KERNEL(poisson, BINARY_TARGET, no_options) { return deviance(at, POISSON, set->order); }

ELEMENT_KERNEL(gamma, 0, no_options) { return deviance(at, GAMMA, set->order); }

ELEMENT_KERNEL(tweedie, 0, no_options) { return deviance(at, BETWEEN, set->order); }

/* At the default power, 1.5, it is 2 (r - sqrt y)^2 / r, for the root of the mean r = e^(x / 2). */
ELEMENT_KERNEL(tweedie_midway, 0, no_options) {
    const mask is_zero = equal(at.y, ZERO), is_extreme = not_less(vabs(at.x), splat(80));
    const log_residual residual = log_residual_of(at.x, choose(is_zero, ONE, at.y), at.is_thorough);
    const vec half_u = HALF * residual.u;
    const vec root = exp_with(at.x, exp_rate_at(2), 0), root_of_y = vsqrt(at.y);
    const vec gap = choose(less(vabs(half_u), ONE) & ~is_zero,
                           root_of_y * (half_u + exp_remainder(half_u)), root - root_of_y);
    const vec share = gap / root;
    outcome own = {.value = 2 * gap * share,
                   .gradient = share * at.weight * (root + root_of_y),
                   .bad = is_no_amount(at.y),
                   .unfinished = residual.unfinished | is_extreme};
    if (at.is_thorough) {
        const outcome general = deviance(at, BETWEEN, (precise){0.5, 0});
        own.value = choose(is_extreme, general.value, own.value);
        own.gradient = choose(is_extreme, general.gradient, own.gradient);
    }
    return own;
}
