/* Opening a snapshot: reading what it says of itself, and checking that its datasets have the shapes that
 * this implies. */
#include "store/reader.h"
#include "store/reading.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WORD_SIZE = AFF_LABEL_BYTES };

/* Closes `type`. */
static aff_status get(aff_snapshot *snapshot, const char *name, hid_t type, hssize_t count, void *values,
                      aff_error *error) {
    hid_t attribute = H5Aopen_by_name(snapshot->file->id, AFF_PATH_HEADER, name, H5P_DEFAULT, H5P_DEFAULT);
    aff_status status = attribute < 0 ? aff_hdf5_fail("read its attribute", name, error) : AFF_OK;
    if (status == AFF_OK) {
        hid_t space = H5Aget_space(attribute);
        if (H5Sget_simple_extent_npoints(space) != count || H5Aread(attribute, type, values) < 0)
            status = aff_fail(error, AFF_BAD_INPUT, "its attribute %s has the wrong type or length", name);
        H5Sclose(space);
        H5Aclose(attribute);
    }
    H5Tclose(type);
    return aff_snapshot_blame(snapshot, status, error);
}

static hid_t string_type(size_t size) {
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    return type;
}

static aff_status get_words(aff_snapshot *snapshot, const char *name, hssize_t count, char words[][WORD_SIZE],
                            aff_error *error) {
    return get(snapshot, name, string_type(WORD_SIZE), count, words, error);
}

static aff_status get_choices(aff_snapshot *snapshot, const char *name, const char *const *allowed, int count,
                              int *choices, aff_error *error) {
    char words[3][WORD_SIZE] = {{0}};
    AFF_TRY(get_words(snapshot, name, count, words, error));
    for (int i = 0; i < count; i++) {
        choices[i] = 0;
        while (strcmp(words[i], allowed[choices[i]]) != 0)
            if (!allowed[++choices[i]])
                return aff_snapshot_damage(snapshot, error, "its attribute %s has an unknown word", name);
    }
    return AFF_OK;
}

static aff_status read_version(aff_snapshot *snapshot, aff_error *error) {
    htri_t has_header = H5Lexists(snapshot->file->id, AFF_PATH_HEADER, H5P_DEFAULT);
    if (has_header < 0)
        return aff_snapshot_blame(snapshot, aff_hdf5_fail("find", AFF_PATH_HEADER, error), error);
    if (!has_header)
        return aff_fail(error, AFF_BAD_INPUT, "%s is not a snapshot: it has no " AFF_PATH_HEADER " group",
                        snapshot->path);
    AFF_TRY(get(snapshot, "format_version", H5Tcopy(H5T_NATIVE_INT), 1, &snapshot->version, error));
    if (snapshot->version > AFF_FORMAT_VERSION)
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s has format version %d, but afflate " AFF_VERSION
                        " reads versions up to %d; use a newer afflate",
                        snapshot->path, snapshot->version, AFF_FORMAT_VERSION);
    return snapshot->version >= 1 ? AFF_OK
                                  : aff_snapshot_damage(snapshot, error, "its format version is below 1");
}

static void read_release(aff_snapshot *snapshot) {
    const hid_t type = string_type(sizeof snapshot->release.name);
    if (!aff_attribute_read(snapshot->file->id, "softwareVersion", type, 1, snapshot->release.name))
        snapshot->release = (aff_release){0};
    H5Tclose(type);
}

static bool has(const aff_snapshot *snapshot, const char *name) {
    return H5Aexists_by_name(snapshot->file->id, AFF_PATH_HEADER, name, H5P_DEFAULT) > 0;
}

static aff_status get_label(aff_snapshot *snapshot, const char *name, char *label, aff_error *error) {
    const hid_t type = string_type(AFF_LABEL_BYTES);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return get(snapshot, name, type, 1, label, error);
}

