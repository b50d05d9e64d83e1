/* A rank's tiles are one range of rows, so each rank reads its own straight into their columns, with no
 * messages. */
#include "store/loader.h"

#include "domain/awake.h"
#include "domain/balance.h"
#include "domain/fields.h"
#include "store/reading.h"

#include <stdlib.h>
#include <string.h>

/* At least this many rows are on their way from the disk while a batch is checked and linked. */
enum { ROWS_AHEAD = 4 * AFF_CHUNK_ROWS };

aff_status aff_snapshot_agree(const aff_ranks *ranks, aff_snapshot *snapshot, aff_status status,
                              aff_error *error) {
    /* Damage anywhere outranks another rank's lack of memory, so that the flag and the message tell one
     * story. */
    bool found_here = status != AFF_OK && snapshot->damaged;
    bool found = aff_ranks_max(ranks, found_here);
    snapshot->damaged |= found;
    aff_status agreed = aff_ranks_agree(ranks, found && !found_here ? AFF_OK : status, error);
    return agreed == AFF_OK ? status : agreed;
}

aff_status aff_snapshot_open_together(const aff_ranks *ranks, aff_snapshot *snapshot, const char *path,
                                      aff_error *error) {
    return aff_snapshot_agree(ranks, snapshot, aff_snapshot_open(snapshot, path, error), error);
}

aff_status aff_snapshot_check_together(const aff_ranks *ranks, aff_snapshot *snapshot, bool with_columns,
                                       aff_error *error) {
    uint64_t *checksums = calloc(snapshot->file->count, sizeof *checksums);
    aff_status status = checksums ? aff_snapshot_sum_datasets(snapshot, with_columns, ranks->rank,
                                                              ranks->size, checksums, error)
                                  : aff_out_of_memory(error, "checksums");
    status = aff_snapshot_agree(ranks, snapshot, status, error);
    if (status == AFF_OK) {
        aff_ranks_sum(ranks, checksums, snapshot->file->count);
        status = aff_snapshot_compare_datasets(snapshot, with_columns, checksums, error);
    }
    free(checksums);
    return status;
}

/** The rows of a batch that belong to one tile. */
typedef struct run {
    aff_tile *tile;
    size_t from, count;
    uint64_t tile_rows; /* in this batch and all others */
} run;

typedef struct loading {
    aff_snapshot *snapshot;
    aff_domain *domain;
    aff_row_batch batch;
    aff_buffer runs;
    aff_row_sums sums;
} loading;

static aff_status check_suits(loading *self, aff_error *error) {
    const aff_snapshot *snapshot = self->snapshot;
    const aff_layout *layout = &self->domain->layout;
    if (snapshot->afflates != AFF_STORE_ALL)
        return aff_fail(error, AFF_BAD_INPUT, "%s does not hold all afflates", snapshot->path);
    if (memcmp(snapshot->space.regions, self->domain->grid.regions, sizeof snapshot->space.regions) != 0)
        return aff_fail(error, AFF_BAD_INPUT, "%s has another number of regions", snapshot->path);
    /* Which values have remainders may change between releases, and one that is missing is 0. */
    for (const aff_column *column = layout->columns; column < layout->columns + layout->count; column++)
        if (column->is_state && !aff_column_is_remainder(column) &&
            aff_snapshot_find_column(snapshot, column) < 0)
            return aff_fail(error, AFF_BAD_INPUT, "%s lacks the column %s", snapshot->path, column->name);
    const aff_layout *stored = &snapshot->layout;
    for (const aff_column *column = stored->columns; column < stored->columns + stored->count; column++)
        if (!aff_column_is_remainder(column) && aff_layout_find(layout, column->name) < 0)
            return aff_fail(error, AFF_BAD_INPUT, "%s has the column %s, which this run does not use",
                            snapshot->path, column->name);
    return AFF_OK;
}

static aff_status first_row_of(const loading *self, uint64_t tile, uint64_t *row, aff_error *error) {
    const aff_grid *grid = &self->domain->grid;
    *row = tile == 0 ? 0 : self->snapshot->rows;
    if (tile == 0 || tile == grid->tile_count)
        return AFF_OK;
    aff_box corner = aff_grid_tile_box(grid, tile);
    corner.extent[0] = corner.extent[1] = corner.extent[2] = 1;
    uint32_t count;
    return aff_snapshot_read_index(self->snapshot, &corner, row, &count, error);
}

