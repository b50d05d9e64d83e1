/*
 * The user's units of length and time, and the regions and ticks that the engine counts in. Without
 * space.size a region is the unit of length, and without run.dt a tick is that of time.
 */
#ifndef AFF_CORE_UNITS_H
#define AFF_CORE_UNITS_H

#include "core/settings.h"

/** Three dimensions have at least two regions along z. */
static inline int aff_space_dimensions(const aff_space *space) {
    return space->regions[2] == 1 ? 2 : 3;
}

static inline bool aff_is_same_box(const aff_space *a, const aff_space *b) {
    const int dimensions = aff_space_dimensions(a);
    return dimensions == aff_space_dimensions(b) && a->size[0] == b->size[0] && a->size[1] == b->size[1] &&
           (dimensions == 2 || a->size[2] == b->size[2]);
}

/** A region's length along an axis. It is 1 in a space that was given no size. */
static inline double aff_spacing(const aff_space *space, int axis) {
    return space->size[axis] > 0 ? space->size[axis] / space->regions[axis] : 1;
}

/** "One region", where a limit has no axis. */
double aff_shortest_spacing(const aff_space *space);
double aff_longest_spacing(const aff_space *space);

/** In two dimensions, its area. */
double aff_region_volume(const aff_space *space);

/** The metres in a unit of length such as "um", and the seconds in one of time such as "min". 1 for any other
 * label. */
double aff_metres_in(const char *label);
double aff_seconds_in(const char *label);

#endif
