/* The only code that knows storage types: it turns contiguous values into reals, or back. */
#pragma once
#include "axes.h"
#include "prefetch.h"

typedef void converter(char *stored, real *reals, int64_t count);

#define NATIVE_DTYPE BY_PRECISION(FL_FLOAT32, FL_FLOAT64)

/* These loops are plain enough for the compiler to vectorise. */
#define READER(name, type, expression)                                                             \
    static void read_##name(char *from, real *restrict to, int64_t count) {                        \
        for (int64_t i = 0; i < count; i++) {                                                      \
            type stored;                                                                           \
            memcpy(&stored, from + i * sizeof stored, sizeof stored);                              \
            to[i] = expression;                                                                    \
        }                                                                                          \
    }

READER(long_double, long double, stored)
READER(boolean, uint8_t, stored < 1 ? stored : 1)
READER(int8, int8_t, stored)
READER(int16, int16_t, stored)
READER(int32, int32_t, stored)
READER(any_int64, int64_t, stored)
READER(uint8, uint8_t, stored)
READER(uint16, uint16_t, stored)
READER(uint32, uint32_t, stored)
READER(uint64, uint64_t, stored)
/* Narrowing must not turn a label such as 2.000000001 into a whole number. */
READER(exact_float64, double, (real)stored == stored ? stored : NOT_A_NUMBER)
READER(exact_long_double, long double, (real)stored == stored ? stored : NOT_A_NUMBER)
/* Nor a weight into 0, which would skip its sample. The caller then tries again in float64. */
READER(float64_weight, double, stored != 0 && stored < REAL_MIN ? NOT_A_NUMBER : (real)stored)
READER(long_double_weight, long double,
       stored != 0 && stored < REAL_MIN ? NOT_A_NUMBER : (real)stored)

typedef uint64_t int64_bits __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));

/* Converts the low halves, and sets bits in the high halves of `lost` if that is not enough. */
INLINE vec load_small_int64(const char *from, int64_bits *lost) {
    typedef int64_t stored __attribute__((vector_size(8 * LANES), aligned(1), may_alias));
    typedef int32_t narrowed __attribute__((vector_size(4 * LANES)));
    UNROLLED(i, (int)(8 / sizeof(real))) {
        prefetch_behind(from + i * VECTOR_BYTES);
        *lost |= ((const int64_bits *)from)[i] + 0x80000000;
    }
    return __builtin_convertvector(__builtin_convertvector(*(const stored *)from, narrowed), vec);
}

/* Few CPUs convert vectors of int64, but labels and counts nearly always fit 32 bits. */
static void read_int64(char *from, real *restrict to, int64_t count) {
    if (count < LANES) return read_any_int64(from, to, count);
    const int64_t last = count - LANES;
    int64_bits lost = {0};
    for (int64_t i = 0; i < last; i += LANES) store(to + i, load_small_int64(from + 8 * i, &lost));
    store(to + last, load_small_int64(from + 8 * last, &lost));
    if (any(differs(__builtin_convertvector((ivec)(lost >> 32), vec), ZERO)))
        read_any_int64(from, to, count);
}

typedef vec widener(const char *from);

INLINE vec widen_first_bytes(const char *from, int bytes, widener *widen) {
    vec padded[2] = {ZERO, ZERO};
#if HAS_BYTE_MASKS
    if (bytes < VECTOR_BYTES) return *padded = load_first_bytes(from, bytes), widen((char *)padded);
#endif
    return widen(memcpy(padded, from, bytes));
}

INLINE void read_floats(const char *from, real *restrict to, int64_t count, int size,
                        widener *widen) {
    if (count < LANES)
        return store_if(first_lanes(count), to, widen_first_bytes(from, count * size, widen));
    const int64_t last = count - LANES;
    for (int64_t i = 0; i < last; i += LANES) {
        prefetch_behind(from + i * size);
        store(to + i, widen(from + i * size));
    }
    prefetch_behind(from + last * size);
    store(to + last, widen(from + last * size));
}

INLINE vec load_float32(const char *from) {
    typedef float stored __attribute__((vector_size(4 * LANES), aligned(1), may_alias));
    return __builtin_convertvector(*(const stored *)from, vec);
}

INLINE vec load_float64(const char *from) {
    typedef double stored __attribute__((vector_size(8 * LANES), aligned(1), may_alias));
    return __builtin_convertvector(*(const stored *)from, vec);
}

#define FLOAT_READER(name, size)                                                                   \
    static void read_##name(char *from, real *to, int64_t count) {                                 \
        read_floats(from, to, count, size, load_##name);                                           \
    }

FLOAT_READER(float16, 2)
FLOAT_READER(bfloat16, 2)
FLOAT_READER(float32, 4)
FLOAT_READER(float64, 8)

INLINE converter *reader_of(fl_dtype dtype, int role) {
    static converter *const readers[] = {
        [FL_FLOAT16] = read_float16,
        [FL_BFLOAT16] = read_bfloat16,
        [FL_FLOAT32] = read_float32,
        [FL_FLOAT64] = read_float64,
        [FL_LONG_DOUBLE] = read_long_double,
        [FL_BOOL] = read_boolean,
        [FL_INT8] = read_int8,
        [FL_INT16] = read_int16,
        [FL_INT32] = read_int32,
        [FL_INT64] = read_int64,
        [FL_UINT8] = read_uint8,
        [FL_UINT16] = read_uint16,
        [FL_UINT32] = read_uint32,
        [FL_UINT64] = read_uint64,
    };
    const bool narrows_weights = FL_BITS == 32 && (role == FL_Z || role == FL_WEIGHT);
    if (role == FL_LABEL && dtype == FL_FLOAT64) return read_exact_float64;
    if (role == FL_LABEL && dtype == FL_LONG_DOUBLE) return read_exact_long_double;
    if (narrows_weights && dtype == FL_FLOAT64) return read_float64_weight;
    if (narrows_weights && dtype == FL_LONG_DOUBLE) return read_long_double_weight;
    return readers[dtype];
}

#define WRITER(name, type)                                                                         \
    static void write_##name(char *to, real *restrict from, int64_t count) {                       \
        typedef type stored __attribute__((aligned(1), may_alias));                                \
        for (int64_t i = 0; i < count; i++) ((stored *)to)[i] = from[i];                           \
    }

WRITER(float32, float)
WRITER(float64, double)
WRITER(int64, int64_t)
WRITER(boolean, bool)

INLINE int reals_to_alignment(const real *at) {
    return -(uintptr_t)at % VECTOR_BYTES / sizeof(real);
}

/* For outputs too large to stay in cache: spares reading each line before it is overwritten. */
static void write_past_cache(char *stored, real *from, int64_t count) {
    real *to = (real *)stored;
    int64_t i = 0, head = min_of(reals_to_alignment(to), count);
    for (; i < head; i++) store_one_past_cache(to + i, from[i]);
    for (; i + LANES <= count; i += LANES) store_past_cache(to + i, load(from + i));
    for (; i < count; i++) store_one_past_cache(to + i, from[i]);
}

INLINE converter *writer_of(fl_dtype dtype) {
    return dtype == FL_FLOAT32   ? write_float32
           : dtype == FL_FLOAT64 ? write_float64
           : dtype == FL_INT64   ? write_int64
                                 : write_boolean;
}
