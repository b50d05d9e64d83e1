#include "store/track_reader.h"

#include "core/text.h"
#include "store/track_files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_TRAILS = 200,
    MOST_POSITIONS = 200000,
    BRIDGED_COLUMNS = 256, /* unwanted columns that are cheaper to read than to skip */
    BATCH = MOST_TRAILS * BRIDGED_COLUMNS
};

typedef struct track_file {
    aff_tracks stored;
    aff_ids columns; /* those to read, rising */
    uint64_t first_row;
    void *batch; /* room for BATCH positions */
} track_file;

static aff_status choose_columns(track_file *file, const aff_selection *selection, aff_trails *trails,
                                 aff_error *error) {
    aff_ids *columns = &file->columns;
    trails->traced = file->stored.ids.count;
    for (size_t i = 0; i < trails->traced; i++)
        if (aff_selection_has(selection, file->stored.ids.at[i]))
            AFF_TRY(aff_ids_push(columns, i, error));
    bool are_selected = columns->count > 0;
    uint64_t wanted = are_selected ? columns->count : trails->traced;
    trails->count = AFF_MIN(wanted, MOST_TRAILS);
    AFF_TRY(aff_ids_reserve(columns, trails->count, error));
    for (size_t i = 0; i < trails->count; i++) {
        uint64_t place = i * wanted / trails->count;
        columns->at[i] = are_selected ? columns->at[place] : place;
    }
    return AFF_OK;
}

static void choose_rows(track_file *file, uint64_t tick, aff_trails *trails) {
    const aff_ids *ticks = &file->stored.ticks;
    size_t end = 0;
    while (end < ticks->count && ticks->at[end] <= tick)
        trails->last_tick = ticks->at[end++];
    trails->length = trails->count ? AFF_MIN(end, MOST_POSITIONS / trails->count) : 0;
    file->first_row = end - trails->length;
    trails->first_tick = trails->length ? ticks->at[file->first_row] : 0;
    for (size_t row = file->first_row + 1; row < end; row++)
        trails->widest_gap = AFF_MAX(trails->widest_gap, ticks->at[row] - ticks->at[row - 1]);
}

/* NAME.h5 has its segments in NAME.parts. */
static aff_status find_segments(const char *path, bool *are_there, aff_error *error) {
    const char *suffix = strrchr(path, '.');
    AFF_SCOPED(aff_free_text) char *folder = NULL;
    AFF_TRY(aff_path_format(&folder, error, "%.*s.parts", suffix ? (int)(suffix - path) : (int)strlen(path),
                            path));
    return aff_track_files_has_segments(&(aff_track_files){.parts = folder}, are_there, error);
}

/* Reads the trails from `first` up to `end`, whose columns lie close together. */
static aff_status read_neighbours(const track_file *file, size_t first, size_t end, aff_trails *trails,
                                  aff_error *error) {
    const uint64_t *columns = file->columns.at;
    uint64_t width = columns[end - 1] - columns[first] + 1;
    double(*batch)[3] = file->batch;
    for (size_t row = 0; row < trails->length; row += BATCH / width) {
        size_t rows = AFF_MIN(BATCH / width, trails->length - row);
        aff_slab slab = {{file->first_row + row, columns[first], 0}, {rows, width, 3}};
        AFF_TRY(aff_dataset_read(&file->stored.quantities[AFF_TRACK_POSITION], &slab, AFF_ITEM_F64, batch,
                                 error));
        for (size_t trail = first; trail < end; trail++)
            for (size_t i = 0; i < rows; i++)
                memcpy(trails->positions[trail * trails->length + row + i],
                       batch[i * width + columns[trail] - columns[first]], sizeof *batch);
    }
    return AFF_OK;
}

static aff_status read_trails(track_file *file, const char *path, uint64_t tick,
                              const aff_selection *selection, aff_trails *trails, aff_error *error) {
    AFF_TRY(aff_tracks_open(&file->stored, path, &aff_base_track_schema, error));
    file->batch = calloc(BATCH, sizeof *trails->positions);
    trails->positions = calloc(MOST_POSITIONS, sizeof *trails->positions);
    if (!file->batch || !trails->positions)
        return aff_out_of_memory(error, "tracks");
    AFF_TRY(choose_columns(file, selection, trails, error));
    choose_rows(file, tick, trails);
    const uint64_t *columns = file->columns.at;
    for (size_t first = 0, end = 1; first < trails->count; first = end++) {
        while (end < trails->count && columns[end] - columns[end - 1] <= BRIDGED_COLUMNS)
            end++;
        AFF_TRY(read_neighbours(file, first, end, trails, error));
    }
    return AFF_OK;
}

aff_status aff_trails_read(aff_trails *trails, const char *path, uint64_t tick,
                           const aff_selection *selection, aff_error *error) {
    aff_trails_free(trails);
    bool has_segments = false;
    AFF_TRY(find_segments(path, &has_segments, error));
    if (has_segments && access(path, F_OK) != 0)
        return aff_fail(error, AFF_BAD_INPUT, "there is no %s yet: " AFF_TRAILS_UNJOINED, path);
    if (access(path, R_OK) != 0)
        return aff_fail(error, AFF_BAD_INPUT, "cannot read %s: %s; a run with [trace] writes it when it ends",
                        path, strerror(errno));
    track_file file = {0};
    aff_status status = read_trails(&file, path, tick, selection, trails, error);
    const aff_ids *ticks = &file.stored.ticks;
    trails->lacks_segments =
        status == AFF_OK && has_segments && (!ticks->count || ticks->at[ticks->count - 1] < tick);
    status = aff_tracks_close(&file.stored, status, error);
    aff_ids_free(&file.columns);
    free(file.batch);
    if (status == AFF_OK)
        return AFF_OK;
    aff_trails_free(trails);
    return aff_fail(error, status, "cannot read tracks from %s: %s", path, aff_error_message(error));
}

void aff_trails_free(aff_trails *trails) {
    free(trails->positions);
    memset(trails, 0, sizeof *trails);
}
