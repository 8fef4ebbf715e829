// Tickets: tokens that open one world's mesh stream and queries, within limits. Only their digests are stored.
// Thread-safe; a call may block unless it is called quick.
#pragma once

#include "params/params.h"
#include "worlds/worlds.h"

#define TICKET_PREFIX "isoticket_" // Of every ticket's token.
enum { TICKET_ID_LENGTH = 16 };

// One for all of this daemon's requests and sockets that came with the same token. These members never change.
typedef struct Ticket {
    char id[TICKET_ID_LENGTH + 1];
    char world_id[WORLD_ID_LENGTH + 1], world[WORLD_NAME_MOST + 1];
    bool may_edit;
    double expires;       // A clock_now().
    double rate;          // What ticket_spend() allows each second.
    double brush_radius;  // The most that a brush may reach from its centre along an axis, in cells.
    double view_distance; // The most for a stream, and for the sides of a window, in cells.
} Ticket;

// The JSON object that asks for one.
extern const ParamTable ticket_request_table;

// {"id", "token", "may", "expires", …}. Nothing gives the token again.
MUST_USE cJSON *tickets_issue(Worlds *worlds, const char *world, const cJSON *request, Error *err);
MUST_USE bool tickets_revoke(Worlds *worlds, const char *world, const char *id, Error *err);

// Quick: whether a token has a ticket's form.
bool is_ticket(Bytes token);

// Holds the ticket. ERROR_UNAUTHORIZED if it is unknown, has expired, or is revoked.
MUST_USE Ticket *tickets_redeem(Worlds *worlds, Bytes token, Error *err);

// Quick. Both accept NULL.
Ticket *ticket_retain(Ticket *ticket);
void ticket_release(Ticket *ticket);

// The rest are quick, but for the last. A NULL ticket stands for the daemon's token, which passes every check.

// Fails with ERROR_UNAUTHORIZED once it has expired, or it or its world has been deleted.
MUST_USE bool ticket_check(const Ticket *ticket, Error *err);

// For a socket: wakes the watcher when the ticket is revoked, but not when it expires. ERROR_BUSY if it has too many
// sockets already. Stop the watcher before releasing the ticket.
MUST_USE bool ticket_watch(Ticket *ticket, Watcher *watcher, Error *err);

// Takes `cost` from an allowance that refills at the ticket's rate. A brush or an undo costs 1, which world_edit() and
// world_undo() take themselves. ERROR_BUSY if too little is left, and ERROR_TOO_LARGE if there never could be enough.
MUST_USE bool ticket_spend(Ticket *ticket, double cost, Error *err);

// Terrain's parameters must name the ticket's world, and may otherwise only choose a view. Else ERROR_FORBIDDEN.
MUST_USE bool ticket_check_params(const Ticket *ticket, const cJSON *params, Error *err);

// As world_open(), but ERROR_FORBIDDEN for any world but the ticket's own.
MUST_USE OpenWorld *ticket_open_world(const Ticket *ticket, Worlds *worlds, const char *name, Error *err);