/* Each is stored only if it was given, and so never in version 1. */
static aff_status read_units(aff_snapshot *snapshot, aff_error *error) {
    aff_units *units = &snapshot->units;
    double *size = snapshot->space.size;
    *units = (aff_units){1, has(snapshot, "size"), has(snapshot, "dt"), "", ""};
    for (int axis = 0; axis < 3; axis++)
        size[axis] = snapshot->space.regions[axis];
    if (units->has_size)
        AFF_TRY(get(snapshot, "size", aff_item_type(AFF_ITEM_F64, 0), 3, size, error));
    if (units->has_dt)
        AFF_TRY(get(snapshot, "dt", aff_item_type(AFF_ITEM_F64, 0), 1, &units->dt, error));
    if (has(snapshot, "length_unit"))
        AFF_TRY(get_label(snapshot, "length_unit", units->length, error));
    if (has(snapshot, "time_unit"))
        AFF_TRY(get_label(snapshot, "time_unit", units->time, error));
    const bool is_sound = size[0] > 0 && size[1] > 0 && size[2] > 0 && units->dt > 0 &&
                          isnormal(size[0] * size[1] * size[2] * units->dt);
    return is_sound ? AFF_OK : aff_snapshot_damage(snapshot, error, "its size or its dt is out of range");
}

static aff_status read_attributes(aff_snapshot *snapshot, aff_error *error) {
    char digest[1][WORD_SIZE] = {{0}};
    AFF_TRY(get_words(snapshot, "digest", 1, digest, error));
    snapshot->digest = strtoull(digest[0], NULL, 16);
    if (has(snapshot, "field_digest"))
        AFF_TRY(
            get(snapshot, "field_digest", aff_item_type(AFF_ITEM_U64, 0), 1, &snapshot->field_digest, error));
    int choices[3];
    AFF_TRY(get_choices(snapshot, "afflates_stored", aff_stored_words, 1, choices, error));
    snapshot->afflates = (aff_stored)choices[0];
    AFF_TRY(get_choices(snapshot, "boundary", aff_boundary_words, 3, choices, error));
    aff_space *space = &snapshot->space;
    AFF_TRY(get(snapshot, "regions", aff_item_type(AFF_ITEM_U32, 0), 3, space->regions, error));
    for (int axis = 0; axis < 3; axis++) {
        space->boundary[axis] = (aff_boundary)choices[axis];
        if (space->regions[axis] < 1 || space->regions[axis] > AFF_MAX_REGIONS_PER_AXIS)
            return aff_snapshot_damage(snapshot, error, "its number of regions is out of range");
    }
    AFF_TRY(read_units(snapshot, error));
    snapshot->grid = aff_grid_make(space, AFF_MAX_TILE_REGIONS);
    return AFF_OK;
}

static aff_status misshapen(aff_snapshot *snapshot, const char *path, aff_error *error) {
    return aff_snapshot_damage(snapshot, error, "%s is missing, or has the wrong type or shape", path);
}

/* Takes `path`, which is NULL when memory was short. */
static aff_status open_dataset(aff_snapshot *snapshot, aff_dataset *dataset, char *path, aff_error *error) {
    dataset->path = path;
    if (!path)
        return aff_out_of_memory(error, snapshot->path);
    AFF_TRY(aff_snapshot_blame(snapshot, aff_dataset_open(dataset, snapshot->file->id, error), error));
    return aff_dataset_find_item(dataset) ? AFF_OK : misshapen(snapshot, path, error);
}

