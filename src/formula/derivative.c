/*
 * The gradient of a formula of the position, as more operations. Differences would need a step, which single
 * precision makes both coarse and noisy far from the origin. It works forward from the position, so that a
 * choice picks the slope of the branch taken, and the other's infinities do no harm.
 */
#include "formula/compiler.h"

#include <math.h>
#include <stdlib.h>

/* The slope of a node that does not vary along the axis. No operation has this index. */
enum { FLAT = 0 };

typedef struct slopes {
    aff_dag *dag;
    aff_node_index start, *of; /* of each node from `start` on */
} slopes;

static aff_node_index slope_of(const slopes *self, aff_node_index index) {
    return index < self->start ? FLAT : self->of[index - self->start];
}

static aff_node_index value_of(aff_dag *dag, aff_node_index slope) {
    return slope == FLAT ? aff_dag_constant(dag, 0) : slope;
}

static aff_node_index plus(aff_dag *dag, aff_node_index a, aff_node_index b) {
    return a == FLAT ? b : b == FLAT ? a : AFF_APPLY(dag, AFF_OP_ADD, a, b);
}

static aff_node_index minus(aff_dag *dag, aff_node_index a, aff_node_index b) {
    return b == FLAT   ? a
           : a == FLAT ? AFF_APPLY(dag, AFF_OP_NEGATE, b)
                       : AFF_APPLY(dag, AFF_OP_SUBTRACT, a, b);
}

static aff_node_index times(aff_dag *dag, aff_node_index slope, aff_node_index factor) {
    return slope == FLAT ? FLAT : AFF_APPLY(dag, AFF_OP_MULTIPLY, slope, factor);
}

static aff_node_index over(aff_dag *dag, aff_node_index slope, aff_node_index divisor) {
    return slope == FLAT ? FLAT : AFF_APPLY(dag, AFF_OP_DIVIDE, slope, divisor);
}

static aff_node_index choose(aff_dag *dag, aff_node_index test, aff_node_index a, aff_node_index b) {
    if (a == b)
        return a;
    const aff_node_index first = value_of(dag, a);
    return AFF_APPLY(dag, AFF_OP_CHOOSE, test, first, value_of(dag, b));
}

/* A root is infinitely steep at 0, but that of something flat, such as max(x, 0)^2, is flat. */
static aff_node_index unless_flat(aff_dag *dag, aff_node_index inner, aff_node_index slope) {
    return choose(dag, inner, slope, FLAT);
}

static aff_node_index slope_of_power(aff_dag *dag, aff_node_index power, const aff_node_index *in,
                                     const aff_node_index *d) {
    aff_node_index slope = FLAT;
    if (d[0] != FLAT) {
        const aff_node_index lower = AFF_APPLY(dag, AFF_OP_SUBTRACT, in[1], aff_dag_constant(dag, 1));
        const aff_node_index factor = times(dag, in[1], AFF_APPLY(dag, AFF_OP_POWER, in[0], lower));
        slope = unless_flat(dag, d[0], choose(dag, in[1], times(dag, d[0], factor), FLAT));
    }
    if (d[1] == FLAT)
        return slope;
    const aff_node_index factor = times(dag, power, AFF_APPLY(dag, AFF_OP_LOG, in[0]));
    return plus(dag, slope, unless_flat(dag, d[1], choose(dag, power, times(dag, d[1], factor), FLAT)));
}

/* The slope of a vector's length, given the first node of its unit vector. */
static aff_node_index along(aff_dag *dag, aff_node_index unit, const aff_node_index *d, int dimensions) {
    aff_node_index slope = FLAT;
    for (int axis = 0; axis < dimensions; axis++)
        slope = plus(dag, slope, times(dag, d[axis], unit + (aff_node_index)axis));
    return slope;
}

static aff_node_index slope_of_length(aff_dag *dag, const aff_node_index *in, const aff_node_index *d,
                                      int dimensions) {
    const aff_node_index zero = aff_dag_constant(dag, 0);
    return along(dag,
                 dimensions == 2 ? AFF_APPLY(dag, AFF_OP_UNIT_2, in[0], in[1], zero, zero)
                                 : AFF_APPLY(dag, AFF_OP_UNIT_3, in[0], in[1], in[2], zero, zero, zero),
                 d, dimensions);
}

