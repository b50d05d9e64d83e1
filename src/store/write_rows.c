/* The afflates' columns. A rank's tiles are one range of rows, which it gathers and writes a batch at
 * a time. */
#include "store/writing.h"

#include <omp.h>
#include <stdlib.h>

/* A batch is this part of a rank's rows, within bounds: little memory, and yet long writes. */
enum { BATCHES_PER_SHARE = 64, MOST_BATCH_CHUNKS = 16 };

typedef struct worker {
    aff_buffer slots, scratch;
    uint64_t *checksums; /* by stored column */
    aff_error error;
} worker;

typedef struct batch {
    aff_writing *writing;
    uint64_t first, end; /* rows */
    size_t tile;         /* the first that has rows from `first` on */
    char **columns;
    aff_buffer begun,
        unfinished; /* the slots of the tiles that reach into the batch before, and the one after */
    worker *workers;
} batch;

static uint32_t rows_in_tile(const aff_snapshot_request *request, const aff_tile *tile) {
    if (request->afflates != AFF_STORE_SELECTED)
        return request->afflates == AFF_STORE_ALL ? tile->count : 0;
    uint32_t rows = 0;
    for (aff_slot slot = 0; slot < tile->count; slot++)
        rows += request->is_selected(request->selection, tile->afflates.id[slot]);
    return rows;
}

aff_status aff_rows_count(aff_writing *writing, aff_error *error) {
    const aff_domain *domain = writing->domain;
    uint64_t *rows = writing->tile_rows = calloc(domain->tile_count + 1, sizeof *rows);
    AFF_TRY(aff_all_have_room(domain->ranks, rows, "the tiles' rows", error));
    uint64_t share = 0;
#pragma omp parallel for num_threads(domain->threads) schedule(dynamic, 16) reduction(+ : share)
    for (size_t i = 0; i < domain->tile_count; i++)
        share += rows[i + 1] = rows_in_tile(writing->request, &domain->tiles[i]);
    rows[0] = aff_ranks_sum_below(domain->ranks, share);
    for (size_t i = 0; i < domain->tile_count; i++)
        rows[i + 1] += rows[i];
    writing->rows = share;
    aff_ranks_sum(domain->ranks, &writing->rows, 1);
    return AFF_OK;
}

static aff_status list_slots(const aff_snapshot_request *request, const aff_tile *tile, aff_buffer *list,
                             worker *self) {
    list->size = 0;
    aff_slot *slots = aff_buffer_extend(list, (size_t)tile->count * sizeof *slots);
    if (!slots)
        return aff_out_of_memory(&self->error, "the order of a tile's rows");
    AFF_TRY(aff_tile_row_order(tile, slots, &self->scratch, &self->error));
    if (request->afflates == AFF_STORE_SELECTED)
        for (uint32_t i = 0, kept = 0; i < tile->count; i++)
            if (request->is_selected(request->selection, tile->afflates.id[slots[i]]))
                slots[kept++] = slots[i];
    return AFF_OK;
}

static inline void gather_items(char *restrict to, const char *restrict from, size_t size,
                                const aff_slot *slots, size_t count) {
    for (size_t i = 0; i < count; i++)
        __builtin_memcpy(to + i * size, from + slots[i] * size, size);
}

static void gather_column(const aff_tile *tile, int column, const aff_slot *slots, size_t count,
                          void *values) {
    size_t size = aff_type_size(tile->layout->columns[column].type);
    if (aff_is_position(column)) {
        int axis = column - AFF_COLUMN_POSITION;
        const uint32_t *position = tile->afflates.position[axis];
        double unit = aff_grid_grain(tile->grid, axis);
        for (size_t i = 0; i < count; i++)
            ((double *)values)[i] = position[slots[i]] * unit;
    } else if (size == 8) {
        gather_items(values, aff_tile_column(tile, column), 8, slots, count);
    } else if (size == 4) {
        gather_items(values, aff_tile_column(tile, column), 4, slots, count);
    } else {
        gather_items(values, aff_tile_column(tile, column), 1, slots, count);
    }
}

static void gather_tile(batch *rows, size_t index, worker *self) {
    const aff_writing *writing = rows->writing;
    const aff_tile *tile = &writing->domain->tiles[index];
    const uint64_t *range = &writing->tile_rows[index];
    uint64_t first = AFF_MAX(range[0], rows->first);
    uint64_t end = AFF_MIN(range[1], rows->end);
    if (first >= end)
        return;
    bool is_begun = range[0] < rows->first;
    aff_buffer *list = is_begun ? &rows->begun : range[1] > rows->end ? &rows->unfinished : &self->slots;
    if (!is_begun && list_slots(writing->request, tile, list, self) != AFF_OK)
        return;
    const aff_slot *slots = (const aff_slot *)list->bytes + (first - range[0]);
    aff_slab slab = aff_slab_of_rows(first, end - first);
    for (size_t i = 0; i < writing->contents.columns; i++) {
        const aff_entry *entry = &writing->contents.entries[i];
        char *values = rows->columns[i] + (first - rows->first) * entry->dataset.item_size;
        gather_column(tile, entry->column, slots, end - first, values);
        self->checksums[i] += aff_dataset_checksum(&entry->dataset, &slab, values);
    }
}

