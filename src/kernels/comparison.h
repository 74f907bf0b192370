/* Per-sample statistics of two models: the reference in x, and the candidate in y. */
#pragma once
#include "kl_with_logits.h"
#include "scores.h"

REDUCTION(first_tops, READS_X | READS_Y, highest_pair_totals, "<<", p, q) {
    note_first(&total->p, at.x, given.p, column_of(at));
    note_first(&total->q, at.y, given.q, column_of(at));
}

REDUCTION(lowest_of_pair, READS_X | READS_Y, nothing, "<", x) {
    total->x = vmin(at.x, vmin(at.y, total->x));
}

REDUCTION_INTO(kl_totals, kl_sums_of_probs, READS_X | READS_Y | MAIN_PASS, logit_pair, "++++++<") {
    at.x = vlog(at.x), at.y = vlog(at.y);
    add_kl_terms(total, at, given, raw_odds(at, given), set);
}

/* The tops of an undefined pair of rows are negative, and differ. */
enum {
    KL,
    REFERENCE_TOP,
    CANDIDATE_TOP,
    REFERENCE_LOSS,
    CANDIDATE_LOSS,
    LOSS_DIFFERENCE,
    PROBABILITY,
    CHANGE
};

INLINE vec compare_rows(batch *b, bool of_probs) {
    const settings *set = b->set;
    const highest_pair_totals top = highest_pair(b, (nothing){});
    if (of_probs) reject(b, less(lowest_of_pair(b, (nothing){}).x, ZERO));
    const logit_pair pair = pair_of(as_logit(top.p, of_probs), as_logit(top.q, of_probs));
    const divergence d = of_probs ? divergence_of(b, pair, kl_sums_of_probs, kl_sums_of_probs)
                                  : divergence_of(b, pair, quick_kl_sums, exact_kl_sums);
    const first_tops_totals first = first_tops(b, top);
    report(b, REFERENCE_TOP, choose(is_nan(d.kl), splat(-1), first.p), -1);
    report(b, CANDIDATE_TOP, choose(is_nan(d.kl), splat(-2), first.q), -2);
    if (!set->has_labels) return d.kl;

    const item target = {.x = as_logit(picked(b, FL_X), of_probs),
                         .y = as_logit(picked(b, FL_Y), of_probs)};
    const vec reference = vlog1p(d.p.rest) - scaled_gap(target.x, d.p.shift, set);
    const vec candidate = vlog1p(d.q.rest) - scaled_gap(target.y, d.q.shift, set);
    /* Subtracting the two losses, or probabilities, would lose a small difference. */
    const vec u = log_odds(target, d.pair, set) - d.log_mean, before = vexp(-reference);
    report(b, REFERENCE_LOSS, reference, 0);
    report(b, CANDIDATE_LOSS, candidate, 0);
    report(b, LOSS_DIFFERENCE, choose(is_finite(u), 0 - u, candidate - reference), 0);
    report(b, PROBABILITY, before, 0);
    report(b, CHANGE,
           choose(less(vabs(u), ONE), before * (u + exp_remainder(u)), vexp(-candidate) - before),
           0);
    return d.kl;
}

ROW_KERNEL(compare, 0, no_options) { return compare_rows(b, false); }
ROW_KERNEL(compare_of_probs, 0, no_options) { return compare_rows(b, true); }
