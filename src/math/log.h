/* log(2^e m) = e log 2 + 2 atanh(s), with m near 1 and s = (m - 1) / (m + 1).
 * budget.h has the errors. */
#pragma once
#include "polynomial.h"

/* A logarithm kept as exponent * log 2 + fraction, so that exponents cancel exactly. */
typedef struct {
    vec exponent, fraction;
} split_log;

INLINE vec join_log(split_log x) { return mul_add(x.exponent, splat(LN2), x.fraction); }

#define EXPONENT_FIELD (~(word)0 << MANTISSA_BITS)

/* Adds the signed number in the exponent field. Few instruction sets convert 64-bit integers. */
INLINE vec add_exponent(vec sum, uvec field) {
    const real unit = (word)1 << MANTISSA_BITS, offset = unit + 2 * MAX_EXPONENT + 2;
    if (FL_BITS == 32)
        return mul_add(__builtin_convertvector((ivec)field, vec), splat(1 / unit), sum);
    return sum + ((vec)((field >> MANTISSA_BITS) ^ (uvec)splat(offset)) - offset);
}

/* Between these, exponents can be taken apart by integer arithmetic. */
#define LOWEST_TAME splat(4 * REAL_MIN)
#define HIGHEST_TAME splat(REAL_MAX / 8)

/* Brings x between the tame bounds and returns the exponent taken out of it: infinite for 0 and
 * infinity, NaN where there is no logarithm. Multiplying a subnormal would be slow. */
INLINE vec tame(vec *x) {
#if HAS_FLOAT_PARTS
    const vec exponent = exponent_of(*x);
    *x = mantissa_near_one(*x);
    return exponent - exponent_of(*x);
#else
    const uvec shift = ((uvec)*x & EXPONENT_FIELD) - (uvec)ONE;
    const vec absent_bit = keep(less(*x, splat(REAL_MIN)), ONE);
    const mask is_positive = less(ZERO, *x), is_regular = is_positive & less(*x, splat(INF));
    const vec extreme =
        choose(is_positive, *x, choose(equal(*x, ZERO), splat(-INF), splat(NOT_A_NUMBER)));
    *x = choose(is_regular, (vec)((uvec)*x - shift) - absent_bit, ONE);
    return choose(is_regular, add_exponent(absent_bit, shift), extreme);
#endif
}

/* s^2 for a series. The extra term is too small to matter, and keeps slow subnormals away. */
INLINE vec normal_square(vec s) { return mul_add(s, s, splat(BY_PRECISION(0x1p-50, 0x1p-100))); }

/* log(1 + f), where `series` covers f. 2s = f - s f keeps the division's error from the leading
 * term. */
INLINE vec log1p_by(vec f, const real *series, int terms) {
    vec s = f / (2 + f), z = normal_square(s);
    return mul_add(s, mul_add(z, horner(z, series, terms, 1), -f), f);
}

/* 2^exponent (1 + excess), with the second factor near 1. */
typedef struct {
    vec exponent, excess;
} reduced_number;

/* x + error, for an error below x's last place. A caller may know that x is tame. */
INLINE reduced_number reduce(vec x, vec error, bool has_error, bool may_be_wild) {
#if HAS_FLOAT_PARTS
    (void)may_be_wild;
    vec exponent = tame(&x), f = x - 1;
    if (has_error) f = add_if(less(ZERO, vabs(error)), f, times_pow2(error, -exponent));
#else
    vec exponent = -ZERO;
    mask is_tame = at_most(LOWEST_TAME, x) & at_most(x, HIGHEST_TAME);
    if (may_be_wild && RARELY(any(~is_tame))) {
        vec tamed = x;
        exponent = keep(~is_tame, tame(&tamed));
        x = choose(is_tame, x, tamed), error = keep(is_tame, error);
    }

    uvec shift = ((uvec)x - (uvec)splat(0.70710678118654752440)) & EXPONENT_FIELD;
    vec f = (vec)((uvec)x - shift) - 1;
    if (has_error) f = mul_add(error, (vec)((uvec)ONE - shift), f);
    exponent = add_exponent(exponent, shift);
#endif
    return (reduced_number){exponent, f};
}

INLINE vec log_corrected(vec x, vec error, bool has_error, bool may_be_wild) {
    const reduced_number parts = reduce(x, error, has_error, may_be_wild);
    return join_log((split_log){parts.exponent, log1p_by(parts.excess, ATANH, TERMS(ATANH))});
}

INLINE vec vlog(vec x) { return log_corrected(x, ZERO, false, true); }

/* log(base + x) without rounding the sum, for a base of 0 or 1. */
INLINE vec log_of_sum(vec base, vec x) {
    vec sum = base + x;
    return log_corrected(sum, x - (sum - base), true, true);
}

INLINE vec vlog1p(vec x) { return log_of_sum(ONE, x); }

/* log(1 + x) for 0 <= x <= 1, which needs no reduction. */
INLINE vec log1p_of_unit(vec x) { return log1p_by(x, ATANH_WIDE, TERMS(ATANH_WIDE)); }

/* log(a / b). The quotient is never formed, so it neither overflows nor rounds. */
INLINE split_log split_log_ratio(vec a, vec b) {
    vec exponent = -ZERO;
    if (RARELY(any(less(vmin(a, b), LOWEST_TAME) | not_less(a + b, HIGHEST_TAME))))
        exponent = tame(&a) - tame(&b);

    uvec shift = ((uvec)a - (uvec)b + ((word)1 << (MANTISSA_BITS - 1))) & EXPONENT_FIELD;
    vec near_a = (vec)((uvec)b + shift);
    vec s = (a - near_a) / (a + near_a), z = s * s;
    return (split_log){add_exponent(exponent, shift),
                       s * mul_add(z, POLYNOMIAL(z, ATANH), splat(2))};
}

INLINE vec log_ratio(vec a, vec b) { return join_log(split_log_ratio(a, b)); }
