/* Rank 0 reads the graph and keeps its tables. The other ranks see it only if there are riders to guide. */
#include "sim/graph.h"

#include "domain/memory.h"
#include "sim/demand_source.h"
#include "sim/inputs.h"
#include "store/graph_source.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The peak while loading, with a section's share of the nodes. */
#define BYTES_A_SECTION 600.0

static const char trip_count_name[] = "/afflate/trips_logged";

struct aff_sim_graph {
    const aff_ranks *ranks;
    int threads;
    aff_graph_tables tables;
    aff_riders *riders; /* NULL without any */
    aff_demand demand;
    /* On rank 0, with output.trips: */
    aff_buffer trips; /* of the last tick */
    uint64_t trips_logged;
};

/** What is needed only while a graph opens. */
typedef struct opening {
    const aff_settings *settings;
    aff_snapshot *checkpoint;
    const char *name;
    bool has_riders;
    aff_buffer text;
    aff_graph *graph;
    aff_router *router;
} opening;

/* Counts the linked sections without parsing, which is what takes the memory. */
static uint64_t count_links(const aff_buffer *text) {
    static const char key[] = "\"startNode\"";
    uint64_t count = 0;
    for (size_t at = 0; at < text->size; count++) {
        const char *found = memmem(text->bytes + at, text->size - at, key, strlen(key));
        if (!found)
            break;
        at = (size_t)(found - text->bytes) + strlen(key);
    }
    return count;
}

static aff_status check_room_to_load(const aff_ranks *ranks, const opening *self, aff_error *error) {
    double text = (double)aff_ranks_max(ranks, self->text.size);
    double bytes = fmax(BYTES_A_SECTION * (double)aff_ranks_max(ranks, count_links(&self->text)), text);
    /* Rank 0 has the text already. */
    double more = ranks->rank == 0 ? bytes - text : self->has_riders ? bytes : 0;
    return aff_memory_check_graph(ranks, more, self->name, "sections", error);
}

static aff_status fetch_text(const aff_ranks *ranks, opening *self, aff_error *error) {
    aff_status status = AFF_OK;
    if (ranks->rank == 0)
        status = self->checkpoint ? aff_graph_source_in_snapshot(self->checkpoint, &self->text, error)
                                  : aff_graph_source_read(self->name, &self->text, error);
    AFF_TRY(aff_ranks_agree(ranks, status, error));
    AFF_TRY(check_room_to_load(ranks, self, error));
    return self->has_riders ? aff_ranks_broadcast(ranks, &self->text, error) : AFF_OK;
}

static aff_status read_graph(aff_sim_graph *graph, opening *self, aff_error *error) {
    bool is_first = graph->ranks->rank == 0;
    if (!is_first && !self->has_riders)
        return AFF_OK;
    AFF_TRY(
        aff_graph_parse((aff_string){self->text.bytes, self->text.size}, self->name, &self->graph, error));
    aff_buffer_free(&self->text);
    aff_status status = aff_router_create(self->graph, &self->router, error);
    if (status == AFF_OK && is_first)
        status = aff_graph_tables_fill(&graph->tables, self->graph, &self->router->geometry, error);
    return aff_graph_blame(self->name, status, error);
}

/* The earlier traffic goes to one worker of one rank, since only the sum over all of them is ever shown. */
static aff_status restore_traffic(const aff_sim_graph *graph, aff_snapshot *checkpoint, aff_error *error) {
    uint64_t *tallies = aff_riders_tallies(graph->riders, 0);
    for (int table = AFF_TABLE_ENTRIES; table < AFF_GRAPH_TABLES; table++) {
        const aff_attachment *wanted = &graph->tables.arrays[table];
        aff_attachment found;
        AFF_SCOPED(aff_buffer_free) aff_buffer storage = {0};
        AFF_TRY(aff_snapshot_read_attachment(checkpoint, wanted->name, &found, &storage, error));
        if (found.item != wanted->item || found.rows != wanted->rows || found.width) {
            checkpoint->damaged = true;
            return aff_fail(error, AFF_FAILED, "%s: %s does not fit the model", checkpoint->path,
                            wanted->name);
        }
        tallies = mempcpy(tallies, found.values, found.rows * sizeof *tallies);
    }
    return AFF_OK;
}

aff_status aff_sim_graph_read_trip_count(aff_snapshot *checkpoint, uint64_t *count, aff_error *error) {
    return aff_stored_words_read(checkpoint, trip_count_name, count, 1, error);
}

