/* The reducers of [global], and those of pair sections. */
#include "formula/compiler.h"

#include "formula/refusals.h"

aff_status aff_reducer_check_place(aff_compiler *compiler, aff_formula_span name) {
    const aff_formula_role role = compiler->current->role;
    if (role == AFF_ROLE_GLOBAL)
        return AFF_OK;
    if (role == AFF_ROLE_TERM)
        return aff_refuse(compiler, name,
                          "'%.*s' cannot be inside another reducer; take each by itself, or let a rule keep "
                          "the term in an attribute",
                          AFF_SPAN_TEXT(name));
    if (role == AFF_ROLE_NEIGHBOURS)
        return aff_refuse(compiler, name,
                          "'%.*s' is for [global]; a line here is summed as it is, so n = 1 counts the "
                          "pairs, and a rule can divide by it",
                          AFF_SPAN_TEXT(name));
    if (role == AFF_ROLE_OBSERVE)
        return aff_refuse(
            compiler, name,
            "'%.*s' runs over all afflates, so give it a line of [global]; a line here is a mean already, "
            "and for that of some afflates, observe if(test, a, 0) and the test, and divide",
            AFF_SPAN_TEXT(name));
    return aff_refuse(
        compiler, name, "'%.*s' runs over all afflates, so give it a line of [global]%s", AFF_SPAN_TEXT(name),
        aff_role_is_among(role, aff_readers_of[AFF_ROLE_GLOBAL]) ? ", and read that line's name here"
                                                                 : ", which a rule can read");
}

/* Equal reductions are made once. */
static aff_status reduce(aff_compiler *compiler, aff_formula_span place, aff_reduction kind,
                         aff_node_index term, aff_node_index *result) {
    aff_formulas *formulas = compiler->formulas;
    term = aff_dag_single(compiler->dag, term);
    int number = 0;
    while (number < formulas->reduction_count &&
           (formulas->reductions[number] != kind || compiler->terms[number].node != term))
        number++;
    if (number == AFF_FORMULA_MAX_REDUCTIONS)
        return aff_refuse(compiler, place, "the reducers of [global] may give at most %d numbers",
                          AFF_FORMULA_MAX_REDUCTIONS);
    if (number == formulas->reduction_count) {
        const aff_formula *line = compiler->current->formula;
        formulas->reductions[formulas->reduction_count++] = kind;
        compiler->terms[number] =
            (aff_wanted_output){{AFF_QUANTITY_OBSERVED, number, line->name, line->file, line->line},
                                term,
                                .is_double = kind <= AFF_REDUCE_TO_MEAN};
    }
    *result = aff_dag_given(compiler->dag, AFF_GIVEN_REDUCTIONS + number);
    return AFF_OK;
}

/* An afflate that takes no part gives a term that changes nothing. `where` is 0 if all take part. */
static aff_status reduce_number(aff_compiler *compiler, aff_reducer reducer, aff_formula_span place,
                                aff_node_index term, aff_node_index where, aff_node_index *result) {
    aff_dag *dag = compiler->dag;
    const aff_reduction kind = reducer == AFF_REDUCER_LEAST            ? AFF_REDUCE_TO_LEAST
                               : reducer == AFF_REDUCER_MOST           ? AFF_REDUCE_TO_MOST
                               : reducer == AFF_REDUCER_MEAN && !where ? AFF_REDUCE_TO_MEAN
                                                                       : AFF_REDUCE_TO_TOTAL;
    const double idle = kind == AFF_REDUCE_TO_LEAST ? HUGE_VAL : kind == AFF_REDUCE_TO_MOST ? -HUGE_VAL : 0;
    if (where)
        term = AFF_APPLY(dag, AFF_OP_CHOOSE, where, term, aff_dag_constant(dag, idle));
    AFF_TRY(reduce(compiler, place, kind, term, result));
    if (reducer == AFF_REDUCER_MEAN && where) {
        aff_node_index count = 0;
        AFF_TRY(reduce_number(compiler, AFF_REDUCER_COUNT, place, aff_dag_constant(dag, 1), where, &count));
        *result = AFF_APPLY(dag, AFF_OP_DIVIDE, *result, count);
    }
    return AFF_OK;
}

