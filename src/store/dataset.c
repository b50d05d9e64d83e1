#include "store/dataset.h"

#include "core/buffer.h"
#include "store/watchdog.h"

#include <stdlib.h>
#include <string.h>

/* Each compressed dataset keeps the last few chunks that were read. */
enum { CACHE_SLOTS = 61, CACHE_BYTES = 2 << 20 };

void aff_hdf5_quiet(void) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

typedef struct failure {
    char *cause;
    bool short_of_memory;
} failure;

static herr_t note_failure(unsigned depth, const H5E_error2_t *record, void *context) {
    failure *found = context;
    if (depth == 0 && record->desc)
        found->cause = strndup(record->desc, strcspn(record->desc, "\n"));
    found->short_of_memory |= depth == 0 && record->maj_num == H5E_RESOURCE;
    return 0;
}

aff_status aff_hdf5_fail(const char *action, const char *name, aff_error *error) {
    aff_watchdog_note(true);
    failure found = {0};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_failure, &found);
    aff_status status = found.short_of_memory ? AFF_FAILED : AFF_BAD_INPUT;
    aff_error_set(error, status, "%scannot %s %s (%s)", found.short_of_memory ? "out of memory: " : "",
                  action, name, found.cause ? found.cause : "HDF5 gave no cause");
    free(found.cause);
    return status;
}

hid_t aff_hdf5_open(const char *path) {
    aff_hdf5_quiet();
    hid_t options = H5Pcreate(H5P_FILE_ACCESS);
    /* Cluster file systems often refuse locks, and a snapshot never changes once it has its name. */
    H5Pset_file_locking(options, false, true);
    H5Pset_cache(options, 0, CACHE_SLOTS, CACHE_BYTES, 1);
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, options);
    hid_t cause = H5Eget_current_stack();
    H5Pclose(options);
    H5Eset_current_stack(cause);
    return file;
}

static bool has_failed_to_close;

aff_status aff_hdf5_close(hid_t file, aff_status status, aff_error *error) {
    if (file <= 0 || H5Fclose(file) >= 0)
        return status;
    has_failed_to_close = true;
    aff_watchdog_note(true);
    return status == AFF_OK ? aff_hdf5_fail("close", "it", error) : status;
}

bool aff_hdf5_can_shut_down(void) {
    return !has_failed_to_close;
}

bool aff_attribute_read(hid_t object, const char *name, hid_t type, hssize_t count, void *values) {
    const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT), space = H5Aget_space(attribute);
    const bool is_read =
        H5Sget_simple_extent_npoints(space) == count && H5Aread(attribute, type, values) >= 0;
    H5Sclose(space);
    H5Aclose(attribute);
    return is_read;
}

aff_status aff_attribute_write(hid_t object, const char *name, hid_t type, hsize_t count, const void *values,
                               aff_error *error) {
    const hid_t space = H5Screate_simple(count ? 1 : 0, &count, NULL);
    const hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    const aff_status status = attribute >= 0 && H5Awrite(attribute, type, values) >= 0
                                  ? AFF_OK
                                  : aff_hdf5_fail("write", name, error);
    H5Aclose(attribute);
    H5Sclose(space);
    H5Tclose(type);
    return status;
}

hid_t aff_hdf5_timeless(hid_t class) {
    const hid_t creation = H5Pcreate(class);
    H5Pset_obj_track_times(creation, false);
    return creation;
}

size_t aff_item_size(aff_item item) {
    static const size_t sizes[] = {[AFF_ITEM_U8] = 1,  [AFF_ITEM_U32] = 4,  [AFF_ITEM_U64] = 8,
                                   [AFF_ITEM_F32] = 4, [AFF_ITEM_F64] = 8,  [AFF_ITEM_I32] = 4,
                                   [AFF_ITEM_I64] = 8, [AFF_ITEM_TEXT] = 1, [AFF_ITEM_STRINGS] = 1};
    return sizes[item];
}

