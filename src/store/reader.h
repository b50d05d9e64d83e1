/*
 * Reading a snapshot in one process, with no MPI calls. Main thread only. A file that is missing, is no
 * snapshot or has a newer format gives AFF_BAD_INPUT. A damaged one gives AFF_FAILED and sets `damaged`.
 * Every message names the file.
 */
#ifndef AFF_STORE_READER_H
#define AFF_STORE_READER_H

#include "store/snapshot.h"

/** Close it afterwards, on failure too. */
aff_status aff_snapshot_open(aff_snapshot *snapshot, const char *path, aff_error *error);
void aff_snapshot_close(aff_snapshot *snapshot);

/** Whether the file starts as HDF5 does, and so is not text. A pipe is not looked at, which would use it up.
 */
bool aff_is_hdf5_file(const char *path);

/** Whether it is sound HDF5 with an /afflate group, unlike a user's table. */
bool aff_is_snapshot_file(const char *path);

/** Passes a status on, but makes damage bad input: for a snapshot that is just one more of the user's files.
 */
static inline aff_status aff_snapshot_as_input(const aff_snapshot *snapshot, aff_status status,
                                               aff_error *error) {
    return status != AFF_OK && snapshot->damaged
               ? aff_fail(error, AFF_BAD_INPUT, "%s", aff_error_message(error))
               : status;
}

/** The index in the snapshot's layout of the column with the same name and type, or -1. */
int aff_snapshot_find_column(const aff_snapshot *snapshot, const aff_column *column);

/** Rows of layout.columns[column] in its own type, but positions as doubles. The values are not checked. */
aff_status aff_snapshot_read_column(aff_snapshot *snapshot, int column, uint64_t first, size_t count,
                                    void *values, aff_error *error);

/** Sums of no rows. The snapshot owns the words, and has one set of them. */
aff_row_sums aff_snapshot_start_sums(aff_snapshot *snapshot);

/**
 * Reads rows as records of `layout`, whose columns are matched by name; one that the file lacks is zero. With
 * aff_layout_base() a record is an aff_afflate. Every base value is checked to be in range. `sums` may be
 * NULL.
 */
aff_status aff_snapshot_read_records(aff_snapshot *snapshot, const aff_layout *layout, uint64_t first,
                                     size_t count, void *records, aff_row_sums *sums, aff_error *error);

/** Tests the checksums, and the digest if all afflates are stored, once `sums` covers each row once. */
aff_status aff_snapshot_check_rows(aff_snapshot *snapshot, const aff_row_sums *sums, aff_error *error);

bool aff_snapshot_has_mesh(const aff_snapshot *snapshot, const char *name);

/** A box of any mesh, x fastest and without gaps. The values are not checked. */
aff_status aff_snapshot_read_mesh(aff_snapshot *snapshot, const char *name, const aff_box *box, float *values,
                                  aff_error *error);

/** Reads all of a mesh that the snapshot has, in bounded memory, and tests its checksum. */
aff_status aff_snapshot_check_mesh(aff_snapshot *snapshot, const char *name, aff_error *error);

/** As aff_snapshot_read_mesh, of the mesh stored at a path. */
aff_status aff_snapshot_read_path(aff_snapshot *snapshot, const char *path, const aff_box *box, float *values,
                                  aff_error *error);

/** The `first` and `count` meshes, which a file with all afflates has. Each range is checked to be of real
 * rows. */
aff_status aff_snapshot_read_index(aff_snapshot *snapshot, const aff_box *box, uint64_t *first,
                                   uint32_t *count, aff_error *error);

bool aff_snapshot_has_attachment(const aff_snapshot *snapshot, const char *name);

/** Reads it into `storage`, which the caller frees, and tests its checksum. A NUL follows the values. */
aff_status aff_snapshot_read_attachment(aff_snapshot *snapshot, const char *name, aff_attachment *attachment,
                                        aff_buffer *storage, aff_error *error);

/** Tests every checksum, the digest, the order of the rows, the region index and the bonds' ends, in bounded
 * memory. */
aff_status aff_snapshot_verify(aff_snapshot *snapshot, aff_error *error);

#endif
