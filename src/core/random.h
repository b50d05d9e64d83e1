/*
 * Philox4x32 with 7 rounds (Salmon, Moraes, Dror and Shaw, SC11), from Random123. A draw depends only on the
 * seed, the id, the tick and the stream, so no generator state is stored, sent or saved.
 */
#ifndef AFF_CORE_RANDOM_H
#define AFF_CORE_RANDOM_H

/* Philox needs no intrinsics, whose headers take longer to read than most files do to compile. */
#define R123_USE_SSE 0
#include <Random123/philox.h>
#include <stdint.h>

enum { AFF_PHILOX_ROUNDS = 7 };

/** Streams are 16 bits. A user of several draws counts up from its constant, short of the next one. */
enum aff_stream {
    AFF_STREAM_SCATTER = 0,
    AFF_STREAM_RIDER = 0x100,
    AFF_STREAM_CREATION = 0x1000,
    AFF_STREAM_ATTRIBUTES = 0x2000,
    AFF_STREAM_RULE = 0x2100,
    AFF_STREAM_CHILD = 0x2200,
    AFF_STREAM_PAIRS =
        0x3000, /* each section has AFF_STREAMS_A_SECTION, of which a match breaks ties by the last */
    AFF_STREAM_LOGS = 0x8000, /* likewise */
    AFF_STREAMS_A_SECTION = 0x100
};

typedef struct aff_draw {
    uint32_t word[4];
} aff_draw;

static inline aff_draw aff_philox(uint64_t seed, uint64_t first, uint64_t second) {
    philox4x32_ctr_t counter = {
        {(uint32_t)first, (uint32_t)(first >> 32), (uint32_t)second, (uint32_t)(second >> 32)}};
    philox4x32_key_t key = {{(uint32_t)seed, (uint32_t)(seed >> 32)}};
    philox4x32_ctr_t bits = philox4x32_R(AFF_PHILOX_ROUNDS, counter, key);
    return (aff_draw){{bits.v[0], bits.v[1], bits.v[2], bits.v[3]}};
}

static inline uint64_t aff_tick_and_stream(uint64_t tick, uint32_t stream) {
    return tick | (uint64_t)stream << 48;
}

static inline aff_draw aff_random(uint64_t seed, uint64_t id, uint64_t tick, uint32_t stream) {
    return aff_philox(seed, id, aff_tick_and_stream(tick, stream));
}

/** Two ids fill the counter, so for a pair the tick and the stream go into the key. */
static inline uint64_t aff_pair_seed(uint64_t seed, uint64_t tick, uint32_t stream) {
    const aff_draw key = aff_random(seed, 0, tick, stream);
    return key.word[0] | (uint64_t)key.word[1] << 32;
}

/** Philox2x32 gives two words for half the work. Its key is too short for the seed and the tick, so on each
 * tick those draw a key, and a mask for the ids. */
typedef struct aff_short_key {
    uint64_t mask;
    uint32_t key;
} aff_short_key;

static inline aff_short_key aff_short_key_for(uint64_t seed, uint64_t tick, uint32_t stream) {
    const aff_draw draw = aff_random(seed, 0, tick, stream);
    return (aff_short_key){draw.word[0] | (uint64_t)draw.word[1] << 32, draw.word[2]};
}

static inline void aff_random_two(aff_short_key key, uint64_t id, uint32_t words[2]) {
    const philox2x32_ctr_t counter = {{(uint32_t)(id ^ key.mask), (uint32_t)((id ^ key.mask) >> 32)}};
    const philox2x32_ctr_t bits = philox2x32_R(AFF_PHILOX_ROUNDS, counter, (philox2x32_key_t){{key.key}});
    words[0] = bits.v[0];
    words[1] = bits.v[1];
}

/** Uniform in (0, 1). */
static inline double aff_random_unit(uint32_t word) {
    return ((double)word + 0.5) * 0x1p-32;
}

/** Uniform over the odd numbers between -2^23 and 2^23, and so exactly symmetric. */
static inline int32_t aff_random_odd(uint32_t word) {
    return (int32_t)word >> 8 | 1;
}

/** The same, scaled to (-1, 1). */
static inline float aff_random_signed(uint32_t word) {
    return (float)aff_random_odd(word) * 0x1p-23F;
}

#endif
