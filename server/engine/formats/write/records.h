// Appending long runs of records to a file, on all cores. Reentrant.
#pragma once

#include <string.h>

#include "base/buffer.h"
#include "formats/spans.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays are written as they lie in memory");

// Writes a span's records at `to`. Returns their end, or NULL with `span.err` set.
typedef uint8_t *RecordWriter(const void *source, Span span, uint8_t *to);

typedef struct Records {
    size_t count;
    size_t size; // Of one record; where that varies, the most that writing one touches.
    RecordWriter *write;
    const void *source;
} Records;

// For records that all have the same size, which go straight to their place.
MUST_USE bool records_append(Records records, Buffer *out, Error *err);

// For records of varying size, which go through a scratch area that stays in cache.
MUST_USE bool records_append_varying(Records records, Buffer *out, Error *err);

// Each of the put functions returns the end of what it wrote.
ALWAYS_INLINE uint8_t *put_bytes(uint8_t *to, const void *data, size_t size)
{
    return (uint8_t *)memcpy(to, data, size) + size;
}

ALWAYS_INLINE uint8_t *put_text(uint8_t *to, const char *text)
{
    return put_bytes(to, text, strlen(text));
}

ALWAYS_INLINE uint8_t *put_big_endian(uint8_t *to, uint32_t value, int size)
{
    while (size--)
        *to++ = (uint8_t)(value >> 8 * size);
    return to;
}
