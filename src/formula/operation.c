/*
 * One text serves both precisions: for + - * / and sqrt, rounding the double result to a float gives just the
 * float operation's result. The other functions are ours or SLEEF's, since the C library's depend on the
 * processor.
 */
#include "formula/operation.h"

#include "core/afflate.h"
#include "simd/polynomials.h"

#include <float.h>
#include <sleef.h>
#include <stdlib.h>
#include <string.h>

#define TAKES(count) .operands = (count), .results = 1

const aff_operation_shape aff_operation_shapes[AFF_OPERATIONS] = {
    [AFF_OP_CONSTANT] = {TAKES(0)},
    [AFF_OP_TICK] = {TAKES(0)},
    [AFF_OP_INPUT] = {TAKES(0)},
    [AFF_OP_RESULT] = {TAKES(1)},
    [AFF_OP_DRAW] = {.results = 4},
    [AFF_OP_READ] = {.operands = 4, .results = 4},
    [AFF_OP_COPY] = {TAKES(1)},
    [AFF_OP_WIDEN] = {TAKES(1)},
    [AFF_OP_NARROW] = {TAKES(1)},
    [AFF_OP_LEFTOVER] = {TAKES(1)},
    [AFF_OP_NEGATE] = {TAKES(1)},
    [AFF_OP_ADD] = {TAKES(2), .commutes = true},
    [AFF_OP_SUBTRACT] = {TAKES(2)},
    [AFF_OP_MULTIPLY] = {TAKES(2), .commutes = true},
    [AFF_OP_DIVIDE] = {TAKES(2)},
    [AFF_OP_POWER] = {TAKES(2), .calls_sleef = true},
    [AFF_OP_WHOLE_POWER] = {TAKES(2)},
    [AFF_OP_MOD] = {TAKES(2)},
    [AFF_OP_LESS] = {TAKES(2)},
    [AFF_OP_AT_MOST] = {TAKES(2)},
    [AFF_OP_EQUAL] = {TAKES(2), .commutes = true},
    [AFF_OP_UNEQUAL] = {TAKES(2), .commutes = true},
    [AFF_OP_AND] = {TAKES(2), .commutes = true},
    [AFF_OP_OR] = {TAKES(2), .commutes = true},
    [AFF_OP_CHOOSE] = {TAKES(3)},
    [AFF_OP_MIN] = {TAKES(2)},
    [AFF_OP_MAX] = {TAKES(2)},
    [AFF_OP_ABS] = {TAKES(1)},
    [AFF_OP_SIGN] = {TAKES(1)},
    [AFF_OP_FLOOR] = {TAKES(1)},
    [AFF_OP_ROUND] = {TAKES(1)},
    [AFF_OP_SQRT] = {TAKES(1)},
    [AFF_OP_EXP] = {TAKES(1), .calls_sleef = true},
    [AFF_OP_EXP_GAP] = {TAKES(2)},
    [AFF_OP_LOG] = {TAKES(1), .calls_sleef = true},
    [AFF_OP_TANH] = {TAKES(1), .calls_sleef = true},
    [AFF_OP_TAN] = {TAKES(1), .calls_sleef = true},
    [AFF_OP_ASIN] = {TAKES(1), .calls_sleef = true},
    [AFF_OP_ACOS] = {TAKES(1), .calls_sleef = true},
    [AFF_OP_ERF] = {TAKES(1), .calls_sleef = true},
    [AFF_OP_ERFC] = {TAKES(1), .calls_sleef = true},
    [AFF_OP_ATAN2] = {TAKES(2), .calls_sleef = true},
    [AFF_OP_SINCOS] = {.operands = 1, .results = 2, .calls_sleef = true},
    [AFF_OP_NORMALS] = {.operands = 2, .results = 2},
    [AFF_OP_LENGTH_2] = {TAKES(2)},
    [AFF_OP_LENGTH_3] = {TAKES(3)},
    [AFF_OP_UNIT_2] = {.operands = 4, .results = 2},
    [AFF_OP_UNIT_3] = {.operands = 6, .results = 3},
    [AFF_OP_ACCUMULATE] = {.operands = 3, .results = 2},
    [AFF_OP_PRODUCT_PLUS] = {TAKES(3)},
    [AFF_OP_PRODUCT_MINUS] = {TAKES(3)},
    [AFF_OP_MINUS_PRODUCT] = {TAKES(3)},
    [AFF_OP_PRODUCT_PLUS_PRODUCT] = {TAKES(4)},
    [AFF_OP_PRODUCT_MINUS_PRODUCT] = {TAKES(4)},
    [AFF_OP_PRODUCT_TIMES] = {TAKES(3)},
    [AFF_OP_SUM_TIMES] = {TAKES(3)},
    [AFF_OP_DIFFERENCE_TIMES] = {TAKES(3)},
    [AFF_OP_PRODUCT_OVER] = {TAKES(3)},
    [AFF_OP_CHOOSE_IF_LESS] = {TAKES(4)},
};

