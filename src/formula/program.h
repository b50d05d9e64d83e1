/* A compiled section: what it reads and gives, as one float for each lane. A lane is an afflate, a pair
 * or a place. */
#ifndef AFF_FORMULA_PROGRAM_H
#define AFF_FORMULA_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    AFF_FORMULA_MAX_ATTRIBUTES = 32, /* numbers, so a vector counts once for each axis */
    AFF_FORMULA_MAX_RESULTS = 64,    /* of all pair sections, counted likewise; an id is 3 */
    AFF_FORMULA_MAX_PAIR_SECTIONS = 8,
    AFF_FORMULA_MAX_FIELDS = 32,
    AFF_FORMULA_MAX_LOGS = 16,
    AFF_FORMULA_MAX_GLOBALS = 64,    /* lines */
    AFF_FORMULA_MAX_REDUCTIONS = 64, /* numbers */
    AFF_FORMULA_MAX_SECTION_KEYS = 16,
    AFF_FORMULA_MAX_BOND_VALUES = 4,
    AFF_FORMULA_MAX_REMAINDERS = AFF_FORMULA_MAX_ATTRIBUTES + 6,
    AFF_FORMULA_MAX_INPUTS = 384 /* of a program */
};

enum { AFF_FORMULA_BATCH = 256, AFF_FORMULA_PADDING = 16 };

/** The index of a vector is its axis, which is below the dimensions. That of a number is 0. */
typedef enum aff_quantity {
    AFF_QUANTITY_POSITION,
    AFF_QUANTITY_HEADING,
    AFF_QUANTITY_SPEED,
    AFF_QUANTITY_WEIGHT,
    AFF_QUANTITY_PTA,
    AFF_QUANTITY_POPULATION, /* its number */
    AFF_QUANTITY_ATTRIBUTE,  /* indexed by attribute number */
    AFF_QUANTITY_ID,         /* the afflate's own, or one that it keeps: see aff_id_index */
    AFF_QUANTITY_OFFSET,
    AFF_QUANTITY_DISTANCE, /* indexed by aff_measure */
    AFF_QUANTITY_NTH,
    AFF_QUANTITY_BONDED,
    AFF_QUANTITY_BOND_VALUE, /* indexed as the formulas' bond_values */
    AFF_QUANTITY_STEP,
    AFF_QUANTITY_MOVE, /* an input only of a child's second program, and of a log */
    AFF_QUANTITY_DENSITY,
    AFF_QUANTITY_GRADIENT,
    AFF_QUANTITY_CHARGE,
    AFF_QUANTITY_CHARGE_GRADIENT,
    AFF_QUANTITY_POLARITY,
    AFF_QUANTITY_WIND,
    AFF_QUANTITY_RESULT,   /* of a pair section, by number; as an output, a part of a pair's term */
    AFF_QUANTITY_OBSERVED, /* indexed by column, or by reduction */
    AFF_QUANTITY_DIES,     /* any number but 0 is true */
    AFF_QUANTITY_DIVIDES,
    AFF_QUANTITY_ESCAPES,
    AFF_QUANTITY_FIELD,          /* indexed by field; also what a field's own programs give */
    AFF_QUANTITY_FIELD_GRADIENT, /* indexed by 3 * field + axis */
    AFF_QUANTITY_MEMBER,         /* counts from 1, and tells an aff_place_reader whose lane it is */
    AFF_QUANTITY_CLEARANCE,
    AFF_QUANTITY_CLEARANCE_GRADIENT,
    AFF_QUANTITY_TRACK,     /* indexed by aff_track_reading */
    AFF_QUANTITY_REMAINDER, /* indexed by aff_remainder_number */
    AFF_QUANTITIES
} aff_quantity;

/** An id is three whole numbers of up to 24 bits, the lowest first. Floats hold those exactly, so it needs no
 * operations of its own. */
enum { AFF_ID_PARTS = 3, AFF_ID_PART_BITS = 24, AFF_OWN_ID = -1 };

/** The index of a part of the id in an attribute, or of AFF_OWN_ID. */
static inline int aff_id_index(int attribute, int part) {
    return AFF_ID_PARTS * (attribute + 1) + part;
}

static inline int aff_id_attribute(int index) {
    return index / AFF_ID_PARTS - 1;
}

static inline float aff_id_part(uint64_t id, int index) {
    return (float)(int32_t)(id >> AFF_ID_PART_BITS * (index % AFF_ID_PARTS) & ((1U << AFF_ID_PART_BITS) - 1));
}

static inline uint64_t aff_id_of_parts(float low, float middle, float high) {
    return (uint64_t)(int32_t)low | (uint64_t)(int32_t)middle << AFF_ID_PART_BITS |
           (uint64_t)(int32_t)high << 2 * AFF_ID_PART_BITS;
}

