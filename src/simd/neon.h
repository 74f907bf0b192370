/* 64-bit Arm. vector.h says what each primitive means. */
#pragma once
#include <arm_neon.h>
#define HAS_FMA 1
#include "one_quad.h"

#define OP(name) BY_PRECISION(name##_f32, name##_f64)

INLINE unsigned lane_bits(mask m) {
    return BY_PRECISION(vaddvq_s32((int32x4_t)((ivec)m & LANE_BIT)),
                        vaddvq_s64((int64x2_t)((ivec)m & LANE_BIT)));
}

INLINE vec vsqrt(vec x) { return OP(vsqrtq)(x); }
INLINE vec mul_add(vec a, vec b, vec c) { return OP(vfmaq)(c, a, b); }

INLINE vec load_float16(const char *from) {
    uint16x4_t halves = {0};
    memcpy(&halves, from, 2 * LANES);
    float32x4_t singles = vcvt_f32_f16(vreinterpret_f16_u16(halves));
    return BY_PRECISION(singles, vcvt_f64_f32(vget_low_f32(singles)));
}
