#include "worlds/tickets.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/limits.h"
#include "base/memory.h"
#include "store/rows.h"
#include "store/schema.h"
#include "worlds/state.h"
#include "worlds/world_rows.h"

#define BURST_SECONDS 4.0 // The allowance holds this much of the rate.
enum { TOKEN_LENGTH = sizeof TICKET_PREFIX - 1 + DIGEST_LENGTH, YEAR_SECONDS = 366 * 86400 };

struct HeldTicket {
    Ticket ticket;
    Worlds *worlds;
    int64_t most_streams;
    atomic_bool revoked;

    // Under the lock of `worlds`.
    LIST_ENTRY(HeldTicket) in_list;
    int holders;
    WatcherList watchers;
    double refilled;  // The clock_now() at which its allowance is full again.
    uint64_t checked; // The count of revocations when it was last found to be stored.
};

typedef struct TicketRequest {
    int may;
    double seconds, rate, brush_radius, view_distance;
    int64_t streams;
} TicketRequest;

enum { MAY_VIEW, MAY_EDIT };
static const char *const may_names[] = {"view", "edit", NULL};

static const Param request_params[] = {
    PARAM_CHOICE(TicketRequest, may, .choices = may_names, .help = "Whether its holder may change the world."),
    PARAM_FLOAT(TicketRequest, seconds, .min = 0.001, .max = YEAR_SECONDS, .initial = 3600,
                .help = "How long it lasts."),
    PARAM_FLOAT(TicketRequest, rate, .min = 0.25, .max = 1e6, .initial = 100,
                .help = "Brushes, undos and queries a second. Four seconds' worth may come at once."),
    PARAM_FLOAT(TicketRequest, brush_radius, .min = 0.01, .max = LIMIT_COORDINATE, .initial = 32,
                .help = "The most that a brush may reach from its centre along an axis, in cells."),
    PARAM_FLOAT(TicketRequest, view_distance, .min = 1, .max = LIMIT_COORDINATE, .initial = 2048,
                .help = "The most for a stream's view_distance, and for the sides of a window, in cells."),
    PARAM_INT(TicketRequest, streams, .min = 1, .max = 100000, .initial = 64,
              .help = "Most websockets that it may have open on one daemon."),
};
const ParamTable ticket_request_table = PARAM_TABLE(TicketRequest, request_params);

static cJSON *insert(Database *database, const char *name, const TicketRequest *asked, const char *terms, Error *err)
{
    char id[TICKET_ID_LENGTH + 1], token[TOKEN_LENGTH + 1] = TICKET_PREFIX;
    Digest digest;
    if (!digest_random(id, sizeof id, err) || !digest_random(token + strlen(token), DIGEST_LENGTH + 1, err) ||
        !digest_bytes((Bytes){(const uint8_t *)token, TOKEN_LENGTH}, &digest, err))
        return NULL;
    Sql sql = sql_begin(database, SQL_WRITE, err);
    const SqlRow *world = world_row_find(&sql, name);
    sql_run(&sql, "DELETE FROM tickets WHERE id IN (SELECT id FROM tickets WHERE expires < " SQL_NOW
                  " ORDER BY expires LIMIT 16 FOR UPDATE SKIP LOCKED)");
    const SqlRow *row = sql_run(&sql, "INSERT INTO tickets VALUES ($1, $2, $3, " SQL_NOW " + $4, $5) RETURNING expires",
                                SQL_TEXT(id), SQL_TEXT(digest.text), SQL_TEXT(world ? world->cell[0] : NULL),
                                SQL_INT(asked->seconds * SQL_SECOND), SQL_TEXT(terms));
    cJSON *ticket = json_with_text(json_with_text(cJSON_Parse(terms), "id", id), "token", token);
    ticket = json_with(json_with_text(ticket, "world", name), "expires", row ? row_time(row, 0) : NULL);
    return rows_end_with(&sql, ticket);
}

