#include "config/substitute.h"

#include "config/ranges.h"
#include "config/value.h"
#include "core/number.h"
#include "core/text.h"
#include "formula/formulas.h"
#include "formula/token.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_NUMBERS = 3 };

/* An entry with $( ) in it. Those are the lines of the keys' section from `first`. */
typedef struct keyed_entry {
    aff_config_entry *entry;
    const aff_key *key; /* NULL for a plug-in's */
    size_t first, count;
} keyed_entry;

typedef struct substitution {
    aff_document *document;
    aff_formula_block *keys;
    aff_buffer entries; /* of keyed_entry */
    aff_formula_units units;
    double ranges[AFF_FORMULA_MAX_PAIR_SECTIONS];
    aff_error *error;
} substitution;

static const aff_formula_source *key_line(const substitution *self, size_t index) {
    return (const aff_formula_source *)self->keys->lines.bytes + index;
}

/* The text that the line's number replaces. */
static aff_formula_span with_brackets(const aff_formula_source *line) {
    return line->is_bare ? line->formula
                         : (aff_formula_span){line->formula.start - 2, line->formula.length + 3};
}

/* Sets the formula of `line` to that of the $( at `start`, in a value that ends at `end`. */
static aff_status find_closing(aff_formula_source *line, const char *start, const char *end,
                               aff_error *error) {
    const aff_formula_span rest = {start + 1, (size_t)(end - start - 1)};
    aff_token token = aff_token_next(rest, rest.start);
    for (size_t depth = 1; depth > 0; depth += aff_token_is(token, "("), depth -= aff_token_is(token, ")")) {
        token = aff_token_after(rest, token);
        if (token.kind == AFF_TOKEN_END)
            return aff_formula_fail(error, line, ((aff_formula_span){rest.start, 1}),
                                    "this bracket is not closed");
    }
    line->name = (aff_formula_span){start, 0};
    line->formula = (aff_formula_span){start + 2, (size_t)(token.span.start - start - 2)};
    return AFF_OK;
}

static aff_status gather_bare(substitution *self, const aff_config_entry *entry) {
    const aff_formula_span typed = entry->typed;
    const size_t quotes = typed.length > 2 && typed.start[0] == '"' && typed.start[typed.length - 1] == '"';
    aff_formula_source line = aff_document_source(self->document, entry->location);
    line.name = (aff_formula_span){typed.start, 0};
    line.formula = (aff_formula_span){typed.start + quotes, typed.length - 2 * quotes};
    line.is_bare = true;
    return aff_buffer_append(&self->keys->lines, &line, sizeof line)
               ? AFF_OK
               : aff_out_of_memory(self->error, "the configuration");
}

static aff_status gather_entry(substitution *self, aff_config_entry *entry, const aff_key *key) {
    if (!entry->value || !entry->typed.start)
        return AFF_OK;
    keyed_entry keyed = {entry, key, .first = self->keys->lines.size / sizeof(aff_formula_source)};
    const char *at = entry->typed.start, *end = at + entry->typed.length;
    for (; (at = memmem(at, (size_t)(end - at), "$(", 2)); keyed.count++) {
        aff_formula_source line = aff_document_source(self->document, entry->location);
        AFF_TRY(find_closing(&line, at, end, self->error));
        const aff_formula_span whole = with_brackets(&line);
        at += whole.length;
        if ((whole.start > entry->typed.start && !strchr(" \t\"", whole.start[-1])) ||
            (at < end && !strchr(" \t\",", *at))) {
            aff_formula_error_in_text(self->error, &line, entry->typed,
                                      "$( ) stands for a number of its own, with a space on each side and "
                                      "all its arithmetic inside");
            return AFF_BAD_INPUT;
        }
        if (key && keyed.count == MOST_NUMBERS)
            return aff_formula_fail(self->error, &line, whole, "no key takes more than %d numbers",
                                    MOST_NUMBERS);
        if (!aff_buffer_append(&self->keys->lines, &line, sizeof line))
            return aff_out_of_memory(self->error, "the configuration");
    }
    if (keyed.count == 0 && key && key->flags & AFF_KEY_MAY_BE_FORMULA) {
        AFF_TRY(gather_bare(self, entry));
        keyed.count = 1;
    }
    return aff_buffer_append(&self->entries, &keyed, sizeof keyed)
               ? AFF_OK
               : aff_out_of_memory(self->error, "the configuration");
}

static aff_status gather_block(substitution *self, aff_config_block *block) {
    for (size_t i = 0; i < AFF_KEY_COUNT; i++)
        AFF_TRY(gather_entry(self, &block->entries[i], &aff_keys[i]));
    return AFF_OK;
}

/* A plug-in's values are any text, so $( ) is taken for a formula there only in a file that
 * has parameters. */
