// A client's side of a stream: each line is one message to a live session. All that comes back must be readable.
#include <stdlib.h>
#include <string.h>

#include "base/budget.h"
#include "base/clock.h"
#include "base/compute.h"
#include "stream/session.h"

// Seconds. Requests may rightly take minutes, so each input is cut short.
#define TIME_LIMIT 0.05
enum { TURNS_PER_LINE = 2 };

static void check_letter(const Letter *letter)
{
    Error err;
    WireMessage message = {0};
    cJSON *json = NULL;
    if (letter->binary ? !wire_read(letter_content(letter), &message, &err)
                       : !json_get(json = json_parse(letter_content(letter), &err), "type"))
        abort();
    mesh_free(&message.mesh);
    cJSON_Delete(json);
}

static void converse(Session *session, Mailbox *mailbox, Bytes line)
{
    Error err;
    Letter *letter = letter_create(false, &err);
    if (!letter || !buffer_append(&letter->bytes, line.data, line.size, &err))
        abort();
    tray_put(&mailbox->incoming, letter);
    for (int turn = 0; turn < TURNS_PER_LINE; turn++) {
        if (!session_advance(session, &(double){0}))
            abort();
        for (; (letter = tray_take(&mailbox->outgoing, NULL)); letter_free(letter))
            check_letter(letter);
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
    Session *session =
        chunk_cache_init(&cache, MIB, &err) ? session_create(&mailbox, (AssetSource){0}, &cache, &err) : NULL;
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
