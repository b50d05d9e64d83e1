/* PRW JSON into a graph. Each object's keys are a table, and anything that is not in it is refused. */
#include "graph/entities.h"
#include "graph/json_cursor.h"

#include <limits.h>

typedef struct field {
    const char *key; /* NULL ends the table */
    json_type type;
    bool is_required;
} field;

enum { NODE_TYPE, NODE_METADATA, NODE_FIELDS };
static const field node_fields[] = {{"type", JSON_STRING, true}, {"metadata", JSON_OBJECT, false}, {0}};

enum { SECTION_LINK, SECTION_DIR, SECTION_DEST, SECTION_METADATA, SECTION_FIELDS };
static const field section_fields[] = {{"link", JSON_OBJECT, false},
                                       {"dir", JSON_STRING, false},
                                       {"dest", JSON_OBJECT, false},
                                       {"metadata", JSON_OBJECT, false},
                                       {0}};

enum { LINK_START_NODE, LINK_START_SLOT, LINK_END_NODE, LINK_END_SLOT, LINK_FIELDS };
static const field link_fields[] = {{"startNode", JSON_STRING, true},
                                    {"startSlot", JSON_INTEGER, true},
                                    {"endNode", JSON_STRING, true},
                                    {"endSlot", JSON_INTEGER, true},
                                    {0}};

enum { DEST_ADDRESS, DEST_NAME, DEST_METADATA, DEST_FIELDS };
static const field dest_fields[] = {
    {"address", JSON_STRING, true}, {"name", JSON_STRING, true}, {"metadata", JSON_OBJECT, false}, {0}};

static const char *const type_names[] = {[JSON_OBJECT] = "an object", [JSON_ARRAY] = "an array",
                                         [JSON_STRING] = "a string",  [JSON_INTEGER] = "a whole number",
                                         [JSON_REAL] = "a decimal",   [JSON_TRUE] = "true",
                                         [JSON_FALSE] = "false",      [JSON_NULL] = "null"};

static bool is_word(aff_string text, const char *word) {
    return aff_string_compare(text, aff_string_of(word)) == 0;
}

/* Adds to the error the words that would have been right. */
static void offer(const char *word, bool is_first, aff_error *error) {
    aff_error_set(error, AFF_BAD_INPUT, "%s%s%s", aff_error_message(error), is_first ? "; use " : ", ", word);
}

/* Sets values[i], which starts as NULL, to the member that fields[i] names. */
static aff_status unpack(json_t *object, const char *owner, const field *fields, json_t **values,
                         aff_error *error) {
    if (!json_is_object(object))
        return aff_graph_refuse(error, "it must be an object, not %s", type_names[json_typeof(object)]);
    aff_string key;
    json_t *value;
    json_object_keylen_foreach(object, key.bytes, key.size, value) {
        const field *match = fields;
        while (match->key && !is_word(key, match->key))
            match++;
        if (!match->key) {
            aff_graph_error(error, AFF_BAD_INPUT, "unknown key %q in %s", key, owner);
            for (match = fields; match->key; match++)
                offer(match->key, match == fields, error);
            return AFF_BAD_INPUT;
        }
        if (json_typeof(value) != match->type)
            return aff_graph_refuse(error, "%q must be %s, not %s", key, type_names[match->type],
                                    type_names[json_typeof(value)]);
        values[match - fields] = value;
    }
    for (int i = 0; fields[i].key; i++)
        if (fields[i].is_required && !values[i])
            return aff_graph_refuse(error, "%s needs the key \"%s\"", owner, fields[i].key);
    return AFF_OK;
}

static const char *node_type_name(int type) {
    return aff_node_rules[type].name;
}

static const char *track_name(int track) {
    return aff_track_names[track];
}

static aff_status choose(const json_t *value, const char *key, const char *(*name_of)(int), int count,
                         int *choice, aff_error *error) {
    for (*choice = 0; *choice < count; ++*choice)
        if (is_word(aff_json_string(value), name_of(*choice)))
            return AFF_OK;
    aff_graph_error(error, AFF_BAD_INPUT, "unknown %s %q", key, aff_json_string(value));
    for (int i = 0; i < count; i++)
        offer(name_of(i), i == 0, error);
    return AFF_BAD_INPUT;
}

/* Hands the decoded object, if there is one, to the entity that was added last. */
static aff_status adopt_metadata(aff_graph *graph, aff_graph_kind kind, json_t *metadata, aff_error *error) {
    aff_string key;
    json_t *value;
    json_object_keylen_foreach(metadata, key.bytes, key.size, value) {
        if (!json_is_string(value))
            return aff_graph_refuse(error, "metadata %q must be a string, not %s", key,
                                    type_names[json_typeof(value)]);
    }
    const aff_roster *roster = &graph->rosters[kind];
    roster->entities[roster->count - 1]->metadata = json_incref(metadata);
    return AFF_OK;
}

