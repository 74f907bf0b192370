/* The only OpenMP in the library, and the rules that make it safe in someone else's process. */
#define _GNU_SOURCE
#include "team.h"

#ifdef _OPENMP
#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "process.h"

enum { MAX_KEPT_POOLS = 2 };

static atomic_int kept_pools;
static pthread_key_t keeps_pool;
static _Thread_local bool has_pool; /* this thread has led a team of ours */
static bool is_llvm;                /* or Intel's; they share their threads between callers */

static void forget_pool(void *marker) {
    (void)marker;
    kept_pools--;
}

/* GNU's runtime keeps a pool for every thread that ever led a team. Only the first few callers may.
 */
bool fl_team_is_at_hand(void) {
    if (is_llvm || pthread_getspecific(keeps_pool)) return true;
    if (++kept_pools <= MAX_KEPT_POOLS) return pthread_setspecific(keeps_pool, &kept_pools) == 0;
    kept_pools--;
    return false;
}

static void release_pool(void) {
    if (has_pool) omp_pause_resource_all(is_llvm ? omp_pause_hard : omp_pause_soft);
    has_pool = false;
}

/* Releasing the pool lets other users of this runtime start a team in the child. LLVM's runtime
 * sees to that itself, unless this variable says otherwise, as scikit-learn makes it do. */
void fl_prepare_team_for_fork(bool is_busy) {
    if (!is_llvm || (getenv("KMP_INIT_AT_FORK") && !is_busy)) release_pool();
}

__attribute__((constructor)) static void set_up(void) {
    /* The runtime need not be the compiler's own: conda puts LLVM's in the place of GNU's. */
    Dl_info runtime;
    if (dladdr((void *)omp_get_max_threads, &runtime)) {
        void *library = dlopen(runtime.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
        is_llvm = library && dlsym(library, "__kmpc_fork_call");
    }
    pthread_key_create(&keeps_pool, forget_pool);
    fl_team_is_at_hand(); /* reserves a pool for the importing thread */
}

bool fl_has_openmp(void) { return true; }
int fl_default_team_size(void) { return omp_get_max_threads(); }
int fl_largest_team_size(void) { return omp_get_thread_limit(); }

/* OpenMP pins the caller to one CPU when it binds threads, so then it knows better. */
int fl_cpus_for_team(void) { return omp_get_proc_bind() ? omp_get_num_procs() : fl_usable_cpus(); }

void fl_run_team(int size, int threads, fl_member *member, void *context) {
#pragma omp parallel num_threads(size)
    if (omp_get_thread_num() < threads) member(context, omp_get_thread_num());
    has_pool = true;
    if (!fl_team_is_at_hand()) release_pool();
}
#endif
