/* What the sources of listed bonds share with population/bonds.c. */
#ifndef AFF_POPULATION_BOND_ENDS_H
#define AFF_POPULATION_BOND_ENDS_H

#include "ranks/ledger.h"
#include "tile/bond_columns.h"

/** An entry of a ledger. Each bond has two. */
typedef struct aff_bond_end {
    aff_id id;
    uint64_t order; /* 0 from a snapshot; from the table, see aff_bond_order */
    aff_id partner; /* nobody in an entry which only shows that the afflate is in run.start */
    float values[AFF_MOST_BOND_VALUES];
} aff_bond_end;

/** Rises through the table. `row` is a line of text, or counts an HDF5 table's rows from 1. */
static inline uint64_t aff_bond_order(uint64_t row, bool is_b) {
    return 2 * row + is_b;
}

/** Adds a value to `plan`, with a copy of its name for the plan's owner to free. There is room. */
static inline aff_status aff_bond_value_add(aff_bond_columns *plan, const char *name, aff_error *error) {
    plan->value_names[plan->value_count] = strdup(name);
    return plan->value_names[plan->value_count++] ? AFF_OK : aff_out_of_memory(error, "the bonds");
}

#endif
