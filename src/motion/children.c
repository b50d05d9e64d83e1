#include "motion/children.h"

#include <stdlib.h>

static const aff_afflate *record_of(const aff_child *child) {
    return (const aff_afflate *)(child + 1);
}

static int in_snapshot_order(const void *left, const void *right) {
    const aff_child *a = left, *b = right;
    if (a->place != b->place)
        return a->place < b->place ? -1 : 1;
    return (record_of(a)->id > record_of(b)->id) - (record_of(a)->id < record_of(b)->id);
}

static aff_status fill_nursery(aff_tile *nursery, const aff_tile *home, const aff_buffer *children,
                               size_t count, aff_error *error) {
    if (!nursery->grid)
        AFF_TRY(aff_tile_init(nursery, home->grid, home->layout, 0, 0, error));
    nursery->box = home->box;
    nursery->is_unlinked = true;
    /* Room is given back only when much lies spare, since the number of children varies from tile to tile. */
    if (count > nursery->capacity || nursery->capacity > 8 * (count + AFF_BATCH))
        AFF_TRY(aff_tile_fit(nursery, count, error));
    for (size_t at = 0; at < children->size; at += aff_child_size(home->layout))
        AFF_TRY(aff_tile_append(nursery, record_of((const aff_child *)(children->bytes + at)), 1, error));
    return AFF_OK;
}

static void inherit(aff_batch *batch, const aff_buffer *children) {
    const size_t size = aff_child_size(batch->tile->layout);
    for (size_t i = 0; i < batch->count; i++) {
        const aff_child *child = (const aff_child *)(children->bytes + (batch->first + i) * size);
        batch->step[i] = child->step;
        batch->drives[i] = (uint8_t)child->drive;
        for (int axis = 0; axis < 3; axis++)
            batch->move[axis][i] = child->move[axis];
    }
}

static bool move_batch(const aff_model *model, aff_mover *mover, aff_batch *batch) {
    aff_motion_open_batch(model, batch);
    inherit(batch, &mover->children.list);
    aff_motion_apply(model, AFF_TO_SHAPE_CHILD, AFF_TO_GUIDE, mover, batch);
    aff_changes movers;
    aff_changes leavers;
    aff_step_kernels_for(model->path)->relocate(batch, &movers, &leavers);
    leavers.count = batch->count;
    for (uint32_t i = 0; i < batch->count; i++) {
        leavers.members[i] = (uint8_t)i;
        batch->tile->afflates.id[batch->first + i] = batch->first + i;
    }
    return aff_relink_leavers(batch, &leavers, &mover->leavers);
}

aff_status aff_children_move(const aff_model *model, aff_mover *mover, aff_batch *batch, uint32_t *count,
                             aff_error *error) {
    aff_buffer *children = &mover->children.list;
    const size_t size = aff_child_size(&model->layout);
    *count = (uint32_t)(children->size / size);
    if (mover->children.is_short_of_memory)
        return aff_out_of_memory(error, "children");
    if (*count == 0)
        return AFF_OK;
    qsort(children->bytes, *count, size, in_snapshot_order);
    AFF_TRY(fill_nursery(&mover->nursery, batch->tile, children, *count, error));
    /* The mean speed is that of the afflates that began the tick. */
    aff_travel uncounted[AFF_MAX_POPULATIONS] = {{0}};
    batch->travel = uncounted;
    batch->tile = &mover->nursery;
    bool has_room = true;
    for (aff_slot end = *count; end > 0 && has_room; end = batch->first) {
        batch->first = (end - 1) / AFF_BATCH * AFF_BATCH;
        has_room = move_batch(model, mover, batch);
    }
    batch->travel = mover->travel;
    children->size = 0;
    return has_room ? AFF_OK : aff_out_of_memory(error, "children");
}
