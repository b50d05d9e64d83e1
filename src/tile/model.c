#include "tile/model.h"

#include "core/text.h"

#include <stdlib.h>
#include <string.h>

aff_status aff_model_init(aff_model *model, aff_error *error) {
    *model = (aff_model){.layout = aff_layout_base(),
                         .halo_depth = 1,
                         .dt = 1,
                         .passes.count = 1,
                         .last_moment = AFF_TO_GUIDE};
    return aff_path_choose(&model->path, error);
}

void aff_model_free(aff_model *model) {
    /* A stage may use what an earlier one owns. */
    for (int i = model->stage_count; i-- > 0;)
        if (model->stages[i].destroy)
            model->stages[i].destroy(model->stages[i].context);
    for (size_t i = 0; i < model->owned.size / sizeof(void *); i++)
        free(((void **)model->owned.bytes)[i]);
    aff_buffer_free(&model->owned);
    aff_layout_free(&model->layout);
    free(model->fields);

    *model = (aff_model){0};
}

void *aff_model_own(aff_model *model, void *memory) {
    if (memory && aff_buffer_append(&model->owned, (const void *)&memory, sizeof memory))
        return memory;
    free(memory);
    return NULL;
}

void *aff_model_copy(aff_model *model, const void *bytes, size_t size) {
    void *copy = aff_model_own(model, malloc(size + 1));
    return copy ? memcpy(copy, bytes, size) : NULL;
}

aff_status aff_model_add_remainder(aff_model *model, int column, aff_error *error) {
    const char *name =
        aff_model_own(model, aff_format_text(AFF_REMAINDER_PREFIX "%s", model->layout.columns[column].name));
    return name ? aff_layout_add_remainder(&model->layout, name, column, error)
                : aff_out_of_memory(error, "the columns");
}

/* The inputs of a fixed field are read only at the start. */
static void want(aff_model *model, int index, aff_reach reach) { // NOLINT(misc-no-recursion)
    aff_region_field *field = &model->fields[index];
    bool is_new = field->wanted == AFF_NOWHERE;
    field->wanted = AFF_MAX(field->wanted, reach);
    field->is_viewed |= reach == AFF_OWN_REGIONS;
    for (size_t i = 0; is_new && field->kind != AFF_FIXED && i < field->input_count; i++)
        if (field->inputs[i].field < model->field_count) {
            model->fields[field->inputs[i].field].feeds_field = true;
            want(model, field->inputs[i].field, field->inputs[i].reach);
        }
}

static void note_uses(aff_model *model, const aff_stage *stage) {
    for (const aff_use *use = stage->uses; use < stage->uses + stage->use_count; use++) {
        if (use->kind == AFF_READS_FIELD || use->kind == AFF_READS_HALO)
            want(model, use->index, use->kind == AFF_READS_HALO ? AFF_WITH_HALO : AFF_OWN_REGIONS);
        model->wants_halo |= use->kind == AFF_READS_HALO;
    }
}

static aff_status plan(aff_model *model, aff_error *error) {
    AFF_TRY(aff_passes_plan(&model->passes, model->stages, model->stage_count, model->last_moment, error));
    model->revision++;
    model->wants_halo = false;
    for (int i = 0; i < model->field_count; i++) {
        model->fields[i].wanted = AFF_NOWHERE;
        model->fields[i].feeds_field = model->fields[i].is_viewed = false;
    }
    for (int i = 0; i < model->field_count; i++)
        if (model->fields[i].kind == AFF_EVOLVING)
            want(model, i, AFF_OWN_REGIONS);
    for (const aff_pass *pass = model->passes.at; pass <= aff_last_pass(&model->passes); pass++)
        for (int i = 0; i < pass->stages.count; i++)
            note_uses(model, &model->stages[pass->stages.at[i]]);
    return AFF_OK;
}

aff_status aff_model_add_field(aff_model *model, aff_region_field field, aff_error *error) {
    aff_region_field *fields = realloc(model->fields, ((size_t)model->field_count + 1) * sizeof *fields);
    if (!fields)
        return aff_out_of_memory(error, "the fields");
    model->fields = fields;
    fields[model->field_count++] = field;
    model->evolves |= field.kind == AFF_EVOLVING;
    return plan(model, error);
}

