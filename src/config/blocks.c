#include "config/blocks.h"

#include "config/value.h"
#include "formula/formulas.h"

#include <string.h>

const char *aff_entry_base(const aff_document *document, const aff_config_entry *entry) {
    return entry->location.override ? document->override_base : document->text_base;
}

aff_status aff_block_blame(const aff_document *document, const aff_config_block *block,
                           const aff_config_entry *entry, aff_error *error) {
    const char *section = aff_section_names[block->section], *cause = aff_error_message(error);
    const char *dot = block->name ? "." : "", *name = block->name ? block->name : "";
    if (!entry || !entry->value) {
        aff_error_reword(error, "[%s%s%s]: %s", section, dot, name, cause);
        return aff_document_blame(document, block->location, error);
    }
    if (entry->is_substituted || block->section == AFF_IN_FIELD || block->section == AFF_IN_WALLS) {
        const aff_formula_source source = aff_document_source(document, entry->location);
        return aff_formula_fail(error, &source, aff_entry_as_typed(document, entry), "%s%s%s.%s = %s%s: %s",
                                section, dot, name, entry->key, aff_excerpt_of(entry->value).text,
                                entry->schedule ? " at tick 0" : "", cause);
    }
    if (!entry->location.override)
        aff_error_reword(error, "%s%s%s.%s = %s: %s", section, dot, name, entry->key,
                         aff_excerpt_of(entry->value).text, cause);
    return aff_document_blame(document, entry->location, error);
}

aff_status aff_block_refuse(const aff_document *document, const aff_config_block *block,
                            const aff_config_entry *entry, const char *cause, aff_error *error) {
    aff_error_set(error, AFF_BAD_INPUT, "%s", cause);
    return aff_block_blame(document, block, entry, error);
}

static bool is_parameter(const aff_settings *settings, const char *text) {
    const aff_formula_section *section = aff_formulas_section(settings->formulas, AFF_ROLE_PARAMETERS, -1);
    for (size_t i = 0; section && i < section->count; i++)
        if (strcmp(text, section->formulas[i].name) == 0)
            return true;
    return false;
}

aff_status aff_entry_read(const aff_document *document, const aff_key *key, const aff_config_entry *entry,
                          aff_settings *settings, aff_population *population, aff_error *error) {
    const char *idle = key->idle ? key->idle(settings, population) : NULL;
    (population ? population->given : settings->given)[key - aff_keys] = entry->value != NULL;
    if (entry->value && idle)
        return aff_fail(error, AFF_BAD_INPUT, "does not apply: %s", idle);
    if (entry->value && aff_key_takes_schedule(key))
        *aff_key_schedule(key, population ? &population->rules : &settings->rules) = entry->schedule;
    /* A branch starts at a later tick, so a schedule need not hold at tick 0. */
    if (entry->schedule && settings->start)
        return AFF_OK;
    if (entry->value) {
        bool lacks_brackets = aff_kind_is_numeric(key->kind) && is_parameter(settings, entry->value);
        aff_key scaled = aff_key_in_units(key, settings);
        /* A stored default may lie outside the range, where it is not used. */
        if (document->is_stored && key->unit == AFF_REGIONS_A_TICK)
            scaled.high = AFF_MAX(scaled.high, 1);
        if (!settings->units.has_size && !settings->units.has_dt)
            scaled.limit = NULL;
        if (settings->has_chosen_regions && key->unit == AFF_REGIONS)
            scaled.low = 0;
        aff_status status = aff_value_read(&scaled, entry->value, aff_entry_base(document, entry), settings,
                                           population, error);
        return status == AFF_BAD_INPUT && lacks_brackets
                   ? aff_fail(error, status, "to use the parameter, write $(%s)", entry->value)
                   : status;
    }
    if (key->flags & AFF_KEY_REQUIRED && !idle && !(document->is_driven && key->section == AFF_IN_RUN))
        return aff_fail(error, AFF_BAD_INPUT, "'%s' is missing (%s)", key->name, key->help);
    const bool is_inherited = population && key->section == AFF_IN_RULES;
    const bool was_zero = document->is_stored && key->flags & (AFF_KEY_UNLESS_ZERO | AFF_KEY_WAS_ZERO);
    return key->fallback && !is_inherited && !was_zero
               ? aff_value_read(key, key->fallback, "", settings, population, error)
               : AFF_OK;
}

aff_status aff_block_read(const aff_document *document, const aff_config_block *block, aff_settings *settings,
                          aff_population *population, aff_error *error) {
    for (size_t i = 0; i < AFF_KEY_COUNT; i++)
        if (aff_key_belongs(&aff_keys[i], block->section) &&
            aff_entry_read(document, &aff_keys[i], &block->entries[i], settings, population, error) != AFF_OK)
            return aff_block_blame(document, block, &block->entries[i], error);
    return AFF_OK;
}
