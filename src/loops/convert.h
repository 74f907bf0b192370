/* The only code that knows storage types: it moves patches of an array to or from a tile of reals.
 * Tiles have a vector of slack at their end, which a read may overwrite. */
#pragma once
#include "axes.h"

typedef struct {
    char *memory;
    int64_t length, stride;   /* of each run */
    int64_t runs, run_stride; /* run i is at tile + i * pitch */
    real *tile;
    int64_t pitch;
} patch;

typedef void mover(const patch *);

#define NATIVE_DTYPE BY_PRECISION(FL_FLOAT32, FL_FLOAT64)

typedef real value_reader(const char *from);
typedef vec vector_reader(const char *from);

INLINE void read_patch(patch p, int size, value_reader *value, vector_reader *vector) {
    for (; p.runs--; p.memory += p.run_stride, p.tile += p.pitch) {
        const char *from = p.memory;
        real *restrict to = p.tile;
        int64_t last_vector = max_of(p.length - LANES, 0);
        if (p.stride == size && vector && p.length >= LANES) {
            for (int64_t i = 0; i < last_vector; i += LANES) store(to + i, vector(from + i * size));
            store(to + last_vector, vector(from + last_vector * size));
        } else if (p.stride == size) { /* constant strides let the compiler vectorise */
            for (int64_t i = 0; i < p.length; i++) to[i] = value(from + i * size);
        } else if (p.stride == -size && vector) {
            for (int64_t i = 0; i < p.length; i++) to[i] = value(from - i * size);
        } else if (p.stride == 0 && (p.length >= LANES || p.pitch == p.length)) {
            vec repeated = splat(value(from));
            for (int64_t i = 0; i < last_vector; i += LANES) store(to + i, repeated);
            store(to + last_vector, repeated);
        } else {
            for (int64_t i = 0; i < p.length; i++) to[i] = value(from + i * p.stride);
        }
    }
}

#define READER(name, type, expression, vector)                                                     \
    INLINE real name##_value(const char *from) {                                                   \
        type stored;                                                                               \
        memcpy(&stored, from, sizeof stored);                                                      \
        return expression;                                                                         \
    }                                                                                              \
    static void read_##name(const patch *p) { read_patch(*p, sizeof(type), name##_value, vector); }

INLINE vec load_native(const char *from) { return load(from); }

INLINE vec load_other_float(const char *from) {
    typedef BY_PRECISION(double, float) other;
    typedef other others __attribute__((vector_size(LANES * sizeof(other)), aligned(1), may_alias));
    return __builtin_convertvector(*(const others *)from, vec);
}

INLINE real widen_one(uint16_t stored, vector_reader *widen) {
    const uint16_t padded[LANES] = {stored};
    return widen((const char *)padded)[0];
}

READER(float16, uint16_t, widen_one(stored, load_float16), load_float16)
READER(bfloat16, uint16_t, widen_one(stored, load_bfloat16), load_bfloat16)
READER(float32, float, stored, BY_PRECISION(load_native, load_other_float))
READER(float64, double, stored, BY_PRECISION(load_other_float, load_native))
READER(long_double, long double, stored, NULL)
READER(boolean, uint8_t, stored < 1 ? stored : 1, NULL)
READER(int8, int8_t, stored, NULL)
READER(int16, int16_t, stored, NULL)
READER(int32, int32_t, stored, NULL)
READER(any_int64, int64_t, stored, NULL)
READER(uint8, uint8_t, stored, NULL)
READER(uint16, uint16_t, stored, NULL)
READER(uint32, uint32_t, stored, NULL)
READER(uint64, uint64_t, stored, NULL)
/* Narrowing must not turn a label such as 2.000000001 into a whole number. */
READER(exact_float64, double, (real)stored == stored ? stored : NOT_A_NUMBER, NULL)
READER(exact_long_double, long double, (real)stored == stored ? stored : NOT_A_NUMBER, NULL)

