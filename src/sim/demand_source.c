#include "sim/demand_source.h"

#include "graph/names.h"
#include "population/csv.h"

#include <inttypes.h>
#include <string.h>

enum { FROM, TO, TRIPS, COLUMNS, ROW_NUMBERS = sizeof(aff_demand_row) / sizeof(double) };

/* Far beyond any survey, and small enough that no sum overflows. */
static const double most_trips = 1e15;
static const char attachment_name[] = "/afflate/demand";

static aff_table_columns demand_columns(void) {
    static const char *const origins[] = {"origin", "o_zone_id", "orig_taz", NULL};
    static const char *const destinations[] = {"destination", "d_zone_id", "dest_taz", NULL};
    static const char *const trips[] = {"volume", "total", NULL};
    return (aff_table_columns){
        .count = COLUMNS,
        .text_count = TRIPS,
        .all_needed = "from, to and trips (or origin and destination; o_zone_id, d_zone_id and volume; or "
                      "orig_taz, dest_taz and total)",
        .known = {[FROM] = {"from", .stand_ins = origins},
                  [TO] = {"to", .stand_ins = destinations},
                  [TRIPS] = {"trips", .stand_ins = trips, .may_be_blank = true}}};
}

/* Finds the places that one table names. */
typedef struct place_finder {
    const aff_graph *graph;
    const aff_zones *zones;
    bool means_zones[2];  /* by end */
    size_t unzoned_count; /* cells that mean a zone, but name only a destination */
    aff_string first_unzoned;
} place_finder;

static place_finder place_finder_for(const aff_csv *table, const aff_graph *graph, const aff_zones *zones) {
    place_finder made = {.graph = graph, .zones = zones};
    for (int end = FROM; end <= TO && zones->place_count > zones->destination_count; end++) {
        const char *name = aff_table_name_at(&table->reader.header.names, table->columns->place[end]);
        made.means_zones[end] = strcasestr(name, "zone") || strcasestr(name, "taz");
    }
    return made;
}

/* Published tables also have trips to stations at the network's edge, which are nodes in no zone of their
 * own. */
static aff_status find_place(place_finder *self, int end, aff_string word, uint32_t *place,
                             aff_error *error) {
    *place = AFF_NO_INDEX;
    if (self->means_zones[end])
        *place = aff_zones_find(self->zones, self->graph, aff_graph_whole_number(word));
    if (*place != AFF_NO_INDEX)
        return AFF_OK;
    aff_entity *destination;
    const aff_status status = aff_graph_find_destination(self->graph, word, &destination, error);
    if (status == AFF_BAD_INPUT && self->means_zones[end])
        return aff_graph_refuse(error, "not found: no node is in the zone %q", word);
    AFF_TRY(status);
    if (self->means_zones[end] && self->unzoned_count++ == 0)
        self->first_unzoned = destination->id;
    *place = destination->index;
    return AFF_OK;
}

static void warn_of_unzoned(const aff_csv *table, const place_finder *places) {
    if (places->unzoned_count)
        aff_graph_print(stderr,
                        "afflate: warning: %s: zones that no node is in, such as %q, are taken as nodes' ids "
                        "(%z of the cells)\n",
                        table->reader.path, places->first_unzoned, places->unzoned_count);
}

static aff_status take_row(const aff_csv *table, place_finder *places, size_t population, aff_demand *demand,
                           aff_error *error) {
    uint32_t ends[2];
    for (int end = FROM; end <= TO; end++)
        AFF_TRY(find_place(places, end, (aff_string){table->texts[end].bytes, table->texts[end].size},
                           &ends[end], error));
    const aff_demand_row row = {
        .population = (double)population, .from = ends[FROM], .to = ends[TO], .trips = table->values[TRIPS]};
    if (!(row.trips >= 0 && row.trips <= most_trips))
        return aff_fail(error, AFF_BAD_INPUT, "the trips are %g, but must be from 0 to 1e15", row.trips);
    if (row.trips > 0 && !aff_buffer_append(&demand->rows, &row, sizeof row))
        return aff_out_of_memory(error, "the demand");
    return AFF_OK;
}

static aff_status take_rows(aff_csv *table, const aff_graph *graph, size_t population, aff_demand *demand,
                            aff_error *error) {
    place_finder places = place_finder_for(table, graph, &demand->zones);
    for (bool found;;) {
        AFF_TRY(aff_csv_next(table, &found, error));
        if (!found)
            break;
        const aff_status status = take_row(table, &places, population, demand, error);
        if (status != AFF_OK)
            return aff_fail(error, status, "%s:%" PRIu64 ": %s", table->reader.path, table->reader.row.line,
                            aff_error_message(error));
    }
    AFF_TRY(aff_csv_check_marks(table, error));
    aff_table_note_unused(table->reader.path, table->columns, &table->reader.header.names, stderr);
    warn_of_unzoned(table, &places);
    return AFF_OK;
}

static aff_status read_table(const char *path, const aff_graph *graph, size_t population, aff_demand *demand,
                             aff_error *error) {
    aff_table_columns columns = demand_columns();
    AFF_SCOPED(aff_csv_close) aff_csv table = {0};
    AFF_TRY(aff_csv_open(&table, path, &columns, error));
    return take_rows(&table, graph, population, demand, error);
}

static bool is_index(double number, size_t count) {
    return number >= 0 && number < (double)count;
}

static aff_status read_stored(aff_snapshot *checkpoint, const aff_settings *settings, aff_demand *demand,
                              aff_error *error) {
    aff_attachment found;
    AFF_TRY(aff_snapshot_read_attachment(checkpoint, attachment_name, &found, &demand->rows, error));
    bool fits = found.item == AFF_ITEM_F64 && found.width == ROW_NUMBERS;
    for (size_t i = 0; fits && i < aff_demand_count(demand); i++) {
        const aff_demand_row *row = aff_demand_rows(demand) + i;
        fits = is_index(row->population, settings->population_count) &&
               is_index(row->from, demand->zones.place_count) && is_index(row->to, demand->zones.place_count);
    }
    checkpoint->damaged |= !fits;
    return fits ? AFF_OK
                : aff_fail(error, AFF_FAILED, "%s: %s does not fit the model", checkpoint->path,
                           attachment_name);
}

aff_status aff_demand_read(aff_demand *demand, const aff_settings *settings, const aff_graph *graph,
                           aff_snapshot *checkpoint, aff_error *error) {
    if (checkpoint && aff_snapshot_has_attachment(checkpoint, attachment_name))
        return read_stored(checkpoint, settings, demand, error);
    for (size_t i = 0; i < settings->population_count; i++)
        if (settings->populations[i].demand)
            AFF_TRY(read_table(settings->populations[i].demand, graph, i, demand, error));
    aff_demand_sort(demand);
    return AFF_OK;
}

aff_attachment aff_demand_attachment(const aff_demand *demand) {
    return (aff_attachment){attachment_name, AFF_ITEM_F64, aff_demand_count(demand), ROW_NUMBERS,
                            demand->rows.bytes};
}
