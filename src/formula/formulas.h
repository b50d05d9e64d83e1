/*
 * The language of docs/formulas.md: from a model's lines of text to programs, or to the first error in them.
 * formula/evaluator.h runs the programs.
 */
#ifndef AFF_FORMULA_FORMULAS_H
#define AFF_FORMULA_FORMULAS_H

#include "core/error.h"
#include "core/settings.h"
#include "formula/program.h"
#include "formula/source.h"

typedef enum aff_formula_type {
    AFF_FORMULA_NUMBER,
    AFF_FORMULA_VECTOR,
    AFF_FORMULA_POPULATION,
    AFF_FORMULA_ID
} aff_formula_type;

enum { AFF_READS_DT = 1, AFF_READS_BOX = 2 };

/** One line, or one $( ), as it was understood. */
typedef struct aff_formula {
    const char *name; /* a built-in target's is in lower case; "" for a $( ) */
    const char *text; /* the same for any spacing and comments, and it compiles to the same */
    const char *file;
    size_t line;
    aff_formula_type type;
    /* For a parameter or a $( ): */
    bool follows_tick;
    bool is_derived;     /* it reads a parameter */
    unsigned units_read; /* by itself or through parameters */
    double value[3];     /* at tick 0 */
    uint32_t nodes[3];   /* where an evaluator keeps it, and a global too */
} aff_formula;

typedef struct aff_formula_section {
    aff_formula_role role;
    int population;   /* of a [rule.POPULATION], and otherwise -1 */
    const char *name; /* what follows the dot, or NULL */
    const aff_formula *formulas;
    size_t count;
} aff_formula_section;

typedef struct aff_formula_attribute {
    const char *name;
    int first, width; /* its place among the attribute numbers; the width is 1, or the dimensions */
    bool is_id;       /* its one column has 64 bits, and programs know it as AFF_QUANTITY_ID */
    /** Gives its value at creation. The attributes above it are inputs, whoever set them. */
    const aff_program *program;
} aff_formula_attribute;

/** Some results of a pair section, and the program of their terms. */
typedef struct aff_formula_law {
    /** For each result in turn, it gives the owner's term, and then the other's if they are asymmetric. NULL
     * with no results. */
    const aff_program *program;
    const aff_pair_result *results;
    int count;
    int nearest; /* how many of an afflate's pairs can matter, if it reads `nth`; otherwise 0 */
} aff_formula_law;

/** A [neighbours], [bonds] or [match.NAME]. */
typedef struct aff_formula_pairs {
    const aff_formula_section *section;
    double within;                       /* config/ sets it; 0 in a section that has no use for one */
    double unit;                         /* in which its programs read lengths: see aff_pair_unit */
    uint32_t stream;                     /* its first, by its place among those that have lines */
    aff_formula_law candidates;          /* of a match: one result, which is `when` and `by` */
    aff_formula_law for_ticks, for_rows; /* the second has what only [observe] needs */
} aff_formula_pairs;

/** A name in a bond section that can only be a column of the bonds' table. */
typedef struct aff_formula_bond_value {
    const char *name;
    const char *if_absent; /* the whole message, with its place */
} aff_formula_bond_value;

/** What becomes of one term of all afflates. */
typedef enum aff_reduction {
    AFF_REDUCE_TO_TOTAL,
    AFF_REDUCE_TO_MEAN,
    AFF_REDUCE_TO_LEAST,
    AFF_REDUCE_TO_MOST
} aff_reduction;

/** An evaluator is given the globals of the tick before, and then the reductions' results. */
enum {
    AFF_GIVEN_REDUCTIONS = 3 * AFF_FORMULA_MAX_GLOBALS,
    AFF_GIVEN_NUMBERS = AFF_GIVEN_REDUCTIONS + AFF_FORMULA_MAX_REDUCTIONS
};

/** A number of [global], or one axis of a vector. */
typedef struct aff_formula_global {
    const char *name; /* of its column */
    const aff_formula *line;
    int axis;
    int before; /* its place among the given numbers */
} aff_formula_global;

typedef enum aff_formula_field_kind {
    AFF_FORMULA_FIELD_SUM,
    AFF_FORMULA_FIELD_EVOLVING
} aff_formula_field_kind;

/** A [field.NAME]. A program is NULL if its line is absent, and has one output, named as the field. */
typedef struct aff_formula_field {
    const char *name;
    const char *place; /* "file:line" of its section, for messages */
    const aff_formula_section *section;
    aff_formula_field_kind kind;
    /* Its keys, which config/ sets and owns. */
    double diffusion;
    char *file, *dataset;
    double frame_time; /* 0 unless the file is a series of frames */
    int repeats;
    double missing; /* NaN unless it is given */
    int smoothing;  /* of a sum */
    double reach;   /* in the user's unit of length; by default the shortest side of a region */
    bool has_reach, has_smoothing; /* whether they were given */
    const aff_program *sum;        /* a lane is an afflate */
    /* A lane is a region, and the position its middle. Only `change` and `decay` read fields, density and
     * charge. `held` and `value` come together. */
    const aff_program *start, *change, *decay, *held, *value;
    bool decays;     /* it has a `decay` that is not fixed at 0 */
    double feedback; /* its coefficient in its own `change`: see aff_term_coefficient */
} aff_formula_field;

/** A [log.NAME]. */
typedef struct aff_formula_log {
    const aff_formula_section *section;
    /** Output 0 is `when`. The others are the columns, of which a population's is AFF_QUANTITY_POPULATION,
     * and an id's are the parts of AFF_QUANTITY_ID. */
    const aff_program *program;
} aff_formula_log;

