/* A block of regions: its afflates as separate arrays, and its own link-lists. One worker has a tile at a
 * time. */
#ifndef AFF_TILE_TILE_H
#define AFF_TILE_TILE_H

#include "core/afflate.h"
#include "core/buffer.h"
#include "core/error.h"
#include "core/grid.h"
#include "core/lookahead.h"
#include "linklist/links.h"
#include "tile/listing.h"

/* Every column has room for a whole number of the widest vectors; kernels may read and write the
 * spare slots. */
enum { AFF_TILE_PADDING = 16 };
#define AFF_MAX_TILE_AFFLATES UINT32_C(1000000000)

/** The base columns by name. aff_tile_column gives any column by index. */
typedef union aff_afflates {
    struct {
        aff_id *id;
        uint32_t *position[3];
        float *heading[3];
        float *speed, *weight, *pta;
        uint8_t *population;
    };
    void *columns[AFF_BASE_COLUMNS];
} aff_afflates;

/** Records on their way to one tile. They follow the packet in memory, and in a message. */
typedef struct aff_packet {
    union {
        uint64_t tile;           /* in a message */
        struct aff_packet *next; /* in a tile's arrivals */
    };
    uint64_t count;
} aff_packet;

/** A step of -1, 0 or 1 tiles along each axis is direction (x + 1) + 3 * (y + 1) + 9 * (z + 1). */
enum { AFF_DIRECTIONS = 27 };

/** The children that a tile's afflates had in this tick. Their ids count from 0 until the ranks
 * number them. */
typedef struct aff_offspring {
    uint64_t count;                      /* with any that have left the run already */
    aff_packet *packets[AFF_DIRECTIONS]; /* NULL for none */
} aff_offspring;

/** A field's values on one tile. Without `now`, a summed field is 0 in each region that is not in
 * its `list`. */
typedef struct aff_field_values {
    float *now;
    float *next;                 /* of an evolving field, made beside them */
    struct aff_field_list *list; /* see tile/field_list.h */
} aff_field_values;

/**
 * Arrays by region have grid->tile_regions entries, indexed by aff_grid_local_region. A tile with no afflates
 * may have no storage, and links.regions is then 0.
 */
typedef struct aff_tile {
    const aff_grid *grid;
    const aff_layout *layout;
    aff_box box;
    uint32_t count, capacity; /* afflates are in slots 0 to count - 1, in no lasting order */
    aff_afflates afflates;
    char *added;      /* the columns after those */
    unsigned common;  /* a bit for each column that is the layout's common one, and so must not be written */
    bool is_unlinked; /* the chains and their counts are out of date until aff_tile_relink */
    void *storage;    /* of the columns and the links */
    aff_linklist links;
    aff_field_values *fields; /* by index in the table */
    int field_count;
    aff_packet *arrivals;
    aff_offspring *offspring; /* NULL without children, and between ticks */
    aff_id first_child;       /* of its last offspring, once they are numbered */
    aff_pair_block *block;    /* NULL unless it keeps neighbour lists */
    aff_buffer *undecided;    /* what each match has left for its next round; NULL until one has */
} aff_tile;

/** Makes the tile at `index` along the curve, with no storage. The grid and the layout must outlive it. */
aff_status aff_tile_init(aff_tile *tile, const aff_grid *grid, const aff_layout *layout, int field_count,
                         uint64_t index, aff_error *error);
void aff_tile_free(aff_tile *tile);

void aff_field_values_free(aff_field_values *values);
void aff_tile_drop_block(aff_tile *tile);

/** Makes room for `count` afflates in all, with a little to spare, and gives back room that is far beyond
 * that. For none, it gives back all. */
aff_status aff_tile_fit(aff_tile *tile, uint64_t count, aff_error *error);

/** For a tile with storage, before a column is written that no stage writes. */
aff_status aff_tile_own_column(aff_tile *tile, int column, aff_error *error);

/** Adds records that lie in this tile and links them. There must be room. */
aff_status aff_tile_append(aff_tile *tile, const void *records, size_t count, aff_error *error);

/** A column's values for some afflates, or NULL for zeros. */
typedef const void *aff_column_source(const void *context, const aff_column *column);

