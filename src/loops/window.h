/* Makes a span of rows ready for a pass: in place where the array holds reals in the right order,
 * otherwise through a tile. Also decides what the pass prefetches. `w` owns the tiles and `lead`
 * the rows; they differ when threads share rows. */
#pragma once
#include "strip.h"
#include "transpose.h"
#include "worker.h"

enum { MAX_PREFETCHED_ROW = 1 << 19 }; /* bytes; a longer row would push this one out of cache */

INLINE int columns_in_span(const plan *p, int64_t span) {
    return span + 1 < p->spans ? p->span : p->width - span * p->span;
}

INLINE bool is_contiguous(const operand *array, const axes *set, int64_t first, int64_t count) {
    run found = run_at(set, first, count);
    return array->is_native && found.stride == sizeof(real) && found.length == count;
}

INLINE bool fills_whole_vectors(const operand *array, area part) {
    return part.rows % LANES == 0 &&
           is_contiguous(array, &array->samples, part.first_row, part.rows);
}

/* NARROW: all of the tile's rows, while the next tile is prefetched. */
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

/* ACROSS: a few columns of all the tile's rows, while the next span is prefetched. */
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

/* ALONG: one span of each row of a batch, while the next batch is prefetched. */
INLINE int rows_in_batch(const worker *lead, int first) {
    return min_of(lead->plan->batch_rows, lead->rows - first);
}

static void move_along(worker *w, const worker *lead, int first, unsigned live, int role) {
    const plan *p = w->plan;
    const operand *array = &p->operands[role];
    const int rows = rows_in_batch(lead, first), columns = w->window.columns;
    if (p->spans == 1 && live == (1u << rows) - 1)
        return move_rows(array, lead->first_row + first, rows, p->width, w->tiles[role]);
    FOR_EACH_BIT(r, live) {
        char *row = array->data + run_at(&array->samples, lead->first_row + first + r, 1).offset;
        move_flat(array, row, &array->classes, w->window.first_column, columns,
                  w->tiles[role] + r * columns);
    }
}

INLINE int rows_to_prefetched_batch(const worker *lead, int first) {
    int rows = lead->plan->rows_ahead;
    if (rows == 1 && lead->weights)
        while (first + rows < lead->rows && lead->weights[first + rows] == 0) rows++;
    return rows;
}

INLINE bool is_long(const plan *p, const operand *array) {
    return p->shares_rows || p->width * array->item_size > MAX_PREFETCHED_ROW;
}

/* Memory must never idle, so each pass prefetches a share of the next batch in proportion to its
 * effort. The last batch tells how much effort there will be in all. */
INLINE void pace_prefetch(worker *w, const call *request, int role) {
    const operand *array = &w->plan->operands[role];
    stream *s = &w->window.streams[role];
    if (s->paces_row != w->first_row + request->first) {
        s->paces_row = w->first_row + request->first;
        s->last_effort = s->effort, s->effort = 0;
    }
    const int effort = request->pass->traits & MAIN_PASS ? MAIN_EFFORT : 1;
    const float per_effort = (float)class_stride(array) / s->last_effort;
    s->ahead_shift = per_effort * s->effort * min_of(w->plan->width, ALONG_SPAN);
    s->ahead_step = per_effort * effort * LANES + 0.9f;
    s->effort += effort;
}

INLINE void open_along(worker *w, const worker *lead, const call *request, int role) {
    const plan *p = w->plan;
    const operand *array = &p->operands[role];
    stream *s = &w->window.streams[role];
    const int64_t first_row = lead->first_row + request->first, column = w->window.first_column;
    const int rows = rows_in_batch(lead, request->first), columns = w->window.columns;
    if (s->holds_row == first_row && s->holds_column == column) return;
    s->holds_row = first_row, s->holds_column = column;

    s->is_staged = !is_contiguous(array, &array->classes, column, columns);
    if (is_long(p, array)) s->ahead_shift = 0, s->ahead_step = LANES * class_stride(array);
    int64_t lookahead = rows_to_prefetched_batch(lead, request->first) * sample_stride(array);
    if (is_long(p, array)) lookahead = columns * class_stride(array);

    char *span = array->data + run_at(&array->classes, column, 1).offset;
    for (int r = 0; r < rows;) {
        run down = run_at(&array->samples, first_row + r, rows - r);
        for (char *row = span + down.offset; down.length--; r++, row += down.stride) {
            s->at[r] = s->is_staged ? (char *)(w->tiles[role] + r * columns) : row;
            s->ahead[r] = (uintptr_t)row + lookahead;
        }
    }
    if (role == FL_OUT) w->window.bypasses_cache = p->bypasses_cache && !s->is_staged;
    if (role == FL_OUT &&
        (p->bypasses_cache || (is_long(p, array) && !(request->pass->traits & WRITES))))
        s->ahead[0] = 0;
    if (s->is_staged && role != FL_OUT)
        move_along(w, lead, request->first, lane_bits(request->live), role);
}

INLINE void close_along(worker *w, const worker *lead, const call *request) {
    const stream *out = &w->window.streams[FL_OUT];
    const unsigned all_rows = (1u << rows_in_batch(lead, request->first)) - 1;
    FOR_EACH_BIT(r, all_rows & ~lane_bits(request->live))
        memset(out->at[r], 0, w->window.columns * sizeof(real));
    if (out->is_staged) move_along(w, lead, request->first, all_rows, FL_OUT);
}
