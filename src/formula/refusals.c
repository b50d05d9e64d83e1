#include "formula/refusals.h"

#include "formula/functions.h"

aff_status aff_check_reader(aff_compiler *compiler, aff_formula_span name, unsigned readers) {
    static const char *const limits[AFF_ROLES] = {
        [AFF_ROLE_PARAMETERS] = "a parameter reads only tick, time, dt, box and other parameters",
        [AFF_ROLE_KEYS] = "$( ) reads only tick, time, dt, box and parameters",
        [AFF_ROLE_ATTRIBUTES] = "[attributes] reads only parameters, own values and the attributes above",
        [AFF_ROLE_GLOBAL] = "a rule can keep it in an attribute, and [global] can take the mean of that",
        [AFF_ROLE_TERM] = "a rule can keep it in an attribute, which a reducer can read",
        [AFF_ROLE_NEIGHBOURS] = "it belongs to a rule, which can keep it in an attribute for a pair section",
        [AFF_ROLE_RULE] =
            "it belongs to a pair, so use it in a line of [neighbours] and read that line's sum",
        [AFF_ROLE_LOG] = "it belongs to a pair, so use it in a line of [neighbours] and read that line's sum",
        [AFF_ROLE_OBSERVE] = "a rule can keep it in an attribute, which [observe] can read",
        [AFF_ROLE_CHILD] = "a rule can keep it in an attribute, which the child inherits",
        [AFF_ROLE_WALLS] = "the clearance reads only position and fixed parameters",
        [AFF_ROLE_SUM] = "a field's sum reads only parameters, tick, own values and attributes",
        [AFF_ROLE_START] = "a field's start reads only position and parameters",
        [AFF_ROLE_CHANGE] =
            "a field's change reads only position, parameters, globals, tick, fields, density and charge",
        [AFF_ROLE_DECAY] =
            "a field's decay reads only position, parameters, tick, fields, density and charge",
        [AFF_ROLE_HELD] = "a field's held reads only position, parameters, tick and time",
        [AFF_ROLE_VALUE] = "a field's value reads only position, parameters, tick and time"};
    const aff_formula_role role = compiler->current->role;
    if (aff_role_is_among(role, readers))
        return AFF_OK;
    if (role == AFF_ROLE_GLOBAL && readers & AFF_ROLE_BIT(TERM))
        return aff_refuse(
            compiler, name,
            "each afflate has its own '%.*s', so put it inside total, mean, least, most or count",
            AFF_SPAN_TEXT(name));
    if (role == AFF_ROLE_TERM && readers & AFF_ROLE_BIT(GLOBAL))
        return aff_refuse(compiler, name,
                          "a reducer cannot read the global '%.*s'; use it outside the brackets, or let a "
                          "rule keep the term in an attribute",
                          AFF_SPAN_TEXT(name));
    if (compiler->current->source->is_bare)
        return aff_refuse(compiler, name,
                          "'%.*s' cannot be read here: diffusion is one number for all places, and reads "
                          "only parameters, dt and box",
                          AFF_SPAN_TEXT(name));
    return aff_refuse(compiler, name, "'%.*s' cannot be read here: %s", AFF_SPAN_TEXT(name), limits[role]);
}

aff_status aff_refuse_early_read(aff_compiler *compiler, aff_formula_span name, const aff_definition *later) {
    if (later == compiler->current)
        return aff_refuse(
            compiler, name, "'%s' has no value until this line gives it one%s", later->formula->name,
            aff_role_assigns(later->role) ? "; to keep it between ticks, add it to [attributes]" : "");
    return aff_refuse(compiler, name,
                      "'%s' is defined below, at %s:%zu, and a line reads only those above it",
                      later->formula->name, later->source->file, later->source->line);
}

static bool could_be_meant(const aff_compiler *compiler, const aff_definition *line, aff_name_use use) {
    if (use == AFF_NAME_TO_DIFFERENTIATE)
        return line->role == AFF_ROLE_FIELD;
    const aff_definition *current = compiler->current;
    if (use == AFF_NAME_TO_READ_OF_OTHER && line->pairs)
        return line->pairs < current->pairs && !line->chooses;
    if (use != AFF_NAME_TO_READ)
        return line->role == AFF_ROLE_ATTRIBUTES;
    if (aff_role_has_temporaries(line->role))
        return line->scope == current->scope && line->is_compiled;
    return line != current && !line->chooses && aff_role_is_among(current->role, aff_readers_of[line->role]);
}

