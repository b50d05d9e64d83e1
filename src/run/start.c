/* Where a job starts from. Everything that can refuse comes first, and only then is the folder changed. */
#include "core/files.h"
#include "run/earlier.h"
#include "run/job.h"
#include "run/signals.h"
#include "run/summary.h"
#include "run/table_gaps.h"
#include "run/trace_choice.h"
#include "sim/save.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* What rank 0 finds in the folder. */
typedef struct survey {
    bool holds_results;
    aff_history history;
    bool has_snapshots;
    uint64_t last_snapshot;
} survey;

/* Of a list from aff_folder_list that is not empty. */
static uint64_t newest_of(const aff_buffer *ticks) {
    return ((const uint64_t *)ticks->bytes)[ticks->size / sizeof(uint64_t) - 1];
}

static aff_status refuse_own_input(const aff_job *job, const char *path, aff_error *error) {
    if (!path)
        return AFF_OK;
    const aff_file file = aff_folder_find(&job->folder, path);
    bool goes = file != AFF_FILES && file != AFF_FILE_TRIPS;
    for (int i = 0; i < job->tables.count; i++)
        goes |= aff_leads_to_table(path, job->tables.files[i].path);
    for (int i = 0; i < job->replaced.count; i++)
        goes |= aff_leads_to_table(path, job->replaced.paths[i]);
    if (!goes)
        return AFF_OK;
    return aff_fail(
        error, AFF_BAD_INPUT,
        "%s is an input, and would be removed with the run in %s; copy it elsewhere, or choose another --out",
        path, job->folder.directory);
}

static aff_status check_inputs_survive(const aff_job *job, aff_error *error) {
    const aff_settings *settings = &job->settings;
    for (size_t input = 0; input < aff_input_count(settings); input++)
        AFF_TRY(refuse_own_input(job, aff_input_path(settings, input), error));
    /* The copy of the traced ids is replaced atomically, by the same ids. */
    const char *traced = settings->trace_selection;
    return traced && aff_folder_find(&job->folder, traced) != AFF_FILE_TRACED
               ? refuse_own_input(job, traced, error)
               : AFF_OK;
}

static aff_status read_history(const aff_job *job, survey *found, aff_buffer *checkpoints,
                               aff_buffer *configuration, aff_error *error) {
    const aff_folder *folder = &job->folder;
    AFF_TRY(aff_folder_list(folder, AFF_CHECKPOINTS, checkpoints, error));
    AFF_TRY(aff_summary_read(folder->paths[AFF_FILE_SUMMARY], &found->history, configuration, error));
    AFF_SCOPED(aff_buffer_free) aff_buffer snapshots = {0};
    AFF_TRY(aff_folder_list(folder, AFF_SNAPSHOTS, &snapshots, error));
    found->has_snapshots = snapshots.size > 0;
    found->last_snapshot = found->has_snapshots ? newest_of(&snapshots) : 0;
    if (checkpoints->size == 0 && !found->history.is_known && (found->has_snapshots || folder->lock < 0))
        return aff_fail(
            error, AFF_BAD_INPUT,
            "%s holds results, but no checkpoint and no readable run.json to resume; %s replace them",
            folder->directory, aff_job_way_to_replace(job));
    return AFF_OK;
}

