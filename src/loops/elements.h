/* What an elementwise formula is written in. Each element is a sample, a NARROW row of one class.
 *
 *   ELEMENT_KERNEL(name, traits) { return (outcome){value, gradient, bad}; }
 *
 * The formula sees `at` and `set`. The compiler drops the gradient from loops that ignore it. */
#pragma once
#include "strip.h"

typedef struct {
    vec value, gradient;
    mask bad; /* lanes outside the formula's domain */
} outcome;

typedef outcome element_formula(item at, const settings *set);

typedef enum { SUM_ONLY, VALUES, WITH_GRADIENT } element_outputs;

INLINE void each_element(worker *w, element_formula *formula, element_outputs outputs) {
    const plan *p = w->plan;
    const settings set = p->settings;
    const strip s = strip_of(&w->window, READS_X | MAY_READ_Y | READS_Z, false, true);
    const real gradient_scale = p->job->gradient_scale, *weights = w->weights;
    const int64_t rows = w->rows;
    int64_t row_step[STREAMS];
    UNROLLED(role, STREAMS)
        row_step[role] = s.at[role] ? w->window.streams[role].ahead_batch_step / LANES : 0;
    char *results = w->first_result;

    running_sum total = {ZERO, ZERO};
    mask bad = less(ZERO, ZERO);
    for (int64_t i = 0; i < rows;) {
        vec chain = ZERO;
        for (int64_t end = min_of(rows, i + CHAIN * LANES); i < end; i += LANES) {
            vec values[FL_OUT] = {ZERO, ZERO, ONE};
            UNROLLED(role, FL_OUT) {
                if (role != FL_X && !s.at[role]) continue;
                __builtin_prefetch((void *)(s.ahead[role] + i * row_step[role]));
                values[role] = in_register(load(s.at[role] + i * sizeof(real)));
            }
            outcome result =
                formula((item){.x = values[FL_X], .y = values[FL_Y], .z = values[FL_Z]}, &set);
            if (outputs != SUM_ONLY && (weights || RARELY(rows - i < LANES))) {
                prefetch_samples(w, FL_WEIGHT, i);
                vec weight = weights ? load(weights + i) : keep(first_lanes(rows - i), ONE);
                result.value = times_or_zero(weight, result.value);
                result.gradient = times_or_zero(weight * gradient_scale, result.gradient);
                result.bad &= differs(weight, ZERO);
            } else {
                result.gradient *= gradient_scale;
            }
            if (outputs != SUM_ONLY && results) store(results + i * sizeof(real), result.value);
            if (outputs == WITH_GRADIENT) store(s.at[FL_OUT] + i * sizeof(real), result.gradient);
            chain += result.value;
            bad |= result.bad;
        }
        add_to(&total, chain);
    }
    w->tile_total = value_of(total);
    w->tile_is_bad = any(bad);
}

#define ELEMENT_KERNEL(name, TRAITS)                                                               \
    INLINE outcome name##_formula(item at, const settings *set);                                   \
    static void name##_tile(worker *w) {                                                           \
        if (w->plan->settings.has_output)                                                          \
            each_element(w, name##_formula, WITH_GRADIENT);                                        \
        else if (w->weights || w->results[0] || w->rows % LANES)                                   \
            each_element(w, name##_formula, VALUES);                                               \
        else                                                                                       \
            each_element(w, name##_formula, SUM_ONLY);                                             \
    }                                                                                              \
    static const kernel name##_kernel = {#name, name##_tile, ELEMENTWISE | (TRAITS)};              \
    INLINE outcome name##_formula(item at, const settings *set __attribute__((unused)))
