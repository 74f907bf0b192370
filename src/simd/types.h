/* The compute type and its vectors. An instruction-set header defines VECTOR_BYTES first. */
#pragma once
#include <float.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)
#define ROLLED _Pragma("GCC unroll 1")
#define HALVING(half, count)                                                                       \
    _Pragma("GCC unroll 4") for (int half = (count) / 2; half > 0; half /= 2)
#define OPAQUE(variable) __asm__("" : "+r"(variable)) /* hides its value from the optimiser */
#define RARELY(condition) __builtin_expect(!!(condition), 0)

#if FL_BITS == 32
typedef float real;
typedef int32_t integer;
typedef uint32_t word;
#define BY_PRECISION(float32, float64) float32
#else
typedef double real;
typedef int64_t integer;
typedef uint64_t word;
#define BY_PRECISION(float32, float64) float64
#endif

#define REAL_MIN BY_PRECISION(FLT_MIN, DBL_MIN)
#define REAL_TRUE_MIN BY_PRECISION(FLT_TRUE_MIN, DBL_TRUE_MIN)
#define REAL_MAX BY_PRECISION(FLT_MAX, DBL_MAX)
#define REAL_EPSILON BY_PRECISION(FLT_EPSILON, DBL_EPSILON)
#define INF ((real)__builtin_inf())
#define NOT_A_NUMBER ((real)__builtin_nan(""))
#define HALF ((real)0.5)

enum {
    MANTISSA_BITS = BY_PRECISION(23, 52),
    MAX_EXPONENT = BY_PRECISION(127, 1023),
    LANES = VECTOR_BYTES / sizeof(real),
    QUAD = 16 / sizeof(real), /* lanes in 128 bits, the unit that every CPU shuffles cheaply */
};

typedef real vec __attribute__((vector_size(VECTOR_BYTES)));
typedef integer ivec __attribute__((vector_size(VECTOR_BYTES)));
typedef word uvec __attribute__((vector_size(VECTOR_BYTES)));
typedef vec unaligned_vec __attribute__((aligned(1), may_alias));

INLINE vec splat(real x) { return x - (vec){0}; }
INLINE vec load(const void *from) { return *(const unaligned_vec *)from; }
INLINE void store(void *to, vec x) { *(unaligned_vec *)to = x; }