static aff_status look_in_folder(aff_job *job, survey *found, aff_buffer *checkpoints,
                                 aff_buffer *configuration, aff_error *error) {
    aff_folder *folder = &job->folder;
    const aff_reuse reuse = job->request->reuse;
    if (aff_folder_holds_sweep(folder->directory))
        return aff_fail(error, AFF_BAD_INPUT, "%s holds a sweep; choose another --out", folder->directory);
    AFF_TRY(aff_folder_lock(folder, error));
    AFF_TRY(aff_folder_holds_results(folder, &found->holds_results, error));
    for (int i = 0; i < job->tables.count; i++)
        found->holds_results |= access(job->tables.files[i].path, F_OK) == 0;
    folder->is_unsynced = !found->holds_results;
    if (found->holds_results && reuse == AFF_REUSE_RESUME)
        AFF_TRY(read_history(job, found, checkpoints, configuration, error));
    /* A resumed run with no checkpoint starts again, perhaps with other logs. */
    if (reuse == AFF_REUSE_FORCE ||
        (reuse == AFF_REUSE_RESUME && found->holds_results && !checkpoints->size)) {
        AFF_TRY(aff_event_files_find(&job->replaced, folder, error));
        AFF_TRY(check_inputs_survive(job, error));
    }
    AFF_TRY(aff_tables_check_room(&job->tables, folder, error));
    if (found->holds_results && reuse == AFF_REUSE_REFUSE)
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s already holds a run; give --resume to continue it, %sor another --out",
                        folder->directory, job->request->host ? "" : "--force to replace it, ");
    return AFF_OK;
}

static aff_status check_ticks_reach(const aff_job *job, uint64_t tick, aff_error *error) {
    if (job->settings.ticks >= tick)
        return AFF_OK;
    return aff_fail(error, AFF_BAD_INPUT,
                    "run.ticks is %" PRIu64 ", but the run in %s has already reached tick %" PRIu64,
                    job->settings.ticks, job->folder.directory, tick);
}

static aff_status restore_tick(aff_job *job, uint64_t tick, bool *damaged, aff_error *error) {
    const aff_file_path path = aff_folder_numbered(&job->folder, AFF_CHECKPOINTS, tick);
    if (!job->history.is_known)
        AFF_TRY(aff_earlier_match_checkpoint(job, path.text, error));
    AFF_TRY(aff_sim_restore(job->ranks, &job->settings, path.text, &job->sim, damaged, error));
    if (job->sim->counters.tick == tick)
        return AFF_OK;
    return aff_fail(error, AFF_BAD_INPUT, "%s holds tick %" PRIu64 "; give the file its own name back",
                    path.text, job->sim->counters.tick);
}

static aff_status restore_newest_sound(aff_job *job, const uint64_t *ticks, size_t count, aff_error *error) {
    while (count-- > 0) {
        bool damaged = false;
        aff_status status = restore_tick(job, ticks[count], &damaged, error);
        if (status == AFF_OK) {
            job->is_resumed = true;
            job->first_tick = job->checkpoint = ticks[count];
            return AFF_ON_FIRST_RANK(job->ranks, aff_tables_keep_before(&job->tables, ticks[count], error),
                                     error);
        }
        if (!damaged)
            return status;
        if (count > 0 && job->ranks->rank == 0)
            fprintf(stderr, "afflate: warning: %s; trying the checkpoint before it\n",
                    aff_error_message(error));
    }
    return aff_fail(error, AFF_FAILED, "%s; no checkpoint is sound, so nothing was changed",
                    aff_error_message(error));
}

static aff_status create(aff_job *job, bool replaces_results, aff_error *error) {
    if (job->history.checkpoint != AFF_NO_CHECKPOINT)
        return aff_fail(error, AFF_FAILED,
                        "the checkpoint of tick %" PRIu64 " is gone from %s; put it back, or %s start again",
                        job->history.checkpoint, job->folder.paths[AFF_FILE_CHECKPOINTS],
                        aff_job_way_to_replace(job));
    AFF_TRY(aff_earlier_check_repeatable(job, error));
    AFF_TRY(aff_trace_check_later(&job->settings, error));
    AFF_TRY(aff_sim_create(job->ranks, &job->settings, &job->sim, error));
    job->first_tick = job->sim->counters.tick; /* not 0 in a branch */
    int caught = aff_signals_caught();
    bool is_cancelled = aff_ranks_max(job->ranks, caught == SIGTERM || caught == SIGINT);
    if (is_cancelled && replaces_results)
        return aff_fail(error, AFF_FAILED, "cancelled before the first tick; %s is as it was",
                        job->folder.directory);
    return AFF_OK;
}

