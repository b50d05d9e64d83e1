/* Reading the public simulation's counts, fields and blocks. A block is a tile. */
#include "api/simulation.h"

#include "domain/fields.h"
#include "domain/listing.h"
#include "tile/formula_state.h"

#include <stdlib.h>
#include <string.h>

/* The mesh of each aff_field. */
static const char *const mesh_names[] = {
    [AFF_FIELD_COUNT] = "count",           [AFF_FIELD_DENSITY] = "density",
    [AFF_FIELD_POLARITY] = "polarity",     [AFF_FIELD_WIND_X] = "wind/x",
    [AFF_FIELD_WIND_Y] = "wind/y",         [AFF_FIELD_WIND_Z] = "wind/z",
    [AFF_FIELD_GRADIENT_X] = "gradient/x", [AFF_FIELD_GRADIENT_Y] = "gradient/y",
    [AFF_FIELD_GRADIENT_Z] = "gradient/z",
};

aff_counts aff_simulation_counts(const aff_simulation *simulation) {
    const aff_counters *now = &simulation->sim->counters;
    return (aff_counts){now->tick, now->afflates, now->initial, now->emitted, now->escaped, now->arrived};
}

int aff_simulation_rank(const aff_simulation *simulation) {
    return simulation->ranks.rank;
}

int aff_simulation_rank_count(const aff_simulation *simulation) {
    return simulation->ranks.size;
}

uint64_t aff_simulation_born(const aff_simulation *simulation) {
    return simulation->sim->counters.born;
}

uint64_t aff_simulation_died(const aff_simulation *simulation) {
    return simulation->sim->counters.died;
}

uint64_t aff_simulation_digest(const aff_simulation *simulation) {
    return aff_domain_digest(simulation->sim->domain);
}

aff_block aff_simulation_space(const aff_simulation *simulation) {
    const uint32_t *regions = simulation->settings.space.regions;
    return (aff_block){.extent = {regions[0], regions[1], regions[2]}};
}

aff_scales aff_simulation_scales(const aff_simulation *simulation) {
    const aff_units *units = &simulation->settings.units;
    const aff_grid *grid = &simulation->sim->domain->grid;
    aff_scales scales = {.dt = units->dt, .length_unit = units->length, .time_unit = units->time};
    memcpy(scales.size, grid->size, sizeof scales.size);
    memcpy(scales.spacing, grid->spacing, sizeof scales.spacing);
    return scales;
}

const char *aff_simulation_population(const aff_simulation *simulation, size_t index) {
    const aff_settings *settings = &simulation->settings;
    return index < settings->population_count ? settings->populations[index].name : NULL;
}

static const aff_formula_attribute *attribute_at(const aff_simulation *simulation, size_t index) {
    const aff_formulas *formulas = simulation->settings.formulas;
    return formulas && index < (size_t)formulas->attribute_count ? &formulas->attributes[index] : NULL;
}

const char *aff_simulation_attribute(const aff_simulation *simulation, size_t index, size_t *width) {
    const aff_formula_attribute *attribute = attribute_at(simulation, index);
    if (width)
        *width = attribute ? (size_t)attribute->width : 0;
    return attribute ? attribute->name : NULL;
}

size_t aff_simulation_block_count(const aff_simulation *simulation) {
    return simulation->sim->domain->tile_count;
}

aff_status aff_simulation_block(const aff_simulation *simulation, size_t index, aff_block *block,
                                size_t *afflates, aff_error *error) {
    AFF_TRY(aff_api_check(simulation, error));
    if (!simulation->has_blocks || simulation->edits.any)
        return aff_fail(error, AFF_BAD_INPUT, "blocks cannot be read %s",
                        simulation->has_blocks
                            ? "until a collective call has followed the setting of a column"
                            : "after aff_host_create");
    const aff_domain *domain = simulation->sim->domain;
    if (index >= domain->tile_count)
        return aff_fail(error, AFF_BAD_INPUT, "there is no block %zu: rank %d has %zu", index,
                        simulation->ranks.rank, domain->tile_count);
    const aff_tile *tile = &domain->tiles[index];
    if (block) {
        memcpy(block->origin, tile->box.origin, sizeof block->origin);
        memcpy(block->extent, tile->box.extent, sizeof block->extent);
    }
    if (afflates)
        *afflates = tile->count;
    return AFF_OK;
}

