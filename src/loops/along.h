/* The ALONG traversal's window: one span of each row of a batch, while later rows are prefetched.
 * `w` owns the window and `lead` the rows; they differ when threads share rows. */
#pragma once
#include "strip.h"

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

/* Whether each pass fetches its own next span, instead of a share of later rows that would not stay
 * in cache. With several passes, even L3 is worth it. */
INLINE bool fetches_next_span(const plan *p, const operand *array, const stream *s) {
    const int64_t longest_prefetched = s->last_effort > MAIN_EFFORT ? 2 << 20 : 512 << 10;
    return p->shares_rows || p->width * array->item_size > longest_prefetched;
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
    int64_t lookahead = rows_to_prefetched_batch(lead, request->first) * sample_stride(array);
    const bool is_near = fetches_next_span(p, array, s);
    if (is_near) {
        lookahead = (s->is_staged ? columns : TILE) * class_stride(array);
        s->ahead_shift = 0, s->ahead_step = LANES * class_stride(array);
    }

    char *span = array->data + run_at(&array->classes, column, 1).offset;
    for (int r = 0; r < rows;) {
        run down = run_at(&array->samples, first_row + r, rows - r);
        for (char *row = span + down.offset; down.length--; r++, row += down.stride) {
            s->at[r] = s->is_staged ? (char *)(w->tiles[role] + r * columns) : row;
            s->ahead[r] = (uintptr_t)row + lookahead;
        }
    }
    if (role == FL_OUT) w->window.bypasses_cache = p->bypasses_cache && !s->is_staged;
    if (role == FL_OUT && (p->bypasses_cache || (is_near && !(request->pass->traits & WRITES))))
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