static aff_status open_listed(aff_snapshot *snapshot, aff_dataset tables[2], aff_buffer lists[2],
                              aff_error *error) {
    uint64_t checksums[2] = {0};
    AFF_TRY(get(snapshot, "table_checksums", aff_item_type(AFF_ITEM_U64, 0), 2, checksums, error));
    for (int i = 0; i < 2; i++) {
        tables[i].checksum = checksums[i];
        AFF_TRY(open_dataset(snapshot, &tables[i], strdup(i ? AFF_PATH_CHECKSUMS : AFF_PATH_CHECKED_NAMES),
                             error));
        AFF_TRY(aff_snapshot_read_whole(snapshot, &tables[i], &lists[i], error));
    }
    size_t count = aff_volume(tables[0].shape);
    size_t width = tables[0].item_size;
    if (lists[1].size != count * sizeof(uint64_t))
        return misshapen(snapshot, AFF_PATH_CHECKSUMS, error);
    aff_stored_file *file = snapshot->file;
    file->datasets = calloc(count + 1, sizeof *file->datasets);
    file->meshes = calloc(count + 1, sizeof(aff_dataset *));
    snapshot->mesh_names = calloc(count + 1, sizeof *snapshot->mesh_names);
    snapshot->vector_names = calloc(count + 1, sizeof *snapshot->vector_names);
    file->columns = calloc(count + AFF_BASE_COLUMNS, sizeof(aff_dataset *));
    file->row_sums = calloc(count + AFF_BASE_COLUMNS + 1, sizeof *file->row_sums);
    if (!file->datasets || !file->meshes || !file->columns || !snapshot->vector_names || !file->row_sums ||
        !snapshot->mesh_names)
        return aff_out_of_memory(error, snapshot->path);
    for (size_t i = 0; i < count; i++) {
        aff_dataset *dataset = &file->datasets[file->count++];
        memcpy(&dataset->checksum, lists[1].bytes + i * sizeof(uint64_t), sizeof(uint64_t));
        AFF_TRY(open_dataset(snapshot, dataset, strndup(lists[0].bytes + i * width, width), error));
    }
    return AFF_OK;
}

static aff_status open_datasets(aff_snapshot *snapshot, aff_error *error) {
    aff_dataset tables[2] = {{0}};
    aff_buffer lists[2] = {{0}};
    aff_status status = open_listed(snapshot, tables, lists, error);
    for (int i = 0; i < 2; i++) {
        aff_dataset_close(&tables[i]);
        aff_buffer_free(&lists[i]);
    }
    return status;
}

/* Reads an attachment that every snapshot has. */
static aff_status read_own(aff_snapshot *snapshot, const char *path, aff_item item, aff_attachment *found,
                           aff_buffer *storage, aff_error *error) {
    if (!aff_snapshot_has_attachment(snapshot, path))
        return misshapen(snapshot, path, error);
    AFF_TRY(aff_snapshot_read_attachment(snapshot, path, found, storage, error));
    return found->item == item ? AFF_OK : misshapen(snapshot, path, error);
}

static aff_status read_texts(aff_snapshot *snapshot, aff_buffer *scratch, aff_error *error) {
    aff_attachment found;
    AFF_TRY(read_own(snapshot, AFF_PATH_CONFIGURATION, AFF_ITEM_TEXT, &found, scratch, error));
    snapshot->configuration = strdup(found.values);
    AFF_TRY(read_own(snapshot, AFF_PATH_POPULATIONS, AFF_ITEM_STRINGS, &found, scratch, error));
    if (found.rows > AFF_MAX_POPULATIONS)
        return misshapen(snapshot, AFF_PATH_POPULATIONS, error);
    char *names = aff_buffer_extend(&snapshot->file->population_names, found.rows * (found.width + 1));
    if (!names || !snapshot->configuration)
        return aff_out_of_memory(error, snapshot->path);
    for (size_t i = 0; i < found.rows; i++, names += found.width + 1) {
        memcpy(names, (const char *)found.values + i * found.width, found.width);
        names[found.width] = '\0';
        snapshot->population_names[snapshot->population_count++] = names;
    }
    return AFF_OK;
}

static aff_status read_counters(aff_snapshot *snapshot, aff_buffer *scratch, aff_error *error) {
    for (int i = 0; i < AFF_STORED_COUNTERS; i++) {
        size_t offset;
        aff_attachment wanted = aff_counter_attachment(i, snapshot->population_count, &offset);
        if (i >= AFF_REQUIRED_COUNTERS && !aff_snapshot_has_attachment(snapshot, wanted.name))
            continue;
        aff_attachment found;
        AFF_TRY(read_own(snapshot, wanted.name, wanted.item, &found, scratch, error));
        /* Version 1 lacks the last column of `travel`. */
        if (found.rows != wanted.rows ||
            found.width != wanted.width - (wanted.width && snapshot->version == 1))
            return misshapen(snapshot, wanted.name, error);
        for (size_t row = 0; row < found.rows; row++)
            memcpy((char *)&snapshot->counters + offset + row * wanted.width * sizeof(uint64_t),
                   scratch->bytes + row * (scratch->size / found.rows), scratch->size / found.rows);
    }
    return AFF_OK;
}