static aff_status restore_counts(aff_sim_graph *graph, aff_snapshot *checkpoint, aff_error *error) {
    AFF_TRY(aff_sim_graph_read_trip_count(checkpoint, &graph->trips_logged, error));
    return restore_traffic(graph, checkpoint, error);
}

static aff_status fetch_demand(aff_sim_graph *graph, const opening *self, aff_error *error) {
    aff_status status = aff_zones_read(&graph->demand.zones, self->graph, error);
    if (status == AFF_OK && graph->ranks->rank == 0)
        status = aff_demand_read(&graph->demand, self->settings, self->graph, self->checkpoint, error);
    AFF_TRY(aff_ranks_agree(graph->ranks, status, error));
    return aff_ranks_broadcast(graph->ranks, &graph->demand.rows, error);
}

static aff_status keep_trips(void *context, const char *trips, size_t count, aff_error *error) {
    aff_sim_graph *graph = context;
    graph->trips_logged += count;
    return aff_buffer_append(&graph->trips, trips, count * sizeof(aff_trip))
               ? AFF_OK
               : aff_out_of_memory(error, "the trips");
}

static aff_status gather_trips(void *context, aff_ranks *ranks, aff_error *error) {
    aff_sim_graph *graph = context;
    aff_events *trips = aff_riders_trips(graph->riders);
    graph->trips.size = 0;
    return trips ? aff_events_gather(trips, ranks, keep_trips, graph, error) : AFF_OK;
}

static aff_status load(aff_sim_graph *graph, opening *self, aff_model *model, aff_error *error) {
    const aff_ranks *ranks = graph->ranks;
    AFF_TRY(fetch_text(ranks, self, error));
    AFF_TRY(aff_ranks_agree(ranks, read_graph(graph, self, error), error));
    AFF_TRY(aff_graph_tables_share(&graph->tables, ranks, error));
    if (!self->has_riders)
        return AFF_OK;
    AFF_TRY(fetch_demand(graph, self, error));
    AFF_TRY(aff_memory_check_graph(
        ranks, aff_riders_table_bytes(self->settings, &graph->demand, &self->router->network), self->name,
        "routing tables", error));
    AFF_TRY(aff_riders_create(ranks, self->settings, self->router, self->name, &graph->demand, model,
                              graph->threads, &graph->riders, error));
    const aff_stage logging = {.moment = AFF_TO_GUIDE, .context = graph, .end_tick = gather_trips};
    AFF_TRY(aff_ranks_agree(ranks, aff_model_add_stage(model, logging, error), error));
    bool restores = self->checkpoint && ranks->rank == 0;
    return aff_ranks_agree(ranks, restores ? restore_counts(graph, self->checkpoint, error) : AFF_OK, error);
}

aff_status aff_sim_graph_check_walls(const aff_sim_graph *graph, const aff_model *model,
                                     const aff_space *space, aff_error *error) {
    return graph && graph->riders ? aff_riders_check_walls(graph->riders, model, space, error) : AFF_OK;
}

aff_status aff_sim_graph_open(const aff_ranks *ranks, const aff_settings *settings, aff_snapshot *checkpoint,
                              aff_model *model, int threads, aff_sim_graph **graph, aff_error *error) {
    *graph = NULL;
    if (!settings->graph_file)
        return AFF_OK;
    opening self = {.settings = settings,
                    .checkpoint = checkpoint,
                    .name = checkpoint ? checkpoint->path : settings->graph_file,
                    .has_riders = aff_has_riders(settings)};
    aff_sim_graph *made = calloc(1, sizeof *made);
    aff_status status = aff_all_have_room(ranks, made, "the model", error);
    if (status == AFF_OK) {
        *made = (aff_sim_graph){.ranks = ranks, .threads = threads};
        status = load(made, &self, model, error);
    }
    aff_buffer_free(&self.text);
    aff_router_destroy(self.router);
    aff_graph_destroy(self.graph);
    if (checkpoint)
        checkpoint->damaged = aff_ranks_max(ranks, checkpoint->damaged);
    if (status == AFF_OK)
        *graph = made;
    else
        aff_sim_graph_close(made);
    return status;
}

