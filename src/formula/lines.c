#include "formula/lines.h"

#include "formula/refusals.h"
#include "formula/sag.h"

aff_status aff_builder_out_of_memory(const aff_builder *self) {
    return aff_out_of_memory(self->compiler.error, "the formulas");
}

static void round_to_single(aff_compiler *compiler, aff_term *term) {
    for (int axis = 0; axis < aff_width_of(compiler, term->type); axis++)
        term->nodes[axis] = aff_dag_single(compiler->dag, term->nodes[axis]);
}

static size_t output_count(const aff_builder *self) {
    return self->outputs.size / sizeof(aff_wanted_output);
}

static aff_status add_output(aff_builder *self, const aff_definition *line, int axis, aff_quantity quantity,
                             int index) {
    const aff_formula *formula = line->formula;
    aff_wanted_output wanted = {{quantity, index, formula->name, formula->file, formula->line},
                                .node = aff_dag_single(self->compiler.dag, line->term.nodes[axis])};
    if (quantity == AFF_QUANTITY_OBSERVED)
        wanted.output.name = aff_names_column(&self->compiler, formula, axis);
    return wanted.output.name && aff_buffer_append(&self->outputs, &wanted, sizeof wanted)
               ? AFF_OK
               : aff_builder_out_of_memory(self);
}

static aff_status add_outputs(aff_builder *self, const aff_definition *line, aff_quantity quantity,
                              int first) {
    if (line->term.type == AFF_FORMULA_ID) {
        quantity = AFF_QUANTITY_ID;
        first = aff_id_index(first, 0);
    }
    for (int axis = 0; axis < aff_width_of(&self->compiler, line->term.type); axis++)
        AFF_TRY(add_output(self, line, axis, quantity, first + axis));
    return AFF_OK;
}

/* Leaves `*program` NULL if there are no outputs. */
static aff_status emit(aff_builder *self, aff_node_index start, aff_node_index end, aff_program **program) {
    const size_t count = output_count(self);
    const aff_wanted_output *outputs = (const aff_wanted_output *)self->outputs.bytes;
    self->outputs.size = 0;
    *program = count ? aff_program_emit(self->compiler.formulas->store, start, end, outputs, count) : NULL;
    return count && !*program ? aff_builder_out_of_memory(self) : AFF_OK;
}

aff_status aff_builder_finish_program(aff_builder *self, aff_program **program) {
    aff_dag *dag = self->compiler.dag;
    const aff_node_index start = dag->program_start;
    dag->program_start = aff_dag_count(dag);
    return emit(self, start, dag->program_start, program);
}

static aff_status compile_attribute(aff_builder *self, aff_definition *line) {
    aff_compiler *compiler = &self->compiler;
    aff_formulas *formulas = compiler->formulas;
    AFF_TRY(aff_expression_compile(compiler, line));
    AFF_TRY(aff_names_check_columns(compiler));
    const bool is_id = line->term.type == AFF_FORMULA_ID;
    const int width = is_id ? 1 : aff_width_of(compiler, line->term.type);
    line->first = formulas->attribute_numbers;
    formulas->attribute_numbers += width;
    if (formulas->attribute_numbers > AFF_FORMULA_MAX_ATTRIBUTES)
        return aff_refuse(compiler, line->source->name,
                          "attributes may hold at most %d numbers, and this makes %d",
                          AFF_FORMULA_MAX_ATTRIBUTES, formulas->attribute_numbers);
    aff_program *program = NULL;
    AFF_TRY(add_outputs(self, line, AFF_QUANTITY_ATTRIBUTE, line->first));
    AFF_TRY(aff_builder_finish_program(self, &program));
    if (line->term.type == AFF_FORMULA_VECTOR && strcmp(line->formula->name, "velocity") == 0)
        formulas->velocity = &formulas->attributes[formulas->attribute_count];
    formulas->attributes[formulas->attribute_count++] =
        (aff_formula_attribute){line->formula->name, line->first, width, is_id, program};
    return AFF_OK;
}

static aff_status compile_assignment(aff_builder *self, aff_definition *line) {
    aff_compiler *compiler = &self->compiler;
    AFF_TRY(aff_expression_compile(compiler, line));
    const aff_definition *attribute = aff_names_find(compiler, line->source->name, 0);
    if (!line->target && !attribute)
        return AFF_OK;
    const aff_formula_type type = line->target ? line->target->type : attribute->term.type;
    const aff_quantity quantity = line->target ? line->target->quantity : AFF_QUANTITY_ATTRIBUTE;
    if (line->term.type != type)
        return aff_refuse(compiler, line->term.span, "'%s' is %s, but this is %s%s", line->formula->name,
                          aff_formula_type_name(type), aff_formula_type_name(line->term.type),
                          attribute && type == AFF_FORMULA_NUMBER && line->term.type == AFF_FORMULA_ID
                              ? "; an attribute for ids starts as nobody"
                              : "");
    line->is_read = true;
    round_to_single(compiler, &line->term);
    if (quantity == AFF_QUANTITY_HEADING) {
        const aff_term before = aff_scope_latest(compiler, "heading");
        line->term = aff_term_normalise(compiler, &line->term, &before);
    }
    return add_outputs(self, line, quantity, line->target ? 0 : attribute->first);
}

