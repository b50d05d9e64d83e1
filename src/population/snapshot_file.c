/* An earlier snapshot as a population: all its rows, or those whose ids are in a selection. */
#include "population/carried.h"
#include "population/file.h"
#include "population/file_format.h"
#include "store/reader.h"

#include <afflate/selection.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { AHEAD = 1 << 15 };

typedef struct snapshot_state {
    aff_snapshot snapshot;
    aff_selection *selection;
    aff_part rows; /* this rank's */
    uint64_t next; /* the first that has not been read ahead */
    aff_row_sums sums;
    size_t held, used;
    aff_buffer records; /* those read ahead, in the run's layout */
    aff_id ids[AHEAD];
} snapshot_state;

static void choose_columns(aff_table_columns *columns, const aff_layout *stored) {
    columns->used = aff_column_bit(AFF_TABLE_ADDED) - 1;
    for (int column = AFF_TABLE_ADDED; column < columns->count; column++) {
        int found = aff_layout_find(stored, columns->known[column].name);
        if (found >= 0 && stored->columns[found].type == (columns->known[column].is_id ? AFF_U64 : AFF_F32))
            columns->used |= aff_column_bit(column);
    }
}

static aff_status open_alone(aff_population_file *file, aff_error *error) {
    snapshot_state *state = file->state;
    const aff_snapshot *snapshot = &state->snapshot;
    AFF_TRY(aff_snapshot_open(&state->snapshot, file->path, error));
    if (snapshot->afflates == AFF_STORE_NONE)
        return aff_fail(
            error, AFF_BAD_INPUT,
            "%s: was written with output.afflates = none; that run's checkpoints hold all afflates",
            file->path);
    if (snapshot->grid.dimensions != file->grid.dimensions)
        return aff_fail(error, AFF_BAD_INPUT, "%s: its space is %d-D, and this one is %d-D", file->path,
                        snapshot->grid.dimensions, file->grid.dimensions);
    AFF_TRY(aff_carried_check(snapshot, file->layout, error));
    file->grid = snapshot->grid;
    choose_columns(&file->columns, &snapshot->layout);
    state->rows = aff_own_part(file->ranks, snapshot->rows);
    file->count = state->rows.count;
    const char *selection = file->maker->population->selection;
    return selection ? aff_selection_load(selection, &state->selection, error) : AFF_OK;
}

/* Counts this rank's selected rows, and sets the bit of each in `found`. */
static aff_status mark_selected(aff_population_file *file, uint64_t *found, aff_error *error) {
    snapshot_state *state = file->state;
    file->count = 0;
    for (uint64_t first = state->rows.first; first < state->rows.end; first += AHEAD) {
        size_t count = AFF_MIN(state->rows.end - first, AHEAD);
        AFF_TRY(aff_snapshot_read_column(&state->snapshot, AFF_COLUMN_ID, first, count, state->ids, error));
        for (size_t i = 0; i < count; i++) {
            size_t index = aff_selection_find(state->selection, state->ids[i]);
            if (index < aff_selection_count(state->selection)) {
                found[index / 64] |= UINT64_C(1) << index % 64;
                file->count++;
            }
        }
    }
    return AFF_OK;
}

static aff_status refuse_unknown_ids(const aff_population_file *file, const uint64_t *found,
                                     aff_error *error) {
    const aff_selection *selection = ((const snapshot_state *)file->state)->selection;
    size_t count = aff_selection_count(selection), unknown = 0, first = 0;
    for (size_t i = 0; i < count; i++)
        if (!(found[i / 64] >> i % 64 & 1) && unknown++ == 0)
            first = i;
    if (count == 0)
        return aff_fail(error, AFF_BAD_INPUT, "%s: selects nothing from %s",
                        file->maker->population->selection, file->path);
    if (unknown == 0)
        return AFF_OK;
    return aff_fail(error, AFF_BAD_INPUT, "%s: id %" PRIu64 " (unknown ids: %zu of %zu) is not in %s",
                    file->maker->population->selection, aff_selection_at(selection, first), unknown, count,
                    file->path);
}

