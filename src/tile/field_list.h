/* A summed field's values on a thinly filled tile: only those of the regions that hold afflates. */
#ifndef AFF_TILE_FIELD_LIST_H
#define AFF_TILE_FIELD_LIST_H

#include "tile/tile.h"

/** Each region's components follow the whole capacity. A whole vector may be read from any entry on. */
typedef struct aff_field_list {
    uint32_t count, capacity;
    uint32_t regions[]; /* rising */
} aff_field_list;

/* So that a list's integer sums fit 32 bits. */
enum { AFF_MOST_LISTED = 2040 };

/** Whether a list costs less than values for every region. */
static inline bool aff_field_list_suits(const aff_grid *grid, double afflates) {
    return afflates <= AFF_MIN(grid->tile_regions / 2, AFF_MOST_LISTED);
}

static inline float *aff_field_list_values(const aff_field_list *list) {
    return (float *)(list->regions + list->capacity);
}

/** Gives `values` a list with room for `count` regions, and no `now`. False when memory is short. */
bool aff_field_list_hold(aff_field_values *values, int components, uint32_t count);

/** Writes the listed regions' values into an array by region. */
void aff_field_list_spread(const aff_field_list *list, int components, float *by_region);

#endif
