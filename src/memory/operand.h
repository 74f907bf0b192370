/* An array seen as samples by classes, and the ways to move part of it to or from a tile. */
#pragma once
#include "convert.h"
#include "pack.h"
#include "transpose.h"

typedef struct {
    char *data;
    converter *convert; /* reads an input, writes an output */
    fl_dtype dtype;
    int item_size;
    bool is_output, is_swapped;
    bool is_native;        /* holds reals, so kernels can work on it in place */
    bool converts_on_load; /* holds another type that kernels can read in place */
    axes samples, classes;
    axes elements; /* all classes of one sample, then the next sample */
} operand;

/* Every inner loop has code for each format, so only the usual pairings get it. */
INLINE bool may_widen_on_load(int role) { return FL_BITS == 32 && role < FL_OUT; }

INLINE int64_t sample_stride(const operand *array) { return array->samples.at[0].stride; }
INLINE int64_t class_stride(const operand *array) { return array->classes.at[0].stride; }

/* Runs of equal length in an array, and their place in a tile: run i is at tile + i * pitch.
 * Tiles have a vector of slack at their end, which a read may overwrite. */
typedef struct {
    lattice memory;
    int64_t runs, length;
    real *tile;
    int64_t pitch;
} patch;

enum { PACKED = 512 }; /* values packed at a time */

INLINE void read_packed(const operand *array, char *packed, real *tile, int64_t count) {
    if (RARELY(array->is_swapped)) swap_bytes(packed, count, array->item_size);
    array->convert(packed, tile, count);
}

/* Packs the values, so that they convert a vector at a time. */
static void move_packed(const operand *array, patch p) {
    char buffer[PACKED * sizeof(long double)];
    const int64_t size = array->item_size, length = min_of(p.length, PACKED);
    const int64_t together = p.pitch == p.length ? PACKED / length : 1;
    for (int64_t i = 0; i < p.runs; i += together) {
        for (int64_t j = 0; j < p.length; j += length) {
            const int64_t runs = min_of(together, p.runs - i), count = min_of(length, p.length - j);
            lattice packed = {buffer, size, count * size}, memory = p.memory;
            memory.at += i * memory.run_stride + j * memory.stride;
            if (array->is_output) {
                array->convert(buffer, p.tile + i * p.pitch + j, runs * count);
                copy_lattice(&memory, &packed, runs, count, size);
            } else {
                copy_lattice(&packed, &memory, runs, count, size);
                read_packed(array, buffer, p.tile + i * p.pitch + j, runs * count);
            }
        }
    }
}

/* Fills each run of the tile with one of the reals at `from`. */
INLINE void spread_values(const char *from, int64_t stride, patch p) {
    const int64_t last = max_of(p.length - LANES, 0);
    for (; p.runs--; from += stride, p.tile += p.pitch) {
        real value;
        memcpy(&value, from, sizeof value);
        if (p.length <= LANES / 2) { /* a whole vector would often straddle two cache lines */
            UNROLLED(i, LANES / 2) p.tile[i] = value;
            continue;
        }
        ROLLED for (int64_t j = 0; j < last; j += LANES) store(p.tile + j, splat(value));
        store(p.tile + last, splat(value));
    }
}

/* Reads runs that each repeat one value. */
static void read_repeated(const operand *array, const patch *whole) {
    const int64_t stride = whole->memory.run_stride;
    if (array->is_native) return spread_values(whole->memory.at, stride, *whole);
    real values[PACKED];
    for (int64_t first = 0; first < whole->runs; first += PACKED) {
        patch p = *whole;
        p.runs = min_of(PACKED, p.runs - first), p.tile += first * p.pitch;
        move_packed(array,
                    (patch){{p.memory.at + first * stride, stride, 0}, 1, p.runs, values, p.runs});
        spread_values((char *)values, sizeof(real), p);
    }
}

