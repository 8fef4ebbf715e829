#include "api/slices.h"

#include <string.h>

#include "api/reply.h"
#include "base/memory.h"

#define BLOCK_BYTES (128 * KIB) // What libmicrohttpd asks for at once.

void slicer_free(void *context)
{
    Slicer *slicer = context;
    slicer->destroy(slicer); // It may still write to the slice.
    buffer_free(&slicer->slice);
    mem_free(slicer);
}

static bool make_slice(Exchange *exchange, Error *err)
{
    Slicer *slicer = exchange->slicer;
    slicer->slice.size = slicer->sent = 0;
    return task_continue(err) && slicer->make(slicer, err);
}

// Called on the HTTP thread.
static ssize_t give_bytes(void *context, uint64_t position, char *out, size_t room)
{
    Slicer *slicer = context;
    Exchange *exchange = slicer->exchange;
    connections_move(&exchange->api->connections, exchange->connection, PHASE_SENDING);
    if (exchange->failure.kind != ERROR_NONE)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t count = MIN(room, slicer->slice.size - slicer->sent);
    if (count == 0 && slicer->complete)
        return MHD_CONTENT_READER_END_OF_STREAM;
    memcpy(out, slicer->slice.data + slicer->sent, count);
    slicer->sent += count;
    exchange->reply_bytes = position + count;
    if (count == 0)
        exchange_defer(exchange, LANE_STORE, make_slice);
    return (ssize_t)count;
}

bool reply_slices(Exchange *exchange, unsigned status, const char *media_type, uint64_t size, Slicer *slicer,
                  Error *err)
{
    exchange->slicer = slicer;
    slicer->exchange = exchange;
    struct MHD_Response *response =
        MHD_create_response_from_callback(size, BLOCK_BYTES, give_bytes, slicer, slicer_free);
    if (!response)
        slicer_free(slicer);
    return reply_with(exchange, status, media_type, response, err) &&
           (!reply_has_body(exchange, status) || make_slice(exchange, err));
}
