#include "run/summary.h"

#include "config/config.h"
#include "core/files.h"
#include "domain/memory.h"

#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT = 1 };
/* Disk held back beyond the file's own size, for a last version that carries an error. */
enum { RESERVE_BYTES = 8192 };

const char *const aff_job_status_names[] = {[AFF_JOB_RUNNING] = "running",
                                            [AFF_JOB_DONE] = "done",
                                            [AFF_JOB_STOPPED] = "stopped",
                                            [AFF_JOB_FAILED] = "failed"};

/* Indexes of the figures, which begin with the seconds of each phase. */
enum { MESSAGES = AFF_PHASES, BYTES, PEAK_MEMORY, PRIVATE_MEMORY, FIGURES };

typedef struct measurements {
    double least[FIGURES], total[FIGURES], most[FIGURES];
    int ranks;
    bool has_state; /* false after a failure, when the afflates may be part-way through a tick */
    uint64_t digest;
    double imbalance;
} measurements;

static measurements measure(const aff_job *job, bool has_state) {
    const aff_sim *sim = job->sim;
    double own[FIGURES], ticks = (double)AFF_MAX(sim->counters.tick - job->first_tick, 1);
    memcpy(own, sim->seconds, sizeof sim->seconds);
    own[MESSAGES] = (double)sim->tick_traffic.messages / ticks;
    own[BYTES] = (double)sim->tick_traffic.bytes / ticks;
    measurements measured = {.ranks = job->ranks->size, .has_state = has_state};
    if (has_state) {
        measured.digest = aff_domain_digest(sim->domain);
        measured.imbalance = aff_domain_imbalance(sim->domain);
    }
    own[PEAK_MEMORY] = (double)aff_memory_peak();
    own[PRIVATE_MEMORY] = (double)aff_memory_private();
    MPI_Reduce(own, measured.least, FIGURES, MPI_DOUBLE, MPI_MIN, 0, job->ranks->comm);
    MPI_Reduce(own, measured.total, FIGURES, MPI_DOUBLE, MPI_SUM, 0, job->ranks->comm);
    MPI_Reduce(own, measured.most, FIGURES, MPI_DOUBLE, MPI_MAX, 0, job->ranks->comm);
    return measured;
}

static json_t *spread(const measurements *measured, int figure) {
    return json_pack("{sf sf sf}", "least", measured->least[figure], "mean",
                     measured->total[figure] / measured->ranks, "most", measured->most[figure]);
}

static json_t *phase_seconds(const measurements *measured) {
    json_t *phases = json_object();
    for (int phase = 0; phase < AFF_PHASES; phase++)
        json_object_set_new(phases, aff_phase_names[phase], spread(measured, phase));
    return phases;
}

static json_t *count(uint64_t value) {
    return json_integer((json_int_t)value);
}

static json_t *memory(const measurements *measured, int figure) {
    return json_pack("{so so}", "most", count((uint64_t)measured->most[figure]), "total",
                     count((uint64_t)measured->total[figure]));
}

json_t *aff_text_or_null(const char *text) {
    json_t *string = json_string(text);
    return string ? string : json_null();
}

static json_t *describe_binding(const aff_placement *placement) {
    return json_pack("{sb si sb}", "bound", placement->is_bound, "cores", placement->least_cpus, "shared",
                     placement->is_crowded);
}

static json_t *finished_tick(const aff_job *job, aff_job_status status) {
    if (status == AFF_JOB_DONE)
        return count(job->sim->counters.tick);
    return job->history.has_finished ? count(job->history.finished_tick) : json_null();
}

static json_t *ended_by(const aff_job *job, aff_job_status status) {
    if (status != AFF_JOB_DONE)
        return json_null();
    return json_string(aff_globals_are_finished(job->sim->globals) ? "finished" : "run.ticks");
}

static uint64_t stats_since(const aff_job *job) {
    aff_schedule before = job->history.stats, now = job->settings.output.stats;
    bool is_same = job->history.is_known && before.when == now.when && before.every == now.every;
    return is_same ? AFF_MIN(job->history.stats_since, job->first_tick) : job->first_tick;
}

static const char *first_version(const aff_job *job) {
    return *job->history.first_release.name ? job->history.first_release.name : AFF_VERSION;
}

static json_t *describe(const aff_job *job, const measurements *measured, aff_job_status status,
                        const char *failure) {
    const aff_sim *sim = job->sim;
    char *configuration = aff_config_to_text(&job->settings);
    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        {"format", json_integer(FORMAT)},
        {"status", json_string(aff_job_status_names[status])},
        {"error", aff_text_or_null(failure)},
        {"ended_by", ended_by(job, status)},
        {"tick", count(sim->counters.tick)},
        {"time", json_real((double)sim->counters.tick * job->settings.units.dt)},
        {"digest", measured->has_state ? json_sprintf("%016" PRIx64, measured->digest) : json_null()},
        {"afflates", count(sim->counters.afflates)},
        {"first_tick", count(job->first_tick)},
        {"checkpoint", job->checkpoint == AFF_NO_CHECKPOINT ? json_null() : count(job->checkpoint)},
        {"finished_tick", finished_tick(job, status)},
        {"stats_since", count(stats_since(job))},
        {"version", json_string(AFF_VERSION)},
        {"first_version", aff_text_or_null(first_version(job))},
        {"ranks", json_integer(job->ranks->size)},
        {"nodes", json_integer(job->placement.nodes)},
        {"threads", json_integer(job->placement.most_threads)},
        {"binding", describe_binding(&job->placement)},
        {"tile_regions", json_integer(sim->domain->grid.tile_regions)},
        {"vector_path", json_string(aff_path_name(sim->domain->path))},
        {"wall_seconds", json_real(omp_get_wtime() - job->request->started)},
        {"afflate_ticks_per_second",
         json_real(job->tick_seconds > 0 ? job->afflate_ticks / job->tick_seconds : 0)},
        {"seconds", phase_seconds(measured)},
        {"peak_memory", memory(measured, PEAK_MEMORY)},
        {"private_memory", memory(measured, PRIVATE_MEMORY)},
        {"traffic", json_pack("{so so si}", "messages_per_tick", spread(measured, MESSAGES), "bytes_per_tick",
                              spread(measured, BYTES), "match_rounds", sim->most_rounds)},
        {"imbalance", measured->has_state ? json_real(measured->imbalance) : json_null()},
        {"timed_write",
         json_pack("{sf sf}", "bytes", job->walltime.known.bytes, "seconds", job->walltime.known.seconds)},
        {"settings", aff_config_to_json(&job->settings)},
        {"configuration", aff_text_or_null(configuration)},
    };
    free(configuration);
    json_t *summary = json_object();
    bool is_whole = true;
    for (size_t i = 0; i < AFF_COUNT_OF(fields); i++)
        is_whole &= json_object_set_new(summary, fields[i].key, fields[i].value) == 0;
    if (is_whole)
        return summary;
    json_decref(summary);
    return NULL;
}

