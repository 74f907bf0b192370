/* ACROSS must sweep many batches together, or it would use one cache line per page that it visits.
 * So a formula is replayed: each run gets the totals of the passes that earlier runs asked for, and
 * asks for one more. Whatever it computes after that is thrown away. */
#pragma once
#include "spans.h"

INLINE void clear_notebooks(worker *w) {
    for (int group = 0; group * LANES < w->rows; group++) {
        notebook *notes = &w->notebooks[group];
        notes->known = notes->replayed = 0, notes->waiting.pass = NULL;
    }
}

/* Sets the totals if they are known by now, and returns where to put the call if it is the next. */
INLINE call *replay_across(worker *w, const pass *p, int first, vec *totals) {
    notebook *notes = &w->notebooks[first / LANES];
    const bool is_known = notes->replayed < notes->known;
    FOR_EACH_TOTAL(t, *p) totals[t] = is_known ? notes->answers[notes->replayed + t] : ONE;
    notes->replayed += p->folds.count;
    return is_known || notes->waiting.pass ? NULL : &notes->waiting;
}

/* Runs what the tile's batches wait for, and says whether their formulas must run again. A map is a
 * formula's last pass and may overwrite its input, so maps go together, after all reductions. */
static bool answer_across(worker *w) {
    sweep reductions = {.lead = w}, maps = {.lead = w};
    for (int group = 0; group * LANES < w->rows; group++) {
        call *waiting = &w->notebooks[group].waiting;
        if (!waiting->pass) continue;
        sweep *s = waiting->pass->traits & WRITES ? &maps : &reductions;
        s->calls[s->count++] = waiting;
        s->roles |= waiting->pass->traits & w->plan->streams;
    }
    if (reductions.count || maps.count) run_sweep(reductions.count ? &reductions : &maps);

    for (int group = 0; group * LANES < w->rows; group++) {
        notebook *notes = &w->notebooks[group];
        int totals = notes->waiting.pass ? notes->waiting.pass->folds.count : 0;
        ROLLED for (int t = 0; t < totals; t++) notes->answers[notes->known++] =
            in_register(notes->waiting.totals[t]);
        notes->replayed = 0, notes->waiting.pass = NULL;
    }
    return reductions.count;
}