static aff_status gather(substitution *self) {
    aff_document *document = self->document;
    for (int section = 0; section < AFF_SECTIONS; section++)
        AFF_TRY(gather_block(self, &document->sections[section]));
    for (size_t i = 0; i < document->population_count; i++)
        AFF_TRY(gather_block(self, &document->populations[i]));
    for (size_t i = 0; i < document->field_count; i++)
        AFF_TRY(gather_block(self, &document->fields[i]));
    for (size_t i = 0; i < document->pair_count; i++)
        if (document->pairs[i]->name)
            AFF_TRY(gather_block(self, document->pairs[i]));
    bool has_parameters = false;
    for (size_t i = 0; i < document->formulas.count; i++)
        has_parameters |= document->formulas.blocks[i].role == AFF_ROLE_PARAMETERS;
    for (size_t i = 0; has_parameters && i < document->option_count; i++)
        AFF_TRY(gather_entry(self, &document->options[i], NULL));
    return AFF_OK;
}

static bool may_read_bonds(aff_document *document) {
    bool has_file = aff_block_entry(&document->sections[AFF_IN_BONDS], "file")->value ||
                    aff_block_entry(&document->sections[AFF_IN_RUN], "start")->value;
    for (size_t i = 0; i < document->population_count; i++)
        has_file |= aff_block_entry(&document->populations[i], "file")->value != NULL;
    return has_file;
}

static aff_status compile(const substitution *self, int dimensions, aff_formula_role last_role,
                          aff_formulas **formulas, aff_error *error) {
    const aff_document *document = self->document;
    const char *populations[AFF_MAX_POPULATIONS];
    aff_formula_source_section sections[AFF_MOST_FORMULA_SECTIONS];
    aff_formula_model model = {dimensions, populations, document->population_count,    sections,
                               0,          self->units, may_read_bonds(self->document)};
    for (size_t i = 0; i < document->population_count; i++)
        populations[i] = document->populations[i].name;
    for (const aff_formula_block *block = document->formulas.blocks; block <= self->keys; block++)
        if (block->role <= last_role)
            sections[model.section_count++] = (aff_formula_source_section){
                block->role, block->heading, (const aff_formula_source *)block->lines.bytes,
                block->lines.size / sizeof(aff_formula_source),
                aff_role_has_pairs(block->role) ? self->ranges[block->ordinal] : 0};
    return aff_formulas_compile(&model, formulas, error);
}

static const aff_formula *key_formula(const aff_formulas *formulas, size_t index) {
    return &aff_formulas_section(formulas, AFF_ROLE_KEYS, -1)->formulas[index];
}

static void write_number(FILE *out, const aff_key *key, double number) {
    const double below = floor(number);
    if (key && aff_kind_is_whole(key->kind))
        fprintf(out, "%.0f", below + (number - below >= 0.5));
    else
        aff_number_write_real(out, number);
}

/* With no formulas, each $( ) becomes 2, which suits any axis of a 3-D space. NULL when memory is short. */
static char *substitute(const substitution *self, const keyed_entry *keyed, const aff_formulas *formulas) {
    aff_text_stream stream;
    FILE *out = aff_text_open(&stream);
    if (!out)
        return NULL;
    const char *at = keyed->entry->typed.start, *end = at + keyed->entry->typed.length;
    for (size_t i = keyed->first; i < keyed->first + keyed->count; i++) {
        const aff_formula_span whole = with_brackets(key_line(self, i));
        fwrite(at, 1, (size_t)(whole.start - at), out);
        write_number(out, keyed->key, formulas ? key_formula(formulas, i)->value[0] : 2);
        at = whole.start + whole.length;
    }
    fwrite(at, 1, (size_t)(end - at), out);
    return aff_text_close(&stream);
}

static const keyed_entry *find_keyed(const substitution *self, aff_config_block *block, const char *name) {
    const keyed_entry *all = (const keyed_entry *)self->entries.bytes;
    for (size_t i = 0; i < self->entries.size / sizeof *all; i++)
        if (all[i].entry == aff_block_entry(block, name))
            return &all[i];
    return NULL;
}

/* Reads a key as a trial has it. False if it is absent or wrong. */
static bool try_key(const substitution *self, const aff_formulas *trial, aff_config_block *block,
                    const char *name, aff_settings *settings) {
    const keyed_entry *keyed = find_keyed(self, block, name);
    AFF_SCOPED(aff_free_text) char *text = keyed ? substitute(self, keyed, trial) : NULL;
    const char *value = keyed ? text : aff_block_entry(block, name)->value;
    return value &&
           aff_value_read(aff_key_find(block->section, name), value, "", settings, NULL, NULL) == AFF_OK;
}

/* The key that gives the box. */
static const char *box_key(const substitution *self) {
    return aff_block_entry(&self->document->sections[AFF_IN_SPACE], "size")->value ? "size" : "regions";
}

/*
 * Formulas need the dimensions, the box, dt and the range of pairs, and those may need parameters, which may
 * read the box and dt in turn. So the parameters are tried, in either dimensions, once for each link of such
 * a chain. Returns 0 if the box is wrong.
 */
