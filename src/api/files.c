/* The public simulation's input files: where they are, whether they have changed, and keeping them whole. */
#include "api/simulation.h"
#include "core/text.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

bool aff_api_anchor(aff_simulation *simulation) {
    aff_api_source *source = &simulation->source;
    char folder[PATH_MAX] = "";
    /* Snapshots store the paths, so all ranks must have the same. */
    if (simulation->ranks.rank == 0 && !getcwd(folder, sizeof folder))
        strcpy(folder, ".");
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, simulation->ranks.comm);
    source->folder = aff_format_text("%s/", strcmp(folder, "/") == 0 ? "" : folder);
    if (source->folder && source->path)
        source->full_path = aff_format_text("%s%s", *source->path == '/' ? "" : source->folder, source->path);
    return source->full_path;
}

/* Those that building a model reads. Some are NULL. */
static size_t list_model_files(const aff_settings *settings, const char *paths[AFF_MOST_MODEL_FILES]) {
    size_t count = 0;
    paths[count++] = settings->plugin;
    paths[count++] = settings->graph_file;
    paths[count++] = settings->walls_file;
    for (size_t i = 0; i < settings->population_count; i++)
        paths[count++] = settings->populations[i].demand;
    for (int i = 0; settings->formulas && i < settings->formulas->field_count; i++)
        if (settings->formulas->fields[i].frame_time > 0)
            paths[count++] = settings->formulas->fields[i].file;
    return count;
}

static uint64_t stamp_of(const char *path) {
    struct stat about;
    if (!path || stat(path, &about) != 0)
        return 0;
    const uint64_t words[] = {about.st_ino, (uint64_t)about.st_size, (uint64_t)about.st_mtim.tv_sec,
                              (uint64_t)about.st_mtim.tv_nsec};
    uint64_t stamp = 0;
    for (size_t i = 0; i < AFF_COUNT_OF(words); i++)
        stamp = aff_mix(stamp + words[i]);
    return stamp;
}

void aff_api_stamp_files(aff_simulation *simulation) {
    const char *paths[AFF_MOST_MODEL_FILES];
    for (size_t i = 0, count = list_model_files(&simulation->settings, paths); i < count; i++)
        simulation->source.stamps[i] = stamp_of(paths[i]);
}

const char *aff_api_changed_file(const aff_simulation *simulation) {
    const char *paths[AFF_MOST_MODEL_FILES];
    for (size_t i = 0, count = list_model_files(&simulation->settings, paths); i < count; i++)
        if (simulation->source.stamps[i] != stamp_of(paths[i]))
            return paths[i];
    return NULL;
}

static bool is_file(const char *path, const struct stat *file) {
    struct stat about;
    return path && stat(path, &about) == 0 && about.st_dev == file->st_dev && about.st_ino == file->st_ino;
}

aff_status aff_api_spare_inputs(const aff_simulation *simulation, const char *path, aff_error *error) {
    const aff_settings *settings = &simulation->settings;
    struct stat output;
    if (stat(path, &output) != 0)
        return AFF_OK;
    bool is_input = is_file(simulation->source.full_path, &output) || is_file(settings->plugin, &output) ||
                    is_file(settings->trace_selection, &output);
    for (size_t input = 0; input < aff_input_count(settings); input++)
        is_input |= is_file(aff_input_path(settings, input), &output);
    return is_input
               ? aff_fail(error, AFF_BAD_INPUT,
                          "%s is an input of this simulation, and would be overwritten: name another file",
                          path)
               : AFF_OK;
}
