/* Decides how to walk a job. What fixes the order of additions (traversal, spans, stripes, blocks)
 * depends on the arrays alone, never on the threads, and within a row never on the other rows.
 *
 * Samples are cut into blocks (a thread's task), tiles (staged together) and batches (a row per
 * lane). Long rows are cut into stripes (a thread's task) and spans (staged together). */
#pragma once
#include "../parallel.h"
#include "operand.h"
#include "settings.h"

typedef struct worker worker;

typedef enum {
    ROWS_UNREAD = 1,    /* needs no more of a row than the value at its label */
    WEIGHS_CLASSES = 2, /* applies class weights itself, so they only count in the mean's divisor */
    CHEAP = 4,          /* a few instructions per vector, so threads pay off later */
    ELEMENTWISE = 8,
} kernel_traits;

typedef struct {
    const char *name;
    void (*run_tile)(worker *);
    kernel_traits traits;
} kernel;

typedef enum {
    NARROW, /* a row per lane; the tile holds whole rows, transposed if need be */
    ALONG,  /* a vector holds neighbouring classes of one row */
    ACROSS, /* a row per lane, for long rows whose classes lie far apart */
} traversal;

enum {
    STREAMS = FL_OUT + 1, /* the roles with a value per class */
    MAX_NARROW = 32 + 5 * LANES / 2,
    TILE = 8192 / sizeof(real),
    PREFETCH_DISTANCE = 16384, /* bytes, at least */
    ALONG_SPAN = 512 * LANES,
    MIN_ALIGNED_ROW = 16 * LANES, /* long enough to be worth aligning its stores */
    ACROSS_SPAN = 32,
    MAX_TILE_ROWS = 1024,
    MAX_ACROSS_GROUPS = ACROSS_SPAN,
    MIN_TASK = 4096, /* elements */
    MIN_UNCACHED_OUTPUT = (24 << 20) / sizeof(real),
    MAX_BLOCKS = 512,
    MAX_STRIPES = 64,
};

typedef struct {
    const fl_job *job;
    const kernel *kernel;
    settings settings;
    operand operands[FL_ROLES];
    unsigned streams; /* a bit for each role that passes read or write in full */
    bool is_weighted, bypasses_cache;
    int64_t samples, width;

    traversal traversal;
    int batch_rows, rows_ahead, tile_rows, tile_size, pitch;
    int64_t block_rows;
    int blocks;
    int span, stripes;
    int64_t spans, stripe_spans;

    int threads;
    bool shares_rows; /* threads take stripes of the same rows instead of blocks */
    fl_watch watch;
} plan;

