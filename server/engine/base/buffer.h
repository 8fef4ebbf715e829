// Runs of bytes: borrowed (Bytes) and growing (Buffer). Reentrant.
#pragma once

#include "base/error.h"

typedef struct Bytes {
    const uint8_t *data;
    size_t size;
} Bytes;

// An object's own bytes, padding and all.
#define BYTES_OF(object) ((Bytes){(const uint8_t *)&(object), sizeof(object)})

// Starts as {0}. `data` is a mem_alloc() block, which a caller may take over.
typedef struct Buffer {
    uint8_t *data;
    size_t size;
} Buffer;

// Room for `count` more bytes, not yet counted in `size`; NULL on failure.
MUST_USE uint8_t *buffer_room(Buffer *buffer, size_t count, Error *err);

// Adds `count` bytes for the caller to fill; NULL on failure.
MUST_USE uint8_t *buffer_extend(Buffer *buffer, size_t count, Error *err);

MUST_USE bool buffer_append(Buffer *buffer, const void *data, size_t count, Error *err);

// Leaves a NUL after the text, which `size` does not count.
MUST_USE bool buffer_print(Buffer *buffer, Error *err, const char *format, ...) PRINTF_LIKE(3, 4);

void buffer_free(Buffer *buffer);

static inline Bytes buffer_bytes(const Buffer *buffer)
{
    return (Bytes){buffer->data, buffer->size};
}