/* Of the rows before `end`, and with `is_finished` those of `end` itself. */
static void warn_of_missing_rows(const aff_job *job, uint64_t end, bool is_finished) {
    const aff_history *history = &job->history;
    if (job->ranks->rank != 0 || !history->is_known || history->stats.when == AFF_WHEN_NEVER)
        return;
    aff_due_ticks due = {.schedule = history->stats,
                         .first = history->stats_since,
                         .end = end,
                         .last = is_finished ? end : AFF_NO_TICK};
    aff_table_warn_of_gaps(job->folder.paths[AFF_FILE_STATS], due, 1);
    aff_table_warn_of_gaps(job->folder.paths[AFF_FILE_POPULATIONS], due, job->settings.population_count);
}

static aff_status choose_start(aff_job *job, const survey *found, const aff_buffer *checkpoints,
                               aff_error *error) {
    job->checkpoint = AFF_NO_CHECKPOINT;
    const size_t count = checkpoints->size / sizeof(uint64_t);
    const uint64_t newest = count ? newest_of(checkpoints) : 0;
    /* Loading a checkpoint checks that the input files are unchanged. When none is loaded, this file shows
     * it. */
    aff_file_path witness = count ? aff_folder_numbered(&job->folder, AFF_CHECKPOINTS, newest)
                                  : aff_folder_numbered(&job->folder, AFF_SNAPSHOTS, found->last_snapshot);
    const bool is_done = aff_history_reaches(&job->history, job->settings.ticks);
    if (!job->request->only_compares)
        AFF_TRY(check_ticks_reach(
            job, AFF_MAX(AFF_MAX(newest, found->last_snapshot), job->history.finished_tick), error));
    if (count ? job->request->only_compares || is_done : found->has_snapshots)
        AFF_TRY(aff_sim_check_files(job->ranks, &job->settings, witness.text, error));
    if (job->request->only_compares)
        return AFF_OK;
    if (!is_done && count == 0) {
        AFF_TRY(create(job, found->holds_results, error));
        return found->has_snapshots ? aff_earlier_match_numerics(job, witness.text, error) : AFF_OK;
    }
    if (!is_done) {
        AFF_TRY(restore_newest_sound(job, (const uint64_t *)checkpoints->bytes, count, error));
        witness = aff_folder_numbered(&job->folder, AFF_CHECKPOINTS, job->first_tick);
        AFF_TRY(aff_earlier_match_numerics(job, witness.text, error));
    }
    warn_of_missing_rows(job, is_done ? job->history.tick : job->first_tick, is_done);
    if (count && job->ranks->rank == 0)
        aff_tables_warn_of_lost_events(&job->tables, witness.text);
    return AFF_OK;
}

aff_status aff_check_ranks_see(const aff_ranks *ranks, const aff_folder *folder, bool sees_it,
                               aff_error *error) {
    if (sees_it)
        return aff_ranks_agree(ranks, AFF_OK, error);
    char node[MPI_MAX_PROCESSOR_NAME];
    MPI_Get_processor_name(node, &(int){0});
    aff_error_set(error, AFF_BAD_INPUT,
                  "the ranks do not see the same folder: %s is another place for rank %d, on %s, than for "
                  "rank 0; give --out an absolute path on a file system that all nodes share",
                  folder->directory, ranks->rank, node);
    return aff_ranks_agree(ranks, AFF_BAD_INPUT, error);
}

static bool sees_checkpoint(const aff_job *job, uint64_t tick) {
    return lstat(aff_folder_numbered(&job->folder, AFF_CHECKPOINTS, tick).text, &(struct stat){0}) == 0 ||
           errno != ENOENT;
}

/* A run that has left nothing to go on from starts afresh, under any settings. */
static aff_status adopt_history(aff_job *job, const survey *found, aff_buffer *configuration,
                                aff_error *error) {
    aff_history *history = &job->history;
    *history = found->history;
    if (history->is_known &&
        (history->has_finished || history->checkpoint != AFF_NO_CHECKPOINT || found->has_snapshots)) {
        AFF_TRY(aff_ranks_broadcast(job->ranks, configuration, error));
        return aff_earlier_match_settings(job, configuration->bytes, error);
    }
    history->first_release = (aff_release){0};
    return AFF_OK;
}

