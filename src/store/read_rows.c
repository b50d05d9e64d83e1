/* Reading afflates. No value leaves here as part of a batch or a record until it is known to be in range. */
#include "store/reader.h"
#include "store/reading.h"

#include <fcntl.h>
#include <float.h>
#include <string.h>

/* Rows that a worker checks at a time, while they are in its cache. */
enum { RUN_ROWS = 1024 };
/* A heading is normalised in single precision. */
#define LONGEST_HEADING 1.001F

static const struct float_range {
    int column;
    float low, high;
} float_ranges[] = {
    {AFF_COLUMN_HEADING, -LONGEST_HEADING, LONGEST_HEADING},
    {AFF_COLUMN_HEADING + 1, -LONGEST_HEADING, LONGEST_HEADING},
    {AFF_COLUMN_HEADING + 2, -LONGEST_HEADING, LONGEST_HEADING},
    {AFF_COLUMN_SPEED, 0, 1},
    {AFF_COLUMN_WEIGHT, 0, (float)AFF_MAX_WEIGHT},
    {AFF_COLUMN_PTA, -1, 1},
};

aff_status aff_snapshot_read_column(aff_snapshot *snapshot, int column, uint64_t first, size_t count,
                                    void *values, aff_error *error) {
    if (count == 0)
        return AFF_OK;
    if (column < 0 || column >= snapshot->layout.count || first > snapshot->rows ||
        count > snapshot->rows - first)
        return aff_fail(error, AFF_BAD_INPUT, "%s has no such rows or column", snapshot->path);
    const aff_dataset *dataset = snapshot->file->columns[column];
    aff_slab slab = aff_slab_of_rows(first, count);
    return aff_snapshot_blame(snapshot, aff_dataset_read(dataset, &slab, dataset->item, values, error),
                              error);
}

void aff_snapshot_read_ahead(const aff_snapshot *snapshot, uint64_t first, uint64_t end) {
    void *descriptor = NULL;
    if (first >= end || H5Fget_vfd_handle(snapshot->file->id, H5P_DEFAULT, &descriptor) < 0)
        return;
    for (int column = 0; column < snapshot->layout.count; column++) {
        const aff_dataset *dataset = snapshot->file->columns[column];
        haddr_t start = H5Dget_offset(dataset->id);
        if (start != HADDR_UNDEF)
            posix_fadvise(*(const int *)descriptor, (off_t)(start + first * dataset->item_size),
                          (off_t)((end - first) * dataset->item_size), POSIX_FADV_WILLNEED);
    }
}

static char *stored_values(const aff_row_batch *batch, int column) {
    return aff_is_position(column) ? (char *)batch->coordinates[column - AFF_COLUMN_POSITION]
                                   : batch->columns[column];
}

/* False if a coordinate is outside the space, or is not a fixed-point position. */
static bool fix_positions(const aff_grid *grid, int axis, const double *coordinates, size_t count,
                          uint32_t *positions) {
    /* Adding this leaves a position in the low bits of the sum, and any other value leaves higher bits
     * changed. */
    const double shift = 0x1p52, grain = aff_grid_grain(grid, axis), grains = 1 / grain;
    uint64_t shift_bits;
    memcpy(&shift_bits, &shift, sizeof shift);
    uint64_t last = ((uint64_t)grid->regions[axis] << grid->fraction_bits[axis]) - 1;
    uint64_t stray = 0;
#pragma omp simd reduction(| : stray)
    for (size_t i = 0; i < count; i++) {
        double sum = coordinates[i] * grains + shift;
        double rest = (sum - shift) * grain - coordinates[i];
        uint64_t bits;
        uint64_t rest_bits;
        memcpy(&bits, &sum, sizeof sum);
        memcpy(&rest_bits, &rest, sizeof rest);
        bits -= shift_bits;
        stray |= (bits | (last - bits)) >> 32 | rest_bits;
        positions[i] = (uint32_t)bits;
    }
    return stray == 0;
}

