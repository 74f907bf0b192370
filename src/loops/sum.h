/* Long sums that do not drift: a short chain of plain additions, then a compensated one. */
#pragma once
#include "../simd/vector.h"

enum { CHAIN = 16 }; /* plain additions in a row */

typedef struct {
    vec sum, error;
} running_sum;

INLINE void add_to(running_sum *total, vec x) {
    vec sum = total->sum + x, absorbed = sum - total->sum;
    total->error += (total->sum - (sum - absorbed)) + (x - absorbed);
    total->sum = sum;
}

/* The error is NaN once the sum is infinite. */
INLINE vec value_of(running_sum total) {
    return add_if(is_finite(total.error), total.sum, total.error);
}

INLINE double sum_of_lanes(running_sum total) {
    vec value = value_of(total);
    double lanes[LANES];
    UNROLLED(i, LANES) lanes[i] = value[i];
    HALVING(half, LANES)
        UNROLLED(i, half) lanes[i] += lanes[i + half];
    return lanes[0];
}

static double pairwise_sum(const double *values, int count) {
    if (count < 2) return count ? values[0] : 0;
    return pairwise_sum(values, count / 2) + pairwise_sum(values + count / 2, count - count / 2);
}
