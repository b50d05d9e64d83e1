#include "formula/instruction.h"

#include "core/buffer.h"
#include "core/random.h"

#include <fenv.h>
#include <string.h>

static aff_draw draw_for_pair(const aff_execution *lanes, size_t lane, uint32_t stream) {
    const aff_drawer drawer = stream >> AFF_DRAWER_SHIFT;
    const uint64_t own = lanes->ids[lane], other = lanes->ids[AFF_FORMULA_BATCH + lane];
    const bool swaps = drawer == AFF_OTHER_DRAWS || (drawer == AFF_PAIR_DRAWS && other < own);
    return aff_philox(aff_pair_seed(lanes->seed, lanes->tick, (uint16_t)stream), swaps ? other : own,
                      swaps ? own : other);
}

static void draw(const aff_execution *lanes, size_t lane, uint32_t stream, double *out) {
    const aff_draw drawn = stream >> AFF_DRAWER_SHIFT
                               ? draw_for_pair(lanes, lane, stream)
                               : aff_random(lanes->seed, lanes->ids[lane], lanes->tick, stream);
    for (int k = 0; k < 4; k++)
        out[k] = AFF_MIN((float)(drawn.word[k] >> 1) * 0x1p-31F, AFF_BELOW_ONE);
}

void aff_execute_read(const aff_instruction *instruction, const aff_execution *lanes) {
    aff_place_read read = {(int)instruction->stream, instruction->result_count > 1, lanes->count,
                           .members = lanes->slots[instruction->operands[0]]};
    for (int axis = 0; axis < 3; axis++)
        read.offsets[axis] = lanes->slots[instruction->operands[1 + axis]];
    for (int k = 0; k < 4; k++)
        read.results[k] = lanes->slots[instruction->results[k]];
    /* The reader may run the walls' formulas, which clear the flags that say if this batch must run wide. */
    fexcept_t flags;
    fegetexceptflag(&flags, FE_ALL_EXCEPT);
    if (lanes->reader)
        lanes->reader(lanes->reader_context, &read);
    fesetexceptflag(&flags, FE_ALL_EXCEPT);
    for (int k = 0; !lanes->reader && k < 4; k++)
        memset(read.results[k], 0, lanes->count * sizeof(float));
}

void aff_operate_lane(const aff_instruction *instruction, const aff_execution *lanes, size_t lane,
                      double out[AFF_MOST_RESULTS]) {
    double in[AFF_MOST_OPERANDS] = {0};
    for (int k = 0; k < aff_operation_shapes[instruction->operation].operands; k++)
        in[k] = lanes->wide_slots[instruction->operands[k]][instruction->operands[k] < 0 ? 0 : lane];
    if (instruction->operation == AFF_OP_DRAW)
        draw(lanes, lane, instruction->stream, out);
    else
        aff_operate(instruction->operation, !instruction->is_double, in, out);
}

void aff_execute_by_lane(const aff_instruction *instruction, const aff_execution *lanes) {
    for (size_t lane = 0; lane < lanes->count; lane++) {
        double out[AFF_MOST_RESULTS] = {0};
        aff_operate_lane(instruction, lanes, lane, out);
        for (int k = 0; k < instruction->result_count; k++)
            lanes->wide_slots[instruction->results[k]][lane] = out[k];
    }
}
