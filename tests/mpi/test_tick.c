#include "domain/balance.h"
#include "domain/listing.h"
#include "support/harness.h"
#include "support/simulation.h"

#include <stdlib.h>

static const char crowd[] = "[space]\nregions = 13 9 6\nboundary = periodic reflect open\n"
                            "[run]\nticks = 30\nbalance_every = 4\ntile_regions = 32\n"
                            "[rules]\nslowing = 0.01\nrefraction = 1\nscatter = 0.1\n"
                            "[population.sea]\ncount = 3000\nspeed = 0 1\n"
                            "[population.jet]\nrate = 40.5\nshape = gaussian\ncentre = 1 1 3\nsize = 0.4\n";

/* Worked out from the position alone. */
static bool lies_in(const aff_tile *tile, aff_slot slot, const uint32_t region[3]) {
    for (int axis = 0; axis < 3; axis++)
        if ((uint32_t)aff_grid_from_fixed(tile->grid, axis, tile->afflates.position[axis][slot]) !=
            region[axis])
            return false;
    return true;
}

/* The chain's length, if it holds just what a search of all afflates finds and reads the same backwards; or
 * else -1. */
static long checked_length(const aff_tile *tile, const uint32_t region[3]) {
    const aff_linklist *links = &tile->links;
    uint32_t index = aff_grid_local_region(tile->grid, region[0], region[1], region[2]);
    uint32_t found = 0;
    for (aff_slot slot = 0; slot < tile->count; slot++)
        found += lies_in(tile, slot, region);
    uint32_t length = 0;
    const aff_link null = aff_links_null(links, index);
    aff_link prior = null;
    for (aff_link slot = links->region_begin[index]; slot != null;
         prior = slot, slot = links->link_next[slot])
        if (++length > found || (aff_slot)slot >= tile->count || !lies_in(tile, slot, region) ||
            links->link_prior[slot] != prior)
            return -1;
    return length == found && links->region_count[index] == found && links->region_end[index] == prior
               ? (long)found
               : -1;
}

static bool chains_are_right(const aff_tile *tile) {
    if (!tile->storage)
        return tile->count == 0;
    const aff_box *box = &tile->box;
    long total = 0;
    for (uint32_t i = 0; i < box->extent[0] * box->extent[1] * box->extent[2]; i++) {
        const uint32_t region[3] = {box->origin[0] + i % box->extent[0],
                                    box->origin[1] + i / box->extent[0] % box->extent[1],
                                    box->origin[2] + i / box->extent[0] / box->extent[1]};
        long length = checked_length(tile, region);
        if (length < 0)
            return false;
        total += length;
    }
    return total == tile->count;
}

static void chains_match_a_search_after_every_tick(void) {
    aff_trial trial;
    CU_ASSERT_FATAL(trial_start(&trial, crowd, NULL));
    for (int tick = 0; tick < 30; tick++) {
        CU_ASSERT_FATAL(trial_tick(&trial) == AFF_OK);
        for (size_t i = 0; i < trial.sim->domain->tile_count; i++)
            CU_ASSERT(chains_are_right(&trial.sim->domain->tiles[i]));
    }
    CU_ASSERT(trial.sim->counters.escaped > 1000);
    CU_ASSERT_EQUAL(trial.sim->counters.emitted, 1215);
    trial_end(&trial);
}

static void chains_that_no_tick_reads_are_right_once_settled(void) {
    aff_trial trial;
    CU_ASSERT_FATAL(trial_start(&trial, crowd, (const char *const[]){"rules.slowing=0", NULL}));
    for (int tick = 1; tick <= 30; tick++) {
        CU_ASSERT_FATAL(trial_tick(&trial) == AFF_OK);
        aff_domain *domain = trial.sim->domain;
        CU_ASSERT(domain->listing.unlinks || tick % 4 == 0);
        if (tick % 3 != 0)
            continue;
        CU_ASSERT_FATAL(aff_domain_settle(domain, &trial.error) == AFF_OK);
        for (size_t i = 0; i < domain->tile_count; i++)
            CU_ASSERT(chains_are_right(&domain->tiles[i]));
    }
    trial_end(&trial);
}

static void a_loss_names_the_tick(void) {
    aff_trial trial;
    CU_ASSERT_FATAL(trial_start(&trial, crowd, NULL));
    CU_ASSERT_FATAL(trial_tick(&trial) == AFF_OK);
    if (trial.ranks.rank == trial.ranks.size / 2) {
        aff_tile *tile = &trial.sim->domain->tiles[0];
        aff_tile_remove(tile, 0, aff_tile_region_of(tile, 0));
    }
    CU_ASSERT_EQUAL(trial_tick(&trial), AFF_FAILED);
    CU_ASSERT_PTR_NOT_NULL(strstr(aff_error_message(&trial.error), "tick 2: there are"));
    trial_end(&trial);
}

static void one_ranks_wish_to_stop_reaches_all(void) {
    aff_trial trial;
    CU_ASSERT_FATAL(trial_start(&trial, crowd, NULL));
    bool stop = trial.ranks.rank == trial.ranks.size - 1;
    CU_ASSERT(aff_sim_tick(trial.sim, &stop, &trial.error) == AFF_OK && stop);
    trial_end(&trial);
}

/* By dynamic programming: the least that the busiest rank can hold when the tiles are cut into stretches. */
static uint64_t best_cut(const uint64_t *counts, size_t tiles, int ranks) {
    uint64_t *best = calloc(tiles + 1, sizeof *best);
    for (size_t end = 1; end <= tiles; end++)
        best[end] = best[end - 1] + counts[end - 1];
    for (int rank = 1; rank < ranks; rank++)
        for (size_t end = tiles; end > 0; end--) {
            uint64_t last = 0;
            for (size_t start = end; start-- > 0;) {
                last += counts[start];
                best[end] = AFF_MIN(best[end], AFF_MAX(best[start], last));
            }
        }
    uint64_t result = best[tiles];
    free(best);
    return result;
}

static void balance_is_as_good_as_whole_tiles_allow(void) {
    aff_trial trial;
    const char *const clumped[] = {"run.balance_every=0", "population.jet.count=20000",
                                   "population.jet.size=1.5", NULL};
    CU_ASSERT_FATAL(trial_start(&trial, crowd, clumped));
    aff_domain *domain = trial.sim->domain;
    uint64_t digest = aff_domain_digest(domain);
    CU_ASSERT_FATAL(aff_domain_balance(domain, &trial.error) == AFF_OK);
    CU_ASSERT_EQUAL(aff_domain_digest(domain), digest);
    uint64_t counts[64] = {0};
    CU_ASSERT_FATAL(domain->grid.tile_count <= AFF_COUNT_OF(counts));
    for (size_t i = 0; i < domain->tile_count; i++)
        counts[domain->first_tile[trial.ranks.rank] + i] = domain->tiles[i].count;
    aff_ranks_sum(&trial.ranks, counts, AFF_COUNT_OF(counts));
    uint64_t busiest = aff_ranks_max(&trial.ranks, aff_domain_own_count(domain));
    CU_ASSERT(busiest <= 1.05 * best_cut(counts, domain->grid.tile_count, trial.ranks.size));
    trial_end(&trial);
}

CU_TestInfo tests[] = {TEST(chains_match_a_search_after_every_tick),
                       TEST(chains_that_no_tick_reads_are_right_once_settled),
                       TEST(a_loss_names_the_tick),
                       TEST(one_ranks_wish_to_stop_reaches_all),
                       TEST(balance_is_as_good_as_whole_tiles_allow),
                       CU_TEST_INFO_NULL};
