#include "ambient/neighbours.h"

#include "ambient/background.h"
#include "mesh/deposit.h"
#include "pairs/sharing.h"

#include <math.h>
#include <stdlib.h>

enum { ROUGH_ARRAYS = 4 };

/* The kernels of a run's populations. */
typedef struct sampling {
    float peak[AFF_MAX_POPULATIONS], falloff[AFF_MAX_POPULATIONS];
    int32_t reach;       /* the largest radius */
    bool has_wide_terms; /* a small radius makes terms of more than 24 bits */
    aff_near_kernel *kernel;
    aff_background background;
    int first_column, lanes; /* a working column for each float of aff_ambient */
    uint32_t in_order[AFF_BATCH];
} sampling;

/* The reference for the vector kernels. */
static void sum_near(const aff_near *near, const aff_run *runs, int run_count, const int32_t position[3],
                     bool has_wide_terms, int64_t units[AFF_NEAR_TERMS]) {
    (void)has_wide_terms;
    for (int run = 0; run < run_count; run++)
        for (uint32_t j = runs[run].start; j < runs[run].end; j++) {
            const aff_source *source = &near->sources[j];
            float apart[3];
            for (int axis = 0; axis < 3; axis++)
                apart[axis] = (float)(position[axis] - source->position[axis]) * 0x1p-24F;
            float squared = apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2];
            float closeness = 1 - squared * source->falloff;
            if (closeness <= 0)
                continue;
            float linear = source->strength * closeness;
            float mass = linear * closeness;
            float slope = linear * (-4 * source->falloff);
            units[AFF_NEAR_MASS] += llrintf(mass);
            units[AFF_NEAR_CHARGE] += llrintf(mass * source->pta);
            for (int axis = 0; axis < 3; axis++) {
                units[AFF_NEAR_MASS + 1 + axis] += llrintf(slope * apart[axis]);
                units[AFF_NEAR_CHARGE + 1 + axis] += llrintf(slope * apart[axis] * source->pta);
                units[AFF_NEAR_FLOW + axis] += llrintf(mass * source->heading[axis]);
            }
        }
}

/* The runs of the regions round `position` that come within reach of it. */
static int find_runs(const aff_vicinity *vicinity, const int32_t position[3], int64_t reach,
                     aff_run runs[9]) {
    const int64_t region = 1 << AFF_SOURCE_BITS;
    int64_t gap_squared[3][3];
    for (int axis = 0; axis < 3; axis++) {
        int64_t below = position[axis] & (region - 1);
        gap_squared[axis][0] = below * below;
        gap_squared[axis][1] = 0;
        gap_squared[axis][2] = (region - below) * (region - below);
    }
    int count = 0;
    const uint32_t is_flat = vicinity->length[2] == 1;
    for (uint32_t z = is_flat; z < 3 - is_flat; z++)
        for (uint32_t y = 0; y < 3; y++) {
            int64_t left = reach * reach - gap_squared[1][y] - gap_squared[2][z];
            uint32_t row = ((uint32_t)(position[2] >> AFF_SOURCE_BITS) + z - 1) * vicinity->length[1] +
                           (uint32_t)(position[1] >> AFF_SOURCE_BITS) + y - 1;
            const uint32_t *middle =
                vicinity->starts + (size_t)row * vicinity->length[0] + (position[0] >> AFF_SOURCE_BITS);
            runs[count] =
                (aff_run){middle[-(gap_squared[0][0] < left)], middle[1 + (gap_squared[0][2] < left)]};
            count += (left > 0) & (runs[count].start < runs[count].end);
        }
    return count;
}

static aff_ambient describe(const int64_t units[AFF_NEAR_TERMS], float unit) {
    aff_ambient ambient = {.density = (float)units[AFF_NEAR_MASS] * unit,
                           .charge = (float)units[AFF_NEAR_CHARGE] * unit};
    for (int axis = 0; axis < 3; axis++) {
        ambient.gradient[axis] = (float)units[AFF_NEAR_MASS + 1 + axis] * unit;
        ambient.charge_gradient[axis] = (float)units[AFF_NEAR_CHARGE + 1 + axis] * unit;
    }
    if (ambient.density > 0) {
        for (int axis = 0; axis < 3; axis++)
            ambient.wind[axis] = (float)units[AFF_NEAR_FLOW + axis] * unit / ambient.density;
        ambient.polarity = ambient.charge / ambient.density;
    }
    return ambient;
}

