/*
 * A tick passes over the tiles twice. The first pass moves the afflates through the fields of the frozen
 * state. The second, once all have moved, takes in arrivals and renews the fields. A rank that fails skips
 * its work but not its messages, and the one all-reduce at the end tells the others.
 */
#include "domain/fields.h"
#include "domain/halos.h"
#include "domain/migrants.h"
#include "motion/children.h"
#include "population/children.h"
#include "population/emitters.h"
#include "sim/graph.h"
#include "sim/growth.h"
#include "sim/rebalance.h"
#include "sim/totals.h"
#include "sim/worker_state.h"

const char *const aff_phase_names[AFF_PHASES] = {"setup",    "fields",  "move",  "admit", "sum",
                                                 "exchange", "balance", "stats", "output"};

static aff_status sense_tile(const aff_sim *sim, size_t index, aff_moment last, aff_worker *worker,
                             aff_batch *batch, aff_error *error) {
    aff_tile *tile = &sim->domain->tiles[index];
    batch->tile = tile;
    batch->tick = sim->domain->tick + 1;
    batch->fields = worker->fields;
    batch->vicinity = &worker->vicinity;
    batch->weight_scale = sim->domain->weight_scale;
    batch->largest_weight = (float)sim->counters.largest_weight;
    batch->worker = worker->number;
    batch->helpers = sim->domain->team - 1;
    batch->upcoming = (const char *)aff_tile_counts(worker->upcoming ? worker->upcoming : tile);
    AFF_TRY(aff_fields_sense(sim->domain, index, worker, error));
    if (tile->count == 0)
        return AFF_OK;
    batch->halo = worker->halo;
    return aff_motion_begin_tile(&sim->model, last, &sim->workers[worker->number].mover, batch, error);
}

static aff_status post_leavers(const aff_domain *domain, size_t index, aff_worker *worker,
                               aff_leavers *leavers, aff_packet *packets[AFF_DIRECTIONS], aff_error *error) {
    if (!aff_leavers_pack(leavers, domain->layout.record_size, &worker->packets, packets))
        return aff_out_of_memory(error, "migrants");
    aff_migrants_hand_on(domain, &domain->tiles[index], packets);
    return AFF_OK;
}

static aff_status move_children(aff_sim *sim, size_t index, aff_worker *worker, aff_error *error) {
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
    return post_leavers(sim->domain, index, worker, &state->mover.leavers, offspring->packets, error);
}

static aff_status move_tile(void *context, size_t index, aff_worker *worker, aff_error *error) {
    aff_sim *sim = context;
    const aff_domain *domain = sim->domain;
    aff_worker_state *state = &sim->workers[worker->number];
    if (domain->tiles[index].count == 0 && !sim->model.evolves)
        return AFF_OK;
    double since = omp_get_wtime();
    AFF_TRY(sense_tile(sim, index, AFF_TO_GUIDE, worker, &state->batch, error));
    AFF_TRY(aff_fields_evolve(domain, index, worker, error));
    aff_lap(&since, &state->seconds[AFF_PHASE_FIELDS]);
    if (domain->tiles[index].count == 0)
        return AFF_OK;
    AFF_TRY(aff_motion_move(&sim->model, &state->mover, &state->batch, error));
    aff_packet *packets[AFF_DIRECTIONS];
    AFF_TRY(post_leavers(domain, index, worker, &state->mover.leavers, packets, error));
    AFF_TRY(move_children(sim, index, worker, error));
    aff_lap(&since, &state->seconds[AFF_PHASE_MOVE]);
    return AFF_OK;
}

static aff_status settle_tile(void *context, size_t index, aff_worker *worker, aff_error *error) {
    const aff_sim *sim = context;
    aff_tile *tile = &sim->domain->tiles[index];
    aff_worker_state *state = &sim->workers[worker->number];
    if (!tile->storage && !tile->arrivals)
        return aff_fields_renew(sim->domain, index, worker, error);
    double since = omp_get_wtime();
    if (worker->upcoming)
        aff_tile_foresee_admit(worker->upcoming, &worker->ahead);
    /* Making sums hides the wait for memory better, if there are any to make. */
    AFF_TRY(aff_tile_admit(tile, 1, aff_fields_renew_any(sim->domain) ? NULL : &worker->ahead, error));
    AFF_TRY(aff_tile_fit(tile, tile->count, error));
    aff_lap(&since, &state->seconds[AFF_PHASE_ADMIT]);
    AFF_TRY(aff_fields_renew(sim->domain, index, worker, error));
    aff_lap(&since, &state->seconds[AFF_PHASE_SUM]);
    return AFF_OK;
}

static aff_status begin_stages(const aff_sim *sim, aff_error *error) {
    for (int i = 0; i < sim->model.stage_count; i++) {
        const aff_stage *stage = &sim->model.stages[i];
        if (stage->is_active && stage->begin_tick)
            AFF_TRY(stage->begin_tick(stage->context, sim->counters.tick, error));
    }
    return AFF_OK;
}

