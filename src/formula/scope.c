/* What a name means in each section. */
#include "formula/compiler.h"

#include "formula/refusals.h"

#include <math.h>

static aff_term move_by_velocity(aff_compiler *compiler) {
    const aff_formula_attribute *velocity = compiler->formulas->velocity;
    const aff_definition *assigned = aff_names_find_in_rule(compiler, aff_span_of(velocity->name));
    aff_term move =
        assigned && assigned->is_compiled
            ? assigned->term
            : aff_scope_input(compiler, AFF_QUANTITY_ATTRIBUTE, AFF_FORMULA_VECTOR, velocity->first, false);
    const aff_node_index dt = aff_dag_constant(compiler->dag, compiler->model->units.dt);
    for (int axis = 0; axis < velocity->width; axis++)
        move.nodes[axis] = AFF_APPLY(compiler->dag, AFF_OP_MULTIPLY, move.nodes[axis], dt);
    return move;
}

aff_term aff_scope_latest(aff_compiler *compiler, const char *name) {
    const aff_builtin *builtin = aff_builtin_find(aff_span_of(name));
    const aff_definition *assigned = aff_names_find_in_rule(compiler, aff_span_of(name));
    if (assigned && assigned->is_compiled)
        return assigned->term;
    if (compiler->current->role == AFF_ROLE_LOG)
        return aff_scope_input(compiler, builtin->quantity, builtin->type, 0, false);
    if (builtin->quantity == AFF_QUANTITY_DIES || builtin->quantity == AFF_QUANTITY_DIVIDES)
        return (aff_term){AFF_FORMULA_NUMBER, .nodes = {aff_dag_constant(compiler->dag, 0)}};
    if (builtin->quantity != AFF_QUANTITY_MOVE || compiler->inherits_move)
        return aff_scope_input(compiler, builtin->quantity, builtin->type, 0, false);
    if (compiler->formulas->velocity && !assigned && !aff_names_find_in_rule(compiler, aff_span_of("step")))
        return move_by_velocity(compiler);
    const aff_term step = aff_scope_latest(compiler, "step");
    aff_term move = aff_scope_latest(compiler, "heading");
    for (int axis = 0; axis < aff_width_of(compiler, move.type); axis++)
        move.nodes[axis] = AFF_APPLY(compiler->dag, AFF_OP_MULTIPLY, step.nodes[0], move.nodes[axis]);
    return move;
}

/* What a line that is not yet compiled was on the tick before. */
static aff_term global_before(aff_compiler *compiler, aff_definition *line) {
    aff_term term = {.type = line->type_before};
    for (int axis = 0; axis < aff_width_of(compiler, term.type); axis++)
        term.nodes[axis] = compiler->tries_types ? aff_dag_constant(compiler->dag, 0)
                                                 : aff_dag_given(compiler->dag, 3 * line->first + axis);
    if (!compiler->tries_types && !line->needed_by)
        line->needed_by = compiler->current;
    return term;
}

static aff_status read_shared(aff_compiler *compiler, aff_formula_span name, aff_definition *line,
                              bool is_other, aff_term *term) {
    AFF_TRY(aff_check_reader(compiler, name, aff_readers_of[line->role]));
    if (!line->is_compiled && line->role == AFF_ROLE_GLOBAL) {
        *term = global_before(compiler, line);
        return AFF_OK;
    }
    if (!line->is_compiled)
        return aff_refuse_early_read(compiler, name, line);
    if (compiler->current->role == AFF_ROLE_WALLS && line->formula->follows_tick)
        return aff_refuse(compiler, name, "'%s' depends on tick, and walls cannot move", line->formula->name);
    line->is_read = true;
    compiler->current->formula->is_derived |= line->role == AFF_ROLE_PARAMETERS;
    compiler->current->formula->units_read |= line->formula->units_read;
    if (line->role == AFF_ROLE_ATTRIBUTES && line->term.type == AFF_FORMULA_ID) {
        *term = aff_scope_input(compiler, AFF_QUANTITY_ID, AFF_FORMULA_ID, aff_id_index(line->first, 0),
                                is_other);
        return AFF_OK;
    }
    *term = line->role == AFF_ROLE_ATTRIBUTES
                ? aff_scope_input(compiler, AFF_QUANTITY_ATTRIBUTE, line->term.type, line->first, is_other)
            : line->role == AFF_ROLE_FIELD
                ? aff_scope_input(compiler, AFF_QUANTITY_FIELD, AFF_FORMULA_NUMBER, line->first, false)
                : line->term;
    return AFF_OK;
}

