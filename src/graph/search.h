/*
 * Shortest routes from everywhere to one destination. Travel has no choice between forks, so the track from
 * each branch to the next fork is made one edge, and Dijkstra's algorithm runs backward over forks alone.
 * A section's length here is its duration, so the shortest route is the fastest.
 * Of equal routes, a fork takes slot 1 and a two-way origin goes forward.
 */
#ifndef AFF_GRAPH_SEARCH_H
#define AFF_GRAPH_SEARCH_H

#include "graph/network.h"

/** From the start of a way, with no choice on the road, to a fork. */
typedef struct aff_stretch {
    double length;
    uint32_t index;
} aff_stretch;

/** Read-only once built, so that many searches can share it. */
typedef struct aff_fork_map {
    const aff_network *network;
    const double *lengths;  /* by section */
    aff_stretch *ahead;     /* by way; its index is the fork, or AFF_NO_INDEX if none lies ahead */
    aff_stretch *feeders;   /* the branches that lead to each fork; their index is the branch */
    uint32_t *first_feeder; /* by fork, and one more */
} aff_fork_map;

typedef struct aff_search {
    const aff_fork_map *map;
    uint32_t target;   /* a section */
    double *distances; /* by fork: from the node to the target's middle, or infinity */
    uint8_t *choices;  /* by fork: the slot to take, less 1 */
    bool *is_settled;
    double *direct;  /* by way: from its start to the target's middle if no fork is between, or infinity */
    uint32_t *found; /* the ways that have such a distance */
    uint32_t found_count;
    aff_stretch *heap;
    uint32_t heap_size;
} aff_search;

/** Both keep their arguments. Free them afterwards, on failure too. */
aff_status aff_fork_map_build(aff_fork_map *map, const aff_network *network, const double *lengths,
                              aff_error *error);
aff_status aff_search_init(aff_search *search, const aff_fork_map *map, aff_error *error);

void aff_fork_map_free(aff_fork_map *map);
void aff_search_free(aff_search *search);

void aff_search_run(aff_search *search, uint32_t target_section);

/** The better way to set out on from a section, or AFF_NO_INDEX if neither leads to the target. */
uint32_t aff_search_first_way(const aff_search *search, uint32_t section);

#endif
