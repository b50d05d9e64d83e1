#include "run/event_files.h"

#include "core/files.h"
#include "core/text.h"
#include "run/logs.h"
#include "run/trips.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool aff_is_event_table(const char *path, bool is_trips) {
    const char *suffix = strrchr(path, '.');
    if (!suffix || strcmp(suffix, ".csv") != 0 || !aff_is_plain_file(path))
        return false;
    char line[sizeof AFF_TRIPS_HEADER "\n"];
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    const bool has_line = fgets(line, sizeof line, file);
    fclose(file);
    if (!has_line)
        return false;
    const char *rest = aff_after(line, is_trips                        ? AFF_TRIPS_HEADER
                                       : aff_after(line, "tick,time,") ? "tick,time,id"
                                                                       : "tick,id");
    return rest && (*rest == '\n' || (*rest == ',' && !is_trips));
}

aff_status aff_event_table_check_room(const char *path, bool is_trips, aff_error *error) {
    struct stat about;
    /* A kill may leave one empty. */
    if (stat(path, &about) != 0 || (about.st_size == 0 && S_ISREG(about.st_mode)) ||
        aff_is_event_table(path, is_trips))
        return AFF_OK;
    return aff_fail(error, AFF_BAD_INPUT, "%s is not as a run wrote it, but a log goes there; move it away",
                    path);
}

bool aff_leads_to_table(const char *path, const char *table) {
    struct stat about;
    return lstat(table, &about) == 0 && !S_ISLNK(about.st_mode) && aff_is_same_file(path, table);
}

/* Takes the path, which is NULL if memory was short. */
static bool add_if_ours(aff_event_files *files, char *path, bool is_trips) {
    const bool has_path = path;
    if (path && files->count < (int)AFF_COUNT_OF(files->paths) && aff_is_event_table(path, is_trips))
        files->paths[files->count++] = path;
    else
        free(path);
    return has_path;
}

/* Users keep copies of logs in logs/, so only those that run.json names are the run's. */
aff_status aff_event_files_find(aff_event_files *files, const aff_folder *folder, aff_error *error) {
    bool has_room = add_if_ours(files, strdup(folder->paths[AFF_FILE_TRIPS]), true);
    json_t *summary = json_load_file(folder->paths[AFF_FILE_SUMMARY], 0, NULL);
    json_t *sections = json_object_get(summary, "settings");
    for (void *at = json_object_iter(sections); at; at = json_object_iter_next(sections, at)) {
        const char *name = aff_after(json_object_iter_key(at), "log.");
        if (name && !strchr(name, '/'))
            has_room &= add_if_ours(files, aff_log_path(folder, name), false);
    }
    json_decref(summary);
    return has_room ? AFF_OK : aff_out_of_memory(error, "a path");
}

aff_status aff_event_files_remove(const aff_event_files *files, aff_error *error) {
    for (int i = 0; i < files->count; i++)
        AFF_TRY(aff_file_remove(files->paths[i], error));
    return AFF_OK;
}

void aff_event_files_free(aff_event_files *files) {
    while (files->count > 0)
        free(files->paths[--files->count]);
}
