#include "config/value.h"

#include "config/ini.h"
#include "core/files.h"
#include "core/number.h"
#include "formula/formulas.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void write_reals(FILE *out, const double *values, int count) {
    for (int i = 0; i < count; i++) {
        fputs(i ? " " : "", out);
        aff_number_write_real(out, values[i]);
    }
}

static void write_range(FILE *out, const aff_range *range) {
    write_reals(out, (double[]){range->low, range->high}, range->low == range->high ? 1 : 2);
}

static void write_space(FILE *out, const aff_key *key, const aff_space *space) {
    for (int axis = 0; axis < aff_space_dimensions(space); axis++) {
        fputs(axis ? " " : "", out);
        if (key->kind == AFF_KIND_REGIONS)
            fprintf(out, "%" PRIu32, space->regions[axis]);
        else
            fputs(key->words[space->boundary[axis]], out);
    }
}

static void write_schedule(FILE *out, const aff_key *key, const aff_schedule *schedule) {
    if (schedule->when == AFF_WHEN_EVERY || schedule->when == AFF_WHEN_LOG)
        fprintf(out, "%s%" PRIu64, schedule->when == AFF_WHEN_LOG ? "log " : "", schedule->every);
    else
        fputs(key->words[schedule->when], out);
}

static void write_fields(FILE *out, const aff_settings *settings) {
    int written = 0;
    for (int bit = 0; aff_mesh_words[bit]; bit++)
        if (settings->output.meshes & 1U << bit)
            fprintf(out, "%s%s", written++ ? " " : "", aff_mesh_words[bit]);
    for (size_t i = 0; i < settings->population_count; i++)
        if (settings->output.population_density[i]) {
            fputs(written++ ? " " : "", out);
            aff_ini_write(out, "density.", settings->populations[i].name, "");
        }
    for (int i = 0; settings->formulas && i < settings->formulas->field_count; i++)
        if (settings->output.own_fields & 1U << i)
            fprintf(out, "%s%s", written++ ? " " : "", settings->formulas->fields[i].name);
    if (!written)
        fputs("none", out);
}

static void write_path(FILE *out, const char *path, const char *dataset, bool to_compare) {
    if (path)
        aff_ini_write(out, to_compare ? aff_file_name(path) : path, dataset ? ":" : "",
                      dataset ? dataset : "");
}

static bool is_zero(const aff_key *key, const void *field) {
    return key->kind == AFF_KIND_WORD   ? !*(const int *)field
           : key->kind == AFF_KIND_REAL ? *(const double *)field == 0
                                        : !*(const uint64_t *)field;
}

static bool is_stored(const aff_key *key, const aff_settings *settings, const aff_population *population,
                      bool to_compare) {
    /* With walls, `count` cannot stand for `density`. */
    const bool keeps_density =
        !to_compare && population && population->density > 0 && aff_has_walls(settings);
    if (keeps_density && (key->flags & AFF_KEY_INPUT_ONLY || strcmp(key->name, "count") == 0))
        return key->flags & AFF_KEY_INPUT_ONLY;
    if (key->flags & AFF_KEY_INPUT_ONLY || (key->idle && key->idle(settings, population)))
        return false;
    if (key->flags & AFF_KEY_IF_GIVEN ||
        (key->flags & AFF_KEY_FOR_TABLES && population && population->file && !to_compare))
        return aff_key_is_given(key, settings, population);
    return !(key->flags & AFF_KEY_UNLESS_ZERO && is_zero(key, aff_key_field(key, settings, population)));
}

void aff_value_write(FILE *out, const aff_key *key, const aff_settings *settings,
                     const aff_population *population, bool to_compare) {
    if (!is_stored(key, settings, population, to_compare))
        return;
    const aff_formula *schedule = aff_key_schedule_of(key, settings, population);
    const void *field = aff_key_field(key, settings, population);
    int dimensions = aff_space_dimensions(&settings->space);
    switch (key->kind) {
    case AFF_KIND_COUNT:
        fprintf(out, "%" PRIu64, *(const uint64_t *)field);
        break;
    case AFF_KIND_INT:
        fprintf(out, "%d", *(const int *)field);
        break;
    case AFF_KIND_REAL:
        if (schedule)
            fprintf(out, "$(%s)", schedule->text);
        else
            write_reals(out, field, 1);
        break;
    case AFF_KIND_WORD:
        fputs(key->words[*(const int *)field], out);
        break;
    case AFF_KIND_RANGE:
        write_range(out, field);
        break;
    case AFF_KIND_POINT:
        if (!population->file || population->has_centre)
            write_reals(out, field, dimensions);
        break;
    case AFF_KIND_ORIGIN:
        write_reals(out, field, ((const double *)field)[2] == 0 ? dimensions : 3);
        break;
    case AFF_KIND_HEADING:
        if (population->heading == AFF_HEAD_DIRECTION)
            write_reals(out, population->direction, dimensions);
        else
            fputs(key->words[population->heading], out);
        break;
    case AFF_KIND_SIZE:
        write_reals(out, field, dimensions);
        break;
    case AFF_KIND_LABEL:
        write_path(out, *(const char *)field ? field : NULL, NULL, false);
        break;
    case AFF_KIND_REGIONS:
    case AFF_KIND_BOUNDARY:
        write_space(out, key, &settings->space);
        break;
    case AFF_KIND_DURATION:
        aff_number_write_duration(out, *(const double *)field);
        break;
    case AFF_KIND_TILE:
        if (settings->tile_regions)
            fprintf(out, "%" PRIu32, settings->tile_regions);
        else
            fputs("auto", out);
        break;
    case AFF_KIND_SCHEDULE:
        write_schedule(out, key, field);
        break;
    case AFF_KIND_FIELDS:
        write_fields(out, settings);
        break;
    case AFF_KIND_ADDRESS:
    case AFF_KIND_PATH:
        write_path(out, *(char *const *)field, NULL, to_compare && key->kind == AFF_KIND_PATH);
        break;
    case AFF_KIND_LIBRARY:
        /* A plug-in is known by its content, which the engine compares. */
        write_path(out, to_compare && settings->plugin ? "set" : settings->plugin, NULL, false);
        break;
    case AFF_KIND_DATASET:
        write_path(out, ((char *const *)field)[0], ((char *const *)field)[1], to_compare);
        break;
    }
}

void aff_value_write_field_key(FILE *out, const aff_key *key, const aff_formula_field *field,
                               bool to_compare) {
    const void *member = (const char *)field + key->offset;
    if (aff_field_key_idle(key, field) || (member == &field->reach && !field->has_reach) ||
        (member == &field->frame_time && field->frame_time == 0) ||
        (member == &field->missing && isnan(field->missing)))
        return;
    if (key->kind == AFF_KIND_DATASET)
        write_path(out, field->file, field->dataset, to_compare);
    else if (key->kind == AFF_KIND_WORD)
        fputs(key->words[*(const int *)member], out);
    else if (key->kind == AFF_KIND_INT)
        fprintf(out, "%d", *(const int *)member);
    else
        write_reals(out, member, 1);
}
