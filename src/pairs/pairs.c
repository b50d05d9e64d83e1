#include "pairs/pairs.h"

#include "pairs/pair_lists.h"
#include "pairs/sharing.h"
#include "tile/binder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What the sizes of one afflate's terms may add up to. Rounding gets a little more. */
#define MOST_SIZE 0x1p22F
#define MOST_UNITS ((uint64_t)(MOST_SIZE * (1 + 0x1p-10) / AFF_PAIR_UNIT))

typedef struct pairs {
    const aff_formula_state *state;
    const aff_program *program;
    const aff_pair_kernels *kernels;
    aff_pair_search search;
    bool reads_offset, reads_distance;
    uint32_t read[AFF_MAX_POPULATIONS]; /* a bit for each sum that the population's rule reads */
    aff_use uses[AFF_FORMULA_MAX_INPUTS + 1 + AFF_FORMULA_MAX_SUMS];
} pairs;

/* One worker's work on a tile. */
typedef struct summing {
    aff_lanes offsets[3], distances;
    const pairs *stage;
    const aff_batch *batch;
    int worker;
    aff_pair_group group;
    aff_lanes *spares; /* for each input, and one for the last to spill into */
    float *sums;
} summing;

static size_t stride_of(const aff_tile *tile) {
    return tile->capacity;
}

/* An image across a periodic edge has the position of the afflate itself. */
static void locate(const summing *self, int axis, bool is_other, size_t first, size_t count, float *values) {
    const aff_tile *tile = self->batch->tile;
    const uint32_t *positions = aff_vicinity_plane(self->batch->vicinity, axis);
    const int64_t corner = ((int64_t)tile->box.origin[axis] - 1) * (1 << AFF_SOURCE_BITS);
    const int64_t space = (int64_t)tile->grid->regions[axis] << AFF_SOURCE_BITS;
    for (size_t i = 0; i < count; i++) {
        int64_t position = corner + (is_other ? positions[self->group.other[first + i]]
                                              : self->group.own_position[axis][first + i]);
        position += position < 0 ? space : position >= space ? -space : 0;
        values[i] = AFF_MIN((float)position * (1.0F / (1 << AFF_SOURCE_BITS)),
                            aff_formula_last_position(tile->grid, axis));
    }
}

/* The terms of `count` pairs from `first`, which is one of `member`'s or the first after them. */
static const float *const *evaluate(summing *self, size_t member, size_t first, size_t count) {
    const pairs *stage = self->stage;
    const aff_vicinity *vicinity = self->batch->vicinity;
    const aff_tile *tile = self->batch->tile;
    if (stage->reads_offset || stage->reads_distance)
        stage->kernels->measure(vicinity, &self->group, first, count, self->offsets,
                                stage->reads_distance ? &self->distances : NULL);
    const void *lanes[AFF_MOST_LANES];
    for (size_t i = 0; i < stage->program->input_count; i++) {
        const aff_program_input *input = &stage->program->inputs[i];
        const int column = aff_formula_column(stage->state, input->quantity, input->index);
        float *values = self->spares[i].at;
        if (column < 0)
            values =
                input->quantity == AFF_QUANTITY_OFFSET ? self->offsets[input->index].at : self->distances.at;
        else if (aff_is_position(column))
            locate(self, input->index, input->is_other, first, count, values);
        else if (input->is_other)
            stage->kernels->gather(
                aff_vicinity_plane(vicinity,
                                   aff_sources_plane_of(tile->layout, tile->grid->dimensions, column)),
                self->group.other + first, count, values);
        else
            stage->kernels->repeat(&self->group, tile, column, member, first, count, values);
        lanes[aff_formula_lane(stage->state, *input)] = values;
    }
    return aff_formula_run(stage->state, stage->program,
                           &(aff_subjects){count, self->batch->tick - 1, self->worker, .lanes = lanes});
}

/* The number of afflates whose pairs all lie before `end`, which is at least `least`. */
static size_t members_within(const aff_pair_group *group, size_t least, size_t end) {
    for (size_t left = group->count + 1 - least; left > 1; left -= left / 2)
        least += group->starts[least + left / 2] <= end ? left / 2 : 0;
    return least;
}

/* An afflate's sum is the difference of two running totals, which needs no branch. Returns as `accumulate`
 * does. */
