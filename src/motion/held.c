#include "motion/held.h"

#include <string.h>

/* The tile as it is linked. */
static aff_tile at_anchors(const aff_model *model, const aff_tile *tile) {
    aff_tile anchored = *tile;
    for (int axis = 0; axis < tile->grid->dimensions; axis++)
        anchored.afflates.position[axis] = aff_tile_column(tile, model->pairs.first_anchor + axis);
    return anchored;
}

/* A site follows a reflection, which takes it no further from its anchor, but goes straight on through a
 * periodic edge. */
static bool stays_in(const aff_model *model, const aff_batch *batch, uint32_t member) {
    const aff_tile *tile = batch->tile;
    const aff_slot slot = batch->first + member;
    for (int axis = 0; axis < tile->grid->dimensions; axis++) {
        uint32_t *position = &tile->afflates.position[axis][slot];
        const int32_t shift = batch->shift[axis][member];
        if (!aff_cross_edge(tile, slot, axis, (int64_t)(*position - (uint32_t)shift) + shift, position))
            return false;
        if (tile->grid->boundary[axis] != AFF_PERIODIC)
            ((uint32_t *)aff_tile_column(tile, model->pairs.first_site + axis))[slot] = *position;
    }
    return true;
}

void aff_held_move(const aff_model *model, aff_batch *batch, aff_leavers *leavers) {
    /* The same bits with any skin are its scalar twin. */
    static aff_drift_kernel *const kernels[AFF_PATHS] = AFF_BY_PATH(aff_drift_portable, aff_drift);
    aff_changes outside;
    const float drift_squared = kernels[model->path](&model->pairs, batch, &outside);
    batch->wear->drift_squared = AFF_MAX(batch->wear->drift_squared, drift_squared);
    /* From the highest slot down, so that the last afflate is never a leaver that is still to come. */
    for (size_t i = outside.count; i-- > 0;) {
        const uint32_t member = outside.members[i];
        const aff_end end = batch->has_ends ? batch->ends[member] : AFF_GOES_ON;
        if (end == AFF_GOES_ON && stays_in(model, batch, member))
            continue;
        const aff_tile anchored = at_anchors(model, batch->tile);
        aff_tile_remove(batch->tile, batch->first + member,
                        aff_tile_region_of(&anchored, batch->first + member));
        aff_leavers_count(leavers, end);
        batch->wear->is_broken = true;
    }
}

void aff_held_anchor(const aff_model *model, const aff_tile *tile, aff_slot first) {
    for (int axis = 0; first < tile->count && axis < tile->grid->dimensions; axis++)
        memcpy((uint32_t *)aff_tile_column(tile, model->pairs.first_anchor + axis) + first,
               tile->afflates.position[axis] + first, (tile->count - first) * sizeof(uint32_t));
}

/* It is a move by nothing, from the anchors' regions. */
bool aff_held_release(const aff_model *model, aff_tile *tile, aff_buffer *strays) {
    static const aff_lookahead nothing;
    const aff_step_kernels *kernels = aff_step_kernels_for(model->path);
    aff_tile anchored = at_anchors(model, tile);
    aff_batch batch = {.has_ends = false};
    for (aff_slot end = tile->count; end > 0; end = batch.first) {
        batch.first = (end - 1) / AFF_BATCH * AFF_BATCH;
        batch.count = end - batch.first;
        batch.tile = &anchored;
        kernels->locate(&batch);
        batch.tile = tile;
        aff_changes movers, leavers;
        kernels->relocate(&batch, &movers, &leavers);
        aff_relink_movers(&batch, &movers, &nothing);
        for (size_t i = 0; i < leavers.count; i++) {
            void *record = aff_buffer_extend(strays, tile->layout->record_size);
            if (!record)
                return false;
            aff_tile_read(tile, batch.first + leavers.members[i], record);
        }
        aff_tile_remove_all(tile, batch.first, leavers.members, leavers.count, batch.region);
    }
    return true;
}
