/* NARROW, for rows of few classes: a vector holds one class of LANES rows. A whole tile is in view,
 * transposed if need be, and the passes are inlined into the formula. */
#pragma once
#include "pass.h"

static void move_narrow(worker *w, int role) {
    const plan *p = w->plan;
    move_transposed(&p->operands[role], (area){w->first_row, 0, w->rows, p->width},
                    w->buffers[role], p->tile_rows, w->spare);
}

INLINE void open_narrow_stream(worker *w, int role) {
    const plan *p = w->plan;
    const operand *array = &p->operands[role];
    stream *s = &w->view.streams[role];
    real *buffer = w->buffers[role];
    const run down = run_at(&array->samples, w->first_row, w->rows);
    char *memory = array->data + down.offset;
    const bool in_place = down.length == w->rows && w->rows % LANES == 0 && array->is_native &&
                          (p->transposes_on_load ? has_native_rows : has_loadable_columns)(array);
    open_stream(&w->view, role, array, in_place);

    /* What is copied or gathered before the formula runs must be prefetched a tile ahead. */
    const bool is_read_late = in_place && !p->transposes_on_load && !p->settings.has_labels;
    const int rows_ahead = is_read_late ? rows_ahead_of_columns(p, max_of(p->width, 1)) : w->rows;
    s->ahead = (uintptr_t)memory + rows_ahead * down.stride;
    s->ahead_step = down.stride ? class_stride(array) * (lies_in_rows(array) ? LANES : 1) : 0;
    s->ahead_row_step = down.stride;

    s->at = in_place ? memory : (char *)buffer;
    if (p->transposes_on_load)
        s->step = in_place ? down.stride : p->width * (int)sizeof(real);
    else
        s->step = in_place ? class_stride(array) : p->tile_rows * (int)sizeof(real);
    if (in_place || role == FL_OUT) return;

    /* Whatever pads the last batch should not send the formula down its slow paths. */
    if (p->transposes_on_load) {
        move_rows(array, w->first_row, w->rows, p->width, buffer);
        for (int i = w->rows * p->width; i < round_up(w->rows, LANES) * p->width; i += LANES)
            store(buffer + i, splat(HALF));
        return;
    }
    move_narrow(w, role);
    for (int j = 0; j < p->width && w->rows % LANES; j++) {
        real *last = buffer + j * p->tile_rows + (w->rows & -LANES);
        store(last, choose(first_lanes(w->rows % LANES), load(last), splat(HALF)));
    }
}

INLINE void open_narrow(worker *w) {
    w->view.columns = w->plan->width;
    FOR_EACH_BIT(role, w->plan->streams) open_narrow_stream(w, role);
}

INLINE void close_narrow(worker *w) {
    if (is_buffered(&w->view, FL_OUT)) move_narrow(w, FL_OUT);
}

/* Whether the value at a label is found by looking through the columns, not by a gather. */
INLINE bool searches_for_labels(const plan *p, int role) {
    return p->route == FL_NARROW && p->width <= MAX_SEARCHED && !p->transposes_on_load &&
           p->streams >> role & 1;
}

INLINE vec search_for_label(const cursor *tile, int role, int64_t first, vec label) {
    const char *at = tile->streams[role].at + first * sizeof(real);
    vec value = ZERO;
    for (int64_t j = 0; j < tile->columns; j++, at += tile->streams[role].step)
        value = choose(equal(label, splat(COUNTING[j])), load(at), value);
    return value;
}

/* Transposes as it loads, and adds in the order of reduce_vectors. The last columns step back to
 * end with the rows. */
INLINE void reduce_transposing(loop *l, int64_t end, vec *totals) {
    const pass p = l->pass;
    vec chain[1][MAX_TOTALS], column = ZERO;
    clear_totals(p.folds, totals), clear_totals(p.folds, *chain);
    ROLLED for (int64_t j = QUAD; j <= end; j += QUAD, column += (real)QUAD) {
        reduce_group(l, j - QUAD, QUAD, column, chain, 1);
        if (has_sum(p.folds) && RARELY(j % CHAIN == 0)) flush_chains(p, chain, 1, totals);
    }
    const int left = end & (QUAD - 1);
    if (left) {
        item items[GROUP];
        vec unused;
        read_items(l, end - QUAD, QUAD, splat(COUNTING[end - QUAD]), items);
        UNROLLED(i, QUAD) {
            items[i].kept = &unused;
            if (i && i >= QUAD - left) l->step(*chain, items[i], l->given, l->set);
        }
    }
    flush_chains(p, chain, 1, totals);
}

INLINE void loop_narrow(pass p, step_function *step, const cursor *tile, bool transposes,
                        int64_t first, mask live, const vec *given, const settings *set,
                        vec *totals) {
    stream streams[STREAMS];
    loop l = {p,
              step,
              set,
              given,
              {streams, .route = FL_NARROW, .transposes = transposes,
               .prefetches = p.traits & MAIN_PASS}};
    point_cursor(&l.cursor, tile->streams, tile->states, tile->columns);
    move_to_batch(&l.cursor, first);
    recall_kept(&l);
    if (p.traits & WRITES)
        map_columns(&l, 0, 1, ZERO, live, LANES);
    else if (transposes)
        reduce_transposing(&l, tile->columns, totals);
    else
        reduce_vectors(&l, 0, tile->columns, 1, ZERO, totals);
}
