#include "formula/evaluator.h"

#include "formula/instruction.h"
#include "formula/store.h"

#include <fenv.h>
#include <float.h>
#include <stdlib.h>

enum { OUT_OF_RANGE = FE_UNDERFLOW | FE_OVERFLOW };

struct aff_evaluator {
    const aff_formula_store *store;
    aff_executor *execute; /* NULL on the scalar path, which always runs wide */
    const aff_wide_kernels *wide;
    uint64_t seed, tick;
    const double *given;
    bool has_news; /* in what is given */
    aff_place_reader *reader;
    void *reader_context;
    double *values;             /* of each node that does not vary by lane */
    aff_node_index *tick_nodes; /* those that follow the tick, and then 0 */
    size_t scalar_count;
    float **slot_table, **slots; /* `slots` points into the table, just past the scalars' */
    double **wide_table, **wide_slots;
    bool has_wide_scalar; /* which no float holds */
    bool expects_flag;
    const float **outputs;
    uint8_t *sizes;
    aff_buffer memory, wide_memory;
};

static void widen(const aff_evaluator *self, int32_t slot, size_t count) {
    self->wide->widen(self->slots[slot], self->wide_slots[slot], count);
}

/* Inputs and scalars are there as floats already. */
static void narrow(const aff_evaluator *self, int32_t slot, size_t count, aff_lane_set *strays) {
    if (slot >= AFF_FIRST_REGISTER)
        self->wide->narrow(self->wide_slots[slot], self->slots[slot], count, strays);
    else if (slot < 0 && !aff_is_float(*self->wide_slots[slot]))
        memset(strays, 0xFF, sizeof *strays);
}

/* Takes the results of the floats' kernel, but for the lanes in which those cannot be right. */
static void execute_by_floats(const aff_evaluator *self, const aff_instruction *instruction,
                              const aff_execution *lanes) {
    const aff_operation operation = instruction->operation;
    aff_lane_set strays = {{0}};
    for (int k = 0; k < aff_operation_shapes[operation].operands; k++)
        narrow(self, instruction->operands[k], lanes->count, &strays);
    if (operation == AFF_OP_READ)
        aff_execute_read(instruction, lanes);
    else
        self->execute(instruction, 1, lanes);
    for (size_t lane = 0; operation == AFF_OP_POWER && lane < lanes->count; lane++) {
        const float size = fabsf(lanes->slots[*instruction->results][lane]);
        strays.words[lane / 64] |= (uint64_t) !(size > FLT_MIN && size <= FLT_MAX) << lane % 64;
    }
    /* A result may share its register with an operand, so these are set aside until the rest are in place. */
    double kept[AFF_FORMULA_BATCH][AFF_MOST_RESULTS];
    size_t places[AFF_FORMULA_BATCH], count = 0;
    for (size_t word = 0; operation != AFF_OP_READ && word < AFF_COUNT_OF(strays.words); word++)
        for (uint64_t bits = strays.words[word]; bits; bits &= bits - 1) {
            const size_t lane = 64 * word + (size_t)__builtin_ctzll(bits);
            if (lane >= lanes->count)
                break;
            aff_operate_lane(instruction, lanes, lane, kept[count]);
            places[count++] = lane;
        }
    for (int k = 0; k < instruction->result_count; k++) {
        widen(self, instruction->results[k], lanes->count);
        for (size_t i = 0; i < count; i++)
            lanes->wide_slots[instruction->results[k]][places[i]] = kept[i][k];
    }
}

static void execute_wide(const aff_evaluator *self, const aff_program *program, const aff_execution *lanes) {
    for (size_t i = 0; i < program->input_count; i++)
        widen(self, (int32_t)i, lanes->count);
    for (size_t i = 0; i < program->instruction_count; i++) {
        const aff_instruction *instruction = &program->instructions[i];
        if (!self->execute && instruction->operation != AFF_OP_READ)
            aff_execute_by_lane(instruction, lanes);
        else if (!self->execute || !self->wide->execute(instruction, lanes))
            execute_by_floats(self, instruction, lanes);
    }
    for (size_t i = 0; i < program->output_count; i++)
        narrow(self, program->output_slots[i], lanes->count, &(aff_lane_set){{0}});
}

