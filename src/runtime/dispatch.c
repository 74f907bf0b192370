/* Picks the instruction set and hands each job to its build of the kernels. */
#include <stddef.h>
#include <string.h>

#include "float_mode.h"
#include "variant.h"

typedef struct {
    const char *name;
    bool (*runs_here)(void);
    const fl_variant *float32, *float64;
} isa;

__attribute__((unused)) static bool runs_portable(void) { return true; }
__attribute__((unused)) static bool runs_neon(void) { return true; }

#if defined(__x86_64__)
#include <cpuid.h>

static bool runs_avx2(void) {
    unsigned eax, ebx, ecx, edx; /* older compilers have no name for F16C */
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
}

__attribute__((unused)) static bool runs_avx512(void) {
    return runs_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}

static bool cpu_has_bfloat16_dot(void) { return __builtin_cpu_supports("avx512bf16"); }
#else
static bool cpu_has_bfloat16_dot(void) { return false; }
#endif

#define DECLARE(name) extern const fl_variant FL_VARIANT(name, 32), FL_VARIANT(name, 64);
#define PASTE_ISA(name) {#name, runs_##name, &FL_VARIANT(name, 32), &FL_VARIANT(name, 64)},
#define ISA(name) PASTE_ISA(name)

FL_EACH_ISA(DECLARE)
static const isa ISAS[] = {FL_EACH_ISA(ISA)};

static const isa *available(int rank) {
    for (size_t i = 0; i < sizeof ISAS / sizeof *ISAS; i++)
        if (ISAS[i].runs_here() && rank-- == 0) return &ISAS[i];
    return NULL;
}

static const isa *_Atomic selected;

static const isa *current(void) {
    if (!selected) selected = available(0);
    return selected;
}

const char *fl_available_isa(int rank) {
    const isa *found = available(rank);
    return found ? found->name : NULL;
}

const char *fl_current_isa(void) { return current()->name; }

bool fl_select_isa(const char *name) {
    const isa *found;
    for (int rank = 0; (found = available(rank)); rank++) {
        if (strcmp(found->name, name) == 0) {
            selected = found;
            return true;
        }
    }
    return false;
}

int fl_find_kernel(const char *name) { return current()->float32->find_kernel(name); }
const char *fl_option_names(int kernel) { return current()->float32->option_names(kernel); }

fl_status fl_run(fl_job *job) {
    const isa *set = current();
    float_mode callers = enter_default_float_mode();
    const fl_variant *build = job->in_float64 ? set->float64 : set->float32;
    fl_status status = job->top_k ? build->run_top_k(job, job->top_k) : build->run(job);
    restore_float_mode(callers);
    return status;
}

fl_status fl_run_pairs(const fl_job *a, const fl_job *b, fl_metric metric, void *out) {
    const isa *set = current();
    float_mode callers = enter_default_float_mode();
    fl_status status = (a->in_float64 ? set->float64 : set->float32)->run_pairs(a, b, metric, out);
    restore_float_mode(callers);
    return status;
}

fl_status fl_run_tally(const fl_tally *job) {
    float_mode callers = enter_default_float_mode();
    fl_status status = current()->float64->run_tally(job);
    restore_float_mode(callers);
    return status;
}

bool fl_has_bfloat16_dot(void) {
    return strcmp(current()->name, "avx512") == 0 && cpu_has_bfloat16_dot();
}

fl_status fl_run_product(const fl_product *job) {
    float_mode callers = enter_default_float_mode();
    fl_status status = current()->float32->run_product(job, fl_has_bfloat16_dot());
    restore_float_mode(callers);
    return status;
}
