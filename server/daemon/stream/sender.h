// The server's messages, and the window that paces them. One thread at a time may use a sender.
#pragma once

#include "stream/mailbox.h"
#include "stream/plan.h"
#include "stream/subscription.h"

// Starts as {.queue = …}.
typedef struct Sender {
    MessageQueue *queue;
    uint32_t sent, acknowledged; // Sequence numbers; they wrap.
} Sender;

// How many binary messages may be sent now: none while the queue is full.
size_t sender_room(Sender *sender, const Delivery *delivery);

MUST_USE bool sender_acknowledge(Sender *sender, uint32_t sequence, Error *err);

// Numbers the binary message, and takes it over.
void send_binary(Sender *sender, SocketMessage *message, double time);

// `type` is "subscribed" or "updated".
MUST_USE bool send_scene(Sender *sender, const char *type, int64_t id, const Subscription *subscription, Error *err);

MUST_USE bool send_clock(Sender *sender, const Subscription *subscription, Error *err);

typedef struct Commit {
    const ChunkId *drops;
    size_t drop_count;
    double time;
    int64_t answers;
    int64_t revision; // PARAM_UNSET for a kind that has none.
    bool settled;
    const Notes *notes; // Those of the frame on show, or NULL.
} Commit;

MUST_USE bool send_commit(Sender *sender, const Commit *commit, Error *err);

MUST_USE bool send_edited(Sender *sender, int64_t id, int64_t revision, Error *err);

MUST_USE bool send_problem(Sender *sender, int64_t id, const Error *problem, Error *err);
