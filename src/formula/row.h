/* All that a row formula may use. It sees a batch of rows, one per lane, and looks at their classes
 * through passes:
 *
 *   REDUCTION(name, traits, given_type, folds, totals...) { total->... += ...; }
 *   REDUCTION_INTO(totals_type, name, traits, given_type, folds) { the same }
 *   MAP(name, traits, given_type) { return ...; }
 *   ROW_KERNEL(name, traits, options) { name(b, given)...; return loss; }
 *
 * A pass's step sees `at` (an item), `given` (a struct of vectors, with a value per row) and `set`.
 *
 * A formula may run several times for one batch, so it keeps no state of its own. On every route,
 * the job fails with the text of the rule unless:
 *
 *   - a formula runs one map if the job has an output, and none otherwise;
 *   - the map covers the whole batch, and no pass or pick follows it;
 *   - a map that RECALLS follows a reduction of the whole batch that KEEPS;
 *   - a pass reads y, and a formula picks at the label, only if the job has them;
 *   - all its reductions together have at most MAX_FORMULA_TOTALS totals. */
#pragma once
#include "fold.h"
#include "kernel.h"

enum { MAX_GIVEN = 10, MAX_FORMULA_TOTALS = 32 };

typedef struct {
    const settings *set;
    mask live;  /* the rows that count; the other lanes may hold anything */
    vec label;  /* -1 where the job has none */
    vec weight; /* a factor of the gradient */
    enum { WHOLE_BATCH, SOME_ROWS, FIRST_CLASSES } extent;
    struct {
        struct progress *progress;
        bool is_narrow, transposes; /* here, where the compiler soon sees that they are constant */
    } engine;                       /* not for formulas */
} batch;

/* The batch for a reduction that only some rows need. Its totals mean nothing for the others. */
INLINE batch only(const batch *b, mask rows) {
    return (batch){b->set, b->live & rows, b->label, b->weight, SOME_ROWS, b->engine};
}

/* The batch for a reduction that may stop after the first few classes. */
INLINE batch first_classes(const batch *b) {
    return (batch){b->set, b->live, b->label, b->weight, FIRST_CLASSES, b->engine};
}

/* Each row's value of FL_X or FL_Y at its label. */
INLINE vec picked(batch *b, int role);

/* Whether a row that counts needs a slower path. No other row's result may depend on it. */
INLINE bool any_live(const batch *b, mask rows);

/* Fails the job if a row that counts holds a value outside the formula's domain. */
INLINE void reject(batch *b, mask bad);

/* Stores a further per-sample result; the formula returns result 0. */
#define report(b, result, value, if_not_live)                                                      \
    do {                                                                                           \
        _Static_assert(0 < (int)(result) && (int)(result) < (int)FL_MAX_RESULTS,                   \
                       "no such result");                                                          \
        store_result(b, result, value, if_not_live);                                               \
    } while (0)

INLINE void store_result(batch *b, int result, vec value, real if_not_live);

/* What a step sees. An array that its pass does not read is NaN. */
typedef struct {
    vec x, y, z;
    vec column_base; /* the class index is the sum of these two */
    real column_offset;
    vec *kept; /* in a reduction that KEEPS, where the step puts its term */
} item;

INLINE vec column_of(item at) {
    return at.column_offset ? at.column_base + at.column_offset : at.column_base;
}

/* The offset goes to the side that stays the same all through the loop. */
INLINE mask is_at(item at, vec label) { return equal(at.column_base, label - at.column_offset); }
INLINE mask is_beside(item at, vec label) {
    return differs(at.column_base, label - at.column_offset);
}

typedef enum {
    READS_X = 1 << FL_X,
    READS_Y = 1 << FL_Y,
    READS_Z = 1 << FL_Z, /* 1 where the job has none */
    WRITES = 1 << FL_OUT,
    Y_IS_OPTIONAL = 16,
    MAY_READ_Y = READS_Y | Y_IS_OPTIONAL, /* 0 where the job has none */
    MAIN_PASS = 32, /* a formula's slowest pass, during which later rows are prefetched */
    KEEPS = 64,     /* if set->recalls, stores a costly term in the output... */
    RECALLS = 128,  /* ...and this map then gets that term as x */
} pass_traits;

typedef struct {
} nothing;

/* The rest ties the macros to the engine. */

struct view;
struct request;
typedef void step_function(vec *totals, item at, const vec *given, const settings *set);
typedef void pass_loop(const struct view *, struct request *, const settings *);
typedef vec row_formula(batch *b, const settings *set);

