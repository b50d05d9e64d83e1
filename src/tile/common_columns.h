/*
 * Speed, weight, pta and population are often the same for everyone. Such a column is *common*: the tiles
 * point to one array of its value, so readers need not know. A tile makes a column of its own when it is
 * given another value, or outgrows that array.
 */
#ifndef AFF_TILE_COMMON_COLUMNS_H
#define AFF_TILE_COMMON_COLUMNS_H

#include "tile/model.h"

/** After every stage that writes a column has joined. */
aff_model_part aff_common_columns_join;

#endif