/* Collective. Starts each rank at the tile that holds its even share's first row, while tiles are still
 * empty. */
static aff_status deal(loading *self, aff_error *error) {
    aff_domain *domain = self->domain;
    const aff_ranks *ranks = domain->ranks;
    if (ranks->size == 1 || self->snapshot->rows == 0)
        return AFF_OK;
    uint64_t *first_tile = calloc((size_t)ranks->size + 1, sizeof *first_tile);
    uint64_t row = aff_even_share(self->snapshot->rows, ranks->rank, ranks->size);
    aff_status status = first_tile
                            ? aff_row_batch_read(&self->batch, self->snapshot, row, row + 1, 1, NULL, error)
                            : aff_out_of_memory(error, "the ranks' tiles");
    status = aff_snapshot_agree(ranks, self->snapshot, status, error);
    if (status == AFF_OK) {
        uint32_t region[3];
        aff_row_batch_region(&self->batch, &domain->grid, 0, region);
        first_tile[ranks->rank] = ranks->rank ? aff_grid_tile_index(&domain->grid, region) : 0;
        aff_ranks_sum(ranks, first_tile, (size_t)ranks->size);
        first_tile[ranks->size] = domain->grid.tile_count;
        /* The positions have not yet passed their checksums. */
        for (int rank = 1; rank < ranks->size; rank++)
            first_tile[rank] = AFF_MAX(first_tile[rank], first_tile[rank - 1]);
        status = aff_domain_deal(domain, first_tile, error);
    }
    free(first_tile);
    return status;
}

/* The first row from `from` on that is outside the tile, or the end of the batch. */
static size_t end_of_run(const aff_row_batch *batch, const aff_tile *tile, size_t from) {
    uint32_t corner[3];
    uint32_t mask[3];
    for (int axis = 0; axis < 3; axis++) {
        int bits = tile->grid->fraction_bits[axis];
        corner[axis] = tile->box.origin[axis] << bits;
        mask[axis] = UINT32_MAX << (bits + tile->grid->tile_bits[axis]);
    }
    const uint32_t *x = batch->columns[AFF_COLUMN_POSITION];
    const uint32_t *y = batch->columns[AFF_COLUMN_POSITION + 1];
    const uint32_t *z = batch->columns[AFF_COLUMN_POSITION + 2];
    size_t row = from;
    while (row < batch->count && !(((x[row] ^ corner[0]) & mask[0]) | ((y[row] ^ corner[1]) & mask[1]) |
                                   ((z[row] ^ corner[2]) & mask[2])))
        row++;
    return row;
}

static aff_status find_runs(loading *self, aff_error *error) {
    const aff_domain *domain = self->domain;
    const aff_row_batch *batch = &self->batch;
    const uint64_t *owned = &domain->first_tile[domain->ranks->rank];
    uint64_t lowest = owned[0];
    self->runs.size = 0;
    for (size_t from = 0; from < batch->count;) {
        uint32_t region[3];
        aff_row_batch_region(batch, &domain->grid, from, region);
        uint64_t index = aff_grid_tile_index(&domain->grid, region);
        if (index < lowest || index >= owned[1])
            return aff_snapshot_damage(self->snapshot, error,
                                       "the positions near row %" PRIu64 " are out of order",
                                       batch->first + from);
        aff_tile *tile = &domain->tiles[index - owned[0]];
        aff_wake(domain, tile);
        size_t end = end_of_run(batch, tile, from);
        /* A tile that goes on into the next batch gets all its room at once. */
        uint64_t tile_end = 0;
        if (end == batch->count)
            AFF_TRY(first_row_of(self, index + 1, &tile_end, error));
        tile_end = AFF_MAX(tile_end, batch->first + end);
        run found = {tile, from, end - from, tile->count + tile_end - (batch->first + from)};
        if (!aff_buffer_append(&self->runs, &found, sizeof found))
            return aff_out_of_memory(error, "a batch of rows");
        lowest = index + 1;
        from = end;
    }
    return AFF_OK;
}

typedef struct batch_rows {
    const loading *loader;
    size_t from;
} batch_rows;

static const void *stored_values(const void *context, const aff_column *column) {
    const batch_rows *rows = context;
    const int stored = aff_snapshot_find_column(rows->loader->snapshot, column);
    return stored < 0
               ? NULL
               : (const char *)rows->loader->batch.columns[stored] + rows->from * aff_type_size(column->type);
}