aff_status aff_job_prepare(aff_job *job, aff_error *error) {
    uint64_t job_number = aff_ranks_unique_number(job->ranks);
    aff_status status = aff_folder_init(&job->folder, job->settings.output.directory, job_number, error);
    if (status == AFF_OK)
        status = aff_tables_init(&job->tables, &job->folder, &job->settings, error);
    AFF_TRY(aff_ranks_agree(job->ranks, status, error));
    survey found = {.history.checkpoint = AFF_NO_CHECKPOINT};
    AFF_SCOPED(aff_buffer_free) aff_buffer checkpoints = {0}, configuration = {0};
    AFF_TRY(AFF_ON_FIRST_RANK(job->ranks, look_in_folder(job, &found, &checkpoints, &configuration, error),
                              error));
    MPI_Bcast(&found, sizeof found, MPI_BYTE, 0, job->ranks->comm);
    AFF_TRY(adopt_history(job, &found, &configuration, error));
    AFF_TRY(aff_ranks_broadcast(job->ranks, &checkpoints, error));
    /* Tested again in aff_job_begin, but loading would fail first, with a misleading message. */
    if (checkpoints.size)
        AFF_TRY(aff_check_ranks_see(job->ranks, &job->folder, sees_checkpoint(job, newest_of(&checkpoints)),
                                    error));
    AFF_TRY(choose_start(job, &found, &checkpoints, error));
    if (job->sim)
        AFF_TRY(aff_trace_open(job->sim, &job->folder, job->is_resumed, &job->trace, error));
    aff_error_clear(error);
    return AFF_OK;
}

/*
 * Checkpoints go first, so that a kill part-way leaves none whose earlier rows are missing. No snapshot goes:
 * this job may never get as far, and replaces those that it does write again.
 */
static aff_status cut_back(aff_job *job, aff_error *error) {
    if (job->history.is_known || job->request->reuse == AFF_REUSE_FORCE)
        aff_path_sync(job->folder.directory); /* so that no power cut brings the old run.json back */
    AFF_TRY(aff_folder_cut(&job->folder, AFF_CHECKPOINTS, job->is_resumed ? job->first_tick + 1 : 0, error));
    AFF_TRY(aff_event_files_remove(&job->replaced, error));
    AFF_TRY(aff_sidecar_update(&job->sidecar, job->folder.directory,
                               job->folder.paths[AFF_FILE_PARTIAL_SIDECAR], error));
    return aff_tables_open(&job->tables, &job->folder, error);
}

/* Checkpoints go first, so that a kill part-way leaves none whose earlier snapshots are missing. */
static aff_status clear_folder(aff_job *job, aff_error *error) {
    AFF_TRY(aff_file_remove(job->folder.paths[AFF_FILE_SUMMARY], error));
    AFF_TRY(aff_folder_cut(&job->folder, AFF_CHECKPOINTS, 0, error));
    return aff_folder_cut(&job->folder, AFF_SNAPSHOTS, 0, error);
}

/* run.json is replaced or removed before any result is, so a kill never leaves a stale "done". */
aff_status aff_job_begin(aff_job *job, aff_error *error) {
    AFF_TRY(AFF_ON_FIRST_RANK(job->ranks, aff_folder_claim(&job->folder, error), error));
    AFF_TRY(aff_check_ranks_see(job->ranks, &job->folder, aff_folder_is_ours(&job->folder), error));
    job->owns_folder = true;
    if (!job->is_resumed && !job->history.is_known)
        AFF_TRY(AFF_ON_FIRST_RANK(job->ranks, clear_folder(job, error), error));
    AFF_TRY(aff_summary_write(job, AFF_JOB_RUNNING, NULL, error));
    AFF_TRY(AFF_ON_FIRST_RANK(job->ranks, cut_back(job, error), error));
    return aff_trace_begin(job->trace, error);
}
