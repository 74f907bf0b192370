/* Adds per-sample values into the cells of a table: what every report is made of. It reads a tile
 * at a time as float64, so it is built with the float64 kernels. */
#pragma once
#include <stdlib.h>

#include "../engine/sum.h"
#include "../memory/convert.h"
#include "../runtime/threads.h"

enum {
    TALLY_TILE = 512,
    TALLY_TASK = 8192, /* samples that are worth a table of their own */
    MAX_TALLY_TASKS = 16,
    /* Neighbouring samples often share a cell, and each addition would wait for the last. So a
     * table that stays in L1 has several copies. */
    COPIES = 4,
    MAX_COPIED_SIZE = 1024,
};

typedef struct {
    const fl_tally *job;
    int64_t cells, task_samples;
    int copies;
    double *tables; /* by task, column, cell and copy; one more cell takes skipped samples */
} tally_plan;

/* Absent values are 1, and the padding is 0. */
static void read_tile(fl_values from, int64_t first, int count, double *to) {
    if (from.data)
        reader_of(from.dtype, FL_X)(from.data + first * from.item_size, to, count);
    else
        for (int i = 0; i < count; i += LANES) store(to + i, ONE);
    store(to + count, ZERO);
}

/* Leaves each sample's place in a column of the table. */
static void find_places(const tally_plan *p, int64_t first, int count, int32_t *places,
                        double *scratch) {
    typedef int32_t indices __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
    double cells[TALLY_TILE + LANES];
    for (int i = 0; i < count; i += LANES) store(cells + i, ZERO);
    for (int k = 0; k < p->job->key_count; k++) {
        const fl_key key = p->job->keys[k];
        read_tile(key.values, first, count, scratch);
        for (int i = 0; i < count; i += LANES) {
            vec index = load(scratch + i);
            if (key.bins_per_unit) {
                const vec scaled = index * key.bins_per_unit, whole = nearest_whole(scaled);
                index = vmax(ZERO, whole - keep(at_most(scaled, whole), ONE));
            }
            index = choose(at_most(ZERO, index), vmin(index, splat(key.size - 1)), splat(INF));
            store(cells + i, mul_add(load(cells + i), splat(key.size), index));
        }
    }
    for (int i = 0; i < count; i += LANES) {
        const vec cell = vmin(load(cells + i), splat(p->cells));
        *(indices *)(places + i) = __builtin_convertvector(cell * (real)p->copies, indices);
    }
}

static void find_terms(const tally_plan *p, const fl_column *column, int64_t first, int count,
                       const double *weights, double *terms) {
    read_tile(column->values, first, count, terms);
    const fl_key *groups = p->job->key_count ? p->job->keys : NULL;
    if (column->centres && groups) {
        double group[TALLY_TILE + LANES];
        read_tile(groups->values, first, count, group);
        for (int i = 0; i < count; i++)
            terms[i] -= column->centres[clamp(group[i], 0, groups->size - 1)];
    }
    const double centre = column->centres && !groups ? *column->centres : 0;
    const int power = column->power, weight_power = column->weight_power;
    if (!p->job->weights.data && power == 1 && centre == 0) return;
    for (int i = 0; i < count; i += LANES) {
        const vec weight = load(weights + i);
        vec term = load(terms + i) - centre;
        if (power == 2) term *= term;
        if (weight_power > 0) term *= weight;
        if (weight_power > 1) term *= weight;
        store(terms + i, keep(differs(weight, ZERO), term));
    }
}

INLINE void combine(bool is_maximum, double *cell, double term) {
    *cell = !is_maximum ? *cell + term : term > *cell || term != term ? term : *cell;
}

INLINE void scatter(bool is_maximum, double *table, const int32_t *places, const double *terms,
                    int count, int copies) {
    int i = 0;
    for (; copies == COPIES && i + COPIES <= count; i += COPIES)
        UNROLLED(c, COPIES) combine(is_maximum, table + places[i + c] + c, terms[i + c]);
    for (; i < count; i++) combine(is_maximum, table + places[i], terms[i]);
}

static void tally_task(void *context, int task, int thread) {
    (void)thread;
    const tally_plan *p = context;
    const fl_tally *job = p->job;
    const int64_t pitch = (p->cells + 1) * p->copies;
    const int64_t end = min_of((task + 1) * p->task_samples, job->count);
    double weights[TALLY_TILE + LANES], terms[TALLY_TILE + LANES];
    int32_t places[TALLY_TILE] = {0};
    read_tile((fl_values){NULL}, 0, TALLY_TILE, weights);
    for (int64_t first = task * p->task_samples; first < end; first += TALLY_TILE) {
        const int count = min_of(TALLY_TILE, end - first);
        if (job->weights.data) read_tile(job->weights, first, count, weights);
        if (job->key_count) find_places(p, first, count, places, terms);
        for (int c = 0; c < job->column_count; c++) {
            const fl_column *column = &job->columns[c];
            double *table = p->tables + (task * job->column_count + c) * pitch;
            const bool is_weight = !column->values.data && column->weight_power == 1;
            if (!is_weight) find_terms(p, column, first, count, weights, terms);
            const double *added = is_weight ? weights : terms;
            if (column->is_maximum)
                scatter(true, table, places, added, count, p->copies);
            else if (job->key_count)
                scatter(false, table, places, added, count, p->copies);
            else
                *table += sum_of_lanes((running_sum){sum_of_tile(added, count), ZERO});
        }
    }
}

static fl_status run_tally(const fl_tally *job) {
    tally_plan p = {job, .cells = 1};
    for (int k = 0; k < job->key_count; k++) p.cells *= job->keys[k].size;
    p.copies = p.cells * job->column_count <= MAX_COPIED_SIZE ? COPIES : 1;
    const int tasks = clamp(job->count / max_of(TALLY_TASK, 8 * p.cells), 1, MAX_TALLY_TASKS);
    p.task_samples = round_up(pieces_of(job->count, tasks), TALLY_TILE);
    const int64_t pitch = (p.cells + 1) * p.copies;
    p.tables = calloc(tasks * job->column_count * pitch, sizeof(double));
    if (!p.tables) return FL_NO_MEMORY;

    const int64_t work = 4 * job->count * (job->key_count + job->column_count);
    fl_parallel_for(tasks, fl_threads_for(work), work, tally_task, &p);
    for (int i = 0; i < tasks * job->column_count; i++) {
        const int c = i % job->column_count;
        for (int64_t cell = 0; cell < p.cells; cell++)
            for (int copy = 0; copy < p.copies; copy++)
                combine(job->columns[c].is_maximum, job->table + c * p.cells + cell,
                        p.tables[i * pitch + cell * p.copies + copy]);
    }
    free(p.tables);
    return FL_OK;
}
