#include "store/draft.h"

#include "core/files.h"
#include "store/format.h"
#include "store/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Open MPI 4.1 copies a file's name into buffers of 256 bytes. */
enum { LONGEST_MPI_FOLDER = 160 };
#define MPI_PREFIX ".partial-%016" PRIx64 "-"

static aff_status fail_on(const char *path, aff_error *error) {
    return aff_fail(error, AFF_FAILED, "%s: %s", path, strerror(errno));
}

static uint64_t hash_name(const char *path) {
    return aff_hash_text(0, aff_file_name(path));
}

static aff_status lack_room(int cause, uint64_t bytes, aff_error *error) {
    return aff_fail(error, AFF_FAILED, "%s (it needs up to %" PRIu64 " bytes)", strerror(cause), bytes);
}

static aff_status check_size_limit(uint64_t bytes, aff_error *error) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY || bytes <= limit.rlim_cur)
        return AFF_OK;
    return aff_fail(error, AFF_FAILED,
                    "%s (it needs up to %" PRIu64 " bytes, and the size limit is %" PRIu64 ")",
                    strerror(EFBIG), bytes, (uint64_t)limit.rlim_cur);
}

static aff_status open_folder(const char *path, DIR **folder, char **name, aff_error *error) {
    const char *slash = strrchr(path, '/');
    *name = slash ? strndup(path, (size_t)(slash - path) + 1) : strdup("./");
    if (!*name)
        return aff_out_of_memory(error, "a path");
    *folder = opendir(*name);
    return *folder ? AFF_OK : fail_on(*name, error);
}

/*
 * In a host program, Open MPI may make a semaphore that is named after the file, without its folder. Were
 * that name the same for every job, another user's or a killed one's would make ours fail or hang. So MPI-IO
 * opens the file under a unique name: a hash of the temporary name, by which remove_leftovers() finds it
 * again, and a random number.
 */
static aff_status name_for_mpi(aff_draft *draft, uint64_t number, aff_error *error) {
    char *folder = NULL;
    aff_status status = open_folder(draft->path, &draft->folder, &folder, error);
    /* ROMIO takes whatever precedes a colon for the name of a file system. */
    if (status == AFF_OK && (strlen(folder) > LONGEST_MPI_FOLDER || strchr(folder, ':'))) {
        free(folder);
        folder = aff_format_text("/proc/self/fd/%d/", dirfd(draft->folder));
    }
    if (status == AFF_OK && folder)
        draft->mpi_name = aff_format_text("%s" MPI_PREFIX "%" PRIx64, folder, hash_name(draft->path), number);
    free(folder);
    return status == AFF_OK && !draft->mpi_name ? aff_out_of_memory(error, "a path") : status;
}

/* Removes what a killed write through `path` left under other names, Open MPI's lock files included. */
static void remove_leftovers(const char *path) {
    char prefix[sizeof MPI_PREFIX + 16], *name = NULL;
    snprintf(prefix, sizeof prefix, MPI_PREFIX, hash_name(path));
    DIR *folder = NULL;
    if (open_folder(path, &folder, &name, NULL) == AFF_OK) {
        for (const struct dirent *entry; (entry = readdir(folder));)
            if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0)
                unlinkat(dirfd(folder), entry->d_name, 0);
        closedir(folder);
    }
    free(name);
}