aff_status aff_summary_save(const aff_folder *folder, json_t *summary, aff_job_status status,
                            aff_error *error) {
    char *text = json_dumps(summary, JSON_INDENT(2));
    json_decref(summary);
    if (!text)
        return aff_out_of_memory(error, folder->paths[AFF_FILE_SUMMARY]);
    size_t length = strlen(text);
    text[length++] = '\n';
    aff_folder_reserve(folder, 0);
    aff_status saved =
        aff_file_replace(folder->paths[AFF_FILE_SUMMARY], folder->paths[AFF_FILE_PARTIAL_SUMMARY], text,
                         length, status != AFF_JOB_RUNNING || !folder->is_unsynced, error);
    free(text);
    if (status == AFF_JOB_RUNNING)
        aff_folder_reserve(folder, length + RESERVE_BYTES);
    else
        aff_path_sync(folder->directory);
    return saved;
}

aff_status aff_summary_write(const aff_job *job, aff_job_status status, const char *failure,
                             aff_error *error) {
    measurements measured = measure(job, status != AFF_JOB_FAILED);
    return AFF_ON_FIRST_RANK(
        job->ranks, aff_summary_save(&job->folder, describe(job, &measured, status, failure), status, error),
        error);
}

void aff_summary_mark_failed(const aff_folder *folder, const char *failure) {
    json_t *summary = json_load_file(folder->paths[AFF_FILE_SUMMARY], 0, NULL);
    json_object_update_new(summary, json_pack("{ss so sn}", "status", aff_job_status_names[AFF_JOB_FAILED],
                                              "error", aff_text_or_null(failure), "digest"));
    aff_summary_save(folder, summary, AFF_JOB_FAILED, NULL);
}

/* False if it cannot be read. The checkpoint's own copy of the settings is checked when it loads. */
static bool read_schedule(const char *configuration, aff_schedule *stats) {
    AFF_SCOPED(aff_config_free) aff_settings earlier = {0};
    const bool is_read = aff_config_parse_stored("run.json", configuration, &earlier, NULL) == AFF_OK;
    *stats = earlier.output.stats;
    return is_read;
}

static void read_progress(const json_t *summary, const char *status_name, aff_history *history) {
    const json_t *finished = json_object_get(summary, "finished_tick");
    history->is_known = true;
    history->is_done = strcmp(status_name, aff_job_status_names[AFF_JOB_DONE]) == 0;
    const char *reason = json_string_value(json_object_get(summary, "ended_by"));
    history->met_finished = history->is_done && reason && strcmp(reason, "finished") == 0;
    history->has_finished = history->is_done || json_is_integer(finished);
    history->finished_tick = history->is_done ? history->tick : (uint64_t)json_integer_value(finished);
    history->stats_since = (uint64_t)json_integer_value(json_object_get(summary, "stats_since"));
}

aff_status aff_summary_read(const char *path, aff_history *history, aff_buffer *configuration,
                            aff_error *error) {
    *history = (aff_history){.checkpoint = AFF_NO_CHECKPOINT};
    json_t *summary = json_load_file(path, 0, NULL), *checkpoint, *stored;
    const char *status_name, *version = "", *first_version = NULL;
    json_int_t tick;
    aff_write_time write;
    aff_status status = AFF_OK;
    if (json_unpack(summary, "{ss sI so s{sF sF} so s?s s?s}", "status", &status_name, "tick", &tick,
                    "checkpoint", &checkpoint, "timed_write", "bytes", &write.bytes, "seconds",
                    &write.seconds, "configuration", &stored, "version", &version, "first_version",
                    &first_version) == 0) {
        history->tick = (uint64_t)tick;
        history->write = write;
        if (json_is_integer(checkpoint))
            history->checkpoint = (uint64_t)json_integer_value(checkpoint);
        snprintf(history->first_release.name, sizeof history->first_release.name, "%s",
                 first_version ? first_version : version);
        snprintf(history->last_release.name, sizeof history->last_release.name, "%s", version);
        const char *text = json_string_value(stored);
        if (text && read_schedule(text, &history->stats)) {
            read_progress(summary, status_name, history);
            if (!aff_buffer_append(configuration, text, strlen(text) + 1))
                status = aff_out_of_memory(error, "run.json");
        }
    }
    json_decref(summary);
    return status;
}
