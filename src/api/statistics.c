/* The public simulation's row of statistics. Each part is worked out when it is first asked for. */
#include "api/simulation.h"
#include "sim/observe.h"
#include "sim/stats_row.h"

const char *aff_simulation_statistic(const aff_simulation *simulation, size_t index, int *is_whole) {
    const aff_stats_column column = aff_stats_column_at(&simulation->settings, index);
    if (is_whole)
        *is_whole = column.is_whole;
    return column.name;
}

static aff_status work_out(aff_simulation *simulation, unsigned needs, aff_error *error) {
    aff_sim *sim = simulation->sim;
    aff_statistics *statistics = &simulation->statistics;
    const size_t populations = sim->settings->population_count;
    if (needs & AFF_NEEDS_SURVEY) {
        AFF_TRY(aff_api_risk(
            simulation, aff_domain_statistics(sim->domain, &sim->counters, populations, statistics, error)));
        needs |= AFF_NEEDS_CENSUS;
    } else if (needs & AFF_NEEDS_CENSUS) {
        aff_domain_census(sim->domain, &sim->counters, populations, statistics);
    }
    if (needs & AFF_NEEDS_OBSERVING)
        AFF_TRY(aff_sim_observed_means(sim, &statistics->observed, error));
    statistics->globals = aff_globals_values(sim->globals);
    simulation->known |= needs;
    return AFF_OK;
}

aff_status aff_simulation_read_statistics(aff_simulation *simulation, size_t first, size_t count,
                                          double *values, aff_error *error) {
    AFF_TRY(aff_api_enter(simulation, "reading the statistics", aff_mix(first) + count, error));
    unsigned needs = 0;
    for (size_t i = 0; i < count; i++) {
        const aff_stats_column column = aff_stats_column_at(&simulation->settings, first + i);
        if (!column.name)
            return aff_fail(error, AFF_BAD_INPUT, "there is no statistic %zu", first + i);
        needs |= column.needs;
    }
    AFF_TRY(work_out(simulation, needs & ~simulation->known, error));
    for (size_t i = 0; i < count; i++)
        values[i] = aff_stats_value(&simulation->settings, &simulation->sim->counters,
                                    &simulation->statistics, first + i);
    return AFF_OK;
}
