#include "store/mesh_file.h"

#include "core/buffer.h"
#include "formula/formulas.h"
#include "store/dataset.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CHECKED_AT_ONCE = 1 << 17, MOST_AXES = 4 };

struct aff_mesh_file {
    const aff_region_field *field;
    double most_density;
    hid_t id, dataset;
    bool has_frames;
    int rank;
    hsize_t shape[MOST_AXES], chunk[MOST_AXES]; /* frames, z, y and x; 1 along an axis that it lacks */
    uint64_t frame;
    double scale, offset, gaps[2]; /* a gap is NaN if there is none */
    aff_buffer scratch;
};

static aff_status name_file(const aff_region_field *field, aff_status status, aff_error *error) {
    return status == AFF_OK
               ? AFF_OK
               : aff_fail(error, status, "%s %s: %s", field->name, field->file, aff_error_message(error));
}

/* Which of the four axes the dataset's own is. */
static int axis_of(const aff_mesh_file *file, int axis) {
    return file->has_frames && axis == 0 ? 0 : MOST_AXES - file->rank + axis;
}

typedef struct words {
    char text[32 * H5S_MAX_RANK];
} words;

static words list_lengths(const hsize_t *lengths, int count) {
    words list = {""};
    for (int i = 0, at = 0; i < count; i++)
        at += snprintf(list.text + at, sizeof list.text - (size_t)at, "%s%llu", i ? ", " : "",
                       (unsigned long long)lengths[i]);
    return list;
}

static aff_status read_shape(aff_mesh_file *file, const aff_space *space, aff_error *error) {
    const hsize_t wanted[3] = {space->regions[2], space->regions[1], space->regions[0]};
    hsize_t shape[H5S_MAX_RANK];
    hid_t extent = H5Dget_space(file->dataset);
    file->rank = AFF_MAX(H5Sget_simple_extent_dims(extent, shape, NULL), 0);
    H5Sclose(extent);
    const int axes = file->rank - file->has_frames, dimensions = aff_space_dimensions(space);
    for (int axis = 0; axis < MOST_AXES; axis++)
        file->shape[axis] = file->chunk[axis] = 1;
    for (int axis = 0; axes <= 3 && axis < file->rank; axis++)
        file->shape[axis_of(file, axis)] = shape[axis];
    if (axes >= 2 && axes <= 3 && file->shape[0] > 0 && memcmp(file->shape + 1, wanted, sizeof wanted) == 0)
        return AFF_OK;
    const bool may_be_frames = file->field->keys && !file->has_frames && file->rank > dimensions &&
                               memcmp(shape + file->rank - dimensions, wanted + 3 - dimensions,
                                      (size_t)dimensions * sizeof *shape) == 0;
    const char *frames = file->has_frames ? "T, " : "";
    return aff_fail(error, AFF_BAD_INPUT, "%s has the shape (%s%s), but %s (%s%sNy, Nx) = (%s%s)%s",
                    file->field->dataset, list_lengths(shape, file->rank).text, file->rank == 1 ? "," : "",
                    file->has_frames ? "a series of 1 or more frames in this space needs" : "the space needs",
                    frames, dimensions == 3 ? "Nz, " : "", frames,
                    list_lengths(wanted + 3 - dimensions, dimensions).text,
                    may_be_frames ? "; if its first axis is time, give frame_time" : "");
}

/* Leaves `*value` alone if there is no such attribute. */
static aff_status read_number(const aff_mesh_file *file, const char *name, double *value, aff_error *error) {
    if (H5Aexists(file->dataset, name) <= 0 ||
        aff_attribute_read(file->dataset, name, H5T_NATIVE_DOUBLE, 1, value))
        return AFF_OK;
    return aff_fail(error, AFF_BAD_INPUT, "the attribute %s of %s must be one number", name,
                    file->field->dataset);
}

/* NetCDF's conventions. Without _FillValue it marks gaps with a default, which only HDF5's own fill value
 * shows. */
static aff_status read_packing(aff_mesh_file *file, hid_t type, hid_t creation, aff_error *error) {
    file->scale = 1;
    file->gaps[0] = file->gaps[1] = NAN;
    H5D_fill_value_t fill = H5D_FILL_VALUE_UNDEFINED;
    if (H5Aexists(file->id, "_NCProperties") > 0 && H5Tget_size(type) > 1 &&
        H5Pfill_value_defined(creation, &fill) >= 0 && fill == H5D_FILL_VALUE_USER_DEFINED)
        H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &file->gaps[0]);
    AFF_TRY(read_number(file, "scale_factor", &file->scale, error));
    AFF_TRY(read_number(file, "add_offset", &file->offset, error));
    AFF_TRY(read_number(file, "_FillValue", &file->gaps[0], error));
    AFF_TRY(read_number(file, "missing_value", &file->gaps[1], error));
    /* An attribute may have more digits than the values. */
    for (int i = 0; H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == sizeof(float) && i < 2; i++)
        file->gaps[i] = (float)file->gaps[i];
    return AFF_OK;
}

