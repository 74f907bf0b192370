/* Rows of probabilities or counts, which are divided by their sum. */
#pragma once
#include "../formula/row.h"
#include "../math/log.h"

/* The sum of a row times scale = 2^exponent, which is 1 unless the sum would be out of range.
 * The sum is NaN for a row that has none to divide by. */
typedef struct {
    vec sum, scale, exponent;
} mass;

enum { RESCALE_EXPONENT = BY_PRECISION(90, 700) };
#define RESCALE BY_PRECISION(0x1p90f, 0x1p700)
/* The quotient of two moderate sums is in range. */
#define MODERATE BY_PRECISION(0x1p60f, 0x1p400)

/* With a margin, so that rescale() agrees however the sum was rounded. */
INLINE mask is_moderate(vec sum) {
    return less(splat(2 / MODERATE), sum) & less(sum, splat(MODERATE / 2));
}

/* Chooses the scale for a row whose plain sum is known, and says whether it must be summed again.
 */
INLINE bool rescale(batch *b, mass *row) {
    mask small = less(ZERO, row->sum) & less(row->sum, splat(1 / MODERATE));
    mask large = less(splat(MODERATE), row->sum);
    row->scale = choose(small, splat(RESCALE), choose(large, splat(1 / RESCALE), ONE));
    row->exponent = keep(small, splat(RESCALE_EXPONENT)) - keep(large, splat(RESCALE_EXPONENT));
    return any_live(b, small | large);
}

INLINE vec usable_sum(vec sum) {
    return choose(less(ZERO, sum) & is_finite(sum), sum, splat(NOT_A_NUMBER));
}

REDUCTION(sum_except, READS_X | MAIN_PASS, vec, "+<", sum, lowest) {
    total->sum = add_if(is_beside(at, given), total->sum, at.x);
    total->lowest = vmin(at.x, total->lowest);
}

typedef struct {
    vec scale, left_out;
} scaled_others;

REDUCTION(scaled_sum_except, READS_X, scaled_others, "+", sum) {
    total->sum = add_if(is_beside(at, given.left_out), total->sum, at.x * given.scale);
}

/* The mass of rows whose value at the label is known, and the scaled sum of the others. */
INLINE mass mass_beside(batch *b, vec at_label, vec *others) {
    sum_except_totals sums = sum_except(b, b->label);
    reject(b, less(sums.lowest, ZERO));
    *others = sums.sum;
    mass row = {.sum = *others + at_label};
    if (rescale(b, &row)) {
        vec scaled = scaled_sum_except(b, (scaled_others){row.scale, b->label}).sum;
        *others = choose(equal(row.scale, ONE), *others, scaled);
        row.sum = *others + at_label * row.scale;
    }
    row.sum = usable_sum(row.sum);
    return row;
}

INLINE mass row_mass(batch *b) {
    vec others;
    return mass_beside(b, ZERO, &others);
}

/* -log(x / sum x) */
INLINE vec surprise(mass row, vec x) {
    split_log ratio = split_log_ratio(row.sum, x);
    ratio.exponent -= row.exponent;
    return join_log(ratio);
}

/* Where one class holds nearly everything, the sum's rounding is most of that class's surprise.
 * Summing it apart from the rest recovers what was lost. */
INLINE void add_by_size(vec *major, vec *minor, vec scaled, vec sum) {
    mask is_major = less(sum * HALF, scaled);
    *major = add_if(is_major, *major, scaled);
    *minor = add_if(~is_major, *minor, scaled);
}

/* What to add to a surprise for the rounding of the row's sum. */
INLINE vec sum_error(vec sum, vec major, vec minor) { return ((major - sum) + minor) / sum; }
