/*
 * What a job writes at a tick. The order is rows, snapshot, checkpoint, each on disk before the checkpoint
 * appears, so nothing up to a checkpoint's tick can be missing after a kill.
 */
#include "run/job.h"
#include "run/schedule.h"
#include "run/sizes.h"
#include "run/summary.h"
#include "sim/observe.h"
#include "sim/phases.h"

#include <omp.h>
#include <unistd.h>

enum { CHECKPOINTS_KEPT = 2 };

static double file_bytes(const aff_job *job, aff_file_kind kind) {
    return aff_file_bytes(&job->settings, &job->sim->model, kind, job->sim->counters.afflates);
}

static aff_status append_rows(aff_job *job, const aff_statistics *statistics, aff_error *error) {
    AFF_TRY(aff_folder_check_ours(&job->folder, error));
    return aff_tables_append(&job->tables, &job->settings, &job->sim->counters, statistics, error);
}

static aff_status write_rows(aff_job *job, aff_error *error) {
    aff_statistics statistics;
    aff_status status = aff_sim_statistics(job->sim, &statistics, error);
    if (status == AFF_OK)
        status = AFF_ON_FIRST_RANK(job->ranks, append_rows(job, &statistics, error), error);
    aff_buffer_free(&statistics.observed);
    return status;
}

typedef struct log_writer {
    aff_job *job;
    int log;
} log_writer;

static aff_status append_events(void *context, const char *events, size_t count, aff_error *error) {
    const log_writer *self = context;
    aff_job *job = self->job;
    aff_logs_counts(job->sim->logs)[self->log] += count;
    return aff_tables_append_log(&job->tables, &job->settings, self->log, job->sim->counters.tick - 1, events,
                                 count, error);
}

static aff_status write_logs(aff_job *job, aff_error *error) {
    for (int log = 0; log < job->settings.formulas->log_count; log++)
        AFF_TRY(aff_events_gather(aff_logs_events(job->sim->logs, log), job->ranks, append_events,
                                  &(log_writer){job, log}, error));
    return AFF_OK;
}

/* A snapshot that is later than the checkpoint and than any finish was left by a killed job, and is replaced.
 */
static bool keeps_existing(const aff_job *job, aff_file_kind kind) {
    const uint64_t tick = job->sim->counters.tick;
    return kind == AFF_CHECKPOINTS || (job->is_resumed && tick == job->first_tick) ||
           (job->history.has_finished && tick <= job->history.finished_tick);
}

static aff_status write_file(aff_job *job, aff_file_kind kind, aff_error *error) {
    aff_folder_sync(&job->folder);
    const aff_file_path path = aff_folder_numbered(&job->folder, kind, job->sim->counters.tick);
    const bool is_first_rank = job->ranks->rank == 0;
    if (aff_ranks_max(job->ranks, is_first_rank && keeps_existing(job, kind) && access(path.text, F_OK) == 0))
        return AFF_OK;
    const double started = omp_get_wtime();
    AFF_TRY(aff_sim_write(job->sim, path.text, job->folder.paths[AFF_FILE_PARTIAL_SNAPSHOT + kind],
                          kind == AFF_CHECKPOINTS, error));
    aff_walltime_note_write(&job->walltime,
                            (aff_write_time){file_bytes(job, kind), omp_get_wtime() - started});
    if (kind == AFF_SNAPSHOTS && is_first_rank)
        aff_sidecar_note(&job->sidecar, path.text);
    return AFF_OK;
}

static aff_status update_sidecar_if(aff_job *job, bool is_wanted, aff_error *error) {
    const char *temporary = job->folder.paths[AFF_FILE_PARTIAL_SIDECAR];
    return AFF_ON_FIRST_RANK(
        job->ranks,
        is_wanted ? aff_sidecar_update(&job->sidecar, job->folder.directory, temporary, error) : AFF_OK,
        error);
}

aff_status aff_job_list_snapshots(aff_job *job, aff_error *error) {
    return update_sidecar_if(job, job->sidecar.unlisted_bytes > 0, error);
}

static aff_status write_snapshot(aff_job *job, aff_error *error) {
    AFF_TRY(write_file(job, AFF_SNAPSHOTS, error));
    return update_sidecar_if(job, aff_sidecar_is_due(&job->sidecar), error);
}

/*
 * A run of a sweep ends with only those that output.checkpoint_every asks for, wherever it was stopped. So
 * until then it keeps the newest of those too.
 */
