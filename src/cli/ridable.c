#include "cli/ridable.h"

#include "graph/routable.h"
#include "riders/track_check.h"
#include "store/graph_tables.h"

static const aff_graph_fault of_the_graph = {.test = AFF_GRAPH_RIDERS, .slot = AFF_NO_SLOT};

static aff_status check_storage(aff_graph *graph, const aff_geometry *geometry, aff_faults *faults,
                                aff_error *error) {
    aff_graph_tables tables = {0};
    aff_status status = aff_graph_tables_fill(&tables, graph, geometry, error);
    aff_graph_tables_free(&tables);
    if (status != AFF_BAD_INPUT)
        return status;
    aff_faults_add(faults, of_the_graph, "%s", aff_error_message(error));
    aff_error_clear(error);
    return AFF_OK;
}

aff_status aff_check_ridable(aff_graph *graph, aff_faults *faults, aff_error *error) {
    AFF_SCOPED(aff_geometry_free) aff_geometry geometry = {0};
    AFF_SCOPED(aff_network_free) aff_network network = {0};
    aff_faults listed_already = {0};
    AFF_TRY(aff_geometry_read(&geometry, graph, &listed_already, error));
    faults->failed[AFF_GRAPH_RIDERS] = listed_already.failed[AFF_GRAPH_GEOMETRY];
    AFF_TRY(aff_network_build(&network, graph, error));
    aff_track_check(graph, &geometry, &network, NULL, AFF_GRAPH_RIDERS, faults);
    bool has_journey;
    AFF_TRY(aff_graph_find_journey(graph, &has_journey, error));
    if (!has_journey)
        aff_faults_add(faults, of_the_graph, "no destination has a route to another");
    AFF_TRY(check_storage(graph, &geometry, faults, error));
    return faults->out_of_memory ? aff_out_of_memory(error, "checking the track") : AFF_OK;
}
