/* Holds exp and log to src/math/budget.h, against the C library in a wider type: on every float32,
 * or on 2^26 float64 values spread over all bit patterns. check_math.py builds and runs it. */
#include <math.h>
#include <stdio.h>

#include "../src/math/budget.h"
#include "../src/math/exp.h"
#include "../src/math/log.h"

typedef BY_PRECISION(double, long double) wide;

static double relative_error(real found, wide exact) {
    if (!isfinite(exact) || exact == 0)
        return found == exact || (isnan(found) && isnan(exact)) ? 0 : INFINITY;
    const double error = fabs((double)((found - exact) / exact));
    return isnan(error) ? INFINITY : error;
}

static double exp_error(real x, real found, wide exact) {
    if (x > BY_PRECISION(88, 709)) return 0; /* outside its domain */
    if (x <= BY_PRECISION(-89, -709)) return found == 0 ? 0 : INFINITY;
    if (exact < 1.01 * REAL_MIN) return found <= 1.02 * REAL_MIN ? 0 : INFINITY;
    return relative_error(found, exact);
}

int main(void) {
    const uint64_t count = 1ull << BY_PRECISION(32, 26);
    const exp_rate rate = exp_rate_at(1);
    /* The budget counts the rate's rounding apart. */
    const wide quick_rate = BY_PRECISION(rate.to_base2.high * M_LN2, 1);
    double worst_exp = 0, worst_quick = 0, worst_log = 0;
#pragma omp parallel for schedule(dynamic, 1 << 16)                                                \
    reduction(max : worst_exp, worst_quick, worst_log)
    for (uint64_t first = 0; first < count; first += LANES) {
        uvec bits;
        for (int i = 0; i < LANES; i++) bits[i] = (first + i) * BY_PRECISION(1, 0x9e3779b97f4a7c15);
        const vec x = (vec)bits, exps = vexp(x), logs = vlog(x);
        const vec quick = exp_with(x, rate, QUICK | MAY_OVERFLOW);
        for (int i = 0; i < LANES; i++) {
            const wide exact_log = x[i] < 0 ? NAN : BY_PRECISION(log, logl)(x[i]);
            const wide inside = x[i] < -800 ? -800 : x[i] > 710 ? 710 : x[i];
            worst_exp = fmax(worst_exp, exp_error(x[i], exps[i], BY_PRECISION(exp, expl)(inside)));
            worst_quick =
                fmax(worst_quick,
                     exp_error(x[i], quick[i], BY_PRECISION(exp, expl)(inside * quick_rate)));
            worst_log = fmax(worst_log, relative_error(logs[i], exact_log));
        }
    }
    const double of_any_gap = QUICK_EXP_ERROR + LOG_ERROR;
    const double of_tiny_loss =
        WIDEST_GAP * (ROUNDOFF + RATE_ERROR) + LONGEST_CHAIN * ROUNDOFF / 2 + of_any_gap;
    printf("exp %.2g, quick exp %.2g, log %.2g; a tiny loss is within %.2g\n", worst_exp,
           worst_quick, worst_log, of_tiny_loss);
    return worst_exp > EXP_ERROR || worst_quick > QUICK_EXP_ERROR || worst_log > LOG_ERROR ||
           of_tiny_loss > VALUE_PROMISE || of_any_gap > MEAN_PROMISE;
}
