#include "config/value.h"

#include "config/config.h"
#include "config/ini.h"
#include "core/buffer.h"
#include "core/files.h"
#include "core/lookalike.h"
#include "core/number.h"
#include "core/suggest.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A value's items. A count of MOST_ITEMS means too many for any key. */
enum { MOST_ITEMS = 4 };
typedef struct item_list {
    char *item[MOST_ITEMS];
    int count;
} item_list;

static item_list split_items(char *text) {
    item_list items = {0};
    while (items.count < MOST_ITEMS && (items.item[items.count] = aff_ini_next_item(&text)))
        items.count++;
    return items;
}

static int find_word(const aff_key *key, const char *text) {
    for (int i = 0; key->words[i]; i++)
        if (strcasecmp(key->words[i], text) == 0)
            return i;
    return -1;
}

/* `others` names what the key takes besides its words. */
static aff_status read_word(const aff_key *key, const char *text, const char *others, int *value,
                            aff_error *error) {
    *value = find_word(key, text);
    if (*value >= 0)
        return AFF_OK;
    aff_error_set(error, AFF_BAD_INPUT, "'%s' is not one of: %s", aff_excerpt_of(text).text, key->words[0]);
    for (int i = 1; key->words[i]; i++)
        aff_error_set(error, AFF_BAD_INPUT, "%s, %s", aff_error_message(error), key->words[i]);
    return aff_fail(error, AFF_BAD_INPUT, "%s%s", aff_error_message(error), others);
}

static aff_status read_real(const aff_key *key, char *text, double *value, aff_error *error) {
    if (key->unit == AFF_AS_IT_IS)
        return aff_number_read_real(text, key->low, key->high, value, error);
    AFF_TRY(aff_number_read_real(text, -DBL_MAX, DBL_MAX, value, error));
    if (*value >= key->low - fabs(key->low) * AFF_LIMIT_SLACK && *value <= key->high * (1 + AFF_LIMIT_SLACK))
        return AFF_OK;
    return aff_fail(error, AFF_BAD_INPUT, "out of range: it must be from %.12g to %.12g%s%s", key->low,
                    key->high, key->limit ? ", which is " : "", key->limit ? key->limit : "");
}

static aff_status read_reals(const aff_key *key, const item_list *items, double *values, aff_error *error) {
    for (int i = 0; i < items->count; i++)
        AFF_TRY(read_real(key, items->item[i], &values[i], error));
    return AFF_OK;
}

static aff_status read_range(const aff_key *key, item_list items, aff_range *range, aff_error *error) {
    double ends[MOST_ITEMS] = {0};
    AFF_TRY(read_reals(key, &items, ends, error));
    if (items.count != 1 && items.count != 2)
        return aff_fail(error, AFF_BAD_INPUT, "expected a value, or the two ends of a range");
    double last = ends[items.count - 1];
    *range = (aff_range){AFF_MIN(ends[0], last), AFF_MAX(ends[0], last)};
    return AFF_OK;
}

/* In 2-D a third number may be given, from 0 to `most_z`, and is dropped. */
static aff_status read_vector(const aff_key *key, item_list items, int dimensions, double most_z,
                              double *vector, aff_error *error) {
    double values[MOST_ITEMS] = {0};
    AFF_TRY(read_reals(key, &items, values, error));
    if (items.count != dimensions && items.count != 3)
        return aff_fail(error, AFF_BAD_INPUT, "expected %d numbers, one for each axis", dimensions);
    if (dimensions == 2 && (values[2] < 0 || values[2] > most_z))
        return aff_fail(error, AFF_BAD_INPUT, "the space is 2-D, and this z leaves its plane");
    memcpy(vector, values, (size_t)dimensions * sizeof *vector);
    return AFF_OK;
}

static aff_status read_origin(const aff_key *key, item_list items, int dimensions, double *origin,
                              aff_error *error) {
    return read_vector(key, items, items.count == 3 ? 3 : dimensions, 0, origin, error);
}

static aff_status read_heading(const aff_key *key, item_list items, int dimensions,
                               aff_population *population, aff_error *error) {
    if (items.count == 1)
        return read_word(key, items.item[0], ", or a direction such as 1 0 0", (int *)&population->heading,
                         error);
    double *direction = population->direction;
    population->heading = AFF_HEAD_DIRECTION;
    AFF_TRY(read_vector(key, items, dimensions, 0, direction, error));
    if (direction[0] == 0 && direction[1] == 0 && direction[2] == 0)
        return aff_fail(error, AFF_BAD_INPUT,
                        "a direction cannot be zero; for afflates at rest set speed = 0");
    return AFF_OK;
}

