#include "riders/zones.h"

#include "core/random.h"
#include "graph/json_cursor.h"

#include <stdlib.h>

/* Guesses at a pair that has a route, before all the pairs are counted. */
enum { MOST_GUESSES = 32 };

static aff_string zone_of(const aff_graph *graph, uint32_t destination) {
    const aff_entity *entity = &aff_destination_at(graph, destination)->entity;
    return aff_json_string(json_object_get(entity->metadata, "afflate.zone"));
}

static int by_zone(const void *first, const void *second, void *graph) {
    const uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    const int order = aff_string_compare(zone_of(graph, a), zone_of(graph, b));
    return order ? order : (a > b) - (a < b);
}

aff_status aff_zones_read(aff_zones *zones, const aff_graph *graph, aff_error *error) {
    const uint32_t count = (uint32_t)aff_graph_count(graph, AFF_GRAPH_DESTINATION);
    *zones = (aff_zones){.destination_count = count,
                         .members = calloc(2 * (size_t)count + 1, sizeof(uint32_t)),
                         .first_member = calloc(2 * (size_t)count + 1, sizeof(uint32_t))};
    uint32_t *members = zones->members, end = count;
    if (!members || !zones->first_member)
        return aff_out_of_memory(error, "the zones");
    for (uint32_t i = 0; i < count; i++) {
        members[i] = i;
        if (zone_of(graph, i).size)
            members[end++] = i;
    }
    qsort_r(members + count, end - count, sizeof *members, by_zone, (void *)graph);
    for (uint32_t i = 0; i < end; i++)
        if (i <= count || aff_string_compare(zone_of(graph, members[i]), zone_of(graph, members[i - 1])) != 0)
            zones->first_member[zones->place_count++] = i;
    zones->first_member[zones->place_count] = end;
    return AFF_OK;
}

void aff_zones_free(aff_zones *zones) {
    free(zones->members);
    free(zones->first_member);
    *zones = (aff_zones){0};
}

uint32_t aff_zones_find(const aff_zones *zones, const aff_graph *graph, aff_string name) {
    for (uint32_t low = zones->destination_count, high = zones->place_count; low < high;) {
        const uint32_t middle = (low + high) / 2;
        const int order =
            aff_string_compare(zone_of(graph, *aff_zones_members(zones, middle).destinations), name);
        if (order == 0)
            return middle;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return AFF_NO_INDEX;
}

/* Counts the pairs that have a route, up to `most`, and leaves the last one counted in `pair`. */
static uint64_t count_pairs(const aff_routes *routes, aff_members origins, aff_members goals, uint64_t most,
                            uint32_t pair[2]) {
    uint64_t count = 0;
    for (uint32_t goal = 0; goal < goals.count && count < most; goal++)
        for (uint32_t origin = 0; origin < origins.count && count < most; origin++)
            if (aff_routes_lead(routes, origins.destinations[origin], goals.destinations[goal])) {
                pair[0] = origins.destinations[origin];
                pair[1] = goals.destinations[goal];
                count++;
            }
    return count;
}

bool aff_zones_have_route(const aff_zones *zones, const aff_routes *routes, uint32_t from, uint32_t to) {
    return count_pairs(routes, aff_zones_members(zones, from), aff_zones_members(zones, to), 1,
                       (uint32_t[2]){0});
}

static bool guess_pair(const aff_routes *routes, aff_members origins, aff_members goals, uint64_t random,
                       uint32_t pair[2]) {
    for (uint32_t guess = 0; guess < MOST_GUESSES; guess++) {
        const aff_draw draw = aff_random(random, guess, 0, AFF_STREAM_RIDER);
        pair[0] = origins.destinations[aff_pick_below(origins.count, (uint64_t)draw.word[0] << 32)];
        pair[1] = goals.destinations[aff_pick_below(goals.count, (uint64_t)draw.word[1] << 32)];
        if (aff_routes_lead(routes, pair[0], pair[1]))
            return true;
    }
    return false;
}

void aff_zones_pick(const aff_zones *zones, const aff_routes *routes, uint64_t random, uint32_t *from,
                    uint32_t *to) {
    const aff_members origins = aff_zones_members(zones, *from), goals = aff_zones_members(zones, *to);
    uint32_t pair[2] = {*origins.destinations, *goals.destinations};
    if (origins.count + goals.count > 2 && !guess_pair(routes, origins, goals, random, pair)) {
        const uint64_t count = count_pairs(routes, origins, goals, UINT64_MAX, pair);
        count_pairs(routes, origins, goals, 1 + aff_pick_below(count, random), pair);
    }
    *from = pair[0];
    *to = pair[1];
}
