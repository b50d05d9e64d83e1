#include "store/track_files.h"

#include "store/draft.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every tick fits these digits, so names sort as ticks do. */
#define SEGMENT_PREFIX "segment_"
#define SEGMENT_NAME SEGMENT_PREFIX "%015" PRIu64 ".h5"
#define SEGMENT_DIGITS 15
#define JOINED UINT64_MAX

/* A file goes by its key: JOINED, or a segment's first tick. */
static aff_file_path path_of(const aff_track_files *files, uint64_t key) {
    return key == JOINED ? aff_path_of("%s", files->joined)
                         : aff_path_of("%s/" SEGMENT_NAME, files->parts, key);
}

static aff_status list_segments(const aff_track_files *files, aff_ids *keys, aff_error *error) {
    DIR *folder = opendir(files->parts);
    if (!folder)
        return errno == ENOENT
                   ? AFF_OK
                   : aff_fail(error, AFF_BAD_INPUT, "cannot read the folder %s: %m", files->parts);
    aff_status status = AFF_OK;
    for (const struct dirent *entry; status == AFF_OK && (entry = readdir(folder));) {
        if (strncmp(entry->d_name, SEGMENT_PREFIX, strlen(SEGMENT_PREFIX)) != 0)
            continue;
        const char *digits = entry->d_name + strlen(SEGMENT_PREFIX);
        if (strspn(digits, "0123456789") == SEGMENT_DIGITS && strcmp(digits + SEGMENT_DIGITS, ".h5") == 0)
            status = aff_ids_push(keys, strtoull(digits, NULL, 10), error);
    }
    closedir(folder);
    aff_ids_sort(keys);
    return status;
}

aff_status aff_track_files_has_segments(const aff_track_files *files, bool *has_some, aff_error *error) {
    AFF_SCOPED(aff_ids_free) aff_ids keys = {0};
    AFF_TRY(list_segments(files, &keys, error));
    *has_some = keys.count > 0;
    return AFF_OK;
}

/* Removes the segments that start at `tick` or later, newest first, and the folder if that empties it. */
static aff_status remove_segments(const aff_track_files *files, uint64_t tick, aff_error *error) {
    AFF_SCOPED(aff_ids_free) aff_ids keys = {0};
    AFF_TRY(list_segments(files, &keys, error));
    for (size_t i = keys.count; i-- > 0 && keys.at[i] >= tick;)
        AFF_TRY(aff_file_remove(path_of(files, keys.at[i]).text, error));
    rmdir(files->parts);
    return AFF_OK;
}

aff_status aff_track_files_remove(const aff_track_files *files, aff_error *error) {
    AFF_TRY(remove_segments(files, 0, error));
    return aff_file_remove(files->joined, error);
}

typedef aff_status visitor(void *context, const aff_tracks *file, aff_error *error);

static aff_status visit_one(const aff_track_files *files, uint64_t key, visitor *visit, void *context,
                            aff_error *error) {
    const aff_file_path path = path_of(files, key);
    aff_tracks file = {0};
    aff_status status = aff_tracks_open(&file, path.text, files->schema, error);
    if (status == AFF_BAD_INPUT)
        aff_error_set(error, status, "%s: %s; move the file away to go on without its tracks", path.text,
                      aff_error_message(error));
    if (status == AFF_OK)
        status = visit(context, &file, error);
    return aff_tracks_close(&file, status, error);
}

/* Opens each file in turn, earliest first. */
static aff_status visit_all(const aff_track_files *files, visitor *visit, void *context, aff_error *error) {
    if (access(files->joined, F_OK) == 0)
        AFF_TRY(visit_one(files, JOINED, visit, context, error));
    AFF_SCOPED(aff_ids_free) aff_ids keys = {0};
    AFF_TRY(list_segments(files, &keys, error));
    for (size_t i = 0; i < keys.count; i++)
        AFF_TRY(visit_one(files, keys.at[i], visit, context, error));
    return AFF_OK;
}

