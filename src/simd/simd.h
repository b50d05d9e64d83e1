/*
 * Vectors of the width that a *_vector.c file is being compiled for. Every operation here rounds exactly as
 * its scalar counterpart does, so the width cannot change a result.
 */
#ifndef AFF_SIMD_SIMD_H
#define AFF_SIMD_SIMD_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(AFF_PATH_AVX512)
#define AFF_FOR_PATH(name) name##_avx512
enum { LANES = 16 };
#elif defined(AFF_PATH_AVX2)
#define AFF_FOR_PATH(name) name##_avx2
enum { LANES = 8 };
#else
#define AFF_FOR_PATH(name) name##_portable
enum { LANES = 4 };
#endif

/* A kernel's many special cases are for speed alone. They would make checking builds slow to compile. */
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
#define SIMD_INLINE static inline __attribute__((always_inline))
#else
#define SIMD_INLINE static inline
#endif

typedef float vfloat __attribute__((vector_size(4 * LANES)));
typedef int32_t vint __attribute__((vector_size(4 * LANES))); /* a comparison gives -1 or 0 in each lane */
typedef uint32_t vuint __attribute__((vector_size(4 * LANES)));
typedef uint64_t vwide __attribute__((vector_size(4 * LANES))); /* half as many lanes */
typedef double vdouble __attribute__((vector_size(4 * LANES))); /* the same */
typedef double vfour __attribute__((vector_size(32)));          /* four, whatever the width */

/*
 * Each instruction set supplies simd_select, simd_sqrt and simd_floor, and:
 * - simd_fma: a * b + c, rounded once
 * - simd_round: to the nearest integer, ties to even
 * - simd_min, simd_max: the second value, if the two are unordered
 * - simd_widen, simd_narrow: floats to two vectors of doubles, and back
 * - simd_bits: a bit for each lane of a comparison
 * - simd_load_bytes, simd_load_halves: LANES numbers of 8 or 16 bits, widened
 * - simd_multiply_low: the full products of the low 32 bits of each wide lane
 * - simd_low_halves: the low 32 bits of the lanes of two wide vectors
 * - simd_shift_in: a value, and then all but the last lane of a vector
 * - simd_load_row: four floats from base + stride * index[lane] for every fourth lane, side by side
 * - simd_store_fours: four vectors as four floats for each lane, to base + stride * lane
 * - simd_scatter_fours: the same, to base + stride * index[lane]
 * - simd_interleave: the same, to four vectors in the order of simd_interleaved. It is its own reverse
 * - simd_load_twos: two doubles from base + index[lane], for half the lanes, as two vectors
 * - simd_widen_four: four floats as a vfour
 */
#if defined(AFF_PATH_AVX512)
#include "simd/avx512.h"
#elif defined(AFF_PATH_AVX2)
#include "simd/avx2.h"
#else
#include "simd/portable.h"
#endif

SIMD_INLINE vfloat simd_load(const void *from) {
    vfloat value;
    memcpy(&value, from, sizeof value);
    return value;
}

SIMD_INLINE vuint simd_load_uint(const void *from) {
    return (vuint)simd_load(from);
}

/* Through the element type, so that the compiler knows which other values a store leaves alone. */
SIMD_INLINE void simd_store(float *to, vfloat value) {
    typedef float unaligned __attribute__((vector_size(4 * LANES), aligned(4)));
    *(unaligned *)to = value;
}

SIMD_INLINE void simd_store_uint(uint32_t *to, vuint value) {
    typedef uint32_t unaligned __attribute__((vector_size(4 * LANES), aligned(4)));
    *(unaligned *)to = value;
}

/** Four floats from base + stride * index[lane], as four vectors. It is several times as fast as four
 * gathers. */
SIMD_INLINE void simd_load_fours(const float *base, size_t stride, const uint32_t *index, vfloat four[4]) {
    vfloat rows[4];
    for (int row = 0; row < 4; row++)
        rows[row] = simd_load_row(base, stride, index + row);
    simd_interleave(rows, four);
}

SIMD_INLINE vfloat simd_all(float value) {
    return value - (vfloat){0};
}

SIMD_INLINE vfloat simd_to_float(vint value) {
    return __builtin_convertvector(value, vfloat);
}

SIMD_INLINE vfloat simd_square(const vfloat vector[3], int dimensions) {
    vfloat square = vector[0] * vector[0] + vector[1] * vector[1];
    return dimensions == 3 ? square + vector[2] * vector[2] : square;
}

SIMD_INLINE vint simd_max_int(vint a, vint b) {
    for (int lane = 0; lane < LANES; lane++)
        a[lane] = a[lane] > b[lane] ? a[lane] : b[lane];
    return a;
}

SIMD_INLINE vuint simd_lane_numbers(void) {
    static const uint32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return simd_load_uint(numbers);
}

/** The lanes that hold the items from `first`, when there are `count` (below 2^31) in all. */
SIMD_INLINE vint simd_live(uint32_t first, uint32_t count) {
    return (vint)simd_lane_numbers() < (int32_t)(count - first);
}

/** Where simd_interleave puts a lane's four floats, counted in fours. */
SIMD_INLINE size_t simd_interleaved(size_t lane) {
    return lane / LANES * LANES + lane % 4 * (LANES / 4) + lane % LANES / 4;
}

SIMD_INLINE vfloat simd_abs(vfloat value) {
    return (vfloat)((vint)value & INT32_MAX);
}

SIMD_INLINE int64_t simd_total(vint value) {
    int64_t total = 0;
    for (int lane = 0; lane < LANES; lane++)
        total += value[lane];
    return total;
}

#endif