hid_t aff_item_type(aff_item item, size_t size) {
    if (item < AFF_ITEM_TEXT) {
        const hid_t types[] = {[AFF_ITEM_U8] = H5T_NATIVE_UINT8,   [AFF_ITEM_U32] = H5T_NATIVE_UINT32,
                               [AFF_ITEM_U64] = H5T_NATIVE_UINT64, [AFF_ITEM_F32] = H5T_NATIVE_FLOAT,
                               [AFF_ITEM_F64] = H5T_NATIVE_DOUBLE, [AFF_ITEM_I32] = H5T_NATIVE_INT32,
                               [AFF_ITEM_I64] = H5T_NATIVE_INT64};
        return H5Tcopy(types[item]);
    }
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

aff_status aff_dataset_open(aff_dataset *dataset, hid_t file, aff_error *error) {
    dataset->id = H5Dopen2(file, dataset->path, H5P_DEFAULT);
    hid_t space = dataset->id < 0 ? H5I_INVALID_HID : H5Dget_space(dataset->id);
    if (space < 0)
        return aff_hdf5_fail("open", dataset->path, error);
    dataset->rank = H5Sget_simple_extent_ndims(space);
    bool suits = dataset->rank >= 0 && dataset->rank <= 3;
    dataset->shape[0] = dataset->shape[1] = dataset->shape[2] = 1;
    if (suits)
        H5Sget_simple_extent_dims(space, dataset->shape + 3 - dataset->rank, NULL);
    H5Sclose(space);
    return suits ? AFF_OK
                 : aff_fail(error, AFF_BAD_INPUT, "%s has %d dimensions", dataset->path, dataset->rank);
}

bool aff_dataset_find_item(aff_dataset *dataset) {
    hid_t stored = H5Dget_type(dataset->id);
    dataset->item_size = H5Tget_size(stored);
    bool found = false;
    for (int item = 0; item <= AFF_ITEM_TEXT && !found; item++) {
        hid_t type = aff_item_type((aff_item)item, dataset->item_size);
        found = H5Tequal(stored, type) > 0;
        dataset->item = item == AFF_ITEM_TEXT && dataset->rank ? AFF_ITEM_STRINGS : (aff_item)item;
        H5Tclose(type);
    }
    H5Tclose(stored);
    return found;
}

void aff_dataset_close(aff_dataset *dataset) {
    if (dataset->id > 0)
        H5Dclose(dataset->id);
    free(dataset->path);
    *dataset = (aff_dataset){0};
}

aff_slabs aff_dataset_slabs(const aff_dataset *dataset, uint64_t limit) {
    hsize_t unit[3] = {1, 1, 1};
    hid_t creation = H5Dget_create_plist(dataset->id);
    if (H5Pget_layout(creation) == H5D_CHUNKED)
        H5Pget_chunk(creation, dataset->rank, unit + 3 - dataset->rank);
    H5Pclose(creation);
    return aff_slabs_make(dataset->shape, unit, limit);
}

typedef struct selection {
    hid_t type, memory, file;
} selection;

static selection select_slab(const aff_dataset *dataset, const aff_slab *slab, aff_item item) {
    int unused = 3 - dataset->rank;
    selection chosen = {aff_item_type(item, dataset->item_size),
                        H5Screate_simple(dataset->rank, slab->extent + unused, NULL),
                        H5Dget_space(dataset->id)};
    if (aff_volume(slab->extent) == 0) {
        H5Sselect_none(chosen.memory);
        H5Sselect_none(chosen.file);
    } else if (dataset->rank) {
        H5Sselect_hyperslab(chosen.file, H5S_SELECT_SET, slab->start + unused, NULL, slab->extent + unused,
                            NULL);
    }
    return chosen;
}

static void close_selection(const selection *chosen) {
    H5Tclose(chosen->type);
    H5Sclose(chosen->memory);
    H5Sclose(chosen->file);
}

aff_status aff_hdf5_check_filters(hid_t dataset, const char *name, aff_error *error) {
    hid_t creation = H5Dget_create_plist(dataset);
    aff_status status = AFF_OK;
    for (int i = 0; status == AFF_OK && i < H5Pget_nfilters(creation); i++) {
        char label[64] = "";
        H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, sizeof label, label, NULL);
        if (filter >= 0 && H5Zfilter_avail(filter) <= 0)
            status = aff_fail(error, AFF_BAD_INPUT,
                              "%s is compressed with the filter '%s' (%d), which this HDF5 lacks; save it "
                              "with gzip, or with no compression",
                              name, label, filter);
    }
    H5Pclose(creation);
    return status;
}