/* The rows up to `last_tick` that the files hold, and their ids. */
typedef struct survey {
    uint64_t last_tick;
    aff_ids ticks, ids;
    bool has_later_rows;
} survey;

static aff_status survey_file(void *context, const aff_tracks *file, aff_error *error) {
    survey *found = context;
    size_t rows_before = found->ticks.count;
    for (size_t row = 0; row < file->ticks.count; row++) {
        uint64_t tick = file->ticks.at[row];
        if (tick > found->last_tick)
            found->has_later_rows = true;
        else if (!found->ticks.count || tick > found->ticks.at[found->ticks.count - 1])
            AFF_TRY(aff_ids_push(&found->ticks, tick, error));
    }
    const aff_ids known = {found->ids.at, found->ids.count, 0};
    bool is_same = known.count == file->ids.count &&
                   (!known.count || memcmp(known.at, file->ids.at, known.count * sizeof *known.at) == 0);
    if (is_same || found->ticks.count == rows_before)
        return AFF_OK;
    for (size_t i = 0; i < file->ids.count; i++)
        AFF_TRY(aff_ids_push(&found->ids, file->ids.at[i], error));
    aff_ids_make_set(&found->ids);
    return AFF_OK;
}

static void end_survey(survey *found) {
    aff_ids_free(&found->ticks);
    aff_ids_free(&found->ids);
}

aff_status aff_track_files_check(const aff_track_files *files, aff_error *error) {
    AFF_SCOPED(end_survey) survey found = {.last_tick = 0};
    return visit_all(files, survey_file, &found, error);
}

/* A file to be written: from `rows`, or if that is NULL, from the stored files. */
typedef struct new_file {
    const aff_track_files *files;
    const aff_ids *ticks, *ids;
    const aff_track_rows *rows;
    aff_tracks file;
    size_t rows_copied;
    aff_track_rows narrow, wide;
} new_file;

static aff_status copy_rows(new_file *to, const aff_tracks *from, size_t first, size_t count,
                            aff_error *error) {
    const aff_track_schema *schema = to->files->schema;
    size_t narrow = from->ids.count, wide = to->ids->count;
    AFF_TRY(aff_track_rows_blank(&to->wide, schema, count * wide, error));
    if (narrow < wide)
        AFF_TRY(aff_track_rows_blank(&to->narrow, schema, count * narrow, error));
    AFF_TRY(aff_tracks_read(from, first, count, narrow < wide ? &to->narrow : &to->wide, error));
    for (size_t i = 0; narrow < wide && i < narrow; i++)
        for (size_t source = i, target = aff_ids_find(to->ids, from->ids.at[i]); source < count * narrow;
             source += narrow, target += wide)
            for (int k = 0; k < schema->count; k++) {
                const size_t size = aff_track_cell_bytes(&schema->quantities[k]);
                memcpy(to->wide.quantities[k] + target * size, to->narrow.quantities[k] + source * size,
                       size);
            }
    to->rows_copied += count;
    return aff_tracks_write(&to->file, to->rows_copied - count, count, &to->wide, error);
}

static aff_status copy_file(void *context, const aff_tracks *from, aff_error *error) {
    new_file *to = context;
    if (to->rows_copied == to->ticks->count)
        return AFF_OK;
    size_t row = aff_ids_find(&from->ticks, to->ticks->at[to->rows_copied]);
    size_t end = row + AFF_MIN(from->ticks.count - row, to->ticks->count - to->rows_copied);
    for (size_t step = aff_track_rows_at_once(to->ids->count); row < end; row += step)
        AFF_TRY(copy_rows(to, from, row, AFF_MIN(step, end - row), error));
    return AFF_OK;
}

static aff_status fill(new_file *to, const char *path, aff_error *error) {
    aff_status status =
        aff_tracks_create(&to->file, path, to->files->schema, to->files->settings, to->ticks, to->ids, error);
    if (status == AFF_OK)
        status = to->rows ? aff_tracks_write(&to->file, 0, to->ticks->count, to->rows, error)
                          : visit_all(to->files, copy_file, to, error);
    aff_track_rows_free(&to->narrow);
    aff_track_rows_free(&to->wide);
    return aff_tracks_close(&to->file, status, error);
}

