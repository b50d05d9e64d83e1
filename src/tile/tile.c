#include "tile/tile.h"

#include "core/huge_pages.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A tile grows to hold a sixteenth more than it needs, and shrinks when three sixteenths lie spare. */
enum { SPARE_SHARE = 16, MOST_SPARES = 3 };

static unsigned common_columns(const aff_layout *layout) {
    unsigned columns = 0;
    for (int column = 0; column < AFF_BASE_COLUMNS; column++)
        columns |= (unsigned)(layout->common[column] != NULL) << column;
    return columns;
}

/* The sizes of one afflate's values, without those in the `common` columns. */
static size_t own_bytes(const aff_layout *layout, unsigned common) {
    size_t bytes = aff_layout_bytes(layout);
    for (int column = 0; column < AFF_BASE_COLUMNS; column++)
        bytes -= common >> column & 1 ? aff_type_size(layout->columns[column].type) : 0;
    return bytes;
}

static size_t slot_bytes(const aff_layout *layout) {
    return own_bytes(layout, common_columns(layout)) + aff_links_bytes(0, 1);
}

double aff_tile_bytes_per_afflate(const aff_layout *layout) {
    const double share_that_migrates = 0.125;
    return (double)slot_bytes(layout) * (1 + 2.0 / SPARE_SHARE) +
           share_that_migrates * (double)layout->record_size;
}

size_t aff_tile_padding_bytes(const aff_layout *layout) {
    return (size_t)3 * AFF_TILE_PADDING * slot_bytes(layout);
}

/* The population's bytes come last, so that all other columns start on a cache line. */
static void place_columns(aff_tile *tile, char *first) {
    const aff_layout *layout = tile->layout;
    char *end = first + tile->capacity * own_bytes(layout, tile->common);
    for (int column = 0; column < AFF_BASE_COLUMNS; column++)
        if (aff_tile_is_common(tile, column)) {
            tile->afflates.columns[column] = (void *)layout->common[column];
        } else if (column == AFF_COLUMN_POPULATION) {
            tile->afflates.columns[column] = end - tile->capacity;
        } else {
            tile->afflates.columns[column] = first;
            first += tile->capacity * aff_type_size(layout->columns[column].type);
        }
    tile->added = first;
}

/* The layout's common columns whose value all the tile's afflates have. */
static unsigned find_common(const aff_tile *tile) {
    const aff_layout *layout = tile->layout;
    unsigned columns = tile->common;
    for (int column = 0; tile->count <= AFF_COMMON_LENGTH && column < AFF_BASE_COLUMNS; column++)
        if (layout->common[column] && !aff_tile_is_common(tile, column) &&
            (tile->count == 0 || memcmp(aff_tile_column(tile, column), layout->common[column],
                                        tile->count * aff_type_size(layout->columns[column].type)) == 0))
            columns |= 1U << column;
    return columns;
}

/* The columns and the link-lists share one block. */
static aff_status set_capacity(aff_tile *tile, uint64_t wanted, unsigned common, aff_error *error) {
    const aff_layout *layout = tile->layout;
    /* An odd number of cache lines a column keeps the columns off each other's cache sets. */
    const uint32_t capacity =
        (uint32_t)((wanted + AFF_TILE_PADDING - 1) / AFF_TILE_PADDING | 1) * AFF_TILE_PADDING;
    common = capacity <= AFF_COMMON_LENGTH ? common : 0;
    const size_t bytes = capacity * own_bytes(layout, common);
    char *storage =
        aff_huge_pages_allocate(AFF_CACHE_LINE + bytes + aff_links_bytes(tile->grid->tile_regions, capacity));
    if (!storage)
        return aff_out_of_memory(error, "afflates");
    /* Field by field, since other workers may be posting arrivals. */
    const aff_tile old = {
        .layout = layout, .capacity = tile->capacity, .afflates = tile->afflates, .added = tile->added};
    char *first = storage + (-(uintptr_t)storage & (AFF_CACHE_LINE - 1));
    tile->capacity = capacity;
    tile->common = common;
    place_columns(tile, first);
    for (int column = 0; tile->count > 0 && column < layout->count; column++)
        if (!aff_tile_is_common(tile, column))
            memcpy(aff_tile_column(tile, column), aff_tile_column(&old, column),
                   aff_type_size(layout->columns[column].type) * tile->count);
    tile->links.regions = tile->grid->tile_regions;
    aff_links_rehouse(&tile->links, first + bytes, capacity, tile->count);
    free(tile->storage);
    tile->storage = storage;
    return AFF_OK;
}

