/* The sections in turn, and the programs that their lines make up. */
#include "formula/compiler.h"

#include "core/c_locale.h"
#include "core/random.h"
#include "formula/accumulate.h"
#include "formula/doubles.h"
#include "formula/lean.h"
#include "formula/lines.h"
#include "formula/refusals.h"

#include <stdlib.h>

enum { COMMON_RULE = AFF_MAX_POPULATIONS };

static aff_status refuse_unread(aff_compiler *compiler, aff_formula_role role, aff_definition *lines,
                                size_t count) {
    for (size_t i = 0; i < count; i++)
        if (lines[i].role == role && !lines[i].is_read) {
            compiler->current = &lines[i];
            return aff_refuse_unread(compiler);
        }
    return AFF_OK;
}

static aff_status compile_section(aff_builder *self, const aff_formula_section *section,
                                  aff_definition *lines) {
    static const uint32_t streams[AFF_ROLES] = {[AFF_ROLE_ATTRIBUTES] = AFF_STREAM_ATTRIBUTES,
                                                [AFF_ROLE_RULE] = AFF_STREAM_RULE,
                                                [AFF_ROLE_CHILD] = AFF_STREAM_CHILD};
    aff_compiler *compiler = &self->compiler;
    const aff_node_index start = compiler->dag->program_start = aff_dag_count(compiler->dag);
    compiler->draws = (aff_draws){.stream = streams[section->role], .spare_normal = -1};
    aff_formulas *formulas = compiler->formulas;
    if (section->role == AFF_ROLE_LOG)
        compiler->draws.stream = AFF_STREAM_LOGS + AFF_STREAMS_A_SECTION * (uint32_t)formulas->log_count;
    int pairs = 0;
    while (pairs < formulas->pair_count && formulas->pairs[pairs].section != section)
        pairs++;
    if (aff_role_has_pairs(section->role)) {
        const uint32_t stream = formulas->pairs[pairs].stream;
        compiler->shared_draws = compiler->draws;
        compiler->draws.stream = stream | AFF_OWNER_DRAWS << AFF_DRAWER_SHIFT;
        compiler->shared_draws.stream = (stream + AFF_STREAMS_A_SECTION / 2) | AFF_PAIR_DRAWS
                                                                                   << AFF_DRAWER_SHIFT;
    }
    for (size_t i = 0; i < section->count; i++) {
        AFF_TRY(aff_line_compile(self, &lines[i]));
        lines[i].is_compiled = true;
    }
    if (aff_role_has_pairs(section->role)) {
        compiler->pair_nodes[pairs][0] = start;
        compiler->pair_nodes[pairs][1] = aff_dag_count(compiler->dag);
    }
    if (aff_role_assigns(section->role) && !aff_keep_remainders(compiler->dag, &self->outputs))
        return aff_builder_out_of_memory(self);
    if (aff_role_has_temporaries(section->role))
        AFF_TRY(refuse_unread(compiler, section->role, lines, section->count));
    aff_program *program = NULL;
    AFF_TRY(aff_builder_finish_program(self, &program));
    if (section->role == AFF_ROLE_RULE)
        self->rules[section->population < 0 ? COMMON_RULE : section->population] = program;
    else if (section->role == AFF_ROLE_OBSERVE)
        formulas->observe = program;
    else if (section->role == AFF_ROLE_LOG)
        formulas->logs[formulas->log_count++] = (aff_formula_log){section, program};
    else if (section->role == AFF_ROLE_CHILD)
        formulas->child[compiler->inherits_move] = program;
    return AFF_OK;
}

static aff_status compile_child(aff_builder *self, const aff_formula_section *section,
                                aff_definition *lines) {
    AFF_TRY(compile_section(self, section, lines));
    for (size_t i = 0; i < section->count; i++)
        lines[i].is_compiled = false;
    self->compiler.inherits_move = true;
    return compile_section(self, section, lines);
}

static aff_status compile_globals(aff_builder *self, const aff_formula_section *section,
                                  aff_definition *lines) {
    aff_compiler *compiler = &self->compiler;
    compiler->dag->program_start = aff_dag_count(compiler->dag);
    compiler->draws = (aff_draws){0};
    AFF_TRY(aff_globals_compile(compiler, lines, section->count));
    const size_t count = (size_t)compiler->formulas->reduction_count;
    aff_terms_double(compiler->dag, compiler->terms, count);
    bool has_room =
        count == 0 || aff_buffer_append(&self->outputs, compiler->terms, count * sizeof *compiler->terms);
    for (size_t i = 0; i < count; i++) {
        aff_wanted_output rest = {compiler->terms[i].output, .node = compiler->terms[i].remainder};
        rest.output.quantity = AFF_QUANTITY_REMAINDER;
        has_room &= !rest.node || aff_buffer_append(&self->outputs, &rest, sizeof rest);
    }
    if (!has_room)
        return aff_builder_out_of_memory(self);
    return aff_builder_finish_program(self, (aff_program **)&compiler->formulas->global_terms);
}

