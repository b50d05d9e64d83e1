#include "store/writer.h"

#include "domain/listing.h"
#include "domain/workers.h"
#include "store/loader.h"
#include "store/writing.h"

#include <stdlib.h>

/* Deflate may grow data a little, a chunk is first stored as zeros, and each has an entry in an index. */
enum { DEFLATE_GROWTH = 64, CHUNK_OVERHEAD = 128 };

static uint64_t bytes_to_reserve(const aff_writing *writing) {
    uint64_t bytes = aff_contents_bytes(&writing->contents);
    if (!writing->request->compress)
        return bytes;
    uint64_t ranks = (uint64_t)writing->domain->ranks->size;
    for (size_t i = 0; i < writing->contents.columns + writing->contents.meshes; i++) {
        const aff_entry *entry = &writing->contents.entries[i];
        size_t size = entry->dataset.item_size;
        /* A chunk of rows that ranks share is stored again when it grows. */
        if (entry->kind == AFF_ENTRY_COLUMN)
            bytes += ranks * AFF_MIN(writing->rows, AFF_CHUNK_ROWS) * size;
        else
            bytes += writing->blocks.count * CHUNK_OVERHEAD;
    }
    return bytes + bytes / DEFLATE_GROWTH;
}

static aff_status write_attachment(aff_entry *entry, aff_error *error) {
    aff_slab all = aff_slab_of_all(&entry->dataset);
    entry->dataset.checksum = aff_dataset_checksum(&entry->dataset, &all, entry->values);
    return aff_dataset_write(&entry->dataset, &all, H5P_DEFAULT, entry->values, error);
}

/* Collective. The last attachment is the table of the others' checksums. */
static aff_status write_attachments(aff_writing *writing, aff_error *error) {
    const aff_ranks *ranks = writing->domain->ranks;
    const aff_contents *contents = &writing->contents;
    size_t last = contents->count - 1;
    uint64_t *checksums = calloc(contents->count, sizeof *checksums);
    aff_status status = checksums ? AFF_OK : aff_out_of_memory(error, "the checksums");
    for (size_t i = 0; i < last && status == AFF_OK; i++) {
        if (ranks->rank == 0 && contents->entries[i].kind == AFF_ENTRY_ATTACHMENT)
            status = write_attachment(&contents->entries[i], error);
        checksums[i] = contents->entries[i].dataset.checksum;
    }
    status = aff_ranks_agree(ranks, status, error);
    if (status == AFF_OK) {
        aff_entry *table = &contents->entries[last];
        aff_slab all = aff_slab_of_all(&table->dataset);
        aff_ranks_sum(ranks, checksums, last);
        checksums[last] = aff_dataset_checksum(&table->dataset, &all, checksums);
        if (ranks->rank == 0)
            status = aff_dataset_write(&table->dataset, &all, H5P_DEFAULT, checksums, error);
        status = aff_ranks_agree(ranks, status, error);
    }
    if (status == AFF_OK)
        status = aff_structure_seal(writing, &checksums[last - 1], error);
    free(checksums);
    return status;
}

static aff_status write_file(aff_writing *writing, aff_error *error) {
    if (writing->request->compress) {
        writing->transfer = H5Pcreate(H5P_DATASET_XFER);
        H5Pset_dxpl_mpio(writing->transfer, H5FD_MPIO_COLLECTIVE);
    }
    aff_status status = aff_structure_create(writing, error);
    if (status == AFF_OK)
        status = aff_rows_write(writing, error);
    if (status == AFF_OK)
        status = aff_meshes_write(writing, error);
    if (status == AFF_OK)
        status = write_attachments(writing, error);
    aff_contents_free(&writing->contents);
    if (writing->transfer != H5P_DEFAULT)
        H5Pclose(writing->transfer);
    status = aff_hdf5_close(writing->file, status, error);
    return aff_ranks_agree(writing->domain->ranks, status, error);
}

static aff_status read_back(const aff_ranks *ranks, const char *path, aff_error *error) {
    AFF_SCOPED(aff_snapshot_close) aff_snapshot snapshot = {0};
    AFF_TRY(aff_snapshot_open_together(ranks, &snapshot, path, error));
    return aff_snapshot_check_together(ranks, &snapshot, true, error);
}

static aff_status write_and_rename(aff_writing *writing, aff_error *error) {
    const aff_ranks *ranks = writing->domain->ranks;
    const aff_snapshot_request *request = writing->request;
    aff_status status = aff_draft_open(&writing->draft, ranks, request->temporary_path, request->path,
                                       bytes_to_reserve(writing), error);
    if (status == AFF_OK)
        status = write_file(writing, error);
    if (status == AFF_OK)
        status = aff_draft_sync(&writing->draft, error);
    /* MPI-IO may keep quiet about a write that found no room, or about a collective one that failed. */
    if (status == AFF_OK && (!writing->draft.is_reserved || request->compress))
        status = read_back(ranks, request->temporary_path, error);
    return aff_draft_close(&writing->draft, status, error);
}

aff_status aff_snapshot_write(aff_domain *domain, const aff_snapshot_request *request, aff_error *error) {
    AFF_TRY(aff_domain_settle(domain, error));
    aff_hdf5_quiet();
    aff_workers_free_packets(domain);
    aff_writing writing = {.domain = domain,
                           .request = request,
                           .digest = aff_domain_digest(domain),
                           .field_digest = aff_domain_field_digest(domain),
                           .blocks = aff_meshes_cut(domain),
                           .transfer = H5P_DEFAULT};
    aff_status status = aff_rows_count(&writing, error);
    if (status == AFF_OK) {
        status = aff_contents_list(&writing.contents, request, domain->model, writing.rows, error);
        status = aff_ranks_agree(domain->ranks, status, error);
    }
    if (status == AFF_OK)
        status = write_and_rename(&writing, error);
    aff_contents_free(&writing.contents);
    free(writing.tile_rows);
    if (status != AFF_OK)
        return aff_fail(error, AFF_FAILED, "cannot write %s: %s", request->path, aff_error_message(error));
    return AFF_OK;
}
