#include "riders/routes.h"

#include <stdlib.h>

/* Every rank holds the tables. This is room for 10,000 destinations and a million forks. */
static const double most_bytes = 2147483648.0;

static void set_bit(uint64_t *words, uint32_t index, uint64_t value) {
    words[index / 64] |= value << (index % 64);
}

static void fill_row(const aff_routes *routes, aff_search *search, uint32_t destination) {
    const aff_network *network = search->map->network;
    uint64_t *choices = routes->words + routes->row_of[destination] * routes->row_words;
    uint64_t *origins = choices + routes->choice_words, *backward = origins + routes->origin_words;
    aff_search_run(search, network->destination_sections[destination]);
    for (uint32_t fork = 0; fork < network->fork_count; fork++)
        set_bit(choices, fork, search->choices[fork]);
    for (uint32_t origin = 0; origin < routes->destination_count; origin++) {
        uint32_t way = aff_search_first_way(search, network->destination_sections[origin]);
        if (way != AFF_NO_INDEX && origin != destination) {
            set_bit(origins, origin, 1);
            set_bit(backward, origin, way & 1);
        }
    }
}

static aff_status fill_own_rows(const aff_routes *routes, const aff_fork_map *map, const aff_ranks *ranks,
                                int threads, aff_error *error) {
    bool failed = false;
#pragma omp parallel num_threads(threads) reduction(| : failed)
    {
        aff_search search;
        failed = aff_search_init(&search, map, NULL) != AFF_OK;
#pragma omp for schedule(dynamic)
        for (uint32_t destination = 0; destination < routes->destination_count; destination++) {
            uint32_t row = routes->row_of[destination];
            if (!failed && row != AFF_NO_INDEX && row % (uint32_t)ranks->size == (uint32_t)ranks->rank)
                fill_row(routes, &search, destination);
        }
        aff_search_free(&search);
    }
    return failed ? aff_out_of_memory(error, "routing") : AFF_OK;
}

static uint64_t count_bits(const uint64_t *words, size_t count) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits += (uint64_t)__builtin_popcountll(words[i]);
    return bits;
}

static void list_onward(const aff_routes *routes) {
    for (uint32_t to = 0; to < routes->destination_count; to++) {
        const uint64_t *origins = aff_routes_row(routes, to) + routes->choice_words;
        for (uint32_t from = 0; from < routes->destination_count; from++)
            set_bit(routes->onward + from * routes->origin_words, to, aff_bit_at(origins, from));
    }
    for (uint32_t from = 0; from < routes->destination_count; from++)
        routes->pairs_before[from + 1] =
            routes->pairs_before[from] +
            count_bits(routes->onward + from * routes->origin_words, routes->origin_words);
}

static bool has_every_row(const aff_routes *routes) {
    return routes->row_count == routes->destination_count;
}

size_t aff_routes_bytes(const aff_routes *routes) {
    size_t onward_words = has_every_row(routes) ? routes->origin_words + 1 : 0;
    return routes->row_count * (routes->row_words + onward_words) * sizeof(uint64_t) +
           routes->destination_count * sizeof *routes->row_of;
}

static aff_routes shape_for(const aff_network *network, uint32_t rows) {
    aff_routes routes = {.destination_count = network->destination_count,
                         .row_count = rows,
                         .choice_words = (network->fork_count + 63) / 64,
                         .origin_words = (network->destination_count + 63) / 64};
    routes.row_words = routes.choice_words + 2 * routes.origin_words;
    return routes;
}

double aff_routes_foreseen_bytes(const aff_network *network, uint32_t rows) {
    aff_routes routes = shape_for(network, rows);
    double bytes = (double)aff_routes_bytes(&routes);
    return bytes > most_bytes ? 0 : bytes;
}

