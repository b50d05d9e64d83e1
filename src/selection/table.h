/* A table with a column `id`, as a selection. */
#ifndef AFF_SELECTION_TABLE_H
#define AFF_SELECTION_TABLE_H

#include "selection/ids.h"

/** If the text is a table of more than ids, sets `is_table` and adds its ids. Otherwise it adds none. */
aff_status aff_selection_read_table(const char *path, const char *text, aff_ids *ids, bool *is_table,
                                    aff_error *error);

bool aff_selection_names_ids(const char *name);

/** Adds the id that a word spells. The error has no place. */
aff_status aff_selection_push_id(aff_ids *ids, const char *word, aff_error *error);

#endif