/* A line that is a program by itself, and gives one number. */
static aff_status compile_number(aff_builder *self, aff_definition *line, aff_quantity quantity, int index,
                                 const char *name) {
    aff_compiler *compiler = &self->compiler;
    AFF_TRY(aff_expression_compile(compiler, line));
    if (line->term.type != AFF_FORMULA_NUMBER)
        return aff_refuse(compiler, line->term.span, "'%s' is a number, but this is a vector", name);
    AFF_TRY(add_outputs(self, line, quantity, index));
    ((aff_wanted_output *)self->outputs.bytes)->output.name = name;
    return AFF_OK;
}

static aff_status compile_field_line(aff_builder *self, aff_definition *line) {
    aff_formula_field *field = &self->compiler.formulas->fields[line->first];
    aff_program *program = NULL;
    AFF_TRY(compile_number(self, line, AFF_QUANTITY_FIELD, line->first, field->name));
    if (line->role == AFF_ROLE_CHANGE)
        AFF_TRY(aff_term_coefficient(&self->compiler, &line->term, line->first, &field->feedback));
    AFF_TRY(aff_builder_finish_program(self, &program));
    const aff_program **const programs[AFF_ROLES] = {
        [AFF_ROLE_SUM] = &field->sum,       [AFF_ROLE_START] = &field->start,
        [AFF_ROLE_CHANGE] = &field->change, [AFF_ROLE_DECAY] = &field->decay,
        [AFF_ROLE_HELD] = &field->held,     [AFF_ROLE_VALUE] = &field->value};
    *programs[line->role] = program;
    field->kind = field->sum ? AFF_FORMULA_FIELD_SUM : AFF_FORMULA_FIELD_EVOLVING;
    if (field->sum && line->formula != field->section->formulas)
        return aff_refuse(&self->compiler, line->source->name, AFF_SUM_HAS_FEW_KEYS);
    if (line->role == AFF_ROLE_HELD && !aff_names_find(&self->compiler, aff_span_of("value"), line->scope))
        return aff_refuse(&self->compiler, line->source->name,
                          "'held' needs 'value', to say what the field is held at");
    if (line->role == AFF_ROLE_VALUE && !aff_names_find(&self->compiler, aff_span_of("held"), line->scope))
        return aff_refuse(&self->compiler, line->source->name,
                          "'value' needs 'held', to say where the field has it; a first value is 'start'");
    const double fixed = aff_dag_exact_value(self->compiler.dag, line->term.nodes[0]);
    field->decays |= line->role == AFF_ROLE_DECAY && fixed != 0;
    if (line->role == AFF_ROLE_DECAY && fixed < 0)
        return aff_refuse(&self->compiler, line->term.span,
                          "the decay of %s is %.9g, but it must be 0 or more; growth belongs in 'change'",
                          field->name, fixed);
    return AFF_OK;
}

static aff_status compile_bounds(aff_builder *self, const aff_definition *line, aff_node_index start,
                                 aff_sag_over range, const aff_program **program) {
    aff_dag *dag = self->compiler.dag;
    const aff_sag sag = aff_sag_of(dag, start, aff_dag_single(dag, line->term.nodes[0]), range);
    const aff_node_index zero = aff_dag_constant(dag, 0), quarter = aff_dag_constant(dag, 0.25);
    aff_definition outputs = *line;
    aff_node_index *nodes = outputs.term.nodes;
    memcpy(nodes, (aff_node_index[]){sag.ends[0], sag.ends[1], sag.below ? sag.below : zero},
           sizeof outputs.term.nodes);
    if (range == AFF_OVER_BOX) {
        nodes[0] =
            AFF_APPLY(dag, AFF_OP_SUBTRACT, nodes[0], AFF_APPLY(dag, AFF_OP_MULTIPLY, nodes[2], quarter));
        nodes[1] = AFF_APPLY(dag, AFF_OP_ADD, nodes[1],
                             AFF_APPLY(dag, AFF_OP_MULTIPLY, sag.above ? sag.above : zero, quarter));
    }
    self->compiler.formulas->has_convex_space |= range == AFF_OVER_SEGMENT && !sag.below;
    for (int i = 0; i < (range == AFF_OVER_BOX ? 2 : 3); i++)
        AFF_TRY(add_output(self, &outputs, i, AFF_QUANTITY_CLEARANCE, 0));
    return aff_builder_finish_program(self, (aff_program **)program);
}

