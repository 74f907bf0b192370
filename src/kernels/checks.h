/* Kernels that only look at labels and weights. */
#pragma once
#include "../formula/element.h"
#include "../formula/row.h"

/* The engine checks them and finds the mean's divisor, which a gradient needs in advance. */
ROW_KERNEL(weigh, READS_LABEL_ONLY, no_options) { return (void)b, ZERO; }

ELEMENT_KERNEL(check_weights, CHEAP | NO_GRADIENT, no_options) {
    return (outcome){.bad = ~is_weight(at.x)};
}
