/* Building a simulation, at tick 0 from its settings, or at a later tick from run.start or a checkpoint. */
#include "ambient/background.h"
#include "ambient/even_gas.h"
#include "ambient/for_formulas.h"
#include "ambient/interpolated.h"
#include "ambient/neighbours.h"
#include "ambient/population_density.h"
#include "ambient/smoothed.h"
#include "ambient/sums.h"
#include "config/config.h"
#include "core/aligned.h"
#include "domain/create.h"
#include "domain/fields.h"
#include "domain/hand_over.h"
#include "domain/memory.h"
#include "mesh/felt_fields.h"
#include "mesh/formula_fields.h"
#include "mesh/sight_field.h"
#include "motion/bonded.h"
#include "motion/walls.h"
#include "pairs/formula_pairs.h"
#include "population/emitters.h"
#include "population/free_places.h"
#include "population/populate.h"
#include "rules/attributes.h"
#include "rules/formula_rule.h"
#include "rules/plugin_batch.h"
#include "rules/steering.h"
#include "sim/field_files.h"
#include "sim/graph.h"
#include "sim/idle_keys.h"
#include "sim/observe.h"
#include "sim/rebalance.h"
#include "sim/save.h"
#include "sim/sensing.h"
#include "sim/walls.h"
#include "sim/worker_state.h"
#include "store/loader.h"
#include "tile/bond_columns.h"
#include "tile/common_columns.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

/* A part may use the columns and fields of those before it. Attributes, walls and bonds come before these. */
static aff_model_part *const parts[] = {
    aff_sight_field_join,
    aff_sums_join,
    aff_background_join,
    aff_even_gas_join,
    aff_smoothed_join,
    aff_population_density_join,
    aff_neighbours_join,
    aff_interpolated_join,
    aff_steering_join,
    aff_formula_pairs_join,
    aff_formula_fields_join,
    aff_felt_fields_join,
    aff_ambient_for_formulas_join,
    aff_formula_rule_join,
    aff_step_join,
    aff_walls_join,
    aff_bonded_join,
    aff_sight_depth_join,
};

void aff_sim_destroy(aff_sim *sim) {
    if (!sim)
        return;
    for (int worker = 0; sim->workers && worker < sim->domain->threads; worker++)
        aff_mover_free(&sim->workers[worker].mover);
    free(sim->workers);
    for (int total = 0; total < sim->model.total_count; total++)
        free(sim->totals[total]);
    aff_globals_destroy(sim->globals);
    aff_emitters_destroy(sim->emitters);
    aff_field_frames_close(sim->frames);
    aff_domain_destroy(sim->domain);
    aff_model_free(&sim->model);
    aff_sim_graph_close(sim->graph);
    aff_plugin_unload(sim->plugin);
    free(sim);
}

static aff_status load_plugin(aff_sim *sim, aff_error *error) {
    AFF_TRY(aff_ranks_agree(sim->ranks, aff_plugin_load(sim->settings, &sim->plugin, error), error));
    if (!aff_ranks_differ(sim->ranks, aff_plugin_fingerprint(sim->plugin)))
        return AFF_OK;
    return aff_fail(error, AFF_BAD_INPUT, "%s: the plug-in is not the same file on every node",
                    sim->settings->plugin);
}

/* What checking and creating a new run share. Start with {0}. */
typedef struct new_run {
    aff_start start;
    aff_populate_input input;
    uint64_t counts[AFF_MAX_POPULATIONS];
} new_run;

/* Counting a run's afflates takes these, and its bonds take the counts. */
static aff_status join_first_parts(aff_sim *sim, aff_error *error) {
    sim->model.dt = sim->settings->units.dt;
    AFF_TRY(aff_attributes_join(&sim->model, sim->settings, error));
    return aff_sim_walls_join(&sim->model, sim->settings, error);
}

