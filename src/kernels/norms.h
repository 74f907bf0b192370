/* Vector norms of x - y, where y may be absent. A kink has slope 0. */
#pragma once
#include "../formula/row.h"
#include "../math/pow.h"

#define READS_RESIDUAL (READS_X | MAY_READ_Y)

INLINE vec residual(item at) { return at.x - at.y; }

/* The gradient's weight: 0 for a norm of 0, and NaN for a norm of NaN. */
INLINE vec slope_weight(const batch *b, vec norm, vec factor) {
    return times_or_zero(sign(norm), b->weight * factor);
}

MAP(write_signs, READS_RESIDUAL, vec) { return sign(residual(at)) * given; }

REDUCTION(count_nonzero, READS_RESIDUAL | MAIN_PASS, nothing, "+", count) {
    total->count += sign(vabs(residual(at)));
}

ROW_KERNEL(norm_0, CHEAP, no_options) {
    vec norm = count_nonzero(b, (nothing){}).count + 0;
    if (set->has_output) write_signs(b, slope_weight(b, norm, ZERO));
    return norm;
}

REDUCTION(sum_of_sizes, READS_RESIDUAL | MAIN_PASS, nothing, "+", sum) {
    total->sum += vabs(residual(at));
}

ROW_KERNEL(norm_1, CHEAP, no_options) {
    vec norm = sum_of_sizes(b, (nothing){}).sum + 0;
    if (set->has_output) write_signs(b, slope_weight(b, norm, ONE));
    return norm;
}

/* Sums of powers between this and infinity lost nothing to underflow. */
#define SAFE_SUM splat(BY_PRECISION(0x1p-70, 0x1p-900))

INLINE mask is_out_of_range(vec sum) { return less(sum, SAFE_SUM) | equal(sum, splat(INF)); }

typedef struct {
    vec scale, weight;
} scaled_slope;

REDUCTION(sum_of_squares, READS_RESIDUAL | MAIN_PASS, vec, "+", sum) {
    vec x = residual(at) * given;
    total->sum = mul_add(x, x, total->sum);
}

MAP(write_residuals, READS_RESIDUAL, scaled_slope) {
    return residual(at) * given.scale * given.weight;
}

typedef struct {
    vec sum, scale, unscale;
} squares;

INLINE squares squares_at(batch *b, vec scale) {
    return (squares){sum_of_squares(b, scale).sum, scale, 1 / scale};
}

/* For a row with this sum of squares. */
INLINE vec scale_into_range(vec sum) {
    const vec up = splat(BY_PRECISION(0x1p90, 0x1p600));
    return choose(less(sum, SAFE_SUM), up, choose(equal(sum, splat(INF)), 1 / up, ONE));
}

INLINE squares squares_in_range(batch *b) {
    squares plain = squares_at(b, ONE);
    if (!any_live(b, is_out_of_range(plain.sum))) return plain;
    return squares_at(b, scale_into_range(plain.sum));
}

ROW_KERNEL(norm_2, CHEAP, no_options) {
    squares row = squares_in_range(b);
    vec root = vsqrt(row.sum + 0);
    if (set->has_output)
        write_residuals(b, (scaled_slope){row.scale, slope_weight(b, root, 1 / root)});
    return root * row.unscale;
}

REDUCTION(extreme_sizes, READS_RESIDUAL | MAIN_PASS, nothing, "+><", sum, highest, lowest) {
    vec size = vabs(residual(at));
    total->sum += size; /* only to carry NaN, which a maximum drops */
    total->highest = vmax(size, total->highest);
    total->lowest = vmin(size, total->lowest);
}

/* The element that dominates the norm: the largest, or for a negative order the smallest. */
INLINE vec dominant_size(batch *b) {
    extreme_sizes_totals sizes = extreme_sizes(b, (nothing){});
    vec extreme = b->set->order.high > 0 ? vmax(sizes.highest, ZERO) : sizes.lowest;
    return choose(is_nan(sizes.sum), sizes.sum, extreme);
}

REDUCTION(count_ties, READS_RESIDUAL, vec, "+", count) {
    total->count = add_if(equal(vabs(residual(at)), given), total->count, ONE);
}

MAP(write_extreme_signs, READS_RESIDUAL, scaled_slope) {
    return keep(equal(vabs(residual(at)), given.scale), sign(residual(at))) * given.weight;
}

/* Orders of plus and minus infinity. Elements that tie share the gradient. */
ROW_KERNEL(norm_extreme, CHEAP, no_options) {
    vec norm = dominant_size(b);
    if (set->has_output)
        write_extreme_signs(
            b, (scaled_slope){norm, slope_weight(b, norm, 1 / count_ties(b, norm).count)});
    return norm;
}

REDUCTION(sum_of_powers, READS_RESIDUAL | MAIN_PASS, vec, "+", sum) {
    total->sum += power_of_ratio(vabs(residual(at)), given, set->order);
}

MAP(write_power_slope, READS_RESIDUAL, scaled_slope) {
    vec x = residual(at);
    return times_or_zero(sign(x) * given.weight,
                         power_of_ratio(vabs(x), given.scale, set->order_less_one));
}

ROW_KERNEL(norm_p, 0, no_options) {
    vec sum = sum_of_powers(b, ONE).sum;
    vec scale = ONE;
    const mask out_of_range = is_out_of_range(sum);
    if (any_live(b, out_of_range)) {
        scale = choose(out_of_range, dominant_size(b), ONE);
        mask is_decided = equal(scale, ZERO) | equal(scale, splat(INF));
        sum = choose(is_decided, ONE, sum_of_powers(b, scale).sum);
    }
    vec root = power_of_ratio(sum, ONE, set->root), norm = scale * root;
    if (set->has_output) {
        /* The slope is (|x| / norm)^(p - 1), taken in two factors if the norm overflows. */
        mask fits = is_finite(norm);
        vec factor = choose(fits, ONE, root / sum);
        write_power_slope(b,
                          (scaled_slope){choose(fits, norm, scale), slope_weight(b, norm, factor)});
    }
    return norm;
}
