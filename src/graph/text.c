#include "graph/text.h"

#include "core/buffer.h"
#include "core/number.h"
#include "core/text.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

aff_string aff_string_of(const char *text) {
    return (aff_string){text, text ? strlen(text) : 0};
}

int aff_string_compare(aff_string a, aff_string b) {
    size_t common = AFF_MIN(a.size, b.size);
    int order = common ? memcmp(a.bytes, b.bytes, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

bool aff_string_is_utf8(aff_string string) {
    json_t *value = json_stringn(string.bytes, string.size);
    bool is_valid = value != NULL;
    json_decref(value);
    return is_valid;
}

static bool print_quoted(FILE *out, aff_string string) {
    json_t *value = json_stringn(string.bytes, string.size);
    /* A graph holds only UTF-8, so anything else is a caller's argument on its way into a message. */
    if (!value)
        fputs("(not UTF-8 text)", out);
    bool done = value && json_dumpf(value, out, JSON_ENCODE_ANY) == 0;
    json_decref(value);
    return done;
}

static bool print_all(FILE *out, const char *format, va_list arguments) {
    bool done = true;
    for (const char *mark; (mark = strchr(format, '%')); format = mark + 2) {
        fwrite(format, 1, (size_t)(mark - format), out);
        if (mark[1] == 'q')
            done &= print_quoted(out, va_arg(arguments, aff_string));
        else if (mark[1] == 's')
            fputs(va_arg(arguments, const char *), out);
        else if (mark[1] == 'd')
            fprintf(out, "%d", va_arg(arguments, int));
        else if (mark[1] == 'z')
            fprintf(out, "%zu", va_arg(arguments, size_t));
        else
            aff_number_write_real(out, va_arg(arguments, double));
    }
    fputs(format, out);
    return done && !ferror(out);
}

bool aff_graph_print(FILE *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    bool done = print_all(out, format, arguments);
    va_end(arguments);
    return done;
}

char *aff_graph_format(const char *format, va_list arguments) {
    aff_text_stream stream;
    if (aff_text_open(&stream))
        print_all(stream.out, format, arguments);
    return aff_text_close(&stream);
}

void aff_graph_error(aff_error *error, aff_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = aff_graph_format(format, arguments);
    va_end(arguments);
    aff_error_set(error, status, "%s", text ? text : "out of memory");
    free(text);
}
