/* Reading the file's lines, and then each --set, into a document. */
#include "config/document.h"
#include "config/ini.h"
#include "core/suggest.h"
#include "formula/token.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_formula(const aff_open_blocks *open, aff_formula_span name) {
    for (const aff_key *key = aff_keys; open->keys && key < aff_keys + AFF_KEY_COUNT; key++)
        if (key->section == open->keys->section && aff_span_is(name, key->name))
            return false;
    return open->formulas;
}

/* One with a decimal comma counts too, since the reader of numbers explains that. */
static bool is_number(const char *text) {
    text += *text == '"';
    char *end;
    (void)strtod(text, &end);
    return !isalpha((unsigned char)*text) && end > text && strchr("\",", *end);
}

static bool has_formula(const aff_config_block *block, const aff_config_entry *entry) {
    if (block->section != AFF_IN_PLUGIN && aff_keys[entry - block->entries].flags & AFF_KEY_MAY_BE_FORMULA)
        return entry->value && !is_number(entry->value);
    const bool is_numeric =
        block->section == AFF_IN_PLUGIN || aff_kind_is_numeric(aff_keys[entry - block->entries].kind);
    return is_numeric && entry->value && strstr(entry->value, "$(");
}

/* Unlike those round it, it leaves the place out of its message. */
static aff_status read_key(aff_document *document, const aff_ini_line *line, aff_location location,
                           aff_config_block *block, size_t *more_lines, aff_error *error) {
    if (!block)
        return aff_fail(error, AFF_BAD_INPUT, "'%s' comes before any [section]", line->key);
    aff_config_entry *entry = NULL;
    AFF_TRY(aff_document_find_entry(document, block, line->key, &entry, error));
    if (entry->value)
        return aff_fail(error, AFF_BAD_INPUT, "'%s' is repeated; it was set on line %zu", line->key,
                        entry->location.line);
    if (!*line->value)
        return aff_fail(error, AFF_BAD_INPUT, "'%s' has no value", line->key);
    *entry = (aff_config_entry){line->key, line->value, .location = location};
    if (has_formula(block, entry))
        entry->typed =
            block->section == AFF_IN_PLUGIN
                ? aff_document_as_typed(document, line->value)
                : aff_formula_extent(aff_document_as_typed(document, line->value).start, more_lines);
    return AFF_OK;
}

static aff_status read_line(aff_document *document, char *text, aff_location location, aff_open_blocks *open,
                            size_t *more_lines, aff_error *error) {
    if (open->formulas && !strchr("[#;", text[strspn(text, " \t")])) {
        aff_formula_source source = aff_document_source(document, location);
        size_t formula_lines = 0;
        AFF_TRY(aff_formula_line_split(&source, &formula_lines, error));
        if (is_formula(open, source.name)) {
            *more_lines = formula_lines;
            return aff_formula_block_add(open->formulas, source, error);
        }
    }
    aff_ini_line line;
    if (aff_ini_split(text, &line, error) != AFF_OK ||
        (line.key && read_key(document, &line, location, open->keys, more_lines, error) != AFF_OK))
        return aff_document_blame_syntax(document, location, error);
    return line.section ? aff_document_open_heading(document, line.section, location, open, error) : AFF_OK;
}

/* count and density are two ways to write one setting, so a --set of either replaces the file's other. */
static void drop_rival(aff_config_block *block, const aff_config_entry *entry) {
    aff_config_entry *count = aff_block_entry(block, "count"), *density = aff_block_entry(block, "density");
    aff_config_entry *rival = entry == count ? density : count;
    if ((entry == count || entry == density) && !rival->location.override)
        rival->value = NULL;
}

static aff_status replace_key(aff_document *document, aff_config_block *block, char *key, char *value,
                              aff_location location, aff_error *error) {
    aff_config_entry *entry = NULL;
    AFF_TRY(aff_document_find_entry(document, block, key, &entry, error));
    /* An unset shell variable leaves an empty value, which must not pass for the default. */
    if (!*value)
        return aff_fail(error, AFF_BAD_INPUT, "'%s' has no value; write 'default' to take the key away", key);
    *entry = (aff_config_entry){key, strcasecmp(value, "default") == 0 ? NULL : value, .location = location};
    if (has_formula(block, entry))
        entry->typed = aff_document_as_typed(document, value);
    if (block->section == AFF_IN_POPULATION && entry->value)
        drop_rival(block, entry);
    return AFF_OK;
}

static aff_status read_override(aff_document *document, char *text, aff_location location, aff_error *error) {
    char *equals = strchr(text, '=');
    char *dot = equals ? memrchr(text, '.', (size_t)(equals - text)) : NULL;
    if (!dot || dot + 1 + strspn(dot + 1, " \t") == equals) {
        aff_error_set(error, AFF_BAD_INPUT, "expected section.key=value");
        return aff_document_blame_syntax(document, location, error);
    }
    *equals = *dot = '\0';
    char *key = aff_ini_trim(dot + 1), *value = aff_ini_trim(equals + 1);
    aff_open_blocks open;
    AFF_TRY(aff_document_open_heading(document, aff_ini_trim(text), location, &open, error));
    aff_formula_source source = aff_document_source(document, location);
    source.name = aff_document_as_typed(document, key);
    source.formula = aff_document_as_typed(document, value);
    if (is_formula(&open, source.name))
        return aff_formula_block_replace(open.formulas, source, error);
    return replace_key(document, open.keys, key, value, location, error) == AFF_OK
               ? AFF_OK
               : aff_document_blame_syntax(document, location, error);
}

