#include "sim/newcomers.h"

#include "motion/children.h"
#include "population/children.h"
#include "population/emitters.h"
#include "sim/growth.h"
#include "sim/worker_state.h"

aff_status aff_newcomers_move(aff_sim *sim, size_t index, aff_worker *worker, aff_error *error) {
    aff_worker_state *state = &sim->workers[worker->number];
    uint32_t count = 0;
    AFF_TRY(aff_children_move(&sim->model, &state->mover, &state->batch, &count, error));
    if (count == 0)
        return AFF_OK;
    AFF_TRY(aff_growth_admit(sim, count, error));
    aff_offspring *offspring = sim->domain->tiles[index].offspring =
        aff_arena_take(&worker->packets, sizeof *offspring);
    if (!offspring)
        return aff_out_of_memory(error, "children");
    *offspring = (aff_offspring){.count = count};
    return aff_leavers_pack(&state->mover.leavers, sim->domain->layout.record_size, &worker->packets,
                            offspring->packets)
               ? AFF_OK
               : aff_out_of_memory(error, "children");
}

aff_status aff_newcomers_post(aff_sim *sim, aff_exchange *packets, aff_status status, aff_error *error) {
    const uint64_t born_before = sim->counters.born;
    if (sim->model.has_births)
        status = aff_children_post(sim->domain, &sim->counters, status, error);
    sim->growth.born = sim->counters.born - born_before;
    double since = omp_get_wtime();
    status = aff_emitters_emit(sim->emitters, sim->domain, &sim->counters, packets,
                               &sim->workers->mover.fault, status, error);
    aff_lap(&since, &sim->seconds[AFF_PHASE_ADMIT]);
    return status;
}
