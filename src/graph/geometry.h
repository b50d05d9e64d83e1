/* Where the track lies and how long it is, from the afflate.* metadata. Arrays follow the sorted graph. */
#ifndef AFF_GRAPH_GEOMETRY_H
#define AFF_GRAPH_GEOMETRY_H

#include "core/buffer.h"
#include "graph/faults.h"

typedef struct aff_point {
    double at[3];
} aff_point;

typedef struct aff_geometry {
    aff_point *positions;  /* by node; NaN if it is unplaced */
    double *lengths;       /* by section: afflate.length, else the drawn length, else 1 */
    bool *is_measured;     /* by section: false where that 1 stands in */
    double *durations;     /* by section: its length over its afflate.speed, so its ticks at a step of 1 */
    uint64_t *first_point; /* by section, and one more; only a section between placed nodes has points */
    aff_buffer points;     /* of aff_point: each section's start, bends and end */
} aff_geometry;

/**
 * Sorts the graph and reads its metadata. What cannot be read goes to `faults` and counts as absent; with
 * NULL for `faults` it is refused. Free the geometry afterwards, on failure too.
 */
aff_status aff_geometry_read(aff_geometry *geometry, aff_graph *graph, aff_faults *faults, aff_error *error);
void aff_geometry_free(aff_geometry *geometry);

/** Whether afflate.inner marks it as the inside of a junction. */
bool aff_section_is_inner(const aff_graph_section *section);

double aff_point_distance(const aff_point *a, const aff_point *b);

/** The length of the line through a section's points. */
double aff_geometry_drawn_length(const aff_geometry *geometry, size_t section);

static inline const aff_point *aff_geometry_points(const aff_geometry *geometry, size_t section,
                                                   size_t *count) {
    *count = geometry->first_point[section + 1] - geometry->first_point[section];
    return *count ? (const aff_point *)geometry->points.bytes + geometry->first_point[section] : NULL;
}

#endif
