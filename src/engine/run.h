/* Drives a job: tasks to threads, tiles to the route, and the tasks' totals to an ordered sum. */
#pragma once
#include <fenv.h>
#include <stdlib.h>

#include "batch.h"
#include "flat.h"

/* On the heap, because a thread's stack may be as small as 64 KB. */
typedef struct {
    plan plan;
    worker *team;
    double totals[MAX_TASKS], weights[MAX_TASKS];
    atomic_bool overflowed;
    char small_scratch[16384]; /* spares a tiny call a second allocation */
} job_state;

static void run_task(void *context, int task, int thread) {
    job_state *state = context;
    worker *w = &state->team[thread];
    const plan *p = w->plan;
    const int64_t first = task * p->task_rows, end = min_of(first + p->task_rows, p->samples);
    const bool watches = p->job->watches_overflow;
    if (watches && fetestexcept(FE_OVERFLOW)) feclearexcept(FE_OVERFLOW);
    w->total = w->total_weight = (running_sum){ZERO, ZERO};
    for (w->first_row = first; w->first_row < end; w->first_row += w->rows) {
        w->rows = min_of(p->tile_rows, end - w->first_row);
        if (w->is_bad || w->broken_rule || must_stop(w, w->rows * max_of(p->width, 1))) break;
        p->route == FL_FLAT ? run_flat_tile(w) : run_row_tile(w);
    }
    if (p->job->reuses_output) finish_stores();
    state->totals[task] = sum_of_lanes(w->total);
    state->weights[task] = is_weighted(p) ? sum_of_lanes(w->total_weight) : end - first;
    if (watches && !__builtin_isfinite(state->totals[task] + state->weights[task]) &&
        fetestexcept(FE_OVERFLOW))
        state->overflowed = true;
}

/* Of the whole team. It shrinks the team to keep the library's promise, however many CPUs there
 * are.
 */
INLINE size_t scratch_bytes(plan *p) {
    worker sample;
    arena caller = {NULL, sizeof(worker)}, helper = caller;
    equip(&sample, p, &caller, true);
    if (p->threads == 1) return caller.used;
    equip(&sample, p, &helper, false);
    const int64_t budget = (2 << 20) + p->samples * p->width / 64 * p->operands[FL_X].item_size;
    p->threads = clamp(budget / helper.used, 1, p->threads);
    return caller.used + (p->threads - 1) * helper.used;
}

static fl_status run_team(fl_job *job, job_state *state, char *scratch) {
    plan *p = &state->plan;
    arena memory = {scratch + -(uintptr_t)scratch % 64, 0};
    worker *team = state->team = take(&memory, p->threads * sizeof(worker));
    for (int i = 0; i < p->threads; i++) equip(&team[i], p, &memory, i == 0), team[i].team = team;

    /* Threads that share a row each have their own flag. */
    atomic_init(&state->overflowed, !job->watches_overflow || p->shares_rows);
    if (p->tasks == 1)
        run_task(state, 0, 0);
    else
        fl_parallel_for(p->tasks, p->shares_rows ? 1 : p->threads, time_of(p, p->samples), run_task,
                        state);
    job->total = pairwise_sum(state->totals, p->tasks);
    job->total_weight = pairwise_sum(state->weights, p->tasks);
    job->route = p->route, job->overflowed = state->overflowed;

    fl_status status = FL_OK;
    for (int i = 0; i < p->threads; i++) {
        if (team[i].is_bad) status = FL_BAD_VALUE;
        if (team[i].broken_rule) job->broken_rule = team[i].broken_rule;
    }
    return p->watch.stopped ? FL_INTERRUPTED : job->broken_rule ? FL_BROKEN_RULE : status;
}

static fl_status run_job(fl_job *job) {
    static job_state *_Atomic idle; /* the last job's, which is quicker than malloc */
    job_state *state = atomic_exchange(&idle, NULL);
    if (!state && !(state = malloc(sizeof *state))) return FL_NO_MEMORY;
    make_plan(&state->plan, job, KERNELS[job->kernel]);
    const size_t bytes = scratch_bytes(&state->plan) + 64;
    char *scratch = bytes <= sizeof state->small_scratch ? state->small_scratch : malloc(bytes);
    const fl_status status = scratch ? run_team(job, state, scratch) : FL_NO_MEMORY;
    if (scratch != state->small_scratch) free(scratch);
    free(atomic_exchange(&idle, state));
    return status;
}
