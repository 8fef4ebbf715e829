#include "stream/mailbox.h"

#include "base/budget.h"
#include "base/memory.h"

SocketMessage *socket_message_create(bool binary, Error *err)
{
    SocketMessage *message = mem_alloc(1, sizeof *message, err);
    if (!message)
        return NULL;
    *message = (SocketMessage){.binary = binary};
    if (buffer_extend(&message->bytes, MESSAGE_HEADROOM, err))
        return message;
    socket_message_free(message);
    return NULL;
}

void socket_message_free(SocketMessage *message)
{
    if (!message)
        return;
    if (message->reserved)
        budget_release(message->reserved);
    buffer_free(&message->bytes);
    mem_free(message->refusal);
    mem_free(message);
}

static void message_queue_init(MessageQueue *queue)
{
    *queue = (MessageQueue){.lock = PTHREAD_MUTEX_INITIALIZER};
    STAILQ_INIT(&queue->messages);
}

static void message_queue_free(MessageQueue *queue)
{
    for (SocketMessage *message; (message = message_queue_take(queue, NULL));)
        socket_message_free(message);
    pthread_mutex_destroy(&queue->lock);
}

void mailbox_init(Mailbox *mailbox)
{
    message_queue_init(&mailbox->incoming);
    message_queue_init(&mailbox->outgoing);
}

void mailbox_free(Mailbox *mailbox)
{
    message_queue_free(&mailbox->incoming);
    message_queue_free(&mailbox->outgoing);
}

void message_queue_put(MessageQueue *queue, SocketMessage *message)
{
    pthread_mutex_lock(&queue->lock);
    STAILQ_INSERT_TAIL(&queue->messages, message, in_queue);
    queue->count++;
    queue->bytes += message->bytes.size;
    queue->full |= queue->count >= QUEUE_MESSAGES || queue->bytes >= QUEUE_BYTES;
    pthread_mutex_unlock(&queue->lock);
}

SocketMessage *message_queue_take(MessageQueue *queue, bool *made_room)
{
    pthread_mutex_lock(&queue->lock);
    SocketMessage *message = STAILQ_FIRST(&queue->messages);
    if (message) {
        STAILQ_REMOVE_HEAD(&queue->messages, in_queue);
        queue->count--;
        queue->bytes -= message->bytes.size;
    }
    if (queue->full && queue->count <= QUEUE_MESSAGES / 2 && queue->bytes <= QUEUE_BYTES / 2) {
        queue->full = false;
        if (made_room)
            *made_room = true;
    }
    pthread_mutex_unlock(&queue->lock);
    return message;
}

bool message_queue_is_full(MessageQueue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool full = queue->full;
    pthread_mutex_unlock(&queue->lock);
    return full;
}

SocketMessage *message_queue_peek(MessageQueue *queue)
{
    pthread_mutex_lock(&queue->lock);
    SocketMessage *message = STAILQ_FIRST(&queue->messages);
    pthread_mutex_unlock(&queue->lock);
    return message;
}
