/* The afflates in view. If there are too many, it keeps an even share, the same ones in every snapshot. */
#ifndef AFF_VIEW_POINTS_H
#define AFF_VIEW_POINTS_H

#include "pick/zone.h"
#include "selection/ids.h"
#include "view/bonds.h"
#include "view/quantity.h"
#include "view/view.h"

#include <afflate/selection.h>

/** Start with {0}. */
typedef struct aff_points {
    aff_drawn_point *at; /* region by region; each line of regions rises along its axis */
    size_t count, capacity;
    aff_box box;
    aff_trim trim;
    aff_view_quantity colour;
    int halvings;           /* one in 2^halvings is kept */
    bool has_polarity;      /* some pta is not 0 */
    bool has_idle_headings; /* the model takes no notice of them, and has no velocity to stand in */
    int velocity;           /* the first column of one that does stand in, or 0 */
    aff_drawn_bonds bonds;
    aff_ids marked; /* the indices of the selected ones */
} aff_points;

/** True of a snapshot that stores afflates, even if none are left. A graph file has no columns. */
static inline bool aff_points_are_stored(const aff_snapshot *snapshot) {
    return snapshot->layout.count && snapshot->afflates != AFF_STORE_NONE;
}

/** Loads the afflates for the camera, unless they serve already. Selected ones are spared from thinning. */
aff_status aff_points_update(aff_points *points, aff_snapshot *snapshot, const aff_selection *selection,
                             const aff_view *view, const aff_camera *camera, aff_error *error);

/** The part of space that a box of regions is. */
aff_zone aff_zone_of_box(const aff_box *box, const aff_trim *trim, const aff_grid *grid);

/** Call it after the selection changes. */
aff_status aff_points_mark(aff_points *points, const aff_selection *selection, aff_error *error);

/** Leaves it as {0}. */
void aff_points_free(aff_points *points);

/** The camera's map from fixed-point positions to pixels of the plot, for loops over many points. */
typedef struct aff_lens {
    double gain[3][3], offset[2], size[2];
} aff_lens;

aff_lens aff_lens_make(const aff_camera *camera, const aff_grid *grid);

static inline double aff_lens_gain(const aff_lens *lens, int side, const uint32_t position[3]) {
    const double *gain = lens->gain[side];
    return gain[0] * position[0] + gain[1] * position[1] + gain[2] * position[2];
}

/** A length, rising toward the viewer. */
static inline double aff_lens_depth(const aff_lens *lens, const aff_drawn_point *point) {
    return aff_lens_gain(lens, AFF_DEPTH, point->position);
}

/** Returns whether the point is on the plot. */
static inline bool aff_lens_apply(const aff_lens *lens, const aff_drawn_point *point, double pixel[2]) {
    for (int side = AFF_ACROSS; side <= AFF_UP; side++)
        pixel[side] = lens->offset[side] + aff_lens_gain(lens, side, point->position);
    return pixel[0] >= 0 && pixel[1] >= 0 && pixel[0] <= lens->size[0] && pixel[1] <= lens->size[1];
}

#endif
