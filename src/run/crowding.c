/*
 * An afflate tests all those in its own region, and those in each adjacent one that comes within its reach:
 * along an axis, that is so for a share, reach / spacing, of the places in a region.
 */
#include "run/crowding.h"

#include "core/extent.h"
#include "formula/formulas.h"
#include "tile/ambient.h"

#include <math.h>
#include <stdio.h>

#define SECONDS_A_TEST 3e-9
#define LONG_TICK_SECONDS 90
/* With fewer afflates in a region, a long tick comes of the run's size and not of crowding. */
enum { CROWDED_REGION = 50 };

typedef struct search {
    double reach; /* a length; 0 if no pairs are sought */
    bool seeks[AFF_MAX_POPULATIONS];
} search;

static search search_of(const aff_sim *sim) {
    const aff_settings *settings = sim->settings;
    const bool samples =
        settings->sampling == AFF_SAMPLE_NEIGHBOURS && aff_model_reads_lanes(&sim->model, AFF_FELT_LANES);
    search found = {0};
    for (size_t i = 0; i < settings->population_count; i++) {
        const bool sums =
            settings->formulas && aff_program_reads(settings->formulas->rules[i], AFF_QUANTITY_RESULT);
        found.seeks[i] = sums || samples;
        found.reach =
            fmax(found.reach, fmax(sums ? aff_formulas_ranges(settings->formulas).longest_searched : 0,
                                   samples ? settings->populations[i].radius : 0));
    }
    return found;
}

static void warn(double tests, double workers) {
    const double seconds = tests * SECONDS_A_TEST / workers;
    if (seconds >= LONG_TICK_SECONDS)
        fprintf(stderr,
                "afflate: warning: the afflates start so crowded that a tick tests about %.2g pairs, which "
                "takes about %.0f minutes "
                "on the %.0f core%s that can share them, and a job stops only between ticks; spread them "
                "over more regions\n",
                tests, seconds / 60, workers, workers == 1 ? "" : "s");
}

void aff_warn_of_crowded_shapes(const aff_sim *sim, aff_crew crew) {
    const aff_settings *settings = sim->settings;
    const search sought = search_of(sim);
    aff_cores cores;
    aff_extent_cores(settings, &cores);
    double tests = 0, crowded_regions = 0;
    for (size_t own = 0; own < settings->population_count; own++) {
        if (!sought.seeks[own] || aff_cores_met(&cores, own, 0) < CROWDED_REGION)
            continue;
        double regions = 1;
        for (int axis = 0; axis < 3; axis++)
            regions *= cores.spans[own][axis].high - cores.spans[own][axis].low;
        tests += cores.counts[own] * aff_cores_met(&cores, own, sought.reach);
        crowded_regions += regions;
    }
    /* A rank's threads can share a region, but ranks cannot. */
    if (tests > 0)
        warn(tests, (double)crew.workers * fmin(crowded_regions / (double)crew.ranks, 1));
}

/* Within the tile alone, which is near enough. */
static double tested_from(const aff_tile *tile, const uint32_t region[3], double reach) {
    const uint32_t *counts = aff_tile_counts(tile);
    double tested = 0;
    for (int direction = 0; direction < 27; direction++) {
        const int shift[3] = {direction % 3 - 1, direction / 3 % 3 - 1, direction / 9 - 1};
        uint32_t other[3];
        double share = 1;
        for (int axis = 0; axis < 3; axis++) {
            other[axis] = region[axis] + (uint32_t)shift[axis];
            share *= other[axis] - tile->box.origin[axis] >= tile->box.extent[axis] ? 0
                     : shift[axis] ? reach / tile->grid->spacing[axis]
                                   : 1;
        }
        tested += share * counts[aff_grid_local_region(tile->grid, other[0], other[1], other[2])];
    }
    return tested;
}

static double tests_in(const aff_tile *tile, const search *sought) {
    double tests = 0;
    for (aff_slot slot = 0; slot < tile->count; slot++) {
        uint32_t region[3];
        for (int axis = 0; axis < 3; axis++)
            region[axis] = tile->afflates.position[axis][slot] >> tile->grid->fraction_bits[axis];
        if (sought->seeks[tile->afflates.population[slot]] &&
            aff_tile_counts(tile)[aff_grid_local_region(tile->grid, region[0], region[1], region[2])] >=
                CROWDED_REGION)
            tests += tested_from(tile, region, sought->reach);
    }
    return tests;
}

void aff_warn_of_crowded_regions(const aff_sim *sim) {
    const search sought = search_of(sim);
    if (sought.reach == 0)
        return;
    double own = 0, total, longest;
    for (size_t i = 0; i < sim->domain->tile_count; i++)
        own += tests_in(&sim->domain->tiles[i], &sought);
    MPI_Reduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, 0, sim->ranks->comm);
    own /= sim->domain->threads;
    MPI_Reduce(&own, &longest, 1, MPI_DOUBLE, MPI_MAX, 0, sim->ranks->comm);
    if (sim->ranks->rank == 0 && total > 0)
        warn(total, total / longest);
}
