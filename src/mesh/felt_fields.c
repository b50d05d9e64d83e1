#include "mesh/felt_fields.h"

#include "mesh/deposit.h"
#include "mesh/elsewhere.h"
#include "mesh/formula_fields.h"
#include "tile/formula_state.h"

#include <string.h>

/* What the rules read of a field, where the afflate is or elsewhere. */
typedef struct demand {
    bool value, gradient;
} demand;

typedef struct felt_field {
    const aff_formula_field *field;
    int number; /* among the formulas' fields */
    demand here, elsewhere;
    aff_elsewhere reader;
    bool has_stencil; /* with none, a member reads its region's value */
    aff_stencil_request request;
    int even_gas; /* the row that a sum beside walls is divided by, or -1 */
} felt_field;

typedef struct feeling {
    const aff_formula_state *state;
    aff_path path;
    aff_share_request walled;
    size_t count;
    felt_field fields[AFF_FORMULA_MAX_FIELDS];
    uint8_t by_number[AFF_FORMULA_MAX_FIELDS];
    bool reads_here[UINT8_MAX + 1]; /* by population */
    float members[AFF_BATCH];
    /* A read elsewhere looks at the walls while the rule's evaluator is busy, so these have their own. */
    aff_sight sight;
    aff_walls walls;
    aff_formula_state *walls_state;
} feeling;

/* It starts a worker's scratch, and the shares and the stencils follow the lanes. */
typedef struct workspace {
    const feeling *self;
    const aff_batch *batch;
    aff_shares shares;
    aff_reading readings[AFF_FORMULA_MAX_FIELDS];
    _Alignas(AFF_CACHE_LINE) float lanes[][4][AFF_BATCH];
} workspace;

static void read_elsewhere(void *context, const aff_place_read *read) {
    const workspace *work = context;
    const size_t i = work->self->by_number[read->field];
    aff_elsewhere_read(&work->self->fields[i].reader, work->batch, work->readings[i], read);
}

static aff_stencil_request widened(const felt_field *field, int margin) {
    aff_stencil_request request = field->request;
    request.reach += margin;
    return request;
}

/* A region that a wall cuts gathers from more or less space than its own. */
static void even_out(const aff_stencil *sum, const aff_stencil *gas, const aff_tile *tile) {
    const int reach = sum->reach, layers = tile->grid->dimensions == 3 ? reach : 0;
    const uint32_t *extent = tile->box.extent;
    for (int z = -layers; z < (int)extent[2] + layers; z++)
        for (int y = -reach; y < (int)extent[1] + reach; y++) {
            const ptrdiff_t start = y * sum->strides[1] + z * sum->strides[2] - reach;
            float *restrict values = (float *)sum->origin + start;
            const float *shares = gas->origin + start;
            const int length = (int)extent[0] + 2 * reach;
#pragma omp simd
            for (int x = 0; x < length; x++)
                values[x] /= shares[x] + (float)(shares[x] == 0);
        }
}

