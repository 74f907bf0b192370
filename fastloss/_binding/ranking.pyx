"""The loops behind AUC and average precision.

Scores lie in runs, one after another, and run i is scores[bounds[i]:bounds[i + 1]]. A cell has two:
its negatives, then its positives. No score is NaN. Weights may be None, which means 1 each.
"""

import numpy as np

from cython cimport floating
from libc.math cimport NAN, ilogb, isfinite, ldexp, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy


cdef inline const double *address(const double[::1] weights) noexcept:
    return &weights[0] if weights is not None and weights.shape[0] else NULL


cdef inline double weight_at(const double *weights, int64_t i) noexcept nogil:
    return weights[i] if weights else 1


cdef double weight_between(const double *weights, int64_t start, int64_t end) noexcept nogil:
    cdef double total = 0
    if not weights:
        return end - start
    for i in range(start, end):
        total += weights[i]
    return total


def run_sizes(const uint8_t[::1] is_positive, const int32_t[::1] cells, int64_t cell_count):
    sizes = np.zeros(2 * cell_count, np.int64)
    cdef int64_t[::1] counts = sizes
    for i in range(cells.shape[0]):
        counts[2 * cells[i] + is_positive[i]] += 1
    return sizes


def partition(const floating[::1] values, const uint8_t[::1] is_positive,
              const int32_t[::1] cells, const int64_t[::1] sizes):
    """The values in the order of their runs, whose sizes are known."""
    ordered = np.empty(values.shape[0], np.asarray(values).dtype)
    cdef floating[::1] to = ordered
    cdef int64_t[::1] ends = np.cumsum(sizes) - sizes
    cdef int64_t i, run, low = 0, high = values.shape[0] - 1
    if cells is None:  # without a branch, or a counter in memory
        for i in range(values.shape[0]):
            to[low] = to[high] = values[i]
            low += 1 - is_positive[i]
            high -= is_positive[i]
        return ordered
    for i in range(values.shape[0]):
        run = 2 * cells[i] + is_positive[i]
        to[ends[run]] = values[i]
        ends[run] += 1
    return ordered


def copy_runs(const floating[::1] values, const int64_t[::1] runs, const int64_t[::1] sizes,
              floating[::1] to, int64_t[::1] ends):
    """Appends each stretch of values to what its run holds in `to`."""
    cdef int64_t i, start = 0
    for i in range(runs.shape[0]):
        if sizes[i]:
            memcpy(&to[ends[runs[i]]], &values[start], sizes[i] * sizeof(floating))
        ends[runs[i]] += sizes[i]
        start += sizes[i]


def sort_short_runs(floating[::1] scores, double[::1] weights, const int64_t[::1] bounds,
                    int64_t longest):
    """By insertion, where a call to NumPy would cost more than the sorting."""
    cdef int64_t run, i, j
    cdef bint has_weights = weights is not None
    for run in range(bounds.shape[0] - 1):
        if bounds[run + 1] - bounds[run] > longest:
            continue
        for i in range(bounds[run] + 1, bounds[run + 1]):
            j = i
            while j > bounds[run] and scores[j] < scores[j - 1]:
                scores[j], scores[j - 1] = scores[j - 1], scores[j]
                if has_weights:
                    weights[j], weights[j - 1] = weights[j - 1], weights[j]
                j -= 1


cdef struct Descent:  # walks down a sorted run
    const double *weights
    int64_t start, end


cdef inline double take_ties(const floating *scores, Descent *at, floating score) noexcept nogil:
    """Steps over the top scores that equal `score`, and returns their weight."""
    cdef double weight = 0
    while at.end > at.start and scores[at.end - 1] == score:
        at.end -= 1
        weight += weight_at(at.weights, at.end)
    return weight


cdef inline double take_above(const floating *scores, Descent *at, floating score) noexcept nogil:
    """The same for the scores above `score`. Counting eight at a time spares the mispredictions."""
    cdef double weight = 0
    cdef double sums[9]  # of the top 0 to 8 weights
    cdef int above = 8, i
    while above == 8 and at.end - at.start >= 8:
        above, sums[0] = 0, 0
        for i in range(8):
            above += scores[at.end - 8 + i] > score
        if at.weights:
            for i in range(8):
                sums[i + 1] = sums[i] + at.weights[at.end - 1 - i]
        weight += sums[above] if at.weights else above
        at.end -= above
    while above == 8 and at.end > at.start and scores[at.end - 1] > score:
        at.end -= 1
        weight += weight_at(at.weights, at.end)
    return weight


cdef inline floating top_of(const floating *a, const Descent *in_a, const floating *b,
                            const Descent *in_b) noexcept nogil:
    if in_a.end == in_a.start:
        return b[in_b.end - 1]
    if in_b.end == in_b.start:
        return a[in_a.end - 1]
    return max(a[in_a.end - 1], b[in_b.end - 1])


