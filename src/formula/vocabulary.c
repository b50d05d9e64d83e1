#include "formula/vocabulary.h"

#include "formula/functions.h"

#define BUILTIN(name, quantity, type, readers, writers)                                                      \
    { name, AFF_QUANTITY_##quantity, AFF_FORMULA_##type, readers, writers }

static const aff_builtin builtins[] = {
    BUILTIN("position", POSITION, VECTOR, AFF_ROLES_OF_AFFLATES | AFF_ROLES_OF_PLACES, 0),
    BUILTIN("heading", HEADING, VECTOR, AFF_ROLES_OF_AFFLATES, AFF_ROLES_ASSIGNING),
    BUILTIN("speed", SPEED, NUMBER, AFF_ROLES_OF_AFFLATES, AFF_ROLES_ASSIGNING),
    BUILTIN("weight", WEIGHT, NUMBER, AFF_ROLES_OF_AFFLATES, AFF_ROLES_ASSIGNING),
    BUILTIN("pta", PTA, NUMBER, AFF_ROLES_OF_AFFLATES, AFF_ROLES_ASSIGNING),
    BUILTIN("population", POPULATION, POPULATION, AFF_ROLES_OF_AFFLATES, AFF_ROLES_ASSIGNING),
    BUILTIN("offset", OFFSET, VECTOR, AFF_ROLE_BIT(NEIGHBOURS), 0),
    BUILTIN("distance", DISTANCE, NUMBER, AFF_ROLE_BIT(NEIGHBOURS), 0),
    BUILTIN("step", STEP, NUMBER, AFF_ROLES_ASSIGNING, AFF_ROLES_ASSIGNING),
    BUILTIN("move", MOVE, VECTOR, AFF_ROLES_ASSIGNING, AFF_ROLES_ASSIGNING),
    BUILTIN("dies", DIES, NUMBER, AFF_ROLE_BIT(RULE), AFF_ROLE_BIT(RULE)),
    BUILTIN("divides", DIVIDES, NUMBER, AFF_ROLE_BIT(RULE), AFF_ROLE_BIT(RULE)),
    BUILTIN("density", DENSITY, NUMBER, AFF_ROLES_SENSING | AFF_ROLES_OF_RATES, 0),
    BUILTIN("gradient", GRADIENT, VECTOR, AFF_ROLES_SENSING, 0),
    BUILTIN("charge", CHARGE, NUMBER, AFF_ROLES_SENSING | AFF_ROLES_OF_RATES, 0),
    BUILTIN("charge_gradient", CHARGE_GRADIENT, VECTOR, AFF_ROLES_SENSING, 0),
    BUILTIN("polarity", POLARITY, NUMBER, AFF_ROLES_SENSING, 0),
    BUILTIN("wind", WIND, VECTOR, AFF_ROLES_SENSING, 0),
};

const unsigned aff_readers_of[AFF_ROLES] = {
    [AFF_ROLE_PARAMETERS] = ~0U,
    [AFF_ROLE_ATTRIBUTES] = AFF_ROLES_OF_AFFLATES,
    [AFF_ROLE_GLOBAL] = AFF_ROLE_BIT(GLOBAL) | AFF_ROLE_BIT(NEIGHBOURS) | AFF_ROLES_ASSIGNING |
                        AFF_ROLE_BIT(CHANGE) | AFF_ROLE_BIT(OBSERVE),
    [AFF_ROLE_NEIGHBOURS] = AFF_ROLE_BIT(NEIGHBOURS) | AFF_ROLES_SENSING,
    [AFF_ROLE_FIELD] = AFF_ROLES_SENSING | AFF_ROLES_OF_RATES};

/* A log reads what a rule does. */
bool aff_role_is_among(aff_formula_role role, unsigned readers) {
    return readers & 1U << (role == AFF_ROLE_LOG ? AFF_ROLE_RULE : role);
}

/* These yield to users' names, so that a model may have a parameter called riders. */
const char *const aff_track_reading_names[AFF_TRACK_FIRST_KEY] = {
    [AFF_TRACK_RIDERS] = "riders", [AFF_TRACK_LENGTH] = "section_length"};

int aff_track_name_find(aff_formula_span name) {
    for (int reading = 0; reading < AFF_TRACK_FIRST_KEY; reading++)
        if (aff_span_is(name, aff_track_reading_names[reading]))
            return reading;
    return -1;
}

/* So do these. */
static const aff_yielding_name yielding_names[] = {
    {"id", AFF_QUANTITY_ID, AFF_ROLES_OF_AFFLATES & ~AFF_ROLE_BIT(CHILD)},
    {"parent", AFF_QUANTITY_ID, AFF_ROLE_BIT(CHILD)},
    {"nobody", AFF_QUANTITIES, ~0U},
    {"nth", AFF_QUANTITY_NTH, AFF_ROLE_BIT(NEIGHBOURS)},
    {"bonded", AFF_QUANTITY_BONDED, AFF_ROLE_BIT(NEIGHBOURS)}};

const aff_yielding_name *aff_yielding_name_find(aff_formula_span name) {
    for (size_t i = 0; i < AFF_COUNT_OF(yielding_names); i++)
        if (aff_span_is(name, yielding_names[i].name))
            return &yielding_names[i];
    return NULL;
}

/* So do these, and AFF_ESCAPES. They keep their case, or a slip for a name such as Dt would be taken for one.
 */
static const char *const unit_names[] = {"dt", "time", "box", "inf"};

const char *aff_unit_name_find(aff_formula_span name) {
    for (size_t i = 0; i < AFF_COUNT_OF(unit_names); i++)
        if (name.length == strlen(unit_names[i]) && strncmp(name.start, unit_names[i], name.length) == 0)
            return unit_names[i];
    return NULL;
}

bool aff_builtin_is_own_value(const aff_builtin *builtin) {
    return builtin && builtin->quantity < AFF_QUANTITY_ATTRIBUTE;
}

const aff_builtin *aff_builtin_find(aff_formula_span name) {
    for (size_t i = 0; i < AFF_COUNT_OF(builtins); i++)
        if (aff_span_is(name, builtins[i].name))
            return &builtins[i];
    return NULL;
}

bool aff_formula_is_builtin(aff_formula_span name) {
    return aff_builtin_find(name) || aff_function_reserves(name) || aff_span_is(name, "pi") ||
           aff_span_is(name, "tick") || aff_span_is(name, "other") || aff_span_is(name, "grad");
}

void aff_vocabulary_offer(aff_suggestion *guess, aff_formula_role role, aff_name_use use) {
    for (const aff_builtin *builtin = builtins; builtin < builtins + AFF_COUNT_OF(builtins); builtin++)
        if ((use == AFF_NAME_TO_READ && aff_role_is_among(role, builtin->readers)) ||
            (use == AFF_NAME_TO_READ_OF_OTHER && aff_builtin_is_own_value(builtin)) ||
            (use == AFF_NAME_TO_ASSIGN && builtin->writers & 1U << role))
            aff_suggestion_offer(guess, builtin->name);
    for (int reading = 0; use == AFF_NAME_TO_READ && aff_role_is_among(role, AFF_ROLE_BIT(RULE)) &&
                          reading < AFF_TRACK_FIRST_KEY;
         reading++)
        aff_suggestion_offer(guess, aff_track_reading_names[reading]);
    for (const aff_yielding_name *word = yielding_names; word < yielding_names + AFF_COUNT_OF(yielding_names);
         word++)
        if (use == AFF_NAME_TO_READ && aff_role_is_among(role, word->readers) &&
            (word->quantity != AFF_QUANTITY_ID || strlen(guess->typed) > 2))
            aff_suggestion_offer(guess, word->name);
    if (use == AFF_NAME_TO_READ && role == AFF_ROLE_LOG)
        aff_suggestion_offer(guess, AFF_ESCAPES);
    if (use == AFF_NAME_TO_READ) {
        aff_suggestion_offer(guess, "tick");
        aff_suggestion_offer(guess, "pi");
        for (size_t i = 0; i < AFF_COUNT_OF(unit_names); i++)
            aff_suggestion_offer(guess, unit_names[i]);
    }
}

const char *const aff_reducer_names[AFF_REDUCERS] = {[AFF_REDUCER_TOTAL] = "total",
                                                     [AFF_REDUCER_MEAN] = "mean",
                                                     [AFF_REDUCER_LEAST] = "least",
                                                     [AFF_REDUCER_MOST] = "most",
                                                     [AFF_REDUCER_COUNT] = "count"};

aff_reducer aff_reducer_find(aff_formula_span name) {
    aff_reducer reducer = 0;
    while (reducer < AFF_REDUCERS && !aff_span_is(name, aff_reducer_names[reducer]))
        reducer++;
    return reducer;
}

const char *const aff_pair_reducer_names[] = {
    [AFF_PAIR_LEAST] = "least", [AFF_PAIR_MOST] = "most", [AFF_PAIR_PICK] = "pick"};

aff_pair_reducer aff_pair_reducer_find(aff_formula_span name) {
    for (aff_pair_reducer reducer = AFF_PAIR_LEAST; reducer <= AFF_PAIR_PICK; reducer++)
        if (aff_span_is(name, aff_pair_reducer_names[reducer]))
            return reducer;
    return AFF_PAIR_SUM;
}
