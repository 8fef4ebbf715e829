#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

uint8_t *buffer_room(Buffer *buffer, size_t count, Error *err)
{
    size_t total = count > SIZE_MAX - buffer->size ? SIZE_MAX : buffer->size + count;
    return mem_reserve(&buffer->data, total, err) ? buffer->data + buffer->size : NULL;
}

uint8_t *buffer_extend(Buffer *buffer, size_t count, Error *err)
{
    uint8_t *room = buffer_room(buffer, count, err);
    if (room)
        buffer->size += count;
    return room;
}

bool buffer_append(Buffer *buffer, const void *data, size_t count, Error *err)
{
    uint8_t *room = buffer_extend(buffer, count, err);
    if (room && count)
        memcpy(room, data, count);
    return room != NULL;
}

bool buffer_print(Buffer *buffer, Error *err, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, values);
    va_end(values);

    char *room = (char *)buffer_room(buffer, length + 1, err);
    if (!room)
        return false;
    va_start(values, format);
    vsnprintf(room, length + 1, format, values);
    va_end(values);
    buffer->size += length;
    return true;
}

void buffer_free(Buffer *buffer)
{
    mem_free(buffer->data);
    *buffer = (Buffer){0};
}
