/*
 * [global]. A line follows the tick as a parameter may, from numbers that the engine gives: the results of
 * its reducers, and the lines' values of the tick before.
 */
#include "formula/compiler.h"

/* Whether the line makes sense with the types that are supposed so far. */
static bool fits(aff_compiler *compiler, aff_definition *line) {
    return aff_expression_compile(compiler, line) == AFF_OK &&
           (line->type_before == AFF_FORMULA_NUMBER || line->term.type == AFF_FORMULA_VECTOR);
}

enum { MOST_SUSPECTS = 8 };

/* The globals that it names, and that are taken for numbers. */
static int list_suspects(const aff_compiler *compiler, const aff_definition *line,
                         aff_definition *suspects[MOST_SUSPECTS]) {
    const aff_formula_span formula = line->source->formula;
    int count = 0;
    for (aff_token token = aff_token_next(formula, formula.start);
         token.kind != AFF_TOKEN_END && count < MOST_SUSPECTS; token = aff_token_after(formula, token)) {
        aff_definition *named = aff_names_find(compiler, token.span, 0);
        bool is_new = named && named->role == AFF_ROLE_GLOBAL && named->type_before == AFF_FORMULA_NUMBER;
        for (int i = 0; i < count; i++)
            is_new &= suspects[i] != named;
        if (is_new)
            suspects[count++] = named;
    }
    return count;
}

/* Takes as few of the names in the line for vectors as make it fit, and if `is_strict` their own lines too.
 */
static bool suppose_vectors(aff_compiler *compiler, aff_definition *line, bool is_strict) {
    aff_definition *suspects[MOST_SUSPECTS];
    const int count = list_suspects(compiler, line, suspects);
    for (int vectors = 1; vectors <= count; vectors++)
        for (unsigned chosen = 1; chosen < 1U << count; chosen++) {
            if (__builtin_popcount(chosen) != vectors)
                continue;
            for (int i = 0; i < count; i++)
                suspects[i]->type_before = chosen >> i & 1 ? AFF_FORMULA_VECTOR : AFF_FORMULA_NUMBER;
            bool all_fit = fits(compiler, line);
            for (int i = 0; all_fit && is_strict && i < count; i++)
                all_fit = !(chosen >> i & 1) || fits(compiler, suspects[i]);
            if (all_fit)
                return true;
        }
    for (int i = 0; i < count; i++)
        suspects[i]->type_before = AFF_FORMULA_NUMBER;
    return false;
}

/* A line may be read before it is compiled, so its type is found by trial: a number, unless it cannot be. */
static void find_types(aff_compiler *compiler, aff_definition *lines, size_t count) {
    aff_error *error = compiler->error;
    compiler->error = NULL;
    compiler->tries_types = true;
    for (bool has_news = true; has_news;) {
        aff_definition *misfit = NULL;
        has_news = false;
        for (aff_definition *line = lines; line < lines + count; line++)
            if (!fits(compiler, line)) {
                misfit = misfit ? misfit : line;
            } else if (line->term.type != line->type_before) {
                line->type_before = line->term.type;
                has_news = true;
            }
        has_news =
            has_news ||
            (misfit && (suppose_vectors(compiler, misfit, true) || suppose_vectors(compiler, misfit, false)));
    }
    compiler->tries_types = false;
    compiler->error = error;
}

static aff_status add_column(aff_compiler *compiler, const aff_definition *line, int axis) {
    aff_formulas *formulas = compiler->formulas;
    const char *name = aff_names_column(compiler, line->formula, axis);
    line->formula->nodes[axis] = line->term.nodes[axis];
    formulas->globals[formulas->global_count++] =
        (aff_formula_global){name, line->formula, axis, 3 * line->first + axis};
    return name ? AFF_OK : aff_out_of_memory(compiler->error, "the formulas");
}

static aff_status compile_line(aff_compiler *compiler, aff_definition *line) {
    AFF_TRY(aff_expression_compile(compiler, line));
    line->is_compiled = true;
    if (line->needed_by && line->term.type != line->type_before)
        return aff_refuse(compiler, line->term.span, "this is %s, but %s:%zu reads '%s' as %s",
                          aff_formula_type_name(line->term.type), line->needed_by->source->file,
                          line->needed_by->source->line, line->formula->name,
                          aff_formula_type_name(line->type_before));
    if (strcmp(line->formula->name, AFF_FINISHED) == 0) {
        if (line->term.type != AFF_FORMULA_NUMBER)
            return aff_refuse(compiler, line->term.span,
                              "'finished' is a test, but this is a vector; compare its length or its .x");
        compiler->formulas->finished = &compiler->formulas->globals[compiler->formulas->global_count];
    }
    for (int axis = 0; axis < aff_width_of(compiler, line->term.type); axis++)
        AFF_TRY(add_column(compiler, line, axis));
    return AFF_OK;
}

aff_status aff_globals_compile(aff_compiler *compiler, aff_definition *lines, size_t count) {
    if (count > AFF_FORMULA_MAX_GLOBALS) {
        compiler->current = &lines[AFF_FORMULA_MAX_GLOBALS];
        return aff_refuse(compiler, compiler->current->source->name, "[global] may have at most %d lines",
                          AFF_FORMULA_MAX_GLOBALS);
    }
    aff_formulas *formulas = compiler->formulas;
    formulas->globals = aff_formula_store_take(formulas->store, 3 * count, sizeof *formulas->globals);
    if (!formulas->globals)
        return aff_out_of_memory(compiler->error, "the formulas");
    for (size_t i = 0; i < count; i++)
        lines[i].first = (int)i;
    find_types(compiler, lines, count);
    for (size_t i = 0; i < count; i++)
        AFF_TRY(compile_line(compiler, &lines[i]));
    return AFF_OK;
}
