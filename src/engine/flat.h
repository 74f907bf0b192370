/* FLAT, for elementwise formulas: a vector holds neighbouring elements. Weights and results are
 * streams like the others here, and a tile is whole groups of vectors. */
#pragma once
#include "../formula/element.h"
#include "samples.h"

INLINE bool repeats_weights(const operand *array, int role) {
    return role == FL_WEIGHT && !sample_stride(array) && array->samples.count > 1;
}

/* Whether the loop can step from run to run itself. It loads past a run's ends, which is safe if
 * the next run lies further on and no whole page lies between the two. */
INLINE bool has_steppable_runs(const operand *array, int role) {
    const axes *set = &array->samples;
    if (set->count < 2 || array->is_output) return false;
    if (repeats_weights(array, role)) return set->at[0].size >= MIN_REPEATED_RUN;
    const int64_t gap = set->at[1].stride - set->at[0].size * array->item_size;
    return set->at[0].size >= MIN_RUN_IN_PLACE && is_loadable(array, set->at[0].stride) &&
           0 <= gap && gap < SMALLEST_PAGE;
}

/* How many elements at a time the loop can take without a buffer. */
INLINE int64_t length_in_place(const operand *array, int role) {
    const axes *set = &array->samples;
    if (has_steppable_runs(array, role)) return set->at[0].size * set->at[1].size;
    return is_loadable(array, set->at[0].stride) ? set->at[0].size : 0;
}

INLINE int64_t left_of(int64_t length, int64_t first) {
    return length - (first < length || !length ? first : first % length);
}

/* Cuts a tile so that little of it must be buffered. Cuts fall between chains of additions, so they
 * change no bit. */
INLINE int rows_in_flat_tile(const worker *w) {
    int64_t rows = w->rows;
    if (rows <= FLAT_CHAIN) return rows;
    FOR_EACH_BIT(role, w->plan->streams) {
        const operand *array = &w->plan->operands[role];
        const int64_t length = length_in_place(array, role);
        rows = min_of(rows, length < 2 * FLAT_CHAIN ? w->plan->buffer_size
                                                    : left_of(length, w->first_row));
        if (repeats_weights(array, role))
            rows = min_of(rows, FLAT_BUFFER * array->samples.at[0].size);
    }
    return max_of(rows & -FLAT_CHAIN, FLAT_CHAIN);
}

static void buffer_flat_stream(worker *w, int role, const char *memory) {
    const operand *array = &w->plan->operands[role];
    const axes *set = &array->samples;
    stream *s = &w->view.streams[role];
    real *buffer = w->buffers[role];
    s->at = (char *)buffer;
    open_stream(&w->view, role, array, false);
    if (array->is_output) return;

    /* Prefetch the next tile, if its values lie close enough for whole lines to pay. */
    int64_t step = LANES * set->at[0].stride;
    if (set->count > 1 && step && set->at[0].size < TILE)
        step = LANES * set->at[1].stride / set->at[0].size;
    s->ahead_step = magnitude(step) <= 2 * LANES * array->item_size ? step : 0;
    s->ahead = (uintptr_t)memory + max_of(w->rows, TILE) / LANES * s->ahead_step;

    move_samples(array, w->first_row, w->rows, buffer);
    /* Padding counts for nothing, and should not send the formula down its slow paths. */
    const vec padding = splat(role == FL_WEIGHT ? 0 : HALF);
    for (int i = w->rows & -LANES; i < round_up(w->rows, FLAT_GROUP); i += LANES)
        store(buffer + i, choose(first_lanes(w->rows - i), load(buffer + i), padding));
}

INLINE void open_runs(worker *w, int role, int64_t first_length, int64_t length, int64_t gap) {
    w->view.states |= state_bits(role, IN_RUNS);
    w->view.streams[role].step = gap;
    w->runs[role].end = first_length, w->runs[role].length = length;
}

/* Has the loop take each run's weight from the next real of the buffer. */
INLINE void open_repeated_weights(worker *w, int runs, int64_t first_length, int64_t length) {
    check_samples(w, runs, true, false);
    w->view.streams[FL_WEIGHT].at = (char *)w->buffers[FL_WEIGHT];
    w->view.states |= state_bits(FL_WEIGHT, PRESENT | REPEATED);
    open_runs(w, FL_WEIGHT, first_length, length, sizeof(real));
}

