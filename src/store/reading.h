/* What the parts of the snapshot reader share. */
#ifndef AFF_STORE_READING_H
#define AFF_STORE_READING_H

#include "store/dataset.h"
#include "store/snapshot.h"

typedef struct aff_stored_file {
    hid_t id;
    aff_dataset *datasets; /* all that the table of checksums lists, open and with their stored checksums */
    size_t count;
    const aff_dataset **columns; /* beside the layout's */
    uint64_t *row_sums;
    const aff_dataset **meshes; /* beside mesh_names */
    const aff_dataset *first, *region_count;
    aff_buffer population_names;
} aff_stored_file;

/** Names the file in an error from aff_hdf5_fail or its like. AFF_BAD_INPUT becomes damage. */
aff_status aff_snapshot_blame(aff_snapshot *snapshot, aff_status status, aff_error *error);

#define aff_snapshot_damage(snapshot, error, ...)                                                            \
    (aff_snapshot_blame((snapshot), aff_fail((error), AFF_BAD_INPUT, __VA_ARGS__), (error)), AFF_FAILED)

/** NULL if there is none. */
const aff_dataset *aff_snapshot_dataset(const aff_snapshot *snapshot, const char *path);

aff_status aff_snapshot_compare(aff_snapshot *snapshot, const aff_dataset *dataset, uint64_t checksum,
                                aff_error *error);

/** Reads a whole dataset into `storage`, with a NUL after it, and tests its checksum. */
aff_status aff_snapshot_read_whole(aff_snapshot *snapshot, const aff_dataset *dataset, aff_buffer *storage,
                                   aff_error *error);

/** Share `part` of `parts` of the work of summing every dataset, but for the columns unless `with_columns`.
 * Adds to `checksums`, which has a place for each dataset. Part 0 also reads all of HDF5's own records. */
aff_status aff_snapshot_sum_datasets(aff_snapshot *snapshot, bool with_columns, int part, int parts,
                                     uint64_t *checksums, aff_error *error);

/** Tests the sums of all the parts. */
aff_status aff_snapshot_compare_datasets(aff_snapshot *snapshot, bool with_columns, const uint64_t *checksums,
                                         aff_error *error);

/** Some rows, column by column as a tile keeps them, with every base value in range. */
typedef struct aff_row_batch {
    uint64_t first;
    size_t count;
    void **columns; /* by the snapshot's layout; positions are fixed-point */
    double *coordinates[3];
    aff_buffer storage;
} aff_row_batch;

/** Asks the system to start fetching these rows of the uncompressed columns, and does not wait. */
void aff_snapshot_read_ahead(const aff_snapshot *snapshot, uint64_t first, uint64_t end);

/** Reads one batch of the rows from `first` up to `end`. Start with {0}, and free its storage at the end. */
aff_status aff_row_batch_read(aff_row_batch *batch, aff_snapshot *snapshot, uint64_t first, uint64_t end,
                              int threads, aff_row_sums *sums, aff_error *error);

static inline void aff_row_batch_region(const aff_row_batch *batch, const aff_grid *grid, size_t row,
                                        uint32_t region[3]) {
    for (int axis = 0; axis < 3; axis++)
        region[axis] =
            ((const uint32_t *)batch->columns[AFF_COLUMN_POSITION + axis])[row] >> grid->fraction_bits[axis];
}

#endif
