/*
 * All of a model's formulas as one list of operations on numbers, each after its operands. An operation that
 * is already there is not added again, and one that needs no afflate is worked out as it is added.
 */
#ifndef AFF_FORMULA_DAG_H
#define AFF_FORMULA_DAG_H

#include "core/buffer.h"
#include "formula/operation.h"
#include "formula/program.h"

typedef uint32_t aff_node_index;

/** Powers of two up to this are floats, with room to spare. */
enum { AFF_FLOAT_EXPONENT = 100 };

typedef enum aff_variation { AFF_CONSTANT, AFF_BY_TICK, AFF_BY_LANE } aff_variation;

/** The later results of an operation are the nodes just after it. */
typedef struct aff_dag_node {
    uint64_t
        argument; /* a constant's bits, a stream, a field, a packed input, or 1 + a given number's place */
    aff_node_index operands[AFF_MOST_OPERANDS];
    double value; /* at tick 0, unless it varies by lane */
    int32_t slot; /* see formula/instruction.h; 0 until a program needs it, and if it varies by lane */
    uint8_t operation, variation;
    bool may_fade;  /* to a tiny value in any units: it reads an exponential, the time, a field or pairs */
    bool is_single; /* a term's node is, if it varies by lane */
} aff_dag_node;

/** Start with aff_dag_open. When memory runs short, `has_failed` is set and calls return a valid dummy. */
typedef struct aff_dag {
    aff_buffer nodes;
    aff_node_index *table; /* a hash table of the nodes; 0 is an empty place */
    size_t table_size;
    aff_node_index program_start; /* nodes that vary by lane are shared only from here on */
    bool has_failed, calls_sleef;
} aff_dag;

bool aff_dag_open(aff_dag *dag);
void aff_dag_free(aff_dag *dag);

static inline aff_dag_node *aff_dag_at(const aff_dag *dag, aff_node_index index) {
    return (aff_dag_node *)dag->nodes.bytes + index;
}

static inline aff_node_index aff_dag_count(const aff_dag *dag) {
    return (aff_node_index)(dag->nodes.size / sizeof(aff_dag_node));
}

aff_node_index aff_dag_constant(aff_dag *dag, double value);
aff_node_index aff_dag_tick(aff_dag *dag);
/** A number that follows the tick because it is given anew for each: see aff_evaluator_give. */
aff_node_index aff_dag_given(aff_dag *dag, int number);
aff_node_index aff_dag_draw(aff_dag *dag, uint32_t stream);
aff_node_index aff_dag_input(aff_dag *dag, aff_program_input input);
/** AFF_OP_READ. The operands vary by lane. */
aff_node_index aff_dag_read(aff_dag *dag, int field, aff_node_index member, const aff_node_index offset[3]);
aff_program_input aff_dag_input_of(const aff_dag_node *node);

/** A constant's value before it was rounded to single precision, and NaN for any other node. */
double aff_dag_exact_value(const aff_dag *dag, aff_node_index index);

/** The node, rounded to single precision. */
aff_node_index aff_dag_single(aff_dag *dag, aff_node_index index);

/** The node in double precision: as it was before it was rounded, if it was. */
aff_node_index aff_dag_double(aff_dag *dag, aff_node_index index);

/** In double precision if all the operands are, and otherwise in single. */
aff_node_index aff_dag_apply(aff_dag *dag, aff_operation operation,
                             const aff_node_index operands[AFF_MOST_OPERANDS]);

/** What the node does, to other operands. */
aff_node_index aff_dag_redo(aff_dag *dag, aff_node_index index,
                            const aff_node_index operands[AFF_MOST_OPERANDS]);

#define AFF_APPLY(dag, operation, ...)                                                                       \
    aff_dag_apply((dag), (operation), (const aff_node_index[AFF_MOST_OPERANDS]){__VA_ARGS__})

#endif
