#include "motion/walls.h"

#include "motion/relink.h"

#include "walls/segments.h"
#include "walls/sides.h"

#include <inttypes.h>
#include <math.h>

typedef struct guide {
    const aff_walls *walls;
    const aff_population *populations;
    aff_contact contact;
    bool has_riders;
} guide;

/* The members of a batch that are near a wall. */
typedef struct near_moves {
    aff_segments segments;
    const guide *stage;
    aff_batch *batch;
    uint32_t members[AFF_BATCH + AFF_TILE_PADDING];
} near_moves;

static void note_fault(const guide *self, aff_fault *fault, uint64_t tick, aff_id id, bool rides,
                       aff_obstruction why) {
    aff_fault_note(fault, id, "%s: at tick %" PRIu64 ", %s afflate %" PRIu64 " %s", self->walls->place, tick,
                   rides ? "the track puts" : "a move puts", id, why.text);
}

/* With no normal, as on a flat step of the clearance, all of a vector points into the wall. */
static void take_away(float vector[3], const float normal[3], aff_contact contact) {
    const float along = vector[0] * normal[0] + vector[1] * normal[1] + vector[2] * normal[2];
    const bool has_normal = normal[0] != 0 || normal[1] != 0 || normal[2] != 0;
    const float times = contact == AFF_CONTACT_REFLECT ? 2 : along > 0 ? 0 : 1;
    for (int axis = 0; axis < 3; axis++)
        vector[axis] -= times * (has_normal ? along * normal[axis] : vector[axis]);
}

static void touch(void *context, const aff_hit *hit) {
    const near_moves *near = context;
    const aff_tile *tile = near->batch->tile;
    const aff_slot slot = near->batch->first + near->members[hit->segment];
    const int dimensions = tile->grid->dimensions;
    if (!isfinite(hit->clearance))
        note_fault(near->stage, near->batch->fault, near->batch->tick - 1, tile->afflates.id[slot], false,
                   aff_obstruction_at(tile->grid, hit->place, hit->clearance));
    float vector[3] = {0};
    if (near->stage->contact == AFF_CONTACT_REFLECT) {
        for (int axis = 0; axis < dimensions; axis++)
            vector[axis] = tile->afflates.heading[axis][slot];
        take_away(vector, hit->normal, AFF_CONTACT_REFLECT);
        const float length = sqrtf(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]);
        for (int axis = 0; axis < dimensions; axis++)
            tile->afflates.heading[axis][slot] = vector[axis] / length;
    }
    if (!tile->layout->velocity)
        return;
    for (int axis = 0; axis < dimensions; axis++)
        vector[axis] = aff_velocity_of(tile, slot, axis);
    take_away(vector, hit->normal, near->stage->contact);
    for (int axis = 0; axis < dimensions; axis++)
        aff_set_velocity(tile, slot, axis, vector[axis]);
}

/* The edges that hold afflates in act first. */
static void apply_edges(near_moves *near) {
    const aff_tile *tile = near->batch->tile;
    for (int axis = 0; axis < tile->grid->dimensions; axis++) {
        const aff_boundary boundary = tile->grid->boundary[axis];
        const uint64_t space = (uint64_t)tile->grid->regions[axis] << tile->grid->fraction_bits[axis];
        for (size_t i = 0; (boundary == AFF_REFLECT || boundary == AFF_SLIDE) && i < near->segments.count;
             i++) {
            const uint32_t start = near->segments.start[axis][i];
            if ((uint64_t)((int64_t)start + near->segments.shift[axis][i]) < space)
                continue;
            uint32_t end;
            aff_cross_edge(tile, near->batch->first + near->members[i], axis,
                           (int64_t)start + near->segments.shift[axis][i], &end);
            near->segments.shift[axis][i] = (int32_t)(end - start);
        }
    }
}

