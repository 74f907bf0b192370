/* AVX-512 F, DQ, BW and VL. vector.h says what each primitive means. */
#pragma once
#include <immintrin.h>
#define VECTOR_BYTES 64
#define HAS_FMA 1
#define HAS_TABLE_LOOKUP 1
#define HAS_FLOAT_PARTS 1
#define HAS_INT64_LOAD 1
#define HAS_BYTE_MASKS 1
#define MAY_HAVE_BFLOAT16_DOT 1
#include "types.h"
#include "x86.h"

#define OP(name) BY_PRECISION(_mm512_##name##_ps, _mm512_##name##_pd)
#define COMPARE BY_PRECISION(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)
typedef BY_PRECISION(__mmask16, __mmask8) mask;

INLINE mask less(vec a, vec b) { return COMPARE(a, b, _CMP_LT_OQ); }
INLINE mask not_less(vec a, vec b) { return COMPARE(a, b, _CMP_NLT_UQ); }
INLINE mask at_most(vec a, vec b) { return COMPARE(a, b, _CMP_LE_OQ); }
INLINE mask equal(vec a, vec b) { return COMPARE(a, b, _CMP_EQ_OQ); }
INLINE mask differs(vec a, vec b) { return COMPARE(a, b, _CMP_NEQ_UQ); }
INLINE unsigned lane_bits(mask m) { return m; }

INLINE vec choose(mask m, vec yes, vec no) { return OP(mask_mov)(no, m, yes); }
INLINE vec keep(mask m, vec x) { return OP(maskz_mov)(m, x); }
INLINE vec add_if(mask m, vec sum, vec x) { return OP(mask_add)(sum, m, sum, x); }
INLINE void store_if(mask m, void *to, vec x) { OP(mask_storeu)(to, m, x); }

INLINE vec vmax(vec a, vec b) { return OP(max)(a, b); }
INLINE vec vmin(vec a, vec b) { return OP(min)(a, b); }
INLINE vec vsqrt(vec x) { return OP(sqrt)(x); }
INLINE vec mul_add(vec a, vec b, vec c) { return OP(fmadd)(a, b, c); }

INLINE vec times_pow2(vec x, vec n) { return OP(scalef)(x, n); }
INLINE vec exponent_of(vec x) { return OP(getexp)(x); }
INLINE vec mantissa_near_one(vec x) {
    return OP(getmant)(x, _MM_MANT_NORM_p75_1p5, _MM_MANT_SIGN_zero | _MM_MANT_SIGN_nan);
}

INLINE vec look_up(const real table[2 * LANES], vec index) {
    return OP(permutex2var)(load(table), (__m512i)index, load(table + LANES));
}

INLINE vec zip_low(vec a, vec b) { return OP(unpacklo)(a, b); }
INLINE vec zip_high(vec a, vec b) { return OP(unpackhi)(a, b); }

INLINE vec load_quads(const char *from, int64_t stride) {
    __m512 x = _mm512_castps128_ps512(_mm_loadu_ps((const float *)from));
    x = _mm512_insertf32x4(x, _mm_loadu_ps((const float *)(from + stride)), 1);
    x = _mm512_insertf32x4(x, _mm_loadu_ps((const float *)(from + 2 * stride)), 2);
    return (vec)_mm512_insertf32x4(x, _mm_loadu_ps((const float *)(from + 3 * stride)), 3);
}

INLINE __m128 quad_of(vec x, int quad) {
    return quad == 0   ? _mm512_castps512_ps128((__m512)x)
           : quad == 1 ? _mm512_extractf32x4_ps((__m512)x, 1)
           : quad == 2 ? _mm512_extractf32x4_ps((__m512)x, 2)
                       : _mm512_extractf32x4_ps((__m512)x, 3);
}

INLINE vec load_first_bytes(const char *from, int count) {
    return (vec)_mm512_maskz_loadu_epi8(((__mmask64)1 << count) - 1, from);
}

INLINE vec load_int64(const char *from) {
#if FL_BITS == 32
    const __m256 low = _mm512_cvtepi64_ps(_mm512_loadu_si512(from));
    const __m256 high = _mm512_cvtepi64_ps(_mm512_loadu_si512(from + 64));
    return _mm512_insertf32x8(_mm512_castps256_ps512(low), high, 1);
#else
    return _mm512_cvtepi64_pd(_mm512_loadu_si512(from));
#endif
}

INLINE vec load_float16(const char *from) {
    return BY_PRECISION(_mm512_cvtph_ps(_mm256_loadu_si256((const void *)from)),
                        _mm512_cvtps_pd(_mm256_cvtph_ps(_mm_loadu_si128((const void *)from))));
}

INLINE vec load_bfloat16(const char *from) {
#if FL_BITS == 32
    return (vec)((uvec)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from)) << 16);
#else
    __m256i widened = _mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from));
    return _mm512_cvtps_pd((__m256)_mm256_slli_epi32(widened, 16));
#endif
}

/* In assembly, so that the compiler may use this extension nowhere else. */
INLINE vec add_bfloat16_dot(vec sum, uvec a, uvec b) {
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}
