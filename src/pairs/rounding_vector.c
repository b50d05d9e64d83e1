#include "pairs/rounding.h"

#include "simd/lists.h"

/* Sums of a few floats often lie just on a power of two, or midway between two floats. Moving those
 * boundaries by an amount with no short binary form keeps such sums out of doubt. */
#define NUDGE 0.03819660112501051

SIMD_INLINE vdouble power_below(vdouble value) {
    return (vdouble)((vwide)value & UINT64_C(0x7ff0000000000000));
}

SIMD_INLINE size_t round_as(const aff_rounding *rounding, uint8_t *doubted, int width) {
    const aff_rounding self = *rounding;
    const double low_scale = (1 + NUDGE) * (1 - self.error), high_scale = (1 + NUDGE) * (1 + self.error);
    const int32_t flip = self.is_negated ? INT32_MIN : 0;
    uint8_t *end = doubted;
    for (size_t i = 0; i < self.count; i += LANES) {
        vdouble lows[3][2], highs[3][2];
        for (size_t half = 0; half < 2; half++) {
            vdouble totals[4];
            simd_load_twos(self.totals, self.places + i + half * LANES / 2, totals);
            simd_load_twos(self.totals + 2, self.places + i + half * LANES / 2, totals + 2);
            /* Adding `shift` rounds to 2^-32 of the power. If that power is in doubt, the interval takes in
             * far more. */
            const vdouble power = power_below(totals[3] * high_scale), shift = power * 0x1p20;
            const vdouble nudge = power * (0x1p-32 * NUDGE),
                          error = totals[3] * self.error + (power - power_below(totals[3] * low_scale));
            for (int axis = 0; axis < width; axis++) {
                const vdouble size = (vdouble)((vwide)totals[axis] & INT64_MAX);
                lows[axis][half] = size + (nudge - error) + shift - shift;
                highs[axis][half] = size + (nudge + error) + shift - shift;
                lows[axis][half] = (vdouble)((vwide)lows[axis][half] ^ (vwide)size ^ (vwide)totals[axis]);
            }
        }
        vfloat spread = {0};
        for (int axis = 0; axis < width; axis++) {
            const vfloat low = simd_narrow(lows[axis][0], lows[axis][1]);
            spread += simd_abs(simd_narrow(highs[axis][0], highs[axis][1]) - simd_abs(low));
            simd_store(self.sums[axis] + i, (vfloat)((vint)low ^ flip) + 0.0F);
        }
        const unsigned in_doubt = simd_bits((spread != 0) & simd_live((uint32_t)i, (uint32_t)self.count));
        if (__builtin_expect(in_doubt, 0))
            end = simd_list_bytes(end, i, in_doubt);
    }
    return (size_t)(end - doubted);
}

size_t AFF_FOR_PATH(aff_round_totals)(const aff_rounding *rounding, uint8_t *doubted) {
    return rounding->width == 1   ? round_as(rounding, doubted, 1)
           : rounding->width == 2 ? round_as(rounding, doubted, 2)
                                  : round_as(rounding, doubted, 3);
}
