/* ACROSS, for wide rows whose classes lie far apart: a vector holds one class of LANES rows.
 *
 * All the batches of a tile must go through memory together, or each would use one cache line per
 * page that it visits. So a formula is replayed: each run gets the totals of the passes that
 * earlier runs asked for, and asks for one more. What it computes after that is thrown away. */
#pragma once
#include "segments.h"

INLINE void clear_histories(worker *w) {
    for (int i = 0; i * LANES < w->rows; i++)
        w->histories[i].known = 0, w->histories[i].waiting.pass = NULL;
}

/* A last vector that is not full may be written in place, and read if the rest of it is the next
 * columns. */
INLINE bool has_whole_vectors(const plan *p, const operand *array, area part) {
    if (part.rows % LANES == 0 || array->is_output) return true;
    const int64_t columns_after = p->width - part.first_column - part.columns;
    return array->samples.count == 1 && array->classes.count == 1 &&
           class_stride(array) == p->samples * array->item_size &&
           columns_after * p->samples >= LANES;
}

/* Returns what to add to the prefetch where it would leave the tile, so that it goes on with the
 * next columns, or after the last with the next tile's first. */
INLINE int64_t open_across_stream(worker *w, area part, int rows_ahead, int role) {
    const plan *p = w->plan;
    const operand *array = &p->operands[role];
    const run along = run_at(&array->classes, part.first_column, part.columns);
    const run down = run_at(&array->samples, part.first_row, part.rows);
    char *memory = array->data + down.offset + along.offset;
    const bool in_place = along.length == part.columns && is_in_place(array, down, part.rows) &&
                          has_whole_vectors(p, array, part);
    open_stream(&w->view, role, array, in_place);
    w->view.streams[role] =
        (stream){in_place ? memory : (char *)w->buffers[role],
                 in_place ? along.stride : p->tile_rows * (int)sizeof(real),
                 (uintptr_t)memory + rows_ahead * down.stride, along.stride, down.stride};
    if (!in_place && role != FL_OUT) move_columns(array, part, w->buffers[role], p->tile_rows);
    if (part.first_column + part.columns == p->width) return -part.first_column * along.stride;
    return part.columns * along.stride - round_up(part.rows, LANES) * down.stride;
}

static void run_chunk_across(worker *w, const requests *all, running_totals *totals) {
    const plan *p = w->plan;
    view *v = &w->view;
    const area part = {all->owner->first_row, v->first_column, all->owner->rows, v->columns};
    const int rows = round_up(part.rows, LANES);
    const int rows_ahead = min_of(rows_ahead_of_columns(p, p->chunk_columns), rows);
    unsigned roles = 0;
    for (int i = 0; i < all->count; i++) roles |= all->each[i]->pass->traits & p->streams;
    int64_t wraps[ROW_STREAMS];
    v->states = 0;
    FOR_EACH_BIT(role, roles) wraps[role] = open_across_stream(w, part, rows_ahead, role);

    for (int i = 0; i < all->count; i++) {
        const request *r = all->each[i];
        if (r->first >= rows - rows_ahead)
            FOR_EACH_BIT(role, roles) v->streams[role].ahead += wraps[role], wraps[role] = 0;
        v->totals = totals[i];
        r->pass->across(v, all->each[i], &p->settings);
    }
    if (is_buffered(v, FL_OUT))
        move_columns(&p->operands[FL_OUT], part, w->buffers[FL_OUT], p->tile_rows);
}

/* Runs what the tile's batches wait for, and says whether their formulas must run again. Maps may
 * overwrite their input, so they go together, after all reductions. */
static bool answer_requests(worker *w) {
    const plan *p = w->plan;
    request *waiting[2][MAX_ACROSS_BATCHES];
    int counts[2] = {0};
    int64_t columns = 0;
    for (int i = 0; i * LANES < w->rows; i++) {
        request *r = &w->histories[i].waiting;
        if (!r->pass) continue;
        const bool is_map = r->pass->traits & WRITES;
        waiting[is_map][counts[is_map]++] = r;
        columns = max_of(columns, r->columns);
    }
    const bool maps = !counts[0];
    if (!counts[maps]) return false;
    /* A map takes fewer columns at a time if they would evict each other. */
    const bool is_crowded =
        maps && columns_per_set(&p->operands[FL_OUT], ACROSS_CHUNK) > CROWDED_CHUNK;
    const int chunk = is_crowded ? CROWDED_CHUNK : p->chunk_columns;
    run_segments(
        &(requests){w, run_chunk_across, chunk, chunk, columns, counts[maps], waiting[maps]});

    for (history *h = w->histories; h < w->histories + pieces_of(w->rows, LANES); h++) {
        const int totals = h->waiting.pass ? h->waiting.pass->folds.count : 0;
        ROLLED for (int t = 0; t < totals; t++) h->totals[h->known++] =
            in_register(h->waiting.totals[t]);
        h->waiting.pass = NULL;
    }
    return !maps;
}

/* The inner loop. Sums are compensated at every ACROSS_CHUNK columns, so the width of the view
 * changes no bit. */
INLINE void loop_across(pass p, step_function *step, const view *v, request *r, settings set) {
    const int64_t columns = min_of(v->columns, r->columns - v->first_column);
    vec given[MAX_GIVEN], totals[MAX_TOTALS], column = splat(v->first_column);
    UNROLLED(g, p.givens) given[g] = r->given[g];
    stream streams[STREAMS];
    loop l = {p, step, &set, given, {streams, .route = FL_ACROSS, .prefetches = true}};
    point_cursor(&l.cursor, v->streams, v->states, v->columns);
    move_to_batch(&l.cursor, r->first);
    if (p.traits & WRITES) {
        const int64_t j = r->rows < LANES ? 0 : map_columns(&l, 0, GROUP, column, r->live, LANES);
        map_columns(&l, j, 1, column, r->live, r->rows);
        return;
    }
    for (int64_t j = 0; j < columns; j += ACROSS_CHUNK, column += (real)ACROSS_CHUNK) {
        reduce_vectors(&l, j, min_of(columns, j + ACROSS_CHUNK), group_of(p), column, totals);
        fold_running(p.folds, v->totals, totals);
    }
}
