/* Taking one tile's afflates through the stages, batch by batch, and moving them. */
#ifndef AFF_MOTION_MOTION_H
#define AFF_MOTION_MOTION_H

#include "motion/relink.h"
#include "tile/model.h"

/** One worker's results and scratch space. Start with {0}. */
typedef struct aff_mover {
    const aff_pass *pass; /* that is under way */
    aff_leavers leavers;
    aff_travel travel[AFF_MAX_POPULATIONS];
    aff_fault fault;
    aff_children children; /* of the tile in hand */
    aff_tile nursery;      /* where they are moved */
    aff_buffer scratches;  /* an aff_buffer for each stage */
    aff_lookahead next_batch;
} aff_mover;

void aff_mover_free(aff_mover *mover);

/** Begins a pass, whose stages look at the whole tile. `batch` has all set that is the same for the tile. */
aff_status aff_motion_begin_tile(const aff_model *model, const aff_pass *pass, aff_mover *mover,
                                 aff_batch *batch, aff_error *error);

/** Starts the batch from batch->first on. */
void aff_motion_open_batch(const aff_model *model, aff_batch *batch);

/** Applies the pass's stages from the moment `first` to `last`. */
void aff_motion_apply(const aff_model *model, aff_moment first, aff_moment last, const aff_mover *mover,
                      aff_batch *batch);

/** Applies every stage, moves and relinks the afflates, and takes those that leave the tile into
 * mover->leavers. */
aff_status aff_motion_move(const aff_model *model, aff_mover *mover, aff_batch *batch, aff_error *error);

/** Applies the stages that sense and observe, and moves nothing. */
void aff_motion_observe(const aff_model *model, aff_mover *mover, aff_batch *batch);

#endif
