/* Every kernel, for one instruction set (FL_ISA) and one compute type (FL_BITS). */
#include "runtime/variant.h"

/* A build for several architectures at once compiles each set for all of them. */
#if defined(FL_FOR_X86) && !defined(__x86_64__) || defined(FL_FOR_ARM) && !defined(__aarch64__)
typedef int nothing_for_this_architecture;
#else

#include "kernels/binary.h"
#include "kernels/checks.h"
#include "kernels/comparison.h"
#include "kernels/cosine.h"
#include "kernels/cross_entropy.h"
#include "kernels/cross_entropy_with_probs.h"
#include "kernels/deviance.h"
#include "kernels/entropy.h"
#include "kernels/focal.h"
#include "kernels/hinge.h"
#include "kernels/jensen_shannon.h"
#include "kernels/kl.h"
#include "kernels/kl_with_logits.h"
#include "kernels/nll.h"
#include "kernels/norms.h"
#include "kernels/regression.h"
#include "kernels/scores.h"
#include "kernels/softmax.h"

/* Last, so that a formula can use nothing but formula/. */
#include "engine/run.h"
#include "pairs/all_pairs.h"
#include "selection/top_k.h"

#if FL_BITS == 64
#include "tally/tally.h"
#define run_product NULL
#else
#include "product/product.h"
#define run_tally NULL
#endif

static int find_kernel(const char *name) {
    for (int i = 0; i < MAX_KERNELS; i++)
        if (KERNELS[i] && strcmp(KERNELS[i]->name, name) == 0) return i;
    return -1;
}

static const char *option_names(int kernel) { return KERNELS[kernel]->option_names; }

const fl_variant FL_VARIANT(FL_ISA, FL_BITS) = {run_job,     run_top_k,   run_pairs,   run_tally,
                                                run_product, find_kernel, option_names};
#endif
