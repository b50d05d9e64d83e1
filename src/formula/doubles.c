#include "formula/doubles.h"

#include <stdlib.h>

/* How far below a difference its cancelling parts are looked for. */
enum { DEEPEST = 6 };

/* A random turn of this many radians makes rounding a fair lottery, in which no drift is lost. */
#define LEAST_NOISE 0x1p-16

static bool is_near_one(double ratio) {
    return fabs(ratio - 1) < AFF_SLOW_CHANGE;
}

/* The node's value if all that is added on the way is small, or else NaN. With a `base`, as a multiple of
 * that. */
static double nominal(const aff_dag *dag, aff_node_index index,
                      aff_node_index base, // NOLINT(misc-no-recursion)
                      int depth) {
    const aff_dag_node *node = aff_dag_at(dag, index);
    const aff_operation operation = node->operation;
    if (index == base)
        return 1;
    if (node->variation == AFF_CONSTANT || depth-- == 0)
        return base ? NAN : aff_dag_exact_value(dag, index);
    if (operation == AFF_OP_EXP)
        return base ? NAN : 1;
    if (operation != AFF_OP_COPY && operation != AFF_OP_SQRT &&
        (operation < AFF_OP_ADD || operation > AFF_OP_WHOLE_POWER))
        return NAN;
    const aff_node_index *in = node->operands;
    const double a = nominal(dag, in[0], base, depth);
    switch (operation) {
    case AFF_OP_COPY:
        return a;
    case AFF_OP_ADD:
    case AFF_OP_SUBTRACT: {
        const double b = (operation == AFF_OP_ADD ? 1 : -1) * nominal(dag, in[1], base, depth);
        return isnan(a) ? b : isnan(b) ? a : a + b;
    }
    case AFF_OP_MULTIPLY: {
        const double carrier = isnan(a) && base ? nominal(dag, in[1], base, depth) : a;
        return isnan(carrier) ? NAN : carrier * nominal(dag, in[!isnan(a)], 0, depth);
    }
    case AFF_OP_DIVIDE:
        return isnan(a) ? NAN : a / nominal(dag, in[1], 0, depth);
    case AFF_OP_SQRT:
        return base ? NAN : sqrt(a);
    default: {
        const double power = aff_dag_exact_value(dag, in[1]);
        return base || isnan(a) ? NAN : isnan(power) ? 1 : pow(a, power);
    }
    }
}

static aff_node_index nominal_in_doubles(aff_dag *dag, aff_node_index index, // NOLINT(misc-no-recursion)
                                         aff_node_index base, int depth) {
    const aff_dag_node node = *aff_dag_at(dag, index);
    if (index == base || node.variation != AFF_BY_LANE || node.operation == AFF_OP_COPY || depth == 0 ||
        (isnan(nominal(dag, index, base, depth)) && isnan(nominal(dag, index, 0, depth))))
        return aff_dag_double(dag, index);
    aff_node_index in[AFF_MOST_OPERANDS] = {0};
    for (int i = 0; i < aff_operation_shapes[node.operation].operands; i++)
        in[i] = nominal_in_doubles(dag, node.operands[i], base, depth - 1);
    return aff_dag_redo(dag, index, in);
}

aff_node_index aff_careful_difference(aff_dag *dag, aff_node_index a, aff_node_index b) {
    const aff_node_index sides[2] = {a, b};
    for (int i = 0; i < 2 && a != b; i++) {
        const aff_node_index base = aff_dag_at(dag, sides[i])->variation == AFF_BY_LANE ? sides[i] : 0;
        if (aff_dag_at(dag, sides[!i])->variation != AFF_BY_LANE ||
            !is_near_one(nominal(dag, sides[!i], base, DEEPEST) / nominal(dag, sides[i], base, DEEPEST)))
            continue;
        const aff_node_index first = nominal_in_doubles(dag, a, base, DEEPEST);
        return aff_dag_single(
            dag, AFF_APPLY(dag, AFF_OP_SUBTRACT, first, nominal_in_doubles(dag, b, base, DEEPEST)));
    }
    return AFF_APPLY(dag, AFF_OP_SUBTRACT, a, b);
}

