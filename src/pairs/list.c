#include "pairs/list.h"

#include "core/aligned.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

enum { WORTH_ROWS = 8 };

/* A rough position is off by up to 64 units along each axis. */
#define ROUNDING 256.0F

typedef struct room {
    _Alignas(AFF_CACHE_LINE) aff_pair_block block; /* for a tile that keeps none */
    aff_buffer slots, records, positions, cursor, near_walls, origins, table;
} room;

struct aff_pair_list {
    const aff_model *model;
    aff_list_request request;
    bool sees_through_walls;
    int number, word_count, id_word, workers;
    aff_word words[AFF_MOST_WORDS];
    room rooms[];
};

static aff_status add_columns(aff_model *model, const char *name, int dimensions, int *first,
                              aff_error *error) {
    *first = model->layout.count;
    for (int axis = 0; axis < dimensions; axis++)
        AFF_TRY(aff_layout_add(&model->layout, name, AFF_U32, false, error));
    return AFF_OK;
}

/* Stages that want the same pairs in the same form share what a tile keeps. */
static aff_status join_plan(aff_model *model, int dimensions, const aff_list_request *request, int *number,
                            aff_error *error) {
    aff_pair_plan *plan = &model->pairs;
    const float range = request->range;
    const unsigned form =
        request->has_idle ? 0
                          : 1 + request->is_of_bonds + 2 * request->is_full + 4 * request->wants_long_rows;
    for (*number = 0; *number < plan->count; ++*number)
        if (form && plan->lists[*number].form == form && plan->lists[*number].range == range)
            return AFF_OK;
    if (plan->count == AFF_MOST_PAIR_LISTS)
        return aff_fail(error, AFF_FAILED, "a model may have %d neighbour lists", AFF_MOST_PAIR_LISTS);
    if (plan->count++ == 0) {
        AFF_TRY(add_columns(model, "(site)", dimensions, &plan->first_site, error));
        AFF_TRY(add_columns(model, "(anchor)", dimensions, &plan->first_anchor, error));
    }
    plan->lists[*number].range = range;
    plan->lists[*number].form = form;
    plan->range = fmaxf(plan->range, range);
    plan->searched = request->is_of_bonds ? plan->searched : fmaxf(plan->searched, range);
    model->halo_depth = AFF_MAX(model->halo_depth, (int)ceil((double)range + AFF_WIDEST_SKIN));
    return AFF_OK;
}

static aff_status see(aff_pair_list *list, int column, aff_buffer *uses, aff_error *error) {
    const int halves = aff_column_words(&list->model->layout, column);
    if (list->word_count + halves > AFF_MOST_WORDS)
        return aff_fail(error, AFF_FAILED, "a pair may read %d words of each afflate", AFF_MOST_WORDS);
    list->id_word = column == AFF_COLUMN_ID ? list->word_count : list->id_word;
    for (int half = 0; half < halves; half++)
        list->words[list->word_count++] = (aff_word){column, half};
    return aff_buffer_append(uses, &(aff_use){AFF_SEES_COLUMN, column}, sizeof(aff_use))
               ? AFF_OK
               : aff_out_of_memory(error, "neighbours");
}

aff_status aff_pair_list_make(aff_model *model, const aff_settings *settings, aff_list_request request,
                              aff_buffer *uses, aff_pair_list **list, aff_error *error) {
    const int workers = omp_get_max_threads(), dimensions = aff_space_dimensions(&settings->space);
    const size_t size = sizeof **list + (size_t)workers * sizeof(room);
    aff_pair_list *self = *list = aff_aligned_zeros(size);
    if (!self)
        return aff_out_of_memory(error, "neighbours");
    *self = (aff_pair_list){model, request, settings->are_walls_transparent || request.is_of_bonds,
                            .workers = workers};
    if (!request.is_for_chosen)
        AFF_TRY(join_plan(model, dimensions, &request, &self->number, error));
    for (int i = 0; i < dimensions + request.seen_count; i++)
        AFF_TRY(
            see(self, i < dimensions ? AFF_COLUMN_POSITION + i : request.seen[i - dimensions], uses, error));
    return AFF_OK;
}

void aff_pair_list_free(aff_pair_list *list) {
    for (int worker = 0; list && worker < list->workers; worker++) {
        room *own = &list->rooms[worker];
        aff_block_clear(&own->block);
        aff_buffer_free(&own->slots);
        aff_buffer_free(&own->records);
        aff_buffer_free(&own->positions);
        aff_buffer_free(&own->cursor);
        aff_buffer_free(&own->near_walls);
        aff_buffer_free(&own->origins);
        aff_buffer_free(&own->table);
    }
    free(list);
}

aff_buffer *aff_pair_list_cursor_memory(aff_pair_list *list, int worker) {
    return &list->rooms[worker].cursor;
}

double aff_expected_pairs(int dimensions, double density, double reach) {
    return density * M_PI * reach * reach * (dimensions == 3 ? 2 * reach / 3 : 0.5);
}

