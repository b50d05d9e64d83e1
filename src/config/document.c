#include "config/document.h"

#include "config/ini.h"
#include "core/lookalike.h"
#include "core/suggest.h"
#include "formula/formulas.h"
#include "formula/token.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

aff_status aff_document_blame(const aff_document *document, aff_location location, aff_error *error) {
    const char *cause = aff_error_message(error);
    if (location.override)
        return aff_error_reword(error, "--set %s: %s", aff_excerpt_of(location.override).text, cause);
    if (location.line)
        return aff_error_reword(error, "%s:%zu: %s", document->path, location.line, cause);
    return aff_error_reword(error, "%s: %s", document->path, cause);
}

aff_formula_source aff_document_source(const aff_document *document, aff_location location) {
    return (aff_formula_source){location.override ? "--set" : document->path,
                                location.override ? location.ordinal : location.line, .text = location.text};
}

aff_status aff_document_blame_syntax(const aff_document *document, aff_location location, aff_error *error) {
    aff_explain_lookalike(aff_error_message(error), error);
    return aff_document_blame(document, location, error);
}

aff_formula_span aff_document_as_typed(const aff_document *document, const char *piece) {
    return (aff_formula_span){document->typed + (piece - document->text), strlen(piece)};
}

aff_formula_span aff_entry_as_typed(const aff_document *document, const aff_config_entry *entry) {
    return entry->is_substituted ? entry->typed : aff_document_as_typed(document, entry->value);
}

aff_config_entry *aff_block_entry(aff_config_block *block, const char *key) {
    return &block->entries[aff_key_find(block->section, key) - aff_keys];
}

/* The name goes into HDF5 link names, JSON, CSV and a section heading. */
static aff_status check_name(const char *name, aff_error *error) {
    if (!*name)
        return aff_fail(error, AFF_BAD_INPUT, "a population needs a name, as in [population.sea]");
    if (strlen(name) > AFF_MAX_NAME_BYTES)
        return aff_fail(error, AFF_BAD_INPUT, "a population's name may have at most %d bytes",
                        AFF_MAX_NAME_BYTES);
    for (const char *at = name; *at; at++)
        if (*at == '/' || *at == ']' || (unsigned char)*at < ' ')
            return aff_fail(error, AFF_BAD_INPUT,
                            "a population's name cannot hold /, ] or a control character");
    json_t *checked = json_string(name);
    if (!checked)
        return aff_fail(error, AFF_BAD_INPUT, "the population's name is not UTF-8; save the file as UTF-8");
    json_decref(checked);
    return AFF_OK;
}

/* --set may add a population or a field, but a slip of the finger must not. */
static aff_status refuse_near_miss(const aff_document *document, const aff_config_block *blocks, size_t count,
                                   const char *name, aff_error *error) {
    aff_suggestion guess = {.typed = name};
    for (size_t i = 0; i < count; i++)
        if (!blocks[i].location.override && aff_is_near_miss(name, blocks[i].name))
            aff_suggestion_offer(&guess, blocks[i].name);
    if (guess.nearest)
        return aff_fail(error, AFF_BAD_INPUT, "%s has no %s '%s'; did you mean '%s'?", document->path,
                        aff_section_names[blocks->section], name, guess.nearest);
    return AFF_OK;
}

static aff_status open_population(aff_document *document, const char *name, aff_location location,
                                  aff_config_block **block, aff_error *error) {
    AFF_TRY(check_name(name, error));
    for (size_t i = 0; i < document->population_count; i++) {
        *block = &document->populations[i];
        if (strcasecmp((*block)->name, name) != 0)
            continue;
        if (location.override)
            return AFF_OK;
        return aff_fail(error, AFF_BAD_INPUT, "[population.%s] repeats [population.%s] of line %zu", name,
                        (*block)->name, (*block)->location.line);
    }
    if (location.override)
        AFF_TRY(refuse_near_miss(document, document->populations, document->population_count, name, error));
    if (document->population_count == AFF_MAX_POPULATIONS)
        return aff_fail(error, AFF_BAD_INPUT, "at most %d populations are allowed", AFF_MAX_POPULATIONS);
    *block = &document->populations[document->population_count++];
    **block = (aff_config_block){.section = AFF_IN_POPULATION, .name = name, .location = location};
    return AFF_OK;
}

