#include "store/graph_tables.h"

#include "core/afflate.h"
#include "store/graph_source.h"

#include <stdlib.h>
#include <string.h>

/* Every row is as wide as the longest, so one huge name among many would otherwise fill the disk. */
static const uint64_t most_text_bytes = UINT64_C(1) << 30;

/* The number of rows is that of the graph's nodes, sections or destinations, or else the table's own. */
enum { OWN_ROWS = -1 };

static const struct table {
    const char *name;
    aff_item item;
    int rows;       /* an aff_graph_kind, or OWN_ROWS */
    unsigned width; /* numbers in a row of a 2-D array */
} schema[AFF_GRAPH_TABLES] = {
    [AFF_TABLE_JSON] = {AFF_GRAPH_JSON, AFF_ITEM_TEXT, OWN_ROWS, 0},
    [AFF_TABLE_NODE_ID] = {"/model/nodes/id", AFF_ITEM_STRINGS, AFF_GRAPH_NODE, 0},
    [AFF_TABLE_NODE_TYPE] = {"/model/nodes/type", AFF_ITEM_STRINGS, AFF_GRAPH_NODE, 0},
    [AFF_TABLE_NODE_POSITION] = {"/model/nodes/position", AFF_ITEM_F64, AFF_GRAPH_NODE, 3},
    [AFF_TABLE_SECTION_ID] = {"/model/sections/id", AFF_ITEM_STRINGS, AFF_GRAPH_SECTION, 0},
    [AFF_TABLE_SECTION_DIR] = {"/model/sections/dir", AFF_ITEM_STRINGS, AFF_GRAPH_SECTION, 0},
    [AFF_TABLE_START_NODE] = {"/model/sections/start_node", AFF_ITEM_U32, AFF_GRAPH_SECTION, 0},
    [AFF_TABLE_END_NODE] = {"/model/sections/end_node", AFF_ITEM_U32, AFF_GRAPH_SECTION, 0},
    [AFF_TABLE_START_SLOT] = {"/model/sections/start_slot", AFF_ITEM_U8, AFF_GRAPH_SECTION, 0},
    [AFF_TABLE_END_SLOT] = {"/model/sections/end_slot", AFF_ITEM_U8, AFF_GRAPH_SECTION, 0},
    [AFF_TABLE_LENGTH] = {"/model/sections/length", AFF_ITEM_F64, AFF_GRAPH_SECTION, 0},
    [AFF_TABLE_FIRST_POINT] = {"/model/sections/first_point", AFF_ITEM_U64, OWN_ROWS, 0},
    [AFF_TABLE_POINTS] = {"/model/sections/points", AFF_ITEM_F64, OWN_ROWS, 3},
    [AFF_TABLE_ADDRESS] = {"/model/destinations/address", AFF_ITEM_STRINGS, AFF_GRAPH_DESTINATION, 0},
    [AFF_TABLE_NAME] = {"/model/destinations/name", AFF_ITEM_STRINGS, AFF_GRAPH_DESTINATION, 0},
    [AFF_TABLE_DESTINATION_SECTION] = {"/model/destinations/section", AFF_ITEM_U32, AFF_GRAPH_DESTINATION, 0},
    [AFF_TABLE_RIDERS] = {"/model/traffic/riders", AFF_ITEM_U64, AFF_GRAPH_SECTION, 0},
    [AFF_TABLE_ENTRIES] = {"/model/traffic/entries", AFF_ITEM_U64, AFF_GRAPH_SECTION, 0},
    [AFF_TABLE_ARRIVALS] = {"/model/traffic/arrivals", AFF_ITEM_U64, AFF_GRAPH_DESTINATION, 0},
    [AFF_TABLE_TRAVEL_TICKS] = {"/model/traffic/travel_ticks", AFF_ITEM_U64, AFF_GRAPH_DESTINATION, 0},
};

static aff_status fill_json(aff_graph_tables *tables, aff_graph *graph, aff_error *error) {
    aff_text_stream stream;
    const aff_status status = aff_text_open(&stream) ? aff_graph_write(graph, stream.out, error) : AFF_OK;
    if (!(tables->storage[AFF_TABLE_JSON] = aff_text_close(&stream)))
        return aff_out_of_memory(error, "the model");
    tables->arrays[AFF_TABLE_JSON].rows = stream.size;
    if (status == AFF_OK && stream.size > AFF_MAX_GRAPH_BYTES)
        return aff_fail(error, AFF_BAD_INPUT, "as canonical JSON, a model must be under 2 GiB");
    return status;
}