static aff_status build_node(aff_graph *graph, aff_string id, json_t *object, aff_error *error) {
    json_t *values[NODE_FIELDS] = {0};
    int type;
    AFF_TRY(unpack(object, "a node", node_fields, values, error));
    AFF_TRY(choose(values[NODE_TYPE], "type", node_type_name, AFF_NODE_TYPES, &type, error));
    AFF_TRY(aff_graph_add_node(graph, id, (aff_node_type)type, error));
    return adopt_metadata(graph, AFF_GRAPH_NODE, values[NODE_METADATA], error);
}

static aff_status read_port(const json_t *node, const json_t *slot, aff_graph_port *port, aff_error *error) {
    json_int_t number = json_integer_value(slot);
    if (number < INT_MIN || number > INT_MAX)
        return aff_fail(error, AFF_BAD_INPUT, "not found: no node has a slot %lld", number);
    *port = (aff_graph_port){aff_json_string(node), (int)number};
    return AFF_OK;
}

static aff_status build_link(aff_graph *graph, aff_string section, json_t *object, aff_error *error) {
    json_t *values[LINK_FIELDS] = {0};
    aff_graph_port start, end;
    AFF_TRY(unpack(object, "\"link\"", link_fields, values, error));
    AFF_TRY(read_port(values[LINK_START_NODE], values[LINK_START_SLOT], &start, error));
    AFF_TRY(read_port(values[LINK_END_NODE], values[LINK_END_SLOT], &end, error));
    return aff_graph_link(graph, section, start, end, error);
}

static aff_status build_destination(aff_graph *graph, aff_string section, json_t *object, aff_error *error) {
    json_t *values[DEST_FIELDS] = {0};
    AFF_TRY(unpack(object, "\"dest\"", dest_fields, values, error));
    AFF_TRY(aff_graph_add_destination(graph, section, aff_json_string(values[DEST_ADDRESS]),
                                      aff_json_string(values[DEST_NAME]), error));
    return adopt_metadata(graph, AFF_GRAPH_DESTINATION, values[DEST_METADATA], error);
}

static aff_status build_section(aff_graph *graph, aff_string id, json_t *object, aff_error *error) {
    json_t *values[SECTION_FIELDS] = {0};
    int track = AFF_TRACK_UNIDIR;
    AFF_TRY(unpack(object, "a section", section_fields, values, error));
    if (values[SECTION_DIR])
        AFF_TRY(choose(values[SECTION_DIR], "dir", track_name, AFF_TRACKS, &track, error));
    AFF_TRY(aff_graph_add_section(graph, id, (aff_track)track, error));
    if (values[SECTION_LINK])
        AFF_TRY(build_link(graph, id, values[SECTION_LINK], error));
    if (values[SECTION_DEST])
        AFF_TRY(build_destination(graph, id, values[SECTION_DEST], error));
    return adopt_metadata(graph, AFF_GRAPH_SECTION, values[SECTION_METADATA], error);
}

static aff_status name_entity(aff_status status, aff_graph_kind kind, aff_string id, aff_error *error) {
    if (status != AFF_OK)
        aff_graph_error(error, status, "%s %q: %s", aff_graph_kind_names[kind], id, aff_error_message(error));
    return status;
}

static aff_status read_node(void *graph, aff_string id, json_t *object, aff_error *error) {
    return name_entity(build_node(graph, id, object, error), AFF_GRAPH_NODE, id, error);
}

static aff_status read_section(void *graph, aff_string id, json_t *object, aff_error *error) {
    return name_entity(build_section(graph, id, object, error), AFF_GRAPH_SECTION, id, error);
}

static aff_status read_graph(aff_json_cursor *cursor, aff_graph *graph, aff_error *error) {
    AFF_TRY(aff_json_expect(cursor, '[', "an array of two objects, nodes and then sections", error));
    AFF_TRY(aff_json_each_member(cursor, "the object of nodes", read_node, graph, error));
    AFF_TRY(aff_json_expect(cursor, ',', "',' and the object of sections", error));
    AFF_TRY(aff_json_each_member(cursor, "the object of sections", read_section, graph, error));
    AFF_TRY(aff_json_expect(cursor, ']', "']' after the nodes and the sections", error));
    return aff_json_finish(cursor, error);
}

aff_status aff_graph_parse(aff_string json, const char *name, aff_graph **graph, aff_error *error) {
    *graph = NULL;
    if (json.size > AFF_MAX_GRAPH_BYTES)
        return aff_fail(error, AFF_BAD_INPUT, "%s: a model must be under 2 GiB", name);
    AFF_TRY(aff_graph_create(graph, error));
    aff_json_cursor cursor = aff_json_begin(json.bytes ? json : aff_string_of(""));
    aff_status status = read_graph(&cursor, *graph, error);
    if (status != AFF_OK) {
        aff_json_locate(&cursor, name, error);
        aff_graph_destroy(*graph);
        *graph = NULL;
    }
    return status;
}
