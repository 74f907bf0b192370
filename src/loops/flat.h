/* The FLAT traversal's window: a tile of elements, in whole groups of vectors. Weights and results
 * are streams like the others here. */
#pragma once
#include "worker.h"

/* Cuts a tile so that little of it must be staged: only around the end of a long run or of the
 * array. Cuts fall between chains of additions, so they change no bit. */
INLINE int rows_in_flat_tile(const worker *w) {
    const plan *p = w->plan;
    int64_t rows = w->rows;
    if (rows <= FLAT_CHAIN) return rows;
    FOR_EACH_BIT(role, p->streams) {
        const axes *set = &p->operands[role].samples;
        if (set->count > 1 && set->at[0].size >= 2 * FLAT_CHAIN)
            rows = run_at(set, w->first_row, rows).length;
    }
    return max_of(rows & -FLAT_CHAIN, FLAT_CHAIN);
}

INLINE void pad_tile(real *tile, int count, real value) {
    for (int i = count & -LANES; i < round_up(count, FLAT_GROUP); i += LANES)
        store(tile + i, choose(first_lanes(count - i), load(tile + i), splat(value)));
}

/* Bytes from one element to the next, gaps included; 0 unless prefetching whole lines pays. */
INLINE int64_t dense_stride(const operand *array) {
    const axes *set = &array->samples;
    int64_t stride = set->at[0].stride;
    if (set->count > 1 && stride && set->at[0].size < TILE)
        stride = pieces_of(set->at[1].stride, set->at[0].size);
    return size_of(stride) <= 2 * array->item_size ? stride : 0;
}

INLINE void open_flat_stream(worker *w, int role) {
    const operand *array = &w->plan->operands[role];
    stream *s = &w->window.streams[role];
    const run first = run_at(&array->samples, w->first_row, w->rows);
    char *memory = array->data + first.offset;
    const bool in_place = w->rows % FLAT_GROUP == 0 && is_in_place(array, first, w->rows);
    s->at[0] = in_place ? memory : (char *)w->tiles[role];
    open_stream(&w->window, role, array, in_place);
    if (array->is_output) return;

    const int64_t stride = dense_stride(array), staged = in_place ? 0 : w->rows * size_of(stride);
    const int64_t distance = max_of(staged, PREFETCH_DISTANCE) * (stride < 0 ? -1 : 1);
    aim_prefetch(&w->window, role, array, (uintptr_t)memory + distance, LANES * stride);
    if (in_place) return;
    move_samples(array, w->first_row, w->rows, w->tiles[role]);
    /* Padding counts for nothing, and should not send the formula down its slow paths. */
    pad_tile(w->tiles[role], w->rows, role == FL_WEIGHT ? 0 : HALF);
}

INLINE void open_flat(worker *w) {
    const plan *p = w->plan;
    w->window.states = 0;
    FOR_EACH_BIT(role, p->streams) open_flat_stream(w, role);
    if (has_role(p->job, FL_WEIGHT) || !(p->is_weighted || w->rows % FLAT_GROUP)) return;
    real *ones = w->tiles[FL_WEIGHT];
    for (int i = 0; i < w->rows; i += LANES) store(ones + i, ONE);
    pad_tile(ones, w->rows, 0);
    w->window.streams[FL_WEIGHT].at[0] = (char *)ones;
    w->window.states |= state_bits(FL_WEIGHT, PRESENT);
}

INLINE void close_flat(worker *w) {
    const plan *p = w->plan;
    FOR_EACH_BIT(role, p->streams & (1 << FL_OUT | 1 << FL_RESULT)) {
        if (w->window.streams[role].is_staged)
            move_samples(&p->operands[role], w->first_row, w->rows, w->tiles[role]);
    }
}
