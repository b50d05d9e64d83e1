/* The list of datasets that a snapshot will hold. It drives creating, writing, sizing and checksums alike. */
#include "formula/formulas.h"
#include "store/writer.h"
#include "store/writing.h"

#include <stdlib.h>
#include <string.h>

/* Generous bounds on HDF5's own records. */
enum { FILE_OVERHEAD = 16384, DATASET_OVERHEAD = 1536 };
/* The counters, the configuration, the populations' names, count, first and the checksums. */
enum { OWN_DATASETS = AFF_STORED_COUNTERS + 6 };

/* Takes `path`, which is NULL when memory was short; aff_contents_list looks for that at the end. */
static aff_entry *add(aff_contents *contents, aff_entry_kind kind, char *path, aff_item item, uint64_t rows) {
    aff_entry *entry = &contents->entries[contents->count++];
    *entry = (aff_entry){
        .dataset = {.item = item, .item_size = aff_item_size(item), .rank = 1, .shape = {1, 1, rows}},
        .kind = kind};
    entry->dataset.path = path;
    return entry;
}

static void add_columns(aff_contents *contents, const aff_layout *layout, uint64_t tick, uint64_t rows) {
    for (int column = 0; column < layout->count; column++)
        if (layout->columns[column].is_state) {
            const char *name = layout->columns[column].name;
            char *path = aff_column_is_remainder(&layout->columns[column])
                             ? aff_format_text(AFF_PATH_REMAINDERS "%s", name)
                             : aff_format_text(AFF_PATH_COLUMNS "%s", tick, name);
            add(contents, AFF_ENTRY_COLUMN, path, aff_column_item(layout, column), rows)->column = column;
            contents->columns++;
        }
}

/* Takes `path`. */
static void add_mesh(aff_contents *contents, const aff_snapshot_request *request, char *path, int field,
                     int component) {
    aff_item item = field == AFF_FROM_COUNT   ? AFF_ITEM_U32
                    : field == AFF_FROM_FIRST ? AFF_ITEM_U64
                                              : AFF_ITEM_F32;
    aff_entry *entry = add(contents, AFF_ENTRY_MESH, path, item, 0);
    entry->field = field;
    entry->component = component;
    entry->dataset.rank = 3;
    for (int axis = 0; axis < 3; axis++)
        entry->dataset.shape[axis] = request->settings->space.regions[2 - axis];
    contents->meshes++;
}

/* NULL when memory is short. */
static char *stored_path(const aff_snapshot_request *request, const aff_field_mesh *mesh) {
    const aff_settings *settings = request->settings;
    const char *population = aff_after(mesh->name, AFF_DENSITY_PREFIX);
    char *name = NULL;
    for (size_t i = 0; population && i < settings->population_count; i++)
        if (strcmp(population, settings->populations[i].name) == 0 &&
            !(name = aff_density_mesh_name(population, i)))
            return NULL;
    char *path = aff_mesh_path(request->counters->tick, name ? name : mesh->name, mesh->is_private);
    free(name);
    return path;
}

static bool is_asked_for(const aff_snapshot_request *request, const aff_field_mesh *mesh) {
    const aff_formulas *formulas = request->settings->formulas;
    for (int i = 0; formulas && i < formulas->field_count; i++)
        if (formulas->fields[i].sum && strcmp(formulas->fields[i].name, mesh->name) == 0)
            return request->settings->output.own_fields & 1U << i;
    return !mesh->word || request->meshes & mesh->word;
}

static void add_meshes(aff_contents *contents, const aff_snapshot_request *request, const aff_model *model) {
    const uint64_t tick = request->counters->tick;
    bool has_index = request->afflates == AFF_STORE_ALL;
    bool shows_count = request->meshes & AFF_MESH_COUNT;
    if (shows_count || has_index)
        add_mesh(contents, request, aff_mesh_path(tick, "count", !shows_count), AFF_FROM_COUNT, 0);
    if (has_index)
        add_mesh(contents, request, aff_mesh_path(tick, "first", false), AFF_FROM_FIRST, 0);
    for (int field = 0; field < model->field_count; field++)
        for (size_t i = 0; i < model->fields[field].mesh_count; i++) {
            const aff_field_mesh *mesh = &model->fields[field].meshes[i];
            /* No run goes on from a snapshot without its index. */
            if (model->fields[field].kind == AFF_REMAINDER ? has_index : is_asked_for(request, mesh))
                add_mesh(contents, request, stored_path(request, mesh), field, mesh->component);
        }
}

static aff_entry *add_attachment(aff_contents *contents, const aff_attachment *attachment) {
    aff_entry *entry =
        add(contents, AFF_ENTRY_ATTACHMENT, strdup(attachment->name), attachment->item, attachment->rows);
    aff_dataset *dataset = &entry->dataset;
    entry->values = attachment->values;
    if (attachment->item == AFF_ITEM_TEXT) {
        /* HDF5 has no string of length 0. */
        entry->values = attachment->rows ? attachment->values : "";
        dataset->item_size = AFF_MAX(attachment->rows, 1);
        dataset->rank = 0;
        dataset->shape[2] = 1;
    } else if (attachment->item == AFF_ITEM_STRINGS) {
        dataset->item_size = attachment->width;
    } else if (attachment->width) {
        dataset->rank = 2;
        dataset->shape[1] = attachment->rows;
        dataset->shape[2] = attachment->width;
    }
    return entry;
}