/* Until the regions are read or chosen, they are the fewest that there can be. */
static aff_status read_size(const aff_key *key, item_list items, aff_settings *settings, aff_error *error) {
    double lengths[MOST_ITEMS] = {0};
    AFF_TRY(read_reals(key, &items, lengths, error));
    if (items.count != 2 && items.count != 3)
        return aff_fail(error, AFF_BAD_INPUT, "expected three numbers, or two for 2-D");
    settings->space =
        (aff_space){{1, 1, (uint32_t)items.count - 1}, .size = {lengths[0], lengths[1], lengths[2]}};
    settings->units.has_size = true;
    return AFF_OK;
}

static aff_status read_regions(const aff_key *key, item_list items, aff_settings *settings,
                               aff_error *error) {
    aff_space *space = &settings->space;
    uint64_t counts[MOST_ITEMS] = {1, 1, 1};
    for (int i = 0; i < items.count; i++)
        AFF_TRY(aff_number_read_count(items.item[i], key->low, key->high, &counts[i], error));
    if (items.count != 2 && items.count != 3)
        return aff_fail(error, AFF_BAD_INPUT, "expected three numbers, or two for 2-D");
    if (settings->units.has_size && (counts[2] == 1) != (space->regions[2] == 1))
        return aff_fail(error, AFF_BAD_INPUT, "%s",
                        counts[2] == 1 ? "'size' is 3-D, so give three numbers, with 2 or more along z"
                                       : "'size' is 2-D, so give two numbers");
    for (int axis = 0; axis < 3; axis++) {
        space->regions[axis] = (uint32_t)counts[axis];
        space->size[axis] = settings->units.has_size ? space->size[axis] : (double)counts[axis];
    }
    if (counts[2] == 1)
        space->size[2] = aff_shortest_spacing(space);
    return AFF_OK;
}

static aff_status read_label(const char *text, char label[AFF_LABEL_BYTES], aff_error *error) {
    bool is_plain = strlen(text) < AFF_LABEL_BYTES;
    for (const char *at = text; *at; at++)
        is_plain &= !iscntrl((unsigned char)*at);
    if (!is_plain)
        return aff_fail(error, AFF_BAD_INPUT, "expected a short name, of up to %d bytes on one line",
                        AFF_LABEL_BYTES - 1);
    if (isdigit((unsigned char)*text) || *text == '.')
        return aff_fail(error, AFF_BAD_INPUT,
                        "expected a name such as um or min; it is a label, and converts nothing");
    snprintf(label, AFF_LABEL_BYTES, "%s", text);
    return AFF_OK;
}

static aff_status read_boundary(const aff_key *key, item_list items, aff_space *space, aff_error *error) {
    int dimensions = aff_space_dimensions(space), words[MOST_ITEMS] = {0};
    for (int i = 0; i < items.count; i++)
        AFF_TRY(read_word(key, items.item[i], "", &words[i], error));
    if (items.count != 1 && items.count != dimensions && items.count != 3)
        return aff_fail(error, AFF_BAD_INPUT, "expected one word, or %d: one for each axis", dimensions);
    for (int axis = 0; axis < dimensions; axis++)
        space->boundary[axis] = (aff_boundary)words[items.count == 1 ? 0 : axis];
    return AFF_OK;
}

static aff_status read_small(const aff_key *key, char *text, int *value, aff_error *error) {
    uint64_t count = 0;
    AFF_TRY(aff_number_read_count(text, key->low, key->high, &count, error));
    *value = (int)count;
    return AFF_OK;
}

static aff_status read_tile(const aff_key *key, char *text, uint32_t *regions, aff_error *error) {
    int count = 0;
    if (strcasecmp(text, "auto") != 0)
        AFF_TRY(read_small(key, text, &count, error));
    *regions = (uint32_t)count;
    return count & (count - 1) ? aff_fail(error, AFF_BAD_INPUT, "expected a power of two, or auto") : AFF_OK;
}