/* The tick of docs/model.md. The status is this rank's alone. `alone` gets the main thread's own times. */
static aff_status advance(aff_sim *sim, double alone[AFF_PHASES], aff_error *error) {
    aff_domain *domain = sim->domain;
    aff_status status = begin_stages(sim, error);

    /* Each afflate senses, is slowed and steered by the stages, and relocates. Some cross to other ranks. */
    const bool has_births = sim->model.has_births; /* no child may be sent before all are numbered */
    status = aff_workers_run(domain, has_births ? AFF_AWAKE_TILES : AFF_BORDER_TILES, move_tile, sim, status,
                             error);
    if (has_births)
        sim->growth.born = aff_children_number(domain, &sim->counters);
    status = aff_migrants_send(domain, status, error);
    if (!has_births)
        status = aff_workers_run(domain, AFF_INNER_TILES, move_tile, sim, status, error);
    status = aff_migrants_receive(domain, status, error);

    /* The emitters add theirs. */
    aff_exchange births = {0};
    double since = omp_get_wtime();
    status = aff_emitters_emit(sim->emitters, domain, &sim->counters, &births, &sim->workers->mover.fault,
                               status, error);
    aff_lap(&since, &alone[AFF_PHASE_ADMIT]);

    /* Arrivals join their chains, which give the fields that the next tick will sense. */
    aff_fields_turn_over(domain);
    status = aff_workers_run(domain, AFF_BORDER_TILES, settle_tile, sim, status, error);
    status = aff_halos_send(domain, status, error);
    status = aff_workers_run(domain, AFF_INNER_TILES, settle_tile, sim, status, error);
    status = aff_halos_receive(domain, status, error);

    aff_exchange_free(&births);
    for (int worker = 0; worker < domain->threads; worker++)
        aff_arena_reset(&domain->workers[worker].packets);
    return status;
}

/* Phases get the workers' mean time too. What is left of `elapsed` went on messages and waiting. */
static void account(aff_sim *sim, const double alone[AFF_PHASES], double elapsed) {
    double busy = 0;
    for (int phase = AFF_PHASE_FIELDS; phase <= AFF_PHASE_SUM; phase++) {
        double share = alone[phase];
        for (int worker = 0; worker < sim->domain->threads; worker++) {
            share += sim->workers[worker].seconds[phase] / sim->domain->team;
            busy += sim->workers[worker].seconds[phase];
            sim->workers[worker].seconds[phase] = 0;
        }
        sim->seconds[phase] += share;
        elapsed -= share;
    }
    sim->seconds[AFF_PHASE_EXCHANGE] += AFF_MAX(elapsed, 0);
    aff_workers_choose_team(sim->domain, busy);
}

aff_status aff_sim_tick(aff_sim *sim, bool *stop, aff_error *error) {
    double since = omp_get_wtime();
    AFF_TRY(aff_growth_check_room(sim, error));
    AFF_TRY(aff_fields_prepare_wanted(sim->domain, error));
    aff_sim_graph_before_tick(sim->graph, sim->domain);
    aff_lap(&since, &sim->seconds[AFF_PHASE_SUM]);

    const aff_traffic before = sim->ranks->sent;
    double alone[AFF_PHASES] = {0};
    double elapsed = 0;
    sim->counters.tick++;
    AFF_TRY(aff_totals_add_up(sim, advance(sim, alone, error), stop, error));
    AFF_TRY(aff_sim_graph_after_tick(sim->graph, sim->ranks, error));
    aff_lap(&since, &elapsed);
    account(sim, alone, elapsed);
    sim->tick_traffic.messages += sim->ranks->sent.messages - before.messages;
    sim->tick_traffic.bytes += sim->ranks->sent.bytes - before.bytes;

    uint64_t every = sim->settings->balance_every;
    if (every > 0 &&
        (sim->counters.tick % every == 0 || aff_growth_wants_balance(sim) || aff_sim_has_spread(sim)))
        AFF_TRY(aff_sim_rebalance(sim, error));
    aff_lap(&since, &sim->seconds[AFF_PHASE_BALANCE]);
    return AFF_OK;
}

static aff_status observe_tile(void *context, size_t index, aff_worker *worker, aff_error *error) {
    const aff_sim *sim = context;
    aff_worker_state *state = &sim->workers[worker->number];
    AFF_TRY(sense_tile(sim, index, AFF_TO_OBSERVE, worker, &state->batch, error));
    aff_motion_observe(&sim->model, &state->mover, &state->batch);
    return AFF_OK;
}

aff_status aff_sim_observe(aff_sim *sim, aff_error *error) {
    AFF_TRY(aff_fields_prepare_wanted(sim->domain, error));
    aff_status status = aff_workers_run(sim->domain, AFF_AWAKE_TILES, observe_tile, sim, AFF_OK, error);
    return aff_ranks_agree(sim->ranks, status, error);
}
