/* From the lines of the pair sections to their programs, which have only the results that something needs. */
#include "formula/compiler.h"

#include "formula/mirror.h"
#include "formula/nearest.h"

#include <math.h>
#include <stdlib.h>

/* The first to need a value. An axis that only a log reads gets a term of its own, so that the rules' terms
 * round as they would with no log. */
typedef enum need { BY_NOTHING, BY_ROWS, BY_LOGS, BY_RULES } need;

/* A law while it is put together. A result that picks has two terms. */
typedef struct draft {
    aff_pair_result results[AFF_FORMULA_MAX_RESULTS];
    aff_pair_term terms[2 * AFF_FORMULA_MAX_RESULTS];
    int count, term_count;
} draft;

typedef struct section {
    aff_compiler *compiler;
    aff_formula_pairs *pairs;
    const aff_definition *lines, *lines_end;
    aff_node_index start, end;
    need *numbers; /* of all sections' results */
    need *nodes;   /* from `start` */
} section;

static void need_node(const section *self, aff_node_index node, need level) {
    if (aff_dag_at(self->compiler->dag, node)->variation == AFF_BY_LANE)
        self->nodes[node - self->start] = AFF_MAX(self->nodes[node - self->start], level);
}

/* Passes the needs for its results on to those of the sections above. */
static void pass_on_needs(const section *self) {
    need highest = BY_NOTHING;
    for (const aff_definition *line = self->lines; line < self->lines_end; line++)
        for (int axis = 0; line->first >= 0 && axis < aff_width_of(self->compiler, line->term.type); axis++) {
            const need level = self->numbers[line->first + axis];
            need_node(self, line->term.nodes[axis], level);
            need_node(self, line->where, level);
            need_node(self, line->by, level);
            highest = AFF_MAX(highest, level);
        }
    for (const aff_definition *line = self->lines; line < self->lines_end; line++)
        if (line->chooses)
            need_node(self, line->term.nodes[0], highest);
    for (aff_node_index index = self->end; index-- > self->start;) {
        const aff_dag_node *node = aff_dag_at(self->compiler->dag, index);
        const need level = self->nodes[index - self->start];
        for (int i = 0; i < aff_operation_shapes[node->operation].operands; i++)
            need_node(self, node->operands[i], level);
        const aff_program_input input = aff_dag_input_of(node);
        if (level != BY_NOTHING && node->operation == AFF_OP_INPUT && input.quantity == AFF_QUANTITY_RESULT) {
            self->numbers[input.index] = AFF_MAX(self->numbers[input.index], level);
            self->compiler->formulas->common_results |= UINT64_C(1) << input.index;
        }
    }
}

static aff_program_output output_of(const aff_formula *formula) {
    return (aff_program_output){AFF_QUANTITY_RESULT, 0, formula->name, formula->file, formula->line};
}

static aff_pair_term order_of(aff_node_index where, aff_node_index by) {
    return (aff_pair_term){{.width = 2}, {{where, by}}, .is_plain = true};
}

static void add_result(const section *self, draft *law, const aff_definition *line, unsigned axes) {
    aff_pair_result *result = &law->results[law->count++];
    *result = (aff_pair_result){.picks = line->reducer != AFF_PAIR_SUM, .line = output_of(line->formula)};
    result->idle = line->reducer == AFF_PAIR_LEAST  ? INFINITY
                   : line->reducer == AFF_PAIR_MOST ? -INFINITY
                                                    : 0;
    if (line->term.type == AFF_FORMULA_POPULATION)
        result->idle = AFF_NO_POPULATION;
    aff_pair_term *term = &law->terms[law->term_count++];
    *term = (aff_pair_term){.is_plain = result->picks || self->pairs->section->role == AFF_ROLE_MATCH};
    for (int axis = 0; axis < 3; axis++)
        if (axes >> axis & 1) {
            result->numbers[term->shape.width] = line->first + axis;
            term->nodes[0][term->shape.width++] = line->term.nodes[axis];
        }
    if (result->picks)
        law->terms[law->term_count++] = order_of(line->where, line->by ? line->by : term->nodes[0][0]);
}

