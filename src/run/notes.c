#include "run/notes.h"

#include "ranks/exchange.h"

#include <string.h>

/* Remembers the note too. */
static bool is_new(const aff_notes *notes, const char *note) {
    if (json_object_get(notes->seen, note))
        return false;
    json_object_set_new_nocheck(notes->seen, note, json_true());
    return true;
}

/* A note may have several lines, and ends with a write that ends a line. */
static ssize_t take_text(void *context, const char *text, size_t size) {
    aff_notes *notes = context;
    aff_buffer *note = &notes->unended;
    /* With no memory to spare the text goes straight out, since it may be the watchdog's last words. */
    if (size == 0 || !aff_buffer_append(note, text, size))
        return (ssize_t)fwrite(text, 1, size, notes->real);
    if (text[size - 1] == '\n' && aff_buffer_append(note, "", 1)) {
        if (is_new(notes, note->bytes) &&
            !(notes->is_holding && aff_buffer_append(&notes->held, note->bytes, note->size)))
            fputs(note->bytes, notes->real);
        note->size = 0;
    }
    return (ssize_t)size;
}

aff_status aff_notes_begin(aff_notes *notes, aff_error *error) {
    *notes = (aff_notes){.real = stderr, .seen = json_object(), .is_holding = true};
    notes->stream = fopencookie(notes, "w", (cookie_io_functions_t){.write = take_text});
    if (!notes->seen || !notes->stream || !aff_buffer_grow(&notes->unended, BUFSIZ))
        return aff_out_of_memory(error, "warnings");
    setvbuf(notes->stream, NULL, _IONBF, 0);
    stderr = notes->stream;
    return AFF_OK;
}

aff_status aff_notes_share(aff_notes *notes, aff_ranks *ranks, aff_error *error) {
    aff_buffer *held = &notes->held;
    notes->is_holding = false;
    AFF_TRY(aff_exchange_gather(ranks, held, AFF_OK, error));
    json_object_clear(notes->seen);
    size_t kept = 0;
    for (size_t at = 0, size; at < held->size; at += size) {
        const char *note = held->bytes + at;
        size = strlen(note) + 1;
        if (is_new(notes, note)) {
            fputs(note, notes->real);
            memmove(held->bytes + kept, note, size);
            kept += size;
        }
    }
    held->size = kept;
    AFF_TRY(aff_ranks_broadcast(ranks, held, error));
    for (size_t at = 0; at < held->size; at += strlen(held->bytes + at) + 1)
        is_new(notes, held->bytes + at);
    return AFF_OK;
}

void aff_notes_end(aff_notes *notes) {
    if (notes->stream) {
        stderr = notes->real;
        fclose(notes->stream);
    }
    json_decref(notes->seen);
    aff_buffer_free(&notes->unended);
    aff_buffer_free(&notes->held);
    *notes = (aff_notes){0};
}
