/*
 * What lets neighbour lists last for several ticks. A list has the pairs within their range plus a skin, so
 * it holds them all until some afflate has drifted half the skin. Meanwhile afflates are *held*: each keeps
 * its slot and its chain, though it may stray from that region or tile. Lengths here count the shortest side
 * of a region.
 */
#ifndef AFF_TILE_LISTING_H
#define AFF_TILE_LISTING_H

#include "core/afflate.h"
#include "core/buffer.h"

/* Each pair section may have one for ticks and one for rows. */
enum { AFF_MOST_PAIR_LISTS = 20, AFF_MOST_MATCHES = 16 };

/** In regions. With a step on top of half of it, a stray is less than two regions from its tile. */
#define AFF_WIDEST_SKIN 1.0F

/** What a model's lists have in common. It has none while `count` is 0. */
typedef struct aff_pair_plan {
    int count, matches;
    struct {
        float range;
        unsigned form; /* the same for lists that can be shared, and 0 for one that cannot */
    } lists[AFF_MOST_PAIR_LISTS];
    float range, searched; /* the longest, and the longest that is not of bonds */
    int first_site;        /* columns by axis: a held afflate's position, not wrapped round a periodic edge */
    int first_anchor;      /* and its position when the lists were made */
} aff_pair_plan;

/** The lists in force. It is the same on every rank, and changes no result. */
typedef struct aff_listing {
    uint64_t number; /* counts them */
    float skin;      /* in regions; with 0 they are not kept */
    bool is_fresh;   /* they are made in this tick, so the sites are not yet set */
    bool holds;      /* this tick's moves leave the afflates held */
    bool unlinks;    /* they leave the chains out of date, since nothing in a tick reads them */
    bool is_full;    /* for tests: each pair is visited from both ends */
} aff_listing;

/** What a worker has seen of the lists' ageing since they were made. */
typedef struct aff_wear {
    float drift_squared; /* the largest, in regions */
    bool is_broken;      /* an afflate came or went, or a tile could not keep its list */
    double pairs;        /* roughly, within the longest range */
} aff_wear;

/** A copy of another tile's afflate, or an image across a periodic edge. */
typedef struct aff_ghost {
    aff_slot slot;
    uint32_t place;
} aff_ghost;

/** Some ghosts that follow each other, and come from one tile in one direction. */
typedef struct aff_ghost_run {
    const struct aff_tile *tile;
    uint32_t shift[3]; /* from their positions to the block's */
    uint32_t count;
} aff_ghost_run;

/** One list's chunks: see pairs/list.c. */
typedef struct aff_kept_list {
    aff_buffer chunks;
    uint64_t entries;
    uint32_t most_partners, row_length;
    bool is_full;
    uint64_t listing; /* the number of that which it was kept for */
} aff_kept_list;

/** A tile's afflates and their ghosts, in the order of their regions when listed: see pairs/block.h. */
typedef struct aff_pair_block {
    uint64_t listing; /* the number of that which it was made for */
    uint32_t depth, length[3], count;
    float crowding;    /* the density of the others in an own afflate's region, on average */
    aff_buffer starts; /* the first place of each region, x fastest, and then `count` */
    aff_buffer places; /* by slot */
    aff_buffer ghosts, ghost_runs;
    aff_kept_list lists[AFF_MOST_PAIR_LISTS];
} aff_pair_block;

static inline void aff_block_clear(aff_pair_block *block) {
    aff_buffer_free(&block->starts);
    aff_buffer_free(&block->places);
    aff_buffer_free(&block->ghosts);
    aff_buffer_free(&block->ghost_runs);
    for (int list = 0; list < AFF_MOST_PAIR_LISTS; list++)
        aff_buffer_free(&block->lists[list].chunks);
}

#endif