cJSON *tickets_issue(Worlds *worlds, const char *world, const cJSON *request, Error *err)
{
    TicketRequest asked;
    ParamGroup group = {&ticket_request_table, &asked};
    Buffer terms = {0};
    bool ok = params_read(&group, 1, request, "", err) && row_text_of(params_json(&group, 1), &terms, err);
    cJSON *ticket = ok ? insert(store_database(worlds->store), world, &asked, (char *)terms.data, err) : NULL;
    buffer_free(&terms);
    return ticket;
}

bool tickets_revoke(Worlds *worlds, const char *world, const char *id, Error *err)
{
    Sql sql = sql_begin(store_database(worlds->store), SQL_WRITE, err);
    const SqlRow *row = world_row_find(&sql, world);
    if (row && !sql_run(&sql, "DELETE FROM tickets WHERE id = $1 AND world = $2 RETURNING 1", SQL_TEXT(id),
                        SQL_TEXT(row->cell[0])))
        sql_fail(&sql, ERROR_NOT_FOUND, "world %s has no ticket with this id; it may have expired", world);
    char notification[64];
    snprintf(notification, sizeof notification, NOTIFY_GONE " %s", id);
    sql_notify(&sql, notification);
    return sql_end(&sql);
}

bool is_ticket(Bytes token)
{
    return token.size >= strlen(TICKET_PREFIX) && memcmp(token.data, TICKET_PREFIX, strlen(TICKET_PREFIX)) == 0;
}

static bool read_ticket(Worlds *worlds, const Digest *digest, HeldTicket *out, Error *err)
{
    enum { ID, WORLD_ID, WORLD, REMAINING, TERMS };
    Sql sql = sql_begin(store_database(worlds->store), SQL_READ, err);
    const SqlRow *row = sql_run(&sql,
                                "SELECT tickets.id, world, name, expires - " SQL_NOW ", terms "
                                "FROM tickets JOIN worlds ON worlds.id = world WHERE digest = $1",
                                SQL_TEXT(digest->text));
    if (!row) {
        sql_fail(&sql, ERROR_UNAUTHORIZED, "the ticket is wrong, has expired, or has been revoked");
        return sql_end(&sql);
    }
    TicketRequest terms = {0};
    cJSON *json = json_checked(row_json(row, TERMS), err);
    sql.ok = json && params_read_some((ParamGroup){&ticket_request_table, &terms}, json, "", err);
    cJSON_Delete(json);
    *out = (HeldTicket){.ticket = {.may_edit = terms.may == MAY_EDIT,
                                   .expires = clock_now() + (double)sql_number(row, REMAINING) / SQL_SECOND,
                                   .rate = terms.rate,
                                   .brush_radius = terms.brush_radius,
                                   .view_distance = terms.view_distance},
                        .worlds = worlds,
                        .most_streams = terms.streams};
    snprintf(out->ticket.id, sizeof out->ticket.id, "%s", row->cell[ID]);
    snprintf(out->ticket.world_id, sizeof out->ticket.world_id, "%s", row->cell[WORLD_ID]);
    snprintf(out->ticket.world, sizeof out->ticket.world, "%s", row->cell[WORLD]);
    return sql_end(&sql) && ticket_check(&out->ticket, err);
}

// One that nobody holds is remembered until its allowance is full, or a new connection would refill it.
static HeldTicket *find_and_prune(Worlds *worlds, const char *id)
{
    HeldTicket *found = NULL;
    double now = clock_now();
    for (HeldTicket *held = LIST_FIRST(&worlds->tickets), *next; held; held = next) {
        next = LIST_NEXT(held, in_list);
        if (strcmp(held->ticket.id, id) == 0) {
            found = held;
        } else if (held->holders == 0 && held->refilled <= now) {
            LIST_REMOVE(held, in_list);
            mem_free(held);
        }
    }
    return found;
}

