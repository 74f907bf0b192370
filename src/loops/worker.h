/* One thread's scratch memory and progress. */
#pragma once
#include "plan.h"
#include "sum.h"

enum { MAX_GIVEN = 10, MAX_TOTALS = 8, MAX_REMEMBERED = 32 /* totals of all a formula's passes */ };
enum { MAIN_EFFORT = 3 }; /* a main pass takes about this many times as long as another */

/* Where the current span of one role is: in the array itself, or staged in a tile. */
typedef struct {
    char *at[LANES];          /* each row of an ALONG batch; otherwise at[0], the first column */
    uintptr_t ahead[LANES];   /* likewise, the memory to prefetch meanwhile; may be anything */
    int64_t step;             /* bytes from column to column */
    int64_t ahead_step;       /* bytes to prefetch per vector read */
    int64_t ahead_batch_step; /* NARROW, ACROSS: from one batch to the next */
    int64_t ahead_shift;      /* ALONG: bytes that earlier passes have prefetched */
    int effort, last_effort;  /* ALONG: of the passes over this batch so far, and over the last */
    int64_t holds_row, holds_column, paces_row;
    bool is_staged;
} stream;

typedef struct {
    stream streams[STREAMS]; /* at[0] is NULL for an absent role */
    int64_t first_column;
    int columns;
    bool bypasses_cache; /* ALONG: a map stores straight to memory */
} window;

typedef struct pass pass;

/* A batch's request to run a pass over its rows. */
typedef struct {
    vec given[MAX_GIVEN], totals[MAX_TOTALS];
    const pass *pass;
    int first; /* row in the tile */
    mask live; /* the rows that count */
} call;

/* ACROSS: what the passes of a batch have returned so far, and the pass that it waits for. */
typedef struct {
    call waiting;
    vec answers[MAX_REMEMBERED];
    int known, replayed;
} notebook;

struct worker {
    _Alignas(64) plan *plan;
    worker *team;

    int64_t first_row; /* of the current tile */
    int rows;
    real *labels, *weights; /* per row; weights is NULL where all are 1 */
    real *picks[2], *results[FL_MAX_RESULTS];
    char *first_result; /* results[0], or the array itself if an element kernel writes there */
    real *weight_tile, *tiles[STREAMS], *spare;
    notebook *notebooks;
    running_sum *stripe_totals;
    window window;

    struct {
        uintptr_t at;
        int64_t step;
    } samples_ahead[2]; /* the next tile's labels and weights */

    vec tile_total;
    bool tile_is_bad;
    running_sum total, total_weight;
    bool is_bad;
    int64_t work_since_poll;
};

/* Hands out cache lines of a buffer, or just counts them while `start` is NULL. */
typedef struct {
    char *start;
    int64_t used;
} arena;

INLINE void *take(arena *from, int64_t bytes) {
    void *taken = (void *)((uintptr_t)from->start + from->used);
    from->used += (bytes + 63) & -64;
    return taken;
}

INLINE void equip(worker *w, plan *p, arena *from, bool leads) {
    const int64_t per_row = (p->tile_rows + LANES) * sizeof(real);
    const int64_t per_tile = (p->tile_size + 2 * LANES) * sizeof(real);
    const int groups = p->traversal == ACROSS ? p->tile_rows / LANES : 1;
    w->plan = p;
    w->is_bad = false;
    w->samples_ahead[0].step = w->samples_ahead[1].step = 0;
    w->work_since_poll = 0;
    w->labels = take(from, per_row);
    w->weight_tile = take(from, per_row);
    for (int role = FL_X; role <= FL_Y; role++) w->picks[role] = take(from, per_row);
    for (int i = 0; i < FL_MAX_RESULTS; i++)
        w->results[i] = has_role(p->job, FL_RESULT + i) ? take(from, per_row) : NULL;
    for (int role = 0; role < STREAMS; role++) {
        w->tiles[role] = take(from, p->streams >> role & 1 ? per_tile : 0);
        stream *s = &w->window.streams[role];
        s->at[0] = NULL;
        s->ahead[0] = s->step = s->ahead_step = s->ahead_batch_step = s->ahead_shift = 0;
        s->holds_row = s->paces_row = -1;
        s->effort = s->last_effort = MAIN_EFFORT;
    }
    w->spare = take(from, p->traversal == ALONG ? 0 : per_tile);
    w->notebooks = take(from, p->traversal == ACROSS ? groups * sizeof(notebook) : 0);
    int stripes = p->shares_rows && leads ? p->stripes : 0;
    w->stripe_totals = take(from, stripes * groups * MAX_TOTALS * sizeof(running_sum));
}

/* Asks for the labels or weights that a later tile will stage for these LANES rows. */
INLINE void prefetch_samples(const worker *w, int role, int64_t first) {
    const int64_t step = w->samples_ahead[role - FL_LABEL].step;
    if (!step) return;
    const uintptr_t at = w->samples_ahead[role - FL_LABEL].at + first * step;
    __builtin_prefetch((void *)at);
    if (LANES > 8) __builtin_prefetch((void *)(at + 8 * step));
}

/* Counts work done, and says whether the job has been interrupted. */
INLINE bool must_stop(worker *w, int64_t elements) {
    if (RARELY((w->work_since_poll += elements) > 1 << 18)) {
        w->work_since_poll = 0;
        if (w == w->team) fl_poll(&w->plan->watch);
    }
    return atomic_load_explicit(&w->plan->watch.stopped, memory_order_relaxed);
}
