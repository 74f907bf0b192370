/* Cross-entropy from rows of probabilities. */
#pragma once
#include "probabilities.h"

/* The cap on a class's surprise: -log of the floor under the probabilities. A capped class has no
 * gradient. */
OPTIONS(capping, cap)

typedef struct {
    vec label, at_label, elsewhere;
} two_slopes;

MAP(write_two_slopes, 0, two_slopes) {
    return choose(is_at(at, given.label), given.at_label, given.elsewhere);
}

/* -log(x[label] / sum x) */
ROW_KERNEL(cross_entropy_with_probs, CHEAP, capping) {
    vec target = picked(b, FL_X), others;
    mass row = mass_beside(b, target, &others);
    vec loss = surprise(row, target) + sum_error(row.sum, target * row.scale, others);
    if (set->has_output) {
        vec weight = keep(not_less(splat(capping(set).cap), loss), b->weight);
        write_two_slopes(
            b,
            (two_slopes){b->label, keep(differs(weight, ZERO), -others / row.sum * weight / target),
                         weight / row.sum * row.scale});
    }
    return vmin(splat(capping(set).cap), vmax(ZERO, loss));
}

REDUCTION(target_surprise, READS_X | READS_Y | READS_Z | MAIN_PASS, mass, "++++<", sum, uncapped,
          major, minor, lowest_target) {
    vec target = at.y * at.z, cap = splat(capping(set).cap);
    vec cost = surprise(given, choose(equal(target, ZERO), ONE, at.x));
    total->sum = mul_add(target, vmin(cap, cost), total->sum);
    total->uncapped = add_if(not_less(cap, cost), total->uncapped, target);
    add_by_size(&total->major, &total->minor, at.x * given.scale, given.sum);
    total->lowest_target = vmin(at.y, total->lowest_target);
}

typedef struct {
    mass row;
    vec through_sum, weight;
} probability_slope;

MAP(write_probability_slope, READS_X | READS_Y | READS_Z, probability_slope) {
    vec target = at.y * at.z;
    if (capping(set).cap < INF)
        target = keep(not_less(splat(capping(set).cap), surprise(given.row, at.x)), target);
    return given.through_sum - keep(differs(target, ZERO), target * given.weight / at.x);
}

/* -sum target log(x / sum x) */
ROW_KERNEL(soft_cross_entropy_with_probs, 0, capping) {
    mass row = row_mass(b);
    target_surprise_totals sums = target_surprise(b, row);
    reject(b, less(sums.lowest_target, ZERO));
    if (set->has_output)
        write_probability_slope(
            b,
            (probability_slope){row, sums.uncapped * b->weight / row.sum * row.scale, b->weight});
    return vmax(ZERO, sums.sum + sums.uncapped * sum_error(row.sum, sums.major, sums.minor));
}

REDUCTION(range_and_sum, READS_X | MAIN_PASS, nothing, "+<>", sum, lowest, highest) {
    total->sum += at.x;
    total->lowest = vmin(at.x, total->lowest);
    total->highest = vmax(at.x, total->highest);
}

OPTIONS(log_loss_options, eps, tolerance)

/* -log x[label] with x clipped to [eps, 1 - eps], for rows that are distributions already: those
 * that are not, to within the tolerance, are rejected. */
ROW_KERNEL(clipped_log_loss, CHEAP, log_loss_options) {
    range_and_sum_totals row = range_and_sum(b, (nothing){});
    reject(b, less(row.lowest, ZERO) | less(ONE, row.highest) |
                  not_less(vabs(row.sum - 1), splat(log_loss_options(set).tolerance)));
    vec floor = splat(log_loss_options(set).eps);
    return -vlog(vmin(vmax(picked(b, FL_X), floor), 1 - floor));
}
