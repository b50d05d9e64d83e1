#include "formula/dag.h"

#include "core/afflate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_TABLE_SIZE = 256, MOST_NODES = 1 << 30 };

/* The first nodes are the dummy and its later results. */
bool aff_dag_open(aff_dag *dag) {
    static const aff_dag_node dummies[AFF_MOST_RESULTS];
    *dag = (aff_dag){.table = calloc(FIRST_TABLE_SIZE, sizeof *dag->table), .table_size = FIRST_TABLE_SIZE};
    return dag->table && aff_buffer_append(&dag->nodes, dummies, sizeof dummies);
}

void aff_dag_free(aff_dag *dag) {
    aff_buffer_free(&dag->nodes);
    free(dag->table);
    *dag = (aff_dag){0};
}

/* Where the table has this node, or would. */
static aff_node_index *place_of(const aff_dag *dag, const aff_dag_node *node) {
    uint64_t hash = aff_mix(node->argument) + node->operation;
    for (int i = 0; i < aff_operation_shapes[node->operation].operands; i++)
        hash = aff_mix(hash) + node->operands[i];
    for (hash = aff_mix(hash);; hash++) {
        aff_node_index *place = &dag->table[hash & (dag->table_size - 1)];
        const aff_dag_node *there = aff_dag_at(dag, *place);
        if (!*place || (there->operation == node->operation && there->argument == node->argument &&
                        memcmp(there->operands, node->operands, sizeof node->operands) == 0))
            return place;
    }
}

static bool make_room(aff_dag *dag) {
    const aff_node_index count = aff_dag_count(dag);
    if (2 * (size_t)count < dag->table_size)
        return true;
    aff_node_index *table = count < MOST_NODES ? calloc(2 * dag->table_size, sizeof *table) : NULL;
    if (!table)
        return false;
    free(dag->table);
    dag->table = table;
    dag->table_size *= 2;
    for (aff_node_index index = AFF_MOST_RESULTS; index < count; index++)
        if (aff_dag_at(dag, index)->operation != AFF_OP_RESULT)
            *place_of(dag, aff_dag_at(dag, index)) = index;
    return true;
}

static aff_node_index fail(aff_dag *dag) {
    dag->has_failed = true;
    return 0;
}

static aff_node_index add(aff_dag *dag, aff_dag_node node) {
    if (dag->has_failed || !make_room(dag))
        return fail(dag);
    dag->calls_sleef |= aff_operation_shapes[node.operation].calls_sleef;
    aff_node_index *place = place_of(dag, &node);
    if (*place && (node.variation != AFF_BY_LANE || *place >= dag->program_start))
        return *place;
    const aff_operation_shape shape = aff_operation_shapes[node.operation];
    node.may_fade |= node.operation == AFF_OP_EXP || node.operation == AFF_OP_ERFC;
    for (int i = 0; i < shape.operands; i++)
        node.may_fade |= aff_dag_at(dag, node.operands[i])->may_fade;
    double in[AFF_MOST_OPERANDS], out[AFF_MOST_RESULTS] = {node.value};
    if (shape.operands > 0 && node.variation != AFF_BY_LANE) {
        for (int i = 0; i < AFF_MOST_OPERANDS; i++)
            in[i] = aff_dag_at(dag, node.operands[i])->value;
        aff_operate(node.operation, node.is_single, in, out);
    }
    const aff_node_index index = aff_dag_count(dag);
    aff_dag_node *added = aff_buffer_extend(&dag->nodes, shape.results * sizeof node);
    if (!added)
        return fail(dag);
    for (int k = 0; k < shape.results; k++) {
        node.value = out[k];
        added[k] = node;
        node.operation = AFF_OP_RESULT;
        node.operands[0] = index;
    }
    return *place = index;
}

aff_node_index aff_dag_constant(aff_dag *dag, double value) {
    aff_dag_node node = {.operation = AFF_OP_CONSTANT, .value = value};
    memcpy(&node.argument, &value, sizeof value);
    return add(dag, node);
}

aff_node_index aff_dag_tick(aff_dag *dag) {
    return add(dag, (aff_dag_node){.operation = AFF_OP_TICK, .variation = AFF_BY_TICK, .may_fade = true});
}

