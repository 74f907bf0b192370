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

/* Adding this leaves the rounded multiple of 1 / EXP2_STEPS in the lowest bits, with the bias of an
 * exponent. */
#define EXP2_ROUNDER ((real)((word)3 << (MANTISSA_BITS - 1)) / EXP2_STEPS + MAX_EXPONENT)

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

/* x * 2^floor(n), for such a `rounded` with n in the normal range; infinite above it. */
INLINE vec exp2_scale(vec x, vec rounded) {
#if HAS_FLOAT_PARTS
    return times_pow2(x, rounded - EXP2_ROUNDER);
#else
    _Static_assert(EXP2_STEPS == 1, "the lowest bits must be the exponent");
    return x * (vec)((uvec)vmin(splat(EXP2_ROUNDER + MAX_EXPONENT + 1), rounded) << MANTISSA_BITS);
#endif
}

/* A divisor 2^k, for a whole k with |k| <= 512. It costs no rounding, unlike subtracting from x. */
typedef struct {
    vec rounder, lowest;
} exp_unit;

INLINE exp_unit exp_unit_of(vec k, exp_rate rate) {
    return (exp_unit){EXP2_ROUNDER - k,
                      vmax(k / rate.to_base2.high + rate.lowest, splat(-REAL_MAX))};
}

/* Above 2^127 (float64: 2^1023) the result is only known not to be finite and small. */
INLINE vec exp_in(vec x, exp_unit unit, exp_rate rate) {
    vec high = splat(rate.to_base2.high), low = splat(rate.to_base2.low);
    vec rounded = mul_add(x, high, unit.rounder);
    vec f = mul_add(x, low, product_minus(x, high, rounded - unit.rounder));
    return keep(not_less(x, unit.lowest), exp2_scale(exp2_mantissa(rounded, f), rounded));
}

INLINE vec exp_at(vec x, exp_rate rate) {
    return exp_in(x, (exp_unit){splat(EXP2_ROUNDER), splat(rate.lowest)}, rate);
}

INLINE vec vexp(vec x) { return exp_at(x, exp_rate_at(1)); }

/* e^u - 1 - u for |u| <= 1, without the cancellation. */
INLINE vec exp_remainder(vec u) { return u * u * POLYNOMIAL(u, EXP_REMAINDER); }
