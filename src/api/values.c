#include "api/values.h"

#include "config/regions.h"
#include "core/text.h"
#include "motion/step.h"
#include "tile/formula_state.h"

#include <float.h>
#include <math.h>

#define BOND_PREFIX "bonds."
/* A heading that was normalised in single precision has a square this near to 1. */
#define UNIT_ERROR 1e-6
/* Beyond this many regions a double no longer says where in a region a place lies. */
#define FARTHEST_WRAP 1e15

static const struct base_column {
    const char *name;
    int first;
    aff_number_type type;
} base_columns[] = {
    {"id", AFF_COLUMN_ID, AFF_UINT64},
    {"position", AFF_COLUMN_POSITION, AFF_DOUBLE},
    {"heading", AFF_COLUMN_HEADING, AFF_FLOAT},
    {"speed", AFF_COLUMN_SPEED, AFF_FLOAT},
    {"weight", AFF_COLUMN_WEIGHT, AFF_FLOAT},
    {"pta", AFF_COLUMN_PTA, AFF_FLOAT},
    {"population", AFF_COLUMN_POPULATION, AFF_UINT8},
};

static size_t first_bond_column(const aff_simulation *simulation) {
    const aff_formulas *formulas = simulation->settings.formulas;
    return AFF_COUNT_OF(base_columns) + (formulas ? (size_t)formulas->attribute_count : 0);
}

/* The layout's column for a public one. It may change when the model is built again. */
static int first_of(const aff_simulation *simulation, size_t index) {
    const aff_model *model = &simulation->sim->model;
    if (index < AFF_COUNT_OF(base_columns))
        return base_columns[index].first;
    const size_t bonds = first_bond_column(simulation);
    if (index >= bonds)
        return index == bonds ? model->bonds.first_partner : model->bonds.first_values[index - bonds - 1];
    const aff_formula_attribute *attribute =
        &model->formula_state->formulas->attributes[index - AFF_COUNT_OF(base_columns)];
    return aff_formula_column(model->formula_state, AFF_QUANTITY_ATTRIBUTE, attribute->first);
}

static bool list(aff_simulation *simulation, const char *name, size_t width) {
    const size_t index = simulation->column_count++;
    const aff_type stored = simulation->sim->model.layout.columns[first_of(simulation, index)].type;
    const aff_number_type type = index < AFF_COUNT_OF(base_columns) ? base_columns[index].type
                                 : stored == AFF_U64                ? AFF_UINT64
                                                                    : AFF_FLOAT;
    simulation->columns[index] = (aff_column_form){name, type, width};
    return name;
}

bool aff_api_list_columns(aff_simulation *simulation) {
    const size_t dimensions = (size_t)simulation->sim->domain->grid.dimensions;
    for (const struct base_column *base = base_columns; base < base_columns + AFF_COUNT_OF(base_columns);
         base++)
        list(simulation, base->name,
             base->first == AFF_COLUMN_POSITION || base->first == AFF_COLUMN_HEADING ? dimensions : 1);
    const aff_formulas *formulas = simulation->settings.formulas;
    for (int i = 0; formulas && i < formulas->attribute_count; i++)
        list(simulation, formulas->attributes[i].name, (size_t)formulas->attributes[i].width);
    const aff_bond_columns *bonds = &simulation->sim->model.bonds;
    bool has_room = true;
    for (int i = -1; bonds->most > 0 && i < bonds->value_count; i++) {
        char *name = aff_format_text(BOND_PREFIX "%s", i < 0 ? "partner" : bonds->value_names[i]);
        has_room &= list(simulation, aff_api_keep(simulation, name), (size_t)bonds->most);
    }
    return has_room;
}

const aff_column_form *aff_simulation_column(const aff_simulation *simulation, size_t index) {
    return index < simulation->column_count ? &simulation->columns[index] : NULL;
}

static const char *column_name(const aff_simulation *simulation, size_t index) {
    return index < simulation->column_count ? simulation->columns[index].name : NULL;
}