aff_suggestion aff_nearest_name(const aff_compiler *compiler, aff_formula_span name, aff_name_use use) {
    char typed[64];
    snprintf(typed, sizeof typed, "%.*s", AFF_SPAN_TEXT(name));
    aff_suggestion guess = {.typed = typed};
    for (size_t i = 0; i < compiler->definition_count; i++)
        if (could_be_meant(compiler, &compiler->definitions[i], use))
            aff_suggestion_offer(&guess, compiler->definitions[i].formula->name);
    aff_vocabulary_offer(&guess, compiler->current->role, use);
    guess.typed = NULL;
    return guess;
}

/* Names that a log may seem to see. */
static aff_status check_unseen_by_log(aff_compiler *compiler, aff_formula_span name) {
    for (size_t scope = 1; scope <= compiler->model->section_count; scope++) {
        const aff_definition *line = aff_names_find(compiler, name, scope);
        if (line && line->role == AFF_ROLE_RULE)
            return aff_refuse(compiler, name,
                              "'%s' is a temporary of the rule at %s:%zu; to log it, add it to [attributes]",
                              line->formula->name, line->source->file, line->source->line);
    }
    const aff_definition *column = aff_names_find(compiler, name, compiler->current->scope);
    if (column && column != compiler->current)
        return aff_refuse(compiler, name, "a log's lines cannot read each other; repeat the formula of '%s'",
                          column->formula->name);
    return AFF_OK;
}

aff_status aff_refuse_unknown_name(aff_compiler *compiler, aff_formula_span name) {
    if (compiler->current->role == AFF_ROLE_LOG)
        AFF_TRY(check_unseen_by_log(compiler, name));
    if (aff_span_is(name, AFF_ESCAPES))
        return aff_refuse(
            compiler, name,
            "'escapes' is known only once the rule has set the move, so read it in a [log.NAME]");
    if (aff_function_find(name) || aff_span_is(name, "grad"))
        return aff_refuse(compiler, name, "'%.*s' is a function, so it needs brackets", AFF_SPAN_TEXT(name));
    if ((compiler->current->role == AFF_ROLE_GLOBAL && aff_reducer_find(name) != AFF_REDUCERS) ||
        (compiler->current->pairs && aff_pair_reducer_find(name) != AFF_PAIR_SUM))
        return aff_refuse(compiler, name, "'%.*s' is a reducer, so it needs brackets", AFF_SPAN_TEXT(name));
    const aff_formula_pairs *pairs = compiler->current->pairs;
    if (pairs && pairs->section->role == AFF_ROLE_MATCH &&
        (aff_span_is(name, AFF_WHEN) || aff_span_is(name, AFF_BY)))
        return aff_refuse(
            compiler, name,
            "'%.*s' only chooses the partners; to read its value too, give that a line of its own above",
            AFF_SPAN_TEXT(name));
    if (aff_span_is(name, "within"))
        return aff_refuse(
            compiler, name,
            "formulas cannot read the key 'within'; name a parameter, and write within = $(NAME)");
    if (aff_span_is(name, "x") || aff_span_is(name, "y") || aff_span_is(name, "z"))
        return aff_refuse(compiler, name, "unknown name '%.*s'; did you mean 'position.%.*s'?",
                          AFF_SPAN_TEXT(name), AFF_SPAN_TEXT(name));
    for (size_t i = 0; i < compiler->model->population_count; i++)
        if (aff_span_is(name, compiler->model->populations[i]))
            return aff_refuse(compiler, name,
                              "unknown name '%.*s'; a population's name goes in single quotes",
                              AFF_SPAN_TEXT(name));
    const aff_suggestion guess = aff_nearest_name(compiler, name, AFF_NAME_TO_READ);
    if (pairs && pairs->section->role == AFF_ROLE_BONDS && 2 * guess.distance > name.length)
        return aff_refuse(compiler, name, "unknown name '%.*s', which is no column of bonds.file either",
                          AFF_SPAN_TEXT(name));
    return aff_refuse(compiler, name, "unknown name '%.*s'; did you mean '%s'?", AFF_SPAN_TEXT(name),
                      guess.nearest);
}

