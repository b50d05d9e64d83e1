/*
 * Walks the objects of a JSON text one member at a time, and has Jansson decode the values. A tree of the
 * whole file would take several times the memory and time, would not know the line of a faulty entity, and
 * could not have a NUL in a key.
 */
#ifndef AFF_GRAPH_JSON_CURSOR_H
#define AFF_GRAPH_JSON_CURSOR_H

#include "graph/text.h"

#include <jansson.h>

/** After a failure, `at` is the place of the fault. */
typedef struct aff_json_cursor {
    const char *start, *at, *end;
    int depth;
} aff_json_cursor;

typedef aff_status aff_member_reader(void *context, aff_string key, json_t *value, aff_error *error);

/** Passes over a byte-order mark. */
aff_json_cursor aff_json_begin(aff_string text);

/** Takes one character of punctuation, or refuses with "expected `wanted`". */
aff_status aff_json_expect(aff_json_cursor *cursor, char mark, const char *wanted, aff_error *error);

/** Takes an object, and lends each member to `read`. `wanted` describes the object. */
aff_status aff_json_each_member(aff_json_cursor *cursor, const char *wanted, aff_member_reader *read,
                                void *context, aff_error *error);

/** Refuses any text that is left. */
aff_status aff_json_finish(aff_json_cursor *cursor, aff_error *error);

/** Puts "NAME:LINE:COLUMN: " before the error. */
void aff_json_locate(const aff_json_cursor *cursor, const char *name, aff_error *error);

static inline aff_string aff_json_string(const json_t *value) {
    return (aff_string){json_string_value(value), json_string_length(value)};
}

#endif
