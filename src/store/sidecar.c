/*
 * XDMF 2, as ParaView's "XDMF Reader" takes it. Every name that goes in is of letters, digits, _ and /, so
 * nothing needs escaping: the folder's name stays out, and a snapshot with any other is passed over.
 */
#include "store/sidecar.h"

#include "core/number.h"
#include "store/reader.h"
#include "store/reading.h"
#include "tile/bond_columns.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "snapshot_"
#define DIGITS "0123456789"

enum { MESHES, AFFLATES, GRID_KINDS };

/** One file's grids, and how to tell that it has been replaced. */
typedef struct known {
    uint64_t tick;
    ino_t inode;
    struct timespec changed;
    char *grids[GRID_KINDS];
} known;

/* Leaves the list of dimensions open. */
static void start_item(FILE *xml, const aff_dataset *dataset) {
    fputs("<DataItem Dimensions=\"", xml);
    for (int axis = 3 - dataset->rank; axis < 3; axis++)
        fprintf(xml, "%" PRIu64 "%s", (uint64_t)dataset->shape[axis], axis < 2 ? " " : "");
}

static void put_item(FILE *xml, const char *name, const aff_dataset *dataset) {
    bool is_float = dataset->item == AFF_ITEM_F32 || dataset->item == AFF_ITEM_F64;
    /* The reader clamps 64-bit UInt. */
    const char *type = is_float                  ? "Float"
                       : dataset->item_size == 8 ? "Int"
                       : dataset->item_size == 4 ? "UInt"
                                                 : "UChar";
    start_item(xml, dataset);
    fprintf(xml, "\" NumberType=\"%s\" Precision=\"%zu\" Format=\"HDF\">snapshots/%s:%s</DataItem>\n", type,
            dataset->item_size, name, dataset->path);
}

/* How many datasets from the first are the x, y and perhaps z of one record. 0 if it is not a vector's. */
static size_t count_axes(const aff_dataset *const *datasets, size_t count) {
    const size_t length = strlen(datasets[0]->path) - 1;
    size_t axes = 0;
    while (axes < AFF_MIN(count, 3) && datasets[0]->path[length - 1] == '/' &&
           strncmp(datasets[axes]->path, datasets[0]->path, length) == 0 &&
           datasets[axes]->path[length] == "xyz"[axes] && !datasets[axes]->path[length + 1])
        axes++;
    return axes > 1 ? axes : 0;
}

/* The reader's vectors have three components, so one with only x and y gets a z of 0. */
static void put_attributes(FILE *xml, const char *name, const aff_dataset *const *datasets, size_t count,
                           const char *centre) {
    for (size_t i = 0, axes; i < count; i += AFF_MAX(axes, 1)) {
        axes = count_axes(datasets + i, count - i);
        const char *path = datasets[i]->path;
        size_t length = strlen(path) - (axes ? strlen("/x") : 0);
        const char *record = (const char *)memrchr(path, '/', length) + 1;
        if (strncmp(record, "position/", strlen("position/")) == 0 || aff_after(path, AFF_PATH_REMAINDERS))
            continue;
        fprintf(xml, "<Attribute Name=\"%.*s\" AttributeType=\"%s\" Center=\"%s\">\n",
                (int)(path + length - record), record, axes ? "Vector" : "Scalar", centre);
        if (axes) {
            start_item(xml, datasets[i]);
            fprintf(xml, " 3\" ItemType=\"Function\" Function=\"JOIN($0, $1, %s)\">\n",
                    axes == 3 ? "$2" : "0 * $0");
        }
        for (size_t part = 0; part < AFF_MAX(axes, 1); part++)
            put_item(xml, name, datasets[i + part]);
        fputs(axes ? "</DataItem>\n</Attribute>\n" : "</Attribute>\n", xml);
    }
}

