#include "config/cross_checks.h"

#include "config/blocks.h"
#include "config/ranges.h"
#include "config/regions.h"
#include "formula/formulas.h"

static aff_status check_units_suit(aff_document *document, const aff_settings *settings, aff_error *error) {
    const aff_units *units = &settings->units;
    const char *other = settings->plugin                          ? "a plug-in works"
                        : aff_has_riders(settings)                ? "riders work"
                        : settings->graph_file && units->has_size ? "a [model] is"
                                                                  : NULL;
    if (!other || !aff_has_units(units))
        return AFF_OK;
    aff_config_block *block = &document->sections[units->has_size ? AFF_IN_SPACE : AFF_IN_RUN];
    aff_error_set(error, AFF_BAD_INPUT,
                  "%s in regions and ticks; leave out space.size and run.dt, and give space.regions", other);
    return aff_block_blame(document, block, aff_block_entry(block, units->has_size ? "size" : "dt"), error);
}

/* A section with no formulas has a use for `within` only if it holds bonds to it, or another section follows
 * it. */
static aff_status read_range(const aff_document *document, size_t index, aff_settings *settings,
                             aff_error *error) {
    aff_config_block *block = document->pairs[index], *giver = aff_range_giver(document, index);
    aff_formula_pairs *pairs = &settings->formulas->pairs[index];
    const aff_config_entry *file =
        block->section == AFF_IN_BONDS && block->name ? aff_block_entry(block, "file") : NULL;
    if (file && file->value)
        return aff_block_refuse(document, block, file,
                                "a run has one table of bonds, which belongs in [bonds]", error);
    bool is_followed = false;
    for (size_t i = 0; i < document->pair_count; i++)
        is_followed |=
            aff_range_giver(document, i) == block && settings->formulas->pairs[i].section->count > 0;
    const bool limits_bonds = giver == block && block == &document->sections[AFF_IN_BONDS];
    if (giver == block && !is_followed && !limits_bonds)
        return aff_block_refuse(
            document, block, aff_block_entry(block, "within"),
            block == &document->sections[AFF_IN_NEIGHBOURS]
                ? "does not apply: [neighbours] has no formulas; the built-in rules take 'radius'"
                : "does not apply: the section has no formulas",
            error);
    if (pairs->section->count == 0 && !limits_bonds)
        return AFF_OK;
    if (!giver && settings->units.has_size && aff_pairs_are_read(pairs))
        return aff_block_refuse(
            document, block, NULL,
            block->section == AFF_IN_BONDS
                ? "'within' is missing (the longest that a bond may get, in the unit of space.size)"
                : "'within' is missing (the range of a pair, in the unit of space.size)",
            error);
    settings->within = 1;
    if (giver && aff_entry_read(document, aff_key_find(giver->section, "within"),
                                aff_block_entry(giver, "within"), settings, NULL, error) != AFF_OK)
        return aff_block_blame(document, giver, aff_block_entry(giver, "within"), error);
    pairs->within = settings->within;
    return AFF_OK;
}

static aff_status check_range(const aff_document *document, size_t index, const aff_settings *settings,
                              aff_error *error) {
    const aff_formula_pairs *pairs = &settings->formulas->pairs[index];
    aff_config_block *giver = aff_range_giver(document, index);
    const bool is_used =
        aff_pairs_are_read(pairs) || (pairs->section->role == AFF_ROLE_BONDS && (giver || pairs->within > 0));
    if (!is_used || (pairs->section->count == 0 && giver != document->pairs[index]) ||
        aff_range_check(settings, pairs, error) == AFF_OK)
        return AFF_OK;
    if (!giver)
        aff_error_set(error, AFF_BAD_INPUT, "'within' is 1 by default, but %s", aff_error_message(error));
    return aff_block_blame(document, giver ? giver : document->pairs[index],
                           giver ? aff_block_entry(giver, "within") : NULL, error);
}

aff_status aff_config_check_walls(aff_document *document, const aff_settings *settings, aff_error *error) {
    aff_config_block *block = &document->sections[AFF_IN_WALLS];
    const aff_formulas *formulas = settings->formulas;
    if (settings->walls_file && formulas && formulas->clearance)
        return aff_block_refuse(document, block, aff_block_entry(block, "file"),
                                "give clearance or file, not both", error);
    for (size_t i = 0; formulas && !aff_has_walls(settings) && i < formulas->sensing_count; i++)
        if (aff_program_reads(formulas->sensing[i], AFF_QUANTITY_CLEARANCE) ||
            aff_program_reads(formulas->sensing[i], AFF_QUANTITY_CLEARANCE_GRADIENT))
            return aff_block_refuse(document, block, NULL,
                                    i < settings->population_count
                                        ? "a rule reads the clearance, so give 'clearance' or 'file'"
                                    : i + 1 == formulas->sensing_count
                                        ? "[observe] reads the clearance, so give 'clearance' or 'file'"
                                        : "a log reads the clearance, so give 'clearance' or 'file'",
                                    error);
    return AFF_OK;
}

/* A speed that was given has been checked. */
static aff_status check_default_speeds(aff_document *document, const aff_settings *settings,
                                       aff_error *error) {
    const double most = aff_shortest_spacing(&settings->space) / settings->units.dt;
    for (size_t i = 0; i < settings->population_count; i++) {
        const aff_population *population = &settings->populations[i];
        if (population->file || population->speed.high <= most * (1 + AFF_LIMIT_SLACK) ||
            !aff_config_uses_speed(settings, i))
            continue;
        aff_error_set(
            error, AFF_BAD_INPUT,
            "'speed' is 1 by default, but may be at most %.9g, which is one region a tick; give it a speed",
            most);
        return aff_block_blame(document, &document->populations[i], NULL, error);
    }
    return AFF_OK;
}

aff_status aff_config_settle_regions(aff_document *document, aff_settings *settings, aff_error *error) {
    AFF_TRY(check_units_suit(document, settings, error));
    for (size_t i = 0; i < document->pair_count; i++)
        AFF_TRY(read_range(document, i, settings, error));
    const char *user = settings->has_chosen_regions ? aff_config_needs_regions(settings) : NULL;
    if (user) {
        aff_error_set(error, AFF_BAD_INPUT,
                      "'regions' is missing: the model has %s, whose resolution they are; give their number "
                      "along each axis",
                      user);
        return aff_block_blame(document, &document->sections[AFF_IN_SPACE], NULL, error);
    }
    if (settings->has_chosen_regions)
        aff_config_choose_regions(settings, 0);
    for (size_t i = 0; i < document->pair_count; i++)
        AFF_TRY(check_range(document, i, settings, error));
    return document->is_stored ? AFF_OK : check_default_speeds(document, settings, error);
}
