/* The names that users give to lines: which are allowed, and the index that finds them. */
#include "formula/compiler.h"

#include "core/suggest.h"
#include "core/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum { LONGEST_NAME = 100 };

/* A snapshot's records and a table's columns, apart from those that are built-in names too. */
static const char *const record_names[] = {"id",
                                           "x",
                                           "y",
                                           "z",
                                           "vx",
                                           "vy",
                                           "vz",
                                           "hx",
                                           "hy",
                                           "hz",
                                           "heading_x",
                                           "heading_y",
                                           "heading_z",
                                           "weighting",
                                           "positionOffset",
                                           "particlePatches",
                                           NULL};
/* The columns of stats.csv, and those that only populations.csv has. */
static const char *const stats_columns[] = {"tick",      "afflates",    "emitted", "escaped",
                                            "arrived",   "mean_speed",  "order",   "dispersion",
                                            "max_count", "segregation", NULL};
static const char *const population_columns[] = {"name", "count", "x", "y", "z", NULL};

/* Those that runs with births or deaths add. */
static const char *const life_columns[] = {"born", "died", NULL};
/* A snapshot's meshes, apart from those that are built-in names too, and the populations' densities. The last
 * two stand for meshes in output.fields. */
static const char *const mesh_names[] = {"count", "first", "background", "clearance", "all", "none", NULL};

/* The keys of the sections whose lines have fixed names. config/ has taken those that are no formulas. */
static const struct fixed_name {
    aff_formula_role section, line;
    const char *name;
} fixed_names[] = {
    {AFF_ROLE_FIELD, AFF_ROLE_SUM, "sum"},       {AFF_ROLE_FIELD, AFF_ROLE_START, "start"},
    {AFF_ROLE_FIELD, AFF_ROLE_CHANGE, "change"}, {AFF_ROLE_FIELD, AFF_ROLES, "diffusion"},
    {AFF_ROLE_FIELD, AFF_ROLE_DECAY, "decay"},   {AFF_ROLE_FIELD, AFF_ROLE_HELD, "held"},
    {AFF_ROLE_FIELD, AFF_ROLE_VALUE, "value"},   {AFF_ROLE_FIELD, AFF_ROLES, "frame_time"},
    {AFF_ROLE_FIELD, AFF_ROLES, "repeat"},       {AFF_ROLE_FIELD, AFF_ROLES, "missing"},
    {AFF_ROLE_FIELD, AFF_ROLES, "smoothing"},    {AFF_ROLE_FIELD, AFF_ROLES, "reach"},
    {AFF_ROLE_FIELD, AFF_ROLES, "file"},         {AFF_ROLE_WALLS, AFF_ROLE_WALLS, "clearance"},
    {AFF_ROLE_WALLS, AFF_ROLES, "contact"},      {AFF_ROLE_WALLS, AFF_ROLES, "file"},
    {AFF_ROLE_WALLS, AFF_ROLES, "transparent"},
};

static bool is_listed(const char *name, const char *const *list) {
    while (*list && strcasecmp(*list, name) != 0)
        list++;
    return *list;
}

static int compare_names(aff_formula_span name, size_t scope, const aff_definition *definition) {
    if (scope != definition->scope)
        return scope < definition->scope ? -1 : 1;
    const char *known = definition->formula->name;
    int order = strncmp(name.start, known, name.length);
    return order ? order : known[name.length] ? -1 : 0;
}

/* Of two with one name, the one that comes later in the model is later. */
static int by_scope_and_name(const void *a, const void *b) {
    const aff_definition *first = *(aff_definition *const *)a, *second = *(aff_definition *const *)b;
    int order = compare_names(aff_span_of(first->formula->name), first->scope, second);
    return order ? order : (first > second) - (first < second);
}

