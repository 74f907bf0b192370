/* The memory limit: bare threaded loops, built for this machine alone. Each comes with and without
 * software prefetch, and the race keeps the faster. */
#include <stdint.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

/* A register's width. GCC keeps a wider vector on the stack, which is slower than memory. */
enum { WIDTH = __BIGGEST_ALIGNMENT__, PER_LINE = 64 / WIDTH };
typedef long long vector __attribute__((vector_size(WIDTH), aligned(1), may_alias));

static inline void store(vector *at, vector value, int streams) {
#if defined(__AVX512F__)
    if (streams) return _mm512_stream_si512((__m512i *)at, value);
#elif defined(__AVX__)
    if (streams) return _mm256_stream_si256((__m256i *)at, value);
#elif defined(__x86_64__)
    if (streams) return _mm_stream_si128((__m128i *)at, value);
#endif
    *at = value;
}

uint64_t bare_read(const char *start, int64_t bytes, int ahead) {
    uint64_t seen = 0;
#pragma omp parallel reduction(| : seen) if (bytes > 1 << 17)
    {
        vector bits = {0};
#pragma omp for schedule(static) nowait
        for (int64_t i = 0; i < bytes / 64; i++) {
            if (ahead) __builtin_prefetch(start + 64 * i + ahead);
            const vector *line = (const vector *)(start + 64 * i);
            for (int part = 0; part < PER_LINE; part++) bits |= line[part];
        }
        for (int i = 0; i < WIDTH / 8; i++) seen |= bits[i];
    }
    return seen;
}

/* Writes `spread` lines for each that it reads: 2 where 16-bit input gives float32. */
void bare_copy(char *to, const char *from, int64_t bytes, int spread, int ahead, int streams) {
    to += -(uintptr_t)to % 64;
#pragma omp parallel for schedule(static) if (bytes > 1 << 17)
    for (int64_t i = 0; i < bytes / 64 - 1; i++) {
        if (ahead) __builtin_prefetch(from + 64 * i + ahead);
        const vector *line = (const vector *)(from + 64 * i);
        for (char *at = to + 64 * i * spread; at < to + 64 * (i + 1) * spread; at += 64)
            for (int part = 0; part < PER_LINE; part++)
                store((vector *)at + part, line[part], streams);
    }
}