static aff_status read_log_schedule(const aff_key *key, item_list items, aff_schedule *schedule,
                                    aff_error *error) {
    enum { MOST_IN_A_DECADE = 10000 };
    if (!(key->flags & AFF_KEY_MAY_BE_LOG))
        return aff_fail(error, AFF_BAD_INPUT,
                        "only snapshot_every, stats_every and trace.every take 'log N'");
    if (items.count != 2 || strcasecmp(items.item[0], "log") != 0)
        return aff_fail(error, AFF_BAD_INPUT,
                        "expected 'log N', for N ticks in each power of ten, as in 'log 10'");
    schedule->when = AFF_WHEN_LOG;
    return aff_number_read_count(items.item[1], 1, MOST_IN_A_DECADE, &schedule->every, error);
}

static aff_status read_schedule(const aff_key *key, char *text, aff_schedule *schedule, aff_error *error) {
    if (strncasecmp(text, "log", strlen("log")) == 0)
        return read_log_schedule(key, split_items(text), schedule, error);
    if (key->words && (isalpha((unsigned char)*text) || strcmp(text, "0") == 0))
        return read_word(key, text,
                         key->flags & AFF_KEY_MAY_BE_LOG ? ", log N, or a number of ticks from 1"
                                                         : ", or a number of ticks from 1",
                         (int *)&schedule->when, error);
    schedule->when = AFF_WHEN_EVERY;
    return aff_number_read_count(text, key->low, key->high, &schedule->every, error);
}

static aff_status add_population_density(const char *name, aff_settings *settings, aff_error *error) {
    const size_t index = aff_population_index(settings, name);
    if (index < settings->population_count) {
        settings->output.population_density[index] = true;
        return AFF_OK;
    }
    aff_suggestion guess = {.typed = name};
    for (size_t i = 0; i < settings->population_count; i++)
        aff_suggestion_offer(&guess, settings->populations[i].name);
    if (!guess.nearest)
        return aff_fail(error, AFF_BAD_INPUT, "there is no population '%s'", name);
    return aff_fail(error, AFF_BAD_INPUT, "there is no population '%s'; did you mean \"density.%s\"?", name,
                    guess.nearest);
}

/* The bit of the [field.NAME] with this name, or 0. */
static uint32_t find_field(const aff_formulas *formulas, const char *name) {
    for (int i = 0; formulas && i < formulas->field_count; i++)
        if (strcmp(formulas->fields[i].name, name) == 0)
            return 1U << i;
    return 0;
}

static aff_status read_fields(const aff_key *key, char *text, aff_settings *settings, aff_error *error) {
    static const char prefix[] = "density.";
    if (strcasecmp(text, "none") == 0)
        return AFF_OK;
    for (const char *item; (item = aff_ini_next_item(&text));) {
        int bit = 0;
        if (strcasecmp(item, "all") == 0) {
            settings->output.meshes = AFF_MESH_ALL;
            settings->output.own_fields = UINT32_MAX;
        } else if (find_field(settings->formulas, item)) {
            settings->output.own_fields |= find_field(settings->formulas, item);
        } else if (strncasecmp(item, prefix, strlen(prefix)) == 0) {
            AFF_TRY(add_population_density(item + strlen(prefix), settings, error));
        } else {
            AFF_TRY(read_word(key, item,
                              settings->formulas && settings->formulas->field_count
                                  ? ", density.POPULATION, a [field.NAME], all, or none alone"
                                  : ", density.POPULATION, all, or none alone",
                              &bit, error));
            settings->output.meshes |= 1U << bit;
        }
    }
    return AFF_OK;
}

static aff_status join(const char *start, size_t start_length, const char *text, char **joined,
                       aff_error *error) {
    if (!*text)
        return aff_fail(error, AFF_BAD_INPUT, "a name cannot be empty");
    return aff_path_format(joined, error, "%.*s%s", (int)start_length, start, text);
}

static aff_status read_path(const char *text, const char *base, char **path, aff_error *error) {
    if (text[0] == '~' && text[1] == '/') {
        const char *home = getenv("HOME");
        if (!home || !*home)
            return aff_fail(error, AFF_BAD_INPUT, "%s starts with ~, but HOME is not set", text);
        return join(home, strlen(home), text + 1, path, error);
    }
    const char *slash = *text == '/' ? NULL : strrchr(base, '/');
    return join(base, slash ? (size_t)(slash - base) + 1 : 0, text, path, error);
}