static size_t index_of(const aff_simulation *simulation, const char *name) {
    size_t index = 0;
    while (index < simulation->column_count && strcmp(simulation->columns[index].name, name) != 0)
        index++;
    return index;
}

static bool can_be_set(const aff_simulation *simulation, size_t index) {
    return index > 0 && index < first_bond_column(simulation);
}

static size_t row_size_of(const aff_column_form *form) {
    return form->width * (form->type == AFF_UINT8 ? 1 : form->type == AFF_FLOAT ? 4 : 8);
}

size_t aff_api_settable_bytes(const aff_simulation *simulation, const char *name) {
    const size_t index = index_of(simulation, name);
    return can_be_set(simulation, index) ? row_size_of(&simulation->columns[index]) : 0;
}

aff_status aff_api_column_find(const aff_simulation *simulation, const char *name, bool sets,
                               aff_api_column *column, aff_error *error) {
    const size_t index = index_of(simulation, name);
    if (index == simulation->column_count)
        return aff_api_refuse_name(simulation, "column", name, column_name, error);
    if (sets && !can_be_set(simulation, index))
        return aff_fail(error, AFF_BAD_INPUT, "the column '%s' cannot be set", name);
    const aff_sim *sim = simulation->sim;
    const aff_grid *grid = &sim->domain->grid;
    *column = (aff_api_column){&simulation->columns[index], first_of(simulation, index), .sim = sim,
                               .maker = {.settings = sim->settings, .grid = *grid}};
    column->stored_size = aff_type_size(sim->model.layout.columns[column->first].type);
    column->row_size = row_size_of(column->form);
    for (int axis = 0; axis < 3; axis++)
        column->grains[axis] = aff_grid_grain(grid, axis);
    column->top_speed = aff_maker_top_speed(&column->maker);
    column->slow_speed =
        sim->model.layout.columns[AFF_COLUMN_POSITION].remainder ? 0 : aff_slow_speed(sim->settings, grid);
    if (sets && column->first == AFF_COLUMN_SPEED)
        column->changed_file = aff_api_changed_file(&simulation->source, &simulation->settings);
    return AFF_OK;
}

static aff_status refuse(const aff_api_column *column, const void *given, const char *demand,
                         aff_error *error) {
    const size_t width = column->form->width;
    char text[80] = "";
    for (size_t axis = 0, length = 0; axis < width; axis++) {
        const aff_number_type type = column->form->type;
        const double value = type == AFF_DOUBLE  ? ((const double *)given)[axis]
                             : type == AFF_FLOAT ? (double)((const float *)given)[axis]
                                                 : *(const uint8_t *)given;
        length += (size_t)snprintf(text + length, sizeof text - length, "%s%.*g", axis ? ", " : "",
                                   type == AFF_DOUBLE ? 15 : 7, isnan(value) ? (double)NAN : value);
    }
    return aff_fail(error, AFF_BAD_INPUT,
                    width > 1 ? "cannot have the %s (%s): %s" : "cannot have the %s %s: %s",
                    column->form->name, text, demand);
}

static aff_status convert_position(const aff_api_column *column, const double *given, bool rides,
                                   aff_cell *cell, aff_error *error) {
    const aff_grid *grid = &column->maker.grid;
    for (int axis = 0; axis < grid->dimensions; axis++) {
        const double value = given[axis];
        if (value == cell->position[axis] * column->grains[axis])
            continue;
        if (rides)
            return refuse(column, given, "a rider keeps to its track", error);
        if (!(value >= 0 && value < grid->size[axis]) &&
            !(grid->boundary[axis] == AFF_PERIODIC && fabs(value) < FARTHEST_WRAP * grid->spacing[axis]))
            return refuse(column, given, "it is outside the space", error);
        cell->position[axis] =
            aff_maker_position(&column->maker, axis, aff_maker_in_regions(&column->maker, axis, value));
    }
    return AFF_OK;
}

