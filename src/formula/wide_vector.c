/* The operations of operation.c on doubles, a vector at a time and with the same bits. */
#include "formula/instruction.h"
#include "simd/maths.h"

#include <float.h>
#include <stdlib.h>

enum { WIDE_LANES = LANES / 2 };

#define ROUNDED(value) rounded(is_single, value)
#define PRODUCT(a, b) ROUNDED(in[a] * in[b])

/* A NaN's low bits must be 0, which AFF_OP_NARROW sees to. */
SIMD_INLINE vdouble rounded(bool is_single, vdouble value) {
    return is_single ? (vdouble)AFF_TO_SINGLE((vwide)value) : value;
}

SIMD_INLINE vdouble choose(vwide test, vdouble a, vdouble b) {
    return (vdouble)(((vwide)a & test) | ((vwide)b & ~test));
}

#define CHOOSE(test, a, b) choose((vwide)(test), a, b)
#define TRUTH(test) CHOOSE(test, (vdouble){0} + 1, (vdouble){0})

SIMD_INLINE vdouble magnitude(vdouble a) {
    return (vdouble)((vwide)a & INT64_MAX);
}

SIMD_INLINE vwide is_nan(vdouble a) {
    return (vwide)((vwide)magnitude(a) > (vwide)((vdouble){0} + (double)INFINITY));
}

SIMD_INLINE vdouble root(vdouble a) {
    for (int lane = 0; lane < WIDE_LANES; lane++)
        a[lane] = sqrt(a[lane]);
    return a;
}

SIMD_INLINE vdouble whole_power(vdouble base, int exponent) {
    vdouble product = (vdouble){0} + 1;
    for (int bit = AFF_LARGEST_WHOLE_POWER; bit; bit >>= 1)
        product = abs(exponent) & bit ? product * product * base : product * product;
    return exponent < 0 ? 1 / product : product;
}

SIMD_INLINE vdouble length(bool is_single, const vdouble *in, int dimensions) {
    const vdouble square = ROUNDED(PRODUCT(0, 0) + PRODUCT(1, 1));
    return root(dimensions == 2 ? square : ROUNDED(square + PRODUCT(2, 2)));
}

SIMD_INLINE void unit(bool is_single, const vdouble *in, int dimensions, vdouble *out) {
    const vdouble size = ROUNDED(length(is_single, in, dimensions));
    for (int axis = 0; axis < dimensions; axis++)
        out[axis] = CHOOSE(size == 0, in[dimensions + axis], in[axis] / size);
}

SIMD_INLINE void accumulate(bool is_single, const vdouble *in, vdouble *out) {
    const vdouble total = in[0], term = ROUNDED(in[2] + CHOOSE(total == -in[2], (vdouble){0}, in[1]));
    const vdouble sum = ROUNDED(total + term), taken = ROUNDED(sum - total);
    out[0] = sum;
    out[1] = ROUNDED(total - ROUNDED(sum - taken)) + ROUNDED(term - taken);
}

/* As in evaluator_vector.c. The loop rounds the results. */
#define ONE(value) *out = (value)
#define ARITHMETIC(X)                                                                                        \
    X(COPY, 1, 1, ONE(in[0]))                                                                                \
    X(WIDEN, 1, 1, ONE(in[0]))                                                                               \
    X(NARROW, 1, 1, ONE(choose(is_nan(in[0]), (vdouble){0} + (double)NAN, in[0])))                           \
    X(LEFTOVER, 1, 1, ONE(in[0] - rounded(true, in[0])))                                                     \
    X(WHOLE_POWER, 2, 1, ONE(whole_power(in[0], (int)in[1][0])))                                             \
    X(NEGATE, 1, 1, ONE(-in[0]))                                                                             \
    X(ADD, 2, 1, ONE(in[0] + in[1]))                                                                         \
    X(SUBTRACT, 2, 1, ONE(in[0] - in[1]))                                                                    \
    X(MULTIPLY, 2, 1, ONE(in[0] * in[1]))                                                                    \
    X(DIVIDE, 2, 1, ONE(in[0] / in[1]))                                                                      \
    X(LESS, 2, 1, ONE(TRUTH(in[0] < in[1])))                                                                 \
    X(AT_MOST, 2, 1, ONE(TRUTH(in[0] <= in[1])))                                                             \
    X(CHOOSE, 3, 1, ONE(CHOOSE(in[0] != 0, in[1], in[2])))                                                   \
    X(MIN, 2, 1, ONE(choose((vwide)(in[0] < in[1]) | is_nan(in[0]), in[0], in[1])))                          \
    X(MAX, 2, 1, ONE(choose((vwide)(in[0] > in[1]) | is_nan(in[0]), in[0], in[1])))                          \
    X(ABS, 1, 1, ONE(magnitude(in[0])))                                                                      \
    X(SQRT, 1, 1, ONE(root(in[0])))                                                                          \
    X(LENGTH_2, 2, 1, ONE(length(is_single, in, 2)))                                                         \
    X(LENGTH_3, 3, 1, ONE(length(is_single, in, 3)))                                                         \
    X(UNIT_2, 4, 2, unit(is_single, in, 2, out))                                                             \
    X(UNIT_3, 6, 3, unit(is_single, in, 3, out))                                                             \
    X(ACCUMULATE, 3, 2, accumulate(is_single, in, out))                                                      \
    X(PRODUCT_PLUS, 3, 1, ONE(PRODUCT(0, 1) + in[2]))                                                        \
    X(PRODUCT_MINUS, 3, 1, ONE(PRODUCT(0, 1) - in[2]))                                                       \
    X(MINUS_PRODUCT, 3, 1, ONE(in[0] - PRODUCT(1, 2)))                                                       \
    X(PRODUCT_PLUS_PRODUCT, 4, 1, ONE(PRODUCT(0, 1) + PRODUCT(2, 3)))                                        \
    X(PRODUCT_MINUS_PRODUCT, 4, 1, ONE(PRODUCT(0, 1) - PRODUCT(2, 3)))                                       \
    X(PRODUCT_TIMES, 3, 1, ONE(PRODUCT(0, 1) * in[2]))                                                       \
    X(SUM_TIMES, 3, 1, ONE(ROUNDED(in[0] + in[1]) * in[2]))                                                  \
    X(DIFFERENCE_TIMES, 3, 1, ONE(ROUNDED(in[0] - in[1]) * in[2]))                                           \
    X(PRODUCT_OVER, 3, 1, ONE(PRODUCT(0, 1) / in[2]))                                                        \
    X(CHOOSE_IF_LESS, 4, 1, ONE(CHOOSE(in[0] < in[1], in[2], in[3])))