/* A bit for each operand that a small change passes through. */
static unsigned smooth_operands(aff_operation operation) {
    if ((operation >= AFF_OP_LESS && operation <= AFF_OP_OR) ||
        (operation >= AFF_OP_SIGN && operation <= AFF_OP_ROUND) || operation == AFF_OP_READ ||
        operation == AFF_OP_NORMALS || operation == AFF_OP_ACCUMULATE)
        return 0;
    return operation == AFF_OP_CHOOSE ? 6 : (1U << aff_operation_shapes[operation].operands) - 1;
}

static bool is_choice(aff_operation operation) {
    return operation >= AFF_OP_CHOOSE && operation <= AFF_OP_MAX;
}

static bool is_sum(aff_operation operation) {
    return operation == AFF_OP_ADD || operation == AFF_OP_SUBTRACT;
}

static bool is_unit(aff_operation operation) {
    return operation == AFF_OP_UNIT_2 || operation == AFF_OP_UNIT_3;
}

/* What has become of the old heading. A choice gives the later of two. */
typedef enum turn { UNRELATED, KEPT, SHAKEN, ADDED_TO, TURNED } turn;

/* How closely a node has to follow the old values. */
typedef enum care { FOR_NOTHING, FOR_DIRECTION, FOR_SIZE } care;

/* What is known of one node. Each pass starts with zeros. */
typedef struct note {
    bool carries; /* an old value */
    int scalings; /* on the way from that; 2 stands for anything but a constant factor */
    double gain;  /* NaN unless it is constant */
    turn turn;
    double noise;
    bool is_unit, is_angular; /* it is a part of a unit vector; its noise is that of an angle */

    uint64_t inputs;
    bool rounds, is_factor, is_added;
    care care;
    aff_node_index value, wide; /* made anew, as it was and in double precision */
} note;

typedef struct pass {
    aff_dag *dag;
    aff_node_index start, end;
    note *notes, outside;
} pass;

static bool begin(pass *self, aff_dag *dag) {
    *self = (pass){dag, dag->program_start, .end = aff_dag_count(dag)};
    self->notes = dag->has_failed ? NULL : calloc(self->end - self->start + 1, sizeof(note));
    return !(dag->has_failed = !self->notes);
}

static note *at(pass *self, aff_node_index index) {
    self->outside = (note){.value = index};
    return index >= self->start ? &self->notes[index - self->start] : &self->outside;
}

/* Copies the notes of a node's operands, and returns a bit for each that brings it an old value. */
static unsigned read_operands(pass *self, const aff_dag_node *node, note in[AFF_MOST_OPERANDS]) {
    unsigned carriers = 0;
    for (int i = 0; i < AFF_MOST_OPERANDS; i++) {
        in[i] = *at(self, i < aff_operation_shapes[node->operation].operands ? node->operands[i] : 0);
        carriers |= (unsigned)in[i].carries << i;
    }
    return carriers & smooth_operands(node->operation);
}

static note scaled(note way, double factor, int scalings) {
    return (note){true, isnan(factor) ? 2 : AFF_MIN(way.scalings + scalings, 2), .gain = way.gain * factor};
}

/* 2 if it needs doubles, and 1 if a remainder serves. */
static int demand_of(note way) {
    return !way.carries ? -1 : isnan(way.gain) || is_near_one(way.gain) ? 1 + (way.scalings == 2) : 0;
}

