/* Arithmetic on sizes and on sets of bits. */
#pragma once
#include "../simd/vector.h"

INLINE int64_t min_of(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int64_t max_of(int64_t a, int64_t b) { return a > b ? a : b; }
INLINE int64_t clamp(int64_t x, int64_t low, int64_t high) { return min_of(max_of(x, low), high); }
INLINE int64_t magnitude(int64_t x) { return x < 0 ? -x : x; }
INLINE int64_t pieces_of(int64_t whole, int64_t piece) { return (whole + piece - 1) / piece; }
INLINE int64_t round_up(int64_t x, int64_t unit) { return pieces_of(x, unit) * unit; }

#define FOR_EACH_BIT(index, bits)                                                                  \
    for (unsigned left_##index = (bits), index;                                                    \
         left_##index && (index = __builtin_ctz(left_##index), 1);                                 \
         left_##index &= left_##index - 1)
