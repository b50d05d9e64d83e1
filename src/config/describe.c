/* Settings as INI text and as JSON, and their comparison. */
#include "config/config.h"

#include "config/ini.h"
#include "config/value.h"
#include "core/c_locale.h"
#include "core/number.h"
#include "core/text.h"
#include "formula/formulas.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* What a listing is for. */
typedef enum purpose { FOR_TEXT, FOR_JSON, FOR_COMPARING } purpose;

/* What JSON makes of a value: one string, always a list, an option, or else a list if it has
 * several items. */
typedef enum json_form { AS_STRING = 1, AS_LIST, AS_OPTION, AS_ITEMS } json_form;

/* One setting in force. A section that matters though it is empty has one with an empty key. */
typedef struct setting {
    json_form form;
    const char *section, *key;
    char *value; /* as a file would have it */
} setting;

/* The settings in force in order, with all their text. */
typedef struct listing {
    char *text;
    aff_buffer settings;
} listing;

static bool is_inherited(const aff_key *key, const aff_settings *settings, const aff_population *population) {
    return population && key->section == AFF_IN_RULES &&
           aff_key_schedule_of(key, settings, population) == aff_key_schedule_of(key, settings, NULL) &&
           memcmp(aff_key_field(key, settings, population), aff_key_field(key, settings, NULL),
                  key->kind == AFF_KIND_INT ? sizeof(int) : sizeof(double)) == 0;
}

/* A setting is written as its form, and then three strings, section, key and value, each ended by a NUL. */
static void start_setting(FILE *out, json_form form, const char *section, const char *name, const char *key) {
    fprintf(out, "%c%s%s%s%c%s%c", form, section, name ? "." : "", name ? name : "", '\0', key, '\0');
}

static void list_section(FILE *out, aff_section section, const aff_settings *settings,
                         const aff_population *population, purpose use) {
    for (const aff_key *key = aff_keys; key < aff_keys + AFF_KEY_COUNT; key++) {
        if (!aff_key_belongs(key, section) || is_inherited(key, settings, population) ||
            (use == FOR_COMPARING && key->flags & AFF_KEY_NOT_PHYSICAL))
            continue;
        const bool is_string = aff_kind_is_text(key->kind) || key->kind == AFF_KIND_LABEL ||
                               aff_key_schedule_of(key, settings, population);
        start_setting(out,
                      is_string                      ? AS_STRING
                      : key->kind == AFF_KIND_FIELDS ? AS_LIST
                                                     : AS_ITEMS,
                      aff_section_names[section], population ? population->name : NULL, key->name);
        aff_value_write(out, key, settings, population, use == FOR_COMPARING);
        fputc('\0', out);
    }
    for (size_t i = 0; section == AFF_IN_PLUGIN && i < settings->plugin_option_count; i++) {
        start_setting(out, AS_OPTION, aff_section_names[section], NULL, settings->plugin_options[i].key);
        aff_ini_write(out, settings->plugin_options[i].value, "", "");
        fputc('\0', out);
    }
}

/* JSON has a parameter's value, unless it follows others or the tick: a sweep then shows only those that were
 * set. */
static void list_formula(FILE *out, const aff_settings *settings, const aff_formula_section *section,
                         const aff_formula *formula, purpose use) {
    const int width = formula->type == AFF_FORMULA_VECTOR ? settings->formulas->dimensions : 1;
    const bool as_value = use == FOR_JSON && section->role == AFF_ROLE_PARAMETERS && !formula->is_derived &&
                          !formula->follows_tick &&
                          isfinite(formula->value[0] + formula->value[1] + formula->value[2]);
    start_setting(out, as_value ? AS_ITEMS : AS_STRING, aff_formula_role_names[section->role], section->name,
                  formula->name);
    for (int axis = 0; as_value && axis < width; axis++) {
        fputs(axis ? " " : "", out);
        aff_number_write_real(out, formula->value[axis]);
    }
    fprintf(out, "%s%c", as_value ? "" : formula->text, '\0');
}

static int by_name(const void *a, const void *b) {
    return strcmp((*(const aff_formula *const *)a)->name, (*(const aff_formula *const *)b)->name);
}

static void list_formulas(FILE *out, const aff_settings *settings, aff_formula_role role, int population,
                          purpose use) {
    const aff_formula_section *section = aff_formulas_section(settings->formulas, role, population);
    if (!section)
        return;
    const aff_formula *formulas[AFF_FORMULA_MAX_LINES];
    for (size_t i = 0; i < section->count; i++)
        formulas[i] = &section->formulas[i];
    if (role == AFF_ROLE_PARAMETERS && use == FOR_COMPARING)
        qsort(formulas, section->count, sizeof(const aff_formula *), by_name);
    for (size_t i = 0; i < section->count; i++)
        list_formula(out, settings, section, formulas[i], use);
    if (population >= 0 && section->count == 0) {
        start_setting(out, AS_STRING, aff_formula_role_names[role], settings->populations[population].name,
                      "");
        fprintf(out, "an empty section%c", '\0');
    }
}

