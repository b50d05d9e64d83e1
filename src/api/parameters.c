/*
 * The public simulation's parameters. Their values are folded into the compiled formulas and the keys, so
 * setting one parses the configuration again, and hands the state over to a new model.
 */
#include "api/simulation.h"
#include "config/config.h"
#include "config/keys.h"
#include "config/regions.h"
#include "core/number.h"
#include "core/text.h"
#include "formula/token.h"
#include "tile/formula_state.h"

#include <float.h>
#include <math.h>

static const aff_formula *parameter_at(const aff_settings *settings, size_t index) {
    const aff_formula_section *section = aff_formulas_section(settings->formulas, AFF_ROLE_PARAMETERS, -1);
    return section && index < section->count ? &section->formulas[index] : NULL;
}

static const aff_formula *parameter_named(const aff_settings *settings, aff_formula_span name) {
    const aff_formula *line = parameter_at(settings, 0);
    for (size_t i = 1;
         line && (strlen(line->name) != name.length || memcmp(line->name, name.start, name.length) != 0); i++)
        line = parameter_at(settings, i);
    return line;
}

const char *aff_simulation_parameter(const aff_simulation *simulation, size_t index) {
    const aff_formula *line = parameter_at(&simulation->settings, index);
    return line ? line->name : NULL;
}

aff_status aff_simulation_read_parameter(const aff_simulation *simulation, const char *name, double values[3],
                                         size_t *width, aff_error *error) {
    const aff_sim *sim = simulation->sim;
    const aff_formula *line = parameter_named(sim->settings, aff_span_of(name));
    if (!line)
        return aff_api_refuse_name(simulation, "parameter", name, aff_simulation_parameter, error);
    const aff_evaluator *evaluator = aff_formula_evaluator(sim->model.formula_state, 0, sim->counters.tick);
    *width = line->type == AFF_FORMULA_VECTOR ? (size_t)sim->settings->formulas->dimensions : 1;
    for (size_t axis = 0; axis < *width; axis++)
        values[axis] = aff_evaluator_value(evaluator, line, (int)axis);
    return AFF_OK;
}

/* The settings before and after a parameter is set. */
typedef struct setting_change {
    const aff_sim *sim;
    const aff_settings *before, *now;
} setting_change;

static aff_status refuse_start(const char *section, const char *name, const char *key, aff_error *error) {
    return aff_fail(error, AFF_BAD_INPUT, "it fixed the start, through %s%s%s.%s", section, name ? "." : "",
                    name ? name : "", key);
}

static bool may_change(const setting_change *change, const char *section, const char *key) {
    if (!aff_after(section, "population."))
        return strcmp(section, "run") != 0 ||
               (strcmp(key, "dt") != 0 && strcmp(key, "seed") != 0 && strcmp(key, "first_id") != 0);
    if (aff_key_find(AFF_IN_RULES, key) || strcmp(key, "rate") == 0 || strcmp(key, "first_tick") == 0 ||
        strcmp(key, "last_tick") == 0)
        return true;
    /* The other keys of a population that started empty are those of its emitter. */
    const aff_population *population = change->before->populations;
    while (strcmp(population->name, aff_after(section, "population.")) != 0)
        population++;
    return !change->before->start && !population->file && population->count == 0 &&
           strcmp(key, "count") != 0 && strcmp(key, "density") != 0;
}

static aff_status compare_keys(const setting_change *change, json_t *one, const json_t *other,
                               aff_error *error) {
    const char *section, *key;
    json_t *keys, *value;
    json_object_foreach(one, section, keys) {
        json_object_foreach(keys, key, value) {
            if (!json_equal(value, json_object_get(json_object_get(other, section), key)) &&
                !may_change(change, section, key))
                return refuse_start(section, NULL, key, error);
        }
    }
    return AFF_OK;
}

