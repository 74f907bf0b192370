/* Moves rows of any layout to or from a tile that holds them column by column. */
#pragma once
#include "operand.h"

/* Whether memory holds the array row by row rather than column by column. */
INLINE bool lies_in_rows(const operand *array) {
    return array->classes.at[0].size > 1 &&
           (magnitude(class_stride(array)) < magnitude(sample_stride(array)) ||
            !sample_stride(array));
}

INLINE bool has_native_rows(const operand *array) {
    return array->is_native && array->classes.count == 1 && class_stride(array) == sizeof(real);
}

/* Columns a multiple of 4096 bytes apart share a set of the L1 cache, and too many in one set evict
 * each other. */
INLINE int64_t columns_per_set(const operand *array, int64_t columns) {
    if (magnitude(class_stride(array)) < CACHE_LINE) return 1;
    const uint64_t stride = ((class_stride(array) + CACHE_LINE / 2) & -CACHE_LINE) | 4096;
    return columns * (stride & -stride) / 4096;
}

/* Whether to work on the columns in place. */
INLINE bool has_loadable_columns(const operand *array) {
    if (array->classes.count > 1 || !is_loadable(array, sample_stride(array))) return false;
    return columns_per_set(array, array->classes.at[0].size) <= (array->is_output ? 4 : 24);
}

/* Moves whole rows of any layout to or from a tile that holds them column by column. `spare` is
 * another tile of that size. */
INLINE void move_transposed(const operand *array, area part, real *tile, int pitch, real *spare) {
    const int width = part.columns, rows = part.rows;
    if (!lies_in_rows(array)) return move_columns(array, part, tile, pitch);

    /* Work straight on the array for as many whole vectors of rows as is safe. */
    run down = run_at(&array->samples, part.first_row, rows);
    int direct = rows;
    if (width <
        QUAD) { /* what an overrun touches must be this array's, and if written, this tile's */
        const int64_t row_bytes = width * sizeof(real);
        const bool has_next =
            part.first_row + rows < array->samples.at[0].size && array->samples.count == 1;
        bool is_safe = array->is_output ? down.stride == row_bytes : down.stride >= row_bytes;
        direct = is_safe ? down.length - (array->is_output || !has_next) : 0;
    }
    direct = min_of(direct, down.length);
    if (!has_native_rows(array)) direct = 0;
    direct -= direct % LANES;

    char *memory = array->data + down.offset;
    int64_t rest = part.first_row + direct, spare_stride = width * sizeof(real);
    if (array->is_output) {
        columns_to_rows(memory, down.stride, direct, width, tile, pitch);
        if (direct == rows) return;
        columns_to_rows((char *)spare, spare_stride, rows - direct, width, tile + direct, pitch);
        move_rows(array, rest, rows - direct, width, spare);
    } else {
        rows_to_columns(memory, down.stride, direct, width, tile, pitch, direct * down.stride);
        if (direct == rows) return;
        move_rows(array, rest, rows - direct, width, spare);
        /* No lead: beyond this tile lie those of another thread. */
        rows_to_columns((char *)spare, spare_stride, rows - direct, width, tile + direct, pitch, 0);
    }
}