static aff_status read_unit(aff_compiler *compiler, aff_formula_span name, aff_term *term) {
    const aff_formula_units *units = &compiler->model->units;
    const bool is_box = aff_span_is(name, "box");
    compiler->current->formula->is_derived = true;
    compiler->current->formula->units_read |= is_box ? AFF_READS_BOX : AFF_READS_DT;
    *term = (aff_term){.type = is_box ? AFF_FORMULA_VECTOR : AFF_FORMULA_NUMBER};
    for (int axis = 0; axis < aff_width_of(compiler, term->type); axis++)
        term->nodes[axis] = aff_dag_constant(compiler->dag, is_box ? units->box[axis] : units->dt);
    if (!aff_span_is(name, "time"))
        return AFF_OK;
    term->nodes[0] = AFF_APPLY(compiler->dag, AFF_OP_MULTIPLY, aff_dag_tick(compiler->dag), term->nodes[0]);
    return aff_check_reader(compiler, name, AFF_ROLES_IN_TIME);
}

static aff_status read_clearance(aff_compiler *compiler, aff_formula_span name, bool is_gradient,
                                 aff_term *term, const char **spelling) {
    AFF_TRY(aff_check_reader(compiler, name, AFF_ROLES_SENSING));
    if (!aff_formulas_section(compiler->formulas, AFF_ROLE_WALLS, -1))
        return aff_refuse(compiler, name,
                          "'clearance' is the distance to the walls, and there is no [walls]");
    *spelling = "clearance";
    *term = is_gradient
                ? aff_scope_input(compiler, AFF_QUANTITY_CLEARANCE_GRADIENT, AFF_FORMULA_VECTOR, 0, false)
                : aff_scope_input(compiler, AFF_QUANTITY_CLEARANCE, AFF_FORMULA_NUMBER, 0, false);
    return AFF_OK;
}

static aff_status read_yielding(aff_compiler *compiler, aff_formula_span name, const aff_yielding_name *word,
                                bool is_other, aff_term *term) {
    const aff_formula_role role = compiler->current->role;
    if (word->quantity == AFF_QUANTITY_ID && !aff_role_is_among(role, word->readers) &&
        aff_role_is_among(role, AFF_ROLES_OF_AFFLATES))
        return aff_refuse(
            compiler, name,
            role == AFF_ROLE_CHILD
                ? "a child gets its id only after its first move; its parent's is 'parent'"
                : "only [child] can read 'parent'; let it keep that in an attribute, as in mother = parent");
    AFF_TRY(aff_check_reader(compiler, name, word->readers));
    const aff_node_index zero = aff_dag_constant(compiler->dag, 0);
    if (word->quantity == AFF_QUANTITIES)
        *term = (aff_term){AFF_FORMULA_ID, .nodes = {zero, zero, zero}};
    else if (word->quantity == AFF_QUANTITY_ID)
        *term =
            aff_scope_input(compiler, AFF_QUANTITY_ID, AFF_FORMULA_ID, aff_id_index(AFF_OWN_ID, 0), is_other);
    else
        return aff_pair_value_read(compiler, name, word->quantity, term);
    return AFF_OK;
}

static aff_status read_unknown(aff_compiler *compiler, aff_formula_span name, aff_term *term,
                               const char **spelling) {
    const aff_formula_pairs *pairs = compiler->current->pairs;
    if (!pairs || pairs->section->role != AFF_ROLE_BONDS || !compiler->model->may_have_bond_values)
        return aff_refuse_unknown_name(compiler, name);
    aff_error unknown = {0}, *error = compiler->error;
    compiler->error = &unknown;
    aff_refuse_unknown_name(compiler, name);
    compiler->error = error;
    const aff_status status = aff_bond_value_read(compiler, name, &unknown, term, spelling);
    aff_error_clear(&unknown);
    return status;
}

