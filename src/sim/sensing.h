/* The passes before the last, which move nothing. */
#ifndef AFF_SIM_SENSING_H
#define AFF_SIM_SENSING_H

#include "sim/sim.h"

/** Makes room for the model's totals. aff_sim_destroy frees it. */
aff_status aff_sensing_open(aff_sim *sim, aff_error *error);

/** Collective, whatever the `status` so far. Runs them, and leaves the last pass as the one under way. */
aff_status aff_sensing_run(aff_sim *sim, aff_status status, aff_error *error);

#endif