/* Few CPUs convert vectors of int64, but labels and counts nearly always fit 32 bits. */
static void read_int64(const patch *p) {
    if (p->runs > 1 || p->stride != sizeof(int64_t)) return read_any_int64(p);
    const char *from = p->memory;
    real *restrict to = p->tile;
    uint64_t high_bits = 0;
    for (int64_t i = 0, length = p->length; i < length; i++) {
        uint64_t stored;
        memcpy(&stored, from + i * sizeof stored, sizeof stored);
        to[i] = (int32_t)stored;
        high_bits |= stored + 0x80000000;
    }
    if (high_bits >> 32) read_any_int64(p);
}

INLINE mover *reader_of(fl_dtype dtype, bool holds_labels) {
    static mover *const readers[] = {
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
    if (holds_labels && dtype == FL_FLOAT64) return read_exact_float64;
    if (holds_labels && dtype == FL_LONG_DOUBLE) return read_exact_long_double;
    return readers[dtype];
}

INLINE void reverse_bytes(char *restrict to, const char *from, int64_t stride, int count,
                          int size) {
    for (int i = 0; i < count; i++)
        UNROLLED(byte, size) to[i * size + byte] =
            from[i * stride + size - 1 - byte];
}

/* Reads an array of the other byte order, a piece at a time. */
static void read_swapped(const patch *p, int size, mover *read) {
    enum { PIECE = 256 };
    char native[PIECE * sizeof(long double)];
    for (int64_t r = 0; r < p->runs; r++) {
        for (int64_t i = 0; i < p->length; i += PIECE) {
            const char *from = p->memory + r * p->run_stride + i * p->stride;
            int count = min_of(PIECE, p->length - i);
            if (size == 4 && p->stride == 4)
                reverse_bytes(native, from, 4, count, 4);
            else if (size == 8 && p->stride == 8)
                reverse_bytes(native, from, 8, count, 8);
            else
                reverse_bytes(native, from, p->stride, count, size);
            read(&(patch){native, count, size, 1, 0, p->tile + r * p->pitch + i, 0});
        }
    }
}

#define WRITER(name, type)                                                                         \
    static void write_##name(const patch *whole) {                                                 \
        typedef type stored __attribute__((aligned(1), may_alias));                                \
        for (patch p = *whole; p.runs--; p.memory += p.run_stride, p.tile += p.pitch) {            \
            const real *restrict from = p.tile;                                                    \
            if (p.stride == sizeof(type))                                                          \
                for (int64_t i = 0; i < p.length; i++) ((stored *)p.memory)[i] = from[i];          \
            else                                                                                   \
                for (int64_t i = 0; i < p.length; i++)                                             \
                    *(stored *)(p.memory + i * p.stride) = from[i];                                \
        }                                                                                          \
    }

WRITER(float32, float)
WRITER(float64, double)
WRITER(int64, int64_t)
WRITER(boolean, bool)

INLINE int reals_to_alignment(const real *at) {
    return -(uintptr_t)at % VECTOR_BYTES / sizeof(real);
}

/* For outputs too large to stay in cache: spares reading each line before it is overwritten. */
static void write_past_cache(const patch *whole) {
    for (patch p = *whole; p.runs--; p.memory += p.run_stride, p.tile += p.pitch) {
        real *to = (real *)p.memory;
        int64_t i = 0, head = min_of(reals_to_alignment(to), p.length);
        for (; i < head; i++) store_one_past_cache(to + i, p.tile[i]);
        for (; i + LANES <= p.length; i += LANES) store_past_cache(to + i, load(p.tile + i));
        for (; i < p.length; i++) store_one_past_cache(to + i, p.tile[i]);
    }
}

INLINE mover *writer_of(fl_dtype dtype) {
    return dtype == FL_FLOAT32   ? write_float32
           : dtype == FL_FLOAT64 ? write_float64
           : dtype == FL_INT64   ? write_int64
                                 : write_boolean;
}
