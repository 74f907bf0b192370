/* ALONG, for wide rows whose classes lie together: a vector holds neighbouring classes of one row.
 * A pass takes the rows of a batch in turn, and its totals are then folded into a lane per row. */
#pragma once
#include "segments.h"

static void move_along(worker *w, const worker *owner, const request *r, unsigned live, int role) {
    const plan *p = w->plan;
    const operand *array = &p->operands[role];
    const int64_t first_row = owner->first_row + r->first, columns = w->view.columns;
    if (columns == p->width && live == (1u << r->rows) - 1)
        return move_rows(array, first_row, r->rows, p->width, w->buffers[role]);
    FOR_EACH_BIT(i, live) {
        char *row = array->data + run_at(&array->samples, first_row + i, 1).offset;
        move_flat(array, row, &array->classes, w->view.first_column, columns,
                  w->buffers[role] + i * columns);
    }
}

/* Memory must not idle during the main pass. If an earlier pass has brought these rows into the
 * cache, it fetches the next batch; otherwise what it will itself need shortly. An output is
 * written last, so there is time to fetch this batch's own. */
INLINE int64_t bytes_ahead(const worker *owner, const request *r, int role) {
    const plan *p = owner->plan;
    const operand *array = &p->operands[role];
    const int64_t row_bytes = p->width * array->item_size, distance = prefetch_distance(p);
    if (role == FL_OUT && !p->segment_columns) return 0;
    if (role == FL_OUT || p->shares_rows ||
        row_bytes > (r->follows_pass ? MAX_PREFETCHED_ROW_BYTES : distance))
        return distance;
    int rows = max_of((uint32_t)distance / (uint32_t)row_bytes, r->follows_pass * p->batch_rows);
    if (rows == 1 && owner->weights)
        while (r->first + rows < owner->rows && owner->weights[r->first + rows] == 0) rows++;
    return rows * sample_stride(array);
}

INLINE void open_along_stream(worker *w, const worker *owner, const request *r, int role) {
    const operand *array = &w->plan->operands[role];
    view *v = &w->view;
    const int64_t first_row = owner->first_row + r->first;
    const run along = run_at(&array->classes, v->first_column, v->columns);
    const run down = run_at(&array->samples, first_row, r->rows);
    const bool in_place = is_in_place(array, along, v->columns);
    char *chunk = array->data + along.offset;
    open_stream(v, role, array, in_place);
    v->streams[role] = (stream){chunk + down.offset, 0, 0, LANES * along.stride, down.stride};

    const uintptr_t first = (uintptr_t)(in_place ? chunk + down.offset : (char *)w->buffers[role]);
    const int64_t pitch = in_place ? down.stride : v->columns * (int64_t)sizeof(real);
    ROLLED for (int i = 0; i < r->rows; i++) v->rows[role][i] = (char *)(first + i * pitch);
    for (int i = down.length; RARELY(i < r->rows) && in_place; i++)
        v->rows[role][i] = chunk + run_at(&array->samples, first_row + i, 1).offset;
    if (!in_place && role != FL_OUT) move_along(w, owner, r, lane_bits(r->live), role);
}

static void open_along(worker *w, const worker *owner, const request *r, unsigned roles) {
    UNROLLED(role, ROW_STREAMS)
        if (roles >> role & 1) open_along_stream(w, owner, r, role);
}

/* Runs a pass over what is in view. */
INLINE void run_view_along(worker *w, const worker *owner, request *r) {
    view *v = &w->view;
    UNROLLED(role, ROW_STREAMS) {
        if (r->pass->traits & MAIN_PASS && w->plan->streams >> role & 1)
            v->streams[role].ahead = (uintptr_t)v->streams[role].at + bytes_ahead(owner, r, role);
    }
    r->pass->along(v, r, &w->plan->settings);
    if (!(r->pass->traits & WRITES)) return;
    const unsigned all_rows = (1u << r->rows) - 1;
    FOR_EACH_BIT(i, all_rows & ~lane_bits(r->live))
        memset(v->rows[FL_OUT][i], 0, v->columns * sizeof(real));
    if (is_buffered(v, FL_OUT)) move_along(w, owner, r, all_rows, FL_OUT);
}

