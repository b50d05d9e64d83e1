/* The table of keys, which drives parsing, defaults, ranges, suggestions, help and the stored settings. */
#ifndef AFF_CONFIG_KEYS_H
#define AFF_CONFIG_KEYS_H

#include "core/units.h"

/* In the order that they are read, so that each may depend on those before it. */
typedef enum aff_section {
    AFF_IN_SPACE,
    AFF_IN_RUN,
    AFF_IN_AMBIENT,
    AFF_IN_RULES,
    AFF_IN_PLUGIN,
    AFF_IN_MODEL,
    AFF_IN_POPULATION,
    AFF_IN_BONDS,
    AFF_IN_NEIGHBOURS,
    AFF_IN_MATCH,
    AFF_IN_FIELD,
    AFF_IN_WALLS,
    AFF_IN_TRACE,
    AFF_IN_OUTPUT,
    AFF_SECTIONS
} aff_section;

typedef enum aff_kind {
    AFF_KIND_COUNT, /* uint64_t */
    AFF_KIND_INT,
    AFF_KIND_REAL,
    AFF_KIND_WORD, /* an enum, in the order of `words` */
    AFF_KIND_RANGE,
    AFF_KIND_POINT,
    AFF_KIND_ORIGIN, /* a point that keeps its z in 2-D */
    AFF_KIND_HEADING,
    AFF_KIND_SIZE,
    AFF_KIND_REGIONS,
    AFF_KIND_BOUNDARY,
    AFF_KIND_LABEL,
    AFF_KIND_DURATION,
    AFF_KIND_TILE,
    AFF_KIND_SCHEDULE,
    AFF_KIND_FIELDS,
    AFF_KIND_ADDRESS,
    AFF_KIND_PATH,
    AFF_KIND_LIBRARY,
    AFF_KIND_DATASET
} aff_kind;

/** The last kinds are kept as allocated strings. */
static inline bool aff_kind_is_text(aff_kind kind) {
    return kind >= AFF_KIND_ADDRESS;
}

/** Whether a $( ) may stand for a number in it. */
static inline bool aff_kind_is_numeric(aff_kind kind) {
    return !aff_kind_is_text(kind) && kind != AFF_KIND_WORD && kind != AFF_KIND_BOUNDARY &&
           kind != AFF_KIND_FIELDS && kind != AFF_KIND_LABEL;
}

static inline bool aff_kind_is_whole(aff_kind kind) {
    return kind == AFF_KIND_COUNT || kind == AFF_KIND_INT || kind == AFF_KIND_REGIONS ||
           kind == AFF_KIND_DURATION || kind == AFF_KIND_TILE || kind == AFF_KIND_SCHEDULE;
}

enum aff_key_flag {
    AFF_KEY_REQUIRED = 1,         /* unless it has no effect */
    AFF_KEY_NOT_PHYSICAL = 2,     /* may change on resume */
    AFF_KEY_OVERRIDABLE = 4,      /* a rule that a population may set for itself */
    AFF_KEY_INPUT_ONLY = 8,       /* stands for another key, which is stored in its place */
    AFF_KEY_FOR_TABLES = 16,      /* with `file`, stored only if given: its use depends on the file */
    AFF_KEY_UNLESS_ZERO = 32,     /* left out of stored settings where it is 0, or its first word */
    AFF_KEY_IF_GIVEN = 64,        /* left out of them unless it was given */
    AFF_KEY_WAS_ZERO = 128,       /* always stored; an earlier release left it out where it was 0 */
    AFF_KEY_MAY_BE_FORMULA = 256, /* its one number needs no $( ) */
    AFF_KEY_MAY_BE_LOG = 512      /* a schedule that takes `log N` */
};

/** What a key's range counts. */
typedef enum aff_key_unit {
    AFF_AS_IT_IS,
    AFF_REGIONS,
    AFF_FAR_REGIONS, /* the same, but a size's regions count as the smallest that could be chosen */
    AFF_REGIONS_A_TICK,
    AFF_A_TICK,
    AFF_VOLUMES,
    AFF_A_VOLUME
} aff_key_unit;

/** Why a key would have no effect, judged from the keys before it; NULL when it has one. */
typedef const char *aff_idle_reason(const aff_settings *settings, const aff_population *population);

typedef struct aff_key {
    aff_section section;
    aff_kind kind;
    const char *name;
    size_t offset;        /* in aff_settings, aff_population or aff_formula_field */
    const char *fallback; /* the default, as a user would write it */
    const char *help;
    double low, high;
    aff_key_unit unit;
    const char *limit; /* says what the range is, to one who has other units */
    const char *const *words;
    aff_idle_reason *idle;
    unsigned flags;
} aff_key;

enum { AFF_KEY_COUNT = 86 };

extern const aff_key aff_keys[];
extern const char *const aff_section_names[AFF_SECTIONS];

/** The names of enum aff_mesh by bit, and of aff_boundary and aff_stored. Each list ends with NULL. Snapshots
 * store these words. */
extern const char *const aff_mesh_words[], *const aff_boundary_words[], *const aff_stored_words[];

/** Whether there is one such section for each name, as [population.NAME]. */
static inline bool aff_section_is_named(aff_section section) {
    return section == AFF_IN_POPULATION || section == AFF_IN_FIELD;
}

struct aff_formula_field;

/** Why a key has no place in a field whose formulas and keys are all set; NULL when it has one. */
const char *aff_field_key_idle(const aff_key *key, const struct aff_formula_field *field);

bool aff_key_belongs(const aff_key *key, aff_section section);

/** Ignores case. NULL if the section has no such key. */
const aff_key *aff_key_find(aff_section section, const char *name);

/** Where the value is kept. `population` is NULL outside a population's section. */
void *aff_key_field(const aff_key *key, const aff_settings *settings, const aff_population *population);

static inline bool aff_key_takes_schedule(const aff_key *key) {
    return key->flags & AFF_KEY_OVERRIDABLE && key->kind == AFF_KIND_REAL;
}

/** Where the schedule of such a key is kept. */
const struct aff_formula **aff_key_schedule(const aff_key *key, const aff_rules *rules);

/** The schedule in force for any key, or NULL. */
const struct aff_formula *aff_key_schedule_of(const aff_key *key, const aff_settings *settings,
                                              const aff_population *population);

/** Whether the file or --set has the key: in the population's own section, if there is one. */
static inline bool aff_key_is_given(const aff_key *key, const aff_settings *settings,
                                    const aff_population *population) {
    return (population ? population->given : settings->given)[key - aff_keys];
}

/** The key, with its range in the user's units. */
aff_key aff_key_in_units(const aff_key *key, const aff_settings *settings);

#endif