/* Only the rules tell which columns stats.csv has of its own. */
static aff_status check_global_columns(aff_compiler *compiler) {
    for (size_t i = 0; i < compiler->definition_count; i++) {
        compiler->current = &compiler->definitions[i];
        if (compiler->current->role == AFF_ROLE_GLOBAL)
            AFF_TRY(aff_names_check_columns(compiler));
    }
    return AFF_OK;
}

static void choose_rules(const aff_builder *self) {
    aff_formulas *formulas = self->compiler.formulas;
    for (size_t i = 0; i < self->compiler.model->population_count; i++) {
        const aff_program *rule = formulas->rules[i] = self->rules[self->has_own_rule[i] ? i : COMMON_RULE];
        for (size_t k = 0; rule && k < rule->output_count; k++) {
            formulas->has_deaths |= rule->outputs[k].quantity == AFF_QUANTITY_DIES;
            formulas->has_births |= rule->outputs[k].quantity == AFF_QUANTITY_DIVIDES;
        }
    }
}

static void list_sensing(aff_formulas *formulas, size_t population_count) {
    for (size_t i = 0; i < population_count; i++)
        formulas->sensing[formulas->sensing_count++] = formulas->rules[i];
    for (int i = 0; i < formulas->log_count; i++)
        formulas->sensing[formulas->sensing_count++] = formulas->logs[i].program;
    formulas->sensing[formulas->sensing_count++] = formulas->observe;
}

static aff_status list_section(aff_builder *self, size_t index) {
    aff_compiler *compiler = &self->compiler;
    aff_formula_store *store = compiler->formulas->store;
    const aff_formula_source_section *given = &compiler->model->sections[index];
    aff_formula *formulas = aff_formula_store_take(store, given->count, sizeof *formulas);
    aff_formula_section *section = &self->sections[index];
    *section = (aff_formula_section){given->role, -1, NULL, formulas, given->count};
    if (!formulas)
        return aff_builder_out_of_memory(self);
    aff_formula_span name = given->heading.name;
    if (given->role == AFF_ROLE_RULE && name.start) {
        AFF_TRY(aff_population_find(compiler->model, &given->heading, given->heading.name,
                                    &section->population, compiler->error));
        self->has_own_rule[section->population] = true;
        name = aff_span_of(compiler->model->populations[section->population]);
    }
    aff_formula_pairs *pairs =
        aff_role_has_pairs(given->role) ? &compiler->formulas->pairs[compiler->formulas->pair_count++] : NULL;
    if (pairs)
        *pairs = (aff_formula_pairs){
            section, .unit = aff_pair_unit(given->within),
            .stream = pairs == compiler->formulas->pairs
                          ? AFF_STREAM_PAIRS
                          : pairs[-1].stream + (pairs[-1].section->count > 0 ? AFF_STREAMS_A_SECTION : 0)};
    if (given->role == AFF_ROLE_LOG || pairs)
        AFF_TRY(aff_names_check_section(given, compiler->error));
    section->name = name.start ? aff_formula_store_copy(store, name.start, name.length) : NULL;
    if (name.start && !section->name)
        return aff_builder_out_of_memory(self);
    const bool is_shared = given->role != AFF_ROLE_KEYS && given->role <= AFF_ROLE_GLOBAL;
    const int field = given->role == AFF_ROLE_FIELD ? compiler->formulas->field_count++ : -1;
    if (field >= 0)
        compiler->formulas->fields[field].section = section;
    for (size_t i = 0; i < given->count; i++) {
        const aff_formula_source *source = &given->lines[i];
        formulas[i].line = source->line;
        formulas[i].file = i > 0 && source->file == source[-1].file
                               ? formulas[i - 1].file
                               : aff_formula_store_copy(store, source->file, strlen(source->file));
        if (!formulas[i].file)
            return aff_builder_out_of_memory(self);
        compiler->definitions[compiler->definition_count++] =
            (aff_definition){source,
                             &formulas[i],
                             pairs ? AFF_ROLE_NEIGHBOURS : given->role,
                             .scope = is_shared ? 0 : index + 1,
                             .first = field,
                             .pairs = pairs};
    }
    return AFF_OK;
}

