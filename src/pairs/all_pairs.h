/* The distance of each row of a to each row of b, blocked as a matrix product is: a panel of b is
 * transposed into L1, and a block of sums stays in registers while the columns go by. */
#pragma once
#include <stdlib.h>

#include "../engine/sum.h"
#include "../memory/describe.h"
#include "../runtime/threads.h"

enum {
    BLOCK_ROWS = 4,                             /* of a */
    BLOCK_VECTORS = VECTOR_BYTES == 64 ? 4 : 2, /* of rows of b; the sums take half the registers */
    BLOCK_LANES = BLOCK_VECTORS * LANES,
    PAIR_CHUNK = 128, /* columns at a time: plain additions, within 4e-6 in float32 */
    PANEL = PAIR_CHUNK * BLOCK_LANES, /* values of b in L1 */
    MAX_PANEL_ROWS = 1024,            /* of b, when it has few columns */
    STRIP_ROWS = 256,                 /* of a, over which the cost of a panel is spread */
};

typedef struct {
    operand rows, divisors;
    int64_t count;
} pair_side;

typedef struct {
    pair_side a, b;
    fl_metric metric;
    int64_t width, panel_rows, panels, parts, tasks;
    real *out;
    struct pair_scratch *scratch;
    atomic_bool leaves_range;
    fl_watch watch;
} pairs_plan;

typedef struct pair_scratch {
    vec panel[PANEL / LANES];
    real rows[LANES + BLOCK_ROWS][PAIR_CHUNK + LANES];
    running_sum sums[STRIP_ROWS][BLOCK_VECTORS]; /* of the chunks so far */
} pair_scratch;

/* A chunk of columns of a strip of a and a panel of b. */
typedef struct {
    int64_t first_a, first_b, first_column;
    int rows_a, rows_b, columns;
} pair_part;

/* Copies some rows to the scratch, and repeats the last up to `wanted`. */
static void buffer_rows(pairs_plan *p, pair_scratch *s, const pair_side *side,
                        const pair_part *part, int64_t first, int wanted) {
    /* Between these, the squared differences neither underflow nor add up to an overflow. */
    const vec smallest = splat(BY_PRECISION(0x1p-36, 0x1p-450)),
              largest = splat(BY_PRECISION(0x1p45, 0x1p480));
    const operand *array = &side->rows;
    mask outside = NO_LANES;
    for (int i = 0; i < wanted; i++) {
        const int64_t row = min_of(first + i, side->count - 1);
        char *start = array->data + run_at(&array->samples, row, 1).offset;
        const real *from = (const real *)start + part->first_column;
        const bool in_place = has_native_rows(array) && part->columns % LANES == 0;
        if (!in_place) {
            store(s->rows[i] + (part->columns & -LANES), ZERO);
            move_flat(array, start, &array->classes, part->first_column, part->columns, s->rows[i]);
            from = s->rows[i];
        }
        real divisor = 1;
        if (p->metric == FL_COSINE) move_samples(&side->divisors, row, 1, &divisor);
        for (int j = 0; j < part->columns; j += LANES) {
            const vec x = load(from + j);
            store(s->rows[i] + j, p->metric == FL_COSINE ? x / divisor : x);
            outside |= less(largest, vabs(x)) | (less(vabs(x), smallest) & differs(x, ZERO));
        }
    }
    if (p->metric == FL_L2 && any(outside)) p->leaves_range = true;
}

/* Each LANES rows of b become a vector per column. */
static void pack_panel(pairs_plan *p, pair_scratch *s, const pair_part *part) {
    const int pitch = round_up(part->columns, QUAD);
    for (int first = 0; first < part->rows_b; first += LANES) {
        buffer_rows(p, s, &p->b, part, part->first_b + first, LANES);
        for (int j = 0; j < part->columns; j += QUAD) {
            vec *to = s->panel + first / LANES * pitch + j;
            UNROLLED(i, QUAD)
                to[i] = load_quads((char *)(s->rows[i] + j), QUAD * sizeof s->rows[0]);
            transpose_quads(to);
        }
    }
}

INLINE vec add_difference(vec sum, vec difference, fl_metric metric) {
    return metric == FL_L1 ? add_by_fma(vabs(difference), sum)
                           : mul_add(difference, difference, sum);
}

/* For rows of length 1, 1 - cos is half the squared distance. */
INLINE vec distance_from(vec sum, fl_metric metric) {
    return metric == FL_L1 ? sum : metric == FL_L2 ? vsqrt(sum) : vmin(splat(2), HALF * sum);
}

/* The buffered rows of a, from row i of the strip, against `count` vectors from row j of the panel.
 */
