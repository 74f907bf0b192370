/* exp(x / T) = 2^n 2^f, where n is x log2(e) / T rounded to a multiple of 1 / EXP2_STEPS.
 * The temperature rides on the reduction, so it costs no time. budget.h has the errors. */
#pragma once
#include "polynomial.h"

/* At -127 log 2 the exponent field is 0, so a clamp gives exact zeros where a mask would cost two
 * instructions. In float64, a huge temperature can put that point out of range. */
enum { CLAMPS = FL_BITS == 32 && !HAS_FLOAT_PARTS };

typedef struct {
    precise to_base2;
    real lowest; /* below it the result would be subnormal, which is slow, so it is 0 */
} exp_rate;

static inline exp_rate exp_rate_at(double temperature) {
    const double lowest = (CLAMPS ? -88.0297 : BY_PRECISION(-87.3365, -708.3964)) * temperature;
    return (exp_rate){precise_quotient(0x1.71547652b82fep0, 0x1.777d0ffda0d24p-56, temperature),
                      lowest < -REAL_MAX ? -REAL_MAX : lowest};
}

/* Adding this leaves the rounded multiple of 1 / EXP2_STEPS in the lowest bits, with the bias of an
 * exponent. */
#define EXP2_ROUNDER ((real)((word)3 << (MANTISSA_BITS - 1)) / EXP2_STEPS + MAX_EXPONENT)

/* 2^(n + f) / 2^floor(n), for rounded = n + EXP2_ROUNDER. */
INLINE vec exp2_mantissa(vec rounded, vec f, bool is_quick) {
#if HAS_TABLE_LOOKUP
    (void)is_quick;
    vec step = look_up(EXP2_TABLE, rounded);
    return mul_add(step * f, POLYNOMIAL(f, EXP2), step);
#else
    (void)rounded;
    return mul_add(f, is_quick ? POLYNOMIAL(f, QUICK_EXP2) : POLYNOMIAL(f, EXP2), ONE);
#endif
}

/* x * 2^floor(n), for such a `rounded` with n in the normal range. */
INLINE vec exp2_scale(vec x, vec rounded) {
#if HAS_FLOAT_PARTS
    return times_pow2(x, rounded - EXP2_ROUNDER);
#else
    _Static_assert(EXP2_STEPS == 1, "the lowest bits must be the exponent");
    return x * (vec)((uvec)rounded << MANTISSA_BITS);
#endif
}

/* Beyond the range, the exponent field would wrap around. */
INLINE vec saturated(vec rounded) {
    return HAS_FLOAT_PARTS ? rounded : vmin(splat(EXP2_ROUNDER + MAX_EXPONENT + 1), rounded);
}

/* A divisor 2^k, for a whole k with |k| <= 512. It costs no rounding, unlike subtracting from x. */
typedef struct {
    vec rounder, lowest;
} exp_unit;

INLINE exp_unit exp_unit_of(vec k, exp_rate rate) {
    return (exp_unit){EXP2_ROUNDER - k,
                      vmax(k / rate.to_base2.high + rate.lowest, splat(-REAL_MAX))};
}

typedef enum {
    QUICK = 1,        /* see budget.h */
    MAY_OVERFLOW = 2, /* above 2^127 (float64: 2^1023), the result is then not finite and small */
} exp_traits;

INLINE vec exp_in(vec x, exp_unit unit, exp_rate rate, exp_traits traits) {
    if (CLAMPS) x = vmax(unit.lowest, x);
    const vec high = splat(rate.to_base2.high), low = splat(rate.to_base2.low);
    const vec rounded = mul_add(x, high, unit.rounder);
    vec f = product_minus(x, high, rounded - unit.rounder);
    if (FL_BITS == 64 || !(traits & QUICK)) f = mul_add(x, low, f);
    const vec result = exp2_scale(exp2_mantissa(rounded, f, traits & QUICK),
                                  traits & MAY_OVERFLOW ? saturated(rounded) : rounded);
    return CLAMPS ? result : keep(not_less(x, unit.lowest), result);
}

INLINE vec exp_with(vec x, exp_rate rate, exp_traits traits) {
    return exp_in(x, (exp_unit){splat(EXP2_ROUNDER), splat(rate.lowest)}, rate, traits);
}

INLINE vec exp_at(vec x, exp_rate rate) { return exp_with(x, rate, MAY_OVERFLOW); }
INLINE vec vexp(vec x) { return exp_at(x, exp_rate_at(1)); }

/* For x <= 0. */
INLINE vec quick_decay(vec x, exp_rate rate) { return exp_with(x, rate, QUICK); }

/* e^u - 1 - u for |u| <= 1, without the cancellation. */
INLINE vec exp_remainder(vec u) { return u * u * POLYNOMIAL(u, EXP_REMAINDER); }
