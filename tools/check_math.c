/* Measures the vector exp and log against the C library in a wider type: on every float32, or on
 * 2^28 float64 values spread over all bit patterns. check_math.py builds and runs it. */
#include <math.h>
#include <stdio.h>

#include "../src/math/exp.h"
#include "../src/math/log.h"

typedef BY_PRECISION(double, long double) wide;

static double ulps(real found, wide exact) {
    if (!isfinite(exact) || exact == 0)
        return found == exact || (isnan(found) && isnan(exact)) ? 0 : INFINITY;
    int exponent;
    BY_PRECISION(frexp, frexpl)(exact, &exponent);
    double error = fabsl(BY_PRECISION(ldexp, ldexpl)(found - exact, MANTISSA_BITS + 1 - exponent));
    return isnan(error) ? INFINITY : error;
}

static double exp_error(real x, real found) {
    if (x > BY_PRECISION(88, 709)) return 0; /* outside its domain */
    if (x < exp_rate_at(1).lowest) return found == 0 ? 0 : INFINITY;
    return ulps(found, BY_PRECISION(exp, expl)(x));
}

int main(void) {
    const uint64_t count = 1ull << BY_PRECISION(32, 28);
    double worst_exp = 0, worst_log = 0;
#pragma omp parallel for schedule(dynamic, 1 << 16) reduction(max : worst_exp, worst_log)
    for (uint64_t first = 0; first < count; first += LANES) {
        uvec bits;
        for (int i = 0; i < LANES; i++) bits[i] = (first + i) * BY_PRECISION(1, 0x9e3779b97f4a7c15);
        vec x = (vec)bits, exps = vexp(x), logs = vlog(x);
        for (int i = 0; i < LANES; i++) {
            wide exact_log = x[i] < 0 ? NAN : BY_PRECISION(log, logl)(x[i]);
            worst_exp = fmax(worst_exp, exp_error(x[i], exps[i]));
            worst_log = fmax(worst_log, ulps(logs[i], exact_log));
        }
    }
    printf("exp %.2f ULP, log %.2f ULP\n", worst_exp, worst_log);
    return worst_exp > 2 || worst_log > 2;
}
