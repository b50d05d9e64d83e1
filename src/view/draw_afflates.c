/*
 * Afflates as dots, blended from the farthest to the nearest: a crowd then looks solid, and hides what is
 * behind it. The more there are, the finer and fainter each one is.
 */
#include "view/brush.h"
#include "view/inks.h"

#include <math.h>
#include <stdlib.h>

#define LARGEST_RADIUS 4.0 /* in the camera's units */
#define RIDER_RADIUS 1.2
#define COVERAGE 1.2 /* the share of the plot that evenly spread dots would ink, overlaps included */
#define HAZE 0.45    /* how far the most distant afflates fade toward white */
#define SMALLEST_RIMMED_RADIUS 2.5F /* pixels */
#define SMALLEST_HEADED_RADIUS 5.0F
#define BOND_WIDTH 0.4F      /* of a dot's width */
#define HEADING_RADII 3.5    /* the length of a dot's heading */
#define HEADING_SPACING 16.0 /* the least mean distance between dots that show their headings unasked */
enum { MOST_RINGS = 300, MOST_SORTED = 50000, FEW_POINTS = 8, REGION_BITS = 16 };

typedef struct painter {
    aff_brush brush;
    aff_lens lens;
    const aff_scene *scene;
    float radius;      /* of a dot */
    float haze, clear; /* the fade for each length of depth, and the depth that has none */
    bool is_plain;     /* dots alone, with no heading or true size */
    aff_inks inks;
} painter;

static double radius_for(const aff_canvas *canvas, size_t dots) {
    const aff_camera *camera = canvas->camera;
    const aff_scene *scene = canvas->scene;
    double area = COVERAGE * aff_camera_filled_pixels(camera) / (double)AFF_MAX(dots, 1);
    double largest = LARGEST_RADIUS;
    /* Riders of full size would hide the colour of their track. */
    if (aff_scene_shows(scene, AFF_LAYER_GRAPH) && scene->graph.most_riders)
        largest = fmin(largest, RIDER_RADIUS * sqrt(scene->view.zoom));
    return scene->view.dot * fmin(sqrt(area / M_PI), largest * camera->unit);
}

static enum aff_headings wish_for_headings(const aff_scene *scene) {
    const enum aff_headings wish = scene->view.headings;
    return wish == AFF_HEADINGS_CLOSE_UP && scene->points.has_idle_headings ? AFF_HEADINGS_NEVER : wish;
}

static void paint_heading(const painter *self, const aff_drawn_point *point, const double pixel[2],
                          double length, float half_width, aff_colour colour) {
    const double(*basis)[3] = self->scene->camera.basis;
    double along[2] = {0};
    for (int axis = 0; axis < 3; axis++) {
        along[0] += length / AFF_HEADING_UNIT * basis[AFF_ACROSS][axis] * point->heading[axis];
        along[1] -= length / AFF_HEADING_UNIT * basis[AFF_UP][axis] * point->heading[axis];
    }
    aff_brush_line(&self->brush, pixel, along, half_width, colour);
}

/* At its true size, with a rim that sets it off from its neighbours, and its heading as a radius. */
static void paint_body(const painter *self, const aff_drawn_point *point, const double pixel[2],
                       bool is_on_plot, aff_colour colour) {
    float radius = point->diameter * (float)self->scene->camera.scale / 2;
    if (!(radius > 0 && isfinite(radius)))
        return;
    if (radius < SMALLEST_RIMMED_RADIUS) {
        if (is_on_plot)
            aff_brush_dot(&self->brush, pixel, radius, colour, (uint8_t)point->id);
        return;
    }
    float line = fminf(radius / 6, 1.2F * (float)self->scene->camera.unit);
    aff_brush_disc(&self->brush, pixel, radius, aff_colour_mix(colour, aff_ink, 0.5F));
    aff_brush_disc(&self->brush, pixel, radius - line, colour);
    enum aff_headings wish = wish_for_headings(self->scene);
    if (wish == AFF_HEADINGS_ALWAYS || (wish == AFF_HEADINGS_CLOSE_UP && radius >= SMALLEST_HEADED_RADIUS))
        paint_heading(self, point, pixel, radius - 2 * line, 0.7F * line, aff_paper);
}

static void paint_in_detail(const painter *self, const aff_drawn_point *point, const double pixel[2],
                            bool is_on_plot, aff_colour colour) {
    if (self->scene->view.has_true_size) {
        paint_body(self, point, pixel, is_on_plot, colour);
    } else if (is_on_plot) {
        paint_heading(self, point, pixel, HEADING_RADII * self->radius, self->radius / 5,
                      aff_colour_mix(colour, aff_ink, 0.3F));
        aff_brush_dot(&self->brush, pixel, self->radius, colour, (uint8_t)point->id);
    }
}