static bool names_population(const aff_document *document, aff_formula_span name) {
    for (size_t i = 0; i < document->population_count; i++)
        if (aff_span_is(name, document->populations[i].name))
            return true;
    return false;
}

/* A population with a rule of its own ignores [rule], so one --set would take all those lines from it. */
static aff_status refuse_new_own_rule(const aff_document *document, size_t sections_in_file,
                                      aff_error *error) {
    const aff_formula_blocks *all = &document->formulas;
    bool has_common_rule = false;
    for (const aff_formula_block *block = all->blocks; block < all->blocks + all->count; block++)
        has_common_rule |=
            block->role == AFF_ROLE_RULE && !block->heading.name.start && block->lines.size > 0;
    for (size_t i = sections_in_file; has_common_rule && i < all->count; i++) {
        const aff_formula_source *heading = &all->blocks[i].heading;
        if (all->blocks[i].role == AFF_ROLE_RULE && heading->name.start &&
            names_population(document, heading->name))
            return aff_formula_fail(error, heading, heading->name,
                                    "the file has no [rule.%.*s], and a new one would take all of [rule] "
                                    "away from that population; "
                                    "write the section in the file, or test 'population' in a line of [rule]",
                                    AFF_SPAN_TEXT(heading->name));
    }
    return AFF_OK;
}

/* --set may add a log too, but a slip of the finger must not. */
static aff_status refuse_misspelt_log(const aff_formula_blocks *all, size_t sections_in_file,
                                      aff_error *error) {
    const aff_formula_block *first_added = all->blocks + sections_in_file;
    for (const aff_formula_block *added = first_added; added < all->blocks + all->count; added++)
        for (const aff_formula_block *old = all->blocks; added->role == AFF_ROLE_LOG && old < first_added;
             old++) {
            if (old->role != AFF_ROLE_LOG)
                continue;
            char typed[64], known[64];
            snprintf(typed, sizeof typed, "%.*s", AFF_SPAN_TEXT(added->heading.name));
            snprintf(known, sizeof known, "%.*s", AFF_SPAN_TEXT(old->heading.name));
            if (aff_is_near_miss(typed, known))
                return aff_formula_fail(error, &added->heading, added->heading.name,
                                        "the file has no log '%s'; did you mean '%s'?", typed, known);
        }
    return AFF_OK;
}

static aff_status check_text(const char *path, const char *text, size_t length, aff_error *error) {
    if (length > AFF_MAX_CONFIG_BYTES)
        return aff_fail(error, AFF_BAD_INPUT, "%s: a configuration may have at most %d MiB", path,
                        AFF_MAX_CONFIG_BYTES >> 20);
    if (length > 0 && memchr(text, '\0', length))
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s: holds NUL bytes, so it is binary or UTF-16; save it as UTF-8 text", path);
    return AFF_OK;
}

aff_status aff_document_read(aff_document *document, const char *path, const char *text, size_t length,
                             const char *const *overrides, size_t override_count, aff_error *error) {
    document->path = path;
    for (int section = 0; section < AFF_SECTIONS; section++)
        document->sections[section].section = (aff_section)section;
    AFF_TRY(check_text(path, text, length, error));
    size_t size = length + 1;
    for (size_t i = 0; i < override_count; i++)
        size += strlen(overrides[i]) + 1;
    document->text = calloc(2, size);
    if (!document->text)
        return aff_out_of_memory(error, "the configuration");
    if (length > 0)
        memcpy(document->text, text, length);
    char *cursor = document->text + length + 1;
    for (size_t i = 0; i < override_count; i++)
        cursor = stpcpy(cursor, overrides[i]) + 1;
    document->typed = memcpy(document->text + size, document->text, size);

    cursor = document->text + (strncmp(document->text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    aff_open_blocks open = {0};
    size_t number = 1, more_lines = 0;
    for (char *line; (line = aff_ini_next_line(&cursor)); number++) {
        const aff_location location = {.line = number, .text = aff_document_as_typed(document, line).start};
        if (more_lines > 0)
            more_lines--;
        else
            AFF_TRY(read_line(document, line, location, &open, &more_lines, error));
    }

    const size_t sections_in_file = document->formulas.count;
    cursor = document->text + length + 1;
    for (size_t i = 0; i < override_count; cursor += strlen(overrides[i++]) + 1) {
        const aff_location location = {.override = overrides[i],
                                       .ordinal = i + 1,
                                       .text = aff_document_as_typed(document, cursor).start};
        AFF_TRY(read_override(document, cursor, location, error));
    }
    AFF_TRY(refuse_misspelt_log(&document->formulas, sections_in_file, error));
    return refuse_new_own_rule(document, sections_in_file, error);
}
