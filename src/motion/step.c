/* The kernels here take one afflate at a time: the reference that the vector ones must match bit for bit. */
#include "motion/step.h"

#include "formula/formulas.h"

#include <math.h>

/* Rounding a step of this many grains is off by a thousandth of it at most. */
enum { LONG_STEP = 500 };

static void locate(aff_batch *batch) {
    for (uint32_t i = 0; i < batch->count; i++)
        batch->region[i] = aff_tile_region_of(batch->tile, batch->first + i);
}

static void aim(aff_batch *batch, const aff_aiming *aiming) {
    const aff_afflates *afflates = &batch->tile->afflates;
    for (uint32_t i = 0; i < batch->count; i++) {
        aff_slot slot = batch->first + i;
        for (int axis = 0; axis < 3; axis++) {
            float region = (float)(1 << batch->tile->grid->fraction_bits[axis]);
            float move =
                batch->has_move ? batch->move[axis][i] : batch->step[i] * afflates->heading[axis][slot];
            float *remainders = aff_batch_remainders(batch, AFF_COLUMN_POSITION + axis);
            float shift = move * aiming->grains[axis] + (remainders ? remainders[i] : 0);
            shift = AFF_MAX(AFF_MIN(shift, region), -region);
            batch->shift[axis][i] = (int32_t)lrintf(shift);
            if (remainders)
                remainders[i] = shift - (float)batch->shift[axis][i];
        }
        const float distance = batch->step[i] * aiming->tally, whole = rintf(distance);
        aff_travel_add(
            &batch->travel[afflates->population[slot]],
            (aff_travel){1, (uint64_t)whole, (uint64_t)lrintf((distance - whole) * AFF_TALLY_UNIT)});
    }
}

static void relocate(aff_batch *batch, aff_changes *movers, aff_changes *leavers) {
    const aff_tile *tile = batch->tile;
    movers->count = leavers->count = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        aff_slot slot = batch->first + i;
        bool is_outside = false;
        for (int axis = 0; axis < 3; axis++) {
            int bits = tile->grid->fraction_bits[axis];
            uint32_t position = tile->afflates.position[axis][slot] += (uint32_t)batch->shift[axis][i];
            is_outside |= position - (tile->box.origin[axis] << bits) >= tile->box.extent[axis] << bits;
        }
        batch->new_region[i] = aff_tile_region_of(tile, slot);
        if (is_outside || (batch->has_ends && batch->ends[i]))
            leavers->members[leavers->count++] = (uint8_t)i;
        else if (!tile->is_unlinked && batch->new_region[i] != batch->region[i])
            movers->members[movers->count++] = (uint8_t)i;
    }
}

const aff_step_kernels *aff_step_kernels_for(aff_path path) {
    static const aff_step_kernels scalar = {locate, aim, relocate};
    static const aff_step_kernels *const kernels[AFF_PATHS] = AFF_BY_PATH(scalar, aff_step_kernels);
    return kernels[path];
}

static void apply(void *context, aff_batch *batch, aff_buffer *scratch) {
    (void)scratch;
    const aff_aiming *self = context;
    self->kernels->aim(batch, self);
}

double aff_least_step(const aff_settings *settings) {
    double share = 1;
    for (size_t i = 0; i < settings->population_count; i++) {
        const aff_rules *rules = &settings->populations[i].rules;
        if (rules->slowing != 0 || rules->schedules.slowing)
            share = fmin(share, rules->schedules.floor ? 0 : rules->floor);
    }
    return share * settings->units.dt;
}

static bool sets_steps(const aff_program *program) {
    return aff_program_moves(program) || aff_program_gives(program, AFF_QUANTITY_SPEED);
}

double aff_slow_speed(const aff_settings *settings, const aff_grid *grid) {
    double grain = 0;
    for (int axis = 0; axis < grid->dimensions; axis++)
        grain = fmax(grain, aff_grid_grain(grid, axis));
    return LONG_STEP * grain / aff_least_step(settings);
}

/* A rider's place comes from its progress, which is a double. */
static bool may_step_short(const aff_settings *settings, const aff_grid *grid) {
    const aff_formulas *formulas = settings->formulas;
    const bool are_unknown =
        settings->plugin || (formulas && (formulas->velocity || sets_steps(formulas->child[0])));
    const double slow = aff_slow_speed(settings, grid);
    for (size_t i = 0; i < settings->population_count; i++) {
        const aff_population *population = &settings->populations[i];
        if (!aff_population_rides(population) &&
            (are_unknown || settings->inherits_short_steps || population->file ||
             (formulas && sets_steps(formulas->rules[i])) ||
             (population->speed.high > 0 && population->speed.low <= slow)))
            return true;
    }
    return false;
}

aff_status aff_step_join(aff_model *model, const aff_settings *settings, aff_error *error) {
    const aff_grid grid = aff_grid_make(&settings->space, 1);
    aff_aiming aiming = {aff_step_kernels_for(model->path), settings->population_count,
                         .tally = (float)(AFF_TALLY_UNIT / grid.longest)};
    aff_use uses[6];
    size_t use_count = 0;
    const bool has_remainders = may_step_short(settings, &grid);
    for (int axis = 0; axis < 3; axis++) {
        aiming.grains[axis] = (float)(1 / aff_grid_grain(&grid, axis));
        uses[use_count++] = (aff_use){AFF_READS_COLUMN, AFF_COLUMN_HEADING + axis};
        if (has_remainders && axis < grid.dimensions) {
            uses[use_count++] = (aff_use){AFF_WRITES_COLUMN, model->layout.count};
            AFF_TRY(aff_model_add_remainder(model, AFF_COLUMN_POSITION + axis, error));
        }
    }
    const aff_stage stage = {.moment = AFF_TO_AIM,
                             .uses = uses,
                             .use_count = use_count,
                             .fetches_ahead = true,
                             .context = aff_model_copy(model, &aiming, sizeof aiming),
                             .apply = apply};
    return stage.context ? aff_model_add_stage(model, stage, error) : aff_out_of_memory(error, "the stages");
}