/** That of a value which rules may add to, and -1 for any other. See formula/accumulate.h. */
static inline int aff_remainder_number(aff_quantity quantity, int index) {
    if (quantity >= AFF_QUANTITY_SPEED && quantity <= AFF_QUANTITY_PTA)
        return AFF_FORMULA_MAX_ATTRIBUTES + (int)quantity - AFF_QUANTITY_SPEED;
    if (quantity == AFF_QUANTITY_HEADING)
        return AFF_FORMULA_MAX_ATTRIBUTES + 3 + index;
    return quantity == AFF_QUANTITY_ATTRIBUTE ? index : -1;
}

/** The forms in which a program reads a pair's distance. They come with the pair, since a root or a quotient
 * costs nothing while the processor waits for its records. */
typedef enum aff_measure {
    AFF_DISTANCE,
    AFF_SQUARE,
    AFF_INVERSE,
    AFF_INVERSE_SQUARE,
    AFF_MEASURES
} aff_measure;

/** Of a rider's section. The formulas' section_keys follow in order, each NaN where a section lacks it. */
enum aff_track_reading { AFF_TRACK_RIDERS, AFF_TRACK_LENGTH, AFF_TRACK_FIRST_KEY };

typedef struct aff_program_input {
    aff_quantity quantity;
    int index;
    bool is_other; /* of the pair's other afflate; only what has a column can be */
} aff_program_input;

/**
 * Nothing checks its range. A heading is a unit vector, or else has a NaN in some component. The sign of a
 * NaN depends on the vector path, so a message must not show it.
 */
typedef struct aff_program_output {
    aff_quantity quantity;
    int index;
    const char *name, *file; /* of the line that gives it */
    size_t line;
} aff_program_output;

/** How the other's term of a pair follows from the owner's. The last is not given, so the pair is visited
 * from both ends. */
typedef enum aff_symmetry { AFF_ASYMMETRIC, AFF_EVEN, AFF_ODD, AFF_ONE_SIDED } aff_symmetry;

typedef struct aff_sum_shape {
    int width;
    aff_symmetry symmetry;
    bool scales_offset; /* the term, the other's too, is given as one number to multiply the offset by */
} aff_sum_shape;

/** A result of that type with no pair. It equals none of them. */
enum { AFF_NO_POPULATION = -1 };

/** What becomes of the terms of one line of a pair section. least and most pick each axis by itself. */
typedef struct aff_pair_result {
    aff_sum_shape shape;
    int numbers[3]; /* of the parts that are read */
    bool picks;     /* its terms are followed by `where` and `by` */
    float idle;     /* with no pair */
    aff_program_output line;
} aff_pair_result;

/** Outputs are in the order of the lines, and the axes of a vector follow each other. */
typedef struct aff_program {
    const aff_program_input *inputs; /* each is needed by some output, and is listed once */
    const aff_program_output *outputs;
    size_t input_count, output_count;
    bool draws;                                     /* it needs the ids: see aff_evaluator_run */
    uint32_t values_elsewhere, gradients_elsewhere; /* a bit for each field that it reads at some place */

    const struct aff_instruction *instructions;
    size_t instruction_count;
    const int32_t *output_slots;
    const int32_t *watches; /* for each output, its line's place among the formulas' `watched`, or -1 */
} aff_program;

/** NAME(place), with grad(NAME, place) if that is wanted. The results may lie where the rest does. */
typedef struct aff_place_read {
    int field;
    bool has_gradient;
    size_t count;
    const float *members;    /* 0 where the result will not be used */
    const float *offsets[3]; /* from the position to the place */
    float *results[4];
} aff_place_read;

/** The engine's part in that. It may go up to a whole vector past `count`, and must not use the same
 * evaluator. */
typedef void aff_place_reader(void *context, const aff_place_read *read);

/** These take NULL too. */
static inline bool aff_program_reads(const aff_program *program, aff_quantity quantity) {
    for (size_t i = 0; program && i < program->input_count; i++)
        if (program->inputs[i].quantity == quantity)
            return true;
    return false;
}

/** A bit for each remainder that it gives. */
static inline uint64_t aff_program_remainders(const aff_program *program) {
    uint64_t given = 0;
    for (size_t i = 0; program && i < program->output_count; i++)
        given |= program->outputs[i].quantity == AFF_QUANTITY_REMAINDER
                     ? UINT64_C(1) << program->outputs[i].index
                     : 0;
    return given;
}

/** Its first output of the quantity, or NULL. */
static inline const aff_program_output *aff_program_gives(const aff_program *program, aff_quantity quantity) {
    for (size_t i = 0; program && i < program->output_count; i++)
        if (program->outputs[i].quantity == quantity)
            return &program->outputs[i];
    return NULL;
}

/** Whether a rule sets the move, by itself or through the step. A velocity then does not. */
static inline bool aff_program_moves(const aff_program *program) {
    return aff_program_gives(program, AFF_QUANTITY_MOVE) || aff_program_gives(program, AFF_QUANTITY_STEP);
}

#endif
