/* One thread's scratch memory and place in the job. */
#pragma once
#include "cursor.h"
#include "fold.h"

/* A batch's request to run a pass over its wide rows. */
typedef struct request {
    vec given[MAX_GIVEN], totals[MAX_TOTALS];
    mask live;
    const pass *pass;
    int first, rows; /* in the tile */
    int64_t columns;
    bool follows_pass;
} request;

/* ACROSS: what the reductions of a batch have returned so far, and the pass that it waits for. */
typedef struct {
    request waiting;
    vec totals[MAX_FORMULA_TOTALS];
    int known;
} history;

typedef struct worker {
    _Alignas(64) plan *plan;
    struct worker *team;

    int64_t first_row; /* of the current tile */
    int rows;
    real *labels, *weights; /* per row; weights is NULL where all are 1 */
    real *picks[2], *results[FL_MAX_RESULTS];
    real *buffers[STREAMS], *spare;
    history *histories;
    running_totals *row_totals; /* see segments.h */
    view view;
    struct {
        int64_t end, length;
    } runs[STREAMS]; /* FLAT: where in the tile the current run ends, and how long each is */

    running_sum total, total_weight;
    bool is_bad, tile_is_bad;
    const char *broken_rule;
    int64_t work_since_poll;
} worker;

/* Hands out cache lines of some memory, or just counts them while `start` is NULL. */
typedef struct {
    char *start;
    int64_t used;
} arena;

INLINE void *take(arena *from, int64_t bytes) {
    void *taken = (void *)((uintptr_t)from->start + from->used);
    from->used += (bytes + 63) & -64;
    return taken;
}

INLINE void equip(worker *w, plan *p, arena *from, bool is_caller) {
    const bool is_flat = p->route == FL_FLAT;
    const int64_t per_row = is_flat ? 0 : (p->tile_rows + LANES) * sizeof(real);
    const int64_t per_buffer = (p->buffer_size + 2 * LANES) * sizeof(real);
    const int batches = p->route == FL_ACROSS ? p->tile_rows / LANES : 1;
    w->plan = p, w->is_bad = false, w->broken_rule = NULL;
    w->work_since_poll = w->view.states = w->view.first_column = w->view.columns = 0;
    for (int role = 0; role < STREAMS; role++) {
        const bool is_stream = p->streams >> role & 1 || (is_flat && role == FL_WEIGHT);
        w->buffers[role] = take(from, is_stream ? per_buffer : role == FL_WEIGHT ? per_row : 0);
        w->view.streams[role] = (stream){0};
    }
    w->labels = take(from, per_row);
    for (int role = FL_X; role <= FL_Y; role++) w->picks[role] = take(from, per_row);
    for (int i = 0; i < FL_MAX_RESULTS; i++) /* the first is needed for the total */
        w->results[i] = has_role(p->job, FL_RESULT + i) || i == 0 ? take(from, per_row) : NULL;
    w->spare = take(from, p->route == FL_NARROW ? per_buffer : 0);
    w->histories = take(from, p->route == FL_ACROSS ? batches * sizeof(history) : 0);
    const int sets = !p->segment_columns ? 0 : p->shares_rows && is_caller ? 1 + p->segments : 2;
    w->row_totals = take(from, sets * batches * sizeof(running_totals));
    if (p->threads > 1) take(from, 2048); /* or the CPU prefetches the next thread's lines */
}

/* Counts work done, and says whether the job has been interrupted. */
INLINE bool must_stop(worker *w, int64_t elements) {
    if (RARELY((w->work_since_poll += elements) > POLL_INTERVAL)) {
        w->work_since_poll = 0;
        if (w == w->team) fl_poll(&w->plan->watch);
    }
    return atomic_load_explicit(&w->plan->watch.stopped, memory_order_relaxed);
}
