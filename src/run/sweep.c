#include "run/sweep.h"

#include "ranks/exchange.h"
#include "ranks/room.h"
#include "run/notes.h"
#include "run/run.h"
#include "run/signals.h"
#include "run/slurm.h"
#include "run/sweep_summary.h"
#include "run/tickets.h"
#include "sim/configure.h"

#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOOK_SECONDS 0.2
#define NO_RUN UINT64_MAX
enum { NAP_MICROSECONDS = 2000 };

/*
 * Group N starts with run N, and takes a ticket for its next whenever it ends one. So the tickets also count
 * the runs that have ended.
 */
typedef struct sweep {
    aff_ranks *ranks; /* all */
    const aff_sweep_request *request;
    aff_ranks group;
    uint64_t groups, own_group;
    aff_run_host host;
    aff_placement placement; /* of all */
    aff_buffer text;
    aff_input input; /* what the runs share */
    aff_settings first_settings;
    aff_folder folder;
    aff_sweep_record record; /* on rank 0 */
    aff_buffer earlier;      /* see aff_sweep_folder_check */
    aff_tickets tickets;
    aff_notes notes;
    double next_look;
    bool is_stopping;
    /* These are used on a group's first rank, and at the end rank 0 gathers them. */
    uint64_t done;                    /* of the runs that this job has come to */
    uint64_t done_before, found_done; /* by earlier jobs: all, and those that this job has come to */
    aff_buffer failures;              /* for each, the run's name and the message, both with their NUL */
    aff_progress progress;
} sweep;

/* Collective. Ranks that are left over join the groups, so that any number of them can resume a sweep. */
static aff_status form_groups(sweep *self, aff_error *error) {
    const aff_ranks *ranks = self->ranks;
    self->groups = AFF_MAX((uint64_t)ranks->size / self->request->ranks_each, 1);
    self->own_group = (uint64_t)ranks->rank * self->groups / (uint64_t)ranks->size;
    MPI_Comm comm;
    MPI_Comm_split(ranks->comm, (int)self->own_group, 0, &comm);
    const aff_status status = aff_ranks_open(&self->group, comm, error);
    MPI_Comm_free(&comm);
    AFF_TRY(aff_ranks_agree(ranks, status, error));
    aff_memory_share_nodes(ranks, &self->group, self->own_group < self->request->runs.count);
    self->host.placement = self->placement = aff_placement_settle(ranks);
    self->host.placement.nodes = aff_placement_count_nodes(&self->group);
    return AFF_OK;
}

/* Collective, in the group. */
static aff_status make_run(sweep *self, const aff_sweep_runs *runs, uint64_t index, aff_sweep_run *run,
                           aff_error *error) {
    const aff_status status = aff_sweep_run_make(run, runs, &self->input, index, error);
    return aff_ranks_agree(&self->group, status, error);
}

static aff_run_request request_for(const sweep *self, const aff_sweep_run *run) {
    return (aff_run_request){.input = run->input,
                             .reuse = self->request->common.reuse,
                             .launched = self->request->common.launched,
                             .started = omp_get_wtime(),
                             .host = &self->host};
}

static aff_status blame(const aff_sweep_run *run, aff_status status, aff_error *error) {
    return status == AFF_OK || !run->name
               ? status
               : aff_fail(error, status, "for the run %s: %s", run->name, aff_error_message(error));
}

/* Collective. The file is read once, so that an edit while the job runs changes no run. */
static aff_status find_folder(sweep *self, aff_error *error) {
    self->input = self->request->common.input;
    AFF_TRY(aff_sim_read_configuration(self->ranks, self->input.path, &self->text, error));
    self->input.text = &self->text;
    aff_sweep_run first = {0};
    aff_status status =
        aff_ranks_agree(self->ranks, make_run(self, &self->request->runs, 0, &first, error), error);
    first.input.directory = self->input.directory;
    if (status == AFF_OK)
        status =
            blame(&first, aff_input_load(self->ranks, &first.input, &self->first_settings, error), error);
    aff_sweep_run_free(&first);
    AFF_TRY(status);
    self->input.directory = self->first_settings.output.directory;
    status = aff_folder_init_sweep(&self->folder, self->input.directory, aff_ranks_unique_number(self->ranks),
                                   error);
    AFF_TRY(aff_ranks_agree(self->ranks, status, error));
    self->tickets.folder = self->folder.paths[AFF_FILE_WORK];
    AFF_TRY(AFF_ON_FIRST_RANK(
        self->ranks,
        aff_sweep_folder_check(&self->folder, self->request, &self->record, &self->earlier, error), error));
    return aff_ranks_broadcast(self->ranks, &self->earlier, error);
}

