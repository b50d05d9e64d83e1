/*
 * All travel ends in a component that no move leaves, and can then reach only the destinations in it. So the
 * network is navigable if each such component has them all, and any other is a trap.
 */
#include "graph/components.h"
#include "graph/faults.h"
#include "graph/geometry.h"

#include <stdlib.h>

typedef struct component_facts {
    uint32_t first_absent; /* the first destination that is not in it */
    uint32_t sections;
    bool has_exit, is_listed;
} component_facts;

static void tally(component_facts *parts, const aff_network *network, const aff_components *components) {
    for (size_t i = 0; i < components->move_count; i++)
        parts[components->moves[i][0]].has_exit = true;
    for (uint32_t way = 0; way < network->way_count; way++)
        parts[components->of_way[way]].sections +=
            !(way & 1) || components->of_way[way] != components->of_way[way - 1];
    for (uint32_t i = 0; i < network->destination_count; i++)
        for (uint32_t side = 0; side < 2; side++) {
            component_facts *part = &parts[components->of_way[2 * network->destination_sections[i] + side]];
            part->first_absent += part->first_absent == i;
        }
}

/* A centroid's destination is a siding inside its junction. A journey is meant to end there, and the next to
 * leave it. */
static void turn_at_centroids(aff_network *network, const aff_graph *graph) {
    for (uint32_t i = 0; i < network->destination_count; i++) {
        const aff_graph_section *section = aff_section_at(graph, network->destination_sections[i]);
        const uint32_t way = 2 * network->destination_sections[i];
        if (aff_section_is_inner(section) && section->track == AFF_TRACK_BIDIR &&
            network->next[way] == AFF_NO_INDEX)
            network->next[way] = way + 1;
    }
}

static void list_traps(const aff_graph *graph, component_facts *parts, const aff_components *components,
                       aff_faults *faults) {
    for (size_t i = 0; i < aff_graph_count(graph, AFF_GRAPH_SECTION); i++) {
        const aff_graph_section *section = aff_section_at(graph, i);
        bool is_named = false; /* the two ways round a two-way ring are one trap */
        for (size_t side = 0; side < 2 && aff_track_allows(section->track, side); side++) {
            component_facts *part = &parts[components->of_way[2 * i + side]];
            if (part->has_exit || part->is_listed ||
                part->first_absent == aff_graph_count(graph, AFF_GRAPH_DESTINATION))
                continue;
            part->is_listed = true;
            if (is_named)
                continue;
            is_named = true;
            aff_string absent = aff_destination_at(graph, part->first_absent)->entity.id;
            aff_graph_fault fault = {AFF_GRAPH_NAVIGABLE, AFF_GRAPH_SECTION, section->entity.id, AFF_NO_SLOT,
                                     NULL};
            const char *way = side ? "backward" : "forward";
            if (part->sections == 1)
                aff_faults_add(faults, fault, "travel %s ends on it, with no route to %q", way, absent);
            else
                aff_faults_add(faults, fault,
                               "travel %s never leaves a circuit of %z sections, with no route to %q", way,
                               (size_t)part->sections, absent);
        }
    }
}

aff_status aff_graph_check_navigable(aff_graph *graph, aff_fault_visitor *visit, void *context,
                                     bool *navigable, aff_error *error) {
    aff_faults faults = {.visit = visit, .context = context};
    aff_network network;
    aff_components components = {0};
    component_facts *parts = NULL;
    const bool is_built = aff_network_build(&network, graph, error) == AFF_OK;
    if (is_built)
        turn_at_centroids(&network, graph);
    if (is_built && aff_components_find(&components, &network))
        parts = calloc((size_t)components.count + 1, sizeof *parts);
    if (parts) {
        tally(parts, &network, &components);
        list_traps(graph, parts, &components, &faults);
    }
    bool is_done = parts && !faults.out_of_memory;
    *navigable = !faults.failed[AFF_GRAPH_NAVIGABLE];
    free(parts);
    aff_components_free(&components);
    aff_network_free(&network);
    return is_done ? AFF_OK : aff_out_of_memory(error, "finding the traps");
}
