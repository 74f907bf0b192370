#pragma once
#include "coefficients.h"

#define LN2 ((real)0.693147180559945309417)

INLINE vec horner(vec x, const real *coefficients, int count, int step) {
    vec sum = splat(coefficients[(count - 1) * step]);
    UNROLLED(i, count - 1) sum = mul_add(sum, x, splat(coefficients[(count - 2 - i) * step]));
    return sum;
}

#define TERMS(coefficients) (sizeof coefficients / sizeof(real))
#define POLYNOMIAL(x, coefficients) horner(x, coefficients, TERMS(coefficients), 1)
#define EVERY_OTHER_TERM(x, coefficients, first)                                                   \
    horner(x, coefficients + first, (TERMS(coefficients) + 1 - first) / 2, 2)

/* A constant to twice the working precision. */
typedef struct {
    real high, low;
} precise;

/* (high + low) / divisor */
static inline precise precise_quotient(double high, double low, double divisor) {
    double quotient = high / divisor;
    double remainder = FL_BITS == 32 ? 0 : __builtin_fma(-quotient, divisor, high) + low;
    return (precise){quotient, (quotient - (real)quotient) + remainder / divisor};
}
