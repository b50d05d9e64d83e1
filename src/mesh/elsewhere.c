#include "mesh/elsewhere.h"

#include "walls/segments.h"

#include <inttypes.h>
#include <math.h>

aff_elsewhere aff_elsewhere_of(const aff_model *model, const aff_space *space,
                               const aff_formula_field *field) {
    const double shortest = aff_shortest_spacing(space);
    double widest = 0;
    for (int axis = 0; axis < aff_space_dimensions(space); axis++)
        widest = fmax(widest, aff_spacing(space, axis) * space->regions[axis]);
    const double rounding = fmin(0x1p-21 * (widest + 4 * field->reach) / shortest, 0.25);
    return (aff_elsewhere){field, aff_sight_of(model), model->path,
                           (float)(field->reach / shortest + rounding)};
}

int aff_elsewhere_depth(const aff_elsewhere *self) {
    return (int)ceilf(self->limit + (self->sight ? 1 : 0.5F));
}

void aff_elsewhere_bring_near(const aff_elsewhere *self, const aff_batch *batch, size_t member,
                              float offset[3]) {
    const aff_formula_field *field = self->field;
    const aff_grid *grid = batch->tile->grid;
    double square = 0;
    for (int axis = 0; axis < grid->dimensions; axis++) {
        if (grid->boundary[axis] == AFF_PERIODIC)
            offset[axis] = (float)remainder(offset[axis], grid->size[axis]);
        square += (double)offset[axis] * offset[axis];
    }
    if (sqrt(square) <= self->limit * grid->shortest)
        return;
    memset(offset, 0, 3 * sizeof *offset);
    const aff_id id = batch->tile->afflates.id[batch->first + member];
    if (isfinite(square))
        aff_fault_note(batch->fault, id,
                       "%s: at tick %" PRIu64 ", afflate %" PRIu64 " reads %s at a distance of %.7g, but "
                       "field.%s.reach is %.7g; it may be up to %.7g",
                       field->place, batch->tick - 1, id, field->name, sqrt(square), field->name,
                       field->reach, AFF_MAX_REACH * grid->shortest);
    else
        aff_fault_note(batch->fault, id,
                       "%s: at tick %" PRIu64 ", afflate %" PRIu64 " reads %s at a place that is not finite",
                       field->place, batch->tick - 1, id, field->name);
}

static uint32_t word_at(const aff_sight *sight, const aff_batch *batch, const aff_places *places,
                        size_t lane) {
    const aff_grid *grid = batch->tile->grid;
    const aff_halo_axis *axes = batch->halo->axes;
    int at[3];
    for (int axis = 0; axis < 3; axis++)
        at[axis] = (places->at[axis][lane] >> grid->fraction_bits[axis]) + axes[axis].depth;
    return *(const aff_sight_word *)aff_halo_value(batch->halo, sight->field, at);
}

/* Takes each place near a wall to where a sliding move to it would end. Returns how many have shares. */
static size_t slide(const aff_elsewhere *self, const aff_batch *batch, const aff_place_read *read,
                    aff_places *places, aff_share shares[AFF_BATCH]) {
    const aff_tile *tile = batch->tile;
    const aff_grid *grid = tile->grid;
    const aff_sight_word *words = aff_sight_words(self->sight, batch->home);
    uint32_t origin[3], lanes[AFF_BATCH];
    for (int axis = 0; axis < 3; axis++)
        origin[axis] = tile->box.origin[axis] << grid->fraction_bits[axis];
    aff_segments moves;
    moves.count = 0;
    for (uint32_t lane = 0; lane < read->count; lane++) {
        const size_t member = (size_t)(int)read->members[lane] - 1;
        if (read->members[lane] == 0 || !(words[batch->region[member]] & AFF_WALL_NEAR))
            continue;
        for (int axis = 0; axis < 3; axis++) {
            const uint32_t start = moves.start[axis][moves.count] =
                tile->afflates.position[axis][batch->first + member];
            moves.shift[axis][moves.count] =
                axis < grid->dimensions
                    ? aff_within_edges(grid, axis, start,
                                       places->at[axis][lane] - (int32_t)(start - origin[axis]))
                    : 0;
        }
        lanes[moves.count++] = lane;
    }
    if (moves.count == 0)
        return 0;
    aff_walls_deflect(self->sight->walls, batch->worker, &moves, AFF_CONTACT_SLIDE, (int)ceilf(self->limit),
                      NULL, NULL);
    const aff_share_request request = {self->sight, true, read->has_gradient ? AFF_CUT_ROUND : 0};
    aff_share_seekers seekers;
    seekers.count = 0;
    for (size_t i = 0; i < moves.count; i++) {
        for (int axis = 0; axis < 3; axis++) {
            const uint32_t start = moves.start[axis][i];
            seekers.places.at[axis][seekers.count] = places->at[axis][lanes[i]] =
                (int32_t)(start - origin[axis]) + aff_within_edges(grid, axis, start, moves.shift[axis][i]);
        }
        seekers.indices[seekers.count] = lanes[i];
        seekers.words[seekers.count] = word_at(self->sight, batch, places, lanes[i]);
        seekers.count += (seekers.words[seekers.count] & aff_share_marks(request)) != 0;
    }
    return aff_shares_find(request, batch->home, batch->worker, &seekers, shares);
}

void aff_elsewhere_read(const aff_elsewhere *self, const aff_batch *batch, aff_reading reading,
                        const aff_place_read *read) {
    /* The tests' plain reading of the model is their scalar twin. */
    static aff_place_kernel *const kernels[AFF_PATHS] =
        AFF_BY_PATH(aff_find_places_portable, aff_find_places);
    aff_places places;
    aff_share shares[AFF_BATCH];
    kernels[self->path](self, batch, read, &places);
    const size_t count =
        aff_is_near_wall(self->sight, batch->home) ? slide(self, batch, read, &places, shares) : 0;
    reading.has_gradient = read->has_gradient;
    aff_cell_kernels_for(self->path)->read_at(batch->tile, &places, read->count, &reading, read->results);
    for (const aff_share *share = shares; share < shares + count; share++) {
        aff_share_read(share, &reading, read->results, share->index);
        if (share->route == AFF_LOST)
            aff_share_note_lost(self->sight, batch->tile,
                                batch->first + (aff_slot)read->members[share->index] - 1, batch->tick - 1,
                                batch->fault);
    }
}
