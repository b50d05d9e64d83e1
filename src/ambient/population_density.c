#include "ambient/population_density.h"

#include "core/text.h"
#include "mesh/deposit.h"

static aff_status sum_mass(const aff_field_work *work, aff_error *error) {
    const uint8_t *population = work->field->context;
    const aff_afflates *afflates = &work->tile->afflates;
    float *terms = aff_buffer_scratch(work->scratch, (work->tile->count + 1) * sizeof *terms);
    if (!terms)
        return aff_out_of_memory(error, "a population's density");
    for (size_t slot = 0; slot < work->tile->count; slot++)
        terms[slot] = afflates->population[slot] == *population ? afflates->weight[slot] : 0;
    aff_deposit_add_up(work, terms, AFF_UNIT_OF_WEIGHT);
    return AFF_OK;
}

static aff_status add_fields(aff_model *model, const aff_settings *settings, uint8_t population,
                             aff_error *error) {
    const char *name = aff_model_own(
        model, aff_format_text(AFF_DENSITY_PREFIX "%s", settings->populations[population].name));
    const aff_region_field mass = {.name = "mass of a population",
                                   .components = 1,
                                   .compute = sum_mass,
                                   .context = aff_model_copy(model, &population, sizeof population)};
    if (!name || !mass.context)
        return aff_out_of_memory(error, "the fields");
    AFF_TRY(aff_deposit_add_field(model, settings, mass, AFF_UNIT_OF_WEIGHT, error));
    return aff_deposit_add_smoothed(model, settings, name, name, error);
}

aff_status aff_population_density_join(aff_model *model, const aff_settings *settings, aff_error *error) {
    for (size_t i = 0; i < settings->population_count; i++)
        if (settings->output.population_density[i])
            AFF_TRY(add_fields(model, settings, (uint8_t)i, error));
    return AFF_OK;
}