static void add_results(const section *self, draft *law, need level) {
    for (const aff_definition *line = self->lines; line < self->lines_end; line++) {
        unsigned axes = 0;
        for (int axis = 0; line->first >= 0 && axis < aff_width_of(self->compiler, line->term.type); axis++)
            axes |= (unsigned)(self->numbers[line->first + axis] == level) << axis;
        const bool is_by_axis = line->reducer == AFF_PAIR_LEAST || line->reducer == AFF_PAIR_MOST;
        for (; axes; axes = is_by_axis ? axes & (axes - 1) : 0)
            add_result(self, law, line, is_by_axis ? axes & -axes : axes);
    }
}

static bool add_outputs(aff_buffer *outputs, const aff_pair_result *result, const aff_pair_term *term,
                        bool is_order) {
    bool has_room = true;
    for (int end = 0; end <= (term->shape.symmetry == AFF_ASYMMETRIC); end++)
        for (int axis = 0; axis < (term->shape.scales_offset ? 1 : term->shape.width); axis++) {
            const aff_wanted_output wanted = {result->line, term->nodes[end][axis], .is_apart = is_order};
            has_room &= aff_buffer_append(outputs, &wanted, sizeof wanted);
        }
    return has_room;
}

static const aff_program *emit(const section *self, draft *law, bool is_one_sided) {
    aff_formulas *formulas = self->compiler->formulas;
    aff_dag *dag = self->compiler->dag;
    for (aff_pair_term *term = law->terms; term < law->terms + law->term_count; term++) {
        term->shape.symmetry = AFF_ONE_SIDED;
        for (int axis = 0; axis < term->shape.width; axis++)
            term->nodes[0][axis] = aff_dag_single(dag, term->nodes[0][axis]);
    }
    dag->program_start = aff_dag_count(dag);
    bool has_room = aff_terms_make_lean(dag, self->start, self->end, formulas->dimensions, self->pairs->unit,
                                        law->terms, law->term_count) &&
                    (is_one_sided || aff_terms_mirror(dag, law->terms, law->term_count));
    aff_buffer outputs = {0};
    aff_pair_term *term = law->terms;
    for (aff_pair_result *result = law->results; has_room && result < law->results + law->count;
         term += 1 + result++->picks) {
        result->shape = term->shape;
        /* The largest is the one whose opposite is least. */
        if (result->idle == -INFINITY)
            term[1].nodes[0][1] = AFF_APPLY(dag, AFF_OP_NEGATE, term[1].nodes[0][1]);
        has_room = add_outputs(&outputs, result, term, false) &&
                   (!result->picks || add_outputs(&outputs, result, term + 1, true));
    }
    const aff_program *program =
        has_room ? aff_program_emit(formulas->store, dag->program_start, aff_dag_count(dag),
                                    (const aff_wanted_output *)outputs.bytes,
                                    outputs.size / sizeof(aff_wanted_output))
                 : NULL;
    aff_buffer_free(&outputs);
    return program;
}

/* False when memory is short. */
static bool finish(const section *self, draft *given, bool has_both_ends, aff_formula_law *law) {
    if (given->count == 0)
        return true;
    aff_node_index vanishing[3 * AFF_FORMULA_MAX_RESULTS];
    size_t count = 0;
    const aff_pair_term *term = given->terms;
    for (const aff_pair_result *result = given->results; result < given->results + given->count;
         term += 1 + result++->picks) {
        for (int axis = 0; axis < (result->picks ? 1 : term->shape.width); axis++)
            vanishing[count++] = term[result->picks].nodes[0][axis];
        has_both_ends &= !result->picks;
    }
    const int nearest =
        aff_nearest_that_matter(self->compiler->dag, self->start, self->end, vanishing, count);
    draft one_sided = *given;
    law->program = emit(self, &one_sided, true);
    law->nearest = aff_program_reads(law->program, AFF_QUANTITY_NTH) ? nearest : 0;
    if (law->program && has_both_ends && !law->nearest)
        law->program = emit(self, given, false);
    else
        *given = one_sided;
    law->results = aff_formula_store_copy(self->compiler->formulas->store, given->results,
                                          (size_t)given->count * sizeof *given->results);
    law->count = given->count;
    return law->program && law->results && nearest > 0;
}

