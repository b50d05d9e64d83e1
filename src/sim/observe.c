#include "sim/observe.h"

#include "domain/exact_sum.h"
#include "domain/fields.h"
#include "sim/totals.h"
#include "tile/binder.h"

#include <math.h>
#include <stdlib.h>

typedef struct aff_observer {
    const aff_formula_state *state;
    aff_exact_kernel *add;
    size_t population_count, count;
    bool needs_passes;      /* it reads more than the afflates' own state */
    aff_exact_sum totals[]; /* `count` for each worker: by column, and then by population */
} aff_observer;

static void add_terms(aff_observer *self, const aff_subjects *batch, aff_fault *fault) {
    const aff_program *program = self->state->formulas->observe;
    const aff_afflates *afflates = &batch->tile->afflates;
    const float *const *outputs = aff_formula_run(self->state, program, batch);
    aff_exact_sum *totals = self->totals + self->count * (size_t)batch->worker;
    for (size_t i = 0; i < program->output_count; i++, totals += self->population_count) {
        if (self->add(outputs[i], afflates->population + batch->first, (uint32_t)batch->count,
                      self->population_count, totals))
            continue;
        for (size_t lane = 0; lane < batch->count; lane++)
            if (!isfinite(outputs[i][lane]))
                aff_formula_fault(fault, &program->outputs[i], batch->tick, afflates->id[batch->first + lane],
                                  "", outputs[i][lane],
                                  aff_demand_finite(self->state->formulas, outputs[i][lane]));
    }
}

static void observe_batch(void *context, aff_batch *batch, aff_buffer *scratch) {
    (void)scratch;
    add_terms(context,
              &(aff_subjects){batch->count, batch->tick - 1, batch->worker, batch->tile, batch->first,
                              .lanes = batch->lanes},
              batch->fault);
}

static aff_status observe_tile(void *context, size_t index, aff_worker *worker, aff_error *error) {
    (void)error;
    const aff_sim *sim = context;
    const aff_tile *tile = &sim->domain->tiles[index];
    for (aff_slot first = 0; first < tile->count; first += AFF_BATCH)
        add_terms(sim->observer,
                  &(aff_subjects){AFF_MIN(tile->count - first, AFF_BATCH), sim->domain->tick, worker->number,
                                  .tile = tile, .first = first},
                  &worker->fault);
    return AFF_OK;
}

/* Planning other passes would end the neighbour lists. */
static aff_status add_all_terms(aff_sim *sim, aff_error *error) {
    if (!sim->observer->needs_passes) {
        AFF_TRY(aff_workers_run(sim->domain, AFF_AWAKE_TILES, observe_tile, sim, AFF_OK, error));
        return aff_fields_report_fault(sim->domain, error);
    }
    aff_model_pause(&sim->model, sim->observer, false);
    const aff_status status = aff_sim_observe(sim, AFF_TO_MEASURE, error);
    aff_model_pause(&sim->model, sim->observer, true);
    return status;
}

aff_status aff_observer_join(aff_model *model, const aff_settings *settings, aff_observer **observer,
                             aff_error *error) {
    const aff_program *program = settings->formulas ? settings->formulas->observe : NULL;
    if (!program)
        return AFF_OK;
    const aff_formula_state *state = model->formula_state;
    const size_t count = program->output_count * settings->population_count;
    aff_observer *self = *observer = aff_model_own(
        model, malloc(sizeof *self + count * (size_t)state->worker_count * sizeof *self->totals));
    if (!self)
        return aff_out_of_memory(error, "statistics");
    *self =
        (aff_observer){state, aff_exact_kernel_for(model->path), settings->population_count, count, false};
    aff_use uses[AFF_FORMULA_MAX_INPUTS];
    for (size_t i = 0; i < program->input_count; i++) {
        uses[i] = aff_formula_use(state, program->inputs[i]);
        self->needs_passes |=
            uses[i].kind != AFF_READS_COLUMN || !model->layout.columns[uses[i].index].is_state;
    }
    return aff_model_add_stage(model,
                               (aff_stage){AFF_TO_MEASURE, uses, program->input_count, .is_paused = true,
                                           .context = self, .name = "[observe]", .apply = observe_batch},
                               error);
}

static void take_means(const aff_exact_sum *totals, size_t columns, size_t population_count, double *means) {
    for (size_t column = 0; column < columns; column++) {
        aff_exact_sum all = {0};
        for (size_t population = 0; population < population_count; population++, totals++) {
            means[population * columns + column] = aff_exact_sum_mean(totals);
            aff_exact_sum_merge(&all, totals);
        }
        means[population_count * columns + column] = aff_exact_sum_mean(&all);
    }
}

aff_status aff_sim_observed_means(aff_sim *sim, aff_buffer *means, aff_error *error) {
    aff_observer *self = sim->observer;
    const size_t columns = self->state->formulas->observe->output_count,
                 all = self->count * (size_t)self->state->worker_count;
    const bool has_room = aff_buffer_scratch(means, (self->count + columns) * sizeof(double));
    AFF_TRY(aff_all_have_room(sim->ranks, has_room, "statistics", error));
    memset(self->totals, 0, all * sizeof *self->totals);
    AFF_TRY(add_all_terms(sim, error));
    for (size_t i = self->count; i < all; i++)
        aff_exact_sum_merge(&self->totals[i % self->count], &self->totals[i]);
    aff_ranks_sum(sim->ranks, (uint64_t *)self->totals, self->count * AFF_EXACT_WORDS);
    take_means(self->totals, columns, self->population_count, (double *)means->bytes);
    return AFF_OK;
}

aff_status aff_sim_statistics(aff_sim *sim, aff_statistics *statistics, aff_error *error) {
    statistics->observed = (aff_buffer){0};
    AFF_TRY(aff_domain_statistics(sim->domain, &sim->counters, sim->settings->population_count, statistics,
                                  error));
    statistics->globals = aff_globals_values(sim->globals);
    if (sim->observer)
        AFF_TRY(aff_sim_observed_means(sim, &statistics->observed, error));
    return sim->counters.tick == 0 ? aff_totals_check_sizes(sim, error) : AFF_OK;
}