/* The first of the combination's runs that a resumed job has to go on from, or NO_RUN. */
static uint64_t find_begun(const sweep *self, const aff_sweep_runs *runs, uint64_t combination) {
    for (uint64_t index = combination; index < runs->count; index += runs->combinations) {
        AFF_SCOPED(aff_sweep_run_free) aff_sweep_run run = {0};
        if (aff_sweep_run_make(&run, runs, &self->input, index, NULL) == AFF_OK &&
            aff_run_has_progress(run.directory))
            return index;
    }
    return NO_RUN;
}

static void count_done_before(sweep *self, uint64_t begun, uint64_t ticks) {
    const aff_sweep_runs *runs = &self->request->runs;
    for (uint64_t index = begun; index < runs->count; index += runs->combinations) {
        AFF_SCOPED(aff_sweep_run_free) aff_sweep_run run = {0};
        self->done_before += aff_sweep_run_make(&run, runs, &self->input, index, NULL) == AFF_OK &&
                             aff_run_is_done(run.directory, &ticks);
    }
}

/*
 * Collective, in the group. A run that has begun shows whether the input is still its own, so that no sweep
 * mixes two models. Otherwise the check is made in a folder that is not there yet. What is no fault of the
 * input is left for the run itself to report.
 */
static aff_status check_combination(sweep *self, const aff_sweep_runs *runs, uint64_t combination,
                                    aff_error *error) {
    const bool looks = self->group.rank == 0 && self->request->common.reuse == AFF_REUSE_RESUME;
    const uint64_t begun = aff_ranks_min(&self->group, looks ? find_begun(self, runs, combination) : NO_RUN);
    const bool is_earlier = runs != &self->request->runs;
    if (is_earlier && begun == NO_RUN)
        return AFF_OK;
    AFF_SCOPED(aff_sweep_run_free) aff_sweep_run run = {0};
    aff_status status = make_run(self, runs, begun == NO_RUN ? combination : begun, &run, error);
    if (begun == NO_RUN)
        run.input.directory = self->folder.paths[AFF_FILE_WORK];
    aff_run_request request = request_for(self, &run);
    request.only_compares = is_earlier;
    uint64_t ticks = 0;
    if (status == AFF_OK && aff_run_check(&self->group, &request, &ticks, error) == AFF_BAD_INPUT)
        status = blame(&run, AFF_BAD_INPUT, error);
    if (status == AFF_OK && looks && !is_earlier)
        count_done_before(self, begun, ticks);
    return status;
}

/* Collective, in the group. */
static aff_status check_earlier(sweep *self, const json_t *combination, aff_error *error) {
    aff_sweep_runs runs = {0};
    aff_status status =
        aff_ranks_agree(&self->group, aff_sweep_combination_read(combination, &runs, error), error);
    status = status == AFF_OK ? check_combination(self, &runs, 0, error)
                              : aff_fail(error, status, "%s: %s", self->folder.paths[AFF_FILE_SUMMARY],
                                         aff_error_message(error));
    aff_sweep_runs_free(&runs);
    return status;
}

/* Collective. This job's come before earlier jobs'. The first bad one is the one reported, on any ranks. */
static aff_status check_combinations(sweep *self, aff_error *error) {
    const aff_sweep_runs *runs = &self->request->runs;
    json_t *earlier = json_loadb(self->earlier.bytes, self->earlier.size, 0, NULL);
    const uint64_t count = runs->combinations + aff_ranks_max(self->ranks, json_array_size(earlier));
    uint64_t next = self->own_group;
    aff_status status = AFF_OK;
    for (; next < count && status == AFF_OK; next += self->groups)
        status = next < runs->combinations
                     ? check_combination(self, runs, next, error)
                     : check_earlier(self, json_array_get(earlier, next - runs->combinations), error);
    json_decref(earlier);
    const bool is_first = aff_ranks_min(self->ranks, status == AFF_OK ? NO_RUN : next) == next;
    return aff_ranks_agree(self->ranks, is_first ? status : AFF_OK, error);
}

static void announce_start(const sweep *self, aff_path path) {
    const aff_sweep_runs *runs = &self->request->runs;
    aff_placement_report(&self->placement, self->ranks->size, aff_path_name(path));
    if (self->request->ranks_each > (uint64_t)self->ranks->size)
        fprintf(stderr,
                "afflate: note: --ranks-each is %" PRIu64 ", but each run gets the %d that this job has\n",
                self->request->ranks_each, self->ranks->size);
    const uint64_t seeds = aff_sweep_runs_seeds(runs), combinations = runs->count / seeds;
    printf("%" PRIu64 " combination%s x %" PRIu64 " seed%s, %" PRIu64 " at a time\n", combinations,
           combinations == 1 ? "" : "s", seeds, seeds == 1 ? "" : "s", AFF_MIN(self->groups, runs->count));
    fflush(stdout);
}

