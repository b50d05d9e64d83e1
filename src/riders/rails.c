#include "riders/rails.h"

#include <stdlib.h>

/* Far below a position's last bit: a shorter part has no direction. */
static const double shortest_rail = 1e-12;

static aff_point in_space(const aff_grid *grid, aff_point point) {
    if (grid->dimensions == 2)
        point.at[2] = 0.5;
    return point;
}

/* Returns the number of rails. An afflate.length is spread evenly over what is drawn. */
static uint32_t lay_section(aff_rail *rails, const aff_point *points, size_t point_count, double length,
                            const aff_grid *grid) {
    uint32_t count = 0;
    double drawn = 0;
    for (size_t i = 1; i < point_count; i++) {
        aff_point from = in_space(grid, points[i - 1]), to = in_space(grid, points[i]);
        double distance = aff_point_distance(&from, &to);
        bool is_point = distance < shortest_rail;
        if (is_point && (count || i + 1 < point_count))
            continue;
        aff_rail *rail = &rails[count++];
        rail->start = drawn;
        for (int axis = 0; axis < 3; axis++) {
            double units = (double)(UINT32_C(1) << grid->fraction_bits[axis]);
            double direction = is_point ? axis == 0 : (to.at[axis] - from.at[axis]) / distance;
            rail->origin[axis] = from.at[axis] * units;
            rail->slope[axis] = direction * units;
            rail->heading[axis] = (float)direction;
        }
        drawn += is_point ? 0 : distance;
    }
    for (aff_rail *rail = rails; rail < rails + count && drawn > 0; rail++)
        rail->start *= length / drawn;
    for (aff_rail *rail = rails; rail < rails + count; rail++)
        for (int axis = 0; axis < 3; axis++)
            rail->slope[axis] *= drawn > 0 ? drawn / length : 0;
    return count;
}

aff_status aff_rails_lay(aff_rails *rails, const aff_graph *graph, const aff_geometry *geometry,
                         const aff_grid *grid, aff_error *error) {
    size_t sections = aff_graph_count(graph, AFF_GRAPH_SECTION);
    *rails = (aff_rails){.sections = calloc(sections + 1, sizeof(aff_railed_section)),
                         .rails = calloc(geometry->first_point[sections] + 1, sizeof(aff_rail))};
    if (!rails->sections || !rails->rails)
        return aff_out_of_memory(error, "the track");
    for (int axis = 0; axis < 3; axis++)
        rails->last_position[axis] = (double)((int64_t)grid->regions[axis] << grid->fraction_bits[axis]) - 1;
    uint32_t laid = 0;
    for (size_t i = 0; i < sections; i++) {
        size_t point_count;
        const aff_point *points = aff_geometry_points(geometry, i, &point_count);
        uint32_t count = lay_section(rails->rails + laid, points, point_count, geometry->durations[i], grid);
        rails->sections[i] = (aff_railed_section){geometry->durations[i], laid, count};
        laid += count;
    }
    return AFF_OK;
}

void aff_rails_free(aff_rails *rails) {
    free(rails->sections);
    free(rails->rails);
}
