/* A team of POSIX threads, for builds without OpenMP.
 *
 * The leader posts a job with some seats. A helper that arrives while one is free takes part, and
 * the leader waits for those alone. Helpers spin for a moment after each job, and then sleep. */
#include "team.h"

#ifndef _OPENMP
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "process.h"

#define SPIN_SECONDS 1e-3 /* bridges the gaps in a loop of calls */

enum { HELPER_STACK = 1 << 20 };

static fl_member *job_member;
static void *job_context;
static atomic_uint posted_jobs;
static atomic_int free_seats, helpers_at_work, sleepers;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t job_posted = PTHREAD_COND_INITIALIZER;
static int helpers;

static void wait_for_job_after(unsigned last) {
    const double end = fl_seconds_on(CLOCK_MONOTONIC) + SPIN_SECONDS;
    while (posted_jobs == last && fl_seconds_on(CLOCK_MONOTONIC) < end) continue;
    if (posted_jobs != last) return;
    pthread_mutex_lock(&lock);
    sleepers++;
    while (posted_jobs == last) pthread_cond_wait(&job_posted, &lock);
    sleepers--;
    pthread_mutex_unlock(&lock);
}

static void *help(void *unused) {
    for (;;) {
        const unsigned job = posted_jobs;
        helpers_at_work++; /* before taking a seat, so that the leader cannot miss us */
        const int seat = free_seats--;
        if (seat > 0) job_member(job_context, seat);
        helpers_at_work--;
        wait_for_job_after(job);
    }
    return unused;
}

/* As many as the system allows. Signals stay with the program's own threads. */
static void start_helpers(int wanted) {
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, HELPER_STACK);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    while (helpers < wanted && pthread_create(&thread, &attributes, help, NULL) == 0) helpers++;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

void fl_run_team(int size, int threads, fl_member *member, void *context) {
    if (helpers < size - 1) start_helpers(size - 1);
    job_member = member, job_context = context;
    free_seats = threads - 1;
    posted_jobs++;
    if (sleepers) {
        pthread_mutex_lock(&lock);
        pthread_cond_broadcast(&job_posted);
        pthread_mutex_unlock(&lock);
    }
    member(context, 0);
    free_seats = 0;
    while (helpers_at_work) sched_yield();
}

/* OpenMP's variable, since that is what launchers and schedulers set. */
int fl_default_team_size(void) {
    const char *setting = getenv("OMP_NUM_THREADS");
    return setting && atoi(setting) > 0 ? atoi(setting) : FL_MAX_THREADS;
}

bool fl_has_openmp(void) { return false; }
bool fl_team_is_at_hand(void) { return true; }
int fl_largest_team_size(void) { return FL_MAX_THREADS; }
int fl_cpus_for_team(void) { return fl_usable_cpus(); }
void fl_prepare_team_for_fork(bool is_busy) { (void)is_busy; }
#endif
