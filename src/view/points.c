#include "view/points.h"

#include "config/config.h"
#include "pick/pick.h"
#include "sim/idle_keys.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_HALVINGS = 63 };

typedef struct collection {
    aff_points *points;
    const aff_selection *spared; /* or NULL */
    const aff_layout *layout;
    aff_view_quantity diameter; /* with no components if all have the same */
    float common_diameter;
    int dimensions;
    aff_bond_columns bonds; /* none unless they are shown */
    aff_buffer partners;    /* as aff_drawn_bonds_find takes them */
} collection;

/* Headings stay as they began in a model that moves without them. */
static void find_what_points(aff_points *points, const aff_snapshot *snapshot) {
    aff_settings settings = {0};
    aff_error ignored = {0};
    if (aff_config_parse_stored("the snapshot's settings", snapshot->configuration, &settings, &ignored) ==
            AFF_OK &&
        aff_moves_without_headings(&settings)) {
        points->velocity = AFF_MAX(aff_layout_find(&snapshot->layout, "velocity/x"), 0);
        points->has_idle_headings = !points->velocity;
    }
    aff_error_clear(&ignored);
    aff_config_free(&settings);
}

/* Zero for an afflate at rest. */
static void find_direction(const collection *job, const aff_afflate *afflate, float direction[3]) {
    const aff_view_quantity velocity = {job->points->velocity, job->dimensions};
    const float speed = aff_view_quantity_of(velocity, job->layout, afflate);
    for (int axis = 0; axis < job->dimensions && speed > 0 && isfinite(speed); axis++)
        direction[axis] = aff_record_float(job->layout, afflate, velocity.column + axis) / speed;
}

static aff_drawn_point point_of(const collection *job, const aff_afflate *afflate) {
    aff_drawn_point point = {.id = afflate->id, .diameter = job->common_diameter};
    float direction[3] = {0};
    if (job->points->velocity)
        find_direction(job, afflate, direction);
    const float *heading = job->points->velocity ? direction : afflate->heading;
    for (int axis = 0; axis < 3; axis++) {
        point.position[axis] = afflate->position[axis];
        point.heading[axis] = (int8_t)((int)(AFF_HEADING_UNIT * heading[axis] + 128.5F) - 128);
    }
    if (!aff_view_quantity_is_heading(job->points->colour))
        point.value = aff_view_quantity_of(job->points->colour, job->layout, afflate);
    if (job->diameter.components)
        point.diameter = aff_view_quantity_of(job->diameter, job->layout, afflate);
    return point;
}

static bool is_kept(const collection *job, aff_id id) {
    return aff_mix(id) <= UINT64_MAX >> job->points->halvings ||
           (job->spared && aff_selection_has(job->spared, id));
}

static void halve(const collection *job) {
    aff_points *points = job->points;
    points->halvings++;
    size_t kept = 0;
    for (size_t i = 0; i < points->count; i++)
        if (is_kept(job, points->at[i].id))
            points->at[kept++] = points->at[i];
    points->count = kept;
}

static aff_status collect(void *context, const aff_afflate *afflate, aff_error *error) {
    collection *job = context;
    aff_points *points = job->points;
    points->has_polarity |= afflate->pta != 0;
    while (is_kept(job, afflate->id) && points->halvings < MOST_HALVINGS) {
        if (points->count < points->capacity) {
            points->at[points->count++] = point_of(job, afflate);
            break;
        }
        halve(job);
    }
    return points->halvings ? AFF_OK
                            : aff_partners_note(&job->partners, &job->bonds, job->layout, afflate, error);
}

static bool share_a_region(const aff_grid *grid, const aff_drawn_point *a, const aff_drawn_point *b) {
    uint32_t difference = 0;
    for (int axis = 0; axis < 3; axis++)
        difference |= (a->position[axis] ^ b->position[axis]) >> grid->fraction_bits[axis];
    return !difference;
}

/* A region's rows rise by id, so unshuffled, the last population would be painted over all the others. */
static void shuffle_regions(aff_points *points, const aff_grid *grid) {
    for (size_t i = 1, first = 0; i < points->count; i++) {
        aff_drawn_point point = points->at[i];
        if (!share_a_region(grid, &points->at[first], &point))
            first = i;
        size_t other = first + (size_t)((uint64_t)(uint32_t)aff_mix(point.id) * (i - first + 1) >> 32);
        points->at[i] = points->at[other];
        points->at[other] = point;
    }
}

