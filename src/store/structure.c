/*
 * A snapshot's groups, datasets and attributes: openPMD 1.1 and our own header. Every rank must make the same
 * calls, so a failure is noted and the work goes on.
 */
#include "formula/formulas.h"
#include "store/writing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Up to this many links and attributes stay in an object's header, which HDF5 checksums whenever it
 * is read. */
enum { MOST_COMPACT = 1024 };
enum { WORD_SIZE = 9 }; /* "periodic" */

typedef struct builder {
    const aff_writing *writing;
    hid_t group_creation;
    aff_status status;
    aff_error *error;
} builder;

static hid_t check(builder *self, hid_t result, const char *name) {
    if (result < 0 && self->status == AFF_OK)
        self->status = aff_hdf5_fail("create", name, self->error);
    return result;
}

/* Closes `type`. A count of 0 makes a scalar. */
static void put(builder *self, hid_t object, const char *name, hid_t type, hsize_t count,
                const void *values) {
    const aff_status status =
        aff_attribute_write(object, name, type, count, values, self->status == AFF_OK ? self->error : NULL);
    self->status = self->status == AFF_OK ? status : self->status;
}

static void put_numbers(builder *self, hid_t object, const char *name, aff_item item, hsize_t count,
                        const void *values) {
    put(self, object, name, aff_item_type(item, 0), count, values);
}

static void put_number(builder *self, hid_t object, const char *name, double value) {
    put_numbers(self, object, name, AFF_ITEM_F64, 0, &value);
}

static void put_words(builder *self, hid_t object, const char *name, hsize_t count, size_t size,
                      const void *words) {
    hid_t type = aff_item_type(AFF_ITEM_TEXT, size);
    H5Tset_cset(type, H5T_CSET_ASCII);
    put(self, object, name, type, count, words);
}

static void put_text(builder *self, hid_t object, const char *name, const char *text) {
    put_words(self, object, name, 0, strlen(text), text);
}

static hid_t make_group(builder *self, hid_t parent, const char *name) {
    return check(self, H5Gcreate2(parent, name, H5P_DEFAULT, self->group_creation, H5P_DEFAULT), name);
}

/* Its powers of length and time, as far as they are known. */
typedef struct dimension {
    double length, time;
} dimension;

/* `record` may go on with a component's name. */
static dimension dimension_of(const builder *self, const char *record, bool is_mesh) {
    const aff_settings *settings = self->writing->request->settings;
    const double volume = aff_space_dimensions(&settings->space);
    const bool has_velocity = settings->formulas && settings->formulas->velocity;
    const struct {
        const char *name;
        bool applies;
        dimension powers;
    } known[] = {{"position", !is_mesh, {1, 0}},     {"positionOffset", !is_mesh, {1, 0}},
                 {"speed", !is_mesh, {1, -1}},       {"velocity", !is_mesh && has_velocity, {1, -1}},
                 {"density", is_mesh, {-volume, 0}}, {"gradient", is_mesh, {-volume - 1, 0}},
                 {"clearance", is_mesh, {1, 0}}};
    const size_t length = strcspn(record, "/");
    for (size_t i = 0; i < AFF_COUNT_OF(known); i++)
        if (known[i].applies && strlen(known[i].name) == length &&
            strncmp(record, known[i].name, length) == 0)
            return known[i].powers;
    return (dimension){0, 0};
}

static void put_unit(builder *self, hid_t component, const char *record, bool is_mesh) {
    const aff_units *units = &self->writing->request->settings->units;
    const dimension powers = dimension_of(self, record, is_mesh);
    put_number(self, component, "unitSI",
               pow(aff_metres_in(units->length), powers.length) *
                   pow(aff_seconds_in(units->time), powers.time));
}

static void describe_record(builder *self, hid_t record, const char *name, bool is_mesh) {
    const aff_settings *settings = self->writing->request->settings;
    const dimension powers = dimension_of(self, name, is_mesh);
    put_numbers(self, record, "unitDimension", AFF_ITEM_F64, 7, (double[7]){powers.length, 0, powers.time});
    put_number(self, record, "timeOffset", 0);
    if (!is_mesh)
        return;
    const double *spacing = self->writing->domain->grid.spacing;
    put_text(self, record, "geometry", "cartesian");
    put_text(self, record, "dataOrder", "C");
    put_words(self, record, "axisLabels", 3, 1, "zyx");
    put_numbers(self, record, "gridSpacing", AFF_ITEM_F64, 3, (double[]){spacing[2], spacing[1], spacing[0]});
    put_numbers(self, record, "gridGlobalOffset", AFF_ITEM_F64, 3, (double[]){0, 0, 0});
    put_number(self, record, "gridUnitSI", aff_metres_in(settings->units.length));
}

