/* The table that bonds.file names, in CSV or HDF5. Each rank reads one stretch of its rows. */
#ifndef AFF_POPULATION_BOND_TABLE_H
#define AFF_POPULATION_BOND_TABLE_H

#include "population/bond_ends.h"
#include "population/table.h"

/** Start with {0}. */
typedef struct aff_bond_table {
    aff_user_table file;
    aff_table_columns columns;              /* a, b, and then the values that it has */
    int value_of[2 + AFF_MOST_BOND_VALUES]; /* for each of those, its index in the plan */
    uint64_t failed_place;                  /* after a failure to post: no row at fault is earlier */
} aff_bond_table;

/**
 * Collective. Adds the table's values to the plan: those that formulas read, and then other columns of
 * numbers while there is room. Close its file afterwards, on failure too.
 */
aff_status aff_bond_table_open(aff_bond_table *table, const aff_ranks *ranks, const aff_settings *settings,
                               aff_bond_columns *plan, aff_error *error);

/** Posts both ends of each of this rank's rows, up to the first that is at fault by itself. */
aff_status aff_bond_table_post(aff_bond_table *table, aff_ledger *ends, aff_error *error);

/** Collective. Makes the checks that need all the rows, and notes the columns that were not used. */
aff_status aff_bond_table_finish(aff_bond_table *table, const aff_ranks *ranks, FILE *notes,
                                 aff_error *error);

#endif
