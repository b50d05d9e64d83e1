#include "sim/tile_work.h"

#include "domain/fields.h"
#include "domain/migrants.h"
#include "motion/held.h"
#include "sim/newcomers.h"
#include "sim/worker_state.h"

static aff_batch *open_tile(const aff_sim *sim, size_t index, aff_worker *worker) {
    aff_worker_state *state = &sim->workers[worker->number];
    aff_batch *batch = &state->batch;
    aff_tile *tile = &sim->domain->tiles[index];
    batch->home = batch->tile = tile;
    batch->tick = sim->domain->tick + 1;
    batch->fields = worker->fields;
    batch->totals = state->totals;
    batch->listing = &sim->domain->listing;
    batch->wear = &worker->wear;
    batch->weight_scale = sim->domain->weight_scale;
    batch->largest_weight = (float)sim->counters.largest_weight;
    batch->worker = worker->number;
    batch->helpers = sim->domain->team - 1;
    batch->upcoming = (const char *)aff_tile_counts(worker->upcoming ? worker->upcoming : tile);
    batch->fault = &state->mover.fault;
    return batch;
}

static aff_status begin_tile(const aff_sim *sim, size_t index, aff_worker *worker, aff_error *error) {
    aff_worker_state *state = &sim->workers[worker->number];
    aff_batch *batch = open_tile(sim, index, worker);
    const aff_tile *tile = batch->tile;
    if (sim->pass->reads_fields || sim->pass == aff_last_pass(&sim->model.passes))
        AFF_TRY(aff_fields_sense(sim->domain, index, worker, error));
    if (tile->count == 0)
        return AFF_OK;
    if (sim->model.wants_halo || (sim->pass->sees_neighbours && batch->listing->is_fresh))
        batch->halo = aff_worker_halo(sim->domain, worker, tile, tile);
    return aff_motion_begin_tile(&sim->model, sim->pass, &state->mover, batch, error);
}

aff_status aff_sense_tile(void *context, size_t index, aff_worker *worker, aff_error *error) {
    const aff_sim *sim = context;
    aff_worker_state *state = &sim->workers[worker->number];
    if (sim->domain->tiles[index].count == 0)
        return AFF_OK;
    double since = omp_get_wtime();
    AFF_TRY(begin_tile(sim, index, worker, error));
    aff_motion_observe(&sim->model, &state->mover, &state->batch);
    aff_lap(&since, &state->seconds[AFF_PHASE_FIELDS]);
    return AFF_OK;
}

aff_status aff_round_tile(void *context, size_t index, aff_worker *worker, aff_error *error) {
    const aff_sim *sim = context;
    /* What an empty tile has is left over from an earlier tick. */
    if (!sim->domain->tiles[index].undecided || sim->domain->tiles[index].count == 0)
        return AFF_OK;
    double since = omp_get_wtime();
    AFF_TRY(
        sim->repeated->rounds.take(sim->repeated->context, open_tile(sim, index, worker), sim->round, error));
    aff_lap(&since, &sim->workers[worker->number].seconds[AFF_PHASE_FIELDS]);
    return AFF_OK;
}

aff_status aff_move_tile(void *context, size_t index, aff_worker *worker, aff_error *error) {
    aff_sim *sim = context;
    const aff_domain *domain = sim->domain;
    aff_worker_state *state = &sim->workers[worker->number];
    if (domain->tiles[index].count == 0 && !sim->model.evolves)
        return AFF_OK;
    double since = omp_get_wtime();
    AFF_TRY(begin_tile(sim, index, worker, error));
    AFF_TRY(aff_fields_evolve(domain, index, worker, error));
    aff_lap(&since, &state->seconds[AFF_PHASE_FIELDS]);
    if (domain->tiles[index].count == 0)
        return AFF_OK;
    AFF_TRY(aff_motion_move(&sim->model, &state->mover, &state->batch, error));
    aff_packet *packets[AFF_DIRECTIONS];
    if (!aff_leavers_pack(&state->mover.leavers, domain->layout.record_size, &worker->packets, packets))
        return aff_out_of_memory(error, "migrants");
    aff_migrants_hand_on(domain, &domain->tiles[index], packets);
    AFF_TRY(aff_newcomers_move(sim, index, worker, error));
    aff_lap(&since, &state->seconds[AFF_PHASE_MOVE]);
    return AFF_OK;
}

aff_status aff_settle_tile(void *context, size_t index, aff_worker *worker, aff_error *error) {
    const aff_sim *sim = context;
    aff_tile *tile = &sim->domain->tiles[index];
    aff_worker_state *state = &sim->workers[worker->number];
    if (!tile->storage && !tile->arrivals)
        return aff_fields_renew(sim->domain, index, worker, error);
    double since = omp_get_wtime();
    if (worker->upcoming && !sim->domain->listing.holds)
        aff_tile_foresee_admit(worker->upcoming, &worker->ahead);
    const aff_slot present = tile->count;
    /* Making sums hides the wait for memory better, if there are any to make. */
    AFF_TRY(aff_tile_admit(tile, 1, aff_fields_renew_any(sim->domain) ? NULL : &worker->ahead, error));
    AFF_TRY(aff_tile_fit(tile, tile->count, error));
    if (sim->domain->listing.holds && tile->count > present) {
        aff_held_anchor(&sim->model, tile, present);
        worker->wear.is_broken = true;
    }
    aff_lap(&since, &state->seconds[AFF_PHASE_ADMIT]);
    aff_globals_add_tile(sim->globals, tile, sim->counters.tick, worker->number);
    AFF_TRY(aff_fields_renew(sim->domain, index, worker, error));
    aff_lap(&since, &state->seconds[AFF_PHASE_SUM]);
    return AFF_OK;
}
