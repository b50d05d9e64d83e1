#include "core/buffer.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

bool aff_buffer_grow(aff_buffer *buffer, size_t size) {
    if (size > SIZE_MAX / 2 - buffer->size)
        return false;
    size_t needed = buffer->size + size;
    size_t capacity = needed + needed / 4 + AFF_CACHE_LINE;
    char *bytes = realloc(buffer->bytes, capacity);
    if (!bytes)
        return false;
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

bool aff_buffer_append(aff_buffer *buffer, const void *bytes, size_t size) {
    void *end = aff_buffer_extend(buffer, size);
    if (end && size)
        memcpy(end, bytes, size);
    return end != NULL;
}

bool aff_buffer_append_text(aff_buffer *buffer, const char *text) {
    return aff_buffer_append(buffer, text, strlen(text));
}

void *aff_buffer_scratch(aff_buffer *buffer, size_t size) {
    if (size > buffer->capacity || !buffer->bytes || (uintptr_t)buffer->bytes % AFF_CACHE_LINE != 0) {
        aff_buffer_free(buffer);
        size_t capacity = ((size + size / 8) / AFF_CACHE_LINE + 1) * AFF_CACHE_LINE;
        buffer->bytes = size <= SIZE_MAX / 2 ? aligned_alloc(AFF_CACHE_LINE, capacity) : NULL;
        if (!buffer->bytes)
            return NULL;
        buffer->capacity = capacity;
    }
    buffer->size = size;
    return buffer->bytes;
}

void aff_buffer_free(aff_buffer *buffer) {
    free(buffer->bytes);
    *buffer = (aff_buffer){0};
}

void aff_buffer_free_strings(aff_buffer *strings) {
    for (size_t i = 0; i < strings->size / sizeof(char *); i++)
        free(((char **)strings->bytes)[i]);
    aff_buffer_free(strings);
}
