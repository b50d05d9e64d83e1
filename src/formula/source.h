/* Formulas as the user wrote them, and messages that point into them. */
#ifndef AFF_FORMULA_SOURCE_H
#define AFF_FORMULA_SOURCE_H

#include "core/error.h"
#include "formula/program.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    AFF_FORMULA_MAX_CHARACTERS = 10000,
    AFF_FORMULA_MAX_LEVELS = 100,
    AFF_FORMULA_MAX_LINES = 1000, /* in a section */
    AFF_FORMULA_MAX_RANDOM = 64   /* places that draw, in a section */
};

/** What a section's formulas are for, in the order that they are compiled. */
typedef enum aff_formula_role {
    AFF_ROLE_PARAMETERS,
    AFF_ROLE_KEYS, /* the $( ) of all keys, which have no names */
    AFF_ROLE_ATTRIBUTES,
    AFF_ROLE_GLOBAL,
    AFF_ROLE_NEIGHBOURS, /* also that of the lines of the next two; all three go in the file's order */
    AFF_ROLE_BONDS,
    AFF_ROLE_MATCH,
    AFF_ROLE_FIELD,
    AFF_ROLE_WALLS,
    AFF_ROLE_RULE,
    AFF_ROLE_CHILD,
    AFF_ROLE_OBSERVE,
    AFF_ROLE_LOG,
    /* Those of a field's lines, each of which reads other things. */
    AFF_ROLE_SUM,
    AFF_ROLE_START,
    AFF_ROLE_CHANGE,
    AFF_ROLE_DECAY,
    AFF_ROLE_HELD,
    AFF_ROLE_VALUE,
    AFF_ROLE_TERM, /* that of a line of [global], between a reducer's brackets */
    AFF_ROLES
} aff_formula_role;

/** The headings: "parameters" and so on. NULL for a role that has no section. */
extern const char *const aff_formula_role_names[AFF_ROLES];

static inline bool aff_role_has_pairs(aff_formula_role role) {
    return role >= AFF_ROLE_NEIGHBOURS && role <= AFF_ROLE_MATCH;
}

/** Whether its lines assign targets and temporaries, in order. */
static inline bool aff_role_assigns(aff_formula_role role) {
    return role == AFF_ROLE_RULE || role == AFF_ROLE_CHILD;
}

static inline bool aff_role_has_temporaries(aff_formula_role role) {
    return aff_role_assigns(role) || role == AFF_ROLE_WALLS;
}

typedef struct aff_formula_span {
    const char *start;
    size_t length;
} aff_formula_span;

/** The two arguments of "%.*s". */
#define AFF_SPAN_TEXT(span) (int)(span).length, (span).start

/** False for the later bytes of a character in UTF-8. */
static inline bool aff_starts_character(char byte) {
    return (byte & 0xC0) != 0x80;
}

/** `name = formula`. The formula may hold comments and line ends. */
typedef struct aff_formula_source {
    const char *file;
    size_t line;
    const char *text; /* from that line's first column, with a NUL somewhere after the formula */
    aff_formula_span name, formula; /* within the text */
    /* In place of a formula, which is then empty: a value that is known, with one number or one for each
     * axis. */
    const double *value;
    bool is_vector;
    bool is_bare; /* it gives a key its number with no $( ) round it */
} aff_formula_source;

typedef struct aff_formula_source_section {
    aff_formula_role role;
    aff_formula_source heading; /* for [rule.POPULATION] and the like: its name follows the dot */
    const aff_formula_source *lines;
    size_t count;
    double within; /* of a pair section; 0 if that is not known */
} aff_formula_source_section;

/** What formulas know of the user's units. */
typedef struct aff_formula_units {
    double dt, box[3];
    bool shows_time; /* the tables have a column for it */
} aff_formula_units;

#define AFF_PLAIN_UNITS ((aff_formula_units){1, {1, 1, 1}, false})

/** An input is given in multiples of this power of two, since in metres no float may hold a gradient. */
static inline double aff_input_scale(const aff_formula_units *units, aff_quantity quantity) {
    const bool is_gradient = quantity == AFF_QUANTITY_GRADIENT || quantity == AFF_QUANTITY_CHARGE_GRADIENT;
    return is_gradient && units->box[0] < 0x1p-16 ? ldexp(1, -ilogb(units->box[0])) : 1;
}

/**
 * Sections come in any order, which matters only among those of pairs. Each role has at most one, but for
 * those with a name. Whoever gathers the lines keeps to AFF_FORMULA_MAX_LINES, and to the limits on fields,
 * logs and pair sections.
 */
typedef struct aff_formula_model {
    int dimensions;
    const char *const *populations;
    size_t population_count;
    const aff_formula_source_section *sections;
    size_t section_count;
    aff_formula_units units;
    bool may_have_bond_values; /* which are known only once their file is read */
} aff_formula_model;

/** Sets "FILE:LINE:COLUMN: cause", and adds the line with a mark under `place`, which is in the source's
 * text. */
void aff_formula_error(aff_error *error, const aff_formula_source *source, aff_formula_span place,
                       const char *format, ...) __attribute__((format(printf, 4, 5)));

/** The same, and yields AFF_BAD_INPUT. A macro, so that static analysis sees the failure. */
#define aff_formula_fail(...) (aff_formula_error(__VA_ARGS__), AFF_BAD_INPUT)

/** Sets an error in the same way, and names any character in the place that only looks like a plain one. */
void aff_formula_error_in_text(aff_error *error, const aff_formula_source *source, aff_formula_span place,
                               const char *cause);

/** Counts from 1, and columns in characters. */
void aff_formula_locate(const aff_formula_source *source, const char *at, size_t *line, size_t *column);

#endif
