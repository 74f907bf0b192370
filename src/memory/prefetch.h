/* Software prefetch, without which memory would idle while a formula computes. */
#pragma once
#include "../simd/vector.h"

/* In bytes. */
enum {
    CACHE_LINE = 64,
    SMALLEST_PAGE = 4096,
    PREFETCH_DISTANCE = 8192,
};

/* The address may be anything. */
INLINE void prefetch(uintptr_t at) { __builtin_prefetch((void *)at); }

INLINE void prefetch_bytes(uintptr_t at, int64_t bytes) {
    for (uintptr_t line = at & -CACHE_LINE; line < at + bytes; line += CACHE_LINE) prefetch(line);
}

/* For loops that only copy, and leave the rest of the prefetching to the formula. */
INLINE void prefetch_behind(const char *at) { prefetch((uintptr_t)at + PREFETCH_DISTANCE); }
