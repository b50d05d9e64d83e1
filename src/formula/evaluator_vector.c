/* The operations of operation.c, a vector at a time and with the same bits. */
#include "formula/instruction.h"
#include "simd/philox.h"
#include "simd/polynomials.h"

#include <fenv.h>
#include <float.h>
#include <stdlib.h>

SIMD_INLINE vfloat truth(vint test) {
    return (vfloat)(test & (vint)simd_all(1));
}

SIMD_INLINE vint is_nan(vfloat a) {
    return (vint)simd_abs(a) > (vint)simd_all(INFINITY);
}

/* Adding a half first would round, and take the float just under 0.5 to 1. */
SIMD_INLINE vfloat nearest_whole(vfloat a) {
    const vfloat size = simd_abs(a), below = simd_floor(size);
    return (vfloat)((vint)(below + truth(size - below >= 0.5F)) | ((vint)a & INT32_MIN));
}

/* `exponent` is the same in all lanes, and whole. */
SIMD_INLINE vfloat whole_power(vfloat base, int exponent) {
    if (exponent == 0)
        return simd_all(1);
    const unsigned size = (unsigned)abs(exponent);
    vdouble wide[2];
    simd_widen(base, wide);
    vdouble low = wide[0], high = wide[1];
    for (unsigned bit = 0x40000000U >> __builtin_clz(size); bit; bit >>= 1) {
        low *= low;
        high *= high;
        if (size & bit) {
            low *= wide[0];
            high *= wide[1];
        }
    }
    return exponent < 0 ? simd_narrow(1 / low, 1 / high) : simd_narrow(low, high);
}

SIMD_INLINE vfloat power(vfloat base, vfloat exponent) {
    const vint is_whole =
        (simd_abs(exponent) <= AFF_LARGEST_WHOLE_POWER) & (simd_floor(exponent) == exponent);
    vfloat result = simd_all(1);
    if (simd_bits(is_whole)) {
        const vint size = __builtin_convertvector((vfloat)((vint)simd_abs(exponent) & is_whole), vint);
        int bit = 1;
        while (simd_bits(size >= 2 * bit))
            bit *= 2;
        vdouble low = (vdouble){0} + 1, high = low, factor[2];
        for (; bit; bit >>= 1) {
            simd_widen(simd_select((size & bit) != 0, base, simd_all(1)), factor);
            low = low * low * factor[0];
            high = high * high * factor[1];
        }
        result = simd_narrow(low, high);
        if (simd_bits(exponent < 0))
            result = simd_select(exponent < 0, simd_narrow(1 / low, 1 / high), result);
    }
    if (!simd_bits(~is_whole))
        return result;
    result = simd_select(is_whole, result,
                         simd_select(exponent == 0.5F, simd_sqrt(base), simd_pow(base, exponent)));
    /* SLEEF need not raise the flag by itself. */
    if (simd_bits((base != 0) & ((simd_abs(result) <= FLT_MIN) | (simd_abs(result) == INFINITY))))
        feraiseexcept(FE_UNDERFLOW);
    return result;
}

/*
 * In double precision a - b * q is exact while q has few bits. Here q is the nearest whole number to a / b,
 * so the rest is a float, but may need b once more to have the sign that it should.
 */
SIMD_INLINE vfloat mod(vfloat a, vfloat b) {
    const vint is_easy = (simd_abs(a) * 0x1p-24F < simd_abs(b)) & (simd_abs(b) < INFINITY);
    vdouble top[2], bottom[2];
    simd_widen(a, top);
    simd_widen(b, bottom);
    for (int half = 0; half < 2; half++)
        top[half] -= bottom[half] * (top[half] / bottom[half] + 0x1.8p52 - 0x1.8p52);
    vfloat rest = simd_narrow(top[0], top[1]);
    for (unsigned hard = simd_bits(~is_easy); hard; hard &= hard - 1)
        rest[__builtin_ctz(hard)] = fmodf(a[__builtin_ctz(hard)], b[__builtin_ctz(hard)]);
    return simd_select(rest == 0, (vfloat)((vint)b & INT32_MIN),
                       simd_select((rest < 0) ^ (b < 0), rest + b, rest));
}

