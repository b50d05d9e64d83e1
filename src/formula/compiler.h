/* What the parts of the compiler share. A formula is parsed, checked and added to the dag in one pass. */
#ifndef AFF_FORMULA_COMPILER_H
#define AFF_FORMULA_COMPILER_H

#include "formula/emit.h"
#include "formula/formulas.h"
#include "formula/token.h"

/** The value of a part of a formula. */
typedef struct aff_term {
    aff_formula_type type;
    aff_node_index nodes[3]; /* one for each axis of a vector, or part of an id */
    aff_formula_span span;
} aff_term;

/** A built-in value that comes from the engine. */
typedef struct aff_builtin {
    const char *name;
    aff_quantity quantity;
    aff_formula_type type;
    unsigned readers, writers; /* a bit for each aff_formula_role */
} aff_builtin;

/** These are words only before a bracket, so users may have them as names. */
typedef enum aff_reducer {
    AFF_REDUCER_TOTAL,
    AFF_REDUCER_MEAN,
    AFF_REDUCER_LEAST,
    AFF_REDUCER_MOST,
    AFF_REDUCER_COUNT,
    AFF_REDUCERS
} aff_reducer;

typedef enum aff_pair_reducer { AFF_PAIR_SUM, AFF_PAIR_LEAST, AFF_PAIR_MOST, AFF_PAIR_PICK } aff_pair_reducer;

/** One line of a section, or the heading that names a field. */
typedef struct aff_definition {
    const aff_formula_source *source;
    aff_formula *formula;
    aff_formula_role role;
    size_t scope;              /* 0 if the whole model sees its name, and otherwise its section's number */
    const aff_builtin *target; /* that it assigns */
    aff_term term;
    int first; /* its number as an attribute, a global, a field or a result; -1 for a result that nothing has
                  read yet */
    bool is_compiled, is_read;
    /* While a parameter waits for those that it reads; or the first to read a global of the tick before. */
    const struct aff_definition *needed_by;
    aff_formula_type type_before; /* that a global has until it is compiled */
    /* In a pair section: */
    const aff_formula_pairs *pairs;
    aff_pair_reducer reducer;
    aff_node_index where, by;
    bool chooses; /* it is a match's `when` or `by`, and no result */
} aff_definition;

/** The random values that one section has drawn. */
typedef struct aff_draws {
    uint32_t stream;
    int places, uniforms;
    int spare_normal; /* the first uniform of a pair that has a normal value left, or -1 */
} aff_draws;

typedef struct aff_compiler {
    const aff_formula_model *model;
    aff_formulas *formulas;
    aff_dag *dag;
    aff_error *error;
    aff_definition *definitions, **by_name;
    size_t definition_count;
    aff_definition *current;
    aff_draws draws, shared_draws; /* the second are those of both ends of a pair */
    aff_node_index pair_nodes[AFF_FORMULA_MAX_PAIR_SECTIONS][2]; /* where those of each start and end */
    bool inherits_move; /* while the second program of [child] is compiled */
    bool tries_types;   /* while [global] is compiled only to find its lines' types */
    aff_wanted_output terms[AFF_FORMULA_MAX_REDUCTIONS]; /* of the formulas' reductions */
} aff_compiler;

#define aff_refuse(compiler, span, ...)                                                                      \
    aff_formula_fail((compiler)->error, (compiler)->current->source, (span), __VA_ARGS__)

static inline int aff_width_of(const aff_compiler *compiler, aff_formula_type type) {
    return type == AFF_FORMULA_ID || (type == AFF_FORMULA_VECTOR && compiler->model->dimensions == 3) ? 3
           : type == AFF_FORMULA_VECTOR                                                               ? 2
                                                                                                      : 1;
}

