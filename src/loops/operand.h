/* An array seen as samples by classes, and the ways to move part of it to or from a tile. */
#pragma once
#include "convert.h"

typedef struct {
    char *data;
    mover *move; /* reads an input, writes an output */
    int item_size;
    bool is_output, is_swapped;
    bool is_native; /* holds reals, so kernels can work on it in place */
    axes samples, classes;
    axes elements; /* all classes of one sample, then the next sample */
} operand;

INLINE int64_t sample_stride(const operand *array) { return array->samples.at[0].stride; }
INLINE int64_t class_stride(const operand *array) { return array->classes.at[0].stride; }

INLINE void move_patch(const operand *array, const patch *p) {
    if (RARELY(array->is_swapped))
        read_swapped(p, array->item_size, array->move);
    else
        array->move(p);
}

/* Fills the tile from its first `period` values. */
static void repeat(real *tile, int64_t period, int64_t count) {
    for (int64_t done = period; done < count; done *= 2)
        memcpy(tile + done, tile, min_of(done, count - done) * sizeof(real));
}

/* Moves `count` consecutive indices of `set`, whose index 0 is at `base`. */
static void move_flat(const operand *array, char *base, const axes *set, int64_t first,
                      int64_t count, real *tile) {
    while (count > 0) {
        run inner = run_at(set, first, count);
        patch p = {base + inner.offset, inner.length, inner.stride, 1, 0, tile, inner.length};
        int64_t runs = 1;
        if (set->count > 1 && inner.length == set->at[0].size) {
            int64_t outer_left = set->at[1].size - first / inner.length % set->at[1].size;
            runs = min_of(count / inner.length, outer_left);
            p.run_stride = set->at[1].stride;
            p.runs = p.run_stride ? runs : 1;
        }
        move_patch(array, &p);
        int64_t moved = runs * inner.length;
        if (p.runs < runs) repeat(tile, inner.length, moved);
        first += moved, tile += moved, count -= moved;
    }
}

INLINE void move_samples(const operand *array, int64_t first, int64_t count, real *tile) {
    move_flat(array, array->data, &array->samples, first, count, tile);
}

/* Moves whole rows, which lie one after another in the tile. */
INLINE void move_rows(const operand *array, int64_t first, int rows, int64_t width, real *tile) {
    move_flat(array, array->data, &array->elements, first * width, rows * width, tile);
}

/* A rectangle of samples and classes. */
typedef struct {
    int64_t first_row, first_column;
    int rows, columns;
} area;

/* Moves an area to or from a tile that holds it column by column. */
static void move_columns(const operand *array, area part, real *tile, int pitch) {
    run down, along;
    for (int j = 0; j < part.columns; j += along.length) {
        along = run_at(&array->classes, part.first_column + j, part.columns - j);
        for (int i = 0; i < part.rows; i += down.length) {
            down = run_at(&array->samples, part.first_row + i, part.rows - i);
            move_patch(array,
                       &(patch){array->data + down.offset + along.offset, down.length, down.stride,
                                along.length, along.stride, tile + j * pitch + i, pitch});
        }
    }
}

/* Reads each sample's value at its label; a negative label reads nothing. */
static void gather(const operand *array, int64_t first, int count, const real *labels, real *tile) {
    static const char nothing[sizeof(long double)];
    enum { PIECE = 128 };
    char picked[PIECE * sizeof nothing];
    const int64_t step = class_stride(array), size = array->item_size;
    run rows;
    for (int done = 0; done < count; done += rows.length) {
        rows = run_at(&array->samples, first + done, min_of(PIECE, count - done));
        const char *row = array->data + rows.offset;
        for (int i = 0; i < rows.length; i++, row += rows.stride) {
            int64_t label = labels[done + i];
            const char *from = label < 0 ? nothing : row + label * step;
            if (size == 4)
                memcpy(picked + 4 * i, from, 4);
            else if (size == 8)
                memcpy(picked + 8 * i, from, 8);
            else if (size == 2)
                memcpy(picked + 2 * i, from, 2);
            else
                memcpy(picked + size * i, from, size);
        }
        move_patch(array, &(patch){picked, rows.length, size, 1, 0, tile + done, 0});
    }
}
