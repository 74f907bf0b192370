/* The error budget, from the promises of docs/api.md down to exp, log and the sums.
 * tools/check_math.c measures the functions against these bounds, and adds them up.
 *
 * The tightest promise is on a tiny loss, which is a sum of terms exp((x - shift) / T). A loss at
 * the promise's floor has the gap WIDEST_GAP, and the relative error of at most
 *
 *     WIDEST_GAP * ROUNDOFF         from rounding x - shift
 *   + WIDEST_GAP * RATE_ERROR       from the rounding of log2(e) / T
 *   + QUICK_EXP_ERROR               from the polynomial
 *   + LONGEST_CHAIN * ROUNDOFF / 2  from the sum, whose partial sums are half of it on average
 *   + LOG_ERROR.
 *
 * The gap's two terms take most of that, so the polynomial is the shortest that stays near an ULP.
 * One term fewer has 30 times the error (float64: 60), which alone would break MEAN_PROMISE.
 * The elementwise drop-ins keep the full exp, since their originals are within a few ULP. */
#pragma once
#include "../simd/vector.h"

#define ROUNDOFF (REAL_EPSILON / 2.0)
#define VALUE_PROMISE BY_PRECISION(1e-5, 1e-13)
#define MEAN_PROMISE BY_PRECISION(1e-6, 1e-14)
#define WIDEST_GAP BY_PRECISION(69.1, 667.8) /* -log 1e-30, and -log 1e-290 */
#define LONGEST_CHAIN 24                     /* plain additions, with those that join the lanes */

#define RATE_ERROR                                                                                 \
    BY_PRECISION(ROUNDOFF, 0) /* float64 has room for no more than the gap's rounding */
#define QUICK_EXP_ERROR BY_PRECISION(2.5e-7, 5e-16)
#define EXP_ERROR (4 * ROUNDOFF)
#define LOG_ERROR (4 * ROUNDOFF)