/* Collective. */
static aff_status begin(sweep *self, aff_error *error) {
    aff_path path;
    AFF_TRY(aff_ranks_agree(self->ranks, aff_path_choose(&path, error), error));
    AFF_TRY(AFF_ON_FIRST_RANK(self->ranks, aff_folder_claim(&self->folder, error), error));
    AFF_TRY(aff_check_ranks_see(self->ranks, &self->folder, aff_folder_is_ours(&self->folder), error));
    AFF_TRY(AFF_ON_FIRST_RANK(
        self->ranks,
        aff_sweep_summary_write(&self->folder, self->request, &self->record, AFF_JOB_RUNNING, 0, NULL, error),
        error));
    if (self->ranks->rank == 0) {
        announce_start(self, path);
        self->progress = (aff_progress){.style = self->request->common.progress,
                                        .last = self->request->runs.count,
                                        .started = omp_get_wtime()};
    }
    return AFF_OK;
}

/* Passes this rank's signal on to the others, hears of theirs, and shows progress. */
static bool look_round(void *context) {
    sweep *self = context;
    if (!self->is_stopping && aff_signals_caught()) {
        aff_tickets_close(&self->tickets);
        self->is_stopping = true;
    }
    const double now = omp_get_wtime();
    if (self->group.rank == 0 && now >= self->next_look) {
        self->next_look = now + LOOK_SECONDS;
        self->is_stopping = self->is_stopping || aff_tickets_are_closed(&self->tickets);
        if (self->progress.style != AFF_PROGRESS_NONE)
            aff_progress_update_runs(&self->progress, aff_tickets_count(&self->tickets), now);
    }
    return self->is_stopping;
}

static aff_status note_failure(sweep *self, const char *name, aff_error *error) {
    const char *message = aff_error_message(error);
    const size_t before = self->failures.size;
    if (aff_buffer_append(&self->failures, name, strlen(name) + 1) &&
        aff_buffer_append(&self->failures, message, strlen(message) + 1))
        return AFF_OK;
    self->failures.size = before;
    return aff_out_of_memory(error, "the list of failures");
}

/* Collective, in the group. A run's own failure is only noted. */
static aff_status take_run(sweep *self, uint64_t index, aff_run_outcome *outcome, aff_error *error) {
    AFF_SCOPED(aff_sweep_run_free) aff_sweep_run run = {0};
    aff_status status = make_run(self, &self->request->runs, index, &run, error);
    if (status == AFF_OK) {
        const aff_run_request request = request_for(self, &run);
        const bool has_failed = aff_run_job(&self->group, &request, outcome, error) != AFF_OK;
        if (self->group.rank == 0 && has_failed)
            status = note_failure(self, run.name, error);
        self->done += self->group.rank == 0 && !has_failed && !outcome->stopped;
        self->found_done += self->group.rank == 0 && !has_failed && outcome->was_done;
        /* Runs that an earlier job finished say nothing of the time that is left. */
        if (!has_failed && outcome->was_done && self->progress.style != AFF_PROGRESS_NONE) {
            self->progress.first = aff_tickets_count(&self->tickets) + 1;
            self->progress.started = omp_get_wtime();
        }
    }
    return aff_ranks_agree(&self->group, status, error);
}

/* Collective, in the group. */
static aff_status take_runs(sweep *self, aff_error *error) {
    aff_ranks *group = &self->group;
    for (uint64_t index = self->own_group, ticket = 0; index < self->request->runs.count;
         index = self->groups + aff_ranks_max(group, group->rank == 0 ? ticket : 0)) {
        if (aff_ranks_max(group, look_round(self)))
            break;
        aff_run_outcome outcome = {0};
        AFF_TRY(take_run(self, index, &outcome, error));
        if (outcome.stopped || outcome.is_out_of_time)
            break;
        AFF_TRY(AFF_ON_FIRST_RANK(group, aff_tickets_take(&self->tickets, &ticket, error), error));
    }
    return AFF_OK;
}

/* Collective. A rank with nothing left to do still hears signals, and leaves its core to the others. */
static void wait_for_all(sweep *self) {
    MPI_Request barrier;
    MPI_Ibarrier(self->ranks->comm, &barrier);
    for (int has_ended; MPI_Test(&barrier, &has_ended, MPI_STATUS_IGNORE), !has_ended;) {
        look_round(self);
        usleep(NAP_MICROSECONDS);
    }
}