/* With their points, so that near afflates cover far bonds. */
static void paint_bonds(const painter *self, const aff_drawn_point *point, const double pixel[2],
                        aff_colour colour) {
    const aff_points *points = &self->scene->points;
    float(*reach)[3] = points->bonds.reach + (point - points->at) * points->bonds.most;
    for (int bond = 0; bond < points->bonds.most; bond++) {
        double along[2] = {0};
        for (int axis = 0; axis < 3; axis++)
            for (int side = AFF_ACROSS; side <= AFF_UP; side++)
                along[side] += self->lens.gain[side][axis] * reach[bond][axis];
        if (!isnan(along[0]))
            aff_brush_line(&self->brush, pixel, along, BOND_WIDTH * self->radius,
                           aff_colour_mix(colour, aff_ink, 0.4F));
    }
}

static void paint_run(const painter *self, const aff_drawn_point *point, size_t count, ptrdiff_t stride) {
    const bool has_bonds = self->scene->points.bonds.count > 0, has_bodies = self->scene->view.has_true_size;
    for (size_t i = 0; i < count; i++) {
        const aff_drawn_point *next = point + (ptrdiff_t)i * stride;
        double pixel[2];
        bool is_on_plot = aff_lens_apply(&self->lens, next, pixel);
        if (!is_on_plot && self->is_plain && !has_bonds)
            continue;
        float fade = self->haze * (self->clear - (float)aff_lens_depth(&self->lens, next));
        aff_colour colour = aff_colour_mix(aff_inks_colour(&self->inks, next), aff_paper, fade);
        if (has_bonds && !has_bodies)
            paint_bonds(self, next, pixel, colour);
        if (!self->is_plain)
            paint_in_detail(self, next, pixel, is_on_plot, colour);
        else if (is_on_plot)
            aff_brush_dot(&self->brush, pixel, self->radius, colour, (uint8_t)next->id);
        /* Bodies that touch would hide them. */
        if (has_bonds && has_bodies)
            paint_bonds(self, next, pixel, colour);
    }
}

/*
 * The points lie along the Morton curve, so each bit of their regions, from the highest, cuts a stretch of
 * them in two at a plane. Taking the far side of each plane first needs no sort, whichever way the camera
 * looks.
 */
static void paint_halves(const painter *self, const aff_drawn_point *points, size_t count, int bit) {
    if (count <= FEW_POINTS || bit < 0) {
        paint_run(self, points, count, 1);
        return;
    }
    int axis = bit % 3;
    uint64_t mask = UINT64_C(1) << (bit / 3 + self->scene->snapshot.grid.fraction_bits[axis]);
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (points[middle].position[axis] & mask)
            high = middle;
        else
            low = middle + 1;
    }
    bool is_low_far = self->scene->camera.basis[AFF_DEPTH][axis] >= 0;
    if (is_low_far)
        paint_halves(self, points, low, bit - 1);
    paint_halves(self, points + low, count - low, bit - 1);
    if (!is_low_far)
        paint_halves(self, points, low, bit - 1);
}

static int compare_depths(const void *left, const void *right, void *lens) {
    double a = aff_lens_depth(lens, *(const aff_drawn_point *const *)left);
    double b = aff_lens_depth(lens, *(const aff_drawn_point *const *)right);
    return (a > b) - (a < b);
}

/* Large dots show up any fault of order within a region. Returns false when memory is short. */
static bool paint_sorted(painter *self) {
    const aff_points *points = &self->scene->points;
    const void **order = calloc(points->count + 1, sizeof *order);
    if (!order)
        return false;
    for (size_t i = 0; i < points->count; i++)
        order[i] = &points->at[i];
    qsort_r(order, points->count, sizeof *order, compare_depths, &self->lens);
    for (size_t i = 0; i < points->count; i++)
        paint_run(self, order[i], 1, 1);
    free(order);
    return true;
}

static void paint_all(painter *self, aff_canvas *canvas) {
    const aff_camera *camera = canvas->camera;
    const aff_points *points = &self->scene->points;
    bool is_deep = self->scene->snapshot.grid.dimensions == 3;
    if (!points->count)
        return;
    if (is_deep &&
        (camera->is_turned || self->scene->view.has_true_size || self->scene->snapshot.units.has_size) &&
        points->count <= MOST_SORTED)
        canvas->lacks_memory |= !paint_sorted(self);
    else if (camera->is_turned)
        paint_halves(self, points->at, points->count, 3 * REGION_BITS - 1);
    else if (camera->basis[AFF_DEPTH][camera->axes[AFF_DEPTH]] < 0)
        paint_run(self, points->at + points->count - 1, points->count, -1);
    else
        paint_run(self, points->at, points->count, 1);
}

