// A client's side of a stream: each line is one message to a live session. All that comes back must be readable.
#include <stdlib.h>
#include <string.h>

#include "base/budget.h"
#include "base/clock.h"
#include "base/compute.h"
#include "stream/session.h"
#include "wire/message.h"

// Seconds. Requests may rightly take minutes, so each input is cut short.
#define TIME_LIMIT 0.05
enum { TURNS_PER_LINE = 2 };

static void check_message(const SocketMessage *message)
{
    Error err;
    WireMessage wire = {0};
    cJSON *json = NULL;
    if (message->binary ? !wire_read(socket_message_content(message), &wire, &err)
                        : !json_get(json = json_parse(socket_message_content(message), &err), "type"))
        abort();
    mesh_free(&wire.mesh);
    cJSON_Delete(json);
}

static void converse(Session *session, Mailbox *mailbox, Bytes line)
{
    Error err;
    SocketMessage *message = socket_message_create(false, &err);
    if (!message || !buffer_append(&message->bytes, line.data, line.size, &err))
        abort();
    message_queue_put(&mailbox->incoming, message);
    for (int turn = 0; turn < TURNS_PER_LINE; turn++) {
        if (!session_advance(session, &(double){0}, &(Error){0}))
            abort();
        for (; (message = message_queue_take(&mailbox->outgoing, NULL)); socket_message_free(message))
            check_message(message);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    compute_set_threads(1);
    budget_set_total(256 * MIB);
    Error err;
    Mailbox mailbox;
    ChunkCache cache;
    mailbox_init(&mailbox);
    Session *session = chunk_cache_init(&cache, MIB, &err)
                           ? session_create(&mailbox, (SceneAccess){0}, &cache, (SessionWaker){0}, &err)
                           : NULL;
    if (!session)
        abort();
    session_task(session)->deadline = clock_now() + TIME_LIMIT;
    for (size_t at = 0, length; at < size; at += length + 1) {
        const uint8_t *end = memchr(data + at, '\n', size - at);
        length = end ? (size_t)(end - data) - at : size - at;
        converse(session, &mailbox, (Bytes){data + at, length});
    }
    session_destroy(session);
    mailbox_free(&mailbox);
    chunk_cache_free(&cache);
    if (budget_reserved() != 0)
        abort();
    return 0;
}