static hid_t make_dataset(builder *self, aff_entry *entry) {
    const aff_writing *writing = self->writing;
    aff_dataset *dataset = &entry->dataset;
    hid_t creation = aff_hdf5_timeless(H5P_DATASET_CREATE);
    H5Pset_attr_phase_change(creation, MOST_COMPACT, MOST_COMPACT);
    if (writing->request->compress && entry->kind != AFF_ENTRY_ATTACHMENT && aff_volume(dataset->shape)) {
        hsize_t rows = AFF_MIN(writing->rows, AFF_CHUNK_ROWS);
        H5Pset_chunk(creation, dataset->rank, entry->kind == AFF_ENTRY_MESH ? writing->blocks.step : &rows);
        H5Pset_shuffle(creation);
        H5Pset_deflate(creation, (unsigned)writing->request->compress);
    } else {
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    }
    hid_t type = aff_item_type(dataset->item, dataset->item_size);
    hid_t space = H5Screate_simple(dataset->rank, dataset->shape + 3 - dataset->rank, NULL);
    dataset->id =
        check(self, H5Dcreate2(writing->file, dataset->path, type, space, H5P_DEFAULT, creation, H5P_DEFAULT),
              dataset->path);
    H5Sclose(space);
    H5Tclose(type);
    H5Pclose(creation);
    return dataset->id;
}

/* Where the record's name starts in the path of a mesh or a column under /data, or NULL for any other. */
static const char *record_name(const aff_entry *entry) {
    const char *path = entry->dataset.path;
    if (entry->kind == AFF_ENTRY_ATTACHMENT || strncmp(path, "/data/", strlen("/data/")) != 0)
        return NULL;
    const char *parent = entry->kind == AFF_ENTRY_MESH ? "/meshes/" : "/afflates/";
    return strstr(path, parent) + strlen(parent);
}

static void make_entry(builder *self, aff_entry *entry) {
    char *path = entry->dataset.path;
    const char *record = record_name(entry);
    bool is_mesh = entry->kind == AFF_ENTRY_MESH;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (H5Lexists(self->writing->file, path, H5P_DEFAULT) <= 0) {
            hid_t group = make_group(self, self->writing->file, path);
            if (record && slash > record)
                describe_record(self, group, record, is_mesh);
            H5Gclose(group);
        }
        *slash = '/';
    }
    hid_t dataset = make_dataset(self, entry);
    if (!record)
        return;
    if (!strchr(record, '/'))
        describe_record(self, dataset, record, is_mesh);
    put_unit(self, dataset, record, is_mesh);
    if (is_mesh)
        put_numbers(self, dataset, "position", AFF_ITEM_F64, 3, (double[]){0.5, 0.5, 0.5});
}

static void make_position_offset(builder *self, hid_t tick) {
    hid_t record = make_group(self, tick, "particles/afflates/positionOffset");
    describe_record(self, record, "positionOffset", false);
    for (int axis = 0; axis < 3; axis++) {
        hid_t component = make_group(self, record, (char[]){"xyz"[axis], '\0'});
        put_number(self, component, "value", 0);
        put_numbers(self, component, "shape", AFF_ITEM_U64, 1, &self->writing->rows);
        put_unit(self, component, "positionOffset", false);
        H5Gclose(component);
    }
    H5Gclose(record);
}

static void describe_root(builder *self, const char *author, time_t now) {
    hid_t root = self->writing->file;
    put_text(self, root, "openPMD", "1.1.0");
    put_numbers(self, root, "openPMDextension", AFF_ITEM_U32, 0, &(uint32_t){0});
    put_text(self, root, "basePath", "/data/%T/");
    put_text(self, root, "iterationEncoding", "fileBased");
    bool is_checkpoint =
        strncmp(basename(self->writing->request->path), "checkpoint", strlen("checkpoint")) == 0;
    put_text(self, root, "iterationFormat", is_checkpoint ? "checkpoint_%T.h5" : "snapshot_%T.h5");
    put_text(self, root, "author", author);
    put_text(self, root, "software", "afflate");
    put_text(self, root, "softwareVersion", AFF_VERSION);
    char date[sizeof "2000-01-01 00:00:00 +0000"] = "?";
    strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S +0000", gmtime_r(&now, &(struct tm){0}));
    put_text(self, root, "date", date);
}

static void put_label(builder *self, hid_t header, const char *name, const char *label) {
    if (*label)
        put(self, header, name, aff_item_type(AFF_ITEM_TEXT, strlen(label)), 0, label);
}

