/* Visiting a tile's pairs, and keeping them for later ticks. A kept chunk is its count, and then 16 bits for
 * the number of each other's place and of each owner's. */
#include "pairs/list.h"

#include <omp.h>

enum { PARTS_A_WORKER = 8, FEWEST_AFFLATES = 16, FEWEST_PAIRS = 32768 };

static const aff_list_kernels *kernels_of(const aff_neighbourhood *self) {
    /* The tests' search of all afflates is their scalar twin. */
    static const aff_list_kernels *const kernels[AFF_PATHS] =
        AFF_BY_PATH(aff_list_kernels_portable, aff_list_kernels);
    return kernels[self->path];
}

static size_t kept_size(const aff_neighbourhood *self, size_t count) {
    return sizeof(uint32_t) + (count + count / self->pairs->row_length) * sizeof(uint16_t);
}

/* With no memory for it, the next tick searches again. */
static void keep_chunk(aff_neighbourhood *self, const aff_pair_chunk *chunk) {
    aff_buffer *chunks = &self->pairs->chunks;
    const size_t size = kept_size(self, chunk->count), spare = AFF_TILE_PADDING * sizeof(uint16_t);
    uint32_t *header = self->is_kept ? aff_buffer_extend(chunks, size + spare) : NULL;
    self->is_kept = header;
    if (!header)
        return;
    chunks->size -= spare;
    *header = (uint32_t)chunk->count;
    uint16_t *numbers = (uint16_t *)(header + 1);
    kernels_of(self)->narrow(chunk->others, chunk->count, numbers);
    kernels_of(self)->narrow(chunk->owners, chunk->count / self->pairs->row_length, numbers + chunk->count);
}

static bool list_next(aff_pair_cursor *cursor) {
    aff_neighbourhood *self = cursor->neighbourhood;
    aff_pair_chunk *chunk = &cursor->chunk;
    chunk->ranks = NULL;
    if (self->is_searched) {
        if (!self->request->is_of_bonds)
            kernels_of(self)->search(&self->search, &cursor->search, chunk);
        else if (!aff_bonds_list(&self->bonds, &self->search, &cursor->search, chunk))
            __atomic_store_n(&self->lacks_partner, true, __ATOMIC_RELAXED);
        if (chunk->count > 0 && self->batch->listing->skin > 0)
#pragma omp critical(aff_pair_list)
            keep_chunk(self, chunk);
        return chunk->count > 0;
    }
    if (cursor->next >= cursor->end)
        return false;
    const uint32_t *header = (const uint32_t *)(self->pairs->chunks.bytes + cursor->next);
    const uint16_t *numbers = (const uint16_t *)(header + 1);
    chunk->count = *header;
    /* A vector that reads past the end finds a place, and no stale word. */
    memset(chunk->others + chunk->count, 0, AFF_TILE_PADDING * sizeof *chunk->others);
    kernels_of(self)->widen(numbers, chunk->count, chunk->others);
    kernels_of(self)->widen(numbers + chunk->count, chunk->count / self->pairs->row_length, chunk->owners);
    cursor->next += kept_size(self, chunk->count);
    return true;
}

bool aff_pair_cursor_next(aff_pair_cursor *cursor) {
    const aff_neighbourhood *self = cursor->neighbourhood;
    if (!list_next(cursor))
        return false;
    aff_parting_apply(&self->parting, cursor->worker, &cursor->chunk, self->pairs->row_length);
    return true;
}

/* A part has the chunks that start within its share of the bytes, or else its share of the places. */
static bool open_cursor(aff_pair_cursor *cursor, uint64_t part, uint64_t parts) {
    const aff_neighbourhood *self = cursor->neighbourhood;
    const aff_pair_block *block = self->block;
    const size_t length = (size_t)block->count + AFF_CHUNK_ENTRIES + AFF_CHUNK_SPARE;
    uint32_t *words = aff_buffer_scratch(aff_pair_list_cursor_memory(self->list, cursor->worker),
                                         6 * (length + AFF_TILE_PADDING) * sizeof *words);
    if (!words)
        return false;
    const size_t stride = (length / AFF_TILE_PADDING + 1) * AFF_TILE_PADDING;
    cursor->chunk = (aff_pair_chunk){0, words, words + stride, NULL};
    const uint32_t count = self->request->is_of_bonds ? self->batch->tile->count : block->count;
    cursor->search = (aff_search_cursor){(uint32_t)(count * part / parts),
                                         (uint32_t)(count * (part + 1) / parts), .row = 0};
    for (size_t plane = 0; plane < AFF_COUNT_OF(cursor->search.candidates); plane++)
        cursor->search.candidates[plane] = (float *)words + (2 + plane) * stride;
    if (self->is_searched)
        return true;
    const aff_buffer *chunks = &self->pairs->chunks;
    cursor->end = chunks->size * (part + 1) / parts;
    while (cursor->next < chunks->size * part / parts)
        cursor->next += kept_size(self, *(const uint32_t *)(chunks->bytes + cursor->next));
    return true;
}

static bool visit_part(aff_neighbourhood *self, uint64_t part, uint64_t parts, int worker,
                       aff_pair_work *work, void *context) {
    aff_pair_cursor cursor = {self, worker, .next = 0};
    const bool has_room = open_cursor(&cursor, part, parts) && work(context, &cursor);
    if (self->is_searched)
#pragma omp critical(aff_pair_list)
        self->pairs->most_partners = AFF_MAX(self->pairs->most_partners, cursor.search.most_partners);
    return has_room;
}

/* A part must be worth far more than handing it over, which costs a look at each place. */
static uint64_t count_parts(const aff_neighbourhood *self) {
    const aff_batch *batch = self->batch;
    const uint64_t worth = self->pairs->entries / (FEWEST_PAIRS + 2 * (uint64_t)self->block->count);
    return batch->helpers ? AFF_MIN(AFF_MIN(worth, batch->tile->count / FEWEST_AFFLATES),
                                    PARTS_A_WORKER * ((uint64_t)batch->helpers + 1))
                          : 1;
}

aff_status aff_neighbourhood_visit(aff_neighbourhood *self, aff_pair_work *work, void *context,
                                   aff_error *error) {
    const uint64_t parts = count_parts(self);
    bool has_room = true;
    if (parts < 2) {
        has_room = visit_part(self, 0, 1, self->batch->worker, work, context);
    } else {
        /* Workers with no tile left wait at the end of their parallel region, where they take tasks. */
#pragma omp taskloop grainsize(1) shared(has_room)
        for (uint64_t part = 0; part < parts; part++)
            if (!visit_part(self, part, parts, omp_get_thread_num(), work, context))
                __atomic_store_n(&has_room, false, __ATOMIC_RELAXED);
    }
    self->batch->wear->is_broken |= self->batch->listing->skin > 0 && !self->is_kept;
    if (!self->is_kept)
        aff_buffer_free(&self->pairs->chunks);
    self->pairs->listing = self->is_kept ? self->batch->listing->number : 0;
    return has_room ? AFF_OK : aff_out_of_memory(error, "neighbours");
}
