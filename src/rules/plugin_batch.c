#include "rules/plugin_batch.h"

#include "core/random.h"
#include "rules/plugin_private.h"
#include "tile/ambient.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef float column[AFF_BATCH];

/** The arrays of a batch that the tile does not already hold. */
typedef struct workspace {
    double position[3][AFF_BATCH];
    column density, gradient[3], charge, charge_gradient[3], wind[3], polarity;
    column random[AFF_RULE_MAX_RANDOMS];
    column heading[3], step;
} workspace;

static void add_afflates(aff_rule_batch *batch, workspace *work, const aff_tile *tile, aff_slot first) {
    const aff_afflates *afflates = &tile->afflates;
    batch->id = afflates->id + first;
    batch->speed = afflates->speed + first;
    batch->weight = afflates->weight + first;
    batch->pta = afflates->pta + first;
    batch->population = afflates->population + first;
    for (int axis = 0; axis < 3; axis++) {
        double unit = aff_grid_from_fixed(tile->grid, axis, 1);
        for (size_t i = 0; i < batch->count; i++)
            work->position[axis][i] = afflates->position[axis][first + i] * unit;
        batch->position[axis] = work->position[axis];
        batch->heading[axis] = afflates->heading[axis] + first;
    }
}

static void add_ambient(aff_rule_batch *batch, workspace *work, aff_felt ambient) {
    for (size_t i = 0; i < batch->count; i++) {
        const aff_ambient *felt = &ambient.values[ambient.index[i]];
        work->density[i] = felt->density;
        work->charge[i] = felt->charge;
        work->polarity[i] = felt->polarity;
        for (int axis = 0; axis < 3; axis++) {
            work->gradient[axis][i] = felt->gradient[axis];
            work->charge_gradient[axis][i] = felt->charge_gradient[axis];
            work->wind[axis][i] = felt->wind[axis];
        }
    }
    batch->density = work->density;
    batch->charge = work->charge;
    batch->polarity = work->polarity;
    for (int axis = 0; axis < 3; axis++) {
        batch->gradient[axis] = work->gradient[axis];
        batch->charge_gradient[axis] = work->charge_gradient[axis];
        batch->wind[axis] = work->wind[axis];
    }
}

static void add_randoms(aff_rule_batch *batch, workspace *work, uint32_t randoms, uint64_t seed) {
    for (uint32_t k = 0; k < randoms; k += 4)
        for (size_t i = 0; i < batch->count; i++) {
            aff_draw draw = aff_random(seed, batch->id[i], batch->tick, AFF_STREAM_SCATTER + k / 4);
            for (uint32_t word = 0; word < 4; word++)
                work->random[k + word][i] = aff_random_signed(draw.word[word]);
        }
    for (uint32_t k = 0; k < randoms; k++)
        batch->random[k] = work->random[k];
}

/* In doubles, where no float's square overflows or vanishes. */
static double length_squared(const workspace *work, size_t i) {
    double x = work->heading[0][i], y = work->heading[1][i], z = work->heading[2][i];
    return x * x + y * y + z * z;
}

static const char *fault_of(const workspace *work, size_t i, int dimensions) {
    double length = length_squared(work, i);
    if (!isfinite(length))
        return "the heading is not finite";
    if (length == 0)
        return "the heading has no length";
    if (dimensions == 2 && work->heading[2][i] != 0)
        return "the heading leaves the plane of a two-dimensional run";
    if (!isfinite(work->step[i]))
        return "s is not finite";
    if (work->step[i] < 0)
        return "s is negative";
    return work->step[i] > 1 ? "s is too fast: at most 1 region a tick is allowed" : NULL;
}

/* An afflate with an unusable result keeps its heading and stands still. */
static void keep_results(const aff_plugin *plugin, const aff_rule_batch *given, const workspace *work,
                         aff_batch *batch) {
    for (size_t i = 0; i < given->count; i++) {
        const char *fault = fault_of(work, i, given->dimensions);
        batch->step[i] = fault ? 0 : work->step[i];
        if (fault) {
            aff_fault_note(batch->fault, given->id[i],
                           "%s: on tick %" PRIu64 " the rule gave afflate %" PRIu64
                           " (population %s) heading %g %g %g and s %.9g: %s",
                           plugin->path, given->tick, given->id[i],
                           plugin->population_names[given->population[i]], (double)work->heading[0][i],
                           (double)work->heading[1][i], (double)work->heading[2][i], (double)work->step[i],
                           fault);
            continue;
        }
        double scale = 1 / sqrt(length_squared(work, i));
        for (int axis = 0; axis < 3; axis++)
            batch->tile->afflates.heading[axis][batch->first + i] =
                (float)((double)work->heading[axis][i] * scale);
    }
}

typedef struct plugged {
    const aff_plugin *plugin;
    int felt_lanes;
} plugged;

static void apply(void *context, aff_batch *batch, aff_buffer *scratch) {
    (void)scratch;
    const plugged *self = context;
    const aff_plugin *plugin = self->plugin;
    workspace work;
    aff_rule_batch given = {
        .count = batch->count, .tick = batch->tick, .dimensions = batch->tile->grid->dimensions};
    add_afflates(&given, &work, batch->tile, batch->first);
    add_ambient(&given, &work, aff_felt_by(batch, self->felt_lanes));
    add_randoms(&given, &work, plugin->rule->randoms, plugin->seed);

    aff_rule_result result = {{work.heading[0], work.heading[1], work.heading[2]}, work.step};
    for (int axis = 0; axis < 3; axis++)
        memcpy(work.heading[axis], given.heading[axis], given.count * sizeof(float));
    memcpy(work.step, given.speed, given.count * sizeof(float));
    plugin->rule->steer(plugin->state, &given, &result);
    keep_results(plugin, &given, &work, batch);
}

aff_status aff_plugin_join(aff_model *model, aff_plugin *plugin, aff_error *error) {
    if (!plugin)
        return AFF_OK;
    const plugged self = {plugin, aff_felt_lanes(model)};
    aff_use uses[AFF_BASE_COLUMNS + 1] = {[AFF_BASE_COLUMNS] = {AFF_READS_LANES, self.felt_lanes}};
    for (int i = 0; i < AFF_BASE_COLUMNS; i++) {
        bool is_heading = i >= AFF_COLUMN_HEADING && i < AFF_COLUMN_HEADING + 3;
        uses[i] = (aff_use){is_heading ? AFF_WRITES_COLUMN : AFF_READS_COLUMN, i};
    }
    const aff_stage stage = {.moment = AFF_TO_STEER,
                             .uses = uses,
                             .use_count = AFF_COUNT_OF(uses),
                             .context = aff_model_copy(model, &self, sizeof self),
                             .apply = apply};
    return stage.context ? aff_model_add_stage(model, stage, error) : aff_out_of_memory(error, "the plug-in");
}
