/* One afflate as a record, and the table of columns that drives storage, migration, snapshots and
 * the digest. */
#ifndef AFF_CORE_AFFLATE_H
#define AFF_CORE_AFFLATE_H

#include "core/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint64_t aff_id;   /* an afflate, for the whole run */
typedef uint32_t aff_slot; /* a place in one tile's arrays */

/** The start of every record. Added columns follow it, up to the layout's record_size. */
typedef struct aff_afflate {
    aff_id id;
    uint32_t position[3]; /* fixed-point: core/grid.h */
    float heading[3];
    float speed, weight, pta;
    uint8_t population;
} aff_afflate;

typedef enum aff_type { AFF_U8, AFF_U32, AFF_U64, AFF_F32, AFF_F64 } aff_type;

enum aff_base_column {
    AFF_COLUMN_ID,
    AFF_COLUMN_POSITION,
    AFF_COLUMN_HEADING = AFF_COLUMN_POSITION + 3,
    AFF_COLUMN_SPEED = AFF_COLUMN_HEADING + 3,
    AFF_COLUMN_WEIGHT,
    AFF_COLUMN_PTA,
    AFF_COLUMN_POPULATION,
    AFF_BASE_COLUMNS
};

static inline bool aff_is_position(int column) {
    return column >= AFF_COLUMN_POSITION && column < AFF_COLUMN_POSITION + 3;
}

typedef struct aff_column {
    const char *name; /* its path under particles/afflates/ */
    aff_type type;
    size_t offset; /* in a record, if it is state */
    size_t before; /* the sizes of the earlier columns' values, added up */
    bool is_state; /* false for a working column, which is in no record, and so stays in its tile */
    int remainder; /* the column that has its remainder, or 0 */
} aff_column;

/** A stored column that serves only output.trips, which must not change a run's digest. */
#define AFF_ORIGIN_COLUMN "rider_origin"

/** The one added column of 64-bit integers that holds no ids. */
#define AFF_DEPARTURE_COLUMN "rider_departure"

/** A column whose name is this and then another's keeps what rounding has left out of that one. It is state,
 * but users do not see it. */
#define AFF_REMAINDER_PREFIX "_"

static inline bool aff_column_is_remainder(const aff_column *column) {
    return column->name[0] == AFF_REMAINDER_PREFIX[0];
}

/** Remainders are not, so that it depends only on what users see. */
bool aff_column_is_in_digest(const aff_column *column);

bool aff_column_is_id_attribute(const aff_column *column);

enum { AFF_COMMON_LENGTH = 1 << 15 };

/** A copy shares the columns of the original, and must not outlast it. */
typedef struct aff_layout {
    int count;
    size_t record_size; /* a multiple of 8 */
    const aff_column *columns;
    int velocity; /* the first column of the attribute that edges and walls mirror, or 0 */
    const void *common[AFF_BASE_COLUMNS]; /* AFF_COMMON_LENGTH values or NULL: see tile/common_columns.h */
} aff_layout;

static inline size_t aff_type_size(aff_type type) {
    static const size_t sizes[] = {[AFF_U8] = 1, [AFF_U32] = 4, [AFF_U64] = 8, [AFF_F32] = 4, [AFF_F64] = 8};
    return sizes[type];
}

/** The base columns alone. They need no freeing. */
aff_layout aff_layout_base(void);

/** Adds a column, at index layout->count, before any tile is made. `name` must outlive the layout. */
aff_status aff_layout_add(aff_layout *layout, const char *name, aff_type type, bool is_state,
                          aff_error *error);

/** Adds the column of another's remainder, with that one's name after AFF_REMAINDER_PREFIX. */
aff_status aff_layout_add_remainder(aff_layout *layout, const char *name, int column, aff_error *error);

void aff_layout_free(aff_layout *layout);

/** The index of the state column with this name, or -1. */
int aff_layout_find(const aff_layout *layout, const char *name);

/** The sizes of one afflate's values, added up. */
static inline size_t aff_layout_bytes(const aff_layout *layout) {
    const aff_column *last = &layout->columns[layout->count - 1];
    return last->before + aff_type_size(last->type);
}

/** A bijection of 64 bits in which each bit changes half the others (the SplitMix64 finaliser). Stored
 * digests and checksums rest on it, so it must not change. */
static inline uint64_t aff_mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/** Folds text into a hash. traced.sel stores such a hash, so the function must not change. */
static inline uint64_t aff_hash_text(uint64_t hash, const char *text) {
    for (; *text; text++)
        hash = aff_mix(hash + (unsigned char)*text);
    return hash;
}

/**
 * Folds one column of `count` afflates into their hashes. The digest starts each hash at 0, folds in the
 * state columns in order (positions as fixed-point), and adds up the hashes modulo 2^64.
 */
void aff_digest_fold(uint64_t *hashes, const void *values, aff_type type, size_t count);

#endif