static void make_header(builder *self) {
    const aff_writing *writing = self->writing;
    const aff_space *space = &writing->request->settings->space;
    hid_t header = make_group(self, writing->file, AFF_PATH_HEADER);
    put_numbers(self, header, "format_version", AFF_ITEM_U32, 0, &(uint32_t){AFF_FORMAT_VERSION});
    put_numbers(self, header, "tick", AFF_ITEM_U64, 0, &writing->request->counters->tick);
    char digest[17];
    snprintf(digest, sizeof digest, "%016" PRIx64, writing->digest);
    put_text(self, header, "digest", digest);
    if (writing->field_digest)
        put_numbers(self, header, "field_digest", AFF_ITEM_U64, 0, &writing->field_digest);
    put_text(self, header, "afflates_stored", aff_stored_words[writing->request->afflates]);
    put_numbers(self, header, "regions", AFF_ITEM_U32, 3, space->regions);
    const aff_units *units = &writing->request->settings->units;
    if (units->has_size)
        put_numbers(self, header, "size", AFF_ITEM_F64, 3, space->size);
    if (units->has_dt)
        put_number(self, header, "dt", units->dt);
    put_label(self, header, "length_unit", units->length);
    put_label(self, header, "time_unit", units->time);
    char boundary[3][WORD_SIZE] = {{0}};
    for (int axis = 0; axis < 3; axis++)
        snprintf(boundary[axis], WORD_SIZE, "%s", aff_boundary_words[space->boundary[axis]]);
    put_words(self, header, "boundary", 3, WORD_SIZE, boundary);
    H5Gclose(header);
}

static void make_tick(builder *self, const aff_contents *contents) {
    hid_t root = self->writing->file;
    uint64_t number = self->writing->request->counters->tick;
    char path[sizeof "/data/18446744073709551615"];
    snprintf(path, sizeof path, AFF_PATH_TICK, number);
    H5Gclose(make_group(self, root, "/data"));
    hid_t tick = make_group(self, root, path);
    const aff_units *units = &self->writing->request->settings->units;
    put_number(self, tick, "time", (double)number * units->dt);
    put_number(self, tick, "dt", units->dt);
    put_number(self, tick, "timeUnitSI", aff_seconds_in(units->time));
    for (size_t i = 0; i < contents->count; i++)
        make_entry(self, &contents->entries[i]);
    if (H5Lexists(tick, "meshes", H5P_DEFAULT) > 0)
        put_text(self, root, "meshesPath", "meshes/");
    if (contents->columns) {
        put_text(self, root, "particlesPath", "particles/");
        make_position_offset(self, tick);
    }
    H5Gclose(tick);
}

static hid_t group_properties(hid_t class) {
    hid_t creation = aff_hdf5_timeless(class);
    H5Pset_link_phase_change(creation, MOST_COMPACT, MOST_COMPACT);
    H5Pset_attr_phase_change(creation, MOST_COMPACT, MOST_COMPACT);
    return creation;
}

static void make_file(builder *self, aff_writing *writing) {
    hid_t creation = group_properties(H5P_FILE_CREATE);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_mpio(access, writing->domain->ranks->comm, MPI_INFO_NULL);
    /* From this version on, HDF5 checksums all of its own records. */
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    H5Pset_meta_block_size(access, 0);
    H5Pset_small_data_block_size(access, 0);
    writing->file =
        check(self, H5Fcreate(writing->draft.mpi_name, H5F_ACC_TRUNC, creation, access), writing->draft.path);
    H5Pclose(access);
    H5Pclose(creation);
}

/* Collective. Rank 0's login name, if it is plain ASCII as openPMD demands. */
static aff_status share_author(const aff_ranks *ranks, aff_buffer *author, aff_error *error) {
    const char *name = getenv("USER");
    for (const char *next = name; next && *next; next++)
        if (*next < ' ' || *next > '~')
            name = NULL;
    name = name && *name ? name : "unknown";
    bool is_kept = aff_buffer_append(author, name, strlen(name) + 1);
    AFF_TRY(aff_all_have_room(ranks, is_kept, "a name", error));
    return aff_ranks_broadcast(ranks, author, error);
}

aff_status aff_structure_create(aff_writing *writing, aff_error *error) {
    const aff_ranks *ranks = writing->domain->ranks;
    builder self = {writing, group_properties(H5P_GROUP_CREATE), AFF_OK, error};
    time_t now = (time_t)aff_ranks_max(ranks, (uint64_t)time(NULL));
    aff_buffer author = {0};
    aff_status status = share_author(ranks, &author, error);
    if (status == AFF_OK) {
        make_file(&self, writing);
        status = aff_ranks_agree(ranks, self.status, error);
    }
    if (status == AFF_OK)
        status = aff_draft_settle(&writing->draft, error);
    if (status == AFF_OK) {
        describe_root(&self, author.bytes, now);
        make_header(&self);
        make_tick(&self, &writing->contents);
        status = aff_ranks_agree(ranks, self.status, error);
    }
    H5Pclose(self.group_creation);
    aff_buffer_free(&author);
    return status;
}

aff_status aff_structure_seal(const aff_writing *writing, const uint64_t checksums[2], aff_error *error) {
    builder self = {writing, H5P_DEFAULT, AFF_OK, error};
    hid_t header = H5Gopen2(writing->file, AFF_PATH_HEADER, H5P_DEFAULT);
    put_numbers(&self, header, "table_checksums", AFF_ITEM_U64, 2, checksums);
    H5Gclose(header);
    return aff_ranks_agree(writing->domain->ranks, self.status, error);
}