INLINE void move_patch(const operand *array, patch p) {
    const int64_t size = array->item_size;
    const bool is_short = p.length * size <= LONGEST_SHORT_RUN;
    const bool may_overrun = p.pitch == p.length || p.length >= LANES;
    const lattice tile = {(char *)p.tile, sizeof(real), p.pitch * sizeof(real)};
    if (p.memory.stride == 0 && may_overrun && !array->is_output) {
        read_repeated(array, &p);
    } else if (array->is_native && (is_short || p.memory.stride != size)) {
        copy_lattice(array->is_output ? &p.memory : &tile, array->is_output ? &tile : &p.memory,
                     p.runs, p.length, size);
    } else if (p.memory.stride != size || array->is_swapped ||
               (is_short && p.runs > 1 && p.pitch == p.length)) {
        move_packed(array, p);
    } else {
        for (int64_t i = 0; i < p.runs; i++)
            array->convert(p.memory.at + i * p.memory.run_stride, p.tile + i * p.pitch, p.length);
    }
}

enum { CROSSED_RUNS = 64 }; /* read at a time */

/* Whether the runs lie side by side in memory, as the rows of a column-major array do. */
INLINE bool lies_crosswise(const operand *array, const axes *set) {
    return !array->is_output && set->count > 1 && set->at[0].size >= QUAD &&
           set->at[1].stride == array->item_size && magnitude(set->at[0].stride) > array->item_size;
}

/* Reads such runs in the order of memory, a block at a time, and transposes the block. The last
 * blocks step back to end with the patch. Runs shorter than a vector overrun into the next one. */
static void read_crosswise(const operand *array, const patch *p) {
    real block[LANES * CROSSED_RUNS + LANES];
    const int64_t runs = min_of(p->runs, CROSSED_RUNS), length = min_of(p->length, LANES);
    const int64_t size = array->item_size, stride = p->memory.stride;
    const int64_t lead = 2 * (p->length > 2 * LANES ? LANES * stride : runs * size); /* 2 blocks */
    for (int64_t next_run = 0; next_run < p->runs; next_run += runs) {
        const int64_t i = min_of(next_run, p->runs - runs);
        for (int64_t place = 0; place < p->length; place += length) {
            const int64_t j = min_of(place, p->length - length);
            const lattice memory = {p->memory.at + i * size + j * stride, size, stride};
            for (int k = 0; k < length; k++)
                prefetch_bytes((uintptr_t)memory.at + lead + k * stride, runs * size);
            move_patch(array, (patch){memory, length, runs, block, runs});
            rows_to_columns((char *)block, runs * sizeof(real), LANES, runs,
                            p->tile + i * p->pitch + j, p->pitch, 0);
        }
    }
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
        patch p = {{base + inner.offset, inner.stride, 0}, 1, inner.length, tile, inner.length};
        int64_t runs = 1;
        if (set->count > 1 && inner.length == set->at[0].size) {
            int64_t outer_left = set->at[1].size - first / inner.length % set->at[1].size;
            runs = min_of(count / inner.length, outer_left);
            p.memory.run_stride = set->at[1].stride;
            p.runs = p.memory.run_stride ? runs : 1;
        }
        if (p.runs >= QUAD && lies_crosswise(array, set))
            read_crosswise(array, &p);
        else
            move_patch(array, p);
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

/* Whether kernels can work in place at this stride. */
INLINE bool is_loadable(const operand *array, int64_t stride) {
    return (array->is_native || array->converts_on_load) && stride == array->item_size;
}

INLINE bool is_in_place(const operand *array, run found, int64_t count) {
    return is_loadable(array, found.stride) && found.length == count;
}

/* Moves an area to or from a tile that holds it column by column. */
static void move_columns(const operand *array, area part, real *tile, int pitch) {
    run down, along;
    for (int j = 0; j < part.columns; j += along.length) {
        along = run_at(&array->classes, part.first_column + j, part.columns - j);
        for (int i = 0; i < part.rows; i += down.length) {
            down = run_at(&array->samples, part.first_row + i, part.rows - i);
            lattice memory = {array->data + down.offset + along.offset, down.stride, along.stride};
            move_patch(array,
                       (patch){memory, along.length, down.length, tile + j * pitch + i, pitch});
        }
    }
}