static aff_ambient sample(const sampling *shapes, const aff_vicinity *vicinity, const aff_near *near,
                          const aff_source *self, float scale) {
    /* The runs include the afflate itself, so the sums start from minus its own terms. */
    int64_t units[AFF_NEAR_TERMS] = {
        [AFF_NEAR_MASS] = -llrintf(self->strength), [AFF_NEAR_CHARGE] = -llrintf(self->strength * self->pta)};
    for (int axis = 0; axis < 3; axis++)
        units[AFF_NEAR_FLOW + axis] = -llrintf(self->strength * self->heading[axis]);
    aff_run runs[9];
    shapes->kernel(near, runs, find_runs(vicinity, self->position, shapes->reach, runs), self->position,
                   shapes->has_wide_terms, units);
    return describe(units, 1 / scale);
}

static const float *seen(const aff_batch *batch, int column) {
    int plane = aff_sources_plane_of(batch->tile->layout, batch->tile->grid->dimensions, column);
    return (const float *)aff_vicinity_plane(batch->vicinity, plane);
}

static void lay_out_sources(const sampling *shapes, const aff_batch *batch, const aff_near *near) {
    const int dimensions = batch->tile->grid->dimensions;
    const float *weight = seen(batch, AFF_COLUMN_WEIGHT);
    const float *pta = seen(batch, AFF_COLUMN_PTA);
    const float *populations = seen(batch, AFF_COLUMN_POPULATION);
    const float *heading[3];
    for (int axis = 0; axis < 3; axis++)
        heading[axis] = seen(batch, AFF_COLUMN_HEADING + axis);
    for (uint32_t i = 0; i < batch->vicinity->count; i++) {
        int population = (int)populations[i];
        aff_source *source = &near->sources[i];
        for (int axis = 0; axis < 3; axis++) {
            source->position[axis] =
                axis < dimensions ? (int32_t)aff_vicinity_plane(batch->vicinity, axis)[i] : 0;
            source->heading[axis] = heading[axis][i];
            near->rough_position[axis][i] = (float)source->position[axis];
        }
        source->strength = weight[i] * batch->weight_scale * shapes->peak[population];
        source->falloff = shapes->falloff[population];
        source->pta = pta[i];
        /* A rough position is off by up to 2^-18 of a region, or 2^-14 of the least radius. */
        near->rough_square[i] = 1.002F * 0x1p48F / source->falloff;
    }
}

typedef struct tile_job {
    const sampling *shapes;
    const aff_batch *batch;
    aff_near near;
} tile_job;

/* In the order of the sources, so that those round a region stay in the L1 cache. */
static void sample_part(void *context, aff_own_part part, int worker) {
    (void)worker;
    const tile_job job = *(const tile_job *)context;
    const aff_vicinity *vicinity = job.batch->vicinity;
    const aff_tile *tile = job.batch->tile;
    const aff_slot *slots = aff_own_slots(tile);
    for (uint32_t z = 0; z < tile->box.extent[2]; z++)
        for (uint32_t y = 0; y < tile->box.extent[1]; y++) {
            const aff_own_row row = aff_vicinity_own_row(vicinity, tile, slots, part, y, z);
            for (uint32_t i = 0; i < row.count; i++) {
                const aff_ambient felt = sample(job.shapes, vicinity, &job.near,
                                                &job.near.sources[row.first + i], job.batch->weight_scale);
                float *results = (float *)aff_tile_column(tile, job.shapes->first_column) + row.slots[i];
                for (size_t k = 0; k < AFF_AMBIENT_FLOATS; k++)
                    results[k * tile->capacity] = ((const float *)&felt)[k];
            }
        }
}

static aff_status sample_tile(void *context, const aff_batch *batch, aff_buffer *scratch, aff_error *error) {
    const sampling *shapes = context;
    const aff_vicinity *vicinity = batch->vicinity;
    float *rough = aff_buffer_scratch(scratch, ROUGH_ARRAYS * vicinity->stride * sizeof(float) +
                                                   vicinity->count * sizeof(aff_source));
    if (!rough)
        return aff_out_of_memory(error, "neighbours");
    const aff_near near = {(aff_source *)(rough + ROUGH_ARRAYS * vicinity->stride),
                           {rough, rough + vicinity->stride, rough + 2 * vicinity->stride},
                           rough + 3 * vicinity->stride};
    lay_out_sources(shapes, batch, &near);
    aff_share_tile(batch, sample_part, &(tile_job){shapes, batch, near});
    return AFF_OK;
}

static aff_status make_room(void *context, const aff_batch *batch, aff_buffer *scratch, aff_error *error) {
    (void)context, (void)batch;
    return aff_buffer_scratch(scratch, (AFF_BATCH + AFF_TILE_PADDING) * sizeof(aff_ambient))
               ? AFF_OK
               : aff_out_of_memory(error, "neighbours");
}

