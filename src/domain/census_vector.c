#include "domain/census.h"

#include "core/counters.h"
#include "simd/tally.h"

#include <float.h>
#include <math.h>

enum { CHUNK = 256, KINDS = sizeof(aff_census) / sizeof(uint64_t) - 1 };

/* From the Taylor series of the half angle, since libm's may differ between nodes. Good to 3e-7. */
SIMD_INLINE void sine_and_cosine(vfloat turns, vfloat *sine, vfloat *cosine) {
    vfloat half = (turns - simd_to_float(simd_round(turns))) * 3.14159265F;
    vfloat square = half * half;
    vfloat odd = simd_all(1);
    vfloat even = simd_all(1);
#pragma GCC unroll 6
    for (int order = 12; order > 0; order -= 2) {
        odd = 1 - odd * (square * (1.0F / (float)(order * (order + 1))));
        even = 1 - even * (square * (1.0F / (float)(order * (order - 1))));
    }
    odd *= half;
    *sine = 2 * odd * even;
    *cosine = 1 - 2 * odd * odd;
}

SIMD_INLINE void store_units(int32_t *to, vfloat value) {
    simd_store_uint((uint32_t *)to, (vuint)simd_round(value * AFF_TALLY_UNIT));
}

/* In doubles, since no float need hold a square. An afflate at rest gives 0. */
static void find_directions(const aff_tile *tile, int column, size_t first, size_t count,
                            float to[3][CHUNK]) {
    const bool is_solid = tile->grid->dimensions == 3;
    const float *x = aff_tile_column(tile, column), *y = aff_tile_column(tile, column + 1),
                *z = aff_tile_column(tile, column + 1 + is_solid);
    const double depth = is_solid;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const double parts[3] = {x[first + i], y[first + i], z[first + i] * depth};
        const double share =
            1 / sqrt(parts[0] * parts[0] + parts[1] * parts[1] + parts[2] * parts[2] + DBL_MIN);
        for (int axis = 0; axis < 3; axis++)
            to[axis][i] = (float)(parts[axis] * share);
    }
}

void AFF_FOR_PATH(aff_take_census)(const aff_tile *tile, int pointer, size_t population_count,
                                   aff_census *censuses) {
    const aff_grid *grid = tile->grid;
    int32_t values[KINDS][CHUNK];
    float directions[3][CHUNK];
    for (size_t first = 0; first < tile->count; first += CHUNK) {
        size_t count = AFF_MIN(tile->count - first, CHUNK);
        if (pointer)
            find_directions(tile, pointer, first, (count + LANES - 1) / LANES * LANES, directions);
        for (int axis = 0; axis < 3; axis++) {
            const uint32_t *positions = tile->afflates.position[axis] + first;
            const float *headings = pointer ? directions[axis] : tile->afflates.heading[axis] + first;
            /* Positions are halved, to convert as signed numbers. */
            float scale = (float)(2.0 / grid->regions[axis] / (1 << grid->fraction_bits[axis]));
            bool is_circle = grid->boundary[axis] == AFF_PERIODIC && axis < grid->dimensions;
            for (size_t i = 0; i < count; i += LANES) {
                __builtin_prefetch(positions + i + CHUNK);
                __builtin_prefetch(headings + i + CHUNK);
                vfloat cosine = simd_to_float((vint)(simd_load_uint(positions + i) >> 1)) * scale;
                vfloat sine = {0};
                if (is_circle)
                    sine_and_cosine(cosine, &sine, &cosine);
                store_units(values[axis] + i, simd_load(headings + i));
                store_units(values[3 + axis] + i, cosine);
                store_units(values[6 + axis] + i, sine);
            }
        }
        simd_tally((const int32_t *)values, CHUNK, KINDS, tile->afflates.population + first, (uint32_t)count,
                   population_count, (uint64_t *)censuses);
    }
}