INLINE void run_block(const pairs_plan *p, pair_scratch *s, const pair_part *part, int i, int j,
                      int count, fl_metric metric) {
    const int columns = part->columns, pitch = round_up(columns, QUAD);
    const vec *panel = s->panel + j / LANES * pitch;
    vec sums[BLOCK_ROWS][BLOCK_VECTORS] = {0};
    _Pragma("GCC unroll 2") for (int k = 0; k < columns; k++) {
        UNROLLED(r, BLOCK_ROWS) {
            const vec x = splat(s->rows[r][k]);
            UNROLLED(v, count)
                sums[r][v] =
                    add_difference(sums[r][v], x - in_register(panel[v * pitch + k]), metric);
        }
    }

    const bool is_first = part->first_column == 0,
               is_last = part->first_column + columns == p->width;
    const int rows = part->rows_a - i, left = part->rows_b - j;
    const int64_t out_pitch = p->b.count;
    real *out = p->out + (part->first_a + i) * out_pitch + part->first_b + j;
    UNROLLED(r, BLOCK_ROWS) {
        UNROLLED(v, count) {
            vec sum = sums[r][v];
            if (!(is_first && is_last)) {
                running_sum *total = &s->sums[i + r][j / LANES + v];
                is_first ? (void)(*total = (running_sum){sum, ZERO}) : add_to(total, sum);
                if (!is_last) continue;
                sum = value_of(*total);
            }
            if (r >= rows) continue;
            real *to = out + r * out_pitch + v * LANES;
            sum = distance_from(sum, metric);
            count > 1 || left >= LANES ? store(to, sum) : store_if(first_lanes(left), to, sum);
        }
    }
}

INLINE void run_part(pairs_plan *p, pair_scratch *s, const pair_part *part, fl_metric metric) {
    pack_panel(p, s, part);
    for (int i = 0; i < part->rows_a; i += BLOCK_ROWS) {
        buffer_rows(p, s, &p->a, part, part->first_a + i, BLOCK_ROWS);
        int j = 0;
        for (; j + BLOCK_LANES <= part->rows_b; j += BLOCK_LANES)
            run_block(p, s, part, i, j, BLOCK_VECTORS, metric);
        for (; j < part->rows_b; j += LANES) run_block(p, s, part, i, j, 1, metric);
    }
}

static void pairs_task(void *context, int task, int thread) {
    pairs_plan *p = context;
    pair_scratch *s = &p->scratch[thread];
    for (int64_t n = task * p->parts / p->tasks; n < (task + 1) * p->parts / p->tasks; n++) {
        pair_part part = {.first_a = n / p->panels * STRIP_ROWS,
                          .first_b = n % p->panels * p->panel_rows};
        part.rows_a = min_of(STRIP_ROWS, p->a.count - part.first_a);
        part.rows_b = min_of(p->panel_rows, p->b.count - part.first_b);
        for (; part.first_column < p->width; part.first_column += PAIR_CHUNK) {
            if (thread == 0) fl_poll(&p->watch);
            if (p->watch.stopped || p->leaves_range) return;
            part.columns = min_of(PAIR_CHUNK, p->width - part.first_column);
            if (p->metric == FL_L1) run_part(p, s, &part, FL_L1);
            if (p->metric == FL_L2) run_part(p, s, &part, FL_L2);
            if (p->metric == FL_COSINE) run_part(p, s, &part, FL_COSINE);
        }
    }
}

INLINE void describe_side(pair_side *side, const fl_job *job) {
    const int order[] = {1, 0};
    describe(&side->rows, job, FL_X, order);
    if (has_role(job, FL_WEIGHT)) describe(&side->divisors, job, FL_WEIGHT, order);
    side->count = job->shape[0];
}

static fl_status run_pairs(const fl_job *a, const fl_job *b, fl_metric metric, void *out) {
    pairs_plan *p = calloc(1, sizeof *p);
    if (!p) return FL_NO_MEMORY;
    describe_side(&p->a, a), describe_side(&p->b, b);
    p->metric = metric, p->width = a->shape[1], p->out = out, p->watch.interrupted = a->interrupted;
    const int64_t pitch = round_up(min_of(p->width, PAIR_CHUNK), QUAD);
    p->panel_rows = min_of(PAIR_CHUNK / pitch * BLOCK_LANES, MAX_PANEL_ROWS);
    p->panels = pieces_of(p->b.count, p->panel_rows);
    p->parts = p->panels * pieces_of(p->a.count, STRIP_ROWS),
    p->tasks = min_of(p->parts, MAX_TASKS);

    const int64_t work = (p->a.count + LANES) * (p->b.count + LANES) * (p->width + 8) / 4;
    const int threads = clamp(p->tasks, 1, fl_threads_for(work));
    p->scratch = aligned_alloc(_Alignof(pair_scratch), threads * sizeof(pair_scratch));
    if (p->scratch) fl_parallel_for(p->tasks, threads, work, pairs_task, p);
    const fl_status status = !p->scratch        ? FL_NO_MEMORY
                             : p->watch.stopped ? FL_INTERRUPTED
                             : p->leaves_range  ? FL_BAD_VALUE
                                                : FL_OK;
    free(p->scratch), free(p);
    return status;
}
