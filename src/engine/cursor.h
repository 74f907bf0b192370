/* How inner loops reach memory. A view says where the part of each array that they see now is: in
 * the array itself, or in a buffer. A cursor is a loop's own copy of it, which lives in registers.
 *
 * Loops take a group of vectors at a time. One test of a stream's format then serves the whole
 * group, and the compiler can interleave the arithmetic of its vectors. */
#pragma once
#include "../formula/row.h"
#include "plan.h"
#include "sum.h"

enum { ROW_STREAMS = FL_OUT + 1, STREAMS = FL_RESULT + 1 };

typedef struct {
    char *at;
    int64_t step;           /* bytes to the next column, or row that is yet to be transposed */
    uintptr_t ahead;        /* the memory to prefetch meanwhile */
    int64_t ahead_step;     /* bytes to prefetch per vector read */
    int64_t ahead_row_step; /* how far `ahead` moves from row to row */
} stream;

typedef enum {
    PRESENT = 1,
    BUFFERED = 2,
    PREFETCHED = 4,
    FLOAT16 = 8,
    BFLOAT16 = 16,
    INT64 = 32,     /* FLAT: a BINARY_TARGET */
    IN_RUNS = 64,   /* FLAT: the loop steps from run to run of a slice */
    REPEATED = 128, /* FLAT: weights that are one real per run */
} stream_state;

typedef struct view {
    stream streams[STREAMS];
    uint64_t states; /* a byte per stream, so that all take one register */
    int64_t first_column, columns;
    char *rows[ROW_STREAMS][LANES]; /* ALONG */
    running_sum *totals;            /* ACROSS: those of the batch, which its loop adds to */
} view;

INLINE uint64_t state_bits(int role, stream_state state) { return (uint64_t)state << 8 * role; }
INLINE bool is_buffered(const view *v, int role) { return v->states & state_bits(role, BUFFERED); }

INLINE void open_stream(view *v, int role, const operand *array, bool in_place) {
    stream_state state = PRESENT | (in_place ? 0 : BUFFERED);
    if (in_place && array->dtype == FL_FLOAT16) state |= FLOAT16;
    if (in_place && array->dtype == FL_BFLOAT16) state |= BFLOAT16;
    if (in_place && array->dtype == FL_INT64) state |= INT64;
    if (array->convert != write_past_cache) state |= PREFETCHED;
    v->states = (v->states & ~state_bits(role, 0xff)) | state_bits(role, state);
}

typedef struct {
    stream *streams; /* a local array; apart, so that the compiler sees the rest as constants */
    uint64_t states;
    int64_t columns;
    /* The compiler knows these. */
    fl_route route;
    bool transposes, prefetches;
} cursor;

/* Field by field, or the compiler would keep the streams in memory. */
INLINE void point_cursor(cursor *c, const stream *streams, uint64_t states, int64_t columns) {
    c->states = states, c->columns = columns;
    UNROLLED(role, STREAMS) {
        stream *s = &c->streams[role];
        s->at = streams[role].at, s->step = streams[role].step, s->ahead = streams[role].ahead;
        s->ahead_step = streams[role].ahead_step, s->ahead_row_step = streams[role].ahead_row_step;
    }
}

INLINE bool is(const cursor *c, int role, stream_state state) {
    return c->states & state_bits(role, state);
}

INLINE bool holds_halves(const cursor *c, int role) {
    return may_widen_on_load(role) && c->route != FL_NARROW &&
           RARELY(is(c, role, FLOAT16 | BFLOAT16));
}

INLINE bool has_row_per_lane(const cursor *c) {
    return c->route == FL_NARROW || c->route == FL_ACROSS;
}

/* Vector i of the group that starts at column j. */
INLINE char *address_of(const cursor *c, int role, int64_t j, int i, int item_size) {
    const stream *s = &c->streams[role];
    if (!has_row_per_lane(c)) return s->at + (j + i * LANES) * item_size;
    char *first = s->at + j * s->step;
    if (c->route == FL_ACROSS) OPAQUE(first); /* or each vector gets a pointer, on the stack */
    return first + i * s->step;
}

INLINE void read_vectors(const cursor *c, int role, int64_t j, int count, vec *values) {
    if (c->transposes)
        load_columns(c->streams[role].at + j * sizeof(real), c->streams[role].step, values);
    else if (!holds_halves(c, role))
        UNROLLED(i, count) values[i] = in_register(load(address_of(c, role, j, i, sizeof(real))));
    else if (is(c, role, FLOAT16))
        UNROLLED(i, count) values[i] = load_float16(address_of(c, role, j, i, 2));
    else
        UNROLLED(i, count) values[i] = load_bfloat16(address_of(c, role, j, i, 2));
}

INLINE void write_vectors(const cursor *c, int role, int64_t j, int count, const vec *values) {
    UNROLLED(i, count) store(address_of(c, role, j, i, sizeof(real)), values[i]);
}

/* Asks for as much later memory as `count` vectors take. */
INLINE void prefetch_for(cursor *c, int role, int count, int item_size) {
    stream *s = &c->streams[role];
    if (!c->prefetches) return;
    if (c->route == FL_ACROSS) OPAQUE(s->ahead);
    if (has_row_per_lane(c))
        UNROLLED(i, count) prefetch(s->ahead + i * s->ahead_step);
    else
        UNROLLED(i, (int)pieces_of(count * LANES * item_size, CACHE_LINE))
            prefetch(s->ahead + i * CACHE_LINE);
    s->ahead += count * s->ahead_step;
}

/* Each format has a branch of its own, so that it is tested once. */
INLINE void read_and_prefetch(cursor *c, int role, int64_t j, int count, vec *values) {
    if (holds_halves(c, role))
        prefetch_for(c, role, count, 2), read_vectors(c, role, j, count, values);
    else
        prefetch_for(c, role, count, sizeof(real)), read_vectors(c, role, j, count, values);
}
