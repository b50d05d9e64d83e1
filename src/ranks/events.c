#include "ranks/events.h"

#include "core/aligned.h"
#include "ranks/exchange.h"

#include <stdlib.h>

/* In bytes: what rank 0 takes from all ranks at a time, unless each would then give less than the second. */
enum { PIECE = 1 << 20, LEAST_SHARE = 1 << 14 };

typedef struct worker_list {
    _Alignas(AFF_CACHE_LINE) aff_buffer list;
    bool is_short_of_memory;
} worker_list;

struct aff_events {
    size_t size;
    int worker_count;
    worker_list workers[];
};

aff_events *aff_events_make(int workers, size_t size) {
    const size_t bytes = sizeof(aff_events) + (size_t)workers * sizeof(worker_list);
    aff_events *events = aff_aligned_zeros(bytes);
    if (events) {
        events->size = size;
        events->worker_count = workers;
    }
    return events;
}

void aff_events_free(aff_events *events) {
    for (int worker = 0; events && worker < events->worker_count; worker++)
        aff_buffer_free(&events->workers[worker].list);
    free(events);
}

void *aff_events_add(aff_events *events, int worker) {
    worker_list *own = &events->workers[worker];
    void *event = aff_buffer_extend(&own->list, events->size);
    own->is_short_of_memory |= !event;
    return event;
}

void aff_events_lose(aff_events *events) {
    events->workers->is_short_of_memory = true;
}

void aff_events_clear(aff_events *events) {
    for (int worker = 0; worker < events->worker_count; worker++)
        events->workers[worker].list.size = 0;
}

static uint64_t id_of(const void *event) {
    return *(const uint64_t *)event;
}

static int by_id(const void *a, const void *b) {
    return (id_of(a) > id_of(b)) - (id_of(a) < id_of(b));
}

static void sort(aff_buffer *list, size_t size) {
    if (list->size > 0)
        qsort(list->bytes, list->size / size, size, by_id);
}

/* Into the first worker's list. */
static bool join_workers(aff_events *events) {
    bool has_room = !events->workers->is_short_of_memory;
    for (worker_list *own = events->workers + 1; own < events->workers + events->worker_count; own++)
        has_room &= !own->is_short_of_memory &&
                    aff_buffer_append(&events->workers->list, own->list.bytes, own->list.size);
    return has_room;
}

typedef struct gathering {
    aff_ranks *ranks;
    size_t size;
    aff_event_sink *sink;
    void *context;
    aff_buffer piece;
} gathering;

/* Collective. */
static aff_status hand_over(gathering *self, const aff_buffer *own, size_t start, size_t end,
                            aff_error *error) {
    self->piece.size = 0;
    const bool has_room = end == start || aff_buffer_append(&self->piece, own->bytes + start, end - start);
    AFF_TRY(aff_exchange_gather(self->ranks, &self->piece,
                                has_room ? AFF_OK : aff_out_of_memory(error, "a log"), error));
    if (self->ranks->size > 1)
        sort(&self->piece, self->size);
    const size_t count = self->piece.size / self->size;
    return aff_ranks_agree(
        self->ranks, count ? self->sink(self->context, self->piece.bytes, count, error) : AFF_OK, error);
}

aff_status aff_events_gather(aff_events *events, aff_ranks *ranks, aff_event_sink *sink, void *context,
                             aff_error *error) {
    const bool has_room = join_workers(events);
    aff_buffer *own = &events->workers->list;
    if (!aff_ranks_max(ranks, !has_room || own->size > 0))
        return AFF_OK;
    aff_status status = aff_all_have_room(ranks, has_room, "a log", error);
    const size_t size = events->size, share = AFF_MAX(PIECE / (size_t)ranks->size, LEAST_SHARE) / size * size;
    gathering self = {ranks, size, sink, context, {0}};
    sort(own, size);
    /* A piece ends at the lowest id at which any rank has given its share. */
    size_t end = 0;
    for (uint64_t last = 0; status == AFF_OK && last != UINT64_MAX;) {
        const size_t start = end;
        last =
            aff_ranks_min(ranks, start + share < own->size ? id_of(own->bytes + start + share) : UINT64_MAX);
        while (end < own->size && id_of(own->bytes + end) <= last)
            end += size;
        status = hand_over(&self, own, start, end, error);
    }
    aff_buffer_free(&self.piece);
    aff_events_clear(events);
    return status;
}
