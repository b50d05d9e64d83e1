/* Each row of the block comes in three pieces: the region before the tile, those along it, and the
 * one after. */
#include "pairs/vicinity.h"

#include "simd/simd.h"

#include <limits.h>

/* Where one of the block's places along an axis lies. */
typedef struct stop {
    int tile;        /* its part of the index among the halo's tiles; negative beyond a non-periodic edge */
    uint32_t region; /* its part of the index in that tile */
    uint32_t shift;  /* from a position in that tile to one in the block */
} stop;

typedef struct route {
    stop along[3][AFF_LONGEST_HALO];
} route;

static void find_stops(const aff_tile *tile, const aff_halo *halo, const uint32_t length[3], route *stops) {
    const aff_grid *grid = tile->grid;
    stops->along[2][0] = (stop){0};
    for (int axis = 0, tiles = 1, bits = 0; axis < grid->dimensions;
         tiles *= halo->axes[axis].tile_count, bits += grid->tile_bits[axis++])
        for (uint32_t cell = 0; cell < length[axis]; cell++) {
            const int64_t region = (int64_t)tile->box.origin[axis] + cell - 1;
            const bool exists =
                grid->boundary[axis] == AFF_PERIODIC || (region >= 0 && region < grid->regions[axis]);
            const int place = halo->axes[axis].depth + (int)cell - 1;
            const uint32_t offset = halo->axes[axis].offset[place];
            stops->along[axis][cell] = (stop){exists ? tiles * halo->axes[axis].tile[place] : INT_MIN / 4,
                                              offset << bits, (cell - offset) << AFF_SOURCE_BITS};
        }
}

typedef struct piece {
    uint32_t regions;
    const aff_sources *sources;
    const uint32_t *starts; /* NULL in an empty tile, or in none */
    uint32_t shift[3];
} piece;

SIMD_INLINE piece find_piece(const aff_halo *halo, stop x, stop y, stop z, uint32_t regions) {
    piece found = {.regions = regions, .shift = {x.shift, y.shift, z.shift}};
    if (x.tile + y.tile + z.tile < 0)
        return found;
    found.sources = &halo->tiles[x.tile + y.tile + z.tile]->sources;
    if (aff_sources_starts(found.sources))
        found.starts = aff_sources_starts(found.sources) + x.region + y.region + z.region;
    return found;
}

/* It may write up to a vector too many, which the next piece overwrites. */
SIMD_INLINE void copy_shifted(uint32_t *to, const uint32_t *from, size_t count, uint32_t shift) {
    size_t i = 0;
    do
        simd_store_uint(to + i, simd_load_uint(from + i) + shift);
    while ((i += LANES) < count);
}

SIMD_INLINE size_t copy_piece(const aff_vicinity *vicinity, const piece *part, uint32_t *starts,
                              uint32_t first, int dimensions, int planes) {
    if (!part->starts) {
        for (uint32_t i = 0; i < part->regions; i += LANES)
            simd_store_uint(starts + i, (vuint){0} + first);
        return 0;
    }
    const uint32_t from = part->starts[0];
    const uint32_t count = part->starts[part->regions] - from;
    copy_shifted(starts, part->starts, part->regions, first - from);
    for (int plane = 0; plane < planes; plane++)
        copy_shifted(aff_vicinity_plane(vicinity, plane) + first,
                     aff_sources_plane(part->sources, plane) + from, count,
                     plane < dimensions ? part->shift[plane] : 0);
    return count;
}

/* Counts the sources, and may copy them too. */
SIMD_INLINE size_t visit_pieces(const aff_vicinity vicinity, const aff_tile *tile, const aff_halo *halo,
                                const route *stops, int planes, bool copies) {
    const uint32_t lengths[3] = {1, tile->box.extent[0], 1};
    const int dimensions = tile->grid->dimensions;
    uint32_t *starts = vicinity.starts;
    size_t total = 0;
    for (uint32_t z = 0; z < vicinity.length[2]; z++)
        for (uint32_t y = 0; y < vicinity.length[1]; y++)
#pragma GCC unroll 3
            for (uint32_t which = 0, x = 0; which < 3; x += lengths[which++]) {
                const piece part = find_piece(halo, stops->along[0][x], stops->along[1][y],
                                              stops->along[2][z], lengths[which]);
                if (copies) {
                    total += copy_piece(&vicinity, &part, starts, (uint32_t)total, dimensions, planes);
                    starts += part.regions;
                } else if (part.starts) {
                    total += part.starts[part.regions] - part.starts[0];
                }
            }
    return total;
}

aff_status AFF_FOR_PATH(aff_gather_vicinity)(aff_vicinity *vicinity, const aff_tile *tile,
                                             const aff_halo *halo, aff_buffer *scratch, aff_error *error) {
    *vicinity = (aff_vicinity){.length = {1, 1, 1}};
    size_t regions = 1;
    for (int axis = 0; axis < tile->grid->dimensions; axis++) {
        vicinity->length[axis] = tile->box.extent[axis] + 2;
        regions *= vicinity->length[axis];
    }
    const int planes = aff_sources_planes(tile->layout, tile->grid->dimensions);
    route stops;
    find_stops(tile, halo, vicinity->length, &stops);
    size_t count = visit_pieces(*vicinity, tile, halo, &stops, planes, false);
    /* An odd number of cache lines a plane keeps the planes off each other's cache sets. */
    size_t stride = (((count + AFF_VICINITY_PADDING) / AFF_TILE_PADDING + 1) | 1) * AFF_TILE_PADDING;
    size_t words = (size_t)planes * stride + regions + AFF_VICINITY_PADDING;
    vicinity->words = count < INT32_MAX ? aff_buffer_scratch(scratch, words * sizeof(uint32_t)) : NULL;
    if (!vicinity->words)
        return aff_out_of_memory(error, "neighbours");
    vicinity->count = (uint32_t)count;
    vicinity->stride = stride;
    vicinity->starts = aff_vicinity_plane(vicinity, planes);
    visit_pieces(*vicinity, tile, halo, &stops, planes, true);
    vicinity->starts[regions] = vicinity->count;
    return AFF_OK;
}
