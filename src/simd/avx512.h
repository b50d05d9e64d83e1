/* The operations of simd/simd.h in AVX-512. */
#ifndef AFF_SIMD_AVX512_H
#define AFF_SIMD_AVX512_H

#include <immintrin.h>

SIMD_INLINE unsigned simd_bits(vint choice) {
    return _mm512_movepi32_mask((__m512i)choice);
}

SIMD_INLINE vfloat simd_select(vint choice, vfloat yes, vfloat no) {
    return _mm512_mask_blend_ps((__mmask16)simd_bits(choice), no, yes);
}

SIMD_INLINE vfloat simd_sqrt(vfloat value) {
    return _mm512_sqrt_ps(value);
}

SIMD_INLINE vfloat simd_fma(vfloat a, vfloat b, vfloat c) {
    return _mm512_fmadd_ps(a, b, c);
}

SIMD_INLINE vfloat simd_floor(vfloat value) {
    return _mm512_floor_ps(value);
}

SIMD_INLINE void simd_widen(vfloat value, vdouble halves[2]) {
    halves[0] = _mm512_cvtps_pd(_mm512_castps512_ps256(value));
    halves[1] = _mm512_cvtps_pd(_mm512_extractf32x8_ps(value, 1));
}

SIMD_INLINE vfloat simd_narrow(vdouble low, vdouble high) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(low)), _mm512_cvtpd_ps(high), 1);
}

SIMD_INLINE vint simd_round(vfloat value) {
    return (vint)_mm512_cvtps_epi32(value);
}

SIMD_INLINE vfloat simd_min(vfloat a, vfloat b) {
    return _mm512_min_ps(a, b);
}

SIMD_INLINE vfloat simd_max(vfloat a, vfloat b) {
    return _mm512_max_ps(a, b);
}

SIMD_INLINE vint simd_load_bytes(const uint8_t *from) {
    return (vint)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from));
}

SIMD_INLINE vuint simd_load_halves(const uint16_t *from) {
    return (vuint)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)from));
}

SIMD_INLINE vwide simd_multiply_low(vwide a, uint32_t b) {
    return (vwide)_mm512_mul_epu32((__m512i)a, _mm512_set1_epi64(b));
}

SIMD_INLINE vuint simd_low_halves(vwide first, vwide second) {
    const vuint even_lanes = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    return (vuint)_mm512_permutex2var_epi32((__m512i)first, (__m512i)even_lanes, (__m512i)second);
}

SIMD_INLINE vfloat simd_shift_in(float first, vfloat rest) {
    return (vfloat)_mm512_alignr_epi32((__m512i)rest, (__m512i)_mm512_set1_ps(first), 15);
}

/* Transposes the 4 x 4 block in each quarter. */
SIMD_INLINE void simd_transpose(const __m512 in[4], __m512 out[4]) {
    __m512 low01 = _mm512_unpacklo_ps(in[0], in[1]);
    __m512 high01 = _mm512_unpackhi_ps(in[0], in[1]);
    __m512 low23 = _mm512_unpacklo_ps(in[2], in[3]);
    __m512 high23 = _mm512_unpackhi_ps(in[2], in[3]);
    out[0] = _mm512_shuffle_ps(low01, low23, 0x44);
    out[1] = _mm512_shuffle_ps(low01, low23, 0xee);
    out[2] = _mm512_shuffle_ps(high01, high23, 0x44);
    out[3] = _mm512_shuffle_ps(high01, high23, 0xee);
}

SIMD_INLINE vfloat simd_load_row(const float *base, size_t stride, const uint32_t *index) {
    __m512 row = _mm512_castps128_ps512(_mm_loadu_ps(base + stride * index[0]));
    row = _mm512_insertf32x4(row, _mm_loadu_ps(base + stride * index[4]), 1);
    row = _mm512_insertf32x4(row, _mm_loadu_ps(base + stride * index[8]), 2);
    return _mm512_insertf32x4(row, _mm_loadu_ps(base + stride * index[12]), 3);
}

SIMD_INLINE void simd_store_fours(int32_t *base, size_t stride, const vint four[4]) {
    const __m512 columns[4] = {(__m512)four[0], (__m512)four[1], (__m512)four[2], (__m512)four[3]};
    __m512 rows[4];
    simd_transpose(columns, rows);
    for (size_t row = 0; row < 4; row++) {
        _mm_storeu_ps((float *)(base + stride * row), _mm512_castps512_ps128(rows[row]));
        _mm_storeu_ps((float *)(base + stride * (row + 4)), _mm512_extractf32x4_ps(rows[row], 1));
        _mm_storeu_ps((float *)(base + stride * (row + 8)), _mm512_extractf32x4_ps(rows[row], 2));
        _mm_storeu_ps((float *)(base + stride * (row + 12)), _mm512_extractf32x4_ps(rows[row], 3));
    }
}

SIMD_INLINE void simd_interleave(const vfloat four[4], vfloat mixed[4]) {
    simd_transpose((const __m512 *)four, (__m512 *)mixed);
}

SIMD_INLINE void simd_scatter_fours(float *base, size_t stride, const uint32_t *index, const vfloat four[4]) {
    vfloat rows[4];
    simd_interleave(four, rows);
    for (size_t row = 0; row < 4; row++) {
        _mm_storeu_ps(base + stride * index[row], _mm512_castps512_ps128(rows[row]));
        _mm_storeu_ps(base + stride * index[row + 4], _mm512_extractf32x4_ps(rows[row], 1));
        _mm_storeu_ps(base + stride * index[row + 8], _mm512_extractf32x4_ps(rows[row], 2));
        _mm_storeu_ps(base + stride * index[row + 12], _mm512_extractf32x4_ps(rows[row], 3));
    }
}

SIMD_INLINE void simd_load_twos(const double *base, const uint32_t *index, vdouble two[2]) {
    __m512d rows[2];
    for (int row = 0; row < 2; row++) {
        rows[row] = _mm512_castpd128_pd512(_mm_loadu_pd(base + index[row]));
        rows[row] = _mm512_insertf64x2(rows[row], _mm_loadu_pd(base + index[row + 2]), 1);
        rows[row] = _mm512_insertf64x2(rows[row], _mm_loadu_pd(base + index[row + 4]), 2);
        rows[row] = _mm512_insertf64x2(rows[row], _mm_loadu_pd(base + index[row + 6]), 3);
    }
    two[0] = _mm512_unpacklo_pd(rows[0], rows[1]);
    two[1] = _mm512_unpackhi_pd(rows[0], rows[1]);
}

#define simd_widen_four(from) ((vfour)_mm256_cvtps_pd(_mm_load_ps(from)))

#endif
