/* The NARROW traversal's window: all of a tile's rows, column by column, while the next tile is
 * prefetched. */
#pragma once
#include "transpose.h"
#include "worker.h"

INLINE void open_narrow(worker *w, int role) {
    const plan *p = w->plan;
    const operand *array = &p->operands[role];
    stream *s = &w->window.streams[role];
    const area part = {w->first_row, 0, w->rows, p->width};
    char *memory = array->data + run_at(&array->samples, part.first_row, 1).offset;

    s->is_staged = p->width != 1 || !fills_whole_vectors(array, part);
    s->at[0] = s->is_staged ? (char *)w->tiles[role] : memory;
    s->step = p->pitch * sizeof(real);
    if (s->is_staged && role != FL_OUT) {
        if (p->width == 1)
            move_samples(array, part.first_row, part.rows, w->tiles[role]);
        else
            move_transposed(array, part, w->tiles[role], p->pitch, w->spare);
        /* Whatever pads the last batch should not send the formula down its slow paths. */
        for (int j = 0; j < part.columns && part.rows % LANES; j++) {
            real *last = w->tiles[role] + j * p->pitch + (part.rows & -LANES);
            store(last, choose(first_lanes(part.rows % LANES), load(last), splat(HALF)));
        }
    }

    s->ahead_batch_step = LANES * sample_stride(array);
    s->ahead[0] = (uintptr_t)memory + part.rows * sample_stride(array);
    if (role == FL_OUT && p->bypasses_cache) s->ahead[0] = 0;
    s->ahead_step = class_stride(array) * (lies_in_rows(array) ? LANES : 1);
}

INLINE void close_narrow(worker *w) {
    const plan *p = w->plan;
    if (!w->window.streams[FL_OUT].is_staged) return;
    const area part = {w->first_row, 0, w->rows, p->width};
    if (p->width == 1)
        move_samples(&p->operands[FL_OUT], part.first_row, part.rows, w->tiles[FL_OUT]);
    else
        move_transposed(&p->operands[FL_OUT], part, w->tiles[FL_OUT], p->pitch, w->spare);
}
