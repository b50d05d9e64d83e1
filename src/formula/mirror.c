#include "formula/mirror.h"

#include <stdlib.h>

/* How a node's value from the other's end follows from the owner's. The sign of a zero, which `1 / x` and
 * `atan2` can tell, is known only for SAME. */
typedef enum parity { UNKNOWN, SAME, EVEN, ODD } parity;

typedef struct image {
    aff_node_index node;
    parity parity;
    bool is_zero;
} image;

typedef struct mirror {
    aff_dag *dag;
    image *images; /* from the program's start */
} mirror;

static image image_of(const mirror *self, aff_node_index index) {
    const aff_dag_node *node = aff_dag_at(self->dag, index);
    if (node->variation == AFF_BY_LANE)
        return self->images[index - self->dag->program_start];
    return (image){index, SAME, node->variation == AFF_CONSTANT && node->value == 0};
}

/* That of a sum or a choice. */
static parity common(image a, image b) {
    if (a.parity == ODD || b.parity == ODD)
        return (a.parity == ODD || a.is_zero) && (b.parity == ODD || b.is_zero) ? ODD : UNKNOWN;
    return a.parity && b.parity ? EVEN : UNKNOWN;
}

static parity of_product(parity a, parity b) {
    return !a || !b ? UNKNOWN : (a == ODD) != (b == ODD) ? ODD : EVEN;
}

static parity find_parity(const aff_dag_node *node, const image *in, int result) {
    const int count = aff_operation_shapes[node->operation].operands;
    bool are_known = true, are_even = true, are_same = true;
    for (int i = 0; i < count; i++) {
        are_known &= in[i].parity != UNKNOWN;
        are_even &= in[i].parity == SAME || in[i].parity == EVEN;
        are_same &= in[i].parity == SAME;
    }
    if (are_same)
        return SAME;
    switch (node->operation) {
    case AFF_OP_NEGATE:
    case AFF_OP_SIGN:
    case AFF_OP_TANH:
        return in[0].parity;
    case AFF_OP_SINCOS:
        return result == 1 && are_known ? SAME : in[0].parity;
    case AFF_OP_MULTIPLY:
        return are_known && node->operands[0] == node->operands[1] ? SAME
                                                                   : of_product(in[0].parity, in[1].parity);
    case AFF_OP_DIVIDE:
        return in[1].parity == SAME ? in[0].parity : UNKNOWN;
    case AFF_OP_SUBTRACT:
        return in[0].node == node->operands[1] && in[1].node == node->operands[0] ? ODD
                                                                                  : common(in[0], in[1]);
    case AFF_OP_ADD:
        return common(in[0], in[1]);
    case AFF_OP_CHOOSE:
        return in[0].parity == SAME || in[0].parity == EVEN ? common(in[1], in[2]) : UNKNOWN;
    case AFF_OP_ABS:
    case AFF_OP_LENGTH_2:
    case AFF_OP_LENGTH_3:
        return are_known ? SAME : UNKNOWN;
    case AFF_OP_UNIT_2:
    case AFF_OP_UNIT_3:
        return are_known ? common(in[result], in[count / 2 + result]) : UNKNOWN;
    case AFF_OP_LESS:
    case AFF_OP_AT_MOST:
    case AFF_OP_EQUAL:
    case AFF_OP_UNEQUAL:
    case AFF_OP_EXP:
    case AFF_OP_EXP_GAP:
    case AFF_OP_LOG:
        return are_even ? SAME : UNKNOWN;
    case AFF_OP_MIN:
    case AFF_OP_MAX:
    case AFF_OP_SQRT:
    case AFF_OP_FLOOR:
        return are_even ? EVEN : UNKNOWN;
    default:
        return UNKNOWN;
    }
}

static image mirror_input(aff_dag *dag, aff_node_index index) {
    aff_program_input input = aff_dag_input_of(aff_dag_at(dag, index));
    if (input.quantity == AFF_QUANTITY_DISTANCE || input.quantity == AFF_QUANTITY_BONDED ||
        input.quantity == AFF_QUANTITY_BOND_VALUE)
        return (image){index, SAME, false};
    /* Not a negation, since no offset is -0. */
    if (input.quantity == AFF_QUANTITY_OFFSET)
        return (image){AFF_APPLY(dag, AFF_OP_SUBTRACT, aff_dag_constant(dag, 0), index), ODD, false};
    input.is_other = !input.is_other;
    return (image){aff_dag_input(dag, input), UNKNOWN, false};
}

static aff_node_index mirror_draw(aff_dag *dag, uint32_t stream) {
    const uint32_t drawer = stream >> AFF_DRAWER_SHIFT == AFF_OWNER_DRAWS ? AFF_OTHER_DRAWS : AFF_PAIR_DRAWS;
    return aff_dag_draw(dag, (uint16_t)stream | drawer << AFF_DRAWER_SHIFT);
}

static void reflect(const mirror *self, aff_node_index index) {
    const aff_dag_node node = *aff_dag_at(self->dag, index);
    const aff_operation_shape shape = aff_operation_shapes[node.operation];
    image *results = &self->images[index - self->dag->program_start], in[AFF_MOST_OPERANDS] = {{0}};
    if (node.variation != AFF_BY_LANE || node.operation == AFF_OP_RESULT)
        return;
    if (node.operation == AFF_OP_INPUT) {
        *results = mirror_input(self->dag, index);
        return;
    }
    if (node.operation == AFF_OP_DRAW) {
        const aff_node_index first = mirror_draw(self->dag, (uint32_t)node.argument);
        for (aff_node_index k = 0; k < shape.results; k++)
            results[k] = (image){first + k, first == index ? SAME : UNKNOWN, false};
        return;
    }
    aff_node_index operands[AFF_MOST_OPERANDS] = {0};
    for (int i = 0; i < shape.operands; i++) {
        in[i] = image_of(self, node.operands[i]);
        operands[i] = in[i].node;
    }
    const aff_node_index first = aff_dag_apply(self->dag, node.operation, operands);
    for (aff_node_index k = 0; k < shape.results; k++) {
        const parity found = first == index ? SAME : find_parity(&node, in, (int)k);
        results[k] = (image){found == SAME ? index + k : first + k, found, false};
    }
}

static void finish(const mirror *self, aff_pair_term *term) {
    const bool scales_offset = term->shape.scales_offset;
    image all = {0, SAME, true};
    for (int axis = 0; axis < (scales_offset ? 1 : term->shape.width); axis++) {
        const image part = image_of(self, term->nodes[0][axis]);
        all = (image){0, common(all, part), all.is_zero && part.is_zero};
        term->nodes[1][axis] = scales_offset ? AFF_APPLY(self->dag, AFF_OP_NEGATE, part.node) : part.node;
    }
    const parity whole = term->is_plain ? UNKNOWN : of_product(all.parity, scales_offset ? ODD : EVEN);
    term->shape.symmetry = whole == ODD ? AFF_ODD : whole == EVEN ? AFF_EVEN : AFF_ASYMMETRIC;
}

bool aff_terms_mirror(aff_dag *dag, aff_pair_term *terms, int count) {
    const aff_node_index start = dag->program_start, end = aff_dag_count(dag);
    const mirror self = {dag, calloc(end - start + AFF_MOST_RESULTS, sizeof(image))};
    if (!self.images)
        return false;
    for (aff_node_index index = start; index < end && !dag->has_failed; index++)
        reflect(&self, index);
    for (int i = 0; i < count && !dag->has_failed; i++)
        finish(&self, &terms[i]);
    free(self.images);
    return !dag->has_failed;
}
