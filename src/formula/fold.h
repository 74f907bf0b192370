/* How the parts of a reduction combine. A string has a character per total, and the reduction's
 * step must treat the total in the same way:
 *
 *   +   a sum
 *   >   a maximum
 *   <   a minimum
 *   ^   the largest of terms that are not negative; the next total is the sum of the others */
#pragma once
#include "../simd/vector.h"

enum { MAX_TOTALS = 8 };

typedef struct {
    const char *kinds;
    int count;
} folds;

#define FOLDS(kinds) ((folds){kinds, sizeof kinds - 1})

/* Adds a term to a '^' total and its sum, which is where a NaN goes. */
INLINE void add_beside_largest(vec *largest, vec *others, vec term) {
    *others += vmin(*largest, term);
    *largest = vmax(term, *largest);
}
