// The websocket service. Thread-safe.
#pragma once

#include "kinds/asset_source.h"
#include "wire/message.h"
#include "worlds/tickets.h"

typedef struct Streams Streams;

typedef struct StreamLimits {
    int most_streams;
    size_t chunk_cache_bytes;
} StreamLimits;

typedef struct StreamCounts {
    uint64_t open, messages_sent, bytes_sent, chunks_built, chunk_cache_hits, chunk_cache_bytes;
} StreamCounts;

// A connection whose 101 reply has been sent.
typedef struct StreamSocket {
    int descriptor;
    Bytes early;                    // What the client sent after its request; streams_adopt() copies it.
    void (*release)(void *context); // Called once, from any thread, when the stream is over. It closes the socket.
    void *context;
    Ticket *ticket; // What it came with, which streams_adopt() retains; NULL for the daemon's token.
} StreamSocket;

// `worlds` may be NULL.
MUST_USE Streams *streams_start(AssetSource assets, Worlds *worlds, StreamLimits limits, Error *err);

// Ends every stream, releases its socket, and frees the service. Accepts NULL.
void streams_stop(Streams *streams);

// Asked before the upgrade: fails with ERROR_BUSY when no more streams are allowed.
MUST_USE bool streams_have_room(Streams *streams, Error *err);

// Takes over the socket. If that fails, the socket is released.
void streams_adopt(Streams *streams, StreamSocket socket);

StreamCounts streams_count(Streams *streams);
