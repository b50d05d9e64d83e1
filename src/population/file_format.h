/* What each kind of population file supplies to file.c. */
#ifndef AFF_POPULATION_FILE_FORMAT_H
#define AFF_POPULATION_FILE_FORMAT_H

#include "population/columns.h"
#include "population/maker.h"
#include "ranks/ranks.h"

#include <stdio.h>

typedef struct aff_population_file aff_population_file;

typedef struct aff_file_format {
    size_t state_size;
    /** Collective. Sets `count` and the used `columns`, and `grid` if the file has a space of its own. */
    aff_status (*open)(aff_population_file *file, aff_error *error);
    void (*rewind)(aff_population_file *file);
    /** Fills the record, whose id is set, with its position on the file's grid. The id becomes the file's
     * own, if that is read. */
    aff_status (*next)(aff_population_file *file, aff_afflate *afflate, aff_error *error);
    /** NULL for a snapshot. Adds up a hash of each row's values, so that any stretches give one total. */
    aff_status (*hash)(aff_population_file *file, uint64_t *sum, aff_error *error);
    /** Puts the file and the last row read before the error's message. */
    aff_status (*blame)(const aff_population_file *file, aff_error *error);
    /** Collective; may be NULL. After a pass over the rows, says in a rank's error how to mend it. */
    void (*advise)(aff_population_file *file, aff_error *error);
    /** Collective. Checks what can be checked only once every rank has read its stretch. */
    aff_status (*finish)(aff_population_file *file, aff_error *error);
    /** Collective. Writes what the user should know of a file that was read without fault. */
    void (*report)(const aff_population_file *file, FILE *notes);
    void (*close)(aff_population_file *file);
} aff_file_format;

struct aff_population_file {
    const aff_ranks *ranks;
    const aff_maker *maker;
    const aff_layout *layout;
    const char *path;
    const aff_file_format *format;
    void *state; /* the format's, zeroed at first */
    uint64_t count;
    aff_table_columns columns;
    aff_grid grid;
    double cut[3], shift[3]; /* for `centre`, in the file's regions and the run's: see aff_centroid */
    aff_buffer held_ids; /* row by row, the id attributes under the new ids; empty if they stay as they are */
    size_t held_ids_taken;
    uint64_t lost_ids;
};

extern const aff_file_format aff_table_format, aff_snapshot_format;

#endif
