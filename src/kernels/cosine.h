/* 1 - cos between the rows x and y. */
#pragma once
#include "norms.h"

typedef struct {
    vec of_x, of_y;
} row_scales;

REDUCTION(products, READS_X | READS_Y | MAIN_PASS, row_scales, "+++", xx, yy, xy) {
    const vec x = at.x * given.of_x, y = at.y * given.of_y;
    total->xx = mul_add(x, x, total->xx);
    total->yy = mul_add(y, y, total->yy);
    total->xy = mul_add(x, y, total->xy);
}

/* The part of y along x is (share + correction) x. */
typedef struct {
    row_scales scales;
    vec share, correction, weight;
} projection;

/* What y lacks of share x, rounded only once. */
INLINE vec shortfall(item at, projection p) {
    return product_minus(at.x * p.scales.of_x, p.share, at.y * p.scales.of_y);
}

REDUCTION(shortfall_products, READS_X | READS_Y, projection, "++", squares, along_x) {
    const vec r = shortfall(at, given);
    total->squares = mul_add(r, r, total->squares);
    total->along_x = mul_add(r, at.x * given.scales.of_x, total->along_x);
}

MAP(write_cosine_slope, READS_X | READS_Y, projection) {
    const vec across = mul_add(at.x * given.scales.of_x, given.correction, shortfall(at, given));
    return across * given.weight * given.scales.of_x;
}

ROW_KERNEL(cosine_distance, CHEAP, no_options) {
    row_scales scales = {ONE, ONE};
    products_totals sums = products(b, scales);
    if (any_live(b, is_out_of_range(sums.xx) | is_out_of_range(sums.yy))) {
        scales = (row_scales){scale_into_range(sums.xx), scale_into_range(sums.yy)};
        sums = products(b, scales);
    }
    const vec lengths = vsqrt(sums.xx) * vsqrt(sums.yy), cosine = sums.xy / lengths + 0 * lengths;
    vec distance = vmin(splat(2), 1 - cosine);

    /* Close rows take 1 - cos from the sine, which does not cancel. */
    const mask is_close = less(distance, splat(0.125));
    projection p = {scales, sums.xy / sums.xx, ZERO, b->weight / lengths + 0 * cosine};
    if (any_live(b, is_close)) {
        batch close = only(b, is_close);
        const shortfall_products_totals r = shortfall_products(&close, p);
        p.correction = keep(is_close, -r.along_x / sums.xx);
        const vec across = mul_add(r.along_x, p.correction, r.squares);
        const vec sine_squared =
            keep(less(r.squares * (16 * REAL_EPSILON), across), across) / sums.yy;
        distance = choose(is_close, sine_squared / (1 + cosine), distance);
    }
    if (set->has_output) write_cosine_slope(b, p);
    return distance;
}
