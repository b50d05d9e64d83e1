/* One HDF5 dataset, cut into slabs and checksummed in the same way by the writer and the readers. */
#ifndef AFF_STORE_DATASET_H
#define AFF_STORE_DATASET_H

#include "core/error.h"
#include "core/files.h"
#include "store/attachment.h"
#include "store/slab.h"

#include <hdf5.h>

typedef struct aff_dataset {
    char *path;
    hid_t id; /* 0 until it is opened or created */
    aff_item item;
    size_t item_size;
    int rank;         /* 0 to 3 */
    hsize_t shape[3]; /* with leading ones, so that every dataset is walked as a 3-D one */
    uint64_t checksum;
} aff_dataset;

aff_slab aff_slab_of_all(const aff_dataset *dataset);

/** Stops HDF5 from printing its own errors. A public function that leads here must restore the setting. */
void aff_hdf5_quiet(void);

/**
 * Call it straight after an HDF5 call fails. The message is "cannot ACTION NAME (HDF5's cause)", and the
 * status AFF_FAILED if memory was short and AFF_BAD_INPUT if not.
 */
aff_status aff_hdf5_fail(const char *action, const char *name, aff_error *error);

/** Opens a file to read, with no MPI and no lock. Negative on failure. */
hid_t aff_hdf5_open(const char *path);

/** Closes a file if it is open. Returns `status`, or if that is AFF_OK, any failure to close. */
aff_status aff_hdf5_close(hid_t file, aff_status status, aff_error *error);

/** False once a file has failed to close: HDF5 would close it again in MPI_Finalize or exit(), and crash. */
bool aff_hdf5_can_shut_down(void);

/** Reads an attribute of `count` values as `type`. False if it is missing, or has another length or kind. */
bool aff_attribute_read(hid_t object, const char *name, hid_t type, hssize_t count, void *values);

/** Closes `type`. A `count` of 0 makes a scalar. Fails as aff_hdf5_fail does. */
aff_status aff_attribute_write(hid_t object, const char *name, hid_t type, hsize_t count, const void *values,
                               aff_error *error);

/** Creation properties of that class with no time stamps, so that equal contents make equal files. */
hid_t aff_hdf5_timeless(hid_t class);

/** Of a number. */
size_t aff_item_size(aff_item item);

/** A type that the caller closes. `size` is that of a string. */
hid_t aff_item_type(aff_item item, size_t size);

/** Opens dataset->path and fills in its rank and shape. Fails as aff_hdf5_fail does. */
aff_status aff_dataset_open(aff_dataset *dataset, hid_t file, aff_error *error);

/** Fills in the item of an open dataset. False if its type is not one that snapshots use. */
bool aff_dataset_find_item(aff_dataset *dataset);

/** Frees the path too. */
void aff_dataset_close(aff_dataset *dataset);

/** Slabs of about `limit` items that split no compressed chunk. */
aff_slabs aff_dataset_slabs(const aff_dataset *dataset, uint64_t limit);

/** After a failed read: refuses, by name, a filter of the dataset that this HDF5 lacks. */
aff_status aff_hdf5_check_filters(hid_t dataset, const char *name, aff_error *error);

/** Reads a slab, converted to `item`. Fails as aff_hdf5_fail does. */
aff_status aff_dataset_read(const aff_dataset *dataset, const aff_slab *slab, aff_item item, void *values,
                            aff_error *error);

/** Collective if `transfer` says so, and then an empty slab takes part too. */
aff_status aff_dataset_write(const aff_dataset *dataset, const aff_slab *slab, hid_t transfer,
                             const void *values, aff_error *error);

/** A slab's part of the dataset's checksum. The parts add up modulo 2^64, in any order. */
uint64_t aff_dataset_checksum(const aff_dataset *dataset, const aff_slab *slab, const void *values);

#endif