/** The same for afflates that come as columns. */
aff_status aff_tile_append_columns(aff_tile *tile, aff_column_source *source, const void *context,
                                   uint32_t count, aff_error *error);

/** Whether a tile of one layout can be lent to one of the other. */
bool aff_tile_can_lend(const aff_layout *from, const aff_layout *to);

/** Both then have the same storage, which only one may free. */
void aff_tile_lend(const aff_tile *from, aff_tile *to);

/** For a stand-in whose columns are about to be filled: it then has `count` afflates, and is unlinked. */
aff_status aff_tile_refill(aff_tile *tile, uint32_t count, aff_error *error);

/** Makes the chains afresh from the positions. */
void aff_tile_relink(aff_tile *tile);

/** Queues a packet for a tile that any worker may have. It must last until aff_tile_admit. */
static inline void aff_tile_post(aff_tile *tile, aff_packet *packet) {
    packet->next = __atomic_exchange_n(&tile->arrivals, packet, __ATOMIC_RELAXED);
}

/** Appends and links the arrivals. If that takes more room, it makes room for `growth` (1 or more) times as
 * many. Meanwhile it fetches from `ahead`, unless that is NULL. */
aff_status aff_tile_admit(aff_tile *tile, double growth, aff_lookahead *ahead, aff_error *error);

/** Lists the memory that admitting the arrivals will touch. */
void aff_tile_foresee_admit(const aff_tile *tile, aff_lookahead *ahead);

/** The same for moving a thin tile's afflates: its columns and, unless they are very few, its chains. */
void aff_tile_foresee_move(const aff_tile *tile, aff_lookahead *ahead);

/** Copies one afflate out as a record. */
void aff_tile_read(const aff_tile *tile, aff_slot slot, void *record);

/** Unlinks the afflate in `slot` from `region`, and fills the gap with the last afflate. */
void aff_tile_remove(aff_tile *tile, aff_slot slot, uint32_t region);

/** The same for the slots first + members[i], which rise. `regions` is by member. */
void aff_tile_remove_all(aff_tile *tile, aff_slot first, const uint8_t *members, size_t count,
                         const uint32_t *regions);

/** Walks the chains to list all tile->count slots in snapshot order: regions in Morton order, then ids. */
aff_status aff_tile_row_order(const aff_tile *tile, aff_slot *slots, aff_buffer *scratch, aff_error *error);

/** Walks the chains of a box of regions, counted from the tile's origin, and appends their slots in no
 * lasting order. */
bool aff_tile_list_box(const aff_tile *tile, const aff_box *box, aff_buffer *slots);

/** The memory that a rank needs for each afflate that it owns, with spare room and messages. */
double aff_tile_bytes_per_afflate(const aff_layout *layout);

/** And what a tile with any afflates has beyond that. */
size_t aff_tile_padding_bytes(const aff_layout *layout);

/** The number of afflates in each region, with or without storage. */
const uint32_t *aff_tile_counts(const aff_tile *tile);

static inline void *aff_tile_column(const aff_tile *tile, int column) {
    if (column < AFF_BASE_COLUMNS)
        return tile->afflates.columns[column];
    const aff_column *columns = tile->layout->columns;
    return tile->added + tile->capacity * (columns[column].before - columns[AFF_BASE_COLUMNS].before);
}

static inline bool aff_tile_is_common(const aff_tile *tile, int column) {
    return column < AFF_BASE_COLUMNS && (tile->common >> column & 1);
}

/** For reading a batch's worth of values at most. Those of a common column are then in the L1 cache. */
static inline const void *aff_tile_values(const aff_tile *tile, int column, aff_slot first) {
    return (const char *)aff_tile_column(tile, column) +
           (aff_tile_is_common(tile, column) ? 0 : first * aff_type_size(tile->layout->columns[column].type));
}

/** Whether so many afflates would touch most cache lines of an array by region. */
static inline bool aff_touches_most_lines(const aff_linklist *links, size_t afflates) {
    return afflates >= links->regions / (AFF_CACHE_LINE / sizeof(aff_link));
}

static inline uint32_t aff_tile_region_of(const aff_tile *tile, aff_slot slot) {
    uint32_t *const *position = tile->afflates.position;
    return aff_grid_region_at(tile->grid, position[0][slot], position[1][slot], position[2][slot]);
}

#endif
