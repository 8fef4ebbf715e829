#include "stream/link.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "base/budget.h"
#include "base/memory.h"

// The library copies whatever part of a write the socket does not take, so large messages go in fragments.
#define FRAGMENT_BYTES MIB

// An incoming message counts against the memory budget in steps of this size, after the first.
#define RESERVED_STEP_BYTES (64 * KIB)

// Before the other connections get their turn.
enum { MOST_WRITES = 32 };

_Static_assert(LWS_PRE <= MESSAGE_HEADROOM, "a frame header fits in front of a message");

static bool add_piece(SocketMessage *message, Bytes piece, size_t most_bytes, Error *err)
{
    size_t size = socket_message_content(message).size + piece.size;
    if (message->binary)
        return error_set(err, ERROR_INVALID, "a client's messages must be text, each a JSON object, not binary");
    if (size > most_bytes)
        return error_set(err, ERROR_TOO_LARGE, "the message passes the limit of %zu MiB", most_bytes / MIB);
    while (message->reserved + RESERVED_STEP_BYTES < size) {
        if (!budget_reserve(RESERVED_STEP_BYTES, 0, err))
            return false;
        message->reserved += RESERVED_STEP_BYTES;
    }
    return buffer_append(&message->bytes, piece.data, piece.size, err);
}

// The rest of the message will be read and ignored.
static bool refuse(SocketMessage *message, const Error *refusal)
{
    buffer_free(&message->bytes);
    budget_release(message->reserved);
    message->reserved = 0;
    return (message->refusal = mem_copy(refusal, 1, sizeof *refusal, &(Error){0})) != NULL;
}

bool link_read(Link *link, struct lws *connection, Bytes piece, SocketMessage **whole)
{
    Error err;
    *whole = NULL;
    if (!link->reading && !(link->reading = socket_message_create(lws_frame_is_binary(connection), &err)))
        return false;
    if (!link->reading->refusal && !add_piece(link->reading, piece, link->most_bytes, &err) &&
        !refuse(link->reading, &err))
        return false;
    if (lws_is_final_fragment(connection) && lws_remaining_packet_payload(connection) == 0) {
        *whole = link->reading;
        link->reading = NULL;
    }
    return true;
}

// A message stays in the queue until all of it is sent, so no new frame is made while a large one is stuck there.
// A later fragment's header overwrites the end of the one before, which has been sent.
static bool write_fragment(Link *link, struct lws *connection, MessageQueue *outgoing, LinkProgress *progress)
{
    SocketMessage *message = message_queue_peek(outgoing);
    size_t left = socket_message_content(message).size - link->written, size = MIN(left, FRAGMENT_BYTES);
    int flags =
        lws_write_ws_flags(message->binary ? LWS_WRITE_BINARY : LWS_WRITE_TEXT, link->written == 0, size == left);
    uint8_t *start = message->bytes.data + MESSAGE_HEADROOM + link->written;
    if (lws_write(connection, start, size, (enum lws_write_protocol)flags) < 0)
        return false;
    link->written += size;
    progress->bytes += size;
    if (size == left) {
        socket_message_free(message_queue_take(outgoing, &progress->made_room));
        link->written = 0;
        progress->messages++;
    }
    return true;
}

// While it is corked, a socket fills whole packets. This fails, harmlessly, on one that is not TCP.
static void cork(struct lws *connection, int is_corked)
{
    setsockopt(lws_get_socket_fd(connection), IPPROTO_TCP, TCP_CORK, &is_corked, sizeof is_corked);
}

static bool write_some(Link *link, struct lws *connection, MessageQueue *outgoing, LinkProgress *progress)
{
    for (int writes = 0; !message_queue_is_empty(outgoing); writes++) {
        if (writes == MOST_WRITES || lws_partial_buffered(connection))
            return lws_callback_on_writable(connection) >= 0;
        if (!write_fragment(link, connection, outgoing, progress))
            return false;
    }
    return true;
}

bool link_write(Link *link, struct lws *connection, MessageQueue *outgoing, LinkProgress *progress)
{
    if (message_queue_is_empty(outgoing))
        return true;
    cork(connection, true);
    bool alive = write_some(link, connection, outgoing, progress);
    cork(connection, false);
    return alive;
}

void link_free(Link *link)
{
    socket_message_free(link->reading);
    *link = (Link){0};
}
