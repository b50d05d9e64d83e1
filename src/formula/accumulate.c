#include "formula/accumulate.h"

#include "formula/doubles.h"

#include <stdlib.h>

/* What becomes of one node. */
typedef struct carried {
    aff_node_index value, remainder; /* the second is 0 off the way from the old value to the new */
    uint8_t carriers;                /* a bit for each operand that brings it the old value */
    bool carries, is_added_to, is_on_way, is_needed;
} carried;

typedef struct tracer {
    aff_dag *dag;
    aff_node_index start;
    carried *nodes, outside;
} tracer;

static carried *at(tracer *self, aff_node_index index) {
    self->outside = (carried){.value = index};
    return index >= self->start ? &self->nodes[index - self->start] : &self->outside;
}

/* The constant that the operand at `carrier` is multiplied by, or NaN. */
static double factor_of(const aff_dag *dag, const aff_dag_node *node, int carrier) {
    const double other = aff_dag_exact_value(dag, node->operands[!carrier]);
    return node->operation == AFF_OP_MULTIPLY ? other : carrier == 0 ? 1 / other : NAN;
}

static void find_carriers(tracer *self, aff_node_index index) {
    const aff_dag_node *node = aff_dag_at(self->dag, index);
    unsigned carriers = 0;
    bool adds = true;
    for (int i = 0; i < aff_operation_shapes[node->operation].operands; i++)
        carriers |= (unsigned)at(self, node->operands[i])->carries << i;
    switch (node->operation) {
    case AFF_OP_ADD:
        carriers &= -carriers;
        break;
    case AFF_OP_MULTIPLY:
    case AFF_OP_DIVIDE:
        carriers *= fabs(factor_of(self->dag, node, carriers == 2) - 1) < AFF_SLOW_CHANGE;
        break;
    case AFF_OP_SUBTRACT:
    case AFF_OP_MOD:
        carriers &= 1;
        adds = node->operation == AFF_OP_SUBTRACT;
        break;
    default:
        carriers &= node->operation == AFF_OP_CHOOSE                                 ? 6
                    : node->operation == AFF_OP_MIN || node->operation == AFF_OP_MAX ? 3
                                                                                     : 0;
        adds = false;
    }
    for (int i = 0; i < 3; i++)
        adds |= carriers >> i & 1 && at(self, node->operands[i])->is_added_to;
    *at(self, index) =
        (carried){.carriers = (uint8_t)carriers, .carries = carriers, .is_added_to = carriers && adds};
}

static void mark_operands(tracer *self, aff_node_index index) {
    const aff_dag_node *node = aff_dag_at(self->dag, index);
    const carried own = *at(self, index);
    for (int i = 0; own.is_needed && i < aff_operation_shapes[node->operation].operands; i++) {
        carried *operand = at(self, node->operands[i]);
        operand->is_needed = true;
        operand->is_on_way |= own.is_on_way && own.carriers >> i & 1;
    }
}

static void remake_on_way(tracer *self, const aff_dag_node *node, const aff_node_index *in, carried *own) {
    aff_dag *dag = self->dag;
    const int first = __builtin_ctz(own->carriers);
    aff_node_index rests[3], term = in[!first];
    for (int i = 0; i < 3; i++)
        rests[i] = own->carriers >> i & 1 ? at(self, node->operands[i])->remainder : aff_dag_constant(dag, 0);
    switch (node->operation) {
    case AFF_OP_MOD:
        own->remainder = rests[0];
        return;
    case AFF_OP_CHOOSE:
        own->remainder = AFF_APPLY(dag, AFF_OP_CHOOSE, in[0], rests[1], rests[2]);
        return;
    case AFF_OP_MIN:
    case AFF_OP_MAX:
        /* A value on its bound keeps its remainder, or small steps could never take it away. */
        own->remainder = AFF_APPLY(dag, AFF_OP_CHOOSE, AFF_APPLY(dag, AFF_OP_EQUAL, own->value, in[first]),
                                   rests[first], rests[!first]);
        return;
    case AFF_OP_SUBTRACT:
        term = AFF_APPLY(dag, AFF_OP_NEGATE, term);
        break;
    case AFF_OP_MULTIPLY:
    case AFF_OP_DIVIDE:
        term = AFF_APPLY(dag, AFF_OP_MULTIPLY, in[first],
                         aff_dag_constant(dag, factor_of(dag, node, first) - 1));
        break;
    default:
        break;
    }
    own->value = AFF_APPLY(dag, AFF_OP_ACCUMULATE, in[first], rests[first], term);
    own->remainder = own->value + 1;
}

