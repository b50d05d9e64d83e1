/* Formulas run on batches of a tile's regions in the order of its arrays, and so read other fields
 * in place. */
#include "mesh/evolving_kernels.h"

#include "mesh/diffusion.h"
#include "mesh/frames.h"
#include "tile/ambient.h"
#include "tile/binder.h"
#include "walls/fields.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* The position, the density and the charge are copied into lanes. */
enum { DENSITY_LANES = 3, CHARGE_LANES, SPARE_LANES };

/* A coordinate in space of one of a tile's regions. */
static inline uint32_t coordinate(const aff_tile *tile, int axis, uint32_t region) {
    const int *bits = tile->grid->tile_bits;
    const int lower_bits = (axis > 0 ? bits[0] : 0) + (axis > 1 ? bits[1] : 0);
    return tile->box.origin[axis] + (region >> lower_bits & ((1U << bits[axis]) - 1));
}

// NOLINTBEGIN(clang-analyzer-core.NullDereference): check_start has no fields, but a start reads none
static const float *find_lane(const aff_field_work *work, const aff_program_input *input, uint32_t first,
                              uint32_t count, aff_lanes spares[SPARE_LANES]) {
    const aff_evolving *self = work->field->context;
    if (input->quantity == AFF_QUANTITY_FIELD)
        return work->fields[self->indices[input->index]] + first;
    if (input->quantity == AFF_QUANTITY_POSITION) {
        float *restrict middles = spares[input->index].at;
        const double spacing = work->tile->grid->spacing[input->index];
#pragma omp simd
        for (uint32_t i = 0; i < count; i++)
            middles[i] = (float)(((int32_t)coordinate(work->tile, input->index, first + i) + 0.5) * spacing);
        return middles;
    }
    const aff_ambient *ambient = (const aff_ambient *)work->fields[self->ambient] + first;
    const bool is_density = input->quantity == AFF_QUANTITY_DENSITY;
    float *values = spares[is_density ? DENSITY_LANES : CHARGE_LANES].at;
    const double per_volume = 1 / work->tile->grid->volume;
    for (uint32_t i = 0; i < count; i++)
        values[i] = (float)((is_density ? ambient[i].density : ambient[i].charge) * per_volume);
    return values;
}
// NOLINTEND(clang-analyzer-core.NullDereference)

static uint32_t batch_size(const aff_field_work *work) {
    return AFF_MIN(work->tile->grid->tile_regions, AFF_BATCH);
}

/* The results last until the next. NULL with no program. */
static const float *evaluate(const aff_field_work *work, const aff_program *program, uint32_t first) {
    if (!program)
        return NULL;
    const aff_evolving *self = work->field->context;
    aff_lanes spares[SPARE_LANES];
    const void *lanes[AFF_MOST_LANES];
    for (const aff_program_input *input = program->inputs; input < program->inputs + program->input_count;
         input++)
        lanes[aff_formula_lane(self->state, *input)] =
            find_lane(work, input, first, batch_size(work), spares);
    const aff_subjects regions = {batch_size(work), work->tick, work->worker, .lanes = lanes};
    return aff_formula_run(self->state, program, &regions)[0];
}

static const float *evaluate_to(aff_lanes *kept, const aff_field_work *work, const aff_program *program,
                                uint32_t first) {
    return program ? memcpy(kept->at, evaluate(work, program, first), sizeof kept->at) : NULL;
}

static const float *row_of(const aff_tile *tile, int row) {
    return row >= 0 ? tile->fields[row].now : NULL;
}

static bool is_closed(const float *sides, uint32_t region) {
    return sides && !((int)sides[region] & AFF_IS_OPEN);
}