SIMD_INLINE void unit(const vfloat *in, int dimensions, vfloat *out) {
    const vfloat size = simd_sqrt(simd_square(in, dimensions));
    for (int axis = 0; axis < dimensions; axis++)
        out[axis] = simd_select(size == 0, in[dimensions + axis], in[axis] / size);
}

SIMD_INLINE void accumulate(const vfloat *in, vfloat *out) {
    const vfloat total = in[0], term = in[2] + (vfloat)((vint)in[1] & (total != -in[2]));
    const vfloat sum = total + term, taken = sum - total;
    out[0] = sum;
    out[1] = (total - (sum - taken)) + (term - taken);
}

/* Each operation's name, its counts of operands and results, and how it gets from `in` to `out`. */
#define ONE(value) *out = (value)
#define KERNELS(X)                                                                                           \
    X(COPY, 1, 1, ONE(in[0]))                                                                                \
    X(NEGATE, 1, 1, ONE(-in[0]))                                                                             \
    X(ADD, 2, 1, ONE(in[0] + in[1]))                                                                         \
    X(SUBTRACT, 2, 1, ONE(in[0] - in[1]))                                                                    \
    X(MULTIPLY, 2, 1, ONE(in[0] * in[1]))                                                                    \
    X(DIVIDE, 2, 1, ONE(in[0] / in[1]))                                                                      \
    X(POWER, 2, 1, ONE(power(in[0], in[1])))                                                                 \
    X(WHOLE_POWER, 2, 1, ONE(whole_power(in[0], (int)in[1][0])))                                             \
    X(MOD, 2, 1, ONE(mod(in[0], in[1])))                                                                     \
    X(LESS, 2, 1, ONE(truth(in[0] < in[1])))                                                                 \
    X(AT_MOST, 2, 1, ONE(truth(in[0] <= in[1])))                                                             \
    X(EQUAL, 2, 1, ONE(truth(in[0] == in[1])))                                                               \
    X(UNEQUAL, 2, 1, ONE(truth(in[0] != in[1])))                                                             \
    X(AND, 2, 1, ONE(truth((in[0] != 0) & (in[1] != 0))))                                                    \
    X(OR, 2, 1, ONE(truth((in[0] != 0) | (in[1] != 0))))                                                     \
    X(CHOOSE, 3, 1, ONE(simd_select(in[0] != 0, in[1], in[2])))                                              \
    X(MIN, 2, 1, ONE(simd_select(is_nan(in[0]), in[0], simd_min(in[0], in[1]))))                             \
    X(MAX, 2, 1, ONE(simd_select(is_nan(in[0]), in[0], simd_max(in[0], in[1]))))                             \
    X(ABS, 1, 1, ONE(simd_abs(in[0])))                                                                       \
    X(SIGN, 1, 1, ONE(simd_select(in[0] > 0, simd_all(1), simd_select(in[0] < 0, simd_all(-1), in[0]))))     \
    X(FLOOR, 1, 1, ONE(simd_floor(in[0])))                                                                   \
    X(ROUND, 1, 1, ONE(nearest_whole(in[0])))                                                                \
    X(SQRT, 1, 1, ONE(simd_sqrt(in[0])))                                                                     \
    X(EXP, 1, 1, ONE(simd_own_exp(in[0])))                                                                   \
    X(EXP_GAP, 2, 1,                                                                                         \
      ONE(simd_select(simd_abs(in[0]) < AFF_SMALL_EXPONENT, in[0] * AFF_GAP_SLOPE(in[0]), 1 - in[1])))       \
    X(LOG, 1, 1, ONE(simd_log(in[0])))                                                                       \
    X(TANH, 1, 1, ONE(simd_tanh(in[0])))                                                                     \
    X(TAN, 1, 1, ONE(simd_tan(in[0])))                                                                       \
    X(ASIN, 1, 1, ONE(simd_asin(in[0])))                                                                     \
    X(ACOS, 1, 1, ONE(simd_acos(in[0])))                                                                     \
    X(ERF, 1, 1, ONE(simd_erf(in[0])))                                                                       \
    X(ERFC, 1, 1, ONE(simd_erfc(in[0])))                                                                     \
    X(ATAN2, 2, 1, ONE(simd_atan2(in[0], in[1])))                                                            \
    X(SINCOS, 1, 2, simd_own_sincos(in[0], out))                                                             \
    X(NORMALS, 2, 2, simd_normals(in[0], in[1], out))                                                        \
    X(LENGTH_2, 2, 1, ONE(simd_sqrt(simd_square(in, 2))))                                                    \
    X(LENGTH_3, 3, 1, ONE(simd_sqrt(simd_square(in, 3))))                                                    \
    X(UNIT_2, 4, 2, unit(in, 2, out))                                                                        \
    X(UNIT_3, 6, 3, unit(in, 3, out))                                                                        \
    X(ACCUMULATE, 3, 2, accumulate(in, out))                                                                 \
    X(PRODUCT_PLUS, 3, 1, ONE(in[0] * in[1] + in[2]))                                                        \
    X(PRODUCT_MINUS, 3, 1, ONE(in[0] * in[1] - in[2]))                                                       \
    X(MINUS_PRODUCT, 3, 1, ONE(in[0] - in[1] * in[2]))                                                       \
    X(PRODUCT_PLUS_PRODUCT, 4, 1, ONE(in[0] * in[1] + in[2] * in[3]))                                        \
    X(PRODUCT_MINUS_PRODUCT, 4, 1, ONE(in[0] * in[1] - in[2] * in[3]))                                       \
    X(PRODUCT_TIMES, 3, 1, ONE(in[0] * in[1] * in[2]))                                                       \
    X(SUM_TIMES, 3, 1, ONE((in[0] + in[1]) * in[2]))                                                         \
    X(DIFFERENCE_TIMES, 3, 1, ONE((in[0] - in[1]) * in[2]))                                                  \
    X(PRODUCT_OVER, 3, 1, ONE(in[0] * in[1] / in[2]))                                                        \
    X(CHOOSE_IF_LESS, 4, 1, ONE(simd_select(in[0] < in[1], in[2], in[3])))

