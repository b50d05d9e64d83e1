/* Moving afflates that keep their slots and chains while neighbour lists last, and releasing them. See
 * tile/listing.h. */
#ifndef AFF_MOTION_HELD_H
#define AFF_MOTION_HELD_H

#include "motion/relink.h"

/** Shifts a batch's positions and sites, and applies the boundaries. It takes out only those that leave the
 * run. */
void aff_held_move(const aff_model *model, aff_batch *batch, aff_leavers *leavers);

/** For those that have joined a held tile, from slot `first` on. */
void aff_held_anchor(const aff_model *model, const aff_tile *tile, aff_slot first);

/** Links each afflate under the region that it is in, and takes out as records those that have left the tile.
 * False when memory is short. */
bool aff_held_release(const aff_model *model, aff_tile *tile, aff_buffer *strays);

/** Shifts with no regard for boundaries, and lists those that leave the space or the run. Returns the square
 * of the largest drift. */
typedef float aff_drift_kernel(const aff_pair_plan *plan, aff_batch *batch, aff_changes *leavers);
AFF_DECLARE_PATHS(aff_drift_kernel, aff_drift);

#endif