static aff_status create(aff_draft *draft, uint64_t bytes, aff_error *error) {
    unlink(draft->path);
    remove_leftovers(draft->path);
    draft->descriptor = open(draft->mpi_name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (draft->descriptor < 0)
        return fail_on(draft->path, error);
    /* Check the free space first, because a reservation that fails fills the disk for a moment. */
    struct statvfs disk;
    if (fstatvfs(draft->descriptor, &disk) == 0 && disk.f_blocks && bytes / disk.f_frsize > disk.f_bfree)
        return lack_room(ENOSPC, bytes, error);
    /* The length stays 0, or HDF5 would truncate the file and so give the space back. */
    int result;
    do
        result = fallocate(draft->descriptor, FALLOC_FL_KEEP_SIZE, 0, (off_t)bytes);
    while (result != 0 && errno == EINTR);
    draft->is_reserved = result == 0;
    return result != 0 && (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)
               ? lack_room(errno, bytes, error)
               : AFF_OK;
}

static aff_status open_on_other_rank(aff_draft *draft, aff_error *error) {
    draft->descriptor = open(draft->mpi_name, O_RDWR | O_CLOEXEC);
    if (draft->descriptor < 0 && errno == ENOENT)
        return aff_fail(error, AFF_FAILED, "rank %d does not see the same folder as rank 0",
                        draft->ranks->rank);
    return draft->descriptor < 0 ? fail_on(draft->path, error) : AFF_OK;
}

aff_status aff_draft_open(aff_draft *draft, const aff_ranks *ranks, const char *path, const char *final_path,
                          uint64_t bytes, aff_error *error) {
    *draft = (aff_draft){.ranks = ranks, .path = path, .final_path = final_path, .descriptor = -1};
    uint64_t number = aff_ranks_unique_number(ranks);
    aff_status status = check_size_limit(bytes, error);
    if (status == AFF_OK)
        status = name_for_mpi(draft, number, error);
    if (status == AFF_OK && ranks->rank == 0)
        status = create(draft, bytes, error);
    AFF_TRY(aff_ranks_agree(ranks, status, error));
    draft->is_reserved = aff_ranks_max(ranks, draft->is_reserved);
    AFF_TRY(aff_ranks_agree(ranks, ranks->rank == 0 ? AFF_OK : open_on_other_rank(draft, error), error));
    aff_watchdog_start(&(aff_watched_file){final_path, {draft->mpi_name, path}, ranks});
    draft->is_watched = true;
    return AFF_OK;
}

aff_status aff_draft_settle(const aff_draft *draft, aff_error *error) {
    bool is_moved = draft->ranks->rank != 0 || rename(draft->mpi_name, draft->path) == 0;
    return aff_ranks_agree(draft->ranks, is_moved ? AFF_OK : fail_on(draft->path, error), error);
}

void aff_draft_start_flush(const aff_draft *draft) {
    sync_file_range(draft->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
}

aff_status aff_draft_sync(aff_draft *draft, aff_error *error) {
    aff_watchdog_note(false);
    int file = draft->descriptor;
    AFF_TRY(aff_ranks_agree(draft->ranks, fsync(file) == 0 ? AFF_OK : fail_on(draft->path, error), error));
    struct stat facts;
    bool trimmed = draft->ranks->rank != 0 || !draft->is_reserved ||
                   (fstat(file, &facts) == 0 && ftruncate(file, facts.st_size) == 0);
    return aff_ranks_agree(draft->ranks, trimmed ? AFF_OK : fail_on(draft->path, error), error);
}

static aff_status publish(const aff_draft *draft, aff_error *error) {
    const char *path = draft->final_path;
    DIR *folder = NULL;
    char *name = NULL;
    aff_status status = open_folder(path, &folder, &name, error);
    /* EINVAL: this file system has no way to sync a folder. */
    if (status == AFF_OK &&
        (rename(draft->path, path) != 0 || (fsync(dirfd(folder)) != 0 && errno != EINVAL)))
        status = aff_fail(error, AFF_FAILED, "%s", strerror(errno));
    if (folder)
        closedir(folder);
    free(name);
    return status;
}

/* Collective. A rank's errno says more than HDF5's message, which may even come from a rank that did not
 * fail. */
static void explain_failure(const aff_draft *draft, aff_error *error) {
    int cause = (int)aff_ranks_max(draft->ranks, (uint64_t)aff_watchdog_cause());
    if (cause)
        aff_error_set(error, AFF_FAILED, "%s", aff_watchdog_words(cause));
}

aff_status aff_draft_close(aff_draft *draft, aff_status status, aff_error *error) {
    if (draft->descriptor >= 0 && close(draft->descriptor) != 0 && status == AFF_OK)
        status = fail_on(draft->path, error);
    draft->descriptor = -1;
    status = aff_ranks_agree(draft->ranks, status, error);
    aff_watchdog_stop();
    if (status != AFF_OK && draft->is_watched)
        explain_failure(draft, error);
    if (draft->ranks->rank == 0 && status == AFF_OK)
        status = publish(draft, error);
    if (draft->ranks->rank == 0 && status != AFF_OK && draft->mpi_name) {
        unlink(draft->mpi_name);
        unlink(draft->path);
    }
    if (draft->folder)
        closedir(draft->folder);
    free(draft->mpi_name);
    return aff_ranks_agree(draft->ranks, status, error);
}
