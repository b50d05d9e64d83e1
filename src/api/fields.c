/* Setting the public simulation's fields. read.c reads them. */
#include "api/simulation.h"

#include <math.h>

const char *aff_simulation_field(const aff_simulation *simulation, size_t index) {
    const aff_buffer *names = &simulation->field_names;
    return index < names->size / sizeof(char *) ? ((const char *const *)names->bytes)[index] : NULL;
}

/* Returns whether any value changed. A field's remainder is the row after it. */
static bool set_tile(const aff_model *model, aff_tile *tile, int field, const float *values) {
    const uint32_t *regions = tile->grid->regions, *origin = tile->box.origin, *extent = tile->box.extent;
    const bool has_remainder =
        field + 1 < model->field_count && model->fields[field + 1].kind == AFF_REMAINDER;
    bool has_changed = false;
    for (uint32_t z = origin[2]; z < origin[2] + extent[2]; z++)
        for (uint32_t y = origin[1]; y < origin[1] + extent[1]; y++)
            for (uint32_t x = origin[0]; x < origin[0] + extent[0]; x++) {
                const float value = values[((size_t)z * regions[1] + y) * regions[0] + x];
                const uint32_t region = aff_grid_local_region(tile->grid, x, y, z);
                if (value == tile->fields[field].now[region])
                    continue;
                has_changed = true;
                tile->fields[field].now[region] = value;
                if (has_remainder)
                    tile->fields[field + 1].now[region] = 0;
            }
    return has_changed;
}

aff_status aff_simulation_set_field(aff_simulation *simulation, const char *name, const float *values,
                                    aff_error *error) {
    const aff_grid grid = simulation->sim->domain->grid;
    AFF_TRY(aff_api_enter(
        simulation, "setting a field",
        aff_api_hash(simulation, aff_hash_text(0, name), values, grid.region_count * sizeof *values), error));
    const aff_domain *domain = simulation->sim->domain;
    int component;
    const int field = aff_model_find_mesh(domain->model, name, &component);
    if (field < 0 && strcmp(name, aff_simulation_field(simulation, 0)) != 0)
        return aff_api_refuse_name(simulation, "field", name, aff_simulation_field, error);
    if (field < 0 || domain->model->fields[field].kind != AFF_EVOLVING ||
        domain->model->fields[field].frames > 0)
        return aff_fail(error, AFF_BAD_INPUT,
                        "the field '%s' cannot be set: only a [field.NAME] with no 'sum' and no frames can",
                        name);
    for (uint64_t i = 0; i < grid.region_count; i++)
        if (!isfinite(values[i]))
            return aff_fail(
                error, AFF_BAD_INPUT, "the field '%s' cannot be %g in region (%u, %u, %u): it must be finite",
                name, isnan(values[i]) ? (double)NAN : (double)values[i], (unsigned)(i % grid.regions[0]),
                (unsigned)(i / grid.regions[0] % grid.regions[1]),
                (unsigned)(i / grid.regions[0] / grid.regions[1]));
    for (size_t i = 0; i < domain->tile_count; i++)
        simulation->edits.any |= set_tile(domain->model, &domain->tiles[i], field, values);
    return aff_api_leave(simulation, AFF_OK, error);
}
