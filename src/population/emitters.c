/*
 * Emitters. An afflate depends on its id alone, so each rank makes a share of a tick's and sends them to
 * their owners. When there are too few to be worth messages, each rank makes all and keeps its own.
 */
#include "population/emitters.h"

#include "domain/migrants.h"
#include "population/emitted.h"
#include "population/free_places.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 1 << 16, WORTH_THREADS = 2048, WORTH_MESSAGES = 256 };

struct aff_emitters {
    size_t count;
    aff_maker makers[];
};

aff_status aff_emitters_create(const aff_settings *settings, aff_emitters **emitters, aff_error *error) {
    aff_emitters *made = malloc(sizeof *made + settings->population_count * sizeof(aff_maker));
    *emitters = made;
    if (!made)
        return aff_out_of_memory(error, "the emitters");
    made->count = 0;
    for (size_t i = 0; i < settings->population_count; i++)
        if (settings->populations[i].rate > 0)
            made->makers[made->count++] = aff_maker_make(settings, i);
    return AFF_OK;
}

void aff_emitters_destroy(aff_emitters *emitters) {
    free(emitters);
}

static bool is_on_this_rank(const aff_domain *domain, const aff_afflate *afflate) {
    uint32_t region[3];
    for (int axis = 0; axis < 3; axis++)
        region[axis] = afflate->position[axis] >> domain->grid.fraction_bits[axis];
    uint64_t tile = aff_grid_tile_index(&domain->grid, region);
    const uint64_t *first = &domain->first_tile[domain->ranks->rank];
    return tile >= first[0] && tile < first[1];
}

static void keep_own(const aff_domain *domain, aff_buffer *records) {
    const size_t size = domain->layout.record_size;
    size_t kept = 0;
    for (size_t at = 0; at < records->size; at += size)
        if (is_on_this_rank(domain, (const aff_afflate *)(records->bytes + at))) {
            memmove(records->bytes + kept, records->bytes + at, size);
            kept += size;
        }
    records->size = kept;
}

static aff_status make_batch(const aff_maker *maker, const aff_domain *domain, aff_births births,
                             aff_id first_id, aff_buffer *records, aff_error *error) {
    const size_t size = domain->layout.record_size, count = births.count;
    births.records = aff_buffer_extend(records, count * size);
    if (!births.records)
        return aff_out_of_memory(error, "emitted afflates");
#pragma omp parallel for num_threads(domain->threads) if (count >= WORTH_THREADS)
    for (size_t i = 0; i < count; i++) {
        aff_afflate *record = memset(births.records + i * size, 0, size);
        double point[3];
        aff_free_place(domain->model->walls, omp_get_thread_num(), maker, first_id + i, record, point);
        aff_maker_complete(maker, point, record);
    }
    aff_model_create(domain->model, &births);
    return AFF_OK;
}

static uint64_t emitted_on(const aff_maker *maker, uint64_t tick) {
    return aff_emitted_by(maker->population, maker->settings->units.dt, tick) -
           aff_emitted_by(maker->population, maker->settings->units.dt, tick - 1);
}

/* Appends the tick's afflates with the ids from `from` up to `end`. Its first has `next_id`. */
static aff_status make(const aff_emitters *emitters, const aff_domain *domain, aff_births births,
                       aff_id next_id, aff_id from, aff_id end, aff_buffer *records, aff_error *error) {
    for (const aff_maker *maker = emitters->makers; maker < emitters->makers + emitters->count; maker++) {
        next_id += emitted_on(maker, births.tick);
        for (; from < AFF_MIN(next_id, end); from += births.count) {
            births.count = AFF_MIN(AFF_MIN(next_id, end) - from, BATCH);
            AFF_TRY(make_batch(maker, domain, births, from, records, error));
        }
    }
    return AFF_OK;
}

aff_status aff_emitters_emit(const aff_emitters *emitters, const aff_domain *domain, aff_counters *counters,
                             aff_exchange *packets, aff_fault *fault, aff_status status, aff_error *error) {
    const aff_ranks *ranks = domain->ranks;
    uint64_t emitted = 0;
    for (size_t i = 0; i < emitters->count; i++)
        emitted += emitted_on(&emitters->makers[i], counters->tick);
    if (emitted == 0)
        return status;
    const aff_id first = counters->next_id;
    counters->next_id += emitted;
    counters->emitted += emitted;
    const bool is_shared = ranks->size > 1 && emitted >= WORTH_MESSAGES;
    const aff_id from = first + (is_shared ? aff_even_share(emitted, ranks->rank, ranks->size) : 0);
    const aff_id end = first + (is_shared ? aff_even_share(emitted, ranks->rank + 1, ranks->size) : emitted);
    const aff_births births = {
        .layout = &domain->layout, .grid = &domain->grid, .tick = counters->tick, .fault = fault};
    aff_buffer records = {0};
    if (status == AFF_OK)
        status = make(emitters, domain, births, first, from, end, &records, error);
    if (status == AFF_OK && !is_shared && ranks->size > 1)
        keep_own(domain, &records);
    if (status == AFF_OK)
        status = aff_migrants_address(domain, records.bytes, records.size / domain->layout.record_size,
                                      packets, error);
    aff_buffer_free(&records);
    if (is_shared)
        status = aff_exchange_deliver(domain->ranks, packets, status, error);
    for (size_t i = 0; status == AFF_OK && i < packets->count; i++)
        aff_migrants_post(domain, is_shared ? &packets->parcels[i].in : &packets->parcels[i].out);
    return status;
}
