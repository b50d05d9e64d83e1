#include "run/run.h"

#include "config/config.h"
#include "core/number.h"
#include "domain/memory.h"
#include "run/crowding.h"
#include "run/job.h"
#include "run/signals.h"
#include "run/sizes.h"
#include "run/slurm.h"
#include "run/summary.h"
#include "sim/growth.h"
#include "store/watchdog.h"

#include <inttypes.h>
#include <omp.h>
#include <stdio.h>

#define FOLDER_CHECK_SECONDS 0.5

static bool is_at_last_tick(const aff_job *job) {
    return job->sim->counters.tick == aff_job_last_tick(job);
}

static bool reports(const aff_job *job) {
    return job->ranks->rank == 0 && !job->request->host;
}

static aff_status take_tick(aff_job *job, bool *pauses, aff_error *error) {
    AFF_TRY(aff_trace_before_tick(job->trace, error));
    double started = omp_get_wtime();
    job->afflate_ticks += (double)job->sim->counters.afflates;
    AFF_TRY(aff_sim_tick(job->sim, pauses, error));
    double seconds = omp_get_wtime() - started;
    job->tick_seconds += seconds;
    aff_walltime_note_tick(&job->walltime, seconds);
    return AFF_OK;
}

/* A job that writes no file for a long time would not otherwise notice. */
static bool has_lost_folder(aff_job *job) {
    double now = omp_get_wtime();
    if (job->ranks->rank != 0 || now < job->folder_checked + FOLDER_CHECK_SECONDS)
        return false;
    job->folder_checked = now;
    return !aff_folder_is_ours(&job->folder);
}

/* A run that has outgrown its memory can go on elsewhere, so it leaves a checkpoint. */
static aff_status check_growth(aff_job *job, aff_error *error) {
    aff_status status = aff_growth_check_room(job->sim, error);
    if (status != AFF_OK)
        AFF_TRY(aff_job_checkpoint(job, true, error));
    return status;
}

static aff_pause own_wish_to_pause(aff_job *job) {
    const aff_run_host *host = job->request->host;
    if ((host && host->asks_to_stop(host->context)) || aff_signals_caught() ||
        aff_job_is_short_of_time(job, 0) || has_lost_folder(job))
        return AFF_PAUSE_TO_STOP;
    return aff_job_is_time_to_save(job) ? AFF_PAUSE_TO_SAVE : AFF_NO_PAUSE;
}

/*
 * Every job takes at least one tick, so that a run gets on however short its jobs are. The tick's own sum
 * tells all ranks whether any wants a pause, so only a tick that has one pays for asking why.
 */
static aff_status run_ticks(aff_job *job, aff_error *error) {
    AFF_TRY(aff_job_record(job, AFF_NO_PAUSE, error));
    job->progress.started = job->saved_at = omp_get_wtime();
    for (aff_pause pause = AFF_NO_PAUSE; pause != AFF_PAUSE_TO_STOP && !is_at_last_tick(job);) {
        const aff_pause wish = own_wish_to_pause(job);
        bool pauses = wish != AFF_NO_PAUSE;
        AFF_TRY(check_growth(job, error));
        AFF_TRY(take_tick(job, &pauses, error));
        pause = pauses && !is_at_last_tick(job) ? (aff_pause)aff_ranks_max(job->ranks, wish) : AFF_NO_PAUSE;
        AFF_TRY(aff_job_record(job, pause, error));
        aff_progress_update(&job->progress, &job->sim->counters, omp_get_wtime());
    }
    return AFF_OK;
}

/* Only a warning, since the user may mean to stop early, or to resume on more nodes. */
static void warn_of_growth(const aff_job *job) {
    const aff_sim *sim = job->sim;
    uint64_t at_end = aff_afflates_at_end(&job->settings, sim->counters.afflates, job->first_tick);
    const bool grows = at_end > sim->counters.afflates && !aff_afflates_can_leave(&job->settings);
    const aff_crowd crowd =
        aff_crowd_everywhere(&job->settings.space, grows ? at_end : sim->counters.afflates);
    if (!grows && aff_crowd_of_shapes(&job->settings, 0).regions == crowd.regions)
        return;
    AFF_SCOPED(aff_error_clear) aff_error shortage = {0};
    if (aff_memory_check(job->ranks, &job->settings, &sim->model, crowd, sim->crew, &shortage) != AFF_OK &&
        job->ranks->rank == 0)
        fprintf(stderr, "afflate: warning: %s %s\n",
                grows ? "by run.ticks, the emitters'" : "if they spread through the space,",
                aff_error_message(&shortage));
}

