/* Results that underflow gradually, without the slow arithmetic on subnormal numbers: compute them
 * times 2^LIFT, where they are normal, and lower them with an integer subtraction. */
#pragma once
#include "../simd/vector.h"

enum { LIFT = MANTISSA_BITS + 2 };
#define LIFTED_ONE ((real)((word)1 << LIFT))
#define LIFTED_MIN (LIFTED_ONE * REAL_MIN)

/* What `lower` must be given: LIFTED_MIN, or 0 to let a NaN through. */
INLINE vec lowering_for(vec x) { return keep(equal(x, x), splat(LIFTED_MIN)); }

/* x / 2^LIFT, for x >= 0. Below LIFTED_MIN, the addition rounds as a subnormal would. */
INLINE vec lower(vec x, vec lowering) {
    return (vec)((uvec)(x + vmax(lowering, x)) - (uvec)lowering);
}