Ticket *tickets_redeem(Worlds *worlds, Bytes token, Error *err)
{
    pthread_mutex_lock(&worlds->lock);
    uint64_t revocations = worlds->revocations;
    pthread_mutex_unlock(&worlds->lock);
    Digest digest;
    HeldTicket stored = {0};
    if (!digest_bytes(token, &digest, err) || !read_ticket(worlds, &digest, &stored, err))
        return NULL;

    pthread_mutex_lock(&worlds->lock);
    HeldTicket *held = find_and_prune(worlds, stored.ticket.id);
    if (!held) {
        stored.checked = revocations;
        held = mem_copy(&stored, 1, sizeof stored, err);
        if (held)
            LIST_INSERT_HEAD(&worlds->tickets, held, in_list);
    }
    if (held)
        held->holders++;
    // It may have been revoked after it was read, and before it was listed.
    if (worlds->revocations != revocations) {
        worlds->tickets_in_doubt = true;
        pool_wake(worlds->pool, &worlds->follower);
    }
    pthread_mutex_unlock(&worlds->lock);
    return held ? &held->ticket : NULL;
}

static void add_holders(Ticket *ticket, int count)
{
    HeldTicket *held = (HeldTicket *)ticket;
    if (!held)
        return;
    pthread_mutex_lock(&held->worlds->lock);
    held->holders += count;
    assert(held->holders >= 0);
    pthread_mutex_unlock(&held->worlds->lock);
}

Ticket *ticket_retain(Ticket *ticket)
{
    add_holders(ticket, 1);
    return ticket;
}

void ticket_release(Ticket *ticket)
{
    add_holders(ticket, -1);
}

void tickets_end(Worlds *worlds, const char *id)
{
    HeldTicket *held;
    LIST_FOREACH (held, &worlds->tickets, in_list) {
        if (strcmp(held->ticket.id, id) == 0 || strcmp(held->ticket.world_id, id) == 0) {
            held->revoked = true;
            watchers_wake(&held->watchers);
        }
    }
}

// Called, and returns, with the lock held.
static bool recheck(Worlds *worlds, HeldTicket *held, Error *err)
{
    uint64_t revocations = worlds->revocations;
    held->holders++;
    pthread_mutex_unlock(&worlds->lock);
    Sql sql = sql_begin(store_database(worlds->store), SQL_READ, err);
    bool is_stored = sql_run(&sql, "SELECT 1 FROM tickets WHERE id = $1", SQL_TEXT(held->ticket.id)) != NULL;
    bool ok = sql_end(&sql);
    pthread_mutex_lock(&worlds->lock);
    held->holders--;
    if (ok)
        held->checked = revocations;
    if (ok && !is_stored)
        tickets_end(worlds, held->ticket.id);
    return ok;
}

bool tickets_recheck(Worlds *worlds, Error *err)
{
    pthread_mutex_lock(&worlds->lock);
    HeldTicket *held = worlds->tickets_in_doubt ? LIST_FIRST(&worlds->tickets) : NULL;
    worlds->tickets_in_doubt = false;
    bool ok = true;
    for (; held && ok; held = LIST_NEXT(held, in_list))
        ok = held->holders == 0 || held->checked == worlds->revocations || recheck(worlds, held, err);
    worlds->tickets_in_doubt |= !ok;
    pthread_mutex_unlock(&worlds->lock);
    return ok;
}

void tickets_free(Worlds *worlds)
{
    for (HeldTicket *held = LIST_FIRST(&worlds->tickets), *next; held; held = next) {
        assert(held->holders == 0);
        next = LIST_NEXT(held, in_list);
        mem_free(held);
    }
}

bool ticket_check(const Ticket *ticket, Error *err)
{
    if (ticket && clock_now() >= ticket->expires)
        return error_set(err, ERROR_UNAUTHORIZED, "the ticket has expired");
    return !ticket || !((const HeldTicket *)ticket)->revoked ||
           error_set(err, ERROR_UNAUTHORIZED, "the ticket has been revoked, or its world deleted");
}

