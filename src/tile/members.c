/* The part of tile.h that puts afflates into a tile and takes them out. */
#include "tile/slots.h"

static void link_from(const aff_tile *tile, aff_slot first) {
    const aff_grid grid = *tile->grid;
    const aff_linklist links = tile->links;
    const aff_afflates afflates = tile->afflates;
    for (aff_slot slot = first, end = tile->is_unlinked ? first : tile->count; slot < end; slot++)
        aff_links_add(&links,
                      aff_grid_region_at(&grid, afflates.position[0][slot], afflates.position[1][slot],
                                         afflates.position[2][slot]),
                      slot);
}

void aff_tile_relink(aff_tile *tile) {
    tile->is_unlinked = false;
    aff_links_clear(&tile->links);
    link_from(tile, 0);
}

aff_status aff_tile_append_columns(aff_tile *tile, aff_column_source *source, const void *context,
                                   uint32_t count, aff_error *error) {
    const aff_column *columns = tile->layout->columns;
    for (int column = 0; column < AFF_BASE_COLUMNS; column++) {
        const void *values = source(context, &columns[column]);
        if (aff_tile_is_common(tile, column) &&
            (!values ||
             memcmp(values, aff_tile_column(tile, column), count * aff_type_size(columns[column].type)) != 0))
            AFF_TRY(aff_tile_own_column(tile, column, error));
    }
    for (int column = 0; column < tile->layout->count; column++) {
        const size_t size = aff_type_size(columns[column].type);
        char *to = (char *)aff_tile_column(tile, column) + tile->count * size;
        const void *values = source(context, &columns[column]);
        if (!values)
            memset(to, 0, count * size);
        else if (!aff_tile_is_common(tile, column))
            memcpy(to, values, count * size);
    }
    tile->count += count;
    link_from(tile, tile->count - count);
    return AFF_OK;
}

static aff_status own_what_differs(aff_tile *tile, const char *records, size_t count, aff_error *error) {
    const aff_layout *layout = tile->layout;
    /* A common population is the only one. */
    for (int column = AFF_COLUMN_SPEED; column < AFF_COLUMN_POPULATION; column++) {
        if (!aff_tile_is_common(tile, column))
            continue;
        bool differs = false;
        const char *value = records + layout->columns[column].offset;
        for (size_t i = 0; i < count; i++, value += layout->record_size)
            differs |= memcmp(value, layout->common[column], sizeof(float)) != 0;
        if (differs)
            AFF_TRY(aff_tile_own_column(tile, column, error));
    }
    return AFF_OK;
}

static inline aff_status append(aff_tile *tile, const void *records, size_t count, aff_lookahead *ahead,
                                aff_error *error) {
    AFF_TRY(own_what_differs(tile, records, count, error));
    const aff_slots slots = aff_slots_of(tile);
    const size_t record_size = tile->layout->record_size;
    const char *record = records;
    for (size_t slot = tile->count, end = slot + count; slot < end; slot++, record += record_size) {
        if (ahead)
            aff_lookahead_fetch(ahead, 3);
        aff_slots_write(&slots, slot, record);
    }
    tile->count += (uint32_t)count;
    return AFF_OK;
}

aff_status aff_tile_append(aff_tile *tile, const void *records, size_t count, aff_error *error) {
    AFF_TRY(append(tile, records, count, NULL, error));
    link_from(tile, tile->count - (uint32_t)count);
    return AFF_OK;
}

/* So that a few arrivals in many regions wait for memory all at once. */
static void fetch_chain_ends(const aff_tile *tile, const aff_packet *packet) {
    const char *record = (const char *)(packet + 1);
    for (size_t i = 0; i < packet->count; i++, record += tile->layout->record_size) {
        const uint32_t *position = ((const aff_afflate *)record)->position;
        const uint32_t region = aff_grid_region_at(tile->grid, position[0], position[1], position[2]);
        __builtin_prefetch(tile->links.region_end + region);
        __builtin_prefetch(tile->links.region_begin + region);
        __builtin_prefetch(tile->links.region_count + region);
    }
}

