/* Copies scattered values to or from contiguous memory. It knows their size, not their type. */
#pragma once
#include "axes.h"
#include "prefetch.h"

/* Where value j of run i is: at + i * run_stride + j * stride. */
typedef struct {
    char *at;
    int64_t stride, run_stride;
} lattice;

/* Runs of `unit` to twice `unit` bytes, as two copies that may overlap. Where the next run follows
 * closely on both sides, one copy that overruns into it will do. */
INLINE void copy_short_runs(lattice to, lattice from, int64_t runs, int64_t bytes, int unit) {
    const bool may_overrun = to.run_stride == bytes && bytes <= from.run_stride &&
                             from.run_stride <= 2 * CACHE_LINE && bytes > unit && unit < CACHE_LINE;
    if (may_overrun) {
        _Pragma("GCC unroll 4") for (; runs > 1;
                                     runs--, to.at += bytes, from.at += from.run_stride) {
            if (unit >= 32) prefetch_behind(from.at);
            memcpy(to.at, from.at, 2 * unit);
        }
    }
    _Pragma("GCC unroll 4") for (; runs--; to.at += to.run_stride, from.at += from.run_stride) {
        if (unit >= 32) prefetch_behind(from.at);
        if (unit >= 64) prefetch_behind(from.at + CACHE_LINE);
        memcpy(to.at, from.at, unit);
        if (bytes > unit) memcpy(to.at + bytes - unit, from.at + bytes - unit, unit);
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

enum { LONGEST_SHORT_RUN = 127 }; /* bytes that copy_lattice moves in two steps */

/* Each size is spelt out, because memcpy is only one instruction for a constant size. */
static void copy_lattice(const lattice *target, const lattice *source, int64_t runs, int64_t length,
                         int size) {
    const lattice to = {target->at, target->stride, target->run_stride};
    const lattice from = {source->at, source->stride, source->run_stride};
    const int64_t bytes = length * size;
    if (to.stride == size && from.stride == size && 2 <= bytes && bytes <= LONGEST_SHORT_RUN) {
        if (bytes >= 64) return copy_short_runs(to, from, runs, bytes, 64);
        if (bytes >= 32) return copy_short_runs(to, from, runs, bytes, 32);
        if (bytes >= 16) return copy_short_runs(to, from, runs, bytes, 16);
        if (bytes >= 8) return copy_short_runs(to, from, runs, bytes, 8);
        if (bytes >= 4) return copy_short_runs(to, from, runs, bytes, 4);
        return copy_short_runs(to, from, runs, bytes, 2);
    }
    if (size == 1) return copy_values(to, from, runs, length, 1);
    if (size == 2) return copy_values(to, from, runs, length, 2);
    if (size == 4) return copy_values(to, from, runs, length, 4);
    if (size == 8) return copy_values(to, from, runs, length, 8);
    copy_values(to, from, runs, length, sizeof(long double));
}

INLINE void reverse_each(char *values, int64_t count, int size) {
    for (int64_t i = 0; i < count; i++) {
        char value[sizeof(long double)];
        memcpy(value, values + i * size, size);
        UNROLLED(byte, size) values[i * size + byte] = value[size - 1 - byte];
    }
}

static void swap_bytes(char *values, int64_t count, int size) {
    if (size == 2) return reverse_each(values, count, 2);
    if (size == 4) return reverse_each(values, count, 4);
    if (size == 8) return reverse_each(values, count, 8);
    reverse_each(values, count, sizeof(long double));
}