/* Its name is defined by its heading, and comes after all the lines. */
static aff_status list_field(aff_builder *self, int index) {
    aff_compiler *compiler = &self->compiler;
    aff_formula_store *store = compiler->formulas->store;
    aff_formula_field *field = &compiler->formulas->fields[index];
    const aff_formula_source *heading = &compiler->model->sections[field->section - self->sections].heading;
    const size_t size = strlen(heading->file) + sizeof ":18446744073709551615";
    char *place = aff_formula_store_take(store, size, 1);
    aff_formula *formula = aff_formula_store_take(store, 1, sizeof *formula);
    field->name = field->section->name;
    if (!place || !formula)
        return aff_builder_out_of_memory(self);
    snprintf(place, size, "%s:%zu", heading->file, heading->line);
    field->place = place;
    field->kind = AFF_FORMULA_FIELD_EVOLVING;
    compiler->definitions[compiler->definition_count++] =
        (aff_definition){heading, formula, AFF_ROLE_FIELD, .first = index, .is_compiled = true};
    return AFF_OK;
}

static aff_status compile_role(aff_builder *self, aff_formula_role role) {
    aff_definition *lines = self->compiler.definitions;
    for (size_t i = 0; i < self->compiler.model->section_count; lines += self->sections[i++].count)
        if ((aff_role_has_pairs(self->sections[i].role) ? AFF_ROLE_NEIGHBOURS : self->sections[i].role) ==
            role)
            AFF_TRY((role == AFF_ROLE_CHILD    ? compile_child
                     : role == AFF_ROLE_GLOBAL ? compile_globals
                                               : compile_section)(self, &self->sections[i], lines));
    if (role == AFF_ROLE_RULE)
        choose_rules(self);
    return AFF_OK;
}

static aff_status compile_model(aff_builder *self) {
    aff_compiler *compiler = &self->compiler;
    const size_t section_count = compiler->model->section_count;
    for (size_t i = 0; i < section_count; i++)
        AFF_TRY(list_section(self, i));
    const size_t line_count = compiler->definition_count;
    for (int i = 0; i < compiler->formulas->field_count; i++)
        AFF_TRY(list_field(self, i));
    AFF_TRY(aff_names_declare(compiler));
    for (size_t i = 0; i < line_count; i++)
        AFF_TRY(aff_tokens_check(compiler->definitions[i].source, compiler->error));
    for (aff_formula_role role = 0; role < AFF_ROLES; role++)
        AFF_TRY(compile_role(self, role));
    AFF_TRY(refuse_unread(compiler, AFF_ROLE_NEIGHBOURS, compiler->definitions, compiler->definition_count));
    AFF_TRY(check_global_columns(compiler));
    aff_formulas *formulas = compiler->formulas;
    list_sensing(formulas, compiler->model->population_count);
    AFF_TRY(aff_pair_laws_compile(compiler));
    formulas->remainders = formulas->has_births ? aff_program_remainders(formulas->child[0]) : 0;
    for (size_t i = 0; i < compiler->model->population_count; i++)
        formulas->remainders |= aff_program_remainders(formulas->rules[i]);
    formulas->watched = (const aff_program_output *)formulas->store->watched.bytes;
    formulas->watched_count = formulas->store->watched.size / sizeof *formulas->watched;
    formulas->calls_sleef = compiler->dag->calls_sleef;
    return aff_warnings_list(compiler);
}

static aff_formulas *make_empty(const aff_formula_model *model) {
    struct {
        aff_formulas formulas;
        aff_formula_store store;
    } *both = calloc(1, sizeof *both);
    if (!both)
        return NULL;
    both->formulas = (aff_formulas){.dimensions = model->dimensions,
                                    .units = model->units,
                                    .section_count = model->section_count,
                                    .store = &both->store};
    return &both->formulas;
}

aff_status aff_formulas_compile(const aff_formula_model *model, aff_formulas **formulas, aff_error *error) {
    size_t count = AFF_FORMULA_MAX_FIELDS;
    for (size_t i = 0; i < model->section_count; i++)
        count += model->sections[i].count;
    aff_formulas *made = make_empty(model);
    aff_definition *definitions = calloc(count, sizeof *definitions);
    aff_definition **by_name = calloc(count, sizeof(aff_definition *));
    aff_builder self = {
        .compiler = {model, made, .error = error, .definitions = definitions, .by_name = by_name}};
    if (made && definitions && by_name && aff_dag_open(&made->store->dag)) {
        self.compiler.dag = &made->store->dag;
        made->sections = self.sections =
            aff_formula_store_take(made->store, model->section_count, sizeof *self.sections);
    }
    locale_t callers = aff_locale_enter();
    aff_status status = self.sections ? compile_model(&self) : aff_builder_out_of_memory(&self);
    aff_locale_leave(callers);
    aff_buffer_free(&self.outputs);
    free(definitions);
    free(by_name);
    *formulas = status == AFF_OK ? made : NULL;
    if (status != AFF_OK)
        aff_formulas_free(made);
    return status;
}
