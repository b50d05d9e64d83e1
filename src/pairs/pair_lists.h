/*
 * The pairs of a group of afflates, listed side by side so that formulas run on long batches of them however
 * few each afflate has.
 */
#ifndef AFF_PAIRS_PAIR_LISTS_H
#define AFF_PAIRS_PAIR_LISTS_H

#include "pairs/vicinity.h"
#include "tile/formula_state.h"

/* A group closes once it has this many afflates, or has tested this many lanes. Its last afflate may test all
 * the vicinity, and each of its runs, nine at most, may end in a vector that is nearly empty. */
enum { AFF_GROUP_AFFLATES = 256, AFF_GROUP_TESTS = 8192, AFF_GROUP_SPARE_TESTS = 9 * AFF_TILE_PADDING };

/* Terms are added up in units of 2^-27. */
#define AFF_PAIR_UNIT 0x1p-27F

typedef struct aff_pair_search {
    const aff_vicinity *vicinity;
    const aff_tile *tile;
    float square_limit;   /* a pair's squared distance is below it, in the sources' units */
    int32_t reach;        /* no pair is further apart along an axis */
    const uint32_t *read; /* by population, not 0 if it needs its pairs; NULL if all do */
    bool lists_own_position;
    aff_own_part part; /* those of the tile's own sources that are left */
    uint32_t row;      /* none of them lies in an earlier one */
    uint32_t wanted;   /* afflates in the next group */
} aff_pair_search;

typedef struct aff_pair_group {
    uint32_t count, most_pairs; /* its afflates, and the most pairs that one has */
    aff_slot slots[AFF_GROUP_AFFLATES];
    uint32_t starts[AFF_GROUP_AFFLATES + 1]; /* of each one's pairs, and then their number */
    /* Lists by pair, which can be read for a vector past the end. */
    uint32_t *other;           /* a place in the vicinity */
    uint32_t *own_position[3]; /* with lists_own_position */
    void *room;                /* as large as one of those, for the search */
} aff_pair_group;

/** Lists the next group, which is empty once the part is done. */
typedef void aff_pair_lister(aff_pair_search *search, aff_pair_group *group);
AFF_DECLARE_PATHS(aff_pair_lister, aff_list_pairs);

typedef struct aff_pair_kernels {
    aff_pair_lister *list;
    /** Sets values[i] to plane[places[i]], for `count` and up to a whole vector. */
    void (*gather)(const uint32_t *plane, const uint32_t *places, size_t count, float *values);
    /**
     * Sets the values of `count` pairs from `first`, and up to a vector more, to their own afflates' in a
     * column. The first pair is one of `member`'s, or the first after them.
     */
    void (*repeat)(const aff_pair_group *group, const aff_tile *tile, int column, size_t member, size_t first,
                   size_t count, float *values);
    /** Sets each axis of the offsets of `count` pairs from `first`, and their distances unless that
     * is NULL. */
    void (*measure)(const aff_vicinity *vicinity, const aff_pair_group *group, size_t first, size_t count,
                    aff_lanes offsets[3], aff_lanes *distances);
    /**
     * Sets totals[i + 1] to totals[i] plus term i in units, modulo 2^64. Returns the bits of the largest size
     * among the terms, a NaN being larger than any. A size above 2^23 adds nonsense.
     */
    uint32_t (*accumulate)(const float *terms, size_t count, uint64_t totals[AFF_BATCH + 1]);
} aff_pair_kernels;
AFF_DECLARE_PATHS(const aff_pair_kernels, aff_pair_kernels);

#endif
