#include "run/guard.h"

#include "run/event_files.h"
#include "store/reader.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A run that logs no trips leaves that name to its user, so there the content decides. */
static bool has_run_name(const aff_folder *folder, const char *path) {
    for (aff_file file = 0; file < AFF_FILE_LOGS; file++)
        if (strcmp(aff_file_name(path), aff_file_name(folder->paths[file])) == 0)
            return file != AFF_FILE_TRIPS || aff_is_event_table(path, true);
    return false;
}

static aff_status refuse(const char *path, const char *what, aff_error *error) {
    return aff_fail(error, AFF_BAD_INPUT, "%s is %s, and would be overwritten: name another file", path,
                    what);
}

/* `place` is the path itself, or where its links lead. */
static aff_status guard_place(const char *path, const char *place, aff_error *error) {
    char *copy = strdup(place);
    if (!copy)
        return aff_out_of_memory(error, "a path");
    char *parent = dirname(copy);
    const bool is_log = strcmp(aff_file_name(parent), "logs") == 0 && aff_is_event_table(place, false);
    aff_folder folder;
    aff_status status = aff_folder_init(&folder, is_log ? dirname(parent) : parent, 0, error);
    if (status == AFF_OK && aff_folder_is_begun(&folder) && (is_log || has_run_name(&folder, place)))
        status = access(path, F_OK) == 0
                     ? refuse(path, "a result of a run", error)
                     : aff_fail(error, AFF_BAD_INPUT,
                                "%s: a run keeps that name for a file of its own, so name another", path);
    if (status == AFF_OK && strcmp(aff_file_name(place), AFF_SWEEP_SUMMARY) == 0 &&
        aff_folder_holds_sweep(parent))
        status = refuse(path, "the summary of a sweep", error);
    aff_folder_free(&folder);
    free(copy);
    return status;
}

aff_status aff_guard_output(const char *path, const char *const *inputs, size_t count, aff_error *error) {
    AFF_TRY(guard_place(path, path, error));
    if (!aff_is_plain_file(path))
        return AFF_OK;
    for (size_t i = 0; i < count; i++)
        if (aff_is_same_file(inputs[i], path))
            return refuse(path, "the input", error);
    /* Snapshots, checkpoints and tracks may have been moved anywhere. */
    if (aff_is_hdf5_file(path))
        return refuse(path, "a result of a run", error);
    char *target = realpath(path, NULL);
    aff_status status =
        target ? guard_place(path, target, error) : aff_fail(error, AFF_FAILED, "cannot follow %s: %m", path);
    free(target);
    return status;
}

aff_status aff_guard_selection(const char *path, const aff_selection_file *file, aff_error *error) {
    AFF_TRY(aff_guard_output(path, NULL, 0, error));
    if (file->has_other_columns)
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s is a table, and saving a selection there would lose every column but id: copy "
                        "its ids to a file of their own, and edit that",
                        path);
    return AFF_OK;
}
