/* The parts of a run that are timed. */
#ifndef AFF_SIM_PHASES_H
#define AFF_SIM_PHASES_H

#include <omp.h>

typedef enum aff_phase {
    AFF_PHASE_SETUP,
    AFF_PHASE_FIELDS,   /* smoothing and gradients, and the passes that sense */
    AFF_PHASE_MOVE,     /* the stages, the step, changing chains and posting leavers */
    AFF_PHASE_ADMIT,    /* arrivals, emissions, and settling held afflates */
    AFF_PHASE_SUM,      /* summing the chains */
    AFF_PHASE_EXCHANGE, /* messages, and waiting for other ranks */
    AFF_PHASE_BALANCE,
    AFF_PHASE_STATS,
    AFF_PHASE_OUTPUT,
    AFF_PHASES
} aff_phase;

/** Lower-case, as in run.json. */
extern const char *const aff_phase_names[AFF_PHASES];

/** Adds the time since `*since` to `*seconds`, and restarts. */
static inline void aff_lap(double *since, double *seconds) {
    double now = omp_get_wtime();
    *seconds += now - *since;
    *since = now;
}

#endif