#define AFF_SUM_HAS_FEW_KEYS                                                                                 \
    "a field with 'sum' is made afresh on each tick, so its only other keys are smoothing and reach"

/** Immutable, so any number of threads may share it. */
typedef struct aff_formulas {
    int dimensions;
    aff_formula_units units;
    const aff_formula_section *sections; /* in the order that they were given */
    size_t section_count;

    aff_formula_attribute attributes[AFF_FORMULA_MAX_ATTRIBUTES];
    int attribute_count, attribute_numbers;
    const aff_formula_attribute *velocity; /* the vector of that name, or NULL */
    uint64_t remainders; /* a bit for each aff_remainder_number that a rule in force gives */
    aff_formula_pairs pairs[AFF_FORMULA_MAX_PAIR_SECTIONS];
    int pair_count, result_numbers;
    const char *result_names[AFF_FORMULA_MAX_RESULTS]; /* by number */
    bool has_extremes;                                 /* a line is least or most */
    uint64_t common_results; /* a bit for each number that more than the rules read */
    /** By population, and NULL for none. Those that follow [rule] share one pointer. */
    const aff_program *rules[AFF_MAX_POPULATIONS];
    /**
     * NULL if [child] assigns nothing. The second is for a child whose parent's rule assigned `move`, and
     * reads that as an input. Their ids are the parents'. `move` is an output only if [child] assigns it.
     */
    const aff_program *child[2];
    aff_formula_bond_value bond_values[AFF_FORMULA_MAX_BOND_VALUES];
    int bond_value_count;
    bool has_deaths, has_births; /* whether a population's rule assigns `dies`, and `divides` */

    aff_formula_global *globals;
    int global_count;
    const aff_formula_global *finished; /* NULL without that line */
    aff_reduction reductions[AFF_FORMULA_MAX_REDUCTIONS];
    int reduction_count;
    /** Output k is an afflate's term of reduction k. Any later one is a remainder of the term with its index.
     * NULL with no reductions. */
    const aff_program *global_terms;

    const char *section_keys[AFF_FORMULA_MAX_SECTION_KEYS]; /* the metadata that rules read */
    int section_key_count;

    aff_formula_field fields[AFF_FORMULA_MAX_FIELDS];
    int field_count;

    /** NULL unless a formula gives walls. Both read only the position. The second gives the same bits, and
     * then the gradient. */
    const aff_program *clearance, *clearance_with_gradient;
    /** Its ends and its sag over a segment, and its least and most over a box: see formula/sag.h. */
    const aff_program *clearance_along, *clearance_within;
    bool clearance_has_steps;
    bool has_convex_space; /* it never sags */

    /** Output k is column k, and has the column's name. NULL if nothing is observed. */
    const aff_program *observe;

    aff_formula_log logs[AFF_FORMULA_MAX_LOGS];
    int log_count;
    /** All that may read an afflate's surroundings: each population's rule, or NULL, then the logs, and
     * lastly [observe] or NULL. */
    const aff_program *sensing[AFF_MAX_POPULATIONS + AFF_FORMULA_MAX_LOGS + 1];
    size_t sensing_count;

    const aff_program_output *watched; /* see aff_evaluator_sizes */
    size_t watched_count;

    const char *const *warnings; /* each is one line, with its place */
    size_t warning_count;
    bool calls_sleef; /* its results depend on the aff_formula_fingerprint of operation.h */

    struct aff_formula_store *store;
} aff_formulas;

/** Keeps nothing of `model`. A mistake is AFF_BAD_INPUT, and leaves `*formulas` NULL. */
aff_status aff_formulas_compile(const aff_formula_model *model, aff_formulas **formulas, aff_error *error);

/** Takes NULL too. */
void aff_formulas_free(aff_formulas *formulas);

/** NULL if there is no such section, or `formulas` is NULL. `population` is -1 but for
 * a [rule.POPULATION]. */
const aff_formula_section *aff_formulas_section(const aff_formulas *formulas, aff_formula_role role,
                                                int population);

static inline bool aff_has_walls(const aff_settings *settings) {
    return settings->walls_file || (settings->formulas && settings->formulas->clearance);
}

static inline bool aff_pairs_are_read(const aff_formula_pairs *pairs) {
    return pairs->for_ticks.program || pairs->for_rows.program;
}

static inline bool aff_section_reads(const aff_formula_pairs *pairs, aff_quantity quantity) {
    return aff_program_reads(pairs->candidates.program, quantity) ||
           aff_program_reads(pairs->for_ticks.program, quantity) ||
           aff_program_reads(pairs->for_rows.program, quantity);
}

/** A bond may be as long as `within`, and a pair must be shorter than its range. */
#define AFF_BOND_SLACK (1 + 0x1p-20)

static inline double aff_pairs_range(const aff_formula_pairs *pairs) {
    return pairs->within * (pairs->section->role == AFF_ROLE_BONDS ? AFF_BOND_SLACK : 1);
}

/** Those of the pair sections that a run works out; 0 with none. */
typedef struct aff_pair_ranges {
    double shortest, longest;
    double shortest_searched, longest_searched; /* leaving out bonds */
} aff_pair_ranges;

/** Takes NULL too. */
aff_pair_ranges aff_formulas_ranges(const aff_formulas *formulas);

/** "a number", "a vector", "a population" or "an id". */
const char *aff_formula_type_name(aff_formula_type type);

/** Whether the name is that of any built-in value, function or word. */
bool aff_formula_is_builtin(aff_formula_span name);

#endif