/* The formulas' blocks have given the field its number. */
static aff_status open_field(aff_document *document, size_t index, const char *name, aff_location location,
                             aff_config_block **block, aff_error *error) {
    *block = &document->fields[index];
    if (index < document->field_count)
        return location.override ? AFF_OK
                                 : aff_fail(error, AFF_BAD_INPUT, "[field.%s] repeats that of line %zu", name,
                                            (*block)->location.line);
    if (location.override)
        AFF_TRY(refuse_near_miss(document, document->fields, document->field_count, name, error));
    document->field_count++;
    **block = (aff_config_block){.section = AFF_IN_FIELD, .name = name, .location = location};
    return AFF_OK;
}

static aff_config_block *open_pairs(aff_document *document, const aff_formula_block *formulas, char *heading,
                                    aff_location location) {
    const size_t index = formulas->ordinal;
    if (index < document->pair_count)
        return document->pairs[index];
    const aff_section section = formulas->role == AFF_ROLE_BONDS   ? AFF_IN_BONDS
                                : formulas->role == AFF_ROLE_MATCH ? AFF_IN_MATCH
                                                                   : AFF_IN_NEIGHBOURS;
    char *dot = strchr(heading, '.');
    aff_config_block *block = dot ? &document->named_pairs[index] : &document->sections[section];
    *block = (aff_config_block){
        .section = section, .name = dot ? aff_ini_trim(dot + 1) : NULL, .location = location};
    return document->pairs[document->pair_count++] = block;
}

static aff_status open_section(aff_document *document, char *heading, aff_location location,
                               aff_config_block **block, aff_error *error) {
    const char *prefix = aff_section_names[AFF_IN_POPULATION];
    size_t length = strlen(prefix);
    if (strncasecmp(heading, prefix, length) == 0 && (heading[length] == '.' || !heading[length]))
        return open_population(document, heading[length] ? aff_ini_trim(heading + length + 1) : "", location,
                               block, error);
    aff_suggestion guess = {.typed = heading};
    for (int section = 0; section < AFF_SECTIONS; section++) {
        *block = &document->sections[section];
        if (strcasecmp(heading, aff_section_names[section]) == 0) {
            if (!(*block)->location.line)
                (*block)->location.line = location.line;
            return AFF_OK;
        }
        aff_suggestion_offer(&guess, section == AFF_IN_POPULATION ? "population.NAME"
                                     : section == AFF_IN_FIELD    ? "field.NAME"
                                     : section == AFF_IN_MATCH    ? "match.NAME"
                                                                  : aff_section_names[section]);
    }
    for (aff_formula_role role = 0; role < AFF_ROLES; role++)
        if (aff_formula_role_names[role] && role != AFF_ROLE_FIELD && role != AFF_ROLE_MATCH)
            aff_suggestion_offer(
                &guess, role == AFF_ROLE_RULE && strchr(heading, '.')         ? "rule.POPULATION"
                        : role == AFF_ROLE_LOG                                ? "log.NAME"
                        : role == AFF_ROLE_NEIGHBOURS && strchr(heading, '.') ? "neighbours.NAME"
                        : role == AFF_ROLE_BONDS && strchr(heading, '.')      ? "bonds.NAME"
                                                                              : aff_formula_role_names[role]);
    return aff_fail(error, AFF_BAD_INPUT, "unknown section [%s]; did you mean [%s]?", heading, guess.nearest);
}

