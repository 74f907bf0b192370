/* Written by tools/fit_polynomials.py. Lowest power first. */
#pragma once
#include "../simd/vector.h"

#if FL_BITS == 32
#if HAS_TABLE_LOOKUP
enum { EXP2_STEPS = 32 };
/* 2^(i / EXP2_STEPS) */
static const real EXP2_TABLE[] = {
    0x1.000000p+0, 0x1.059b0ep+0, 0x1.0b5586p+0, 0x1.11301ep+0, 0x1.172b84p+0, 0x1.1d4874p+0,
    0x1.2387a6p+0, 0x1.29e9e0p+0, 0x1.306fe0p+0, 0x1.371a74p+0, 0x1.3dea64p+0, 0x1.44e086p+0,
    0x1.4bfdaep+0, 0x1.5342b6p+0, 0x1.5ab07ep+0, 0x1.6247ecp+0, 0x1.6a09e6p+0, 0x1.71f75ep+0,
    0x1.7a1148p+0, 0x1.82589ap+0, 0x1.8ace54p+0, 0x1.93737cp+0, 0x1.9c4918p+0, 0x1.a5503cp+0,
    0x1.ae89fap+0, 0x1.b7f770p+0, 0x1.c199bep+0, 0x1.cb720ep+0, 0x1.d5818ep+0, 0x1.dfc974p+0,
    0x1.ea4afap+0, 0x1.f50766p+0};
/* (2^f - 1) / f on [-0.01566, 0.01566]; relative error of the result 5.3e-08 */
static const real EXP2[] = {0x1.62e586p-1, 0x1.ebfc2ep-3};
#else
enum { EXP2_STEPS = 1 };
/* (2^f - 1) / f on [-0.501, 0.501]; relative error of the result 2.0e-09 */
static const real EXP2[] = {0x1.62e430p-1, 0x1.ebfbdcp-3,  0x1.c6aee6p-5,
                            0x1.3b2d52p-7, 0x1.5f4012p-10, 0x1.41fa98p-13};
/* (2^f - 1) / f on [-0.501, 0.501]; relative error of the result 9.3e-08 */
static const real QUICK_EXP2[] = {0x1.62e42ap-1, 0x1.ebf9b8p-3, 0x1.c6b760p-5, 0x1.3cec52p-7,
                                  0x1.5bb828p-10};
#endif
/* (e^u - 1 - u) / u^2 on [-1, 1]; relative error of the result 8.5e-08 */
static const real EXP_REMAINDER[] = {0x1.000000p-1,  0x1.55557cp-3,  0x1.555504p-5, 0x1.10fceap-7,
                                     0x1.6c2730p-10, 0x1.aa419ap-13, 0x1.a2c53ep-16};
/* (2 atanh(s) / s - 2) / z, z = s^2 on [0, 0.0405]; relative error of the result 3.0e-09 */
static const real ATANH[] = {0x1.5555b8p-1, 0x1.99282ap-2, 0x1.3721e6p-2};
/* (2 atanh(s) / s - 2) / z, z = s^2 on [0, 0.1111]; relative error of the result 4.5e-09 */
static const real ATANH_WIDE[] = {0x1.555500p-1, 0x1.99d27cp-2, 0x1.1eb60ep-2, 0x1.1ef882p-2};
#else
#if HAS_TABLE_LOOKUP
enum { EXP2_STEPS = 16 };
/* 2^(i / EXP2_STEPS) */
static const real EXP2_TABLE[] = {
    0x1.000000p+0,        0x1.0b5586cf9890fp+0, 0x1.172b83c7d517bp+0, 0x1.2387a6e756238p+0,
    0x1.306fe0a31b715p+0, 0x1.3dea64c123422p+0, 0x1.4bfdad5362a27p+0, 0x1.5ab07dd485429p+0,
    0x1.6a09e667f3bcdp+0, 0x1.7a11473eb0187p+0, 0x1.8ace5422aa0dbp+0, 0x1.9c49182a3f090p+0,
    0x1.ae89f995ad3adp+0, 0x1.c199bdd85529cp+0, 0x1.d5818dcfba487p+0, 0x1.ea4afa2a490dap+0};
/* (2^f - 1) / f on [-0.03131, 0.03131]; relative error of the result 7.1e-18 */
static const real EXP2[] = {0x1.62e42fefa39fdp-1, 0x1.ebfbdff82c561p-3,  0x1.c6b08d6e870b2p-5,
                            0x1.3b2ab6fd8c638p-7, 0x1.5d89bff0d3a47p-10, 0x1.430881448d48ep-13};
#else
enum { EXP2_STEPS = 1 };
/* (2^f - 1) / f on [-0.501, 0.501]; relative error of the result 3.5e-18 */
static const real EXP2[] = {0x1.62e42fefa39efp-1,  0x1.ebfbdff82c5a5p-3,  0x1.c6b08d7049fe3p-5,
                            0x1.3b2ab6fb9ffdcp-7,  0x1.5d87fe78ce0ddp-10, 0x1.4309130f1db07p-13,
                            0x1.ffcbfba76713dp-17, 0x1.62bfc6e40d604p-20, 0x1.b5267f657e5f6p-24,
                            0x1.e61ca27345328p-28, 0x1.e79a982202761p-32};
/* (2^f - 1) / f on [-0.501, 0.501]; relative error of the result 2.3e-16 */
static const real QUICK_EXP2[] = {
    0x1.62e42fefa3a13p-1,  0x1.ebfbdff82c42ap-3,  0x1.c6b08d703de69p-5,  0x1.3b2ab6fbd79d4p-7,
    0x1.5d87fe9bfa6e8p-10, 0x1.4309126a521c3p-13, 0x1.ffcb577af57aep-17, 0x1.62c149f8dcd14p-20,
    0x1.b67307434f6b6p-24, 0x1.e3a7e0ebdd55cp-28};
#endif
/* (e^u - 1 - u) / u^2 on [-1, 1]; relative error of the result 3.7e-16 */
static const real EXP_REMAINDER[] = {
    0x1.fffffffffffffp-2,  0x1.5555555555501p-3,  0x1.5555555555747p-5,  0x1.111111111a67fp-7,
    0x1.6c16c16bebdd1p-10, 0x1.a01a018d3a51dp-13, 0x1.a01a01c99a9eep-16, 0x1.71de4aa2dd7afp-19,
    0x1.27e4eaf9fad69p-22, 0x1.ae56ad7016feep-26, 0x1.1ef1b61962488p-29, 0x1.669f755d4bab5p-33,
    0x1.9566aadd03f60p-37};
/* (2 atanh(s) / s - 2) / z, z = s^2 on [0, 0.0405]; relative error of the result 1.7e-17 */
static const real ATANH[] = {0x1.55555555557a8p-1, 0x1.99999998e35c9p-2, 0x1.249249bb77cc7p-2,
                             0x1.c71bfb788489ep-3, 0x1.7475d3dddc2dcp-3, 0x1.384019130e4ddp-3,
                             0x1.3b4f1fea31219p-3};
/* (2 atanh(s) / s - 2) / z, z = s^2 on [0, 0.1111]; relative error of the result 1.3e-18 */
static const real ATANH_WIDE[] = {0x1.5555555555535p-1, 0x1.99999999a0841p-2, 0x1.2492492085752p-2,
                                  0x1.c71c741f8bc81p-3, 0x1.745cb39ba96f6p-3, 0x1.3b1de31bf8812p-3,
                                  0x1.106769251f63ap-3, 0x1.efdd78eeef95ap-4, 0x1.559c829c0f606p-4,
                                  0x1.5c8a23a63a078p-3};
#endif
