#include "store/tracks.h"

#include "core/text.h"

#include <stdlib.h>
#include <string.h>

/* About 10 MB of the base quantities. Few ids still close a segment now and then, so that a running job can
 * be read. */
enum { CELLS_AT_ONCE = 1 << 18, MOST_ROWS_AT_ONCE = 4096, METADATA_BYTES = 16384, DATASET_BYTES = 1024 };

#define VERSION_NAME "format_version"
#define ATTRIBUTES_NAME "attributes"

const aff_track_schema aff_base_track_schema = {
    AFF_BASE_TRACK_QUANTITIES,
    {[AFF_TRACK_POSITION] = {"position", AFF_ITEM_F64, .width = 3},
     [AFF_TRACK_HEADING] = {"heading", AFF_ITEM_F32, .width = 3},
     [AFF_TRACK_FELT_DENSITY] = {"felt_density", AFF_ITEM_F32, .width = 1}}};

size_t aff_track_point_bytes(const aff_track_schema *schema) {
    size_t bytes = 0;
    for (int i = 0; i < schema->count; i++)
        bytes += aff_track_cell_bytes(&schema->quantities[i]);
    return bytes;
}

size_t aff_track_rows_at_once(size_t id_count) {
    return AFF_MAX(1, CELLS_AT_ONCE / AFF_MAX(id_count, CELLS_AT_ONCE / MOST_ROWS_AT_ONCE));
}

aff_status aff_track_rows_blank(aff_track_rows *rows, const aff_track_schema *schema, size_t cells,
                                aff_error *error) {
    aff_track_rows_free(rows);
    for (int i = 0; i < schema->count; i++) {
        size_t bytes = cells * aff_track_cell_bytes(&schema->quantities[i]);
        rows->quantities[i] = malloc(bytes + 1);
        if (!rows->quantities[i])
            return aff_out_of_memory(error, "tracks");
        /* With every bit set, a float and a double are both quiet NaNs. */
        memset(rows->quantities[i], schema->quantities[i].item == AFF_ITEM_U64 ? 0 : 0xFF, bytes);
    }
    return AFF_OK;
}

void aff_track_rows_free(aff_track_rows *rows) {
    for (int i = 0; i < AFF_MOST_TRACK_QUANTITIES; i++)
        free(rows->quantities[i]);
    *rows = (aff_track_rows){0};
}

double aff_tracks_bytes(const aff_track_schema *schema, uint64_t tick_count, uint64_t id_count) {
    return METADATA_BYTES + DATASET_BYTES * (schema->count - AFF_BASE_TRACK_QUANTITIES) +
           (double)((tick_count + id_count) * sizeof(uint64_t)) +
           (double)tick_count * (double)(id_count * aff_track_point_bytes(schema));
}

static aff_status name_dataset(aff_dataset *dataset, const aff_track_quantity *quantity, aff_error *error) {
    dataset->path =
        aff_format_text("%s%s", quantity->is_attribute ? ATTRIBUTES_NAME "/" : "", quantity->name);
    return dataset->path ? AFF_OK : aff_out_of_memory(error, "a name");
}

/* A dataset's shape is padded at the front, so its rows are not always along its first axis. */
static aff_slab slab_of(const aff_dataset *dataset, size_t first, size_t count) {
    aff_slab slab = aff_slab_of_all(dataset);
    slab.start[3 - dataset->rank] = first;
    slab.extent[3 - dataset->rank] = count;
    return slab;
}

static aff_status check_version(hid_t file, aff_error *error) {
    uint32_t version = 0;
    if (H5Aexists(file, VERSION_NAME) <= 0)
        return aff_fail(error, AFF_BAD_INPUT, "it has no " VERSION_NAME);
    const bool is_read = aff_attribute_read(file, VERSION_NAME, H5T_NATIVE_UINT32, 1, &version);
    if (is_read && version >= 1 && version <= AFF_TRACKS_VERSION)
        return AFF_OK;
    return aff_fail(error, AFF_BAD_INPUT,
                    "its format has version %u, but this program reads versions 1 to %d", version,
                    AFF_TRACKS_VERSION);
}