/** The inputs of a value, from the index `first`. */
static inline aff_term aff_scope_input(aff_compiler *compiler, aff_quantity quantity, aff_formula_type type,
                                       int first, bool is_other) {
    aff_term term = {.type = type};
    const double scale = aff_input_scale(&compiler->model->units, quantity);
    for (int axis = 0; axis < aff_width_of(compiler, type); axis++) {
        const aff_node_index input =
            aff_dag_input(compiler->dag, (aff_program_input){quantity, first + axis, is_other});
        term.nodes[axis] = scale == 1 ? input
                                      : AFF_APPLY(compiler->dag, AFF_OP_MULTIPLY, input,
                                                  aff_dag_constant(compiler->dag, scale));
    }
    return term;
}

/* expression.c */

/** Makes it current, and sets its term and its formula's type and text. aff_tokens_check has passed it. */
aff_status aff_expression_compile(aff_compiler *compiler, aff_definition *definition);

/* constants.c */

/** A parameter, after those that it reads, or a $( ). */
aff_status aff_constant_compile(aff_compiler *compiler, aff_definition *line);

/* derivative.c */

/** That of `field` in a number of the program in hand. NaN unless it is constant, and no other field is read.
 */
aff_status aff_term_coefficient(aff_compiler *compiler, const aff_term *number, int field,
                                double *coefficient);

/** `number` is in the program in hand, whose only input is the position. */
aff_status aff_term_gradient(aff_compiler *compiler, const aff_term *number, aff_term *gradient);

/* functions.c */

enum { AFF_MOST_ARGUMENTS = 3 };

/** An operator or a function. */
typedef struct aff_function aff_function;

/** Ignores case, and is NULL if there is none. Operators are found by their signs, and -a by "unary -". */
const aff_function *aff_function_find(aff_formula_span name);

/** The names that users call, and then NULL. */
const char *aff_function_name(size_t index);

/** Checks the arguments and their count, and sets the result but for its span. */
aff_status aff_function_apply(aff_compiler *compiler, const aff_function *function, aff_formula_span place,
                              aff_term *arguments, int count, aff_term *result);

/** The vector at length 1, and `otherwise` where it is zero. */
aff_term aff_term_normalise(aff_compiler *compiler, const aff_term *vector, const aff_term *otherwise);

/* globals.c */

#define AFF_FINISHED "finished"

/** Compiles all the section's lines, and leaves their reducers' terms in the compiler. */
aff_status aff_globals_compile(aff_compiler *compiler, aff_definition *lines, size_t count);

/* pair_lines.c */

#define AFF_BY "by"
#define AFF_ABOUT_IDS                                                                                        \
    "ids can only be compared with ids, chosen by if or pick, logged, and kept in an attribute"

/** Its value for one pair in its own section, and its result anywhere else. */
aff_status aff_pair_line_read(aff_compiler *compiler, aff_formula_span name, aff_definition *line,
                              bool is_other, aff_term *term);

/** `nth` or `bonded`. */
aff_status aff_pair_value_read(aff_compiler *compiler, aff_formula_span name, aff_quantity quantity,
                               aff_term *term);

/** In a bond section, takes an unknown name for a value of the bonds. `unknown` has been set for it. */
aff_status aff_bond_value_read(aff_compiler *compiler, aff_formula_span name, const aff_error *unknown,
                               aff_term *term, const char **spelling);

/* reducers.c */

/** Refuses a reducer anywhere but in [global], and inside another. */
aff_status aff_reducer_check_place(aff_compiler *compiler, aff_formula_span name);

/** As aff_function_apply. */
aff_status aff_reducer_apply(aff_compiler *compiler, aff_reducer reducer, aff_formula_span place,
                             const aff_term *arguments, int count, aff_term *result);

/** Refuses least, most or pick where it is not a whole line of a pair section. */
aff_status aff_pair_reducer_refuse(aff_compiler *compiler, aff_formula_span name);

/** Makes it the current line's, as aff_function_apply would. */
aff_status aff_pair_reducer_apply(aff_compiler *compiler, aff_pair_reducer reducer, aff_formula_span place,
                                  const aff_term *arguments, int count, aff_term *result);