static aff_status continue_alone(const aff_sim_graph *graph, aff_start *start, aff_error *error) {
    const aff_attachment *json = &graph->tables.arrays[AFF_TABLE_JSON];
    AFF_SCOPED(aff_buffer_free) aff_buffer text = {0};
    AFF_TRY(aff_graph_source_in_snapshot(&start->snapshot, &text, error));
    if (text.size != json->rows || memcmp(text.bytes, json->values, text.size) != 0)
        return aff_fail(
            error, AFF_BAD_INPUT,
            "the riders in %s are on another network than %s; model.file may name the snapshot itself",
            start->snapshot.path, start->settings->graph_file);
    return restore_traffic(graph, &start->snapshot, error);
}

aff_status aff_sim_graph_continue(const aff_sim_graph *graph, aff_start *start, aff_error *error) {
    if (!aff_has_riders(&start->before))
        return AFF_OK;
    aff_status status = graph->ranks->rank == 0 ? continue_alone(graph, start, error) : AFF_OK;
    return aff_ranks_agree(graph->ranks, aff_start_blame(start, status, error), error);
}

void aff_sim_graph_take_traffic(const aff_sim_graph *graph, const aff_sim_graph *earlier) {
    if (!graph || !graph->riders)
        return;
    uint64_t *tallies = aff_riders_tallies(graph->riders, 0);
    const size_t words = graph->tables.traffic_words - graph->tables.arrays[AFF_TABLE_RIDERS].rows;
    for (int worker = 0; worker < earlier->threads; worker++)
        for (size_t i = 0; i < words; i++)
            tallies[i] += aff_riders_tallies(earlier->riders, worker)[i];
}

void aff_sim_graph_close(aff_sim_graph *graph) {
    if (!graph)
        return;
    aff_graph_tables_free(&graph->tables);
    aff_riders_destroy(graph->riders);
    aff_demand_free(&graph->demand);
    aff_buffer_free(&graph->trips);
    free(graph);
}

const aff_trip *aff_sim_graph_trips(const aff_sim_graph *graph, size_t *count) {
    *count = graph->trips.size / sizeof(aff_trip);
    return (const aff_trip *)graph->trips.bytes;
}

const aff_attachment *aff_sim_graph_addresses(const aff_sim_graph *graph) {
    return &graph->tables.arrays[AFF_TABLE_ADDRESS];
}

aff_status aff_sim_graph_check_riders(const aff_sim_graph *graph, const aff_domain *domain,
                                      const char *checkpoint, aff_error *error) {
    if (!graph || !graph->riders)
        return AFF_OK;
    aff_id stray = 0;
    for (size_t i = 0; i < domain->tile_count && !stray; i++)
        stray = aff_riders_find_stray(graph->riders, &domain->tiles[i]);
    stray = aff_ranks_max(graph->ranks, stray);
    return stray ? aff_fail(error, AFF_FAILED, "%s: rider %" PRIu64 " is not on the model's track",
                            checkpoint, stray)
                 : AFF_OK;
}

static void sum_traffic(aff_sim_graph *graph, const aff_domain *domain) {
    uint64_t *traffic = graph->tables.traffic;
    size_t words = graph->tables.traffic_words, sections = graph->tables.arrays[AFF_TABLE_RIDERS].rows;
    memset(traffic, 0, words * sizeof *traffic);
    for (size_t i = 0; i < domain->tile_count; i++)
        aff_riders_count(graph->riders, &domain->tiles[i], traffic);
    for (int worker = 0; worker < graph->threads; worker++) {
        const uint64_t *tallies = aff_riders_tallies(graph->riders, worker);
        for (size_t i = sections; i < words; i++)
            traffic[i] += tallies[i - sections];
    }
    aff_ranks_sum(graph->ranks, traffic, words);
}

size_t aff_sim_graph_attachments(aff_sim_graph *graph, const aff_domain *domain, bool is_checkpoint,
                                 aff_attachment arrays[AFF_GRAPH_ATTACHMENTS]) {
    if (!graph)
        return 0;
    if (graph->riders)
        sum_traffic(graph, domain);
    memcpy(arrays, graph->tables.arrays, sizeof graph->tables.arrays);
    size_t count = AFF_GRAPH_TABLES;
    if (is_checkpoint && aff_ranks_max(graph->ranks, graph->trips_logged) > 0)
        arrays[count++] = (aff_attachment){trip_count_name, AFF_ITEM_U64, 1, 0, &graph->trips_logged};
    if (is_checkpoint && aff_demand_count(&graph->demand) > 0)
        arrays[count++] = aff_demand_attachment(&graph->demand);
    return count;
}