static bool compile_candidates(const section *self) {
    aff_dag *dag = self->compiler->dag;
    draft law = {
        .terms = {order_of(aff_dag_constant(dag, 1), aff_dag_constant(dag, 0))}, .count = 1, .term_count = 1};
    law.results->line = output_of(self->lines->formula);
    for (const aff_definition *line = self->lines; line < self->lines_end; line++)
        if (line->chooses) {
            law.terms->nodes[0][strcmp(line->formula->name, AFF_BY) == 0] = line->term.nodes[0];
            law.results->line = output_of(line->formula);
        }
    return finish(self, &law, true, &self->pairs->candidates);
}

static bool compile_laws(const section *self) {
    const bool is_match = self->pairs->section->role == AFF_ROLE_MATCH;
    pass_on_needs(self);
    draft for_ticks = {.count = 0}, for_rows = {.count = 0};
    add_results(self, &for_ticks, BY_RULES);
    add_results(self, &for_ticks, BY_LOGS);
    add_results(self, &for_rows, BY_ROWS);
    return finish(self, &for_ticks, !is_match, &self->pairs->for_ticks) &&
           finish(self, &for_rows, !is_match, &self->pairs->for_rows) &&
           (!is_match || !aff_pairs_are_read(self->pairs) || compile_candidates(self));
}

static void note_readers(const aff_compiler *compiler, need *numbers) {
    aff_formulas *formulas = compiler->formulas;
    for (size_t i = 0; i < formulas->sensing_count; i++) {
        const aff_program *reader = formulas->sensing[i];
        const need level = i < compiler->model->population_count ? BY_RULES
                           : reader == formulas->observe         ? BY_ROWS
                                                                 : BY_LOGS;
        for (size_t k = 0; reader && k < reader->input_count; k++)
            if (reader->inputs[k].quantity == AFF_QUANTITY_RESULT) {
                const int number = reader->inputs[k].index;
                numbers[number] = AFF_MAX(numbers[number], level);
                formulas->common_results |= (uint64_t)(level != BY_RULES) << number;
            }
    }
}

static aff_status check_has_result(aff_compiler *compiler, const section *self) {
    for (const aff_definition *line = self->lines; line < self->lines_end; line++)
        if (line->first >= 0)
            return AFF_OK;
    if (self->lines == self->lines_end)
        return AFF_OK;
    compiler->current = (aff_definition *)self->lines;
    return aff_refuse(compiler, self->lines->source->name,
                      "nothing reads this match; add a line such as met = 1, which is 0 for the unmatched, "
                      "and read it in a rule");
}

aff_status aff_pair_laws_compile(aff_compiler *compiler) {
    need numbers[AFF_FORMULA_MAX_RESULTS] = {BY_NOTHING};
    note_readers(compiler, numbers);
    for (int i = compiler->formulas->pair_count; i-- > 0;) {
        section self = {compiler,
                        &compiler->formulas->pairs[i],
                        compiler->definitions,
                        .start = compiler->pair_nodes[i][0],
                        .end = compiler->pair_nodes[i][1],
                        .numbers = numbers};
        for (const aff_formula_section *above = compiler->formulas->sections; above < self.pairs->section;
             above++)
            self.lines += above->count;
        self.lines_end = self.lines + self.pairs->section->count;
        AFF_TRY(check_has_result(compiler, &self));
        self.nodes = calloc(self.end - self.start + 1, sizeof *self.nodes);
        const bool has_room = self.nodes && compile_laws(&self);
        free(self.nodes);
        if (!has_room)
            return aff_out_of_memory(compiler->error, "the formulas");
    }
    return AFF_OK;
}