static aff_status compile_clearance(aff_builder *self, aff_definition *line) {
    aff_compiler *compiler = &self->compiler;
    if (strcmp(line->formula->name, "clearance") != 0)
        return aff_expression_compile(compiler, line);
    if (line + 1 < compiler->definitions + compiler->definition_count && line[1].scope == line->scope) {
        compiler->current = line + 1;
        return aff_refuse(compiler, line[1].source->name,
                          "'%s' is no key of [walls], and a temporary goes above 'clearance'",
                          line[1].formula->name);
    }
    line->is_read = true;
    const aff_node_index start = compiler->dag->program_start;
    aff_program *plain = NULL, *with_gradient = NULL;
    AFF_TRY(compile_number(self, line, AFF_QUANTITY_CLEARANCE, 0, line->formula->name));
    AFF_TRY(emit(self, compiler->dag->program_start, aff_dag_count(compiler->dag), &plain));
    aff_definition gradient = *line;
    AFF_TRY(aff_term_gradient(compiler, &line->term, &gradient.term));
    AFF_TRY(add_outputs(self, line, AFF_QUANTITY_CLEARANCE, 0));
    AFF_TRY(add_outputs(self, &gradient, AFF_QUANTITY_CLEARANCE_GRADIENT, 0));
    AFF_TRY(aff_builder_finish_program(self, &with_gradient));
    compiler->formulas->clearance = plain;
    compiler->formulas->clearance_with_gradient = with_gradient;
    compiler->formulas->clearance_has_steps = aff_has_steps(compiler->dag, start, line->term.nodes[0]);
    AFF_TRY(compile_bounds(self, line, start, AFF_OVER_SEGMENT, &compiler->formulas->clearance_along));
    return compile_bounds(self, line, start, AFF_OVER_BOX, &compiler->formulas->clearance_within);
}

static aff_status compile_log_line(aff_builder *self, aff_definition *line) {
    aff_compiler *compiler = &self->compiler;
    AFF_TRY(aff_expression_compile(compiler, line));
    const aff_formula_type type = line->term.type;
    if (strcmp(line->formula->name, AFF_WHEN) != 0) {
        AFF_TRY(aff_names_check_columns(compiler));
        return add_outputs(
            self, line, type == AFF_FORMULA_POPULATION ? AFF_QUANTITY_POPULATION : AFF_QUANTITY_OBSERVED, 0);
    }
    if (type != AFF_FORMULA_NUMBER)
        return aff_refuse(compiler, line->term.span, "'when' is a test, but this is %s; %s",
                          aff_formula_type_name(type), aff_how_to_test(type));
    AFF_TRY(add_outputs(self, line, AFF_QUANTITY_OBSERVED, 0));
    aff_wanted_output *outputs = (aff_wanted_output *)self->outputs.bytes;
    const aff_wanted_output when = outputs[output_count(self) - 1];
    memmove(outputs + 1, outputs, self->outputs.size - sizeof when);
    outputs[0] = when;
    return AFF_OK;
}

static aff_status compile_pair_line(aff_compiler *compiler, aff_definition *line) {
    AFF_TRY(aff_expression_compile(compiler, line));
    if (!line->chooses)
        return AFF_OK;
    return strcmp(line->formula->name, AFF_BY) == 0 ? aff_check_order(compiler, &line->term)
                                                    : aff_check_test(compiler, &line->term);
}

aff_status aff_line_compile(aff_builder *self, aff_definition *line) {
    aff_compiler *compiler = &self->compiler;
    switch (line->role) {
    case AFF_ROLE_PARAMETERS:
    case AFF_ROLE_KEYS:
        return aff_constant_compile(compiler, line);
    case AFF_ROLE_ATTRIBUTES:
        return compile_attribute(self, line);
    case AFF_ROLE_NEIGHBOURS:
        return compile_pair_line(compiler, line);
    case AFF_ROLE_RULE:
    case AFF_ROLE_CHILD:
        return compile_assignment(self, line);
    case AFF_ROLE_WALLS:
        return compile_clearance(self, line);
    case AFF_ROLE_LOG:
        return compile_log_line(self, line);
    case AFF_ROLE_SUM:
    case AFF_ROLE_START:
    case AFF_ROLE_CHANGE:
    case AFF_ROLE_DECAY:
    case AFF_ROLE_HELD:
    case AFF_ROLE_VALUE:
        return compile_field_line(self, line);
    default:
        AFF_TRY(aff_expression_compile(compiler, line));
        AFF_TRY(aff_names_check_columns(compiler));
        return add_outputs(self, line, AFF_QUANTITY_OBSERVED, (int)output_count(self));
    }
}
