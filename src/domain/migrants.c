#include "domain/migrants.h"

#include "domain/awake.h"
#include "domain/borders.h"
#include "domain/workers.h"

#include <stdlib.h>
#include <string.h>

static size_t packet_size(const aff_domain *domain, uint64_t count) {
    return sizeof(aff_packet) + count * domain->layout.record_size;
}

static void post_to(const aff_domain *domain, aff_tile *tile, aff_packet *packet) {
    aff_tile_post(tile, packet);
    aff_wake(domain, tile);
}

void aff_migrants_hand_on(const aff_domain *domain, const aff_tile *tile,
                          aff_packet *const packets[AFF_DIRECTIONS]) {
    for (int direction = 0; direction < AFF_DIRECTIONS; direction++)
        if (packets[direction])
            post_to(domain, aff_borders_adjacent(domain, tile, direction), packets[direction]);
}

bool aff_migrants_post_each(const aff_domain *domain, const char *records, size_t count, aff_arena *arena) {
    const aff_grid *grid = &domain->grid;
    for (; count > 0; count--, records += domain->layout.record_size) {
        aff_packet *packet = aff_arena_take(arena, packet_size(domain, 1));
        if (!packet)
            return false;
        packet->count = 1;
        const aff_afflate *afflate = memcpy(packet + 1, records, domain->layout.record_size);
        uint32_t origin[3];
        for (int axis = 0; axis < 3; axis++)
            origin[axis] = afflate->position[axis] >> grid->fraction_bits[axis] >>
                           grid->tile_bits[axis] << grid->tile_bits[axis];
        post_to(domain, *aff_directory_place(&domain->borders->directory, origin[0], origin[1], origin[2]),
                packet);
    }
    return true;
}

void aff_migrants_post(const aff_domain *domain, aff_buffer *message) {
    for (size_t offset = 0; offset < message->size;) {
        aff_packet *packet = (aff_packet *)(message->bytes + offset);
        post_to(domain, aff_domain_own_tile(domain, packet->tile), packet);
        offset += packet_size(domain, packet->count);
    }
}

static bool pack_ghost(const aff_domain *domain, aff_post post, aff_ghost_tile *ghost) {
    aff_buffer *message = &aff_exchange_parcel(&domain->borders->posts[post], ghost->owner)->out;
    while (ghost->tile.arrivals) {
        aff_packet *packet = ghost->tile.arrivals;
        ghost->tile.arrivals = packet->next;
        packet->tile = ghost->need.tile;
        if (!aff_buffer_append(message, packet, packet_size(domain, packet->count)))
            return false;
    }
    return true;
}

aff_status aff_migrants_send(const aff_domain *domain, aff_post post, aff_status status, aff_error *error) {
    aff_borders *borders = domain->borders;
    for (size_t i = 0; i < borders->ghost_count && status == AFF_OK; i++)
        if (!pack_ghost(domain, post, &borders->ghosts[i]))
            status = aff_out_of_memory(error, "migrants");
    aff_exchange_start(domain->ranks, &borders->posts[post]);
    return status;
}

aff_status aff_migrants_receive(const aff_domain *domain, aff_post post, aff_status status,
                                aff_error *error) {
    aff_exchange *exchange = &domain->borders->posts[post];
    aff_status received = aff_exchange_finish(domain->ranks, exchange, status == AFF_OK ? error : NULL);
    AFF_TRY(status);
    AFF_TRY(received);
    for (size_t i = 0; i < exchange->count; i++)
        aff_migrants_post(domain, &exchange->parcels[i].in);
    return AFF_OK;
}

/* A tile that some of the records are bound for, in a hash table. */
typedef struct destination {
    uint64_t key; /* its coordinates, with the top bit set */
    uint64_t count, index;
    char *next_record;
} destination;

typedef struct address_book {
    destination *entries;
    size_t mask;
} address_book;