aff_status aff_refuse_unread(aff_compiler *compiler) {
    const aff_formula_span name = compiler->current->source->name;
    if (compiler->current->pairs && compiler->current->pairs->section->role != AFF_ROLE_MATCH &&
        (aff_span_is(name, AFF_WHEN) || aff_span_is(name, "where")))
        return aff_refuse(compiler, name,
                          "nothing reads '%.*s', which chooses no pairs here; multiply a term by the test, "
                          "or give it to least, most or pick",
                          AFF_SPAN_TEXT(name));
    if (compiler->current->pairs)
        return aff_refuse(
            compiler, name,
            "nothing reads '%.*s': use its %s in a rule, or remove it (%sthe range of pairs is 'within')",
            AFF_SPAN_TEXT(name),
            compiler->current->reducer == AFF_PAIR_SUM &&
                    compiler->current->pairs->section->role != AFF_ROLE_MATCH
                ? "sum"
                : "result",
            compiler->current->pairs->section->role == AFF_ROLE_MATCH
                ? "'when' and 'by' choose the partners, and "
                : "");
    if (compiler->current->role == AFF_ROLE_WALLS)
        return aff_refuse(compiler, name, "'%.*s' is no key of [walls], and no 'clearance' below reads it",
                          AFF_SPAN_TEXT(name));
    const aff_suggestion guess = aff_nearest_name(compiler, name, AFF_NAME_TO_ASSIGN);
    if (guess.distance <= 2 && guess.distance < name.length)
        return aff_refuse(compiler, name, "nothing reads '%.*s', and it is not a target; did you mean '%s'?",
                          AFF_SPAN_TEXT(name), guess.nearest);
    const bool is_constant = !aff_dag_at(compiler->dag, compiler->current->term.nodes[0])->is_single;
    return aff_refuse(compiler, name,
                      "nothing reads '%.*s', and it is not a target; to keep it, add it to [attributes]%s",
                      AFF_SPAN_TEXT(name), is_constant ? " (the built-in rules' keys go in [rules])" : "");
}

aff_status aff_refuse_call(aff_compiler *compiler, aff_formula_span name) {
    if (aff_formula_is_builtin(name) || aff_names_find(compiler, name, 0) ||
        aff_names_find_in_rule(compiler, name) || aff_pair_line_find(compiler, name))
        return aff_refuse(compiler, name, "'%.*s' is not a function; a product needs its *",
                          AFF_SPAN_TEXT(name));
    if (compiler->current->pairs && aff_span_is(name, "sum"))
        return aff_refuse(compiler, name,
                          "unknown function '%.*s'; a line here is summed as it is, so write the term alone",
                          AFF_SPAN_TEXT(name));
    if (compiler->current->role == AFF_ROLE_GLOBAL && aff_span_is(name, "sum"))
        return aff_refuse(compiler, name, "unknown function '%.*s'; did you mean 'total'?",
                          AFF_SPAN_TEXT(name));
    return aff_function_refuse_unknown(compiler, name);
}

const char *aff_how_to_test(aff_formula_type type) {
    return type == AFF_FORMULA_VECTOR ? "compare its length or its .x"
           : type == AFF_FORMULA_ID   ? "compare it, as with != nobody"
                                      : "write population == 'NAME'";
}

aff_status aff_check_test(aff_compiler *compiler, const aff_term *test) {
    if (test->type == AFF_FORMULA_NUMBER)
        return AFF_OK;
    return aff_refuse(compiler, test->span, "this is %s, where a test belongs; %s",
                      aff_formula_type_name(test->type), aff_how_to_test(test->type));
}

aff_status aff_check_order(aff_compiler *compiler, const aff_term *by) {
    if (by->type == AFF_FORMULA_NUMBER)
        return AFF_OK;
    return aff_refuse(
        compiler, by->span,
        "pairs are put in order by a number, such as distance or uniform(), but this is %s%s",
        aff_formula_type_name(by->type),
        by->type == AFF_FORMULA_ID && !compiler->current->chooses ? "; for the lowest id, write 0" : "");
}
