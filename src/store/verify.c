/* Checking a whole snapshot in bounded memory. */
#include "store/reader.h"
#include "store/reading.h"
#include "tile/bond_columns.h"

#include <stdlib.h>
#include <string.h>

enum { SLAB_BYTES = 1 << 20 };

static bool is_column(const aff_snapshot *snapshot, const aff_dataset *dataset) {
    for (int column = 0; column < snapshot->layout.count; column++)
        if (snapshot->file->columns[column] == dataset)
            return true;
    return false;
}

static aff_status sum_dataset(const aff_dataset *dataset, int part, int parts, aff_buffer *scratch,
                              uint64_t *checksum, aff_error *error) {
    aff_slabs slabs = aff_dataset_slabs(dataset, SLAB_BYTES / dataset->item_size);
    for (uint64_t i = (uint64_t)part; i < slabs.count; i += (uint64_t)parts) {
        aff_slab slab = aff_slabs_at(&slabs, i);
        void *values = aff_buffer_scratch(scratch, aff_volume(slab.extent) * dataset->item_size);
        if (!values)
            return aff_out_of_memory(error, dataset->path);
        AFF_TRY(aff_dataset_read(dataset, &slab, dataset->item, values, error));
        *checksum += aff_dataset_checksum(dataset, &slab, values);
    }
    return AFF_OK;
}

aff_status aff_snapshot_check_mesh(aff_snapshot *snapshot, const char *name, aff_error *error) {
    size_t mesh = 0;
    while (strcmp(snapshot->mesh_names[mesh], name) != 0)
        mesh++;
    AFF_SCOPED(aff_buffer_free) aff_buffer scratch = {0};
    uint64_t checksum = 0;
    aff_status status = sum_dataset(snapshot->file->meshes[mesh], 0, 1, &scratch, &checksum, error);
    AFF_TRY(aff_snapshot_blame(snapshot, status, error));
    return aff_snapshot_compare(snapshot, snapshot->file->meshes[mesh], checksum, error);
}

/* Reaching an object has made HDF5 test the checksum of its header. */
static herr_t pass_by(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    (void)group, (void)name, (void)link, (void)context;
    return 0;
}

aff_status aff_snapshot_sum_datasets(aff_snapshot *snapshot, bool with_columns, int part, int parts,
                                     uint64_t *checksums, aff_error *error) {
    const aff_stored_file *file = snapshot->file;
    aff_status status = AFF_OK;
    if (part == 0 && H5Lvisit(file->id, H5_INDEX_NAME, H5_ITER_NATIVE, pass_by, NULL) < 0)
        status = aff_hdf5_fail("list", "its contents", error);
    AFF_SCOPED(aff_buffer_free) aff_buffer scratch = {0};
    for (size_t i = 0; i < file->count && status == AFF_OK; i++)
        if (with_columns || !is_column(snapshot, &file->datasets[i]))
            status = sum_dataset(&file->datasets[i], (int)(((size_t)part + i) % (size_t)parts), parts,
                                 &scratch, &checksums[i], error);
    return aff_snapshot_blame(snapshot, status, error);
}

aff_status aff_snapshot_compare_datasets(aff_snapshot *snapshot, bool with_columns, const uint64_t *checksums,
                                         aff_error *error) {
    const aff_stored_file *file = snapshot->file;
    for (size_t i = 0; i < file->count; i++)
        if (with_columns || !is_column(snapshot, &file->datasets[i]))
            AFF_TRY(aff_snapshot_compare(snapshot, &file->datasets[i], checksums[i], error));
    return AFF_OK;
}

/* Goes through the rows once, in step with the regions of the index if there is one. */
typedef struct walk {
    aff_snapshot *snapshot;
    aff_row_batch batch;
    aff_row_sums sums;
    uint64_t row;     /* the next one */
    uint64_t key, id; /* of the one before */
    aff_bond_columns bonds;
    uint64_t bond_balance; /* each bond's hash, added at its lower end and taken away at the other */
    aff_error finding;     /* the first fault of order or index, which a failed checksum explains better */
    uint64_t checksums[];  /* of the datasets; then the index of one tile */
} walk;

static void weigh_bonds(walk *self, size_t row, aff_id id) {
    const aff_bond_columns *bonds = &self->bonds;
    void *const *columns = self->batch.columns;
    aff_id before = 0;
    for (int i = 0; i < bonds->most; i++) {
        const aff_id partner = ((const aff_id *)columns[bonds->first_partner + i])[row];
        const bool is_in_order = !partner || (partner != id && partner > before && (before || i == 0));
        if (!is_in_order && self->finding.status == AFF_OK)
            aff_error_set(&self->finding, AFF_FAILED,
                          "the bonds of afflate %" PRIu64 " are not to other afflates in rising order", id);
        before = partner;
        uint64_t hash = aff_mix(aff_mix(AFF_MIN(id, partner)) + AFF_MAX(id, partner));
        for (int value = 0; value < bonds->value_count; value++)
            aff_digest_fold(&hash, (const float *)columns[bonds->first_values[value] + i] + row, AFF_F32, 1);
        self->bond_balance += !partner ? 0 : id < partner ? hash : -hash;
    }
}

