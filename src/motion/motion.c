#include "motion/motion.h"

#include "motion/held.h"

static aff_buffer *scratch_of(const aff_mover *mover, int stage) {
    return (aff_buffer *)mover->scratches.bytes + stage;
}

void aff_mover_free(aff_mover *mover) {
    for (size_t stage = 0; stage < mover->scratches.size / sizeof(aff_buffer); stage++)
        aff_buffer_free(scratch_of(mover, (int)stage));
    aff_buffer_free(&mover->scratches);
    aff_leavers_free(&mover->leavers);
    aff_buffer_free(&mover->children.list);
    aff_tile_free(&mover->nursery);
    aff_error_clear(&mover->fault.error);
}

aff_status aff_motion_begin_tile(const aff_model *model, const aff_pass *pass, aff_mover *mover,
                                 aff_batch *batch, aff_error *error) {
    while (mover->scratches.size < (size_t)model->stage_count * sizeof(aff_buffer))
        if (!aff_buffer_append(&mover->scratches, &(aff_buffer){0}, sizeof(aff_buffer)))
            return aff_out_of_memory(error, "the stages");
    batch->travel = mover->travel;
    batch->children = &mover->children;
    mover->pass = pass;
    for (const int *index = pass->stages.at; index < pass->stages.at + pass->stages.count; index++) {
        const aff_stage *stage = &model->stages[*index];
        if (stage->begin_tile)
            AFF_TRY(stage->begin_tile(stage->context, batch, scratch_of(mover, *index), error));
    }
    return AFF_OK;
}

/* It is only a hint, so columns may share a bit. */
static uint64_t bit_of(int column) {
    return UINT64_C(1) << column % 64;
}

/* The columns that stages use and do not prefetch, or none if other stages prefetch them all. */
static uint64_t find_unfetched(const aff_model *model, const aff_pass *pass) {
    uint64_t columns[2] = {0};
    for (int i = 0; i < pass->stages.count; i++) {
        const aff_stage *stage = &model->stages[pass->stages.at[i]];
        for (const aff_use *use = stage->uses; use < stage->uses + stage->use_count; use++)
            if (use->kind == AFF_READS_COLUMN || use->kind == AFF_WRITES_COLUMN)
                columns[stage->fetches_ahead] |= bit_of(use->index);
    }
    return columns[false] & ~columns[true] ? columns[false] : 0;
}

/* Leavers are read whole, so once they are common nearly every line of every column is wanted. */
static void foresee_next_batch(const aff_batch *batch, uint64_t unfetched, size_t leavers,
                               aff_lookahead *ahead) {
    aff_lookahead_clear(ahead);
    if (!unfetched)
        return;
    const aff_layout *layout = batch->tile->layout;
    for (int column = 0; batch->first > 0 && column < layout->count; column++) {
        const size_t size = aff_type_size(layout->columns[column].type);
        if (((unfetched & bit_of(column)) || leavers >= AFF_BATCH / 32) &&
            !aff_tile_is_common(batch->tile, column))
            aff_lookahead_add(
                ahead, (char *)aff_tile_column(batch->tile, column) + (batch->first - AFF_BATCH) * size,
                AFF_BATCH * size);
    }
    if (!batch->listing->holds && !batch->listing->unlinks)
        aff_lookahead_add(ahead, batch->upcoming, (size_t)batch->count * AFF_UPCOMING_BYTES);
}

void aff_motion_open_batch(const aff_model *model, aff_batch *batch) {
    batch->count = AFF_MIN(batch->tile->count - batch->first, AFF_BATCH);
    batch->has_move = batch->has_ends = false;
    if (!batch->listing->holds && !batch->listing->unlinks)
        aff_step_kernels_for(model->path)->locate(batch);
}

void aff_motion_apply(const aff_model *model, aff_moment first, aff_moment last, const aff_mover *mover,
                      aff_batch *batch) {
    const aff_indices *stages = &mover->pass->stages;
    for (const int *index = stages->at; index < stages->at + stages->count; index++) {
        const aff_stage *stage = &model->stages[*index];
        if (stage->apply && stage->moment >= first && stage->moment <= last)
            stage->apply(stage->context, batch, scratch_of(mover, *index));
    }
}

/*
 * From the last batch to the first, so that the gap of a leaver is filled with an afflate that has already
 * moved, while the gap is still in the L1 cache.
 */
aff_status aff_motion_move(const aff_model *model, aff_mover *mover, aff_batch *batch, aff_error *error) {
    aff_changes movers;
    aff_changes leavers;
    const uint64_t unfetched = find_unfetched(model, mover->pass);
    batch->tile->is_unlinked = batch->listing->unlinks;
    for (aff_slot end = batch->tile->count; end > 0; end = batch->first) {
        batch->first = (end - 1) / AFF_BATCH * AFF_BATCH;
        aff_motion_open_batch(model, batch);
        /* Held afflates are not relinked, so they have no such loop to spread the fetches over. */
        if (batch->listing->holds) {
            foresee_next_batch(batch, unfetched, 0, &mover->next_batch);
            aff_lookahead_fetch(&mover->next_batch, mover->next_batch.count);
        }
        aff_motion_apply(model, AFF_TO_SENSE, AFF_TO_UPDATE, mover, batch);
        aff_motion_apply(model, AFF_TO_AIM, AFF_TO_GUIDE, mover, batch);
        if (batch->listing->holds) {
            aff_held_move(model, batch, &mover->leavers);
            continue;
        }
        aff_step_kernels_for(model->path)->relocate(batch, &movers, &leavers);
        foresee_next_batch(batch, unfetched, leavers.count, &mover->next_batch);
        aff_relink_movers(batch, &movers, &mover->next_batch);
        if (!aff_relink_leavers(batch, &leavers, &mover->leavers))
            return aff_out_of_memory(error, "migrants");
        batch->upcoming += (size_t)batch->count * AFF_UPCOMING_BYTES;
    }
    return AFF_OK;
}

void aff_motion_observe(const aff_model *model, aff_mover *mover, aff_batch *batch) {
    bool takes_batches = false;
    for (int i = 0; i < mover->pass->stages.count; i++)
        takes_batches |= model->stages[mover->pass->stages.at[i]].apply != NULL;
    for (batch->first = 0; takes_batches && batch->first < batch->tile->count; batch->first += AFF_BATCH) {
        aff_motion_open_batch(model, batch);
        aff_motion_apply(model, AFF_TO_SENSE, AFF_TO_OBSERVE, mover, batch);
    }
}
