"""The loops behind AUC and average precision. Weights may be None, which means 1 each."""

import numpy as np

from cython cimport floating
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy


cdef inline const double *address(const double[::1] weights) noexcept:
    return &weights[0] if weights is not None and weights.shape[0] else NULL


cdef inline double weight_at(const double *weights, int64_t i) noexcept nogil:
    return weights[i] if weights else 1


def cell_sizes(const uint8_t[::1] is_positive, const int32_t[::1] groups, int64_t group_count):
    sizes = np.zeros(2 * group_count, np.int64)
    cdef int64_t[::1] counts = sizes
    for i in range(groups.shape[0]):
        counts[2 * groups[i] + is_positive[i]] += 1
    return sizes


def partition(const floating[::1] values, const uint8_t[::1] is_positive,
              const int32_t[::1] groups, const int64_t[::1] sizes):
    """The values in the order of their cells, 2·group + is_positive, whose sizes are known."""
    ordered = np.empty(values.shape[0], np.asarray(values).dtype)
    cdef floating[::1] to = ordered
    cdef int64_t[::1] ends = np.cumsum(sizes) - sizes
    cdef int64_t i, cell, low = 0, high = values.shape[0] - 1
    if groups is None:  # without a branch, or a counter in memory
        for i in range(values.shape[0]):
            to[low] = to[high] = values[i]
            low += 1 - is_positive[i]
            high -= is_positive[i]
        return ordered
    for i in range(values.shape[0]):
        cell = 2 * groups[i] + is_positive[i]
        to[ends[cell]] = values[i]
        ends[cell] += 1
    return ordered


def copy_runs(const floating[::1] values, const int64_t[::1] cells, const int64_t[::1] sizes,
              floating[::1] to, int64_t[::1] ends):
    """Appends each run of values to what its cell holds in `to`."""
    cdef int64_t i, start = 0
    for i in range(cells.shape[0]):
        if sizes[i]:
            memcpy(&to[ends[cells[i]]], &values[start], sizes[i] * sizeof(floating))
        ends[cells[i]] += sizes[i]
        start += sizes[i]


def merge(const floating[::1] a, const double[::1] a_weights, const floating[::1] b,
          const double[::1] b_weights):
    """Two ascending arrays as one, with their weights."""
    cdef int64_t i = 0, j = 0, k, count = a.shape[0] + b.shape[0]
    scores, weights = np.empty(count, np.asarray(a).dtype), np.empty(count)
    cdef floating[::1] to = scores
    cdef double[::1] to_weights = weights
    cdef const double *of_a = address(a_weights)
    cdef const double *of_b = address(b_weights)
    cdef bint from_b
    cdef double either[2]
    with nogil:
        while i < a.shape[0] and j < b.shape[0]:  # a branch would mispredict half of the time
            from_b = b[j] < a[i]
            either[0], either[1] = weight_at(of_a, i), weight_at(of_b, j)
            to[i + j], to_weights[i + j] = min(a[i], b[j]), either[from_b]
            i += 1 - from_b
            j += from_b
        for k in range(i, a.shape[0]):
            to[k + j], to_weights[k + j] = a[k], weight_at(of_a, k)
        for k in range(j, b.shape[0]):
            to[a.shape[0] + k], to_weights[a.shape[0] + k] = b[k], weight_at(of_b, k)
    return scores, weights


def thin(floating[::1] scores, double[::1] weights, double share, double share_of_above):
    """Moves the weight of ascending scores onto few of them, in place; returns where those start.

    The weight above each score is rounded to a whole step. A step is about `share` of the total, or
    `share_of_above` of that weight if this is less. Steps vary at random, or the roundings of
    neighbours that were thinned before would all go the same way.
    """
    cdef double total = np.sum(weights), largest = total * share, smallest = largest * share
    cdef double above = 0, edge = 0, placed = 0, step = smallest, mean_step = smallest
    cdef int64_t i, first = scores.shape[0]
    cdef uint32_t random = first
    with nogil:
        for i in range(scores.shape[0] - 1, -1, -1):
            above += weights[i]
            while edge + step / 2 <= above and step > 0:
                edge += step
                if mean_step < largest:
                    mean_step = min(max(edge * share_of_above, smallest), largest)
                random = random * 1664525u + 1013904223u
                step = mean_step * (0.5 + random / 4294967296.0)
            if i == 0 or edge > total:
                edge = total
            scores[first - 1], weights[first - 1] = scores[i], edge - placed
            first -= edge > placed
            placed = edge
    return first


def areas(const floating[::1] negatives, const double[::1] negative_weights,
          const floating[::1] positives, const double[::1] positive_weights):
    """The area under the ROC curve and the average precision, from ascending scores."""
    cdef const double *of_negatives = address(negative_weights)
    cdef const double *of_positives = address(positive_weights)
    cdef int64_t i = positives.shape[0] - 1, j = negatives.shape[0] - 1
    cdef double false = 0, true = 0, inverted = 0, precisions = 0, before, tied
    cdef floating score
    if i < 0 or j < 0 or positives[i] != positives[i] or negatives[j] != negatives[j]:
        return NAN, NAN
    with nogil:
        while i >= 0:
            score, tied = positives[i], weight_at(of_positives, i)
            i -= 1
            while i >= 0 and positives[i] == score:
                tied += weight_at(of_positives, i)
                i -= 1
            while j >= 0 and negatives[j] > score:
                false += weight_at(of_negatives, j)
                j -= 1
            before = false
            while j >= 0 and negatives[j] == score:
                false += weight_at(of_negatives, j)
                j -= 1
            true += tied
            inverted += tied * (before + false)
            precisions += tied * (true / (true + false))
        while j >= 0:
            false += weight_at(of_negatives, j)
            j -= 1
    return 1 - inverted / true / false / 2, precisions / true