static void put_meshes(FILE *xml, const char *name, const aff_snapshot *snapshot) {
    const uint32_t *regions = snapshot->space.regions;
    const double *spacing = snapshot->grid.spacing;
    fprintf(xml,
            "<Topology TopologyType=\"3DCoRectMesh\" Dimensions=\"%u %u %u\"/>\n"
            "<Geometry GeometryType=\"ORIGIN_DXDYDZ\">\n"
            "<DataItem Dimensions=\"3\" Format=\"XML\">0 0 0</DataItem>\n"
            "<DataItem Dimensions=\"3\" Format=\"XML\">%s</DataItem>\n</Geometry>\n",
            regions[2] + 1, regions[1] + 1, regions[0] + 1,
            aff_reals_text((double[]){spacing[2], spacing[1], spacing[0]}, 3, " ").text);
    put_attributes(xml, name, snapshot->file->meshes, snapshot->mesh_count, "Cell");
}

static void put_afflates(FILE *xml, const char *name, const aff_snapshot *snapshot) {
    fprintf(xml,
            "<Topology TopologyType=\"Polyvertex\" NodesPerElement=\"1\" NumberOfElements=\"%" PRIu64 "\"/>\n"
            "<Geometry GeometryType=\"X_Y_Z\">\n",
            snapshot->rows);
    for (int axis = 0; axis < 3; axis++)
        put_item(xml, name, snapshot->file->columns[AFF_COLUMN_POSITION + axis]);
    fputs("</Geometry>\n", xml);
    const aff_bond_columns bonds = aff_bond_columns_find(&snapshot->layout);
    const int after = bonds.first_partner + bonds.most * (1 + bonds.value_count);
    put_attributes(xml, name, snapshot->file->columns, (size_t)bonds.first_partner, "Node");
    put_attributes(xml, name, snapshot->file->columns + after, (size_t)(snapshot->layout.count - after),
                   "Node");
}

static bool has_plain_names(const aff_snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->file->count; i++) {
        const char *path = snapshot->file->datasets[i].path;
        if (strncmp(path, "/data/", strlen("/data/")) == 0 && path[strspn(path, AFF_NAME_CHARACTERS "/")])
            return false;
    }
    return true;
}

/* False when memory is short. A file that cannot be read gets no grids. */
static bool describe(known *file, const char *path) {
    AFF_SCOPED(aff_snapshot_close) aff_snapshot snapshot = {0};
    bool is_sound = aff_snapshot_open(&snapshot, path, NULL) == AFF_OK && has_plain_names(&snapshot);
    for (int kind = 0; is_sound && kind < GRID_KINDS; kind++) {
        if (kind == AFFLATES && snapshot.rows == 0)
            continue;
        aff_text_stream stream;
        FILE *xml = aff_text_open(&stream);
        if (!xml)
            return false;
        fprintf(xml, "<Grid Name=\"%s\" GridType=\"Uniform\">\n<Time Value=\"%s\"/>\n",
                kind == MESHES ? "meshes" : "afflates",
                aff_reals_text(&(double){(double)snapshot.counters.tick * snapshot.units.dt}, 1, "").text);
        (kind == MESHES ? put_meshes : put_afflates)(xml, basename(path), &snapshot);
        fputs("</Grid>\n", xml);
        if (!(file->grids[kind] = aff_text_close(&stream)))
            return false;
    }
    return true;
}

static int by_tick(const void *left, const void *right) {
    const known *a = left;
    const known *b = right;
    return (a->tick > b->tick) - (a->tick < b->tick);
}

static bool is_snapshot_name(const char *name) {
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
        return false;
    size_t digits = strspn(name + strlen(PREFIX), DIGITS);
    return digits > 0 && strcmp(name + strlen(PREFIX) + digits, ".h5") == 0;
}

/* Moves what is known of the file from `before` to `now`, or else opens it. False when memory is short. */
static bool note_file(const aff_buffer *before, aff_buffer *now, const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return true;
    known *file = aff_buffer_extend(now, sizeof *file);
    if (!file)
        return false;
    *file = (known){strtoull(basename(path) + strlen(PREFIX), NULL, 10), facts.st_ino, facts.st_mtim, {NULL}};
    known *old =
        before->size ? bsearch(file, before->bytes, before->size / sizeof *old, sizeof *old, by_tick) : NULL;
    if (!old || old->inode != file->inode || memcmp(&old->changed, &file->changed, sizeof file->changed) != 0)
        return describe(file, path);
    *file = *old;
    *old = (known){.tick = file->tick};
    return true;
}

