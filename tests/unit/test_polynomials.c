/* Our own functions against the C library's doubles: at a million floats, or with AFFLATE_EVERY_FLOAT=1 at
 * all of them. */
#include "core/buffer.h"
#include "formula/evaluator.h"
#include "formula/instruction.h"
#include "support/harness.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = AFF_FORMULA_BATCH };

static double last_places(float got, double exact) {
    if (isnan(exact) || isnan(got))
        return isnan(exact) && isnan(got) ? 0 : INFINITY;
    if (isinf(got))
        return fabs(exact) > FLT_MAX ? 0 : INFINITY;
    return fabs(got - exact) / ldexp(1, exact == 0 ? -149 : AFF_MAX(ilogb(exact), FLT_MIN_EXP - 1) - 23);
}

/* The float under test is one operand, and the other is fixed. */
typedef struct trial {
    const char *name;
    aff_operation operation;
    int operand, result;
    float other;
    uint64_t end; /* of the floats' bits, from 0 */
    double (*exact)(double);
    double most;
} trial;

static void run(const trial *test, aff_path path, float lanes[4][BATCH]) {
    static aff_executor *const executors[AFF_PATHS] = AFF_BY_PATH(aff_execute_portable, aff_execute);
    const aff_instruction instruction = {test->operation, .result_count = 2, .operands = {0, 1},
                                         .results = {2, 3}};
    float *const slots[] = {lanes[0], lanes[1], lanes[2], lanes[3]};
    executors[path](&instruction, 1, &(aff_execution){slots, .count = BATCH});
}

static void check(trial test) {
    const uint64_t stride = getenv("AFFLATE_EVERY_FLOAT") ? 1 : test.end >> 20 | 1;
    double worst = 0;
    uint64_t differences = 0;
#pragma omp parallel for schedule(dynamic, 256) reduction(max : worst) reduction(+ : differences)
    for (uint64_t first = 0; first < test.end; first += stride * BATCH) {
        float lanes[4][BATCH], plain[BATCH];
        for (size_t i = 0; i < BATCH; i++) {
            memcpy(&lanes[test.operand][i], &(uint32_t){(uint32_t)AFF_MIN(first + i * stride, test.end - 1)},
                   sizeof(float));
            lanes[!test.operand][i] = test.other;
        }
        run(&test, AFF_PORTABLE, lanes);
        const float *got = lanes[2 + test.result];
        memcpy(plain, got, sizeof plain);
        for (size_t i = 0; i < BATCH; i++)
            worst = fmax(worst, last_places(got[i], test.exact(lanes[test.operand][i])));
        for (aff_path path = AFF_AVX2; path < AFF_PATHS && aff_path_is_available(path); path++) {
            run(&test, path, lanes);
            for (size_t i = 0; i < BATCH; i++)
                differences += isnan(plain[i]) ? !isnan(got[i])
                                               : got[i] != plain[i] || !signbit(got[i]) != !signbit(plain[i]);
        }
    }
    printf("\n%s is within %.2f last places ", test.name, worst);
    CU_ASSERT(worst <= test.most);
    CU_ASSERT_EQUAL(differences, 0);
}

#define ALL_FLOATS (UINT64_C(1) << 32)
#define BELOW_ONE 0x3f800000

static void exp_sin_and_cos(void) {
    check((trial){"exp", AFF_OP_EXP, .end = ALL_FLOATS, .exact = exp, .most = 4});
    check((trial){"sin", AFF_OP_SINCOS, .end = ALL_FLOATS, .exact = sin, .most = 4});
    check((trial){"cos", AFF_OP_SINCOS, .result = 1, .end = ALL_FLOATS, .exact = cos, .most = 4});
}

static double radius(double chance) {
    return sqrt(-2 * log(fmax(chance, 1.6e-8F)));
}

/* Folded about the nearest zero, where the rounding of pi would show. */
static double sine_of_turns(double turns) {
    const double halves = round(2 * turns);
    return (halves == 1 ? 1 : -1) * radius(0.5) * sin(2 * M_PI * (turns - halves / 2));
}

static double cosine_of_turns(double turns) {
    return radius(0.5) * sin(2 * M_PI * (turns < 0.5 ? turns - 0.25 : 0.75 - turns));
}

static void normal_values(void) {
    check((trial){"the radius", AFF_OP_NORMALS, 0, 1, 0.5F, BELOW_ONE, radius, 4});
    check((trial){"the first", AFF_OP_NORMALS, 1, 0, 0.5F, BELOW_ONE, sine_of_turns, 4});
    check((trial){"the second", AFF_OP_NORMALS, 1, 1, 0.5F, BELOW_ONE, cosine_of_turns, 4});
}

CU_TestInfo tests[] = {TEST(exp_sin_and_cos), TEST(normal_values), CU_TEST_INFO_NULL};