static aff_status remove_old_checkpoints(const aff_job *job, aff_error *error) {
    AFF_TRY(aff_folder_check_ours(&job->folder, error));
    const uint64_t last_tick = aff_job_last_tick(job);
    const bool is_in_sweep = job->request->host, ends = is_in_sweep && job->checkpoint == last_tick;
    const size_t newest_kept = ends ? 1 : CHECKPOINTS_KEPT, due_kept = ends ? CHECKPOINTS_KEPT : is_in_sweep;
    AFF_SCOPED(aff_buffer_free) aff_buffer list = {0};
    AFF_TRY(aff_folder_list(&job->folder, AFF_CHECKPOINTS, &list, error));
    const uint64_t *ticks = (const uint64_t *)list.bytes;
    const size_t count = list.size / sizeof *ticks;
    for (size_t newer = 0, due = 0; newer < count; newer++) {
        const uint64_t tick = ticks[count - 1 - newer];
        const bool is_due = aff_checkpoint_is_due(job->settings.output.checkpoints, tick, last_tick);
        due += is_due;
        if (newer >= newest_kept && !(is_due && due <= due_kept))
            AFF_TRY(aff_file_remove_through(aff_folder_numbered(&job->folder, AFF_CHECKPOINTS, tick).text,
                                            job->folder.paths[AFF_FILE_PARTIAL_CHECKPOINT], error));
    }
    return AFF_OK;
}

/* A file of its own even if this tick's snapshot is the same, so that damage to one spares the other. */
aff_status aff_job_checkpoint(aff_job *job, bool is_closing, aff_error *error) {
    AFF_TRY(AFF_ON_FIRST_RANK(job->ranks, aff_tables_sync(&job->tables, error), error));
    AFF_TRY(aff_trace_before_checkpoint(job->trace, error));
    AFF_TRY(write_file(job, AFF_CHECKPOINTS, error));
    job->checkpoint = job->sim->counters.tick;
    job->saved_at = omp_get_wtime();
    AFF_TRY(AFF_ON_FIRST_RANK(job->ranks, remove_old_checkpoints(job, error), error));
    return is_closing ? AFF_OK : aff_summary_write(job, AFF_JOB_RUNNING, NULL, error);
}

/*
 * Resuming removes the rows of the checkpoint's tick, which may be there only because a run ended at it. They
 * are written again if they were on the last job's schedule.
 */
static bool are_rows_due(const aff_job *job, uint64_t tick) {
    return aff_schedule_is_due(job->settings.output.stats, tick, aff_job_last_tick(job)) ||
           (job->is_resumed && tick == job->first_tick &&
            aff_schedule_has_interval(job->history.stats, tick));
}

aff_status aff_job_record(aff_job *job, aff_pause pause, aff_error *error) {
    const aff_output *output = &job->settings.output;
    uint64_t tick = job->sim->counters.tick, last_tick = aff_job_last_tick(job);
    double since = omp_get_wtime();
    if (output->trips && tick > job->first_tick) {
        AFF_TRY(AFF_ON_FIRST_RANK(
            job->ranks, aff_tables_append_trips(&job->tables, &job->settings, job->sim->graph, tick, error),
            error));
        aff_lap(&since, &job->sim->seconds[AFF_PHASE_OUTPUT]);
    }
    if (job->sim->logs) {
        AFF_TRY(write_logs(job, error));
        aff_lap(&since, &job->sim->seconds[AFF_PHASE_OUTPUT]);
    }
    if (are_rows_due(job, tick)) {
        AFF_TRY(write_rows(job, error));
        aff_lap(&since, &job->sim->seconds[AFF_PHASE_STATS]);
    }
    if (aff_schedule_is_due(output->snapshots, tick, last_tick)) {
        AFF_TRY(write_snapshot(job, error));
        aff_lap(&since, &job->sim->seconds[AFF_PHASE_OUTPUT]);
    }
    if (pause == AFF_PAUSE_TO_SAVE)
        AFF_TRY(aff_job_list_snapshots(job, error));
    if (pause != AFF_NO_PAUSE || aff_checkpoint_is_due(output->checkpoints, tick, last_tick)) {
        AFF_TRY(aff_job_checkpoint(job, pause == AFF_PAUSE_TO_STOP || tick == last_tick, error));
        aff_lap(&since, &job->sim->seconds[AFF_PHASE_OUTPUT]);
    }
    return AFF_OK;
}

bool aff_job_is_time_to_save(const aff_job *job) {
    const double interval = job->settings.output.checkpoint_interval;
    return interval > 0 && omp_get_wtime() + job->walltime.tick >= job->saved_at + interval;
}

bool aff_job_is_short_of_time(const aff_job *job, double delay) {
    if (job->walltime.limit == 0)
        return false;
    const aff_output *output = &job->settings.output;
    uint64_t next = job->sim->counters.tick + 1, last_tick = job->settings.ticks;
    int writes =
        aff_schedule_is_due(output->snapshots, next, last_tick) +
        (aff_checkpoint_is_due(output->checkpoints, next, last_tick) || aff_job_is_time_to_save(job)) +
        aff_schedule_is_due(output->snapshots, next + 1, last_tick) + 1;
    return aff_walltime_is_near(&job->walltime, omp_get_wtime() + delay - job->request->launched, writes,
                                file_bytes(job, AFF_CHECKPOINTS) + aff_trace_join_bytes(job->trace) / writes);
}
