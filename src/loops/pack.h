/* Copies scattered values to or from contiguous memory. It knows their size, not their type. */
#pragma once
#include "axes.h"

/* Where value j of run i is: at + i * run_stride + j * stride. */
typedef struct {
    char *at;
    int64_t stride, run_stride;
} lattice;

/* Runs of `unit` to twice `unit` bytes, as two copies that may overlap. */
INLINE void copy_short_runs(lattice to, lattice from, int64_t runs, int64_t bytes, int unit) {
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < runs;
                                 i++, to.at += to.run_stride, from.at += from.run_stride) {
        if (unit >= 16) prefetch_behind(from.at);
        if (unit >= 64) prefetch_behind(from.at + 64);
        memcpy(to.at, from.at, unit);
        memcpy(to.at + bytes - unit, from.at + bytes - unit, unit);
    }
}

INLINE void copy_values(lattice to, lattice from, int64_t runs, int64_t length, int size) {
    for (; runs--; to.at += to.run_stride, from.at += from.run_stride) {
        char *restrict next = to.at;
        if (to.stride == size && from.stride == -size) /* constant, so the compiler vectorises it */
            for (int64_t j = 0; j < length; j++) memcpy(next + j * size, from.at - j * size, size);
        else
            _Pragma("GCC unroll 4") for (int64_t j = 0; j < length; j++)
                memcpy(next + j * to.stride, from.at + j * from.stride, size);
    }
}

static void copy_lattice(lattice to, lattice from, int64_t runs, int64_t length, int size) {
    if (to.stride == size && from.stride == size) {
        UNROLLED(power, 7) {
            if (length * size >> power == 1)
                return copy_short_runs(to, from, runs, length * size, 1 << power);
        }
    }
    UNROLLED(power, 4) {
        if (size == 1 << power) return copy_values(to, from, runs, length, 1 << power);
    }
    copy_values(to, from, runs, length, size);
}

enum { LONGEST_SHORT_RUN = 127 }; /* bytes that copy_lattice moves in two steps */

INLINE void reverse_each(char *values, int64_t count, int size) {
    for (int64_t i = 0; i < count; i++) {
        char value[sizeof(long double)];
        memcpy(value, values + i * size, size);
        UNROLLED(byte, size) values[i * size + byte] = value[size - 1 - byte];
    }
}

static void swap_bytes(char *values, int64_t count, int size) {
    UNROLLED(power, 4) {
        if (size == 1 << power) return reverse_each(values, count, 1 << power);
    }
    reverse_each(values, count, sizeof(long double));
}
