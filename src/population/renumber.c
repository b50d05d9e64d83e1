#include "population/renumber.h"

#include "store/reader.h"

#include <string.h>

typedef struct renamed {
    aff_id before, now;
} renamed;

static aff_status read_chunk(const aff_taken_rows *taken, int column, uint64_t row, size_t count, aff_id *ids,
                             aff_buffer *values, aff_error *error) {
    const size_t size = aff_type_size(taken->snapshot->layout.columns[column].type);
    char *added = aff_buffer_extend(values, count * size);
    if (!added || !ids)
        return aff_out_of_memory(error, "a snapshot's ids");
    AFF_TRY(aff_snapshot_read_column(taken->snapshot, column, row, count, added, error));
    if (!taken->selection)
        return AFF_OK;
    AFF_TRY(aff_snapshot_read_column(taken->snapshot, AFF_COLUMN_ID, row, count, ids, error));
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (aff_selection_has(taken->selection, ids[i]))
            memmove(added + kept++ * size, added + i * size, size);
    values->size -= (count - kept) * size;
    return AFF_OK;
}

aff_status aff_taken_rows_read(const aff_taken_rows *taken, int column, aff_buffer *values,
                               aff_error *error) {
    AFF_SCOPED(aff_buffer_free) aff_buffer scratch = {0};
    aff_id *ids = aff_buffer_scratch(&scratch, AFF_CHUNK_ROWS * sizeof *ids);
    aff_status status = AFF_OK;
    for (uint64_t row = taken->first; status == AFF_OK && row < taken->end; row += AFF_CHUNK_ROWS)
        status =
            read_chunk(taken, column, row, AFF_MIN(taken->end - row, AFF_CHUNK_ROWS), ids, values, error);
    return aff_snapshot_as_input(taken->snapshot, status, error);
}

aff_status aff_renumbering_make(aff_ledger *renumbering, aff_ranks *ranks, const aff_buffer *ids,
                                aff_id first_id, aff_status status, aff_error *error) {
    *renumbering = (aff_ledger){ranks, .entry_size = sizeof(renamed)};
    for (size_t i = 0; status == AFF_OK && i < ids->size / sizeof(aff_id); i++)
        status =
            aff_ledger_post(renumbering, &(renamed){((const aff_id *)ids->bytes)[i], first_id + i}, error);
    return aff_ledger_close(renumbering, status, error);
}

typedef struct translation {
    aff_id *ids;
    uint64_t lost;
} translation;

static void translate(void *context, size_t index, const void *entries, size_t count) {
    translation *self = context;
    if (!self->ids[index])
        return;
    self->lost += count != 1;
    self->ids[index] = count == 1 ? ((const renamed *)entries)->now : 0;
}

aff_status aff_renumbering_apply(aff_ledger *renumbering, aff_buffer *ids, uint64_t *lost, aff_error *error) {
    translation self = {(aff_id *)ids->bytes, 0};
    AFF_TRY(aff_ledger_look_up(renumbering, self.ids, sizeof(aff_id), ids->size / sizeof(aff_id), translate,
                               &self, error));
    *lost += self.lost;
    return AFF_OK;
}