#define FOR_EACH_BIT(index, bits)                                                                  \
    for (unsigned left_##index = (bits), index;                                                    \
         left_##index && (index = __builtin_ctz(left_##index), 1);                                 \
         left_##index &= left_##index - 1)

/* Orders axes as the prediction lies in memory, with those it is broadcast along outermost. */
INLINE void sort_axes(const fl_job *job, int order[FL_MAX_AXES]) {
    const int64_t *strides = job->arrays[has_role(job, FL_X) ? FL_X : FL_WEIGHT].strides;
    for (int done = 0; done < job->ndim; done++) {
        int axis = job->ndim - 1 - done, i = done;
        uint64_t key = size_of(strides[axis]) - 1;
        for (; i > 0 && (uint64_t)(size_of(strides[order[i - 1]]) - 1) > key; i--)
            order[i] = order[i - 1];
        order[i] = axis;
    }
}

INLINE void describe(operand *array, const fl_job *job, int role, const int *order) {
    const fl_array *given = &job->arrays[role];
    array->data = given->data;
    array->item_size = given->item_size;
    array->is_output = role == FL_OUT || role >= FL_RESULT;
    array->is_swapped = given->swapped;
    array->is_native = given->dtype == NATIVE_DTYPE && !given->swapped;
    array->convert =
        array->is_output ? writer_of(given->dtype) : reader_of(given->dtype, role == FL_LABEL);

    start_axes(&array->samples, given->item_size);
    start_axes(&array->classes, given->item_size);
    start_axes(&array->elements, given->item_size);
    for (int of_classes = role < STREAMS; of_classes >= 0; of_classes--) {
        for (int i = 0; i < job->ndim; i++) {
            int axis = order[i];
            if ((int)(job->class_axes >> axis & 1) != of_classes) continue;
            add_axis(of_classes ? &array->classes : &array->samples, job->shape[axis],
                     given->strides[axis]);
            add_axis(&array->elements, job->shape[axis], given->strides[axis]);
        }
    }
}

/* Whether other samples lie between a row's classes. */
INLINE bool interleaves_samples(const plan *p) {
    const fl_job *job = p->job;
    int64_t between_classes = size_of(class_stride(&p->operands[FL_X]));
    if (between_classes < 4 * job->arrays[FL_X].item_size) return false;
    for (int axis = 0; axis < job->ndim; axis++) {
        int64_t stride = size_of(job->arrays[FL_X].strides[axis]);
        if (!(job->class_axes >> axis & 1) && stride && stride < between_classes) return true;
    }
    return false;
}

INLINE void choose_traversal(plan *p) {
    const int64_t width = p->streams ? p->width : 1;
    const bool is_strided = width > 1 && p->streams & 1 << FL_X && interleaves_samples(p);
    p->batch_rows = LANES;
    p->span = p->spans = p->stripe_spans = p->stripes = 1;

    if (width <= MAX_NARROW) {
        p->traversal = NARROW;
        const uint32_t tile = is_strided ? 3 * TILE : TILE; /* columns are read in longer runs */
        p->tile_rows = clamp(tile / (uint32_t)max_of(width, 1) & -32, 32, MAX_TILE_ROWS);
    } else if (is_strided) {
        p->traversal = ACROSS;
        p->tile_rows = MAX_ACROSS_GROUPS * LANES;
        p->span = ACROSS_SPAN;
        p->spans = pieces_of(width, ACROSS_SPAN);
    } else {
        p->traversal = ALONG;
        /* A batch stays in L1 between passes. Stores past the cache need short bursts. */
        int batch_bytes = p->bypasses_cache ? 4096 : p->streams == 1 << FL_X ? 32768 : 16384;
        p->batch_rows = clamp(batch_bytes / sizeof(real) / width, 1, LANES);
        p->rows_ahead =
            max_of(p->batch_rows, PREFETCH_DISTANCE / (width * p->operands[FL_X].item_size));
        p->tile_rows = 16 * p->batch_rows;
        p->span = ALONG_SPAN; /* the last span takes in a remainder shorter than a vector */
        p->spans = pieces_of(width - (LANES - 1), ALONG_SPAN);
    }
    p->tile_rows = min_of(p->tile_rows, round_up(max_of(p->samples, 1), LANES));
    p->pitch = p->tile_rows;
    p->tile_size = p->traversal == ALONG    ? p->batch_rows * min_of(width, ALONG_SPAN + LANES)
                   : p->traversal == ACROSS ? ACROSS_SPAN * p->pitch
                                            : max_of(width, 1) * p->pitch;
    if (p->spans > 1) {
        p->stripe_spans =
            max_of(pieces_of(p->spans, is_strided ? MAX_STRIPES / 2 : MAX_STRIPES), 2);
        p->stripes = pieces_of(p->spans, p->stripe_spans);
    }
}

INLINE operand *output_of(plan *p) {
    return &p->operands[has_role(p->job, FL_OUT) ? FL_OUT : FL_RESULT];
}

/* A large output that exists already is written past the cache, short rows by way of a tile. A
 * fresh one is not: the operating system has just zeroed its pages, so they are in cache. */
INLINE bool may_bypass_cache(plan *p) {
    const operand *out = output_of(p);
    return p->job->reuses_output && p->samples * p->width >= MIN_UNCACHED_OUTPUT &&
           p->job->roles & (1 << FL_OUT | 1 << FL_RESULT) && out->is_native &&
           out->elements.count == 1 && out->elements.at[0].stride == sizeof(real) &&
           (uintptr_t)out->data % sizeof(real) == 0;
}

INLINE void choose_stores(plan *p) {
    operand *out = output_of(p);
    p->bypasses_cache &= p->traversal != ACROSS;
    bool writes_long_rows = p->traversal == ALONG && p->width >= MIN_ALIGNED_ROW;
    if (p->bypasses_cache && !writes_long_rows)
        out->convert = write_past_cache, out->is_native = false;
}

INLINE void divide_work(plan *p) {
    /* A row costs something of its own, and one that is not read costs a cache miss. */
    int64_t row_work = p->streams ? p->width + (p->job->class_axes ? 4 : 0) : 16;
    int64_t work = p->samples * row_work;
    p->block_rows = p->samples, p->blocks = p->threads = 1, p->shares_rows = false;
    if (work <= 2 * MIN_TASK) return;

    int64_t rows = max_of(pieces_of(p->samples, MAX_BLOCKS), pieces_of(MIN_TASK, row_work));
    p->block_rows = round_up(rows, p->traversal == ALONG ? p->batch_rows : p->tile_rows);
    p->blocks = pieces_of(p->samples, p->block_rows);
    if (p->job->serial) return;

    const int cost =
        (p->kernel->traits & CHEAP ? 1 : 2) + p->settings.has_y + p->settings.has_output;
    p->threads = fl_threads_for(min_of(work, INT32_MAX) * cost * sizeof(real) / 4);
    int64_t batch_work = p->width * min_of(p->samples, p->block_rows);
    bool blocks_are_uneven =
        p->blocks < 4 * p->threads && p->samples % (p->block_rows * p->threads);
    p->shares_rows =
        p->threads > 1 && blocks_are_uneven && p->stripes > p->blocks && batch_work >= 8 * MIN_TASK;
    p->threads = min_of(p->threads, p->shares_rows ? p->stripes : p->blocks);
}

INLINE void make_plan(plan *p, const fl_job *job, const kernel *k) {
    p->job = job, p->kernel = k;
    p->samples = p->width = 1;
    for (int axis = 0; axis < job->ndim; axis++)
        *(job->class_axes >> axis & 1 ? &p->width : &p->samples) *= job->shape[axis];
    p->settings = settings_of(job, p->width);

    int order[FL_MAX_AXES];
    sort_axes(job, order);
    FOR_EACH_BIT(role, job->roles) describe(&p->operands[role], job, role, order);

    p->streams = job->roles & (k->traits & ROWS_UNREAD ? 1 << FL_OUT : (1 << STREAMS) - 1);
    if (has_role(job, FL_LABEL) && !(k->traits & WEIGHS_CLASSES)) p->streams &= ~(1 << FL_Z);
    p->is_weighted = has_role(job, FL_LABEL) || has_role(job, FL_WEIGHT) || job->weight_scale != 1;
    p->watch = (fl_watch){.interrupted = job->interrupted};
    p->bypasses_cache = may_bypass_cache(p);
    choose_traversal(p);
    choose_stores(p);
    divide_work(p);
}
