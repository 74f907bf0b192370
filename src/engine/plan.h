/* Decides how to walk a job. Samples are cut into tasks (for a thread), tiles (whose labels,
 * weights and results are buffered together) and batches (a row per lane). Long rows are cut into
 * segments (for a thread) and chunks (in view together).
 *
 * What fixes the order of additions depends on the arrays alone, never on the threads, and within a
 * row never on the other rows. */
#pragma once
#include "../formula/kernel.h"
#include "../memory/columns.h"
#include "../memory/describe.h"
#include "../runtime/threads.h"
#include "tuning.h"

typedef struct {
    const fl_job *job;
    const kernel *kernel;
    settings settings;
    unsigned streams; /* a bit for each role that inner loops read or write in full */
    int64_t samples, width;

    fl_route route;
    bool transposes_on_load; /* NARROW */
    int batch_rows, tile_rows, buffer_size, chunk_columns;
    int64_t task_rows, segment_columns; /* no segments: a row is in view whole */
    int tasks, segments, threads;
    bool shares_rows; /* threads take segments of the same rows instead of tasks */

    fl_watch watch;
    operand operands[FL_ROLES];
} plan;

INLINE bool is_weighted(const plan *p) {
    return p->settings.has_labels || has_role(p->job, FL_WEIGHT) || p->job->weight_scale != 1;
}

/* In bytes. Two inputs share L1. */
INLINE int prefetch_distance(const plan *p) { return PREFETCH_DISTANCE >> p->settings.has_y; }

/* Whether other samples lie between a row's classes. */
INLINE bool interleaves_samples(const plan *p) {
    const fl_job *job = p->job;
    const int64_t between_classes = magnitude(class_stride(&p->operands[FL_X]));
    if (between_classes < MIN_INTERLEAVED * job->arrays[FL_X].item_size) return false;
    for (int axis = 0; axis < job->ndim; axis++) {
        const int64_t stride = magnitude(job->arrays[FL_X].strides[axis]);
        if (!(job->class_axes >> axis & 1) && stride && stride < between_classes) return true;
    }
    return false;
}

/* Tasks are whole tiles, unless a route says otherwise. */
INLINE void set_tile_rows(plan *p, int rows, int unit) {
    p->task_rows = p->tile_rows = min_of(rows, round_up(max_of(p->samples, 1), unit));
}

INLINE void plan_flat(plan *p) {
    p->route = FL_FLAT;
    set_tile_rows(p, MAX_FLAT_TILE, FLAT_GROUP);
    p->task_rows = p->buffer_size = min_of(p->tile_rows, FLAT_BUFFER);
    operand *y = &p->operands[FL_Y];
    if (p->settings.has_y && lies_crosswise(y, &y->samples)) {
        const int64_t tile = min_of(CROSSWISE_ROWS * y->samples.at[0].size, MAX_CROSSWISE_TILE);
        set_tile_rows(p, round_up(tile, FLAT_BUFFER), FLAT_GROUP);
        p->buffer_size = p->tile_rows;
    }
    if (HAS_INT64_LOAD && p->kernel->traits & BINARY_TARGET && y->dtype == FL_INT64)
        y->converts_on_load = !y->is_swapped;
}

INLINE void plan_narrow(plan *p, int width, bool is_strided) {
    const int tile = is_strided ? 3 * TILE : TILE >> p->settings.has_y;
    p->route = FL_NARROW;
    set_tile_rows(p, clamp(tile / width & -16, 32, MAX_TILE_ROWS), LANES);
    p->buffer_size = width * p->tile_rows;
    /* A cheap formula that reads its rows once has no use for a transposed copy. */
    p->transposes_on_load = p->kernel->traits & CHEAP && !p->settings.has_output &&
                            width >= (p->settings.has_labels ? MIN_TRANSPOSED_ON_LOAD : QUAD);
    FOR_EACH_BIT(role, p->streams) p->transposes_on_load &= lies_in_rows(&p->operands[role]);
}

INLINE void plan_along(plan *p) {
    const int bytes = ALONG_BATCH_BYTES >> p->settings.has_y >> !!(p->kernel->traits & CHEAP);
    const int64_t rows = max_of(bytes / sizeof(real) / p->width, 1), unit = min_of(rows, LANES);
    p->route = FL_ALONG;
    p->batch_rows = clamp(rows >> p->settings.has_output, 1, LANES);
    set_tile_rows(p, 16 * unit, LANES);
    p->task_rows = unit;
    p->chunk_columns = ALONG_CHUNK;
    /* The last chunk takes in a remainder shorter than a vector. */
    p->buffer_size = p->batch_rows * min_of(p->width, ALONG_CHUNK + LANES);
    const int64_t columns = p->width - (LANES - 1);
    if (columns <= ALONG_CHUNK) return;
    p->segment_columns = max_of(pieces_of(columns, MAX_SEGMENTS * ALONG_CHUNK), 2) * ALONG_CHUNK;
    p->segments = pieces_of(columns, p->segment_columns);
}

INLINE void plan_across(plan *p) {
    p->route = FL_ACROSS;
    p->segment_columns = round_up(pieces_of(p->width, MAX_SEGMENTS / 2), 8 * ACROSS_CHUNK);
    p->segments = pieces_of(p->width, p->segment_columns);
    /* Tall tiles suit memory best, but a job that fits the cache needs enough of them to share. */
    const int tallest = MAX_ACROSS_BATCHES * LANES, low = tallest / 4;
    const bool is_cached = p->samples * p->width * p->operands[FL_X].item_size <= CACHED_BYTES;
    const int64_t rows = is_cached && p->segments < AMPLE_SEGMENTS
                             ? clamp(pieces_of(p->samples, 8), low, tallest)
                             : pieces_of(p->samples, max_of(pieces_of(p->samples, tallest), 1));
    set_tile_rows(p, round_up(max_of(rows, 1), LANES), LANES);
    p->chunk_columns = ACROSS_CHUNK * max_of(low / p->tile_rows, 1);
    p->buffer_size = min_of(p->chunk_columns, p->width) * p->tile_rows;
}