aff_status aff_tile_admit(aff_tile *tile, double growth, aff_lookahead *ahead, aff_error *error) {
    const aff_packet *arrivals = tile->arrivals;
    tile->arrivals = NULL;
    uint64_t count = tile->count;
    for (const aff_packet *packet = arrivals; packet; packet = packet->next)
        count += packet->count;
    if (count > tile->capacity)
        AFF_TRY(aff_tile_fit(
            tile, AFF_MAX(count, AFF_MIN((uint64_t)((double)count * growth), AFF_MAX_TILE_AFFLATES)), error));
    const aff_slot first = tile->count;
    const bool are_few = !tile->is_unlinked && !aff_touches_most_lines(&tile->links, count - tile->count);
    for (const aff_packet *packet = arrivals; are_few && packet; packet = packet->next)
        fetch_chain_ends(tile, packet);
    for (const aff_packet *packet = arrivals; packet; packet = packet->next)
        AFF_TRY(append(tile, packet + 1, packet->count, ahead, error));
    link_from(tile, first);
    return AFF_OK;
}

void aff_tile_foresee_admit(const aff_tile *tile, aff_lookahead *ahead) {
    size_t arriving = 0;
    for (const aff_packet *packet = tile->arrivals; packet; packet = packet->next) {
        arriving += packet->count;
        aff_lookahead_add(ahead, packet + 1, packet->count * tile->layout->record_size);
    }
    if (!tile->storage)
        return;
    const aff_linklist *links = &tile->links;
    const bool is_thin = tile->count < links->regions / 2;
    if (is_thin && !tile->is_unlinked) {
        /* Its columns are too short for the processor to foresee their sums. */
        const char *first = (const char *)tile->afflates.heading[0];
        aff_lookahead_add(ahead, first, (size_t)(tile->added - first));
        aff_lookahead_add(ahead, links->link_next, tile->count * sizeof(aff_link));
        aff_lookahead_add(ahead, links->link_prior, tile->count * sizeof(aff_link));
    } else if (!tile->is_unlinked) {
        aff_lookahead_add(ahead, links->region_count,
                          (links->regions * 3 + (size_t)links->capacity) * sizeof(aff_link));
    }
    if (!tile->is_unlinked)
        aff_lookahead_add(ahead, links->link_prior + tile->count, arriving * sizeof(aff_link));
    for (int column = 0; column < tile->layout->count; column++)
        if (!aff_tile_is_common(tile, column))
            aff_lookahead_add(ahead, aff_value_at(tile, column, tile->count),
                              arriving * aff_type_size(tile->layout->columns[column].type));
}

void aff_tile_read(const aff_tile *tile, aff_slot slot, void *record) {
    const aff_slots slots = aff_slots_of(tile);
    aff_slots_read(&slots, slot, record);
}

void aff_tile_remove(aff_tile *tile, aff_slot slot, uint32_t region) {
    aff_tile_remove_all(tile, slot, &(uint8_t){0}, 1, &region);
}

/* From the highest slot down, so that the last afflate is never one that is still to go. */
void aff_tile_remove_all(aff_tile *tile, aff_slot first, const uint8_t *members, size_t count,
                         const uint32_t *regions) {
    const aff_linklist links = tile->links;
    const size_t end = tile->count;
    for (size_t i = tile->is_unlinked ? 0 : count, last = end - 1; i-- > 0; last--) {
        const aff_slot slot = first + members[i];
        aff_links_remove(&links, regions[members[i]], slot);
        if (slot != last)
            aff_links_replace(&links, (aff_slot)last, slot);
    }
    const aff_slots slots = aff_slots_of(tile);
    for (size_t i = count, last = end - 1; i-- > 0; last--)
        aff_slots_copy(&slots, last, first + members[i]);
    tile->count -= (uint32_t)count;
}
