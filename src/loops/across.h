/* The ACROSS traversal's window: a few columns of all a tile's rows, while the next few are
 * prefetched. `w` owns the window and `lead` the rows; they differ when threads share rows. */
#pragma once
#include "worker.h"

INLINE area across_area(const worker *w, const worker *lead) {
    return (area){lead->first_row, w->window.first_column, lead->rows, w->window.columns};
}

INLINE void open_across(worker *w, const worker *lead, int role) {
    const plan *p = w->plan;
    const operand *array = &p->operands[role];
    stream *s = &w->window.streams[role];
    const area part = across_area(w, lead);
    run columns = run_at(&array->classes, part.first_column, part.columns);
    char *memory = array->data + run_at(&array->samples, part.first_row, 1).offset + columns.offset;

    s->is_staged = columns.length < part.columns || !fills_whole_vectors(array, part);
    s->at[0] = s->is_staged ? (char *)w->tiles[role] : memory;
    s->step = s->is_staged ? p->pitch * (int)sizeof(real) : columns.stride;
    if (s->is_staged && role != FL_OUT) move_columns(array, part, w->tiles[role], p->pitch);

    s->ahead[0] = (uintptr_t)memory + part.columns * columns.stride;
    s->ahead_step = columns.stride;
    s->ahead_batch_step = LANES * sample_stride(array);
    if (part.rows == ACROSS_SPAN * LANES) {
        /* As many batches as columns: each fetches one column, which is sequential in memory. */
        s->ahead_step = LANES * sample_stride(array);
        s->ahead_batch_step = columns.stride;
    }
}

INLINE void close_across(worker *w, const worker *lead) {
    if (w->window.streams[FL_OUT].is_staged)
        move_columns(&w->plan->operands[FL_OUT], across_area(w, lead), w->tiles[FL_OUT],
                     w->plan->pitch);
}
