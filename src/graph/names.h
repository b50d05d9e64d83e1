/* How a user names a destination. */
#ifndef AFF_GRAPH_NAMES_H
#define AFF_GRAPH_NAMES_H

#include "graph/entities.h"

/** "7" for "7.0", as pandas writes the ids of a column that has blanks. Any other word is unchanged. */
aff_string aff_graph_whole_number(aff_string word);

/**
 * The destination whose address is `word`, else the only one with that name, else the one whose address is
 * that whole number; anything else is refused. The
 * first search by name after an edit sorts the names, so threads must not share it.
 */
aff_status aff_graph_find_destination(const aff_graph *graph, aff_string word, aff_entity **destination,
                                      aff_error *error);

#endif
