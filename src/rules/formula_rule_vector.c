#include "rules/formula_rule.h"

#include "simd/lists.h"

static bool are_within(const float *values, size_t count, float low, float high) {
    vint strays = {0};
    for (size_t i = 0; i < count; i += LANES) {
        vfloat value = simd_load(values + i);
        strays |= ~((value >= low) & (value <= high)) & simd_live((uint32_t)i, (uint32_t)count);
    }
    return simd_bits(strays) == 0;
}

static size_t list_true(const float *values, size_t count, uint8_t *lanes) {
    uint8_t *end = lanes;
    for (size_t i = 0; i < count; i += LANES)
        end = simd_list_bytes(
            end, i, simd_bits((simd_load(values + i) != 0) & simd_live((uint32_t)i, (uint32_t)count)));
    return (size_t)(end - lanes);
}

static void measure_moves(aff_batch *batch) {
    for (size_t i = 0, count = batch->count; i < count; i += LANES) {
        vfloat x = simd_load(batch->move[0] + i), y = simd_load(batch->move[1] + i),
               z = simd_load(batch->move[2] + i);
        simd_store(batch->step + i, simd_sqrt(x * x + y * y + z * z));
    }
}

const aff_rule_kernels AFF_FOR_PATH(aff_rule_kernels) = {are_within, list_true, measure_moves};