static aff_status fill_tile(const loading *self, const run *rows, aff_error *error) {
    AFF_TRY(aff_tile_fit(rows->tile, rows->tile_rows, error));
    return aff_tile_append_columns(rows->tile, stored_values, &(batch_rows){self, rows->from},
                                   (uint32_t)rows->count, error);
}

static aff_status fill_tiles(const loading *self, aff_error *error) {
    const run *runs = (const run *)self->runs.bytes;
    aff_status status = AFF_OK;
#pragma omp parallel for num_threads(self->domain->threads) schedule(dynamic)
    for (size_t i = 0; i < self->runs.size / sizeof *runs; i++) {
        aff_error own = {0};
        aff_workers_report(fill_tile(self, &runs[i], &own), &own, &status, error);
    }
    return status;
}

static aff_status read_own_rows(loading *self, aff_error *error) {
    const aff_domain *domain = self->domain;
    uint64_t row;
    uint64_t end;
    AFF_TRY(first_row_of(self, domain->first_tile[domain->ranks->rank], &row, error));
    AFF_TRY(first_row_of(self, domain->first_tile[domain->ranks->rank + 1], &end, error));
    for (uint64_t asked = row; row < end; row += self->batch.count) {
        if (asked < row + ROWS_AHEAD) {
            uint64_t further = AFF_MIN(row + ROWS_AHEAD + ROWS_AHEAD, end);
            aff_snapshot_read_ahead(self->snapshot, asked, further);
            asked = further;
        }
        AFF_TRY(
            aff_row_batch_read(&self->batch, self->snapshot, row, end, domain->threads, &self->sums, error));
        AFF_TRY(find_runs(self, error));
        AFF_TRY(fill_tiles(self, error));
    }
    return AFF_OK;
}

typedef struct stored_mesh {
    aff_snapshot *snapshot;
    char *path;
} stored_mesh;

static aff_status read_stored(void *context, const aff_box *box, float *values, aff_error *error) {
    const stored_mesh *mesh = context;
    return aff_snapshot_read_path(mesh->snapshot, mesh->path, box, values, error);
}

bool aff_snapshot_has_field(const aff_snapshot *snapshot, const aff_region_field *field) {
    if (field->mesh_count == 0)
        return false;
    char *path = aff_mesh_path(snapshot->counters.tick, field->meshes->name, field->meshes->is_private);
    /* With memory short, loading it fails too, and says so. */
    bool is_stored = !path || aff_snapshot_dataset(snapshot, path);
    free(path);
    return is_stored;
}

aff_status aff_snapshot_load_field(aff_snapshot *snapshot, aff_domain *domain, int field, aff_error *error) {
    const aff_region_field *row = &domain->model->fields[field];
    if (row->kind == AFF_REMAINDER && !aff_snapshot_has_field(snapshot, row))
        return AFF_OK;
    aff_status status = AFF_OK;
    for (size_t i = 0; i < row->mesh_count && status == AFF_OK; i++) {
        const aff_field_mesh *mesh = &row->meshes[i];
        stored_mesh stored = {snapshot, aff_mesh_path(snapshot->counters.tick, mesh->name, mesh->is_private)};
        status = stored.path ? aff_fields_fill(domain, field, mesh->component, read_stored, &stored, error)
                             : aff_out_of_memory(error, "a path");
        free(stored.path);
    }
    return aff_snapshot_agree(domain->ranks, snapshot, status, error);
}

aff_status aff_snapshot_load(aff_snapshot *snapshot, aff_domain *domain, aff_error *error) {
    const aff_ranks *ranks = domain->ranks;
    loading self = {.snapshot = snapshot, .domain = domain, .sums = aff_snapshot_start_sums(snapshot)};
    AFF_TRY(check_suits(&self, error));
    /* First, because the region index says which rows to read. */
    AFF_TRY(aff_snapshot_check_together(ranks, snapshot, false, error));
    aff_status status = deal(&self, error);
    if (status == AFF_OK)
        status = aff_snapshot_agree(ranks, snapshot, read_own_rows(&self, error), error);
    aff_buffer_free(&self.batch.storage);
    aff_buffer_free(&self.runs);
    AFF_TRY(status);
    aff_ranks_sum(ranks, self.sums.words, self.sums.count);
    AFF_TRY(aff_snapshot_check_rows(snapshot, &self.sums, error));
    return aff_domain_balance(domain, error);
}
