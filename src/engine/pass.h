/* What the three row routes share: a pass's step, applied to the vectors under a cursor. */
#pragma once
#include "worker.h"

#define FOR_EACH_TOTAL(t, p) UNROLLED(t, (p).folds.count)

typedef struct {
    pass pass;
    step_function *step;
    const settings *set;
    const vec *given;
    cursor cursor;
} loop;

/* Call this whenever the cursor has moved to other rows. */
INLINE void recall_kept(loop *l) {
    if (!(l->pass.traits & RECALLS && l->set->recalls)) return;
    stream *streams = l->cursor.streams;
    streams[FL_X].at = streams[FL_OUT].at, streams[FL_X].step = streams[FL_OUT].step;
    l->cursor.states &= ~state_bits(FL_X, FLOAT16 | BFLOAT16);
}

INLINE void read_input(loop *l, int role, int64_t j, int count, vec *values) {
    const bool reads = l->pass.traits >> role & 1;
    const bool is_optional = role == FL_Z || (role == FL_Y && l->pass.traits & Y_IS_OPTIONAL);
    UNROLLED(i, GROUP) values[i] = splat(reads ? role == FL_Z : NOT_A_NUMBER);
    if (reads && (!is_optional || is(&l->cursor, role, PRESENT)))
        read_and_prefetch(&l->cursor, role, j, count, values);
}

/* `column` holds the class indices of the group's first vector. */
INLINE void read_items(loop *l, int64_t j, int count, vec column, item *items) {
    cursor *c = &l->cursor;
    vec x[GROUP], y[GROUP], z[GROUP];
    read_input(l, FL_X, j, count, x), read_input(l, FL_Y, j, count, y);
    read_input(l, FL_Z, j, count, z);
    if (is(c, FL_OUT, PREFETCHED)) prefetch_for(c, FL_OUT, count, sizeof(real));
    UNROLLED(i, count)
        items[i] = (item){x[i], y[i], z[i], column, has_row_per_lane(c) ? i : i * LANES, NULL};
}

/* Many totals leave no registers for a whole group. */
INLINE int group_of(pass p) { return p.folds.count <= 4 ? GROUP : GROUP / 2; }

INLINE void reduce_group(loop *l, int64_t j, int count, vec column, vec (*chain)[MAX_TOTALS],
                         int chains) {
    item items[GROUP];
    vec kept[GROUP];
    read_items(l, j, count, column, items);
    UNROLLED(i, count) {
        items[i].kept = kept + i;
        l->step(chain[i % chains], items[i], l->given, l->set);
    }
    if (l->pass.traits & KEEPS && l->set->recalls)
        write_vectors(&l->cursor, FL_OUT, j, count, kept);
}

INLINE void map_group(loop *l, int64_t j, int count, vec column, vec *mapped) {
    item items[GROUP];
    read_items(l, j, count, column, items);
    UNROLLED(i, count) l->step(mapped + i, items[i], l->given, l->set);
}

/* Adds the chains to the totals, and starts them anew. */
INLINE void flush_chains(pass p, vec (*chain)[MAX_TOTALS], int chains, vec *totals) {
    HALVING(half, chains) {
        UNROLLED(c, half) fold_totals(p.folds, chain[c], chain[c + half]);
    }
    fold_totals(p.folds, totals, chain[0]);
    UNROLLED(c, chains) clear_totals(p.folds, chain[c]);
}

/* Reduces the whole vectors from column j to `end`, `count` at a time while it can. */
INLINE void reduce_vectors(loop *l, int64_t j, int64_t end, int count, vec column, vec *totals) {
    /* Few totals mean a short step, which a single dependency chain would hold up. */
    const pass p = l->pass;
    const int chains = min_of(count, p.folds.count == 1 ? 4 : p.folds.count <= 3 ? 2 : 1);
    const int unit = has_row_per_lane(&l->cursor) ? 1 : LANES;
    vec chain[GROUP][MAX_TOTALS];
    clear_totals(p.folds, totals);
    UNROLLED(c, chains) clear_totals(p.folds, chain[c]);
    ROLLED while (j <= end - count * unit) {
        reduce_group(l, j, count, column, chain, chains);
        j += count * unit, column += (real)(count * unit);
        if (has_sum(p.folds) && RARELY(j % (CHAIN * chains * unit) == 0))
            flush_chains(p, chain, chains, totals);
    }
    if (count > 1)
        ROLLED for (; j <= end - unit; j += unit, column += (real)unit)
            reduce_group(l, j, 1, column, chain, 1);
    flush_chains(p, chain, chains, totals);
}

/* With a row per lane: moves the cursor from its tile's first batch to the one at this row. */
INLINE void move_to_batch(cursor *c, int64_t first) {
    UNROLLED(role, ROW_STREAMS) {
        stream *s = &c->streams[role];
        const int64_t item_size = holds_halves(c, role) ? 2 : sizeof(real);
        s->at = (char *)((uintptr_t)s->at + first * (c->transposes ? s->step : item_size));
        s->ahead += first * s->ahead_row_step;
    }
}

/* With a row per lane: maps the first `rows` lanes, with zeros for those that are not live. */
INLINE int64_t map_columns(loop *l, int64_t j, int count, vec first_column, mask live, int rows) {
    vec column = first_column + (real)j;
    ROLLED for (; j + count <= l->cursor.columns; j += count, column += (real)count) {
        vec mapped[GROUP];
        map_group(l, j, count, column, mapped);
        UNROLLED(i, count) {
            char *to = address_of(&l->cursor, FL_OUT, j, i, sizeof(real));
            const vec kept = keep(live, mapped[i]);
            rows >= LANES ? store(to, kept) : store_if(first_lanes(rows), to, kept);
        }
    }
    return j;
}

/* With a row per lane: how many rows ahead to prefetch, so that so many columns stay in L1. */
INLINE int rows_ahead_of_columns(const plan *p, uint32_t columns) {
    return round_up((uint32_t)(3 * prefetch_distance(p) / 2 / sizeof(real)) / columns, LANES);
}
