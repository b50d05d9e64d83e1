/* Growable bytes, for messages, lists and scratch space. Start with {0}. */
#ifndef AFF_CORE_BUFFER_H
#define AFF_CORE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

#define AFF_COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define AFF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define AFF_MAX(a, b) ((a) > (b) ? (a) : (b))

enum { AFF_CACHE_LINE = 64 };

/** Asks for bytes that are about to be read out of order, which the processor cannot foresee. */
static inline void aff_prefetch(const void *bytes, size_t size) {
    for (size_t offset = 0; offset < size; offset += AFF_CACHE_LINE)
        __builtin_prefetch((const char *)bytes + offset);
}

typedef struct aff_buffer {
    char *bytes;
    size_t size, capacity;
} aff_buffer;

/** Makes room for `size` more bytes. */
bool aff_buffer_grow(aff_buffer *buffer, size_t size);

/** Adds `size` unset bytes and returns them, or NULL when memory is short. Earlier bytes may move. */
static inline void *aff_buffer_extend(aff_buffer *buffer, size_t size) {
    if ((!buffer->bytes || size > buffer->capacity - buffer->size) && !aff_buffer_grow(buffer, size))
        return NULL;
    buffer->size += size;
    return buffer->bytes + buffer->size - size;
}

bool aff_buffer_append(aff_buffer *buffer, const void *bytes, size_t size);

/** Without its NUL. */
bool aff_buffer_append_text(aff_buffer *buffer, const char *text);

/** Replaces the content with `size` unset bytes aligned to a cache line, and returns them or NULL. */
void *aff_buffer_scratch(aff_buffer *buffer, size_t size);

void aff_buffer_free(aff_buffer *buffer);

/** For a list of pointers to allocated strings, which it frees too. */
void aff_buffer_free_strings(aff_buffer *strings);

#endif
