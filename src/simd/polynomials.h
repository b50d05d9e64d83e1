/*
 * The functions that pair models spend their time in, as short polynomials that are inlined. Each has the
 * same bits at every width. The coefficients give the least largest relative error on their ranges, and
 * tests/unit/test_polynomials.c can check each function over every float.
 */
#ifndef AFF_SIMD_POLYNOMIALS_H
#define AFF_SIMD_POLYNOMIALS_H

#include "simd/maths.h"

/* Adding this rounds a small number to a whole one, and leaves that in the low bits. */
#define SIMD_ROUNDER 0x1.8p23F

/* The smallest value whose logarithm is taken, which keeps a normal value within 6. */
#define SIMD_LEAST_CHANCE 1.6e-8F

/** The coefficients are from the highest power down. */
SIMD_INLINE vfloat simd_polynomial(vfloat x, const float *coefficients, int count) {
    vfloat value = simd_all(coefficients[0]);
#pragma GCC unroll 8
    for (int i = 1; i < count; i++)
        value = simd_fma(value, x, simd_all(coefficients[i]));
    return value;
}

#define SIMD_POLYNOMIAL(x, ...)                                                                              \
    simd_polynomial((x), (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__}) / sizeof(float))

SIMD_INLINE vfloat simd_own_exp(vfloat a) {
    a = simd_max(simd_all(-104), simd_min(simd_all(89), a));
    const vfloat rounded = simd_fma(a, simd_all((float)M_LOG2E), simd_all(SIMD_ROUNDER)),
                 twos = rounded - SIMD_ROUNDER;
    const vfloat rest = simd_fma(twos, simd_all(0x1.05c61p-29F), simd_fma(twos, simd_all(-0x1.62e43p-1F), a));
    /* A processor is slow to find that a product is too small, so those are made 0 beforehand. */
    const vfloat value = (vfloat)((vint)SIMD_POLYNOMIAL(rest, 0x1.10626ep-7F, 0x1.572a5p-5F, 0x1.5557bp-3F,
                                                        0x1.fffdfcp-2F, 1, 1) &
                                  (a != -104));
#ifdef AFF_PATH_AVX512
    return _mm512_scalef_ps(value, twos);
#else
    /* In two steps, of which the first is exact, so that a result may be subnormal or infinite. */
    const vuint exponent = (vuint)rounded, half = exponent >> 1;
    return value * (vfloat)((half + 127) << 23) * (vfloat)((exponent - half + 127) << 23);
#endif
}

/** Turns a sine and a cosine on by the quarter turns in the low bits of `rounded`. */
SIMD_INLINE void simd_add_quarters(vfloat rounded, vfloat sine, vfloat cosine, vfloat both[2]) {
    const vuint quarters = (vuint)rounded;
    const vint is_odd = (vint)(quarters << 31) < 0;
    both[0] = (vfloat)((vuint)simd_select(is_odd, cosine, sine) ^ (quarters << 30 & 1U << 31));
    both[1] = (vfloat)((vuint)simd_select(is_odd, sine, cosine) ^ ((quarters + 1) << 30 & 1U << 31));
}

/** The sine, which is odd to the bit, and the cosine, which is even. SLEEF takes the largest angles. */
SIMD_INLINE void simd_own_sincos(vfloat angle, vfloat both[2]) {
    const vfloat size = simd_abs(angle);
    const vfloat rounded = simd_fma(size, simd_all((float)M_2_PI), simd_all(SIMD_ROUNDER)),
                 quarters = rounded - SIMD_ROUNDER;
    vfloat rest = simd_fma(quarters, simd_all(-0x1.921fb6p0F), size);
    rest = simd_fma(quarters, simd_all(0x1.ee59dap-50F), simd_fma(quarters, simd_all(0x1.777a5cp-25F), rest));
    const vfloat square = rest * rest;
    const vfloat sine = simd_fma(SIMD_POLYNOMIAL(square, -0x1.98fd34p-13F, 0x1.11066ap-7F, -0x1.555544p-3F),
                                 square * rest, rest);
    simd_add_quarters(rounded, sine,
                      SIMD_POLYNOMIAL(square, -0x1.63fbaap-10F, 0x1.553c92p-5F, -0x1.ffffa8p-2F, 1), both);
    const vint is_large = size > 0x1p16F;
    if (__builtin_expect(simd_bits(is_large), 0)) {
        vfloat far[2];
        simd_sincos(size, &far[0], &far[1]);
        for (int i = 0; i < 2; i++)
            both[i] = simd_select(is_large, far[i], both[i]);
    }
    both[0] = (vfloat)((vuint)both[0] ^ (vuint)angle ^ (vuint)size);
}

/** The sine and the cosine of `turns` less a half, for `turns` from 0 to 1. */
SIMD_INLINE void simd_turn(vfloat turns, vfloat both[2]) {
    const vfloat rounded = simd_fma(turns, simd_all(4), simd_all(SIMD_ROUNDER + 2));
    const vfloat rest = simd_fma(turns, simd_all(4), (SIMD_ROUNDER + 2) - rounded), square = rest * rest;
    simd_add_quarters(
        rounded,
        rest * SIMD_POLYNOMIAL(square, -0x1.2d92f2p-8F, 0x1.465e92p-4F, -0x1.4abbb8p-1F, 0x1.921fb6p0F),
        SIMD_POLYNOMIAL(square, -0x1.4e8436p-6F, 0x1.03b09p-2F, -0x1.3bd39cp0F, 1), both);
}

/** The root of -2 log(chance), for a chance below 1. */
SIMD_INLINE vfloat simd_normal_radius(vfloat chance) {
    const vint bits = (vint)simd_max(chance, simd_all(SIMD_LEAST_CHANCE));
    const vint twos = (bits - (vint)simd_all((float)M_SQRT1_2)) >> 23;
    const vfloat rest = (vfloat)((vuint)bits - ((vuint)twos << 23)) - 1;
    const vfloat slope = SIMD_POLYNOMIAL(rest, 0x1.9cfa3cp-3F, -0x1.4b612ep-2F, 0x1.612454p-2F,
                                         -0x1.97b154p-2F, 0x1.ff6924p-2F, -0x1.5558f4p-1F, 0x1.00006cp0F, -2);
    return simd_sqrt(simd_fma(slope, rest, simd_to_float(twos) * (float)(-2 * M_LN2)));
}

/** Box and Muller's two independent normal values, from two uniform ones. */
SIMD_INLINE void simd_normals(vfloat chance, vfloat turns, vfloat both[2]) {
    const vfloat radius = simd_normal_radius(chance);
    simd_turn(turns, both);
    both[0] *= radius;
    both[1] *= radius;
}

#endif
