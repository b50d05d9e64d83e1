/*
 * The track laid in a run's space: from a section and a distance along it to a position and a heading.
 * Distances are divided by the section's afflate.speed, so that a rider adds the same step on any section.
 */
#ifndef AFF_RIDERS_RAILS_H
#define AFF_RIDERS_RAILS_H

#include "core/grid.h"
#include "graph/geometry.h"

/** A straight part of a section. Positions are in the grid's fixed-point units. */
typedef struct aff_rail {
    double start; /* distance along the section */
    double origin[3], slope[3];
    float heading[3];
} aff_rail;

typedef struct aff_railed_section {
    double length;
    uint32_t first_rail, rail_count; /* a section that is not linked has none */
} aff_railed_section;

typedef struct aff_rails {
    aff_railed_section *sections;
    aff_rail *rails;
    double last_position[3];
} aff_rails;

/** The track has passed aff_track_require. Free the rails afterwards, on failure too. */
aff_status aff_rails_lay(aff_rails *rails, const aff_graph *graph, const aff_geometry *geometry,
                         const aff_grid *grid, aff_error *error);
void aff_rails_free(aff_rails *rails);

/** Where a rider is that has come `progress` along a way (see graph/network.h). */
static inline void aff_rails_locate(const aff_rails *rails, uint32_t way, double progress,
                                    uint32_t position[3], float heading[3]) {
    const aff_railed_section *section = &rails->sections[way / 2];
    /* Arithmetic, since a branch on the direction would be mispredicted on two-way track. */
    static const double origins[2] = {0, 1}, signs[2] = {1, -1};
    double along = origins[way & 1] * section->length + signs[way & 1] * progress;
    float sign = (float)signs[way & 1];
    const aff_rail *rail = rails->rails + section->first_rail;
    for (uint32_t count = section->rail_count; count > 1; count -= count / 2)
        rail += rail[count / 2].start <= along ? count / 2 : 0;
    for (int axis = 0; axis < 3; axis++) {
        double fixed = rail->origin[axis] + rail->slope[axis] * (along - rail->start) + 0.5;
        position[axis] = (uint32_t)(int64_t)AFF_MIN(fixed, rails->last_position[axis]);
        heading[axis] = sign * rail->heading[axis] + 0.0F; /* never -0 */
    }
}

#endif
