/* The search for pairs, in short loops that each fit the registers: where to look, which are near, and their
 * list. */
#include "pairs/pair_lists.h"

#include "simd/lists.h"

/* Where each afflate of a group looks. */
typedef struct outlook {
    uint32_t place[AFF_GROUP_AFFLATES + LANES]; /* in the vicinity */
    /* In its own row, the first region within reach and the one after the last. */
    uint32_t low[AFF_GROUP_AFFLATES + LANES], high[AFF_GROUP_AFFLATES + LANES];
    uint32_t sides[AFF_GROUP_AFFLATES + LANES]; /* a bit for each side that is out of reach: -y, +y, -z, +z */
    uint32_t end[AFF_GROUP_AFFLATES];           /* of its pieces */
} outlook;

SIMD_INLINE void look_round(const aff_pair_search *search, uint32_t first, size_t count, outlook *looks,
                            size_t member, int dimensions) {
    const aff_vicinity *vicinity = search->vicinity;
    const uint32_t reach = (uint32_t)search->reach;
    for (size_t i = 0; i < count; i += LANES) {
        vuint row = {0}, sides = {0}, low, high;
        for (int axis = dimensions - 1; axis >= 0; axis--) {
            const vuint position = simd_load_uint(aff_vicinity_plane(vicinity, axis) + first + i);
            const vuint cell = position >> AFF_SOURCE_BITS;
            low = (position - reach) >> AFF_SOURCE_BITS;
            high = (position + reach) >> AFF_SOURCE_BITS;
            if (axis > 0) {
                row = (row + cell) * vicinity->length[axis - 1];
                sides = sides << 2 | ((vuint)(low == cell) & 1) | ((vuint)(high == cell) & 2);
            }
        }
        simd_store_uint(looks->place + member + i, simd_lane_numbers() + (first + (uint32_t)i));
        simd_store_uint(looks->low + member + i, row + low);
        simd_store_uint(looks->high + member + i, row + high + 1);
        simd_store_uint(looks->sides + member + i, sides);
    }
}

/* Closes the gaps of the afflates from `first` on whose rules read no sum. Returns the new count. */
static size_t keep_readers(const aff_pair_search *search, aff_slot *slots, outlook *looks, size_t first,
                           size_t end) {
    size_t kept = first;
    for (size_t i = first; i < end; i++) {
        slots[kept] = slots[i];
        looks->place[kept] = looks->place[i];
        looks->low[kept] = looks->low[i];
        looks->high[kept] = looks->high[i];
        looks->sides[kept] = looks->sides[i];
        kept += search->read[search->tile->afflates.population[slots[kept]]] != 0;
    }
    return kept;
}

/* A vector of sources from `first`, and a bit for each that pairs with the afflate. */
typedef struct piece {
    uint32_t first, lanes;
} piece;

/* What the tests read, copied out so that the compiler knows that the pieces do not overwrite it. */
typedef struct block {
    const uint32_t *position[3];
    vuint at[3];
    float square_limit;
} block;

SIMD_INLINE piece test_piece(const block *near, size_t first, size_t self, bool may_be_self, int dimensions) {
    vfloat apart[3];
    for (int axis = 0; axis < dimensions; axis++)
        apart[axis] = simd_to_float((vint)(near->at[axis] - simd_load_uint(near->position[axis] + first)));
    const unsigned lanes = simd_bits(simd_square(apart, dimensions) < near->square_limit);
    return (piece){(uint32_t)first, may_be_self ? lanes & ~(1U << AFF_MIN(self - first, LANES)) : lanes};
}

/* Most runs fit one vector. */
SIMD_INLINE piece *test_run(const block *near, size_t first, size_t end, size_t self, bool may_be_self,
                            piece *next, int dimensions) {
    static const uint32_t lowest[] = {0x0,   0x1,   0x3,   0x7,   0xf,    0x1f,   0x3f,   0x7f,  0xff,
                                      0x1ff, 0x3ff, 0x7ff, 0xfff, 0x1fff, 0x3fff, 0x7fff, 0xffff};
    for (; __builtin_expect(end - first > LANES, 0); first += LANES)
        *next++ = test_piece(near, first, self, may_be_self, dimensions);
    const piece last = test_piece(near, first, self, may_be_self, dimensions);
    *next = (piece){last.first, last.lanes & lowest[end - first]};
    return next + 1;
}

/* Tests the sources round as many of `count` afflates as the group has room for, and returns their number. */
SIMD_INLINE size_t test_sources(const aff_pair_search *search, outlook *looks, size_t count, piece *pieces,
                                int dimensions) {
    const aff_vicinity *vicinity = search->vicinity;
    const uint32_t *const starts = vicinity->starts;
    const ptrdiff_t row_stride = vicinity->length[0], layer_stride = row_stride * vicinity->length[1];
    block near = {.square_limit = search->square_limit};
    for (int axis = 0; axis < dimensions; axis++)
        near.position[axis] = aff_vicinity_plane(vicinity, axis);
    piece *next = pieces;
    size_t member = 0;
    for (size_t used = 0; member < count && used < AFF_GROUP_TESTS / LANES; member++) {
        const size_t self = looks->place[member], low = looks->low[member], high = looks->high[member];
        const uint32_t sides = looks->sides[member];
        for (int axis = 0; axis < dimensions; axis++)
            near.at[axis] = (vuint){0} + near.position[axis][self];
#pragma GCC unroll 3
        for (int z = 2 - dimensions; z <= dimensions - 2; z++)
#pragma GCC unroll 3
            for (int y = -1; y <= 1; y++) {
                const uint32_t *row = starts + z * layer_stride + y * row_stride;
                if (!(sides & (uint32_t)((y < 0) | (y > 0) << 1 | (z < 0) << 2 | (z > 0) << 3)))
                    next = test_run(&near, row[low], row[high], self, y == 0 && z == 0, next, dimensions);
            }
        used = (size_t)(next - pieces);
        looks->end[member] = (uint32_t)used;
    }
    return member;
}