static aff_status read_axis(hid_t file, const char *name, aff_ids *list, aff_error *error) {
    AFF_SCOPED(aff_dataset_close) aff_dataset dataset = {0};
    AFF_TRY(name_dataset(&dataset, &(aff_track_quantity){.name = name}, error));
    AFF_TRY(aff_dataset_open(&dataset, file, error));
    const aff_slab all = aff_slab_of_all(&dataset);
    const size_t count = aff_volume(all.extent);
    AFF_TRY(aff_ids_reserve(list, count, error));
    AFF_TRY(aff_dataset_read(&dataset, &all, AFF_ITEM_U64, list->at, error));
    list->count = count;
    for (size_t i = 1; i < count; i++)
        if (list->at[i] <= list->at[i - 1])
            return aff_fail(error, AFF_BAD_INPUT, "the values of '%s' do not rise", name);
    return AFF_OK;
}

aff_status aff_tracks_open(aff_tracks *tracks, const char *path, const aff_track_schema *schema,
                           aff_error *error) {
    tracks->schema = schema;
    tracks->file = aff_hdf5_open(path);
    if (tracks->file < 0)
        return aff_hdf5_fail("open", "it", error);
    AFF_TRY(check_version(tracks->file, error));
    AFF_TRY(read_axis(tracks->file, "tick", &tracks->ticks, error));
    AFF_TRY(read_axis(tracks->file, "id", &tracks->ids, error));
    for (int i = 0; i < tracks->schema->count; i++) {
        aff_dataset *dataset = &tracks->quantities[i];
        const aff_track_quantity *quantity = &schema->quantities[i];
        if (quantity->is_optional && H5Lexists(tracks->file, quantity->name, H5P_DEFAULT) == 0)
            continue;
        AFF_TRY(name_dataset(dataset, quantity, error));
        AFF_TRY(aff_dataset_open(dataset, tracks->file, error));
        int rank = quantity->width > 1 ? 3 : 2;
        hsize_t shape[3] = {tracks->ticks.count, tracks->ids.count, quantity->width};
        if (dataset->rank != rank ||
            memcmp(dataset->shape + 3 - rank, shape, (size_t)rank * sizeof *shape) != 0)
            return aff_fail(error, AFF_BAD_INPUT, "'%s' does not match the ticks and ids", dataset->path);
    }
    return AFF_OK;
}

aff_status aff_tracks_read(const aff_tracks *tracks, size_t first, size_t count, aff_track_rows *rows,
                           aff_error *error) {
    for (int i = 0; i < tracks->schema->count; i++) {
        if (!tracks->quantities[i].path)
            continue;
        aff_slab slab = slab_of(&tracks->quantities[i], first, count);
        AFF_TRY(aff_dataset_read(&tracks->quantities[i], &slab, tracks->schema->quantities[i].item,
                                 rows->quantities[i], error));
    }
    return AFF_OK;
}

/* A single value is stored as a scalar, and so is a text. */
static aff_status write_attribute(hid_t file, const char *name, aff_item item, const void *values,
                                  hsize_t count, aff_error *error) {
    const hid_t type = aff_item_type(item, item == AFF_ITEM_TEXT ? strlen(values) : 0);
    return aff_attribute_write(file, name, type, count > 1 ? count : 0, values, error);
}

static aff_status write_header(hid_t file, const aff_space *space, const aff_units *units, aff_error *error) {
    uint32_t periodic[3];
    for (int axis = 0; axis < 3; axis++)
        periodic[axis] = space->boundary[axis] == AFF_PERIODIC;
    AFF_TRY(write_attribute(file, VERSION_NAME, AFF_ITEM_U32, &(uint32_t){AFF_TRACKS_VERSION}, 1, error));
    AFF_TRY(write_attribute(file, "regions", AFF_ITEM_U32, space->regions, 3, error));
    AFF_TRY(write_attribute(file, "periodic", AFF_ITEM_U32, periodic, 3, error));
    if (units->has_size)
        AFF_TRY(write_attribute(file, "size", AFF_ITEM_F64, space->size, 3, error));
    if (units->has_dt)
        AFF_TRY(write_attribute(file, "dt", AFF_ITEM_F64, &units->dt, 1, error));
    if (*units->length)
        AFF_TRY(write_attribute(file, "length_unit", AFF_ITEM_TEXT, units->length, 1, error));
    return *units->time ? write_attribute(file, "time_unit", AFF_ITEM_TEXT, units->time, 1, error) : AFF_OK;
}

