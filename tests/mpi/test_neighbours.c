/* What each afflate feels, against a sum over all pairs and images in double precision. */
#include "support/harness.h"
#include "support/simulation.h"
#include "tile/ambient.h"

#include <math.h>
#include <stdlib.h>

static const char mixture[] = "[space]\nregions = 5 4 3\n[run]\nticks = 2\ntile_regions = 4\n"
                              "[ambient]\nsampling = neighbours\n[rules]\nscatter = 0.1\n"
                              "[population.a]\ncount = 300\nweight = 0 2\npta = -1 1\nspeed = 0.4\n"
                              "[population.b]\ncount = 200\nradius = 0.7\npta = 1\nspeed = 0.4\n";

enum { TERMS = 11 };

/* Indexed by id - 1. Each rank fills in its own, and a sum of the bits joins them. */
typedef struct seen {
    aff_afflate afflate;
    aff_ambient ambient;
} seen;

static int felt_lanes;

static void note(void *context, aff_batch *batch, aff_buffer *scratch) {
    (void)scratch;
    const aff_felt felt = aff_felt_by(batch, felt_lanes);
    for (uint32_t i = 0; i < batch->count; i++) {
        seen *entry = (seen *)context + batch->tile->afflates.id[batch->first + i] - 1;
        aff_tile_read(batch->tile, batch->first + i, &entry->afflate);
        entry->ambient = felt.values[felt.index[i]];
    }
}

/* Mass and its gradient, charge and its gradient, and flow. Returns the size of the largest term possible. */
static double add_pair(const aff_afflate *other, const double apart[3], double radius, int dimensions,
                       double *sums) {
    double closeness =
        1 - (apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2]) / (radius * radius);
    if (closeness <= 0)
        return 0;
    double peak = dimensions == 3 ? 105 / (32 * M_PI * pow(radius, 3)) : 3 / (M_PI * radius * radius);
    double mass = other->weight * peak * closeness * closeness;
    sums[0] += mass;
    sums[4] += mass * other->pta;
    for (int axis = 0; axis < 3; axis++) {
        double slope = other->weight * peak * 2 * closeness * -2 * apart[axis] / (radius * radius);
        sums[1 + axis] += slope;
        sums[5 + axis] += slope * other->pta;
        sums[8 + axis] += mass * other->heading[axis];
    }
    return 2 + 2 * peak / radius;
}

static double add_images(const aff_sim *sim, const aff_afflate *self, const aff_afflate *other,
                         double *sums) {
    const aff_grid *grid = &sim->domain->grid;
    double direct[3];
    int reach[3];
    for (int axis = 0; axis < 3; axis++) {
        direct[axis] = aff_grid_from_fixed(grid, axis, self->position[axis]) -
                       aff_grid_from_fixed(grid, axis, other->position[axis]);
        reach[axis] = axis < grid->dimensions && grid->boundary[axis] == AFF_PERIODIC;
    }
    double size = 0;
    for (int z = -reach[2]; z <= reach[2]; z++)
        for (int y = -reach[1]; y <= reach[1]; y++)
            for (int x = -reach[0]; x <= reach[0]; x++) {
                const double apart[3] = {direct[0] + x * (double)grid->regions[0],
                                         direct[1] + y * (double)grid->regions[1],
                                         direct[2] + z * (double)grid->regions[2]};
                size += add_pair(other, apart, sim->settings->populations[other->population].radius,
                                 grid->dimensions, sums);
            }
    return size;
}

static bool matches_all_pairs(const aff_sim *sim, const seen *all, size_t count, size_t self) {
    double sums[TERMS] = {0};
    double size = 0;
    for (size_t other = 0; other < count; other++)
        if (other != self && all[other].afflate.id)
            size += add_images(sim, &all[self].afflate, &all[other].afflate, sums);
    const aff_ambient *felt = &all[self].ambient;
    double values[TERMS] = {[0] = felt->density, [4] = felt->charge};
    for (int axis = 0; axis < 3; axis++) {
        values[1 + axis] = felt->gradient[axis];
        values[5 + axis] = felt->charge_gradient[axis];
        values[8 + axis] = felt->wind[axis] * felt->density;
    }
    bool is_close = fabs(felt->polarity * felt->density - sums[4]) <= 0x1p-20 * size;
    for (int term = 0; term < TERMS; term++)
        is_close &= fabs(values[term] - sums[term]) <= 0x1p-20 * size;
    return is_close;
}

static void check(const char *const *overrides) {
    aff_trial trial;
    CU_ASSERT_FATAL(trial_start(&trial, mixture, overrides));
    CU_ASSERT_FATAL(trial_tick(&trial) == AFF_OK);
    size_t count = trial.sim->counters.initial;
    seen *all = calloc(count, sizeof *all);
    const aff_use use = {AFF_READS_LANES, felt_lanes = aff_felt_lanes(&trial.sim->model)};
    const aff_stage stage = {
        .moment = AFF_TO_OBSERVE, .uses = &use, .use_count = 1, .context = all, .apply = note};
    CU_ASSERT(aff_model_add_stage(&trial.sim->model, stage, &trial.error) == AFF_OK);
    CU_ASSERT(trial_tick(&trial) == AFF_OK);
    aff_ranks_sum(&trial.ranks, (uint64_t *)all, count * sizeof *all / sizeof(uint64_t));
    size_t felt_some = 0;
    size_t stride = (size_t)trial.ranks.size * (1 + count / 300);
    for (size_t self = (size_t)trial.ranks.rank; self < count; self += stride)
        if (all[self].afflate.id) {
            CU_ASSERT(matches_all_pairs(trial.sim, all, count, self));
            felt_some += all[self].ambient.density > 0;
        }
    CU_ASSERT(felt_some > 10);
    free(all);
    trial_end(&trial);
}

static void mixed_radii(void) {
    check(NULL);
    check((const char *[]){"population.b.radius=0.0625", "population.b.count=1500", "space.regions=2 2 2",
                           NULL});
    check((const char *[]){"population.a.radius=0.45", "population.b.radius=0.3", NULL});
}

static void walls_make_no_images(void) {
    check((const char *[]){"space.boundary=reflect open periodic", "ambient.smoothing=0", NULL});
}

static void periodic_axes_of_one_and_two_regions(void) {
    check((const char *[]){"space.regions=1 7 2", NULL});
    check((const char *[]){"space.regions=2 1", NULL});
}

static void thousands_in_one_region(void) {
    check((const char *[]){"population.b.count=4000", "population.b.shape=sphere",
                           "population.b.centre=2.5 2.5 1.5", "population.b.size=0.05",
                           "population.b.speed=0.01", "population.b.weight=2", "space.boundary=reflect",
                           NULL});
}

CU_TestInfo tests[] = {TEST(mixed_radii), TEST(walls_make_no_images),
                       TEST(periodic_axes_of_one_and_two_regions), TEST(thousands_in_one_region),
                       CU_TEST_INFO_NULL};