static aff_status gather_bonds(aff_sim *sim, new_run *run, aff_error *error) {
    const aff_settings *settings = sim->settings;
    aff_start *start = settings->start ? &run->start : NULL;
    run->input = (aff_populate_input){sim->ranks, settings, &sim->model, start, NULL};
    aff_bond_sources sources = {sim->ranks, settings, &sim->model.layout, start, settings->bonds_file != NULL,
                                NULL};
    if (start && sources.has_table)
        AFF_TRY(aff_bonds_file_is_another(settings, start, &sources.has_table, error));
    if (aff_bonds_may_be_listed(sim->ranks, settings)) {
        AFF_TRY(aff_populate_count(&run->input, run->counts, error));
        sources.counts = run->counts;
    }
    return aff_bonds_gather(&sources, &run->input.bonds, error);
}

static aff_status join_parts(aff_sim *sim, const aff_bond_columns *bonds, aff_error *error) {
    if (bonds->most > 0)
        AFF_TRY(aff_bond_columns_add(&sim->model, bonds, error));
    for (size_t i = 0; i < AFF_COUNT_OF(parts); i++)
        AFF_TRY(parts[i](&sim->model, sim->settings, error));
    sim->model.pointer = aff_moves_without_headings(sim->settings) ? sim->model.layout.velocity : 0;
    AFF_TRY(aff_sim_graph_check_walls(sim->graph, &sim->model, &sim->settings->space, error));
    AFF_TRY(aff_plugin_join(&sim->model, sim->plugin, error));
    AFF_TRY(aff_observer_join(&sim->model, sim->settings, &sim->observer, error));
    AFF_TRY(aff_logs_join(&sim->model, sim->settings, &sim->logs, error));
    if (sim->settings->extra_part)
        AFF_TRY(sim->settings->extra_part(&sim->model, sim->settings, error));
    return aff_common_columns_join(&sim->model, sim->settings, error);
}

/* A snapshot with no remainder had only long steps under its own rules, unless its version had none at all.
 */
static bool inherits_short_steps(const aff_settings *settings, const aff_snapshot *earlier) {
    if (!settings->start || aff_layout_find(&earlier->layout, AFF_REMAINDER_PREFIX "position/x") >= 0)
        return settings->start;
    AFF_SCOPED(aff_config_free) aff_settings before = {0};
    const bool stay_long =
        earlier->version > 1 &&
        aff_config_parse_stored(earlier->path, earlier->configuration, &before, NULL) == AFF_OK &&
        aff_least_step(settings) >= aff_least_step(&before);
    return !stay_long;
}

/* `earlier` is the checkpoint or the start snapshot that the run goes on from, or NULL. */
static aff_status adopt_settings(aff_sim *sim, const aff_settings *settings, aff_snapshot *earlier,
                                 aff_error *error) {
    sim->configured = settings;
    sim->in_force = *settings;
    sim->settings = &sim->in_force;
    AFF_TRY(aff_seed_offset_find(sim->ranks, settings, earlier, &sim->inputs.seed_offset, error));
    sim->in_force.seed += sim->inputs.seed_offset;
    if (earlier) {
        sim->in_force.first_id = aff_counters_first_id(&earlier->counters);
        sim->in_force.inherits_short_steps = inherits_short_steps(settings, earlier);
    }
    return AFF_OK;
}

static aff_status allocate(aff_ranks *ranks, aff_sim **made, aff_error *error) {
    aff_sim *sim = *made = calloc(1, sizeof *sim);
    aff_status status = sim ? aff_model_init(&sim->model, error) : aff_out_of_memory(error, "the simulation");
    AFF_TRY(aff_ranks_agree(ranks, status, error));
    sim->ranks = ranks;
    return AFF_OK;
}

/* Opens what the rules need, and builds the model: for a new run, or else for a state that has `layout`. */
static aff_status build_model(aff_sim *sim, aff_snapshot *checkpoint, new_run *run, const aff_layout *layout,
                              aff_error *error) {
    aff_start *start = run && sim->settings->start ? &run->start : NULL;
    const aff_ranks *ranks = sim->ranks;
    AFF_TRY(load_plugin(sim, error));
    AFF_TRY(aff_sim_graph_open(ranks, sim->settings, checkpoint, &sim->model, omp_get_max_threads(),
                               &sim->graph, error));
    if (start)
        AFF_TRY(aff_sim_graph_continue(sim->graph, start, error));
    AFF_TRY(aff_ranks_agree(ranks, join_first_parts(sim, error), error));
    if (run)
        AFF_TRY(gather_bonds(sim, run, error));
    const aff_bond_columns bonds = run ? *aff_bonds_plan(run->input.bonds) : aff_bond_columns_find(layout);
    return aff_ranks_agree(ranks, join_parts(sim, &bonds, error), error);
}

