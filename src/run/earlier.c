#include "run/earlier.h"

#include "config/config.h"
#include "config/regions.h"
#include "store/loader.h"
#include "store/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool is_another(const aff_release *release) {
    return *release->name && strcmp(release->name, AFF_VERSION) != 0;
}

aff_status aff_earlier_match_settings(aff_job *job, const char *configuration, aff_error *error) {
    aff_settings stored;
    aff_status status = aff_config_parse_stored("run.json", configuration, &stored, error);
    if (status == AFF_OK)
        status = aff_config_keep_regions(&job->settings, &stored.space, error);
    if (status == AFF_OK && is_another(&job->history.first_release))
        status = aff_config_keep_stored(&stored, &job->settings, &job->kept, error);
    if (status == AFF_OK)
        status = aff_config_check_same_physics(&stored, &job->settings, error);
    if (status == AFF_BAD_INPUT)
        aff_error_set(error, status, "cannot resume: %s; %s", aff_error_message(error),
                      !job->history.is_known || job->history.has_finished ||
                              job->history.checkpoint != AFF_NO_CHECKPOINT
                          ? "to branch, start a new run with run.start set to a snapshot"
                      : job->request->host ? "remove the run's folder to start it again"
                                           : "--force replaces the run and its snapshots");
    aff_config_free(&stored);
    return aff_ranks_agree(job->ranks, status, error);
}

/* One that cannot be opened is reported when it is loaded. */
aff_status aff_earlier_match_checkpoint(aff_job *job, const char *path, aff_error *error) {
    AFF_SCOPED(aff_snapshot_close) aff_snapshot file = {0};
    if (aff_snapshot_open_together(job->ranks, &file, path, NULL) != AFF_OK || !is_another(&file.release))
        return AFF_OK;
    job->history.first_release = file.release;
    return aff_earlier_match_settings(job, file.configuration, error);
}

aff_status aff_earlier_check_repeatable(const aff_job *job, aff_error *error) {
    const aff_history *history = &job->history;
    if (!history->has_finished || !is_another(&history->last_release))
        return AFF_OK;
    return aff_fail(
        error, AFF_BAD_INPUT,
        "cannot resume: afflate %s finished the run in %s with no checkpoint, and taking it again "
        "from its start would mix two releases' results; to go on from a snapshot, give it to a "
        "new run as run.start, or %s replace the run",
        history->last_release.name, job->folder.directory, aff_job_way_to_replace(job));
}

static aff_status check_same_sleef(const aff_snapshot *file, const aff_settings *settings, aff_error *error) {
    AFF_SCOPED(aff_config_free) aff_settings stored = {0};
    AFF_TRY(aff_config_parse_stored(file->path, file->configuration, &stored, error));
    if (!stored.sleef_before || !settings->sleef || stored.sleef_before == settings->sleef)
        return AFF_OK;
    return aff_fail(
        error, AFF_BAD_INPUT,
        "cannot resume: the model calls SLEEF, and this build's rounds otherwise than the run's did "
        "(run.sleef); use the earlier version of SLEEF, or branch with run.start");
}

static void print_note(const aff_job *job, const aff_release *writer) {
    if (is_another(writer))
        fprintf(stderr,
                "afflate: note: afflate %s stored this run; from tick %" PRIu64
                " it goes on under the numerics of " AFF_VERSION
                ", so its digests may differ from those that %s would give%s",
                writer->name, job->first_tick, writer->name, job->kept.size ? ". It" : "\n");
    else if (job->kept.size)
        fprintf(stderr, "afflate: note: afflate %s began this run, so it", job->history.first_release.name);
    if (job->kept.size)
        fprintf(stderr, " keeps its stored values in place of the defaults: %.*s\n", (int)job->kept.size,
                job->kept.bytes);
}

/* A snapshot that cannot be read says nothing, and a checkpoint has been loaded already. */
static aff_status match_numerics(aff_job *job, const char *path, aff_error *error) {
    AFF_SCOPED(aff_snapshot_close) aff_snapshot file = {0};
    if (aff_snapshot_open(&file, path, NULL) == AFF_OK && !is_another(&file.release))
        AFF_TRY(check_same_sleef(&file, &job->settings, error));
    print_note(job, &file.release);
    if (!*job->history.first_release.name)
        job->history.first_release = file.release;
    return AFF_OK;
}

aff_status aff_earlier_match_numerics(aff_job *job, const char *path, aff_error *error) {
    return AFF_ON_FIRST_RANK(job->ranks, match_numerics(job, path, error), error);
}