static void slopes_of_unit(aff_dag *dag, aff_node_index unit, const aff_node_index *in,
                           const aff_node_index *d, int dimensions, aff_node_index *out) {
    const aff_node_index length =
        AFF_APPLY(dag, dimensions == 2 ? AFF_OP_LENGTH_2 : AFF_OP_LENGTH_3, in[0], in[1], in[2]);
    const aff_node_index stretch = along(dag, unit, d, dimensions);
    for (int axis = 0; axis < dimensions; axis++) {
        const aff_node_index across = minus(dag, d[axis], times(dag, stretch, unit + (aff_node_index)axis));
        out[axis] = choose(dag, length, over(dag, across, length), FLAT);
    }
}

static aff_node_index slope_of_angle(aff_dag *dag, const aff_node_index *in, const aff_node_index *d) {
    const aff_node_index length = AFF_APPLY(dag, AFF_OP_LENGTH_2, in[0], in[1]);
    const aff_node_index rise = times(dag, d[0], in[1]), turn = minus(dag, rise, times(dag, d[1], in[0]));
    return choose(dag, length, over(dag, over(dag, turn, length), length), FLAT);
}

/* A cosine that rounding took to 1 is about a last place short of it, so its angle's slope is finite. */
static aff_node_index slope_of_asin(aff_dag *dag, aff_node_index sine, aff_node_index slope) {
    const aff_node_index one = aff_dag_constant(dag, 1), under = minus(dag, one, sine);
    const aff_node_index square = times(dag, under, plus(dag, one, sine));
    const aff_node_index kept = AFF_APPLY(dag, AFF_OP_MAX, square, aff_dag_constant(dag, 0x1p-24));
    return over(dag, slope, AFF_APPLY(dag, AFF_OP_SQRT, kept));
}

static aff_node_index slope_of_erf(aff_dag *dag, aff_node_index a, aff_node_index slope) {
    const aff_node_index bell = AFF_APPLY(dag, AFF_OP_EXP, minus(dag, FLAT, times(dag, a, a)));
    return times(dag, slope, times(dag, bell, aff_dag_constant(dag, M_2_SQRTPI)));
}

/* Of an operation with one result. `in` has its operands, and `d` their slopes, of which one is not FLAT. */
static aff_node_index chain(aff_dag *dag, aff_operation operation, aff_node_index result,
                            const aff_node_index *in, const aff_node_index *d) {
    switch (operation) {
    case AFF_OP_NEGATE:
        return minus(dag, FLAT, d[0]);
    case AFF_OP_ADD:
        return plus(dag, d[0], d[1]);
    case AFF_OP_SUBTRACT:
        return minus(dag, d[0], d[1]);
    case AFF_OP_MULTIPLY: {
        const aff_node_index first = times(dag, d[0], in[1]);
        return plus(dag, first, times(dag, d[1], in[0]));
    }
    case AFF_OP_DIVIDE:
        return over(dag, minus(dag, d[0], times(dag, d[1], result)), in[1]);
    case AFF_OP_POWER:
    case AFF_OP_WHOLE_POWER:
        return slope_of_power(dag, result, in, d);
    case AFF_OP_MOD:
        return minus(dag, d[0], times(dag, d[1], AFF_APPLY(dag, AFF_OP_FLOOR, over(dag, in[0], in[1]))));
    case AFF_OP_CHOOSE:
        return choose(dag, in[0], d[1], d[2]);
    case AFF_OP_MIN:
        return choose(dag, AFF_APPLY(dag, AFF_OP_LESS, in[0], in[1]), d[0], d[1]);
    case AFF_OP_MAX:
        return choose(dag, AFF_APPLY(dag, AFF_OP_LESS, in[1], in[0]), d[0], d[1]);
    case AFF_OP_ABS: {
        const aff_node_index is_negative = AFF_APPLY(dag, AFF_OP_LESS, in[0], aff_dag_constant(dag, 0));
        return choose(dag, is_negative, minus(dag, FLAT, d[0]), d[0]);
    }
    case AFF_OP_SQRT:
        return unless_flat(dag, d[0], over(dag, d[0], plus(dag, result, result)));
    case AFF_OP_EXP:
        return times(dag, d[0], result);
    case AFF_OP_LOG:
        return over(dag, d[0], in[0]);
    case AFF_OP_TANH:
        return minus(dag, d[0], times(dag, times(dag, d[0], result), result));
    case AFF_OP_TAN:
        return plus(dag, d[0], times(dag, times(dag, d[0], result), result));
    case AFF_OP_ASIN:
        return slope_of_asin(dag, in[0], d[0]);
    case AFF_OP_ACOS:
        return minus(dag, FLAT, slope_of_asin(dag, in[0], d[0]));
    case AFF_OP_ERF:
        return slope_of_erf(dag, in[0], d[0]);
    case AFF_OP_ERFC:
        return minus(dag, FLAT, slope_of_erf(dag, in[0], d[0]));
    case AFF_OP_ATAN2:
        return slope_of_angle(dag, in, d);
    case AFF_OP_LENGTH_2:
    case AFF_OP_LENGTH_3:
        return slope_of_length(dag, in, d, aff_operation_shapes[operation].operands);
    default: /* tests, sign, floor and round */
        return FLAT;
    }
}