/* For a checkpoint or else a new run. The caller destroys `*made`, on failure too. */
static aff_status begin(aff_ranks *ranks, const aff_settings *settings, aff_snapshot *checkpoint,
                        new_run *run, aff_sim **made, aff_error *error) {
    AFF_TRY(allocate(ranks, made, error));
    AFF_TRY(
        adopt_settings(*made, settings, run && settings->start ? &run->start.snapshot : checkpoint, error));
    return build_model(*made, checkpoint, run, run ? NULL : &checkpoint->layout, error);
}

/* Resumed afflates may have spread, but a job that fitted must not be refused its own checkpoint. */
static aff_status make_domain(aff_sim *sim, uint64_t afflates, bool is_resumed, aff_error *error) {
    aff_crowd crowd = aff_crowd_of_shapes(sim->settings, afflates);
    sim->crew = aff_crew_of(sim->ranks);
    AFF_TRY(aff_memory_check(sim->ranks, sim->settings, &sim->model, crowd, sim->crew, error));
    if (is_resumed)
        crowd = aff_crowd_everywhere(&sim->settings->space, afflates);
    const aff_grid grid = aff_tiling_at_start(sim->settings, &sim->model, crowd, sim->crew);
    AFF_TRY(aff_domain_create(sim->ranks, &grid, &sim->model, &sim->domain, error));
    sim->domain->expected = afflates;
    return AFF_OK;
}

static aff_status make_workers(aff_sim *sim, aff_error *error) {
    sim->workers = aff_aligned_zeros((size_t)sim->domain->threads * sizeof *sim->workers);
    if (!sim->workers)
        return aff_out_of_memory(error, "workers");
    AFF_TRY(aff_sensing_open(sim, error));
    return aff_emitters_create(sim->settings, &sim->emitters, error);
}

/* With the afflates in place, readies the first tick. */
static aff_status ready(aff_sim *sim, bool balances, aff_error *error) {
    aff_domain *domain = sim->domain;
    AFF_TRY(aff_ranks_agree(sim->ranks, make_workers(sim, error), error));
    if (balances && sim->settings->balance_every > 0)
        AFF_TRY(aff_sim_rebalance(sim, error));
    AFF_TRY(aff_ranks_agree(
        sim->ranks, aff_field_frames_load(sim->frames, domain, sim->counters.tick, AFF_OK, error), error));
    AFF_TRY(aff_fields_start(domain, sim->counters.tick, sim->counters.largest_weight, error));
    return aff_fields_prepare_wanted(domain, error);
}

static aff_status keep_if_whole(aff_status status, aff_sim **sim) {
    if (status != AFF_OK) {
        aff_sim_destroy(*sim);
        *sim = NULL;
    }
    return status;
}

static aff_status begin_new_run(aff_ranks *ranks, const aff_settings *settings, new_run *run, aff_sim **made,
                                aff_error *error) {
    *made = NULL;
    aff_start *start = settings->start ? &run->start : NULL;
    AFF_TRY(aff_inputs_check(ranks, settings, error));
    if (start)
        AFF_TRY(aff_start_open(start, ranks, settings, error));
    AFF_TRY(begin(ranks, settings, NULL, run, made, error));
    aff_sim *sim = *made;
    AFF_TRY(aff_field_frames_open(ranks, settings, &sim->model, start ? start->snapshot.counters.tick : 0,
                                  &sim->frames, error));
    return aff_populate_count(&run->input, run->counts, error);
}

static aff_status end_new_run(new_run *run, aff_status status) {
    if (status == AFF_OK && run->input.ranks->rank == 0)
        aff_warn_of_idle_keys(run->input.settings);
    aff_bonds_destroy(run->input.bonds);
    aff_start_close(&run->start);
    return status;
}