static aff_status add_column(aff_snapshot *snapshot, const aff_dataset *dataset, const char *name, int column,
                             aff_error *error) {
    aff_layout *layout = &snapshot->layout;
    if (column == 0)
        snapshot->rows =
            snapshot->afflates == AFF_STORE_ALL ? snapshot->counters.afflates : dataset->shape[2];
    if (dataset->item > AFF_ITEM_F64 || dataset->rank != 1 || dataset->shape[2] != snapshot->rows ||
        snapshot->rows > AFF_MAX_AFFLATES)
        return misshapen(snapshot, dataset->path, error);
    if (column >= AFF_BASE_COLUMNS)
        AFF_TRY(aff_layout_add(layout, name, (aff_type)dataset->item, true, error));
    if (strcmp(name, layout->columns[column].name) != 0 || dataset->item != aff_column_item(layout, column))
        return misshapen(snapshot, dataset->path, error);
    snapshot->file->columns[column] = dataset;
    return AFF_OK;
}

/* The name that output.fields uses for a stored mesh, or NULL when memory is short. */
static char *mesh_name(const aff_snapshot *snapshot, const char *stored) {
    for (size_t i = 0; strchr(stored, '_') && i < snapshot->population_count; i++) {
        char *own = aff_density_mesh_name(snapshot->population_names[i], i);
        if (!own)
            return NULL;
        bool matches = strcmp(own, stored) == 0;
        free(own);
        if (matches)
            return aff_format_text(AFF_DENSITY_PREFIX "%s", snapshot->population_names[i]);
    }
    return strdup(stored);
}

static aff_status add_mesh(aff_snapshot *snapshot, const aff_dataset *dataset, const char *stored,
                           aff_error *error) {
    aff_stored_file *file = snapshot->file;
    for (int axis = 0; axis < 3; axis++)
        if (dataset->shape[axis] != snapshot->space.regions[2 - axis] || dataset->item > AFF_ITEM_F64)
            return misshapen(snapshot, dataset->path, error);
    const char *last_part = strrchr(dataset->path, '/');
    if (strcmp(last_part, "/count") == 0)
        file->region_count = dataset;
    if (strcmp(last_part, "/first") == 0)
        file->first = dataset;
    if (!stored)
        return AFF_OK;
    file->meshes[snapshot->mesh_count] = dataset;
    snapshot->mesh_names[snapshot->mesh_count] = mesh_name(snapshot, stored);
    return snapshot->mesh_names[snapshot->mesh_count++] ? AFF_OK : aff_out_of_memory(error, snapshot->path);
}

static aff_status name_vectors(aff_snapshot *snapshot, aff_error *error) {
    for (size_t i = 0; i + (size_t)snapshot->grid.dimensions <= snapshot->mesh_count; i++) {
        const char *name = snapshot->mesh_names[i], *slash = strrchr(name, '/');
        if (!slash || strcmp(slash, "/x") != 0 || aff_after(name, AFF_DENSITY_PREFIX))
            continue;
        snapshot->vector_names[i] = strndup(name, (size_t)(slash - name));
        if (!snapshot->vector_names[i])
            return aff_out_of_memory(error, snapshot->path);
    }
    return AFF_OK;
}

