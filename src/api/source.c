#include "api/source.h"

#include "core/files.h"
#include "core/text.h"
#include "sim/configure.h"
#include "sim/inputs.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool copy_source(aff_api_source *source, const char *path, const char *text,
                        const char *const *overrides) {
    for (; overrides && overrides[source->given]; source->given++) {
        char **copy = (char **)aff_buffer_extend(&source->overrides, sizeof *copy);
        if (!copy || !(*copy = strdup(overrides[source->given])))
            return false;
    }
    source->path = strdup(path ? path : "<text>");
    return source->path && (path || aff_buffer_append_text(&source->text, text));
}

aff_status aff_api_parse(const aff_api_source *source, aff_settings *settings, aff_error *error) {
    return aff_config_parse_driven(source->path, (aff_config_bases){source->full_path, source->folder},
                                   source->text.bytes, source->text.size,
                                   (const char *const *)source->overrides.bytes,
                                   source->overrides.size / sizeof(char *), settings, error);
}

static bool anchor(aff_api_source *source, const aff_ranks *ranks) {
    char folder[PATH_MAX] = "";
    /* Snapshots store the paths, so all ranks must have the same. */
    if (ranks->rank == 0 && !getcwd(folder, sizeof folder))
        strcpy(folder, ".");
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, ranks->comm);
    source->folder = aff_format_text("%s/", strcmp(folder, "/") == 0 ? "" : folder);
    if (source->folder && source->path)
        source->full_path = aff_format_text("%s%s", *source->path == '/' ? "" : source->folder, source->path);
    return source->full_path;
}

aff_status aff_api_source_open(aff_api_source *source, const aff_ranks *ranks, const char *path,
                               const char *text, const char *const *overrides, aff_error *error) {
    const bool is_copied = copy_source(source, path, text, overrides), is_anchored = anchor(source, ranks);
    AFF_TRY(aff_all_have_room(ranks, is_copied && is_anchored, "the configuration", error));
    return path ? aff_sim_read_configuration(ranks, path, &source->text, error) : AFF_OK;
}

void aff_api_source_close(aff_api_source *source) {
    free(source->path);
    free(source->folder);
    free(source->full_path);
    aff_buffer_free(&source->text);
    aff_buffer_free_strings(&source->overrides);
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

void aff_api_stamp_files(aff_api_source *source, const aff_settings *settings) {
    const char *paths[AFF_MOST_MODEL_FILES];
    for (size_t i = 0, count = list_model_files(settings, paths); i < count; i++)
        source->stamps[i] = stamp_of(paths[i]);
}

const char *aff_api_changed_file(const aff_api_source *source, const aff_settings *settings) {
    const char *paths[AFF_MOST_MODEL_FILES];
    for (size_t i = 0, count = list_model_files(settings, paths); i < count; i++)
        if (source->stamps[i] != stamp_of(paths[i]))
            return paths[i];
    return NULL;
}

aff_status aff_api_spare_inputs(const aff_api_source *source, const aff_settings *settings, const char *path,
                                aff_error *error) {
    bool is_input = aff_is_same_file(source->full_path, path) || aff_is_same_file(settings->plugin, path) ||
                    aff_is_same_file(settings->trace_selection, path);
    for (size_t input = 0; input < aff_input_count(settings); input++)
        is_input |= aff_is_same_file(aff_input_path(settings, input), path);
    return is_input
               ? aff_fail(error, AFF_BAD_INPUT,
                          "%s is an input of this simulation, and would be overwritten: name another file",
                          path)
               : AFF_OK;
}