static aff_string text_of(const aff_graph *graph, int table, size_t row) {
    switch (table) {
    case AFF_TABLE_NODE_TYPE:
        return aff_string_of(aff_node_rules[aff_node_at(graph, row)->type].name);
    case AFF_TABLE_SECTION_DIR:
        return aff_string_of(aff_track_names[aff_section_at(graph, row)->track]);
    case AFF_TABLE_NAME:
        return aff_destination_at(graph, row)->name;
    default:
        return graph->rosters[schema[table].rows].entities[row]->id;
    }
}

static aff_status fill_strings(aff_graph_tables *tables, const aff_graph *graph, int table,
                               aff_error *error) {
    aff_attachment *array = &tables->arrays[table];
    array->width = 1;
    for (size_t row = 0; row < array->rows; row++)
        array->width = AFF_MAX(array->width, text_of(graph, table, row).size);
    if (array->rows * array->width > most_text_bytes)
        return aff_graph_refuse(error,
                                "a snapshot's %s would be over 1 GiB: %z rows, the longest of %z bytes",
                                schema[table].name, (size_t)array->rows, (size_t)array->width);
    char *values = tables->storage[table] = calloc(array->rows + 1, array->width);
    if (!values)
        return aff_out_of_memory(error, "the model's tables");
    for (size_t row = 0; row < array->rows; row++) {
        aff_string text = text_of(graph, table, row);
        memcpy(values + row * array->width, text.bytes, text.size);
    }
    return AFF_OK;
}

static uint32_t index_of(const aff_graph *graph, int table, size_t row) {
    if (table == AFF_TABLE_DESTINATION_SECTION)
        return aff_destination_at(graph, row)->section->entity.index;
    const aff_graph_section *section = aff_section_at(graph, row);
    if (table >= AFF_TABLE_START_SLOT)
        return section->slots[table - AFF_TABLE_START_SLOT];
    const aff_graph_node *node = section->nodes[table - AFF_TABLE_START_NODE];
    return node ? node->entity.index : AFF_NO_INDEX;
}

static bool fill_indices(aff_graph_tables *tables, const aff_graph *graph, int table) {
    size_t rows = tables->arrays[table].rows;
    aff_type type = (aff_type)schema[table].item;
    void *values = tables->storage[table] = calloc(rows + 1, aff_type_size(type));
    for (size_t row = 0; values && row < rows; row++)
        if (type == AFF_U8)
            ((uint8_t *)values)[row] = (uint8_t)index_of(graph, table, row);
        else
            ((uint32_t *)values)[row] = index_of(graph, table, row);
    return values != NULL;
}

static bool copy_words(aff_graph_tables *tables, int table, const void *values, size_t rows) {
    size_t width = schema[table].width;
    size_t size = rows * AFF_MAX(width, 1) * sizeof(uint64_t);
    tables->arrays[table] = (aff_attachment){.rows = rows, .width = width};
    tables->storage[table] = malloc(size + 1);
    if (tables->storage[table] && size)
        memcpy(tables->storage[table], values, size);
    return tables->storage[table] != NULL;
}

aff_status aff_graph_tables_fill(aff_graph_tables *tables, aff_graph *graph, const aff_geometry *geometry,
                                 aff_error *error) {
    for (int table = 0; table < AFF_GRAPH_TABLES; table++) {
        aff_item item = schema[table].item;
        if (schema[table].rows != OWN_ROWS)
            tables->arrays[table].rows = aff_graph_count(graph, (aff_graph_kind)schema[table].rows);
        if (item == AFF_ITEM_STRINGS)
            AFF_TRY(fill_strings(tables, graph, table, error));
        else if ((item == AFF_ITEM_U8 || item == AFF_ITEM_U32) && !fill_indices(tables, graph, table))
            return aff_out_of_memory(error, "the model's tables");
    }
    size_t nodes = aff_graph_count(graph, AFF_GRAPH_NODE),
           sections = aff_graph_count(graph, AFF_GRAPH_SECTION);
    if (!copy_words(tables, AFF_TABLE_NODE_POSITION, geometry->positions, nodes) ||
        !copy_words(tables, AFF_TABLE_LENGTH, geometry->lengths, sections) ||
        !copy_words(tables, AFF_TABLE_FIRST_POINT, geometry->first_point, sections + 1) ||
        !copy_words(tables, AFF_TABLE_POINTS, geometry->points.bytes, geometry->first_point[sections]))
        return aff_out_of_memory(error, "the model's tables");
    return fill_json(tables, graph, error);
}