static void differentiate(const slopes *self, aff_node_index index, int axis) {
    aff_dag *dag = self->dag;
    const aff_dag_node node = *aff_dag_at(dag, index);
    const aff_operation_shape shape = aff_operation_shapes[node.operation];
    aff_node_index d[AFF_MOST_OPERANDS] = {FLAT}, *out = &self->of[index - self->start];
    bool varies = false;
    for (int i = 0; i < shape.operands; i++)
        varies |= (d[i] = slope_of(self, node.operands[i])) != FLAT;
    if (node.operation == AFF_OP_INPUT && aff_dag_input_of(&node).index == axis)
        *out = aff_dag_constant(dag, 1);
    if (!varies || node.operation == AFF_OP_RESULT)
        return;
    if (node.operation == AFF_OP_SINCOS) {
        out[0] = times(dag, d[0], index + 1);
        out[1] = minus(dag, FLAT, times(dag, d[0], index));
    } else if (shape.results > 1) {
        slopes_of_unit(dag, index, node.operands, d, shape.results, out);
    } else {
        *out = chain(dag, node.operation, index, node.operands, d);
    }
}

/* `in` has those of the operands. */
static double coefficient_of(const aff_dag *dag, const aff_dag_node *node,
                             const double in[AFF_MOST_OPERANDS]) {
    switch (node->operation) {
    case AFF_OP_COPY:
    case AFF_OP_WIDEN:
        return in[0];
    case AFF_OP_NEGATE:
        return -in[0];
    case AFF_OP_ADD:
        return in[0] + in[1];
    case AFF_OP_SUBTRACT:
        return in[0] - in[1];
    case AFF_OP_MULTIPLY:
        return in[in[0] == 0] * aff_dag_exact_value(dag, node->operands[in[0] != 0]);
    case AFF_OP_DIVIDE:
        return in[0] / aff_dag_exact_value(dag, node->operands[1]);
    default:
        return NAN;
    }
}

aff_status aff_term_coefficient(aff_compiler *compiler, const aff_term *number, int field,
                                double *coefficient) {
    const aff_dag *dag = compiler->dag;
    const aff_node_index start = dag->program_start, end = aff_dag_count(dag);
    double *of = calloc(end - start + 1, sizeof *of);
    if (!of)
        return aff_out_of_memory(compiler->error, "the formulas");
    for (aff_node_index index = start; index < end; index++) {
        const aff_dag_node *node = aff_dag_at(dag, index);
        double in[AFF_MOST_OPERANDS] = {0};
        bool varies = false;
        for (int i = 0; i < aff_operation_shapes[node->operation].operands; i++)
            varies |= (in[i] = node->operands[i] < start ? 0 : of[node->operands[i] - start]) != 0;
        if (varies)
            of[index - start] = coefficient_of(dag, node, in);
        else if (node->operation == AFF_OP_INPUT && aff_dag_input_of(node).quantity == AFF_QUANTITY_FIELD)
            of[index - start] = aff_dag_input_of(node).index == field ? 1 : NAN;
    }
    *coefficient = number->nodes[0] < start ? 0 : of[number->nodes[0] - start];
    free(of);
    return AFF_OK;
}

aff_status aff_term_gradient(aff_compiler *compiler, const aff_term *number, aff_term *gradient) {
    aff_dag *dag = compiler->dag;
    const aff_node_index start = dag->program_start, end = aff_dag_count(dag);
    *gradient = (aff_term){AFF_FORMULA_VECTOR, .span = number->span};
    for (int axis = 0; axis < aff_width_of(compiler, AFF_FORMULA_VECTOR); axis++) {
        const slopes self = {dag, start, calloc(end - start + 1, sizeof *self.of)};
        if (!self.of)
            return aff_out_of_memory(compiler->error, "the formulas");
        for (aff_node_index index = start; index < end; index++)
            differentiate(&self, index, axis);
        gradient->nodes[axis] = value_of(dag, slope_of(&self, number->nodes[0]));
        free(self.of);
    }
    return AFF_OK;
}
