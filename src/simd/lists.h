/* Appending the chosen lanes of a vector to a list, with no branch. */
#ifndef AFF_SIMD_LISTS_H
#define AFF_SIMD_LISTS_H

#include "simd/simd.h"

/* For each set of eight lanes, their numbers side by side, a byte each. The widest loads need a
 * spare entry. */
#define LANE_IN(set, lane)                                                                                   \
    ((uint64_t)((set) >> (lane)&1) * (lane) << 8 * __builtin_popcount((set) & ((1 << (lane)) - 1)))
#define LANES_1(s)                                                                                           \
    (LANE_IN(s, 1) | LANE_IN(s, 2) | LANE_IN(s, 3) | LANE_IN(s, 4) | LANE_IN(s, 5) | LANE_IN(s, 6) |         \
     LANE_IN(s, 7))
#define LANES_4(s) LANES_1(s), LANES_1((s) + 1), LANES_1((s) + 2), LANES_1((s) + 3)
#define LANES_16(s) LANES_4(s), LANES_4((s) + 4), LANES_4((s) + 8), LANES_4((s) + 12)
#define LANES_64(s) LANES_16(s), LANES_16((s) + 16), LANES_16((s) + 32), LANES_16((s) + 48)
static const uint64_t lanes_in_set[257] = {LANES_64(0), LANES_64(64), LANES_64(128), LANES_64(192)};
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first lane must be the first byte");

/** Appends first + lane for each of `lanes`, and returns the new end. It may write LANES bytes from the old
 * one, or 8 if that is more. */
SIMD_INLINE uint8_t *simd_list_bytes(uint8_t *end, uint64_t first, unsigned lanes) {
#ifdef AFF_PATH_AVX512
    const __m512i numbers = (__m512i)(simd_lane_numbers() + (uint32_t)first);
    _mm_storeu_si128((__m128i *)end,
                     _mm512_cvtepi32_epi8(_mm512_mask_compress_epi32(numbers, (__mmask16)lanes, numbers)));
    return end + __builtin_popcount(lanes);
#else
    for (int lane = 0; lane < LANES; lane += 8) {
        unsigned set = lanes >> lane & 0xff;
        uint64_t members = lanes_in_set[set] + (first + lane) * UINT64_C(0x0101010101010101);
        memcpy(end, &members, sizeof members);
        end += __builtin_popcount(set);
    }
    return end;
#endif
}

/** The same for wider numbers. It may write a vector past the new end. */
SIMD_INLINE uint32_t *simd_list(uint32_t *end, uint32_t first, unsigned lanes) {
#ifdef AFF_PATH_AVX512
    const __m512i numbers = (__m512i)(simd_lane_numbers() + first);
    simd_store_uint(end, (vuint)_mm512_mask_compress_epi32(numbers, (__mmask16)lanes, numbers));
    return end + __builtin_popcount(lanes);
#else
    for (uint32_t lane = 0; lane < LANES; lane += 8) {
        unsigned set = lanes >> lane & 0xff;
        simd_store_uint(end, (vuint)simd_load_bytes((const uint8_t *)&lanes_in_set[set]) + (first + lane));
        end += __builtin_popcount(set);
    }
    return end;
#endif
}

/** The values of `lanes`, side by side in the first lanes. */
SIMD_INLINE vfloat simd_pack(vfloat values, unsigned lanes) {
#if defined(AFF_PATH_AVX512)
    return _mm512_mask_compress_ps(values, (__mmask16)lanes, values);
#elif defined(AFF_PATH_AVX2)
    return _mm256_permutevar8x32_ps(values, (__m256i)simd_load_bytes((const uint8_t *)&lanes_in_set[lanes]));
#else
    const uint8_t *from = (const uint8_t *)&lanes_in_set[lanes];
    return (vfloat){values[from[0]], values[from[1]], values[from[2]], values[from[3]]};
#endif
}

/** `*early` in the first eight lanes, and `*late` in any others. */
SIMD_INLINE vfloat simd_two_rows(const float *early, const float *late) {
#ifdef AFF_PATH_AVX512
    return _mm512_mask_broadcastss_ps(_mm512_set1_ps(*early), 0xff00, _mm_load_ss(late));
#else
    (void)late;
    uint32_t bits;
    memcpy(&bits, early, sizeof bits);
    return (vfloat)((vuint){0} + bits);
#endif
}

/** The larger of `size` and the size of `value`, for numbers. */
SIMD_INLINE vfloat simd_larger_size(vfloat size, vfloat value) {
#ifdef AFF_PATH_AVX512
    return _mm512_range_ps(size, value, 0xb);
#else
    return simd_max(size, simd_abs(value));
#endif
}

/** A bit for each lane in which a < b. */
SIMD_INLINE unsigned simd_bits_below(vfloat a, vfloat b) {
#ifdef AFF_PATH_AVX512
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
#else
    return simd_bits(a < b);
#endif
}

#endif
