#include "formula/emit.h"

#include "formula/instruction.h"

#include <stdlib.h>

/* What is known of one node that varies by lane. */
typedef struct plan {
    aff_operation operation; /* after fusing */
    aff_node_index operands[AFF_MOST_OPERANDS];
    uint32_t uses; /* that are still to come, as an operand or an output */
    int32_t slot;
    int result_count; /* up to the last that is used; 0 if it needs no instruction */
} plan;

typedef struct emitter {
    aff_formula_store *store;
    aff_node_index start, end;
    plan *plans;
    aff_buffer instructions, inputs, free_registers;
    int32_t next_register;
    bool has_failed;
} emitter;

/* NULL for a scalar. */
static plan *plan_of(const emitter *self, aff_node_index index) {
    bool varies = aff_dag_at(&self->store->dag, index)->variation == AFF_BY_LANE;
    return varies ? &self->plans[index - self->start] : NULL;
}

static void append(emitter *self, aff_buffer *list, const void *item, size_t size) {
    self->has_failed |= !aff_buffer_append(list, item, size);
}

static void count_use(const emitter *self, aff_node_index index) {
    plan *used = plan_of(self, index);
    if (!used)
        return;
    const aff_dag_node *node = aff_dag_at(&self->store->dag, index);
    const aff_node_index first = node->operation == AFF_OP_RESULT ? node->operands[0] : index;
    plan *maker = &self->plans[first - self->start];
    used->uses++;
    maker->result_count = AFF_MAX(maker->result_count, (int)(index - first) + 1);
}

static void find_needed(const emitter *self) {
    for (aff_node_index index = self->end; index-- > self->start;) {
        const aff_dag_node *node = aff_dag_at(&self->store->dag, index);
        plan *own = &self->plans[index - self->start];
        own->operation = node->operation;
        memcpy(own->operands, node->operands, sizeof own->operands);
        for (int i = 0; own->result_count > 0 && i < aff_operation_shapes[node->operation].operands; i++)
            count_use(self, node->operands[i]);
    }
}

/* The operands of `inner` take the place of the outer operation's operand at `position`. Rows are tried in
 * order. */
static const struct fusion {
    aff_operation outer;
    int position;
    aff_operation inner, fused;
} fusions[] = {
    {AFF_OP_ADD, 0, AFF_OP_MULTIPLY, AFF_OP_PRODUCT_PLUS},
    {AFF_OP_PRODUCT_PLUS, 2, AFF_OP_MULTIPLY, AFF_OP_PRODUCT_PLUS_PRODUCT},
    {AFF_OP_SUBTRACT, 0, AFF_OP_MULTIPLY, AFF_OP_PRODUCT_MINUS},
    {AFF_OP_PRODUCT_MINUS, 2, AFF_OP_MULTIPLY, AFF_OP_PRODUCT_MINUS_PRODUCT},
    {AFF_OP_SUBTRACT, 1, AFF_OP_MULTIPLY, AFF_OP_MINUS_PRODUCT},
    {AFF_OP_MULTIPLY, 0, AFF_OP_MULTIPLY, AFF_OP_PRODUCT_TIMES},
    {AFF_OP_MULTIPLY, 0, AFF_OP_ADD, AFF_OP_SUM_TIMES},
    {AFF_OP_MULTIPLY, 0, AFF_OP_SUBTRACT, AFF_OP_DIFFERENCE_TIMES},
    {AFF_OP_DIVIDE, 0, AFF_OP_MULTIPLY, AFF_OP_PRODUCT_OVER},
    {AFF_OP_CHOOSE, 0, AFF_OP_LESS, AFF_OP_CHOOSE_IF_LESS},
};

static plan *absorbable(const emitter *self, aff_node_index index, aff_operation operation) {
    plan *inner = plan_of(self, index);
    return inner && inner->operation == operation && inner->uses == 1 ? inner : NULL;
}

static void try_fusion(const emitter *self, plan *outer, const struct fusion *fusion) {
    aff_node_index *operands = outer->operands, *place = operands + fusion->position;
    plan *inner = absorbable(self, *place, fusion->inner);
    if (!inner && aff_operation_shapes[outer->operation].commutes) {
        inner = absorbable(self, operands[1], fusion->inner);
        if (inner)
            operands[1] = operands[0];
    }
    if (!inner)
        return;
    memmove(place + 2, place + 1, (AFF_MOST_OPERANDS - 2 - (size_t)fusion->position) * sizeof *place);
    memcpy(place, inner->operands, 2 * sizeof *place);
    outer->operation = fusion->fused;
    inner->result_count = 0;
}

static void fuse(const emitter *self) {
    for (size_t index = self->end - self->start; index-- > 0;) {
        plan *outer = &self->plans[index];
        for (size_t i = 0; outer->result_count > 0 && i < AFF_COUNT_OF(fusions); i++)
            if (outer->operation == fusions[i].outer)
                try_fusion(self, outer, &fusions[i]);
    }
}

/* The one freed last, which is the likeliest to be in the cache. */
static int32_t take_register(emitter *self) {
    aff_buffer *spare = &self->free_registers;
    if (spare->size == 0)
        return self->next_register++;
    spare->size -= sizeof(int32_t);
    return *(int32_t *)(spare->bytes + spare->size);
}

static void free_if_done(emitter *self, const plan *value) {
    if (value->uses == 0 && value->slot >= AFF_FIRST_REGISTER)
        append(self, &self->free_registers, &value->slot, sizeof value->slot);
}

