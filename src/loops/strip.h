/* The inner loops. A strip is a sequence of vectors, along one row or across LANES rows, and a pass
 * is a step function applied to each. Unrolling, tails and prefetching live here alone. */
#pragma once
#include "worker.h"

/* What a step sees: each lane's values, and its class index. */
typedef struct {
    vec x, y, z, column;
    bool is_of_long_row;
} item;

/* Guards work that only a class or two per row needs. Unless the row is long, the mispredicted
 * branch would cost more than the work. */
INLINE bool may_hold(item at, mask rare) { return !at.is_of_long_row || RARELY(any(rare)); }

typedef enum {
    READS_X = 1 << FL_X,
    READS_Y = 1 << FL_Y,
    READS_Z = 1 << FL_Z, /* 1 where the job has none */
    WRITES = 1 << FL_OUT,
    MAIN_PASS = 16, /* a formula's slowest pass, which prefetches most of the next rows */
    Y_IS_OPTIONAL = 32,
    MAY_READ_Y = READS_Y | Y_IS_OPTIONAL, /* 0 where the job has none */
} pass_traits;

/* A reduction adds to `totals`; a map sets totals[0] to its output. */
typedef void step_function(vec *totals, item at, const vec *given, const settings *set);

struct pass {
    pass_traits traits;
    int givens, totals;
    const char *folds; /* a character per total: '+' a sum, '>' a maximum, '<' a minimum */
    void (*along)(const window *, const call *, const settings *, vec *totals);
    void (*across)(const window *, const call *, const settings *, vec *totals);
};

typedef struct {
    char *at[STREAMS];
    uintptr_t ahead[STREAMS];
    int64_t step[STREAMS], ahead_step[STREAMS];
    bool reads[STREAMS], prefetches[STREAMS], is_of_long_row;
} strip;

/* Whether a pass can do without every optional role, and so without testing for them. */
INLINE bool is_plain(const window *win, pass_traits traits) {
    return !(traits & Y_IS_OPTIONAL && win->streams[FL_Y].at[0]) &&
           !(traits & READS_Z && win->streams[FL_Z].at[0]) &&
           (traits & WRITES || !win->streams[FL_OUT].ahead[0]);
}

/* The strip of the window's first rows. */
INLINE strip strip_of(const window *win, pass_traits traits, bool plain, bool prefetches) {
    strip s;
    s.is_of_long_row = false;
    UNROLLED(role, STREAMS) {
        const stream *from = &win->streams[role];
        bool is_optional = role == FL_Z || (role == FL_Y && traits & Y_IS_OPTIONAL);
        s.reads[role] = traits >> role & 1 && (!is_optional || (!plain && from->at[0]));
        s.prefetches[role] = prefetches && s.reads[role] && role != FL_Z;
        s.at[role] = from->at[0], s.ahead[role] = from->ahead[0];
        s.step[role] = from->step, s.ahead_step[role] = from->ahead_step;
    }
    s.prefetches[FL_OUT] = prefetches && (traits & WRITES || !plain) && s.ahead[FL_OUT];
    return s;
}

INLINE strip strip_across(const window *win, pass_traits traits, int first_row, bool prefetches) {
    strip s = strip_of(win, traits, false, prefetches);
    UNROLLED(role, STREAMS) {
        if (s.reads[role]) s.at[role] += first_row * sizeof(real);
        s.ahead[role] += (unsigned)first_row / LANES * win->streams[role].ahead_batch_step;
    }
    return s;
}

INLINE vec read_stream(const strip *s, int role, int64_t j, vec if_absent) {
    return s->reads[role] ? in_register(load(s->at[role] + j * s->step[role])) : if_absent;
}

INLINE item item_at(strip *s, int64_t j, vec column) {
    UNROLLED(role, STREAMS) {
        if (!s->prefetches[role]) continue;
        __builtin_prefetch((void *)s->ahead[role]);
        s->ahead[role] += s->ahead_step[role];
    }
    return (item){read_stream(s, FL_X, j, ZERO), read_stream(s, FL_Y, j, ZERO),
                  read_stream(s, FL_Z, j, ONE), column, s->is_of_long_row};
}

INLINE vec fold(char kind, vec a, vec b) {
    return kind == '+' ? a + b : kind == '>' ? vmax(a, b) : vmin(a, b);
}

INLINE vec empty_total(char kind) { return splat(kind == '+' ? -0.0 : kind == '>' ? -INF : INF); }

#define FOR_EACH_TOTAL(t, p) UNROLLED(t, (p).totals)

INLINE void fold_totals(pass p, vec *into, const vec *others) {
    FOR_EACH_TOTAL(t, p) into[t] = fold(p.folds[t], into[t], others[t]);
}

/* Adds up to CHAIN vectors per chain, from column j on, to `totals`; returns the next column. */
INLINE int64_t reduce_chains(pass p, step_function *step, strip *s, const vec *given,
                             const settings *set, int chains, int64_t j, int64_t end, vec *column,
                             vec *totals) {
    vec chain[4][MAX_TOTALS];
    UNROLLED(c, chains) {
        FOR_EACH_TOTAL(t, p) chain[c][t] = empty_total(p.folds[t]);
    }
    const int64_t last = min_of(end, j + CHAIN * chains * LANES) - chains * LANES;
    do {
        UNROLLED(c, chains) {
            step(chain[c], item_at(s, j, *column), given, set);
            j += LANES, *column += (real)LANES;
        }
    } while (j <= last);
    HALVING(half, chains) {
        UNROLLED(c, half) fold_totals(p, chain[c], chain[c + half]);
    }
    fold_totals(p, totals, chain[0]);
    return j;
}

