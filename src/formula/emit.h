/* From a stretch of the dag to a program: what is needed, what can share a loop, and which register holds
 * what. */
#ifndef AFF_FORMULA_EMIT_H
#define AFF_FORMULA_EMIT_H

#include "formula/store.h"

typedef struct aff_wanted_output {
    aff_program_output output;
    aff_node_index node; /* in single precision */
    bool is_apart;       /* it is another value than the output before it, though of the same line */
    /* See formula/doubles.h. The second is what rounding has left out of the node, or 0. */
    bool is_double;
    aff_node_index remainder;
} aff_wanted_output;

/** The nodes from `start` to `end` hold all that the outputs need and that varies by lane. NULL when memory
 * is short. */
aff_program *aff_program_emit(aff_formula_store *store, aff_node_index start, aff_node_index end,
                              const aff_wanted_output *wanted, size_t count);

#endif