static int by_name(const void *left, const void *right) {
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

/* Prints them in order, and returns them for sweep.json. */
static json_t *list_failures(const sweep *self, uint64_t *count) {
    const aff_buffer *all = &self->failures;
    aff_buffer list = {0};
    for (size_t at = 0; at < all->size; ++*count) {
        const char *name = all->bytes + at;
        aff_buffer_append(&list, (void *)&name, sizeof name);
        at += strlen(name) + 1;
        at += strlen(all->bytes + at) + 1;
    }
    const char **names = (const char **)list.bytes;
    const size_t listed = names ? list.size / sizeof *names : 0;
    if (listed > 0)
        qsort((void *)names, listed, sizeof *names, by_name);
    json_t *failures = json_object();
    for (size_t i = 0; i < listed; i++) {
        const char *message = strchr(names[i], '\0') + 1;
        fprintf(stderr, "afflate: failed: %s: %s\n", names[i], message);
        json_object_set_new(failures, names[i], aff_text_or_null(message));
    }
    aff_buffer_free(&list);
    return failures;
}

/* On rank 0. `status` is a failure of the sweep itself. */
static aff_status report(sweep *self, aff_status status, int signal_number, bool *stopped, aff_error *error) {
    const uint64_t total = self->request->runs.count;
    self->progress.next_report = 0;
    aff_progress_update_runs(&self->progress, aff_tickets_count(&self->tickets), omp_get_wtime());
    aff_progress_end(&self->progress);
    uint64_t failed = 0;
    json_t *failures = list_failures(self, &failed);
    *stopped = status == AFF_OK && self->done + failed < total;
    if (self->done_before > self->found_done)
        self->done = AFF_MIN(self->done + self->done_before - self->found_done, total - failed);
    if (status == AFF_OK && failed > 0 && !*stopped)
        status = aff_fail(error, AFF_FAILED,
                          "%" PRIu64 " of the %" PRIu64 " runs in %s failed; --resume tries them again",
                          failed, total, self->folder.directory);
    const aff_job_status ending = *stopped           ? AFF_JOB_STOPPED
                                  : status == AFF_OK ? AFF_JOB_DONE
                                                     : AFF_JOB_FAILED;
    const aff_status saved = aff_sweep_summary_write(&self->folder, self->request, &self->record, ending,
                                                     self->done, failures, status == AFF_OK ? error : NULL);
    json_decref(failures);
    AFF_TRY(aff_folder_check_ours(&self->folder, error));
    AFF_TRY(status == AFF_OK ? saved : status);
    const aff_duration_text elapsed = aff_duration_in_words(omp_get_wtime() - self->request->common.launched);
    if (*stopped)
        printf("Stopped by %s after %s, with %" PRIu64 " of %" PRIu64
               " runs done; --resume continues the sweep\n",
               signal_number ? aff_signals_name(signal_number) : "run.walltime", elapsed.text, self->done,
               total);
    else
        printf("Done: %" PRIu64 " run%s after %s\n", total, total == 1 ? "" : "s", elapsed.text);
    printf("Results are in %s\n", self->folder.directory);
    return AFF_OK;
}

static aff_status check_and_run(sweep *self, bool *stopped, aff_error *error) {
    aff_ranks *ranks = self->ranks;
    AFF_TRY(aff_slurm_check_launch(ranks, error));
    AFF_TRY(form_groups(self, error));
    AFF_TRY(find_folder(self, error));
    AFF_TRY(aff_ranks_agree(ranks, aff_notes_begin(&self->notes, error), error));
    AFF_TRY(check_combinations(self, error));
    AFF_TRY(aff_notes_share(&self->notes, ranks, error));
    AFF_TRY(begin(self, error));
    aff_status status = take_runs(self, error);
    wait_for_all(self);
    status = aff_ranks_agree(ranks, status, error);
    AFF_TRY(aff_exchange_gather(ranks, &self->failures, AFF_OK, error));
    aff_ranks_sum(ranks, &self->done, 1);
    aff_ranks_sum(ranks, &self->done_before, 1);
    aff_ranks_sum(ranks, &self->found_done, 1);
    const int signal_number = (int)aff_ranks_max(ranks, (uint64_t)aff_signals_caught());
    AFF_TRY(AFF_ON_FIRST_RANK(self->ranks, report(self, status, signal_number, stopped, error), error));
    *stopped = aff_ranks_max(ranks, *stopped);
    return AFF_OK;
}

aff_status aff_sweep_job(aff_ranks *ranks, const aff_sweep_request *request, bool *stopped,
                         aff_error *error) {
    sweep self = {.ranks = ranks, .request = request, .host = {.asks_to_stop = look_round, .context = &self}};
    *stopped = false;
    const aff_status status = check_and_run(&self, stopped, error);
    aff_notes_end(&self.notes);
    aff_folder_free(&self.folder);
    aff_config_free(&self.first_settings);
    aff_buffer_free(&self.failures);
    aff_buffer_free(&self.text);
    aff_buffer_free(&self.earlier);
    json_decref(self.record.combinations);
    aff_ranks_close(&self.group);
    return status;
}
