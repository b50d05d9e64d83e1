/* The operations that formulas come down to. Each takes and gives numbers, never vectors. */
#ifndef AFF_FORMULA_OPERATION_H
#define AFF_FORMULA_OPERATION_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

enum { AFF_MOST_OPERANDS = 6, AFF_MOST_RESULTS = 4 };

/* Whole powers up to this size are products in double precision, which is faster and closer than pow. */
enum { AFF_LARGEST_WHOLE_POWER = 64 };

/* AFF_OP_EXP_GAP is a times this series, for a small a. */
#define AFF_SMALL_EXPONENT 0x1p-4F
#define AFF_GAP_SLOPE(a) (-1 - (a) * (0.5F + (a) * (1.0F / 6 + (a) * (1.0F / 24))))

/* A random word gives 31 bits, so that small chances are right, and the result is kept below 1. */
#define AFF_BELOW_ONE 0x1.fffffep-1F

/** Who draws. It stands above the 16 bits of a draw's stream. */
typedef enum aff_drawer { AFF_AFFLATE_DRAWS, AFF_OWNER_DRAWS, AFF_OTHER_DRAWS, AFF_PAIR_DRAWS } aff_drawer;
enum { AFF_DRAWER_SHIFT = 16 };

/* The operands are a, b, c and so on. */
typedef enum aff_operation {
    AFF_OP_CONSTANT,
    AFF_OP_TICK,
    AFF_OP_INPUT,
    AFF_OP_RESULT, /* a later result of the operation a */
    AFF_OP_DRAW,   /* four uniform values, from the stream in its argument */
    AFF_OP_READ,  /* the field in its argument and then its gradient, for member a, at the offset (b, c, d) */
    AFF_OP_COPY,  /* to single precision */
    AFF_OP_WIDEN, /* to double precision */
    AFF_OP_NARROW,   /* as an instruction, AFF_OP_COPY from a register of doubles */
    AFF_OP_LEFTOVER, /* what AFF_OP_COPY leaves out; only in double precision */
    AFF_OP_NEGATE,
    AFF_OP_ADD,
    AFF_OP_SUBTRACT,
    AFF_OP_MULTIPLY,
    AFF_OP_DIVIDE,
    AFF_OP_POWER,
    AFF_OP_WHOLE_POWER, /* AFF_OP_POWER, where b is known to be a small whole number, the same in all lanes */
    AFF_OP_MOD,
    AFF_OP_LESS,
    AFF_OP_AT_MOST,
    AFF_OP_EQUAL,
    AFF_OP_UNEQUAL,
    AFF_OP_AND,
    AFF_OP_OR,
    AFF_OP_CHOOSE,
    AFF_OP_MIN,
    AFF_OP_MAX,
    AFF_OP_ABS,
    AFF_OP_SIGN,
    AFF_OP_FLOOR,
    AFF_OP_ROUND, /* halves go away from zero */
    AFF_OP_SQRT,
    AFF_OP_EXP,
    AFF_OP_EXP_GAP, /* 1 - b, where b is exp(a), with all its digits for a small a; only in single precision
                     */
    AFF_OP_LOG,
    AFF_OP_TANH,
    AFF_OP_TAN,
    AFF_OP_ASIN,
    AFF_OP_ACOS,
    AFF_OP_ERF,
    AFF_OP_ERFC,
    AFF_OP_ATAN2,
    AFF_OP_SINCOS,
    AFF_OP_NORMALS, /* two normal values, from two uniform ones; only in single precision */
    AFF_OP_LENGTH_2,
    AFF_OP_LENGTH_3,
    AFF_OP_UNIT_2, /* of the first half of the operands; the second half is what zero gives */
    AFF_OP_UNIT_3,
    AFF_OP_ACCUMULATE, /* a + (b + c), and what rounding left out of it; b is what was left out of a. Only in
                          single precision */
                       /* Two or three of the above in one loop, with every rounding kept. */
    AFF_OP_PRODUCT_PLUS,          /* a * b + c */
    AFF_OP_PRODUCT_MINUS,         /* a * b - c */
    AFF_OP_MINUS_PRODUCT,         /* a - b * c */
    AFF_OP_PRODUCT_PLUS_PRODUCT,  /* a * b + c * d */
    AFF_OP_PRODUCT_MINUS_PRODUCT, /* a * b - c * d */
    AFF_OP_PRODUCT_TIMES,         /* a * b * c */
    AFF_OP_SUM_TIMES,             /* (a + b) * c */
    AFF_OP_DIFFERENCE_TIMES,      /* (a - b) * c */
    AFF_OP_PRODUCT_OVER,          /* a * b / c */
    AFF_OP_CHOOSE_IF_LESS,        /* a < b ? c : d */
    AFF_OPERATIONS
} aff_operation;

typedef struct aff_operation_shape {
    uint8_t operands, results;
    bool commutes, calls_sleef;
} aff_operation_shape;

extern const aff_operation_shape aff_operation_shapes[AFF_OPERATIONS];

bool aff_is_small_whole(double power);

/** Rounds the bits of a double that is no NaN, or a vector of such, to a float's digits. */
#define AFF_TO_SINGLE(bits) (((bits) + ((bits) >> 29 & 1) + 0xFFFFFFF) & ~UINT64_C(0x1FFFFFFF))

/** For a value in single precision, whether a float holds it. */
static inline bool aff_is_float(double value) {
    return !islessgreater((float)value, value);
}

/**
 * What an operation from AFF_OP_COPY on means. Single precision has a float's digits but a double's range, so
 * that no product on the way to a result can underflow or overflow. The vector kernels give the same bits.
 */
void aff_operate(aff_operation operation, bool is_single, const double in[AFF_MOST_OPERANDS], double *out);

/** A hash of SLEEF's results on fixed inputs, since another version of it may round otherwise. */
uint64_t aff_formula_fingerprint(void);

#endif