static void list_field(FILE *out, const aff_formula_field *field, purpose use) {
    const char *section = aff_section_names[AFF_IN_FIELD];
    static const char *const lines[] = {"sum", "start", "change", "decay", "held", "value"};
    for (size_t k = 0; k < AFF_COUNT_OF(lines); k++)
        for (size_t i = 0; i < field->section->count; i++)
            if (strcmp(field->section->formulas[i].name, lines[k]) == 0) {
                start_setting(out, AS_STRING, section, field->name, lines[k]);
                fprintf(out, "%s%c", field->section->formulas[i].text, '\0');
            }
    for (const aff_key *key = aff_keys; key < aff_keys + AFF_KEY_COUNT; key++)
        if (key->section == AFF_IN_FIELD) {
            start_setting(out, aff_kind_is_text(key->kind) ? AS_STRING : AS_ITEMS, section, field->name,
                          key->name);
            aff_value_write_field_key(out, key, field, use == FOR_COMPARING);
            fputc('\0', out);
        }
}

static void list_pairs(FILE *out, const aff_settings *settings, const aff_formula_pairs *pairs, purpose use) {
    const aff_formula_section *section = pairs->section;
    if (section->role == AFF_ROLE_BONDS && !section->name)
        list_section(out, AFF_IN_BONDS, settings, NULL, use);
    if (pairs->within > 0) {
        start_setting(out, AS_ITEMS, aff_formula_role_names[section->role], section->name, "within");
        aff_number_write_real(out, pairs->within);
        fputc('\0', out);
    }
    for (size_t i = 0; i < section->count; i++)
        list_formula(out, settings, section, &section->formulas[i], use);
}

/* All that can be written in formulas, but for the parameters. */
static void list_model(FILE *out, const aff_settings *settings, purpose use) {
    list_formulas(out, settings, AFF_ROLE_ATTRIBUTES, -1, use);
    list_formulas(out, settings, AFF_ROLE_GLOBAL, -1, use);
    for (int i = 0; settings->formulas && i < settings->formulas->pair_count; i++)
        list_pairs(out, settings, &settings->formulas->pairs[i], use);
    for (int i = 0; settings->formulas && i < settings->formulas->field_count; i++)
        list_field(out, &settings->formulas->fields[i], use);
    list_formulas(out, settings, AFF_ROLE_WALLS, -1, use);
    list_section(out, AFF_IN_WALLS, settings, NULL, use);
    for (int population = -1; population < (int)settings->population_count; population++)
        list_formulas(out, settings, AFF_ROLE_RULE, population, use);
    list_formulas(out, settings, AFF_ROLE_CHILD, -1, use);
    list_formulas(out, settings, AFF_ROLE_OBSERVE, -1, use);
    for (int i = 0; settings->formulas && i < settings->formulas->log_count; i++) {
        const aff_formula_section *log = settings->formulas->logs[i].section;
        for (size_t k = 0; k < log->count; k++)
            list_formula(out, settings, log, &log->formulas[k], use);
    }
}

static void list_all(FILE *out, const aff_settings *settings, purpose use) {
    list_formulas(out, settings, AFF_ROLE_PARAMETERS, -1, use);
    for (aff_section section = 0; section < AFF_IN_POPULATION; section++)
        list_section(out, section, settings, NULL, use);
    for (size_t i = 0; i < settings->population_count; i++)
        list_section(out, AFF_IN_POPULATION, settings, &settings->populations[i], use);
    list_model(out, settings, use);
    for (aff_section section = AFF_IN_TRACE; section < AFF_SECTIONS; section++)
        list_section(out, section, settings, NULL, use);
}

static bool make_listing(listing *list, const aff_settings *settings, purpose use) {
    aff_text_stream stream;
    FILE *out = aff_text_open(&stream);
    if (!out)
        return false;
    locale_t callers = aff_locale_enter();
    list_all(out, settings, use);
    aff_locale_leave(callers);
    list->text = aff_text_close(&stream);
    bool ok = list->text;
    for (char *at = list->text; ok && at < list->text + stream.size;) {
        char *key = strchr(at, '\0') + 1, *value = strchr(key, '\0') + 1;
        setting item = {(json_form)*at, at + 1, key, value};
        ok = !*value || aff_buffer_append(&list->settings, &item, sizeof item);
        at = strchr(value, '\0') + 1;
    }
    return ok;
}

static setting *setting_at(const listing *list, size_t index) {
    return index < list->settings.size / sizeof(setting) ? (setting *)list->settings.bytes + index : NULL;
}

static void free_listing(listing *list) {
    free(list->text);
    aff_buffer_free(&list->settings);
}

