/* What the parts of the snapshot writer share. */
#ifndef AFF_STORE_WRITING_H
#define AFF_STORE_WRITING_H

#include "store/dataset.h"
#include "store/draft.h"
#include "store/format.h"
#include "store/request.h"

typedef enum aff_entry_kind { AFF_ENTRY_COLUMN, AFF_ENTRY_MESH, AFF_ENTRY_ATTACHMENT } aff_entry_kind;

/** In place of a field, the meshes of the region index have these. */
enum { AFF_FROM_COUNT = -1, AFF_FROM_FIRST = -2 };

/** A dataset, and where its values come from. Its checksum is this rank's part until the end. */
typedef struct aff_entry {
    aff_dataset dataset;
    aff_entry_kind kind;
    int column;
    int field, component; /* of a mesh */
    const void *values;   /* of an attachment */
} aff_entry;

/** The entries are the columns, then the meshes by field, the attachments, and the two of
 * the checksums. */
typedef struct aff_contents {
    aff_entry *entries;
    size_t count, columns, meshes;
    char *population_names, *checked_names;
} aff_contents;

/** Free it afterwards, on failure too. */
aff_status aff_contents_list(aff_contents *contents, const aff_snapshot_request *request,
                             const aff_model *model, uint64_t rows, aff_error *error);
void aff_contents_free(aff_contents *contents);

/** The size of a file of these contents without compression, or a little more. */
uint64_t aff_contents_bytes(const aff_contents *contents);

typedef struct aff_writing {
    aff_domain *domain;
    const aff_snapshot_request *request;
    uint64_t *tile_rows; /* tile i of this rank has the rows from tile_rows[i] up to tile_rows[i + 1] */
    uint64_t rows, digest, field_digest;
    aff_slabs blocks; /* the meshes are cut into these, each written by one rank */
    aff_contents contents;
    aff_draft draft;
    hid_t file;
    hid_t transfer; /* collective with compression, which HDF5 demands; otherwise each rank writes alone */
} aff_writing;

/** Collective. Sets tile_rows and rows. */
aff_status aff_rows_count(aff_writing *writing, aff_error *error);

/** Collective. */
aff_status aff_rows_write(aff_writing *writing, aff_error *error);

aff_slabs aff_meshes_cut(const aff_domain *domain);

/** Collective. */
aff_status aff_meshes_write(aff_writing *writing, aff_error *error);

/** Collective. Creates the file, with every group, dataset and attribute but the last checksums. */
aff_status aff_structure_create(aff_writing *writing, aff_error *error);

/** Collective. Stores the checksums of the table of checksums. */
aff_status aff_structure_seal(const aff_writing *writing, const uint64_t checksums[2], aff_error *error);

#endif
