"""Numbers the distinct values of an array, and counts values by size, without sorting them."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

cnp.import_array()

cdef enum:
    BUCKET_SHIFT = 45  # leaves seven bits of a float64's mantissa


cdef inline uint64_t hash_of(const uint8_t *item, int size) noexcept nogil:
    cdef uint64_t mixed = 0, word
    cdef int i = 0
    while i < size:
        word = 0
        if size - i >= 8:
            memcpy(&word, item + i, 8)
        else:
            memcpy(&word, item + i, size - i)
        mixed = ((mixed >> 29) ^ mixed ^ word) * 0x9e3779b97f4a7c15ULL
        i += 8
    return mixed


cdef inline int64_t number_items(const uint8_t *items, int64_t count, int size, int32_t *codes,
                                 int32_t *slots, int bits, uint8_t *distinct,
                                 int64_t room) noexcept nogil:
    """Returns how many are distinct, or -1 if there is no room for them."""
    cdef int64_t found = 0, i
    cdef uint64_t slot
    for i in range(count):
        slot = hash_of(items + i * size, size) >> (64 - bits)
        while slots[slot] and memcmp(distinct + <int64_t>(slots[slot] - 1) * size,
                                     items + i * size, size):
            slot = (slot + 1) & ((1ULL << bits) - 1)
        if not slots[slot]:
            if found == room:
                return -1
            memcpy(distinct + found * size, items + i * size, size)
            found += 1
            slots[slot] = found
        codes[i] = slots[slot] - 1
    return found


def factorize(cnp.ndarray array, int64_t limit):
    """The distinct values in order of appearance, and each value's index among them.

    None as soon as there are more than `limit`. Values are equal if their bytes are.
    """
    cdef cnp.ndarray items = np.ascontiguousarray(array).reshape(-1)
    cdef int64_t count = items.shape[0], room = min(limit, count), found
    cdef cnp.ndarray codes = np.empty((<object>array).shape, np.int32)
    cdef int32_t *to = <int32_t *>cnp.PyArray_DATA(codes)
    cdef dict seen = {}
    if items.dtype.hasobject:
        for i, item in enumerate(items):
            to[<int64_t>i] = seen.setdefault(item, len(seen))
            if len(seen) > limit:
                return None
        return np.fromiter(seen, object, len(seen)), codes

    cdef int bits = (<object>room).bit_length() + 2, size = cnp.PyArray_ITEMSIZE(items)
    cdef cnp.ndarray slots = np.zeros(1ULL << bits, np.int32)
    cdef cnp.ndarray distinct = np.empty(room, items.dtype)
    cdef uint8_t *given = <uint8_t *>cnp.PyArray_DATA(items)
    cdef uint8_t *kept = <uint8_t *>cnp.PyArray_DATA(distinct)
    cdef int32_t *table = <int32_t *>cnp.PyArray_DATA(slots)
    with nogil:  # a constant size makes comparing one instruction
        if size == 8:
            found = number_items(given, count, 8, to, table, bits, kept, room)
        elif size == 4:
            found = number_items(given, count, 4, to, table, bits, kept, room)
        elif size == 2:
            found = number_items(given, count, 2, to, table, bits, kept, room)
        elif size == 1:
            found = number_items(given, count, 1, to, table, bits, kept, room)
        else:
            found = number_items(given, count, size, to, table, bits, kept, room)
    return None if found < 0 else (distinct[:found].copy(), codes)


cdef inline uint32_t bucket_of(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    return (bits << 1) >> (BUCKET_SHIFT + 1)


def count_by_size(const cython.floating[::1] values):
    """Counts finite values other than 0 in buckets of sizes under 1% wide.

    Returns the first bucket, and the counts from there on: a column of positive values and one of
    negative values.
    """
    cdef uint32_t infinite = bucket_of(np.inf), low = infinite, high = 0, bucket
    cdef Py_ssize_t i
    for i in range(values.shape[0]):
        bucket = bucket_of(values[i])
        low = min(low, bucket if bucket else infinite)
        high = max(high, bucket if bucket < infinite else 0)
    cdef uint32_t size = high + 1 - low if high >= low else 0
    counts = np.zeros((size + 1, 2), np.int64)  # the last row takes the others
    cdef int64_t[:, ::1] cells = counts
    for i in range(values.shape[0]):
        cells[min(<uint32_t>(bucket_of(values[i]) - low), size), <int>(values[i] < 0)] += 1
    return low, counts[:size]


def bucket_edges(buckets):
    return (np.asarray(buckets, np.uint64) << np.uint64(BUCKET_SHIFT)).view(np.float64)
