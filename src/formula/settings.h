/* A job's options as formulas see them. */
#pragma once
#include "../fastloss.h"
#include "../math/exp.h"

typedef struct {
    real options[FL_MAX_OPTIONS];        /* the kernel's own; see OPTIONS */
    precise order, order_less_one, root; /* an exponent p, p - 1 and 1 / p */
    real temperature, coldness;          /* T and 1 / T */
    exp_rate rate;
    real sharp, spread; /* a smoothed target is sharp * target + spread */
    real width;
    bool has_y, has_labels, has_output, gradient_of_y;
    bool is_adjusted; /* by z or by label smoothing */
    bool recalls;     /* see KEEPS in row.h */
} settings;

/* Names a kernel's own options. After OPTIONS(huber_options, delta), Python gives "delta" by
 * name, and a formula reads huber_options(set).delta. */
#define OPTIONS(name, ...)                                                                         \
    typedef struct {                                                                               \
        real __VA_ARGS__;                                                                          \
    } name##_values;                                                                               \
    _Static_assert(sizeof(name##_values) <= FL_MAX_OPTIONS * sizeof(real), "too many options");    \
    static const char name##_names[] = #__VA_ARGS__;                                               \
    INLINE name##_values name(const settings *set) { return *(const name##_values *)set->options; }

static const char no_options_names[] = "";

INLINE settings settings_of(const fl_job *job, int64_t width) {
    const double order = job->order, less_one = order - 1;
    settings set = {
        .order = {order, order - (real)order},
        .order_less_one = {less_one, (less_one - (real)less_one) + (order - (less_one + 1))},
        .root = precise_quotient(1, 0, order),
        .temperature = job->temperature,
        .coldness = 1 / job->temperature,
        .rate = exp_rate_at(job->temperature),
        .sharp = 1 - job->smoothing,
        .spread = job->smoothing / (job->class_axes ? width : 2),
        .width = width,
        .has_y = has_role(job, FL_Y),
        .has_labels = has_role(job, FL_LABEL),
        .has_output = has_role(job, FL_OUT),
        .gradient_of_y = job->gradient_of == FL_Y,
        .is_adjusted = job->smoothing || has_role(job, FL_Z),
    };
    UNROLLED(i, FL_MAX_OPTIONS) set.options[i] = job->options[i];
    return set;
}
