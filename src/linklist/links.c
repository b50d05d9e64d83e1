#include "linklist/links.h"

#include "core/buffer.h"
#include "core/error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

size_t aff_links_bytes(uint32_t regions, uint32_t capacity) {
    return (3 * (size_t)regions + 2 * (size_t)capacity) * sizeof(aff_link);
}

void aff_links_rehouse(aff_linklist *list, void *memory, uint32_t capacity, uint32_t items) {
    const aff_linklist old = *list;
    const size_t regions = list->regions;
    list->capacity = capacity;
    list->region_count = memory;
    list->region_begin = (aff_link *)memory + regions;
    list->link_next = list->region_begin + regions;
    list->region_end = list->link_next + capacity;
    list->link_prior = list->region_end + regions;
    if (old.region_count) {
        memcpy(list->region_count, old.region_count, (2 * regions + items) * sizeof(aff_link));
        memcpy(list->region_end, old.region_end, (regions + items) * sizeof(aff_link));
    } else {
        aff_links_clear(list);
    }
}

void aff_links_clear(const aff_linklist *list) {
    for (uint32_t region = 0, regions = list->regions; region < regions; region++) {
        list->region_begin[region] = list->region_end[region] = aff_links_null(list, region);
        list->region_count[region] = 0;
    }
}

aff_status aff_linklist_create(uint32_t regions, uint32_t capacity, aff_linklist **list, aff_error *error) {
    *list = calloc(1, sizeof **list);
    if (!*list)
        return aff_out_of_memory(error, "link-lists");
    (*list)->regions = regions;
    aff_status status = aff_linklist_resize(*list, capacity, error);
    if (status != AFF_OK) {
        aff_linklist_destroy(*list);
        *list = NULL;
    }
    return status;
}

void aff_linklist_destroy(aff_linklist *list) {
    if (list)
        free(list->region_count);
    free(list);
}

aff_status aff_linklist_resize(aff_linklist *list, uint32_t capacity, aff_error *error) {
    if (list->regions > INT32_MAX || capacity > INT32_MAX)
        return aff_fail(error, AFF_BAD_INPUT,
                        "a link-list has at most %" PRId32 " regions, and as many items", INT32_MAX);
    void *old = list->region_count;
    void *memory = malloc(aff_links_bytes(list->regions, capacity) + 1);
    if (!memory)
        return aff_out_of_memory(error, "link-lists");
    aff_links_rehouse(list, memory, capacity, AFF_MIN(capacity, list->capacity));
    free(old);
    return AFF_OK;
}

void aff_linklist_add(aff_linklist *list, uint32_t region, uint32_t item) {
    aff_links_add(list, region, item);
}

void aff_linklist_remove(aff_linklist *list, uint32_t region, uint32_t item) {
    aff_links_remove(list, region, item);
}

uint32_t aff_linklist_count(const aff_linklist *list, uint32_t region) {
    return list->region_count[region];
}

static uint32_t item_or_null(aff_link link) {
    return link >= 0 ? (uint32_t)link : AFF_LINK_NULL;
}

uint32_t aff_linklist_begin(const aff_linklist *list, uint32_t region) {
    return item_or_null(list->region_begin[region]);
}

uint32_t aff_linklist_end(const aff_linklist *list, uint32_t region) {
    return item_or_null(list->region_end[region]);
}

uint32_t aff_linklist_next(const aff_linklist *list, uint32_t item) {
    return item_or_null(list->link_next[item]);
}

uint32_t aff_linklist_prior(const aff_linklist *list, uint32_t item) {
    return item_or_null(list->link_prior[item]);
}
