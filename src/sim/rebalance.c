#include "sim/rebalance.h"

#include "domain/balance.h"
#include "domain/retile.h"
#include "domain/tiling.h"
#include "sim/growth.h"
#include "sim/worker_state.h"

/* Cutting anew costs several ticks, and sizes near the best are nearly as fast. */
enum { WORTH_CUTTING = 4 };
/* A clump that lies within one tile shows how small it is only once that has been cut. */
enum { MOST_CUTS = 3 };

static bool wants_other_tiles(const aff_sim *sim, aff_grid *grid) {
    if (!aff_tiling_can_change(sim->settings, &sim->model) || sim->counters.afflates == 0)
        return false;
    const aff_crowd crowd = aff_crowd_in(sim->domain);
    *grid = aff_tiling_choose(sim->settings, &sim->model, crowd, sim->crew);
    const uint32_t now = sim->domain->grid.tile_regions;
    return grid->tile_regions >= WORTH_CUTTING * now || now >= WORTH_CUTTING * grid->tile_regions ||
           (now > grid->tile_regions && aff_tiling_outgrows_lists(&sim->model, &sim->domain->grid, crowd));
}

aff_status aff_sim_rebalance(aff_sim *sim, aff_error *error) {
    aff_grid grid;
    for (int cuts = 0; cuts < MOST_CUTS && wants_other_tiles(sim, &grid); cuts++) {
        for (int worker = 0; worker < sim->domain->threads; worker++)
            aff_tile_free(&sim->workers[worker].mover.nursery);
        AFF_TRY(aff_domain_retile(sim->domain, &grid, error));
    }
    sim->occupied_when_balanced = aff_domain_own_occupied(sim->domain);
    aff_ranks_sum(sim->ranks, &sim->occupied_when_balanced, 1);
    return aff_domain_balance(sim->domain, error);
}

static bool has_spread(const aff_sim *sim) {
    const uint64_t few_tiles = 64;
    return sim->occupied > 2 * AFF_MAX(sim->occupied_when_balanced, few_tiles) &&
           aff_tiling_can_change(sim->settings, &sim->model);
}

aff_status aff_sim_rebalance_if_due(aff_sim *sim, aff_error *error) {
    const uint64_t every = sim->settings->balance_every;
    if (every == 0 || !(sim->counters.tick % every == 0 || aff_growth_wants_balance(sim) || has_spread(sim)))
        return AFF_OK;
    double since = omp_get_wtime();
    AFF_TRY(aff_sim_rebalance(sim, error));
    aff_lap(&since, &sim->seconds[AFF_PHASE_BALANCE]);
    return AFF_OK;
}