static note follow_value(const aff_dag *dag, const aff_dag_node *node, const note *in, unsigned carriers) {
    const aff_operation operation = node->operation;
    if (!carriers)
        return (note){0};
    const int first = __builtin_ctz(carriers), last = 31 - __builtin_clz(carriers);
    const double sign = operation == AFF_OP_SUBTRACT ? -1 : 1,
                 constant = aff_dag_exact_value(dag, node->operands[!first]);
    if (is_choice(operation))
        return in[demand_of(in[last]) > demand_of(in[first]) ? last : first];
    if (is_sum(operation) && first == last)
        return first == 1 && sign < 0 ? scaled(in[1], -1, 2) : in[first];
    if (is_sum(operation))
        return in[0].scalings == 0               ? in[0]
               : in[1].scalings == 0 && sign > 0 ? in[1]
                                                 : (note){true, 2, .gain = in[0].gain + sign * in[1].gain};
    switch (operation) {
    case AFF_OP_MOD:
        return in[0];
    case AFF_OP_MULTIPLY:
        return scaled(in[first], constant, 1);
    case AFF_OP_DIVIDE:
        return scaled(in[first], first == 0 ? 1 / constant : NAN, 1);
    case AFF_OP_NEGATE:
        return scaled(in[0], -1, 2);
    default:
        return scaled(in[first], operation == AFF_OP_COPY || operation == AFF_OP_WIDEN ? 1 : NAN, 2);
    }
}

/* The size of what is surely random in a value that does not come from the heading. */
static note follow_noise(const aff_dag *dag, const aff_dag_node *node, const note *in) {
    const int noisy = in[1].noise > in[0].noise;
    const double constant = fabs(aff_dag_exact_value(dag, node->operands[!noisy]));
    switch (node->operation) {
    case AFF_OP_DRAW:
    case AFF_OP_NORMALS:
        return (note){.noise = 1};
    case AFF_OP_SINCOS:
        return (note){.noise = AFF_MIN(in[0].noise, 1), .is_angular = true};
    case AFF_OP_NEGATE:
    case AFF_OP_ADD:
    case AFF_OP_SUBTRACT:
        return (note){.noise = in[noisy].noise};
    case AFF_OP_MULTIPLY:
        return in[!noisy].is_unit ? in[noisy] : (note){.noise = fmax(in[noisy].noise * constant, 0)};
    case AFF_OP_DIVIDE:
        return (note){.noise = noisy ? 0 : fmax(in[0].noise / constant, 0)};
    default:
        return (note){.is_unit = is_unit(node->operation)};
    }
}

/* Noise is weighed only against the heading itself or as an angle, so its size has no unit. */
static turn follow_turn(const aff_dag_node *node, const note *in, unsigned carriers) {
    const aff_operation operation = node->operation;
    const int first = __builtin_ctz(carriers);
    const bool is_noisy = in[!first].noise >= LEAST_NOISE;
    if (is_sum(operation))
        return in[0].turn == SHAKEN || in[1].turn == SHAKEN   ? SHAKEN
               : in[0].turn == TURNED || in[1].turn == TURNED ? TURNED
               : is_noisy                                     ? SHAKEN
                                                              : ADDED_TO;
    if (operation == AFF_OP_MULTIPLY && is_noisy && in[!first].is_angular)
        return SHAKEN;
    if (operation != AFF_OP_CHOOSE && operation != AFF_OP_NEGATE && !is_unit(operation))
        return TURNED;
    turn latest = KEPT;
    for (int i = first; carriers >> i; i++)
        latest = AFF_MAX(latest, in[i].turn);
    return latest;
}