static void remake(tracer *self, aff_node_index index) {
    const aff_dag_node node = *aff_dag_at(self->dag, index);
    carried *own = at(self, index);
    aff_node_index in[AFF_MOST_OPERANDS] = {0};
    for (int i = 0; own->is_needed && i < aff_operation_shapes[node.operation].operands; i++)
        in[i] = at(self, node.operands[i])->value;
    own->value = own->is_needed ? aff_dag_redo(self->dag, index, in) : index;
    if (own->is_on_way && own->carriers)
        remake_on_way(self, &node, in, own);
}

/* Returns the node of the next remainder of outputs[which], or 0 if nothing is added to it. */
static aff_node_index accumulate(aff_dag *dag, aff_wanted_output *outputs, size_t count, size_t which) {
    const aff_program_input old = {outputs[which].output.quantity, outputs[which].output.index, false};
    const int number = aff_remainder_number(old.quantity, old.index);
    if (number < 0 || outputs[which].is_double)
        return 0;
    const aff_node_index first = aff_dag_input(dag, old), start = dag->program_start,
                         end = aff_dag_count(dag);
    tracer self = {dag, start, .nodes = dag->has_failed ? NULL : calloc(end - start, sizeof(carried))};
    if ((dag->has_failed = !self.nodes))
        return 0;
    at(&self, first)->carries = true;
    for (aff_node_index index = first + 1; index < end; index++)
        find_carriers(&self, index);
    aff_node_index remainder = 0;
    if (at(&self, outputs[which].node)->is_added_to) {
        at(&self, outputs[which].node)->is_on_way = true;
        for (size_t i = 0; i < count; i++)
            at(&self, outputs[i].node)->is_needed = true;
        for (aff_node_index index = end; index-- > start;)
            mark_operands(&self, index);
        at(&self, first)->remainder =
            aff_dag_input(dag, (aff_program_input){AFF_QUANTITY_REMAINDER, number, false});
        for (aff_node_index index = start; index < end && !dag->has_failed; index++)
            remake(&self, index);
        remainder = at(&self, outputs[which].node)->remainder;
        for (size_t i = 0; i < count; i++)
            outputs[i].node = at(&self, outputs[i].node)->value;
    }
    free(self.nodes);
    return remainder;
}

static bool add_remainder(aff_buffer *list, size_t which, aff_node_index node) {
    aff_program_output rest = ((aff_wanted_output *)list->bytes)[which].output;
    rest.index = aff_remainder_number(rest.quantity, rest.index);
    rest.quantity = AFF_QUANTITY_REMAINDER;
    return !node ||
           aff_buffer_append(list, &(aff_wanted_output){rest, .node = node}, sizeof(aff_wanted_output));
}

bool aff_keep_remainders(aff_dag *dag, aff_buffer *list) {
    const size_t size = sizeof(aff_wanted_output), targets = list->size / size;
    bool has_room = true, any_creeps = false;
    for (size_t i = 0; i < targets; i++) {
        aff_wanted_output *target = (aff_wanted_output *)list->bytes + i;
        any_creeps |= target->is_double = aff_may_creep(dag, *target);
    }
    for (size_t i = 0; i < targets; i++)
        has_room &=
            add_remainder(list, i, accumulate(dag, (aff_wanted_output *)list->bytes, list->size / size, i));
    if (any_creeps)
        aff_targets_double(dag, (aff_wanted_output *)list->bytes, list->size / size);
    for (size_t i = 0; i < targets; i++)
        has_room &= add_remainder(list, i, ((aff_wanted_output *)list->bytes)[i].remainder);
    return has_room;
}