double aff_kept_bytes(double pairs) {
    const double rows = pairs / AFF_LONG_ROW + 0.5;
    return sizeof(uint16_t) * (pairs >= WORTH_ROWS ? rows * (AFF_LONG_ROW + 1) : 2 * pairs);
}

static bool find_block(aff_neighbourhood *self, room *own) {
    const aff_batch *batch = self->batch;
    const aff_listing *listing = batch->listing;
    const aff_model *model = self->list->model;
    aff_tile *tile = batch->tile;
    if (listing->skin == 0)
        aff_tile_drop_block(tile);
    else if (!tile->block && !(tile->block = calloc(1, sizeof *tile->block)))
        return false;
    self->block = tile->block ? tile->block : &own->block;
    if (tile->block && tile->block->listing == listing->number)
        return true;
    const float range = tile->block ? model->pairs.range : self->request->range;
    if (!aff_block_lay_out(self->block, batch, (double)range + listing->skin, model->path, &own->slots))
        return false;
    self->block->listing = listing->number;
    batch->wear->pairs += tile->count * aff_expected_pairs(tile->grid->dimensions, self->block->crowding,
                                                           model->pairs.searched);
    return true;
}

static void add_near_row(aff_pair_search *search, int y, int z, double reach) {
    const aff_pair_block *block = search->block;
    const double gap_y = AFF_MAX(abs(y) - 1, 0) * (double)search->stretch[1],
                 gap_z = AFF_MAX(abs(z) - 1, 0) * (double)search->stretch[2],
                 regions = aff_block_reach(reach) * (double)AFF_BLOCK_UNIT;
    const double rest = regions * regions - gap_y * gap_y - gap_z * gap_z;
    if (rest > 0)
        search->rows[search->row_count++] =
            (aff_near_row){(z * (int)block->length[1] + y) * (int)block->length[0], y, z,
                           (uint32_t)ceil(fmin(sqrt(rest) / search->stretch[0], reach))};
}

/* Where few need their pairs, it is cheaper to list all of theirs than half of everyone's. */
static const bool *find_readers(const aff_neighbourhood *self, bool *by_place) {
    const aff_list_request *request = self->request;
    const aff_tile *tile = self->batch->tile;
    if (!request->has_idle || (request->readers_change && self->is_kept))
        return NULL;
    size_t readers = 0;
    for (aff_slot slot = 0; slot < tile->count; slot++)
        readers += by_place[aff_block_places(self->block)[slot] / AFF_RECORD_WORDS] =
            request->readers[tile->afflates.population[slot]];
    return readers < tile->count / 2 ? by_place : NULL;
}

static bool prepare_search(aff_neighbourhood *self, room *own) {
    const aff_list_request *request = self->request;
    const aff_listing *listing = self->batch->listing;
    const aff_pair_block *block = self->block;
    const aff_grid *grid = self->batch->tile->grid;
    const int dimensions = grid->dimensions;
    const size_t stride = (size_t)block->count + AFF_TILE_PADDING;
    float *positions = aff_buffer_scratch(&own->positions, stride * (3 * sizeof *positions + sizeof(bool)));
    if (!positions)
        return false;
    float *const planes[3] = {positions, positions + stride, positions + 2 * stride};
    if (!request->is_of_bonds)
        aff_block_kernels_for(self->path)->unpack(self->records.words, block->count, grid, planes);

    const double reach = (double)request->range + listing->skin;
    const double pairs = request->is_of_bonds ? 1 : aff_expected_pairs(dimensions, block->crowding, reach);
    self->is_kept = listing->skin > 0 && block->count <= AFF_MOST_KEPT_PLACES && pairs <= AFF_MOST_KEPT_PAIRS;
    aff_pair_search *search = &self->search;
    search->block = block;
    search->records = self->records.words;
    memcpy((void *)search->positions, (const void *)planes, sizeof planes);
    search->is_wanted = find_readers(self, (bool *)(positions + 3 * stride));
    search->reach = (float)aff_block_reach(reach) +
                    ROUNDING * fmaxf(fmaxf(grid->stretch[0], grid->stretch[1]), grid->stretch[2]);
    search->stretch = grid->stretch;
    search->dimensions = dimensions;
    search->is_full = listing->is_full || request->is_full || search->is_wanted;
    search->row_length =
        request->wants_long_rows || pairs * (1 + search->is_full) >= WORTH_ROWS ? AFF_LONG_ROW : 1;
    search->row_count = 0;
    add_near_row(search, 0, 0, reach);
    const int depth = (int)ceil(reach), layers = dimensions == 3 ? depth : 0;
    for (int z = -layers; z <= layers; z++)
        for (int y = -depth; y <= depth; y++)
            if (y || z)
                add_near_row(search, y, z, reach);
    *self->pairs = (aff_kept_list){self->pairs->chunks, (uint64_t)(pairs * self->batch->tile->count),
                                   .row_length = search->row_length, .is_full = search->is_full};
    self->pairs->chunks.size = 0;
    return !request->is_of_bonds || aff_bond_search_open(&self->bonds, search, &own->table);
}

