/* [neighbours] as a law for pairs. */
#ifndef AFF_PAIRS_FORMULA_PAIRS_H
#define AFF_PAIRS_FORMULA_PAIRS_H

#include "tile/model.h"

/** Adds the stage that sets the sums' columns, if a rule reads any. */
aff_model_part aff_formula_pairs_join;

#endif
