// The two bounded queues between a websocket and its session. Thread-safe.
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "base/buffer.h"

// The websocket library writes its frame header in front of the bytes that it sends.
enum { MESSAGE_HEADROOM = 16 };

// A queue takes messages until it holds this much, so it can pass the limit by one message.
#define QUEUE_BYTES (512 * KIB)
enum { QUEUE_MESSAGES = 256 };

// One websocket message.
typedef struct SocketMessage {
    STAILQ_ENTRY(SocketMessage) in_queue;
    Buffer bytes; // The headroom, then the content.
    bool binary;
    Error *refusal;  // Why an incoming message was not kept, or NULL.
    size_t reserved; // Of the memory budget; socket_message_free() releases it.
} SocketMessage;

MUST_USE SocketMessage *socket_message_create(bool binary, Error *err);

// Accepts NULL.
void socket_message_free(SocketMessage *message);

static inline Bytes socket_message_content(const SocketMessage *message)
{
    return (Bytes){message->bytes.data + MESSAGE_HEADROOM, message->bytes.size - MESSAGE_HEADROOM};
}

// Messages on their way from one thread to another.
typedef struct MessageQueue {
    pthread_mutex_t lock;
    STAILQ_HEAD(, SocketMessage) messages;
    size_t count, bytes;
    bool full; // From reaching a limit until half of it has drained.
} MessageQueue;

typedef struct Mailbox {
    MessageQueue incoming, outgoing;
} Mailbox;

void mailbox_init(Mailbox *mailbox);
void mailbox_free(Mailbox *mailbox);

// Takes over the message. It always fits: senders look at message_queue_is_full() before they write the next one.
void message_queue_put(MessageQueue *queue, SocketMessage *message);

// The oldest message, or NULL. Sets *made_room, if given, when that ends the queue's being full.
SocketMessage *message_queue_take(MessageQueue *queue, bool *made_room);

// The same, but the message stays in the queue.
SocketMessage *message_queue_peek(MessageQueue *queue);

bool message_queue_is_full(MessageQueue *queue);

static inline bool message_queue_is_empty(MessageQueue *queue)
{
    return !message_queue_peek(queue);
}