static aff_status open_snapshot(aff_population_file *file, aff_error *error) {
    snapshot_state *state = file->state;
    AFF_TRY(aff_ranks_agree(file->ranks,
                            aff_snapshot_as_input(&state->snapshot, open_alone(file, error), error), error));
    if (!state->selection)
        return AFF_OK;
    size_t words = aff_ranks_max(file->ranks, aff_selection_count(state->selection) / 64 + 1);
    uint64_t *found = calloc(words, sizeof *found);
    aff_status status = found ? mark_selected(file, found, error) : aff_out_of_memory(error, "a selection");
    status = aff_ranks_agree(file->ranks, aff_snapshot_as_input(&state->snapshot, status, error), error);
    if (status == AFF_OK) {
        aff_ranks_sum(file->ranks, found, words); /* an id is in one row, so this joins the bits */
        status = aff_ranks_agree(file->ranks, refuse_unknown_ids(file, found, error), error);
    }
    free(found);
    return status;
}

bool aff_population_file_rows(const aff_population_file *file, aff_taken_rows *taken) {
    if (file->format != &aff_snapshot_format)
        return false;
    snapshot_state *state = file->state;
    *taken = (aff_taken_rows){&state->snapshot, state->selection, state->rows.first, state->rows.end};
    return true;
}

static void rewind_snapshot(aff_population_file *file) {
    snapshot_state *state = file->state;
    state->next = state->rows.first;
    state->held = state->used = 0;
    state->sums = aff_snapshot_start_sums(&state->snapshot);
}

static aff_status read_ahead(aff_population_file *file, aff_error *error) {
    snapshot_state *state = file->state;
    state->used = 0;
    state->held = AFF_MIN(state->rows.end - state->next, AHEAD);
    if (state->held == 0)
        return aff_fail(error, AFF_BAD_INPUT, "%s: changed while it was being read", state->snapshot.path);
    void *records = aff_buffer_scratch(&state->records, state->held * file->layout->record_size);
    if (!records)
        return aff_out_of_memory(error, "a batch of rows");
    aff_status status = aff_snapshot_read_records(&state->snapshot, file->layout, state->next, state->held,
                                                  records, &state->sums, error);
    state->next += state->held;
    return aff_snapshot_as_input(&state->snapshot, status, error);
}

static const aff_afflate *last_row(const aff_population_file *file) {
    const snapshot_state *state = file->state;
    return (const aff_afflate *)(state->records.bytes + (state->used - 1) * file->layout->record_size);
}

static aff_status next_row(aff_population_file *file, aff_afflate *afflate, aff_error *error) {
    snapshot_state *state = file->state;
    const aff_afflate *row = NULL;
    do {
        if (state->used == state->held)
            AFF_TRY(read_ahead(file, error));
        state->used++;
        row = last_row(file);
    } while (state->selection && !aff_selection_has(state->selection, row->id));
    *afflate = *row;
    afflate->population = file->maker->index;
    for (int column = AFF_TABLE_ADDED; column < file->columns.count; column++) {
        size_t offset = file->columns.known[column].offset;
        if (aff_table_uses(&file->columns, column))
            memcpy((char *)afflate + offset, (const char *)row + offset,
                   file->columns.known[column].is_id ? sizeof(aff_id) : sizeof(float));
    }
    return AFF_OK;
}

static aff_status blame_afflate(const aff_population_file *file, aff_error *error) {
    return aff_fail(error, AFF_BAD_INPUT, "%s: afflate %" PRIu64 ": %s", file->path, last_row(file)->id,
                    aff_error_message(error));
}

/* The checksums cover every row, so those after the last selected one are read too. */
static aff_status check_sums(aff_population_file *file, aff_error *error) {
    snapshot_state *state = file->state;
    aff_status status = AFF_OK;
    while (status == AFF_OK && state->next < state->rows.end)
        status = read_ahead(file, error);
    AFF_TRY(aff_ranks_agree(file->ranks, status, error));
    aff_ranks_sum(file->ranks, state->sums.words, state->sums.count);
    status = aff_snapshot_check_rows(&state->snapshot, &state->sums, error);
    return aff_ranks_agree(file->ranks, aff_snapshot_as_input(&state->snapshot, status, error), error);
}

static void report(const aff_population_file *file, FILE *notes) {
    aff_carried_note_rest(&((const snapshot_state *)file->state)->snapshot, file->layout, NULL, notes);
}

static void close_snapshot(aff_population_file *file) {
    snapshot_state *state = file->state;
    aff_snapshot_close(&state->snapshot);
    aff_selection_destroy(state->selection);
    aff_buffer_free(&state->records);
}

const aff_file_format aff_snapshot_format = {.state_size = sizeof(snapshot_state),
                                             .open = open_snapshot,
                                             .rewind = rewind_snapshot,
                                             .next = next_row,
                                             .blame = blame_afflate,
                                             .finish = check_sums,
                                             .report = report,
                                             .close = close_snapshot};