INLINE void choose_route(plan *p) {
    p->batch_rows = LANES, p->segments = 1, p->segment_columns = 0, p->transposes_on_load = false;
    if (p->kernel->traits & ELEMENTWISE) return plan_flat(p);
    const int64_t width = p->streams ? max_of(p->width, 1) : 1;
    const bool is_strided = width > 1 && interleaves_samples(p);
    const int widest = is_strided                  ? MAX_STRIDED_NARROW
                       : p->streams == 1 << FL_OUT ? MAX_WRITTEN_NARROW
                                                   : MAX_NARROW;
    fl_route route = width <= widest ? FL_NARROW : is_strided ? FL_ACROSS : FL_ALONG;

    const fl_route forced = p->job->forced_route;
    if ((forced == FL_NARROW && width <= MAX_STRIDED_NARROW) ||
        (forced == FL_ALONG && width >= LANES) || (forced == FL_ACROSS && width > 1))
        route = forced;
    route == FL_NARROW  ? plan_narrow(p, width, is_strided)
    : route == FL_ALONG ? plan_along(p)
                        : plan_across(p);
}

/* A large output that exists already goes from a buffer past the cache, which spares reading it. A
 * fresh one does not: the operating system has just zeroed its pages, so they are in cache. */
INLINE void choose_stores(plan *p) {
    const int role = p->route == FL_FLAT && !p->settings.has_output ? FL_RESULT : FL_OUT;
    operand *out = &p->operands[role];
    if (p->job->reuses_output && p->samples * p->width >= UNCACHED_BYTES / (int)sizeof(real) &&
        p->route != FL_ACROSS && has_role(p->job, role) && out->is_native &&
        out->elements.count == 1 && out->elements.at[0].stride == sizeof(real) &&
        (uintptr_t)out->data % sizeof(real) == 0)
        out->convert = write_past_cache, out->is_native = false;
}

/* Whether terms that are stored in the output stay in cache until the map, and overwrite no input.
 */
INLINE bool can_keep_terms(const plan *p) {
    const operand *out = &p->operands[FL_OUT];
    if (!p->settings.has_output || p->route == FL_FLAT || p->route == FL_ACROSS) return false;
    const bool in_place = p->route == FL_NARROW
                              ? has_loadable_columns(out)
                              : is_in_place(out, run_at(&out->classes, 0, p->width), p->width);
    if (!in_place) return !p->segment_columns;
    FOR_EACH_BIT(role, p->streams & ~(1 << FL_OUT)) {
        if (p->operands[role].data == out->data) return false;
    }
    return p->width * sizeof(real) <= MAX_KEPT_BYTES;
}

/* In elements. */
INLINE int64_t work_of(const plan *p, int64_t rows) {
    /* A row costs something of its own, and one that is not read costs a cache miss. */
    const int64_t per_row = p->streams ? p->width + (p->job->class_axes ? 4 : 0) : 16;
    return rows * per_row;
}

/* In the unit of fl_threads_for. */
INLINE int64_t time_of(const plan *p, int64_t rows) {
    const bool is_cheap = p->kernel->traits & CHEAP && !p->settings.is_adjusted;
    const int cost = (is_cheap ? 1 : 2) + p->settings.has_y + p->settings.has_output;
    return min_of(work_of(p, rows), INT64_MAX >> 8) * cost * sizeof(real) / 4;
}

INLINE void divide_work(plan *p) {
    const int64_t work = work_of(p, p->samples), unit = p->task_rows;
    p->task_rows = p->samples, p->tasks = p->threads = 1, p->shares_rows = false;
    if (work <= 2 * MIN_TASK) return;

    const int64_t task = clamp(work / 16, MIN_TASK, 4 * MIN_TASK);
    const int64_t rows = max_of(pieces_of(p->samples, MAX_TASKS), pieces_of(task, work_of(p, 1)));
    p->task_rows = round_up(rows, unit);
    p->tasks = pieces_of(p->samples, p->task_rows);
    p->threads = fl_threads_for(time_of(p, p->samples));
    const bool are_uneven = p->tasks < 4 * p->threads && p->samples % (p->task_rows * p->threads);
    p->shares_rows = p->threads > 1 && are_uneven && p->segments > p->tasks &&
                     p->width * min_of(p->samples, p->task_rows) >= 8 * MIN_TASK;
    p->threads = min_of(p->threads, p->shares_rows ? p->segments : p->tasks);
}

INLINE void make_plan(plan *p, const fl_job *job, const kernel *k) {
    p->job = job, p->kernel = k;
    p->samples = p->width = 1;
    for (int axis = 0; axis < job->ndim; axis++)
        *(job->class_axes >> axis & 1 ? &p->width : &p->samples) *= job->shape[axis];
    p->settings = settings_of(job, p->width);
    p->watch = (fl_watch){.interrupted = job->interrupted};
    describe_all(p->operands, job);

    p->streams = job->roles;
    if (!(k->traits & ELEMENTWISE))
        p->streams &= k->traits & READS_LABEL_ONLY ? 1 << FL_OUT : (2 << FL_OUT) - 1;
    if (p->settings.has_labels && !(k->traits & WEIGHS_CLASSES)) p->streams &= ~(1 << FL_Z);

    choose_route(p);
    choose_stores(p);
    p->settings.recalls = can_keep_terms(p);
    divide_work(p);
}
