#ifndef AFF_CORE_TEXT_H
#define AFF_CORE_TEXT_H

#include <stdio.h>

/** As asprintf, but NULL when memory is short. */
char *aff_format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/** What follows `prefix` in the text, or NULL if it does not start so. */
const char *aff_after(const char *text, const char *prefix);

/** For AFF_SCOPED. */
void aff_free_text(char **text);

/** Text that is printed piece by piece. It must stay where it is while it is open. */
typedef struct aff_text_stream {
    FILE *out;
    char *text;
    size_t size;
} aff_text_stream;

/** Returns `out`, or NULL when memory is short. */
FILE *aff_text_open(aff_text_stream *stream);

/** Returns `text`, for the caller to free, or NULL if memory was short at any time. */
char *aff_text_close(aff_text_stream *stream);

#endif
