/* Compiler vectors alone: SSE2 on x86-64, and whatever the compiler makes of them elsewhere. */
#pragma once
#define HAS_FMA 0
#include "one_quad.h"

INLINE unsigned lane_bits(mask m) {
    typedef uint64_t pair __attribute__((vector_size(16)));
    pair halves = (pair)((ivec)m & LANE_BIT);
    uint64_t both = halves[0] | halves[1];
    return (unsigned)(both | both >> 32);
}

INLINE vec vsqrt(vec x) {
    UNROLLED(i, LANES) x[i] = __builtin_sqrt(x[i]);
    return x;
}

INLINE vec mul_add(vec a, vec b, vec c) { return a * b + c; }

INLINE vec load_float16(const char *from) {
    uint16_t stored[LANES];
    memcpy(stored, from, sizeof stored);
    uvec halves = {0};
    UNROLLED(i, LANES) halves[i] = stored[i];
    /* Put the bits where a real has them; multiplying corrects the exponent's bias. */
    vec size = (vec)((halves & 0x7fff) << (MANTISSA_BITS - 10)) * BY_PRECISION(0x1p112f, 0x1p1008);
    uvec special = (uvec)keep(not_less(size, splat(0x1p16)), splat(INF));
    return (vec)((uvec)size | special | (halves >> 15 << (FL_BITS - 1)));
}
