/* Masks for instruction sets without mask registers: all ones or all zeros in each lane. */
#pragma once
#include "types.h"

typedef ivec mask;

INLINE mask less(vec a, vec b) { return (mask)(a < b); }
INLINE mask not_less(vec a, vec b) { return ~less(a, b); }
INLINE mask at_most(vec a, vec b) { return (mask)(a <= b); }
INLINE mask equal(vec a, vec b) { return (mask)(a == b); }
INLINE mask differs(vec a, vec b) { return (mask)(a != b); }

INLINE vec keep(mask m, vec x) { return (vec)(m & (mask)x); }
INLINE vec add_if(mask m, vec sum, vec x) { return sum + keep(m, x); }
