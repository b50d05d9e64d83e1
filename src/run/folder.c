#include "run/folder.h"

#include "core/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORK_PREFIX ".partial-"
enum { WORK_DIGITS = 16 };

static const char *const file_names[AFF_FILE_WORK] = {
    [AFF_FILE_SUMMARY] = "run.json",
    [AFF_FILE_STATS] = "stats.csv",
    [AFF_FILE_POPULATIONS] = "populations.csv",
    [AFF_FILE_SIDECAR] = "snapshots.xmf",
    [AFF_FILE_TRACKS] = "tracks.h5",
    [AFF_FILE_LOCK] = ".lock",
    [AFF_FILE_TRACK_PARTS] = "tracks.parts",
    [AFF_FILE_TRACED] = "traced.sel",
    [AFF_FILE_TRIPS] = "trips.csv",
    [AFF_FILE_SNAPSHOTS] = "snapshots",
    [AFF_FILE_CHECKPOINTS] = "checkpoints",
    [AFF_FILE_LOGS] = "logs",
};

/* openPMD readers open all that is in snapshots/, so no work folder goes there. */
static const struct partial_file {
    aff_file file, parent;
    const char *name;
} partial_files[] = {
    {AFF_FILE_PARTIAL_SUMMARY, AFF_FILE_WORK, "summary"},
    {AFF_FILE_PARTIAL_SIDECAR, AFF_FILE_WORK, "sidecar"},
    {AFF_FILE_PARTIAL_TRACKS, AFF_FILE_WORK, "tracks"},
    {AFF_FILE_PARTIAL_SNAPSHOT, AFF_FILE_WORK, "snapshot"},
    {AFF_FILE_PARTIAL_CHECKPOINT, AFF_FILE_CHECKPOINT_WORK, "checkpoint"},
};

static const char *const kind_prefixes[] = {[AFF_SNAPSHOTS] = "snapshot_", [AFF_CHECKPOINTS] = "checkpoint_"};
#define NUMBERED_NAME "%s%06" PRIu64 ".h5"

static const char *directory_of(const aff_folder *folder, aff_file_kind kind) {
    return folder->paths[AFF_FILE_SNAPSHOTS + kind];
}

aff_status aff_folder_init(aff_folder *folder, const char *directory, uint64_t job_number, aff_error *error) {
    *folder = (aff_folder){.directory = directory, .lock = -1};
    char **paths = folder->paths;
    for (int file = 0; file < AFF_FILE_WORK; file++)
        AFF_TRY(aff_path_join(&paths[file], directory, file_names[file], error));
    char work[sizeof WORK_PREFIX + WORK_DIGITS];
    snprintf(work, sizeof work, WORK_PREFIX "%0*" PRIx64, WORK_DIGITS, job_number);
    AFF_TRY(aff_path_join(&paths[AFF_FILE_WORK], directory, work, error));
    AFF_TRY(
        aff_path_format(&paths[AFF_FILE_CHECKPOINT_WORK], error, "%s/%s", paths[AFF_FILE_CHECKPOINTS], work));
    for (size_t i = 0; i < AFF_COUNT_OF(partial_files); i++) {
        const struct partial_file *partial = &partial_files[i];
        AFF_TRY(
            aff_path_format(&paths[partial->file], error, "%s/%s", paths[partial->parent], partial->name));
    }
    return AFF_OK;
}

static aff_status name_file(aff_folder *folder, aff_file file, const char *name, aff_error *error) {
    free(folder->paths[file]);
    return aff_path_join(&folder->paths[file], folder->directory, name, error);
}

aff_status aff_folder_init_sweep(aff_folder *folder, const char *directory, uint64_t job_number,
                                 aff_error *error) {
    AFF_TRY(aff_folder_init(folder, directory, job_number, error));
    folder->is_sweep = true;
    AFF_TRY(name_file(folder, AFF_FILE_SUMMARY, AFF_SWEEP_SUMMARY, error));
    return name_file(folder, AFF_FILE_LOCK, ".sweep-lock", error);
}

void aff_folder_free(aff_folder *folder) {
    if (folder->directory && folder->lock >= 0) {
        aff_folder_remove_work(folder);
        close(folder->lock);
    }
    for (int file = 0; file < AFF_FILES; file++)
        free(folder->paths[file]);
    *folder = (aff_folder){0};
}

aff_file_path aff_folder_numbered(const aff_folder *folder, aff_file_kind kind, uint64_t tick) {
    return aff_path_of("%s/" NUMBERED_NAME, directory_of(folder, kind), kind_prefixes[kind], tick);
}

