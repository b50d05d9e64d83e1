#include "ambient/for_formulas.h"

#include "simd/simd.h"

void AFF_FOR_PATH(aff_spread_felt)(aff_felt felt, size_t count, unsigned wanted,
                                   aff_lanes values[AFF_AMBIENT_FLOATS]) {
    for (size_t first = 0; first < AFF_AMBIENT_FLOATS; first += 4) {
        const float *group = (const float *)felt.values + first;
        for (size_t i = 0, end = wanted >> first & 0xf ? count : 0; i < end; i += LANES) {
            vfloat four[4];
            simd_load_fours(group, AFF_AMBIENT_FLOATS, felt.index + i, four);
            for (size_t part = 0; part < 4; part++)
                simd_store(values[first + part].at + i, four[part]);
        }
    }
}