INLINE void open_flat_stream(worker *w, int role) {
    const operand *array = &w->plan->operands[role];
    const axes *set = &array->samples;
    const run first = run_at(set, w->first_row, w->rows);
    char *memory = array->data + first.offset;
    if (w->rows % FLAT_GROUP || left_of(length_in_place(array, role), w->first_row) < w->rows)
        return buffer_flat_stream(w, role, memory);

    const int64_t length = set->at[0].size, bytes = length * array->item_size;
    if (repeats_weights(array, role)) {
        const int runs = 1 + pieces_of(w->rows - first.length, length);
        move_patch(array, (patch){{memory, set->at[1].stride, 0}, 1, runs, w->buffers[role], runs});
        return open_repeated_weights(w, runs, first.length, length);
    }
    stream *s = &w->view.streams[role];
    const int64_t distance = prefetch_distance(w->plan);
    *s = (stream){memory, 0, (uintptr_t)memory + distance, LANES * array->item_size, 0};
    open_stream(&w->view, role, array, true);
    if (first.length == w->rows) return;
    open_runs(w, role, first.length, length, set->at[1].stride - bytes);
    s->ahead += distance / bytes * s->step;
}

INLINE void run_flat_tile(worker *w) {
    const plan *p = w->plan;
    w->rows = rows_in_flat_tile(w);
    w->view.states = 0;
    FOR_EACH_BIT(role, p->streams) open_flat_stream(w, role);
    if (!has_role(p->job, FL_WEIGHT) && (is_weighted(p) || w->rows % FLAT_GROUP)) {
        w->buffers[FL_WEIGHT][0] = 1, w->buffers[FL_WEIGHT][1] = 0; /* 0 for the padding */
        open_repeated_weights(w, 2, w->rows, FLAT_GROUP);
    }
    p->kernel->run_tile(w);
    FOR_EACH_BIT(role, p->streams & (1 << FL_OUT | 1 << FL_RESULT)) {
        if (is_buffered(&w->view, role))
            move_samples(&p->operands[role], w->first_row, w->rows, w->buffers[role]);
    }
}

/* The inner loop */

INLINE bool holds_int64(const cursor *c, int role) {
    return HAS_INT64_LOAD && role == FL_Y && is(c, role, INT64);
}

INLINE void read_flat(const cursor *c, int role, int64_t j, int count, vec *values) {
    if (role == FL_WEIGHT && is(c, role, REPEATED))
        UNROLLED(i, count) values[i] = splat(*(const real *)c->streams[role].at);
#if HAS_INT64_LOAD
    else if (holds_int64(c, role))
        UNROLLED(i, count) values[i] = load_int64(address_of(c, role, j, i, 8));
#endif
    else
        read_vectors(c, role, j, count, values);
}

/* Where a run ends within the group, the lanes beyond it come from the next run. */
INLINE void read_over_runs(worker *w, cursor *c, int role, int64_t j, vec *values) {
    if (!RARELY(is(c, role, IN_RUNS)) || w->runs[role].end >= j + FLAT_GROUP)
        return read_flat(c, role, j, GROUP, values);
    stream *s = &c->streams[role];
    const char *start = s->at;
    int64_t end = w->runs[role].end - j;
    UNROLLED(i, GROUP) {
        vec next[GROUP];
        read_flat(c, role, j + i * LANES, 1, values + i);
        ROLLED for (; end < (i + 1) * LANES; end += w->runs[role].length) {
            OPAQUE(end); /* or the compiler adds a loop for runs of 1 */
            s->at += w->view.streams[role].step;
            read_flat(c, role, j + i * LANES, 1, next);
            const mask is_before = less(load(COUNTING + i * LANES), splat(COUNTING[end]));
            values[i] = choose(is_before, values[i], *next);
        }
    }
    s->ahead += s->at - start;
    w->runs[role].end = end + j;
}

/* Each format has a branch of its own, so that it is tested once. */
INLINE void read_group(worker *w, cursor *c, int role, int64_t j, vec *values) {
    if (role == FL_WEIGHT && is(c, role, REPEATED))
        read_over_runs(w, c, role, j, values);
    else if (holds_int64(c, role))
        prefetch_for(c, role, GROUP, 8), read_over_runs(w, c, role, j, values);
    else if (holds_halves(c, role))
        prefetch_for(c, role, GROUP, 2), read_over_runs(w, c, role, j, values);
    else
        prefetch_for(c, role, GROUP, sizeof(real)), read_over_runs(w, c, role, j, values);
}

/* Checks and scales a group's weights. Repeated ones have had that done once per run. */
INLINE mask read_weights(worker *w, cursor *c, int64_t j, vec scale, vec *weights) {
    read_group(w, c, FL_WEIGHT, j, weights);
    if (is(c, FL_WEIGHT, REPEATED)) return NO_LANES;
    vec lowest = ZERO, nan_unless_finite = ZERO;
    UNROLLED(i, GROUP) {
        lowest = vmin(weights[i], lowest);
        nan_unless_finite = mul_add(weights[i], ZERO, nan_unless_finite);
        weights[i] *= scale;
    }
    return differs(lowest + nan_unless_finite, ZERO);
}

