#include "config/populations.h"

#include "config/blocks.h"
#include "core/extent.h"
#include "core/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static aff_status place_shape(const aff_document *document, aff_config_block *block, const aff_space *space,
                              aff_population *population, aff_error *error) {
    const aff_config_entry *min = aff_block_entry(block, "min"), *centre = aff_block_entry(block, "centre");
    const aff_config_entry *corner = min->value ? min : aff_block_entry(block, "max");
    for (int axis = 0; axis < 3; axis++) {
        if (population->min[axis] > population->max[axis])
            return aff_block_refuse(
                document, block, corner,
                "the box's min is above its max (by default they are the corners of the space)", error);
        if (!centre->value)
            population->centre[axis] = (population->min[axis] + population->max[axis]) / 2;
    }
    aff_range bounds[3];
    if (!aff_extent_bounds(space, population, bounds))
        return aff_block_refuse(document, block, population->shape == AFF_BOX ? corner : centre,
                                "the shape lies wholly outside the space", error);
    return AFF_OK;
}

static aff_status count_from_density(aff_config_block *block, const aff_space *space,
                                     aff_population *population, aff_error *error) {
    if (aff_block_entry(block, "count")->value)
        return aff_fail(error, AFF_BAD_INPUT, "give count or density, not both");
    if (population->shape == AFF_GAUSSIAN)
        return aff_fail(error, AFF_BAD_INPUT, "a gaussian has no volume; give count");
    const double volume = aff_extent_volume(space, population), beads = (double)AFF_MAX(population->chain, 1);
    const double count = beads * floor(population->density * volume / beads + 0.5);
    if (volume == 0)
        return aff_fail(error, AFF_BAD_INPUT, "the shape has no volume; give count");
    if (count > (double)AFF_MAX_AFFLATES)
        return aff_fail(error, AFF_BAD_INPUT, "that makes %.3g afflates, and at most %" PRIu64 " are allowed",
                        count, AFF_MAX_AFFLATES);
    population->count = (uint64_t)count;
    return AFF_OK;
}

static aff_status read_population(const aff_document *document, aff_config_block *block,
                                  aff_settings *settings, aff_population *population, aff_error *error) {
    const double *size = settings->space.size;
    *population = (aff_population){.name = strdup(block->name),
                                   .rules = settings->rules,
                                   .max = {size[0], size[1], size[2]},
                                   .radius = aff_shortest_spacing(&settings->space),
                                   .centre = {0, 0, 0.5}};
    population->place = block->location.override
                            ? aff_format_text("--set %s", block->location.override)
                            : aff_format_text("%s:%zu", document->path, block->location.line);
    if (!population->name || !population->place)
        return aff_out_of_memory(error, "the configuration");
    AFF_TRY(aff_block_read(document, block, settings, population, error));
    if (population->last_tick && population->last_tick < population->first_tick)
        return aff_block_refuse(document, block, aff_block_entry(block, "last_tick"),
                                "it is before first_tick", error);
    if (population->file) {
        population->has_centre = aff_block_entry(block, "centre")->value != NULL;
        for (int axis = 0; axis < 3 && !population->has_centre; axis++)
            population->centre[axis] = size[axis] / 2;
        return AFF_OK;
    }
    AFF_TRY(place_shape(document, block, &settings->space, population, error));
    const aff_config_entry *density = aff_block_entry(block, "density");
    if (density->value && count_from_density(block, &settings->space, population, error) != AFF_OK)
        return aff_block_blame(document, block, density, error);
    /* The snapshot that a run starts from may supply them. */
    if (!settings->start && !density->value && !aff_block_entry(block, "count")->value &&
        !aff_block_entry(block, "rate")->value)
        return aff_block_refuse(document, block, NULL, "give it afflates with count, density, rate or file",
                                error);
    return AFF_OK;
}

aff_status aff_config_read_populations(aff_document *document, aff_settings *settings, aff_error *error) {
    settings->populations = calloc(document->population_count + 1, sizeof *settings->populations);
    if (!settings->populations)
        return aff_out_of_memory(error, "the configuration");
    uint64_t initial = 0;
    double emitted = 0;
    for (size_t i = 0; i < document->population_count; i++) {
        aff_config_block *block = &document->populations[i];
        aff_population made = {0};
        aff_status status = read_population(document, block, settings, &made, error);
        settings->populations[settings->population_count++] = made;
        AFF_TRY(status);
        initial += made.count;
        emitted += made.rate * settings->units.dt * (double)aff_emitting_ticks(&made, settings->ticks);
        if (initial > AFF_MAX_AFFLATES) {
            aff_error_set(error, AFF_BAD_INPUT,
                          "the populations come to more than the limit of %" PRIu64 " afflates",
                          AFF_MAX_AFFLATES);
            return aff_block_blame(document, block, aff_block_entry(block, "count"), error);
        }
        if (emitted >= 0x1p62)
            return aff_block_refuse(document, block, aff_block_entry(block, "rate"),
                                    "the run would use up all ids", error);
    }
    return AFF_OK;
}