/* Only a name that we would write ourselves counts, so a user's snapshot_000100_best.h5 is left alone. */
static bool is_numbered(const char *name, aff_file_kind kind, uint64_t *tick) {
    char ours[sizeof "checkpoint_18446744073709551615.h5"];
    *tick = strtoull(name + strcspn(name, "0123456789"), NULL, 10);
    snprintf(ours, sizeof ours, NUMBERED_NAME, kind_prefixes[kind], *tick);
    return strcmp(name, ours) == 0;
}

static int compare_ticks(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

aff_status aff_folder_list(const aff_folder *folder, aff_file_kind kind, aff_buffer *ticks,
                           aff_error *error) {
    const char *path = directory_of(folder, kind);
    DIR *directory = opendir(path);
    if (!directory)
        return errno == ENOENT ? AFF_OK
                               : aff_fail(error, AFF_BAD_INPUT, "cannot read the folder %s: %m", path);
    bool has_room = true;
    uint64_t tick;
    for (const struct dirent *entry; has_room && (entry = readdir(directory));)
        if (is_numbered(entry->d_name, kind, &tick))
            has_room = aff_buffer_append(ticks, &tick, sizeof tick);
    closedir(directory);
    if (ticks->size > 0)
        qsort(ticks->bytes, ticks->size / sizeof tick, sizeof tick, compare_ticks);
    return has_room ? AFF_OK : aff_out_of_memory(error, "a list of files");
}

aff_status aff_folder_holds_results(const aff_folder *folder, bool *holds, aff_error *error) {
    aff_buffer ticks = {0};
    aff_status status = aff_folder_list(folder, AFF_SNAPSHOTS, &ticks, error);
    if (status == AFF_OK && ticks.size == 0)
        status = aff_folder_list(folder, AFF_CHECKPOINTS, &ticks, error);
    *holds = ticks.size > 0;
    aff_buffer_free(&ticks);
    for (int file = 0; file < AFF_FILE_LOCK; file++)
        *holds |= access(folder->paths[file], F_OK) == 0;
    return status;
}

bool aff_folder_is_begun(const aff_folder *folder) {
    return access(folder->paths[AFF_FILE_SUMMARY], F_OK) == 0 ||
           access(folder->paths[AFF_FILE_LOCK], F_OK) == 0;
}

bool aff_folder_holds_sweep(const char *directory) {
    AFF_SCOPED(aff_folder_free) aff_folder sweep = {0};
    return aff_folder_init_sweep(&sweep, directory, 0, NULL) == AFF_OK && aff_folder_is_begun(&sweep);
}

aff_file aff_folder_find(const aff_folder *folder, const char *path) {
    char *parent = realpath(path, NULL);
    if (!parent)
        return AFF_FILES;
    char *name = strrchr(parent, '/');
    *name++ = '\0';
    aff_file found = AFF_FILES;
    uint64_t tick;
    for (aff_file file = 0; file < AFF_FILE_SNAPSHOTS; file++)
        if (strcmp(name, file_names[file]) == 0 && aff_is_same_file(parent, folder->directory))
            found = file;
    for (aff_file_kind kind = AFF_SNAPSHOTS; kind <= AFF_CHECKPOINTS; kind++)
        if (is_numbered(name, kind, &tick) && aff_is_same_file(parent, directory_of(folder, kind)))
            found = (aff_file)(AFF_FILE_SNAPSHOTS + kind);
    free(parent);
    return found;
}

static aff_status refuse_busy(const aff_folder *folder, aff_error *error) {
    return aff_fail(error, AFF_BAD_INPUT, "%s is in use by another job; wait for it, or choose another --out",
                    folder->directory);
}

static aff_status refuse_unwritable(const aff_folder *folder, aff_error *error) {
    return aff_fail(error, AFF_BAD_INPUT, "cannot write in the folder %s: %m", folder->directory);
}

/*
 * The kernel drops the lock when its holder dies, so none goes stale, and network file systems honour fcntl
 * locks between nodes. The file is never removed, or two jobs could each lock a file of their own.
 */
static aff_status take_lock(const aff_folder *folder, aff_error *error) {
    struct flock whole_file = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (fcntl(folder->lock, F_SETLK, &whole_file) == 0)
        return AFF_OK;
    if (errno == EAGAIN || errno == EACCES)
        return refuse_busy(folder, error);
    fprintf(stderr, "afflate: warning: cannot lock %s (%s), so nothing keeps a second job out of it\n",
            folder->directory, strerror(errno));
    return AFF_OK;
}

aff_status aff_folder_lock(aff_folder *folder, aff_error *error) {
    folder->lock = open(folder->paths[AFF_FILE_LOCK], O_RDWR | O_CLOEXEC);
    if (folder->lock >= 0)
        return take_lock(folder, error);
    return errno == ENOENT ? AFF_OK : refuse_unwritable(folder, error);
}

static aff_status create_lock(aff_folder *folder, aff_error *error) {
    if (aff_directory_make(folder->directory, error) != AFF_OK)
        return aff_fail(error, AFF_BAD_INPUT, "%s", aff_error_message(error));
    /* There was no lock when we looked at the folder, so one now means that another job came since. */
    folder->lock = open(folder->paths[AFF_FILE_LOCK], O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (folder->lock >= 0)
        return take_lock(folder, error);
    return errno == EEXIST ? refuse_busy(folder, error) : refuse_unwritable(folder, error);
}

static bool is_leftover(const char *name) {
    return strncmp(name, WORK_PREFIX, strlen(WORK_PREFIX)) == 0 &&
           strspn(name + strlen(WORK_PREFIX), "0123456789abcdef") == WORK_DIGITS;
}

/* Where locks do not work, this also stops a job that is still running here. */
static void remove_leftovers(const char *path) {
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (is_leftover(entry->d_name))
            aff_remove_with_files(dirfd(directory), entry->d_name);
    closedir(directory);
}

void aff_folder_tidy(const aff_folder *folder) {
    remove_leftovers(folder->directory);
    remove_leftovers(folder->paths[AFF_FILE_CHECKPOINTS]);
}

aff_status aff_folder_claim(aff_folder *folder, aff_error *error) {
    if (folder->lock < 0)
        AFF_TRY(create_lock(folder, error));
    if (access(folder->directory, W_OK) != 0)
        return refuse_unwritable(folder, error);
    for (aff_file_kind kind = AFF_SNAPSHOTS; kind <= AFF_CHECKPOINTS && !folder->is_sweep; kind++) {
        const char *path = directory_of(folder, kind);
        AFF_TRY(aff_directory_make(path, error));
        if (access(path, W_OK) != 0)
            return aff_fail(error, AFF_BAD_INPUT, "cannot write in the folder %s: %m", path);
    }
    aff_folder_tidy(folder);
    if (mkdir(folder->paths[AFF_FILE_WORK], 0777) != 0 ||
        (!folder->is_sweep && mkdir(folder->paths[AFF_FILE_CHECKPOINT_WORK], 0777) != 0))
        return aff_file_failure(error, "write in the folder", folder->directory);
    return AFF_OK;
}

static bool is_gone(const char *path) {
    return access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR || errno == ESTALE);
}

bool aff_folder_is_ours(const aff_folder *folder) {
    return !is_gone(folder->paths[AFF_FILE_WORK]) &&
           (folder->is_sweep || !is_gone(folder->paths[AFF_FILE_CHECKPOINT_WORK]));
}

aff_status aff_folder_check_ours(const aff_folder *folder, aff_error *error) {
    if (aff_folder_is_ours(folder))
        return AFF_OK;
    return aff_fail(error, AFF_FAILED,
                    "%s was removed, moved or taken by another job while this one ran, so this one stops",
                    is_gone(folder->paths[AFF_FILE_WORK]) ? folder->directory
                                                          : folder->paths[AFF_FILE_CHECKPOINTS]);
}

void aff_folder_remove_work(const aff_folder *folder) {
    aff_remove_with_files(AT_FDCWD, folder->paths[AFF_FILE_WORK]);
    aff_remove_with_files(AT_FDCWD, folder->paths[AFF_FILE_CHECKPOINT_WORK]);
}

void aff_folder_reserve(const aff_folder *folder, size_t bytes) {
    /* Without the reserve, run.json may keep an old status on a full disk; that is no reason to stop. */
    if (ftruncate(folder->lock, 0) == 0 && bytes > 0)
        posix_fallocate(folder->lock, 0, (off_t)bytes);
}

void aff_folder_sync(aff_folder *folder) {
    if (folder->is_unsynced) {
        aff_path_sync(folder->paths[AFF_FILE_SUMMARY]);
        aff_path_sync(folder->directory);
    }
    folder->is_unsynced = false;
}

aff_status aff_folder_cut(const aff_folder *folder, aff_file_kind kind, uint64_t tick, aff_error *error) {
    AFF_SCOPED(aff_buffer_free) aff_buffer list = {0};
    AFF_TRY(aff_folder_list(folder, kind, &list, error));
    const uint64_t *ticks = (const uint64_t *)list.bytes;
    const size_t count = list.size / sizeof *ticks;
    for (size_t i = count; i-- > 0 && ticks[i] >= tick;)
        AFF_TRY(aff_file_remove(aff_folder_numbered(folder, kind, ticks[i]).text, error));
    if (count > 0 && ticks[count - 1] >= tick)
        aff_path_sync(directory_of(folder, kind));
    return AFF_OK;
}
