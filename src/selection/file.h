/* The selection file, which docs/selection.md describes. aff_selection_load is enough for reading ids. */
#ifndef AFF_SELECTION_FILE_H
#define AFF_SELECTION_FILE_H

#include "selection/state.h"

#define AFF_SELECTION_VERSION_MARK "# afflate selection, version "
#define AFF_SELECTION_HISTORY_MARK "# history:"
#define AFF_SELECTION_PART_MARK "# graph: "
enum { AFF_SELECTION_VERSION = 1 };

/** Start with {0}. */
typedef struct aff_selection_file {
    aff_selection selection;
    aff_buffer notes;       /* comments and titles, as lines that start with '#'; they outlive edits */
    aff_buffer parts;       /* the lines that name the nodes and sections selected in the viewer */
    bool has_other_columns; /* it is a table, which saving the ids alone would destroy */
} aff_selection_file;

/** Errors are AFF_BAD_INPUT and name the line. Free the file after a failure too. */
aff_status aff_selection_file_read(const char *path, aff_selection_file *file, aff_error *error);

/** The same, but a file that does not exist yet is an empty selection. */
aff_status aff_selection_file_open(const char *path, aff_selection_file *file, aff_error *error);

/** Replaces the file in one step: after any failure or kill it is whole, either old or new. */
aff_status aff_selection_file_write(const char *path, const aff_selection_file *file, aff_error *error);

void aff_selection_file_free(aff_selection_file *file);

#endif
