#include "sim/globals.h"

#include "core/aligned.h"
#include "domain/exact_sum.h"
#include "domain/faults.h"
#include "domain/workers.h"
#include "store/loader.h"
#include "tile/binder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PATH_NAMES AFF_PATH_HEADER "/globals/names"
#define PATH_VALUES AFF_PATH_HEADER "/globals/values"
#define PATH_BEFORE AFF_PATH_HEADER "/globals/before"

enum { MOST_COLUMNS = 3 * AFF_FORMULA_MAX_GLOBALS, INFINITE_BITS = 0x7f800000 };

_Static_assert(AFF_MOST_CARRIED_WORDS + 1 + AFF_FORMULA_MAX_REDUCTIONS * AFF_EXACT_WORDS <
                   AFF_MOST_JOINT_WORDS,
               "one all-reduce holds them all");

/* What some afflates have given. Start with {0}. */
typedef struct share {
    _Alignas(AFF_CACHE_LINE) aff_fault fault;
    aff_exact_sum sums[AFF_FORMULA_MAX_REDUCTIONS];
    uint64_t extremes[AFF_FORMULA_MAX_REDUCTIONS]; /* the highest of height_of */
} share;

struct aff_globals {
    const aff_formula_state *state;
    aff_exact_kernel *add_exactly;
    int places[AFF_FORMULA_MAX_REDUCTIONS]; /* of each reduction, among the sums or the extremes */
    int sum_count, extreme_count;
    bool has_fault; /* on any rank */
    double given[AFF_GIVEN_NUMBERS], values[MOST_COLUMNS], before[MOST_COLUMNS];
    char *names;
    size_t name_width;
    share all, shares[]; /* on all ranks, and each worker's */
};

static bool is_extreme(aff_reduction kind) {
    return kind == AFF_REDUCE_TO_LEAST || kind == AFF_REDUCE_TO_MOST;
}

/* Numbers the floats upwards from 0 at minus infinity, so that even the two zeros have an order. NaNs come
 * after infinity. */
static uint32_t height_of(uint32_t bits) {
    return bits >> 31 ? INFINITE_BITS - (bits & INT32_MAX) : INFINITE_BITS + 1 + bits;
}

static double value_at(uint64_t height) {
    const uint32_t bits =
        (uint32_t)(height > INFINITE_BITS ? height - INFINITE_BITS - 1 : (INFINITE_BITS - height) | 1U << 31);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The least is the highest with the signs turned. False if a term is NaN. */
static bool raise_extreme(const float *terms, uint32_t count, bool is_least, uint64_t *extreme) {
    const uint32_t turn = (uint32_t)is_least << 31;
    uint32_t highest = 0;
#pragma omp simd reduction(max : highest)
    for (uint32_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &terms[i], sizeof bits);
        const uint32_t height = height_of(bits ^ turn);
        highest = AFF_MAX(highest, height);
    }
    *extreme = AFF_MAX(*extreme, highest);
    return highest <= height_of(INFINITE_BITS);
}

static void add_batch(const aff_globals *self, const aff_subjects *batch, share *own) {
    const aff_formulas *formulas = self->state->formulas;
    const float *const *terms = aff_formula_run(self->state, formulas->global_terms, batch);
    const aff_afflates *afflates = &batch->tile->afflates;
    const uint32_t count = (uint32_t)batch->count;
    for (int i = 0; i < formulas->reduction_count; i++) {
        const aff_reduction kind = formulas->reductions[i];
        const int place = self->places[i];
        if (is_extreme(kind)
                ? raise_extreme(terms[i], count, kind == AFF_REDUCE_TO_LEAST, &own->extremes[place])
                : self->add_exactly(terms[i], afflates->population + batch->first, count, 1,
                                    &own->sums[place]))
            continue;
        for (uint32_t lane = 0; lane < count; lane++)
            if (is_extreme(kind) ? isnan(terms[i][lane]) : !isfinite(terms[i][lane]))
                aff_formula_fault(&own->fault, &formulas->global_terms->outputs[i], batch->tick,
                                  afflates->id[batch->first + lane], "a term of ", terms[i][lane],
                                  is_extreme(kind) ? "it must be a number" : "it must be finite");
    }
    for (size_t i = (size_t)formulas->reduction_count; i < formulas->global_terms->output_count; i++) {
        aff_exact_sum *sum = &own->sums[self->places[formulas->global_terms->outputs[i].index]];
        self->add_exactly(terms[i], afflates->population + batch->first, count, 1, sum);
        sum->count -= count;
    }
}

void aff_globals_add_tile(aff_globals *globals, const aff_tile *tile, uint64_t tick, int worker) {
    if (!globals || !globals->state->formulas->global_terms)
        return;
    for (aff_slot first = 0; first < tile->count; first += AFF_BATCH)
        add_batch(globals,
                  &(aff_subjects){AFF_MIN(tile->count - first, AFF_BATCH), tick, worker, .tile = tile,
                                  .first = first},
                  &globals->shares[worker]);
}

