/* The product of some rows of features and a bfloat16 weight, which is read where it lies.
 *
 * Rows lie in the lanes, so only the features are packed: a panel holds PANEL_ROWS of them, column
 * after column. A tile of classes by vectors of rows stays in registers while the columns go by,
 * two at a time, since a lane holds two bfloat16 values. Threads share out the classes. */
#pragma once
#include <stdlib.h>

#include "../memory/integers.h"
#include "../runtime/threads.h"
#include "../simd/vector.h"

enum {
    PANEL_VECTORS = VECTOR_BYTES == 64 ? 4 : 2,
    PANEL_ROWS = PANEL_VECTORS * LANES,
    TILE_CLASSES = 6, /* with a panel's vectors, the sums take three quarters of the registers */
    FEW_ROWS = 4,
    FEW_CLASSES = PANEL_VECTORS,
    TASK_CLASSES = 96, /* whose weights stay in cache while they meet every panel */
};

typedef struct {
    const fl_product *job;
    bool uses_dot;
    int64_t pairs;      /* of columns; an odd width ends in half a pair */
    int64_t panel_size; /* in vectors */
    vec *panels;
} product_plan;

static int vectors_in_panel(const fl_product *job, int64_t panel) {
    return min_of(PANEL_VECTORS, pieces_of(job->rows - panel * PANEL_ROWS, LANES));
}

/* For each pair of columns: vectors of both values, or vectors of the first and then the second. */
static void pack_features(void *context, int panel, int thread) {
    (void)thread;
    const product_plan *p = context;
    const fl_product *job = p->job;
    const int64_t pitch = vectors_in_panel(job, panel) * LANES, first = (int64_t)panel * PANEL_ROWS;
    const int rows = min_of(pitch, job->rows - first);
    const word *features = (const word *)job->features + first * job->width;
    word *to = (word *)(p->panels + panel * p->panel_size);
    for (int64_t column = 0; column < job->width; column += 2) {
        for (int row = 0; row < pitch; row++) {
            const word even = row < rows ? features[row * job->width + column] : 0;
            const bool has_odd = row < rows && column + 1 < job->width;
            const word odd = has_odd ? features[row * job->width + column + 1] : 0;
            if (p->uses_dot)
                to[row] = even >> 16 | odd;
            else
                to[row] = even, to[pitch + row] = odd;
        }
        to += p->uses_dot ? pitch : 2 * pitch;
    }
}

typedef struct {
    const char *weights[TILE_CLASSES];
    vec sums[TILE_CLASSES][PANEL_VECTORS];
} product_tile;

INLINE uvec weight_pair(const char *weights, int64_t pair, int bytes) {
    word both = 0;
    memcpy(&both, weights + 4 * pair, bytes);
    return both + (uvec){0};
}

INLINE void add_pair(product_tile *tile, const vec *panel, int64_t pair, int bytes, int vectors,
                     bool uses_dot) {
#if MAY_HAVE_BFLOAT16_DOT
    if (uses_dot) {
        UNROLLED(c, TILE_CLASSES) {
            const uvec both = weight_pair(tile->weights[c], pair, bytes);
            UNROLLED(v, vectors)
                tile->sums[c][v] =
                    add_bfloat16_dot(tile->sums[c][v], both, (uvec)panel[pair * vectors + v]);
        }
        return;
    }
#endif
    (void)uses_dot;
    UNROLLED(is_odd, 2) {
        const vec *column = panel + (2 * pair + is_odd) * vectors;
        UNROLLED(c, TILE_CLASSES) {
            const uvec both = weight_pair(tile->weights[c], pair, bytes);
            const vec weight = (vec)(is_odd ? both & 0xffff0000 : both << 16);
            UNROLLED(v, vectors) tile->sums[c][v] = mul_add(weight, column[v], tile->sums[c][v]);
        }
    }
}

INLINE void run_tile_of_product(const product_plan *p, int64_t first_class, int64_t panel,
                                int vectors, bool uses_dot) {
    const fl_product job = *p->job;
    const vec *packed = p->panels + panel * p->panel_size;
    product_tile tile = {0};
    UNROLLED(c, TILE_CLASSES) /* the last class stands in for those beyond it */
        tile.weights[c] = job.weight + min_of(first_class + c, job.classes - 1) * job.class_stride;

    /* A tile's weights are too many streams for the CPU to fetch the next tile's by itself. */
    uintptr_t ahead = (uintptr_t)tile.weights[0] + TILE_CLASSES * job.class_stride;
    const int step = 4 * TILE_CLASSES;
    for (int64_t pair = 0; pair < job.width / 2; pair++, ahead += step) {
        __builtin_prefetch((const void *)ahead, 0, 2);
        add_pair(&tile, packed, pair, 4, vectors, uses_dot);
    }
    if (job.width % 2) add_pair(&tile, packed, job.width / 2, 2, vectors, uses_dot);

    UNROLLED(c, TILE_CLASSES) {
        if (first_class + c >= job.classes) break;
        UNROLLED(v, vectors) {
            const int64_t row = panel * PANEL_ROWS + v * LANES;
            real *to = job.out + (first_class + c) * job.out_pitch + row;
            if (job.rows - row >= LANES)
                store(to, tile.sums[c][v]);
            else
                store_if(first_lanes(job.rows - row), to, tile.sums[c][v]);
        }
    }
}

