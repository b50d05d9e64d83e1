/*
 * Walking one chain waits on memory at every link and mispredicts its end. So the terms are first laid out by
 * afflate, in one pass along the columns, and then chains of like length are walked several at a time.
 */
#include "ambient/sums.h"

#include "simd/simd.h"

/* Terms are at most 2^20 and a rounding, so this many fit 32 bits. */
enum {
    STRETCH = AFF_MOST_LISTED,
    CHAINS = 12,
    LENGTH_CLASSES = 256,
    EXACT_LENGTHS = 32,
};
/* An entry is an afflate's terms and a copy of its link, so that a step along a chain touches one cache line.
 * Entry 0 is zeros, and every chain ends there, so a walk may go on past the end. The copies count in pairs
 * of words, which an address can scale for nothing. */
enum { LINK = AFF_SUM_PARTS, ENTRY = 6 };
_Static_assert(AFF_MAX_TILE_AFFLATES < UINT32_MAX / (ENTRY / 2), "a link must fit a word");

typedef uint32_t term_vector __attribute__((vector_size(32), aligned(4)));
typedef int32_t signed_terms __attribute__((vector_size(32)));
typedef float float_terms __attribute__((vector_size(32)));

SIMD_INLINE aff_sums sums_of(const term_vector *units, float unit) {
    const float_terms sum = __builtin_convertvector((signed_terms)*units, float_terms) * unit;
    return (aff_sums){sum[0], sum[1], {sum[2], sum[3], sum[4]}};
}

/* The words that lay_out_terms may write. */
static size_t room_for_terms(const aff_tile *tile) {
    return ((size_t)tile->count + 2 * (size_t)AFF_TILE_PADDING) * ENTRY;
}

static inline size_t entry_of(aff_link slot) {
    return (size_t)(slot + 1) * (ENTRY / 2);
}

static void lay_out_terms(const aff_tile *tile, float scale, int32_t *terms) {
    const aff_afflates afflates = tile->afflates;
    const aff_link *next = tile->links.link_next;
    const size_t count = tile->count,
                 weight_mask = aff_tile_is_common(tile, AFF_COLUMN_WEIGHT) ? 0 : SIZE_MAX;
    terms = (int32_t *)memset(terms, 0, ENTRY * sizeof *terms) + ENTRY;
    for (size_t i = 0; i < count; i += LANES, terms += (size_t)LANES * ENTRY) {
        vfloat weight = simd_load(afflates.weight + (i & weight_mask)) * scale;
        vint parts[ENTRY] = {simd_round(weight), simd_round(weight * simd_load(afflates.pta + i))};
        for (int axis = 0; axis < 3; axis++)
            parts[2 + axis] = simd_round(weight * simd_load(afflates.heading[axis] + i));
        const vuint link = simd_load_uint(next + i);
        parts[LINK] = (vint)((link + 1) * (ENTRY / 2)) & ~((vint)link >> 31);
        simd_store_fours(terms, ENTRY, parts);
        simd_store_fours(terms + 2, ENTRY, parts + 2);
    }
}

/* Short lengths have a class each, and longer ones eight to a doubling. */
static inline uint32_t length_class(uint32_t length) {
    if (length < EXACT_LENGTHS)
        return length;
    int doublings = 31 - __builtin_clz(length);
    return 8 * (uint32_t)(doublings - 2) + (length >> (doublings - 3));
}

/* Lists the regions, longest chains first, and returns the number that hold afflates. */
static uint32_t sort_by_length(const aff_linklist *links, uint8_t *restrict classes,
                               uint16_t *restrict order) {
    const uint32_t *lengths = links->region_count, regions = links->regions;
    uint32_t starts[LENGTH_CLASSES] = {0};
    for (uint32_t region = 0; region < regions; region++)
        starts[classes[region] = (uint8_t)length_class(lengths[region])]++;
    const uint32_t count = regions - starts[0];
    for (uint32_t class = 0, end = regions; end > 0; class ++)
        starts[class] = end -= starts[class];
    for (uint32_t region = 0; region < regions; region++)
        order[starts[classes[region]]++] = (uint16_t)region;
    return count;
}

/* Walks `steps` links along each chain from `entries`, which it advances. */
SIMD_INLINE void walk(const int32_t *terms, size_t *entries, uint32_t steps, term_vector *sums) {
    for (int chain = 0; chain < CHAINS; chain++)
        sums[chain] = (term_vector){0};
    for (; steps > 0; steps--)
#pragma GCC unroll 12
        for (int chain = 0; chain < CHAINS; chain++) {
            sums[chain] += *(const term_vector *)(terms + 2 * entries[chain]);
            entries[chain] = (uint32_t)terms[2 * entries[chain] + LINK];
        }
}