static double rounded(bool is_single, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = is_single ? AFF_TO_SINGLE(bits) : bits;
    double near;
    memcpy(&near, &bits, sizeof bits);
    return isnan(value) ? (double)NAN : near; /* SLEEF's has all bits set, and would be rounded to 0 */
}

bool aff_is_small_whole(double power) {
    return fabs(power) <= AFF_LARGEST_WHOLE_POWER && power == floor(power);
}

static double power(bool is_single, double base, double exponent) {
    if (exponent == 0.5)
        return sqrt(base);
    if (!aff_is_small_whole(exponent)) {
        const float narrow = is_single ? Sleef_cinz_powf1_u10purec((float)base, (float)exponent) : 0;
        return isgreater(fabsf(narrow), FLT_MIN) && isfinite(narrow)
                   ? narrow
                   : Sleef_cinz_powd1_u10purec(base, exponent);
    }
    double product = 1;
    for (int bit = AFF_LARGEST_WHOLE_POWER; bit; bit >>= 1)
        product = product * product * (abs((int)exponent) & bit ? base : 1);
    return exponent < 0 ? 1 / product : product;
}

static double mod(double a, double b) {
    double rest = fmod(a, b);
    return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

static double length(bool is_single, const double *vector, int dimensions) {
    double square = 0;
    for (int axis = 0; axis < dimensions; axis++)
        square = rounded(is_single, square + rounded(is_single, vector[axis] * vector[axis]));
    return rounded(is_single, sqrt(square));
}

/* It divides, since a reciprocal would not always turn a vector along an axis into exactly 1. */
static void unit(bool is_single, const double *in, int dimensions, double *out) {
    const double size = length(is_single, in, dimensions);
    for (int axis = 0; axis < dimensions; axis++)
        out[axis] = size == 0 ? in[dimensions + axis] : in[axis] / size;
}

static void sine_and_cosine(bool is_single, double angle, double *out) {
    if (is_single) {
        vfloat both[2];
        simd_own_sincos(simd_all((float)angle), both);
        out[0] = both[0][0];
        out[1] = both[1][0];
    } else {
        Sleef_double_2 both = Sleef_cinz_sincosd1_u10purec(angle);
        out[0] = both.x;
        out[1] = both.y;
    }
}

static void normals(const double *in, double *out) {
    vfloat both[2];
    simd_normals(simd_all((float)in[0]), simd_all((float)in[1]), both);
    out[0] = both[0][0];
    out[1] = both[1][0];
}

/* Knuth's two-sum. Taking away all that there is leaves exactly 0, as it would in double precision. */
static void accumulate(const double *in, double *out) {
    const double total = in[0], term = rounded(true, in[2] + (total == -in[2] ? 0 : in[1]));
    const double sum = rounded(true, total + term), taken = rounded(true, sum - total);
    out[0] = sum;
    out[1] = rounded(true, rounded(true, total - rounded(true, sum - taken)) + rounded(true, term - taken));
}

static double fused_result(aff_operation operation, bool is_single, const double *in) {
    const double a = in[0], b = in[1], c = in[2], d = in[3], product = rounded(is_single, a * b);
    switch (operation) {
    case AFF_OP_PRODUCT_PLUS:
        return product + c;
    case AFF_OP_PRODUCT_MINUS:
        return product - c;
    case AFF_OP_MINUS_PRODUCT:
        return a - rounded(is_single, b * c);
    case AFF_OP_PRODUCT_PLUS_PRODUCT:
        return product + rounded(is_single, c * d);
    case AFF_OP_PRODUCT_MINUS_PRODUCT:
        return product - rounded(is_single, c * d);
    case AFF_OP_PRODUCT_TIMES:
        return product * c;
    case AFF_OP_SUM_TIMES:
        return rounded(is_single, a + b) * c;
    case AFF_OP_DIFFERENCE_TIMES:
        return rounded(is_single, a - b) * c;
    case AFF_OP_PRODUCT_OVER:
        return product / c;
    default:
        return a < b ? c : d;
    }
}

static double only_result(aff_operation operation, bool is_single, const double *in) {
    const double a = in[0], b = in[1];
    switch (operation) {
    case AFF_OP_COPY:
    case AFF_OP_WIDEN:
    case AFF_OP_NARROW:
        return a;
    case AFF_OP_LEFTOVER:
        return a - rounded(true, a);
    case AFF_OP_NEGATE:
        return -a;
    case AFF_OP_ADD:
        return a + b;
    case AFF_OP_SUBTRACT:
        return a - b;
    case AFF_OP_MULTIPLY:
        return a * b;
    case AFF_OP_DIVIDE:
        return a / b;
    case AFF_OP_POWER:
    case AFF_OP_WHOLE_POWER:
        return power(is_single, a, b);
    case AFF_OP_MOD:
        return mod(a, b);
    case AFF_OP_LESS:
        return a < b;
    case AFF_OP_AT_MOST:
        return a <= b;
    case AFF_OP_EQUAL:
        return a == b;
    case AFF_OP_UNEQUAL:
        return a != b;
    case AFF_OP_AND:
        return a != 0 && b != 0;
    case AFF_OP_OR:
        return a != 0 || b != 0;
    case AFF_OP_CHOOSE:
        return a != 0 ? b : in[2];
    case AFF_OP_MIN:
        return a < b || isnan(a) ? a : b;
    case AFF_OP_MAX:
        return a > b || isnan(a) ? a : b;
    case AFF_OP_ABS:
        return fabs(a);
    case AFF_OP_SIGN:
        return a > 0 ? 1 : a < 0 ? -1 : a;
    case AFF_OP_FLOOR:
        return floor(a);
    case AFF_OP_ROUND:
        return round(a);
    case AFF_OP_SQRT:
        return sqrt(a);
    case AFF_OP_EXP:
        return is_single ? simd_own_exp(simd_all((float)a))[0] : Sleef_cinz_expd1_u10purec(a);
    case AFF_OP_EXP_GAP:
        return fabs(a) < AFF_SMALL_EXPONENT ? a * AFF_GAP_SLOPE((float)a) : 1 - b;
    case AFF_OP_LOG:
        return is_single ? Sleef_cinz_logf1_u35purec((float)a) : Sleef_cinz_logd1_u10purec(a);
    case AFF_OP_TANH:
        return is_single ? Sleef_cinz_tanhf1_u35purec((float)a) : Sleef_cinz_tanhd1_u10purec(a);
    case AFF_OP_TAN:
        return is_single ? Sleef_cinz_tanf1_u35purec((float)a) : Sleef_cinz_tand1_u10purec(a);
    case AFF_OP_ASIN:
        return is_single ? Sleef_cinz_asinf1_u35purec((float)a) : Sleef_cinz_asind1_u10purec(a);
    case AFF_OP_ACOS:
        return is_single ? Sleef_cinz_acosf1_u35purec((float)a) : Sleef_cinz_acosd1_u10purec(a);
    case AFF_OP_ERF:
        return is_single ? Sleef_cinz_erff1_u10purec((float)a) : Sleef_cinz_erfd1_u10purec(a);
    case AFF_OP_ERFC:
        return is_single ? Sleef_cinz_erfcf1_u15purec((float)a) : Sleef_cinz_erfcd1_u15purec(a);
    case AFF_OP_ATAN2:
        return is_single ? Sleef_cinz_atan2f1_u35purec((float)a, (float)b)
                         : Sleef_cinz_atan2d1_u10purec(a, b);
    case AFF_OP_LENGTH_2:
    case AFF_OP_LENGTH_3:
        return length(is_single, in, aff_operation_shapes[operation].operands);
    default:
        return fused_result(operation, is_single, in);
    }
}

void aff_operate(aff_operation operation, bool is_single, const double in[AFF_MOST_OPERANDS], double *out) {
    const aff_operation_shape shape = aff_operation_shapes[operation];
    /* A function of what no float holds is taken in double precision, and then rounded. */
    bool is_narrow = is_single;
    for (int i = 0; shape.calls_sleef && i < shape.operands; i++)
        is_narrow &= aff_is_float(in[i]);
    if (operation == AFF_OP_SINCOS)
        sine_and_cosine(is_narrow, in[0], out);
    else if (operation == AFF_OP_NORMALS)
        normals(in, out);
    else if (operation == AFF_OP_ACCUMULATE)
        accumulate(in, out);
    else if (operation == AFF_OP_UNIT_2 || operation == AFF_OP_UNIT_3)
        unit(is_single, in, operation == AFF_OP_UNIT_2 ? 2 : 3, out);
    else
        *out = only_result(operation, is_narrow, in);
    for (int k = 0; k < shape.results; k++)
        out[k] = rounded(is_single, out[k]);
}

uint64_t aff_formula_fingerprint(void) {
    enum { SAMPLES = 256 };
    uint64_t hash = 0;
    for (int operation = 0; operation < AFF_OPERATIONS; operation++)
        for (int sample = 0; sample < SAMPLES && aff_operation_shapes[operation].calls_sleef; sample++) {
            /* Floats from 2^-10 to 2^14, and from -4 to 4, for which no result is NaN. */
            uint64_t bits = aff_mix((uint64_t)sample + 1), results[2];
            double in[AFF_MOST_OPERANDS] = {
                ldexp(1 + (double)(bits & 0xFFFFF) * 0x1p-20, sample / 2 % 24 - 10),
                (double)(bits >> 44) * 0x1p-17 - 4};
            if (operation == AFF_OP_ASIN || operation == AFF_OP_ACOS)
                in[0] = in[1] / 4;
            double out[AFF_MOST_RESULTS] = {0};
            aff_operate((aff_operation)operation, sample % 2, in, out);
            memcpy(results, out, sizeof results);
            hash = aff_mix(aff_mix(hash + results[0]) + results[1]);
        }
    return hash;
}