/* Notes an unusable value of one of the field's lines. False if the region lies outside the space. */
static bool note_fault(const aff_field_work *work, const aff_program *program, uint32_t region, float value) {
    const aff_evolving *self = work->field->context;
    const aff_formula_field *field = self->field;
    const aff_tile *tile = work->tile;
    const uint32_t *regions = tile->grid->regions;
    const uint32_t x = coordinate(tile, 0, region), y = coordinate(tile, 1, region),
                   z = coordinate(tile, 2, region);
    if (x >= regions[0] || y >= regions[1] || z >= regions[2])
        return false;
    char depth[24] = "";
    if (tile->grid->dimensions == 3)
        snprintf(depth, sizeof depth, ", %u", z);
    /* A start is an input's mistake, and those have a column. */
    const bool is_start = program == field->start;
    aff_fault_note(
        work->fault, aff_region_culprit(x, y, z),
        "%s:%zu%s: at tick %" PRIu64 ", the field %s %s %g in region (%u, %u%s), but it must be finite%s",
        program->outputs->file, program->outputs->line, is_start ? ":1" : "", work->tick, field->name,
        is_start                  ? "starts as"
        : program == field->decay ? "has a decay of"
        : program == field->held  ? "has a 'held' of"
                                  : "becomes",
        isnan(value) ? (double)NAN : (double)value, x, y, depth,
        program == field->decay ? ", and 0 or more" : "");
    return true;
}

static aff_status start(const aff_field_work *work, aff_error *error) {
    (void)error;
    const aff_evolving *self = work->field->context;
    for (uint32_t first = 0; first < work->tile->grid->tile_regions; first += AFF_BATCH)
        memcpy(work->values + first, evaluate(work, self->field->start, first),
               batch_size(work) * sizeof(float));
    for (uint32_t region = 0; region < work->tile->grid->tile_regions; region++)
        if (!isfinite(work->values[region]) &&
            note_fault(work, self->field->start, region, work->values[region]))
            break;
    return AFF_OK;
}

static void empty_walls(const aff_field_work *work) {
    const aff_evolving *self = work->field->context;
    const float *sides = row_of(work->tile, self->sides);
    for (uint32_t region = 0; sides && region < work->tile->grid->tile_regions; region++)
        work->values[region] = is_closed(sides, region) ? 0 : work->values[region];
}

/* The first tick reads the held values too. A later state has those that the tick before it left. */
static aff_status conform(const aff_field_work *work, aff_error *error) {
    (void)error;
    const aff_evolving *self = work->field->context;
    const float *sides = row_of(work->tile, self->sides);
    for (uint32_t first = 0; self->field->held && work->tick == 0 && first < work->tile->grid->tile_regions;
         first += AFF_BATCH) {
        aff_lanes kept;
        const float *held = evaluate_to(&kept, work, self->field->held, first),
                    *values = evaluate(work, self->field->value, first);
        /* That tick will report what is not finite. */
        for (uint32_t lane = 0; lane < batch_size(work); lane++)
            work->values[first + lane] =
                held[lane] != 0 && isfinite(values[lane]) ? values[lane] : work->values[first + lane];
    }
    empty_walls(work);
    for (uint32_t region = 0; sides && self->has_remainder && region < work->tile->grid->tile_regions;
         region++)
        if (is_closed(sides, region))
            work->tile->fields[self->index + 1].now[region] = 0;
    return AFF_OK;
}

static const aff_local_kernels *kernels_for(aff_path path) {
    /* The tests' plain reading of the model is their scalar twin. */
    static const aff_local_kernels *const kernels[AFF_PATHS] =
        AFF_BY_PATH(aff_local_kernels_portable, aff_local_kernels);
    return kernels[path];
}

/* Of a field whose decay is the same everywhere. */
static float even_decay(const aff_field_work *work) {
    const aff_evolving *self = work->field->context;
    if (!self->field->decay)
        return 0;
    const float decay = *evaluate(work, self->field->decay, 0);
    if (decay >= 0 && isfinite(decay))
        return decay;
    note_fault(work, self->field->decay, 0, decay);
    return 0;
}

static float even_loss(const aff_field_work *work) {
    const aff_evolving *self = work->field->context;
    return self->decays_apart ? kernels_for(work->path)->loss_of(even_decay(work), (float)self->dt) : 0;
}

static aff_step_shares even_shares(const aff_field_work *work) {
    const aff_evolving *self = work->field->context;
    if (self->is_evenly_fed && self->field->decays)
        return kernels_for(work->path)->shares_of(&self->plan, even_decay(work), (float)self->dt);
    return (aff_step_shares){1, self->steps_at_once ? even_loss(work) : 0};
}

