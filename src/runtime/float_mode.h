/* Each thread has its own rounding and flush-to-zero mode, which other libraries change.
 * Kernels run in the IEEE default and put back what they found. */
#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
typedef unsigned float_mode;
enum { DEFAULT_MXCSR = 0x1f80, MXCSR_FLAGS = 0x3f };

/* Writing the register stalls the pipeline, so only write a mode that differs. */
static inline void restore_float_mode(float_mode mode) {
    if ((_mm_getcsr() ^ mode) & ~MXCSR_FLAGS) _mm_setcsr(mode);
}

static inline float_mode enter_default_float_mode(void) {
    float_mode found = _mm_getcsr();
    if ((found & ~MXCSR_FLAGS) != DEFAULT_MXCSR) _mm_setcsr(DEFAULT_MXCSR);
    return found;
}
#else
#include <fenv.h>
typedef fenv_t float_mode;

static inline void restore_float_mode(float_mode mode) { fesetenv(&mode); }

static inline float_mode enter_default_float_mode(void) {
    float_mode found;
    fegetenv(&found);
    fesetenv(FE_DFL_ENV);
    return found;
}
#endif
