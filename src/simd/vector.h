/* The vector layer. Formulas use C operators on `vec`, and these primitives from the header of the
 * instruction set being built:
 *
 *   less, at_most, equal       comparisons that are false for NaN; masks combine with & | ~
 *   not_less, differs          comparisons that are true for NaN
 *   lane_bits(m)               a bit per lane
 *   choose(m, yes, no), keep(m, x), add_if(m, sum, x), store_if(m, to, x)
 *   vmax(a, b), vmin(a, b)     b where either is NaN
 *   vsqrt, mul_add             mul_add rounds once if HAS_FMA
 *   in_register(x)             stops the compiler from loading x again at each use
 *   zip_low, zip_high          interleave within each 128-bit quad
 *   load_quads, store_quad     a quad at a time, for transposes
 *   load_float16, load_bfloat16
 *   load_first_bytes           fewer than a vector's, then zeros; if HAS_BYTE_MASKS
 *   load_int64                 if HAS_INT64_LOAD
 *   store_past_cache           aligned to a quad; it and store_one_past_cache are
 *                              visible to other threads after finish_stores()
 *   look_up(table, index)      by the index's lowest bits; if HAS_TABLE_LOOKUP
 *   exponent_of(x)             floor(log2 |x|); it and the next two if HAS_FLOAT_PARTS
 *   mantissa_near_one(x)       in [0.75, 1.5); 1 for 0 and infinity, NaN below 0
 *   times_pow2(x, n)           x * 2^floor(n)
 *   add_bfloat16_dot(sum, a, b)  adds the products of each lane's two bfloat16 values, where
 *                              subnormals count as 0; if MAY_HAVE_BFLOAT16_DOT and the CPU has it
 */
#pragma once
#define STRING(text) #text
#define HEADER_OF(isa) STRING(isa.h)
#include HEADER_OF(FL_ISA)

#define ZERO splat(0)
#define ONE splat(1)
#define NO_LANES ((mask){0})
#define SIGN_BIT ((word)1 << (FL_BITS - 1))

INLINE bool any(mask m) { return lane_bits(m) != 0; }
INLINE vec vabs(vec x) { return (vec)((uvec)x & ~SIGN_BIT); }
INLINE vec minus_size(vec x) { return (vec)((uvec)x | SIGN_BIT); }
INLINE mask is_nan(vec x) { return differs(x, x); }
INLINE mask is_weight(vec x) { return at_most(ZERO, x) & less(x, splat(INF)); }
INLINE mask is_finite(vec x) { return less(vabs(x), splat(INF)); }

/* For |x| below 2^22 (float64: 2^51). */
INLINE vec nearest_whole(vec x) {
    const real rounder = (word)3 << (MANTISSA_BITS - 1);
    return (x + rounder) - rounder;
}

/* -1, 0 or 1; NaN stays. */
INLINE vec sign(vec x) { return choose(less(ZERO, x), ONE, choose(less(x, ZERO), -ONE, x)); }

/* a * b, but 0 where a is 0 whatever b is: the rule behind 0 log 0 = 0. */
INLINE vec times_or_zero(vec a, vec b) { return keep(differs(a, ZERO), a * b); }

/* sum + times_or_zero(a, b) */
INLINE vec add_product(vec sum, vec a, vec b) { return mul_add(a, keep(differs(a, ZERO), b), sum); }

#define FOUR_FROM(n) n, n + 1, n + 2, n + 3
#define SIXTEEN_FROM(n) FOUR_FROM(n), FOUR_FROM(n + 4), FOUR_FROM(n + 8), FOUR_FROM(n + 12)
#define SIXTY_FOUR_FROM(n)                                                                         \
    SIXTEEN_FROM(n), SIXTEEN_FROM(n + 16), SIXTEEN_FROM(n + 32), SIXTEEN_FROM(n + 48)

/* Loading a small number is cheaper than converting or counting it. */
static const real COUNTING[128] = {SIXTY_FOUR_FROM(0), SIXTY_FOUR_FROM(64)};

INLINE vec lane_numbers(void) { return load(COUNTING); }

INLINE mask first_lanes(int64_t count) { return less(lane_numbers(), splat(count)); }

static const integer LANE_INDICES[16] = {SIXTEEN_FROM(0)};

INLINE ivec lane_indices(void) { return (ivec)load(LANE_INDICES); }

INLINE mask lanes_with_bit(int bit) {
    return less(ZERO, __builtin_convertvector(lane_indices() & bit, vec));
}

/* Lane i takes lane index[i] of a and b side by side, by the lowest bits. */
INLINE vec pick_lanes(vec a, vec b, ivec index) {
#ifdef __clang__
    vec picked = a;
    UNROLLED(i, LANES) picked[i] = (index[i] & LANES ? b : a)[index[i] & (LANES - 1)];
    return picked;
#else
    return __builtin_shuffle(a, b, index);
#endif
}

/* Lane i takes lane i ^ distance. */
INLINE vec swap_lanes(vec x, int distance) { return pick_lanes(x, x, lane_indices() ^ distance); }

/* a + b on the multiplier, for loops that would otherwise wait for the adder. */
INLINE vec add_by_fma(vec a, vec b) { return HAS_FMA ? mul_add(a, in_register(ONE), b) : a + b; }

/* a * b - c with the product unrounded, for c close to it. */
INLINE vec product_minus(vec a, vec b, vec c) {
    if (HAS_FMA) return mul_add(a, b, -c);
    const word high_half = ~(word)0 << (MANTISSA_BITS / 2 + 1);
    vec a_high = (vec)((uvec)a & high_half), b_high = (vec)((uvec)b & high_half);
    return (a_high * b_high - c) + ((a - a_high) * b + a_high * (b - b_high));
}

/* Transposes the QUAD x QUAD square in each quad of the vectors. */
INLINE void transpose_quads(vec x[QUAD]) {
    HALVING(round, QUAD) {
        vec zipped[QUAD];
        UNROLLED(i, QUAD / 2) {
            zipped[2 * i] = zip_low(x[i], x[i + QUAD / 2]);
            zipped[2 * i + 1] = zip_high(x[i], x[i + QUAD / 2]);
        }
        UNROLLED(i, QUAD) x[i] = zipped[i];
    }
}
