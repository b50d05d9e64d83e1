/* aff_random of core/random.h, for a vector of ids. */
#ifndef AFF_SIMD_PHILOX_H
#define AFF_SIMD_PHILOX_H

#include "core/random.h"
#include "simd/simd.h"

typedef struct simd_philox_keys {
    vwide by_round[AFF_PHILOX_ROUNDS][2];
} simd_philox_keys;

SIMD_INLINE void simd_philox_seed(simd_philox_keys *keys, uint64_t seed) {
    for (uint32_t round = 0; round < AFF_PHILOX_ROUNDS; round++) {
        keys->by_round[round][0] = (vwide){0} + (uint32_t)((uint32_t)seed + round * PHILOX_W32_0);
        keys->by_round[round][1] = (vwide){0} + (uint32_t)((uint32_t)(seed >> 32) + round * PHILOX_W32_1);
    }
}

/*
 * Each word is in the low half of a wide lane, where the multiplier takes it from and leaves half of it. The
 * two halves of a vector of ids go round by round together, to fill each other's waits.
 */
SIMD_INLINE void simd_philox_of(const simd_philox_keys *keys, const vwide firsts[2], const vwide seconds[2],
                                vuint result[4]) {
    vwide words[2][4];
    for (size_t half = 0; half < 2; half++) {
        words[half][0] = firsts[half];
        words[half][1] = words[half][0] >> 32;
        words[half][2] = seconds[half];
        words[half][3] = seconds[half] >> 32;
    }
#pragma GCC unroll 10
    for (int round = 0; round < AFF_PHILOX_ROUNDS; round++)
#pragma GCC unroll 2
        for (int half = 0; half < 2; half++) {
            vwide *word = words[half];
            vwide first = simd_multiply_low(word[0], PHILOX_M4x32_0);
            vwide second = simd_multiply_low(word[2], PHILOX_M4x32_1);
            word[0] = second >> 32 ^ (word[1] ^ keys->by_round[round][0]);
            word[2] = first >> 32 ^ (word[3] ^ keys->by_round[round][1]);
            word[1] = second;
            word[3] = first;
        }
    for (int k = 0; k < 4; k++)
        result[k] = simd_low_halves(words[0][k], words[1][k]);
}

SIMD_INLINE void simd_philox(const simd_philox_keys *keys, const uint64_t *ids, uint64_t tick,
                             uint32_t stream, vuint result[4]) {
    const vwide when = (vwide){0} + aff_tick_and_stream(tick, stream);
    simd_philox_of(keys, (vwide[]){(vwide)simd_load(ids), (vwide)simd_load(ids + LANES / 2)},
                   (vwide[]){when, when}, result);
}

/** aff_random_two, for two vectors of ids. A round is so short that it takes both to fill its waits. */
SIMD_INLINE void simd_philox_two(aff_short_key key, const uint64_t *ids, vuint result[2][2]) {
    vwide words[4][2];
    for (size_t half = 0; half < 4; half++) {
        words[half][0] = (vwide)simd_load(ids + half * LANES / 2) ^ key.mask;
        words[half][1] = words[half][0] >> 32;
    }
#pragma GCC unroll 10
    for (uint32_t round = 0; round < AFF_PHILOX_ROUNDS; round++) {
        vwide products[4];
        for (int half = 0; half < 4; half++)
            products[half] = simd_multiply_low(words[half][0], PHILOX_M2x32_0);
        for (int half = 0; half < 4; half++) {
            words[half][0] =
                products[half] >> 32 ^ (words[half][1] ^ (uint32_t)(key.key + round * PHILOX_W32_0));
            words[half][1] = products[half];
        }
    }
    for (size_t vector = 0; vector < 2; vector++)
        for (int k = 0; k < 2; k++)
            result[vector][k] = simd_low_halves(words[2 * vector][k], words[2 * vector + 1][k]);
}

#endif
