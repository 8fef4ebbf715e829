// Carries messages between one websocket and its mailbox. For the websocket thread only.
#pragma once

#include <libwebsockets.h>

#include "stream/mailbox.h"

// Starts as {.most_bytes = …}.
typedef struct Link {
    size_t most_bytes; // Of an incoming message.
    SocketMessage *reading;
    size_t written; // Of the content of the oldest outgoing message.
} Link;

// On LWS_CALLBACK_RECEIVE: adds a piece of a message. *whole is then the finished message, a refusal in its place, or
// NULL while more is to come. False if memory for even a refusal is lacking.
MUST_USE bool link_read(Link *link, struct lws *connection, Bytes piece, SocketMessage **whole);

typedef struct LinkProgress {
    size_t messages, bytes;
    bool made_room; // The queue was full, and no longer is.
} LinkProgress;

// On LWS_CALLBACK_SERVER_WRITEABLE: sends what the socket takes without buffering. False if the connection is lost.
MUST_USE bool link_write(Link *link, struct lws *connection, MessageQueue *outgoing, LinkProgress *progress);

void link_free(Link *link);