static aff_status gather(batch *rows, aff_error *error) {
    const aff_domain *domain = rows->writing->domain;
    const uint64_t *tile_rows = rows->writing->tile_rows;
    while (rows->tile < domain->tile_count && tile_rows[rows->tile + 1] <= rows->first)
        rows->tile++;
    size_t end = rows->tile;
    while (end < domain->tile_count && tile_rows[end] < rows->end)
        end++;
#pragma omp parallel for num_threads(domain->threads) schedule(dynamic)
    for (size_t i = rows->tile; i < end; i++)
        gather_tile(rows, i, &rows->workers[omp_get_thread_num()]);
    if (end > rows->tile && tile_rows[end - 1] >= rows->first) {
        aff_buffer spare = rows->begun;
        rows->begun = rows->unfinished;
        rows->unfinished = spare;
    }
    for (int i = 0; i < domain->threads; i++)
        if (rows->workers[i].error.status != AFF_OK)
            return aff_fail(error, AFF_FAILED, "%s", aff_error_message(&rows->workers[i].error));
    return AFF_OK;
}

/* Goes on after a failure, as the writes may be collective. */
static aff_status write_batch(const batch *rows, aff_error *error) {
    const aff_writing *writing = rows->writing;
    aff_slab slab = aff_slab_of_rows(rows->first, rows->end - rows->first);
    aff_status status = AFF_OK;
    for (size_t i = 0; i < writing->contents.columns; i++)
        if (aff_dataset_write(&writing->contents.entries[i].dataset, &slab, writing->transfer,
                              rows->columns[i], status == AFF_OK ? error : NULL) != AFF_OK)
            status = AFF_FAILED;
    aff_draft_start_flush(&writing->draft);
    return status;
}

static aff_status allocate(batch *rows, uint64_t capacity, aff_error *error) {
    const aff_contents *contents = &rows->writing->contents;
    rows->workers = calloc((size_t)rows->writing->domain->threads, sizeof *rows->workers);
    rows->columns = (char **)calloc(contents->columns + 1, sizeof *rows->columns);
    bool has_room = rows->workers && rows->columns;
    for (int i = 0; has_room && i < rows->writing->domain->threads; i++) {
        rows->workers[i].checksums = calloc(contents->columns + 1, sizeof(uint64_t));
        has_room = rows->workers[i].checksums != NULL;
    }
    for (size_t i = 0; has_room && i < contents->columns; i++) {
        rows->columns[i] = malloc(AFF_MAX(capacity, 1) * contents->entries[i].dataset.item_size);
        has_room &= rows->columns[i] != NULL;
    }
    return has_room ? AFF_OK : aff_out_of_memory(error, "a batch of rows");
}

static void finish(batch *rows) {
    const aff_contents *contents = &rows->writing->contents;
    for (int i = 0; rows->workers && i < rows->writing->domain->threads; i++) {
        worker *each = &rows->workers[i];
        for (size_t column = 0; each->checksums && column < contents->columns; column++)
            contents->entries[column].dataset.checksum += each->checksums[column];
        free(each->checksums);
        aff_buffer_free(&each->slots);
        aff_buffer_free(&each->scratch);
        aff_error_clear(&each->error);
    }
    for (size_t i = 0; rows->columns && i < contents->columns; i++)
        free(rows->columns[i]);
    free((void *)rows->columns);
    aff_buffer_free(&rows->begun);
    aff_buffer_free(&rows->unfinished);
    free(rows->workers);
}

aff_status aff_rows_write(aff_writing *writing, aff_error *error) {
    const aff_ranks *ranks = writing->domain->ranks;
    uint64_t first = writing->tile_rows[0];
    uint64_t end = writing->tile_rows[writing->domain->tile_count];
    uint64_t chunks = (end - first) / BATCHES_PER_SHARE / AFF_CHUNK_ROWS + 1;
    uint64_t size = AFF_MIN(chunks, MOST_BATCH_CHUNKS) * AFF_CHUNK_ROWS;
    batch rows = {.writing = writing, .end = first};
    aff_status status = allocate(&rows, AFF_MIN(size, end - first), error);
    /* Only collective writes tie the ranks to one pace. */
    bool in_step = writing->transfer != H5P_DEFAULT;
    while (in_step ? aff_ranks_max(ranks, rows.end < end) : status == AFF_OK && rows.end < end) {
        rows.first = rows.end;
        rows.end = AFF_MIN((rows.first / size + 1) * size, end);
        if (status == AFF_OK)
            status = gather(&rows, error);
        if (in_step)
            status = aff_ranks_agree(ranks, status, error);
        if (status != AFF_OK)
            break;
        status = write_batch(&rows, error);
    }
    finish(&rows);
    return aff_ranks_agree(ranks, status, error);
}