static bool reads_wide_scalar(const aff_evaluator *self, const aff_program *program) {
    for (size_t i = 0; self->has_wide_scalar && i < program->instruction_count; i++) {
        const aff_instruction *instruction = &program->instructions[i];
        for (int k = 0; !instruction->is_double && k < AFF_MOST_OPERANDS; k++)
            if (instruction->operands[k] < 0 && !aff_is_float(*self->wide_slots[instruction->operands[k]]))
                return true;
    }
    return false;
}

/* False if a value may have left a float's range. Any other lane has the same bits when it is run wide, so a
 * flag that other code has left costs only time, and one is looked for only while they keep coming. */
static bool execute_narrow(aff_evaluator *self, const aff_program *program, const aff_execution *lanes) {
    if (!self->execute || reads_wide_scalar(self, program))
        return false;
    const bool had_flag = self->expects_flag && fetestexcept(OUT_OF_RANGE);
    if (had_flag)
        feclearexcept(OUT_OF_RANGE);
    self->execute(program->instructions, program->instruction_count, lanes);
    const bool has_flag = fetestexcept(OUT_OF_RANGE);
    self->expects_flag = had_flag || has_flag;
    return !has_flag;
}

static void note_sizes(const aff_evaluator *self, const aff_program *program, size_t count, bool is_wide) {
    for (size_t i = 0; i < program->output_count; i++) {
        const int32_t slot = program->output_slots[i], line = program->watches[i];
        for (size_t lane = 0; line >= 0 && self->sizes[line] != AFF_IN_RANGE && lane < count; lane++) {
            const double size = fabs(is_wide ? self->wide_slots[slot][lane] : self->slots[slot][lane]);
            if (size != 0)
                self->sizes[line] = size < FLT_MIN ? AFF_TOO_SMALL : AFF_IN_RANGE;
        }
    }
}

static void fill_scalars(aff_evaluator *self) {
    const aff_node_index *nodes = (const aff_node_index *)self->store->scalars.bytes;
    self->has_wide_scalar = false;
    for (size_t i = 0; i < self->scalar_count; i++) {
        const double value = self->values[nodes[i]];
        float *scalar = self->slots[-1 - (ptrdiff_t)i];
        double *wide = self->wide_slots[-1 - (ptrdiff_t)i];
        for (int lane = 0; lane < AFF_SCALAR_LANES; lane++)
            scalar[lane] = (float)value;
        for (int lane = 0; lane < AFF_WIDE_SCALAR_LANES; lane++)
            wide[lane] = value;
        self->has_wide_scalar |= aff_dag_at(&self->store->dag, nodes[i])->is_single && !aff_is_float(value);
    }
}

static bool make_slots(aff_evaluator *self) {
    const size_t registers = self->store->register_count, scalars = self->scalar_count,
                 batches = registers + self->store->most_inputs;
    const size_t size = (registers * AFF_FORMULA_BATCH + (scalars + 1) * AFF_SCALAR_LANES) * sizeof(float),
                 wide_size =
                     (batches * AFF_FORMULA_BATCH + (scalars + 1) * AFF_WIDE_SCALAR_LANES) * sizeof(double);
    float *memory = aff_buffer_scratch(&self->memory, size);
    double *wide = aff_buffer_scratch(&self->wide_memory, wide_size);
    self->slot_table = calloc(scalars + AFF_FIRST_REGISTER + registers, sizeof *self->slot_table);
    self->wide_table = calloc(scalars + AFF_FIRST_REGISTER + registers, sizeof *self->wide_table);
    if (!memory || !wide || !self->slot_table || !self->wide_table)
        return false;
    memset(memory, 0, size);
    memset(wide, 0, wide_size);
    self->slots = self->slot_table + scalars;
    self->wide_slots = self->wide_table + scalars;
    for (size_t i = 0; i < registers; i++)
        self->slots[AFF_FIRST_REGISTER + i] = memory + i * AFF_FORMULA_BATCH;
    for (size_t i = 0; i < batches; i++)
        self->wide_slots[i < registers ? AFF_FIRST_REGISTER + i : i - registers] =
            wide + i * AFF_FORMULA_BATCH;
    for (size_t i = 0; i < scalars; i++) {
        self->slot_table[i] = memory + registers * AFF_FORMULA_BATCH + i * AFF_SCALAR_LANES;
        self->wide_table[i] = wide + batches * AFF_FORMULA_BATCH + i * AFF_WIDE_SCALAR_LANES;
    }
    return true;
}