/* Only in double precision. Any other function is then taken a lane at a time. */
#ifdef SIMD_SLEEF_DOUBLE
#define FUNCTIONS(X)                                                                                         \
    X(EXP, 1, 1, ONE(SIMD_SLEEF_DOUBLE(exp)(in[0])))                                                         \
    X(ATAN2, 2, 1, ONE(SIMD_SLEEF_DOUBLE(atan2)(in[0], in[1])))                                              \
    X(SINCOS, 1, 2, __auto_type both = SIMD_SLEEF_DOUBLE(sincos)(in[0]); out[0] = both.x; out[1] = both.y)
#else
#define FUNCTIONS(X)
#endif

typedef void wide_step(bool is_single, const vdouble *in, vdouble *out);

/* It goes on to a whole vector of floats, which is what AFF_OP_NARROW reads. */
SIMD_INLINE void loop(const aff_instruction *instruction, const aff_execution *lanes, int operands,
                      int results, wide_step *step, bool is_single) {
    const vdouble *from[AFF_MOST_OPERANDS];
    size_t strides[AFF_MOST_OPERANDS];
    vdouble *to[AFF_MOST_RESULTS];
    for (int k = 0; k < operands; k++) {
        from[k] = (const vdouble *)lanes->wide_slots[instruction->operands[k]];
        strides[k] = instruction->operands[k] >= 0;
    }
    for (int k = 0; k < results; k++)
        to[k] = (vdouble *)lanes->wide_slots[instruction->results[k]];
    for (size_t i = 0, end = (lanes->count + LANES - 1) / LANES * 2; i < end; i++) {
        vdouble in[AFF_MOST_OPERANDS], out[AFF_MOST_RESULTS];
#pragma GCC unroll 6
        for (int k = 0; k < operands; k++) {
            in[k] = *from[k];
            from[k] += strides[k];
        }
        step(is_single, in, out);
#pragma GCC unroll 4
        for (int k = 0; k < results; k++)
            to[k][i] = ROUNDED(out[k]);
    }
}

#define DEFINE_STEP(name, operands, results, statement)                                                      \
    static inline void step_##name(bool is_single, const vdouble *in, vdouble *out) {                        \
        (void)is_single;                                                                                     \
        statement;                                                                                           \
    }
ARITHMETIC(DEFINE_STEP)
FUNCTIONS(DEFINE_STEP)

#define RUN(name, operands, results, statement)                                                              \
    case AFF_OP_##name:                                                                                      \
        loop(instruction, lanes, operands, results, step_##name, is_single);                                 \
        return true;

SIMD_INLINE bool run_arithmetic(const aff_instruction *instruction, const aff_execution *lanes,
                                bool is_single) {
    switch (instruction->operation) {
        ARITHMETIC(RUN)
    default:
        return false;
    }
}

__attribute__((flatten)) static bool execute(const aff_instruction *instruction, const aff_execution *lanes) {
    const bool is_single = !instruction->is_double;
    if (is_single)
        return run_arithmetic(instruction, lanes, true);
    if (run_arithmetic(instruction, lanes, false))
        return true;
    switch (instruction->operation) {
        FUNCTIONS(RUN)
    default:
        aff_execute_by_lane(instruction, lanes);
        return true;
    }
}

static void widen(const float *from, double *to, size_t count) {
    for (size_t i = 0; i < count; i += LANES)
        simd_widen(simd_load(from + i), (vdouble *)(to + i));
}

static void narrow(const double *from, float *to, size_t count, aff_lane_set *strays) {
    for (size_t i = 0; i < count; i += LANES) {
        const vdouble *halves = (const vdouble *)(from + i);
        /* Volatile, since GCC 12.2 drops the rounding of a vector that is narrowed and widened again. */
        const volatile vfloat stored = simd_narrow(halves[0], halves[1]);
        const vfloat nearest = stored;
        vdouble back[2];
        simd_widen(nearest, back);
        for (int half = 0; half < 2; half++) /* to the sign of the growth in size */
            back[half] = TRUTH(magnitude(back[half]) > magnitude(halves[half])) -
                         TRUTH(magnitude(back[half]) < magnitude(halves[half]));
        const vfloat growth = simd_narrow(back[0], back[1]);
        simd_store(to + i, (vfloat)((vint)nearest + ((growth > 0) & (simd_abs(nearest) <= FLT_MIN))));
        strays->words[i / 64] |= (uint64_t)simd_bits(growth != 0) << i % 64;
    }
}

const aff_wide_kernels AFF_FOR_PATH(aff_wide) = {execute, widen, narrow};
