/* A simulation in memory: its state and its tick. Files and schedules are the business of the run
 * around it. */
#ifndef AFF_SIM_SIM_H
#define AFF_SIM_SIM_H

#include "core/counters.h"
#include "domain/tiling.h"
#include "rules/plugin.h"
#include "sim/globals.h"
#include "sim/inputs.h"
#include "sim/logs.h"
#include "sim/phases.h"
#include "store/writer.h"

/** See sim/growth.h. */
typedef struct aff_growth {
    uint64_t checked,
        balanced;      /* the afflates when memory was last checked, and when they were last balanced */
    double share;      /* of the afflates that there is room to divide in one tick */
    uint64_t born;     /* on all ranks, in the last tick */
    uint64_t own_room; /* for this rank's children in this tick; workers count it down */
} aff_growth;

enum { AFF_TRACE_ATTACHMENTS = 3 };

typedef struct aff_sim {
    aff_ranks *ranks;
    const aff_settings *settings;   /* points to `in_force` */
    const aff_settings *configured; /* as the user gave them, and as snapshots store them */
    aff_settings in_force;          /* a shallow copy, with the seed's offset and a branch's first id */
    aff_model model;
    aff_domain *domain;
    const aff_pass *pass;              /* that is under way */
    const aff_stage *repeated;         /* whose round is under way */
    int round, most_rounds;            /* the second counts them, for the longest of this job's matches */
    uint64_t *totals[AFF_MOST_TOTALS]; /* each worker's share of each; the first becomes the sum */
    aff_crew crew;
    uint64_t occupied, occupied_when_balanced; /* the tiles that hold afflates, on all ranks */
    aff_counters counters;
    aff_globals *globals;
    aff_logs *logs;                /* NULL without any */
    struct aff_observer *observer; /* likewise */
    aff_growth growth;
    double seconds[AFF_PHASES]; /* on this rank; a tick adds FIELDS to BALANCE, and the caller the others */
    aff_traffic tick_traffic;   /* sent by this rank within ticks, rebalancing apart */
    aff_id_test *keep;          /* for output.afflates = selected */
    const void *keep_context;
    aff_attachment of_trace[AFF_TRACE_ATTACHMENTS]; /* for a checkpoint, if they have names */
    aff_fingerprints inputs;                        /* of the files that tick 0 was built from */
    struct aff_worker_state *workers;
    aff_plugin *plugin;
    struct aff_sim_graph *graph;
    struct aff_emitters *emitters;
    struct aff_field_frames *frames;
} aff_sim;

/**
 * Collective. Makes every check of aff_sim_create but that of memory, and allocates nothing large. Gives each
 * population's size at the start, and a simulation with counters but no domain, to destroy on failure too.
 */
aff_status aff_sim_check(aff_ranks *ranks, const aff_settings *settings, uint64_t counts[AFF_MAX_POPULATIONS],
                         aff_sim **sim, aff_error *error);

/** Collective. Builds tick 0 or that of run.start, or refuses bad input. `ranks` and `settings` must outlive
 * the simulation. */
aff_status aff_sim_create(aff_ranks *ranks, const aff_settings *settings, aff_sim **sim, aff_error *error);

/**
 * Collective. Loads a checkpoint, testing its checksums as it goes, and of the files that tick 0
 * was built from needs only those of frames. AFF_BAD_INPUT: the settings or the machine do not suit it.
 * AFF_FAILED with `*damaged` set: try an earlier one.
 */
aff_status aff_sim_restore(aff_ranks *ranks, const aff_settings *settings, const char *path, aff_sim **sim,
                           bool *damaged, aff_error *error);

/**
 * Collective. Replaces a simulation with one that goes on from its state under other settings, for the same
 * space, populations, attributes and fields. On failure it stays as it was. `has_slow_afflates` says that
 * some need a remainder for their position, whatever the settings show.
 */
aff_status aff_sim_reform(aff_sim **sim, const aff_settings *settings, bool has_slow_afflates,
                          aff_error *error);

void aff_sim_destroy(aff_sim *sim);

/**
 * Collective. Takes one tick, rebalances when that is due, and checks that no afflate was lost. `*stop` is
 * this rank's wish to stop on entry, and whether any rank has one on return.
 */
aff_status aff_sim_tick(aff_sim *sim, bool *stop, aff_error *error);

/** Collective. Shows the current state to the stages up to `last`, which change none of it. */
aff_status aff_sim_observe(aff_sim *sim, aff_moment last, aff_error *error);

/**
 * Collective. Writes the current tick atomically, through `temporary_path`, or PATH.partial if that is NULL.
 * A checkpoint has all afflates, whatever the output settings.
 */
aff_status aff_sim_write(aff_sim *sim, const char *path, const char *temporary_path, bool is_checkpoint,
                         aff_error *error);

#endif