INLINE void reduce_along(pass p, step_function *step, strip s, const vec *given,
                         const settings *set, vec column, int64_t end, vec *totals) {
    /* Few totals mean a short step, which a single dependency chain would hold up. */
    const int chains = p.totals <= 2 ? 4 : p.totals <= 3 ? 2 : 1;
    int64_t j = 0;
    FOR_EACH_TOTAL(t, p) totals[t] = empty_total(p.folds[t]);
    while (j + chains * LANES <= end)
        j = reduce_chains(p, step, &s, given, set, chains, j, end, &column, totals);
    for (; chains > 1 && j + LANES <= end; j += LANES, column += (real)LANES)
        step(totals, item_at(&s, j, column), given, set);
    if (j < end) { /* Step back to end with the row, and drop the lanes seen before. */
        const int seen = j + LANES - end;
        vec with_tail[MAX_TOTALS];
        FOR_EACH_TOTAL(t, p) with_tail[t] = totals[t];
        step(with_tail, item_at(&s, j - seen, column - (real)seen), given, set);
        FOR_EACH_TOTAL(t, p) totals[t] = choose(first_lanes(seen), totals[t], with_tail[t]);
    }
    HALVING(distance, LANES) {
        FOR_EACH_TOTAL(t, p)
            totals[t] = fold(p.folds[t], totals[t], swap_lanes(totals[t], distance));
    }
}

INLINE vec map_vector(step_function *step, strip *s, const vec *given, const settings *set,
                      int64_t j, vec column) {
    vec mapped;
    step(&mapped, item_at(s, j, column), given, set);
    return mapped;
}

INLINE void map_along(step_function *step, strip s, const vec *given, const settings *set,
                      vec columns, int64_t end, bool bypasses) {
    real *out = (real *)s.at[FL_OUT];
    const int64_t last = end - LANES;
    /* Stores between the two ends are aligned. The ends overlap them, so when the output is the
     * input they must be computed first and stored last. */
    const int64_t skip = bypasses || last >= MIN_ALIGNED_ROW ? reals_to_alignment(out) : 0;
    vec tail = map_vector(step, &s, given, set, last, columns + (real)last);
    vec head = skip ? map_vector(step, &s, given, set, 0, columns) : ZERO;
    for (int i = 0; bypasses && i < skip; i++) store_one_past_cache(out + i, head[i]);

    vec column = columns + (real)skip;
    int64_t j = skip;
    for (; j < last + bypasses; j += LANES, column += (real)LANES) {
        vec mapped = map_vector(step, &s, given, set, j, column);
        bypasses ? store_past_cache(out + j, mapped) : store(out + j, mapped);
    }

    for (; bypasses && j < end; j++) store_one_past_cache(out + j, tail[j - last]);
    if (!bypasses && skip) store(out, head);
    if (!bypasses) store(out + last, tail);
}

/* Runs a pass over each live row of a batch, and leaves row r's totals in lane r. */
INLINE void each_row(pass p, step_function *step, const window *win, const call *request,
                     const settings *set, bool plain, vec *totals) {
    const vec columns = lane_numbers() + (real)win->first_column;
    const int64_t end = win->columns;
    strip s = strip_of(win, p.traits, plain, true);
    s.is_of_long_row = end >= 32 * LANES;
    FOR_EACH_BIT(r, lane_bits(request->live)) {
        vec given[MAX_GIVEN], of_row[MAX_TOTALS];
        UNROLLED(g, p.givens) given[g] = splat(request->given[g][r]);
        UNROLLED(role, STREAMS) {
            const stream *from = &win->streams[role];
            s.at[role] = from->at[r], s.step[role] = sizeof(real);
            s.ahead[role] = from->ahead[r] + from->ahead_shift;
        }
        if (p.traits & WRITES)
            map_along(step, s, given, set, columns, end, win->bypasses_cache);
        else
            reduce_along(p, step, s, given, set, columns, end, of_row);
        mask lane = equal(lane_numbers(), splat(COUNTING[r]));
        FOR_EACH_TOTAL(t, p) totals[t] = choose(lane, of_row[t], totals[t]);
    }
}

INLINE void pass_along(pass p, step_function *step, const window *win, const call *request,
                       settings set, vec *out) {
    vec totals[MAX_TOTALS];
    FOR_EACH_TOTAL(t, p) totals[t] = ONE;
    if (is_plain(win, p.traits))
        each_row(p, step, win, request, &set, true, totals);
    else
        each_row(p, step, win, request, &set, false, totals);
    FOR_EACH_TOTAL(t, p) out[t] = totals[t];
}

/* Runs a pass over LANES rows side by side. Rows that are not live get zeros from a map. */
INLINE void pass_across(pass p, step_function *step, strip s, const vec *given, const settings *set,
                        const window *win, mask live, bool is_narrow, vec *totals) {
    const int64_t columns = win->columns;
    const vec first_column = is_narrow ? -ZERO : splat(win->first_column);
    FOR_EACH_TOTAL(t, p) totals[t] = empty_total(p.folds[t]);
    for (int64_t j = 0; j < columns;) {
        vec chain[MAX_TOTALS];
        FOR_EACH_TOTAL(t, p) chain[t] = empty_total(p.folds[t]);
        const int64_t end = p.traits & WRITES ? columns : min_of(columns, j + CHAIN);
        do {
            vec column = first_column + COUNTING[j];
            if (p.traits & WRITES)
                store(s.at[FL_OUT] + j * s.step[FL_OUT],
                      keep(live, map_vector(step, &s, given, set, j, column)));
            else
                step(chain, item_at(&s, j, column), given, set);
        } while (++j < end);
        fold_totals(p, totals, chain);
    }
}