static aff_status sort_datasets(aff_snapshot *snapshot, const char *column_folder, const char *mesh_folder,
                                aff_error *error) {
    const aff_stored_file *file = snapshot->file;
    snapshot->layout = aff_layout_base();
    int columns = 0;
    for (size_t i = 0; i < file->count; i++) {
        const aff_dataset *dataset = &file->datasets[i];
        const char *column = aff_after(dataset->path, column_folder);
        if (!column && dataset->rank == 1)
            column = aff_after(dataset->path, AFF_PATH_REMAINDERS);
        const char *mesh = aff_after(dataset->path, mesh_folder);
        if (column)
            AFF_TRY(add_column(snapshot, dataset, column, columns++, error));
        else if (mesh || (dataset->rank == 3 && aff_after(dataset->path, AFF_PATH_HEADER)))
            AFF_TRY(add_mesh(snapshot, dataset, mesh, error));
    }
    snapshot->has_background = aff_snapshot_dataset(snapshot, AFF_PATH_BACKGROUND) != NULL;
    if (columns != (snapshot->afflates == AFF_STORE_NONE ? 0 : snapshot->layout.count))
        return misshapen(snapshot, column_folder, error);
    if (snapshot->afflates == AFF_STORE_ALL && !(file->first && file->region_count))
        return misshapen(snapshot, "the region index", error);
    return name_vectors(snapshot, error);
}

static aff_status read_header(aff_snapshot *snapshot, aff_error *error) {
    AFF_TRY(read_version(snapshot, error));
    read_release(snapshot);
    AFF_TRY(read_attributes(snapshot, error));
    AFF_TRY(open_datasets(snapshot, error));
    AFF_SCOPED(aff_buffer_free) aff_buffer scratch = {0};
    AFF_TRY(read_texts(snapshot, &scratch, error));
    AFF_TRY(read_counters(snapshot, &scratch, error));
    AFF_SCOPED(aff_free_text)
    char *columns = aff_format_text(AFF_PATH_COLUMNS, snapshot->counters.tick),
         *meshes = aff_format_text(AFF_PATH_MESHES, snapshot->counters.tick);
    return columns && meshes ? sort_datasets(snapshot, columns, meshes, error)
                             : aff_out_of_memory(error, snapshot->path);
}

bool aff_is_hdf5_file(const char *path) {
    aff_hdf5_quiet();
    return aff_is_plain_file(path) && H5Fis_hdf5(path) > 0;
}

bool aff_is_snapshot_file(const char *path) {
    hid_t file = aff_is_hdf5_file(path) ? aff_hdf5_open(path) : H5I_INVALID_HID;
    bool has_header = file >= 0 && H5Lexists(file, AFF_PATH_HEADER, H5P_DEFAULT) > 0;
    if (file >= 0)
        H5Fclose(file);
    return has_header;
}

aff_status aff_snapshot_open(aff_snapshot *snapshot, const char *path, aff_error *error) {
    *snapshot = (aff_snapshot){.path = strdup(path), .file = calloc(1, sizeof(aff_stored_file))};
    if (!snapshot->path || !snapshot->file)
        return aff_out_of_memory(error, path);
    AFF_TRY(aff_check_readable(path, error));
    snapshot->file->id = aff_hdf5_open(path);
    if (snapshot->file->id >= 0)
        return read_header(snapshot, error);
    const aff_status status = aff_hdf5_fail("open", "it as HDF5", error);
    /* HDF5 tells of these only in words. */
    if (strstr(aff_error_message(error), "already open") || strstr(aff_error_message(error), "file locking"))
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s is held open, as by h5py: close it there, or run 'h5clear -s' on it if that "
                        "program has ended",
                        path);
    return aff_snapshot_blame(snapshot, status, error);
}

void aff_snapshot_close(aff_snapshot *snapshot) {
    aff_stored_file *file = snapshot->file;
    if (file) {
        for (size_t i = 0; i < file->count; i++)
            aff_dataset_close(&file->datasets[i]);
        if (file->id > 0)
            H5Fclose(file->id);
        free(file->datasets);
        free(file->meshes);
        free(file->columns);
        free(file->row_sums);
        aff_buffer_free(&file->population_names);
    }
    for (size_t i = 0; i < snapshot->mesh_count; i++) {
        free((char *)snapshot->mesh_names[i]);
        free((char *)snapshot->vector_names[i]);
    }
    free(snapshot->vector_names);
    free(snapshot->mesh_names);
    aff_layout_free(&snapshot->layout);
    free(snapshot->configuration);
    free(snapshot->path);
    free(file);
    *snapshot = (aff_snapshot){.damaged = snapshot->damaged};
}
