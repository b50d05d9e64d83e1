/* Listing a tile's slots from its chains: in a snapshot's order, which must not depend on their history, or
 * in any. */
#include "tile/tile.h"

/* Up to this length, counting the lower ids beats sorting: it has no branch to mispredict. */
enum { SHORT_CHAIN = 24, DIGITS = 256 };

typedef struct keyed_slot {
    aff_id id;
    aff_slot slot;
} keyed_slot;

static void rank_by_counting(const keyed_slot *chain, uint32_t count, aff_slot *slots) {
    for (uint32_t i = 0; i < count; i++) {
        uint32_t lower = 0;
        for (uint32_t j = 0; j < count; j++)
            lower += chain[j].id < chain[i].id;
        slots[lower] = chain[i].slot;
    }
}

/* A radix sort from the highest bit in which the ids differ. It uses `spare`, of the same length. */
static void sort_chain(keyed_slot *chain, keyed_slot *spare, uint32_t count,
                       aff_slot *slots) { // NOLINT(misc-no-recursion)
    aff_id differing = 0;
    for (uint32_t i = 1; i < count; i++)
        differing |= chain[i].id ^ chain[0].id;
    /* Ids repeat only in a damaged file, but then too every slot must be listed. */
    for (uint32_t i = 0; i < count; i++)
        slots[i] = chain[i].slot;
    if (!differing)
        return;
    if (count <= SHORT_CHAIN) {
        rank_by_counting(chain, count, slots);
        return;
    }
    int bits = AFF_MIN(30 - __builtin_clz(count), 8);
    int shift = AFF_MAX(64 - __builtin_clzll(differing) - bits, 0);
    uint32_t mask = (1U << bits) - 1;
    uint32_t ends[DIGITS + 1] = {0};
    for (uint32_t i = 0; i < count; i++)
        ends[((chain[i].id >> shift) & mask) + 1]++;
    for (uint32_t digit = 1; digit <= mask; digit++)
        ends[digit] += ends[digit - 1];
    for (uint32_t i = 0; i < count; i++)
        spare[ends[(chain[i].id >> shift) & mask]++] = chain[i];
    for (uint32_t digit = 0, start = 0; digit <= mask; start = ends[digit++])
        sort_chain(spare + start, chain + start, ends[digit] - start, slots + start);
}

aff_status aff_tile_row_order(const aff_tile *tile, aff_slot *slots, aff_buffer *scratch, aff_error *error) {
    const aff_linklist *links = &tile->links;
    if (tile->count == 0)
        return AFF_OK;
    size_t longest = 0;
    for (uint32_t region = 0; region < links->regions; region++)
        longest = AFF_MAX(longest, links->region_count[region]);
    keyed_slot *chain =
        aff_buffer_scratch(scratch, 2 * longest * sizeof *chain + links->regions * sizeof(uint32_t));
    if (!chain)
        return aff_out_of_memory(error, "sorting afflates");
    uint32_t *order = (uint32_t *)(chain + 2 * longest);
    uint32_t regions = aff_grid_morton_order(tile->grid, &tile->box, order);
    aff_prefetch(links->link_next, tile->count * sizeof(uint32_t));
    aff_prefetch(tile->afflates.id, tile->count * sizeof(aff_id));
    for (uint32_t i = 0; i < regions; i++) {
        uint32_t count = 0;
        for (aff_link slot = links->region_begin[order[i]]; slot >= 0; slot = links->link_next[slot])
            chain[count++] = (keyed_slot){tile->afflates.id[slot], slot};
        sort_chain(chain, chain + longest, count, slots);
        slots += count;
    }
    return AFF_OK;
}

/* The list is its own queue: each slot in it adds the next of its chain. So all chains are walked together,
 * and no link is waited for and no end mispredicted. */
bool aff_tile_list_box(const aff_tile *tile, const aff_box *box, aff_buffer *slots) {
    const aff_linklist links = tile->links;
    const size_t before = slots->size;
    aff_link *const list = aff_buffer_extend(slots, ((size_t)tile->count + 1) * sizeof *list);
    if (!list)
        return false;
    size_t count = 0;
    for (uint32_t z = 0; tile->count > 0 && z < box->extent[2]; z++)
        for (uint32_t y = 0; y < box->extent[1]; y++) {
            const aff_link *begins =
                links.region_begin +
                aff_grid_local_region(tile->grid, box->origin[0], box->origin[1] + y, box->origin[2] + z);
            for (uint32_t x = 0, width = box->extent[0]; x < width; x++) {
                list[count] = begins[x];
                count += begins[x] >= 0;
            }
        }
    for (size_t i = 0; i < count; i++) {
        const aff_link next = links.link_next[list[i]];
        list[count] = next;
        count += next >= 0;
    }
    slots->size = before + count * sizeof *list;
    return true;
}
