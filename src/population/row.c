#include "population/row.h"

#include "config/regions.h"

#include <float.h>
#include <math.h>
#include <sleef.h>
#include <string.h>

/* A unit vector written to three decimals may be this long. */
#define ROUNDED_UNIT 1.0009
/* A heading that was normalised in single precision is this near to length 1. */
#define FLOAT_UNIT_ERROR 5e-7
/* Beyond this many regions a double no longer says where in a region a row lies. */
#define FARTHEST_WRAP 1e15

aff_row_converter aff_row_converter_make(const aff_maker *maker, const aff_table_columns *columns) {
    const aff_population *population = maker->population;
    return (aff_row_converter){.maker = maker,
                               .columns = columns,
                               .length = aff_population_gives(population, "region_size")
                                             ? population->units.region_size / maker->grid.shortest
                                             : 1,
                               .time = aff_population_gives(population, "tick_time")
                                           ? population->units.tick_time / maker->settings->units.dt
                                           : 1,
                               .keys_heading = aff_population_gives(population, "heading"),
                               .keys_speed = aff_population_gives(population, "speed")};
}

static aff_status refuse(const aff_row_converter *converter, const double *values, int column,
                         const char *cause, aff_error *error) {
    return aff_fail(error, AFF_BAD_INPUT, "column %s: %.15g %s", converter->columns->known[column].name,
                    values[column], cause);
}

static aff_status mark_misfit(aff_row_converter *converter, int quantity) {
    converter->has_misfit = true;
    converter->misfit = quantity;
    return AFF_BAD_INPUT;
}

static bool wraps(const aff_maker *maker, int axis) {
    return axis < maker->grid.dimensions && maker->grid.boundary[axis] == AFF_PERIODIC;
}

static aff_status read_position(aff_row_converter *converter, const double *values, double point[3],
                                aff_error *error) {
    const aff_maker *maker = converter->maker;
    const aff_table_units *units = &maker->population->units;
    bool is_wrapped = false;
    for (int axis = 0; axis < 3 && aff_table_uses(converter->columns, axis); axis++) {
        double length = maker->grid.size[axis];
        double reach =
            maker->population->wrap == AFF_WRAP_ANY ? FARTHEST_WRAP * maker->grid.spacing[axis] : length;
        point[axis] = (values[axis] - units->origin[axis]) / converter->length;
        if (point[axis] >= 0 && point[axis] < length)
            continue;
        is_wrapped = true;
        if (wraps(maker, axis) && point[axis] >= -reach && point[axis] <= length + reach)
            continue;
        aff_error_set(error, AFF_BAD_INPUT,
                      "column %s: %.15g is outside the space, which runs from %.15g to just under %.15g%s",
                      converter->columns->known[axis].name, values[axis], units->origin[axis],
                      units->origin[axis] + length * converter->length,
                      wraps(maker, axis) ? ", by more than one box" : "");
        return mark_misfit(converter, axis);
    }
    converter->wrapped += is_wrapped;
    return AFF_OK;
}

static void read_heading(const aff_row_converter *converter, const double *values, aff_afflate *afflate) {
    const aff_table_columns *columns = converter->columns;
    if (aff_table_uses(columns, AFF_TABLE_ANGLE)) {
        /* Unlike the C library's, these give the same bits on every machine. */
        const Sleef_double_2 both = Sleef_cinz_sincosd1_u10purec(values[AFF_TABLE_ANGLE]);
        double vector[3] = {both.y, both.x, 0};
        aff_maker_aim(converter->maker, vector, afflate);
        return;
    }
    double length = aff_maker_aim(converter->maker, &values[AFF_TABLE_HX], afflate);
    /* Normalising again could change the last bit of a heading that a run wrote. */
    for (int axis = 0; axis < 3 && fabs(length - 1) < FLOAT_UNIT_ERROR; axis++)
        afflate->heading[axis] = (float)values[AFF_TABLE_HX + axis];
}

/* Gives the speed before it is held to the limit. */
static double set_speed(const aff_row_converter *converter, double in_table, aff_afflate *afflate) {
    const double speed = in_table * converter->time / converter->length;
    afflate->speed =
        (float)AFF_MIN(speed, aff_maker_top_speed(converter->maker)) + 0.0F; /* no negative zero */
    return speed;
}

static aff_status check_speed(aff_row_converter *converter, double speed, aff_error *error) {
    const aff_settings *settings = converter->maker->settings;
    const bool is_idle = !aff_table_moves_by_vx(converter->columns) &&
                         !aff_config_limits_speed(settings, converter->maker->index);
    if (is_idle || speed <= ROUNDED_UNIT * aff_maker_top_speed(converter->maker))
        return AFF_OK;
    const char *vector = converter->columns->dimensions == 3 ? "columns vx, vy, vz" : "columns vx, vy";
    aff_maker_refuse_speed(converter->maker, speed, error);
    aff_error_set(error, AFF_BAD_INPUT, "%s: %s",
                  aff_table_moves_by_vx(converter->columns) ? vector : "column speed",
                  aff_error_message(error));
    return mark_misfit(converter, AFF_ROW_SPEED);
}