static bool is_within(const float *values, size_t count, float low, float high) {
    int within = 1;
#pragma omp simd reduction(& : within)
    for (size_t i = 0; i < count; i++)
        within &= (values[i] >= low) & (values[i] <= high);
    return within;
}

/* Returns a bit for each column that has a value out of range in these rows. */
static unsigned check_run(const aff_row_batch *batch, const aff_snapshot *snapshot, size_t from,
                          size_t count) {
    unsigned bad = 0;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t *positions = batch->columns[AFF_COLUMN_POSITION + axis];
        if (!fix_positions(&snapshot->grid, axis, batch->coordinates[axis] + from, count, positions + from))
            bad |= 1U << (AFF_COLUMN_POSITION + axis);
    }
    for (size_t i = 0; i < AFF_COUNT_OF(float_ranges); i++) {
        const struct float_range *range = &float_ranges[i];
        const bool has_units = range->column == AFF_COLUMN_SPEED && aff_has_units(&snapshot->units);
        if (!is_within((const float *)batch->columns[range->column] + from, count, range->low,
                       has_units ? FLT_MAX : range->high))
            bad |= 1U << range->column;
    }
    const uint8_t *population = (const uint8_t *)batch->columns[AFF_COLUMN_POPULATION] + from;
    uint8_t highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = AFF_MAX(highest, population[i]);
    return highest < snapshot->population_count ? bad : bad | 1U << AFF_COLUMN_POPULATION;
}

static void sum_run(const aff_row_batch *batch, const aff_snapshot *snapshot, size_t from, size_t count,
                    uint64_t *checksums, uint64_t *digest) {
    uint64_t hashes[RUN_ROWS] = {0};
    aff_slab slab = aff_slab_of_rows(batch->first + from, count);
    for (int column = 0; column < snapshot->layout.count; column++) {
        const aff_dataset *dataset = snapshot->file->columns[column];
        aff_type type = snapshot->layout.columns[column].type;
        checksums[column] +=
            aff_dataset_checksum(dataset, &slab, stored_values(batch, column) + from * dataset->item_size);
        if (aff_column_is_in_digest(&snapshot->layout.columns[column]))
            aff_digest_fold(hashes, (const char *)batch->columns[column] + from * aff_type_size(type), type,
                            count);
    }
    for (size_t i = 0; i < count; i++)
        *digest += hashes[i];
}

static bool place_columns(aff_row_batch *batch, const aff_layout *layout) {
    size_t capacity = (batch->count + 63) / 64 * 64;
    size_t value_bytes = capacity * (aff_layout_bytes(layout) + 3 * sizeof(double));
    char *next = aff_buffer_scratch(&batch->storage, value_bytes + (size_t)layout->count * sizeof(void *));
    if (!next)
        return false;
    batch->columns = (void **)(next + value_bytes);
    for (int axis = 0; axis < 3; axis++, next += capacity * sizeof(double))
        batch->coordinates[axis] = (double *)next;
    for (int column = 0; column < layout->count; column++) {
        batch->columns[column] = next;
        next += capacity * aff_type_size(layout->columns[column].type);
    }
    return true;
}

static aff_status name_bad_value(const aff_row_batch *batch, aff_snapshot *snapshot, aff_error *error) {
    size_t row = 0;
    while (!check_run(batch, snapshot, row, 1))
        row++;
    const aff_dataset *dataset = snapshot->file->columns[__builtin_ctz(check_run(batch, snapshot, row, 1))];
    return aff_snapshot_damage(snapshot, error, "row %" PRIu64 " of %s is out of range", batch->first + row,
                               dataset->path);
}

