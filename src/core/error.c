#include "core/error.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_MESSAGE = 2 * PATH_MAX + 1024, SHORTENED_MESSAGE = 640 };

static size_t character_start(const char *text, size_t offset) {
    while (offset > 0 && ((unsigned char)text[offset] & 0xC0) == 0x80)
        offset--;
    return offset;
}

/* Fits the two ends of a text that is longer than `size` into `out`, without splitting a UTF-8 character. */
static void shorten(const char *text, char *out, size_t size) {
    size_t length = strlen(text), kept = (size - sizeof " [... 18446744073709551615 bytes ...] ") / 2;
    size_t head = character_start(text, kept), tail = character_start(text, length - kept);
    int used = snprintf(out, size, "%.*s [... %zu bytes ...] ", (int)head, text, tail - head);
    snprintf(out + used, size - (size_t)used, "%.*s", (int)(length - tail), text + tail);
}

aff_excerpt aff_excerpt_of(const char *text) {
    aff_excerpt excerpt = {{0}};
    if (!memccpy(excerpt.text, text, '\0', sizeof excerpt.text))
        shorten(text, excerpt.text, sizeof excerpt.text);
    return excerpt;
}

__attribute__((format(printf, 3, 0))) static void set(aff_error *error, aff_status status, const char *format,
                                                      va_list arguments) {
    if (!error)
        return;
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    if (text && strlen(text) > LONGEST_MESSAGE) {
        char brief[SHORTENED_MESSAGE];
        shorten(text, brief, sizeof brief);
        free(text);
        text = strdup(brief);
    }
    free(error->text);
    *error = (aff_error){status, text};
}

void aff_error_set(aff_error *error, aff_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set(error, status, format, arguments);
    va_end(arguments);
}

aff_status aff_error_reword(aff_error *error, const char *format, ...) {
    const aff_status status = error ? error->status : AFF_BAD_INPUT;
    va_list arguments;
    va_start(arguments, format);
    set(error, status, format, arguments);
    va_end(arguments);
    return status;
}

const char *aff_error_message(const aff_error *error) {
    if (error && error->text)
        return error->text;
    return !error || error->status == AFF_OK ? "" : "out of memory";
}

void aff_error_clear(aff_error *error) {
    if (!error)
        return;
    free(error->text);
    *error = (aff_error){AFF_OK, NULL};
}