static uint32_t add_up_group(summing *self) {
    const aff_pair_group *group = &self->group;
    const size_t total = group->starts[group->count];
    const size_t stride = stride_of(self->batch->tile);
    uint64_t unfinished[AFF_FORMULA_MAX_SUMS] = {0}; /* the part of a sum that lay in earlier batches */
    uint32_t largest = 0;
    for (size_t first = 0, member = 0; member < group->count; first += AFF_BATCH) {
        const size_t count = AFF_MIN(total - first, AFF_BATCH);
        const float *const *terms = evaluate(self, member, first, count);
        const size_t end = members_within(group, member, first + count);
        for (size_t sum = 0; sum < self->stage->program->output_count; sum++) {
            _Alignas(AFF_CACHE_LINE) uint64_t room[AFF_BATCH + 8];
            uint64_t *const totals = room + 7; /* so that the terms start a cache line */
            totals[0] = unfinished[sum];
            uint32_t size = self->stage->kernels->accumulate(terms[sum], count, totals);
            largest = AFF_MAX(largest, size);
            float *sums = self->sums + sum * stride;
            uint64_t before = 0;
            for (size_t i = member; i < end; i++) {
                uint64_t through = totals[group->starts[i + 1] - first];
                sums[group->slots[i]] = (float)(int64_t)(through - before) * AFF_PAIR_UNIT;
                before = through;
            }
            unfinished[sum] = totals[count] - before;
        }
        member = end;
    }
    return largest;
}

/* Neither result depends on the order of the terms. */
static void weigh(const float *terms, size_t count, float *largest, uint64_t *units) {
    for (size_t i = 0; i < count; i++) {
        float size = fabsf(terms[i]);
        if (size > *largest || isnan(size))
            *largest = size;
        if (*units <= MOST_UNITS)
            *units += size <= 2 * MOST_SIZE ? (uint64_t)llrintf(size / AFF_PAIR_UNIT) : MOST_UNITS + 1;
    }
}

static void check_member(summing *self, size_t member) {
    const aff_program *program = self->stage->program;
    const aff_afflates *afflates = &self->batch->tile->afflates;
    const aff_slot slot = self->group.slots[member];
    float largest[AFF_FORMULA_MAX_SUMS] = {0};
    uint64_t units[AFF_FORMULA_MAX_SUMS] = {0};
    for (size_t first = self->group.starts[member], end = self->group.starts[member + 1]; first < end;
         first += AFF_BATCH) {
        const size_t count = AFF_MIN(end - first, AFF_BATCH);
        const float *const *terms = evaluate(self, member, first, count);
        for (size_t sum = 0; sum < program->output_count; sum++)
            weigh(terms[sum], count, &largest[sum], &units[sum]);
    }
    for (size_t sum = 0; sum < program->output_count; sum++) {
        if (units[sum] <= MOST_UNITS || !(self->stage->read[afflates->population[slot]] >> sum & 1))
            continue;
        bool is_finite = isfinite(largest[sum]);
#pragma omp critical(aff_pair_fault)
        aff_formula_fault(self->batch->fault, &program->outputs[sum], self->batch->tick - 1,
                          afflates->id[slot], is_finite ? "the largest term of " : "a term of ", largest[sum],
                          is_finite ? "the sizes of an afflate's terms may add up to at most 4194304"
                                    : "it must be finite");
        self->sums[sum * stride_of(self->batch->tile) + slot] = 0;
    }
}

typedef struct tile_job {
    const pairs *stage;
    const aff_batch *batch;
    float *sums;
    void *room; /* for the worker that has the tile: its spares, and then its lists. Helpers make their own */
    size_t list_length, room_size;
    bool is_short_of_memory;
} tile_job;

static void sum_in_room(const tile_job *job, aff_own_part part, int worker, void *room) {
    const pairs *stage = job->stage;
    const aff_batch *batch = job->batch;
    summing self = {.stage = stage, .batch = batch, .sums = job->sums};
    self.worker = worker;
    self.spares = room;
    self.group.other = (uint32_t *)(self.spares + stage->program->input_count + 1);
    self.group.room = self.group.other + job->list_length;
    for (size_t axis = 0; axis < 3; axis++)
        self.group.own_position[axis] = self.group.other + (2 + axis) * job->list_length;
    aff_pair_search search = stage->search;
    search.vicinity = batch->vicinity;
    search.tile = batch->tile;
    search.part = part;
    search.wanted = AFF_GROUP_AFFLATES / 4;
    for (stage->kernels->list(&search, &self.group); self.group.count > 0;
         stage->kernels->list(&search, &self.group)) {
        uint32_t bits = add_up_group(&self);
        float largest;
        memcpy(&largest, &bits, sizeof largest);
        bool is_safe = largest * (float)self.group.most_pairs <= MOST_SIZE;
        for (size_t member = 0; !is_safe && member < self.group.count; member++)
            check_member(&self, member);
    }
}