INLINE vec sum_of_group(const vec x[GROUP]) { return (x[0] + x[1]) + (x[2] + x[3]); }

typedef struct {
    vec x[GROUP], y[GROUP], z[GROUP], weights[GROUP], values[GROUP], gradients[GROUP];
    mask bad[GROUP];
} element_group;

/* Says whether a lane is unfinished. */
INLINE bool apply_formula(element_formula *formula, const settings *set, vec gradient_scale,
                          bool is_thorough, element_group *g) {
    mask unfinished = NO_LANES;
    UNROLLED(i, GROUP) {
        const element at = {g->x[i], g->y[i], g->z[i], g->weights[i] * gradient_scale, is_thorough};
        const outcome one = formula(at, set);
        g->values[i] = one.value, g->gradients[i] = one.gradient, g->bad[i] = one.bad;
        unfinished |= one.unfinished;
    }
    return any(unfinished);
}

INLINE void loop_flat(worker *w, element_formula *formula, kernel_traits traits, bool with_gradient,
                      bool is_adjusted) {
    settings set = w->plan->settings;
    set.is_adjusted = is_adjusted;
    const fl_job *job = w->plan->job;
    const vec weight_scale = splat(job->weight_scale), gradient_scale = splat(job->gradient_scale);
    stream streams[STREAMS];
    cursor c = {streams, .route = FL_FLAT, .prefetches = true};
    point_cursor(&c, w->view.streams, w->view.states, 0);
    if (!(traits & BINARY_TARGET)) c.states &= ~state_bits(FL_Y, INT64);
    const bool has_weights = is(&c, FL_WEIGHT, PRESENT);

    mask bad = NO_LANES;
    for (int64_t j = 0, rows = w->rows; j < rows;) {
        vec chain = ZERO, weight_chain = ZERO;
        for (int64_t end = min_of(rows, j + FLAT_CHAIN); j < end; j += FLAT_GROUP) {
            OPAQUE(j); /* or each address gets a counter of its own, on the stack */
            element_group g;
            UNROLLED(i, GROUP) g.y[i] = ZERO, g.z[i] = g.weights[i] = ONE;
            read_group(w, &c, FL_X, j, g.x);
            if (is(&c, FL_Y, PRESENT)) read_group(w, &c, FL_Y, j, g.y);
            if (is_adjusted && is(&c, FL_Z, PRESENT)) read_group(w, &c, FL_Z, j, g.z);
            /* Only a gradient needs the weights this early, and they take registers. */
            if (has_weights && with_gradient)
                bad |= read_weights(w, &c, j, weight_scale, g.weights);
            if (apply_formula(formula, &set, gradient_scale, false, &g))
                apply_formula(formula, &set, gradient_scale, true, &g);
            if (has_weights) {
                if (!with_gradient) bad |= read_weights(w, &c, j, weight_scale, g.weights);
                UNROLLED(i, GROUP) {
                    const mask counts = differs(g.weights[i], ZERO);
                    g.values[i] = keep(counts, g.weights[i] * g.values[i]);
                    g.gradients[i] = keep(counts, g.gradients[i]);
                    g.bad[i] &= counts;
                }
                weight_chain += sum_of_group(g.weights);
            }
            if (is(&c, FL_RESULT, PRESENT)) write_vectors(&c, FL_RESULT, j, GROUP, g.values);
            if (with_gradient) write_vectors(&c, FL_OUT, j, GROUP, g.gradients);
            chain += sum_of_group(g.values);
            UNROLLED(i, GROUP) bad |= g.bad[i];
        }
        add_to(&w->total, chain);
        if (has_weights) add_to(&w->total_weight, weight_chain);
    }
    w->is_bad |= any(bad);
}

/* A branch would keep a group's vectors from being interleaved, so each case has its own loop. */
INLINE void run_elements(worker *w, element_formula *formula, kernel_traits traits) {
    const settings *set = &w->plan->settings;
    const bool is_adjusted = traits & ADJUSTABLE && set->is_adjusted;
    if (!(traits & NO_GRADIENT) && set->has_output)
        is_adjusted ? loop_flat(w, formula, traits, true, true)
                    : loop_flat(w, formula, traits, true, false);
    else
        is_adjusted ? loop_flat(w, formula, traits, false, true)
                    : loop_flat(w, formula, traits, false, false);
}
