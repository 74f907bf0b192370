/* exp(x / T) = 2^n 2^f, where n is x log2(e) / T rounded to a multiple of 1 / EXP2_STEPS.
 * The temperature rides on the reduction, so it costs neither time nor accuracy.
 * Within 2 ULP; tools/check_math.py measures it. */
#pragma once
#include "polynomial.h"

typedef struct {
    precise to_base2;
    real lowest; /* below it the result would be subnormal, which is slow, so it is 0 */
} exp_rate;

static inline exp_rate exp_rate_at(double temperature) {
    const double lowest = BY_PRECISION(-87.3365, -708.3964) * temperature;
    return (exp_rate){precise_quotient(0x1.71547652b82fep0, 0x1.777d0ffda0d24p-56, temperature),
                      lowest < -REAL_MAX ? -REAL_MAX : lowest};
}

/* Adding this leaves the rounded multiple of 1 / EXP2_STEPS in the lowest bits. */
#define EXP2_ROUNDER ((real)((word)3 << (MANTISSA_BITS - 1)) / EXP2_STEPS)

/* 2^(n + f) / 2^floor(n), for rounded = n + EXP2_ROUNDER. */
INLINE vec exp2_mantissa(vec rounded, vec f) {
#if HAS_TABLE_LOOKUP
    vec step = look_up(EXP2_TABLE, rounded);
    return mul_add(step * f, POLYNOMIAL(f, EXP2), step);
#else
    (void)rounded;
    return mul_add(f, POLYNOMIAL(f, EXP2), ONE);
#endif
}

/* Above x / T = 88 (float64: 709) the result is only known not to be finite and small. */
INLINE vec exp_at(vec x, exp_rate rate) {
    vec high = splat(rate.to_base2.high), low = splat(rate.to_base2.low);
    vec rounded = mul_add(x, high, splat(EXP2_ROUNDER));
    vec n = rounded - EXP2_ROUNDER;
    vec f = mul_add(x, low, product_minus(x, high, n));
    return keep(not_less(x, splat(rate.lowest)), times_pow2(exp2_mantissa(rounded, f), n));
}

INLINE vec vexp(vec x) { return exp_at(x, exp_rate_at(1)); }

/* e^u - 1 - u for |u| <= 1, without the cancellation. */
INLINE vec exp_remainder(vec u) { return u * u * POLYNOMIAL(u, EXP_REMAINDER); }