bool ticket_watch(Ticket *ticket, Watcher *watcher, Error *err)
{
    HeldTicket *held = (HeldTicket *)ticket;
    if (!held)
        return true;
    pthread_mutex_lock(&held->worlds->lock);
    int64_t count = 0;
    const Watcher *other;
    LIST_FOREACH (other, &held->watchers, in_list)
        count++;
    bool has_room = count < held->most_streams;
    if (has_room)
        watchers_add(&held->watchers, held->worlds, watcher);
    pthread_mutex_unlock(&held->worlds->lock);
    return has_room || error_set(err, ERROR_BUSY, "this ticket has its limit of %d streams open", (int)count);
}

// A token bucket, kept as the time at which it will be full.
bool ticket_spend(Ticket *ticket, double cost, Error *err)
{
    HeldTicket *held = (HeldTicket *)ticket;
    if (!held)
        return true;
    double seconds = cost / ticket->rate, now = clock_now();
    if (seconds > BURST_SECONDS)
        return error_set(err, ERROR_TOO_LARGE, "this counts as %g brushes, and the ticket allows %g at once", cost,
                         BURST_SECONDS * ticket->rate);
    pthread_mutex_lock(&held->worlds->lock);
    double owed = MAX(held->refilled - now, 0) + seconds;
    if (owed <= BURST_SECONDS)
        held->refilled = now + owed;
    pthread_mutex_unlock(&held->worlds->lock);
    return owed <= BURST_SECONDS ||
           error_set(err, ERROR_BUSY, "this ticket is past its rate of %g a second; retry shortly", ticket->rate);
}

static bool chooses_view(const char *name)
{
    static const char *const names[] = {"world",
                                        "revision",
                                        "size",
                                        "origin",
                                        "closed",
                                        "scroll",
                                        "scroll_speed",
                                        "scroll_direction",
                                        "time",
                                        "fps",
                                        "eye",
                                        "target",
                                        "up",
                                        "fov",
                                        "width",
                                        "height",
                                        "style",
                                        "background",
                                        "color",
                                        "vertex_colors",
                                        "view_distance",
                                        "lighting",
                                        "sun",
                                        "water_level",
                                        "projection"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) == 0)
            return true;
    }
    return false;
}

static bool refuse_world(const Ticket *ticket, Error *err)
{
    error_set(err, ERROR_FORBIDDEN, "this ticket opens only the world that it was made for; set world to \"%s\"",
              ticket->world);
    return error_blame(err, "world");
}

bool ticket_check_params(const Ticket *ticket, const cJSON *params, Error *err)
{
    if (!ticket)
        return true;
    if (!json_has_text(params, "world", ticket->world))
        return refuse_world(ticket, err);
    for (const cJSON *member = params->child; member; member = member->next) {
        if (!cJSON_IsNull(member) && !chooses_view(member->string)) {
            error_set(err, ERROR_FORBIDDEN, "a ticket may choose a view, but not %.100s", member->string);
            return error_blame(err, member->string);
        }
    }
    const cJSON *size = json_get(params, "size");
    for (const cJSON *side = cJSON_IsArray(size) ? size->child : size; side; side = side == size ? NULL : side->next) {
        if (cJSON_IsNumber(side) && side->valuedouble > ticket->view_distance) {
            error_set(err, ERROR_FORBIDDEN, "this ticket limits size to %g cells", ticket->view_distance);
            return error_blame(err, "size");
        }
    }
    return true;
}

OpenWorld *ticket_open_world(const Ticket *ticket, Worlds *worlds, const char *name, Error *err)
{
    if (!ticket_check(ticket, err) || (ticket && strcmp(name, ticket->world) != 0 && !refuse_world(ticket, err)))
        return NULL;
    OpenWorld *world = world_open(worlds, name, err);
    if (!world || !ticket || strcmp(world->id, ticket->world_id) == 0)
        return world;
    world_release(world);
    error_set(err, ERROR_FORBIDDEN, "this ticket was made for an earlier world of the name %s", name);
    return NULL;
}