aff_node_index aff_dag_given(aff_dag *dag, int number) {
    return add(
        dag,
        (aff_dag_node){.operation = AFF_OP_TICK, .argument = 1 + (uint64_t)number, .variation = AFF_BY_TICK});
}

aff_node_index aff_dag_draw(aff_dag *dag, uint32_t stream) {
    return add(
        dag, (aff_dag_node){
                 .operation = AFF_OP_DRAW, .argument = stream, .variation = AFF_BY_LANE, .is_single = true});
}

aff_node_index aff_dag_input(aff_dag *dag, aff_program_input input) {
    const uint64_t packed = (uint64_t)input.index << 16 | (uint64_t)input.quantity << 8 | input.is_other;
    const bool is_field =
        input.quantity == AFF_QUANTITY_FIELD || input.quantity == AFF_QUANTITY_FIELD_GRADIENT;
    return add(dag, (aff_dag_node){.operation = AFF_OP_INPUT,
                                   .argument = packed,
                                   .variation = AFF_BY_LANE,
                                   .may_fade = is_field || input.quantity == AFF_QUANTITY_RESULT,
                                   .is_single = true});
}

aff_node_index aff_dag_read(aff_dag *dag, int field, aff_node_index member, const aff_node_index offset[3]) {
    return add(dag, (aff_dag_node){.operation = AFF_OP_READ,
                                   .argument = (uint64_t)field,
                                   .operands = {member, offset[0], offset[1], offset[2]},
                                   .may_fade = true,
                                   .variation = AFF_BY_LANE,
                                   .is_single = true});
}

aff_program_input aff_dag_input_of(const aff_dag_node *node) {
    return (aff_program_input){(aff_quantity)(node->argument >> 8 & 0xFF), (int)(node->argument >> 16),
                               node->argument & 1};
}

aff_node_index aff_dag_single(aff_dag *dag, aff_node_index index) {
    const aff_dag_node *node = aff_dag_at(dag, index);
    if (node->is_single)
        return index;
    return add(dag, (aff_dag_node){.operation = AFF_OP_COPY,
                                   .operands = {index},
                                   .variation = node->variation,
                                   .is_single = true});
}

aff_node_index aff_dag_double(aff_dag *dag, aff_node_index index) {
    const aff_dag_node *node = aff_dag_at(dag, index);
    if (!node->is_single || node->operation == AFF_OP_COPY)
        return node->is_single ? node->operands[0] : index;
    return add(dag,
               (aff_dag_node){.operation = AFF_OP_WIDEN, .operands = {index}, .variation = node->variation});
}

/* NaN, which equals nothing, unless the node is fixed. */
static double fixed_value(const aff_dag *dag, aff_node_index index) {
    const aff_dag_node *node = aff_dag_at(dag, index);
    return node->variation == AFF_CONSTANT ? node->value : NAN;
}

double aff_dag_exact_value(const aff_dag *dag, aff_node_index index) {
    const aff_dag_node *node = aff_dag_at(dag, index);
    return fixed_value(dag, node->operation == AFF_OP_COPY ? node->operands[0] : index);
}

/* A constant that is no float, as the 1e-78 of a force in SI units, multiplies or divides in several steps,
 * so that no batch need be run wide for it. Or 0. */
static aff_node_index split_extreme(aff_dag *dag, aff_operation operation, const aff_node_index *operands) {
    for (int side = 0; side < 2 && (operation == AFF_OP_MULTIPLY || operation == AFF_OP_DIVIDE); side++) {
        const double value = aff_dag_exact_value(dag, operands[side]);
        const aff_dag_node *other = aff_dag_at(dag, operands[!side]);
        if (other->variation != AFF_BY_LANE || !other->is_single || !isnormal(value) ||
            abs(ilogb(value)) <= AFF_FLOAT_EXPONENT)
            continue;
        const double part = ldexp(1, ilogb(value) < 0 ? -AFF_FLOAT_EXPONENT : AFF_FLOAT_EXPONENT);
        aff_node_index rest[AFF_MOST_OPERANDS] = {operands[0], operands[1]};
        rest[side] = aff_dag_constant(dag, value / part);
        const aff_node_index most = aff_dag_apply(dag, operation, rest);
        return AFF_APPLY(dag, AFF_OP_MULTIPLY, most,
                         aff_dag_constant(dag, operation == AFF_OP_DIVIDE && side ? 1 / part : part));
    }
    return 0;
}

