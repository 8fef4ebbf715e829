#include "api/connections.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

#define SLOWEST_BYTES_PER_SECOND 1024.0
#define LINGER_SECONDS 5.0
enum { BUSY_POLL_MILLISECONDS = 20, IDLE_POLL_MILLISECONDS = 250, MOST_LINGERING = 64 };

void connections_init(Connections *all, int most, double idle_seconds)
{
    *all = (Connections){.most = most, .idle_seconds = idle_seconds};
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        TAILQ_INIT(&all->in[phase]);
}

static void enter(Connections *all, Connection *connection, Phase phase)
{
    connection->phase = phase;
    connection->deadline = clock_now() + (phase == PHASE_LINGERING ? LINGER_SECONDS : all->idle_seconds);
    TAILQ_INSERT_TAIL(&all->in[phase], connection, link);
    all->counts[phase]++;
}

static void leave(Connections *all, Connection *connection)
{
    TAILQ_REMOVE(&all->in[connection->phase], connection, link);
    all->counts[connection->phase]--;
}

void connections_move(Connections *all, Connection *connection, Phase phase)
{
    leave(all, connection);
    enter(all, connection, phase);
}

// libmicrohttpd then sees the end of the input, and closes the socket itself.
static void hang_up(Connections *all, Connection *connection)
{
    shutdown(connection->descriptor, SHUT_RDWR);
    connections_move(all, connection, PHASE_CLOSING);
}

static void discard(Connections *all, Connection *connection)
{
    leave(all, connection);
    if (connection->spare >= 0)
        close(connection->spare);
    mem_free(connection);
}

void connections_free(Connections *all)
{
    for (Connection *next, *each = TAILQ_FIRST(&all->in[PHASE_LINGERING]); each; each = next) {
        next = TAILQ_NEXT(each, link);
        discard(all, each);
    }
}

int connections_busy(const Connections *all)
{
    return all->counts[PHASE_RECEIVING] + all->counts[PHASE_WORKING] + all->counts[PHASE_SENDING];
}

static void make_room(Connections *all)
{
    Connection *victim = TAILQ_FIRST(&all->in[PHASE_IDLE]);
    if (!victim) { // Then the slowest upload goes, unless all are keeping up.
        Connection *each;
        double soonest = clock_now() + all->idle_seconds - 1;
        TAILQ_FOREACH (each, &all->in[PHASE_RECEIVING], link) {
            if (each->deadline < soonest) {
                soonest = each->deadline;
                victim = each;
            }
        }
    }
    if (victim)
        hang_up(all, victim);
}

Connection *connections_add(Connections *all, int descriptor)
{
    if (all->counts[PHASE_IDLE] + connections_busy(all) >= all->most)
        make_room(all);
    Error err;
    Connection *connection = mem_alloc(1, sizeof *connection, &err);
    if (connection) {
        *connection = (Connection){.descriptor = descriptor, .spare = -1};
        enter(all, connection, PHASE_IDLE);
    }
    return connection;
}

void connections_remove(Connections *all, Connection *connection)
{
    if (connection->spare >= 0 && all->counts[PHASE_LINGERING] < MOST_LINGERING)
        connections_move(all, connection, PHASE_LINGERING);
    else
        discard(all, connection);
}

void connections_credit(const Connections *all, Connection *connection, size_t bytes)
{
    connection->deadline =
        MIN(connection->deadline + (double)bytes / SLOWEST_BYTES_PER_SECOND, clock_now() + all->idle_seconds);
}

void connection_linger(Connection *connection)
{
    if (connection->spare < 0)
        connection->spare = fcntl(connection->descriptor, F_DUPFD_CLOEXEC, 0);
}

void connections_cancel(Connections *all)
{
    Connection *each;
    TAILQ_FOREACH (each, &all->in[PHASE_WORKING], link)
        each->task->canceled = true;
}

static void notice_hang_ups(Connections *all)
{
    Connection *each;
    TAILQ_FOREACH (each, &all->in[PHASE_WORKING], link) {
        if (poll(&(struct pollfd){.fd = each->descriptor, .events = POLLRDHUP}, 1, 0) > 0)
            each->task->canceled = true;
    }
}

// On TCP, MSG_TRUNC drops the bytes without copying them.
static bool is_still_sending(const Connection *connection)
{
    static char never_written[16 * MIB];
    ssize_t count = recv(connection->spare, never_written, sizeof never_written, MSG_TRUNC | MSG_DONTWAIT);
    return count > 0 || (count < 0 && errno == EAGAIN);
}

static void enforce_deadlines(Connections *all, Phase phase, double now)
{
    for (Connection *next, *each = TAILQ_FIRST(&all->in[phase]); each; each = next) {
        next = TAILQ_NEXT(each, link);
        if (phase == PHASE_LINGERING && (now > each->deadline || !is_still_sending(each)))
            discard(all, each);
        else if (now > each->deadline)
            hang_up(all, each);
        else if (phase == PHASE_IDLE)
            break; // The rest have later deadlines.
    }
}

int connections_poll(Connections *all)
{
    double now = clock_now();
    if (now >= all->next_poll) {
        all->next_poll = now + 1e-3 * BUSY_POLL_MILLISECONDS;
        notice_hang_ups(all);
        enforce_deadlines(all, PHASE_IDLE, now);
        enforce_deadlines(all, PHASE_RECEIVING, now);
        enforce_deadlines(all, PHASE_LINGERING, now);
    }
    return all->counts[PHASE_WORKING] + all->counts[PHASE_LINGERING] > 0 ? BUSY_POLL_MILLISECONDS
                                                                         : IDLE_POLL_MILLISECONDS;
}