bool aff_model_keeps_fields(const aff_model *model) {
    for (int i = 0; i < model->field_count; i++)
        if (aff_field_is_kept(&model->fields[i]))
            return true;
    return false;
}

int aff_model_find_field(const aff_model *model, const char *name) {
    for (int i = 0; i < model->field_count; i++)
        if (strcmp(model->fields[i].name, name) == 0)
            return i;
    return -1;
}

int aff_model_find_mesh(const aff_model *model, const char *name, int *component) {
    for (int i = 0; i < model->field_count; i++)
        for (size_t k = 0; k < model->fields[i].mesh_count; k++)
            if (!model->fields[i].meshes[k].is_private &&
                strcmp(model->fields[i].meshes[k].name, name) == 0) {
                *component = model->fields[i].meshes[k].component;
                return i;
            }
    return -1;
}

int aff_model_lanes(aff_model *model, const char *name, int count) {
    for (int i = 0; i < model->lane_row_count; i++)
        if (strcmp(model->lane_rows[i].name, name) == 0)
            return model->lane_rows[i].first;
    const int first = model->lane_row_count < AFF_MOST_LANE_NAMES ? model->lane_count : AFF_MOST_LANES;
    if (first < AFF_MOST_LANES)
        model->lane_rows[model->lane_row_count++] = (aff_lane_row){name, first};
    model->lane_count = first + count;
    return first;
}

bool aff_model_reads_lanes(const aff_model *model, const char *name) {
    int first = AFF_MOST_LANES;
    for (int i = 0; i < model->lane_row_count; i++)
        first = strcmp(model->lane_rows[i].name, name) == 0 ? model->lane_rows[i].first : first;
    for (const aff_stage *stage = model->stages; stage < model->stages + model->stage_count; stage++)
        if (aff_stage_uses(stage, AFF_READS_LANES, first) && !aff_stage_uses(stage, AFF_WRITES_LANES, first))
            return true;
    return false;
}

aff_status aff_model_add_total(aff_model *model, aff_total total, aff_error *error) {
    if (model->total_count == AFF_MOST_TOTALS)
        return aff_fail(error, AFF_FAILED, "a model may have %d totals", AFF_MOST_TOTALS);
    model->totals[model->total_count++] = total;
    return AFF_OK;
}

static aff_status make_room_for(aff_model *model, aff_stage *stage, aff_error *error) {
    if (model->stage_count == AFF_MOST_STAGES || model->lane_count > AFF_MOST_LANES)
        return aff_fail(error, AFF_FAILED, "a model may have %d stages, and %d lanes of %d names",
                        AFF_MOST_STAGES, AFF_MOST_LANES, AFF_MOST_LANE_NAMES);
    static const aff_use none;
    stage->uses = aff_model_copy(model, stage->uses ? stage->uses : &none, stage->use_count * sizeof none);
    return stage->uses ? AFF_OK : aff_out_of_memory(error, "the stages");
}

aff_status aff_model_add_stage(aff_model *model, aff_stage stage, aff_error *error) {
    const aff_status status = make_room_for(model, &stage, error);
    if (status != AFF_OK) {
        if (stage.destroy)
            stage.destroy(stage.context);
        return status;
    }
    int place = model->stage_count++;
    for (; place > 0 && model->stages[place - 1].moment > stage.moment; place--)
        model->stages[place] = model->stages[place - 1];
    model->stages[place] = stage;
    model->has_births |= stage.divides;
    /* The plan with all stages in force is the largest, so no later one can fail. */
    model->stages[place].is_paused = false;
    AFF_TRY(plan(model, error));
    model->stages[place].is_paused = stage.is_paused;
    return plan(model, error);
}

void aff_model_create(const aff_model *model, const aff_births *births) {
    for (int i = 0; i < model->stage_count; i++)
        if (model->stages[i].create)
            model->stages[i].create(model->stages[i].context, births);
}

void aff_model_pause(aff_model *model, const void *context, bool is_paused) {
    for (int i = 0; i < model->stage_count; i++)
        if (model->stages[i].context == context && model->stages[i].is_paused != is_paused) {
            model->stages[i].is_paused = is_paused;
            plan(model, NULL);
        }
}

void aff_model_stop_at(aff_model *model, aff_moment last) {
    model->last_moment = last;
    plan(model, NULL);
}
