/* A set of array axes, walked as one flat index. */
#pragma once
#include "../fastloss.h"
#include "integers.h"

typedef struct {
    int count;
    struct {
        int64_t size, stride;
    } at[FL_MAX_AXES]; /* innermost first */
} axes;

INLINE void start_axes(axes *set, int64_t stride) {
    set->count = 1;
    set->at[0].size = 1;
    set->at[0].stride = stride;
}

/* Adds an outer axis, merging it with the last one where memory allows. */
INLINE void add_axis(axes *set, int64_t size, int64_t stride) {
    if (size == 1) return;
    int last = set->count - 1;
    if (set->at[last].size == 1) {
        set->at[last].size = size;
        set->at[last].stride = stride;
    } else if (stride == set->at[last].size * set->at[last].stride) {
        set->at[last].size *= size;
    } else {
        set->at[set->count].size = size;
        set->at[set->count++].stride = stride;
    }
}

/* A stretch of consecutive indices at a constant stride. */
typedef struct {
    int64_t offset, length, stride;
} run;

/* The longest run that starts at `index`, up to `limit` long. */
INLINE run run_at(const axes *set, int64_t index, int64_t limit) {
    run found = {0, limit, set->at[0].stride};
    int last = set->count - 1;
    if (last > 0) found.length = min_of(limit, set->at[0].size - index % set->at[0].size);
    for (int i = 0; i < last; i++) {
        found.offset += index % set->at[i].size * set->at[i].stride;
        index /= set->at[i].size;
    }
    found.offset += index * set->at[last].stride;
    return found;
}