char *aff_config_to_text(const aff_settings *settings) {
    AFF_SCOPED(free_listing) listing list = {0};
    aff_text_stream stream = {0};
    FILE *out = make_listing(&list, settings, FOR_TEXT) ? aff_text_open(&stream) : NULL;
    const setting *item;
    for (size_t i = 0; out && (item = setting_at(&list, i)); i++) {
        if (i == 0 || strcmp(item->section, item[-1].section) != 0)
            fprintf(out, "%s[%s]\n", i ? "\n" : "", item->section);
        if (*item->key)
            fprintf(out, "%s = %s\n", item->key, item->value);
    }
    return aff_text_close(&stream);
}

static json_t *text_to_json(char *text) {
    json_t *string = json_string(text);
    if (string)
        return string;
    /* A path need not be UTF-8, and JSON must be. */
    for (char *at = text; *at; at++)
        if ((unsigned char)*at >= 0x80)
            *at = '?';
    return json_string(text);
}

static json_t *item_to_json(char *item) {
    json_t *number = json_loads(item, JSON_DECODE_ANY, NULL);
    if (json_is_number(number))
        return number;
    json_decref(number);
    return text_to_json(item);
}

static json_t *value_to_json(json_form form, char *value) {
    if (form == AS_OPTION)
        return item_to_json(aff_ini_unquote(value));
    if (form == AS_STRING)
        return text_to_json(aff_ini_unquote(value));
    if (form != AS_LIST && !strchr(value, ' '))
        return item_to_json(value);
    json_t *array = json_array();
    for (char *item; array && (item = aff_ini_next_item(&value));)
        if (strcmp(item, "none") != 0 && json_array_append_new(array, item_to_json(item)) != 0) {
            json_decref(array);
            return NULL;
        }
    return array;
}

json_t *aff_config_to_json(const aff_settings *settings) {
    AFF_SCOPED(free_listing) listing list = {0};
    json_t *root = make_listing(&list, settings, FOR_JSON) ? json_object() : NULL;
    const setting *item;
    for (size_t i = 0; root && (item = setting_at(&list, i)); i++) {
        if (!json_object_get(root, item->section))
            json_object_set_new(root, item->section, json_object());
        if (*item->key && json_object_set_new(json_object_get(root, item->section), item->key,
                                              value_to_json(item->form, item->value)) != 0) {
            json_decref(root);
            root = NULL;
        }
    }
    return root;
}

/* A population's name ignores case, and a field's or a log's does not. */
static bool is_same_key(const setting *a, const setting *b) {
    return strcmp(a->key, b->key) == 0 && (aff_after(a->section, "field.") || aff_after(a->section, "log.")
                                               ? strcmp
                                               : strcasecmp)(a->section, b->section) == 0;
}

static const char *value_in(const listing *list, const setting *wanted) {
    const setting *item;
    for (size_t i = 0; (item = setting_at(list, i)); i++)
        if (is_same_key(item, wanted))
            return item->value;
    return NULL;
}

static aff_status refuse_change(const setting *item, const char *before, const char *now, aff_error *error) {
    return aff_fail(error, AFF_BAD_INPUT, "%s%s%s was %s and is now %s", item->section, *item->key ? "." : "",
                    item->key, before ? aff_excerpt_of(before).text : "not set",
                    now ? aff_excerpt_of(now).text : "not set");
}

static aff_status compare_listings(const listing *before, const listing *now, aff_error *error) {
    for (size_t i = 0;; i++) {
        const setting *old = setting_at(before, i), *new = setting_at(now, i);
        if (old && new &&is_same_key(old, new)) {
            if (strcmp(old->value, new->value) != 0)
                return refuse_change(old, old->value, new->value, error);
        } else if (old && !value_in(now, old)) {
            return refuse_change(old, old->value, NULL, error);
        } else if (old && new &&value_in(before, new)) {
            return aff_fail(error, AFF_BAD_INPUT, "%s.%s stands where %s.%s was", new->section, new->key,
                            old->section, old->key);
        } else {
            return new ? refuse_change(new, NULL, new->value, error) : AFF_OK;
        }
    }
}

static aff_status compare_names(const aff_settings *before, const aff_settings *now, aff_error *error) {
    for (size_t i = 0; i < AFF_MAX(before->population_count, now->population_count); i++) {
        if (i == before->population_count)
            return aff_fail(error, AFF_BAD_INPUT, "population.%s is new", now->populations[i].name);
        if (i == now->population_count)
            return aff_fail(error, AFF_BAD_INPUT, "population.%s is gone", before->populations[i].name);
        if (strcasecmp(before->populations[i].name, now->populations[i].name) != 0)
            return aff_fail(error, AFF_BAD_INPUT, "population.%s stands where population.%s was",
                            now->populations[i].name, before->populations[i].name);
    }
    return AFF_OK;
}

aff_status aff_config_check_same_physics(const aff_settings *before, const aff_settings *now,
                                         aff_error *error) {
    AFF_TRY(compare_names(before, now, error));
    AFF_SCOPED(free_listing) listing old = {0}, new = {0};
    if (!make_listing(&old, before, FOR_COMPARING) || !make_listing(&new, now, FOR_COMPARING))
        return aff_out_of_memory(error, "the configuration");
    return compare_listings(&old, &new, error);
}