aff_status aff_dataset_read(const aff_dataset *dataset, const aff_slab *slab, aff_item item, void *values,
                            aff_error *error) {
    if (aff_volume(slab->extent) == 0)
        return AFF_OK;
    selection chosen = select_slab(dataset, slab, item);
    aff_status status = AFF_OK;
    if (H5Dread(dataset->id, chosen.type, chosen.memory, chosen.file, H5P_DEFAULT, values) < 0)
        status = aff_hdf5_fail("read", dataset->path, error);
    close_selection(&chosen);
    if (status == AFF_BAD_INPUT)
        AFF_TRY(aff_hdf5_check_filters(dataset->id, dataset->path, error));
    return status;
}

aff_status aff_dataset_write(const aff_dataset *dataset, const aff_slab *slab, hid_t transfer,
                             const void *values, aff_error *error) {
    if (transfer == H5P_DEFAULT && aff_volume(slab->extent) == 0)
        return AFF_OK;
    selection chosen = select_slab(dataset, slab, dataset->item);
    aff_status status = AFF_OK;
    if (H5Dwrite(dataset->id, chosen.type, chosen.memory, chosen.file, transfer, values ? values : "") < 0)
        status = aff_hdf5_fail("write", dataset->path, error);
    /* MPI-IO may keep quiet about a collective write that failed. */
    aff_watchdog_note(false);
    close_selection(&chosen);
    return status;
}

aff_slab aff_slab_of_all(const aff_dataset *dataset) {
    return (aff_slab){{0, 0, 0}, {dataset->shape[0], dataset->shape[1], dataset->shape[2]}};
}

/* Short enough that a place in a run fits 32 bits, which vector instructions multiply fastest. */
enum { RUN_WORDS = 1 << 20 };

static inline uint64_t sum_run(const char *words, size_t word_size, uint64_t first, uint32_t count) {
    uint64_t plain = 0;
    uint64_t placed = 0;
#pragma omp simd reduction(+ : plain, placed)
    for (uint32_t i = 0; i < count; i++) {
        uint32_t word = (unsigned char)words[i];
        if (word_size == sizeof word)
            memcpy(&word, words + (size_t)i * sizeof word, sizeof word);
        plain += word;
        placed += (uint64_t)word * i;
    }
    return (2 * first + 1) * plain + 2 * placed;
}

static uint64_t sum_words(const char *words, size_t word_size, uint64_t first, uint64_t count) {
    uint64_t sum = 0;
    for (uint64_t done = 0; done < count; done += RUN_WORDS) {
        uint32_t run = (uint32_t)AFF_MIN(count - done, RUN_WORDS);
        sum += word_size == 1 ? sum_run(words + done, 1, first + done, run)
                              : sum_run(words + done * 4, 4, first + done, run);
    }
    return sum;
}

/* The sum of (2i + 1) times the dataset's i-th word. Unlike a library's hash it can be added up in any order,
 * so ranks share the work. It is part of the snapshot format, and must not change. */
uint64_t aff_dataset_checksum(const aff_dataset *dataset, const aff_slab *slab, const void *values) {
    size_t word_size = dataset->item == AFF_ITEM_U8 || dataset->item >= AFF_ITEM_TEXT ? 1 : 4;
    uint64_t item_words = dataset->item_size / word_size;
    const hsize_t *shape = dataset->shape;
    /* Whole lines follow each other in the file. */
    uint64_t lines = slab->extent[2] == shape[2] ? AFF_MAX(slab->extent[1], 1) : 1;
    uint64_t run = lines * slab->extent[2];
    const char *next = values;
    uint64_t sum = 0;
    for (hsize_t z = slab->start[0]; run && z < slab->start[0] + slab->extent[0]; z++)
        for (hsize_t y = slab->start[1]; y < slab->start[1] + slab->extent[1]; y += lines) {
            uint64_t first = (z * shape[1] + y) * shape[2] + slab->start[2];
            sum += sum_words(next, word_size, first * item_words, run * item_words);
            next += run * dataset->item_size;
        }
    return sum;
}
