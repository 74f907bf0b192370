/* Runs passes over long rows: span by span, stripe by stripe, combined in order. */
#pragma once
#include "across.h"
#include "along.h"

/* Calls that go through memory together: one for ALONG, one per waiting batch for ACROSS. */
typedef struct {
    worker *lead;
    call *calls[MAX_ACROSS_GROUPS];
    int count;
    unsigned roles;
} sweep;

typedef running_sum sweep_totals[MAX_TOTALS];

INLINE void open_span(worker *w, const worker *lead, const call *first, unsigned roles,
                      int64_t span) {
    const plan *p = w->plan;
    w->window.first_column = span * p->span;
    w->window.columns = span + 1 < p->spans ? p->span : p->width - span * p->span;
    if (p->traversal == ACROSS) {
        w->window.streams[FL_OUT].at[0] = NULL; /* so that only a map prefetches it */
        FOR_EACH_BIT(role, roles & p->streams) open_across(w, lead, role);
    } else {
        FOR_EACH_BIT(role, (roles | WRITES) & p->streams) open_along(w, lead, first, role);
    }
}

INLINE void start_totals(const sweep *s, sweep_totals *totals) {
    for (int c = 0; c < s->count; c++)
        for (int t = 0; t < s->calls[c]->pass->totals; t++)
            totals[c][t] = (running_sum){empty_total(s->calls[c]->pass->folds[t]), ZERO};
}

INLINE void fold_into(char kind, running_sum *total, vec part) {
    if (kind == '+')
        add_to(total, part);
    else
        total->sum = fold(kind, total->sum, part);
}

static void run_stripe(worker *w, const sweep *s, int stripe, sweep_totals *totals) {
    const plan *p = w->plan;
    start_totals(s, totals);
    int64_t span = stripe * p->stripe_spans, end = min_of(span + p->stripe_spans, p->spans);
    for (; span < end && !must_stop(w, p->tile_size); span++) {
        open_span(w, s->lead, s->calls[0], s->roles, span);
        for (int c = 0; c < s->count; c++) {
            const pass *step = s->calls[c]->pass;
            vec part[MAX_TOTALS];
            (p->traversal == ACROSS ? step->across : step->along)(&w->window, s->calls[c],
                                                                  &p->settings, part);
            for (int t = 0; t < step->totals; t++)
                fold_into(step->folds[t], &totals[c][t], part[t]);
        }
        if (s->roles & WRITES)
            p->traversal == ACROSS ? close_across(w, s->lead)
                                   : close_along(w, s->lead, s->calls[0]);
    }
}

INLINE sweep_totals *totals_of_stripe(const sweep *s, int stripe) {
    return (sweep_totals *)s->lead->stripe_totals + stripe * s->count;
}

static void stripe_task(void *context, int stripe, int thread) {
    const sweep *s = context;
    run_stripe(&s->lead->team[thread], s, stripe, totals_of_stripe(s, stripe));
    if (s->lead->plan->bypasses_cache) finish_stores();
}

static void run_sweep(sweep *s) {
    const plan *p = s->lead->plan;
    sweep_totals whole[MAX_ACROSS_GROUPS], own[MAX_ACROSS_GROUPS];
    start_totals(s, whole);
    if (p->shares_rows) fl_parallel_for(p->stripes, p->threads, stripe_task, s);
    for (int stripe = 0; stripe < p->stripes; stripe++) {
        sweep_totals *part = p->shares_rows ? totals_of_stripe(s, stripe) : own;
        if (!p->shares_rows) run_stripe(s->lead, s, stripe, part);
        for (int c = 0; c < s->count; c++)
            for (int t = 0; t < s->calls[c]->pass->totals; t++)
                fold_into(s->calls[c]->pass->folds[t], &whole[c][t], value_of(part[c][t]));
    }
    for (int c = 0; c < s->count; c++)
        for (int t = 0; t < s->calls[c]->pass->totals; t++)
            s->calls[c]->totals[t] = value_of(whole[c][t]);
}

static void run_along(worker *w, call *request) {
    const pass_traits traits = request->pass->traits;
    FOR_EACH_BIT(role, (traits | READS_X | WRITES) & w->plan->streams)
        pace_prefetch(w, request, role);
    if (w->plan->spans > 1) return run_sweep(&(sweep){w, {request}, 1, traits});
    open_span(w, w, request, traits, 0);
    request->pass->along(&w->window, request, &w->plan->settings, request->totals);
    if (traits & WRITES) close_along(w, w, request);
}
