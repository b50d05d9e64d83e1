#include "domain/hand_over.h"

#include "domain/awake.h"
#include "domain/balance.h"
#include "domain/create.h"
#include "domain/listing.h"
#include "tile/halo.h"

static bool can_share(const aff_domain *old, const aff_domain *made) {
    return old->grid.tile_regions == made->grid.tile_regions &&
           aff_tile_can_lend(&old->layout, &made->layout);
}

static const void *column_in(const void *context, const aff_column *column) {
    const aff_tile *tile = context;
    const int source = column->is_state ? aff_layout_find(tile->layout, column->name) : -1;
    return source >= 0 ? aff_tile_column(tile, source) : NULL;
}

static aff_status copy_afflates(const aff_tile *from, aff_tile *to, aff_error *error) {
    if (from->count == 0)
        return AFF_OK;
    AFF_TRY(aff_tile_fit(to, (uint64_t)to->count + from->count, error));
    return aff_tile_append_columns(to, column_in, from, from->count, error);
}

/* A field that a kernel or a series of frames starts from nothing is made again. */
static int source_of(const aff_domain *old, const aff_region_field *row) {
    if (!aff_field_is_kept(row) || (row->kind == AFF_FIXED && row->start) || row->frames > 0)
        return -1;
    const int source = aff_model_find_field(old->model, row->name);
    return source >= 0 && old->fields[source].valid ? source : -1;
}

static void copy_regions(const aff_tile *from, const float *values, const aff_tile *to, float *copy,
                         size_t components) {
    const aff_box *box = &from->box;
    for (uint32_t z = box->origin[2]; z < box->origin[2] + box->extent[2]; z++)
        for (uint32_t y = box->origin[1]; y < box->origin[1] + box->extent[1]; y++)
            memcpy(copy + components * aff_grid_local_region(to->grid, box->origin[0], y, z),
                   values + components * aff_grid_local_region(from->grid, box->origin[0], y, z),
                   components * box->extent[0] * sizeof *values);
}

static aff_tile *tile_round(const aff_domain *made, const aff_tile *tile) {
    return aff_domain_own_tile(made, aff_grid_tile_index(&made->grid, tile->box.origin));
}

static aff_status fill(const aff_domain *old, aff_domain *made, aff_error *error) {
    const bool shares = can_share(old, made);
    for (size_t i = 0; i < old->tile_count; i++)
        if (shares)
            aff_tile_lend(&old->tiles[i], &made->tiles[i]);
        else
            AFF_TRY(copy_afflates(&old->tiles[i], tile_round(made, &old->tiles[i]), error));
    for (int field = 0; field < made->model->field_count; field++) {
        const aff_region_field *row = &made->model->fields[field];
        const int source = source_of(old, row);
        if (source < 0)
            continue;
        made->fields[field].valid = AFF_OWN_REGIONS;
        for (const aff_tile *from = old->tiles; from < old->tiles + old->tile_count; from++) {
            aff_tile *to = tile_round(made, from);
            AFF_TRY(aff_field_hold(row, &made->grid, &to->fields[field].now, error));
            copy_regions(from, from->fields[source].now, to, to->fields[field].now, (size_t)row->components);
        }
    }
    return aff_awake_reset(made) ? AFF_OK : aff_out_of_memory(error, "tiles");
}

/* A deeper halo may need larger tiles. The old ones are first dealt so that no new one spans two ranks. */
static aff_status deal_for(aff_domain *old, const aff_grid *grid, uint64_t *first_tile, aff_error *error) {
    const int size = old->ranks->size;
    uint64_t *aligned = first_tile + size + 1;
    for (int rank = 0; rank <= size; rank++) {
        const uint64_t first = old->first_tile[rank];
        const bool is_end = first == old->grid.tile_count;
        first_tile[rank] = is_end ? grid->tile_count
                                  : aff_grid_tile_index(grid, aff_grid_tile_box(&old->grid, first).origin);
        aligned[rank] =
            is_end ? first
                   : aff_grid_tile_index(&old->grid, aff_grid_tile_box(grid, first_tile[rank]).origin);
    }
    return grid->tile_regions == old->grid.tile_regions ? AFF_OK : aff_domain_deal(old, aligned, error);
}

aff_status aff_hand_over_begin(aff_domain *old, const aff_model *model, aff_domain **made, aff_error *error) {
    AFF_TRY(aff_domain_settle(old, error));
    aff_grid grid = old->grid;
    aff_space space;
    memcpy(space.regions, grid.regions, sizeof space.regions);
    memcpy(space.boundary, grid.boundary, sizeof space.boundary);
    memcpy(space.size, grid.size, sizeof space.size);
    while (!aff_halo_fits(&grid, model->halo_depth))
        grid = aff_grid_make(&space, 2 * grid.tile_regions);
    uint64_t *first_tile = calloc(2 * ((size_t)old->ranks->size + 1), sizeof *first_tile);
    aff_status status =
        aff_ranks_agree(old->ranks, first_tile ? AFF_OK : aff_out_of_memory(error, "tiles"), error);
    if (status == AFF_OK)
        status = deal_for(old, &grid, first_tile, error);
    if (status == AFF_OK)
        status = aff_domain_create_dealt(old->ranks, &grid, model, first_tile, made, error);
    free(first_tile);
    AFF_TRY(status);
    (*made)->life.tuner = old->life.tuner;
    return aff_ranks_agree(old->ranks, fill(old, *made, error), error);
}

void aff_hand_over_end(aff_domain *old, aff_domain *made, bool keeps_new) {
    if (!made || !can_share(old, made))
        return;
    for (size_t i = 0; i < old->tile_count; i++)
        (keeps_new ? old : made)->tiles[i].storage = NULL;
}