typedef struct {
    pass_traits traits;
    int givens;
    folds folds;
    pass_loop *along, *across;
} pass;

INLINE void run_pass(batch *b, const pass *p, step_function *step, const vec *given, vec *totals);
INLINE void loop_along(pass, step_function *, const struct view *, struct request *, settings);
INLINE void loop_across(pass, step_function *, const struct view *, struct request *, settings);
INLINE bool is_narrow_job(const struct worker *w);
INLINE void run_narrow_batches(struct worker *w, row_formula *formula, kernel_traits traits);
INLINE void run_wide_batches(struct worker *w, row_formula *formula);

#define PASS(name, TRAITS, given_type, KINDS)                                                      \
    _Static_assert(sizeof(given_type) % sizeof(vec) == 0, "only vectors can be given");            \
    _Static_assert(sizeof(given_type) <= MAX_GIVEN * sizeof(vec), "too many vectors given");       \
    _Static_assert(sizeof KINDS <= MAX_TOTALS + 1, "too many totals");                             \
    static pass_loop name##_along, name##_across;                                                  \
    static const pass name##_pass = {TRAITS,                                                       \
                                     sizeof(given_type) / sizeof(vec),                             \
                                     {KINDS, sizeof KINDS - 1},                                    \
                                     name##_along,                                                 \
                                     name##_across};                                               \
    static void name##_along(const struct view *v, struct request *r, const settings *set) {       \
        loop_along(name##_pass, name##_step, v, r, *set);                                          \
    }                                                                                              \
    static void name##_across(const struct view *v, struct request *r, const settings *set) {      \
        loop_across(name##_pass, name##_step, v, r, *set);                                         \
    }

#define STEP_ARGUMENTS(given_type)                                                                 \
    item at, given_type given __attribute__((unused)), const settings *set __attribute__((unused))

#define REDUCTION(name, TRAITS, given_type, KINDS, ...)                                            \
    typedef struct {                                                                               \
        vec __VA_ARGS__;                                                                           \
    } name##_totals;                                                                               \
    REDUCTION_INTO(name##_totals, name, TRAITS, given_type, KINDS)

#define REDUCTION_INTO(totals_type, name, TRAITS, given_type, KINDS)                               \
    _Static_assert(sizeof(totals_type) == (sizeof KINDS - 1) * sizeof(vec), "a fold per total");   \
    _Static_assert(!((TRAITS) & (WRITES | RECALLS)), "only a map writes or recalls");              \
    INLINE void name##_add(totals_type *total, STEP_ARGUMENTS(given_type));                        \
    INLINE void name##_step(vec *totals, item at, const vec *given, const settings *set) {         \
        name##_add((totals_type *)totals, at, *(const given_type *)given, set);                    \
    }                                                                                              \
    PASS(name, TRAITS, given_type, KINDS)                                                          \
    INLINE totals_type name(batch *b, given_type given) {                                          \
        totals_type totals;                                                                        \
        run_pass(b, &name##_pass, name##_step, (const vec *)&given, (vec *)&totals);               \
        return totals;                                                                             \
    }                                                                                              \
    INLINE void name##_add(totals_type *total, STEP_ARGUMENTS(given_type))

#define MAP(name, TRAITS, given_type)                                                              \
    _Static_assert(!((TRAITS) & KEEPS), "only a reduction keeps terms");                           \
    INLINE vec name##_at(STEP_ARGUMENTS(given_type));                                              \
    INLINE void name##_step(vec *output, item at, const vec *given, const settings *set) {         \
        *output = name##_at(at, *(const given_type *)given, set);                                  \
    }                                                                                              \
    PASS(name, WRITES | (TRAITS), given_type, "")                                                  \
    INLINE void name(batch *b, given_type given) {                                                 \
        run_pass(b, &name##_pass, name##_step, (const vec *)&given, NULL);                         \
    }                                                                                              \
    INLINE vec name##_at(STEP_ARGUMENTS(given_type))

#define ROW_KERNEL(name, traits, options)                                                          \
    INLINE vec name##_formula(batch *b, const settings *set);                                      \
    __attribute__((noinline)) static void name##_narrow(struct worker *w) {                        \
        run_narrow_batches(w, name##_formula, traits);                                             \
    }                                                                                              \
    static void name##_tile(struct worker *w) {                                                    \
        is_narrow_job(w) ? name##_narrow(w) : run_wide_batches(w, name##_formula);                 \
    }                                                                                              \
    DEFINE_KERNEL(name, traits, options)                                                           \
    INLINE vec name##_formula(batch *b, const settings *set __attribute__((unused)))
