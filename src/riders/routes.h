/*
 * The routing tables that a run keeps. Each destination that riders may head for has a row: one bit a fork
 * for the slot to take, and two bits an origin for whether it has a route and which way that sets out.
 */
#ifndef AFF_RIDERS_ROUTES_H
#define AFF_RIDERS_ROUTES_H

#include "graph/search.h"
#include "ranks/ranks.h"

typedef struct aff_routes {
    uint32_t destination_count, row_count;
    uint32_t *row_of; /* by destination; AFF_NO_INDEX if it has none */
    uint64_t *words;  /* a row is its choices, its origins, and the origins that set out backward */
    size_t choice_words, origin_words, row_words;
    /* Only when every destination has a row: */
    uint64_t *onward;       /* by origin, a bit for each destination that it has a route to */
    uint64_t *pairs_before; /* by origin, and one more: the number of such bits in earlier origins */
} aff_routes;

/**
 * Collective. The ranks and `threads` workers share the searches. `is_wanted` is by destination. Free the
 * routes afterwards, on failure too.
 */
aff_status aff_routes_build(aff_routes *routes, const aff_fork_map *map, const bool *is_wanted,
                            const aff_ranks *ranks, int threads, aff_error *error);
void aff_routes_free(aff_routes *routes);

size_t aff_routes_bytes(const aff_routes *routes);

/** The bytes of tables with `rows` rows, or 0 if aff_routes_build would refuse them. */
double aff_routes_foreseen_bytes(const aff_network *network, uint32_t rows);

/**
 * Picks evenly, by 64 random bits, among the pairs of different destinations that have a route. An end that
 * is not AFF_NO_INDEX on entry is kept. False if there is no such pair.
 */
bool aff_routes_pick(const aff_routes *routes, uint64_t random, uint32_t *from, uint32_t *to);

/** Evenly from 0 to count - 1, by 64 random bits. */
static inline uint64_t aff_pick_below(uint64_t count, uint64_t random) {
    return (uint64_t)((unsigned __int128)random * count >> 64);
}

static inline uint32_t aff_bit_at(const uint64_t *words, uint32_t index) {
    return words[index / 64] >> (index % 64) & 1;
}

static inline const uint64_t *aff_routes_row(const aff_routes *routes, uint32_t destination) {
    return routes->words + routes->row_of[destination] * routes->row_words;
}

/** False from a destination to itself. Otherwise `to` must have a row. */
static inline bool aff_routes_lead(const aff_routes *routes, uint32_t from, uint32_t to) {
    return from != to && aff_bit_at(aff_routes_row(routes, to) + routes->choice_words, from);
}

/** The slot to take, less 1. */
static inline uint32_t aff_routes_choice(const aff_routes *routes, uint32_t destination, uint32_t fork) {
    return aff_bit_at(aff_routes_row(routes, destination), fork);
}

static inline uint32_t aff_routes_starts_backward(const aff_routes *routes, uint32_t from, uint32_t to) {
    return aff_bit_at(aff_routes_row(routes, to) + routes->choice_words + routes->origin_words, from);
}

#endif
