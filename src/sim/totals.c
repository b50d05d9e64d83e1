#include "sim/totals.h"

#include "domain/faults.h"
#include "domain/fields.h"
#include "domain/listing.h"
#include "sim/worker_state.h"
#include "tile/formula_state.h"

#include <inttypes.h>
#include <string.h>

/* What the ranks add up at the end of a tick. */
typedef struct tick_totals {
    uint64_t failures, faults, stops, afflates, occupied, escaped, arrived, died;
    aff_list_votes lists;
    aff_travel travel[AFF_MAX_POPULATIONS];
} tick_totals;
_Static_assert(sizeof(tick_totals) <= AFF_MOST_CARRIED_WORDS * sizeof(uint64_t), "the globals carry them");

static void collect(const aff_sim *sim, aff_mover *mover, tick_totals *total) {
    total->faults += mover->fault.error.status != AFF_OK;
    total->escaped += mover->leavers.escaped;
    total->arrived += mover->leavers.arrived;
    total->died += mover->leavers.died;
    mover->leavers.escaped = mover->leavers.arrived = mover->leavers.died = 0;
    for (size_t i = 0; i < sim->settings->population_count; i++) {
        aff_travel_add(&total->travel[i], mover->travel[i]);
        mover->travel[i] = (aff_travel){0};
    }
}

aff_status aff_totals_report_fault(const aff_sim *sim, aff_error *error) {
    aff_fault lowest = {0};
    for (int worker = 0; worker < sim->domain->threads; worker++)
        aff_fault_merge(&lowest, &sim->workers[worker].mover.fault);
    AFF_TRY(aff_fault_agree(sim->ranks, &lowest, error));
    return aff_fields_report_fault(sim->domain, error);
}

aff_status aff_totals_check_sizes(const aff_sim *sim, aff_error *error) {
    const aff_formula_state *state = sim->model.formula_state;
    if (!state || state->formulas->watched_count == 0 || !aff_has_units(&sim->settings->units))
        return AFF_OK;
    const size_t count = state->formulas->watched_count;
    uint8_t *sizes = aff_evaluator_sizes(state->workers->evaluator);
    for (int worker = 1; worker < state->worker_count; worker++)
        for (size_t i = 0; i < count; i++)
            sizes[i] = AFF_MAX(sizes[i], aff_evaluator_sizes(state->workers[worker].evaluator)[i]);
    MPI_Allreduce(MPI_IN_PLACE, sizes, (int)count, MPI_UINT8_T, MPI_MAX, sim->ranks->comm);
    const uint8_t *first = memchr(sizes, AFF_TOO_SMALL, count);
    if (!first)
        return AFF_OK;
    const aff_program_output *line = &state->formulas->watched[first - sizes];
    return aff_fail(error, AFF_FAILED,
                    "%s:%zu: at tick 0, every value of %s is under 1.2e-38, which is too small to keep in "
                    "single precision; divide it by a typical size, or choose smaller units",
                    line->file, line->line, line->name);
}

static aff_status check_count(const aff_counters *counters, aff_error *error) {
    uint64_t expected = aff_counters_expected(counters);
    if (counters->afflates > AFF_MAX_AFFLATES)
        return aff_fail(error, AFF_FAILED,
                        "tick %" PRIu64 ": new afflates have taken the run past the limit of %" PRIu64
                        " afflates",
                        counters->tick, AFF_MAX_AFFLATES);
    if (counters->afflates == expected)
        return AFF_OK;
    return aff_fail(error, AFF_FAILED,
                    "tick %" PRIu64 ": there are %" PRIu64 " afflates, but " AFF_COUNT_LAW " is %" PRIu64,
                    counters->tick, counters->afflates, expected);
}

aff_status aff_totals_add_up(aff_sim *sim, aff_status status, bool *stop, aff_error *error) {
    size_t travel_bytes = sim->settings->population_count * sizeof(aff_travel);
    tick_totals total = {
        .failures = status != AFF_OK, .stops = *stop, .afflates = aff_domain_own_count(sim->domain)};
    total.occupied = aff_domain_own_occupied(sim->domain);
    total.lists = aff_listing_vote(sim->domain);
    total.faults = aff_fields_have_fault(sim->domain);
    for (int worker = 0; worker < sim->domain->threads; worker++)
        collect(sim, &sim->workers[worker].mover, &total);
    aff_globals_reduce_with(sim->globals, sim->ranks, (uint64_t *)&total,
                            (offsetof(tick_totals, travel) + travel_bytes) / sizeof(uint64_t));
    if (total.failures > 0) {
        status = aff_ranks_agree(sim->ranks, status, error);
        return aff_fail(error, status, "tick %" PRIu64 ": %s", sim->counters.tick, aff_error_message(error));
    }
    if (total.faults > 0)
        return aff_totals_report_fault(sim, error);
    *stop = total.stops > 0;
    aff_listing_end(sim->domain, total.lists);
    sim->counters.afflates = total.afflates;
    sim->occupied = total.occupied;
    sim->counters.escaped += total.escaped;
    sim->counters.arrived += total.arrived;
    sim->counters.died += total.died;
    memcpy(sim->counters.travel, total.travel, travel_bytes);
    AFF_TRY(check_count(&sim->counters, error));
    if (sim->counters.tick == 1)
        AFF_TRY(aff_totals_check_sizes(sim, error));
    return aff_globals_update(sim->globals, sim->ranks, sim->counters.tick, error);
}
