/* The warning for a start so crowded that one tick's pairs would take minutes. */
#ifndef AFF_RUN_CROWDING_H
#define AFF_RUN_CROWDING_H

#include "sim/sim.h"

/** Goes by the populations' shapes, so it leaves out afflates from a file, and riders. Call it on one rank.
 */
void aff_warn_of_crowded_shapes(const aff_sim *sim, aff_crew crew);

/** Collective. Goes by where the afflates are. */
void aff_warn_of_crowded_regions(const aff_sim *sim);

#endif