/* pair_laws.c */

/** Once all sections are compiled, makes the programs of the results that are needed. */
aff_status aff_pair_laws_compile(aff_compiler *compiler);

/* random.c. The caller has counted the place. */

aff_node_index aff_draw_uniform(aff_compiler *compiler);
aff_node_index aff_draw_normal(aff_compiler *compiler);
void aff_draw_direction(aff_compiler *compiler, aff_node_index nodes[3]);

/* names.c */

/** Checks every definition's name, and sets its formula's name, its target and `by_name`. */
aff_status aff_names_declare(aff_compiler *compiler);

aff_definition *aff_names_find(const aff_compiler *compiler, aff_formula_span name, size_t scope);

/** The line of the current rule that has this name, above or below. */
aff_definition *aff_names_find_in_rule(const aff_compiler *compiler, aff_formula_span name);

/** The line of a pair section that a name means in the current line, or NULL. */
aff_definition *aff_pair_line_find(const aff_compiler *compiler, aff_formula_span name);

/** The first that has the name, in any section but `skipped`. */
aff_definition *aff_pair_line_find_outside(const aff_compiler *compiler, const aff_formula_pairs *skipped,
                                           aff_formula_span name);

/** A number's own name, and NAME_x and so on for a vector. NULL when memory is short. */
const char *aff_names_column(const aff_compiler *compiler, const aff_formula *formula, int axis);

#define AFF_WHEN "when"

/** Refuses a log or a pair section whose name is not plain, and a log that has no line `when`. */
aff_status aff_names_check_section(const aff_formula_source_section *section, aff_error *error);

/** Refuses an attribute, a global, or an observed or logged value, whose type is known, if one of its columns
 * has another's name. */
aff_status aff_names_check_columns(aff_compiler *compiler);

/** The number of the population with that name, which is in the source's text. */
aff_status aff_population_find(const aff_formula_model *model, const aff_formula_source *source,
                               aff_formula_span name, int *population, aff_error *error);

/* warnings.c */

/** Sets those of the formulas, once all are compiled. */
aff_status aff_warnings_list(aff_compiler *compiler);

/* vocabulary.c */

/** Ignores case. NULL if there is none. */
const aff_builtin *aff_builtin_find(aff_formula_span name);

extern const char *const aff_reducer_names[AFF_REDUCERS], *const aff_pair_reducer_names[];

/** Ignores case, and is AFF_REDUCERS if there is none. */
aff_reducer aff_reducer_find(aff_formula_span name);

/** Ignores case, and is AFF_PAIR_SUM for any other name. */
aff_pair_reducer aff_pair_reducer_find(aff_formula_span name);

/* scope.c */

/** What a name means in the current line, but for the term's span. `*spelling` is the name's usual case. */
aff_status aff_scope_read(aff_compiler *compiler, aff_formula_span name, bool is_other, aff_term *term,
                          const char **spelling);

/** The same for grad(NAME), where `place` is that of "grad". */
aff_status aff_scope_read_gradient(aff_compiler *compiler, aff_formula_span place, aff_formula_span name,
                                   aff_term *term, const char **spelling);

/** The field with this name, or NULL. */
const aff_definition *aff_scope_field(const aff_compiler *compiler, aff_formula_span name);

/** The field's value at `place`, followed by its gradient there. Only lanes where `is_used` is 1 are read. */
aff_status aff_scope_read_elsewhere(aff_compiler *compiler, aff_formula_span name, const aff_term *place,
                                    aff_node_index is_used, aff_node_index *value);

/** section('KEY', otherwise), where `place` is that of "section" and `key` has no quotes. */
aff_status aff_scope_read_section(aff_compiler *compiler, aff_formula_span place, aff_formula_span key,
                                  const aff_term *otherwise, aff_term *term);

/** The latest value of a built-in. */
aff_term aff_scope_latest(aff_compiler *compiler, const char *name);

#endif