static void product_task(void *context, int task, int thread) {
    (void)thread;
    const product_plan *p = context;
    const int64_t start = (int64_t)task * TASK_CLASSES,
                  end = min_of(start + TASK_CLASSES, p->job->classes);
    for (int64_t panel = 0; panel * PANEL_ROWS < p->job->rows; panel++) {
        const int vectors = vectors_in_panel(p->job, panel);
        for (int64_t first = start; first < end; first += TILE_CLASSES) {
            UNROLLED(i, PANEL_VECTORS) { /* each count of vectors has its own loop */
                if (vectors != i + 1) continue;
                if (MAY_HAVE_BFLOAT16_DOT && p->uses_dot)
                    run_tile_of_product(p, first, panel, i + 1, true);
                else
                    run_tile_of_product(p, first, panel, i + 1, false);
            }
        }
    }
}

/* So few rows would leave most lanes empty, so here the columns lie in the lanes. */
INLINE void run_few_rows(const fl_product *job, int64_t first_class, int rows) {
    const char *weights[FEW_CLASSES];
    vec sums[FEW_CLASSES][FEW_ROWS] = {0};
    UNROLLED(c, FEW_CLASSES)
        weights[c] = job->weight + min_of(first_class + c, job->classes - 1) * job->class_stride;
    int64_t column = 0;
    for (; column + LANES <= job->width; column += LANES) {
        UNROLLED(c, FEW_CLASSES) {
            const char *at = weights[c] + 2 * column;
            __builtin_prefetch((const void *)((uintptr_t)at + FEW_CLASSES * job->class_stride), 0,
                               2);
            const vec weight = load_bfloat16(at);
            UNROLLED(row, rows)
                sums[c][row] =
                    mul_add(weight, load(job->features + row * job->width + column), sums[c][row]);
        }
    }
    UNROLLED(c, FEW_CLASSES) {
        UNROLLED(row, rows) {
            vec lanes = sums[c][row];
            HALVING(half, LANES) lanes += swap_lanes(lanes, half);
            real sum = lanes[0];
            for (int64_t i = column; i < job->width; i++)
                sum += ((vec)(weight_pair(weights[c] + 2 * i, 0, 2) << 16))[0] *
                       job->features[row * job->width + i];
            if (first_class + c < job->classes)
                job->out[(first_class + c) * job->out_pitch + row] = sum;
        }
    }
}

static void few_rows_task(void *context, int task, int thread) {
    (void)thread;
    const fl_product job = *(const fl_product *)context;
    const int64_t start = (int64_t)task * TASK_CLASSES,
                  end = min_of(start + TASK_CLASSES, job.classes);
    for (int64_t first = start; first < end; first += FEW_CLASSES)
        UNROLLED(i, FEW_ROWS)
            if (job.rows == i + 1) run_few_rows(&job, first, i + 1);
}

static fl_status run_product(const fl_product *job, bool has_dot) {
    const int tasks = pieces_of(job->classes, TASK_CLASSES);
    const int64_t work = (job->rows + LANES) * job->classes * job->width / 16;
    if (job->rows <= FEW_ROWS) {
        fl_parallel_for(tasks, fl_threads_for(work), work, few_rows_task, (void *)job);
        return FL_OK;
    }

    product_plan p = {job, has_dot && job->features_are_bfloat16,
                      .pairs = pieces_of(job->width, 2)};
    p.panel_size = p.pairs * PANEL_VECTORS * (p.uses_dot ? 1 : 2);
    const int panels = pieces_of(job->rows, PANEL_ROWS);
    p.panels = aligned_alloc(sizeof(vec), max_of(panels * p.panel_size, 1) * sizeof(vec));
    if (!p.panels) return FL_NO_MEMORY;

    const int64_t packing = 4 * job->rows * job->width;
    fl_parallel_for(panels, fl_threads_for(packing), packing, pack_features, &p);
    fl_parallel_for(tasks, fl_threads_for(work), work, product_task, &p);
    free(p.panels);
    return FL_OK;
}
