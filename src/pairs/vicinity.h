/* The sources in and one region round a tile, copied into one block where three regions along x are
 * one run. */
#ifndef AFF_PAIRS_VICINITY_H
#define AFF_PAIRS_VICINITY_H

#include "simd/vector_path.h"
#include "tile/halo.h"
#include "tile/sources.h"

/* Each plane can be read this far past its last source. */
enum { AFF_VICINITY_PADDING = 2 * AFF_TILE_PADDING };

/** Positions count from the block's corner. Images across periodic edges are there, and other edges make
 * none. */
typedef struct aff_vicinity {
    uint32_t length[3]; /* in regions; 1 along z in two dimensions */
    uint32_t *starts;   /* by region, x fastest, and one more */
    uint32_t count;
    uint32_t *words;
    size_t stride;
} aff_vicinity;

/** The planes are those of the sources, but for the slots. */
static inline uint32_t *aff_vicinity_plane(const aff_vicinity *vicinity, int plane) {
    return vicinity->words + (size_t)plane * vicinity->stride;
}

/** Some of the tile's own sources, by their numbers there. */
typedef struct aff_own_part {
    uint32_t first, end;
} aff_own_part;

/** Those of them in a row of the tile's regions: `count` places in the vicinity from `first`, and their
 * slots. */
typedef struct aff_own_row {
    uint32_t first, count;
    const aff_slot *slots;
} aff_own_row;

static inline aff_own_row aff_vicinity_own_row(const aff_vicinity *vicinity, const aff_tile *tile,
                                               const aff_slot *slots, aff_own_part part, uint32_t y,
                                               uint32_t z) {
    const size_t row = (z + (vicinity->length[2] > 1)) * vicinity->length[1] + y + 1;
    const uint32_t *own = aff_sources_starts(&tile->sources) + aff_grid_local_region(tile->grid, 0, y, z);
    const uint32_t first = AFF_MAX(own[0], part.first), end = AFF_MIN(own[tile->box.extent[0]], part.end);
    return (aff_own_row){vicinity->starts[row * vicinity->length[0] + 1] + first - own[0],
                         end > first ? end - first : 0, slots + first};
}

/** The slot of each of the tile's own sources. */
static inline const aff_slot *aff_own_slots(const aff_tile *tile) {
    return aff_sources_plane(&tile->sources, aff_sources_planes(tile->layout, tile->grid->dimensions));
}

/** Builds the vicinity in `scratch`. */
typedef aff_status aff_vicinity_kernel(aff_vicinity *vicinity, const aff_tile *tile, const aff_halo *halo,
                                       aff_buffer *scratch, aff_error *error);
AFF_DECLARE_PATHS(aff_vicinity_kernel, aff_gather_vicinity);

static inline aff_vicinity_kernel *aff_vicinity_kernel_for(aff_path path) {
    /* It only copies, so it needs no scalar twin. */
    static aff_vicinity_kernel *const kernels[AFF_PATHS] =
        AFF_BY_PATH(aff_gather_vicinity_portable, aff_gather_vicinity);
    return kernels[path];
}

#endif
