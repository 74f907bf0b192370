/* Cross-entropy from log-probabilities. */
#pragma once
#include "../formula/row.h"

typedef struct {
    vec label, value;
} one_hot;

MAP(write_one_hot, 0, one_hot) { return keep(is_at(at, given.label), given.value); }

/* -x[label] */
ROW_KERNEL(nll, READS_LABEL_ONLY, no_options) {
    vec loss = 0 - picked(b, FL_X);
    if (set->has_output) write_one_hot(b, (one_hot){b->label, -b->weight});
    return loss;
}

REDUCTION(target_dot, READS_X | READS_Y | READS_Z | MAIN_PASS, nothing, "+<", sum, lowest_target) {
    vec target = at.y * at.z;
    total->sum = add_if(differs(target, ZERO) | is_nan(at.x), total->sum, target * at.x);
    total->lowest_target = vmin(at.y, total->lowest_target);
}

MAP(write_scaled_target, READS_Y | READS_Z, vec) { return at.y * at.z * given; }

/* -sum target x */
ROW_KERNEL(soft_nll, CHEAP, no_options) {
    target_dot_totals sums = target_dot(b, (nothing){});
    reject(b, less(sums.lowest_target, ZERO));
    if (set->has_output) write_scaled_target(b, -b->weight);
    return 0 - sums.sum;
}
