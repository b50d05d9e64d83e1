/* Reading an open snapshot's meshes and attachments. */
#include "store/reader.h"
#include "store/reading.h"

#include <string.h>

aff_status aff_snapshot_blame(aff_snapshot *snapshot, aff_status status, aff_error *error) {
    if (status == AFF_OK)
        return AFF_OK;
    bool is_damage = status == AFF_BAD_INPUT;
    snapshot->damaged |= is_damage;
    return aff_fail(error, AFF_FAILED, "%s%s: %s", snapshot->path, is_damage ? " is damaged" : "",
                    aff_error_message(error));
}

const aff_dataset *aff_snapshot_dataset(const aff_snapshot *snapshot, const char *path) {
    for (size_t i = 0; i < snapshot->file->count; i++)
        if (strcmp(snapshot->file->datasets[i].path, path) == 0)
            return &snapshot->file->datasets[i];
    return NULL;
}

static const aff_dataset *find_mesh(const aff_snapshot *snapshot, const char *name) {
    for (size_t i = 0; i < snapshot->mesh_count; i++)
        if (strcmp(snapshot->mesh_names[i], name) == 0)
            return snapshot->file->meshes[i];
    return NULL;
}

bool aff_snapshot_has_mesh(const aff_snapshot *snapshot, const char *name) {
    return find_mesh(snapshot, name) != NULL;
}

static aff_status read_box(aff_snapshot *snapshot, const aff_dataset *dataset, const char *name,
                           const aff_box *box, aff_item item, void *values, aff_error *error) {
    if (!dataset)
        return aff_fail(error, AFF_BAD_INPUT, "%s has no mesh '%s'", snapshot->path, name);
    for (int axis = 0; axis < 3; axis++)
        if ((uint64_t)box->origin[axis] + box->extent[axis] > snapshot->space.regions[axis])
            return aff_fail(error, AFF_BAD_INPUT, "%s: the box reaches outside the space", snapshot->path);
    aff_slab slab = aff_slab_of_box(box);
    return aff_snapshot_blame(snapshot, aff_dataset_read(dataset, &slab, item, values, error), error);
}

aff_status aff_snapshot_read_mesh(aff_snapshot *snapshot, const char *name, const aff_box *box, float *values,
                                  aff_error *error) {
    return read_box(snapshot, find_mesh(snapshot, name), name, box, AFF_ITEM_F32, values, error);
}

aff_status aff_snapshot_read_index(aff_snapshot *snapshot, const aff_box *box, uint64_t *first,
                                   uint32_t *count, aff_error *error) {
    AFF_TRY(read_box(snapshot, snapshot->file->first, "first", box, AFF_ITEM_U64, first, error));
    AFF_TRY(read_box(snapshot, snapshot->file->region_count, "count", box, AFF_ITEM_U32, count, error));
    uint64_t regions = aff_volume(aff_slab_of_box(box).extent);
    for (uint64_t i = 0; i < regions; i++)
        if (first[i] > snapshot->rows || count[i] > snapshot->rows - first[i])
            return aff_snapshot_damage(snapshot, error, "its region index points past the last row");
    return AFF_OK;
}

aff_status aff_snapshot_read_path(aff_snapshot *snapshot, const char *path, const aff_box *box, float *values,
                                  aff_error *error) {
    return read_box(snapshot, aff_snapshot_dataset(snapshot, path), path, box, AFF_ITEM_F32, values, error);
}

aff_status aff_snapshot_compare(aff_snapshot *snapshot, const aff_dataset *dataset, uint64_t checksum,
                                aff_error *error) {
    if (checksum != dataset->checksum)
        return aff_snapshot_damage(snapshot, error, "%s fails its checksum", dataset->path);
    return AFF_OK;
}

aff_status aff_snapshot_read_whole(aff_snapshot *snapshot, const aff_dataset *dataset, aff_buffer *storage,
                                   aff_error *error) {
    size_t size = aff_volume(dataset->shape) * dataset->item_size;
    if (size != H5Dget_storage_size(dataset->id))
        return aff_snapshot_damage(snapshot, error, "%s is not stored whole", dataset->path);
    storage->size = 0;
    char *values = aff_buffer_extend(storage, size + 1);
    if (!values)
        return aff_snapshot_blame(snapshot, aff_out_of_memory(error, dataset->path), error);
    values[size] = '\0';
    storage->size = size;
    aff_slab all = aff_slab_of_all(dataset);
    AFF_TRY(
        aff_snapshot_blame(snapshot, aff_dataset_read(dataset, &all, dataset->item, values, error), error));
    return aff_snapshot_compare(snapshot, dataset, aff_dataset_checksum(dataset, &all, values), error);
}

bool aff_snapshot_has_attachment(const aff_snapshot *snapshot, const char *name) {
    const aff_dataset *dataset = aff_snapshot_dataset(snapshot, name);
    return dataset && dataset->rank < 3 && strncmp(name, "/data/", strlen("/data/")) != 0;
}

aff_status aff_snapshot_read_attachment(aff_snapshot *snapshot, const char *name, aff_attachment *attachment,
                                        aff_buffer *storage, aff_error *error) {
    if (!aff_snapshot_has_attachment(snapshot, name))
        return aff_fail(error, AFF_BAD_INPUT, "%s has no %s", snapshot->path, name);
    const aff_dataset *dataset = aff_snapshot_dataset(snapshot, name);
    AFF_TRY(aff_snapshot_read_whole(snapshot, dataset, storage, error));
    *attachment = (aff_attachment){name, dataset->item, dataset->shape[2], 0, storage->bytes};
    if (dataset->item == AFF_ITEM_TEXT) {
        attachment->rows = storage->size == 1 && !storage->bytes[0] ? 0 : storage->size;
    } else if (dataset->item == AFF_ITEM_STRINGS) {
        attachment->width = dataset->item_size;
    } else if (dataset->rank == 2) {
        attachment->rows = dataset->shape[1];
        attachment->width = dataset->shape[2];
    }
    return AFF_OK;
}
