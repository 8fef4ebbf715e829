// What libmicrohttpd does not watch: clients that trickle, that idle while others want in, that hang up while their
// request is worked on, or that are still sending when they are refused. For the HTTP thread alone.
#pragma once

#include <sys/queue.h>

#include "base/compute.h"

typedef enum Phase {
    PHASE_IDLE,      // Waiting for a request's head.
    PHASE_RECEIVING, // Reading its body.
    PHASE_WORKING,   // Suspended, while another thread has the request.
    PHASE_SENDING,
    PHASE_UPGRADED,
    PHASE_CLOSING,
    PHASE_LINGERING, // Closed by libmicrohttpd; what still arrives is thrown away.
    PHASE_COUNT,
} Phase;

typedef struct Connection {
    TAILQ_ENTRY(Connection) link;
    Phase phase;
    int descriptor;
    int spare;       // A copy of the descriptor to linger on, or -1.
    double deadline; // While idle, receiving or lingering.
    Task *task;      // While working: cancelled if the client hangs up.
} Connection;

typedef struct Connections {
    TAILQ_HEAD(, Connection) in[PHASE_COUNT]; // Each in order of entry.
    int counts[PHASE_COUNT];
    int most; // Not counting those upgraded.
    double idle_seconds;
    double next_poll;
} Connections;

void connections_init(Connections *all, int most, double idle_seconds);
void connections_free(Connections *all);

// Makes room, if need be, by closing the connection that has been idle longest. NULL if memory runs out.
Connection *connections_add(Connections *all, int descriptor);
void connections_remove(Connections *all, Connection *connection);

void connections_move(Connections *all, Connection *connection, Phase phase);

// Bytes of a body buy their sender more time.
void connections_credit(const Connections *all, Connection *connection, size_t bytes);

// Closing a socket with unread input resets it, and the client may never see why it was refused. This keeps it open.
void connection_linger(Connection *connection);

// Enforces deadlines and notices hang-ups. Returns the milliseconds after which to call it again.
int connections_poll(Connections *all);

// Cancels the work of every request.
void connections_cancel(Connections *all);

// How many have a request under way.
int connections_busy(const Connections *all);
