#include "run/sweep_summary.h"

#include "core/files.h"
#include "core/text.h"
#include "run/run.h"

#include <dirent.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FORMAT = 1 };

static json_t *varied_keys(const aff_sweep_runs *runs) {
    json_t *keys = json_array();
    for (int i = 0; i < runs->varied_count; i++)
        json_array_append_new(keys, json_string(runs->varied[i].key));
    return keys;
}

/* The keys name the folders, so other keys would start a second sweep among the runs of the first. */
static aff_status check_same_keys(const aff_folder *folder, const json_t *summary, const aff_sweep_runs *runs,
                                  aff_error *error) {
    json_auto_t *now = varied_keys(runs);
    const json_t *before = json_object_get(summary, "varied");
    AFF_SCOPED(aff_free_text)
    char *listed = before && !json_equal(before, now) ? json_dumps(before, 0) : NULL;
    if (!listed)
        return AFF_OK;
    return aff_fail(error, AFF_BAD_INPUT,
                    "cannot resume: the sweep in %s varies %s; vary the same keys, or choose another --out",
                    folder->directory, listed);
}

static aff_status check_holds_no_run(const char *directory, aff_error *error) {
    AFF_SCOPED(aff_folder_free) aff_folder as_run = {0};
    AFF_TRY(aff_folder_init(&as_run, directory, 0, error));
    if (aff_folder_is_begun(&as_run))
        return aff_fail(error, AFF_BAD_INPUT, "%s holds a single run; choose another --out", directory);
    return AFF_OK;
}

static uint64_t seeds_of(const json_t *object) {
    return (uint64_t)json_integer_value(json_object_get(object, "seeds"));
}

/* Takes each out of `earlier`, unless it had more seeds there. */
static aff_status add_combinations(aff_sweep_record *record, const aff_sweep_runs *runs, json_t *earlier,
                                   aff_error *error) {
    const uint64_t seeds = runs->varied[runs->varied_count - 1].values.size ? 0 : aff_sweep_runs_seeds(runs);
    for (uint64_t index = 0; index < runs->combinations; index++) {
        AFF_SCOPED(aff_sweep_run_free) aff_sweep_run run = {0};
        AFF_TRY(aff_sweep_run_make(&run, runs, &(aff_input){0}, index, error));
        if (seeds_of(json_object_get(earlier, run.name)) > seeds)
            continue;
        json_object_del(earlier, run.name);
        json_t *settings = json_array();
        for (int i = 0; i < runs->varied_count - (seeds > 0); i++)
            json_array_append_new(settings, json_string(run.settings[i]));
        json_object_set_new(record->combinations, run.name,
                            json_pack("{so sI}", "settings", settings, "seeds", (json_int_t)seeds));
    }
    return AFF_OK;
}

static aff_status merge_combinations(aff_sweep_record *record, const aff_sweep_runs *runs, json_t *before,
                                     aff_buffer *earlier, aff_error *error) {
    record->combinations = json_object();
    json_object_update(record->combinations, before);
    AFF_TRY(add_combinations(record, runs, before, error));
    json_t *left = json_array();
    for (void *at = json_object_iter(before); at; at = json_object_iter_next(before, at))
        json_array_append(left, json_object_iter_value(at));
    char *text = json_dumps(left, JSON_COMPACT);
    const bool has_room = text && aff_buffer_append_text(earlier, text);
    free(text);
    json_decref(left);
    return has_room ? AFF_OK : aff_out_of_memory(error, "the list of combinations");
}

aff_status aff_sweep_combination_read(const json_t *combination, aff_sweep_runs *runs, aff_error *error) {
    const json_t *settings = json_object_get(combination, "settings");
    for (size_t i = 0; json_is_string(json_array_get(settings, i)); i++)
        AFF_TRY(aff_sweep_runs_vary(runs, json_string_value(json_array_get(settings, i)), error));
    if (seeds_of(combination) > 0)
        AFF_TRY(aff_sweep_runs_add_seeds(runs, seeds_of(combination), error));
    return aff_sweep_runs_settle(runs, &(aff_input){0}, error);
}

static void count_other_runs(aff_sweep_record *record, const char *path, const aff_sweep_runs *runs) {
    DIR *directory = opendir(path);
    if (!directory)
        return;
    json_t *names = json_object();
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (strchr(entry->d_name, '='))
            json_object_set_new(names, entry->d_name, json_null());
    closedir(directory);
    for (uint64_t index = 0; index < runs->count && json_object_size(names) > 0; index++) {
        AFF_SCOPED(aff_sweep_run_free) aff_sweep_run run = {0};
        if (aff_sweep_run_make(&run, runs, &(aff_input){0}, index, NULL) == AFF_OK)
            json_object_del(names, run.name);
    }
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
        const aff_file_path inner = aff_path_of("%s/%s", path, json_object_iter_key(at));
        AFF_SCOPED(aff_folder_free) aff_folder run = {0};
        if (aff_folder_init(&run, inner.text, 0, NULL) == AFF_OK &&
            access(run.paths[AFF_FILE_SUMMARY], F_OK) == 0) {
            record->other_runs++;
            record->others_done += aff_run_is_done(inner.text, NULL);
        }
    }
    json_decref(names);
}

aff_status aff_sweep_folder_check(aff_folder *folder, const aff_sweep_request *request,
                                  aff_sweep_record *record, aff_buffer *earlier, aff_error *error) {
    const aff_sweep_runs *runs = &request->runs;
    AFF_TRY(aff_folder_lock(folder, error));
    AFF_TRY(check_holds_no_run(folder->directory, error));
    if (request->common.reuse != AFF_REUSE_RESUME && access(folder->paths[AFF_FILE_SUMMARY], F_OK) == 0)
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s already holds a sweep; give --resume to continue it, or another --out",
                        folder->directory);
    count_other_runs(record, folder->directory, runs);
    json_auto_t *summary = json_load_file(folder->paths[AFF_FILE_SUMMARY], 0, NULL);
    record->seeds = AFF_MAX(seeds_of(summary), aff_sweep_runs_seeds(runs));
    AFF_TRY(check_same_keys(folder, summary, runs, error));
    return merge_combinations(record, runs, json_object_get(summary, "combinations"), earlier, error);
}

aff_status aff_sweep_summary_write(const aff_folder *folder, const aff_sweep_request *request,
                                   const aff_sweep_record *record, aff_job_status status, uint64_t done,
                                   json_t *failures, aff_error *error) {
    const uint64_t runs = request->runs.count + record->other_runs, all_done = done + record->others_done;
    json_t *summary = json_pack("{si ss ss so sI sI so sO? sf sO}", "format", FORMAT, "version", AFF_VERSION,
                                "status", aff_job_status_names[status], "varied", varied_keys(&request->runs),
                                "seeds", (json_int_t)record->seeds, "runs", (json_int_t)runs, "done",
                                failures ? json_integer((json_int_t)all_done) : json_null(), "failures",
                                failures, "wall_seconds", omp_get_wtime() - request->common.launched,
                                "combinations", record->combinations);
    return aff_summary_save(folder, summary, status, error);
}
