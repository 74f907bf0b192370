/* The primitives that plain C expresses well on a 128-bit vector, for NEON and the portable set. */
#pragma once
#define VECTOR_BYTES 16
#define HAS_TABLE_LOOKUP 0
#define HAS_FLOAT_PARTS 0
#define HAS_INT64_LOAD 0
#define HAS_BYTE_MASKS 0
#define MAY_HAVE_BFLOAT16_DOT 0
#include "lane_masks.h"

INLINE vec choose(mask m, vec yes, vec no) { return (vec)((m & (mask)yes) | (~m & (mask)no)); }
INLINE vec vmax(vec a, vec b) { return choose(less(b, a), a, b); }
INLINE vec vmin(vec a, vec b) { return choose(less(a, b), a, b); }

INLINE void store_if(mask m, void *to, vec x) {
    UNROLLED(i, LANES)
        if (((ivec)m)[i]) memcpy((real *)to + i, &(real){x[i]}, sizeof(real));
}

#if FL_BITS == 32
INLINE vec zip_low(vec a, vec b) { return (vec){a[0], b[0], a[1], b[1]}; }
INLINE vec zip_high(vec a, vec b) { return (vec){a[2], b[2], a[3], b[3]}; }
#define LANE_BIT ((ivec){1, 2, 4, 8})
#else
INLINE vec zip_low(vec a, vec b) { return (vec){a[0], b[0]}; }
INLINE vec zip_high(vec a, vec b) { return (vec){a[1], b[1]}; }
#define LANE_BIT ((ivec){1, 2})
#endif

INLINE vec in_register(vec x) { return x; }
INLINE vec load_quads(const char *from, int64_t stride) { return (void)stride, load(from); }
INLINE void store_quad(char *to, vec x, int quad) { (void)quad, store(to, x); }

INLINE vec load_bfloat16(const char *from) {
    typedef uint16_t stored __attribute__((vector_size(2 * LANES), aligned(1), may_alias));
    typedef uint32_t widened __attribute__((vector_size(4 * LANES)));
    typedef float singles __attribute__((vector_size(4 * LANES)));
    widened bits = __builtin_convertvector(*(const stored *)from, widened) << 16;
    return __builtin_convertvector((singles)bits, vec);
}

INLINE void store_past_cache(void *to, vec x) { store(to, x); }
INLINE void store_one_past_cache(real *to, real x) { *to = x; }
INLINE void finish_stores(void) {}
