#include "tile/formula_state.h"

#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

static const struct lane_row {
    const char *name;
    int count;
} lane_rows[AFF_QUANTITIES] = {
    [AFF_QUANTITY_POSITION] = {"position", 3},
    [AFF_QUANTITY_OFFSET] = {"offset", 3},
    [AFF_QUANTITY_STEP] = {"step", 1},
    [AFF_QUANTITY_MOVE] = {"move", 3},
    [AFF_QUANTITY_DENSITY] = {"density", 1},
    [AFF_QUANTITY_GRADIENT] = {"gradient", 3},
    [AFF_QUANTITY_CHARGE] = {"charge", 1},
    [AFF_QUANTITY_CHARGE_GRADIENT] = {"charge_gradient", 3},
    [AFF_QUANTITY_POLARITY] = {"polarity", 1},
    [AFF_QUANTITY_WIND] = {"wind", 3},
    [AFF_QUANTITY_FIELD] = {"field", AFF_FORMULA_MAX_FIELDS},
    [AFF_QUANTITY_FIELD_GRADIENT] = {"field gradient", 3 * AFF_FORMULA_MAX_FIELDS},
    [AFF_QUANTITY_CLEARANCE] = {"clearance", 1},
    [AFF_QUANTITY_CLEARANCE_GRADIENT] = {"clearance gradient", 3},
    [AFF_QUANTITY_MEMBER] = {"member", 1},
    [AFF_QUANTITY_TRACK] = {"track", AFF_TRACK_FIRST_KEY + AFF_FORMULA_MAX_SECTION_KEYS},
};

int aff_formula_lanes(aff_model *model, aff_quantity quantity) {
    return aff_model_lanes(model, lane_rows[quantity].name, lane_rows[quantity].count);
}

aff_formula_state *aff_formula_state_make(const aff_formulas *formulas, aff_model *model, aff_path path,
                                          uint64_t seed) {
    const int workers = omp_get_max_threads();
    aff_formula_state *state = calloc(1, sizeof *state + (size_t)workers * sizeof *state->workers);
    if (!state)
        return NULL;
    state->formulas = formulas;
    state->worker_count = workers;
    /* With no model, only the walls' programs run. */
    state->lanes[true][AFF_QUANTITY_POSITION] = state->lanes[false][AFF_QUANTITY_OFFSET] = 3;
    for (aff_quantity quantity = 0; model && quantity < AFF_QUANTITIES; quantity++)
        state->lanes[false][quantity] = lane_rows[quantity].name ? aff_formula_lanes(model, quantity) : -1;
    for (aff_formula_worker *worker = state->workers; worker < state->workers + workers; worker++) {
        *worker = (aff_formula_worker){aff_evaluator_make(formulas, path, seed),
                                       aligned_alloc(AFF_CACHE_LINE, sizeof *worker->room)};
        if (!worker->evaluator || !worker->room) {
            aff_formula_state_free(state);
            return NULL;
        }
    }
    return state;
}

void aff_formula_state_free(aff_formula_state *state) {
    for (int worker = 0; state && worker < state->worker_count; worker++) {
        aff_evaluator_free(state->workers[worker].evaluator);
        free(state->workers[worker].room);
    }
    free(state);
}

int aff_formula_column(const aff_formula_state *state, aff_quantity quantity, int index) {
    static const int first_columns[] = {
        [AFF_QUANTITY_POSITION] = AFF_COLUMN_POSITION, [AFF_QUANTITY_HEADING] = AFF_COLUMN_HEADING,
        [AFF_QUANTITY_SPEED] = AFF_COLUMN_SPEED,       [AFF_QUANTITY_WEIGHT] = AFF_COLUMN_WEIGHT,
        [AFF_QUANTITY_PTA] = AFF_COLUMN_PTA,           [AFF_QUANTITY_POPULATION] = AFF_COLUMN_POPULATION,
    };
    if (quantity == AFF_QUANTITY_ATTRIBUTE)
        return state->first_attribute + index;
    if (quantity == AFF_QUANTITY_REMAINDER)
        return state->remainders[index];
    if (quantity == AFF_QUANTITY_RESULT)
        return state->first_result + index;
    if (quantity == AFF_QUANTITY_ID)
        return aff_id_attribute(index) == AFF_OWN_ID ? AFF_COLUMN_ID
                                                     : state->first_attribute + aff_id_attribute(index);
    return (size_t)quantity < AFF_COUNT_OF(first_columns) ? first_columns[quantity] + index : -1;
}

aff_use aff_formula_use(const aff_formula_state *state, aff_program_input input) {
    const int column = aff_formula_column(state, input.quantity, input.index);
    if (column < 0)
        return (aff_use){AFF_READS_LANES, state->lanes[false][input.quantity]};
    return (aff_use){AFF_READS_COLUMN, column};
}

const char *aff_demand_finite(const aff_formulas *formulas, float value) {
    return formulas->has_extremes && isinf(value) ? "it must be finite; least and most are infinite with no "
                                                    "pair, so write if(abs(a) < inf, a, 0)"
                                                  : "it must be finite";
}

void aff_formula_fault(aff_fault *fault, const aff_program_output *output, uint64_t tick, aff_id id,
                       const char *what, float value, const char *demand) {
    const bool may_be_large = isinf(value) && strcmp(demand, "it must be finite") == 0;
    aff_fault_note(fault, id, "%s:%zu: at tick %" PRIu64 ", %s%s is %.9g for afflate %" PRIu64 ", but %s%s",
                   output->file, output->line, tick, what, output->name,
                   isnan(value) ? (double)NAN : (double)value, id, demand,
                   may_be_large ? ", and single precision ends at 3.4e38" : "");
}
