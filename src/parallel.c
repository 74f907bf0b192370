/* The only OpenMP in the library, and the rules that make it safe in someone else's process. */
#define _GNU_SOURCE
#include "parallel.h"

#include <time.h>

void fl_poll(fl_watch *watch) {
    const double interval = 0.05;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = clock.tv_sec + 1e-9 * clock.tv_nsec;
    if (watch->next_time == 0) watch->next_time = now + interval;
    if (now < watch->next_time || watch->stopped || !watch->interrupted) return;
    watch->next_time = now + interval;
    if (watch->interrupted()) watch->stopped = true;
}

static void run_serially(int tasks, fl_task *run, void *context) {
    for (int task = 0; task < tasks; task++) run(context, task, 0);
}

#ifndef _OPENMP

bool fl_has_openmp(void) { return false; }
void fl_set_num_threads(int count) { (void)count; }
int fl_get_num_threads(void) { return 1; }
int fl_threads_for(int64_t work) { return (void)work, 1; }
void fl_parallel_for(int tasks, int threads, fl_task *run, void *context) {
    (void)threads;
    run_serially(tasks, run, context);
}

#else
#include <omp.h>
#include <pthread.h>

#include "float_mode.h"
#include "process.h"

enum {
    WORK_PER_THREAD = 1 << 15,
    WORK_WORTH_A_SYSTEM_CALL = 1 << 20,
    WORK_WORTH_NEW_THREADS = 1 << 23,
    MAX_KEPT_POOLS = 2,
};

static atomic_int requested_threads; /* 0 follows OpenMP's own setting */
static atomic_int usable_cpus;
static int cpu_quota;
static bool forked;           /* the inherited pool has no threads: using it would hang */
static atomic_bool team_busy; /* one team at a time; other callers run on their own thread */
static atomic_int kept_pools;
static pthread_key_t keeps_pool;

static int smaller(int64_t a, int64_t b) { return a < b ? a : b; }

static void forget_pool(void *marker) {
    (void)marker;
    kept_pools--;
}

/* OpenMP keeps a pool for every thread that ever led a team. Only the first few callers may. */
static bool may_keep_pool(void) {
    if (pthread_getspecific(keeps_pool)) return true;
    if (++kept_pools <= MAX_KEPT_POOLS) return pthread_setspecific(keeps_pool, &kept_pools) == 0;
    kept_pools--;
    return false;
}

/* LLVM's runtime shares its threads between callers and has fork handlers of its own. */
static void release_pool(void) {
#ifndef KMP_VERSION_MAJOR
    if (!forked) omp_pause_resource_all(omp_pause_soft);
#endif
}

static void mark_forked(void) { forked = true; }

__attribute__((constructor)) static void set_up(void) {
    cpu_quota = fl_cpu_quota();
    forked = fl_forked_without_exec();
    pthread_key_create(&keeps_pool, forget_pool);
    may_keep_pool(); /* reserved for the importing thread */
    /* Releasing before a fork lets other users of this runtime start a team in the child. */
    pthread_atfork(release_pool, NULL, mark_forked);
}

bool fl_has_openmp(void) { return true; }

void fl_set_num_threads(int count) { requested_threads = count; }

static int team_size(void) {
    if (forked) return 1;
    int threads = requested_threads;
    if (!threads) threads = smaller(omp_get_max_threads(), smaller(usable_cpus, cpu_quota));
    return smaller(threads, omp_get_thread_limit());
}

int fl_get_num_threads(void) {
    /* OpenMP pins the caller to one CPU when it binds threads, so then it knows better. */
    usable_cpus = omp_get_proc_bind() ? omp_get_num_procs() : fl_usable_cpus();
    return team_size();
}

int fl_threads_for(int64_t work) {
    if (work < 2 * WORK_PER_THREAD) return 1;
    if (work < WORK_WORTH_NEW_THREADS && !may_keep_pool()) return 1;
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

void fl_parallel_for(int tasks, int threads, fl_task *run, void *context) {
    threads = smaller(threads, tasks);
    if (threads < 2 || atomic_exchange(&team_busy, true)) {
        run_serially(tasks, run, context);
        return;
    }

    share shares[threads];
    for (int i = 0; i < threads; i++) {
        atomic_init(&shares[i].next, tasks * i / threads);
        shares[i].end = tasks * (i + 1) / threads;
    }

    /* The team keeps its size from call to call, because resizing it respawns threads. Each member
     * starts on its own stretch of tasks and then helps the others, so a smaller team than asked
     * for still finishes. */
#pragma omp parallel num_threads(team_size())
    {
        int thread = omp_get_thread_num();
        float_mode found = enter_default_float_mode();
        for (int i = 0; i < threads && thread < threads; i++) {
            share *from = &shares[(thread + i) % threads];
            for (int task, end; claim(from, &task, &end);)
                while (task < end) run(context, task++, thread);
        }
        restore_float_mode(found);
    }

    if (!may_keep_pool()) release_pool();
    team_busy = false;
}
#endif