bool aff_may_creep(aff_dag *dag, aff_wanted_output target) {
    const aff_quantity quantity = target.output.quantity;
    const bool is_heading = quantity == AFF_QUANTITY_HEADING;
    pass self;
    if (aff_remainder_number(quantity, target.output.index) < 0 || !begin(&self, dag))
        return false;
    for (aff_node_index index = self.start; index < self.end; index++) {
        const aff_dag_node *node = aff_dag_at(dag, index);
        const aff_program_input input = aff_dag_input_of(node);
        note in[AFF_MOST_OPERANDS], *own = at(&self, index);
        const unsigned carriers = read_operands(&self, node, in);
        if (node->operation == AFF_OP_INPUT && input.quantity == quantity &&
            (is_heading || input.index == target.output.index))
            *own = (note){true, .gain = 1, .turn = KEPT};
        else if (node->operation == AFF_OP_RESULT)
            *own = in[0];
        else if (!is_heading)
            *own = follow_value(dag, node, in, carriers);
        else
            *own = carriers ? (note){true, .turn = follow_turn(node, in, carriers)}
                            : follow_noise(dag, node, in);
    }
    const note last = *at(&self, target.node);
    free(self.notes);
    return is_heading ? last.turn > SHAKEN : demand_of(last) == 2;
}

/* What multiplies a value must be as fine as that value, or 1 - k * dt would be 1. What is added need not. */
static void mark_operands(pass *self, aff_node_index index, bool has_old_values) {
    const aff_dag_node *node = aff_dag_at(self->dag, index);
    const aff_operation operation = node->operation;
    const note own = *at(self, index);
    const bool scales = operation >= AFF_OP_MULTIPLY && operation <= AFF_OP_WHOLE_POWER;
    const bool has_factors = own.care
                                 ? has_old_values && own.care == FOR_SIZE && scales
                                 : own.is_factor && (operation < AFF_OP_EXP || operation > AFF_OP_SINCOS);
    for (int i = 0; i < AFF_MOST_OPERANDS; i++) {
        if (!(smooth_operands(operation) >> i & 1))
            continue;
        const aff_dag_node *source = aff_dag_at(self->dag, node->operands[i]);
        note *operand = at(self, node->operands[i]);
        operand->care = operand->carries ? AFF_MAX(operand->care, own.care) : FOR_NOTHING;
        operand->is_factor |= has_factors && source->variation == AFF_BY_LANE;
        operand->is_added |= own.care && operation == AFF_OP_ADD;
    }
}

static void remake(pass *self, aff_node_index index, bool has_old_values) {
    aff_dag *dag = self->dag;
    const aff_dag_node node = *aff_dag_at(dag, index);
    const bool is_result = node.operation == AFF_OP_RESULT;
    note in[AFF_MOST_OPERANDS], *own = at(self, index);
    read_operands(self, &node, in);
    own->care = is_result ? in[0].care : own->care;
    const bool is_doubled =
        is_result ? in[0].wide : smooth_operands(node.operation) && (own->care || own->is_factor);
    aff_node_index values[AFF_MOST_OPERANDS] = {0}, wides[AFF_MOST_OPERANDS] = {0};
    for (int i = 0; i < aff_operation_shapes[node.operation].operands; i++) {
        values[i] = in[i].value;
        wides[i] = in[i].wide || !is_doubled ? in[i].wide : aff_dag_double(dag, values[i]);
    }
    if (is_doubled)
        own->wide = node.operation == AFF_OP_COPY ? wides[0] : aff_dag_redo(dag, index, wides);
    /* As in AFF_OP_ACCUMULATE, taking away all that there is leaves exactly 0. */
    if (has_old_values && own->care == FOR_SIZE && node.operation == AFF_OP_SUBTRACT && node.is_single &&
        !in[1].carries && !in[1].is_added) {
        const aff_node_index is_all = aff_dag_double(dag, AFF_APPLY(dag, AFF_OP_EQUAL, values[0], values[1]));
        own->wide = AFF_APPLY(dag, AFF_OP_CHOOSE, is_all, aff_dag_constant(dag, 0), own->wide);
    }
    own->value = !is_doubled || !own->care ? aff_dag_redo(dag, index, values)
                 : node.is_single          ? aff_dag_single(dag, own->wide)
                                           : own->wide;
}

