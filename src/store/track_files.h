/*
 * A run's tracks on disk: the joined file, then closed segments in the order of their ticks. A kill can
 * corrupt an HDF5 file that is open for writing, so each file is written once and renamed into place. A row
 * counts only if it is later than all the rows of earlier files, which makes a join safe to interrupt.
 * One rank uses these functions, and none is collective.
 */
#ifndef AFF_STORE_TRACK_FILES_H
#define AFF_STORE_TRACK_FILES_H

#include "store/tracks.h"

typedef struct aff_track_files {
    const char *joined; /* the path of tracks.h5 */
    const char *parts;  /* the folder of segments, which exists only while there are some */
    const char *draft;  /* where a file is until it is whole */
    const aff_settings *settings;
    const aff_track_schema *schema;
} aff_track_files;

/** Reads every file's ticks and ids, to refuse a damaged one by name. Changes nothing. */
aff_status aff_track_files_check(const aff_track_files *files, aff_error *error);

/** Uses only `parts`, and no MPI. */
aff_status aff_track_files_has_segments(const aff_track_files *files, bool *has_some, aff_error *error);

/** Adds a segment, whose ticks (one or more) follow all that are stored. */
aff_status aff_track_files_add(const aff_track_files *files, const aff_ids *ticks, const aff_ids *ids,
                               const aff_track_rows *rows, aff_error *error);

/** Drops the rows after `tick`, and gives the tick of the last that is left, or AFF_NO_TRACK_ROW. */
aff_status aff_track_files_cut(const aff_track_files *files, uint64_t tick, uint64_t *last_row,
                               aff_error *error);

/** Moves all segments into the joined file. Its ids are those of all the files, with NaN for the gaps. */
aff_status aff_track_files_join(const aff_track_files *files, aff_error *error);

/** Removes these files, and no others. */
aff_status aff_track_files_remove(const aff_track_files *files, aff_error *error);

#endif