static int32_t use(emitter *self, aff_node_index index) {
    plan *value = plan_of(self, index);
    if (value) {
        value->uses--;
        free_if_done(self, value);
        return value->slot;
    }
    aff_dag_node *node = aff_dag_at(&self->store->dag, index);
    if (!node->slot) {
        append(self, &self->store->scalars, &index, sizeof index);
        node->slot = -(int32_t)(self->store->scalars.size / sizeof index);
    }
    return node->slot;
}

static void emit_node(emitter *self, const aff_dag_node *node, plan *own) {
    if (own->operation == AFF_OP_INPUT) {
        aff_program_input input = aff_dag_input_of(node);
        own->slot = (int32_t)(self->inputs.size / sizeof input);
        append(self, &self->inputs, &input, sizeof input);
        return;
    }
    const aff_operation_shape shape = aff_operation_shapes[own->operation];
    aff_instruction instruction = {.operation =
                                       own->operation == AFF_OP_COPY ? AFF_OP_NARROW : own->operation,
                                   .is_double = !node->is_single,
                                   .stream = (uint32_t)node->argument,
                                   .result_count = own->result_count};
    for (int i = 0; i < shape.operands; i++)
        instruction.operands[i] = use(self, own->operands[i]);
    for (int k = 0; k < shape.results; k++)
        instruction.results[k] = own[k].slot = take_register(self);
    for (int k = 0; k < shape.results; k++)
        free_if_done(self, &own[k]);
    append(self, &self->instructions, &instruction, sizeof instruction);
}

/* An input or a scalar is copied, so that every output is a register. */
static int32_t output_slot(emitter *self, aff_node_index index) {
    const plan *value = plan_of(self, index);
    if (value && value->operation != AFF_OP_INPUT)
        return value->slot;
    aff_instruction copy = {.operation = AFF_OP_COPY,
                            .result_count = 1,
                            .operands = {use(self, index)},
                            .results = {take_register(self)}};
    append(self, &self->instructions, &copy, sizeof copy);
    return copy.results[0];
}

static int32_t watch(emitter *self, const aff_wanted_output *wanted) {
    const aff_program_output *output = &wanted->output;
    const aff_quantity quantity = output->quantity;
    if (quantity == AFF_QUANTITY_REMAINDER || quantity == AFF_QUANTITY_CLEARANCE ||
        quantity == AFF_QUANTITY_CLEARANCE_GRADIENT || aff_dag_at(&self->store->dag, wanted->node)->may_fade)
        return -1;
    aff_buffer *watched = &self->store->watched;
    const int32_t count = (int32_t)(watched->size / sizeof *output);
    const aff_program_output *last = count ? (const aff_program_output *)watched->bytes + count - 1 : NULL;
    if (last && !wanted->is_apart && last->line == output->line && last->file == output->file)
        return count - 1;
    append(self, watched, output, sizeof *output);
    return count;
}

static aff_program *emit(emitter *self, const aff_wanted_output *wanted, size_t count) {
    aff_formula_store *store = self->store;
    aff_program *program = aff_formula_store_take(store, 1, sizeof *program);
    aff_program_output *outputs = aff_formula_store_take(store, count, sizeof *outputs);
    int32_t *slots = aff_formula_store_take(store, count, sizeof *slots);
    int32_t *watches = aff_formula_store_take(store, count, sizeof *watches);
    if (!program || !outputs || !slots || !watches)
        return NULL;
    for (size_t i = 0; i < count; i++)
        count_use(self, wanted[i].node);
    find_needed(self);
    fuse(self);
    for (aff_node_index index = self->start; index < self->end; index++) {
        plan *own = &self->plans[index - self->start];
        if (own->result_count > 0) {
            emit_node(self, aff_dag_at(&store->dag, index), own);
            program->draws |= own->operation == AFF_OP_DRAW;
            const uint32_t field =
                own->operation == AFF_OP_READ ? 1U << aff_dag_at(&store->dag, index)->argument : 0;
            program->values_elsewhere |= field;
            program->gradients_elsewhere |= own->result_count > 1 ? field : 0;
        }
    }
    for (size_t i = 0; i < count; i++) {
        outputs[i] = wanted[i].output;
        watches[i] = watch(self, &wanted[i]);
        slots[i] = output_slot(self, wanted[i].node);
    }
    program->outputs = outputs;
    program->output_slots = slots;
    program->watches = watches;
    program->output_count = count;
    program->inputs = aff_formula_store_copy(store, self->inputs.bytes, self->inputs.size);
    program->input_count = self->inputs.size / sizeof(aff_program_input);
    program->instructions = aff_formula_store_copy(store, self->instructions.bytes, self->instructions.size);
    program->instruction_count = self->instructions.size / sizeof(aff_instruction);
    store->register_count =
        AFF_MAX(store->register_count, (size_t)(self->next_register - AFF_FIRST_REGISTER));
    store->most_inputs = AFF_MAX(store->most_inputs, program->input_count);
    store->most_outputs = AFF_MAX(store->most_outputs, count);
    return program->inputs && program->instructions && !self->has_failed ? program : NULL;
}

aff_program *aff_program_emit(aff_formula_store *store, aff_node_index start, aff_node_index end,
                              const aff_wanted_output *wanted, size_t count) {
    plan *plans = store->dag.has_failed ? NULL : calloc(end - start + 1, sizeof *plans);
    emitter self = {store, start, end, plans, .next_register = AFF_FIRST_REGISTER};
    aff_program *program = plans ? emit(&self, wanted, count) : NULL;
    aff_buffer_free(&self.instructions);
    aff_buffer_free(&self.inputs);
    aff_buffer_free(&self.free_registers);
    free(plans);
    return program;
}
