/*
 * The inside of a link-list, for the engine, which embeds one in each tile and inlines its operations.
 *
 * Null, BOF and EOF are negative, and say which region they belong to: region_begin lies just before
 * link_next, and region_end just before link_prior, so that link_next[BOF] is the region's begin and
 * link_prior[EOF] its end. Adding and removing then have no special case at a chain's ends, where a branch
 * would be mispredicted.
 */
#ifndef AFF_LINKLIST_LINKS_H
#define AFF_LINKLIST_LINKS_H

#include <afflate/linklist.h>
#include <stddef.h>

typedef int32_t aff_link; /* an item if 0 or more */

struct aff_linklist {
    aff_link *region_begin, *region_end;
    aff_link *link_prior, *link_next;
    uint32_t *region_count;
    uint32_t regions, capacity;
};

size_t aff_links_bytes(uint32_t regions, uint32_t capacity);

/**
 * Moves the arrays into `memory`, of aff_links_bytes, with the links of the first `items` items. A list that
 * has only its `regions` set gets empty chains.
 */
void aff_links_rehouse(aff_linklist *list, void *memory, uint32_t capacity, uint32_t items);

void aff_links_clear(const aff_linklist *list);

static inline aff_link aff_links_null(const aff_linklist *list, uint32_t region) {
    return (aff_link)region - (aff_link)list->regions;
}

static inline void aff_links_add(const aff_linklist *list, uint32_t region, uint32_t item) {
    aff_link eof = aff_links_null(list, region);
    aff_link last = list->link_prior[eof];
    list->link_next[last] = (aff_link)item;
    list->link_prior[item] = last;
    list->link_next[item] = eof;
    list->link_prior[eof] = (aff_link)item;
    list->region_count[region]++;
}

static inline void aff_links_remove(const aff_linklist *list, uint32_t region, uint32_t item) {
    aff_link prior = list->link_prior[item];
    aff_link next = list->link_next[item];
    list->link_next[prior] = next;
    list->link_prior[next] = prior;
    list->region_count[region]--;
}

/** Gives `item`'s place in its chain to `vacant`, which is in no chain. */
static inline void aff_links_replace(const aff_linklist *list, uint32_t item, uint32_t vacant) {
    aff_link prior = list->link_prior[item];
    aff_link next = list->link_next[item];
    list->link_next[prior] = list->link_prior[next] = (aff_link)vacant;
    list->link_prior[vacant] = prior;
    list->link_next[vacant] = next;
}

#endif