static void set_haze(painter *self) {
    const aff_points *points = &self->scene->points;
    const aff_camera *camera = &self->scene->camera;
    const double *toward = camera->basis[AFF_DEPTH];
    double nearest = 0;
    double thickness = 0;
    for (int axis = 0; axis < 3; axis++) {
        double ends[2];
        aff_trimmed_ends(&points->box, &points->trim, axis, ends);
        nearest += toward[axis] * ends[toward[axis] > 0] * camera->spacing[axis];
        thickness += fabs(toward[axis]) * (ends[1] - ends[0]) * camera->spacing[axis];
    }
    self->clear = (float)nearest;
    self->haze = thickness > camera->spacing[camera->axes[AFF_DEPTH]] ? (float)(HAZE / thickness) : 0;
}

static bool shows_headings(const aff_canvas *canvas, size_t visible) {
    const aff_view *view = &canvas->scene->view;
    double spacing = sqrt(aff_camera_filled_pixels(canvas->camera) / (double)AFF_MAX(visible, 1));
    return view->headings == AFF_HEADINGS_ALWAYS ||
           (wish_for_headings(canvas->scene) == AFF_HEADINGS_CLOSE_UP && view->zoom > 1 &&
            spacing >= HEADING_SPACING * canvas->camera->unit);
}

void aff_draw_afflates(aff_canvas *canvas) {
    const aff_scene *scene = canvas->scene;
    size_t visible = canvas->visible;
    painter self = {.lens = aff_lens_make(canvas->camera, &scene->snapshot.grid),
                    .scene = scene,
                    .radius = (float)radius_for(canvas, visible),
                    .is_plain = !scene->view.has_true_size && !shows_headings(canvas, visible)};
    aff_inks_mix(&self.inks, canvas);
    aff_canvas_note(canvas, "%s afflate%s", aff_digits_of(visible).text, visible == 1 ? "" : "s");
    if (scene->points.halvings)
        aff_canvas_note(canvas, "a sample of 1 in %s%s",
                        aff_digits_of(UINT64_C(1) << scene->points.halvings).text,
                        scene->points.bonds.most ? ", without bonds" : "");
    if (scene->view.has_true_size && scene->view.diameter_name)
        aff_canvas_note(canvas, "diameter: %s", scene->view.diameter_name);
    else if (scene->view.has_true_size)
        aff_canvas_note(canvas, "diameter %g%s", aff_view_diameter(&scene->view, &scene->snapshot.grid),
                        aff_after_number(scene->snapshot.units.length).text);
    set_haze(&self);
    self.brush = aff_brush_take(canvas);
    paint_all(&self, canvas);
    aff_brush_put_down(canvas);
}

static void ring(const aff_canvas *canvas, const double pixel[2]) {
    const aff_camera *camera = canvas->camera;
    cairo_arc(canvas->pen, camera->left + pixel[0], camera->top + pixel[1], 8 * camera->unit, 0, 2 * M_PI);
    aff_canvas_colour(canvas, aff_ink, 1);
    cairo_set_line_width(canvas->pen, 5 * camera->unit);
    cairo_stroke_preserve(canvas->pen);
    aff_canvas_colour(canvas, aff_highlight, 1);
    cairo_set_line_width(canvas->pen, 3 * camera->unit);
    cairo_stroke(canvas->pen);
}

/* A few get rings, which leave their own colours in sight. Many are painted over. */
void aff_draw_highlights(aff_canvas *canvas) {
    const aff_points *points = &canvas->scene->points;
    size_t selected = aff_selection_count(&canvas->scene->chosen.selection);
    if (selected)
        aff_canvas_note(canvas, "%s selected, in gold", aff_digits_of(selected).text);
    aff_lens lens = aff_lens_make(canvas->camera, &canvas->scene->snapshot.grid);
    aff_brush with = {0};
    float radius = fmaxf((float)radius_for(canvas, 100 * points->marked.count), 2 * AFF_FINEST_RADIUS);
    bool are_many = points->marked.count > MOST_RINGS;
    if (are_many)
        with = aff_brush_take(canvas);
    for (size_t i = 0; i < points->marked.count; i++) {
        double pixel[2];
        if (!aff_lens_apply(&lens, &points->at[points->marked.at[i]], pixel))
            continue;
        if (are_many)
            aff_brush_disc(&with, pixel, radius, aff_highlight);
        else
            ring(canvas, pixel);
    }
    if (are_many)
        aff_brush_put_down(canvas);
}
