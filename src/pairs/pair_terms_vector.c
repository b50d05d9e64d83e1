/* From a list of pairs to their formulas' inputs, and from their terms to totals. */
#include "pairs/pair_lists.h"

#include "simd/lists.h"

static void gather(const uint32_t *plane, const uint32_t *places, size_t count, float *values) {
    for (size_t i = 0; i < count; i += LANES)
        simd_store(values + i, (vfloat)simd_gather(plane, places + i));
}

static void repeat(const aff_pair_group *group, const aff_tile *tile, int column, size_t member, size_t first,
                   size_t count, float *values) {
    const void *own = aff_tile_column(tile, column);
    for (size_t i = 0; i < count; i = group->starts[++member] - first) {
        const aff_slot slot = group->slots[member];
        const vfloat value = simd_all(column == AFF_COLUMN_POPULATION ? (float)((const uint8_t *)own)[slot]
                                                                      : ((const float *)own)[slot]);
        const size_t end = AFF_MIN(group->starts[member + 1] - first, count);
        do
            simd_store(values + i, value);
        while ((i += LANES) < end);
    }
}

static void measure(const aff_vicinity *vicinity, const aff_pair_group *group, size_t first, size_t count,
                    aff_lanes offsets[3], aff_lanes *distances) {
    const int dimensions = vicinity->length[2] > 1 ? 3 : 2;
    const uint32_t *other = group->other + first;
    for (int axis = 0; axis < dimensions; axis++) {
        const uint32_t *positions = aff_vicinity_plane(vicinity, axis),
                       *own = group->own_position[axis] + first;
        for (size_t i = 0; i < count; i += LANES) {
            vint apart = (vint)(simd_gather(positions, other + i) - simd_load_uint(own + i));
            simd_store(offsets[axis].at + i, simd_to_float(apart) * (1.0F / (1 << AFF_SOURCE_BITS)));
        }
    }
    for (size_t i = 0; distances && i < count; i += LANES) {
        const vfloat apart[3] = {simd_load(offsets[0].at + i), simd_load(offsets[1].at + i),
                                 simd_load(offsets[2].at + i)};
        simd_store(distances->at + i, simd_sqrt(simd_square(apart, dimensions)));
    }
}

static uint32_t accumulate(const float *terms, size_t count, uint64_t totals[AFF_BATCH + 1]) {
    /* Adding this rounds a term to units, and leaves their number in the low bits of the sum. */
    const double shift = 0x1.8p52 * (double)AFF_PAIR_UNIT;
    uint64_t shift_bits;
    memcpy(&shift_bits, &shift, sizeof shift);
    uint64_t total = totals[0];
    vint sizes = {0};
    typedef uint64_t words __attribute__((vector_size(sizeof(vwide)), aligned(8)));
    words *const units = (words *)(totals + 1);
    for (size_t i = 0; i < count; i += LANES) {
        vfloat term = simd_load(terms + i);
        if (i + LANES > count)
            term = (vfloat)((vint)term & simd_live((uint32_t)i, (uint32_t)count));
        sizes = simd_max_int(sizes, (vint)term & INT32_MAX);
        vdouble halves[2];
        simd_widen(term, halves);
        for (size_t half = 0; half < 2; half++)
            units[2 * i / LANES + half] = (vwide)(halves[half] + shift) - shift_bits;
        /* One vector behind, so that these wait for nothing. */
        if (i > 0)
#pragma GCC unroll 16
            for (size_t j = 0; j < LANES; j++)
                totals[i - LANES + j + 1] = total += totals[i - LANES + j + 1];
    }
    for (size_t i = count > 0 ? (count - 1) / LANES * LANES : 0; i < count; i++)
        totals[i + 1] = total += totals[i + 1];
    int32_t largest = 0;
    for (int lane = 0; lane < LANES; lane++)
        largest = AFF_MAX(largest, sizes[lane]);
    return (uint32_t)largest;
}

const aff_pair_kernels AFF_FOR_PATH(aff_pair_kernels) = {AFF_FOR_PATH(aff_list_pairs), gather, repeat,
                                                         measure, accumulate};