static aff_status check(aff_sim *sim, const new_run *run, aff_error *error) {
    AFF_TRY(aff_field_files_check(sim->ranks, sim->settings, &sim->model, run->input.start, error));
    return aff_populate(&run->input, run->counts, NULL, &sim->counters, error);
}

aff_status aff_sim_check(aff_ranks *ranks, const aff_settings *settings, uint64_t counts[AFF_MAX_POPULATIONS],
                         aff_sim **sim, aff_error *error) {
    new_run run = {0};
    aff_status status = begin_new_run(ranks, settings, &run, sim, error);
    memcpy(counts, run.counts, sizeof run.counts);
    return end_new_run(&run, status == AFF_OK ? check(*sim, &run, error) : status);
}

static aff_status create(aff_sim *sim, const new_run *run, aff_error *error) {
    const aff_settings *settings = sim->settings;
    aff_start *start = run->input.start;
    uint64_t afflates = 0;
    for (size_t i = 0; i < settings->population_count; i++)
        afflates += run->counts[i];
    AFF_TRY(make_domain(sim, afflates, false, error));
    AFF_TRY(aff_field_files_read(sim->domain, settings, start, error));
    AFF_TRY(aff_populate(&run->input, run->counts, sim->domain, &sim->counters, error));
    if (start && aff_sim_graph_check_riders(sim->graph, sim->domain, settings->start, error) != AFF_OK)
        return aff_fail(error, AFF_BAD_INPUT,
                        "run.start: %s, or no population's 'to' or demand has its destination any more",
                        aff_error_message(error));
    aff_fingerprints_take(sim->ranks, settings, start, &sim->inputs);
    AFF_TRY(ready(sim, true, error));
    const aff_status status =
        aff_globals_create(sim->domain, start ? &start->snapshot : NULL, &sim->globals, error);
    return start ? aff_start_blame(start, status, error) : status;
}

aff_status aff_sim_create(aff_ranks *ranks, const aff_settings *settings, aff_sim **sim, aff_error *error) {
    new_run run = {0};
    aff_status status = begin_new_run(ranks, settings, &run, sim, error);
    return keep_if_whole(end_new_run(&run, status == AFF_OK ? create(*sim, &run, error) : status), sim);
}

static aff_status check_same_physics(const aff_snapshot *checkpoint, const aff_settings *settings,
                                     aff_error *error) {
    AFF_SCOPED(aff_config_free) aff_settings before = {0};
    AFF_TRY(aff_config_parse_stored(checkpoint->path, checkpoint->configuration, &before, error));
    AFF_TRY(aff_config_check_same_physics(&before, settings, error));
    const aff_formulas *formulas = settings->formulas;
    for (size_t i = 0;
         checkpoint->version == 1 && formulas && formulas->velocity && i < settings->population_count; i++)
        if (!settings->plugin && !aff_population_rides(&settings->populations[i]) &&
            !aff_program_moves(formulas->rules[i]))
            return aff_fail(error, AFF_BAD_INPUT,
                            "cannot resume: the attribute 'velocity' would now move population '%s'; add "
                            "'step = step' to its rule, and give %s as run.start",
                            settings->populations[i].name, checkpoint->path);
    return AFF_OK;
}

/* A fixed field that a kernel starts is made again. */
static bool is_stored_state(const aff_region_field *field) {
    return aff_field_is_kept(field) && !(field->kind == AFF_FIXED && field->start);
}