static __attribute__((noinline)) size_t test_flat(const aff_pair_search *search, outlook *looks, size_t count,
                                                  piece *pieces) {
    return test_sources(search, looks, count, pieces, 2);
}

static __attribute__((noinline)) size_t test_solid(const aff_pair_search *search, outlook *looks,
                                                   size_t count, piece *pieces) {
    return test_sources(search, looks, count, pieces, 3);
}

/* Gathering an afflate's own position for each of its pairs would cost more. */
SIMD_INLINE void repeat_position(const aff_pair_group *group, const aff_vicinity *vicinity,
                                 const outlook *looks, int axes) {
    uint32_t *lists[3];
    const uint32_t *positions[3];
    for (int axis = 0; axis < axes; axis++) {
        lists[axis] = group->own_position[axis];
        positions[axis] = aff_vicinity_plane(vicinity, axis);
    }
    for (size_t member = 0, count = group->count; member < count; member++) {
        const size_t place = looks->place[member], end = group->starts[member + 1];
        size_t first = group->starts[member];
        do
            for (int axis = 0; axis < axes; axis++)
                simd_store_uint(lists[axis] + first, (vuint){0} + positions[axis][place]);
        while ((first += LANES) < end);
    }
}

static void list_pairs(aff_pair_group *group, const outlook *looks, piece *pieces) {
    const size_t count = group->count;
    uint32_t *const other = group->other;
    size_t pairs = 0, most = 0;
    /* Each piece is left holding the number of pairs up to its end. */
#pragma GCC unroll 4
    for (size_t i = 0, total = count > 0 ? looks->end[count - 1] : 0; i < total; i++) {
        const uint32_t lanes = pieces[i].lanes;
        simd_list(other + pairs, pieces[i].first, lanes);
        pairs += (size_t)__builtin_popcount(lanes);
        pieces[i].lanes = (uint32_t)pairs;
    }
    group->starts[0] = 0;
    for (size_t member = 0, before = 0; member < count; member++) {
        const size_t through = pieces[looks->end[member] - 1].lanes;
        group->starts[member + 1] = (uint32_t)through;
        most = AFF_MAX(most, through - before);
        before = through;
    }
    group->most_pairs = (uint32_t)most;
    memset(other + pairs, 0, AFF_FORMULA_PADDING * sizeof *other);
}

/* Takes up to `wanted` afflates from those left, row by row, and returns their number. */
static size_t enrol(aff_pair_search *search, size_t wanted, aff_slot *slots, outlook *looks) {
    const aff_tile *tile = search->tile;
    const uint32_t across = tile->box.extent[1], rows = across * tile->box.extent[2];
    size_t count = 0;
    while (search->row < rows && count < wanted) {
        const aff_own_row row =
            aff_vicinity_own_row(search->vicinity, tile, aff_own_slots(tile), search->part,
                                 search->row % across, search->row / across);
        const size_t taken = AFF_MIN(row.count, wanted - count);
        memcpy(slots + count, row.slots, taken * sizeof *slots);
        if (tile->grid->dimensions == 2)
            look_round(search, row.first, taken, looks, count, 2);
        else
            look_round(search, row.first, taken, looks, count, 3);
        count = search->read ? keep_readers(search, slots, looks, count, count + taken) : count + taken;
        search->part.first += (uint32_t)taken;
        search->row += taken == row.count;
    }
    return count;
}

void AFF_FOR_PATH(aff_list_pairs)(aff_pair_search *search, aff_pair_group *group) {
    outlook looks;
    const aff_pair_search before = *search;
    const size_t count = enrol(search, search->wanted, group->slots, &looks);
    group->count = (uint32_t)(search->tile->grid->dimensions == 2 ? test_flat : test_solid)(
        search, &looks, count, group->room);
    if (group->count < count) {
        *search = before;
        enrol(search, group->count, group->slots, &looks);
    }
    /* So that the next group seldom runs out of room. */
    if (count > 0)
        search->wanted =
            AFF_MIN(1 + group->count * (AFF_GROUP_TESTS / LANES / 2) / looks.end[group->count - 1],
                    AFF_GROUP_AFFLATES);
    list_pairs(group, &looks, group->room);
    if (search->lists_own_position && search->tile->grid->dimensions == 2)
        repeat_position(group, search->vicinity, &looks, 2);
    else if (search->lists_own_position)
        repeat_position(group, search->vicinity, &looks, 3);
}