static void sum_short_chains(const aff_tile *tile, const int32_t *terms, const uint16_t *regions,
                             uint32_t steps, float unit, aff_sums *results) {
    size_t entries[CHAINS];
    term_vector sums[CHAINS];
#pragma GCC unroll 12
    for (int chain = 0; chain < CHAINS; chain++)
        entries[chain] = entry_of(tile->links.region_begin[regions[chain]]);
    walk(terms, entries, steps, sums);
#pragma GCC unroll 12
    for (int chain = 0; chain < CHAINS; chain++)
        results[regions[chain]] = sums_of(&sums[chain], unit);
}

/* For chains of any length, and for fewer than CHAINS of them. */
static void sum_any_chains(const aff_tile *tile, const int32_t *terms, const uint16_t *regions, int count,
                           float unit, aff_sums *results) {
    size_t entries[CHAINS] = {0};
    uint32_t longest = 0;
    int64_t units[CHAINS][AFF_SUM_PARTS] = {{0}};
    for (int chain = 0; chain < count; chain++) {
        entries[chain] = entry_of(tile->links.region_begin[regions[chain]]);
        longest = AFF_MAX(longest, tile->links.region_count[regions[chain]]);
    }
    for (uint32_t done = 0; done < longest; done += STRETCH) {
        term_vector sums[CHAINS];
        walk(terms, entries, AFF_MIN(longest - done, STRETCH), sums);
        for (int chain = 0; chain < CHAINS; chain++)
            for (int part = 0; part < AFF_SUM_PARTS; part++)
                units[chain][part] += (int32_t)sums[chain][part];
    }
    for (int chain = 0; chain < count; chain++)
        results[regions[chain]] = aff_sums_from_units(units[chain], unit);
}

aff_status AFF_FOR_PATH(aff_sum_chains)(const aff_field_work *work, aff_error *error) {
    const aff_tile *tile = work->tile;
    const float scale = work->weight_scale;
    aff_sums *results = (aff_sums *)work->values;
    size_t regions = tile->links.regions;
    size_t term_count = room_for_terms(tile);
    int32_t *terms =
        aff_buffer_scratch(work->scratch, term_count * sizeof *terms + 2 * regions * sizeof(uint16_t));
    if (!terms)
        return aff_out_of_memory(error, "the ambient fields");
    uint16_t *order = (uint16_t *)(terms + term_count);
    memset(results, 0, regions * sizeof *results);
    lay_out_terms(tile, scale, terms);
    uint32_t count = sort_by_length(&tile->links, (uint8_t *)(order + regions), order);
    for (uint32_t i = 0; i < count; i += CHAINS) {
        aff_lookahead_fetch(work->ahead, 2 * CHAINS);
        const uint32_t longest = tile->links.region_count[order[i]];
        if (i + CHAINS <= count && longest < EXACT_LENGTHS)
            sum_short_chains(tile, terms, order + i, longest, 1 / scale, results);
        else
            sum_any_chains(tile, terms, order + i, (int)AFF_MIN(count - i, CHAINS), 1 / scale, results);
    }
    return AFF_OK;
}

/* A chain's first afflate names its region, so a thin tile's chains are found with no look at its empty
 * regions. */
aff_status AFF_FOR_PATH(aff_list_sums)(const aff_field_work *work, aff_error *error) {
    const aff_tile *tile = work->tile;
    const uint32_t regions = tile->links.regions, words = regions / 64 + 1;
    const size_t term_count = room_for_terms(tile);
    uint64_t *is_occupied =
        aff_buffer_scratch(work->scratch, words * sizeof *is_occupied + term_count * sizeof(int32_t) +
                                              (regions + 1) * sizeof(uint16_t));
    if (!is_occupied)
        return aff_out_of_memory(error, "the ambient fields");
    int32_t *terms = (int32_t *)(is_occupied + words);
    uint16_t *first_slots = (uint16_t *)(terms + term_count);
    lay_out_terms(tile, work->weight_scale, terms);
    memset(is_occupied, 0, words * sizeof *is_occupied);
    for (uint32_t slot = 0; slot < tile->count; slot++) {
        const aff_link prior = tile->links.link_prior[slot];
        const uint32_t region = AFF_MIN(regions + (uint32_t)prior, regions);
        first_slots[region] = (uint16_t)slot;
        is_occupied[region / 64] |= (uint64_t)(prior < 0) << region % 64;
    }
    aff_field_list *list = work->list;
    uint32_t *end = list->regions;
    for (uint32_t word = 0; word < words; word++)
        for (uint64_t bits = is_occupied[word]; bits; bits &= bits - 1)
            *end++ = 64 * word + (uint32_t)__builtin_ctzll(bits);
    list->count = (uint32_t)(end - list->regions);
    const float unit = 1 / work->weight_scale;
    aff_sums *results = (aff_sums *)aff_field_list_values(list);
    for (size_t i = 0, count = list->count; i < count; i++) {
        aff_lookahead_fetch(work->ahead, 1);
        term_vector units = {0};
        for (size_t entry = entry_of(first_slots[list->regions[i]]); entry;
             entry = (uint32_t)terms[2 * entry + LINK])
            units += *(const term_vector *)(terms + 2 * entry);
        results[i] = sums_of(&units, unit);
    }
    return AFF_OK;
}