static void sum_part(void *context, aff_own_part part, int worker) {
    tile_job *job = context;
    aff_buffer own = {0};
    void *room = worker == job->batch->worker ? job->room : aff_buffer_scratch(&own, job->room_size);
    if (room)
        sum_in_room(job, part, worker, room);
    else
        __atomic_store_n(&job->is_short_of_memory, true, __ATOMIC_RELAXED);
    aff_buffer_free(&own);
}

static aff_status sum_tile(void *context, const aff_batch *batch, aff_buffer *scratch, aff_error *error) {
    const pairs *stage = context;

    tile_job job = {.stage = stage, .batch = batch};
    job.list_length = AFF_GROUP_TESTS + AFF_GROUP_SPARE_TESTS + batch->vicinity->stride;
    job.room_size =
        (stage->program->input_count + 1) * sizeof(aff_lanes) + 5 * job.list_length * sizeof(uint32_t);
    job.sums = aff_tile_column(batch->tile, stage->state->first_sum);
    job.room = aff_buffer_scratch(scratch, job.room_size);
    if (!job.room)
        return aff_out_of_memory(error, "neighbours");
    aff_share_tile(batch, sum_part, &job);
    return job.is_short_of_memory ? aff_out_of_memory(error, "neighbours") : AFF_OK;
}

/* The least square whose root is not below `within`, so that the test of a pair needs no root. */
static float square_limit(float within) {
    float square = within * within;
    while (sqrtf(square) >= within)
        square = nextafterf(square, 0);
    while (sqrtf(square) < within)
        square = nextafterf(square, INFINITY);
    return square;
}

static void note_readers(pairs *self, const aff_settings *settings) {
    for (size_t population = 0; population < settings->population_count; population++) {
        const aff_program *rule = settings->formulas->rules[population];
        for (size_t i = 0; rule && i < rule->input_count; i++)
            if (rule->inputs[i].quantity == AFF_QUANTITY_SUM)
                self->read[population] |= 1U << rule->inputs[i].index;
        if (!self->read[population])
            self->search.read = self->read;
    }
}

static size_t note_inputs(pairs *self) {
    size_t count = 0;
    self->uses[count++] = (aff_use){AFF_SEES_COLUMN, AFF_COLUMN_POSITION};
    for (size_t i = 0; i < self->program->output_count; i++)
        self->uses[count++] = (aff_use){AFF_WRITES_COLUMN, self->state->first_sum + (int)i};
    for (size_t i = 0; i < self->program->input_count; i++) {
        const aff_program_input *input = &self->program->inputs[i];
        int column = aff_formula_column(self->state, input->quantity, input->index);
        if (column >= 0)
            self->uses[count++] = (aff_use){input->is_other ? AFF_SEES_COLUMN : AFF_READS_COLUMN, column};
        self->reads_offset |= input->quantity == AFF_QUANTITY_OFFSET;
        self->reads_distance |= input->quantity == AFF_QUANTITY_DISTANCE;
        self->search.lists_own_position |= !input->is_other && (column < 0 || aff_is_position(column));
    }
    return count;
}

aff_status aff_pairs_join(aff_model *model, const aff_settings *settings, aff_error *error) {
    /* The tests' search of all afflates is their scalar twin. */
    static const aff_pair_kernels *const kernels[AFF_PATHS] =
        AFF_BY_PATH(aff_pair_kernels_portable, aff_pair_kernels);
    if (!settings->formulas || !settings->formulas->pairs)
        return AFF_OK;
    pairs *self = aff_model_own(model, malloc(sizeof *self));
    if (!self)
        return aff_out_of_memory(error, "neighbours");
    const float region = 1 << AFF_SOURCE_BITS;
    const float within = (float)settings->within;
    *self = (pairs){.state = model->formula_state,
                    .program = settings->formulas->pairs,
                    .kernels = kernels[model->path],
                    .search = {.square_limit = square_limit(within) * region * region,
                               .reach = (int32_t)fminf(within * 1.001F * region, region)}};
    note_readers(self, settings);
    const aff_stage stage = {.moment = AFF_TO_SENSE,
                             .uses = self->uses,
                             .use_count = note_inputs(self),
                             .fetches_ahead = true,
                             .context = self,
                             .begin_tile = sum_tile};
    return aff_model_add_stage(model, stage, error);
}
