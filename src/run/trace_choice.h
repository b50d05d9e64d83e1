/* Which afflates a run traces: the same ones on any ranks, and after any restart. */
#ifndef AFF_RUN_TRACE_CHOICE_H
#define AFF_RUN_TRACE_CHOICE_H

#include "selection/ids.h"
#include "sim/sim.h"

/** Start with {0}, and free the ids. */
typedef struct aff_trace_choice {
    aff_ids ids;    /* rising */
    char note[128]; /* on rank 0, what a saved copy says of their source; empty if they need no copy */
} aff_trace_choice;

/**
 * Collective. `copy_path` may be NULL; if that file is a copy of the same choice, it is read instead. Changes
 * no file. In a simulation with no domain, trace.where is only checked, and chooses nobody.
 */
aff_status aff_trace_choose(const aff_sim *sim, const char *copy_path, aff_trace_choice *choice,
                            aff_error *error);

/** Rank 0. Saves a copy of the ids: by a restart, the user's file may have changed, and the afflates have. */
aff_status aff_trace_save_choice(const aff_trace_choice *choice, const char *copy_path, aff_error *error);

/** Refuses a trace.later that no run could meet. It needs no afflates, so it may come before they are made.
 */
aff_status aff_trace_check_later(const aff_settings *settings, aff_error *error);

#endif
