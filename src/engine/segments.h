/* Runs passes over long rows for ALONG and ACROSS: chunk by chunk and segment by segment, combined
 * in order. */
#pragma once
#include "pass.h"

typedef struct requests requests;

/* Brings w->view's columns of the owner's rows into view, and adds each request's totals there. */
typedef void chunk_function(worker *w, const requests *all, running_totals *totals);

/* Requests that go through memory together. */
struct requests {
    worker *owner; /* of the rows; other workers help it if threads share rows */
    chunk_function *run_chunk;
    int chunk_columns, longest_chunk;
    int64_t columns;
    int count;
    request **each;
};

/* Set 0 is for whole rows, and the others for segments. */
INLINE running_totals *cleared_totals(const requests *all, int set) {
    running_totals *totals = all->owner->row_totals + set * all->count;
    for (int i = 0; i < all->count; i++) clear_running(all->each[i]->pass->folds, totals[i]);
    return totals;
}

INLINE int segments_of(const requests *all) {
    const plan *p = all->owner->plan;
    return all->columns < p->width ? 1 : p->segments;
}

static void run_segment(worker *w, const requests *all, int segment, running_totals *totals) {
    const int64_t first = segment * w->plan->segment_columns;
    const int64_t end =
        segment + 1 < segments_of(all) ? first + w->plan->segment_columns : all->columns;
    view *v = &w->view;
    for (v->first_column = first; v->first_column < end; v->first_column += v->columns) {
        if (must_stop(w, w->plan->buffer_size)) return;
        const int64_t left = end - v->first_column;
        v->columns = left <= all->longest_chunk ? left : all->chunk_columns;
        all->run_chunk(w, all, totals);
    }
}

static void share_segment(void *context, int segment, int thread) {
    const requests *all = context;
    run_segment(&all->owner->team[thread], all, segment, cleared_totals(all, 1 + segment));
    finish_stores();
}

static void run_segments(requests *all) {
    worker *w = all->owner;
    const plan *p = w->plan;
    const int segments = segments_of(all);
    running_totals *whole = cleared_totals(all, 0);
    if (segments == 1) run_segment(w, all, 0, whole);
    if (segments > 1 && p->shares_rows)
        fl_parallel_for(segments, p->threads, time_of(p, 1), share_segment, all);
    for (int segment = 0; segment < segments && segments > 1; segment++) {
        running_totals *part = whole + (1 + segment) * all->count;
        if (!p->shares_rows) run_segment(w, all, segment, part = cleared_totals(all, 1));
        for (int i = 0; i < all->count; i++) {
            vec values[MAX_TOTALS];
            values_of(all->each[i]->pass->folds, part[i], values);
            fold_running(all->each[i]->pass->folds, whole[i], values);
        }
    }
    for (int i = 0; i < all->count; i++)
        values_of(all->each[i]->pass->folds, whole[i], all->each[i]->totals);
}
