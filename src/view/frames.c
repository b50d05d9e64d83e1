#include "view/frames.h"

#include "store/reader.h"

#include <jansson.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

aff_file_stamp aff_file_stamp_of(const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return 0;
    uint64_t time = aff_mix((uint64_t)facts.st_mtim.tv_sec) + (uint64_t)facts.st_mtim.tv_nsec;
    return aff_mix(aff_mix(aff_mix(time) + facts.st_ino) + (uint64_t)facts.st_size);
}

bool aff_frame_is_hopeless(const aff_frame *frame) {
    return frame->has_failed && frame->failed_stamp == aff_file_stamp_of(frame->path);
}

static void free_list(aff_frame *list, size_t count) {
    for (size_t i = 0; i < count; i++)
        free(list[i].path);
    free(list);
}

static aff_status relist(aff_frames *frames, const uint64_t *ticks, size_t count, size_t *frame,
                         aff_error *error) {
    aff_frame *list = calloc(count + 1, sizeof *list);
    if (!list)
        return aff_out_of_memory(error, "a list of snapshots");
    size_t place = 0;
    for (size_t i = 0, old = 0; i < count; i++) {
        while (old < frames->count && frames->at[old].tick < ticks[i])
            old++;
        if (old < frames->count && frames->at[old].tick == ticks[i])
            list[i] = frames->at[old];
        list[i].tick = ticks[i];
        if (!(list[i].path = strdup(aff_folder_numbered(&frames->folder, AFF_SNAPSHOTS, ticks[i]).text))) {
            free_list(list, i);
            return aff_out_of_memory(error, "a path");
        }
        if (*frame < frames->count && ticks[i] <= frames->at[*frame].tick)
            place = i;
    }
    free_list(frames->at, frames->count);
    frames->at = list;
    frames->count = count;
    *frame = place;
    return AFF_OK;
}

aff_status aff_frames_refresh(aff_frames *frames, size_t *frame, aff_error *error) {
    if (!frames->run)
        return AFF_OK;
    aff_buffer ticks = {0};
    aff_status status = aff_folder_list(&frames->folder, AFF_SNAPSHOTS, &ticks, error);
    if (status == AFF_OK)
        status = relist(frames, (const void *)ticks.bytes, ticks.size / sizeof(uint64_t), frame, error);
    aff_buffer_free(&ticks);
    return status;
}

static aff_status use_folder(aff_frames *frames, const char *path, aff_error *error) {
    free(frames->run);
    aff_folder_free(&frames->folder);
    frames->run = strdup(path);
    return frames->run ? aff_folder_init(&frames->folder, frames->run, 0, error)
                       : aff_out_of_memory(error, "a path");
}

static aff_status open_run(aff_frames *frames, const char *path, aff_error *error) {
    AFF_TRY(use_folder(frames, path, error));
    if (access(frames->folder.paths[AFF_FILE_SNAPSHOTS], F_OK) != 0) {
        char *whole = realpath(path, NULL);
        bool is_series = whole && strcmp(strrchr(whole, '/'), "/snapshots") == 0;
        aff_status status = is_series ? use_folder(frames, dirname(whole), error) : AFF_OK;
        free(whole);
        AFF_TRY(status);
    }
    return aff_frames_refresh(frames, &(size_t){0}, error);
}

static bool is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

/* A snapshot whose first bytes are lost is still known by its name. */
static bool is_graph(const char *path) {
    const char *suffix = strrchr(path, '.');
    return access(path, R_OK) == 0 && !aff_is_hdf5_file(path) && !(suffix && strcmp(suffix, ".h5") == 0);
}

aff_status aff_frames_open(aff_frames *frames, char *const *names, size_t count, aff_error *error) {
    if (count == 1 && is_folder(names[0]))
        return open_run(frames, names[0], error);
    frames->at = calloc(count + 1, sizeof *frames->at);
    if (!frames->at)
        return aff_out_of_memory(error, "a list of snapshots");
    frames->count = count;
    for (size_t i = 0; i < count; i++)
        if (!(frames->at[i].path = strdup(names[i])))
            return aff_out_of_memory(error, "a path");
    frames->is_graph = count == 1 && is_graph(names[0]);
    return AFF_OK;
}

bool aff_frames_are_growing(const aff_frames *frames) {
    json_t *summary = frames->run ? json_load_file(frames->folder.paths[AFF_FILE_SUMMARY], 0, NULL) : NULL;
    const char *status = json_string_value(json_object_get(summary, "status"));
    bool is_running = status && strcmp(status, "running") == 0;
    json_decref(summary);
    return is_running;
}

void aff_frames_free(aff_frames *frames) {
    free_list(frames->at, frames->count);
    aff_folder_free(&frames->folder);
    free(frames->run);
}
