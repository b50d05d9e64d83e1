#include "mesh/formula_fields.h"

#include "core/text.h"
#include "mesh/deposit.h"
#include "mesh/evolving.h"
#include "tile/binder.h"

#include <math.h>

/* Terms are added up in these units, and their sizes may add up to MOST_SIZE. Rounding gets a little more. */
#define UNIT 0x1p-27F
#define MOST_SIZE 0x1p22F
#define MOST_UNITS ((int64_t)(MOST_SIZE * (1 + 0x1p-10) / UNIT))

typedef struct formula_sum {
    const aff_formula_state *state;
    const aff_program *program;
} formula_sum;

/* Returns the largest size among the terms, or a NaN if there is one. */
static float evaluate_terms(const aff_field_work *work, float *terms) {
    const formula_sum *self = work->field->context;
    const aff_tile *tile = work->tile;
    for (aff_slot first = 0; first < tile->count; first += AFF_BATCH) {
        const aff_subjects batch = {AFF_MIN(tile->count - first, AFF_BATCH), work->tick, work->worker,
                                    .tile = tile, .first = first};
        memcpy(terms + first, aff_formula_run(self->state, self->program, &batch)[0],
               batch.count * sizeof *terms);
    }
    /* Sizes are in the order of their bits, with NaNs last. */
    int32_t largest_bits = 0;
#pragma omp simd reduction(max : largest_bits)
    for (size_t slot = 0; slot < tile->count; slot++) {
        int32_t bits;
        memcpy(&bits, &terms[slot], sizeof bits);
        largest_bits = AFF_MAX(largest_bits, bits & INT32_MAX);
    }
    float largest;
    memcpy(&largest, &largest_bits, sizeof largest);
    return largest;
}

/* Notes the terms that cannot be added up, and replaces them by 0. */
static void check_chain(const aff_field_work *work, uint32_t region, float *terms) {
    const formula_sum *self = work->field->context;
    const aff_linklist *links = &work->tile->links;
    const aff_id *ids = work->tile->afflates.id;
    int64_t units = 0;
    aff_link largest = links->region_begin[region];
    for (aff_link slot = largest; slot >= 0; slot = links->link_next[slot]) {
        if (!isfinite(terms[slot])) {
            aff_formula_fault(work->fault, self->program->outputs, work->tick, ids[slot], "a term of ",
                              terms[slot], "it must be finite");
            terms[slot] = 0;
        }
        const float size = fabsf(terms[slot]);
        if (size > fabsf(terms[largest]) || (size == fabsf(terms[largest]) && ids[slot] < ids[largest]))
            largest = slot;
        if (units <= MOST_UNITS)
            units += llrintf(fminf(size, 2 * MOST_SIZE) / UNIT);
    }
    if (units <= MOST_UNITS)
        return;
    aff_formula_fault(work->fault, self->program->outputs, work->tick, ids[largest], "a term of ",
                      terms[largest], "the sizes of a region's terms may add up to at most 4194304");
    for (aff_link slot = links->region_begin[region]; slot >= 0; slot = links->link_next[slot])
        terms[slot] = 0;
}

static aff_status sum_terms(const aff_field_work *work, aff_error *error) {
    const aff_tile *tile = work->tile;
    float *terms = aff_buffer_scratch(work->scratch, (tile->count + 1) * sizeof *terms);
    if (!terms)
        return aff_out_of_memory(error, "the fields");
    const float largest = evaluate_terms(work, terms);
    const bool are_all_safe = largest * (float)tile->count <= MOST_SIZE;
    for (uint32_t region = 0; !are_all_safe && region < tile->links.regions; region++)
        if (!(largest * (float)tile->links.region_count[region] <= MOST_SIZE))
            check_chain(work, region, terms);
    aff_deposit_add_up(work, terms, UNIT);
    return AFF_OK;
}

static aff_status add_sum(aff_model *model, const aff_settings *settings, const aff_formula_field *field,
                          const char *name, aff_error *error) {
    const formula_sum parts = {model->formula_state, field->sum};
    const aff_region_field sum = {.name = "sum of a formula",
                                  .components = 1,
                                  .compute = sum_terms,
                                  .context = aff_model_copy(model, &parts, sizeof parts)};
    if (!sum.context)
        return aff_out_of_memory(error, "the fields");
    AFF_TRY(aff_deposit_add_field(model, settings, sum, UNIT, error));
    return aff_deposit_add_smoothed(model, settings, name, field->name, error);
}

/* Rows are named as their sections, so that a user's name hides none of the engine's. */
#define ROW_PREFIX "field."

int aff_formula_field_index(const aff_model *model, const aff_formula_field *field) {
    for (int index = 0; index < model->field_count; index++) {
        const char *name = aff_after(model->fields[index].name, ROW_PREFIX);
        if (name && strcmp(name, field->name) == 0)
            return index;
    }
    return -1;
}

aff_status aff_formula_fields_join(aff_model *model, const aff_settings *settings, aff_error *error) {
    const aff_formulas *formulas = settings->formulas;
    if (!formulas)
        return AFF_OK;
    const char *names[AFF_FORMULA_MAX_FIELDS];
    int indices[AFF_FORMULA_MAX_FIELDS];
    for (int i = 0; i < formulas->field_count; i++) {
        names[i] = aff_model_own(model, aff_format_text(ROW_PREFIX "%s", formulas->fields[i].name));
        if (!names[i])
            return aff_out_of_memory(error, "the fields");
        if (formulas->fields[i].kind == AFF_FORMULA_FIELD_SUM)
            AFF_TRY(add_sum(model, settings, &formulas->fields[i], names[i], error));
        indices[i] = model->field_count - 1;
    }
    /* Evolving fields may read each other, so all their places are settled first. */
    for (int i = 0, next = model->field_count; i < formulas->field_count; i++)
        if (formulas->fields[i].kind == AFF_FORMULA_FIELD_EVOLVING)
            indices[i] = next++;
    for (int i = 0; i < formulas->field_count; i++)
        if (formulas->fields[i].kind == AFF_FORMULA_FIELD_EVOLVING)
            AFF_TRY(
                aff_evolving_add(model, &settings->space, &formulas->fields[i], names[i], indices, error));
    return AFF_OK;
}