/* Leaves the workers' shares empty. */
static void gather_shares(aff_globals *self) {
    share *all = &self->all;
    memset(all->sums, 0, (size_t)self->sum_count * sizeof *all->sums);
    memset(all->extremes, 0, sizeof all->extremes);
    for (share *own = self->shares; own < self->shares + self->state->worker_count; own++) {
        aff_fault_merge(&all->fault, &own->fault);
        for (int i = 0; i < self->sum_count; i++) {
            aff_exact_sum_merge(&all->sums[i], &own->sums[i]);
            own->sums[i] = (aff_exact_sum){0};
        }
        for (int i = 0; i < self->extreme_count; i++) {
            all->extremes[i] = AFF_MAX(all->extremes[i], own->extremes[i]);
            own->extremes[i] = 0;
        }
    }
}

void aff_globals_reduce_with(aff_globals *globals, const aff_ranks *ranks, uint64_t *words, size_t count) {
    if (!globals) {
        aff_ranks_sum(ranks, words, count);
        return;
    }
    gather_shares(globals);
    share *all = &globals->all;
    uint64_t faults = all->fault.error.status != AFF_OK;
    const aff_words sums[] = {
        {words, count}, {&faults, 1}, {(uint64_t *)all->sums, (size_t)globals->sum_count * AFF_EXACT_WORDS}};
    aff_ranks_sum_and_max(ranks, sums, AFF_COUNT_OF(sums),
                          (aff_words){all->extremes, (size_t)globals->extreme_count});
    globals->has_fault = faults > 0;
}

static double result_of(const aff_globals *self, int reduction) {
    const int place = self->places[reduction];
    switch (self->state->formulas->reductions[reduction]) {
    case AFF_REDUCE_TO_TOTAL:
        return aff_exact_sum_value(&self->all.sums[place]);
    case AFF_REDUCE_TO_MEAN:
        return aff_exact_sum_mean(&self->all.sums[place]);
    case AFF_REDUCE_TO_LEAST:
        return -value_at(self->all.extremes[place]);
    default:
        return value_at(self->all.extremes[place]);
    }
}

aff_status aff_globals_update(aff_globals *globals, const aff_ranks *ranks, uint64_t tick, aff_error *error) {
    if (!globals)
        return AFF_OK;
    if (globals->has_fault)
        return aff_fault_agree(ranks, &globals->all.fault, error);
    const aff_formula_state *state = globals->state;
    const aff_formulas *formulas = state->formulas;
    for (int i = 0; i < formulas->global_count; i++)
        globals->given[formulas->globals[i].before] = globals->before[i] = globals->values[i];
    for (int i = 0; i < formulas->reduction_count; i++)
        globals->given[AFF_GIVEN_REDUCTIONS + i] = result_of(globals, i);
    for (int worker = 0; worker < state->worker_count; worker++)
        aff_evaluator_give(state->workers[worker].evaluator, globals->given);
    const aff_evaluator *evaluator = aff_formula_evaluator(state, 0, tick);
    for (int i = 0; i < formulas->global_count; i++) {
        const aff_formula_global *global = &formulas->globals[i];
        const double value = aff_evaluator_value(evaluator, global->line, global->axis);
        globals->values[i] = isnan(value) ? (double)NAN : value; /* its sign depends on the processor */
        if (global == formulas->finished && isnan(value))
            return aff_fail(error, AFF_FAILED,
                            "%s:%zu: at tick %" PRIu64 ", finished is nan, but it must be true or false",
                            global->line->file, global->line->line, tick);
    }
    return AFF_OK;
}

const double *aff_globals_values(const aff_globals *globals) {
    return globals ? globals->values : NULL;
}

bool aff_globals_are_finished(const aff_globals *globals) {
    const aff_formulas *formulas = globals ? globals->state->formulas : NULL;
    return formulas && formulas->finished && globals->values[formulas->finished - formulas->globals] != 0;
}

size_t aff_globals_attach(const aff_globals *globals, aff_attachment attachments[AFF_GLOBAL_ATTACHMENTS]) {
    if (!globals)
        return 0;
    const uint64_t rows = (uint64_t)globals->state->formulas->global_count;
    attachments[0] =
        (aff_attachment){PATH_NAMES, AFF_ITEM_STRINGS, rows, globals->name_width, globals->names};
    attachments[1] = (aff_attachment){PATH_VALUES, AFF_ITEM_F64, rows, 0, globals->values};
    attachments[2] = (aff_attachment){PATH_BEFORE, AFF_ITEM_F64, rows, 0, globals->before};
    return AFF_GLOBAL_ATTACHMENTS;
}