/* Sets the words as this tick has them. */
static void begin(aff_neighbourhood *self, aff_pair_list *list, const aff_batch *batch, aff_word *words) {
    const aff_grid *grid = batch->tile->grid;
    self->list = list;
    self->request = &list->request;
    self->path = list->model->path;
    self->batch = batch;
    self->records = (aff_records){.word_count = list->word_count, .id_word = list->id_word};
    self->origins = NULL;
    self->has_images = self->lacks_partner = false;
    memcpy(words, list->words, (size_t)list->word_count * sizeof *words);
    for (int axis = 0; axis < grid->dimensions; axis++) {
        if (!batch->listing->is_fresh)
            words[axis].column = list->model->pairs.first_site + axis;
        self->has_images |= grid->boundary[axis] == AFF_PERIODIC &&
                            grid->regions[axis] <= 2 * (uint32_t)ceilf(list->request.range);
    }
}

aff_status aff_neighbourhood_open(aff_neighbourhood *self, aff_pair_list *list, const aff_batch *batch,
                                  aff_error *error) {
    room *own = &list->rooms[batch->worker];
    aff_word words[AFF_MOST_WORDS];
    begin(self, list, batch, words);
    if (!find_block(self, own) ||
        !aff_block_fill(self->block, batch->tile, words, list->model->path, &own->records, &self->records) ||
        (list->request.wants_origins &&
         !(self->origins = aff_block_origins(self->block, batch->tile, &own->origins))) ||
        !aff_parting_open(&self->parting, list->sees_through_walls ? NULL : list->model->walls, batch->tile,
                          self->block, self->records.words, list->request.range, &own->near_walls))
        return aff_out_of_memory(error, "neighbours");
    self->bonds =
        (aff_bond_search){&list->model->bonds, batch->tile, self->records, .origins = self->origins};
    self->pairs = &self->block->lists[list->number];
    self->is_searched = batch->listing->is_fresh && self->pairs->listing != batch->listing->number;
    self->is_kept = true;
    return !self->is_searched || prepare_search(self, own) ? AFF_OK : aff_out_of_memory(error, "neighbours");
}

bool aff_neighbourhood_of_chosen(aff_neighbourhood *self, aff_pair_list *list, const aff_batch *batch,
                                 aff_pair_block *block, const aff_origin *origins,
                                 const aff_ghost_run *const *runs, aff_buffer *memory) {
    aff_word words[AFF_MOST_WORDS];
    begin(self, list, batch, words);
    self->block = block;
    self->origins = origins;
    return aff_block_fill_chosen(block, origins, runs, words, memory, &self->records);
}

static size_t region_of(const aff_pair_block *block, uint32_t number) {
    size_t region = 0;
    for (size_t left = (size_t)block->length[0] * block->length[1] * block->length[2]; left > 1;
         left -= left / 2)
        region += aff_block_starts(block)[region + left / 2] <= number ? left / 2 : 0;
    return region;
}

/* A half list does not say whose other an afflate is, so this takes all in the regions round it. */
bool aff_neighbourhood_row(const aff_neighbourhood *self, aff_slot slot, aff_buffer *memory,
                           aff_pair_chunk *row) {
    const aff_pair_block *block = self->block;
    const size_t stride = (size_t)block->count + AFF_CHUNK_SPARE;
    uint32_t *others = aff_buffer_scratch(memory, 2 * stride * sizeof *others);
    if (!others)
        return false;
    *row = (aff_pair_chunk){0, others, others + stride, NULL};
    const uint32_t place = aff_block_places(block)[slot];
    const ptrdiff_t depth = block->depth, layers = block->length[2] > 1 ? depth : 0;
    const uint32_t *own = aff_block_starts(block) + region_of(block, place / AFF_RECORD_WORDS);
    for (ptrdiff_t z = -layers; z <= layers; z++)
        for (ptrdiff_t y = -depth; y <= depth; y++) {
            const uint32_t *middle = own + (z * block->length[1] + y) * block->length[0];
            for (uint32_t other = AFF_RECORD_WORDS * middle[-depth];
                 other < AFF_RECORD_WORDS * middle[depth + 1]; other += AFF_RECORD_WORDS) {
                others[row->count] = other;
                row->count += self->request->is_of_bonds
                                  ? aff_bond_to(self->bonds.columns, self->batch->tile, slot,
                                                aff_record_id(self->records, other)) >= 0
                                  : other != place;
            }
        }
    while (row->count % AFF_LONG_ROW)
        others[row->count++] = AFF_RECORD_WORDS * block->count;
    for (size_t i = 0; i < row->count / AFF_LONG_ROW; i++)
        row->owners[i] = place;
    aff_chunk_pad(row, AFF_LONG_ROW, block);
    aff_parting_apply(&self->parting, self->batch->worker, row, AFF_LONG_ROW);
    return true;
}
