/* A job's options as formulas use them. */
#pragma once
#include "../fastloss.h"
#include "../math/exp.h"

typedef struct {
    real option[FL_MAX_OPTIONS];
    precise order, order_less_one, root; /* option[0] as an exponent p: p, p - 1 and 1 / p */
    real temperature, coldness;          /* T and 1 / T */
    exp_rate rate;
    real sharp, spread; /* a smoothed target is sharp * target + spread */
    real width;
    bool has_y, has_z, has_labels, has_output, gradient_of_y;
    bool is_adjusted; /* by z or by smoothing */
    bool recalls;     /* see KEEPS in strip.h */
} settings;

INLINE settings settings_of(const fl_job *job, int64_t width) {
    const double *option = job->options, order = option[0], less_one = order - 1;
    return (settings){
        .option = {option[0], option[1], option[2]},
        .order = {order, order - (real)order},
        .order_less_one = {less_one, (less_one - (real)less_one) + (order - (less_one + 1))},
        .root = precise_quotient(1, 0, order),
        .temperature = job->temperature,
        .coldness = 1 / job->temperature,
        .rate = exp_rate_at(job->temperature),
        .sharp = 1 - job->smoothing,
        .is_adjusted = job->smoothing || has_role(job, FL_Z),
        .spread = job->smoothing / (job->class_axes ? width : 2),
        .width = width,
        .has_y = has_role(job, FL_Y),
        .has_z = has_role(job, FL_Z),
        .has_labels = has_role(job, FL_LABEL),
        .has_output = has_role(job, FL_OUT),
        .gradient_of_y = job->gradient_of == FL_Y,
    };
}
