/* What each build of kernels.c (one instruction set, one compute type) hands to dispatch.c. */
#pragma once
#include "../fastloss.h"

typedef struct {
    fl_status (*run)(fl_job *job);
    fl_status (*run_top_k)(fl_job *job, int64_t k);
    fl_status (*run_pairs)(const fl_job *a, const fl_job *b, fl_metric metric, void *out);
    fl_status (*run_tally)(const fl_tally *job);                   /* in float64 builds */
    fl_status (*run_product)(const fl_product *job, bool has_dot); /* in float32 builds */
    int (*find_kernel)(const char *name);
    const char *(*option_names)(int kernel);
} fl_variant;

/* The instruction sets of this build. A quick build for development has only one. */
#if defined(FL_ONLY_ISA)
#define FL_EACH_ISA(apply) apply(FL_ONLY_ISA)
#elif defined(__x86_64__)
#define FL_EACH_ISA(apply) apply(avx512) apply(avx2) apply(portable)
#elif defined(__aarch64__)
#define FL_EACH_ISA(apply) apply(neon) apply(portable)
#else
#define FL_EACH_ISA(apply) apply(portable)
#endif

#define FL_PASTE_VARIANT(isa, bits) fl_##isa##_##bits
#define FL_VARIANT(isa, bits) FL_PASTE_VARIANT(isa, bits)