aff_status aff_scope_read(aff_compiler *compiler, aff_formula_span name, bool is_other, aff_term *term,
                          const char **spelling) {
    aff_definition *in_rule = aff_names_find_in_rule(compiler, name),
                   *shared = aff_names_find(compiler, name, 0);
    const aff_builtin *builtin = aff_builtin_find(name);
    const int reading = aff_track_name_find(name);
    aff_definition *of_pairs =
        compiler->current->role == AFF_ROLE_WALLS && in_rule ? NULL : aff_pair_line_find(compiler, name);
    if (of_pairs) {
        *spelling = of_pairs->formula->name;
        AFF_TRY(aff_check_reader(compiler, name, aff_readers_of[of_pairs->role]));
        return aff_pair_line_read(compiler, name, of_pairs, is_other, term);
    }
    if (is_other && !shared &&
        ((builtin && builtin->readers == AFF_ROLE_BIT(NEIGHBOURS)) ||
         (aff_yielding_name_find(name) && aff_yielding_name_find(name)->readers == AFF_ROLE_BIT(NEIGHBOURS))))
        return aff_refuse(compiler, name, "'%.*s' belongs to the pair, so write it without 'other.'",
                          AFF_SPAN_TEXT(name));
    if (is_other && shared && shared->role == AFF_ROLE_FIELD)
        return aff_refuse(compiler, name,
                          "'%.*s' is a field; let a rule keep its value in an attribute, which 'other' has",
                          AFF_SPAN_TEXT(name));
    if (is_other && !(shared ? shared->role == AFF_ROLE_ATTRIBUTES
                             : aff_builtin_is_own_value(builtin) || aff_span_is(name, "id")))
        return aff_refuse(compiler, name,
                          "'other' has only own values, attributes and the results of the sections above, "
                          "and no '%.*s'; did you mean '%s'?",
                          AFF_SPAN_TEXT(name),
                          aff_nearest_name(compiler, name, AFF_NAME_TO_READ_OF_OTHER).nearest);
    if (in_rule && in_rule->is_compiled) {
        in_rule->is_read = true;
        *spelling = in_rule->formula->name;
        *term = in_rule->term;
    } else if (shared) {
        *spelling = shared->formula->name;
        return read_shared(compiler, name, shared, is_other, term);
    } else if (builtin) {
        AFF_TRY(aff_check_reader(compiler, name, builtin->readers));
        *spelling = builtin->name;
        *term = is_other ? aff_scope_input(compiler, builtin->quantity, builtin->type, 0, true)
                         : aff_scope_latest(compiler, builtin->name);
    } else if (aff_span_is(name, "tick")) {
        AFF_TRY(aff_check_reader(compiler, name, AFF_ROLES_IN_TIME));
        *spelling = "tick";
        *term = (aff_term){AFF_FORMULA_NUMBER, .nodes = {aff_dag_tick(compiler->dag)}};
    } else if (aff_span_is(name, "pi")) {
        *spelling = "pi";
        *term = (aff_term){AFF_FORMULA_NUMBER, .nodes = {aff_dag_constant(compiler->dag, M_PI)}};
    } else if (!in_rule && aff_unit_name_find(name) && aff_span_is(name, "inf")) {
        *spelling = "inf";
        *term = (aff_term){AFF_FORMULA_NUMBER, .nodes = {aff_dag_constant(compiler->dag, INFINITY)}};
    } else if (!in_rule && aff_unit_name_find(name)) {
        *spelling = aff_unit_name_find(name);
        return read_unit(compiler, name, term);
    } else if (!in_rule && aff_span_is(name, "clearance")) {
        return read_clearance(compiler, name, false, term, spelling);
    } else if (compiler->current->role == AFF_ROLE_LOG && aff_span_is(name, AFF_ESCAPES)) {
        *spelling = AFF_ESCAPES;
        *term = aff_scope_input(compiler, AFF_QUANTITY_ESCAPES, AFF_FORMULA_NUMBER, 0, false);
    } else if (!in_rule && reading >= 0) {
        AFF_TRY(aff_check_reader(compiler, name, AFF_ROLE_BIT(RULE)));
        *spelling = aff_track_reading_names[reading];
        *term = aff_scope_input(compiler, AFF_QUANTITY_TRACK, AFF_FORMULA_NUMBER, reading, false);
    } else if (!in_rule && aff_yielding_name_find(name)) {
        *spelling = aff_yielding_name_find(name)->name;
        return read_yielding(compiler, name, aff_yielding_name_find(name), is_other, term);
    } else {
        return in_rule ? aff_refuse_early_read(compiler, name, in_rule)
                       : read_unknown(compiler, name, term, spelling);
    }
    return AFF_OK;
}