static destination *look_up(const aff_grid *grid, address_book book, const aff_afflate *afflate) {
    uint32_t region[3];
    uint64_t key = UINT64_C(1) << 63;
    for (int axis = 0; axis < 3; axis++) {
        region[axis] = afflate->position[axis] >> grid->fraction_bits[axis];
        key |= (uint64_t)(region[axis] >> grid->tile_bits[axis]) << 16 * axis;
    }
    size_t place = aff_mix(key) & book.mask;
    while (book.entries[place].key && book.entries[place].key != key)
        place = (place + 1) & book.mask;
    destination *entry = &book.entries[place];
    if (!entry->key)
        *entry = (destination){.key = key, .index = aff_grid_tile_index(grid, region)};
    return entry;
}

/* Makes every packet before pointing into any, since a message moves as it grows. */
static bool make_packets(const aff_domain *domain, address_book book, aff_exchange *exchange) {
    for (destination *entry = book.entries; entry <= book.entries + book.mask; entry++) {
        if (!entry->key)
            continue;
        aff_parcel *parcel = aff_exchange_parcel(exchange, aff_domain_owner(domain, entry->index));
        aff_packet *packet =
            parcel ? aff_buffer_extend(&parcel->out, packet_size(domain, entry->count)) : NULL;
        if (!packet)
            return false;
        *packet = (aff_packet){.tile = entry->index, .count = entry->count};
        entry->count = (uint64_t)((char *)(packet + 1) - parcel->out.bytes);
    }
    for (destination *entry = book.entries; entry <= book.entries + book.mask; entry++)
        if (entry->key)
            entry->next_record =
                aff_exchange_parcel(exchange, aff_domain_owner(domain, entry->index))->out.bytes +
                entry->count;
    return true;
}

aff_status aff_migrants_address(const aff_domain *domain, const void *records, size_t count,
                                aff_exchange *exchange, aff_error *error) {
    if (count == 0)
        return AFF_OK;
    size_t places = 2;
    while (places < 2 * AFF_MIN(count, domain->grid.tile_count))
        places *= 2;
    const address_book book = {calloc(places, sizeof(destination)), places - 1};
    destination **bound_for = (destination **)malloc(count * sizeof(destination *));
    const size_t size = domain->layout.record_size;
    bool has_room = book.entries && bound_for;
    for (size_t i = 0; has_room && i < count; i++) {
        bound_for[i] = look_up(&domain->grid, book, (const aff_afflate *)((const char *)records + i * size));
        bound_for[i]->count++;
    }
    has_room = has_room && make_packets(domain, book, exchange);
    for (size_t i = 0; has_room && i < count; i++) {
        memcpy(bound_for[i]->next_record, (const char *)records + i * size, size);
        bound_for[i]->next_record += size;
    }
    free(book.entries);
    free((void *)bound_for);
    return has_room ? AFF_OK : aff_out_of_memory(error, "new afflates");
}

typedef struct admission {
    const aff_domain *domain;
    double growth;
} admission;

static aff_status admit_tile(void *context, size_t index, aff_worker *worker, aff_error *error) {
    (void)worker;
    const admission *admit = context;
    aff_tile *tile = &admit->domain->tiles[index];
    return aff_tile_admit(tile, tile->count == 0 && admit->domain->may_come_sorted ? 1 : admit->growth, NULL,
                          error);
}

aff_status aff_domain_insert(aff_domain *domain, const void *records, size_t count, aff_status status,
                             aff_error *error) {
    aff_exchange exchange = {0};
    if (status == AFF_OK)
        status = aff_migrants_address(domain, records, count, &exchange, error);
    status = aff_exchange_deliver(domain->ranks, &exchange, status, error);
    if (status == AFF_OK) {
        uint64_t inserted = count;
        aff_ranks_sum(domain->ranks, &inserted, 1);
        domain->expected -= AFF_MIN(domain->expected, inserted);
        double growth = 1 + (double)domain->expected / (double)(aff_domain_count(domain) + inserted + 1);
        for (size_t i = 0; i < exchange.count; i++)
            aff_migrants_post(domain, &exchange.parcels[i].in);
        /* Tiles double until enough have come to foretell their final sizes, which leaves few holes in the
         * heap. */
        admission admit = {domain, growth <= 8 ? growth : 2};
        status = aff_workers_run(domain, AFF_AWAKE_TILES, admit_tile, &admit, status, error);
        status = aff_ranks_agree(domain->ranks, status, error);
    }
    aff_exchange_free(&exchange);
    return status;
}
