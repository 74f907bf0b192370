/* The ACROSS traversal's window: a few columns of all a tile's rows, while the next few are
 * prefetched. `w` owns the window and `lead` the rows; they differ when threads share rows. */
#pragma once
#include "worker.h"

INLINE area across_area(const worker *w, const worker *lead) {
    return (area){lead->first_row, w->window.first_column, lead->rows, w->window.columns};
}

/* A last vector that is not full may be read in place if the rest of it is the next columns. */
INLINE bool has_whole_vectors(const plan *p, const operand *array, area part) {
    if (part.rows % LANES == 0) return true;
    const int64_t columns_after = p->width - part.first_column - part.columns;
    return !array->is_output && array->samples.count == 1 && array->classes.count == 1 &&
           class_stride(array) == p->samples * array->item_size &&
           columns_after * p->samples >= LANES;
}

INLINE void open_across(worker *w, const worker *lead, int role) {
    const plan *p = w->plan;
    const operand *array = &p->operands[role];
    stream *s = &w->window.streams[role];
    const area part = across_area(w, lead);
    const run along = run_at(&array->classes, part.first_column, part.columns);
    const run down = run_at(&array->samples, part.first_row, part.rows);
    char *memory = array->data + down.offset + along.offset;

    const bool in_place = along.length == part.columns && is_in_place(array, down, part.rows) &&
                          has_whole_vectors(p, array, part);
    open_stream(&w->window, role, array, in_place);
    s->at[0] = in_place ? memory : (char *)w->tiles[role];
    s->step = in_place ? along.stride : p->tile_rows * (int)sizeof(real);
    if (!in_place && role != FL_OUT) move_columns(array, part, w->tiles[role], p->tile_rows);

    /* With as many batches as columns, each fetches one column, which is sequential in memory. */
    const bool by_column = part.rows == p->span * LANES;
    const int64_t between_batches = LANES * down.stride;
    s->ahead_row_step = by_column ? along.stride : between_batches;
    aim_prefetch(&w->window, role, array, (uintptr_t)memory + part.columns * along.stride,
                 by_column || !down.stride ? between_batches : along.stride);
}

INLINE void close_across(worker *w, const worker *lead) {
    if (w->window.streams[FL_OUT].is_staged)
        move_columns(&w->plan->operands[FL_OUT], across_area(w, lead), w->tiles[FL_OUT],
                     w->plan->tile_rows);
}
