/* Step 4 on a batch: from steps and headings to new positions. */
#ifndef AFF_MOTION_STEP_H
#define AFF_MOTION_STEP_H

#include "tile/model.h"

/** Adds the stage that aims. Unless all steps are known to be long, it gives the position a remainder, in
 * grains. */
aff_model_part aff_step_join;

/** The least step that the built-in rules can make of a speed of 1. */
double aff_least_step(const aff_settings *settings);

/** Speeds above 0 and up to this need the remainder. */
double aff_slow_speed(const aff_settings *settings, const aff_grid *grid);

typedef struct aff_aiming {
    const struct aff_step_kernels *kernels;
    size_t population_count;
    float grains[3], tally; /* in a length of 1 */
} aff_aiming;

/** Whether a move from the tile can cross an edge of the space, even one by a held afflate. */
static inline bool aff_is_near_edge(const aff_tile *tile) {
    bool is_near = false;
    for (int axis = 0; axis < tile->grid->dimensions; axis++)
        is_near |= tile->box.origin[axis] < 2 ||
                   tile->box.origin[axis] + tile->box.extent[axis] + 2 > tile->grid->regions[axis];
    return is_near;
}

/** Some of a batch's members, in rising order. */
typedef struct aff_changes {
    size_t count;
    uint8_t members[AFF_BATCH + 8];
} aff_changes;

typedef struct aff_step_kernels {
    /** Sets batch->region. */
    void (*locate)(aff_batch *batch);
    /** Sets batch->shift, and adds the steps to each population's travel. */
    void (*aim)(aff_batch *batch, const aff_aiming *aiming);
    /**
     * Shifts the positions, with no regard for boundaries, and sets batch->new_region. Lists those that
     * changed region within the tile, unless that is unlinked, and those that left it or the run.
     */
    void (*relocate)(aff_batch *batch, aff_changes *movers, aff_changes *leavers);
} aff_step_kernels;
AFF_DECLARE_PATHS(const aff_step_kernels, aff_step_kernels);

const aff_step_kernels *aff_step_kernels_for(aff_path path);

#endif
