/* What ELEMENT_KERNEL and ROW_KERNEL have in common. */
#pragma once
#include "settings.h"

typedef enum {
    CHEAP = 1, /* a few instructions per vector, so threads pay off later and overheads matter */

    /* Row kernels */
    READS_LABEL_ONLY = 2, /* needs no more of a row than the value at its label */
    WEIGHS_CLASSES = 4, /* applies class weights itself, so they only count in the mean's divisor */

    /* Element kernels */
    ELEMENTWISE = 8,
    NO_GRADIENT = 16,
    ADJUSTABLE = 32,    /* by z or by label smoothing */
    BINARY_TARGET = 64, /* y is often int64, so that is worth a way to read it in place */
} kernel_traits;

struct worker; /* the engine's; formulas cannot look inside */

typedef struct {
    const char *name, *option_names;
    void (*run_tile)(struct worker *);
    kernel_traits traits;
} kernel;

enum { MAX_KERNELS = 128 };
static const kernel *KERNELS[MAX_KERNELS];

/* Lists a kernel when the library loads, at the same index in every build. */
#define DEFINE_KERNEL(name, traits, options)                                                       \
    static const kernel name##_kernel = {#name, options##_names, name##_tile, traits};             \
    enum { name##_index = __COUNTER__ };                                                           \
    _Static_assert((int)name##_index < (int)MAX_KERNELS, "raise MAX_KERNELS");                     \
    __attribute__((constructor)) static void list_##name(void) {                                   \
        KERNELS[name##_index] = &name##_kernel;                                                    \
    }
