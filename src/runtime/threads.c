/* Shares tasks among a team, and decides when a team is worth having. */
#include "threads.h"

#include <pthread.h>

#include "backoff.h"
#include "float_mode.h"
#include "process.h"
#include "team.h"

#define SECONDS_PER_WORK 1e-10

enum {
    WORK_PER_THREAD = 1 << 15,
    WORK_WORTH_A_SYSTEM_CALL = 1 << 20,
    WORK_WORTH_NEW_THREADS = 1 << 23,
    MAX_SHARES = 64, /* they are on the stack */
};

static atomic_int requested_threads; /* 0 follows the default */
static atomic_int usable_cpus;
static int cpu_quota;
static bool forked;           /* the inherited pool has no threads: using it would hang */
static atomic_bool team_busy; /* one team at a time; other callers run on their own thread */
static team_account account = {.credit = FIRST_CREDIT}; /* for the holder of team_busy */
static atomic_bool insists_on_team;

static int smaller(int64_t a, int64_t b) { return a < b ? a : b; }

void fl_poll(fl_watch *watch) {
    const double interval = 0.05, now = fl_seconds_on(CLOCK_MONOTONIC);
    if (watch->next_time == 0) watch->next_time = now + interval;
    if (now < watch->next_time || watch->stopped || !watch->interrupted) return;
    watch->next_time = now + interval;
    if (watch->interrupted()) watch->stopped = true;
}

static void run_serially(int tasks, fl_task *run, void *context) {
    for (int task = 0; task < tasks; task++) run(context, task, 0);
}

static void prepare_for_fork(void) {
    if (forked) return;
    const bool was_busy = atomic_exchange(&team_busy, true);
    fl_prepare_team_for_fork(was_busy);
    if (!was_busy) team_busy = false;
}

static void mark_forked(void) { forked = true; }

__attribute__((constructor)) static void set_up(void) {
    cpu_quota = fl_cpu_quota();
    forked = fl_forked_without_exec();
    pthread_atfork(prepare_for_fork, NULL, mark_forked);
}

void fl_set_num_threads(int count) { requested_threads = count; }

void fl_insist_on_team(bool insists) { insists_on_team = insists; }

static int team_size(void) {
    if (forked) return 1;
    int threads = requested_threads;
    if (!threads) threads = smaller(fl_default_team_size(), smaller(usable_cpus, cpu_quota));
    return smaller(threads, fl_largest_team_size());
}

int fl_get_num_threads(void) {
    usable_cpus = fl_cpus_for_team();
    return team_size();
}

int fl_threads_for(int64_t work) {
    if (work < 2 * WORK_PER_THREAD) return 1;
    if (work < WORK_WORTH_NEW_THREADS && !fl_team_is_at_hand()) return 1;
    bool worth_a_system_call = work >= WORK_WORTH_A_SYSTEM_CALL || !usable_cpus;
    return smaller(worth_a_system_call ? fl_get_num_threads() : team_size(),
                   work / WORK_PER_THREAD);
}

typedef struct {
    _Alignas(64) atomic_int next;
    int end;
} share;

/* Takes a quarter of what is left: few atomic operations, and still an even finish. */
static bool claim(share *from, int *first, int *end) {
    const int left = from->end - atomic_load_explicit(&from->next, memory_order_relaxed);
    if (left <= 0) return false;
    const int count = left / 4 + 1;
    *first = atomic_fetch_add(&from->next, count);
    *end = smaller(*first + count, from->end);
    return true;
}

typedef struct {
    fl_task *run;
    void *context;
    share *shares;
    int share_count;
    clockid_t clock;
    double *busy; /* by thread */
} shared_job;

/* Each member starts on its own stretch of tasks and then helps the others, so a smaller team than
 * asked for still finishes. */
static void take_part(void *context, int thread) {
    const shared_job job = *(const shared_job *)context;
    const float_mode found = enter_default_float_mode();
    const double start = fl_seconds_on(job.clock);
    for (int i = 0; i < job.share_count; i++) {
        share *from = &job.shares[(thread + i) % job.share_count];
        for (int task, end; claim(from, &task, &end);)
            while (task < end) job.run(job.context, task++, thread);
    }
    job.busy[thread] = fl_seconds_on(job.clock) - start;
    restore_float_mode(found);
}

/* Returns the time that the tasks took on this clock, summed over the threads. */
static double run_on_team(int tasks, int threads, clockid_t clock, fl_task *run, void *context) {
    const int count = smaller(threads, MAX_SHARES);
    share shares[count];
    for (int i = 0; i < count; i++) {
        atomic_init(&shares[i].next, tasks * i / count);
        shares[i].end = tasks * (i + 1) / count;
    }

    double busy[threads];
    memset(busy, 0, sizeof busy);
    shared_job job = {run, context, shares, count, clock, busy};
    /* The team keeps its size from call to call, because resizing it respawns threads. */
    fl_run_team(team_size(), threads, take_part, &job);
    for (int i = 1; i < threads; i++) busy[0] += busy[i];
    return busy[0];
}

void fl_parallel_for(int tasks, int threads, int64_t work, fl_task *run, void *context) {
    threads = smaller(threads, tasks);
    if (threads < 2 || atomic_exchange(&team_busy, true)) return run_serially(tasks, run, context);

    const double start = fl_seconds_on(CLOCK_MONOTONIC);
    if (!insists_on_team && !should_use_team(&account, start, SECONDS_PER_WORK * work)) {
        team_busy = false;
        return run_serially(tasks, run, context);
    }
    /* Waiting for a core adds nothing to CPU time, but reading that is a system call. A job too
     * short for one is far shorter than such a wait, so a cap keeps the wait out of its time. */
    const bool is_long = work >= 4 * WORK_WORTH_A_SYSTEM_CALL;
    double time_alone = run_on_team(
        tasks, threads, is_long ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, run, context);
    if (!is_long && time_alone > 4 * SECONDS_PER_WORK * work)
        time_alone = 4 * SECONDS_PER_WORK * work;
    settle(&account, start, fl_seconds_on(CLOCK_MONOTONIC), time_alone);
    team_busy = false;
}
