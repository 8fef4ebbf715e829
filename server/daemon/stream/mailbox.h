// The two bounded queues between a websocket and its session. Thread-safe.
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "base/buffer.h"

// The websocket library writes its frame header in front of the bytes that it sends.
enum { LETTER_HEADROOM = 16 };

// A tray takes letters until it holds this much, so it can pass the limit by one letter.
#define TRAY_BYTES (512 * KIB)
enum { TRAY_LETTERS = 256 };

// One websocket message.
typedef struct Letter {
    STAILQ_ENTRY(Letter) in_tray;
    Buffer bytes; // The headroom, then the content.
    bool binary;
    Error *refusal;  // Why an incoming message was not kept, or NULL.
    size_t reserved; // Of the memory budget; letter_free() releases it.
} Letter;

MUST_USE Letter *letter_create(bool binary, Error *err);

// Accepts NULL.
void letter_free(Letter *letter);

static inline Bytes letter_content(const Letter *letter)
{
    return (Bytes){letter->bytes.data + LETTER_HEADROOM, letter->bytes.size - LETTER_HEADROOM};
}

// Letters on their way from one thread to another.
typedef struct Tray {
    pthread_mutex_t lock;
    STAILQ_HEAD(, Letter) letters;
    size_t count, bytes;
    bool full; // From reaching a limit until half of it has drained.
} Tray;

typedef struct Mailbox {
    Tray incoming, outgoing;
} Mailbox;

void mailbox_init(Mailbox *mailbox);
void mailbox_free(Mailbox *mailbox);

// Takes over the letter. It always fits: senders look at tray_is_full() before they write the next one.
void tray_put(Tray *tray, Letter *letter);

// The oldest letter, or NULL. Sets *made_room, if given, when that ends the tray's being full.
Letter *tray_take(Tray *tray, bool *made_room);

// The same, but the letter stays in the tray.
Letter *tray_peek(Tray *tray);

bool tray_is_full(Tray *tray);

static inline bool tray_is_empty(Tray *tray)
{
    return !tray_peek(tray);
}
