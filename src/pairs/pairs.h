/* The sums of [neighbours]. Their terms are rounded to integers, so the order of the pairs cannot matter. */
#ifndef AFF_PAIRS_PAIRS_H
#define AFF_PAIRS_PAIRS_H

#include "tile/model.h"

/** Adds the stage that sets their columns, if a rule reads any. */
aff_model_part aff_pairs_join;

#endif
