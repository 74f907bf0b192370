"""Numbers and hashes the values of an array, without sorting them."""

import numpy as np

cimport numpy as cnp
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

cnp.import_array()

cdef object LOWEST_ID = -0x8000000000000000, ID_COUNT = 0x10000000000000000


cdef extern from "tally/numbering.h" nogil:
    ctypedef struct numbering:
        const uint8_t *items
        int64_t count, done, found
        size_t size
        int32_t *codes
        uint8_t *distinct
        int32_t *slots
        int bits

    void number_items(numbering *n, int64_t room)


def factorize(cnp.ndarray array, int64_t limit):
    """The distinct values in order of appearance, and each value's index among them.

    None as soon as there are more than `limit`. Values are equal if their bytes are.
    """
    cdef cnp.ndarray items = np.ascontiguousarray(array).reshape(-1), slots
    cdef cnp.ndarray codes = np.empty((<object>array).shape, np.int32)
    cdef int64_t count = items.shape[0], room, i
    cdef numbering n
    n.codes = <int32_t *>cnp.PyArray_DATA(codes)
    cdef dict seen = {}
    if items.dtype.hasobject:
        for i, item in enumerate(items):
            n.codes[i] = seen.setdefault(item, len(seen))
            if len(seen) > limit:
                return None
        return np.fromiter(seen, object, len(seen)), codes

    cdef cnp.ndarray distinct = np.empty(min(limit, count), items.dtype)
    n.items, n.distinct = <uint8_t *>cnp.PyArray_DATA(items), <uint8_t *>cnp.PyArray_DATA(distinct)
    n.count, n.size, n.done, n.found = count, cnp.PyArray_ITEMSIZE(items), 0, 0
    n.bits = min((<object>count).bit_length(), 12)
    while n.done < count:  # the table grows with the distinct values, and so stays in cache
        n.bits += 2
        slots = np.zeros(1LL << n.bits, np.int32)
        n.slots, room = <int32_t *>cnp.PyArray_DATA(slots), min(limit, 1LL << (n.bits - 2))
        with nogil:
            number_items(&n, room)
        if n.done < count and n.found == limit:
            return None
    return distinct[:n.found].copy(), codes


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    """SplitMix64's output function: one to one, and each bit of x reaches every bit."""
    x += 0x9e3779b97f4a7c15ULL
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL
    x = (x ^ x >> 27) * 0x94d049bb133111ebULL
    return x ^ x >> 31


def buckets_of(const int64_t[::1] ids, int bits):
    """A number below 2^bits for each id, as if drawn at random."""
    buckets = np.empty(ids.shape[0], np.int32)
    cdef int32_t[::1] to = buckets
    with nogil:
        for i in range(ids.shape[0]):
            to[i] = scramble(ids[i]) >> (64 - bits)
    return buckets


cdef uint64_t id_of_text(str text, uint64_t mixed) except? 0:
    cdef Py_ssize_t size, i
    cdef const char *data = PyUnicode_AsUTF8AndSize(text, &size)
    cdef uint64_t word
    for i in range(0, size, 8):
        word = 0
        memcpy(&word, data + i, min(size - i, 8))
        mixed = scramble(mixed ^ word)
    return scramble(mixed ^ size)


cdef uint64_t id_of(name) except? 0:
    cdef uint64_t mixed = 1
    if isinstance(name, str):
        return id_of_text(str(name), 0x5bd1e995)
    if isinstance(name, tuple):
        for each in name:
            mixed = scramble(scramble(mixed) ^ id_of(each))
        return mixed
    if isinstance(name, int) or (isinstance(name, float) and name.is_integer()):
        if LOWEST_ID <= name < ID_COUNT:
            return int(name) % ID_COUNT
    return id_of_text(str(name), 0x1b873593)


def ids_of(list names):
    """An int64 for each name, the same in every process. That of a whole number is itself."""
    ids = np.empty(len(names), np.uint64)
    cdef uint64_t[::1] to = ids
    for i in range(len(names)):
        to[i] = id_of(names[i])
    return ids.view(np.int64)
