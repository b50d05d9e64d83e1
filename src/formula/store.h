/* The memory behind an aff_formulas, and what an evaluator needs to know of it. */
#ifndef AFF_FORMULA_STORE_H
#define AFF_FORMULA_STORE_H

#include "core/arena.h"
#include "formula/dag.h"

#include <string.h>

typedef struct aff_formula_store {
    aff_arena arena;
    aff_dag dag;
    aff_buffer scalars; /* the aff_node_index of slot -1, of slot -2, and so on */
    aff_buffer watched; /* an aff_program_output for each line: see aff_evaluator_sizes */
    size_t register_count, most_inputs, most_outputs;
} aff_formula_store;

/** Zeroed, and NULL when memory is short. */
static inline void *aff_formula_store_take(aff_formula_store *store, size_t count, size_t size) {
    size_t room = (count * size / 8 + 1) * 8;
    void *bytes = aff_arena_take(&store->arena, room);
    return bytes ? memset(bytes, 0, room) : NULL;
}

/** The same, with a NUL after the copy. */
static inline void *aff_formula_store_copy(aff_formula_store *store, const void *bytes, size_t size) {
    void *copy = aff_formula_store_take(store, size, 1);
    return copy && size > 0 ? memcpy(copy, bytes, size) : copy;
}

#endif