static void announce_start(const aff_job *job) {
    const aff_grid *grid = &job->sim->domain->grid;
    aff_placement_report(&job->placement, job->ranks->size, aff_path_name(job->sim->domain->path));
    printf("%" PRIu64 " afflates in ", job->sim->counters.afflates);
    const aff_units *units = &job->settings.units;
    if (units->has_size)
        printf("a box of %s%s%s, cut into ", aff_reals_text(grid->size, grid->dimensions, " x ").text,
               *units->length ? " " : "", units->length);
    printf("%u x %u x %u regions; %s tick %" PRIu64 " to %" PRIu64 "\n", grid->regions[0], grid->regions[1],
           grid->regions[2], job->is_resumed ? "resuming from the checkpoint of" : "running from",
           job->first_tick, job->settings.ticks);
    fflush(stdout);
}

static void announce_end(const aff_job *job, int signal_number) {
    aff_duration_text elapsed = aff_duration_in_words(omp_get_wtime() - job->request->started);
    if (is_at_last_tick(job))
        printf("Done: tick %" PRIu64 " after %s%s\n", job->sim->counters.tick, elapsed.text,
               aff_globals_are_finished(job->sim->globals) ? ", as 'finished' is true" : "");
    else
        printf("Stopped by %s at tick %" PRIu64 " after %s, with a checkpoint; --resume continues the run\n",
               signal_number ? aff_signals_name(signal_number) : "run.walltime", job->checkpoint,
               elapsed.text);
}

static aff_status finish(aff_job *job, aff_error *error) {
    AFF_TRY(aff_job_list_snapshots(job, error));
    AFF_TRY(aff_trace_finish(job->trace, error));
    AFF_TRY(AFF_ON_FIRST_RANK(job->ranks, aff_tables_sync(&job->tables, error), error));
    AFF_TRY(aff_summary_write(job, is_at_last_tick(job) ? AFF_JOB_DONE : AFF_JOB_STOPPED, NULL, error));
    int signal_number = (int)aff_ranks_max(job->ranks, (uint64_t)aff_signals_caught());
    if (reports(job))
        announce_end(job, signal_number);
    return AFF_OK;
}

static aff_status simulate(aff_job *job, aff_error *error) {
    const aff_settings *settings = &job->settings;
    job->sim->seconds[AFF_PHASE_SETUP] = omp_get_wtime() - job->request->started;
    job->walltime = aff_walltime_make(settings->walltime, job->placement.nodes, job->ranks->size,
                                      settings->output.compress > 0, job->history.write);
    job->progress = (aff_progress){.style = reports(job) ? job->request->progress : AFF_PROGRESS_NONE,
                                   .first = job->first_tick,
                                   .last = settings->ticks};
    AFF_TRY(aff_job_begin(job, error));
    if (reports(job))
        announce_start(job);
    warn_of_growth(job);
    if (!is_at_last_tick(job))
        aff_warn_of_crowded_regions(job->sim);
    aff_status status = run_ticks(job, error);
    aff_progress_end(&job->progress);
    return status == AFF_OK ? finish(job, error) : status;
}

static aff_status prepare(aff_job *job, aff_error *error) {
    const aff_run_host *host = job->request->host;
    if (!host)
        AFF_TRY(aff_slurm_check_launch(job->ranks, error));
    AFF_TRY(aff_input_load(job->ranks, &job->request->input, &job->settings, error));
    job->placement = host ? host->placement : aff_placement_settle(job->ranks);
    return aff_job_prepare(job, error);
}

