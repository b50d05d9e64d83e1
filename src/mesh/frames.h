/* The times of a field's series of frames. */
#ifndef AFF_MESH_FRAMES_H
#define AFF_MESH_FRAMES_H

#include "formula/formulas.h"

#include <math.h>

/** Where the state at a tick lies in a series, in frames from the first. It does not wrap round. */
static inline double aff_frames_passed(const aff_formula_field *field, double dt, uint64_t tick) {
    /* 3 * 0.1 is at the frame of 0.3. */
    const double passed = (double)tick * (dt / field->frame_time), nearest = rint(passed);
    return fabs(passed - nearest) <= 0x1p-49 * nearest ? nearest : passed;
}

#endif
