#include "rules/attributes.h"

#include "core/text.h"
#include "tile/binder.h"

#include <math.h>

static char *value_in(const aff_births *births, size_t record, int column) {
    return births->records + record * births->layout->record_size + births->layout->columns[column].offset;
}

static void set_attribute(const aff_formula_state *state, const aff_births *births,
                          const aff_program *program, size_t first, size_t count) {
    const aff_subjects subjects = {count, births->tick, .records = value_in(births, first, AFF_COLUMN_ID),
                                   .layout = births->layout, .grid = births->grid};
    const float *const *outputs = aff_formula_run(state, program, &subjects);
    if (program->outputs->quantity == AFF_QUANTITY_ID) {
        const int column = aff_formula_column(state, AFF_QUANTITY_ID, program->outputs->index);
        for (size_t lane = 0; lane < count; lane++)
            *(aff_id *)value_in(births, first + lane, column) =
                aff_id_of_parts(outputs[0][lane], outputs[1][lane], outputs[2][lane]);
        return;
    }
    for (size_t i = 0; i < program->output_count; i++) {
        int column = state->first_attribute + program->outputs[i].index;
        for (size_t lane = 0; lane < count; lane++) {
            *(float *)value_in(births, first + lane, column) = outputs[i][lane];
            if (!isfinite(outputs[i][lane]))
                aff_formula_fault(births->fault, &program->outputs[i], births->tick,
                                  *(const aff_id *)value_in(births, first + lane, AFF_COLUMN_ID), "",
                                  outputs[i][lane], "it must be finite");
        }
    }
}

static void create(void *context, const aff_births *births) {
    const aff_formula_state *state = context;
    for (size_t first = 0; first < births->count; first += AFF_BATCH)
        for (int i = 0; i < state->formulas->attribute_count; i++) {
            const aff_formula_attribute *attribute = &state->formulas->attributes[i];
            if (!births->is_given || !births->is_given[state->first_attribute + attribute->first])
                set_attribute(state, births, attribute->program, first,
                              AFF_MIN(births->count - first, AFF_BATCH));
        }
}

static void destroy(void *context) {
    aff_formula_state_free(context);
}

static aff_status add_remainder(aff_model *model, aff_formula_state *state, aff_quantity quantity, int index,
                                aff_error *error) {
    const int number = aff_remainder_number(quantity, index);
    if (!(state->formulas->remainders >> number & 1))
        return AFF_OK;
    state->remainders[number] = model->layout.count;
    return aff_model_add_remainder(model, aff_formula_column(state, quantity, index), error);
}

aff_status aff_attributes_join(aff_model *model, const aff_settings *settings, aff_error *error) {
    const aff_formulas *formulas = settings->formulas;
    if (!formulas)
        return AFF_OK;
    aff_formula_state *state = aff_formula_state_make(formulas, model, model->path, settings->seed);
    if (!state)
        return aff_out_of_memory(error, "the formulas");
    /* Last, since an attribute may read the position that another stage gives. */
    const aff_stage stage = {.moment = AFF_TO_GUIDE, .context = state, .create = create, .destroy = destroy};
    AFF_TRY(aff_model_add_stage(model, stage, error));
    model->formula_state = state;
    state->first_attribute = model->layout.count;
    for (int i = 0; i < formulas->attribute_count; i++)
        for (int axis = 0; axis < formulas->attributes[i].width; axis++) {
            const char *name = formulas->attributes[i].name;
            if (formulas->attributes[i].width > 1)
                name = aff_model_own(model, aff_format_text("%s/%c", name, "xyz"[axis]));
            AFF_TRY(name ? aff_layout_add(&model->layout, name,
                                          formulas->attributes[i].is_id ? AFF_U64 : AFF_F32, true, error)
                         : aff_out_of_memory(error, "the columns"));
        }
    model->layout.velocity = formulas->velocity ? state->first_attribute + formulas->velocity->first : 0;
    for (int i = 0; i < formulas->attribute_numbers; i++)
        AFF_TRY(add_remainder(model, state, AFF_QUANTITY_ATTRIBUTE, i, error));
    for (aff_quantity own = AFF_QUANTITY_SPEED; own <= AFF_QUANTITY_PTA; own++)
        AFF_TRY(add_remainder(model, state, own, 0, error));
    for (int axis = 0; axis < formulas->dimensions; axis++)
        AFF_TRY(add_remainder(model, state, AFF_QUANTITY_HEADING, axis, error));
    state->first_result = model->layout.count;
    for (int i = 0; i < formulas->result_numbers; i++)
        AFF_TRY(aff_layout_add(&model->layout, formulas->result_names[i], AFF_F32, false, error));
    return AFF_OK;
}
