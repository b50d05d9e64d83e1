#include "pairs/parting.h"

#include "walls/segments.h"
#include "walls/sides.h"

#include <math.h>
#include <string.h>

static bool is_near_periodic_edge(const aff_tile *tile, const aff_pair_block *block) {
    bool is_near = false;
    for (int axis = 0; axis < tile->grid->dimensions; axis++)
        is_near |=
            tile->grid->boundary[axis] == AFF_PERIODIC &&
            (tile->box.origin[axis] <= block->depth ||
             tile->box.origin[axis] + tile->box.extent[axis] + block->depth >= tile->grid->regions[axis]);
    return is_near;
}

bool aff_parting_open(aff_parting *parting, const aff_walls *walls, const aff_tile *tile,
                      const aff_pair_block *block, const uint32_t *records, float range, aff_buffer *room) {
    *parting = (aff_parting){NULL, tile, block, records, NULL, aff_block_reach(range)};
    if (!walls || (walls->is_convex && !is_near_periodic_edge(tile, block)))
        return true;
    bool *is_near = aff_buffer_scratch(room, block->count + AFF_SPARE_RECORDS);
    if (!is_near)
        return false;
    parting->is_near = memset(is_near, false, block->count + AFF_SPARE_RECORDS);
    const aff_grid *grid = tile->grid;
    const int layers = (int)ceilf(range);
    /* In a convex space, only a pair that passes a periodic edge can be parted. */
    uint32_t lows[3] = {0};
    uint64_t spans[3] = {0};
    for (int axis = 0; walls->is_convex && axis < grid->dimensions; axis++) {
        lows[axis] = (uint32_t)layers << grid->fraction_bits[axis];
        spans[axis] = (uint64_t)AFF_MAX((int64_t)grid->regions[axis] - 2 * (int64_t)layers, 0)
                      << grid->fraction_bits[axis];
    }
    const uint32_t *x = tile->afflates.position[0], *y = tile->afflates.position[1],
                   *z = tile->afflates.position[2];
    for (aff_slot slot = 0, count = tile->count; slot < count; slot++) {
        if (x[slot] - lows[0] < spans[0] && y[slot] - lows[1] < spans[1] &&
            (grid->dimensions == 2 || z[slot] - lows[2] < spans[2]))
            continue;
        if (aff_room_at(walls, tile, (uint32_t[]){x[slot], y[slot], z[slot]}) <= layers) {
            is_near[aff_block_places(block)[slot] / AFF_RECORD_WORDS] = true;
            parting->walls = walls;
        }
    }
    return true;
}

typedef struct doubts {
    aff_segments segments;
    uint32_t *others[AFF_BATCH];
} doubts;

static void settle(const aff_parting *self, int worker, doubts *list) {
    bool are_parted[AFF_BATCH];
    aff_walls_part(self->walls, worker, &list->segments, are_parted);
    for (size_t i = 0; i < list->segments.count; i++)
        if (are_parted[i])
            *list->others[i] = AFF_RECORD_WORDS * self->block->count;
    list->segments.count = 0;
}

/* The segment starts at whichever of the two comes first along the axes, so that every tile and either owner
 * agree. */
static void add_doubt(const aff_parting *self, uint32_t owner, uint32_t *other, doubts *list) {
    const aff_grid *grid = self->tile->grid;
    int32_t apart[3] = {0};
    double square = 0;
    for (int axis = 0; axis < grid->dimensions; axis++) {
        apart[axis] = (int32_t)(self->records[*other + (size_t)axis] - self->records[owner + (size_t)axis]);
        const double part = (double)apart[axis] * grid->stretch[axis];
        square += part * part;
    }
    if (square > self->range * self->range)
        return;
    const bool is_reversed = (apart[0] ? apart[0] : apart[1] ? apart[1] : apart[2]) < 0;
    const size_t i = list->segments.count++;
    list->others[i] = other;
    for (int axis = 0; axis < grid->dimensions; axis++) {
        const int finer = AFF_BLOCK_BITS - grid->fraction_bits[axis];
        const int64_t corner =
            ((int64_t)self->tile->box.origin[axis] - self->block->depth) * (1 << AFF_BLOCK_BITS);
        const int32_t word = (int32_t)self->records[(is_reversed ? *other : owner) + (size_t)axis];
        list->segments.start[axis][i] = aff_shifted(grid, axis, 0, (corner + word) >> finer);
        list->segments.shift[axis][i] = (is_reversed ? -apart[axis] : apart[axis]) >> finer;
    }
}

void aff_parting_apply(const aff_parting *parting, int worker, const aff_pair_chunk *chunk,
                       uint32_t row_length) {
    if (!parting->walls)
        return;
    doubts list;
    list.segments.count = 0;
    for (size_t row = 0; row < chunk->count / row_length; row++) {
        const uint32_t owner = chunk->owners[row];
        for (size_t i = 0; parting->is_near[owner / AFF_RECORD_WORDS] && i < row_length; i++) {
            add_doubt(parting, owner, &chunk->others[row * row_length + i], &list);
            if (list.segments.count == AFF_BATCH)
                settle(parting, worker, &list);
        }
    }
    if (list.segments.count > 0)
        settle(parting, worker, &list);
}