aff_status aff_graph_tables_share(aff_graph_tables *tables, const aff_ranks *ranks, aff_error *error) {
    uint64_t shapes[2 * AFF_GRAPH_TABLES];
    for (int table = 0; table < AFF_GRAPH_TABLES; table++) {
        shapes[2 * table] = tables->arrays[table].rows;
        shapes[2 * table + 1] = tables->arrays[table].width;
    }
    aff_ranks_sum(ranks, shapes, AFF_COUNT_OF(shapes));
    tables->traffic_words = 2 * (shapes[2 * AFF_TABLE_ENTRIES] + shapes[2 * AFF_TABLE_ARRIVALS]);
    const uint64_t *traffic = tables->traffic = calloc(tables->traffic_words + 1, sizeof(uint64_t));
    AFF_TRY(aff_all_have_room(ranks, traffic, "the traffic", error));
    for (int table = 0; table < AFF_GRAPH_TABLES; table++) {
        bool is_traffic = table >= AFF_TABLE_RIDERS;
        tables->arrays[table] =
            (aff_attachment){schema[table].name, schema[table].item, shapes[2 * table], shapes[2 * table + 1],
                             is_traffic ? traffic : tables->storage[table]};
        traffic += is_traffic ? shapes[2 * table] : 0;
    }
    return AFF_OK;
}

static bool has_its_shape(const aff_attachment *arrays, int table) {
    static const int ids[] = {[AFF_GRAPH_NODE] = AFF_TABLE_NODE_ID,
                              [AFF_GRAPH_SECTION] = AFF_TABLE_SECTION_ID,
                              [AFF_GRAPH_DESTINATION] = AFF_TABLE_ADDRESS};
    const struct table *wanted = &schema[table];
    return arrays[table].item == wanted->item &&
           (wanted->rows == OWN_ROWS || arrays[table].rows == arrays[ids[wanted->rows]].rows) &&
           (wanted->item == AFF_ITEM_STRINGS || arrays[table].width == wanted->width);
}

static bool are_consistent(const aff_attachment *arrays) {
    for (int table = AFF_TABLE_NODE_ID; table < AFF_GRAPH_TABLES; table++)
        if (!has_its_shape(arrays, table))
            return false;
    size_t sections = arrays[AFF_TABLE_SECTION_ID].rows;
    if (arrays[AFF_TABLE_FIRST_POINT].rows != sections + 1)
        return false;
    const uint64_t *first = arrays[AFF_TABLE_FIRST_POINT].values;
    for (size_t i = 0; i < sections; i++)
        if (first[i] > first[i + 1])
            return false;
    for (size_t i = 0; i < arrays[AFF_TABLE_DESTINATION_SECTION].rows; i++)
        if (((const uint32_t *)arrays[AFF_TABLE_DESTINATION_SECTION].values)[i] >= sections)
            return false;
    return first[sections] <= arrays[AFF_TABLE_POINTS].rows;
}

aff_status aff_graph_tables_read(aff_graph_tables *tables, aff_snapshot *snapshot, aff_error *error) {
    if (!aff_snapshot_has_attachment(snapshot, schema[AFF_TABLE_NODE_ID].name))
        return AFF_OK;
    for (int table = AFF_TABLE_NODE_ID; table < AFF_GRAPH_TABLES; table++) {
        aff_buffer storage = {0};
        aff_status status = aff_snapshot_read_attachment(snapshot, schema[table].name, &tables->arrays[table],
                                                         &storage, error);
        tables->storage[table] = storage.bytes;
        AFF_TRY(status);
    }
    if (!are_consistent(tables->arrays))
        return aff_fail(error, AFF_FAILED, "%s is damaged: the tables under /model disagree", snapshot->path);
    return AFF_OK;
}

void aff_graph_tables_free(aff_graph_tables *tables) {
    for (size_t i = 0; i < AFF_COUNT_OF(tables->storage); i++)
        free(tables->storage[i]);
    free(tables->traffic);
}
