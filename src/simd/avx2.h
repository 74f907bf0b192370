/* AVX2 with FMA and F16C. vector.h says what each primitive means. */
#pragma once
#include <immintrin.h>
#define VECTOR_BYTES 32
#define HAS_FMA 1
#define HAS_TABLE_LOOKUP 0
#define HAS_FLOAT_PARTS 0
#define HAS_INT64_LOAD 0
#define HAS_BYTE_MASKS 0
#define MAY_HAVE_BFLOAT16_DOT 0
#include "lane_masks.h"
#include "x86.h"

#define OP(name) BY_PRECISION(_mm256_##name##_ps, _mm256_##name##_pd)

INLINE unsigned lane_bits(mask m) { return OP(movemask)((vec)m); }
INLINE vec choose(mask m, vec yes, vec no) { return OP(blendv)(no, yes, (vec)m); }
INLINE void store_if(mask m, void *to, vec x) { OP(maskstore)(to, (__m256i)m, x); }

INLINE vec vmax(vec a, vec b) { return OP(max)(a, b); }
INLINE vec vmin(vec a, vec b) { return OP(min)(a, b); }
INLINE vec vsqrt(vec x) { return OP(sqrt)(x); }
INLINE vec mul_add(vec a, vec b, vec c) { return OP(fmadd)(a, b, c); }

INLINE vec zip_low(vec a, vec b) { return OP(unpacklo)(a, b); }
INLINE vec zip_high(vec a, vec b) { return OP(unpackhi)(a, b); }

INLINE vec load_quads(const char *from, int64_t stride) {
    return (vec)_mm256_loadu2_m128((const float *)(from + stride), (const float *)from);
}

INLINE __m128 quad_of(vec x, int quad) {
    return quad ? _mm256_extractf128_ps((__m256)x, 1) : _mm256_castps256_ps128((__m256)x);
}

INLINE vec load_float16(const char *from) {
    return BY_PRECISION(_mm256_cvtph_ps(_mm_loadu_si128((const void *)from)),
                        _mm256_cvtps_pd(_mm_cvtph_ps(_mm_loadu_si64(from))));
}

INLINE vec load_bfloat16(const char *from) {
#if FL_BITS == 32
    return (vec)((uvec)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from)) << 16);
#else
    return _mm256_cvtps_pd((__m128)_mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadu_si64(from)));
#endif
}
