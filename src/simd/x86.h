/* The primitives that AVX2 and AVX-512 share. */
#pragma once
#include "types.h"

INLINE vec in_register(vec x) {
    __asm__("" : "+v"(x));
    return x;
}

INLINE void store_one_past_cache(real *to, real x) {
    BY_PRECISION(int, long long) bits;
    memcpy(&bits, &x, sizeof x);
    BY_PRECISION(_mm_stream_si32, _mm_stream_si64)((void *)to, bits);
}

INLINE void finish_stores(void) { _mm_sfence(); }
