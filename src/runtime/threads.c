/* The only OpenMP in the library, and the rules that make it safe in someone else's process. */
#define _GNU_SOURCE
#include "threads.h"

#include <time.h>

static double seconds_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

void fl_poll(fl_watch *watch) {
    const double interval = 0.05, now = seconds_on(CLOCK_MONOTONIC);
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
void fl_insist_on_team(bool insists) { (void)insists; }
int fl_get_num_threads(void) { return 1; }
int fl_threads_for(int64_t work) { return (void)work, 1; }
void fl_parallel_for(int tasks, int threads, int64_t work, fl_task *run, void *context) {
    (void)threads, (void)work;
    run_serially(tasks, run, context);
}

#else
#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>

#include "backoff.h"
#include "float_mode.h"
#include "process.h"

#define SECONDS_PER_WORK 1e-10

enum {
    WORK_PER_THREAD = 1 << 15,
    WORK_WORTH_A_SYSTEM_CALL = 1 << 20,
    WORK_WORTH_NEW_THREADS = 1 << 23,
    MAX_KEPT_POOLS = 2,
    MAX_SHARES = 64, /* they are on the stack */
};

static atomic_int requested_threads; /* 0 follows OpenMP's own setting */
static atomic_int usable_cpus;
static int cpu_quota;
static bool forked;           /* the inherited pool has no threads: using it would hang */
static atomic_bool team_busy; /* one team at a time; other callers run on their own thread */
static atomic_int kept_pools;
static pthread_key_t keeps_pool;
static _Thread_local bool has_pool;                     /* this thread has led a team of ours */
static int (*pause_runtime)(int softly);                /* from OpenMP 5 on */
static team_account account = {.credit = FIRST_CREDIT}; /* for the holder of team_busy */
static atomic_bool insists_on_team;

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

static void release_pool(void) {
    if (has_pool && pause_runtime && !forked) pause_runtime(1);
    has_pool = false;
}

/* By name, since another library may have loaded an older runtime than we were built with. LLVM's
 * shares its threads between callers and has fork handlers of its own. */
static void find_pause_function(void) {
#ifndef KMP_VERSION_MAJOR
    Dl_info runtime;
    if (!dladdr((void *)omp_get_max_threads, &runtime)) return;
    void *library = dlopen(runtime.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (library) pause_runtime = dlsym(library, "omp_pause_resource_all");
#endif
}

static void mark_forked(void) { forked = true; }

__attribute__((constructor)) static void set_up(void) {
    cpu_quota = fl_cpu_quota();
    forked = fl_forked_without_exec();
    find_pause_function();
    pthread_key_create(&keeps_pool, forget_pool);
    may_keep_pool(); /* reserved for the importing thread */
    /* Releasing before a fork lets other users of this runtime start a team in the child. */
    pthread_atfork(release_pool, NULL, mark_forked);
}

bool fl_has_openmp(void) { return true; }

void fl_set_num_threads(int count) { requested_threads = count; }

void fl_insist_on_team(bool insists) { insists_on_team = insists; }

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

/* Returns the time that the tasks took on this clock, summed over the threads. */
static double run_on_team(int tasks, int threads, clockid_t clock, fl_task *run, void *context) {
    const int count = smaller(threads, MAX_SHARES);
    share shares[count];
    for (int i = 0; i < count; i++) {
        atomic_init(&shares[i].next, tasks * i / count);
        shares[i].end = tasks * (i + 1) / count;
    }

    /* The team keeps its size from call to call, because resizing it respawns threads. Each member
     * starts on its own stretch of tasks and then helps the others, so a smaller team than asked
     * for still finishes. */
    double busy[threads];
    memset(busy, 0, sizeof busy);
#pragma omp parallel num_threads(team_size())
    if (omp_get_thread_num() < threads) {
        const int thread = omp_get_thread_num();
        const float_mode found = enter_default_float_mode();
        const double start = seconds_on(clock);
        for (int i = 0; i < count; i++) {
            share *from = &shares[(thread + i) % count];
            for (int task, end; claim(from, &task, &end);)
                while (task < end) run(context, task++, thread);
        }
        busy[thread] = seconds_on(clock) - start;
        restore_float_mode(found);
    }
    has_pool = true;
    if (!may_keep_pool()) release_pool();
    for (int i = 1; i < threads; i++) busy[0] += busy[i];
    return busy[0];
}

void fl_parallel_for(int tasks, int threads, int64_t work, fl_task *run, void *context) {
    threads = smaller(threads, tasks);
    if (threads < 2 || atomic_exchange(&team_busy, true)) return run_serially(tasks, run, context);

    const double start = seconds_on(CLOCK_MONOTONIC);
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
    settle(&account, start, seconds_on(CLOCK_MONOTONIC), time_alone);
    team_busy = false;
}
#endif