aff_status aff_scope_read_gradient(aff_compiler *compiler, aff_formula_span place, aff_formula_span name,
                                   aff_term *term, const char **spelling) {
    AFF_TRY(aff_check_reader(compiler, place, AFF_ROLES_SENSING));
    const aff_definition *field = aff_names_find(compiler, name, 0);
    if (field && field->role == AFF_ROLE_FIELD) {
        *spelling = field->formula->name;
        *term = aff_scope_input(compiler, AFF_QUANTITY_FIELD_GRADIENT, AFF_FORMULA_VECTOR, 3 * field->first,
                                false);
        return AFF_OK;
    }
    if (aff_span_is(name, "clearance"))
        return read_clearance(compiler, name, true, term, spelling);
    if (aff_span_is(name, "density") || aff_span_is(name, "charge"))
        return aff_refuse(compiler, name, "grad is for a [field.NAME]; the gradient of '%.*s' is '%s'",
                          AFF_SPAN_TEXT(name), aff_span_is(name, "charge") ? "charge_gradient" : "gradient");
    const char *guess = aff_nearest_name(compiler, name, AFF_NAME_TO_DIFFERENTIATE).nearest;
    if (!guess)
        return aff_refuse(compiler, name, "grad takes a field, and there is no [field.%.*s]",
                          AFF_SPAN_TEXT(name));
    return aff_refuse(compiler, name, "grad takes a field, and '%.*s' is none; did you mean '%s'?",
                      AFF_SPAN_TEXT(name), guess);
}

const aff_definition *aff_scope_field(const aff_compiler *compiler, aff_formula_span name) {
    const aff_definition *found = aff_names_find(compiler, name, 0);
    return found && found->role == AFF_ROLE_FIELD ? found : NULL;
}

aff_status aff_scope_read_elsewhere(aff_compiler *compiler, aff_formula_span name, const aff_term *place,
                                    aff_node_index is_used, aff_node_index *value) {
    if (!aff_role_is_among(compiler->current->role, AFF_ROLES_SENSING))
        return aff_refuse(compiler, name, "only a rule, a log or [observe] can read '%.*s' at another place",
                          AFF_SPAN_TEXT(name));
    if (place->type != AFF_FORMULA_VECTOR)
        return aff_refuse(
            compiler, place->span,
            "a field is read at a place, which is a vector, but this is %s; a product needs its *",
            aff_formula_type_name(place->type));
    aff_dag *dag = compiler->dag;
    /* The engine adds the offset to the exact position, so NAME(position) loses nothing to rounding. */
    aff_term offset = aff_scope_input(compiler, AFF_QUANTITY_POSITION, AFF_FORMULA_VECTOR, 0, false);
    for (int axis = 0; axis < 3; axis++)
        offset.nodes[axis] = axis < aff_width_of(compiler, offset.type)
                                 ? AFF_APPLY(dag, AFF_OP_SUBTRACT, place->nodes[axis], offset.nodes[axis])
                                 : offset.nodes[0];
    const aff_term member = aff_scope_input(compiler, AFF_QUANTITY_MEMBER, AFF_FORMULA_NUMBER, 0, false);
    *value = aff_dag_read(dag, aff_scope_field(compiler, name)->first,
                          AFF_APPLY(dag, AFF_OP_MULTIPLY, member.nodes[0], is_used), offset.nodes);
    return AFF_OK;
}

static aff_status number_key(aff_compiler *compiler, aff_formula_span key, int *number) {
    aff_formulas *formulas = compiler->formulas;
    for (*number = 0; *number < formulas->section_key_count; ++*number) {
        const char *known = formulas->section_keys[*number];
        if (strlen(known) == key.length && memcmp(known, key.start, key.length) == 0)
            return AFF_OK;
    }
    if (*number == AFF_FORMULA_MAX_SECTION_KEYS)
        return aff_refuse(compiler, key, "rules may read at most %d keys of sections",
                          AFF_FORMULA_MAX_SECTION_KEYS);
    formulas->section_keys[formulas->section_key_count++] =
        aff_formula_store_copy(formulas->store, key.start, key.length);
    return formulas->section_keys[*number] ? AFF_OK : aff_out_of_memory(compiler->error, "the formulas");
}

aff_status aff_scope_read_section(aff_compiler *compiler, aff_formula_span place, aff_formula_span key,
                                  const aff_term *otherwise, aff_term *term) {
    AFF_TRY(aff_check_reader(compiler, place, AFF_ROLE_BIT(RULE)));
    if (otherwise->type != AFF_FORMULA_NUMBER)
        return aff_refuse(compiler, otherwise->span, "a key's default is a number, but this is %s",
                          aff_formula_type_name(otherwise->type));
    int number;
    AFF_TRY(number_key(compiler, key, &number));
    aff_dag *dag = compiler->dag;
    *term = aff_scope_input(compiler, AFF_QUANTITY_TRACK, AFF_FORMULA_NUMBER, AFF_TRACK_FIRST_KEY + number,
                            false);
    const aff_node_index is_given = AFF_APPLY(dag, AFF_OP_EQUAL, term->nodes[0], term->nodes[0]);
    term->nodes[0] =
        AFF_APPLY(dag, AFF_OP_CHOOSE, is_given, term->nodes[0], aff_dag_single(dag, otherwise->nodes[0]));
    return AFF_OK;
}
