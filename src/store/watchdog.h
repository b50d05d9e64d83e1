/*
 * Ends the job when a write has failed and the ranks cannot agree on it. HDF5 and MPI-IO leave a collective
 * call early on the rank whose write fails, and then every rank may wait for ever, that one included. Time
 * alone never counts as a failure, so a slow file system is waited for. One file is watched at a time.
 */
#ifndef AFF_STORE_WATCHDOG_H
#define AFF_STORE_WATCHDOG_H

#include "ranks/ranks.h"

/** All must outlive the watch. */
typedef struct aff_watched_file {
    const char *path;               /* for the message */
    const char *temporary_paths[2]; /* the names of the unfinished file, the earlier first */
    const aff_ranks *ranks;         /* a lone rank cannot be left waiting, so it only notes the cause */
} aff_watched_file;

/** Call it on the thread that will write. */
void aff_watchdog_start(const aff_watched_file *file);

/** Call it straight after a write, while errno holds any cause. `has_failed` counts even without one. */
void aff_watchdog_note(bool has_failed);

/** The errno of this rank's first fault of storage or memory since the start, or 0. */
int aff_watchdog_cause(void);

/** A cause, as messages give it. */
const char *aff_watchdog_words(int cause);

/** Call it once the ranks have agreed on the outcome. It does nothing if there is no watch. */
void aff_watchdog_stop(void);

/** Gets the error just before the job is aborted, on the watchdog's thread, so it may not use MPI or HDF5. */
typedef void aff_abort_handler(void *context, const char *message);

/** Is called there first. If it fails, its error is the deeper cause, and is reported instead. */
typedef aff_status aff_abort_check(void *context, aff_error *error);

/** Both are NULL for none. */
void aff_watchdog_on_abort(aff_abort_check *check, aff_abort_handler *handler, void *context);

/** With a handler, the job is not aborted: each rank's gets the cause, and the writers stay stuck. */
void aff_watchdog_spare_job(aff_abort_handler *handler);

#endif