/* The snapshot's own tick is worked out again, since a branch may have other formulas or more afflates. */
static aff_status read_before(aff_globals *self, aff_snapshot *snapshot, aff_buffer storage[2],
                              aff_error *error) {
    aff_attachment names, before;
    AFF_TRY(aff_snapshot_read_attachment(snapshot, PATH_NAMES, &names, &storage[0], error));
    AFF_TRY(aff_snapshot_read_attachment(snapshot, PATH_BEFORE, &before, &storage[1], error));
    if (names.item != AFF_ITEM_STRINGS || before.item != AFF_ITEM_F64 || before.rows != names.rows ||
        before.width)
        return aff_fail(error, AFF_BAD_INPUT, "%s: " PATH_BEFORE " has the wrong type or shape",
                        snapshot->path);
    const aff_formulas *formulas = self->state->formulas;
    for (int i = 0; i < formulas->global_count; i++)
        for (size_t row = 0; row < names.rows; row++) {
            const char *name = formulas->globals[i].name;
            if (strlen(name) <= names.width &&
                strncmp(name, (const char *)names.values + row * names.width, names.width) == 0)
                self->values[i] = ((const double *)before.values)[row];
        }
    return AFF_OK;
}

static aff_status make(const aff_domain *domain, aff_globals **made, aff_error *error) {
    const aff_formula_state *state = domain->model->formula_state;
    const aff_formulas *formulas = state->formulas;
    const size_t size = sizeof(aff_globals) + (size_t)state->worker_count * sizeof(share);
    aff_globals *self = *made = aff_aligned_zeros(size);
    if (!self)
        return aff_out_of_memory(error, "the globals");
    self->state = state;
    self->add_exactly = aff_exact_kernel_for(domain->path);
    for (int i = 0; i < formulas->reduction_count; i++)
        self->places[i] = is_extreme(formulas->reductions[i]) ? self->extreme_count++ : self->sum_count++;
    self->name_width = 1;
    for (int i = 0; i < formulas->global_count; i++)
        self->name_width = AFF_MAX(self->name_width, strlen(formulas->globals[i].name));
    self->names = calloc(MOST_COLUMNS, self->name_width);
    for (int i = 0; self->names && i < formulas->global_count; i++)
        strncpy(self->names + (size_t)i * self->name_width, formulas->globals[i].name, self->name_width);
    return self->names ? AFF_OK : aff_out_of_memory(error, "the globals");
}

typedef struct first_sweep {
    aff_globals *globals;
    const aff_domain *domain;
} first_sweep;

static aff_status add_first_terms(void *context, size_t index, aff_worker *worker, aff_error *error) {
    (void)error;
    const first_sweep *sweep = context;
    aff_globals_add_tile(sweep->globals, &sweep->domain->tiles[index], sweep->domain->tick, worker->number);
    return AFF_OK;
}

static aff_status work_out(aff_globals *globals, const aff_domain *domain, aff_error *error) {
    AFF_TRY(aff_workers_run(domain, AFF_AWAKE_TILES, add_first_terms, &(first_sweep){globals, domain}, AFF_OK,
                            error));
    aff_globals_reduce_with(globals, domain->ranks, &(uint64_t){0}, 0);
    return aff_globals_update(globals, domain->ranks, domain->tick, error);
}

aff_status aff_globals_renew(const aff_domain *domain, const aff_globals *earlier, aff_globals **globals,
                             aff_error *error) {
    if (!earlier)
        return AFF_OK;
    if (!*globals)
        AFF_TRY(aff_ranks_agree(domain->ranks, make(domain, globals, error), error));
    memcpy((*globals)->values, earlier->before, sizeof earlier->before);
    return work_out(*globals, domain, error);
}

aff_status aff_globals_create(const aff_domain *domain, aff_snapshot *earlier, aff_globals **globals,
                              aff_error *error) {
    const aff_formula_state *state = domain->model->formula_state;
    if (!state || state->formulas->global_count == 0)
        return AFF_OK;
    AFF_TRY(aff_ranks_agree(domain->ranks, make(domain, globals, error), error));
    if (earlier && aff_snapshot_has_attachment(earlier, PATH_NAMES)) {
        aff_buffer storage[2] = {{0}};
        const aff_status status = read_before(*globals, earlier, storage, error);
        aff_buffer_free(&storage[0]);
        aff_buffer_free(&storage[1]);
        AFF_TRY(aff_snapshot_agree(domain->ranks, earlier, status, error));
    }
    return work_out(*globals, domain, error);
}

void aff_globals_destroy(aff_globals *globals) {
    if (!globals)
        return;
    gather_shares(globals);
    aff_error_clear(&globals->all.fault.error);
    free(globals->names);
    free(globals);
}
