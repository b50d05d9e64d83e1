#include "store/slab.h"

#include "core/buffer.h"

aff_slabs aff_slabs_make(const hsize_t shape[3], const hsize_t unit[3], uint64_t limit) {
    aff_slabs slabs = {.count = 1};
    for (int axis = 0; axis < 3; axis++) {
        slabs.shape[axis] = shape[axis];
        slabs.step[axis] = AFF_MAX(AFF_MIN(unit[axis], shape[axis]), 1);
    }
    for (int axis = 2; axis >= 0; axis--) {
        uint64_t units = AFF_MAX(limit / aff_volume(slabs.step), 1);
        slabs.step[axis] = AFF_MAX(AFF_MIN(slabs.step[axis] * units, shape[axis]), 1);
        slabs.along[axis] = (shape[axis] + slabs.step[axis] - 1) / slabs.step[axis];
        slabs.count *= slabs.along[axis];
    }
    return slabs;
}

aff_slab aff_slabs_at(const aff_slabs *slabs, uint64_t index) {
    aff_slab slab;
    for (int axis = 2; axis >= 0; axis--) {
        slab.start[axis] = index % slabs->along[axis] * slabs->step[axis];
        slab.extent[axis] = AFF_MIN(slabs->step[axis], slabs->shape[axis] - slab.start[axis]);
        index /= slabs->along[axis];
    }
    return slab;
}

uint64_t aff_slabs_index_of(const aff_slabs *slabs, const hsize_t place[3]) {
    uint64_t index = 0;
    for (int axis = 0; axis < 3; axis++)
        index = index * slabs->along[axis] + place[axis] / slabs->step[axis];
    return index;
}

aff_slab aff_slab_of_box(const aff_box *box) {
    return (aff_slab){{box->origin[2], box->origin[1], box->origin[0]},
                      {box->extent[2], box->extent[1], box->extent[0]}};
}

aff_slab aff_slab_of_rows(uint64_t first, uint64_t count) {
    return (aff_slab){{0, 0, first}, {1, 1, count}};
}