static aff_status check_field(aff_field field, aff_error *error) {
    if ((size_t)field >= AFF_COUNT_OF(mesh_names))
        return aff_fail(error, AFF_BAD_INPUT, "%d is not a field", (int)field);
    return AFF_OK;
}

/* Fills the part of `box` that lies in one tile. The count is the one mesh that no field has. */
static aff_status copy_field(const aff_domain *domain, size_t index, const char *mesh, const aff_block *box,
                             double *values, aff_error *error) {
    const aff_tile *tile = &domain->tiles[index];
    uint32_t low[3], high[3];
    for (int axis = 0; axis < 3; axis++) {
        low[axis] = AFF_MAX(box->origin[axis], tile->box.origin[axis]);
        high[axis] =
            AFF_MIN(box->origin[axis] + box->extent[axis], tile->box.origin[axis] + tile->box.extent[axis]);
        if (low[axis] >= high[axis])
            return AFF_OK;
    }
    int component = 0;
    int row_index = aff_model_find_mesh(domain->model, mesh, &component);
    if (row_index >= 0)
        AFF_TRY(aff_fields_view(domain, index, row_index, domain->workers, error));
    for (uint32_t z = low[2]; z < high[2]; z++)
        for (uint32_t y = low[1]; y < high[1]; y++) {
            size_t row = (size_t)(z - box->origin[2]) * box->extent[1] + (y - box->origin[1]);
            double *value = values + row * box->extent[0] + (low[0] - box->origin[0]);
            for (uint32_t x = low[0]; x < high[0]; x++, value++) {
                uint32_t region = aff_grid_local_region(&domain->grid, x, y, z);
                if (row_index >= 0)
                    *value = aff_field_read(&domain->model->fields[row_index],
                                            domain->workers->fields[row_index], region, component);
                else
                    *value = aff_tile_counts(tile)[region];
            }
        }
    return AFF_OK;
}

aff_status aff_simulation_block_field(aff_simulation *simulation, size_t index, aff_field field,
                                      double *values, aff_error *error) {
    aff_block block;
    AFF_TRY(aff_simulation_block(simulation, index, &block, NULL, error));
    AFF_TRY(check_field(field, error));
    return copy_field(simulation->sim->domain, index, mesh_names[field], &block, values, error);
}

static aff_status check_box(aff_simulation *simulation, uint64_t hash, const aff_block *box,
                            aff_error *error) {
    for (int axis = 0; axis < 3; axis++)
        hash = aff_mix(hash + 1) ^ ((uint64_t)box->origin[axis] << 32 | box->extent[axis]);
    AFF_TRY(aff_api_enter(simulation, "reading a field", hash, error));
    const uint32_t *regions = simulation->settings.space.regions;
    for (int axis = 0; axis < 3; axis++)
        if (box->extent[axis] == 0 || (uint64_t)box->origin[axis] + box->extent[axis] > regions[axis])
            return aff_fail(error, AFF_BAD_INPUT,
                            "the box has %u regions from %c = %u, but needs 1 or more within the space's %u",
                            box->extent[axis], "xyz"[axis], box -> origin[axis], regions[axis]);
    return AFF_OK;
}

static aff_status read_mesh(aff_simulation *simulation, const char *mesh, aff_block box, double *values,
                            aff_error *error) {
    aff_domain *domain = simulation->sim->domain;
    int component;
    const int field = aff_model_find_mesh(domain->model, mesh, &component);
    AFF_TRY(aff_api_risk(simulation, field >= 0 ? aff_fields_prepare(domain, field, error)
                                                : aff_domain_settle(domain, error)));
    size_t count = (size_t)box.extent[0] * box.extent[1] * box.extent[2];
    memset(values, 0, count * sizeof *values);
    aff_status status = AFF_OK;
    for (size_t index = 0; index < domain->tile_count && status == AFF_OK; index++)
        status = copy_field(domain, index, mesh, &box, values, error);
    AFF_TRY(aff_ranks_agree(&simulation->ranks, status, error));
    /* One rank has each value and the others have zeros, so adding them as integers keeps every bit. */
    aff_ranks_sum(&simulation->ranks, (void *)values, count);
    return AFF_OK;
}