static aff_status create_dataset(aff_dataset *dataset, hid_t file, const aff_track_quantity *quantity,
                                 int rank, const hsize_t *shape, aff_error *error) {
    *dataset = (aff_dataset){.item = quantity->item, .rank = rank, .shape = {1, 1, 1}};
    AFF_TRY(name_dataset(dataset, quantity, error));
    const char *name = dataset->path;
    memcpy(dataset->shape + 3 - rank, shape, (size_t)rank * sizeof *shape);
    hid_t type = aff_item_type(quantity->item, 0);
    hid_t space = H5Screate_simple(rank, shape, NULL);
    hid_t creation = aff_hdf5_timeless(H5P_DATASET_CREATE);
    dataset->id = H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    aff_status status = dataset->id < 0 ? aff_hdf5_fail("create", name, error) : AFF_OK;
    H5Pclose(creation);
    H5Sclose(space);
    H5Tclose(type);
    return status;
}

static aff_status write_axis(hid_t file, const char *name, const aff_ids *list, aff_error *error) {
    AFF_SCOPED(aff_dataset_close) aff_dataset dataset = {0};
    const aff_track_quantity axis = {.name = name, .item = AFF_ITEM_U64};
    AFF_TRY(create_dataset(&dataset, file, &axis, 1, &(hsize_t){list->count}, error));
    const aff_slab all = aff_slab_of_all(&dataset);
    return aff_dataset_write(&dataset, &all, H5P_DEFAULT, list->at, error);
}

static aff_status create_file(aff_tracks *tracks, const char *path, aff_error *error) {
    aff_hdf5_quiet();
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true);
    /* A buffered write would fail only when its dataset is closed, and that result is not checked. */
    H5Pset_sieve_buf_size(access, 0);
    hid_t creation = aff_hdf5_timeless(H5P_FILE_CREATE);
    tracks->file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    aff_status status = tracks->file < 0 ? aff_hdf5_fail("create", path, error) : AFF_OK;
    H5Pclose(creation);
    H5Pclose(access);
    return status;
}

/* Attributes come last, and tracks without any have no group for them. */
static aff_status create_group(const aff_tracks *tracks, aff_error *error) {
    if (!tracks->schema->quantities[tracks->schema->count - 1].is_attribute)
        return AFF_OK;
    hid_t creation = aff_hdf5_timeless(H5P_GROUP_CREATE);
    hid_t group = H5Gcreate2(tracks->file, ATTRIBUTES_NAME, H5P_DEFAULT, creation, H5P_DEFAULT);
    aff_status status = group < 0 ? aff_hdf5_fail("create", ATTRIBUTES_NAME, error) : AFF_OK;
    H5Gclose(group);
    H5Pclose(creation);
    return status;
}

aff_status aff_tracks_create(aff_tracks *tracks, const char *path, const aff_track_schema *schema,
                             const aff_settings *settings, const aff_ids *ticks, const aff_ids *ids,
                             aff_error *error) {
    tracks->schema = schema;
    AFF_TRY(create_file(tracks, path, error));
    AFF_TRY(write_header(tracks->file, &settings->space, &settings->units, error));
    AFF_TRY(write_axis(tracks->file, "tick", ticks, error));
    AFF_TRY(write_axis(tracks->file, "id", ids, error));
    AFF_TRY(create_group(tracks, error));
    for (int i = 0; i < schema->count; i++) {
        const aff_track_quantity *quantity = &schema->quantities[i];
        hsize_t shape[3] = {ticks->count, ids->count, quantity->width};
        AFF_TRY(create_dataset(&tracks->quantities[i], tracks->file, quantity, quantity->width > 1 ? 3 : 2,
                               shape, error));
    }
    return AFF_OK;
}

aff_status aff_tracks_write(const aff_tracks *tracks, size_t first, size_t count, const aff_track_rows *rows,
                            aff_error *error) {
    for (int i = 0; i < tracks->schema->count; i++) {
        aff_slab slab = slab_of(&tracks->quantities[i], first, count);
        AFF_TRY(aff_dataset_write(&tracks->quantities[i], &slab, H5P_DEFAULT, rows->quantities[i], error));
    }
    return AFF_OK;
}

aff_status aff_tracks_close(aff_tracks *tracks, aff_status status, aff_error *error) {
    for (int i = 0; i < AFF_MOST_TRACK_QUANTITIES; i++)
        aff_dataset_close(&tracks->quantities[i]);
    status = aff_hdf5_close(tracks->file, status, error);
    aff_ids_free(&tracks->ticks);
    aff_ids_free(&tracks->ids);
    *tracks = (aff_tracks){0};
    return status;
}