aff_definition *aff_names_find(const aff_compiler *compiler, aff_formula_span name, size_t scope) {
    for (size_t low = 0, high = compiler->definition_count; low < high;) {
        const size_t middle = (low + high) / 2;
        const int order = compare_names(name, scope, compiler->by_name[middle]);
        if (order == 0)
            return compiler->by_name[middle];
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

static aff_status find_fixed_name(aff_compiler *compiler, aff_definition *definition) {
    const aff_formula_span name = definition->source->name;
    char typed[LONGEST_NAME + 1];
    snprintf(typed, sizeof typed, "%.*s", AFF_SPAN_TEXT(name));
    aff_suggestion guess = {.typed = typed};
    for (const struct fixed_name *fixed = fixed_names; fixed < fixed_names + AFF_COUNT_OF(fixed_names);
         fixed++) {
        if (fixed->section != definition->role)
            continue;
        if (fixed->line != AFF_ROLES && aff_span_is(name, fixed->name)) {
            definition->role = fixed->line;
            definition->formula->name = fixed->name;
            return AFF_OK;
        }
        aff_suggestion_offer(&guess, fixed->name);
    }
    return aff_refuse(compiler, name, "unknown key '%s' in [%s]; did you mean '%s'?", typed,
                      definition->role == AFF_ROLE_FIELD ? "field.NAME" : "walls", guess.nearest);
}

/* Any other name in [walls] is a temporary's. */
static bool may_be_key_of_walls(aff_formula_span name) {
    char typed[LONGEST_NAME + 1];
    snprintf(typed, sizeof typed, "%.*s", AFF_SPAN_TEXT(name));
    aff_suggestion guess = {.typed = typed};
    for (const struct fixed_name *fixed = fixed_names; fixed < fixed_names + AFF_COUNT_OF(fixed_names);
         fixed++)
        if (fixed->section == AFF_ROLE_WALLS)
            aff_suggestion_offer(&guess, fixed->name);
    return guess.distance <= name.length / 5 + (name.length > 4);
}

/* As density_NAME, or densityN_NAME where the name has characters that a mesh's cannot. */
static bool is_population_density(const aff_formula_model *model, const char *name) {
    const char *rest = aff_after(name, "density");
    const size_t digits = rest ? strspn(rest, "0123456789") : 0;
    for (size_t i = 0; rest && rest[digits] == '_' && i < model->population_count; i++)
        if (digits > 0 || strcmp(rest + 1, model->populations[i]) == 0)
            return true;
    return false;
}

static aff_status check_field_name(aff_compiler *compiler, aff_formula_span name) {
    char typed[LONGEST_NAME + 1];
    snprintf(typed, sizeof typed, "%.*s", AFF_SPAN_TEXT(name));
    if (is_listed(typed, mesh_names) || is_listed(typed, record_names) ||
        is_population_density(compiler->model, typed))
        return aff_refuse(compiler, name,
                          "snapshots or tables already have a mesh or a column '%s'; choose another name",
                          typed);
    return AFF_OK;
}

aff_status aff_names_check_section(const aff_formula_source_section *section, aff_error *error) {
    const aff_formula_span name = section->heading.name;
    const bool is_log = section->role == AFF_ROLE_LOG;
    bool is_plain = name.length <= LONGEST_NAME;
    for (size_t i = 0; i < name.length; i++) {
        const unsigned char c = (unsigned char)name.start[i];
        is_plain &= (c < 0x80 && isalnum(c)) || (i > 0 && (c == '_' || c == '-'));
    }
    if (!is_plain)
        return aff_formula_fail(error, &section->heading, name,
                                "%s a letter from a to z or a digit, then those, _ and -, up to %d in all",
                                is_log ? "a log's name is that of its file, so write" : "a section's name is",
                                LONGEST_NAME);
    if (!is_log)
        return AFF_OK;
    for (size_t i = 0; i < section->count; i++)
        if (aff_span_is(section->lines[i].name, AFF_WHEN))
            return AFF_OK;
    return aff_formula_fail(
        error, &section->heading, name,
        "a log needs 'when', as in when = dies; when = 1 logs every afflate on every tick");
}

static aff_status check_log_line(aff_compiler *compiler, aff_formula_span name) {
    if (aff_span_is(name, AFF_WHEN) && strncmp(name.start, AFF_WHEN, name.length) != 0)
        return aff_refuse(compiler, name, "the line that chooses the rows is written '" AFF_WHEN "'");
    if (aff_span_is(name, "tick") || aff_span_is(name, "id") ||
        (compiler->model->units.shows_time && aff_span_is(name, "time")))
        return aff_refuse(compiler, name,
                          "a log already has the column '%.*s'; remove the line, or choose another name",
                          AFF_SPAN_TEXT(name));
    return AFF_OK;
}

/* Sets the formula's name if it is a built-in one. */
static aff_status check_name(aff_compiler *compiler, aff_definition *definition) {
    const aff_formula_span name = definition->source->name;
    const aff_token token = aff_token_next(name, name.start);
    const bool is_heading = definition->role == AFF_ROLE_FIELD && definition->scope == 0;
    if (token.kind != AFF_TOKEN_NAME || token.span.length != name.length) {
        aff_formula_error_in_text(
            compiler->error, definition->source, name,
            is_heading ? "a field's name is a letter from a to z, then those, digits and _"
                       : "a line starts with one name: a letter from a to z, then those, digits and _");
        return AFF_BAD_INPUT;
    }
    if (name.length > LONGEST_NAME)
        return aff_refuse(compiler, name, "a name may have at most %d characters", LONGEST_NAME);
    if (definition->role == AFF_ROLE_LOG)
        return check_log_line(compiler, name);
    if (definition->role == AFF_ROLE_OBSERVE)
        return AFF_OK;
    if (definition->pairs && definition->pairs->section->role == AFF_ROLE_MATCH &&
        (aff_span_is(name, AFF_WHEN) || aff_span_is(name, AFF_BY))) {
        definition->formula->name = aff_span_is(name, AFF_BY) ? AFF_BY : AFF_WHEN;
        definition->chooses = definition->is_read = true;
        return AFF_OK;
    }
    if ((definition->role == AFF_ROLE_WALLS && may_be_key_of_walls(name)) ||
        (definition->role == AFF_ROLE_FIELD && !is_heading))
        return find_fixed_name(compiler, definition);
    if (definition->role == AFF_ROLE_GLOBAL && aff_span_is(name, AFF_FINISHED) &&
        strncmp(name.start, AFF_FINISHED, name.length) != 0)
        return aff_refuse(compiler, name, "the line that ends the run is written '" AFF_FINISHED "'");
    const aff_builtin *builtin = aff_builtin_find(name);
    if (builtin && builtin->writers & 1U << definition->role) {
        definition->target = builtin;
        definition->formula->name = builtin->name;
    } else if (builtin && builtin->writers && definition->role == AFF_ROLE_CHILD)
        return aff_refuse(compiler, name, "only a rule can assign '%s', so a child waits for its first tick",
                          builtin->name);
    else if (aff_formula_is_builtin(name) ||
             (definition->role == AFF_ROLE_GLOBAL && (aff_span_is(name, "dt") || aff_span_is(name, "box"))))
        return aff_refuse(compiler, name, "'%.*s' is built in%s; choose another name", AFF_SPAN_TEXT(name),
                          aff_role_assigns(definition->role) ? ", and a rule cannot assign it" : "");
    return is_heading ? check_field_name(compiler, name) : AFF_OK;
}

static aff_status refuse_repeat(aff_compiler *compiler, const aff_definition *earlier) {
    const aff_definition *later = compiler->current;
    if (!aff_formula_role_names[earlier->role] || earlier->role == AFF_ROLE_WALLS ||
        earlier->role == AFF_ROLE_LOG)
        return aff_refuse(compiler, later->source->name, "'%s' is repeated; it was set at %s:%zu",
                          later->formula->name, earlier->source->file, earlier->source->line);
    if (earlier->role == AFF_ROLE_FIELD)
        return aff_refuse(compiler, later->source->name, "'%s' is already a field, at %s:%zu",
                          later->formula->name, earlier->source->file, earlier->source->line);
    return aff_refuse(compiler, later->source->name, "'%s' is already %s in [%s], at %s:%zu",
                      later->formula->name, aff_role_assigns(earlier->role) ? "assigned" : "defined",
                      aff_formula_role_names[earlier->pairs ? earlier->pairs->section->role : earlier->role],
                      earlier->source->file, earlier->source->line);
}

/* Pair sections may share a name only with each other. The later of the two lines is blamed, or else the
 * rule's. */
static aff_status check_against_pairs(aff_compiler *compiler) {
    aff_definition *own = compiler->current;
    aff_definition *line = own->scope == 0 || aff_role_assigns(own->role)
                               ? aff_pair_line_find(compiler, own->source->name)
                               : NULL;
    if (!line)
        return AFF_OK;
    const bool is_line_later = own->scope == 0 && line > own;
    compiler->current = is_line_later ? line : own;
    return refuse_repeat(compiler, is_line_later ? own : line);
}

aff_status aff_names_declare(aff_compiler *compiler) {
    const size_t count = compiler->definition_count;
    for (size_t i = 0; i < count; i++) {
        aff_definition *definition = &compiler->definitions[i];
        compiler->by_name[i] = compiler->current = definition;
        const aff_formula_span name = definition->source->name;
        if (definition->role != AFF_ROLE_KEYS)
            AFF_TRY(check_name(compiler, definition));
        if (!definition->formula->name)
            definition->formula->name =
                aff_formula_store_copy(compiler->formulas->store, name.start, name.length);
        if (!definition->formula->name)
            return aff_out_of_memory(compiler->error, "the formulas");
    }
    qsort(compiler->by_name, count, sizeof(aff_definition *), by_scope_and_name);
    for (size_t i = 1; i < count; i++) {
        const aff_definition *definition = compiler->current = compiler->by_name[i];
        if (definition->role != AFF_ROLE_KEYS &&
            compare_names(aff_span_of(definition->formula->name), definition->scope,
                          compiler->by_name[i - 1]) == 0)
            return refuse_repeat(compiler, compiler->by_name[i - 1]);
    }
    for (size_t i = 0; i < count; i++) {
        const aff_definition *definition = compiler->current = &compiler->definitions[i];
        const aff_definition *shared =
            aff_role_assigns(definition->role) || (definition->role == AFF_ROLE_WALLS &&
                                                   strcmp(definition->formula->name, "clearance") != 0)
                ? aff_names_find(compiler, definition->source->name, 0)
                : NULL;
        if (shared && shared->role != AFF_ROLE_ATTRIBUTES)
            return refuse_repeat(compiler, shared);
        AFF_TRY(check_against_pairs(compiler));
    }
    return AFF_OK;
}

/* A vector's columns are NAME_x and so on, so they can clash only with a number's. */
static bool has_column(const aff_compiler *compiler, const aff_formula *vector, const aff_formula *number) {
    const size_t length = strlen(vector->name);
    if (vector->type != AFF_FORMULA_VECTOR || number->type == AFF_FORMULA_VECTOR ||
        strncmp(vector->name, number->name, length) != 0)
        return false;
    const char *end = number->name + length;
    return end[0] == '_' && end[1] >= 'x' && end[1] < 'x' + compiler->model->dimensions && !end[2];
}

const char *aff_names_column(const aff_compiler *compiler, const aff_formula *formula, int axis) {
    if (formula->type != AFF_FORMULA_VECTOR)
        return formula->name;
    const size_t size = strlen(formula->name) + sizeof "_x";
    char *column = aff_formula_store_take(compiler->formulas->store, size, 1);
    if (column)
        snprintf(column, size, "%s_%c", formula->name, 'x' + axis);
    return column;
}

static bool share_column(const aff_compiler *compiler, const aff_formula *a, const aff_formula *b) {
    return has_column(compiler, a, b) || has_column(compiler, b, a) ||
           (a->type == b->type && strcmp(a->name, b->name) == 0);
}

aff_status aff_names_check_columns(aff_compiler *compiler) {
    const aff_definition *own = compiler->current;
    const aff_formula *formula = own->formula;
    if (own->role == AFF_ROLE_ATTRIBUTES && aff_after(formula->name, "rider_"))
        return aff_refuse(compiler, own->source->name,
                          "names that start with rider_ are for riders' columns");
    if (own->role == AFF_ROLE_ATTRIBUTES && is_listed(formula->name, record_names))
        return aff_refuse(compiler, own->source->name,
                          "snapshots or tables already have a column '%s'; choose another name",
                          formula->name);
    const bool counts_lives = compiler->formulas->has_births || compiler->formulas->has_deaths;
    if (own->role != AFF_ROLE_ATTRIBUTES && own->role != AFF_ROLE_LOG &&
        formula->type == AFF_FORMULA_NUMBER &&
        (is_listed(formula->name, stats_columns) ||
         (own->role == AFF_ROLE_OBSERVE && is_listed(formula->name, population_columns)) ||
         (counts_lives && is_listed(formula->name, life_columns)) ||
         (compiler->model->units.shows_time && strcasecmp(formula->name, "time") == 0)))
        return aff_refuse(compiler, own->source->name,
                          "stats.csv or populations.csv already has a column '%s'; choose another name",
                          formula->name);
    for (const aff_definition *above = own;
         above > compiler->definitions && (--above)->role == own->role && above->scope == own->scope;)
        if (share_column(compiler, above->formula, formula))
            return aff_refuse(compiler, own->source->name,
                              "'%s' and '%s' would have a column of the same name", above->formula->name,
                              formula->name);
    for (int i = 0; own->role == AFF_ROLE_OBSERVE && i < compiler->formulas->global_count; i++)
        if (share_column(compiler, compiler->formulas->globals[i].line, formula))
            return aff_refuse(compiler, own->source->name,
                              "the global '%s' already has this column of stats.csv; choose another name",
                              compiler->formulas->globals[i].line->name);
    return AFF_OK;
}

aff_status aff_population_find(const aff_formula_model *model, const aff_formula_source *source,
                               aff_formula_span name, int *population, aff_error *error) {
    for (*population = 0; (size_t)*population < model->population_count; ++*population)
        if (aff_span_is(name, model->populations[*population]))
            return AFF_OK;
    char typed[LONGEST_NAME + 1];
    snprintf(typed, sizeof typed, "%.*s", AFF_SPAN_TEXT(name));
    aff_suggestion guess = {.typed = typed};
    for (size_t i = 0; i < model->population_count; i++)
        aff_suggestion_offer(&guess, model->populations[i]);
    if (!guess.nearest)
        return aff_formula_fail(error, source, name, "there is no population '%.*s'", AFF_SPAN_TEXT(name));
    return aff_formula_fail(error, source, name, "there is no population '%.*s'; did you mean '%s'?",
                            AFF_SPAN_TEXT(name), guess.nearest);
}

aff_definition *aff_names_find_in_rule(const aff_compiler *compiler, aff_formula_span name) {
    const aff_definition *current = compiler->current;
    aff_definition *found =
        aff_role_has_temporaries(current->role) ? aff_names_find(compiler, name, current->scope) : NULL;
    /* The walls' own line does not hide a parameter of its name. */
    return found == current && current->role == AFF_ROLE_WALLS ? NULL : found;
}

static aff_definition *find_in_pairs(const aff_compiler *compiler, const aff_formula_pairs *pairs,
                                     aff_formula_span name) {
    aff_definition *line =
        aff_names_find(compiler, name, (size_t)(pairs->section - compiler->formulas->sections) + 1);
    return line && !line->chooses ? line : NULL;
}

aff_definition *aff_pair_line_find_outside(const aff_compiler *compiler, const aff_formula_pairs *skipped,
                                           aff_formula_span name) {
    const aff_formulas *formulas = compiler->formulas;
    aff_definition *line = NULL;
    for (const aff_formula_pairs *pairs = formulas->pairs;
         !line && pairs < formulas->pairs + formulas->pair_count; pairs++)
        line = pairs == skipped ? NULL : find_in_pairs(compiler, pairs, name);
    return line;
}

aff_definition *aff_pair_line_find(const aff_compiler *compiler, aff_formula_span name) {
    const aff_formula_pairs *own = compiler->current->pairs;
    aff_definition *line = own ? find_in_pairs(compiler, own, name) : NULL;
    return line ? line : aff_pair_line_find_outside(compiler, own, name);
}