static aff_node_index simplify_power(aff_dag *dag, aff_node_index base, aff_node_index exponent) {
    const double power = fixed_value(dag, exponent);
    if (power == 1)
        return base;
    if (power == 2)
        return AFF_APPLY(dag, AFF_OP_MULTIPLY, base, base);
    if (power == 0.5)
        return AFF_APPLY(dag, AFF_OP_SQRT, base);
    if (power == -1)
        return AFF_APPLY(dag, AFF_OP_DIVIDE, aff_dag_constant(dag, 1), base);
    return aff_is_small_whole(power) ? AFF_APPLY(dag, AFF_OP_WHOLE_POWER, base, exponent) : 0;
}

/* A cheaper node with the same bits for every value, infinities and -0 among them; or 0. */
static aff_node_index simplify(aff_dag *dag, aff_operation operation, const aff_node_index *operands) {
    const double a = aff_dag_exact_value(dag, operands[0]), b = aff_dag_exact_value(dag, operands[1]);
    int exponent = 0;
    switch (operation) {
    case AFF_OP_CHOOSE:
        return isnan(a) ? 0 : operands[fixed_value(dag, operands[0]) != 0 ? 1 : 2];
    case AFF_OP_MULTIPLY:
        return a == 1 ? operands[1] : b == 1 ? operands[0] : 0;
    case AFF_OP_DIVIDE:
        if (fabs(frexp(b, &exponent)) != 0.5 || abs(exponent) > AFF_FLOAT_EXPONENT)
            return 0;
        return AFF_APPLY(dag, AFF_OP_MULTIPLY, operands[0], aff_dag_constant(dag, 1 / b));
    case AFF_OP_POWER:
        return simplify_power(dag, operands[0], operands[1]);
    default:
        return 0;
    }
}

aff_node_index aff_dag_apply(aff_dag *dag, aff_operation operation,
                             const aff_node_index operands[AFF_MOST_OPERANDS]) {
    const aff_operation_shape shape = aff_operation_shapes[operation];
    aff_dag_node node = {.operation = operation};
    for (int i = 0; i < shape.operands; i++) {
        const aff_dag_node *operand = aff_dag_at(dag, operands[i]);
        node.variation = AFF_MAX(node.variation, operand->variation);
        node.is_single |= operand->is_single;
    }
    for (int i = 0; i < shape.operands; i++)
        node.operands[i] = node.is_single ? aff_dag_single(dag, operands[i]) : operands[i];
    if (shape.commutes && node.operands[0] > node.operands[1]) {
        aff_node_index first = node.operands[0];
        node.operands[0] = node.operands[1];
        node.operands[1] = first;
    }
    aff_node_index simpler = split_extreme(dag, operation, node.operands);
    simpler = simpler ? simpler : simplify(dag, operation, node.operands);
    return simpler ? simpler : add(dag, node);
}

aff_node_index aff_dag_redo(aff_dag *dag, aff_node_index index,
                            const aff_node_index operands[AFF_MOST_OPERANDS]) {
    const aff_dag_node node = *aff_dag_at(dag, index);
    if (memcmp(operands, node.operands, aff_operation_shapes[node.operation].operands * sizeof *operands) ==
        0)
        return index;
    switch (node.operation) {
    case AFF_OP_RESULT:
        return operands[0] + (index - node.operands[0]);
    case AFF_OP_READ:
        return aff_dag_read(dag, (int)node.argument, operands[0], operands + 1);
    case AFF_OP_COPY:
        return aff_dag_single(dag, operands[0]);
    case AFF_OP_WIDEN:
        return aff_dag_double(dag, operands[0]);
    default:
        return aff_dag_apply(dag, node.operation, operands);
    }
}