/* Renamed into place like a file, so that it cannot appear in a folder that has replaced the run's own. */
static aff_status make_parts_folder(const aff_track_files *files, aff_error *error) {
    if (access(files->parts, F_OK) == 0 ||
        (mkdir(files->draft, 0777) == 0 && rename(files->draft, files->parts) == 0))
        return AFF_OK;
    return aff_fail(error, AFF_FAILED, "cannot make the folder %s: %m", files->parts);
}

static aff_status write_draft(new_file *to, const char *path, aff_error *error) {
    const char *draft_path = to->files->draft;
    aff_ranks alone;
    AFF_TRY(aff_ranks_open(&alone, MPI_COMM_SELF, error));
    aff_draft draft;
    uint64_t bytes = (uint64_t)aff_tracks_bytes(to->files->schema, to->ticks->count, to->ids->count);
    aff_status status = aff_draft_open(&draft, &alone, draft_path, path, bytes, error);
    if (status == AFF_OK)
        status = aff_draft_settle(&draft, error); /* at once, since tracks are written without MPI-IO */
    if (status == AFF_OK)
        status = fill(to, draft_path, error);
    if (status == AFF_OK)
        status = aff_draft_sync(&draft, error);
    status = aff_draft_close(&draft, status, error);
    aff_ranks_close(&alone);
    return status;
}

static aff_status write_file(new_file *to, uint64_t key, aff_error *error) {
    const aff_file_path path = path_of(to->files, key);
    if (write_draft(to, path.text, error) == AFF_OK)
        return AFF_OK;
    return aff_fail(error, AFF_FAILED, "cannot write %s: %s", path.text, aff_error_message(error));
}

aff_status aff_track_files_add(const aff_track_files *files, const aff_ids *ticks, const aff_ids *ids,
                               const aff_track_rows *rows, aff_error *error) {
    AFF_TRY(make_parts_folder(files, error));
    return write_file(&(new_file){files, ticks, ids, .rows = rows}, ticks->at[0], error);
}

/* Replaces all the files by one file of the rows that were found. */
static aff_status rewrite(const aff_track_files *files, const survey *found, aff_error *error) {
    if (!found->ticks.count)
        return aff_track_files_remove(files, error);
    AFF_TRY(write_file(&(new_file){files, &found->ticks, &found->ids, .rows = NULL}, JOINED, error));
    return remove_segments(files, 0, error);
}

aff_status aff_track_files_cut(const aff_track_files *files, uint64_t tick, uint64_t *last_row,
                               aff_error *error) {
    AFF_TRY(remove_segments(files, tick + 1, error));
    AFF_SCOPED(end_survey) survey found = {.last_tick = tick};
    AFF_TRY(visit_all(files, survey_file, &found, error));
    *last_row = found.ticks.count ? found.ticks.at[found.ticks.count - 1] : AFF_NO_TRACK_ROW;
    return found.has_later_rows ? rewrite(files, &found, error) : AFF_OK;
}

aff_status aff_track_files_join(const aff_track_files *files, aff_error *error) {
    AFF_SCOPED(aff_ids_free) aff_ids keys = {0};
    AFF_TRY(list_segments(files, &keys, error));
    if (keys.count == 0)
        return AFF_OK;
    /* Runs that fit in one segment need no copy. */
    if (keys.count == 1 && access(files->joined, F_OK) != 0)
        return rename(path_of(files, keys.at[0]).text, files->joined) == 0
                   ? remove_segments(files, 0, error)
                   : aff_file_failure(error, "write", files->joined);
    AFF_SCOPED(end_survey) survey found = {.last_tick = UINT64_MAX};
    AFF_TRY(visit_all(files, survey_file, &found, error));
    return rewrite(files, &found, error);
}
