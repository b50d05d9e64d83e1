/* The user's fixed density, which is added to that of the afflates and is not smoothed. */
#ifndef AFF_AMBIENT_BACKGROUND_H
#define AFF_AMBIENT_BACKGROUND_H

#include "mesh/stencil.h"
#include "tile/ambient.h"
#include "tile/model.h"

/** Adds the fields "background" and "background gradient". */
aff_model_part aff_background_join;

/** Their indices, which are -1 in a run without one. */
typedef struct aff_background {
    int density, gradient;
} aff_background;

aff_background aff_background_in(const aff_model *model);

static inline bool aff_has_background(aff_background background) {
    return background.density >= 0;
}

/** Adds the density at a place of its stencil, and the gradient there. */
static inline void aff_background_add_from(const aff_stencil *stencil, const float *place,
                                           aff_ambient *ambient) {
    ambient->density += *place;
    for (int axis = 0; axis < 3; axis++)
        ambient->gradient[axis] += aff_stencil_slope(stencil, place, axis);
}

static inline void aff_background_add(aff_background background, const float *const *fields, size_t region,
                                      aff_ambient *ambient) {
    ambient->density += fields[background.density][region];
    for (size_t axis = 0; axis < 3; axis++)
        ambient->gradient[axis] += fields[background.gradient][3 * region + axis];
}

#endif
