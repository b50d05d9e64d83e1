/* A user's table, in CSV or HDF5, of which each rank reads one stretch of rows. */
#ifndef AFF_POPULATION_TABLE_H
#define AFF_POPULATION_TABLE_H

#include "population/csv.h"
#include "ranks/ranks.h"
#include "store/table_h5.h"

/** The rows that one rank reads. Lower ranks have earlier ones. */
typedef struct aff_table_stretch {
    uint64_t begin, end; /* in bytes */
    uint64_t first_line, rows;
} aff_table_stretch;

/** Start with {0}. */
typedef struct aff_user_table {
    const char *path;
    aff_table_columns *columns;
    const aff_buffer *names; /* of the file's columns */
    aff_csv csv;             /* its `values` are those of the last row, in either format */
    aff_h5_table *h5;        /* NULL for text */
    aff_buffer h5_names;
    aff_column_set h5_opened;
    aff_table_stretch stretch;
    uint64_t place; /* of the last row read: its line, or its number from 1 */
} aff_user_table;

/** Chooses `columns`. They and `path` must outlive the table. Close it afterwards, on failure too. */
aff_status aff_table_open(aff_user_table *table, const char *path, aff_table_columns *columns,
                          aff_error *error);
void aff_table_close(aff_user_table *table);

/** Chooses them again, once more are known. */
aff_status aff_table_choose(aff_user_table *table, aff_error *error);

/** Collective. Finds this rank's stretch, and goes to its start. */
void aff_table_share(aff_user_table *table, const aff_ranks *ranks);
void aff_table_rewind(aff_user_table *table);

/** Reads one of the rows that the stretch has counted. */
aff_status aff_table_next(aff_user_table *table, aff_error *error);

/** Puts the file and a row's place before the error. */
aff_status aff_table_blame(const aff_user_table *table, uint64_t place, aff_error *error);

/** Collective. Makes the checks that are due once every rank has read its stretch. */
aff_status aff_table_finish(aff_user_table *table, const aff_ranks *ranks, aff_error *error);

#endif
