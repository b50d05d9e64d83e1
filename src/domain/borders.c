#include "domain/borders.h"

#include "domain/awake.h"

#include <stdlib.h>

void aff_borders_halo(const aff_domain *domain, const aff_tile *tile, aff_halo *halo) {
    aff_halo_measure(halo, tile, domain->model->halo_depth);
    const aff_halo_axis *axes = halo->axes;
    const aff_tile **found = halo->tiles;
    for (int z = 0; z < axes[2].tile_count; z++)
        for (int y = 0; y < axes[1].tile_count; y++)
            for (int x = 0; x < axes[0].tile_count; x++)
                *found++ = *aff_directory_place(&domain->borders->directory, axes[0].tile_origin[x],
                                                axes[1].tile_origin[y], axes[2].tile_origin[z]);
}

aff_tile *aff_borders_adjacent(const aff_domain *domain, const aff_tile *tile, int direction) {
    const aff_grid *grid = &domain->grid;
    uint32_t origin[3];
    for (int axis = 0; axis < 3; axis++, direction /= 3) {
        const int64_t steps[3] = {-1, 0, tile->box.extent[axis]};
        const uint32_t region = aff_grid_fold(grid, axis, tile->box.origin[axis] + steps[direction % 3]);
        origin[axis] = region >> grid->tile_bits[axis] << grid->tile_bits[axis];
    }
    return *aff_directory_place(&domain->borders->directory, origin[0], origin[1], origin[2]);
}

void aff_borders_destroy(aff_borders *borders) {
    if (!borders)
        return;
    for (size_t i = 0; i < borders->ghost_count; i++)
        aff_tile_free(&borders->ghosts[i].tile);
    free(borders->ghosts);
    free(borders->is_border);
    aff_directory_free(&borders->directory);
    aff_exchange_free(&borders->needs);
    aff_buffer_free(&borders->shown);
    for (int post = 0; post < AFF_POSTS; post++)
        aff_exchange_free(&borders->posts[post]);
    free(borders);
}

static aff_need need_of(const aff_grid *grid, const aff_halo *halo, int which) {
    aff_need need = {.low = {UINT8_MAX, UINT8_MAX, UINT8_MAX}};
    uint32_t origin[3];
    for (int axis = 0; axis < 3; which /= halo->axes[axis++].tile_count) {
        const aff_halo_axis *along = &halo->axes[axis];
        int tile = which % along->tile_count;
        origin[axis] = along->tile_origin[tile];
        for (int place = 0; place < along->length; place++)
            if (along->tile[place] == tile) {
                need.low[axis] = AFF_MIN(need.low[axis], along->offset[place]);
                need.high[axis] = AFF_MAX(need.high[axis], along->offset[place]);
            }
    }
    need.tile = aff_grid_tile_index(grid, origin);
    return need;
}

/* While there are no ghosts, finds the border tiles and lists what they need of other ranks' tiles. */
static bool survey(const aff_domain *domain, aff_buffer *needs) {
    for (size_t i = 0; domain->ranks->size > 1 && i < domain->tile_count; i++) {
        aff_halo halo;
        aff_borders_halo(domain, &domain->tiles[i], &halo);
        for (int which = 0; which < aff_halo_tile_count(&halo); which++) {
            if (halo.tiles[which])
                continue;
            domain->borders->is_border[i] = true;
            const aff_need need = need_of(&domain->grid, &halo, which);
            if (!aff_buffer_append(needs, &need, sizeof need))
                return false;
        }
    }
    return true;
}

static int compare_needs(const void *a, const void *b) {
    uint64_t first = ((const aff_need *)a)->tile;
    uint64_t second = ((const aff_need *)b)->tile;
    return (first > second) - (first < second);
}

/* Leaves one need for each tile, the box round all of its needs, and returns their number. */
static size_t merge_needs(aff_need *needs, size_t count) {
    if (count == 0)
        return 0;
    qsort(needs, count, sizeof *needs, compare_needs);
    aff_need *merged = needs;
    for (size_t i = 1; i < count; i++) {
        if (needs[i].tile != merged->tile)
            *++merged = needs[i];
        for (int axis = 0; axis < 3; axis++) {
            merged->low[axis] = AFF_MIN(merged->low[axis], needs[i].low[axis]);
            merged->high[axis] = AFF_MAX(merged->high[axis], needs[i].high[axis]);
        }
    }
    return (size_t)(merged - needs) + 1;
}

static bool make_ghosts(const aff_domain *domain, const aff_need *needs, size_t count) {
    aff_borders *borders = domain->borders;
    borders->ghosts = calloc(count + 1, sizeof *borders->ghosts);
    if (!borders->ghosts)
        return false;
    borders->ghost_count = count;
    for (size_t i = 0; i < count; i++) {
        aff_ghost_tile *ghost = &borders->ghosts[i];
        *ghost = (aff_ghost_tile){needs[i], aff_domain_owner(domain, needs[i].tile), {0}};
        if (aff_tile_init(&ghost->tile, &domain->grid, &domain->layout, domain->model->field_count,
                          needs[i].tile, NULL) != AFF_OK)
            return false;
        aff_parcel *parcel = aff_exchange_parcel(&borders->needs, ghost->owner);
        if (!parcel || !aff_buffer_append(&parcel->out, &needs[i], sizeof needs[i]))
            return false;
        for (int post = 0; post < AFF_POSTS; post++)
            if (!aff_exchange_parcel(&borders->posts[post], ghost->owner))
                return false;
    }
    return true;
}

static bool fill_directory(const aff_domain *domain) {
    aff_borders *borders = domain->borders;
    if (!aff_directory_reset(&borders->directory, domain->tile_count + borders->ghost_count))
        return false;
    for (size_t i = 0; i < domain->tile_count; i++)
        aff_directory_add(&borders->directory, &domain->tiles[i]);
    for (size_t i = 0; i < borders->ghost_count; i++)
        aff_directory_add(&borders->directory, &borders->ghosts[i].tile);
    return true;
}

static bool build(aff_domain *domain) {
    aff_borders *borders = domain->borders = calloc(1, sizeof *domain->borders);
    if (!borders || !(borders->is_border = calloc(domain->tile_count + 1, sizeof(bool))))
        return false;
    aff_buffer needs = {0};
    bool is_built = aff_awake_reset(domain) && fill_directory(domain) && survey(domain, &needs) &&
                    make_ghosts(domain, (aff_need *)needs.bytes,
                                merge_needs((aff_need *)needs.bytes, needs.size / sizeof(aff_need))) &&
                    (borders->ghost_count == 0 || fill_directory(domain));
    aff_buffer_free(&needs);
    return is_built;
}

aff_status aff_borders_build(aff_domain *domain, aff_status status, aff_error *error) {
    aff_borders_destroy(domain->borders);
    domain->borders = NULL;
    if (status == AFF_OK && !build(domain))
        status = aff_out_of_memory(error, "the borders between tiles");
    AFF_TRY(aff_ranks_agree(domain->ranks, status, error));
    /* One tile is in another's halo exactly when the other is in its own, so every peer expects this. */
    aff_exchange_start(domain->ranks, &domain->borders->needs);
    return aff_ranks_agree(domain->ranks, aff_exchange_finish(domain->ranks, &domain->borders->needs, error),
                           error);
}