static int find_units(substitution *self) {
    enum { LONGEST_CHAIN = 3 };
    aff_formula_units *units = &self->units;
    int dimensions = 0;
    for (int round = 0; round < LONGEST_CHAIN; round++) {
        aff_formulas *trial = NULL;
        for (int guess = 2; guess <= 3 && !trial; guess++)
            compile(self, guess, AFF_ROLE_KEYS, &trial, NULL);
        aff_settings found = {0};
        dimensions = try_key(self, trial, &self->document->sections[AFF_IN_SPACE], box_key(self), &found)
                         ? aff_space_dimensions(&found.space)
                         : 0;
        if (dimensions)
            memcpy(units->box, found.space.size, sizeof units->box);
        if (try_key(self, trial, &self->document->sections[AFF_IN_RUN], "dt", &found))
            units->dt = found.units.dt;
        for (size_t i = 0; i < self->document->pair_count; i++) {
            aff_config_block *giver = aff_range_giver(self->document, i);
            self->ranges[i] = giver && try_key(self, trial, giver, "within", &found) ? found.within : 0;
        }
        aff_formulas_free(trial);
    }
    return dimensions;
}

static unsigned units_read_by(const keyed_entry *keyed, const aff_formulas *formulas) {
    unsigned read = 0;
    for (size_t i = 0; keyed && i < keyed->count; i++)
        read |= key_formula(formulas, keyed->first + i)->units_read;
    return read;
}

static aff_status refuse_circle(const substitution *self, const aff_formulas *formulas) {
    const keyed_entry *box = find_keyed(self, &self->document->sections[AFF_IN_SPACE], box_key(self)),
                      *dt = find_keyed(self, &self->document->sections[AFF_IN_RUN], "dt");
    const unsigned by_box = units_read_by(box, formulas), by_dt = units_read_by(dt, formulas);
    const keyed_entry *circle = by_box & AFF_READS_BOX ? box
                                : by_dt & AFF_READS_DT || (by_dt & AFF_READS_BOX && by_box & AFF_READS_DT)
                                    ? dt
                                    : NULL;
    if (!circle)
        return AFF_OK;
    return aff_formula_fail(self->error, key_line(self, circle->first), circle->entry->typed,
                            "this gives '%s', and depends on it in a circle; name the number in [parameters]",
                            circle == box ? "box" : "dt");
}

static aff_status resolve(const substitution *self, const keyed_entry *keyed, const aff_formulas *formulas) {
    aff_config_entry *entry = keyed->entry;
    for (size_t i = keyed->first; i < keyed->first + keyed->count; i++) {
        const aff_formula *formula = key_formula(formulas, i);
        const aff_formula_source *line = key_line(self, i);
        if (formula->follows_tick && !(keyed->key && aff_key_takes_schedule(keyed->key)))
            return aff_formula_fail(
                self->error, line, with_brackets(line),
                "this depends on tick, which '%s' cannot: only the numbers of [rules] can, "
                "except steepness",
                entry->key);
        if (formula->follows_tick &&
            entry->typed.length > with_brackets(line).length + (*entry->typed.start == '"' ? 2 : 0))
            return aff_formula_fail(self->error, line, entry->typed, "'%s' takes one number", entry->key);
        if (formula->follows_tick)
            entry->schedule = formula;
        else if (!isfinite(formula->value[0]))
            return aff_formula_fail(self->error, line, with_brackets(line),
                                    "this is %s, and '%s' needs a finite number",
                                    isnan(formula->value[0]) ? "not a number" : "infinite", entry->key);
    }
    char *text = substitute(self, keyed, formulas);
    if (!text || !aff_buffer_append(&self->document->substituted, &text, sizeof text)) {
        free(text);
        return aff_out_of_memory(self->error, "the configuration");
    }
    entry->value = text;
    entry->is_substituted = true;
    return AFF_OK;
}

static aff_status substitute_all(substitution *self, aff_formulas **formulas) {
    AFF_TRY(gather(self));
    if (self->document->formulas.count == 1 && self->entries.size == 0)
        return AFF_OK;
    /* With a wrong box it goes only as far as reading that needs, so that its error is the one given. */
    const int dimensions = find_units(self);
    if (dimensions)
        AFF_TRY(compile(self, dimensions, AFF_ROLES, formulas, self->error));
    else if (compile(self, 2, AFF_ROLE_KEYS, formulas, NULL) != AFF_OK)
        AFF_TRY(compile(self, 3, AFF_ROLE_KEYS, formulas, self->error));
    AFF_TRY(refuse_circle(self, *formulas));
    for (size_t i = 0; i < self->entries.size / sizeof(keyed_entry); i++)
        AFF_TRY(resolve(self, (const keyed_entry *)self->entries.bytes + i, *formulas));
    return AFF_OK;
}

aff_status aff_document_substitute(aff_document *document, aff_formulas **formulas, aff_error *error) {
    substitution self = {document, &document->formulas.blocks[document->formulas.count++], .error = error};
    self.units = AFF_PLAIN_UNITS;
    self.units.shows_time = aff_block_entry(&document->sections[AFF_IN_RUN], "dt")->value;
    *self.keys = (aff_formula_block){.role = AFF_ROLE_KEYS};
    *formulas = NULL;
    const aff_status status = substitute_all(&self, formulas);
    aff_buffer_free(&self.entries);
    return status;
}
