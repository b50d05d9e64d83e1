/* A tile travels as a packet of its afflates, and then its fixed and evolving fields. */
#include "domain/balance.h"

#include "domain/borders.h"
#include "domain/fields.h"
#include "domain/listing.h"
#include "domain/partition.h"

#include <stdlib.h>
#include <string.h>

/* A rank sends about this much in a round, so that moving needs little memory beyond the tiles themselves. */
enum { ROUND_BYTES = 8 << 20 };

/* The tiles as they were, while the domain already describes how they will be. */
typedef struct old_tiles {
    aff_tile *tiles;
    uint64_t first;
    size_t count, next;
} old_tiles;

static size_t travelling_bytes(const aff_domain *domain, int field) {
    const aff_region_field *row = &domain->model->fields[field];
    return aff_field_is_kept(row) && domain->fields[field].valid ? aff_field_bytes(row, &domain->grid) : 0;
}

/* A multiple of 8, so that the next packet is aligned. */
static size_t travelling_size(const aff_domain *domain, uint64_t count) {
    size_t size = sizeof(aff_packet) + count * domain->layout.record_size;
    for (int field = 0; field < domain->model->field_count; field++)
        size += travelling_bytes(domain, field);
    return (size + 7) / 8 * 8;
}

static aff_status pack_tile(const aff_domain *domain, const aff_tile *tile, uint64_t index,
                            aff_exchange *exchange, aff_error *error) {
    aff_parcel *parcel = aff_exchange_parcel(exchange, aff_domain_owner(domain, index));
    aff_packet *packet =
        parcel ? aff_buffer_extend(&parcel->out, travelling_size(domain, tile->count)) : NULL;
    if (!packet)
        return aff_out_of_memory(error, "moving tiles");
    *packet = (aff_packet){.tile = index, .count = tile->count};
    char *record = (char *)(packet + 1);
    for (aff_slot slot = 0; slot < tile->count; slot++, record += domain->layout.record_size)
        aff_tile_read(tile, slot, record);
    for (int field = 0; field < tile->field_count; field++)
        if (travelling_bytes(domain, field))
            record = mempcpy(record, tile->fields[field].now, travelling_bytes(domain, field));
    return AFF_OK;
}

static aff_status unpack_tile(const aff_domain *domain, const aff_packet *packet, aff_error *error) {
    aff_tile *tile = aff_domain_own_tile(domain, packet->tile);
    AFF_TRY(
        aff_tile_init(tile, &domain->grid, &domain->layout, domain->model->field_count, packet->tile, error));
    AFF_TRY(aff_tile_fit(tile, packet->count, error));
    AFF_TRY(aff_tile_append(tile, packet + 1, packet->count, error));
    const char *values = (const char *)(packet + 1) + packet->count * domain->layout.record_size;
    for (int field = 0; field < tile->field_count; field++) {
        size_t bytes = travelling_bytes(domain, field);
        if (!bytes)
            continue;
        AFF_TRY(
            aff_field_hold(&domain->model->fields[field], &domain->grid, &tile->fields[field].now, error));
        memcpy(tile->fields[field].now, values, bytes);
        values += bytes;
    }
    return AFF_OK;
}

static aff_status pack_round(const aff_domain *domain, old_tiles *old, aff_exchange *exchange,
                             aff_error *error) {
    for (size_t bytes = 0; old->next < old->count && bytes < ROUND_BYTES; old->next++) {
        aff_tile *tile = &old->tiles[old->next];
        uint64_t index = old->first + old->next;
        if (aff_domain_owner(domain, index) == domain->ranks->rank) {
            *aff_domain_own_tile(domain, index) = *tile;
            *tile = (aff_tile){0};
            continue;
        }
        AFF_TRY(pack_tile(domain, tile, index, exchange, error));
        bytes += travelling_size(domain, tile->count);
        aff_tile_free(tile);
    }
    return AFF_OK;
}

static aff_status unpack_round(const aff_domain *domain, const aff_exchange *exchange, aff_error *error) {
    for (size_t i = 0; i < exchange->count; i++) {
        const aff_buffer *message = &exchange->parcels[i].in;
        for (size_t offset = 0; offset < message->size;) {
            const aff_packet *packet = (const aff_packet *)(message->bytes + offset);
            AFF_TRY(unpack_tile(domain, packet, error));
            offset += travelling_size(domain, packet->count);
        }
    }
    return AFF_OK;
}

static aff_status move_tiles(aff_domain *domain, old_tiles *old, aff_error *error) {
    aff_status status = AFF_OK;
    while (status == AFF_OK && aff_ranks_max(domain->ranks, old->count - old->next) > 0) {
        aff_exchange exchange = {0};
        status =
            aff_exchange_deliver(domain->ranks, &exchange, pack_round(domain, old, &exchange, error), error);
        if (status == AFF_OK)
            status = aff_ranks_agree(domain->ranks, unpack_round(domain, &exchange, error), error);
        aff_exchange_free(&exchange);
    }
    return status;
}

aff_status aff_domain_deal(aff_domain *domain, const uint64_t *first_tile, aff_error *error) {
    const aff_ranks *ranks = domain->ranks;
    AFF_TRY(aff_domain_settle(domain, error));
    size_t count = first_tile[ranks->rank + 1] - first_tile[ranks->rank];
    aff_tile *tiles = calloc(count + 1, sizeof *tiles);
    aff_status status =
        aff_ranks_agree(ranks, tiles ? AFF_OK : aff_out_of_memory(error, "moving tiles"), error);
    if (status != AFF_OK) {
        free(tiles);
        return status;
    }
    aff_fields_forget(domain);
    old_tiles old = {domain->tiles, domain->first_tile[ranks->rank], domain->tile_count, 0};
    domain->tiles = tiles;
    domain->tile_count = count;
    memcpy(domain->first_tile, first_tile, ((size_t)ranks->size + 1) * sizeof *first_tile);
    status = move_tiles(domain, &old, error);
    for (size_t i = 0; i < old.count; i++)
        aff_tile_free(&old.tiles[i]);
    free(old.tiles);
    return aff_borders_build(domain, status, error);
}

aff_status aff_domain_balance(aff_domain *domain, aff_error *error) {
    const aff_ranks *ranks = domain->ranks;
    if (ranks->size == 1)
        return AFF_OK;
    uint64_t *first_tile = malloc(((size_t)ranks->size + 1) * sizeof *first_tile);
    aff_status status =
        aff_ranks_agree(ranks, first_tile ? AFF_OK : aff_out_of_memory(error, "balancing"), error);
    if (status == AFF_OK && aff_partition_improve(domain, first_tile))
        status = aff_domain_deal(domain, first_tile, error);
    free(first_tile);
    return status;
}
