/* The inner loops. A strip is a sequence of vectors, along one row or across LANES rows, and a pass
 * is a step function applied to each. Unrolling, tails and prefetching live here alone. */
#pragma once
#include "worker.h"

/* What a step sees: each lane's values, and its class index. */
typedef struct {
    vec x, y, z, column;
} item;

typedef enum {
    READS_X = 1 << FL_X,
    READS_Y = 1 << FL_Y, /* 0 where the job has none */
    READS_Z = 1 << FL_Z, /* 1 where the job has none */
    WRITES = 1 << FL_OUT,
    PREFETCHES = 16, /* for a formula's slowest pass, so that it hides the next rows' fetch */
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
    bool prefetches;
} strip;

INLINE strip strip_along(const window *win, int row, pass_traits traits) {
    strip s = {.prefetches = traits & PREFETCHES};
    UNROLLED for (int role = 0; role < STREAMS; role++) {
        const stream *from = &win->streams[role];
        if (role != FL_X && !from->at[0]) continue;
        s.at[role] = from->at[row], s.ahead[role] = from->ahead[row];
        s.ahead_step[role] = from->ahead_step;
    }
    UNROLLED for (int role = 0; role < STREAMS; role++) s.step[role] = sizeof(real);
    return s;
}

INLINE strip strip_across(const window *win, int first_row, bool prefetches) {
    strip s = {.prefetches = prefetches};
    UNROLLED for (int role = 0; role < STREAMS; role++) {
        const stream *from = &win->streams[role];
        if (role != FL_X && !from->at[0]) continue;
        s.at[role] = from->at[0] + first_row * sizeof(real);
        s.ahead[role] = from->ahead[0] + first_row * from->ahead_row_step;
        s.step[role] = from->step, s.ahead_step[role] = from->ahead_step;
    }
    return s;
}

INLINE void prefetch(const strip *s, int role, int64_t j) {
    if (s->prefetches) __builtin_prefetch((void *)(s->ahead[role] + j * s->ahead_step[role]), 0, 2);
}

INLINE vec read_stream(const strip *s, pass_traits traits, int role, int64_t j, real if_absent) {
    if (!(traits >> role & 1) || (role != FL_X && !s->at[role])) return splat(if_absent);
    prefetch(s, role, j);
    return load(s->at[role] + j * s->step[role]);
}

INLINE item item_at(const strip *s, pass_traits traits, int64_t j, vec column) {
    if (s->at[FL_OUT]) prefetch(s, FL_OUT, j);
    return (item){read_stream(s, traits, FL_X, j, 0), read_stream(s, traits, FL_Y, j, 0),
                  read_stream(s, traits, FL_Z, j, 1), column};
}

INLINE vec fold(char kind, vec a, vec b) {
    return kind == '+' ? a + b : kind == '>' ? vmax(a, b) : vmin(a, b);
}

INLINE vec empty_total(char kind) { return splat(kind == '+' ? -0.0 : kind == '>' ? -INF : INF); }

#define FOR_EACH_TOTAL(t, p) UNROLLED for (int t = 0; t < (p).totals; t++)

/* Reduces whole vectors from column *j on, which lie `advance` columns apart. */
INLINE void reduce_vectors(pass p, step_function *step, const strip *s, const vec *given,
                           const settings *set, int64_t *j, int64_t end, vec *column, int advance,
                           vec *totals) {
    /* Few totals mean a short step, which a single dependency chain would hold up. */
    const int chains = p.totals <= 2 ? 4 : p.totals <= 3 ? 2 : 1;
    while (*j + chains * advance <= end) {
        vec chain[4][MAX_TOTALS];
        UNROLLED for (int c = 0; c < chains; c++)
            FOR_EACH_TOTAL(t, p) chain[c][t] = empty_total(p.folds[t]);
        const int64_t last = min_of(end, *j + CHAIN * chains * advance) - chains * advance;
        do {
            UNROLLED for (int c = 0; c < chains; c++, *j += advance, *column += (real)advance)
                step(chain[c], item_at(s, p.traits, *j, *column), given, set);
        } while (*j <= last);
        UNROLLED for (int half = chains / 2; half > 0; half /= 2)
            UNROLLED for (int c = 0; c < half; c++)
                FOR_EACH_TOTAL(t, p) chain[c][t] = fold(p.folds[t], chain[c][t], chain[c + half][t]);
        FOR_EACH_TOTAL(t, p) totals[t] = fold(p.folds[t], totals[t], chain[0][t]);
    }
    if (chains == 1) return;
    _Pragma("GCC unroll 1")
    for (; *j + advance <= end; *j += advance, *column += (real)advance)
        step(totals, item_at(s, p.traits, *j, *column), given, set);
}