aff_status aff_simulation_read_field(aff_simulation *simulation, aff_field field, aff_block box,
                                     double *values, aff_error *error) {
    AFF_TRY(check_box(simulation, field, &box, error));
    AFF_TRY(check_field(field, error));
    return read_mesh(simulation, mesh_names[field], box, values, error);
}

aff_status aff_simulation_read_named_field(aff_simulation *simulation, const char *name, aff_block box,
                                           double *values, aff_error *error) {
    AFF_TRY(check_box(simulation, aff_hash_text(0, name), &box, error));
    int component;
    if (aff_model_find_mesh(&simulation->sim->model, name, &component) < 0 &&
        strcmp(name, mesh_names[AFF_FIELD_COUNT]) != 0)
        return aff_api_refuse_name(simulation, "field", name, aff_simulation_field, error);
    return read_mesh(simulation, name, box, values, error);
}

static aff_afflate_state state_of(const aff_tile *tile, aff_slot slot) {
    const aff_afflates *afflates = &tile->afflates;
    aff_afflate_state state = {.id = afflates->id[slot],
                               .speed = afflates->speed[slot],
                               .weight = afflates->weight[slot],
                               .pta = afflates->pta[slot],
                               .population = afflates->population[slot]};
    for (int axis = 0; axis < 3; axis++) {
        state.position[axis] = afflates->position[axis][slot] * aff_grid_grain(tile->grid, axis);
        state.heading[axis] = afflates->heading[axis][slot];
    }
    return state;
}

/* A block's slots in the order of a snapshot's rows. The caller frees `*slots`, on failure too. */
static aff_status order_rows(const aff_simulation *simulation, size_t index, const aff_tile **tile,
                             aff_slot **slots, aff_error *error) {
    AFF_TRY(aff_simulation_block(simulation, index, NULL, NULL, error));
    *tile = &simulation->sim->domain->tiles[index];
    *slots = malloc(((size_t)(*tile)->count + 1) * sizeof **slots);
    if (!*slots)
        return aff_out_of_memory(error, "a block's afflates");
    AFF_SCOPED(aff_buffer_free) aff_buffer scratch = {0};
    return aff_tile_row_order(*tile, *slots, &scratch, error);
}

aff_status aff_simulation_block_afflates(const aff_simulation *simulation, size_t index,
                                         aff_afflate_state *afflates, aff_error *error) {
    const aff_tile *tile = NULL;
    aff_slot *slots = NULL;
    aff_status status = order_rows(simulation, index, &tile, &slots, error);
    for (size_t row = 0; status == AFF_OK && row < tile->count; row++)
        afflates[row] = state_of(tile, slots[row]);
    free(slots);
    return status;
}

aff_status aff_simulation_block_attribute(const aff_simulation *simulation, size_t index, const char *name,
                                          float *values, aff_error *error) {
    const aff_formula_attribute *attribute = attribute_at(simulation, 0);
    for (size_t i = 1; attribute && strcmp(attribute->name, name) != 0; i++)
        attribute = attribute_at(simulation, i);
    if (!attribute)
        return aff_fail(error, AFF_BAD_INPUT, "there is no attribute '%s'", name);
    if (attribute->is_id)
        return aff_fail(error, AFF_BAD_INPUT,
                        "the attribute '%s' holds ids, which aff_simulation_read_column gives", name);
    const int first = simulation->sim->model.formula_state->first_attribute + attribute->first;
    const aff_tile *tile = NULL;
    aff_slot *slots = NULL;
    aff_status status = order_rows(simulation, index, &tile, &slots, error);
    for (size_t row = 0; status == AFF_OK && row < tile->count; row++)
        for (int axis = 0; axis < attribute->width; axis++)
            *values++ = ((const float *)aff_tile_column(tile, first + axis))[slots[row]];
    free(slots);
    return status;
}
