#include "core/text.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *aff_format_text(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}

const char *aff_after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

void aff_free_text(char **text) {
    free(*text);
}

FILE *aff_text_open(aff_text_stream *stream) {
    *stream = (aff_text_stream){0};
    return stream->out = open_memstream(&stream->text, &stream->size);
}

char *aff_text_close(aff_text_stream *stream) {
    const bool is_whole = stream->out && !ferror(stream->out);
    if (stream->out && fclose(stream->out) == 0 && is_whole)
        return stream->text;
    free(stream->text);
    return NULL;
}