static void explain_unknown_key(const aff_config_block *block, const char *name, aff_error *error) {
    const aff_key *elsewhere = NULL;
    aff_suggestion guess = {.typed = name};
    for (const aff_key *key = aff_keys; key < aff_keys + AFF_KEY_COUNT; key++) {
        if (aff_key_belongs(key, block->section))
            aff_suggestion_offer(&guess, key->name);
        else if (strcasecmp(key->name, name) == 0 &&
                 !(elsewhere && (key->section == AFF_IN_FIELD || key->section == AFF_IN_MATCH ||
                                 key->section == AFF_IN_BONDS)))
            elsewhere = key;
    }
    aff_error_set(error, AFF_BAD_INPUT, "unknown key '%s' in [%s%s%s]", name,
                  aff_section_names[block->section], block->name ? "." : "", block->name ? block->name : "");
    if (block->section == AFF_IN_RULES && guess.distance > 1 && aff_formula_is_builtin(aff_span_of(name)))
        aff_error_set(error, AFF_BAD_INPUT, "%s; a formula belongs in [rule]%s", aff_error_message(error),
                      elsewhere ? ", and a starting value in [population.NAME]" : "");
    else if (elsewhere && guess.distance > 1)
        aff_error_set(error, AFF_BAD_INPUT, "%s; it belongs in [%s%s]", aff_error_message(error),
                      aff_section_names[elsewhere->section],
                      aff_section_is_named(elsewhere->section) ? ".NAME" : "");
    else
        aff_error_set(error, AFF_BAD_INPUT, "%s; did you mean '%s'?", aff_error_message(error),
                      guess.nearest);
}

static aff_status find_option(aff_document *document, char *name, aff_config_entry **entry,
                              aff_error *error) {
    for (char *at = name; *at; at++) {
        if (at - name == AFF_MAX_NAME_BYTES || !(isalnum((unsigned char)*at) || *at == '_' || *at == '-'))
            return aff_fail(error, AFF_BAD_INPUT,
                            "a plug-in's key is up to %d letters, digits, _ and -, not '%s'",
                            AFF_MAX_NAME_BYTES, name);
        *at = (char)tolower((unsigned char)*at);
    }
    size_t index = 0;
    while (index < document->option_count && strcmp(document->options[index].key, name) != 0)
        index++;
    if (index == AFF_MAX_PLUGIN_KEYS)
        return aff_fail(error, AFF_BAD_INPUT, "[plugin] may have at most %d keys", AFF_MAX_PLUGIN_KEYS);
    document->option_count += index == document->option_count;
    *entry = &document->options[index];
    return AFF_OK;
}

aff_status aff_document_find_entry(aff_document *document, aff_config_block *block, char *name,
                                   aff_config_entry **entry, aff_error *error) {
    if (block->section == AFF_IN_PLUGIN)
        return find_option(document, name, entry, error);
    const aff_key *key = aff_key_find(block->section, name);
    if (!key) {
        explain_unknown_key(block, name, error);
        return AFF_BAD_INPUT;
    }
    *entry = &block->entries[key - aff_keys];
    return AFF_OK;
}

aff_status aff_document_open_heading(aff_document *document, char *heading, aff_location location,
                                     aff_open_blocks *open, aff_error *error) {
    aff_formula_source source = aff_document_source(document, location);
    source.name = aff_document_as_typed(document, heading);
    *open = (aff_open_blocks){0};
    AFF_TRY(aff_formula_blocks_open(&document->formulas, &source, &open->formulas, error));
    const aff_formula_role role = open->formulas ? open->formulas->role : AFF_ROLES;
    if (role == AFF_ROLE_FIELD &&
        open_field(document, open->formulas->ordinal, aff_ini_trim(strchr(heading, '.') + 1), location,
                   &open->keys, error) != AFF_OK)
        return aff_formula_fail(error, &source, source.name, "%s", aff_error_message(error));
    if (aff_role_has_pairs(role))
        open->keys = open_pairs(document, open->formulas, heading, location);
    if ((role == AFF_ROLES || role == AFF_ROLE_WALLS) &&
        open_section(document, heading, location, &open->keys, error) != AFF_OK)
        return aff_document_blame_syntax(document, location, error);
    return AFF_OK;
}

void aff_document_close(aff_document *document) {
    aff_buffer_free_strings(&document->substituted);
    aff_formula_blocks_free(&document->formulas);
    free(document->text);
}
