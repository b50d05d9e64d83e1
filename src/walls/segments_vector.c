#include "walls/segments.h"

#include "simd/lists.h"
#include "walls/sides.h"

/* A move spans a region at most. So it is safe with a layer of room round it, or if it stays in a region that
 * has any. */
SIMD_INLINE void list_near_in(int dimensions, const aff_walls *walls, const aff_batch *batch,
                              uint32_t *members, aff_segments *segments) {
    const aff_box box = batch->home->box;
    const aff_grid grid = *batch->home->grid;
    const aff_batch_vectors columns = aff_batch_vectors_of(batch);
    const float *sides = batch->home->fields[walls->sides_field].now;
    /* An afflate outside the tile is given region 0, and needs more room than there is. */
    _Alignas(AFF_CACHE_LINE) uint32_t regions[AFF_BATCH];
    _Alignas(AFF_CACHE_LINE) float needed[AFF_BATCH];
    const uint32_t end = batch->count;
    for (uint32_t i = 0; i < end; i += LANES) {
        vuint region = {0}, crossed = {0};
        vint is_astray = {0};
        for (int axis = 0, below = 0; axis < dimensions; below += grid.tile_bits[axis++]) {
            const vuint start = simd_load_uint(columns.position[axis] + i);
            const vuint own = (start >> grid.fraction_bits[axis]) - box.origin[axis];
            is_astray |= own >= box.extent[axis];
            region |= own << below;
            crossed |= (start ^ (start + simd_load_uint(batch->shift[axis] + i))) >> grid.fraction_bits[axis];
        }
        simd_store_uint(regions + i, region & ~(vuint)is_astray);
        simd_store(needed + i, simd_select(is_astray, simd_all(INFINITY),
                                           simd_select(crossed == 0, simd_all(AFF_ROOM_UNIT),
                                                       simd_all(2 * AFF_ROOM_UNIT))));
    }
    size_t count = 0;
    for (uint32_t i = 0; i < end; i += LANES) {
        /* Plain loads are faster than a gather instruction on AMD's processors. */
        vfloat rooms;
        for (int lane = 0; lane < LANES; lane++)
            rooms[lane] = sides[regions[i + lane]];
        const unsigned near = simd_bits((rooms < simd_load(needed + i)) & simd_live(i, end));
        for (int axis = 0; axis < dimensions; axis++) {
            simd_store_uint(segments->start[axis] + count,
                            (vuint)simd_pack(simd_load(columns.position[axis] + i), near));
            simd_store_uint((uint32_t *)segments->shift[axis] + count,
                            (vuint)simd_pack(simd_load(batch->shift[axis] + i), near));
        }
        count = (size_t)(simd_list(members + count, i, near) - members);
    }
    segments->count = count;
}

static void list_near(const aff_walls *walls, const aff_batch *batch, uint32_t *members,
                      aff_segments *segments) {
    if (batch->home->grid->dimensions == 3)
        list_near_in(3, walls, batch, members, segments);
    else
        list_near_in(2, walls, batch, members, segments);
}

static void find_ends(const aff_grid *grid, const aff_segments *segments, aff_lanes from[3], aff_lanes to[3],
                      uint32_t *leaves) {
    for (int axis = 0; axis < (grid->dimensions == 3 ? 3 : 2); axis++) {
        const uint32_t last = (grid->regions[axis] << grid->fraction_bits[axis]) - 1;
        const vfloat grain = simd_all((float)aff_grid_grain(grid, axis)),
                     most = simd_all(aff_formula_last_position(grid, axis));
        for (size_t i = 0, count = segments->count; i < count; i += LANES) {
            const vuint start = simd_load_uint(segments->start[axis] + i),
                        shift = simd_load_uint(segments->shift[axis] + i), end = start + shift;
            const vuint outside = (vuint)((end > last) | ((end < start) ^ ((vint)shift < 0)));
            simd_store(from[axis].at + i, simd_min(__builtin_convertvector(start, vfloat) * grain, most));
            simd_store(to[axis].at + i, simd_min(__builtin_convertvector(end, vfloat) * grain, most));
            simd_store_uint(leaves + i, axis ? outside | simd_load_uint(leaves + i) : outside);
        }
    }
}

static size_t list_doubts(const aff_lanes found[3], const uint32_t *leaves, size_t count, uint8_t *doubted) {
    uint8_t *end = doubted;
    for (size_t i = 0; i < count; i += LANES) {
        const vfloat first = simd_load(found[0].at + i), last = simd_load(found[1].at + i),
                     sag = simd_load(found[2].at + i);
        const vint is_free = (last >= 0) & (last <= FLT_MAX) & ((sag == 0) | (1.01F * sag < first + last));
        end = simd_list_bytes(end, i,
                              simd_bits((~is_free | (vint)simd_load_uint(leaves + i)) &
                                        simd_live((uint32_t)i, (uint32_t)count)));
    }
    return (size_t)(end - doubted);
}

const aff_segment_kernels AFF_FOR_PATH(aff_segment_kernels) = {list_near, find_ends, list_doubts};
