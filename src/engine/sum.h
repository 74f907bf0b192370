/* Long sums that do not drift: a short chain of plain additions, then a compensated one. */
#pragma once
#include "tuning.h"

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

INLINE vec sum_of_chain(const real *tile, int count) {
    vec chain = ZERO;
    int i = 0;
    _Pragma("GCC unroll 4") for (; i + LANES <= count; i += LANES) chain += load(tile + i);
    return i < count ? chain + keep(first_lanes(count - i), load(tile + i)) : chain;
}

/* Lane by lane. */
INLINE vec sum_of_tile(const real *tile, int count) {
    if (count <= CHAIN * LANES) return sum_of_chain(tile, count);
    running_sum total = {ZERO, ZERO};
    for (; count > CHAIN * LANES; count -= CHAIN * LANES, tile += CHAIN * LANES)
        add_to(&total, sum_of_chain(tile, CHAIN * LANES));
    add_to(&total, sum_of_chain(tile, count));
    return value_of(total);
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