/* It ends the pass, in which the nodes that carry are marked. */
static void double_outputs(pass *self, aff_wanted_output *outputs, size_t count, bool has_old_values) {
    aff_dag *dag = self->dag;
    for (aff_wanted_output *output = outputs; output < outputs + count; output++)
        if (output->is_double)
            at(self, output->node)->care =
                output->output.quantity == AFF_QUANTITY_HEADING ? FOR_DIRECTION : FOR_SIZE;
    for (aff_node_index index = self->end; index-- > self->start;)
        mark_operands(self, index, has_old_values);
    for (aff_node_index index = self->start; index < self->end && !dag->has_failed; index++)
        remake(self, index, has_old_values);
    for (aff_wanted_output *output = outputs; output < outputs + count; output++) {
        const note last = *at(self, output->node);
        output->node = last.value;
        if (output->is_double && last.wide)
            output->remainder = aff_dag_single(dag, AFF_APPLY(dag, AFF_OP_LEFTOVER, last.wide));
    }
    free(self->notes);
}

static aff_node_index add_remainder(aff_dag *dag, aff_node_index old, aff_program_output output) {
    const aff_program_input rest = {AFF_QUANTITY_REMAINDER,
                                    aff_remainder_number(output.quantity, output.index), false};
    const aff_node_index wide = aff_dag_double(dag, old);
    return AFF_APPLY(dag, AFF_OP_ADD, wide, aff_dag_double(dag, aff_dag_input(dag, rest)));
}

void aff_targets_double(aff_dag *dag, aff_wanted_output *outputs, size_t count) {
    pass self;
    if (!begin(&self, dag))
        return;
    for (aff_node_index index = self.start; index < self.end; index++) {
        const aff_dag_node node = *aff_dag_at(dag, index);
        const aff_program_input input = aff_dag_input_of(&node);
        note in[AFF_MOST_OPERANDS], *own = at(&self, index);
        own->carries = read_operands(&self, &node, in);
        for (size_t i = 0; node.operation == AFF_OP_INPUT && i < count; i++)
            if (outputs[i].is_double && outputs[i].output.quantity == input.quantity &&
                outputs[i].output.index == input.index)
                *own = (note){true, .wide = add_remainder(dag, index, outputs[i].output)};
    }
    double_outputs(&self, outputs, count, true);
}

void aff_terms_double(aff_dag *dag, aff_wanted_output *terms, size_t count) {
    pass self;
    if (!begin(&self, dag))
        return;
    for (aff_node_index index = self.start, inputs = 0; index < self.end; index++) {
        const aff_dag_node *node = aff_dag_at(dag, index);
        const aff_operation operation = node->operation;
        note in[AFF_MOST_OPERANDS], *own = at(&self, index);
        read_operands(&self, node, in);
        /* Any other function has the same rounded value in each term, which is all that a variance needs. */
        own->carries = node->variation == AFF_BY_LANE && smooth_operands(operation) &&
                       operation != AFF_OP_RESULT &&
                       ((operation <= AFF_OP_SQRT && operation != AFF_OP_POWER && operation != AFF_OP_MOD) ||
                        operation == AFF_OP_LENGTH_2 || operation == AFF_OP_LENGTH_3);
        own->rounds = own->carries && !is_choice(operation);
        own->inputs = operation == AFF_OP_INPUT ? UINT64_C(1) << inputs++ % 64 : 0;
        for (int i = 0; i < AFF_MOST_OPERANDS; i++)
            if (smooth_operands(operation) >> i & 1) {
                own->inputs |= in[i].inputs;
                own->rounds |= own->carries && in[i].rounds;
            }
    }
    uint64_t once = 0, twice = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t inputs = terms[i].is_double ? at(&self, terms[i].node)->inputs : 0;
        twice |= once & inputs;
        once |= inputs;
    }
    for (size_t i = 0; i < count; i++) {
        const note *term = at(&self, terms[i].node);
        terms[i].is_double &= term->rounds && term->inputs & twice;
    }
    double_outputs(&self, terms, count, false);
}