static void find_fault(const aff_field_work *work, const aff_local_step *step) {
    const aff_formula_field *field = ((const aff_evolving *)work->field->context)->field;
    for (uint32_t lane = 0, region = step->first; lane < step->count; lane++, region++) {
        if (is_closed(step->sides, region))
            continue;
        const float next = step->sources && !step->gains ? step->now[region] + step->changes[lane] * step->dt
                                                         : step->next[region];
        if (step->decays && !(step->decays[lane] >= 0 && isfinite(step->decays[lane])))
            note_fault(work, field->decay, region, step->decays[lane]);
        else if (step->held && !isfinite(step->held[lane]))
            note_fault(work, field->held, region, step->held[lane]);
        else if (!isfinite(next) && (step->changes || step->held))
            note_fault(work,
                       step->held && (step->held[lane] != 0 || !step->changes) ? field->value : field->change,
                       region, next);
    }
}

static aff_status take_step(const aff_field_work *work, const float *sources, bool is_last,
                            aff_error *error) {
    static aff_rows_kernel *const rows[AFF_PATHS] = AFF_BY_PATH(aff_step_rows_portable, aff_step_rows);
    static aff_block_kernel *const blocks[AFF_PATHS] = AFF_BY_PATH(aff_step_block_portable, aff_step_block);
    const aff_evolving *self = work->field->context;
    const aff_diffusion_step step = {
        work,
        &self->plan,
        self->index,
        self->terms >= 0 ? self->terms : self->index,
        self->sides,
        self->shares.first,
        .sides = row_of(work->tile, self->sides),
        .gains = self->has_gains ? row_of(work->tile, self->shares.first) : NULL,
        .losses = self->has_gains ? row_of(work->tile, self->shares.first + 1) : NULL,
        .sources = sources,
        .decays = self->field->decays && (self->shares.count || self->steps_at_once),
        .is_last = is_last,
        .even = even_shares(work)};
    if (self->has_blocks)
        return blocks[work->path](&step, error);
    /* It yields to a fault of a formula, which diffusion has spread. */
    if (!rows[work->path](&step))
        aff_fault_note(work->fault, aff_region_culprit(UINT16_MAX, UINT16_MAX, UINT16_MAX) + 1,
                       "%s: at tick %" PRIu64
                       ", the differences of the field %s pass the end of single precision",
                       self->field->place, work->tick, self->field->name);
    return AFF_OK;
}

static aff_status diffuse(const aff_field_work *work, aff_error *error) {
    const aff_evolving *self = work->field->context;
    return take_step(work, row_of(work->tile, aff_evolving_sources_row(self)),
                     work->step + 1 >= work->field->steps, error);
}

static aff_status hold_row(const aff_field_work *work, int row, float **values, aff_error *error) {
    const aff_evolving *self = work->field->context;
    return aff_field_hold(work->field + (row - self->index), work->tile->grid, values, error);
}

/* Clenshaw's recurrence starts from the last weight. */
static aff_status begin_series(const aff_field_work *work, aff_error *error) {
    const aff_evolving *self = work->field->context;
    aff_field_values *terms = &work->tile->fields[self->terms];
    for (int i = 0; i < work->field->stepped.count; i++) {
        AFF_TRY(hold_row(work, self->terms + i, &terms[i].now, error));
        AFF_TRY(hold_row(work, self->terms + i, &terms[i].next, error));
    }
    if (self->has_blocks)
        return AFF_OK;
    const double weight = self->plan.weights[self->plan.steps];
    const size_t count = work->tile->grid->tile_regions;
    for (size_t region = 0; region < count; region++)
        memcpy(terms->now + 2 * region, &(double){weight * work->values[region]}, sizeof(double));
    memset(terms->next, 0, count * sizeof(double));
    return AFF_OK;
}

static aff_local_step local_step_of(const aff_field_work *work) {
    const aff_evolving *self = work->field->context;
    const aff_formula_field *field = self->field;
    const aff_field_values *rows = work->tile->fields, *later = &work->upcoming->fields[self->index];
    return (aff_local_step){work->tile,
                            .count = batch_size(work),
                            .plan = &self->plan,
                            .dt = (float)self->dt,
                            .is_fed = self->is_fed,
                            .has_one_decay = field->decay && field->decay->input_count == 0,
                            .loss = even_loss(work),
                            .now = rows[self->index].now,
                            .sides = row_of(work->tile, self->sides),
                            .next = work->values,
                            .remainders = rows[self->index + 1].now,
                            .bounds = work->field->is_bounded ? work->bounds : NULL,
                            .ahead = {later->now, later->next ? later->next : later->now, later[1].now}};
}

