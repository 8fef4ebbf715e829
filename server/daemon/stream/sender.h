// The server's messages, and the window that paces them. One thread at a time may use a sender.
#pragma once

#include "stream/mailbox.h"
#include "stream/plan.h"
#include "stream/show.h"

// Starts as {.tray = …}.
typedef struct Sender {
    Tray *tray;
    uint32_t sent, acknowledged; // Sequence numbers; they wrap.
} Sender;

// How many binary messages may be sent now: none while the tray is full.
size_t sender_room(Sender *sender, const Delivery *delivery);

MUST_USE bool sender_acknowledge(Sender *sender, uint32_t sequence, Error *err);

// Numbers the binary message in the letter, and takes the letter over.
void send_binary(Sender *sender, Letter *letter, double time);

// `type` is "subscribed" or "updated".
MUST_USE bool send_scene(Sender *sender, const char *type, int64_t id, const Scene *scene, Error *err);

MUST_USE bool send_clock(Sender *sender, const Wish *wish, Error *err);

typedef struct Commit {
    const Place *drops;
    size_t drop_count;
    double time;
    int64_t answers;
    bool settled;
} Commit;

MUST_USE bool send_commit(Sender *sender, const Commit *commit, Error *err);

MUST_USE bool send_problem(Sender *sender, int64_t id, const Error *problem, Error *err);