/* Tiles are read one by one, so a compressed chunk that did not fit the cache would be unpacked for each. */
static void cache_chunks(aff_mesh_file *file, hid_t type, hid_t creation) {
    enum { SLOTS = 521, USUAL_BYTES = 2 << 20 };
    hsize_t chunk[MOST_AXES];
    if (H5Pget_layout(creation) != H5D_CHUNKED || H5Pget_chunk(creation, file->rank, chunk) < 0)
        return;
    size_t bytes = H5Tget_size(type);
    for (int axis = 0; axis < file->rank; axis++)
        bytes *= file->chunk[axis_of(file, axis)] = chunk[axis];
    if (H5Pget_nfilters(creation) <= 0)
        return;
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, SLOTS, AFF_MAX(4 * bytes, USUAL_BYTES), 1);
    H5Dclose(file->dataset);
    file->dataset = H5Dopen2(file->id, file->field->dataset, access);
    H5Pclose(access);
}

static bool is_classic_netcdf(const char *path) {
    char start[3] = "";
    FILE *file = fopen(path, "rbe");
    const bool is_classic = file && fread(start, 1, sizeof start, file) == sizeof start &&
                            memcmp(start, "CDF", sizeof start) == 0;
    if (file)
        fclose(file);
    return is_classic;
}

static aff_status open_dataset(aff_mesh_file *file, const aff_space *space, aff_error *error) {
    const char *path = file->field->dataset;
    file->id = aff_hdf5_open(file->field->file);
    if (file->id < 0)
        return is_classic_netcdf(file->field->file)
                   ? aff_fail(error, AFF_BAD_INPUT,
                              "it is NetCDF-3, and NetCDF-4 is needed; 'nccopy -k nc4' converts it")
                   : aff_hdf5_fail("open", "it as HDF5", error);
    file->dataset = H5Dopen2(file->id, path, H5P_DEFAULT);
    if (file->dataset < 0)
        return aff_hdf5_fail("open", path, error);
    hid_t type = H5Dget_type(file->dataset), creation = H5Dget_create_plist(file->dataset);
    const H5T_class_t class = H5Tget_class(type);
    /* h5py stores a mask of booleans as an enumeration. */
    aff_status status = class == H5T_INTEGER || class == H5T_FLOAT || class == H5T_ENUM
                            ? read_shape(file, space, error)
                            : aff_fail(error, AFF_BAD_INPUT, "%s does not hold real numbers", path);
    if (status == AFF_OK)
        status = read_packing(file, type, creation, error);
    if (status == AFF_OK)
        cache_chunks(file, type, creation);
    H5Tclose(type);
    H5Pclose(creation);
    return status;
}

aff_status aff_mesh_file_open(const aff_region_field *field, const aff_space *space, aff_mesh_file **file,
                              aff_error *error) {
    *file = NULL;
    if (aff_check_readable(field->file, error) != AFF_OK)
        return aff_fail(error, AFF_BAD_INPUT, "%s: %s", field->name, aff_error_message(error));
    aff_mesh_file *made = calloc(1, sizeof *made);
    if (!made)
        return aff_out_of_memory(error, field->file);
    made->field = field;
    made->has_frames = field->frames > 0;
    made->most_density = AFF_MIN(AFF_MAX_WEIGHT / aff_region_volume(space), FLT_MAX);
    const aff_status status = open_dataset(made, space, error);
    if (status == AFF_OK)
        *file = made;
    else
        aff_mesh_file_close(made);
    return name_file(field, status, error);
}

void aff_mesh_file_close(aff_mesh_file *file) {
    if (!file)
        return;
    if (file->dataset > 0)
        H5Dclose(file->dataset);
    if (file->id > 0)
        H5Fclose(file->id);
    aff_buffer_free(&file->scratch);
    free(file);
}

uint64_t aff_mesh_file_frames(const aff_mesh_file *file) {
    return file->shape[0];
}

