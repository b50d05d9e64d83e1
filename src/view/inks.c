#include "view/inks.h"

#include <math.h>

static void mix_wheel(aff_inks *inks, aff_canvas *canvas) {
    inks->is_wheel = true;
    for (int side = AFF_ACROSS; side <= AFF_UP; side++)
        for (int axis = 0; axis < 3; axis++)
            inks->turn[side][axis] =
                (float)(canvas->camera->basis[side][axis] * AFF_WHEEL_RADIUS / AFF_HEADING_UNIT);
    aff_colour *ink = inks->table;
    for (int up = -AFF_WHEEL_RADIUS; up <= AFF_WHEEL_RADIUS; up++)
        for (int across = -AFF_WHEEL_RADIUS; across <= AFF_WHEEL_RADIUS; across++)
            *ink++ = aff_wheel_colour((double)across / AFF_WHEEL_RADIUS, (double)up / AFF_WHEEL_RADIUS);
    const char *name = canvas->scene->points.velocity ? "velocity" : "heading";
    aff_canvas_add_bar(canvas, (aff_scale){.palette = AFF_PALETTE_WHEEL}, name, "%s", name);
}

static void mix_populations(aff_inks *inks, aff_canvas *canvas) {
    inks->gain = 1;
    for (int i = 0; i < AFF_SHADES; i++)
        inks->table[i] = aff_population_colour(i);
    aff_canvas_add_bar(canvas, (aff_scale){.palette = AFF_PALETTE_POPULATIONS}, "population", "population");
}

static void mix_ids(aff_inks *inks, aff_canvas *canvas) {
    inks->gain = 1;
    inks->table[0] = aff_wheel_colour(0, 0);
    for (int hue = 1; hue <= AFF_ID_HUES; hue++)
        inks->table[hue] =
            aff_wheel_colour(cos(2 * M_PI * hue / AFF_ID_HUES), sin(2 * M_PI * hue / AFF_ID_HUES));
    aff_canvas_note(canvas, "a hue for each %s, and grey for nobody", canvas->scene->view.colour);
}

/* Spans the values in view. Those of both signs get grey for 0. */
static aff_scale fit_values(const aff_scene *scene) {
    aff_scale scale = {AFF_PALETTE_DOTS, INFINITY, -INFINITY, false};
    aff_lens lens = aff_lens_make(&scene->camera, &scene->snapshot.grid);
    for (size_t i = 0; i < scene->points.count; i++) {
        const aff_drawn_point *point = &scene->points.at[i];
        double pixel[2];
        if ((point->value < scale.low || point->value > scale.high) && isfinite(point->value) &&
            aff_lens_apply(&lens, point, pixel)) {
            scale.low = fmin(scale.low, point->value);
            scale.high = fmax(scale.high, point->value);
        }
    }
    if (!(scale.high - scale.low > 1e-5 * fabs(scale.high))) {
        double value = isfinite(scale.high) && scale.high != 0 ? scale.high : 1;
        scale.low = fmin(value, 0);
        scale.high = fmax(value, 0);
    }
    if (scale.low < 0 && scale.high > 0) {
        scale.high = fmax(scale.high, -scale.low);
        scale.low = -scale.high;
    }
    return scale;
}

static aff_scale choose_scale(const aff_scene *scene) {
    const aff_view *view = &scene->view;
    bool is_pta = scene->points.colour.column == AFF_COLUMN_PTA;
    bool borrows = view->has_range && view->colour && !scene->field.values;
    const double *range = view->has_colour_range ? view->colour_range : borrows ? view->range : NULL;
    aff_scale scale = range    ? (aff_scale){AFF_PALETTE_DOTS, range[0], range[1], false}
                      : is_pta ? aff_pta_scale
                               : fit_values(scene);
    if (is_pta || scale.low == -scale.high)
        scale.palette = AFF_PALETTE_PTA;
    scale.is_log = view->is_log && !scene->field.values && (range ? scale.low > 0 : scale.low >= 0);
    if (scale.is_log && !range)
        scale.low = fmax(scale.low, scale.high / AFF_WIDEST_LOG_RANGE);
    return scale;
}

static void mix_shades(aff_inks *inks, aff_canvas *canvas) {
    const aff_scene *scene = canvas->scene;
    aff_view_quantity colour = scene->points.colour;
    aff_scale scale = choose_scale(scene);
    inks->is_log = scale.is_log;
    inks->low = (float)(scale.is_log ? log(scale.low) : scale.low);
    double span = scale.is_log ? log(scale.high / scale.low) : scale.high - scale.low;
    inks->gain = (float)((AFF_SHADES - 1) / span);
    for (int i = 0; i < AFF_SHADES; i++)
        inks->table[i] = aff_palette_colour(scale.palette, (double)i / (AFF_SHADES - 1));
    const char *bars = colour.components > 1 ? "|" : "";
    if (colour.column != AFF_COLUMN_PTA)
        aff_canvas_add_bar(canvas, scale, scene->view.colour, "%s%s%s", bars, scene->view.colour, bars);
    else if (scene->points.has_polarity || scene->view.colour)
        aff_canvas_add_bar(canvas, scale, "pta", "afflate polarity");
}

void aff_inks_mix(aff_inks *inks, aff_canvas *canvas) {
    aff_view_quantity colour = canvas->scene->points.colour;
    inks->is_wheel = inks->is_log = false;
    inks->low = 0;
    if (aff_view_quantity_is_heading(colour))
        mix_wheel(inks, canvas);
    else if (colour.column == AFF_COLUMN_POPULATION)
        mix_populations(inks, canvas);
    else if (aff_view_quantity_is_id(colour, &canvas->scene->snapshot.layout))
        mix_ids(inks, canvas);
    else
        mix_shades(inks, canvas);
}
