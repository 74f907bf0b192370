/* Turns rows into columns and back, LANES rows by QUAD columns at a time, in registers. */
#pragma once
#include "../simd/vector.h"
#include "integers.h"

INLINE void load_columns(const char *rows, int64_t stride, vec x[QUAD]) {
    UNROLLED(i, QUAD) {
        OPAQUE(rows); /* or the compiler keeps a pointer for each row, on the stack */
        x[i] = load_quads(rows, QUAD * stride), rows += stride;
    }
    transpose_quads(x);
}

INLINE void quad_to_columns(const char *rows, int64_t stride, real *tile, int64_t pitch,
                            int columns) {
    vec x[QUAD];
    load_columns(rows, stride, x);
    UNROLLED(i, QUAD)
        if (i < columns) store(tile + i * pitch, x[i]);
}

INLINE void quad_to_rows(char *rows, int64_t stride, const real *tile, int64_t pitch, int columns) {
    vec x[QUAD];
    UNROLLED(i, QUAD) x[i] = i < columns ? load(tile + i * pitch) : ZERO;
    transpose_quads(x);
    UNROLLED(i, LANES) store_quad(rows + i * stride, x[i % QUAD], i / QUAD);
}

/* Rows of two or three that touch each other fill as many vectors, which are permuted whole. */
INLINE void permute_rows(char *rows, int count, int width, real *tile, int64_t pitch,
                         bool to_rows) {
    for (real *end = tile + count; tile < end; tile += LANES, rows += width * VECTOR_BYTES) {
        vec x[3];
        UNROLLED(i, width) x[i] = to_rows ? load(tile + i * pitch) : load(rows + i * VECTOR_BYTES);
        UNROLLED(i, width) {
            const ivec lane = lane_indices(), place = lane + i * LANES;
            const ivec from = to_rows ? place % width * LANES + place / width : lane * width + i;
            const ivec in_third = from >= 2 * LANES;
            vec y = pick_lanes(x[0], x[1], from & ~in_third);
            if (width == 3)
                y = pick_lanes(y, x[2], (in_third & (from - LANES)) | (~in_third & lane));
            to_rows ? store(rows + i * VECTOR_BYTES, y) : store(tile + i * pitch, y);
        }
    }
}

/* The last quad of a row steps back to end with the row. Only a row shorter than a quad is overrun,
 * into the row after it. */
INLINE void transpose(char *rows, int64_t stride, int count, int64_t width, real *tile,
                      int64_t pitch, int64_t lead, bool to_rows) {
    if (LANES > QUAD && stride == width * (int)sizeof(real)) {
        if (width == 2) return permute_rows(rows, count, 2, tile, pitch, to_rows);
        if (width == 3) return permute_rows(rows, count, 3, tile, pitch, to_rows);
    }
    for (real *end = tile + count; tile < end; tile += LANES, rows += LANES * stride) {
        if (width < QUAD) {
            to_rows ? quad_to_rows(rows, stride, tile, pitch, width)
                    : quad_to_columns(rows, stride, tile, pitch, width);
            continue;
        }
        /* Fetches half of what lies `lead` bytes on, so that memory does not idle meanwhile. */
        uintptr_t ahead = (uintptr_t)rows + lead;
        for (int64_t column = 0; column < width; column += QUAD) {
            const int64_t j = min_of(column, width - QUAD);
            if (to_rows) {
                quad_to_rows(rows + j * sizeof(real), stride, tile + j * pitch, pitch, QUAD);
                continue;
            }
            UNROLLED(pair, QUAD * VECTOR_BYTES / 128)
                __builtin_prefetch((void *)(ahead + j * VECTOR_BYTES + 128 * pair));
            quad_to_columns(rows + j * sizeof(real), stride, tile + j * pitch, pitch, QUAD);
        }
    }
}

static void rows_to_columns(char *rows, int64_t stride, int count, int width, real *tile, int pitch,
                            int64_t lead) {
    transpose(rows, stride, count, width, tile, pitch, lead, false);
}

static void columns_to_rows(char *rows, int64_t stride, int count, int width, real *tile,
                            int pitch) {
    transpose(rows, stride, count, width, tile, pitch, 0, true);
}
