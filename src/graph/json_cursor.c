#include "graph/json_cursor.h"

#include <string.h>

/* Sections, a section, its destination and that one's metadata. */
enum { DEEPEST_OBJECT = 4 };

aff_json_cursor aff_json_begin(aff_string text) {
    const char *start = text.bytes + (text.size >= 3 && memcmp(text.bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    return (aff_json_cursor){start, start, text.bytes + text.size, 0};
}

/* The next character that is not white space, or EOF. */
static int peek(aff_json_cursor *cursor) {
    for (; cursor->at < cursor->end; cursor->at++)
        if (*cursor->at != ' ' && *cursor->at != '\n' && *cursor->at != '\r' && *cursor->at != '\t')
            return (unsigned char)*cursor->at;
    return EOF;
}

static bool take(aff_json_cursor *cursor, char mark) {
    bool is_next = peek(cursor) == mark;
    cursor->at += is_next;
    return is_next;
}

static aff_status refuse_next(aff_json_cursor *cursor, const char *wanted, aff_error *error) {
    int next = peek(cursor);
    if (next == EOF)
        return aff_fail(error, AFF_BAD_INPUT, "expected %s, but the file ends", wanted);
    if (next < ' ' || next > '~')
        return aff_fail(error, AFF_BAD_INPUT, "expected %s, not the byte 0x%02X (a model is JSON in UTF-8)",
                        wanted, (unsigned)next);
    return aff_fail(error, AFF_BAD_INPUT, "expected %s, not '%c'", wanted, next);
}

aff_status aff_json_expect(aff_json_cursor *cursor, char mark, const char *wanted, aff_error *error) {
    return take(cursor, mark) ? AFF_OK : refuse_next(cursor, wanted, error);
}

aff_status aff_json_finish(aff_json_cursor *cursor, aff_error *error) {
    return peek(cursor) == EOF ? AFF_OK : refuse_next(cursor, "the end of the file", error);
}

static aff_status keep_member(void *object, aff_string key, json_t *value, aff_error *error) {
    size_t before = json_object_size(object);
    if (json_object_setn_nocheck(object, key.bytes, key.size, value) != 0)
        return aff_out_of_memory(error, "JSON");
    return json_object_size(object) > before ? AFF_OK
                                             : aff_graph_refuse(error, "duplicate object key %q", key);
}

static aff_status refuse_syntax(json_error_t *fault, aff_error *error) {
    if (json_error_code(fault) == json_error_out_of_memory || !fault->text[0])
        return aff_out_of_memory(error, "JSON");
    /* Jansson quotes the text near the fault, which may hold control characters. */
    for (char *c = fault->text; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
    return aff_fail(error, AFF_BAD_INPUT, "bad JSON: %s", fault->text);
}

/* Takes a string of ASCII with no escapes, which needs no decoding, or else returns no string. */
static aff_string take_plain_string(aff_json_cursor *cursor) {
    if (peek(cursor) != '"')
        return (aff_string){0};
    const char *first = cursor->at + 1, *c = first;
    while (c < cursor->end && (signed char)*c >= ' ' && *c != '"' && *c != '\\')
        c++;
    if (c == cursor->end || *c != '"')
        return (aff_string){0};
    cursor->at = c + 1;
    return (aff_string){first, (size_t)(c - first)};
}

/* The caller releases `*value`, on failure too. */
static aff_status decode(aff_json_cursor *cursor, json_t **value, aff_error *error) {
    aff_string plain = take_plain_string(cursor);
    if (plain.bytes) {
        *value = json_stringn_nocheck(plain.bytes, plain.size);
        return *value ? AFF_OK : aff_out_of_memory(error, "JSON");
    }
    if (peek(cursor) == '{' && cursor->depth < DEEPEST_OBJECT) {
        *value = json_object();
        return aff_json_each_member(cursor, "an object", keep_member, *value, error);
    }
    json_error_t fault;
    *value = json_loadb(cursor->at, (size_t)(cursor->end - cursor->at),
                        JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &fault);
    cursor->at += fault.position - (!*value && fault.position > 0);
    return *value ? AFF_OK : refuse_syntax(&fault, error);
}

static aff_status read_member(aff_json_cursor *cursor, aff_member_reader *read, void *context,
                              aff_error *error) {
    if (peek(cursor) != '"')
        return refuse_next(cursor, "a key in double quotes", error);
    const char *member = cursor->at;
    aff_string key = take_plain_string(cursor);
    json_t *decoded_key = NULL, *value = NULL;
    aff_status status = key.bytes ? AFF_OK : decode(cursor, &decoded_key, error);
    if (status == AFF_OK)
        status = aff_json_expect(cursor, ':', "':' after a key", error);
    if (status == AFF_OK)
        status = decode(cursor, &value, error);
    if (status == AFF_OK) {
        status = read(context, decoded_key ? aff_json_string(decoded_key) : key, value, error);
        if (status != AFF_OK)
            cursor->at = member;
    }
    json_decref(decoded_key);
    json_decref(value);
    return status;
}

aff_status aff_json_each_member(aff_json_cursor *cursor, const char *wanted, aff_member_reader *read,
                                void *context, aff_error *error) {
    AFF_TRY(aff_json_expect(cursor, '{', wanted, error));
    if (take(cursor, '}'))
        return AFF_OK;
    cursor->depth++;
    do
        AFF_TRY(read_member(cursor, read, context, error));
    while (take(cursor, ','));
    cursor->depth--;
    return aff_json_expect(cursor, '}', "',' or '}'", error);
}

void aff_json_locate(const aff_json_cursor *cursor, const char *name, aff_error *error) {
    size_t line = 1, column = 1;
    for (const char *c = cursor->start; c < cursor->at; c++) {
        line += *c == '\n';
        /* The later bytes of a UTF-8 character take no column. */
        column = *c == '\n' ? 1 : column + ((*c & 0xC0) != 0x80);
    }
    aff_error_reword(error, "%s:%zu:%zu: %s", name, line, column, aff_error_message(error));
}
