#include "ambient/for_formulas.h"

typedef struct spreading {
    aff_spread_kernel *kernel;
    int felt_lanes;
    unsigned read;                 /* a bit for each float of aff_ambient */
    int lanes[AFF_AMBIENT_FLOATS]; /* of those */
    double units[AFF_AMBIENT_FLOATS];
} spreading;

/* The float of aff_ambient that an input reads, or -1. */
static int ambient_float(aff_program_input input) {
    static const size_t offsets[] = {
        [AFF_QUANTITY_DENSITY] = offsetof(aff_ambient, density),
        [AFF_QUANTITY_GRADIENT] = offsetof(aff_ambient, gradient),
        [AFF_QUANTITY_CHARGE] = offsetof(aff_ambient, charge),
        [AFF_QUANTITY_CHARGE_GRADIENT] = offsetof(aff_ambient, charge_gradient),
        [AFF_QUANTITY_POLARITY] = offsetof(aff_ambient, polarity),
        [AFF_QUANTITY_WIND] = offsetof(aff_ambient, wind),
    };
    const bool is_ambient = input.quantity >= AFF_QUANTITY_DENSITY && input.quantity <= AFF_QUANTITY_WIND;
    return is_ambient ? (int)(offsets[input.quantity] / sizeof(float)) + input.index : -1;
}

static aff_status make_room(void *context, const aff_batch *batch, aff_buffer *scratch, aff_error *error) {
    (void)context, (void)batch;
    return aff_buffer_scratch(scratch, AFF_AMBIENT_FLOATS * sizeof(aff_lanes))
               ? AFF_OK
               : aff_out_of_memory(error, "the rule");
}

static void spread(void *context, aff_batch *batch, aff_buffer *scratch) {
    const spreading *self = context;
    aff_lanes *values = (aff_lanes *)scratch->bytes;
    self->kernel(aff_felt_by(batch, self->felt_lanes), batch->count, self->read, self->units, values);
    for (int k = 0; k < AFF_AMBIENT_FLOATS; k++)
        if (self->read >> k & 1)
            batch->lanes[self->lanes[k]] = values[k].at;
}

aff_status aff_ambient_for_formulas_join(aff_model *model, const aff_settings *settings, aff_error *error) {
    /* It only copies, so it needs no scalar twin. */
    static aff_spread_kernel *const kernels[AFF_PATHS] =
        AFF_BY_PATH(aff_spread_felt_portable, aff_spread_felt);
    spreading self = {kernels[model->path], aff_felt_lanes(model), .read = 0};
    aff_ambient_units(&settings->space, self.units);
    for (size_t reader = 0; settings->formulas && reader < settings->formulas->sensing_count; reader++) {
        const aff_program *rule = settings->formulas->sensing[reader];
        for (size_t i = 0; rule && i < rule->input_count; i++) {
            const int k = ambient_float(rule->inputs[i]);
            if (k >= 0 && !(self.read >> k & 1)) {
                self.units[k] /= aff_input_scale(&settings->formulas->units, rule->inputs[i].quantity);
                self.read |= 1U << k;
                self.lanes[k] = aff_formula_lane(model->formula_state, rule->inputs[i]);
            }
        }
    }
    if (!self.read)
        return AFF_OK;
    aff_use uses[AFF_QUANTITIES] = {{AFF_READS_LANES, self.felt_lanes}};
    aff_stage stage = {.moment = AFF_TO_SENSE,
                       .uses = uses,
                       .use_count = 1,
                       .context = aff_model_copy(model, &self, sizeof self),
                       .begin_tile = make_room,
                       .apply = spread};
    for (aff_quantity quantity = AFF_QUANTITY_DENSITY; quantity <= AFF_QUANTITY_WIND; quantity++)
        uses[stage.use_count++] = (aff_use){AFF_WRITES_LANES, aff_formula_lanes(model, quantity)};
    return stage.context ? aff_model_add_stage(model, stage, error) : aff_out_of_memory(error, "the rule");
}
