#include "rules/steering.h"

#include "config/schedules.h"
#include "core/random.h"
#include "simd/polynomials.h"
#include "tile/formula_state.h"

#include <math.h>
#include <stdlib.h>

typedef struct steering {
    aff_laws laws;
    aff_steer_kernel *kernel;
    const aff_settings *settings;
    const aff_formula_state *formula_state;
    int felt_lanes;
} steering;

static bool is_same_law(const aff_law *a, const aff_law *b) {
    return a->slowing == b->slowing && a->floor == b->floor && a->polarity == b->polarity &&
           a->steepness == b->steepness && a->bend == b->bend && a->alignment == b->alignment &&
           a->noise == b->noise;
}

static void set_law(steering *self, size_t population, const aff_rules *rules) {
    aff_laws *laws = &self->laws;
    const double dt = self->settings->units.dt, scatter = rules->scatter * dt;
    const double slowing = rules->slowing / aff_region_volume(&self->settings->space);
    laws->by_population[population] = (aff_law){
        .slowing = (float)slowing,
        .floor = (float)rules->floor,
        .polarity = (float)rules->polarity,
        .steepness = (float)rules->steepness,
        .bend = (float)(rules->refraction * (1 - rules->floor) * rules->steepness * slowing),
        .alignment = (float)(rules->alignment * dt),
        .noise = laws->is_gaussian ? (float)sqrt(2 * scatter) : (float)sqrt(6 * scatter) * 0x1p-23F,
        .span = 1 - (float)rules->floor,
    };
    laws->differ |= !is_same_law(&laws->by_population[population], &laws->by_population[0]);
    laws->scatter |= rules->scatter > 0;
}

static aff_status follow_schedules(void *context, uint64_t tick, aff_error *error) {
    steering *self = context;
    self->laws.differ = self->laws.scatter = false;
    for (size_t i = 0; i < self->settings->population_count; i++) {
        aff_rules now;
        AFF_TRY(aff_config_rules_at(self->settings, &self->settings->populations[i].rules,
                                    self->formula_state->workers->evaluator, tick - 1, &now, error));
        set_law(self, i, &now);
    }
    return AFF_OK;
}

