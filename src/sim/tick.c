/*
 * The tick of docs/model.md. A rank that fails skips its work but not its messages, and the all-reduce at the
 * end tells the others.
 */
#include "domain/field_steps.h"
#include "domain/fields.h"
#include "domain/halos.h"
#include "domain/listing.h"
#include "domain/migrants.h"
#include "sim/field_files.h"
#include "sim/growth.h"
#include "sim/newcomers.h"
#include "sim/rebalance.h"
#include "sim/sensing.h"
#include "sim/tile_work.h"
#include "sim/totals.h"
#include "sim/worker_state.h"

const char *const aff_phase_names[AFF_PHASES] = {"setup",    "fields",  "move",  "admit", "sum",
                                                 "exchange", "balance", "stats", "output"};

static aff_status begin_stages(const aff_sim *sim, aff_error *error) {
    for (const aff_stage *stage = sim->model.stages; stage < sim->model.stages + sim->model.stage_count;
         stage++)
        if (stage->begin_tick && !stage->is_paused)
            AFF_TRY(stage->begin_tick(stage->context, sim->counters.tick, error));
    return AFF_OK;
}

static aff_status end_stages(const aff_sim *sim, aff_error *error) {
    for (const aff_stage *stage = sim->model.stages; stage < sim->model.stages + sim->model.stage_count;
         stage++)
        if (stage->end_tick && !stage->is_paused)
            AFF_TRY(stage->end_tick(stage->context, sim->ranks, error));
    return AFF_OK;
}

/* The status is this rank's alone. */
static aff_status advance(aff_sim *sim, aff_error *error) {
    aff_domain *domain = sim->domain;
    aff_status status = begin_stages(sim, error);
    status = aff_field_steps_begin(domain, status, error);
    status = aff_field_frames_load(sim->frames, domain, sim->counters.tick, status, error);

    /* The passes that sense: sums over pairs, and totals over the ranks. */
    status = aff_sensing_run(sim, status, error);

    /* The last pass: each afflate is slowed and steered by the stages, and moves. Some cross to other ranks.
     */
    status = aff_workers_run(domain, AFF_BORDER_TILES, aff_move_tile, sim, status, error);
    status = aff_migrants_send(domain, AFF_MIGRANT_POST, status, error);
    status = aff_workers_run(domain, AFF_INNER_TILES, aff_move_tile, sim, status, error);
    status = aff_migrants_receive(domain, AFF_MIGRANT_POST, status, error);
    aff_exchange newcomers = {0};
    status = aff_newcomers_post(sim, &newcomers, status, error);

    /* Arrivals join their chains, which give the fields that the next tick will sense. */
    aff_fields_turn_over(domain);
    status = aff_workers_run(domain, AFF_BORDER_TILES, aff_settle_tile, sim, status, error);
    status = aff_halos_send(domain, status, error);
    status = aff_workers_run(domain, AFF_INNER_TILES | AFF_BACKWARDS, aff_settle_tile, sim, status, error);
    status = aff_halos_receive(domain, status, error);

    /* Evolving fields diffuse. */
    const double since = omp_get_wtime();
    status = aff_field_steps_take(domain, status, error);
    sim->workers->seconds[AFF_PHASE_FIELDS] += (omp_get_wtime() - since) * domain->team;

    aff_exchange_free(&newcomers);
    aff_workers_reset_packets(domain);
    return status;
}

static double seconds_so_far(const aff_sim *sim) {
    double seconds = 0;
    for (int phase = AFF_PHASE_FIELDS; phase <= AFF_PHASE_SUM; phase++)
        seconds += sim->seconds[phase];
    return seconds;
}

/* Phases get the workers' mean time too. What is left of the time since `origin` went on messages and
 * waiting. */
static void account(aff_sim *sim, double origin) {
    double busy = 0;
    for (int phase = AFF_PHASE_FIELDS; phase <= AFF_PHASE_SUM; phase++)
        for (int worker = 0; worker < sim->domain->threads; worker++) {
            sim->seconds[phase] += sim->workers[worker].seconds[phase] / sim->domain->team;
            busy += sim->workers[worker].seconds[phase];
            sim->workers[worker].seconds[phase] = 0;
        }
    sim->seconds[AFF_PHASE_EXCHANGE] += AFF_MAX(omp_get_wtime() - origin - seconds_so_far(sim), 0);
    aff_workers_choose_team(sim->domain, busy);
}

aff_status aff_sim_tick(aff_sim *sim, bool *stop, aff_error *error) {
    double since = omp_get_wtime();
    AFF_TRY(aff_growth_check_room(sim, error));
    AFF_TRY(aff_fields_prepare_wanted(sim->domain, error));
    aff_lap(&since, &sim->seconds[AFF_PHASE_SUM]);
    const aff_traffic before = sim->ranks->sent;
    AFF_TRY(aff_listing_begin(sim->domain, true, error));
    aff_lap(&since, &sim->seconds[AFF_PHASE_ADMIT]);

    const double origin = since - seconds_so_far(sim);
    sim->counters.tick++;
    AFF_TRY(aff_totals_add_up(sim, advance(sim, error), stop, error));
    AFF_TRY(end_stages(sim, error));
    account(sim, origin);
    sim->tick_traffic.messages += sim->ranks->sent.messages - before.messages;
    sim->tick_traffic.bytes += sim->ranks->sent.bytes - before.bytes;
    return aff_sim_rebalance_if_due(sim, error);
}

aff_status aff_sim_observe(aff_sim *sim, aff_moment last, aff_error *error) {
    aff_model_stop_at(&sim->model, last);
    aff_status status = aff_fields_prepare_wanted(sim->domain, error);
    if (status == AFF_OK)
        status = aff_listing_begin(sim->domain, false, error);
    if (status == AFF_OK) {
        status = aff_sensing_run(sim, status, error);
        status = aff_workers_run(sim->domain, AFF_AWAKE_TILES, aff_sense_tile, sim, status, error);
    }
    aff_model_stop_at(&sim->model, AFF_TO_GUIDE);
    AFF_TRY(aff_ranks_agree(sim->ranks, status, error));
    return aff_totals_report_fault(sim, error);
}
