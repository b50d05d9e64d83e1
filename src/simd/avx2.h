/* The operations of simd/simd.h in AVX2. */
#ifndef AFF_SIMD_AVX2_H
#define AFF_SIMD_AVX2_H

#include <immintrin.h>

SIMD_INLINE vfloat simd_select(vint choice, vfloat yes, vfloat no) {
    return _mm256_blendv_ps(no, yes, (__m256)choice);
}

SIMD_INLINE vfloat simd_sqrt(vfloat value) {
    return _mm256_sqrt_ps(value);
}

SIMD_INLINE vfloat simd_fma(vfloat a, vfloat b, vfloat c) {
    return _mm256_fmadd_ps(a, b, c);
}

SIMD_INLINE vfloat simd_floor(vfloat value) {
    return _mm256_floor_ps(value);
}

SIMD_INLINE void simd_widen(vfloat value, vdouble halves[2]) {
    halves[0] = _mm256_cvtps_pd(_mm256_castps256_ps128(value));
    halves[1] = _mm256_cvtps_pd(_mm256_extractf128_ps(value, 1));
}

SIMD_INLINE vfloat simd_narrow(vdouble low, vdouble high) {
    return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
}

SIMD_INLINE vint simd_round(vfloat value) {
    return (vint)_mm256_cvtps_epi32(value);
}

SIMD_INLINE vfloat simd_min(vfloat a, vfloat b) {
    return _mm256_min_ps(a, b);
}

SIMD_INLINE vfloat simd_max(vfloat a, vfloat b) {
    return _mm256_max_ps(a, b);
}

SIMD_INLINE unsigned simd_bits(vint choice) {
    return (unsigned)_mm256_movemask_ps((__m256)choice);
}

SIMD_INLINE vint simd_load_bytes(const uint8_t *from) {
    return (vint)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from));
}

SIMD_INLINE vuint simd_load_halves(const uint16_t *from) {
    return (vuint)_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)from));
}

SIMD_INLINE vwide simd_multiply_low(vwide a, uint32_t b) {
    return (vwide)_mm256_mul_epu32((__m256i)a, _mm256_set1_epi64x(b));
}

SIMD_INLINE vuint simd_low_halves(vwide first, vwide second) {
    return (vuint)_mm256_permute4x64_epi64((__m256i)_mm256_shuffle_ps((__m256)first, (__m256)second, 0x88),
                                           0xd8);
}

SIMD_INLINE vfloat simd_shift_in(float first, vfloat rest) {
    return _mm256_blend_ps(_mm256_permutevar8x32_ps(rest, _mm256_setr_epi32(0, 0, 1, 2, 3, 4, 5, 6)),
                           _mm256_set1_ps(first), 1);
}

/* Transposes the 4 x 4 block in each half. */
SIMD_INLINE void simd_transpose(const __m256 in[4], __m256 out[4]) {
    __m256 low01 = _mm256_unpacklo_ps(in[0], in[1]);
    __m256 high01 = _mm256_unpackhi_ps(in[0], in[1]);
    __m256 low23 = _mm256_unpacklo_ps(in[2], in[3]);
    __m256 high23 = _mm256_unpackhi_ps(in[2], in[3]);
    out[0] = _mm256_shuffle_ps(low01, low23, 0x44);
    out[1] = _mm256_shuffle_ps(low01, low23, 0xee);
    out[2] = _mm256_shuffle_ps(high01, high23, 0x44);
    out[3] = _mm256_shuffle_ps(high01, high23, 0xee);
}

SIMD_INLINE vfloat simd_load_row(const float *base, size_t stride, const uint32_t *index) {
    return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(base + stride * index[0])),
                                _mm_loadu_ps(base + stride * index[4]), 1);
}

SIMD_INLINE void simd_store_fours(int32_t *base, size_t stride, const vint four[4]) {
    const __m256 columns[4] = {(__m256)four[0], (__m256)four[1], (__m256)four[2], (__m256)four[3]};
    __m256 rows[4];
    simd_transpose(columns, rows);
    for (size_t row = 0; row < 4; row++) {
        _mm_storeu_ps((float *)(base + stride * row), _mm256_castps256_ps128(rows[row]));
        _mm_storeu_ps((float *)(base + stride * (row + 4)), _mm256_extractf128_ps(rows[row], 1));
    }
}

SIMD_INLINE void simd_interleave(const vfloat four[4], vfloat mixed[4]) {
    simd_transpose((const __m256 *)four, (__m256 *)mixed);
}

SIMD_INLINE void simd_scatter_fours(float *base, size_t stride, const uint32_t *index, const vfloat four[4]) {
    vfloat rows[4];
    simd_interleave(four, rows);
    for (size_t row = 0; row < 4; row++) {
        _mm_storeu_ps(base + stride * index[row], _mm256_castps256_ps128(rows[row]));
        _mm_storeu_ps(base + stride * index[row + 4], _mm256_extractf128_ps(rows[row], 1));
    }
}

SIMD_INLINE void simd_load_twos(const double *base, const uint32_t *index, vdouble two[2]) {
    __m256d rows[2];
    for (int row = 0; row < 2; row++)
        rows[row] = _mm256_loadu2_m128d(base + index[row + 2], base + index[row]);
    two[0] = _mm256_unpacklo_pd(rows[0], rows[1]);
    two[1] = _mm256_unpackhi_pd(rows[0], rows[1]);
}

#define simd_widen_four(from) ((vfour)_mm256_cvtps_pd(_mm_load_ps(from)))

#endif
