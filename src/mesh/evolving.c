#include "mesh/evolving.h"

#include "core/text.h"
#include "mesh/diffusion.h"
#include "mesh/evolving_kernels.h"
#include "tile/ambient.h"
#include "walls/fields.h"

#include <math.h>

/* Tries the start on up to a million regions, so that a plan finds most faults and stays quick. */
static aff_status check_start(const aff_region_field *row, const aff_space *space, aff_error *error) {
    enum { TILE_REGIONS = 4096, MOST_TILES = 256 };
    const aff_grid grid = aff_grid_make(space, TILE_REGIONS);
    float values[TILE_REGIONS];
    aff_fault fault = {0};
    for (uint64_t index = 0; index < grid.tile_count; index += grid.tile_count / MOST_TILES * 2 + 1) {
        const aff_tile tile = {.grid = &grid, .box = aff_grid_tile_box(&grid, index)};
        row->start(&(aff_field_work){.field = row, .tile = &tile, .values = values, .fault = &fault}, NULL);
    }
    if (fault.error.status == AFF_OK)
        return AFF_OK;
    aff_error_set(error, AFF_BAD_INPUT, "%s", aff_error_message(&fault.error));
    aff_error_clear(&fault.error);
    return AFF_BAD_INPUT;
}

static size_t list_inputs(aff_evolving *self) {
    const aff_program *const programs[] = {self->field->change, self->field->decay};
    size_t count = 0;
    self->inputs[count++] = (aff_field_input){
        self->index, self->steps_at_once || self->has_blocks ? AFF_WITH_HALO : AFF_OWN_REGIONS};
    if (self->has_blocks && self->sides >= 0)
        self->inputs[count++] = (aff_field_input){self->sides, AFF_WITH_HALO};
    for (size_t k = 0; k < 2; k++)
        for (size_t i = 0; programs[k] && i < programs[k]->input_count; i++) {
            const aff_program_input *input = &programs[k]->inputs[i];
            if (input->quantity != AFF_QUANTITY_POSITION)
                self->inputs[count++] = (aff_field_input){
                    input->quantity == AFF_QUANTITY_FIELD ? self->indices[input->index] : self->ambient,
                    AFF_OWN_REGIONS};
        }
    return count;
}

static aff_status add_remainder(aff_model *model, aff_evolving *self, const char *name, aff_error *error) {
    self->remainder_mesh = (aff_field_mesh){
        .name = aff_model_own(model, aff_format_text("remainders/%s", name)), .is_private = true};
    const aff_region_field row = {.name = self->remainder_mesh.name,
                                  .kind = AFF_REMAINDER,
                                  .components = 1,
                                  .meshes = &self->remainder_mesh,
                                  .mesh_count = 1};
    return row.name ? aff_model_add_field(model, row, error) : aff_out_of_memory(error, "the fields");
}

static aff_status choose_steps(aff_model *model, const aff_space *space, aff_evolving *self,
                               aff_error *error) {
    const aff_formula_field *field = self->field;
    const bool is_even = !field->held && (!field->decay || field->decay->input_count == 0);
    self->is_fed = field->change && (field->decays || field->diffusion > 0);
    self->decays_apart = field->decay && is_even && !self->is_fed;
    const aff_step_terms terms = {field->decays && !self->decays_apart, fabs(field->feedback) * model->dt};
    AFF_TRY(aff_diffusion_plan_make(model, space, field->diffusion, terms, &self->plan, error));
    const int steps = self->plan.steps;
    self->is_evenly_fed = steps > 0 && is_even && self->is_fed;
    self->has_gains = steps > 0 && !is_even;
    self->shares.count = self->has_gains ? 2 + self->is_fed : self->is_evenly_fed && steps > 1;
    self->has_blocks = self->plan.weights && aff_space_dimensions(space) == 2;
    self->steps_at_once = self->is_evenly_fed ? !self->plan.weights : is_even && steps == 1;
    if (self->has_blocks)
        model->halo_depth = AFF_MAX(model->halo_depth, AFF_STEPS_IN_BLOCK);
    return AFF_OK;
}

aff_status aff_evolving_add(aff_model *model, const aff_space *space, const aff_formula_field *field,
                            const char *name, const int indices[AFF_FORMULA_MAX_FIELDS], aff_error *error) {
    aff_evolving *self = aff_model_own(model, malloc(sizeof *self));
    if (!self)
        return aff_out_of_memory(error, "the fields");
    *self = (aff_evolving){.state = model->formula_state,
                           .field = field,
                           .index = model->field_count,
                           .ambient = aff_felt_field(model),
                           .sides = model->walls ? model->walls->sides_field : -1,
                           .terms = -1,
                           .has_remainder = aff_evolving_has_remainder(field),
                           .mesh = {.name = field->name},
                           .dt = model->dt};
    memcpy(self->indices, indices, sizeof self->indices);
    AFF_TRY(choose_steps(model, space, self, error));
    aff_region_field row = {.name = name,
                            .kind = AFF_EVOLVING,
                            .components = 1,
                            .steps = self->has_blocks ? self->plan.steps / AFF_STEPS_IN_BLOCK + 1
                                                      : self->plan.steps - self->steps_at_once,
                            .stepped = {self->index, 1},
                            .given = {{self->index, self->plan.steps > self->steps_at_once}},
                            .reads_faces = self->plan.steps > 0 && !self->has_blocks,
                            .is_bounded = self->plan.weights || aff_evolving_sources_row(self) >= 0,
                            .file = field->file,
                            .dataset = field->dataset,
                            .keys = field,
                            .context = self,
                            .inputs = self->inputs,
                            .input_count = list_inputs(self),
                            .meshes = &self->mesh,
                            .mesh_count = 1};
    aff_evolving_choose_kernels(self, &row);
    if (field->start)
        AFF_TRY(check_start(&row, space, error));
    AFF_TRY(aff_model_add_field(model, row, error));
    return self->has_remainder ? add_remainder(model, self, name, error) : AFF_OK;
}

static aff_status add_working(aff_model *model, const char *name, int components, aff_error *error) {
    return aff_model_add_field(
        model, (aff_region_field){.name = name, .kind = AFF_WORKING, .components = components}, error);
}

aff_status aff_evolving_add_room(aff_model *model, int index, aff_error *error) {
    aff_evolving *self = (aff_evolving *)model->fields[index].context;
    if (self->field->frame_time > 0) {
        model->fields[index].frames = model->field_count;
        AFF_TRY(add_working(model, "even frame", 1, error));
        AFF_TRY(add_working(model, "odd frame", 1, error));
    }
    const aff_rows terms = {model->field_count, self->plan.weights ? 1 + self->has_blocks : 0};
    for (int i = 0; i < terms.count; i++)
        AFF_TRY(add_working(model, "terms of a series", sizeof(double) / sizeof(float), error));
    self->shares.first = model->field_count;
    for (int i = 0; i < self->shares.count; i++)
        AFF_TRY(add_working(model, "shares of a step", 1, error));
    if (terms.count == 0)
        return AFF_OK;
    aff_region_field *row = &model->fields[index];
    self->terms = terms.first;
    row->stepped = terms;
    if (!self->has_blocks)
        row->given[0] = terms;
    else
        row->given[1] = self->shares;
    return AFF_OK;
}