static aff_status convert_heading(const aff_api_column *column, const float *given, aff_cell *cell,
                                  aff_error *error) {
    double square = 0;
    for (size_t axis = 0; axis < column->form->width; axis++)
        square += (double)given[axis] * given[axis];
    if (!(square > 0 && isfinite(square)))
        return refuse(column, given, "it must be finite, and not zero", error);
    /* Normalising again could change the last bit of a heading that was read from another afflate. */
    const double scale = fabs(square - 1) < UNIT_ERROR ? 1 : 1 / sqrt(square);
    for (size_t axis = 0; axis < column->form->width; axis++)
        cell->numbers[axis] = (float)(given[axis] * scale) + 0.0F; /* no negative zero */
    return AFF_OK;
}

static aff_status convert_population(const aff_api_column *column, const uint8_t *given, aff_cell *cell,
                                     aff_error *error) {
    const aff_settings *settings = column->sim->settings;
    if (*given >= settings->population_count)
        return refuse(column, given, "there is none with that index", error);
    if (aff_population_rides(&settings->populations[*given]) ||
        aff_population_rides(&settings->populations[cell->population]))
        return refuse(column, given, "nobody can join or leave a population of riders", error);
    cell->population = *given;
    return AFF_OK;
}

static aff_range range_of(const aff_api_column *column, uint8_t population) {
    const aff_settings *settings = column->sim->settings;
    if (column->first == AFF_COLUMN_PTA)
        return (aff_range){-1, 1};
    if (column->first == AFF_COLUMN_WEIGHT)
        return (aff_range){0,
                           (float)(settings->largest_weight > 0 ? settings->largest_weight : AFF_MAX_WEIGHT)};
    return (aff_range){0, aff_config_limits_speed(settings, population) ? (float)column->top_speed : FLT_MAX};
}

static bool is_slow(const aff_api_column *column, float speed) {
    return speed > 0 && speed <= column->slow_speed;
}

static aff_status convert_number(const aff_api_column *column, const float *given, uint8_t population,
                                 aff_cell *cell, aff_error *error) {
    const aff_range range = range_of(column, population);
    cell->numbers[0] = *given + 0.0F;
    if (column->changed_file && is_slow(column, *given))
        return aff_fail(error, AFF_BAD_INPUT,
                        "cannot have the speed %.7g: for so slow a one the model must be built again, but %s "
                        "has changed or is gone",
                        *given, column->changed_file);
    if (*given >= range.low && *given <= range.high)
        return AFF_OK;
    char demand[96];
    snprintf(demand, sizeof demand, "it must be from %.7g to %.7g%s", range.low, range.high,
             column->first == AFF_COLUMN_SPEED && range.high < FLT_MAX ? ", which is one region a tick" : "");
    return refuse(column, given, demand, error);
}

aff_status aff_api_convert(const aff_api_column *column, const void *given, uint8_t population,
                           aff_cell *cell, aff_error *error) {
    if (column->first == AFF_COLUMN_POSITION)
        return convert_position(column, given,
                                aff_population_rides(&column->sim->settings->populations[population]), cell,
                                error);
    if (column->first == AFF_COLUMN_HEADING)
        return convert_heading(column, given, cell, error);
    if (column->first == AFF_COLUMN_POPULATION)
        return convert_population(column, given, cell, error);
    if (column->first < AFF_BASE_COLUMNS)
        return convert_number(column, given, population, cell, error);
    memcpy(cell, given, column->row_size);
    for (size_t axis = 0; column->form->type == AFF_FLOAT && axis < column->form->width; axis++)
        if (!isfinite(cell->numbers[axis]))
            return refuse(column, given, "it must be finite", error);
    return AFF_OK;
}

void aff_api_note(const aff_api_column *column, float value, aff_edits *edits) {
    if (column->first == AFF_COLUMN_SPEED) {
        edits->slow_speeds |= is_slow(column, value);
        return;
    }
    /* Floats that are not negative are in the order of their bits. */
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    edits->weight_bits = AFF_MAX(edits->weight_bits, bits);
}
