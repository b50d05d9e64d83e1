/*
 * The model graph: a track network in the PRW format, with editing, checks and routing. It needs no MPI. A
 * graph has one user at a time.
 */
#ifndef AFFLATE_GRAPH_H
#define AFFLATE_GRAPH_H

#include <afflate/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/** UTF-8, which may hold NULs. One that a graph returns is also NUL-terminated, and lasts until it
 * is edited. */
typedef struct aff_string {
    const char *bytes; /* NULL for no string */
    size_t size;
} aff_string;

/** Points to `text`, which may be NULL. */
AFF_API aff_string aff_string_of(const char *text);

/** Each kind has its own names: ids for nodes and sections, and addresses for destinations. */
typedef enum aff_graph_kind { AFF_GRAPH_NODE, AFF_GRAPH_SECTION, AFF_GRAPH_DESTINATION } aff_graph_kind;

typedef enum aff_node_type {
    AFF_NODE_THRU,
    AFF_NODE_MOTORIZED,
    AFF_NODE_PASSIVE,
    AFF_NODE_FIXED,
    AFF_NODE_MANUAL,
    AFF_NODE_CROSSING,
    AFF_NODE_END
} aff_node_type;

typedef enum aff_track { AFF_TRACK_UNIDIR, AFF_TRACK_BIDIR, AFF_TRACK_NONE } aff_track;

typedef struct aff_graph_port {
    aff_string node;
    int slot;
} aff_graph_port;

typedef struct aff_graph aff_graph;

AFF_API aff_status aff_graph_create(aff_graph **graph, aff_error *error);
AFF_API void aff_graph_destroy(aff_graph *graph);

/* Files. Incomplete and incorrect models load and save like any other. */

AFF_API aff_status aff_graph_read(const char *path, aff_graph **graph, aff_error *error);

/** `name` stands for the file in messages. */
AFF_API aff_status aff_graph_parse(aff_string json, const char *name, aff_graph **graph, aff_error *error);

/** Canonical JSON: equal models give equal bytes. */
AFF_API aff_status aff_graph_write(aff_graph *graph, FILE *out, aff_error *error);

/*
 * Edits. A refused one changes nothing and returns AFF_BAD_INPUT. Its message starts with "bad id",
 * "duplicate", "not found", "still referenced", "slot occupied", "same node" or "bad value", and a colon.
 */

AFF_API aff_status aff_graph_add_node(aff_graph *graph, aff_string id, aff_node_type type, aff_error *error);
AFF_API aff_status aff_graph_add_section(aff_graph *graph, aff_string id, aff_track track, aff_error *error);
AFF_API aff_status aff_graph_add_destination(aff_graph *graph, aff_string section, aff_string address,
                                             aff_string name, aff_error *error);

/** A node's slots must be empty, and a section unlinked. A section's destination goes with it. */
AFF_API aff_status aff_graph_remove(aff_graph *graph, aff_graph_kind kind, aff_string id, aff_error *error);

AFF_API aff_status aff_graph_link(aff_graph *graph, aff_string section, aff_graph_port start,
                                  aff_graph_port end, aff_error *error);
AFF_API aff_status aff_graph_unlink(aff_graph *graph, aff_string section, aff_error *error);

/** No string for `value` removes the key. */
AFF_API aff_status aff_graph_set_metadata(aff_graph *graph, aff_graph_kind kind, aff_string id,
                                          aff_string key, aff_string value, aff_error *error);

/* Queries. Those that return bool give false for an unknown name. */

typedef struct aff_node_view {
    aff_node_type type;
    int slot_count;
    aff_string sections[4]; /* by slot; no string for an empty one */
} aff_node_view;

typedef struct aff_section_view {
    aff_track track;
    aff_graph_port start, end; /* with no node if it is not linked */
    aff_string address;        /* no string without a destination */
} aff_section_view;

AFF_API size_t aff_graph_count(const aff_graph *graph, aff_graph_kind kind);

/** The name at `index` in byte order, or no string past the last. The first call after an edit sorts. */
AFF_API aff_string aff_graph_id(aff_graph *graph, aff_graph_kind kind, size_t index);

AFF_API bool aff_graph_get_node(const aff_graph *graph, aff_string id, aff_node_view *view);
AFF_API bool aff_graph_get_section(const aff_graph *graph, aff_string id, aff_section_view *view);
AFF_API bool aff_graph_get_destination(const aff_graph *graph, aff_string address, aff_string *section,
                                       aff_string *name);

/** No string if there is none. */
AFF_API aff_string aff_graph_get_metadata(const aff_graph *graph, aff_graph_kind kind, aff_string id,
                                          aff_string key);

typedef void aff_metadata_visitor(void *context, aff_string key, aff_string value);
AFF_API bool aff_graph_each_metadata(const aff_graph *graph, aff_graph_kind kind, aff_string id,
                                     aff_metadata_visitor *visit, void *context);

/* Checks. */

typedef enum aff_graph_test {
    AFF_GRAPH_COMPLETE,
    AFF_GRAPH_CORRECT,
    AFF_GRAPH_ROUTABLE,
    AFF_GRAPH_GEOMETRY,  /* afflate.position, afflate.via and afflate.length can be read */
    AFF_GRAPH_NAVIGABLE, /* only from aff_graph_check_navigable */
    AFF_GRAPH_RIDERS     /* only from `afflate graph check --riders` */
} aff_graph_test;

typedef struct aff_graph_fault {
    aff_graph_test test;
    aff_graph_kind kind;
    aff_string id;
    int slot;           /* -1 for none */
    const char *reason; /* one line; lasts for the visit */
} aff_graph_fault;

typedef struct aff_graph_verdict {
    bool complete, correct, routable;
} aff_graph_verdict;

typedef void aff_fault_visitor(void *context, const aff_graph_fault *fault);

/** Visits each fault, in a stable order. `visit` may be NULL. A model with faults still gives AFF_OK. */
AFF_API aff_status aff_graph_check(aff_graph *graph, aff_fault_visitor *visit, void *context,
                                   aff_graph_verdict *verdict, aff_error *error);

/** Whether all legal travel can still reach every destination. Visits one section of each trap. */
AFF_API aff_status aff_graph_check_navigable(aff_graph *graph, aff_fault_visitor *visit, void *context,
                                             bool *navigable, aff_error *error);

/* Routes. */

typedef struct aff_route_leg {
    aff_string section;
    bool backward;          /* from the section's end to its start */
    aff_graph_port setting; /* the MOTORIZED node that follows it and the slot to take, or no node */
} aff_route_leg;

typedef struct aff_route {
    double length;     /* from the middle of the first section to the middle of the last */
    size_t unmeasured; /* legs that count as 1 for want of a length */
    size_t leg_count;
    const aff_route_leg *legs; /* lasts until the router's next call */
} aff_route;

typedef struct aff_router aff_router;

/** The graph must stay unedited while the router is in use. Refuses geometry that cannot be read. */
AFF_API aff_status aff_router_create(aff_graph *graph, aff_router **router, aff_error *error);
AFF_API void aff_router_destroy(aff_router *router);

/**
 * The fastest legal route. AFF_FAILED with no legs: there is none. AFF_BAD_INPUT: an unknown name.
 * `to_address` may also be a name that only one destination has.
 */
AFF_API aff_status aff_router_find(aff_router *router, aff_string from_section, aff_string to_address,
                                   aff_route *route, aff_error *error);

#ifdef __cplusplus
}
#endif

#endif