void aff_mesh_file_turn_to(aff_mesh_file *file, uint64_t frame) {
    file->frame = frame;
}

static aff_status read_stored(const aff_mesh_file *file, const aff_slab *slab, double *values,
                              aff_error *error) {
    hsize_t start[MOST_AXES], extent[MOST_AXES];
    for (int own = 0; own < file->rank; own++) {
        const int axis = axis_of(file, own);
        start[own] = axis > 0 ? slab->start[axis - 1] : file->frame;
        extent[own] = axis > 0 ? slab->extent[axis - 1] : 1;
    }
    hid_t memory = H5Screate_simple(file->rank, extent, NULL), chosen = H5Dget_space(file->dataset);
    H5Sselect_hyperslab(chosen, H5S_SELECT_SET, start, NULL, extent, NULL);
    const aff_status status =
        H5Dread(file->dataset, H5T_NATIVE_DOUBLE, memory, chosen, H5P_DEFAULT, values) < 0
            ? aff_hdf5_fail("read", file->field->dataset, error)
            : AFF_OK;
    H5Sclose(memory);
    H5Sclose(chosen);
    if (status == AFF_BAD_INPUT)
        AFF_TRY(aff_hdf5_check_filters(file->dataset, file->field->dataset, error));
    return status;
}

static words place_of(const aff_mesh_file *file, const aff_slab *slab, size_t index) {
    const uint64_t line = index / slab->extent[2];
    words place;
    const int length =
        snprintf(place.text, sizeof place.text, "x = %" PRIu64 ", y = %" PRIu64 ", z = %" PRIu64,
                 (uint64_t)(slab->start[2] + index % slab->extent[2]),
                 (uint64_t)(slab->start[1] + line % slab->extent[1]),
                 (uint64_t)(slab->start[0] + line / slab->extent[1]));
    if (file->has_frames)
        snprintf(place.text + length, sizeof place.text - (size_t)length, " of frame %" PRIu64, file->frame);
    return place;
}

/* `values` may be NULL, to check alone. */
static aff_status read_slab(aff_mesh_file *file, const aff_slab *slab, float *values, aff_error *error) {
    const aff_region_field *field = file->field;
    const size_t count = aff_volume(slab->extent);
    double *stored = aff_buffer_scratch(&file->scratch, count * sizeof *stored);
    if (!stored)
        return aff_out_of_memory(error, field->dataset);
    AFF_TRY(read_stored(file, slab, stored, error));
    /* The background is a density. An evolving field may be any float. */
    const bool is_density = field->kind == AFF_FIXED;
    const double low = is_density ? 0 : -FLT_MAX, high = is_density ? file->most_density : FLT_MAX;
    const double missing = field->keys ? field->keys->missing : NAN;
    for (size_t i = 0; i < count; i++) {
        const bool is_fill = stored[i] == file->gaps[0] || stored[i] == file->gaps[1],
                   is_gap = is_fill || isnan(stored[i]);
        const double value = is_gap ? missing : stored[i] * file->scale + file->offset;
        if (is_gap && isnan(missing) && (is_fill || field->keys))
            return aff_fail(
                error, AFF_BAD_INPUT, "%s is %g%s at %s%s", field->dataset, is_fill ? stored[i] : NAN,
                is_fill ? ", its fill value," : "", place_of(file, slab, i).text,
                field->keys ? "; give such gaps a value with 'missing'" : ", but may have no gaps");
        if (!(value >= low && value <= high))
            return aff_fail(error, AFF_BAD_INPUT, "%s is %g at %s, but must be from %g to %g", field->dataset,
                            value, place_of(file, slab, i).text, low, high);
        if (values)
            values[i] = (float)value;
    }
    return AFF_OK;
}

aff_status aff_mesh_file_read(void *file, const aff_box *box, float *values, aff_error *error) {
    aff_mesh_file *self = file;
    aff_slab slab = aff_slab_of_box(box);
    return name_file(self->field, read_slab(self, &slab, values, error), error);
}

aff_status aff_mesh_file_check(aff_mesh_file *file, aff_error *error) {
    const aff_slabs slabs = aff_slabs_make(file->shape + 1, file->chunk + 1, CHECKED_AT_ONCE);
    aff_status status = AFF_OK;
    for (uint64_t i = 0; i < slabs.count && status == AFF_OK; i++) {
        aff_slab slab = aff_slabs_at(&slabs, i);
        status = read_slab(file, &slab, NULL, error);
    }
    aff_buffer_free(&file->scratch);
    return name_file(file->field, status, error);
}