static aff_status load_tile(void *context, const aff_batch *batch, aff_buffer *scratch, aff_error *error) {
    const feeling *self = context;
    const int margin = aff_detour_margin(self->sight.walls ? &self->sight : self->walled.sight, batch->tile);
    size_t floats = self->count * 4 * AFF_BATCH;
    for (size_t i = 0; i < self->count; i++)
        if (self->fields[i].has_stencil)
            floats += (self->fields[i].even_gas < 0 ? 1 : 2) *
                      aff_stencil_room(batch->halo, widened(&self->fields[i], margin));
    const size_t share_bytes = aff_shares_room(self->walled, batch->tile);
    workspace *work = aff_buffer_scratch(scratch, sizeof *work + share_bytes + floats * sizeof(float));
    if (!work)
        return aff_out_of_memory(error, "the fields");
    work->self = self;
    work->batch = batch;
    aff_evaluator_set_reader(self->state->workers[batch->worker].evaluator, read_elsewhere, work);
    float *room = (float *)(work->lanes + self->count);
    work->shares = aff_shares_of_tile(self->walled, batch->tile, batch->worker, room, share_bytes);
    room += share_bytes / sizeof *room;
    for (const aff_share *share = work->shares.at; share != work->shares.end; share++)
        if (share->route == AFF_LOST && self->reads_here[batch->tile->afflates.population[share->index]])
            aff_share_note_lost(self->walled.sight, batch->tile, share->index, batch->tick - 1, batch->fault);
    const bool has_detour = aff_shares_have_detour(work->shares);
    for (size_t i = 0; i < self->count; i++) {
        const felt_field *field = &self->fields[i];
        if (!field->has_stencil)
            continue;
        aff_stencil_request request = widened(field, has_detour || field->elsewhere.value ? margin : 0);
        work->readings[i] = (aff_reading){aff_stencil_fill(self->path, batch->halo, request, room),
                                          self->walled.is_linear,
                                          field->here.gradient,
                                          {0}};
        for (int axis = 0; axis < 3; axis++)
            work->readings[i].per_spacing[axis] = (float)(1 / batch->tile->grid->spacing[axis]);
        room += aff_stencil_room(batch->halo, request);
        if (field->even_gas < 0)
            continue;
        request.field = field->even_gas;
        const aff_stencil gas = aff_stencil_fill(self->path, batch->halo, request, room);
        even_out(&work->readings[i].stencil, &gas, batch->tile);
    }
    return AFF_OK;
}

static void give_lanes(void *context, aff_batch *batch, aff_buffer *scratch) {
    const feeling *self = context;
    const int *first_lanes = self->state->lanes[false];
    workspace *work = (workspace *)scratch->bytes;
    batch->lanes[first_lanes[AFF_QUANTITY_MEMBER]] = self->members;
    for (size_t i = 0; i < self->count; i++) {
        const felt_field *field = &self->fields[i];
        if (!field->here.value)
            continue;
        float(*lanes)[AFF_BATCH] = work->lanes[i];
        batch->lanes[first_lanes[AFF_QUANTITY_FIELD] + field->number] = lanes[0];
        for (int axis = 0; axis < 3; axis++)
            batch->lanes[first_lanes[AFF_QUANTITY_FIELD_GRADIENT] + 3 * field->number + axis] =
                lanes[1 + axis];
        if (field->has_stencil) {
            aff_shares_read(self->path, batch, work->shares, &work->readings[i], lanes);
            continue;
        }
        const float *values = batch->fields[field->request.field];
        for (size_t member = 0; member < batch->count; member++)
            lanes[0][member] = values[batch->region[member]];
    }
}

/* Returns whether the rule reads it where the afflate is. */
static bool note_demands(const aff_program *rule, felt_field *field) {
    bool reads_here = false;
    for (const aff_program_input *input = rule->inputs; input < rule->inputs + rule->input_count; input++) {
        const bool is_gradient =
            input->quantity == AFF_QUANTITY_FIELD_GRADIENT && input->index / 3 == field->number;
        field->here.gradient |= is_gradient;
        reads_here |= is_gradient || (input->quantity == AFF_QUANTITY_FIELD && input->index == field->number);
    }
    field->here.value |= reads_here;
    field->elsewhere.value |= rule->values_elsewhere >> field->number & 1;
    field->elsewhere.gradient |= rule->gradients_elsewhere >> field->number & 1;
    return reads_here;
}

static void plan_stencil(const aff_model *model, const aff_settings *settings, felt_field *field) {
    const int index = aff_formula_field_index(model, field->field);
    const aff_region_field *row = &model->fields[index];
    const bool reads_beside = aff_interpolates(settings) || model->walls;
    const int smoothing = field->field->smoothing;
    const bool needs_links = smoothing > 0 || field->here.gradient || field->elsewhere.gradient;
    /* A sum is smoothed here, since its derived field has no halo. */
    field->request = (aff_stencil_request){row->kind == AFF_DERIVED ? row->inputs->field : index, 1,
                                           smoothing, 1 + (field->here.gradient && reads_beside),
                                           .sight = needs_links ? aff_sight_of(model) : NULL};
    field->even_gas = row->kind == AFF_DERIVED ? aff_model_find_field(model, AFF_EVEN_GAS_FIELD) : -1;
    field->has_stencil = needs_links || reads_beside || field->elsewhere.value;
    if (!field->elsewhere.value)
        return;
    field->reader = aff_elsewhere_of(model, &settings->space, field->field);
    field->request.reach =
        AFF_MAX(field->request.reach, aff_elsewhere_depth(&field->reader) + field->elsewhere.gradient);
}

