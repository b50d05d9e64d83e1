/* A field on a tile and its halo as one block, for kernels that read adjacent regions. */
#ifndef AFF_MESH_STENCIL_H
#define AFF_MESH_STENCIL_H

#include "mesh/cuts.h"
#include "walls/fields.h"

/** Beyond an edge the block holds the mirror image, so an edge region's neighbour there has its own value. */
typedef struct aff_stencil {
    const float *origin;  /* the components of the tile's first region; NULL when memory was short */
    ptrdiff_t strides[3]; /* in floats; 0 along z in two dimensions */
    int reach;            /* the regions beyond the tile that it has */
    /* Near a wall, a byte for each float from `block` on, with the aff_link_bit of each link that is missing.
     */
    const uint8_t *cuts;
    const float *block;
} aff_stencil;

/** A field is filtered `smoothing` times with (1, 2, 1)/4 along each axis, and then goes `reach` regions
 * beyond the tile. The two add up to at most the halo's depth. */
typedef struct aff_stencil_request {
    int field, components, smoothing, reach;
    const aff_sight
        *sight; /* optional. The halo must then have the walls' sides, and components be at most 8 */
    const aff_window *window; /* optional: the places that are read, if not all within the reach are */
} aff_stencil_request;

typedef aff_stencil aff_stencil_kernel(const aff_halo *halo, aff_stencil_request request, float *room);
AFF_DECLARE_PATHS(aff_stencil_kernel, aff_fill_stencil);

/** The floats along the block's first `axes`, as whole cache lines with some to spare. */
static inline size_t aff_stencil_floats(const aff_halo *halo, aff_stencil_request request, int axes) {
    size_t floats = (size_t)request.components;
    for (const aff_halo_axis *along = halo->axes; along < halo->axes + axes && along->depth > 0; along++)
        floats *= (size_t)(along->length - 2 * (along->depth - request.smoothing - request.reach));
    return (floats / AFF_TILE_PADDING + 2) * AFF_TILE_PADDING;
}

/** The floats of room that aff_stencil_fill needs. To filter, that is two blocks, and in 3-D two layers. */
static inline size_t aff_stencil_room(const aff_halo *halo, aff_stencil_request request) {
    const size_t block = aff_stencil_floats(halo, request, 3);
    const size_t layer = halo->axes[2].depth > 0 ? aff_stencil_floats(halo, request, 2) : 0;
    const size_t cuts = request.sight ? (block / sizeof(float) / AFF_TILE_PADDING + 2) * AFF_TILE_PADDING : 0;
    return cuts + (request.smoothing > 0 ? 2 * (block + layer) : block);
}

static inline aff_stencil aff_stencil_fill(aff_path path, const aff_halo *halo, aff_stencil_request request,
                                           float *room) {
    /* It is plain loops over arrays, so it needs no scalar twin. */
    static aff_stencil_kernel *const kernels[AFF_PATHS] =
        AFF_BY_PATH(aff_fill_stencil_portable, aff_fill_stencil);
    return kernels[path](halo, request, room);
}

/** The same for a kernel's input, in work->scratch. */
static inline aff_stencil aff_stencil_load_reaching(const aff_field_work *work, aff_stencil_request request) {
    float *room = aff_buffer_scratch(work->scratch, aff_stencil_room(work->halo, request) * sizeof *room);
    return room ? aff_stencil_fill(work->path, work->halo, request, room) : (aff_stencil){0};
}

static inline const float *aff_stencil_row(const aff_stencil *stencil, uint32_t y, uint32_t z) {
    return stencil->origin + y * stencil->strides[1] + z * stencil->strides[2];
}

/** The first region of the tile's guard regions: see aff_guarded_index. */
static inline const float *aff_stencil_corner(const aff_stencil *stencil) {
    return stencil->origin - stencil->strides[0] - stencil->strides[1] - stencil->strides[2];
}

static inline unsigned aff_stencil_cuts(const aff_stencil *stencil, const float *value) {
    return stencil->cuts ? stencil->cuts[value - stencil->block] : 0;
}

/** The step to a neighbour, or 0 if there is no link to it: a wall is then as an edge. */
static inline ptrdiff_t aff_stencil_step(const ptrdiff_t strides[3], unsigned cuts, int axis, int side) {
    return (side ? strides[axis] : -strides[axis]) &
           -(ptrdiff_t) !(cuts & (unsigned)aff_link_bit(axis, side));
}

/** The central difference of a value in the block. */
static inline float aff_stencil_slope(const aff_stencil *stencil, const float *value, int axis) {
    const unsigned cuts = aff_stencil_cuts(stencil, value);
    return (value[aff_stencil_step(stencil->strides, cuts, axis, 1)] -
            value[aff_stencil_step(stencil->strides, cuts, axis, 0)]) *
           0.5F;
}

/** Adds the input that a request with this sight needs, if any, and returns the new count. */
static inline size_t aff_stencil_add_input(const aff_sight *sight, aff_field_input *inputs, size_t count) {
    if (sight)
        inputs[count++] = (aff_field_input){sight->walls->sides_field, AFF_WITH_HALO};
    return count;
}

#endif