static aff_status check_keys(const setting_change *change, aff_error *error) {
    json_auto_t *before = aff_config_to_json(change->before), *now = aff_config_to_json(change->now);
    if (!before || !now)
        return aff_out_of_memory(error, "the configuration");
    AFF_TRY(compare_keys(change, before, now, error));
    return compare_keys(change, now, before, error);
}

static bool is_same_value(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

static bool reads_changed(const setting_change *change, const aff_formula *line) {
    const aff_formula_span text = aff_span_of(line->text);
    bool follows_dot = false;
    for (aff_token token = aff_token_next(text, text.start); token.kind != AFF_TOKEN_END;
         follows_dot = aff_token_is(token, "."), token = aff_token_after(text, token)) {
        const aff_formula *before = follows_dot ? NULL : parameter_named(change->before, token.span);
        const aff_formula *now = before ? parameter_named(change->now, token.span) : NULL;
        for (int axis = 0; now && axis < 3; axis++)
            if (!is_same_value(before->value[axis], now->value[axis]))
                return true;
    }
    return false;
}

static bool gives_first_value(const aff_formula_section *section, const aff_formula *line) {
    return section->role == AFF_ROLE_ATTRIBUTES ||
           (section->role == AFF_ROLE_FIELD && strcmp(line->name, "start") == 0);
}

/* Whether the run goes on to change the value that a line starts, and itself follows the parameter: as with a
 * thermostat's temperature, which also gave the first velocities. */
static bool is_superseded(const setting_change *change, const aff_formula_section *own,
                          const aff_formula *start) {
    const aff_formulas *formulas = change->before->formulas;
    bool moves_on = false, follows = false;
    for (const aff_formula_section *section = formulas->sections;
         section < formulas->sections + formulas->section_count; section++)
        for (const aff_formula *line = section->formulas; line < section->formulas + section->count; line++) {
            if (section->role == AFF_ROLE_PARAMETERS || gives_first_value(section, line))
                continue;
            moves_on |= own->role == AFF_ROLE_FIELD
                            ? section == own
                            : section->role == AFF_ROLE_RULE && strcmp(line->name, start->name) == 0;
            follows |= reads_changed(change, line);
        }
    return moves_on && follows;
}

static aff_status check_formulas(const setting_change *change, aff_error *error) {
    const aff_formulas *formulas = change->before->formulas;
    for (const aff_formula_section *section = formulas->sections;
         section < formulas->sections + formulas->section_count; section++)
        for (const aff_formula *line = section->formulas; line < section->formulas + section->count; line++) {
            const bool is_start = gives_first_value(section, line) &&
                                  (section->role == AFF_ROLE_FIELD || change->sim->counters.initial > 0);
            if (section->role == AFF_ROLE_WALLS && reads_changed(change, line))
                return aff_fail(error, AFF_BAD_INPUT, "it fixed the space, through walls.%s", line->name);
            if (is_start && reads_changed(change, line) && !is_superseded(change, section, line))
                return refuse_start(aff_formula_role_names[section->role], section->name, line->name, error);
        }
    return AFF_OK;
}

static aff_status check_change(const aff_sim *sim, aff_settings *now, aff_error *error) {
    const aff_settings *before = sim->configured;
    const aff_space *space = &before->space;
    for (int axis = 0; axis < 3; axis++)
        if ((axis < sim->domain->grid.dimensions && now->space.size[axis] != space->size[axis]) ||
            (!now->has_chosen_regions && now->space.regions[axis] != space->regions[axis]))
            return aff_fail(error, AFF_BAD_INPUT, "it fixed the space");
    AFF_TRY(aff_config_keep_regions(now, space, error));
    const setting_change change = {sim, before, now};
    AFF_TRY(check_keys(&change, error));
    return check_formulas(&change, error);
}

/* Tries the settings that the source now gives. */
static aff_status try_source(aff_simulation *simulation, aff_settings *settings, aff_error *error) {
    aff_status status = aff_api_parse(&simulation->source, settings, error);
    if (status == AFF_OK)
        status = check_change(simulation->sim, settings, error);
    AFF_TRY(aff_ranks_agree(&simulation->ranks, status, error));
    settings->keeps_tiles = simulation->has_blocks;
    return aff_api_reform(simulation, settings, false, error);
}

/* The place of the override that sets this parameter. A new one holds NULL. NULL when memory is short. */
static char **override_for(aff_api_source *source, const char *override) {
    char **all = (char **)source->overrides.bytes;
    for (size_t i = source->given; i < source->overrides.size / sizeof *all; i++)
        if (strncmp(all[i], override, strcspn(override, "=") + 1) == 0)
            return &all[i];
    char **added = (char **)aff_buffer_extend(&source->overrides, sizeof *added);
    if (added)
        *added = NULL;
    return added;
}

static aff_status set(aff_simulation *simulation, const char *name, const double *values, size_t width,
                      aff_error *error) {
    char *override = aff_format_text(width > 1 ? "parameters.%s=vec(%s)" : "parameters.%s=%s", name,
                                     aff_reals_text(values, (int)width, ", ").text);
    aff_settings *settings = calloc(1, sizeof *settings);
    char **place = override && settings ? override_for(&simulation->source, override) : NULL;
    char *earlier = place ? *place : NULL;
    aff_status status = aff_all_have_room(&simulation->ranks, place, "the configuration", error);
    if (status == AFF_OK) {
        *place = override;
        status = try_source(simulation, settings, error);
    }
    if (status != AFF_OK && place) {
        *place = earlier;
        simulation->source.overrides.size -= earlier ? 0 : sizeof *place;
    }
    free(status == AFF_OK ? earlier : override);
    aff_settings *spent = status == AFF_OK ? simulation->latest : settings;
    if (status == AFF_OK)
        simulation->latest = settings;
    if (spent)
        aff_config_free(spent);
    free(spent);
    return status;
}

/* Formulas work in single precision. A model whose own value is infinite is made for that. */
static aff_status check_finite(const aff_simulation *simulation, const char *name, const double *values,
                               size_t width, aff_error *error) {
    const aff_formula *first = parameter_named(&simulation->settings, aff_span_of(name));
    for (size_t axis = 0; axis < width; axis++)
        if (!(fabs(values[axis]) <= FLT_MAX) && values[axis] != first->value[axis])
            return aff_fail(error, AFF_BAD_INPUT, "it must be finite in single precision");
    return AFF_OK;
}

aff_status aff_simulation_set_parameter(aff_simulation *simulation, const char *name, const double *values,
                                        size_t width, aff_error *error) {
    AFF_TRY(aff_api_enter(simulation, "setting a parameter",
                          aff_api_hash(simulation, aff_hash_text(0, name), values, width * sizeof *values),
                          error));
    double now[3] = {0};
    size_t wanted = 0;
    AFF_TRY(aff_simulation_read_parameter(simulation, name, now, &wanted, error));
    if (width != wanted)
        return aff_fail(error, AFF_BAD_INPUT, "the parameter '%s' has %zu number%s, not %zu", name, wanted,
                        wanted > 1 ? "s" : "", width);
    /* An override would cut the parameter off from those that it follows. */
    bool is_same = true;
    for (size_t axis = 0; axis < width; axis++)
        is_same &= is_same_value(values[axis], now[axis]);
    if (is_same)
        return AFF_OK;
    aff_status status = check_finite(simulation, name, values, width, error);
    if (status == AFF_OK)
        status = set(simulation, name, values, width, error);
    /* A value with which a sum or a global is at fault is the caller's mistake too, and nothing is lost. */
    if (status != AFF_OK)
        status = aff_fail(error, AFF_BAD_INPUT, "the parameter '%s' cannot be set to %s: %s", name,
                          aff_reals_text(values, (int)width, ", ").text, aff_error_message(error));
    return aff_api_leave(simulation, status, error);
}