static aff_status read_motion(aff_row_converter *converter, const double *values, const double point[3],
                              aff_afflate *afflate, aff_error *error) {
    const aff_table_columns *columns = converter->columns;
    for (int z = AFF_TABLE_VX + 2; columns->dimensions == 2 && z <= AFF_TABLE_HX + 2; z += 3)
        if (aff_table_uses(columns, z) && values[z] != 0)
            return refuse(converter, values, z, "leaves the plane of a 2-D space", error);
    const bool has_vx = aff_table_uses(columns, AFF_TABLE_VX);
    const double length = has_vx ? aff_maker_aim(converter->maker, &values[AFF_TABLE_VX], afflate) : 0;
    if (aff_table_uses(columns, AFF_TABLE_HX) || aff_table_uses(columns, AFF_TABLE_ANGLE))
        read_heading(converter, values, afflate);
    if (aff_table_gives_headings(columns) || (has_vx && !converter->keys_heading))
        aff_maker_draw_ranges(converter->maker, afflate);
    else
        aff_maker_complete(converter->maker, point, afflate);
    if (aff_table_uses(columns, AFF_TABLE_SPEED))
        return values[AFF_TABLE_SPEED] < 0
                   ? refuse(converter, values, AFF_TABLE_SPEED, "is negative", error)
                   : check_speed(converter, set_speed(converter, values[AFF_TABLE_SPEED], afflate), error);
    if (!has_vx || converter->keys_speed)
        return AFF_OK;
    const double speed = set_speed(converter, length, afflate);
    /* A velocity is limited along each axis, once a rule has had its say. */
    return columns->velocity ? AFF_OK : check_speed(converter, speed, error);
}

static aff_status fill_velocity(const aff_row_converter *converter, const double *values, char *record,
                                aff_error *error) {
    const aff_table_columns *columns = converter->columns;
    for (int axis = 0; columns->velocity && axis < columns->dimensions; axis++) {
        const double velocity = values[AFF_TABLE_VX + axis] * converter->time / converter->length;
        if (fabs(velocity) > FLT_MAX)
            return refuse(converter, values, AFF_TABLE_VX + axis, "is too large for a velocity", error);
        const float value = (float)velocity + 0.0F; /* no negative zero */
        memcpy(record + columns->known[columns->velocity + axis].offset, &value, sizeof value);
    }
    return AFF_OK;
}

static aff_status copy_values(const aff_table_columns *columns, const double *values, char *record,
                              aff_error *error) {
    for (int column = AFF_TABLE_WEIGHT; column < columns->count; column++) {
        const aff_known_column *known = &columns->known[column];
        if (!aff_table_uses(columns, column))
            continue;
        if (known->is_id) {
            memcpy(record + known->offset, &values[column], sizeof(aff_id));
            continue;
        }
        if (values[column] < known->low || values[column] > known->high)
            return aff_fail(error, AFF_BAD_INPUT,
                            "column %s: %.15g is out of range: it must be from %.15g to %.15g", known->name,
                            values[column], known->low, known->high);
        float value = (float)values[column] + 0.0F; /* no negative zero */
        memcpy(record + known->offset, &value, sizeof value);
    }
    return AFF_OK;
}

aff_status aff_row_to_afflate(aff_row_converter *converter, const double *values, aff_afflate *record,
                              aff_error *error) {
    for (int column = 0; column < converter->columns->count; column++)
        if (!isfinite(values[column]) && !converter->columns->known[column].is_id)
            return refuse(converter, values, column, "is not a finite number", error);
    double point[3] = {0};
    AFF_TRY(read_position(converter, values, point, error));
    AFF_TRY(read_motion(converter, values, point, record, error));
    aff_maker_place(converter->maker, point, record->position);
    AFF_TRY(fill_velocity(converter, values, (char *)record, error));
    return copy_values(converter->columns, values, (char *)record, error);
}

double aff_row_quantity(const aff_table_columns *columns, const double *values, int quantity) {
    if (quantity != AFF_ROW_SPEED)
        return values[AFF_TABLE_X + quantity];
    const double *vector = &values[AFF_TABLE_VX];
    return aff_table_moves_by_vx(columns) ? hypot(hypot(vector[0], vector[1]), vector[2])
                                          : values[AFF_TABLE_SPEED];
}

static const char *advice_on_position(const aff_row_converter *converter, int axis, aff_range range) {
    const aff_maker *maker = converter->maker;
    const bool has_size = maker->settings->units.has_size;
    if (range.high - range.low < maker->grid.size[axis] * converter->length)
        return "set origin to the table's coordinates of the space's corner";
    if (axis >= maker->grid.dimensions)
        return has_size ? "give space.size a third number, since the table is 3-D"
                        : "give space.regions a third number, since the table is 3-D";
    if (has_size)
        return wraps(maker, axis)
                   ? "set space.size and origin to the table's box, or wrap = yes if they are unwrapped"
                   : "set space.size and origin to a box that holds them";
    return wraps(maker, axis)
               ? "set region_size and origin to convert them, or wrap = yes if they are unwrapped"
               : "set region_size and origin to convert them, or raise space.regions";
}

void aff_row_advise(const aff_row_converter *converter, aff_range range, aff_error *error) {
    const aff_maker *maker = converter->maker;
    const aff_units *units = &maker->settings->units;
    const bool is_in_own_time = aff_has_units(units) && !aff_population_gives(maker->population, "tick_time");
    int quantity = converter->misfit;
    if (quantity == AFF_ROW_SPEED)
        aff_error_reword(error, "%s; the table's speeds run from %.9g to %.9g, so set %s to %.4g or less",
                         aff_error_message(error), range.low, range.high,
                         is_in_own_time ? "run.dt" : "tick_time",
                         maker->grid.shortest * converter->length / range.high);
    else
        aff_error_reword(error, "%s; the table's values of %s run from %.15g to %.15g, so %s",
                         aff_error_message(error), converter->columns->known[quantity].name, range.low,
                         range.high, advice_on_position(converter, quantity, range));
}
