/* Carrying a stored run's values over defaults that have changed since. */
#include "config/config.h"

#include "config/value.h"
#include "core/c_locale.h"
#include "core/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A key's value in some settings, or in one of their populations. */
typedef struct holder {
    const aff_settings *settings;
    const aff_population *population;
} holder;

/* Empty if the key is not in force. NULL when memory is short. */
static char *value_text(const aff_key *key, holder of) {
    aff_text_stream stream;
    FILE *out = aff_text_open(&stream);
    if (!out)
        return NULL;
    aff_value_write(out, key, of.settings, of.population, true);
    if (ftell(out) == 0 && key->flags & AFF_KEY_UNLESS_ZERO &&
        !(key->idle && key->idle(of.settings, of.population)))
        fputs(key->words ? key->words[0] : "0", out);
    return aff_text_close(&stream);
}

/* Frees the item, which is NULL when memory is short. */
static aff_status list_kept(aff_buffer *kept, char *item, aff_error *error) {
    const bool is_listed =
        item && (kept->size == 0 || aff_buffer_append(kept, ", ", 2)) && aff_buffer_append_text(kept, item);
    free(item);
    return is_listed ? AFF_OK : aff_out_of_memory(error, "the configuration");
}

static aff_status adopt(const aff_key *key, const char *value, aff_settings *settings,
                        aff_population *population, aff_buffer *kept, aff_error *error) {
    AFF_TRY(aff_value_read(key, value, "", settings, population, error));
    for (size_t i = 0; key->flags & AFF_KEY_OVERRIDABLE && i < settings->population_count; i++)
        if (!aff_key_is_given(key, settings, &settings->populations[i]))
            AFF_TRY(aff_value_read(key, value, "", settings, &settings->populations[i], error));
    return list_kept(kept,
                     aff_format_text("%s%s%s.%s = %s", aff_section_names[key->section], population ? "." : "",
                                     population ? population->name : "", key->name, value),
                     error);
}

/* No default is a schedule, so a stored one was the user's own. */
static bool may_be_kept(const aff_key *key, holder stored, holder now) {
    return key->fallback && !(key->flags & AFF_KEY_NOT_PHYSICAL) && key->section != AFF_IN_FIELD &&
           (key->section == AFF_IN_POPULATION) == (now.population != NULL) &&
           !aff_key_is_given(key, now.settings, now.population) &&
           !aff_key_schedule_of(key, stored.settings, stored.population);
}

static aff_status keep_keys(holder stored, aff_settings *settings, aff_population *population,
                            aff_buffer *kept, aff_error *error) {
    const holder now = {settings, population};
    for (const aff_key *key = aff_keys; key < aff_keys + AFF_KEY_COUNT; key++) {
        if (!may_be_kept(key, stored, now))
            continue;
        AFF_SCOPED(aff_free_text) char *old = value_text(key, stored), *fresh = value_text(key, now);
        if (!old || !fresh)
            return aff_out_of_memory(error, "the configuration");
        if (*old && *fresh && strcmp(old, fresh) != 0)
            AFF_TRY(adopt(key, old, settings, population, kept, error));
    }
    return AFF_OK;
}

static aff_status keep_smoothing(const aff_formula_field *stored, aff_formula_field *field, aff_buffer *kept,
                                 aff_error *error) {
    if (!stored->sum || !field->sum || field->has_smoothing || field->smoothing == stored->smoothing ||
        strcmp(stored->name, field->name) != 0)
        return AFF_OK;
    field->smoothing = stored->smoothing;
    return list_kept(kept, aff_format_text("field.%s.smoothing = %d", field->name, field->smoothing), error);
}

aff_status aff_config_keep_stored(const aff_settings *stored, aff_settings *settings, aff_buffer *kept,
                                  aff_error *error) {
    /* That is another run, which aff_config_check_same_physics refuses by the right name. */
    if (memcmp(stored->space.regions, settings->space.regions, sizeof stored->space.regions) != 0)
        return AFF_OK;
    locale_t callers = aff_locale_enter();
    aff_status status = keep_keys((holder){stored, NULL}, settings, NULL, kept, error);
    for (size_t i = 0; status == AFF_OK && i < AFF_MIN(stored->population_count, settings->population_count);
         i++)
        if (strcasecmp(stored->populations[i].name, settings->populations[i].name) == 0)
            status = keep_keys((holder){stored, &stored->populations[i]}, settings, &settings->populations[i],
                               kept, error);
    const int fields = stored->formulas && settings->formulas
                           ? AFF_MIN(stored->formulas->field_count, settings->formulas->field_count)
                           : 0;
    for (int i = 0; status == AFF_OK && i < fields; i++)
        status = keep_smoothing(&stored->formulas->fields[i], &settings->formulas->fields[i], kept, error);
    aff_locale_leave(callers);
    settings->sleef = aff_config_sleef(settings);
    return status;
}
