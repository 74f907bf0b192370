/* Buffers what a tile has per sample: labels and weights, checked on the way. Afterwards a sample
 * that does not count has weight 0 and label -1. */
#pragma once
#include "../memory/gather.h"
#include "worker.h"

INLINE mask is_label(vec x, vec width) {
    const real rounder = (word)1 << MANTISSA_BITS; /* nearest_whole has half the range */
    return equal((vabs(x) + rounder) - rounder, x) & less(x, width);
}

INLINE void check_samples(worker *w, int rows, bool has_weights, bool has_labels) {
    const fl_job *job = w->plan->job;
    const vec scale = splat(job->weight_scale), ignored = splat(job->ignore_index);
    const vec width = splat(w->plan->width);
    real *labels = w->labels, *weights = w->buffers[FL_WEIGHT];
    mask bad = NO_LANES;
    for (int i = 0; i < rows; i += LANES) {
        vec weight = has_weights ? load(weights + i) : ONE;
        if (RARELY(rows - i < LANES)) weight = keep(first_lanes(rows - i), weight);
        if (has_weights) bad |= ~is_weight(weight);
        weight *= scale;
        if (has_labels) {
            vec label = load(labels + i);
            mask counts = differs(weight, ZERO) & differs(label, ignored);
            mask valid = is_label(label, width);
            bad |= counts & ~valid;
            store(labels + i, choose(counts & valid, label, -ONE));
            weight = keep(counts & valid, weight);
        }
        store(weights + i, weight);
    }
    w->is_bad |= any(bad);
}

/* Returns each sample's weight times the weight of its class. */
INLINE const real *weigh_by_class(worker *w) {
    real *of_class = w->picks[FL_X];
    real *product = w->plan->kernel->traits & WEIGHS_CLASSES ? of_class : w->weights;
    gather(&w->plan->operands[FL_Z], w->first_row, w->rows, w->labels, of_class);
    for (int i = 0; i < w->rows; i += LANES) {
        const vec a = load(w->weights + i), b = load(of_class + i);
        /* A sample whose product underflows still counts. */
        store(product + i, keep(less(ZERO, vmin(a, b)), vmax(a * b, splat(REAL_TRUE_MIN))));
    }
    return product;
}

INLINE void buffer_per_sample(worker *w, int role, real *buffer) {
    const operand *array = &w->plan->operands[role];
    stream *s = &w->view.streams[role];
    move_samples(array, w->first_row, w->rows, buffer);
    s->ahead_row_step = sample_stride(array);
    s->ahead = (uintptr_t)array->data + run_at(&array->samples, w->first_row, 1).offset +
               2 * w->rows * sample_stride(array);
}

/* Asks for the labels or weights that a later tile will need for these LANES rows. */
INLINE void prefetch_samples(const stream *s, int64_t first) {
    if (!s->ahead_row_step) return;
    prefetch(s->ahead + first * s->ahead_row_step);
    if (LANES > 8) prefetch(s->ahead + (first + 8) * s->ahead_row_step);
}

INLINE void buffer_samples(worker *w) {
    const plan *p = w->plan;
    const bool has_weights = has_role(p->job, FL_WEIGHT), has_labels = p->settings.has_labels;
    w->weights = is_weighted(p) ? w->buffers[FL_WEIGHT] : NULL;
    if (!w->weights) return;

    if (has_weights) buffer_per_sample(w, FL_WEIGHT, w->weights);
    if (has_labels) buffer_per_sample(w, FL_LABEL, w->labels);
    if (has_labels && !has_weights) /* the usual case gets a loop without tests */
        check_samples(w, w->rows, false, true);
    else
        check_samples(w, w->rows, has_weights, has_labels);
    const real *in_divisor = has_labels && has_role(p->job, FL_Z) ? weigh_by_class(w) : w->weights;
    add_to(&w->total_weight, sum_of_tile(in_divisor, w->rows));
}
