#include "graph/router.h"

#include "graph/names.h"

#include <stdlib.h>

static aff_status prepare(aff_router *router, aff_graph *graph, aff_error *error) {
    router->graph = graph;
    AFF_TRY(aff_geometry_read(&router->geometry, graph, NULL, error));
    AFF_TRY(aff_network_build(&router->network, graph, error));
    AFF_TRY(aff_fork_map_build(&router->map, &router->network, router->geometry.durations, error));
    return aff_search_init(&router->search, &router->map, error);
}

aff_status aff_router_create(aff_graph *graph, aff_router **router, aff_error *error) {
    *router = calloc(1, sizeof **router);
    aff_status status = *router ? prepare(*router, graph, error) : aff_out_of_memory(error, "routing");
    if (status != AFF_OK) {
        aff_router_destroy(*router);
        *router = NULL;
    }
    return status;
}

void aff_router_destroy(aff_router *router) {
    if (!router)
        return;
    aff_geometry_free(&router->geometry);
    aff_network_free(&router->network);
    aff_fork_map_free(&router->map);
    aff_search_free(&router->search);
    aff_buffer_free(&router->legs);
    free(router);
}

/* Returns the way after `way`, and notes in its leg the setting of a fork between them. */
static uint32_t go_on(const aff_router *router, uint32_t way, aff_route_leg *leg) {
    uint32_t next = router->network.next[way];
    if (!(next & AFF_FORK))
        return next;
    uint32_t fork = next ^ AFF_FORK, choice = router->search.choices[fork];
    const aff_graph_node *node = aff_node_at(router->graph, router->network.fork_nodes[fork]);
    leg->setting = (aff_graph_port){node->entity.id, (int)choice + 1};
    return aff_network_follow(&router->network, way, choice);
}

static aff_status list_legs(aff_router *router, uint32_t way, aff_route *route, aff_error *error) {
    aff_route made = {0};
    router->legs.size = 0;
    for (bool is_last = false; !is_last; made.leg_count++) {
        uint32_t section = way / 2;
        aff_route_leg *leg = aff_buffer_extend(&router->legs, sizeof *leg);
        if (!leg)
            return aff_out_of_memory(error, "the route");
        *leg = (aff_route_leg){.section = aff_section_at(router->graph, section)->entity.id,
                               .backward = way & 1};
        is_last = section == router->search.target;
        int halves = (made.leg_count > 0) + !is_last;
        made.length += router->geometry.lengths[section] / 2 * halves;
        made.unmeasured += !router->geometry.is_measured[section];
        if (!is_last)
            way = go_on(router, way, leg);
    }
    made.legs = (const aff_route_leg *)router->legs.bytes;
    *route = made;
    return AFF_OK;
}

aff_status aff_router_find(aff_router *router, aff_string from_section, aff_string to_address,
                           aff_route *route, aff_error *error) {
    *route = (aff_route){0};
    aff_entity *origin, *destination;
    AFF_TRY(aff_graph_require(router->graph, AFF_GRAPH_SECTION, from_section, &origin, error));
    AFF_TRY(aff_graph_find_destination(router->graph, to_address, &destination, error));
    aff_search_run(&router->search, router->network.destination_sections[destination->index]);
    uint32_t way = aff_search_first_way(&router->search, origin->index);
    if (way != AFF_NO_INDEX)
        return list_legs(router, way, route, error);
    aff_graph_error(error, AFF_FAILED, "no route from section %q to %q", from_section, to_address);
    return AFF_FAILED;
}
