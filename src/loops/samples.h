/* Stages what a tile has per sample: labels and weights, checked on the way. Afterwards a sample
 * that does not count has weight 0 and label -1. */
#pragma once
#include "worker.h"

INLINE void fill(real *tile, int count, real value) {
    for (int i = 0; i < count; i += LANES) store(tile + i, splat(value));
}

INLINE void check_weights(worker *w) {
    const real scale = w->plan->job->weight_scale;
    mask good = equal(ZERO, ZERO);
    for (int i = 0; i < w->rows; i += LANES) {
        vec weight = load(w->weights + i);
        good &= at_most(ZERO, weight) & less(weight, splat(INF));
        store(w->weights + i, weight * scale);
    }
    w->is_bad |= any(~good);
}

INLINE void check_labels(worker *w) {
    const real rounder = (word)1 << MANTISSA_BITS;
    const vec ignored = splat(w->plan->job->ignore_index), width = splat(w->plan->width);
    real *labels = w->labels, *weights = w->weights;
    mask bad = less(ZERO, ZERO);
    for (int i = 0, rows = w->rows; i < rows; i += LANES) {
        vec label = load(labels + i), weight = load(weights + i);
        mask counts = differs(weight, ZERO) & differs(label, ignored);
        mask valid = equal((vabs(label) + rounder) - rounder, label) & less(label, width);
        bad |= counts & ~valid;
        store(labels + i, choose(counts & valid, label, -ONE));
        store(weights + i, keep(counts & valid, weight));
    }
    w->is_bad |= any(bad);
}

INLINE void add_weights(worker *w, const real *weights) {
    for (int i = 0, rows = w->rows; i < rows;) {
        vec chain = ZERO;
        for (int end = min_of(rows, i + CHAIN * LANES); i < end; i += LANES)
            chain += load(weights + i);
        add_to(&w->total_weight, chain);
    }
}

/* Returns each sample's weight times the weight of its class. */
INLINE const real *weigh_by_class(worker *w) {
    real *of_class = w->picks[FL_X];
    real *product = w->plan->kernel->traits & WEIGHS_CLASSES ? of_class : w->weights;
    gather(&w->plan->operands[FL_Z], w->first_row, w->rows, w->labels, of_class);
    for (int i = 0; i < w->rows; i += LANES)
        store(product + i, times_or_zero(load(w->weights + i), load(of_class + i)));
    return product;
}

INLINE void stage_per_sample(worker *w, int role, real *tile) {
    const operand *array = &w->plan->operands[role];
    move_samples(array, w->first_row, w->rows, tile);
    w->samples_ahead[role - FL_LABEL].step = sample_stride(array);
    w->samples_ahead[role - FL_LABEL].at = (uintptr_t)array->data +
                                           run_at(&array->samples, w->first_row, 1).offset +
                                           2 * w->rows * sample_stride(array);
}

INLINE void stage_samples(worker *w) {
    const plan *p = w->plan;
    const fl_job *job = p->job;
    w->weights = p->is_weighted ? w->weight_tile : NULL;
    if (!p->is_weighted) return;

    if (has_role(job, FL_WEIGHT))
        stage_per_sample(w, FL_WEIGHT, w->weights);
    else
        fill(w->weights, w->rows, job->weight_scale);
    store(w->weights + w->rows, ZERO);
    if (has_role(job, FL_WEIGHT)) check_weights(w);

    const real *in_divisor = w->weights;
    if (has_role(job, FL_LABEL)) {
        stage_per_sample(w, FL_LABEL, w->labels);
        check_labels(w);
        if (has_role(job, FL_Z)) in_divisor = weigh_by_class(w);
    }
    add_weights(w, in_divisor);
}
