#include "stream/mailbox.h"

#include "base/budget.h"
#include "base/memory.h"

Letter *letter_create(bool binary, Error *err)
{
    Letter *letter = mem_alloc(1, sizeof *letter, err);
    if (!letter)
        return NULL;
    *letter = (Letter){.binary = binary};
    if (buffer_extend(&letter->bytes, LETTER_HEADROOM, err))
        return letter;
    letter_free(letter);
    return NULL;
}

void letter_free(Letter *letter)
{
    if (!letter)
        return;
    if (letter->reserved)
        budget_release(letter->reserved);
    buffer_free(&letter->bytes);
    mem_free(letter->refusal);
    mem_free(letter);
}

static void tray_init(Tray *tray)
{
    *tray = (Tray){.lock = PTHREAD_MUTEX_INITIALIZER};
    STAILQ_INIT(&tray->letters);
}

static void tray_free(Tray *tray)
{
    for (Letter *letter; (letter = tray_take(tray, NULL));)
        letter_free(letter);
    pthread_mutex_destroy(&tray->lock);
}

void mailbox_init(Mailbox *mailbox)
{
    tray_init(&mailbox->incoming);
    tray_init(&mailbox->outgoing);
}

void mailbox_free(Mailbox *mailbox)
{
    tray_free(&mailbox->incoming);
    tray_free(&mailbox->outgoing);
}

void tray_put(Tray *tray, Letter *letter)
{
    pthread_mutex_lock(&tray->lock);
    STAILQ_INSERT_TAIL(&tray->letters, letter, in_tray);
    tray->count++;
    tray->bytes += letter->bytes.size;
    tray->full |= tray->count >= TRAY_LETTERS || tray->bytes >= TRAY_BYTES;
    pthread_mutex_unlock(&tray->lock);
}

Letter *tray_take(Tray *tray, bool *made_room)
{
    pthread_mutex_lock(&tray->lock);
    Letter *letter = STAILQ_FIRST(&tray->letters);
    if (letter) {
        STAILQ_REMOVE_HEAD(&tray->letters, in_tray);
        tray->count--;
        tray->bytes -= letter->bytes.size;
    }
    if (tray->full && tray->count <= TRAY_LETTERS / 2 && tray->bytes <= TRAY_BYTES / 2) {
        tray->full = false;
        if (made_room)
            *made_room = true;
    }
    pthread_mutex_unlock(&tray->lock);
    return letter;
}

bool tray_is_full(Tray *tray)
{
    pthread_mutex_lock(&tray->lock);
    bool full = tray->full;
    pthread_mutex_unlock(&tray->lock);
    return full;
}

Letter *tray_peek(Tray *tray)
{
    pthread_mutex_lock(&tray->lock);
    Letter *letter = STAILQ_FIRST(&tray->letters);
    pthread_mutex_unlock(&tray->lock);
    return letter;
}
