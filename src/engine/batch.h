/* Runs a row formula on each batch of a tile. This is the other side of formula/row.h: it hands the
 * formula's passes to the route, and holds it to the rules. */
#pragma once
#include "across.h"
#include "along.h"
#include "narrow.h"
#include "samples.h"

typedef struct progress {
    worker *worker;
    const cursor *tile; /* NARROW; a copy, so that stores cannot alias it */
    int64_t first;
    int rows, totals;
    bool has_kept, has_mapped;
    mask bad;
} progress;

INLINE bool obeys(const batch *b, bool condition, const char *rule) {
    if (RARELY(!condition)) b->engine.progress->worker->broken_rule = rule;
    return condition;
}

INLINE bool may_run(const batch *b, const pass *p) {
    const progress *so_far = b->engine.progress;
    const bool is_map = p->traits & WRITES, needs_y = (p->traits & MAY_READ_Y) == READS_Y;
    return obeys(b, !so_far->has_mapped, "no pass may follow the map") &&
           obeys(b, !is_map || b->set->has_output, "a map needs an output") &&
           obeys(b, !is_map || b->extent == WHOLE_BATCH, "a map must cover the whole batch") &&
           obeys(b, !(p->traits & RECALLS) || so_far->has_kept, "no terms were kept to recall") &&
           obeys(b, !needs_y || b->set->has_y, "a pass reads y, and the job has none") &&
           obeys(b, so_far->totals + p->folds.count <= MAX_FORMULA_TOTALS, "too many totals");
}

/* NULL unless the formula is being replayed. */
INLINE history *history_of(const batch *b) {
    const progress *so_far = b->engine.progress;
    const worker *w = so_far->worker;
    if (b->engine.is_narrow || w->plan->route != FL_ACROSS) return NULL;
    return &w->histories[so_far->first / LANES];
}

INLINE void make_request(request *r, const batch *b, const pass *p, const vec *given) {
    const progress *so_far = b->engine.progress;
    const int64_t width = so_far->worker->plan->width;
    const int64_t first_few = min_of(clamp(width / 32 & -LANES, LANES, MAX_FIRST_CLASSES), width);
    r->pass = p, r->first = so_far->first, r->rows = so_far->rows, r->live = b->live;
    r->columns = b->extent == FIRST_CLASSES ? first_few : width;
    r->follows_pass = so_far->totals;
    UNROLLED(g, p->givens) r->given[g] = given[g];
}

INLINE void run_pass(batch *b, const pass *p, step_function *step, const vec *given, vec *totals) {
    progress *so_far = b->engine.progress;
    history *past = history_of(b);
    FOR_EACH_TOTAL(t, *p) totals[t] = ONE;
    if (!may_run(b, p)) return;

    if (b->engine.is_narrow) {
        loop_narrow(*p, step, so_far->tile, b->engine.transposes, so_far->first, b->live, given,
                    b->set, totals);
    } else if (!past) {
        request r;
        make_request(&r, b, p, given);
        run_along(so_far->worker, &r);
        FOR_EACH_TOTAL(t, *p) totals[t] = r.totals[t];
    } else if (so_far->totals < past->known) {
        FOR_EACH_TOTAL(t, *p) totals[t] = past->totals[so_far->totals + t];
    } else if (!past->waiting.pass) {
        make_request(&past->waiting, b, p, given);
    }
    so_far->totals += p->folds.count;
    so_far->has_kept |= p->traits & KEEPS && b->extent == WHOLE_BATCH;
    so_far->has_mapped |= !!(p->traits & WRITES);
}

INLINE vec picked(batch *b, int role) {
    const progress *so_far = b->engine.progress;
    const worker *w = so_far->worker;
    if (!obeys(b, b->set->has_labels && (role == FL_X || b->set->has_y), "nothing to pick") ||
        !obeys(b, !so_far->has_mapped, "no pick may follow the map"))
        return ONE;
    if (b->engine.is_narrow && !b->engine.transposes && searches_for_labels(w->plan, role))
        return search_for_label(so_far->tile, role, so_far->first, b->label);
    return load(w->picks[role] + so_far->first);
}