aff_zone aff_zone_of_box(const aff_box *box, const aff_trim *trim, const aff_grid *grid) {
    aff_zone zone = {0};
    for (int axis = 0; axis < 3; axis++) {
        double ends[2];
        aff_trimmed_ends(box, trim, axis, ends);
        zone.has_box |= ends[1] - ends[0] < grid->regions[axis];
        zone.min[axis] = ends[0] * grid->spacing[axis];
        zone.max[axis] = fmin(ends[1] * grid->spacing[axis], grid->size[axis]);
    }
    return zone;
}

aff_status aff_points_update(aff_points *points, aff_snapshot *snapshot, const aff_selection *selection,
                             const aff_view *view, const aff_camera *camera, aff_error *error) {
    size_t most = view->most_afflates;
    collection job = {points,
                      aff_selection_count(selection) <= most / 2 ? selection : NULL,
                      &snapshot->layout,
                      {0},
                      (float)aff_view_diameter(view, &snapshot->grid),
                      snapshot->grid.dimensions,
                      .bonds = view->layers & AFF_LAYER_BONDS ? aff_bond_columns_find(&snapshot->layout)
                                                              : (aff_bond_columns){0}};
    aff_view_quantity colour = {AFF_COLUMN_PTA, 1};
    if (view->colour && aff_points_are_stored(snapshot))
        AFF_TRY(aff_view_quantity_find(snapshot, view->colour, &colour, error));
    if (view->diameter_name && aff_points_are_stored(snapshot))
        AFF_TRY(aff_view_quantity_find(snapshot, view->diameter_name, &job.diameter, error));
    if (aff_view_quantity_is_id(job.diameter, &snapshot->layout))
        return aff_fail(error, AFF_BAD_INPUT, "'%s' holds ids, and a diameter needs a number",
                        view->diameter_name);
    if (points->at && colour.column == points->colour.column &&
        colour.components == points->colour.components && job.bonds.most == points->bonds.most &&
        aff_camera_is_served(camera, &snapshot->grid, &points->box, &points->trim, points->halvings > 0))
        return AFF_OK;
    aff_points_free(points);
    find_what_points(points, snapshot);
    points->colour = colour;
    points->bonds.most = job.bonds.most;
    points->box = aff_camera_surroundings(camera, &snapshot->grid);
    points->trim = camera->trim;
    points->capacity = AFF_MIN(most, snapshot->rows);
    points->at = calloc(points->capacity + 1, sizeof *points->at);
    if (!points->at)
        return aff_out_of_memory(error, "the afflates in view");
    aff_zone zone = aff_zone_of_box(&points->box, &points->trim, &snapshot->grid);
    aff_status status = aff_pick_in_zone(snapshot, &zone, collect, &job, error);
    shuffle_regions(points, &snapshot->grid);
    if (status == AFF_OK && job.bonds.most > 0 && !points->halvings)
        status =
            aff_drawn_bonds_find(&points->bonds, points->at, points->count, &job.partners, snapshot, error);
    aff_buffer_free(&job.partners);
    if (status == AFF_OK)
        status = aff_points_mark(points, selection, error);
    if (status != AFF_OK)
        aff_points_free(points);
    return status;
}

aff_status aff_points_mark(aff_points *points, const aff_selection *selection, aff_error *error) {
    points->marked.count = 0;
    size_t searched = aff_selection_count(selection) ? points->count : 0;
    for (size_t i = 0; i < searched; i++)
        if (aff_selection_has(selection, points->at[i].id))
            AFF_TRY(aff_ids_push(&points->marked, i, error));
    return AFF_OK;
}

void aff_points_free(aff_points *points) {
    free(points->at);
    free(points->bonds.reach);
    aff_ids_free(&points->marked);
    *points = (aff_points){0};
}

aff_lens aff_lens_make(const aff_camera *camera, const aff_grid *grid) {
    aff_lens lens = {.size = {camera->plot_width, camera->plot_height}};
    const double scales[3] = {camera->scale, -camera->scale, 1};
    for (int side = 0; side < 3; side++)
        for (int axis = 0; axis < 3; axis++)
            lens.gain[side][axis] = scales[side] * camera->basis[side][axis] * aff_grid_grain(grid, axis);
    aff_camera_to_pixel(camera, (double[3]){0}, lens.offset);
    lens.offset[0] -= camera->left;
    lens.offset[1] -= camera->top;
    return lens;
}
