/* All that an elementwise formula may use. Each element is a sample.
 *
 *   ELEMENT_KERNEL(name, traits, options) { return (outcome){value, gradient, bad}; }
 *
 * The formula sees `at` and `set`. The compiler drops the gradient from loops that ignore it. */
#pragma once
#include "kernel.h"

typedef struct {
    vec x, y, z;      /* y is 0 and z is 1 where the job has none */
    vec weight;       /* a factor of the gradient, to apply before that can overflow */
    bool is_thorough; /* see `unfinished` */
} element;

typedef struct {
    vec value, gradient;
    mask bad;        /* lanes outside the formula's domain */
    mask unfinished; /* lanes that need the formula again, with at.is_thorough set */
} outcome;

typedef outcome element_formula(element at, const settings *set);

INLINE void run_elements(struct worker *w, element_formula *formula, kernel_traits traits);

#define ELEMENT_KERNEL(name, traits, options)                                                      \
    INLINE outcome name##_formula(element at, const settings *set);                                \
    static void name##_tile(struct worker *w) { run_elements(w, name##_formula, traits); }         \
    DEFINE_KERNEL(name, ELEMENTWISE | (traits), options)                                           \
    INLINE outcome name##_formula(element at, const settings *set __attribute__((unused)))
