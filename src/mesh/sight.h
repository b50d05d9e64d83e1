/*
 * What the afflates of each region may see of the middles round it. It marks the few regions where walls
 * matter.
 *
 * An afflate sees a middle if the straight line to it is free. With nearest interpolation it uses the nearest
 * that it sees, among the 3^d regions round it. With linear it uses those of its 2^d that it sees, with their
 * weights scaled to add up to 1, or else the nearest. Smoothing and differences take a region's own value in
 * place of a neighbour's that its middle does not see. NAME(place) reads from the end of a sliding move to
 * the place.
 */
#ifndef AFF_MESH_SIGHT_H
#define AFF_MESH_SIGHT_H

#include "walls/shape.h"

/* A region's word has a bit for each of the AFF_DIRECTIONS in which there is an open region, and these. */
#define AFF_OPEN_ROUND ((1U << AFF_DIRECTIONS) - 1)
#define AFF_DOUBTS_MIDDLE (1U << 27) /* an afflate here may not see the region's middle */
#define AFF_DOUBTS_CELL (1U << 28)   /* or some corner of its cell */
#define AFF_CUT_ROUND (1U << 29)     /* it or a region beside it lacks a link */
#define AFF_WALL_NEAR (1U << 30)     /* a wall lies within the sight's depth */
#define AFF_TILE_NEAR (1U << 31)     /* in a tile's first region: that is so somewhere in the tile */

enum { AFF_OWN_DIRECTION = AFF_DIRECTIONS / 2 };

typedef struct aff_sight {
    const aff_model *model;
    const aff_walls *walls;
    int field; /* of the words */
    int depth; /* of the halos that are read where no afflate makes a detour */
} aff_sight;

#define AFF_SIGHT_FIELD "sight"
#define AFF_EVEN_GAS_FIELD "even gas" /* what such a gas adds to each region: see ambient/even_gas.h */

/** NULL without walls. */
static inline const aff_sight *aff_sight_of(const aff_model *model) {
    const int field = aff_model_find_field(model, AFF_SIGHT_FIELD);
    return field < 0 ? NULL : model->fields[field].context;
}

typedef uint32_t aff_sight_word __attribute__((may_alias));

static inline const aff_sight_word *aff_sight_words(const aff_sight *sight, const aff_tile *tile) {
    return (const aff_sight_word *)tile->fields[sight->field].now;
}

/** Whether a wall matters to the tile or its halo. `sight` may be NULL. */
static inline bool aff_is_near_wall(const aff_sight *sight, const aff_tile *tile) {
    return sight && *aff_sight_words(sight, tile) & AFF_TILE_NEAR;
}

/** How many regions from its own an afflate that sees no middle may find one: see mesh/detours.h. */
static inline int aff_detour_reach(const aff_grid *grid) {
    return grid->dimensions == 2 ? 5 : 3;
}

/** How much further than usual a tile's afflates may then read. `sight` may be NULL. */
static inline int aff_detour_margin(const aff_sight *sight, const aff_tile *tile) {
    return aff_is_near_wall(sight, tile) ? aff_detour_reach(tile->grid) - 1 : 0;
}

/** The step along an axis that a direction stands for. */
static inline int aff_step_of(int direction, int axis) {
    return (axis == 0 ? direction % 3 : axis == 1 ? direction / 3 % 3 : direction / 9) - 1;
}

#endif
