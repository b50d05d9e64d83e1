/* Small steps on files, each of which turns errno into a message that names the file. No MPI. */
#ifndef AFF_CORE_FILES_H
#define AFF_CORE_FILES_H

#include "core/error.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/** Sets "cannot VERB PATH: cause" from errno, and yields AFF_FAILED. */
#define aff_file_failure(error, verb, path) aff_fail((error), AFF_FAILED, "cannot %s %s: %m", (verb), (path))

/** One that had to be cut short is still longer than any system takes, so it fails where it is used. */
typedef struct aff_file_path {
    char text[PATH_MAX + 1];
} aff_file_path;

/** As printf would make it. */
aff_file_path aff_path_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/** The same as a new string, of any length. */
aff_status aff_path_format(char **path, aff_error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/** The same for a name in a folder, which may end in a slash. */
aff_status aff_path_join(char **path, const char *folder, const char *name, aff_error *error);

/** What follows the last slash. */
const char *aff_file_name(const char *path);

/** Whether both lead to one file, through any links. `one` may be NULL. */
bool aff_is_same_file(const char *one, const char *other);

/** Whether the path leads to a file that is no folder, pipe or device. */
bool aff_is_plain_file(const char *path);

/** Refuses, as bad input, a path that is not a file that we may read. */
aff_status aff_check_readable(const char *path, aff_error *error);

/** False, with errno set, unless every byte was written. */
bool aff_file_write(int descriptor, const char *bytes, size_t size);

/** Writes the bytes under `temporary_path`, with `syncs` puts them on disk, then renames them to `path`. */
aff_status aff_file_replace(const char *path, const char *temporary_path, const char *bytes, size_t size,
                            bool syncs, aff_error *error);

/** A file that is not there is no fault. */
aff_status aff_file_remove(const char *path, aff_error *error);

/** The same, by way of `temporary_path`, so that nothing is removed once that one's folder has gone. */
aff_status aff_file_remove_through(const char *path, const char *temporary_path, aff_error *error);

/** Removes a file, or a folder of files, as far as it can. `parent` is as for unlinkat. Follows no link. */
void aff_remove_with_files(int parent, const char *name);

/** Makes a folder and those above it, where they are missing. */
aff_status aff_directory_make(const char *path, aff_error *error);

/** Puts a file, or a folder's list of names, on disk, where the file system can. */
void aff_path_sync(const char *path);

#endif