static float dot(const float a[3], const float b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* With no push the heading keeps its bits, so that free flight is exactly straight. `remainder` may be NULL.
 */
static void turn(float heading[3], float push[3], float remainder[3]) {
    const bool is_pushed = push[0] != 0 || push[1] != 0 || push[2] != 0;
    for (int axis = 0; remainder && axis < 3; axis++)
        push[axis] += remainder[axis];
    const float along = dot(push, heading);
    float across[3], turned[3];
    for (int axis = 0; axis < 3; axis++) {
        across[axis] = push[axis] - along * heading[axis];
        turned[axis] = heading[axis] + across[axis];
    }
    const float square = dot(turned, turned);
    for (int axis = 0; is_pushed && square > AFF_LEAST_SQUARE && square < AFF_MOST_SQUARE && axis < 3;
         axis++) {
        const float part = turned[axis] * (1 / sqrtf(square));
        if (remainder)
            remainder[axis] =
                dot(across, across) < AFF_SMALL_TURN ? across[axis] - (part - heading[axis]) : 0;
        heading[axis] = part;
    }
}

/*
 * Only the part across the heading turns it, so in 3-D two normal values serve. They start in the plane of x
 * and y, and take the reflection that carries the z axis on to the heading's line.
 */
static void draw_normals(aff_short_key key, aff_id id, const float heading[3], int dimensions,
                         float drawn[3]) {
    uint32_t words[2];
    aff_random_two(key, id, words);
    vfloat both[2];
    simd_normals(simd_all((float)(words[0] >> 8) * 0x1p-24F), simd_all((float)(words[1] >> 8) * 0x1p-24F),
                 both);
    const float along = dimensions == 3 ? both[0][0] * heading[0] + both[1][0] * heading[1] : 0;
    const float share = along * (1 / (1 + fabsf(heading[2])));
    for (int axis = 0; axis < 2; axis++)
        drawn[axis] = dimensions == 3 ? both[axis][0] - share * heading[axis] : both[axis][0];
    drawn[2] = signbit(heading[2]) ? along : -along;
}

static void draw_uniform(aff_draw draw, float drawn[3]) {
    for (int axis = 0; axis < 3; axis++)
        drawn[axis] = (float)aff_random_odd(draw.word[axis]);
}

/* The reference that the vector kernels must match bit for bit. */
static void steer(aff_batch *batch, const aff_laws *laws, const aff_ambient *ambient, const uint32_t *index) {
    const aff_afflates *afflates = &batch->tile->afflates;
    const int dimensions = batch->tile->grid->dimensions;
    const aff_short_key key = aff_short_key_for(laws->seed, batch->tick, AFF_STREAM_SCATTER);
    for (uint32_t i = 0; i < batch->count; i++) {
        aff_slot slot = batch->first + i;
        const aff_law *law = &laws->by_population[afflates->population[slot]];
        const aff_ambient *felt = &ambient[index[i]];

        float kinship = law->polarity * afflates->pta[slot];
        float density = felt->density + kinship * felt->charge;
        float ease = 1 / (1 + law->slowing * (density > 0 ? density : 0));
        float power = ease;
        for (int factor = 2; factor <= (int)law->steepness; factor++)
            power *= ease;
        float free_step = afflates->speed[slot] * laws->dt;
        batch->step[i] = free_step * (law->floor + law->span * power);

        float pull = free_step * laws->per_shortest * law->bend * (power * ease);
        float heading[3], drawn[3], push[3];
        for (int axis = 0; axis < 3; axis++)
            heading[axis] = afflates->heading[axis][slot];
        if (laws->is_gaussian)
            draw_normals(key, afflates->id[slot], heading, dimensions, drawn);
        else
            draw_uniform(aff_random(laws->seed, afflates->id[slot], batch->tick, AFF_STREAM_SCATTER), drawn);
        for (int axis = 0; axis < 3; axis++) {
            push[axis] = law->alignment * felt->wind[axis];
            if (laws->scatter && axis < dimensions)
                push[axis] += law->noise * drawn[axis];
            push[axis] +=
                pull * laws->aspect[axis] * (felt->gradient[axis] + kinship * felt->charge_gradient[axis]);
        }
        float remainder[3] = {0};
        for (int axis = 0; laws->keeps_turns && axis < dimensions; axis++)
            remainder[axis] = aff_batch_remainders(batch, AFF_COLUMN_HEADING + axis)[i];
        turn(heading, push, laws->keeps_turns ? remainder : NULL);
        for (int axis = 0; axis < 3; axis++)
            afflates->heading[axis][slot] = heading[axis];
        for (int axis = 0; laws->keeps_turns && axis < dimensions; axis++)
            aff_batch_remainders(batch, AFF_COLUMN_HEADING + axis)[i] = remainder[axis];
    }
}

static void apply_laws(void *context, aff_batch *batch, aff_buffer *scratch) {
    (void)scratch;
    const steering *self = context;
    const aff_felt felt = aff_felt_by(batch, self->felt_lanes);
    self->kernel(batch, &self->laws, felt.values, felt.index);
}

/* With no slowing and no alignment, every ambient value is multiplied by 0. */
static void apply_scatter(void *context, aff_batch *batch, aff_buffer *scratch) {
    (void)scratch;
    static const aff_ambient nothing;
    static const uint32_t index[AFF_BATCH];
    const steering *self = context;
    self->kernel(batch, &self->laws, &nothing, index);
}

static void coast(void *context, aff_batch *batch, aff_buffer *scratch) {
    (void)scratch;
    const float dt = ((const steering *)context)->laws.dt;
    const float *speeds = aff_tile_values(batch->tile, AFF_COLUMN_SPEED, batch->first);
    size_t padded = (batch->count + (size_t)AFF_TILE_PADDING - 1) / AFF_TILE_PADDING * AFF_TILE_PADDING;
#pragma omp simd
    for (size_t i = 0; i < padded; i++)
        batch->step[i] = speeds[i] * dt;
}

static bool feels_ambient(const aff_settings *settings) {
    for (size_t i = 0; i < settings->population_count; i++) {
        const aff_rules *rules = &settings->populations[i].rules;
        if (rules->slowing != 0 || rules->alignment != 0 || rules->schedules.slowing ||
            rules->schedules.alignment)
            return true;
    }
    return false;
}

static bool turns_without_scatter(const aff_settings *settings) {
    for (size_t i = 0; i < settings->population_count; i++) {
        const aff_rules *rules = &settings->populations[i].rules;
        const bool refracts = (rules->slowing != 0 || rules->schedules.slowing) &&
                              (rules->refraction != 0 || rules->schedules.refraction);
        if (rules->scatter == 0 && !aff_population_rides(&settings->populations[i]) &&
            (refracts || rules->alignment != 0 || rules->schedules.alignment))
            return true;
    }
    return false;
}

aff_status aff_steering_join(aff_model *model, const aff_settings *settings, aff_error *error) {
    static aff_steer_kernel *const kernels[AFF_PATHS] = AFF_BY_PATH(steer, aff_steer);
    if (settings->plugin)
        return AFF_OK;
    steering *self = aff_model_own(model, malloc(sizeof *self));
    if (!self)
        return aff_out_of_memory(error, "the rules");
    const double shortest = aff_shortest_spacing(&settings->space);
    *self = (steering){{.is_gaussian = settings->noise == AFF_NOISE_GAUSSIAN,
                        .keeps_turns = turns_without_scatter(settings),
                        .seed = settings->seed,
                        .dt = (float)settings->units.dt,
                        .per_shortest = (float)(1 / shortest)},
                       kernels[model->path],
                       settings,
                       model->formula_state,
                       aff_felt_lanes(model)};
    for (int axis = 0; axis < 3; axis++)
        self->laws.aspect[axis] = (float)(shortest / aff_spacing(&settings->space, axis));
    for (size_t i = 0; i < settings->population_count; i++)
        set_law(self, i, &settings->populations[i].rules);
    for (int axis = 0; self->laws.keeps_turns && axis < aff_space_dimensions(&settings->space); axis++)
        if (!model->layout.columns[AFF_COLUMN_HEADING + axis].remainder)
            AFF_TRY(aff_model_add_remainder(model, AFF_COLUMN_HEADING + axis, error));
    /* Coasting uses only the first few, and scattering all but the last. */
    enum { COASTING_USES = 5 };
    const aff_use uses[] = {
        {AFF_READS_COLUMN, AFF_COLUMN_SPEED},        {AFF_READS_COLUMN, AFF_COLUMN_POPULATION},
        {AFF_READS_COLUMN, AFF_COLUMN_POSITION},     {AFF_READS_COLUMN, AFF_COLUMN_POSITION + 1},
        {AFF_READS_COLUMN, AFF_COLUMN_POSITION + 2}, {AFF_READS_COLUMN, AFF_COLUMN_ID},
        {AFF_READS_COLUMN, AFF_COLUMN_PTA},          {AFF_WRITES_COLUMN, AFF_COLUMN_HEADING},
        {AFF_WRITES_COLUMN, AFF_COLUMN_HEADING + 1}, {AFF_WRITES_COLUMN, AFF_COLUMN_HEADING + 2},
        {AFF_READS_LANES, self->felt_lanes},
    };
    aff_stage stage = {
        .moment = AFF_TO_STEER, .uses = uses, .use_count = COASTING_USES, .context = self, .apply = coast};
    const bool feels = feels_ambient(settings);
    stage.begin_tick = aff_config_has_schedules(settings) ? follow_schedules : NULL;
    if (feels || self->laws.scatter || stage.begin_tick) {
        stage.use_count = AFF_COUNT_OF(uses) - !feels;
        stage.fetches_ahead = true;
        stage.apply = feels ? apply_laws : apply_scatter;
    }
    return aff_model_add_stage(model, stage, error);
}