INLINE void reduce_along(pass p, step_function *step, strip s, const vec *given, const settings *set,
                         const window *win, vec *totals) {
    const int64_t end = win->columns;
    int64_t j = 0;
    vec column = lane_numbers() + (real)win->first_column;
    FOR_EACH_TOTAL(t, p) totals[t] = empty_total(p.folds[t]);
    reduce_vectors(p, step, &s, given, set, &j, end, &column, LANES, totals);
    if (j < end) { /* Step back to end with the row, and drop the lanes seen before. */
        const int seen = j + LANES - end;
        vec with_tail[MAX_TOTALS];
        FOR_EACH_TOTAL(t, p) with_tail[t] = totals[t];
        step(with_tail, item_at(&s, p.traits, j - seen, column - (real)seen), given, set);
        FOR_EACH_TOTAL(t, p) totals[t] = choose(first_lanes(seen), totals[t], with_tail[t]);
    }
    UNROLLED for (int distance = LANES / 2; distance > 0; distance /= 2)
        FOR_EACH_TOTAL(t, p) totals[t] = fold(p.folds[t], totals[t], swap_lanes(totals[t], distance));
}

INLINE vec map_vector(pass p, step_function *step, const strip *s, const vec *given,
                      const settings *set, int64_t j, vec column) {
    vec mapped;
    step(&mapped, item_at(s, p.traits, j, column), given, set);
    return mapped;
}

INLINE void map_along(pass p, step_function *step, strip s, const vec *given, const settings *set,
                      const window *win) {
    real *out = (real *)s.at[FL_OUT];
    const vec columns = lane_numbers() + (real)win->first_column;
    const int64_t last = win->columns - LANES;
    /* Stores between the two ends are aligned. The ends overlap them, so when the output is the
     * input they must be computed first and stored last. */
    const int64_t skip = last < 8 * LANES ? 0 : -(uintptr_t)out % VECTOR_BYTES / sizeof(real);
    vec tail = map_vector(p, step, &s, given, set, last, columns + (real)last);
    vec head = skip ? map_vector(p, step, &s, given, set, 0, columns) : ZERO;
    vec column = columns + (real)skip;
    for (int64_t j = skip; j < last; j += LANES, column += (real)LANES)
        store(out + j, map_vector(p, step, &s, given, set, j, column));
    if (skip) store(out, head);
    store(out + last, tail);
}

/* Runs a pass over each live row of a batch, and leaves row r's totals in lane r. */
INLINE void pass_along(pass p, step_function *step, const window *win, const call *request,
                       settings set, vec *totals) {
    FOR_EACH_TOTAL(t, p) totals[t] = ONE;
    FOR_EACH_BIT(r, lane_bits(request->live)) {
        vec given[MAX_GIVEN], of_row[MAX_TOTALS];
        UNROLLED for (int g = 0; g < p.givens; g++) given[g] = splat(request->given[g][r]);
        strip s = strip_along(win, r, p.traits);
        if (p.traits & WRITES)
            map_along(p, step, s, given, &set, win);
        else
            reduce_along(p, step, s, given, &set, win, of_row);
        mask lane = equal(lane_numbers(), splat(r));
        FOR_EACH_TOTAL(t, p) totals[t] = choose(lane, of_row[t], totals[t]);
    }
}

/* Runs a pass over LANES rows side by side. Rows that are not live get zeros from a map. */
INLINE void pass_across(pass p, step_function *step, strip s, const vec *given, const settings *set,
                        const window *win, mask live, vec *totals) {
    const int64_t columns = win->columns;
    vec column = splat(win->first_column);
    FOR_EACH_TOTAL(t, p) totals[t] = empty_total(p.folds[t]);
    for (int64_t j = 0; j < columns;) {
        vec chain[MAX_TOTALS];
        FOR_EACH_TOTAL(t, p) chain[t] = empty_total(p.folds[t]);
        for (int64_t end = min_of(columns, j + CHAIN); j < end; j++, column += 1) {
            if (p.traits & WRITES)
                store(s.at[FL_OUT] + j * s.step[FL_OUT],
                      keep(live, map_vector(p, step, &s, given, set, j, column)));
            else
                step(chain, item_at(&s, p.traits, j, column), given, set);
        }
        FOR_EACH_TOTAL(t, p) totals[t] = fold(p.folds[t], totals[t], chain[t]);
    }
}