static aff_status restore(aff_ranks *ranks, const aff_settings *settings, aff_snapshot *checkpoint,
                          aff_sim **made, aff_error *error) {
    AFF_TRY(aff_ranks_agree(ranks, check_same_physics(checkpoint, settings, error), error));
    AFF_TRY(begin(ranks, settings, checkpoint, NULL, made, error));
    aff_sim *sim = *made;
    AFF_TRY(aff_snapshot_agree(ranks, checkpoint, aff_sim_check_plugin(sim, checkpoint, error), error));
    AFF_TRY(aff_fingerprints_check(ranks, settings, checkpoint, &sim->inputs, error));
    if (sim->logs)
        AFF_TRY(aff_snapshot_agree(
            ranks, checkpoint,
            ranks->rank == 0 ? aff_logs_read_counts(checkpoint, aff_logs_counts(sim->logs), error) : AFF_OK,
            error));
    sim->counters = checkpoint->counters;
    AFF_TRY(aff_field_frames_open(ranks, settings, &sim->model, sim->counters.tick, &sim->frames, error));
    AFF_TRY(make_domain(sim, sim->counters.afflates, true, error));
    AFF_TRY(aff_snapshot_load(checkpoint, sim->domain, error));
    for (int field = 0; field < sim->model.field_count; field++)
        if (is_stored_state(&sim->model.fields[field]))
            AFF_TRY(aff_snapshot_load_field(checkpoint, sim->domain, field, error));
    aff_status status = aff_sim_graph_check_riders(sim->graph, sim->domain, checkpoint->path, error);
    checkpoint->damaged = status != AFF_OK;
    AFF_TRY(status);
    AFF_TRY(ready(sim, true, error));
    return aff_globals_create(sim->domain, checkpoint, &sim->globals, error);
}

aff_status aff_sim_restore(aff_ranks *ranks, const aff_settings *settings, const char *path, aff_sim **sim,
                           bool *damaged, aff_error *error) {
    *sim = NULL;
    aff_snapshot checkpoint;
    aff_status status = aff_snapshot_open_together(ranks, &checkpoint, path, error);
    if (status == AFF_OK)
        status = restore(ranks, settings, &checkpoint, sim, error);
    *damaged = checkpoint.damaged;
    aff_snapshot_close(&checkpoint);
    return keep_if_whole(status, sim);
}

/* An emitter may be new, or have other weights or another shape. */
static aff_status admit_emitters(aff_sim *sim, aff_error *error) {
    const aff_settings *settings = sim->settings;
    for (size_t i = 0; i < settings->population_count; i++) {
        if (settings->populations[i].rate == 0)
            continue;
        const aff_maker maker = aff_maker_make(settings, i);
        AFF_TRY(aff_free_shape_check(sim->model.walls, &maker, error));
        sim->counters.largest_weight =
            AFF_MAX(sim->counters.largest_weight, (float)maker.population->weight.high);
    }
    return aff_populate_bound_weights(settings, &sim->counters, error);
}

static aff_status reform(aff_sim *sim, aff_sim *old, bool has_slow_afflates, aff_error *error) {
    aff_settings *settings = &sim->in_force;
    sim->settings = settings;
    settings->seed = old->settings->seed;
    settings->first_id = old->settings->first_id;
    settings->ticks = old->counters.tick; /* so that no later frames are checked again */
    settings->inherits_short_steps = has_slow_afflates ||
                                     old->model.layout.columns[AFF_COLUMN_POSITION].remainder ||
                                     aff_least_step(settings) < aff_least_step(old->settings);
    sim->inputs = old->inputs;
    sim->counters = old->counters;
    sim->crew = old->crew;
    sim->growth = old->growth;
    sim->occupied = old->occupied;
    sim->occupied_when_balanced = old->occupied_when_balanced;
    AFF_TRY(build_model(sim, NULL, NULL, &old->model.layout, error));
    AFF_TRY(admit_emitters(sim, error));
    aff_sim_graph_take_traffic(sim->graph, old->graph);
    AFF_TRY(
        aff_field_frames_open(sim->ranks, settings, &sim->model, sim->counters.tick, &sim->frames, error));
    AFF_TRY(aff_hand_over_begin(old->domain, &sim->model, &sim->domain, error));
    AFF_TRY(ready(sim, false, error));
    return aff_globals_renew(sim->domain, old->globals, &sim->globals, error);
}

aff_status aff_sim_reform(aff_sim **sim, const aff_settings *settings, bool has_slow_afflates,
                          aff_error *error) {
    aff_sim *old = *sim, *made = NULL;
    aff_status status = allocate(old->ranks, &made, error);
    if (status == AFF_OK) {
        made->configured = settings;
        made->in_force = *settings;
        status = reform(made, old, has_slow_afflates, error);
        aff_hand_over_end(old->domain, made->domain, status == AFF_OK);
    }
    *sim = status == AFF_OK ? made : old;
    aff_sim_destroy(status == AFF_OK ? old : made);
    return status;
}