static aff_status load_and_run(aff_job *job, aff_run_outcome *outcome, aff_error *error) {
    AFF_TRY(prepare(job, error));
    outcome->was_done = !job->sim;
    /* A kill may have come between the last run.json and the end of its job. */
    if (outcome->was_done && job->ranks->rank == 0)
        aff_folder_tidy(&job->folder);
    if (job->sim) {
        AFF_TRY(simulate(job, error));
        outcome->stopped = !is_at_last_tick(job);
        outcome->is_out_of_time =
            aff_ranks_max(job->ranks, aff_job_is_short_of_time(job, job->sim->seconds[AFF_PHASE_SETUP]));
    } else if (reports(job)) {
        printf(
            "Nothing to do: the run finished at tick %" PRIu64 "%s to take it further\n", job->history.tick,
            job->history.met_finished ? ", as 'finished' was true; branch it with run.start and another test"
                                      : "; raise run.ticks");
    }
    if (reports(job))
        printf("Results are in %s\n", job->folder.directory);
    return AFF_OK;
}

/* Collective. If the folder is gone, that is the cause of whatever failed, and there is nowhere to
 * record it. */
static aff_status record_failure(aff_job *job, aff_status status, aff_error *error) {
    AFF_TRY(AFF_ON_FIRST_RANK(job->ranks, aff_folder_check_ours(&job->folder, error), error));
    aff_summary_write(job, AFF_JOB_FAILED, aff_error_message(error), NULL);
    aff_job_list_snapshots(job, NULL);
    return status;
}

/* A folder that goes while the ranks open a file together can leave them waiting for each other. */
static aff_status check_folder(void *context, aff_error *error) {
    return aff_folder_check_ours(&((const aff_job *)context)->folder, error);
}

static void record_abort(void *context, const char *message) {
    const aff_job *job = context;
    aff_summary_mark_failed(&job->folder, message);
    aff_folder_remove_work(&job->folder);
}

static void close_job(aff_job *job) {
    aff_trace_close(job->trace);
    aff_sidecar_free(&job->sidecar);
    aff_buffer_free(&job->kept);
    aff_tables_close(&job->tables);
    aff_event_files_free(&job->replaced);
    aff_folder_free(&job->folder);
    aff_sim_destroy(job->sim);
    aff_config_free(&job->settings);
}

aff_status aff_run_job(aff_ranks *ranks, const aff_run_request *request, aff_run_outcome *outcome,
                       aff_error *error) {
    aff_job job = {.ranks = ranks, .request = request};
    *outcome = (aff_run_outcome){0};
    aff_watchdog_on_abort(check_folder, record_abort, &job);
    aff_status status = load_and_run(&job, outcome, error);
    aff_watchdog_on_abort(NULL, NULL, NULL);
    if (status != AFF_OK && job.owns_folder)
        status = record_failure(&job, status, error);
    close_job(&job);
    return status;
}

aff_status aff_run_check(aff_ranks *ranks, const aff_run_request *request, uint64_t *ticks,
                         aff_error *error) {
    aff_job job = {.ranks = ranks, .request = request};
    const aff_status status = prepare(&job, error);
    *ticks = job.settings.ticks;
    close_job(&job);
    return status;
}

/* Free the folder afterwards. */
static bool read_history(const char *directory, aff_folder *folder, aff_history *history) {
    AFF_SCOPED(aff_buffer_free) aff_buffer configuration = {0};
    return aff_folder_init(folder, directory, 0, NULL) == AFF_OK &&
           aff_summary_read(folder->paths[AFF_FILE_SUMMARY], history, &configuration, NULL) == AFF_OK;
}

bool aff_run_has_progress(const char *directory) {
    AFF_SCOPED(aff_folder_free) aff_folder folder = {0};
    aff_history history;
    AFF_SCOPED(aff_buffer_free) aff_buffer snapshots = {0};
    return read_history(directory, &folder, &history) &&
           (history.has_finished || history.checkpoint != AFF_NO_CHECKPOINT ||
            (history.is_known && aff_folder_list(&folder, AFF_SNAPSHOTS, &snapshots, NULL) == AFF_OK &&
             snapshots.size > 0));
}

bool aff_run_is_done(const char *directory, const uint64_t *ticks) {
    AFF_SCOPED(aff_folder_free) aff_folder folder = {0};
    aff_history history;
    return read_history(directory, &folder, &history) &&
           aff_history_reaches(&history, ticks ? *ticks : history.tick);
}
