/* Boxes of a dataset, and the cutting of a shape into them. */
#ifndef AFF_STORE_SLAB_H
#define AFF_STORE_SLAB_H

#include "core/grid.h"

#include <hdf5.h>

typedef struct aff_slab {
    hsize_t start[3], extent[3];
} aff_slab;

/** A shape cut into `count` slabs of extent `step`, or less at the far edges. */
typedef struct aff_slabs {
    hsize_t shape[3], step[3], along[3];
    uint64_t count;
} aff_slabs;

/** Slabs of whole `unit`s and about `limit` items, as contiguous in the file as that allows. */
aff_slabs aff_slabs_make(const hsize_t shape[3], const hsize_t unit[3], uint64_t limit);
aff_slab aff_slabs_at(const aff_slabs *slabs, uint64_t index);
uint64_t aff_slabs_index_of(const aff_slabs *slabs, const hsize_t place[3]);
aff_slab aff_slab_of_box(const aff_box *box);
aff_slab aff_slab_of_rows(uint64_t first, uint64_t count);

static inline uint64_t aff_volume(const hsize_t extent[3]) {
    return extent[0] * extent[1] * extent[2];
}

#endif