aff_evaluator *aff_evaluator_make(const aff_formulas *formulas, aff_path path, uint64_t seed) {
    static aff_executor *const executors[AFF_PATHS] = AFF_BY_PATH(aff_execute_portable, aff_execute);
    static const aff_wide_kernels *const wide[AFF_PATHS] = AFF_BY_PATH(aff_wide_portable, aff_wide);
    const aff_formula_store *store = formulas->store;
    const aff_node_index count = aff_dag_count(&store->dag);
    aff_evaluator *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (aff_evaluator){.store = store,
                            .execute = path == AFF_SCALAR ? NULL : executors[path],
                            .wide = wide[path],
                            .seed = seed,
                            .values = calloc(count, sizeof *self->values),
                            .tick_nodes = calloc(count, sizeof *self->tick_nodes),
                            .scalar_count = store->scalars.size / sizeof(aff_node_index),
                            .sizes = calloc(formulas->watched_count + 1, 1),
                            .outputs = calloc(store->most_outputs + 1, sizeof *self->outputs)};
    if (!self->values || !self->tick_nodes || !self->outputs || !self->sizes || !make_slots(self)) {
        aff_evaluator_free(self);
        return NULL;
    }
    for (aff_node_index index = 0, listed = 0; index < count; index++) {
        const aff_dag_node *node = aff_dag_at(&store->dag, index);
        self->values[index] = node->value;
        if (node->variation == AFF_BY_TICK && node->operation != AFF_OP_RESULT)
            self->tick_nodes[listed++] = index;
    }
    fill_scalars(self);
    return self;
}

void aff_evaluator_free(aff_evaluator *evaluator) {
    if (!evaluator)
        return;
    free(evaluator->values);
    free(evaluator->tick_nodes);
    free(evaluator->slot_table);
    free(evaluator->wide_table);
    free(evaluator->outputs);
    free(evaluator->sizes);
    aff_buffer_free(&evaluator->wide_memory);
    aff_buffer_free(&evaluator->memory);
    free(evaluator);
}

void aff_evaluator_set_tick(aff_evaluator *evaluator, uint64_t tick) {
    const bool is_new = tick != evaluator->tick || evaluator->has_news;
    evaluator->has_news = false;
    evaluator->tick = tick;
    if (!is_new || !evaluator->tick_nodes[0])
        return;
    for (const aff_node_index *index = evaluator->tick_nodes; *index; index++) {
        const aff_dag_node *node = aff_dag_at(&evaluator->store->dag, *index);
        double in[AFF_MOST_OPERANDS];
        for (int i = 0; i < AFF_MOST_OPERANDS; i++)
            in[i] = evaluator->values[node->operands[i]];
        if (node->operation == AFF_OP_TICK && node->argument)
            evaluator->values[*index] = evaluator->given ? evaluator->given[node->argument - 1] : 0;
        else if (node->operation == AFF_OP_TICK)
            evaluator->values[*index] = (double)tick;
        else
            aff_operate(node->operation, node->is_single, in, &evaluator->values[*index]);
    }
    fill_scalars(evaluator);
}

void aff_evaluator_give(aff_evaluator *evaluator, const double *given) {
    evaluator->given = given;
    evaluator->has_news = true;
}

uint8_t *aff_evaluator_sizes(const aff_evaluator *evaluator) {
    return evaluator->sizes;
}

void aff_evaluator_set_reader(aff_evaluator *evaluator, aff_place_reader *reader, void *context) {
    evaluator->reader = reader;
    evaluator->reader_context = context;
}

double aff_evaluator_value(const aff_evaluator *evaluator, const aff_formula *formula, int axis) {
    return evaluator->values[formula->nodes[axis]];
}

const float *const *aff_evaluator_run(aff_evaluator *evaluator, const aff_program *program,
                                      const float *const inputs[], const uint64_t *ids, size_t count) {
    for (size_t i = 0; i < program->input_count; i++)
        evaluator->slots[i] = (float *)inputs[i];
    const aff_execution lanes = {
        evaluator->slots,  evaluator->wide_slots,    ids, count, evaluator->seed, evaluator->tick,
        evaluator->reader, evaluator->reader_context};
    const bool is_wide = !execute_narrow(evaluator, program, &lanes);
    if (is_wide)
        execute_wide(evaluator, program, &lanes);
    if (evaluator->tick == 0)
        note_sizes(evaluator, program, count, is_wide);
    for (size_t i = 0; i < program->output_count; i++)
        evaluator->outputs[i] = evaluator->slots[program->output_slots[i]];
    return evaluator->outputs;
}
