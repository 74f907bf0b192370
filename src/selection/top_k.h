/* The k best classes of each row with their log-probabilities, and that of all the others.
 *
 * One pass finds a floor that at least k + 1 logits reach. A second, from the cache, takes those
 * candidates aside and sums the exponentials of the rest. Then only the candidates are sorted. */
#pragma once
#include <math.h>
#include <stdlib.h>

#include "../engine/sum.h"
#include "../kernels/normalizer.h"
#include "../memory/columns.h"
#include "../memory/describe.h"
#include "../runtime/threads.h"

enum { TOP_INDEX = FL_RESULT, TOP_LOG_PROB, TOP_REST };
enum { MAX_COUNTED = 32 * LANES }; /* up to here, sorting by counting beats comparisons' branches */

typedef struct {
    real value;
    integer column;
} candidate;

/* One thread's, each as long as a row. */
typedef struct {
    real *row, *values, *sorted;
    integer *columns, *sorted_columns;
    candidate *pairs;
} selection;

typedef struct {
    operand operands[FL_ROLES];
    settings set;
    int64_t k, samples, width, task_rows, room;
    char *scratch;
    fl_watch watch;
} top_k_plan;

static int by_rank(const void *first, const void *second) {
    const candidate *a = first, *b = second;
    return a->value != b->value ? (a->value < b->value ? 1 : -1) : a->column > b->column ? 1 : -1;
}

/* Best first, and ties in the order given, which is that of their columns. None is NaN. */
static void sort_candidates(selection *s, int64_t count) {
    if (count > MAX_COUNTED) {
        for (int64_t i = 0; i < count; i++) s->pairs[i] = (candidate){s->values[i], s->columns[i]};
        qsort(s->pairs, count, sizeof(candidate), by_rank);
        for (int64_t i = 0; i < count; i++)
            s->sorted[i] = s->pairs[i].value, s->sorted_columns[i] = s->pairs[i].column;
        return;
    }
    for (int first = 0; first < count; first += LANES) {
        const vec own = load(s->values + first), place = lane_numbers() + (real)first;
        const int end = min_of(first + LANES, count);
        vec earlier = ZERO, later = ZERO;
        for (int j = 0; j < first; j++)
            earlier = add_if(at_most(own, splat(s->values[j])), earlier, ONE);
        for (int j = first; j < count; j++) {
            const vec other = splat(s->values[j]);
            later =
                add_if(less(own, other) | (equal(own, other) & less(splat(j), place)), later, ONE);
        }
        const ivec ranks = __builtin_convertvector(earlier + later, ivec);
        for (int i = first; i < end; i++)
            s->sorted[ranks[i - first]] = s->values[i],
                                s->sorted_columns[ranks[i - first]] = s->columns[i];
    }
}

/* The (k + 1)th largest of the maxima of interleaved subsets, which sorted rows spread over too. */
static real floor_of(selection *s, const real *row, int64_t width, int64_t k) {
    const int64_t subsets = round_up(2 * (k + 1), GROUP * LANES);
    if (width < 2 * subsets) return -INF;
    for (int64_t first = 0; first < subsets; first += GROUP * LANES) {
        vec maxima[GROUP];
        UNROLLED(i, GROUP) maxima[i] = splat(-INF);
        for (int64_t j = first; j + GROUP * LANES <= width; j += subsets)
            UNROLLED(i, GROUP) maxima[i] = vmax(load(row + j + i * LANES), maxima[i]);
        UNROLLED(i, GROUP) store(s->values + first + i * LANES, maxima[i]);
    }
    for (int64_t i = 0; i < subsets; i++) s->columns[i] = i;
    sort_candidates(s, subsets);
    return s->sorted[k];
}

/* Moves the lanes that reach the limit to the candidates, and returns the others. */
INLINE vec take_candidates(selection *s, int64_t *count, vec x, mask reach, int64_t column) {
    FOR_EACH_BIT(lane, lane_bits(reach))
        s->values[*count] = x[lane], s->columns[(*count)++] = column + lane;
    return choose(reach, splat(-INF), x);
}

/* Returns the sum of exp((x - floor) / T) over the logits that are no candidates. */
static real split_row(const top_k_plan *p, selection *s, const real *row, uintptr_t next_row,
                      real floor, int64_t *count) {
    const exp_rate rate = p->set.rate;
    const vec shift = vmax(splat(floor), splat(-REAL_MAX));
    const real above_floor = BY_PRECISION(nextafterf, nextafter)(floor, INF);
    const int64_t width = p->width;
    running_sum others = {ZERO, ZERO};
    vec limit = splat(floor);
    int64_t j = 0;
    while (j + GROUP * LANES <= width) {
        vec chain = ZERO;
        for (int n = 0; n < CHAIN && j + GROUP * LANES <= width; n++, j += GROUP * LANES) {
            vec x[GROUP];
            UNROLLED(i, GROUP) x[i] = load(row + j + i * LANES);
            UNROLLED(i, GROUP * VECTOR_BYTES / CACHE_LINE)
                prefetch(next_row + j * p->operands[FL_X].item_size + i * CACHE_LINE);
            if (RARELY(any(not_less(vmax(vmax(x[0], x[1]), vmax(x[2], x[3])), limit)))) {
                UNROLLED(i, GROUP)
                    x[i] = take_candidates(s, count, x[i], at_most(limit, x[i]), j + i * LANES);
                if (*count > p->k) limit = splat(above_floor); /* a later tie would lose */
            }
            UNROLLED(i, GROUP) x[i] = quick_decay(x[i] - shift, rate);
            chain += (x[0] + x[1]) + (x[2] + x[3]);
        }
        add_to(&others, chain);
    }
    for (; j < width; j += LANES) {
        const mask in_row = first_lanes(min_of(width - j, LANES));
        vec x = width - j < LANES ? widen_first_bytes((char *)(row + j), (width - j) * sizeof(real),
                                                      BY_PRECISION(load_float32, load_float64))
                                  : load(row + j);
        x = take_candidates(s, count, x, in_row & at_most(limit, x), j);
        add_to(&others, keep(in_row, quick_decay(x - shift, rate)));
    }
    return sum_of_lanes(others);
}