typedef void vector_step(vfloat *in, vfloat *out);

SIMD_INLINE void take_step(const float *const *from, float *const *to, size_t first, size_t lane,
                           int operands, int results, vector_step *step) {
    vfloat in[AFF_MOST_OPERANDS], out[AFF_MOST_RESULTS];
#pragma GCC unroll 6
    for (int k = 0; k < operands; k++)
        in[k] = simd_load(from[k] + lane);
    step(in, out);
#pragma GCC unroll 4
    for (int k = 0; k < results; k++)
        simd_store(to[k] + first + lane, out[k]);
}

/* The counts and the step are constants where this is inlined, so only the outer loops are left. */
SIMD_INLINE void loop(const aff_instruction *instruction, const aff_execution *lanes, int operands,
                      int results, vector_step *step, size_t vectors) {
    const float *from[AFF_MOST_OPERANDS];
    size_t strides[AFF_MOST_OPERANDS];
    float *to[AFF_MOST_RESULTS];
    for (int k = 0; k < operands; k++) {
        from[k] = lanes->slots[instruction->operands[k]];
        strides[k] = instruction->operands[k] < 0 ? 0 : vectors * LANES;
    }
    for (int k = 0; k < results; k++)
        to[k] = lanes->slots[instruction->results[k]];
    const size_t count = lanes->count;
    size_t i = 0;
    for (; i + (vectors - 1) * LANES < count; i += vectors * LANES) {
#pragma GCC unroll 4
        for (size_t vector = 0; vector < vectors; vector++)
            take_step(from, to, i, vector * LANES, operands, results, step);
#pragma GCC unroll 6
        for (int k = 0; k < operands; k++)
            from[k] += strides[k];
    }
    for (size_t lane = 0; vectors > 1 && i + lane < count; lane += LANES)
        take_step(from, to, i, lane, operands, results, step);
}

/* A short step is unrolled, or the loop would cost as much. */
SIMD_INLINE size_t vectors_a_turn(aff_operation operation) {
    const bool is_long = (operation >= AFF_OP_POWER && operation <= AFF_OP_MOD) ||
                         (operation > AFF_OP_EXP_GAP && operation <= AFF_OP_UNIT_3);
    return is_long ? 1 : AFF_MOST_VECTORS;
}