aff_status aff_row_batch_read(aff_row_batch *batch, aff_snapshot *snapshot, uint64_t first, uint64_t end,
                              int threads, aff_row_sums *sums, aff_error *error) {
    batch->first = first;
    batch->count = AFF_MIN(end - first, AFF_CHUNK_ROWS - first % AFF_CHUNK_ROWS);
    if (!place_columns(batch, &snapshot->layout))
        return aff_snapshot_blame(snapshot, aff_out_of_memory(error, "a batch of rows"), error);
    for (int column = 0; column < snapshot->layout.count; column++)
        AFF_TRY(aff_snapshot_read_column(snapshot, column, first, batch->count, stored_values(batch, column),
                                         error));
    unsigned bad = 0;
    uint64_t unused = 0;
    uint64_t *words = sums ? sums->words : &unused;
#pragma omp parallel for num_threads(threads) reduction(| : bad) reduction(+ : words[:sums ? sums->count : 1])
    for (size_t from = 0; from < batch->count; from += RUN_ROWS) {
        size_t count = AFF_MIN(batch->count - from, RUN_ROWS);
        bad |= check_run(batch, snapshot, from, count);
        if (sums)
            sum_run(batch, snapshot, from, count, words, &words[snapshot->layout.count]);
    }
    return bad ? name_bad_value(batch, snapshot, error) : AFF_OK;
}

aff_row_sums aff_snapshot_start_sums(aff_snapshot *snapshot) {
    size_t count = (size_t)snapshot->layout.count + 1;
    return (aff_row_sums){memset(snapshot->file->row_sums, 0, count * sizeof(uint64_t)), count};
}

int aff_snapshot_find_column(const aff_snapshot *snapshot, const aff_column *column) {
    int found = aff_layout_find(&snapshot->layout, column->name);
    return found >= 0 && snapshot->layout.columns[found].type == column->type ? found : -1;
}

static inline void spread(char *field, size_t stride, const char *values, size_t size, size_t count) {
    for (size_t i = 0; i < count; i++)
        memcpy(field + i * stride, values + i * size, size);
}

static void make_records(const aff_row_batch *batch, const aff_snapshot *snapshot, const aff_layout *layout,
                         char *records) {
    memset(records, 0, batch->count * layout->record_size);
    for (int i = 0; i < layout->count; i++) {
        int stored = aff_snapshot_find_column(snapshot, &layout->columns[i]);
        if (stored < 0)
            continue;
        char *field = records + layout->columns[i].offset;
        size_t size = aff_type_size(layout->columns[i].type);
        if (size == 8)
            spread(field, layout->record_size, batch->columns[stored], 8, batch->count);
        else if (size == 4)
            spread(field, layout->record_size, batch->columns[stored], 4, batch->count);
        else
            spread(field, layout->record_size, batch->columns[stored], 1, batch->count);
    }
}

aff_status aff_snapshot_read_records(aff_snapshot *snapshot, const aff_layout *layout, uint64_t first,
                                     size_t count, void *records, aff_row_sums *sums, aff_error *error) {
    aff_row_batch batch = {0};
    aff_status status = AFF_OK;
    for (size_t done = 0; done < count && status == AFF_OK; done += batch.count) {
        status = aff_row_batch_read(&batch, snapshot, first + done, first + count, 1, sums, error);
        if (status == AFF_OK)
            make_records(&batch, snapshot, layout, (char *)records + done * layout->record_size);
    }
    aff_buffer_free(&batch.storage);
    return status;
}

aff_status aff_snapshot_check_rows(aff_snapshot *snapshot, const aff_row_sums *sums, aff_error *error) {
    for (int column = 0; snapshot->afflates != AFF_STORE_NONE && column < snapshot->layout.count; column++)
        AFF_TRY(aff_snapshot_compare(snapshot, snapshot->file->columns[column], sums->words[column], error));
    uint64_t digest = sums->words[snapshot->layout.count] + snapshot->field_digest;
    if (snapshot->afflates == AFF_STORE_ALL && digest != snapshot->digest)
        return aff_snapshot_damage(snapshot, error,
                                   "its afflates have the digest %016" PRIx64 ", not %016" PRIx64, digest,
                                   snapshot->digest);
    return AFF_OK;
}
