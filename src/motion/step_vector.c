/* The kernels of step.c, a vector at a time, with the same operations in the same order. */
#include "motion/step.h"

#include "simd/lists.h"
#include "simd/tally.h"

/* aff_grid_region_at as a shift and a mask for each axis. */
typedef struct region_map {
    int shift[3];
    uint32_t mask[3];
} region_map;

SIMD_INLINE region_map map_regions(const aff_grid *grid) {
    region_map map;
    for (int axis = 0, below = 0; axis < 3; below += grid->tile_bits[axis++]) {
        map.shift[axis] = grid->fraction_bits[axis] - below;
        map.mask[axis] = ((1U << grid->tile_bits[axis]) - 1) << below;
    }
    return map;
}

static void locate(aff_batch *batch) {
    const region_map map = map_regions(batch->tile->grid);
    const aff_batch_vectors columns = aff_batch_vectors_of(batch);
    for (size_t i = 0, count = batch->count; i < count; i += LANES) {
        vuint region = {0};
        for (int axis = 0; axis < 3; axis++)
            region |= (simd_load_uint(columns.position[axis] + i) >> map.shift[axis]) & map.mask[axis];
        simd_store_uint(batch->region + i, region);
    }
}

SIMD_INLINE void aim_all(aff_batch *batch, const aff_aiming *aiming, float *const remainders[3],
                         bool has_move, uint32_t distances[2][AFF_BATCH]) {
    const aff_batch_vectors columns = aff_batch_vectors_of(batch);
    const aff_aiming scales = *aiming;
    vfloat regions[3];
    for (int axis = 0; axis < 3; axis++)
        regions[axis] = simd_all((float)(1 << batch->tile->grid->fraction_bits[axis]));
    for (size_t i = 0, count = batch->count; i < count; i += LANES) {
        const vfloat step = simd_load(batch->step + i), distance = step * scales.tally;
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            vfloat shift =
                (has_move ? simd_load(batch->move[axis] + i) : step * simd_load(columns.heading[axis] + i)) *
                scales.grains[axis];
            if (remainders && remainders[axis]) {
                aff_batch_read_ahead(remainders[axis], sizeof(float), i, LANES);
                shift += simd_load(remainders[axis] + i);
            }
            shift = simd_max(simd_min(shift, regions[axis]), -regions[axis]);
            const vint rounded = simd_round(shift);
            simd_store_uint((uint32_t *)batch->shift[axis] + i, (vuint)rounded);
            if (remainders && remainders[axis])
                simd_store(remainders[axis] + i, shift - simd_to_float(rounded));
        }
        const vint whole = simd_round(distance);
        simd_store_uint(distances[0] + i, (vuint)whole);
        simd_store_uint(distances[1] + i,
                        (vuint)simd_round((distance - simd_to_float(whole)) * AFF_TALLY_UNIT));
    }
}

static void aim(aff_batch *batch, const aff_aiming *aiming) {
    float *remainders[3];
    for (int axis = 0; axis < 3; axis++)
        remainders[axis] = aff_batch_remainders(batch, AFF_COLUMN_POSITION + axis);
    _Alignas(AFF_CACHE_LINE) uint32_t distances[2][AFF_BATCH];
    if (remainders[0] || batch->has_move)
        aim_all(batch, aiming, remainders, batch->has_move, distances);
    else
        aim_all(batch, aiming, NULL, false, distances);
    simd_tally((const int32_t *)distances, AFF_BATCH, 2,
               aff_tile_values(batch->tile, AFF_COLUMN_POPULATION, batch->first), batch->count,
               aiming->population_count, (uint64_t *)batch->travel);
}

/* Drops the spare slots of the last vector. */
static void close_list(aff_changes *changes, const uint8_t *end, size_t batch_count) {
    while (end > changes->members && end[-1] >= batch_count)
        end--;
    changes->count = (size_t)(end - changes->members);
}

SIMD_INLINE void shift_all(aff_batch *batch, aff_changes *movers, aff_changes *leavers, bool is_linked) {
    const bool has_ends = batch->has_ends;
    const aff_tile *tile = batch->tile;
    const region_map map = map_regions(tile->grid);
    const aff_batch_vectors columns = aff_batch_vectors_of(batch);
    /* Offset by 2^31, so that one signed comparison finds both ends of the tile. */
    uint32_t origin[3];
    int32_t last[3];
    for (int axis = 0; axis < 3; axis++) {
        origin[axis] = (tile->box.origin[axis] << tile->grid->fraction_bits[axis]) ^ 1U << 31;
        last[axis] = INT32_MIN + (int32_t)(tile->box.extent[axis] << tile->grid->fraction_bits[axis]) - 1;
    }
    uint8_t *inside = movers->members;
    uint8_t *outside = leavers->members;
    const size_t count = batch->count;
    for (size_t i = 0; i < count; i += LANES) {
        vint is_leaving = has_ends ? simd_load_bytes(batch->ends + i) > 0 : (vint){0};
        vuint region = {0};
        for (int axis = 0; axis < 3; axis++) {
            aff_batch_read_ahead(columns.heading[axis], sizeof(float), i, LANES);
            vuint position =
                simd_load_uint(columns.position[axis] + i) + simd_load_uint(batch->shift[axis] + i);
            simd_store_uint(columns.position[axis] + i, position);
            is_leaving |= (vint)(position - origin[axis]) > last[axis];
            region |= (position >> map.shift[axis]) & map.mask[axis];
        }
        if (is_linked) {
            simd_store_uint(batch->new_region + i, region);
            inside = simd_list_bytes(
                inside, i, simd_bits(~(is_leaving | (region == simd_load_uint(batch->region + i)))));
        }
        outside = simd_list_bytes(outside, i, simd_bits(is_leaving));
    }
    close_list(movers, inside, count);
    close_list(leavers, outside, count);
}

static void relocate(aff_batch *batch, aff_changes *movers, aff_changes *leavers) {
    if (batch->tile->is_unlinked)
        shift_all(batch, movers, leavers, false);
    else
        shift_all(batch, movers, leavers, true);
}

const aff_step_kernels AFF_FOR_PATH(aff_step_kernels) = {locate, aim, relocate};