static aff_status take_local_step(const aff_field_work *work, aff_error *error) {
    const aff_evolving *self = work->field->context;
    const aff_formula_field *field = self->field;
    aff_field_values *rows = work->tile->fields;
    aff_local_step step = local_step_of(work);
    float **const shares[] = {&step.gains, &step.losses, &step.sources};
    for (size_t i = 0; i < AFF_COUNT_OF(shares) && (int)i < self->shares.count; i++) {
        const int row = self->shares.first + (int)i;
        AFF_TRY(hold_row(work, row, &rows[row].now, error));
        *shares[i] = rows[row].now;
    }
    for (; step.first < work->tile->grid->tile_regions; step.first += AFF_BATCH) {
        aff_lanes kept[3];
        step.decays = evaluate_to(&kept[0], work, self->decays_apart ? NULL : field->decay, step.first);
        step.held = evaluate_to(&kept[1], work, field->held, step.first);
        step.values = evaluate_to(&kept[2], work, field->value, step.first);
        step.changes = evaluate(work, field->change, step.first);
        if (!kernels_for(work->path)->take_local_step(&step))
            find_fault(work, &step);
    }
    return self->plan.weights ? begin_series(work, error) : AFF_OK;
}

static aff_status feed_evenly(const aff_field_work *work, aff_error *error) {
    const aff_evolving *self = work->field->context;
    const int row = aff_evolving_sources_row(self);
    if (row >= 0)
        AFF_TRY(hold_row(work, row, &work->tile->fields[row].now, error));
    aff_local_step step = local_step_of(work);
    step.rate = even_decay(work);
    step.gain = even_shares(work).gain;
    step.next = self->steps_at_once ? NULL : step.next;
    /* A lone step takes its sources while they are in the cache, so they need no row. */
    step.sources = row >= 0
                       ? work->tile->fields[row].now
                       : aff_buffer_scratch(work->scratch, aff_field_bytes(work->field, work->tile->grid) +
                                                               sizeof(aff_lanes));
    if (!step.sources)
        return aff_out_of_memory(error, "the fields");
    for (; step.first < work->tile->grid->tile_regions; step.first += AFF_BATCH) {
        step.changes = evaluate(work, self->field->change, step.first);
        if (!kernels_for(work->path)->find_sources(&step))
            find_fault(work, &step);
    }
    return self->steps_at_once ? take_step(work, step.sources, self->plan.steps == 1, error)
                               : begin_series(work, error);
}

static aff_status stay(const aff_field_work *work, aff_error *error) {
    (void)error;
    const aff_evolving *self = work->field->context;
    memcpy(work->values, work->tile->fields[self->index].now, aff_field_bytes(work->field, work->tile->grid));
    return AFF_OK;
}

/* The frames round this tick's state are in place. On a frame, the later one may be missing. */
static void blend_frames(const aff_field_work *work, uint64_t tick) {
    const aff_evolving *self = work->field->context;
    const double passed = aff_frames_passed(self->field, self->dt, tick), share = passed - floor(passed);
    const int parity = fmod(passed, 2) >= 1;
    const float *earlier = row_of(work->tile, work->field->frames + parity),
                *later = row_of(work->tile, work->field->frames + (share > 0 ? !parity : parity));
    const uint32_t count = work->tile->grid->tile_regions;
    float *restrict values = work->values;
#pragma omp simd
    for (uint32_t region = 0; region < count; region++)
        values[region] = (float)(earlier[region] + share * ((double)later[region] - earlier[region]));
    empty_walls(work);
}

static aff_status start_frames(const aff_field_work *work, aff_error *error) {
    (void)error;
    blend_frames(work, work->tick);
    return AFF_OK;
}

static aff_status follow_frames(const aff_field_work *work, aff_error *error) {
    (void)error;
    blend_frames(work, work->tick + 1);
    return AFF_OK;
}

void aff_evolving_choose_kernels(const aff_evolving *self, aff_region_field *row) {
    const bool has_frames = self->field->frame_time > 0;
    row->compute = has_frames            ? follow_frames
                   : self->is_evenly_fed ? feed_evenly
                   : self->steps_at_once ? diffuse
                   : self->has_remainder ? take_local_step
                                         : stay;
    row->start = has_frames ? start_frames : self->field->start ? start : NULL;
    row->conform = conform;
    row->step = diffuse;
}
