/* The state that the parts of a job share. A run is one job, or several joined by checkpoints. */
#ifndef AFF_RUN_JOB_H
#define AFF_RUN_JOB_H

#include "run/event_files.h"
#include "run/placement.h"
#include "run/request.h"
#include "run/tables.h"
#include "run/trace.h"
#include "run/walltime.h"
#include "sim/sim.h"
#include "store/sidecar.h"

#define AFF_NO_CHECKPOINT UINT64_MAX

/** What the last job left in run.json. */
typedef struct aff_history {
    bool is_known, is_done;
    bool met_finished; /* it is done because the global 'finished' was true */
    bool has_finished; /* at finished_tick, in that job or an earlier one */
    uint64_t tick, checkpoint, finished_tick;
    aff_schedule stats;
    uint64_t stats_since; /* the tick from which that schedule has been in force */
    aff_write_time write;
    aff_release first_release; /* that began the run */
    aff_release last_release;
} aff_history;

/** Whether a job with these run.ticks would have nothing to do. */
static inline bool aff_history_reaches(const aff_history *history, uint64_t ticks) {
    return history->is_done && (ticks == history->tick || history->met_finished);
}

typedef struct aff_job {
    aff_ranks *ranks;
    const aff_run_request *request;
    aff_settings settings;
    aff_placement placement;
    aff_folder folder;
    aff_history history;
    aff_sim *sim;
    aff_trace *trace;
    bool is_resumed;  /* from a checkpoint, at first_tick */
    bool owns_folder; /* so a failure may be recorded there */
    uint64_t first_tick;
    uint64_t checkpoint; /* the tick of the newest, or AFF_NO_CHECKPOINT */
    double saved_at;     /* omp_get_wtime() after that was written, or when this job's ticks began */
    aff_buffer kept;     /* see run/earlier.h */
    aff_walltime walltime;
    double afflate_ticks, tick_seconds;
    /* These are used on rank 0 alone. */
    double folder_checked; /* omp_get_wtime() when it was last seen to be ours */
    aff_tables tables;
    aff_event_files replaced;
    aff_sidecar sidecar;
    aff_progress progress;
} aff_job;

/** That of run.ticks, or the current one if the global 'finished' is true. */
static inline uint64_t aff_job_last_tick(const aff_job *job) {
    return aff_globals_are_finished(job->sim->globals) ? job->sim->counters.tick : job->settings.ticks;
}

/** Begins the advice on how to start a run again, which goes on with "replace it" or the like. */
static inline const char *aff_job_way_to_replace(const aff_job *job) {
    return job->request->host ? "remove the run's folder to" : "give --force to";
}

/**
 * Collective. Builds job->sim from the input or the newest sound checkpoint, and changes no file. Leaves it
 * NULL when there is a finished run to resume.
 */
aff_status aff_job_prepare(aff_job *job, aff_error *error);

/** Collective. Refuses a folder unless every rank `sees_it`. */
aff_status aff_check_ranks_see(const aff_ranks *ranks, const aff_folder *folder, bool sees_it,
                               aff_error *error);

/** Collective. Takes the folder over, and cuts what it holds back to the first tick. */
aff_status aff_job_begin(aff_job *job, aff_error *error);

/** Why a tick gets a checkpoint, whatever output.checkpoint_every says. */
typedef enum aff_pause { AFF_NO_PAUSE, AFF_PAUSE_TO_SAVE, AFF_PAUSE_TO_STOP } aff_pause;

/** Collective. Writes the rows, snapshot and checkpoint that are due at the current tick. */
aff_status aff_job_record(aff_job *job, aff_pause pause, aff_error *error);

/** Collective. Brings snapshots.xmf up to date. */
aff_status aff_job_list_snapshots(aff_job *job, aff_error *error);

/** Collective. Writes this tick's checkpoint, unless it is there. */
aff_status aff_job_checkpoint(aff_job *job, bool is_closing, aff_error *error);

/** Whether output.checkpoint_interval will have passed after one more tick, by this rank's clock. */
bool aff_job_is_time_to_save(const aff_job *job);

/** Whether run.walltime allows only `delay` seconds, one more tick and the files that must follow it. */
bool aff_job_is_short_of_time(const aff_job *job, double delay);

#endif