#define DEFINE_KERNEL(name, operands, results, statement)                                                    \
    static inline void step_##name(vfloat *in, vfloat *out) {                                                \
        statement;                                                                                           \
    }                                                                                                        \
    __attribute__((flatten)) static void kernel_##name(const aff_instruction *instruction,                   \
                                                       const aff_execution *lanes) {                         \
        loop(instruction, lanes, operands, results, step_##name, vectors_a_turn(AFF_OP_##name));             \
    }
KERNELS(DEFINE_KERNEL)

SIMD_INLINE void draw_for_pairs(const simd_philox_keys *keys, const uint64_t *ids, aff_drawer drawer,
                                vuint words[4]) {
    vwide firsts[2], seconds[2];
    for (size_t half = 0; half < 2; half++) {
        const vwide own = (vwide)simd_load(ids + half * LANES / 2),
                    other = (vwide)simd_load(ids + AFF_FORMULA_BATCH + half * LANES / 2);
        const vwide swap = drawer == AFF_PAIR_DRAWS    ? (own ^ other) & (vwide)(other < own)
                           : drawer == AFF_OTHER_DRAWS ? own ^ other
                                                       : (vwide){0};
        firsts[half] = own ^ swap;
        seconds[half] = other ^ swap;
    }
    simd_philox_of(keys, firsts, seconds, words);
}

SIMD_INLINE void draw_as(const aff_instruction *instruction, const aff_execution *lanes, bool is_for_pairs) {
    const aff_instruction own = *instruction;
    const uint64_t tick = lanes->tick;
    simd_philox_keys keys;
    simd_philox_seed(&keys,
                     is_for_pairs ? aff_pair_seed(lanes->seed, tick, (uint16_t)own.stream) : lanes->seed);
    for (size_t i = 0, count = lanes->count; i < count; i += LANES) {
        vuint words[4];
        if (is_for_pairs)
            draw_for_pairs(&keys, lanes->ids + i, own.stream >> AFF_DRAWER_SHIFT, words);
        else
            simd_philox(&keys, lanes->ids + i, tick, own.stream, words);
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++)
            if (k < own.result_count)
                simd_store(
                    lanes->slots[own.results[k]] + i,
                    simd_min(simd_to_float((vint)(words[k] >> 1)) * 0x1p-31F, simd_all(AFF_BELOW_ONE)));
    }
}

static void draw(const aff_instruction *instruction, const aff_execution *lanes) {
    if (instruction->stream >> AFF_DRAWER_SHIFT)
        draw_as(instruction, lanes, true);
    else
        draw_as(instruction, lanes, false);
}

static void widen(const aff_instruction *instruction, const aff_execution *lanes) {
    AFF_FOR_PATH(aff_wide).widen(lanes->slots[*instruction->operands],
                                 lanes->wide_slots[*instruction->results], lanes->count);
}

static void narrow(const aff_instruction *instruction, const aff_execution *lanes) {
    const vdouble *from = (const vdouble *)lanes->wide_slots[*instruction->operands];
    float *to = lanes->slots[*instruction->results];
    for (size_t i = 0, count = lanes->count; i < count; i += LANES, from += 2)
        simd_store(to + i, simd_narrow(from[0], from[1]));
}

#define LIST_KERNEL(name, ...) [AFF_OP_##name] = kernel_##name,

void AFF_FOR_PATH(aff_execute)(const aff_instruction *instructions, size_t count,
                               const aff_execution *lanes) {
    static void (*const kernels[AFF_OPERATIONS])(const aff_instruction *,
                                                 const aff_execution *) = {[AFF_OP_DRAW] = draw,
                                                                           [AFF_OP_READ] = aff_execute_read,
                                                                           [AFF_OP_WIDEN] = widen,
                                                                           [AFF_OP_NARROW] = narrow,
                                                                           KERNELS(LIST_KERNEL)};
    for (const aff_instruction *instruction = instructions; instruction < instructions + count; instruction++)
        if (instruction->is_double && instruction->operation != AFF_OP_WIDEN)
            AFF_FOR_PATH(aff_wide).execute(instruction, lanes);
        else
            kernels[instruction->operation](instruction, lanes);
}
