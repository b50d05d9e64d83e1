/* Keeping the tiles' size and their owners in step with where the afflates are. */
#ifndef AFF_SIM_REBALANCE_H
#define AFF_SIM_REBALANCE_H

#include "sim/sim.h"

/** Collective, between ticks. */
aff_status aff_sim_rebalance(aff_sim *sim, aff_error *error);

/** Collective, after a tick. It is due every balance_every ticks, and once the afflates have grown by an
 * eighth or come to fill twice as many tiles. */
aff_status aff_sim_rebalance_if_due(aff_sim *sim, aff_error *error);

#endif
