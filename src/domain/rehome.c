#include "domain/rehome.h"

#include "core/huge_pages.h"
#include "domain/migrants.h"
#include "tile/slots.h"

enum { BATCH = 1 << 18 };

static bool is_at_home(const aff_tile *tile, aff_slot slot) {
    bool is_inside = true;
    for (int axis = 0; axis < 3; axis++)
        is_inside &= (tile->afflates.position[axis][slot] >> tile->grid->fraction_bits[axis]) -
                         tile->box.origin[axis] <
                     tile->box.extent[axis];
    return is_inside;
}

static void take_out(const aff_slots *slots, aff_slot slot, aff_buffer *strays) {
    aff_slots_read(slots, slot, strays->bytes + strays->size);
    strays->size += slots->tile->layout->record_size;
}

/* A gap is filled with the last afflate that stays, so there are few copies whether few or most leave. */
static void sift_tile(aff_tile *tile, aff_buffer *strays) {
    const aff_slots slots = aff_slots_of(tile);
    for (aff_slot slot = 0; slot < tile->count; slot++) {
        if (is_at_home(tile, slot))
            continue;
        take_out(&slots, slot, strays);
        while (--tile->count > slot && !is_at_home(tile, tile->count))
            take_out(&slots, tile->count, strays);
        if (tile->count > slot)
            aff_slots_copy(&slots, tile->count, slot);
    }
    aff_tile_relink(tile);
}

aff_status aff_domain_insert_all(aff_domain *domain, const aff_buffer *records, aff_error *error) {
    const size_t size = domain->layout.record_size, count = records->size / size;
    domain->may_come_sorted = false;
    domain->expected = count;
    aff_ranks_sum(domain->ranks, &domain->expected, 1);
    for (size_t done = 0; domain->expected > 0;) {
        const size_t next = AFF_MIN(count - done, BATCH);
        AFF_TRY(aff_domain_insert(domain, next ? records->bytes + done * size : NULL, next, AFF_OK, error));
        done += next;
    }
    return AFF_OK;
}

aff_status aff_domain_rehome(aff_domain *domain, uint64_t *moved, aff_error *error) {
    domain->life.is_held = domain->listing.holds = false;
    /* There is room for all, but only what is used takes memory. */
    const size_t room = (aff_domain_own_count(domain) + 1) * domain->layout.record_size;
    aff_buffer strays = {aff_huge_pages_allocate(room), 0, room};
    aff_status status =
        aff_ranks_agree(domain->ranks, strays.bytes ? AFF_OK : aff_out_of_memory(error, "migrants"), error);
    AFF_FOR_AWAKE (i, domain)
        if (status == AFF_OK)
            sift_tile(&domain->tiles[i], &strays);
    *moved = strays.size / domain->layout.record_size;
    aff_ranks_sum(domain->ranks, moved, 1);
    if (status == AFF_OK)
        status = aff_domain_insert_all(domain, &strays, error);
    aff_buffer_free(&strays);
    return status;
}