aff_status aff_tile_own_column(aff_tile *tile, int column, aff_error *error) {
    return aff_tile_is_common(tile, column)
               ? set_capacity(tile, tile->capacity, tile->common & ~(1U << column), error)
               : AFF_OK;
}

bool aff_tile_can_lend(const aff_layout *from, const aff_layout *to) {
    bool is_same = from->count == to->count && common_columns(from) == common_columns(to);
    for (int i = 0; is_same && i < from->count; i++)
        is_same = from->columns[i].type == to->columns[i].type &&
                  strcmp(from->columns[i].name, to->columns[i].name) == 0 &&
                  (i >= AFF_BASE_COLUMNS || !from->common[i] ||
                   memcmp(from->common[i], to->common[i], sizeof(float)) == 0);
    return is_same;
}

void aff_tile_lend(const aff_tile *from, aff_tile *to) {
    to->count = from->count;
    to->capacity = from->capacity;
    to->common = from->common;
    to->storage = from->storage;
    to->links = from->links;
    if (to->storage)
        place_columns(to, (char *)from->afflates.id);
}

void aff_tile_drop_block(aff_tile *tile) {
    if (tile->block)
        aff_block_clear(tile->block);
    free(tile->block);
    tile->block = NULL;
}

static void free_storage(aff_tile *tile) {
    aff_tile_drop_block(tile);
    free(tile->storage);
    tile->storage = NULL;
    tile->capacity = 0;
    tile->afflates = (aff_afflates){0};
    tile->added = NULL;
    tile->common = 0;
    tile->is_unlinked = false;
    tile->links = (aff_linklist){0};
}

aff_status aff_tile_init(aff_tile *tile, const aff_grid *grid, const aff_layout *layout, int field_count,
                         uint64_t index, aff_error *error) {
    *tile = (aff_tile){.grid = grid, .layout = layout, .box = aff_grid_tile_box(grid, index)};
    tile->fields = calloc(AFF_MAX((size_t)field_count, 1), sizeof *tile->fields);
    if (!tile->fields)
        return aff_out_of_memory(error, "regions");
    tile->field_count = field_count;
    return AFF_OK;
}

void aff_field_values_free(aff_field_values *values) {
    free(values->now);
    free(values->next);
    free(values->list);
    *values = (aff_field_values){0};
}

void aff_tile_free(aff_tile *tile) {
    free(tile->storage);
    for (int field = 0; field < tile->field_count; field++)
        aff_field_values_free(&tile->fields[field]);
    free(tile->fields);
    for (int match = 0; tile->undecided && match < AFF_MOST_MATCHES; match++)
        aff_buffer_free(&tile->undecided[match]);
    free(tile->undecided);
    aff_tile_drop_block(tile);
    *tile = (aff_tile){0};
}

const uint32_t *aff_tile_counts(const aff_tile *tile) {
    static uint32_t none[AFF_MAX_TILE_REGIONS];
    return tile->storage ? tile->links.region_count : none;
}

aff_status aff_tile_fit(aff_tile *tile, uint64_t count, aff_error *error) {
    if (count > AFF_MAX_TILE_AFFLATES)
        return aff_fail(error, AFF_FAILED,
                        "%" PRIu64 " afflates have gathered in one tile, but at most %" PRIu32
                        " fit; lower run.tile_regions",
                        count, AFF_MAX_TILE_AFFLATES);
    if (count == 0) {
        free_storage(tile);
        return AFF_OK;
    }
    uint64_t spare = count / SPARE_SHARE + AFF_TILE_PADDING;
    if (count <= tile->capacity && tile->capacity <= count + MOST_SPARES * spare + AFF_TILE_PADDING)
        return AFF_OK;
    return set_capacity(tile, count + spare, find_common(tile), error);
}

aff_status aff_tile_refill(aff_tile *tile, uint32_t count, aff_error *error) {
    tile->count = 0;
    AFF_TRY(aff_tile_fit(tile, count, error));
    if (tile->common)
        AFF_TRY(set_capacity(tile, tile->capacity, 0, error));
    tile->count = count;
    tile->is_unlinked = true;
    return AFF_OK;
}

void aff_tile_foresee_move(const aff_tile *tile, aff_lookahead *ahead) {
    aff_lookahead_add(ahead, tile->afflates.id, tile->capacity * own_bytes(tile->layout, tile->common));
    if (aff_touches_most_lines(&tile->links, tile->count))
        aff_lookahead_add(ahead, tile->links.region_count,
                          aff_links_bytes(tile->links.regions, tile->capacity));
}