aff_status aff_config_read_path(const char *text, char **path, aff_error *error) {
    *path = NULL;
    return read_path(text, "", path, error);
}

static aff_status read_dataset(char *text, const char *base, char **file, char **dataset, aff_error *error) {
    char *colon = strrchr(text, ':');
    if (!colon)
        return aff_fail(error, AFF_BAD_INPUT, "expected a file and a dataset, as in lens.h5:/density");
    *colon = '\0';
    AFF_TRY(read_path(text, base, file, error));
    return join("/", colon[1] != '/', colon + 1, dataset, error);
}

static aff_status read_kind(const aff_key *key, char *text, const char *base, aff_settings *settings,
                            aff_population *population, aff_error *error) {
    void *field = aff_key_field(key, settings, population);
    int dimensions = aff_space_dimensions(&settings->space);
    if (key->kind != AFF_KIND_FIELDS)
        text = aff_ini_unquote(text);
    switch (key->kind) {
    case AFF_KIND_COUNT:
        return aff_number_read_count(text, key->low, key->high, field, error);
    case AFF_KIND_INT:
        return read_small(key, text, field, error);
    case AFF_KIND_REAL:
        return read_real(key, text, field, error);
    case AFF_KIND_WORD:
        return read_word(key, text, "", field, error);
    case AFF_KIND_RANGE:
        return read_range(key, split_items(text), field, error);
    case AFF_KIND_POINT:
        return read_vector(key, split_items(text), dimensions,
                           settings->has_chosen_regions ? 0 : settings->space.size[2], field, error);
    case AFF_KIND_ORIGIN:
        return read_origin(key, split_items(text), dimensions, field, error);
    case AFF_KIND_HEADING:
        return read_heading(key, split_items(text), dimensions, population, error);
    case AFF_KIND_SIZE:
        return read_size(key, split_items(text), settings, error);
    case AFF_KIND_REGIONS:
        return read_regions(key, split_items(text), settings, error);
    case AFF_KIND_LABEL:
        return read_label(text, field, error);
    case AFF_KIND_BOUNDARY:
        return read_boundary(key, split_items(text), &settings->space, error);
    case AFF_KIND_DURATION:
        return aff_number_read_duration(text, field, error);
    case AFF_KIND_TILE:
        return read_tile(key, text, field, error);
    case AFF_KIND_SCHEDULE:
        return read_schedule(key, text, field, error);
    case AFF_KIND_FIELDS:
        return read_fields(key, text, settings, error);
    case AFF_KIND_ADDRESS:
        return join("", 0, strcasecmp(text, "any") == 0 ? "any" : text, field, error);
    case AFF_KIND_LIBRARY:
        /* dlopen looks for a bare name in the system's folders. */
        return read_path(text, strchr(base, '/') || strchr(text, '/') ? base : "./", field, error);
    case AFF_KIND_DATASET:
        return read_dataset(text, base, field, (char **)field + 1, error);
    case AFF_KIND_PATH:
        break;
    }
    return read_path(text, base, field, error);
}

aff_status aff_value_read(const aff_key *key, const char *text, const char *base, aff_settings *settings,
                          aff_population *population, aff_error *error) {
    char *copy = strdup(text);
    if (!copy)
        return aff_out_of_memory(error, "the configuration");
    aff_status status = read_kind(key, copy, base, settings, population, error);
    free(copy);
    if (status == AFF_BAD_INPUT && !aff_kind_is_text(key->kind))
        aff_explain_lookalike(text, error);
    return status;
}

aff_status aff_value_read_field_key(const aff_key *key, const char *text, const char *base,
                                    aff_formula_field *field, aff_error *error) {
    char *copy = strdup(text);
    if (!copy)
        return aff_out_of_memory(error, "the configuration");
    const bool is_file = key->kind == AFF_KIND_DATASET;
    void *member = (char *)field + key->offset;
    char *plain = aff_ini_unquote(copy);
    const aff_status status = is_file ? read_dataset(plain, base, member, &field->dataset, error)
                              : key->kind == AFF_KIND_WORD ? read_word(key, plain, "", member, error)
                              : key->kind == AFF_KIND_INT  ? read_small(key, plain, member, error)
                                                           : read_real(key, plain, member, error);
    free(copy);
    if (status == AFF_BAD_INPUT && !is_file)
        aff_explain_lookalike(text, error);
    return status;
}
