/* From a document to settings: each key in the table's order, then the checks that span keys. */
#include "config/config.h"

#include "config/blocks.h"
#include "config/cross_checks.h"
#include "config/ini.h"
#include "config/populations.h"
#include "config/substitute.h"
#include "config/value.h"
#include "core/c_locale.h"
#include "formula/formulas.h"
#include "formula/operation.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

aff_status aff_config_read(const char *path, aff_buffer *text, aff_error *error) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return aff_fail(error, AFF_BAD_INPUT, "%s: cannot open the configuration: %s", path, strerror(errno));
    aff_status status = AFF_OK;
    text->size = 0;
    /* Just past the limit is enough for the parser to refuse it. */
    while (status == AFF_OK && !feof(file) && text->size <= AFF_MAX_CONFIG_BYTES) {
        char piece[BUFSIZ];
        size_t size = fread(piece, 1, sizeof piece, file);
        if (ferror(file))
            status = aff_fail(error, AFF_BAD_INPUT, "%s: cannot read the configuration: %s", path,
                              strerror(errno));
        else if (size > 0 && !aff_buffer_append(text, piece, size))
            status = aff_out_of_memory(error, "the configuration");
    }
    fclose(file);
    return status;
}

static aff_status read_space(aff_document *document, aff_settings *settings, aff_error *error) {
    aff_config_block *block = &document->sections[AFF_IN_SPACE];
    const bool has_regions = aff_block_entry(block, "regions")->value;
    if (!has_regions && !aff_block_entry(block, "size")->value)
        return aff_block_refuse(
            document, block, NULL,
            "'size' is missing (the box along x, y and z; two numbers for 2-D). 'regions' gives it "
            "in regions instead",
            error);
    settings->has_chosen_regions = !has_regions;
    settings->units.has_dt = aff_block_entry(&document->sections[AFF_IN_RUN], "dt")->value;
    return aff_block_read(document, block, settings, NULL, error);
}

static aff_status read_field(const aff_document *document, aff_config_block *block,
                             const aff_settings *settings, aff_formula_field *field, aff_error *error) {
    field->missing = NAN;
    field->reach = aff_shortest_spacing(&settings->space);
    field->has_reach = aff_block_entry(block, "reach")->value;
    field->has_smoothing = aff_block_entry(block, "smoothing")->value;
    /* A stored sum lacks the key only if its release smoothed it as the ambient values. */
    field->smoothing = document->is_stored && field->sum ? settings->smoothing : 0;
    for (size_t i = 0; i < AFF_KEY_COUNT; i++) {
        const aff_config_entry *entry = &block->entries[i];
        const aff_key scaled = aff_key_in_units(&aff_keys[i], settings);
        if (entry->value && aff_value_read_field_key(&scaled, entry->value, aff_entry_base(document, entry),
                                                     field, error) != AFF_OK)
            return aff_block_blame(document, block, entry, error);
    }
    for (size_t i = 0; i < AFF_KEY_COUNT; i++) {
        const char *idle = block->entries[i].value ? aff_field_key_idle(&aff_keys[i], field) : NULL;
        if (idle)
            return aff_block_refuse(document, block, &block->entries[i], idle, error);
    }
    return AFF_OK;
}

static aff_status read_fields(aff_document *document, const aff_settings *settings, aff_error *error) {
    for (size_t i = 0; i < document->field_count; i++)
        AFF_TRY(read_field(document, &document->fields[i], settings, &settings->formulas->fields[i], error));
    return AFF_OK;
}

static int by_key(const void *a, const void *b) {
    return strcmp(((const aff_option *)a)->key, ((const aff_option *)b)->key);
}

static aff_status read_options(const aff_document *document, aff_settings *settings, aff_error *error) {
    settings->plugin_options = calloc(document->option_count + 1, sizeof *settings->plugin_options);
    if (!settings->plugin_options)
        return aff_out_of_memory(error, "the configuration");
    for (const aff_config_entry *entry = document->options;
         entry < document->options + document->option_count; entry++) {
        if (!entry->value)
            continue;
        if (!settings->plugin)
            return aff_block_refuse(document, &document->sections[AFF_IN_PLUGIN], entry,
                                    "does not apply: [rules] names no plugin", error);
        aff_option *option = &settings->plugin_options[settings->plugin_option_count++];
        *option = (aff_option){strdup(entry->key), strdup(aff_ini_unquote(entry->value))};
        if (!option->key || !option->value)
            return aff_out_of_memory(error, "the configuration");
    }
    qsort(settings->plugin_options, settings->plugin_option_count, sizeof(aff_option), by_key);
    return AFF_OK;
}

uint64_t aff_config_sleef(const aff_settings *settings) {
    bool calls_sleef = settings->formulas && settings->formulas->calls_sleef;
    for (size_t i = 0; i < settings->population_count; i++)
        calls_sleef |=
            settings->populations[i].shape == AFF_GAUSSIAN || settings->populations[i].file; /* for `angle` */
    const aff_schedule schedules[] = {settings->output.snapshots, settings->output.checkpoints,
                                      settings->output.stats, settings->trace_every};
    for (size_t i = 0; i < AFF_COUNT_OF(schedules); i++)
        calls_sleef |= schedules[i].when == AFF_WHEN_LOG;
    /* Cut to what any reader of JSON keeps exactly. */
    return calls_sleef ? aff_formula_fingerprint() >> 16 : 0;
}