/* The sum of exp((x - shift) / T) over some candidates. */
INLINE real sum_of_terms(const real *values, int64_t count, real shift, const settings *set) {
    running_sum total = {ZERO, ZERO};
    for (int64_t i = 0; i < count; i += LANES)
        add_to(&total, keep(first_lanes(min_of(count - i, LANES)),
                            exp_gap(load(values + i), splat(shift), set)));
    return sum_of_lanes(total);
}

INLINE void *result_of(const top_k_plan *p, int role, int64_t sample) {
    return p->operands[role].data + run_at(&p->operands[role].samples, sample, 1).offset;
}

static void select_in_row(const top_k_plan *p, selection *s, int64_t sample) {
    const operand *x = &p->operands[FL_X];
    const settings *set = &p->set;
    const int64_t k = p->k;
    const real *row = result_of(p, FL_X, sample);
    const uintptr_t next_row = (uintptr_t)row + sample_stride(x);
    if (!has_native_rows(x) || (uintptr_t)row % sizeof(real))
        move_rows(x, sample, 1, p->width, s->row), row = s->row;

    int64_t count = 0;
    const real floor = floor_of(s, row, p->width, k);
    const real below_floor = split_row(p, s, row, next_row, floor, &count);
    sort_candidates(s, count);

    /* The rest is summed from its own largest logit, so that it is accurate however small. */
    const real top = count ? s->sorted[0] : -INF, next = count > k ? s->sorted[k] : -INF;
    const vec steps = exp_gap(choose(first_lanes(1), splat(floor), splat(next)),
                              choose(first_lanes(1), splat(next), splat(top)), set);
    const real rest =
        next == -INF ? 0
                     : sum_of_terms(s->sorted + k, count - k, next, set) + below_floor * steps[0];
    const real runners_up = count < k ? 0 : sum_of_terms(s->sorted + 1, k - 1, top, set);
    const real beside_top = runners_up + rest * steps[1],
               share = (1 + runners_up) / (1 + beside_top);
    const bool is_undefined =
        below_floor != below_floor || top == -INF || (top == INF && beside_top > 0);

    const vec logs = log_of_sum(ONE, choose(first_lanes(1), splat(beside_top), splat(-share)));
    const real log_sum = is_undefined ? NOT_A_NUMBER : logs[0];
    const vec log_rest = scaled_gap(splat(next), splat(top), set) + vlog(splat(rest)) - log_sum;
    *(real *)result_of(p, TOP_REST, sample) = share < HALF && !is_undefined ? logs[1] : log_rest[0];

    int64_t *index = result_of(p, TOP_INDEX, sample);
    real *log_prob = result_of(p, TOP_LOG_PROB, sample);
    for (int64_t i = 0; i < k; i++) index[i] = is_undefined ? -1 : s->sorted_columns[i];
    for (int64_t i = 0; i < k; i += LANES)
        store_if(first_lanes(min_of(k - i, LANES)), log_prob + i,
                 scaled_gap(load(s->sorted + i), splat(top), set) - log_sum);
}

enum { REALS_PER_COLUMN = 7 }; /* of a selection */

static void top_k_task(void *context, int task, int thread) {
    top_k_plan *p = context;
    const int64_t room = p->room, end = min_of((task + 1) * p->task_rows, p->samples);
    real *own = (real *)p->scratch + thread * REALS_PER_COLUMN * room;
    selection s = {own,
                   own + room,
                   own + 2 * room,
                   (integer *)own + 3 * room,
                   (integer *)own + 4 * room,
                   (candidate *)(own + 5 * room)};
    for (int64_t sample = task * p->task_rows; sample < end && !p->watch.stopped; sample++) {
        select_in_row(p, &s, sample);
        if (thread == 0 && (sample * p->width) % POLL_INTERVAL < p->width) fl_poll(&p->watch);
    }
}

static fl_status run_top_k(fl_job *job, int64_t k) {
    top_k_plan *p = malloc(sizeof *p);
    if (!p) return FL_NO_MEMORY;
    p->k = k, p->samples = p->width = 1;
    for (int axis = 0; axis < job->ndim; axis++)
        *(job->class_axes >> axis & 1 ? &p->width : &p->samples) *= job->shape[axis];
    describe_all(p->operands, job);
    p->set = settings_of(job, p->width), p->watch = (fl_watch){.interrupted = job->interrupted};
    p->task_rows = max_of(pieces_of(p->samples, MAX_TASKS), pieces_of(MIN_TASK, p->width));
    p->room = round_up(p->width, 1024) + 2 * LANES;

    const int64_t work = p->samples * (4 * p->width + 32 * k + 256);
    const int tasks = pieces_of(p->samples, p->task_rows),
              threads = clamp(tasks, 1, fl_threads_for(work));
    /* Little of this is ever touched. */
    p->scratch = malloc(threads * REALS_PER_COLUMN * p->room * sizeof(real));
    if (p->scratch) fl_parallel_for(tasks, threads, work, top_k_task, p);
    const fl_status status = !p->scratch ? FL_NO_MEMORY : p->watch.stopped ? FL_INTERRUPTED : FL_OK;
    free(p->scratch), free(p);
    return status;
}
