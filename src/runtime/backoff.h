/* Decides whether a team of threads is worth waking. Where other threads hold the cores, a caller
 * waits a scheduler's time slice for a helper, which may be a hundred times the job. So it keeps an
 * account of what the team has saved, and works alone for a while when that is overdrawn.
 *
 * Times are seconds. Nothing here reads a clock. */
#pragma once
#include <stdbool.h>

typedef struct {
    double credit, last_loss, alone_until;
    double pause_per_loss; /* grows while losses follow each other */
} team_account;

#define FIRST_CREDIT 1e-3     /* pays for starting the threads */
#define MAX_CREDIT 10e-3      /* lets an idle machine's rare hiccup pass */
#define MAX_LOSS 20e-3        /* a longer wait was not for a core: the process was stopped */
#define MAX_PAUSE_PER_LOSS 64 /* so that trying the team again costs under 2% */
#define JOB_PER_LOSS 10       /* a job this much longer than a loss can afford one */

static inline bool should_use_team(const team_account *account, double now, double job_time) {
    return now >= account->alone_until || job_time >= JOB_PER_LOSS * account->last_loss;
}

/* `time_alone` is what the job would have taken on one thread. */
static inline void settle(team_account *account, double start, double end, double time_alone) {
    account->credit += time_alone - (end - start);
    if (account->credit >= MAX_CREDIT) account->credit = MAX_CREDIT, account->pause_per_loss = 0;
    if (account->credit >= 0) return;
    account->last_loss = -account->credit < MAX_LOSS ? -account->credit : MAX_LOSS;
    if (account->pause_per_loss < MAX_PAUSE_PER_LOSS)
        account->pause_per_loss = account->pause_per_loss ? 4 * account->pause_per_loss : 1;
    account->alone_until = end + account->pause_per_loss * account->last_loss;
    account->credit = 0;
}
