/* Masks for instruction sets without mask registers: all ones or all zeros in each lane. */
#pragma once
#include "types.h"

/* Not ivec: GCC 12 would fuse these into 64-bit selects that SSE2 lacks, and crash on them. */
typedef int32_t mask __attribute__((vector_size(VECTOR_BYTES)));

INLINE mask less(vec a, vec b) { return (mask)(a < b); }
INLINE mask not_less(vec a, vec b) { return ~less(a, b); }
INLINE mask at_most(vec a, vec b) { return (mask)(a <= b); }
INLINE mask equal(vec a, vec b) { return (mask)(a == b); }
INLINE mask differs(vec a, vec b) { return (mask)(a != b); }

INLINE vec keep(mask m, vec x) { return (vec)(m & (mask)x); }
INLINE vec add_if(mask m, vec sum, vec x) { return sum + keep(m, x); }
