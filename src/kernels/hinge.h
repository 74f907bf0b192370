/* Hinge losses. */
#pragma once
#include "../formula/element.h"
#include "../formula/row.h"

OPTIONS(hinge_options, margin, squared)

/* A mask, because a branch in so short a step would cost more than the step. */
INLINE mask is_squared(const settings *set) {
    return less(ZERO, splat(hinge_options(set).squared));
}

INLINE vec hinge_cost(vec excess, const settings *set) {
    return choose(is_squared(set), excess * excess, excess);
}

INLINE vec hinge_slope(vec excess, vec weight, const settings *set) {
    return choose(is_squared(set), excess * (2 * weight), sign(excess) * weight);
}

/* A target of 1 is positive; 0 and -1 are negative. */
ELEMENT_KERNEL(hinge, CHEAP | BINARY_TARGET, hinge_options) {
    vec side = choose(equal(at.y, ZERO), -ONE, at.y);
    vec excess = vmax(ZERO, mul_add(-side, at.x, splat(hinge_options(set).margin)));
    return (outcome){.value = hinge_cost(excess, set),
                     .gradient = -side * hinge_slope(excess, at.weight, set),
                     .bad = less(ZERO, vabs(mul_add(side, side, -ONE)))};
}

REDUCTION(find_label, READS_Y, nothing, "+++", label, ones, others) {
    mask is_one = equal(at.y, ONE);
    total->label = add_if(is_one, total->label, column_of(at));
    total->ones = add_if(is_one, total->ones, ONE);
    total->others = add_if(~is_one, total->others, vabs(at.y));
}

REDUCTION(value_at, READS_X, vec, "+", x) { total->x = add_if(is_at(at, given), total->x, at.x); }

typedef struct {
    vec label, score;
} target_class;

/* The target of each row, from its label or its one-hot row. */
INLINE target_class target_of(batch *b) {
    if (b->set->has_labels) return (target_class){b->label, picked(b, FL_X)};
    find_label_totals found = find_label(b, (nothing){});
    reject(b, less(ZERO, found.others) | (differs(found.ones, ONE) & ~is_nan(found.others)));
    return (target_class){found.label, value_at(b, found.label).x + found.others};
}

/* A masked target loses to every class that is not masked. */
INLINE target_class unmasked(target_class target) {
    return (target_class){target.label, vmax(splat(-REAL_MAX), target.score)};
}

INLINE vec with_masked_target(vec loss, target_class target) {
    loss = choose(equal(target.score, splat(-INF)), loss * INF, loss);
    return choose(is_nan(target.score), target.score, loss);
}

INLINE vec excess_over(vec x, vec score, const settings *set) {
    return vmax(ZERO, add_by_fma(x - score, splat(hinge_options(set).margin)));
}

INLINE vec excess_at(item at, target_class target, const settings *set) {
    return keep(is_beside(at, target.label), excess_over(at.x, target.score, set));
}

typedef struct {
    target_class target;
    vec lowest_counted, at_label, weight;
} hinge_gradient;

INLINE vec counted_slope(vec excess, hinge_gradient g, const settings *set) {
    return keep(not_less(excess, g.lowest_counted), hinge_slope(excess, g.weight, set));
}

REDUCTION(hinge_slopes, READS_X, hinge_gradient, "++", sum, count) {
    vec excess = excess_at(at, given.target, set);
    total->sum += counted_slope(excess, given, set);
    total->count = add_if(not_less(excess, given.lowest_counted), total->count, ONE);
}

MAP(write_hinge_slope, READS_X, hinge_gradient) {
    vec slope = counted_slope(excess_at(at, given.target, set), given, set);
    return choose(is_at(at, given.target.label), given.at_label, slope);
}

/* Terms from `lowest_counted` up have a slope. Those that tie for a maximum share it. */
INLINE void write_hinge_gradient(batch *b, target_class target, vec lowest_counted, bool shared) {
    hinge_gradient g = {target, lowest_counted, ZERO, b->weight};
    hinge_slopes_totals slopes = hinge_slopes(b, g);
    g.at_label = 0 - slopes.sum;
    if (shared) g.weight /= slopes.count, g.at_label /= slopes.count;
    write_hinge_slope(b, g);
}

REDUCTION(hinge_costs, READS_X | MAIN_PASS, target_class, "+", sum) {
    total->sum += hinge_cost(excess_at(at, given, set), set);
}

REDUCTION(every_excess, READS_X | MAIN_PASS, vec, "+", sum) {
    total->sum += excess_over(at.x, given, set);
}

/* Weston-Watkins: the sum over the other classes. */
ROW_KERNEL(hinge_sum, CHEAP, hinge_options) {
    target_class target = target_of(b);
    /* Adding the target's own term and taking it off again costs half as much as leaving it out.
     * It rounds as adding the margin does, but fails for a score that is not finite. */
    vec loss = splat(NOT_A_NUMBER);
    if (!hinge_options(set).squared)
        loss = every_excess(b, target.score).sum - excess_over(ZERO, ZERO, set);
    if (any_live(b, ~is_finite(loss))) {
        batch others = only(b, ~is_finite(loss));
        loss = choose(is_finite(loss), loss, hinge_costs(&others, unmasked(target)).sum);
    }
    if (set->has_output) write_hinge_gradient(b, unmasked(target), ZERO, false);
    return with_masked_target(loss, target);
}

REDUCTION(hinge_excesses, READS_X | MAIN_PASS, target_class, "+>", sum, highest) {
    vec excess = excess_at(at, given, set);
    total->sum += excess; /* only to carry NaN, which a maximum drops */
    total->highest = vmax(excess, total->highest);
}

/* Crammer-Singer: the largest of those terms. */
ROW_KERNEL(hinge_max, CHEAP, hinge_options) {
    target_class target = target_of(b);
    hinge_excesses_totals excess = hinge_excesses(b, unmasked(target));
    if (set->has_output) write_hinge_gradient(b, unmasked(target), excess.highest, true);
    vec loss = choose(is_nan(excess.sum), excess.sum, hinge_cost(excess.highest, set));
    return with_masked_target(loss, target);
}
