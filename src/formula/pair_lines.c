/* What the names of a pair section's lines mean, inside and outside the section. */
#include "formula/compiler.h"

#include "formula/refusals.h"

#include <string.h>

/* The three arguments of "[%s%s%s]". */
#define HEADING_OF(pairs)                                                                                    \
    aff_formula_role_names[(pairs)->section->role], (pairs)->section->name ? "." : "",                       \
        (pairs)->section->name ? (pairs)->section->name : ""

static aff_status read_in_section(aff_compiler *compiler, aff_formula_span name, aff_definition *line,
                                  bool is_other, aff_term *term) {
    if (is_other)
        return aff_refuse(compiler, name,
                          "the other's '%s' is known only once this section has ended; read it in one below, "
                          "such as [%s.next]",
                          line->formula->name, aff_formula_role_names[line->pairs->section->role]);
    if (!line->is_compiled)
        return aff_refuse_early_read(compiler, name, line);
    if (line->reducer != AFF_PAIR_SUM)
        return aff_refuse(compiler, name,
                          "'%s' is known only once all pairs are seen, since it is a line of '%s'; read it "
                          "in a rule or in a section below",
                          line->formula->name, aff_pair_reducer_names[line->reducer]);
    *term = line->term;
    return AFF_OK;
}

aff_status aff_pair_line_read(aff_compiler *compiler, aff_formula_span name, aff_definition *line,
                              bool is_other, aff_term *term) {
    const aff_formula_pairs *own = compiler->current->pairs;
    const aff_definition *twin = aff_pair_line_find_outside(compiler, line->pairs, name);
    line->is_read = true;
    if (twin && (line->pairs != own || is_other || (!line->is_compiled && twin->is_compiled)))
        return aff_refuse(compiler, name,
                          "'%s' is a line of both [%s%s%s] and [%s%s%s]; rename one, since a result needs a "
                          "name of its own",
                          line->formula->name, HEADING_OF(line->pairs), HEADING_OF(twin->pairs));
    if (line->pairs == own)
        return read_in_section(compiler, name, line, is_other, term);
    if (!line->is_compiled)
        return aff_refuse(compiler, name,
                          "'%s' is a result of [%s%s%s], at %s:%zu, and a section reads only those above it; "
                          "move that section up",
                          line->formula->name, HEADING_OF(line->pairs), line->source->file,
                          line->source->line);
    const aff_formula_type type = line->term.type;
    if (type >= AFF_FORMULA_POPULATION && line->reducer == AFF_PAIR_SUM &&
        line->pairs->section->role != AFF_ROLE_MATCH)
        return aff_refuse(compiler, name,
                          "'%s' is %s, which cannot be summed; choose one pair's with pick(value, by)",
                          line->formula->name, aff_formula_type_name(type));
    int *numbers = &compiler->formulas->result_numbers;
    if (line->first < 0) {
        line->first = *numbers;
        *numbers += aff_width_of(compiler, type);
    }
    if (*numbers > AFF_FORMULA_MAX_RESULTS)
        return aff_refuse(compiler, name,
                          "the results of pair sections may hold at most %d numbers, and this makes %d",
                          AFF_FORMULA_MAX_RESULTS, *numbers);
    for (int axis = 0; axis < aff_width_of(compiler, type); axis++)
        compiler->formulas->result_names[line->first + axis] = line->formula->name;
    *term = aff_scope_input(compiler, AFF_QUANTITY_RESULT, type, line->first, is_other);
    return AFF_OK;
}

aff_status aff_pair_value_read(aff_compiler *compiler, aff_formula_span name, aff_quantity quantity,
                               aff_term *term) {
    const aff_formula_role role = compiler->current->pairs->section->role;
    if (quantity == AFF_QUANTITY_NTH && role == AFF_ROLE_MATCH)
        return aff_refuse(compiler, name,
                          "a match gives an afflate one pair, so it has no 'nth'; write by = distance, or "
                          "let a section above pick(other.id, distance) and compare that with other.id");
    if (quantity == AFF_QUANTITY_BONDED && role == AFF_ROLE_BONDS)
        *term = (aff_term){AFF_FORMULA_NUMBER, .nodes = {aff_dag_constant(compiler->dag, 1)}};
    else
        *term = aff_scope_input(compiler, quantity, AFF_FORMULA_NUMBER, 0, false);
    return AFF_OK;
}

aff_status aff_bond_value_read(aff_compiler *compiler, aff_formula_span name, const aff_error *unknown,
                               aff_term *term, const char **spelling) {
    aff_formulas *formulas = compiler->formulas;
    aff_formula_bond_value *value = formulas->bond_values, *end = value + formulas->bond_value_count;
    while (value < end &&
           (strlen(value->name) != name.length || memcmp(value->name, name.start, name.length) != 0))
        value++;
    const char *message = aff_error_message(unknown);
    if (value == formulas->bond_values + AFF_FORMULA_MAX_BOND_VALUES)
        return aff_fail(compiler->error, AFF_BAD_INPUT, "%s", message);
    if (value == end) {
        *value = (aff_formula_bond_value){aff_formula_store_copy(formulas->store, name.start, name.length),
                                          aff_formula_store_copy(formulas->store, message, strlen(message))};
        if (!value->name || !value->if_absent)
            return aff_out_of_memory(compiler->error, "the formulas");
        formulas->bond_value_count++;
    }
    *spelling = value->name;
    *term = aff_scope_input(compiler, AFF_QUANTITY_BOND_VALUE, AFF_FORMULA_NUMBER,
                            (int)(value - formulas->bond_values), false);
    return AFF_OK;
}
