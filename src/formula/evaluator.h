/* Runs the programs of one aff_formulas. Each worker needs an evaluator of its own. */
#ifndef AFF_FORMULA_EVALUATOR_H
#define AFF_FORMULA_EVALUATOR_H

#include "formula/formulas.h"
#include "simd/vector_path.h"

typedef struct aff_evaluator aff_evaluator;

/** Starts at tick 0. The formulas must outlive it. NULL when memory is short. */
aff_evaluator *aff_evaluator_make(const aff_formulas *formulas, aff_path path, uint64_t seed);

/** Takes NULL too. */
void aff_evaluator_free(aff_evaluator *evaluator);

/** Works out all that depends only on the tick. It costs nothing if the tick is the same as before. */
void aff_evaluator_set_tick(aff_evaluator *evaluator, uint64_t tick);

/** The AFF_GIVEN_NUMBERS from which [global] is worked out, at the next aff_evaluator_set_tick. They must
 * stay as they are until the next call, and are 0 before the first. */
void aff_evaluator_give(aff_evaluator *evaluator, const double *given);

typedef enum aff_size { AFF_ALWAYS_ZERO, AFF_TOO_SMALL, AFF_IN_RANGE } aff_size;

/** The largest aff_size that each of the formulas' `watched` lines has given at tick 0. Later on a value may
 * have decayed, so that only then does one that no float holds show a mistake of units. */
uint8_t *aff_evaluator_sizes(const aff_evaluator *evaluator);

/** Says who reads fields at other places. With none, they are 0. */
void aff_evaluator_set_reader(aff_evaluator *evaluator, aff_place_reader *reader, void *context);

/** A parameter, a global or a $( ) at the evaluator's tick. `axis` is 0 for a number. */
double aff_evaluator_value(const aff_evaluator *evaluator, const aff_formula *formula, int axis);

/**
 * Runs `count` lanes, at most AFF_FORMULA_BATCH. inputs[i] holds program->inputs[i], and `ids` may be NULL
 * unless the program draws. For pairs it has the owners' ids, and a whole batch later the others'. They need
 * no alignment and are never written, but must be readable up to the next multiple of AFF_FORMULA_PADDING
 * lanes, whatever is there.
 *
 * Returns an array for each output. These are the evaluator's own, never an input, aligned to a cache line,
 * and padded in the same way. Equal outputs may share one. They last until the next run, and cannot be its
 * inputs.
 */
const float *const *aff_evaluator_run(aff_evaluator *evaluator, const aff_program *program,
                                      const float *const inputs[], const uint64_t *ids, size_t count);

#endif