/* Never while the formula waits for totals, which would be a choice made on made-up ones. */
INLINE bool any_live(const batch *b, mask rows) {
    const history *past = history_of(b);
    return RARELY(any(b->live & rows)) && !(past && past->waiting.pass) &&
           !b->engine.progress->worker->broken_rule;
}

INLINE void reject(batch *b, mask bad) { b->engine.progress->bad |= bad & b->live; }

INLINE void store_result(batch *b, int result, vec value, real if_not_live) {
    real *to = b->engine.progress->worker->results[result];
    if (to) store(to + b->engine.progress->first, choose(b->live, value, splat(if_not_live)));
}

INLINE void run_batches(worker *w, row_formula *formula, bool is_narrow, bool transposes) {
    settings set = w->plan->settings;
    stream streams[STREAMS];
    cursor tile = {.streams = streams};
    point_cursor(&tile, w->view.streams, w->view.states, w->view.columns);
    if (transposes) /* tell the compiler what cannot be */
        set.has_output = set.recalls = false, tile.states &= ~state_bits(FL_OUT, PREFETCHED);
    const int64_t rows = w->rows, batch_rows = is_narrow ? LANES : w->plan->batch_rows;
    const real gradient_scale = w->plan->job->gradient_scale;
    const real *weights = w->weights, *labels = w->labels;
    real *results = w->results[0];
    mask bad = NO_LANES;
    for (int64_t first = 0; first < rows; first += batch_rows) {
        prefetch_samples(&tile.streams[FL_LABEL], first);
        prefetch_samples(&tile.streams[FL_WEIGHT], first);
        progress so_far = {w, &tile, first, .rows = min_of(batch_rows, rows - first)};
        vec weight = weights ? load(weights + first) : ONE;
        if (!is_narrow || RARELY(rows - first < LANES))
            weight = keep(first_lanes(so_far.rows), weight);
        batch b = {&set,
                   differs(weight, ZERO),
                   set.has_labels ? load(labels + first) : -ONE,
                   weight * gradient_scale,
                   WHOLE_BATCH,
                   {&so_far, is_narrow, transposes}};
        if (!is_narrow && w->plan->route == FL_ALONG)
            start_batch_along(w, first, so_far.rows, b.live);
        store(results + first, keep(b.live, formula(&b, &set) * weight));
        if (RARELY(set.has_output && !so_far.has_mapped) && !w->broken_rule)
            w->broken_rule = "an output needs a map";
        bad |= so_far.bad;
    }
    w->tile_is_bad = any(bad);
}

INLINE bool is_narrow_job(const worker *w) { return w->plan->route == FL_NARROW; }

INLINE void run_narrow_batches(worker *w, row_formula *formula, kernel_traits traits) {
    if (traits & CHEAP && w->plan->transposes_on_load) return run_batches(w, formula, true, true);
    run_batches(w, formula, true, false);
}

INLINE void run_wide_batches(worker *w, row_formula *formula) {
    run_batches(w, formula, false, false);
}

INLINE void run_row_tile(worker *w) {
    const plan *p = w->plan;
    buffer_samples(w);
    if (p->route == FL_NARROW) open_narrow(w);
    if (p->route == FL_ACROSS) clear_histories(w);
    FOR_EACH_BIT(role, p->settings.has_labels ? p->job->roles & (1 << FL_X | 1 << FL_Y) : 0) {
        if (!searches_for_labels(p, role))
            gather(&p->operands[role], w->first_row, w->rows, w->labels, w->picks[role]);
    }

    do p->kernel->run_tile(w);
    while (p->route == FL_ACROSS && !w->broken_rule && answer_requests(w));

    if (p->route == FL_NARROW) close_narrow(w);
    FOR_EACH_BIT(i, p->job->roles >> FL_RESULT)
        move_samples(&p->operands[FL_RESULT + i], w->first_row, w->rows, w->results[i]);
    add_to(&w->total, sum_of_tile(w->results[0], w->rows));
    w->is_bad |= w->tile_is_bad;
}
