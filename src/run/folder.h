/*
 * A run's output folder: the names of its files, and the lock that keeps it to one job. No MPI. Every rank
 * may know the names; rank 0 alone does the rest.
 *
 * A job writes each file in a work folder of its own, with a random name, and then renames it into place. A
 * rank that cannot see the work folder is looking at another file system. And if the run's folder is removed
 * or replaced, the work folder goes with it, so the job can no longer put a file there.
 */
#ifndef AFF_RUN_FOLDER_H
#define AFF_RUN_FOLDER_H

#include "core/buffer.h"
#include "core/error.h"
#include "core/files.h"

#include <stdint.h>

#define AFF_SWEEP_SUMMARY "sweep.json"

/** Those before AFF_FILE_LOCK are results. */
typedef enum aff_file {
    AFF_FILE_SUMMARY,
    AFF_FILE_STATS,
    AFF_FILE_POPULATIONS,
    AFF_FILE_SIDECAR,
    AFF_FILE_TRACKS,
    AFF_FILE_LOCK,
    AFF_FILE_TRACK_PARTS,
    AFF_FILE_TRACED,
    AFF_FILE_TRIPS, /* a result only with output.trips, since users give their own tables this name */
    AFF_FILE_SNAPSHOTS,
    AFF_FILE_CHECKPOINTS,
    AFF_FILE_LOGS, /* users may keep files of their own there too */
    AFF_FILE_WORK,
    AFF_FILE_CHECKPOINT_WORK, /* checkpoints/ may be a link to another file system */
    AFF_FILE_PARTIAL_SUMMARY,
    AFF_FILE_PARTIAL_SIDECAR,
    AFF_FILE_PARTIAL_TRACKS,
    AFF_FILE_PARTIAL_SNAPSHOT,
    AFF_FILE_PARTIAL_CHECKPOINT,
    AFF_FILES
} aff_file;

/** The kinds of file that are numbered by tick. */
typedef enum aff_file_kind { AFF_SNAPSHOTS, AFF_CHECKPOINTS } aff_file_kind;

typedef struct aff_folder {
    const char *directory;
    char *paths[AFF_FILES];
    int lock; /* a descriptor, or -1 */
    bool is_sweep;
    /* It held no results, and has no snapshot or checkpoint yet. After a power cut such a run just starts
     * again, so a short one need not wait for the disk until its end. */
    bool is_unsynced;
} aff_folder;

/** Touches nothing. `directory` must outlive it, and `job_number` be unique. Free it on failure too. */
aff_status aff_folder_init(aff_folder *folder, const char *directory, uint64_t job_number, aff_error *error);

/** The same for the folder that holds a sweep's runs. It has only a summary, a lock and a work folder. */
aff_status aff_folder_init_sweep(aff_folder *folder, const char *directory, uint64_t job_number,
                                 aff_error *error);

/** Gives up the lock and the work folders too. Takes a folder of {0}. */
void aff_folder_free(aff_folder *folder);

aff_file_path aff_folder_numbered(const aff_folder *folder, aff_file_kind kind, uint64_t tick);

/** Fills an empty buffer with the ticks of that kind's files, as uint64_t in rising order. */
aff_status aff_folder_list(const aff_folder *folder, aff_file_kind kind, aff_buffer *ticks, aff_error *error);

aff_status aff_folder_holds_results(const aff_folder *folder, bool *holds, aff_error *error);

/** Whether it has a summary or a lock. */
bool aff_folder_is_begun(const aff_folder *folder);

/** Whether a sweep has begun in `directory`. */
bool aff_folder_holds_sweep(const char *directory);

/** Which of the run's files, or which folder of numbered ones, `path` leads to through any links. AFF_FILES
 * for none. */
aff_file aff_folder_find(const aff_folder *folder, const char *path);

/** Locks a folder that a job has used before, and creates nothing. Refuses one that a live job has. */
aff_status aff_folder_lock(aff_folder *folder, aff_error *error);

/** After aff_folder_lock: removes the work folders of killed jobs. */
void aff_folder_tidy(const aff_folder *folder);

/** After aff_folder_lock: makes the folder and its lock if need be, and tidies it. */
aff_status aff_folder_claim(aff_folder *folder, aff_error *error);

/** After aff_folder_claim: whether the work folders are still there, as this rank sees them. */
bool aff_folder_is_ours(const aff_folder *folder);

/** Fails, and says why, unless aff_folder_is_ours. */
aff_status aff_folder_check_ours(const aff_folder *folder, aff_error *error);

/** Removes the work folders and all that is in them. */
void aff_folder_remove_work(const aff_folder *folder);

/** Holds `bytes` of disk, or gives them back with 0, so that run.json can still report a full disk. */
void aff_folder_reserve(const aff_folder *folder, size_t bytes);

/** Ends `is_unsynced`, with run.json and the folder's names on disk. */
void aff_folder_sync(aff_folder *folder);

/** Removes those files from `tick` on, newest first. */
aff_status aff_folder_cut(const aff_folder *folder, aff_file_kind kind, uint64_t tick, aff_error *error);

#endif
