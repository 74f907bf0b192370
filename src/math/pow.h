/* (a / b)^p = 2^(p e + p log2 m). The large part, p e, is kept exact, so the error is about
 * 2 + |p| ULP whatever the size of a / b. */
#pragma once
#include "exp.h"
#include "log.h"

/* From the base's logarithm, for p other than 0. Subnormal results become 0. */
INLINE vec power_of(split_log base, precise p) {
    vec small_part = base.fraction * (p.high / LN2);
    vec exponent = mul_add(base.exponent, splat(p.high), small_part);
    vec rounded = exponent + EXP2_ROUNDER, n = rounded - EXP2_ROUNDER;
    vec f = product_minus(base.exponent, splat(p.high), n) +
            mul_add(base.exponent, splat(p.low), small_part);

    vec held_back = keep(less(ZERO, n), ONE); /* 2^n alone may overflow where the result does not */
    vec power = exp2_scale(exp2_mantissa(rounded, f, false), saturated(rounded - held_back)) *
                (1 + held_back);
    power = keep(not_less(exponent, splat(1 - MAX_EXPONENT)), power);
    return choose(less(splat(MAX_EXPONENT + 1), exponent), splat(INF), power);
}

/* For a, b >= 0. */
INLINE vec power_of_ratio(vec a, vec b, precise p) { return power_of(split_log_ratio(a, b), p); }
