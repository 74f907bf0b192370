/* Combines the totals of a reduction: of two parts, of many parts, and of a vector's lanes. */
#pragma once
#include "../formula/fold.h"
#include "sum.h"

INLINE bool has_sum(folds f) { return __builtin_strchr(f.kinds, '+'); }

INLINE vec empty_total(char kind) { return splat(kind == '>' ? -INF : kind == '<' ? INF : -0.0); }

INLINE void clear_totals(folds f, vec *totals) {
    UNROLLED(t, f.count) totals[t] = empty_total(f.kinds[t]);
}

INLINE vec fold(char kind, vec a, vec b) {
    return kind == '+' ? a + b : kind == '<' ? vmin(a, b) : vmax(a, b);
}

/* Swapping the two sides changes no bit. */
INLINE void fold_totals(folds f, vec *into, const vec *others) {
    vec smaller = ZERO;
    UNROLLED(t, f.count) {
        if (f.kinds[t] == '^') smaller = vmin(into[t], others[t]);
        into[t] = fold(f.kinds[t], into[t], others[t]);
        if (t > 0 && f.kinds[t - 1] == '^') into[t] += smaller;
    }
}

/* Totals whose sums are compensated, for any number of parts. */
typedef running_sum running_totals[MAX_TOTALS];

INLINE void clear_running(folds f, running_sum *totals) {
    for (int t = 0; t < f.count; t++) totals[t] = (running_sum){empty_total(f.kinds[t]), ZERO};
}

INLINE void fold_running(folds f, running_sum *totals, const vec *part) {
    UNROLLED(t, f.count) {
        if (f.kinds[t] == '^') add_to(&totals[t + 1], vmin(totals[t].sum, part[t]));
        if (f.kinds[t] == '+')
            add_to(&totals[t], part[t]);
        else
            totals[t].sum = fold(f.kinds[t], totals[t].sum, part[t]);
    }
}

INLINE void values_of(folds f, const running_sum *totals, vec *values) {
    for (int t = 0; t < f.count; t++) values[t] = value_of(totals[t]);
}

/* Folds the lanes of rows[t][r] into lane r of totals[t]. Each step merges two rows, which so share
 * its shuffle. */
INLINE void fold_lanes_by(folds f, vec (*rows)[LANES], int count, vec *totals) {
    vec merged[LANES][2];
    UNROLLED(r, LANES) {
        UNROLLED(t, f.count) merged[r][t] = r < count ? rows[t][r] : ONE;
    }
    HALVING(half, LANES) {
        const mask upper = lanes_with_bit(half);
        UNROLLED(r, half) {
            if (r >= count) continue;
            vec swapped[2];
            UNROLLED(t, f.count) {
                const vec a = merged[r][t], b = merged[r + half][t];
                merged[r][t] = choose(upper, b, a),
                swapped[t] = swap_lanes(choose(upper, a, b), half);
            }
            fold_totals(f, merged[r], swapped);
        }
    }
    UNROLLED(t, f.count) totals[t] = merged[0][t];
}

INLINE void fold_lanes_of(char kind, vec (*rows)[LANES], int count, vec *totals) {
    if (kind == '+') fold_lanes_by(FOLDS("+"), rows, count, totals);
    if (kind == '>') fold_lanes_by(FOLDS(">"), rows, count, totals);
    if (kind == '<') fold_lanes_by(FOLDS("<"), rows, count, totals);
    if (kind == '^') fold_lanes_by(FOLDS("^+"), rows, count, totals);
}

/* Too long to repeat in every pass. */
__attribute__((noinline)) static void fold_many_lanes(char kind, vec (*rows)[LANES], int count,
                                                      vec *totals) {
    count == LANES ? fold_lanes_of(kind, rows, LANES, totals)
                   : fold_lanes_of(kind, rows, count, totals);
}

INLINE void fold_lanes(folds f, vec (*rows)[LANES], int count, vec *totals) {
    UNROLLED(t, f.count) {
        if (t > 0 && f.kinds[t - 1] == '^') continue;
        count == 1 ? fold_lanes_of(f.kinds[t], rows + t, 1, totals + t)
                   : fold_many_lanes(f.kinds[t], rows + t, count, totals + t);
    }
}