static void add_counters(aff_contents *contents, const aff_snapshot_request *request) {
    bool has_lives = request->counters->born || request->counters->died;
    for (int i = 0; i < (has_lives ? AFF_STORED_COUNTERS : AFF_REQUIRED_COUNTERS); i++) {
        size_t offset;
        aff_attachment counter = aff_counter_attachment(i, request->settings->population_count, &offset);
        counter.values = (const char *)request->counters + offset;
        aff_entry *entry = add_attachment(contents, &counter);
        if (!counter.width)
            entry->dataset.rank = 0;
    }
}

/* Adds a table of the strings that lie `stride` bytes apart from `first` on, and returns its storage. */
static char *add_strings(aff_contents *contents, const char *path, char *const *first, size_t stride,
                         size_t count) {
    size_t width = 1;
    for (size_t i = 0; i < count; i++)
        width = AFF_MAX(width, strlen(first[i * stride / sizeof *first]));
    char *table = calloc(count + 1, width);
    for (size_t i = 0; table && i < count; i++)
        strncpy(table + i * width, first[i * stride / sizeof *first], width);
    add_attachment(contents, &(aff_attachment){path, AFF_ITEM_STRINGS, count, width, table});
    return table;
}

static bool has_all_paths(const aff_contents *contents) {
    for (size_t i = 0; i < contents->count; i++)
        if (!contents->entries[i].dataset.path)
            return false;
    return true;
}

aff_status aff_contents_list(aff_contents *contents, const aff_snapshot_request *request,
                             const aff_model *model, uint64_t rows, aff_error *error) {
    const aff_settings *settings = request->settings;
    size_t most = (size_t)model->layout.count + request->attachment_count + OWN_DATASETS;
    for (int field = 0; field < model->field_count; field++)
        most += model->fields[field].mesh_count;
    *contents = (aff_contents){.entries = calloc(most, sizeof(aff_entry))};
    if (!contents->entries)
        return aff_out_of_memory(error, "the list of datasets");
    if (request->afflates != AFF_STORE_NONE)
        add_columns(contents, &model->layout, request->counters->tick, rows);
    add_meshes(contents, request, model);
    add_counters(contents, request);
    add_attachment(contents, &(aff_attachment){AFF_PATH_CONFIGURATION, AFF_ITEM_TEXT,
                                               strlen(request->configuration), 0, request->configuration});
    contents->population_names = add_strings(contents, AFF_PATH_POPULATIONS,
                                             settings->population_count ? &settings->populations->name : NULL,
                                             sizeof(aff_population), settings->population_count);
    for (size_t i = 0; i < request->attachment_count; i++)
        add_attachment(contents, &request->attachments[i]);
    size_t checked = contents->count;
    if (has_all_paths(contents))
        contents->checked_names = add_strings(contents, AFF_PATH_CHECKED_NAMES,
                                              &contents->entries->dataset.path, sizeof(aff_entry), checked);
    add_attachment(contents, &(aff_attachment){AFF_PATH_CHECKSUMS, AFF_ITEM_U64, checked, 0, NULL});
    bool is_whole = contents->population_names && contents->checked_names && has_all_paths(contents);
    return is_whole ? AFF_OK : aff_out_of_memory(error, "the list of datasets");
}

void aff_contents_free(aff_contents *contents) {
    for (size_t i = 0; i < contents->count; i++)
        aff_dataset_close(&contents->entries[i].dataset);
    free(contents->entries);
    free(contents->population_names);
    free(contents->checked_names);
    *contents = (aff_contents){0};
}

uint64_t aff_contents_bytes(const aff_contents *contents) {
    uint64_t bytes = FILE_OVERHEAD;
    for (size_t i = 0; i < contents->count; i++) {
        const aff_dataset *dataset = &contents->entries[i].dataset;
        bytes +=
            DATASET_OVERHEAD + 2 * strlen(dataset->path) + aff_volume(dataset->shape) * dataset->item_size;
    }
    return bytes;
}

uint64_t aff_snapshot_estimate(const aff_snapshot_request *request, const aff_model *model, uint64_t rows) {
    static const aff_counters counters;
    aff_snapshot_request bare = *request;
    bare.counters = &counters;
    bare.configuration = "";
    bare.attachment_count = 0;
    aff_contents contents;
    aff_status status = aff_contents_list(&contents, &bare, model, rows, NULL);
    uint64_t bytes = status == AFF_OK ? aff_contents_bytes(&contents) : 0;
    aff_contents_free(&contents);
    return bytes;
}
