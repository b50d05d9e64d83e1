/* What the stages work on: some of one tile's afflates, few enough to stay in the L1 cache. */
#ifndef AFF_TILE_BATCH_H
#define AFF_TILE_BATCH_H

#include "core/counters.h"
#include "tile/tile.h"

enum { AFF_BATCH = 256, AFF_MOST_LANES = 384, AFF_UPCOMING_BYTES = 10 };

/** The unusable result with the lowest id, which is the same on any layout. Start with {0}. */
typedef struct aff_fault {
    aff_id id;
    aff_error error; /* AFF_OK while there is none */
} aff_fault;

/** Whether a fault of this afflate would be the one to report. */
static inline bool aff_fault_is_lowest(const aff_fault *fault, aff_id id) {
    return fault->error.status == AFF_OK || id < fault->id;
}

/** The stage goes on, and leaves that afflate in a state that later stages can use. */
#define aff_fault_note(fault, culprit, ...)                                                                  \
    do {                                                                                                     \
        if (aff_fault_is_lowest((fault), (culprit))) {                                                       \
            (fault)->id = (culprit);                                                                         \
            aff_error_set(&(fault)->error, AFF_FAILED, __VA_ARGS__);                                         \
        }                                                                                                    \
    } while (0)

/** How a member leaves the run in this tick, if it does. */
typedef enum aff_end { AFF_GOES_ON, AFF_ARRIVES, AFF_DIES } aff_end;

/** What gives an afflate its move. */
typedef enum aff_drive { AFF_BY_STEP, AFF_BY_MOVE, AFF_BY_VELOCITY, AFF_DRIVES } aff_drive;

/** A copy of a parent that has yet to move. Its record follows it. */
typedef struct aff_child {
    uint64_t place; /* of its region, along the Morton curve */
    float step, move[3];
    aff_drive drive;
} aff_child;

static inline size_t aff_child_size(const aff_layout *layout) {
    return sizeof(aff_child) + layout->record_size;
}

typedef struct aff_children {
    aff_buffer list;
    bool is_short_of_memory;
} aff_children;

/** Member i is the afflate in slot first + i. Kernels may read and write up to a whole vector
 * past `count`. */
typedef struct aff_batch {
    _Alignas(AFF_CACHE_LINE) uint32_t region[AFF_BATCH]; /* may be unset when no stage reads a field */
    uint32_t new_region[AFF_BATCH];
    float step[AFF_BATCH];       /* s, in the user's unit; with `has_move`, the length of the move */
    float move[3][AFF_BATCH];    /* with `has_move`, the displacement in place of s times the heading */
    int32_t shift[3][AFF_BATCH]; /* fixed-point, at most one region */
    uint8_t ends[AFF_BATCH];     /* with `has_ends`, an aff_end */
    bool divides[AFF_BATCH];     /* whether the rule gave it a child */
    uint8_t drives[AFF_BATCH];   /* in a batch of children, the parent's aff_drive */
    bool has_move, has_ends;

    aff_tile *tile;
    const aff_tile *home; /* whose regions they are in: `tile`, unless that is a nursery of children */
    aff_slot first;
    uint32_t count;
    uint64_t tick; /* the one being taken, from 1 */

    const float *const *fields;  /* by index in the table, and then by region */
    const struct aff_halo *halo; /* set if a stage reads a field's halo, or lists the neighbours */
    const aff_listing *listing;
    uint64_t *const
        *totals;        /* by index in the table: this worker's share to add to, or in a later pass the sum */
    float weight_scale; /* integer units in a weight of 1 */
    float largest_weight;

    int worker;
    int helpers; /* the other workers of this tick */
    aff_fault *fault;
    aff_wear *wear;
    aff_children *children;
    aff_travel *travel;   /* by population */
    const char *upcoming; /* the steering stage prefetches AFF_UPCOMING_BYTES from here for each member */

    const void *lanes[AFF_MOST_LANES]; /* what stages hand on: see aff_model_lanes */
} aff_batch;

/** The members' ends, for a stage to add to. */
uint8_t *aff_batch_ends(aff_batch *batch);

/** Gives a member a child: a copy of it as it is now, with its step, and its move if that drives it. */
void aff_batch_divide(const aff_batch *batch, size_t member, aff_drive drive);

/** The positions and headings from a batch's first member on. */
typedef struct aff_batch_vectors {
    uint32_t *position[3];
    float *heading[3];
} aff_batch_vectors;

static inline aff_batch_vectors aff_batch_vectors_of(const aff_batch *batch) {
    aff_batch_vectors columns;
    for (int axis = 0; axis < 3; axis++) {
        columns.position[axis] = batch->tile->afflates.position[axis] + batch->first;
        columns.heading[axis] = batch->tile->afflates.heading[axis] + batch->first;
    }
    return columns;
}

/** A column's remainders from a batch's first member on, or NULL. */
static inline float *aff_batch_remainders(const aff_batch *batch, int column) {
    const int remainder = batch->tile->layout->columns[column].remainder;
    return remainder ? (float *)aff_tile_column(batch->tile, remainder) + batch->first : NULL;
}

/**
 * Batches go from a tile's end to its start. A loop that calls this for each `lanes` members fetches the same
 * column of the next batch, in falling order, so that memory is busy all the time and no loop waits for it.
 */
static inline void aff_batch_read_ahead(const void *from_first, size_t size, size_t member, size_t lanes) {
    for (size_t byte = 0; byte < lanes * size; byte += AFF_CACHE_LINE)
        __builtin_prefetch((const char *)from_first - (member + lanes) * size + byte);
}

#endif