cdef inline double share_near_top(double quota) noexcept nogil:
    """The largest step, as a share of the weight above it."""
    return min(16 / quota, 1 / sqrt(quota))


def condense(const floating[::1] scores, const int64_t[::1] bounds, double quota):
    """What `thin` does, for runs without weights: a whole step at a time, into new arrays."""
    cdef int64_t first = scores.shape[0], run, start, end, low, size, step, near_top
    kept, weights = np.empty(first, np.asarray(scores).dtype), np.empty(first)
    new_bounds = np.full(bounds.shape[0], first, np.int64)
    cdef floating[::1] to = kept
    cdef double[::1] to_weights = weights
    cdef int64_t[::1] starts = new_bounds
    cdef double share_of_above = share_near_top(quota)
    with nogil:
        for run in range(bounds.shape[0] - 2, -1, -1):
            start, end = bounds[run], bounds[run + 1]
            size = <int64_t>((end - start) / quota + 0.5)
            near_top = end - <int64_t>(size / share_of_above)
            while end > start:
                step = size
                if end > near_top:
                    step = <int64_t>((bounds[run + 1] - end) * share_of_above)
                low = max(end - max(step, 1), start)
                if size <= 1:  # all of a short run stays
                    pass
                elif scores[low] == scores[end - 1]:  # a heavy tie stands alone, and is exact
                    while low > start and scores[low - 1] == scores[low]:
                        low -= 1
                elif low - size >= start and scores[low - size] == scores[low]:
                    while scores[low] == scores[low - 1]:  # one starts here
                        low += 1
                first -= 1
                to[first], to_weights[first], end = scores[(low + end) // 2], end - low, low
            starts[run] = first
    return kept[first:], weights[first:], new_bounds - first


def thin(floating[::1] scores, double[::1] weights, const int64_t[::1] bounds, double quota):
    """Sorted runs of distinct scores, with fewer entries, in the ends of the same arrays.

    In a run of more entries than `quota`, neighbours become one entry, of at most 1 / quota of
    the weight. Steps are finer near the top, where precision is decided.
    """
    cdef int64_t run, i, first = scores.shape[0]
    new_bounds = np.full(bounds.shape[0], first, np.int64)
    cdef int64_t[::1] starts = new_bounds
    cdef double share_of_above = share_near_top(quota), largest, above, held, step, weight
    cdef floating middle[2]
    cdef bint is_new
    with nogil:
        for run in range(bounds.shape[0] - 2, -1, -1):
            largest = above = held = step = 0
            if bounds[run + 1] - bounds[run] > quota:
                largest = weight_between(&weights[0], bounds[run], bounds[run + 1]) / quota
            for i in range(bounds[run + 1] - 1, bounds[run] - 1, -1):
                weight = weights[i]
                is_new = (held == 0) | (held > step - weight)  # so a heavy tie stands alone
                held *= not is_new
                first -= is_new
                # The middle score stands for a step. Those past it go to the spare place.
                middle[2 * held > step] = scores[i]
                held += weight
                scores[first], weights[first] = middle[0], held
                if step < largest:
                    above += weight
                    step = min((above - held) * share_of_above, largest)
            starts[run] = first
    return np.asarray(scores[first:]), np.asarray(weights[first:]), new_bounds - first


cdef struct Ascent:  # writes a sorted run
    double *weights
    int64_t end
    double score, weight  # of its last entry


cdef inline void append(floating *scores, Ascent *to, floating score, double weight) noexcept nogil:
    """A tie adds to the last entry. A branch would often be mispredicted."""
    cdef bint is_tie = score == to.score
    to.end += not is_tie
    to.score, to.weight = score, weight + is_tie * to.weight
    scores[to.end - 1], to.weights[to.end - 1] = score, to.weight


def merge(const floating[::1] a, const double[::1] a_weights, const int64_t[::1] a_bounds,
          const floating[::1] b, const double[::1] b_weights, const int64_t[::1] b_bounds):
    """Sorted runs, pair by pair, as one run with one weighted entry for each distinct score."""
    cdef int64_t run, i, j, a_end, b_end, count = a.shape[0] + b.shape[0]
    scores, weights = np.empty(count, np.asarray(a).dtype), np.empty(count)
    bounds = np.zeros(a_bounds.shape[0], np.int64)
    cdef floating[::1] to = scores
    cdef int64_t[::1] ends = bounds
    cdef Ascent last = Ascent(<double *>address(weights), 0, NAN, 0)
    cdef const double *of_a = address(a_weights)
    cdef const double *of_b = address(b_weights)
    cdef double both[2]
    cdef bint takes_b
    with nogil:
        for run in range(a_bounds.shape[0] - 1):
            i, j, a_end, b_end = a_bounds[run], b_bounds[run], a_bounds[run + 1], b_bounds[run + 1]
            last.score, last.weight = NAN, 0
            while i < a_end and j < b_end:
                takes_b = b[j] < a[i]
                both[0], both[1] = weight_at(of_a, i), weight_at(of_b, j)
                append(&to[0], &last, min(a[i], b[j]), both[takes_b])
                i, j = i + 1 - takes_b, j + takes_b
            for i in range(i, a_end):
                append(&to[0], &last, a[i], weight_at(of_a, i))
            for j in range(j, b_end):
                append(&to[0], &last, b[j], weight_at(of_b, j))
            ends[run + 1] = last.end
    return scores[:last.end], weights[:last.end], bounds


def areas(const floating[::1] scores, const double[::1] weights, const int64_t[::1] bounds):
    """Each cell's area under the ROC curve, and its average precision, from sorted runs."""
    results = np.empty((2, bounds.shape[0] // 2))
    cdef double[:, ::1] to = results
    cdef const double *of = address(weights)
    cdef Descent negatives = Descent(of, 0, 0), positives = Descent(of, 0, 0)
    cdef double false, true, inverted, precisions, before, tied, all_false, unit
    cdef floating score
    cdef int64_t cell
    with nogil:
        for cell in range(to.shape[1]):
            negatives.start, negatives.end = bounds[2 * cell], bounds[2 * cell + 1]
            positives.start, positives.end = bounds[2 * cell + 1], bounds[2 * cell + 2]
            all_false = weight_between(of, negatives.start, negatives.end)
            unit = ldexp(1, -ilogb(all_false) - 2) if all_false else 1  # keeps products in range
            false = true = inverted = precisions = 0
            while positives.end > positives.start:
                score = scores[positives.end - 1]
                tied = take_ties(&scores[0], &positives, score)
                false += take_above(&scores[0], &negatives, score)
                before = false
                false += take_ties(&scores[0], &negatives, score)
                true += tied
                inverted += tied * (before * unit + false * unit)
                if tied:
                    precisions += tied * (true / (true + false))
            to[0, cell] = max(1 - inverted / true / (all_false * unit) / 2, 0)
            to[1, cell] = precisions / true
            if not (true and all_false):
                to[0, cell] = NAN
    return results


def curve(const floating[::1] scores, const double[::1] weights, const int64_t[::1] bounds):
    """One cell's distinct scores, falling, and each class's weight at or above each."""
    cdef int64_t count = 0, room = bounds[2] - bounds[0]
    distinct, sums = np.empty(room, np.asarray(scores).dtype), np.empty((2, room))
    cdef floating[::1] to = distinct
    cdef double[:, ::1] to_sums = sums
    cdef Descent negatives = Descent(address(weights), bounds[0], bounds[1])
    cdef Descent positives = Descent(address(weights), bounds[1], bounds[2])
    cdef double false = 0, true = 0
    with nogil:
        while negatives.end > negatives.start or positives.end > positives.start:
            to[count] = top_of(&scores[0], &negatives, &scores[0], &positives)
            false += take_ties(&scores[0], &negatives, to[count])
            true += take_ties(&scores[0], &positives, to[count])
            to_sums[0, count], to_sums[1, count] = false, true
            count += 1
    return distinct[:count], sums[0, :count], sums[1, :count]


cdef enum:
    SEARCHES = 8  # at a time, since each step of one waits for the last


cdef inline void find_knots(const floating *knots, int64_t count, const floating *scores,
                            int searches, int64_t *lows) noexcept nogil:
    """The last knot at or below each score, or the first. It has no branch to mispredict."""
    cdef int64_t half, is_beyond
    for k in range(searches):
        lows[k] = 0
    while count > 1:
        half = count // 2
        for k in range(searches):
            is_beyond = knots[lows[k] + half] <= scores[k]
            lows[k] += half & -is_beyond
        count -= half


def spread(const floating[::1] scores, const double[::1] weights, const int64_t[::1] bounds,
           const floating[::1] knots):
    """Each run's weight at ascending knots. A score shares its own between the two around it."""
    cdef int64_t run, first, searches, i, low, count = knots.shape[0]
    cdef int64_t lows[SEARCHES]
    table = np.zeros((bounds.shape[0] - 1, count + 1))
    cdef double[:, ::1] to = table
    cdef const double *of = address(weights)
    cdef double upper
    with nogil:
        for run in range(to.shape[0]):
            first = bounds[run]
            while first < bounds[run + 1]:
                searches = min(<int64_t>SEARCHES, bounds[run + 1] - first)
                find_knots(&knots[0], count, &scores[first], searches, lows)
                for i in range(first, first + searches):
                    low = lows[i - first]
                    upper = (scores[i] - knots[low]) / (knots[min(low + 1, count - 1)] - knots[low])
                    upper = max(upper, 0) if isfinite(upper) else 0
                    to[run, low] += weight_at(of, i) * (1 - upper)
                    to[run, low + 1] += weight_at(of, i) * upper
                first += searches
    return table[:, :count]