static void run_chunk_along(worker *w, const requests *all, running_totals *totals) {
    request r = *all->each[0]; /* threads that share the rows each need their own totals */
    open_along(w, all->owner, &r, (r.pass->traits | WRITES) & w->plan->streams);
    run_view_along(w, all->owner, &r);
    fold_running(r.pass->folds, totals[0], r.totals);
}

/* Rows that fit one chunk stay in view for all the passes of their batch. */
INLINE void start_batch_along(worker *w, int first, int rows, mask live) {
    if (w->plan->segment_columns) return;
    request r;
    r.first = first, r.rows = rows, r.live = live;
    w->view.columns = w->plan->width;
    open_along(w, w, &r, w->plan->streams);
}

static void run_along(worker *w, request *r) {
    const int chunk = w->plan->chunk_columns;
    if (w->plan->segment_columns)
        return run_segments(
            &(requests){w, run_chunk_along, chunk, chunk + LANES - 1, r->columns, 1, &r});
    w->view.columns = r->columns;
    run_view_along(w, w, r);
}

/* The inner loops */

INLINE void reduce_row(loop *l, vec columns, int64_t end, vec *totals) {
    reduce_vectors(l, 0, end, group_of(l->pass), columns, totals);
    const int seen = -end & (LANES - 1);
    if (!seen) return;
    /* Step back to end with the row, and drop the lanes seen before. */
    vec with_tail[MAX_TOTALS];
    FOR_EACH_TOTAL(t, l->pass) with_tail[t] = totals[t];
    reduce_group(l, end - LANES, 1, columns + (real)(end - LANES), &with_tail, 1);
    FOR_EACH_TOTAL(t, l->pass) totals[t] = choose(first_lanes(seen), totals[t], with_tail[t]);
}

/* Maps whole groups from column j while they start before `stop`; returns the next column. */
INLINE int64_t map_groups(loop *l, int64_t j, int64_t stop, int count, vec columns) {
    vec column = columns + (real)j;
    ROLLED for (; j + (count - 1) * LANES < stop; j += count * LANES) {
        vec mapped[GROUP];
        map_group(l, j, count, column, mapped);
        write_vectors(&l->cursor, FL_OUT, j, count, mapped);
        column += (real)(count * LANES);
    }
    return j;
}

/* Stores between the two ends are aligned. The ends overlap them, so when the output is the input
 * they must be computed first and stored last. */
INLINE void map_row(loop *l, vec columns, int64_t end) {
    real *out = (real *)l->cursor.streams[FL_OUT].at;
    const int64_t last = end - LANES, skip = reals_to_alignment(out);
    vec tail, head = ZERO;
    map_group(l, last, 1, columns + (real)last, &tail);
    if (skip) map_group(l, 0, 1, columns, &head);
    map_groups(l, map_groups(l, skip, last, GROUP, columns), last, 1, columns);
    if (skip) store(out, head);
    store(out + last, tail);
}

INLINE void loop_along(pass p, step_function *step, const view *v, request *r, settings set) {
    const vec columns = lane_numbers() + (real)v->first_column;
    const unsigned live = lane_bits(r->live);
    vec given[MAX_GIVEN], of_row[MAX_TOTALS], of_rows[MAX_TOTALS][LANES];
    stream streams[STREAMS];
    loop l = {
        p, step, &set, given, {streams, .route = FL_ALONG, .prefetches = p.traits & MAIN_PASS}};
    point_cursor(&l.cursor, v->streams, v->states, v->columns);
    if (RARELY(live & (live + 1))) /* rows in between are skipped */
        FOR_EACH_TOTAL(t, p)
            UNROLLED(i, LANES) of_rows[t][i] = ONE;
    FOR_EACH_BIT(i, live) {
        UNROLLED(g, p.givens) given[g] = splat(r->given[g][i]);
        UNROLLED(role, ROW_STREAMS) {
            const stream *first = &v->streams[role];
            l.cursor.streams[role].at = v->rows[role][i];
            l.cursor.streams[role].ahead = first->ahead + (int64_t)i * first->ahead_row_step;
        }
        recall_kept(&l);
        if (p.traits & WRITES)
            map_row(&l, columns, l.cursor.columns);
        else
            reduce_row(&l, columns, l.cursor.columns, of_row);
        FOR_EACH_TOTAL(t, p) of_rows[t][i] = of_row[t];
    }
    fold_lanes(p.folds, of_rows, live ? 32 - __builtin_clz(live) : 0, r->totals);
}