static aff_status read_settings(aff_document *document, aff_settings *settings, aff_error *error) {
    AFF_TRY(aff_document_substitute(document, &settings->formulas, error));
    for (int section = 0; section < AFF_SECTIONS; section++) {
        if (section == AFF_IN_SPACE)
            AFF_TRY(read_space(document, settings, error));
        else if (section == AFF_IN_POPULATION)
            AFF_TRY(aff_config_read_populations(document, settings, error));
        else if (section == AFF_IN_FIELD)
            AFF_TRY(read_fields(document, settings, error));
        else if (section == AFF_IN_PLUGIN)
            AFF_TRY(read_options(document, settings, error));
        else
            AFF_TRY(aff_block_read(document, &document->sections[section], settings, NULL, error));
    }
    AFF_TRY(aff_config_check_walls(document, settings, error));
    AFF_TRY(aff_config_settle_regions(document, settings, error));
    settings->sleef_before = settings->sleef;
    settings->sleef = aff_config_sleef(settings);
    aff_config_block *output = &document->sections[AFF_IN_OUTPUT];
    if (settings->output.checkpoints.when == AFF_WHEN_NEVER &&
        !aff_block_entry(output, "checkpoint_interval")->value)
        settings->output.checkpoint_interval = 0;
    if (settings->output.trips && !aff_has_riders(settings))
        return aff_block_refuse(document, output, aff_block_entry(output, "trips"),
                                "there are no riders, since no population has 'from' or 'demand'", error);
    if (settings->output.afflates == AFF_STORE_SELECTED && !aff_is_tracing(settings))
        return aff_block_refuse(
            document, output, aff_block_entry(output, "afflates"),
            "nothing is selected: set selection or sample in [trace], or 'where' or 'later'", error);
    return AFF_OK;
}

typedef enum text_kind { FOR_A_RUN, STORED, DRIVEN } text_kind;

static aff_status parse(const char *path, aff_config_bases bases, const char *text, size_t length,
                        const char *const *overrides, size_t override_count, text_kind kind,
                        aff_settings *settings, aff_error *error) {
    *settings = (aff_settings){0};
    aff_document *document = calloc(1, sizeof *document);
    if (!document)
        return aff_out_of_memory(error, "the configuration");
    document->text_base = bases.text;
    document->override_base = bases.overrides;
    document->is_stored = kind == STORED;
    document->is_driven = settings->is_driven = kind == DRIVEN;
    locale_t callers = aff_locale_enter();
    aff_status status = aff_document_read(document, path, text, length, overrides, override_count, error);
    if (status == AFF_OK)
        status = read_settings(document, settings, error);
    aff_locale_leave(callers);
    aff_document_close(document);
    free(document);
    return status;
}

aff_status aff_config_parse(const char *path, const char *text, size_t length, const char *const *overrides,
                            size_t override_count, aff_settings *settings, aff_error *error) {
    return parse(path, (aff_config_bases){path, ""}, text, length, overrides, override_count, FOR_A_RUN,
                 settings, error);
}

aff_status aff_config_parse_driven(const char *path, aff_config_bases bases, const char *text, size_t length,
                                   const char *const *overrides, size_t override_count,
                                   aff_settings *settings, aff_error *error) {
    return parse(path, bases, text, length, overrides, override_count, DRIVEN, settings, error);
}

aff_status aff_config_parse_stored(const char *path, const char *text, aff_settings *settings,
                                   aff_error *error) {
    return parse(path, (aff_config_bases){path, ""}, text, strlen(text), NULL, 0, STORED, settings, error);
}

bool aff_config_is_given(const aff_settings *settings, const aff_population *population, const char *section,
                         const char *name) {
    for (const aff_key *key = aff_keys; key < aff_keys + AFF_KEY_COUNT; key++)
        if (strcmp(key->name, name) == 0 && strcmp(aff_section_names[key->section], section) == 0)
            return aff_key_is_given(key, settings, population);
    return false;
}

static void free_texts(const aff_settings *settings, const aff_population *population) {
    for (const aff_key *key = aff_keys; key < aff_keys + AFF_KEY_COUNT; key++)
        if (aff_kind_is_text(key->kind) && key->section != AFF_IN_FIELD &&
            (key->section == AFF_IN_POPULATION) == (population != NULL))
            free(*(char **)aff_key_field(key, settings, population));
}

void aff_config_free(aff_settings *settings) {
    for (size_t i = 0; i < settings->population_count; i++) {
        free_texts(settings, &settings->populations[i]);
        free(settings->populations[i].name);
        free(settings->populations[i].place);
    }
    for (size_t i = 0; i < settings->plugin_option_count; i++) {
        free(settings->plugin_options[i].key);
        free(settings->plugin_options[i].value);
    }
    for (int i = 0; settings->formulas && i < settings->formulas->field_count; i++) {
        free(settings->formulas->fields[i].file);
        free(settings->formulas->fields[i].dataset);
    }
    free_texts(settings, NULL);
    free(settings->background_dataset);
    free(settings->walls_dataset);
    free(settings->populations);
    free(settings->plugin_options);
    aff_formulas_free(settings->formulas);
    *settings = (aff_settings){0};
}
