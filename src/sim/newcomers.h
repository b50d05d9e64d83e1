/* The afflates that a tick adds: children, and then those of the emitters. */
#ifndef AFF_SIM_NEWCOMERS_H
#define AFF_SIM_NEWCOMERS_H

#include "domain/workers.h"
#include "ranks/exchange.h"
#include "sim/sim.h"

/** Once a tile has moved, moves the children that its afflates had. They wait there for their ids. */
aff_status aff_newcomers_move(aff_sim *sim, size_t index, aff_worker *worker, aff_error *error);

/**
 * Collective, whatever the `status` so far, once all tiles have moved. Posts the newcomers to their tiles.
 * They may lie in `packets`, which starts as {0} and must last until they are admitted.
 */
aff_status aff_newcomers_post(aff_sim *sim, aff_exchange *packets, aff_status status, aff_error *error);

#endif
