"""Numbers and hashes the values of an array, without sorting them."""

import numpy as np

cimport numpy as cnp
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

cnp.import_array()

cdef object LOWEST_ID = -0x8000000000000000, ID_COUNT = 0x10000000000000000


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

    cdef int bits = (<object>room).bit_length() + 1, size = cnp.PyArray_ITEMSIZE(items)
    cdef cnp.ndarray slots = np.zeros(1ULL << bits, np.int32)
    cdef cnp.ndarray distinct = np.empty(room, items.dtype)
    cdef uint8_t *given = <uint8_t *>cnp.PyArray_DATA(items)
    cdef uint8_t *kept = <uint8_t *>cnp.PyArray_DATA(distinct)
    cdef int32_t *table = <int32_t *>cnp.PyArray_DATA(slots)
    with nogil:  # a constant size makes comparing one instruction
        if size == 16:
            found = number_items(given, count, 16, to, table, bits, kept, room)
        elif size == 8:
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
