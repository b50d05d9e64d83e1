/* A stage's neighbour list: which pairs each tile has. They come from a search, from the bonds, or from what
 * a tile kept of the last one. */
#ifndef AFF_PAIRS_LIST_H
#define AFF_PAIRS_LIST_H

#include "pairs/bonds.h"
#include "pairs/parting.h"
#include "tile/model.h"

/* Past this many pairs an afflate, a search costs little beside their terms, and no list is kept. */
enum { AFF_MOST_KEPT_PAIRS = 512 };

/* Nor is one if a tile and its ghosts have more than this, since an entry has 16 bits. */
enum { AFF_MOST_KEPT_PLACES = UINT16_MAX - AFF_DUMMIES };

/** For estimates: the range and a usual skin. */
static inline double aff_usual_reach(const aff_model *model) {
    return 1.25 * model->pairs.range;
}

typedef struct aff_pair_list aff_pair_list;

typedef struct aff_list_request {
    float range;     /* in shortest sides of a region, up to 4 */
    const int *seen; /* the columns whose words follow the position's, in order */
    int seen_count;
    bool is_of_bonds;   /* it needs the id among those, and the origins */
    bool is_for_chosen; /* it lists nothing, and serves aff_neighbourhood_of_chosen */
    bool is_full;       /* each afflate has all its pairs */
    bool wants_long_rows, wants_origins;
    const uint64_t *readers; /* by population: not 0 if it needs its pairs. NULL if all do */
    bool has_idle;           /* some population does not */
    bool readers_change;     /* afflates may change population */
} aff_list_request;

/** Adds what the list sees to `uses`, for the stage that will open it. Free it afterwards, on failure too. */
aff_status aff_pair_list_make(aff_model *model, const aff_settings *settings, aff_list_request request,
                              aff_buffer *uses, aff_pair_list **list, aff_error *error);
void aff_pair_list_free(aff_pair_list *list);

aff_buffer *aff_pair_list_cursor_memory(aff_pair_list *list, int worker);

/** About how many pairs an afflate has in a half list, at this density and reach. */
double aff_expected_pairs(int dimensions, double density, double reach);

/** The bytes that a list keeps for an afflate with this many. */
double aff_kept_bytes(double pairs);

/** The pairs of the tile in hand. */
typedef struct aff_neighbourhood {
    aff_pair_list *list;
    const aff_list_request *request;
    aff_path path;
    const aff_batch *batch;
    aff_pair_block *block;
    aff_records records;
    aff_kept_list *pairs;      /* its `most_partners` is set once all have been visited */
    const aff_origin *origins; /* if they are wanted */
    bool is_searched, is_kept;
    bool has_images;    /* two afflates may make several pairs */
    bool lacks_partner; /* some bond is out of reach; set likewise */
    aff_pair_search search;
    aff_bond_search bonds;
    aff_parting parting;
} aff_neighbourhood;

aff_status aff_neighbourhood_open(aff_neighbourhood *self, aff_pair_list *list, const aff_batch *batch,
                                  aff_error *error);

/** Gives records, in `memory`, to a block of only these afflates. It has no pairs to visit. False when memory
 * is short. */
bool aff_neighbourhood_of_chosen(aff_neighbourhood *self, aff_pair_list *list, const aff_batch *batch,
                                 aff_pair_block *block, const aff_origin *origins,
                                 const aff_ghost_run *const *runs, aff_buffer *memory);

/** Lists anew all the pairs of one afflate, in long rows in `memory`. False when memory is short. */
bool aff_neighbourhood_row(const aff_neighbourhood *self, aff_slot slot, aff_buffer *memory,
                           aff_pair_chunk *row);

/** Some of them, for one worker. */
typedef struct aff_pair_cursor {
    aff_neighbourhood *neighbourhood;
    int worker;
    aff_pair_chunk chunk;
    aff_search_cursor search;
    size_t next, end; /* among the kept bytes */
} aff_pair_cursor;

/** Sets cursor->chunk to the next, or returns false. */
bool aff_pair_cursor_next(aff_pair_cursor *cursor);

/** Fetches the part of the next kept chunk that matches `count` entries of this one, from `first`. */
static inline void aff_pair_cursor_foresee(const aff_pair_cursor *cursor, size_t first, size_t count) {
    const aff_kept_list *list = cursor->neighbourhood->pairs;
    const size_t size = list->row_length > 1 ? 3 : 4;
    for (size_t byte = first * size; cursor->next < cursor->end && byte < (first + count) * size;
         byte += AFF_CACHE_LINE)
        __builtin_prefetch(list->chunks.bytes + cursor->next + byte, 0, 2);
}

/** False when memory is short. Other workers may be running other cursors. */
typedef bool aff_pair_work(void *context, aff_pair_cursor *cursor);

/** Returns once `work` has had all the pairs: from one cursor, unless idle workers can help with a crowded
 * tile. */
aff_status aff_neighbourhood_visit(aff_neighbourhood *self, aff_pair_work *work, void *context,
                                   aff_error *error);

#endif