/* Takes the next row if there is one and its key is at most `limit`, and says whether it did. */
static aff_status take_row(walk *self, uint64_t limit, bool *taken, aff_error *error) {
    aff_snapshot *snapshot = self->snapshot;
    aff_row_batch *batch = &self->batch;
    *taken = false;
    if (self->row == snapshot->rows)
        return AFF_OK;
    if (self->row == batch->first + batch->count)
        AFF_TRY(aff_row_batch_read(batch, snapshot, self->row, snapshot->rows, 1, &self->sums, error));
    uint32_t region[3];
    aff_row_batch_region(batch, &snapshot->grid, self->row - batch->first, region);
    uint64_t key = aff_morton_key(region);
    aff_id id = ((const aff_id *)batch->columns[AFF_COLUMN_ID])[self->row - batch->first];
    if (key > limit)
        return AFF_OK;
    if ((key < self->key || (key == self->key && id <= self->id)) && self->finding.status == AFF_OK)
        aff_error_set(&self->finding, AFF_FAILED, "row %" PRIu64 " is out of order", self->row);
    weigh_bonds(self, self->row - batch->first, id);
    self->key = key;
    self->id = id;
    self->row++;
    *taken = true;
    return AFF_OK;
}

static aff_status take_rows(walk *self, uint64_t limit, aff_error *error) {
    for (bool taken = true; taken;)
        AFF_TRY(take_row(self, limit, &taken, error));
    return AFF_OK;
}

static aff_status walk_tile(walk *self, const aff_box *box, aff_error *error) {
    const aff_grid *grid = &self->snapshot->grid;
    uint64_t *first = self->checksums + self->snapshot->file->count;
    uint32_t *count = (uint32_t *)(first + grid->tile_regions);
    uint32_t *order = count + grid->tile_regions;
    AFF_TRY(aff_snapshot_read_index(self->snapshot, box, first, count, error));
    uint32_t regions = aff_grid_morton_order(grid, box, order);
    for (uint32_t i = 0; i < regions; i++) {
        uint32_t region[3];
        size_t at = 0;
        for (int axis = 2, shift = grid->tile_bits[0] + grid->tile_bits[1] + grid->tile_bits[2]; axis >= 0;
             axis--) {
            shift -= grid->tile_bits[axis];
            uint32_t offset = (order[i] >> shift) & ((1U << grid->tile_bits[axis]) - 1);
            region[axis] = box->origin[axis] + offset;
            at = at * box->extent[axis] + offset;
        }
        uint64_t start = self->row;
        AFF_TRY(take_rows(self, aff_morton_key(region), error));
        if ((first[at] != start || count[at] != self->row - start) && self->finding.status == AFF_OK)
            aff_error_set(&self->finding, AFF_FAILED,
                          "the index gives region (%u, %u, %u) %u rows from %" PRIu64 ", but it has %" PRIu64
                          " from %" PRIu64,
                          region[0], region[1], region[2], count[at], first[at], self->row - start, start);
    }
    return AFF_OK;
}

static aff_status verify(walk *self, aff_error *error) {
    aff_snapshot *snapshot = self->snapshot;
    AFF_TRY(aff_snapshot_sum_datasets(snapshot, false, 0, 1, self->checksums, error));
    AFF_TRY(aff_snapshot_compare_datasets(snapshot, false, self->checksums, error));
    for (uint64_t i = 0; snapshot->afflates == AFF_STORE_ALL && i < snapshot->grid.tile_count; i++) {
        aff_box box = aff_grid_tile_box(&snapshot->grid, i);
        AFF_TRY(walk_tile(self, &box, error));
    }
    AFF_TRY(take_rows(self, UINT64_MAX, error));
    AFF_TRY(aff_snapshot_check_rows(snapshot, &self->sums, error));
    if (self->finding.status != AFF_OK)
        return aff_snapshot_damage(snapshot, error, "%s", aff_error_message(&self->finding));
    if (snapshot->afflates == AFF_STORE_ALL && self->bond_balance != 0)
        return aff_snapshot_damage(snapshot, error, "the two ends of a bond disagree");
    const aff_counters *counters = &snapshot->counters;
    if (counters->afflates != aff_counters_expected(counters))
        return aff_snapshot_damage(snapshot, error, "afflates is not " AFF_COUNT_LAW);
    return AFF_OK;
}

aff_status aff_snapshot_verify(aff_snapshot *snapshot, aff_error *error) {
    size_t words = snapshot->file->count + 2 * (size_t)snapshot->grid.tile_regions;
    walk *self = calloc(1, sizeof *self + words * sizeof(uint64_t));
    if (!self)
        return aff_out_of_memory(error, snapshot->path);
    self->snapshot = snapshot;
    self->bonds = aff_bond_columns_find(&snapshot->layout);
    self->sums = aff_snapshot_start_sums(snapshot);
    aff_status status = verify(self, error);
    aff_buffer_free(&self->batch.storage);
    aff_error_clear(&self->finding);
    free(self);
    return status;
}
