#include "domain/retile.h"

#include "domain/borders.h"
#include "domain/create.h"
#include "domain/fields.h"
#include "domain/listing.h"
#include "domain/migrants.h"

/* Afflates move in batches, and each old tile is freed once it is empty, so little more memory is needed. */
enum { BATCH = 1 << 16 };

typedef struct old_tiles {
    aff_tile *tiles;
    size_t count, next;
} old_tiles;

static size_t take_batch(old_tiles *old, char *records, size_t record_size) {
    size_t count = 0;
    while (old->next < old->count && count < BATCH) {
        aff_tile *tile = &old->tiles[old->next];
        if (tile->count > 0)
            aff_tile_read(tile, --tile->count, records + count++ * record_size);
        else
            aff_tile_free(&old->tiles[old->next++]);
    }
    return count;
}

static aff_status move_afflates(aff_domain *domain, old_tiles *old, aff_error *error) {
    char *records = calloc(BATCH, domain->layout.record_size);
    aff_status status =
        aff_ranks_agree(domain->ranks, records ? AFF_OK : aff_out_of_memory(error, "new tiles"), error);
    while (status == AFF_OK && aff_ranks_max(domain->ranks, old->count - old->next) > 0)
        status = aff_domain_insert(domain, records, take_batch(old, records, domain->layout.record_size),
                                   AFF_OK, error);
    free(records);
    return status;
}

aff_status aff_domain_retile(aff_domain *domain, const aff_grid *grid, aff_error *error) {
    AFF_TRY(aff_domain_settle(domain, error));
    aff_fields_forget(domain);
    aff_workers_forget_fields(domain);
    domain->expected = aff_domain_count(domain);
    domain->may_come_sorted = true;
    for (int rank = 0; rank <= domain->ranks->size; rank++) {
        uint64_t *first = &domain->first_tile[rank];
        *first = *first == domain->grid.tile_count
                     ? grid->tile_count
                     : aff_grid_tile_index(grid, aff_grid_tile_box(&domain->grid, *first).origin);
    }
    old_tiles old = {domain->tiles, domain->tile_count, 0};
    domain->grid = *grid;
    domain->tile_count = 0;
    aff_status status = aff_borders_build(domain, aff_domain_make_tiles(domain, error), error);
    if (status == AFF_OK)
        status = move_afflates(domain, &old, error);
    for (size_t i = old.next; i < old.count; i++)
        aff_tile_free(&old.tiles[i]);
    free(old.tiles);
    return status;
}
