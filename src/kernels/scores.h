/* Per-sample statistics of one model, in the one trip to memory that the loss makes anyway. Each
 * has a twin for rows of probabilities, whose logarithms serve as the logits. */
#pragma once
#include "entropy.h"

INLINE vec as_logit(vec x, bool of_probs) { return of_probs ? vlog(x) : x; }

INLINE void note_first(vec *first, vec x, vec top, vec column) {
    *first = choose(equal(x, top), vmin(column, *first), *first);
}

/* Ranks compare the values as given, since close probabilities may share a logarithm. */
typedef struct {
    vec label, value;
} scored_class;

REDUCTION(top_and_rank, READS_X, scored_class, ">+", top, rank) {
    total->top = vmax(at.x, total->top);
    mask wins_tie = equal(at.x, given.value) & less(column_of(at), given.label);
    total->rank = add_if(less(given.value, at.x) | wins_tie, total->rank, ONE);
}

REDUCTION(lowest, READS_X, nothing, "<", x) { total->x = vmin(at.x, total->x); }

typedef struct {
    vec value, logit;
} row_top;

typedef struct {
    vec others, moment, squares, ties, first;
} score_totals;

INLINE void add_score_terms(score_totals *total, item at, vec logit, row_top top,
                            const settings *set) {
    vec term = keep(differs(at.x, top.value), quick_decay(logit - top.logit, set->rate));
    total->ties = add_if(equal(at.x, top.value), total->ties, ONE);
    note_first(&total->first, at.x, top.value, column_of(at));
    total->others += term;
    total->squares = mul_add(term, term, total->squares);
    add_moment(&total->moment, term, logit - top.logit);
}

REDUCTION_INTO(score_totals, score_sums, READS_X | MAIN_PASS, row_top, "++++<") {
    add_score_terms(total, at, at.x, (row_top){given.value, given.value}, set);
}

REDUCTION_INTO(score_totals, score_sums_of_probs, READS_X | MAIN_PASS, row_top, "++++<") {
    add_score_terms(total, at, vlog(at.x), given, set);
}

/* Evaluation gives an impossible target a rank that no top k includes. */
OPTIONS(score_options, ranks_impossible_last)

enum { LOG_PROB, PREDICTION, RANK, CONFIDENCE, ENTROPY, BRIER, VALID, TIED };

INLINE vec score_rows(batch *b, bool of_probs) {
    const settings *set = b->set;
    const vec value = picked(b, FL_X), target = as_logit(value, of_probs);
    top_and_rank_totals order = top_and_rank(b, (scored_class){b->label, value});
    if (of_probs) reject(b, less(lowest(b, (nothing){}).x, ZERO));
    const row_top top = {order.top, as_logit(order.top, of_probs)};
    score_totals sums = of_probs ? score_sums_of_probs(b, top) : score_sums(b, top);
    normalizer n = normalizer_from(top.logit, sums.ties + sums.others, sums.others);
    vec confidence = 1 / (1 + n.rest), squares = sums.squares + (sums.ties - 1);
    /* sum p^2 - 2 p[label] + 1, which would cancel where the target is on top. */
    vec brier =
        choose(equal(value, top.value), (n.rest * n.rest + squares) * confidence * confidence,
               1 + ((1 + squares) * confidence - 2 * exp_gap(target, n.shift, set)) * confidence);

    /* An undefined row predicts nothing, and is never counted as right. */
    mask undefined = is_nan(n.rest);
    vec rank = choose(undefined, splat(set->width), order.rank);
    if (score_options(set).ranks_impossible_last)
        rank = choose(equal(target, splat(-INF)), splat(set->width), rank);
    report(b, PREDICTION, choose(undefined, -ONE, sums.first), -1);
    report(b, RANK, rank, -1);
    report(b, CONFIDENCE, confidence, 0);
    report(b, ENTROPY, entropy_from(n, sums.moment, set), 0);
    report(b, BRIER, brier, 0);
    report(b, VALID, ONE, 0);
    report(b, TIED, keep(less(ONE, sums.ties) & ~undefined, ONE), 0);
    return scaled_gap(target, n.shift, set) - vlog1p(n.rest);
}

ROW_KERNEL(score, 0, score_options) { return score_rows(b, false); }
ROW_KERNEL(score_of_probs, 0, score_options) { return score_rows(b, true); }

/* What Newton's method needs to fit a temperature. With g = (top - x) / T, the loss is lowest where
 * the mean g at the labels equals the mean of E[g], whose slope in log T is Var[g]. */
typedef struct {
    vec sum, gaps, squares;
} gap_totals;

INLINE void add_gap_terms(gap_totals *total, vec logit, vec top, const settings *set) {
    const vec term = exp_gap(logit, top, set);
    const vec scaled = vmax(gap(logit, top) * set->coldness, splat(-1024)); /* where terms are 0 */
    total->sum += term;
    total->gaps -= term * scaled;
    total->squares = mul_add(term * scaled, scaled, total->squares);
}

REDUCTION_INTO(gap_totals, gap_sums, READS_X | MAIN_PASS, vec, "+++") {
    add_gap_terms(total, at.x, given, set);
}

REDUCTION_INTO(gap_totals, gap_sums_of_probs, READS_X | MAIN_PASS, vec, "+++") {
    add_gap_terms(total, vlog(at.x), given, set);
}

enum { GAP_AT_LABEL, MEAN_GAP, GAP_VARIANCE, IS_COUNTED };

INLINE vec gap_moments_of(batch *b, bool of_probs) {
    const vec target = as_logit(picked(b, FL_X), of_probs), top = as_logit(row_max(b), of_probs);
    if (of_probs) reject(b, less(lowest(b, (nothing){}).x, ZERO));
    gap_totals sums = of_probs ? gap_sums_of_probs(b, top) : gap_sums(b, top);
    const vec per_sum = 1 / (1 + normalizer_from(top, sums.sum, sums.sum - 1).rest);
    const vec mean = sums.gaps * per_sum;
    report(b, MEAN_GAP, mean, 0);
    report(b, GAP_VARIANCE, sums.squares * per_sum - mean * mean, 0);
    report(b, IS_COUNTED, ONE, 0);
    return 0 * per_sum - scaled_gap(target, top, b->set);
}

ROW_KERNEL(gap_moments, 0, no_options) { return gap_moments_of(b, false); }
ROW_KERNEL(gap_moments_of_probs, 0, no_options) { return gap_moments_of(b, true); }