static aff_status scan(aff_sidecar *sidecar, const char *folder, aff_error *error) {
    DIR *listing = opendir(folder);
    if (!listing && errno != ENOENT)
        return aff_fail(error, AFF_FAILED, "cannot read %s: %s", folder, strerror(errno));
    aff_buffer now = {0};
    bool has_room = true;
    for (const struct dirent *entry; listing && has_room && (entry = readdir(listing));)
        if (is_snapshot_name(entry->d_name)) {
            char *path = aff_format_text("%s/%s", folder, entry->d_name);
            has_room = path && note_file(&sidecar->files, &now, path);
            free(path);
        }
    if (listing)
        closedir(listing);
    if (now.size)
        qsort(now.bytes, now.size / sizeof(known), sizeof(known), by_tick);
    aff_sidecar_free(sidecar);
    sidecar->files = now;
    if (!has_room)
        aff_sidecar_free(sidecar);
    return has_room ? AFF_OK : aff_out_of_memory(error, "snapshots.xmf");
}

static bool has_grids(const aff_sidecar *sidecar, int kind) {
    const known *files = (const known *)sidecar->files.bytes;
    for (size_t i = 0; i < sidecar->files.size / sizeof *files; i++)
        if (files[i].grids[kind])
            return true;
    return false;
}

static void put_document(FILE *xml, const aff_sidecar *sidecar) {
    const known *files = (const known *)sidecar->files.bytes;
    fputs("<?xml version=\"1.0\"?>\n<Xdmf Version=\"2.0\">\n<Domain>\n", xml);
    for (int kind = 0; kind < GRID_KINDS && has_grids(sidecar, kind); kind++) {
        fprintf(xml, "<Grid Name=\"%s\" GridType=\"Collection\" CollectionType=\"Temporal\">\n",
                kind == MESHES ? "meshes" : "afflates");
        for (size_t i = 0; i < sidecar->files.size / sizeof *files; i++)
            if (files[i].grids[kind])
                fputs(files[i].grids[kind], xml);
        fputs("</Grid>\n", xml);
    }
    fputs("</Domain>\n</Xdmf>\n", xml);
}

static aff_status replace(const aff_sidecar *sidecar, const char *path, const char *temporary,
                          aff_error *error) {
    if (!has_grids(sidecar, MESHES))
        return aff_file_remove_through(path, temporary, error);
    FILE *xml = fopen(temporary, "we");
    if (xml)
        put_document(xml, sidecar);
    bool is_whole = xml && fflush(xml) == 0 && !ferror(xml) && fsync(fileno(xml)) == 0;
    is_whole &= xml && fclose(xml) == 0;
    if (is_whole && rename(temporary, path) == 0)
        return AFF_OK;
    aff_error_set(error, AFF_FAILED, "cannot write %s: %s", path, strerror(errno));
    unlink(temporary);
    return AFF_FAILED;
}

static uint64_t size_of(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 ? (uint64_t)facts.st_size : 0;
}

void aff_sidecar_note(aff_sidecar *sidecar, const char *path) {
    sidecar->unlisted_bytes += size_of(path);
}

aff_status aff_sidecar_update(aff_sidecar *sidecar, const char *directory, const char *temporary,
                              aff_error *error) {
    AFF_SCOPED(aff_free_text)
    char *folder = aff_format_text("%s/snapshots", directory),
         *path = aff_format_text("%s/snapshots.xmf", directory);
    if (!folder || !path)
        return aff_out_of_memory(error, "a path");
    AFF_TRY(scan(sidecar, folder, error));
    AFF_TRY(replace(sidecar, path, temporary, error));
    sidecar->bytes = size_of(path);
    return AFF_OK;
}

void aff_sidecar_free(aff_sidecar *sidecar) {
    known *files = (known *)sidecar->files.bytes;
    for (size_t i = 0; i < sidecar->files.size / sizeof *files; i++)
        for (int kind = 0; kind < GRID_KINDS; kind++)
            free(files[i].grids[kind]);
    aff_buffer_free(&sidecar->files);
    *sidecar = (aff_sidecar){0};
}