static void give_samples(void *context, aff_batch *batch, aff_buffer *scratch) {
    const sampling *shapes = context;
    aff_ambient *felt = (aff_ambient *)scratch->bytes;
    for (int k = 0; k < AFF_AMBIENT_FLOATS; k++) {
        const float *samples =
            (const float *)aff_tile_column(batch->tile, shapes->first_column + k) + batch->first;
        for (uint32_t i = 0, count = batch->count; i < count; i++)
            ((float *)&felt[i])[k] = samples[i];
    }
    for (uint32_t i = 0; aff_has_background(shapes->background) && i < batch->count; i++)
        aff_background_add(shapes->background, batch->fields, batch->region[i], &felt[i]);
    aff_give_felt(batch, shapes->lanes, (aff_felt){felt, shapes->in_order});
}

static void shape_kernels(sampling *shapes, const aff_settings *settings) {
    const double pi = 3.141592653589793;
    const double steepest_slope = 1.54; /* of (1 - r^2)^2 */
    for (size_t i = 0; i < settings->population_count; i++) {
        double radius = settings->populations[i].radius;
        double peak = settings->space.regions[2] > 1 ? 105 / (32 * pi * radius * radius * radius)
                                                     : 3 / (pi * radius * radius);
        shapes->peak[i] = (float)peak;
        shapes->falloff[i] = (float)(1 / (radius * radius));
        /* A little more than the radius, so that no rounding can tell a skipped region from a
         * searched one. */
        shapes->reach = AFF_MAX(shapes->reach, (int32_t)(radius * 1.001 * (1 << AFF_SOURCE_BITS)));
        shapes->has_wide_terms |= peak * steepest_slope / radius > 16;
    }
}

static aff_status add_sampling(aff_model *model, sampling *shapes, aff_error *error) {
    aff_use uses[AFF_BASE_COLUMNS + AFF_AMBIENT_FLOATS];
    aff_stage stage = {.moment = AFF_TO_SENSE, .uses = uses, .context = shapes, .begin_tile = sample_tile};
    for (int column = AFF_COLUMN_HEADING; column < AFF_BASE_COLUMNS; column++)
        if (column != AFF_COLUMN_SPEED)
            uses[stage.use_count++] = (aff_use){AFF_SEES_COLUMN, column};
    for (int k = 0; k < AFF_AMBIENT_FLOATS; k++) {
        uses[stage.use_count++] = (aff_use){AFF_WRITES_COLUMN, model->layout.count};
        AFF_TRY(aff_layout_add(&model->layout, "(sample)", AFF_F32, false, error));
    }
    return aff_model_add_stage(model, stage, error);
}

static aff_status add_giving(aff_model *model, sampling *shapes, aff_error *error) {
    aff_use uses[AFF_AMBIENT_FLOATS + 3] = {{AFF_WRITES_LANES, shapes->lanes}};
    aff_stage stage = {.moment = AFF_TO_SENSE,
                       .uses = uses,
                       .use_count = 1,
                       .context = shapes,
                       .begin_tile = make_room,
                       .apply = give_samples};
    for (int k = 0; k < AFF_AMBIENT_FLOATS; k++)
        uses[stage.use_count++] = (aff_use){AFF_READS_COLUMN, shapes->first_column + k};
    if (aff_has_background(shapes->background)) {
        uses[stage.use_count++] = (aff_use){AFF_READS_FIELD, shapes->background.density};
        uses[stage.use_count++] = (aff_use){AFF_READS_FIELD, shapes->background.gradient};
    }
    return aff_model_add_stage(model, stage, error);
}

aff_status aff_neighbours_join(aff_model *model, const aff_settings *settings, aff_error *error) {
    static aff_near_kernel *const kernels[AFF_PATHS] = AFF_BY_PATH(sum_near, aff_sum_near);
    if (settings->sampling != AFF_SAMPLE_NEIGHBOURS)
        return AFF_OK;
    sampling *shapes = aff_model_own(model, malloc(sizeof *shapes));
    if (!shapes)
        return aff_out_of_memory(error, "neighbours");
    /* An interpolated background is added by a later stage. */
    const aff_background background =
        aff_interpolates(settings) ? (aff_background){-1, -1} : aff_background_in(model);
    *shapes = (sampling){.kernel = kernels[model->path],
                         .background = background,
                         .first_column = model->layout.count,
                         .lanes = aff_felt_lanes(model)};
    shape_kernels(shapes, settings);
    for (uint32_t i = 0; i < AFF_BATCH; i++)
        shapes->in_order[i] = i;
    AFF_TRY(add_sampling(model, shapes, error));
    return add_giving(model, shapes, error);
}
