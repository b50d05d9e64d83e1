/*
 * A program is a flat list of instructions, each one short loop over a batch. An operand is a slot: an input,
 * a register that is a batch long, or a scalar. A scalar is stored once, as wide as one turn of any loop, and
 * a loop does not advance through it, so one kernel serves any mix of operands.
 *
 * Each slot has a twin of doubles. Those serve the instructions in double precision, and all instructions
 * when a batch is run *wide*, because some value in it has left a float's range.
 */
#ifndef AFF_FORMULA_INSTRUCTION_H
#define AFF_FORMULA_INSTRUCTION_H

#include "formula/operation.h"
#include "formula/program.h"
#include "simd/vector_path.h"

/* Scalars have the negative slots, and inputs those from 0. */
enum { AFF_FIRST_REGISTER = AFF_FORMULA_MAX_INPUTS };

enum { AFF_MOST_VECTORS = 4, AFF_SCALAR_LANES = 16 * AFF_MOST_VECTORS, AFF_WIDE_SCALAR_LANES = 8 };

/** A result may share a register with an operand, so a kernel reads a lane's operands before it writes. */
typedef struct aff_instruction {
    aff_operation operation;
    bool is_double;
    uint32_t stream;  /* of a draw; or the field of a read */
    int result_count; /* up to the last that is needed; only a draw or a read leaves out the rest */
    int32_t operands[AFF_MOST_OPERANDS], results[AFF_MOST_RESULTS];
} aff_instruction;

typedef struct aff_execution {
    float *const *slots;
    double *const *wide_slots;
    const uint64_t *ids;
    size_t count;
    uint64_t seed, tick;
    aff_place_reader *reader;
    void *reader_context;
} aff_execution;

/** AFF_OP_READ, on any path. None of its operands is a scalar. */
void aff_execute_read(const aff_instruction *instruction, const aff_execution *lanes);

/** Any other instruction, on the wide slots. The first only gives one lane's results. */
void aff_operate_lane(const aff_instruction *instruction, const aff_execution *lanes, size_t lane,
                      double out[AFF_MOST_RESULTS]);
void aff_execute_by_lane(const aff_instruction *instruction, const aff_execution *lanes);

typedef void aff_executor(const aff_instruction *instructions, size_t count, const aff_execution *lanes);
AFF_DECLARE_PATHS(aff_executor, aff_execute);

/** A bit for each lane of a batch. */
typedef struct aff_lane_set {
    uint64_t words[AFF_FORMULA_BATCH / 64];
} aff_lane_set;

typedef struct aff_wide_kernels {
    /** On the wide slots. False, with nothing done, for a function in single precision, a draw or a read. */
    bool (*execute)(const aff_instruction *instruction, const aff_execution *lanes);
    void (*widen)(const float *from, double *to, size_t count);
    /** Of values in single precision. It adds the lanes that no float holds to `strays`, and perhaps some
     * past `count`. The smallest are rounded towards 0, or a decay would stop short of 0, and be run wide for
     * ever. */
    void (*narrow)(const double *from, float *to, size_t count, aff_lane_set *strays);
} aff_wide_kernels;
AFF_DECLARE_PATHS(const aff_wide_kernels, aff_wide);

#endif
