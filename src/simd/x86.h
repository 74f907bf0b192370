/* The primitives that AVX2 and AVX-512 share. */
#pragma once
#include "types.h"

INLINE vec in_register(vec x) {
    __asm__("" : "+v"(x));
    return x;
}

INLINE __m128 quad_of(vec x, int quad);

INLINE void store_quad(char *to, vec x, int quad) { _mm_storeu_ps((float *)to, quad_of(x, quad)); }

/* The CPU joins the quads into whole lines, and NumPy aligns an array to no more than a quad. */
INLINE void store_past_cache(void *to, vec x) {
    UNROLLED(i, LANES / QUAD) _mm_stream_ps((float *)to + 4 * i, quad_of(x, i));
}

INLINE void store_one_past_cache(real *to, real x) {
    BY_PRECISION(int, long long) bits;
    memcpy(&bits, &x, sizeof x);
    BY_PRECISION(_mm_stream_si32, _mm_stream_si64)((void *)to, bits);
}

INLINE void finish_stores(void) { _mm_sfence(); }
