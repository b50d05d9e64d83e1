/*
 * Zones: the destinations that share an afflate.zone. A *place* is an end of a trip in a demand table: a
 * destination's index, or a zone's, counted on from the last destination in byte order of the zones' names.
 */
#ifndef AFF_RIDERS_ZONES_H
#define AFF_RIDERS_ZONES_H

#include "riders/routes.h"

typedef struct aff_zones {
    uint32_t destination_count, place_count;
    uint32_t *members;      /* destinations, place after place */
    uint32_t *first_member; /* by place, and one more */
} aff_zones;

typedef struct aff_members {
    const uint32_t *destinations;
    uint32_t count;
} aff_members;

/** The graph is sorted. Free the zones afterwards, on failure too. */
aff_status aff_zones_read(aff_zones *zones, const aff_graph *graph, aff_error *error);
void aff_zones_free(aff_zones *zones);

/** The place of the zone with this name, or AFF_NO_INDEX. */
uint32_t aff_zones_find(const aff_zones *zones, const aff_graph *graph, aff_string name);

static inline aff_members aff_zones_members(const aff_zones *zones, uint32_t place) {
    return (aff_members){zones->members + zones->first_member[place],
                         zones->first_member[place + 1] - zones->first_member[place]};
}

/** Whether some destination of one place has a route to another of the second. */
bool aff_zones_have_route(const aff_zones *zones, const aff_routes *routes, uint32_t from, uint32_t to);

/** Replaces two such places by destinations, picked evenly among those pairs by 64 random bits. */
void aff_zones_pick(const aff_zones *zones, const aff_routes *routes, uint64_t random, uint32_t *from,
                    uint32_t *to);

#endif