aff_status aff_reducer_apply(aff_compiler *compiler, aff_reducer reducer, aff_formula_span place,
                             const aff_term *arguments, int count, aff_term *result) {
    const int values = reducer != AFF_REDUCER_COUNT;
    if (count < values || count > values + 1)
        return aff_refuse(compiler, place, "'%.*s' takes %s, but is given %d values", AFF_SPAN_TEXT(place),
                          values ? "a number or a vector, and then perhaps a test of who takes part"
                                 : "one test of who is counted",
                          count);
    if (values && arguments->type >= AFF_FORMULA_POPULATION)
        return aff_refuse(compiler, arguments->span,
                          "'%.*s' takes a number or a vector, but this is %s; compare it with ==",
                          AFF_SPAN_TEXT(place), aff_formula_type_name(arguments->type));
    const aff_term *where = count > values ? &arguments[values] : NULL;
    if (where)
        AFF_TRY(aff_check_test(compiler, where));
    *result = values ? *arguments : (aff_term){.nodes = {aff_dag_constant(compiler->dag, 1)}};
    const int first = compiler->formulas->reduction_count;
    for (int axis = 0; axis < aff_width_of(compiler, result->type); axis++)
        if (compiler->tries_types)
            result->nodes[axis] = aff_dag_constant(compiler->dag, 0);
        else
            AFF_TRY(reduce_number(compiler, reducer, place, result->nodes[axis], where ? where->nodes[0] : 0,
                                  &result->nodes[axis]));
    if (first < compiler->formulas->reduction_count)
        compiler->terms[first].is_apart = true;
    return AFF_OK;
}

aff_status aff_pair_reducer_refuse(aff_compiler *compiler, aff_formula_span name) {
    if (!compiler->current->pairs)
        return aff_refuse(compiler, name,
                          "'%.*s' chooses among an afflate's pairs, so give it a line of [neighbours], which "
                          "a rule can read",
                          AFF_SPAN_TEXT(name));
    if (compiler->current->chooses)
        return aff_refuse(compiler, name,
                          "'%s' is a value for one pair; give '%.*s' a line of a section above, and read "
                          "that line's name here",
                          compiler->current->formula->name, AFF_SPAN_TEXT(name));
    return aff_refuse(compiler, name,
                      "'%.*s' is the whole of its line; give it a line of its own, and work with that in a "
                      "rule or in a section below",
                      AFF_SPAN_TEXT(name));
}

aff_status aff_pair_reducer_apply(aff_compiler *compiler, aff_pair_reducer reducer, aff_formula_span place,
                                  const aff_term *arguments, int count, aff_term *result) {
    const bool picks = reducer == AFF_PAIR_PICK;
    const int values = 1 + picks;
    if (count < values || count > values + 1)
        return aff_refuse(
            compiler, place,
            "'%.*s' takes %s, and then perhaps a test of which pairs take part, but is given %d value%s",
            AFF_SPAN_TEXT(place),
            picks ? "a value, the number that is least for the pair to pick" : "a number or a vector", count,
            count == 1 ? "" : "s");
    if (!picks && arguments->type >= AFF_FORMULA_POPULATION)
        return aff_refuse(
            compiler, arguments->span,
            "'%.*s' takes a number or a vector, but this is %s; choose one with pick(value, by)",
            AFF_SPAN_TEXT(place), aff_formula_type_name(arguments->type));
    if (picks)
        AFF_TRY(aff_check_order(compiler, &arguments[1]));
    if (count > values)
        AFF_TRY(aff_check_test(compiler, &arguments[values]));
    aff_definition *line = compiler->current;
    line->reducer = reducer;
    compiler->formulas->has_extremes |= !picks;
    line->by = picks ? arguments[1].nodes[0] : 0;
    line->where = count > values ? arguments[values].nodes[0] : aff_dag_constant(compiler->dag, 1);
    *result = *arguments;
    return AFF_OK;
}