/* A rider cannot be pushed off its track, and does not go straight. */
static void check_riders(near_moves *near) {
    const aff_batch *batch = near->batch;
    const aff_afflates *afflates = &batch->tile->afflates;
    const size_t count = near->segments.count;
    near->segments.count = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t member = near->members[i];
        const aff_slot slot = batch->first + member;
        if (!aff_population_rides(&near->stage->populations[afflates->population[slot]])) {
            near->members[aff_segments_copy(&near->segments, &near->segments, i)] = member;
            continue;
        }
        uint32_t end[3];
        for (int axis = 0; axis < 3; axis++)
            end[axis] = aff_shifted(batch->tile->grid, axis, afflates->position[axis][slot],
                                    batch->shift[axis][member]);
        const float clearance = aff_clearance_at(near->stage->walls, batch->worker, end);
        if (!aff_is_free(clearance))
            note_fault(near->stage, batch->fault, batch->tick - 1, afflates->id[slot], true,
                       aff_obstruction_of(batch->tile->grid, end, clearance));
    }
}

/* Leaves in the scratch whether any move from the tile can meet a wall. A held afflate may have strayed, and
 * in a thin tile it is quicker to look at each afflate. */
static aff_status survey(void *context, const aff_batch *batch, aff_buffer *scratch, aff_error *error) {
    const guide *self = context;
    bool *is_near = aff_buffer_scratch(scratch, sizeof *is_near);
    if (!is_near)
        return aff_out_of_memory(error, "the walls");
    const float *sides = batch->tile->fields[self->walls->sides_field].now;
    const uint32_t regions = batch->tile->grid->tile_regions;
    int is_tight = batch->listing->holds || batch->tile->count < regions / 8;
    for (uint32_t region = 0, end = is_tight ? 0 : regions; region < end; region++)
        is_tight |= sides[region] < 2 * AFF_ROOM_UNIT;
    *is_near = is_tight;
    return AFF_OK;
}

static void apply(void *context, aff_batch *batch, aff_buffer *scratch) {
    if (!*(const bool *)scratch->bytes)
        return;
    const guide *self = context;
    near_moves near;
    near.stage = self;
    near.batch = batch;
    aff_segment_kernels_for(self->walls->path)->list_near(self->walls, batch, near.members, &near.segments);
    if (self->has_riders)
        check_riders(&near);
    const size_t count = near.segments.count;
    if (count == 0)
        return;
    const int dimensions = batch->tile->grid->dimensions;
    if (aff_is_near_edge(batch->tile))
        apply_edges(&near);
    aff_walls_deflect(self->walls, batch->worker, &near.segments, self->contact, 1, touch, &near);
    for (int axis = 0; axis < dimensions; axis++)
        for (size_t i = 0; i < count; i++)
            batch->shift[axis][near.members[i]] = near.segments.shift[axis][i];
}

/* All others were given a free place. */
static void check_new_riders(void *context, const aff_births *births) {
    const guide *self = context;
    for (size_t i = 0; i < births->count; i++) {
        const aff_afflate *afflate = (const aff_afflate *)(births->records + i * births->layout->record_size);
        if (!aff_population_rides(&self->populations[afflate->population]))
            continue;
        const float clearance = aff_clearance_at(self->walls, 0, afflate->position);
        if (!aff_is_free(clearance))
            note_fault(self, births->fault, births->tick, afflate->id, true,
                       aff_obstruction_of(births->grid, afflate->position, clearance));
    }
}

aff_status aff_walls_join(aff_model *model, const aff_settings *settings, aff_error *error) {
    static const aff_use uses[] = {
        {AFF_READS_COLUMN, AFF_COLUMN_POSITION},     {AFF_READS_COLUMN, AFF_COLUMN_POSITION + 1},
        {AFF_READS_COLUMN, AFF_COLUMN_POSITION + 2}, {AFF_WRITES_COLUMN, AFF_COLUMN_HEADING},
        {AFF_WRITES_COLUMN, AFF_COLUMN_HEADING + 1}, {AFF_WRITES_COLUMN, AFF_COLUMN_HEADING + 2}};
    const guide self = {model->walls, settings->populations, settings->contact, aff_has_riders(settings)};
    if (!self.walls)
        return AFF_OK;
    const aff_stage stage = {.moment = AFF_TO_GUIDE,
                             .uses = uses,
                             .use_count = AFF_COUNT_OF(uses),
                             .fetches_ahead = true,
                             .context = aff_model_copy(model, &self, sizeof self),
                             .create = self.has_riders ? check_new_riders : NULL,
                             .begin_tile = survey,
                             .apply = apply};
    return stage.context ? aff_model_add_stage(model, stage, error) : aff_out_of_memory(error, "the walls");
}
