/* What each worker of a simulation keeps between tiles. */
#ifndef AFF_SIM_WORKER_STATE_H
#define AFF_SIM_WORKER_STATE_H

#include "motion/motion.h"
#include "sim/phases.h"

typedef struct aff_worker_state {
    aff_batch batch;
    aff_mover mover;
    uint64_t *totals[AFF_MOST_TOTALS]; /* as aff_batch has them */
    double seconds[AFF_PHASES];        /* in this tick */
} aff_worker_state;

#endif