static aff_status allocate(aff_routes *routes, const aff_network *network, const bool *is_wanted,
                           aff_error *error) {
    size_t destinations = network->destination_count;
    *routes = shape_for(network, 0);
    routes->row_of = calloc(destinations + 1, sizeof(uint32_t));
    if (!routes->row_of)
        return aff_out_of_memory(error, "the routing tables");
    for (size_t i = 0; i < destinations; i++)
        routes->row_of[i] = is_wanted[i] ? routes->row_count++ : AFF_NO_INDEX;
    if ((double)aff_routes_bytes(routes) > most_bytes)
        return aff_fail(
            error, AFF_BAD_INPUT,
            "routing tables for %u destinations and %u MOTORIZED nodes would take %.1f GiB, but the "
            "limit is 2; riders with a named 'to' that leave on arrival need only that one's table",
            routes->row_count, network->fork_count, (double)aff_routes_bytes(routes) / 0x1p30);
    routes->words = calloc(routes->row_count * routes->row_words + 1, sizeof(uint64_t));
    if (has_every_row(routes)) {
        routes->onward = calloc(destinations * routes->origin_words + 1, sizeof(uint64_t));
        routes->pairs_before = calloc(destinations + 1, sizeof(uint64_t));
    }
    if (!routes->words || (has_every_row(routes) && (!routes->onward || !routes->pairs_before)))
        return aff_out_of_memory(error, "the routing tables");
    return AFF_OK;
}

aff_status aff_routes_build(aff_routes *routes, const aff_fork_map *map, const bool *is_wanted,
                            const aff_ranks *ranks, int threads, aff_error *error) {
    aff_status status = allocate(routes, map->network, is_wanted, error);
    if (status == AFF_OK)
        status = fill_own_rows(routes, map, ranks, threads, error);
    AFF_TRY(aff_ranks_agree(ranks, status, error));
    /* Each row is zero on all ranks but the one that filled it. */
    aff_ranks_sum(ranks, routes->words, routes->row_count * routes->row_words);
    if (routes->onward)
        list_onward(routes);
    return AFF_OK;
}

void aff_routes_free(aff_routes *routes) {
    free(routes->row_of);
    free(routes->words);
    free(routes->onward);
    free(routes->pairs_before);
}

/* The index of the set bit that has `earlier` set bits before it. */
static uint32_t select_bit(const uint64_t *words, uint64_t earlier) {
    uint32_t at = 0;
    for (uint64_t bits; earlier >= (bits = count_bits(&words[at], 1)); at++)
        earlier -= bits;
    uint64_t word = words[at];
    for (; earlier; earlier--)
        word &= word - 1;
    return 64 * at + (uint32_t)__builtin_ctzll(word);
}

static uint32_t origin_of_pair(const aff_routes *routes, uint64_t pair) {
    uint32_t origin = 0;
    for (uint32_t count = routes->destination_count; count > 1; count -= count / 2)
        origin += routes->pairs_before[origin + count / 2] <= pair ? count / 2 : 0;
    return origin;
}

bool aff_routes_pick(const aff_routes *routes, uint64_t random, uint32_t *from, uint32_t *to) {
    if (*to != AFF_NO_INDEX) {
        const uint64_t *origins = aff_routes_row(routes, *to) + routes->choice_words;
        if (*from != AFF_NO_INDEX)
            return aff_bit_at(origins, *from);
        uint64_t count = count_bits(origins, routes->origin_words);
        if (count)
            *from = select_bit(origins, aff_pick_below(count, random));
        return count > 0;
    }
    bool is_any = *from == AFF_NO_INDEX;
    uint64_t first = routes->pairs_before[is_any ? 0 : *from];
    uint64_t count = routes->pairs_before[is_any ? routes->destination_count : *from + 1] - first;
    if (!count)
        return false;
    uint64_t pair = first + aff_pick_below(count, random);
    if (is_any)
        *from = origin_of_pair(routes, pair);
    *to = select_bit(routes->onward + *from * routes->origin_words, pair - routes->pairs_before[*from]);
    return true;
}
