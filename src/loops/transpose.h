/* Turns rows into columns and back, LANES rows by QUAD columns at a time, in registers. */
#pragma once
#include "operand.h"

/* The last quad of a row steps back to end with the row. Only a row shorter than a quad is overrun,
 * into the row after it. */
INLINE int quad_start(int column, int width) { return max_of(min_of(column, width - QUAD), 0); }

static void rows_to_columns(const char *rows, int64_t stride, int count, int width, real *tile,
                            int pitch) {
    for (int first = 0; first < count; first += LANES, rows += LANES * stride) {
        for (int column = 0; column < width; column += QUAD) {
            int j = quad_start(column, width);
            vec x[QUAD];
            UNROLLED for (int i = 0; i < QUAD; i++) x[i] =
                load_quads(rows + i * stride + j * sizeof(real), QUAD * stride);
            transpose_quads(x);
            UNROLLED for (int i = 0; i < QUAD; i++) if (i < width)
                store(tile + (j + i) * pitch + first, x[i]);
        }
    }
}

static void columns_to_rows(char *rows, int64_t stride, int count, int width, const real *tile,
                            int pitch) {
    for (int first = 0; first < count; first += LANES, rows += LANES * stride) {
        for (int column = 0; column < width; column += QUAD) {
            int j = quad_start(column, width);
            vec x[QUAD];
            UNROLLED for (int i = 0; i < QUAD; i++) x[i] =
                i < width ? load(tile + (j + i) * pitch + first) : ZERO;
            transpose_quads(x);
            UNROLLED for (int i = 0; i < LANES; i++)
                store_quad(rows + i * stride + j * sizeof(real), x[i % QUAD], i / QUAD);
        }
    }
}

/* Whether memory holds the array row by row rather than column by column. */
INLINE bool lies_in_rows(const operand *array) {
    return array->classes.at[0].size > 1 &&
           (size_of(class_stride(array)) < size_of(sample_stride(array)) || !sample_stride(array));
}

/* Moves whole rows of any layout to or from a tile that holds them column by column. `spare` is
 * another tile of that size. */
static void move_transposed(const operand *array, area part, real *tile, int pitch, real *spare) {
    const int width = part.columns, rows = part.rows;
    if (!lies_in_rows(array)) return move_columns(array, part, tile, pitch);

    /* Work straight on the array for as many whole vectors of rows as is safe. */
    run down = run_at(&array->samples, part.first_row, rows + QUAD);
    int direct = min_of(down.length, rows);
    if (width < QUAD) {
        int64_t rows_left = array->samples.at[0].size - part.first_row;
        bool is_dense = down.stride == width * (int)sizeof(real) && array->samples.count == 1;
        direct = is_dense ? max_of(min_of(rows, (array->is_output ? rows : rows_left) - 1), 0) : 0;
    }
    if (!array->is_native || array->classes.count > 1 || class_stride(array) != sizeof(real))
        direct = 0;
    direct -= direct % LANES;

    char *memory = array->data + down.offset;
    int64_t rest = part.first_row + direct, spare_stride = width * sizeof(real);
    if (array->is_output) {
        columns_to_rows(memory, down.stride, direct, width, tile, pitch);
        columns_to_rows((char *)spare, spare_stride, rows - direct, width, tile + direct, pitch);
        move_rows(array, rest, rows - direct, width, spare);
    } else {
        rows_to_columns(memory, down.stride, direct, width, tile, pitch);
        move_rows(array, rest, rows - direct, width, spare);
        rows_to_columns((char *)spare, spare_stride, rows - direct, width, tile + direct, pitch);
    }
}