static void destroy(void *context) {
    aff_formula_state_free(((feeling *)context)->walls_state);
}

static bool copy_walls(feeling *self, aff_model *model) {
    self->walls = *model->walls;
    self->sight = *aff_sight_of(model);
    self->sight.walls = &self->walls;
    for (size_t i = 0; i < self->count; i++)
        self->fields[i].reader.sight = &self->sight;
    if (self->walls.state)
        self->walls.state = self->walls_state =
            aff_formula_state_make(self->state->formulas, model, self->path, 0);
    return self->walls_state || !model->walls->state;
}

aff_status aff_felt_fields_join(aff_model *model, const aff_settings *settings, aff_error *error) {
    feeling parts = {
        .state = model->formula_state, .path = model->path, .walled.is_linear = aff_interpolates(settings)};
    aff_use uses[AFF_FORMULA_MAX_FIELDS + 6];
    const aff_sight *sight = aff_sight_of(model);
    bool reads_elsewhere = false;
    int even_gas = -1;
    for (int number = 0; settings->formulas && number < settings->formulas->field_count; number++) {
        felt_field field = {&settings->formulas->fields[number], .number = number};
        for (size_t population = 0; population < settings->population_count; population++)
            if (settings->formulas->rules[population])
                parts.reads_here[population] |= note_demands(settings->formulas->rules[population], &field);
        for (size_t i = settings->population_count; i < settings->formulas->sensing_count; i++)
            if (settings->formulas->sensing[i] && note_demands(settings->formulas->sensing[i], &field))
                memset(parts.reads_here, true, sizeof parts.reads_here);
        if (!field.here.value && !field.elsewhere.value)
            continue;
        plan_stencil(model, settings, &field);
        model->halo_depth = AFF_MAX(model->halo_depth, field.request.smoothing + field.request.reach);
        uses[parts.count] =
            (aff_use){field.has_stencil ? AFF_READS_HALO : AFF_READS_FIELD, field.request.field};
        parts.walled.sight = field.here.value ? sight : parts.walled.sight;
        parts.walled.always |= field.here.gradient ? AFF_CUT_ROUND : 0;
        even_gas = AFF_MAX(even_gas, field.even_gas);
        reads_elsewhere |= field.elsewhere.value;
        parts.by_number[number] = (uint8_t)parts.count;
        parts.fields[parts.count++] = field;
    }
    if (parts.count == 0)
        return AFF_OK;
    for (size_t i = 0; i < AFF_BATCH; i++)
        parts.members[i] = (float)(i + 1);
    aff_stage stage = {.moment = AFF_TO_SENSE,
                       .uses = uses,
                       .use_count = parts.count,
                       .context = aff_model_copy(model, &parts, sizeof parts),
                       .begin_tile = load_tile,
                       .apply = give_lanes,
                       .destroy = destroy};
    static const aff_quantity given[] = {AFF_QUANTITY_FIELD, AFF_QUANTITY_FIELD_GRADIENT,
                                         AFF_QUANTITY_MEMBER};
    for (size_t i = 0; i < AFF_COUNT_OF(given); i++)
        uses[stage.use_count++] = (aff_use){AFF_WRITES_LANES, aff_formula_lanes(model, given[i])};
    if (sight)
        uses[stage.use_count++] = (aff_use){AFF_READS_HALO, sight->walls->sides_field};
    if (even_gas >= 0)
        uses[stage.use_count++] = (aff_use){AFF_READS_HALO, even_gas};
    if (sight && reads_elsewhere)
        uses[stage.use_count++] = (aff_use){AFF_READS_HALO, sight->field};
    if (!stage.context || (sight && reads_elsewhere && !copy_walls(stage.context, model)))
        return aff_out_of_memory(error, "the fields");
    return aff_model_add_stage(model, stage, error);
}
