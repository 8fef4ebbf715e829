#include "api/api.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "api/access.h"
#include "api/metrics.h"
#include "api/request.h"
#include "api/routes.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"

#define HEAD_BYTES (64 * KIB)  // For a request's line and headers, and the buffer through which its body is read.
#define LAST_REPLY_SECONDS 0.2 // For cancelled requests to get their reply.
enum {
    STORE_THREADS = 32,
    COMPUTE_THREADS = 32,
    OWN_DESCRIPTORS = 256,    // For the store, the renderer and lingering sockets.
    CLOSING_CONNECTIONS = 64, // Displaced, but not yet closed.
    DRAIN_MILLISECONDS = 5,
};

// A request may hold a file besides its socket, and a stream holds two descriptors of its socket.
static int affordable_connections(const Settings *settings)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    rlim_t wanted = 2 * (rlim_t)(settings->max_connections + settings->max_streams) + OWN_DESCRIPTORS;
    limit.rlim_cur = MAX(limit.rlim_cur, MIN(wanted, limit.rlim_max));
    setrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_cur >= wanted)
        return (int)settings->max_connections;
    int most = (int)MAX((rlim_t)settings->max_connections * limit.rlim_cur / wanted, 1);
    log_line("the limit of %ju open files leaves room for only %d connections", (uintmax_t)limit.rlim_cur, most);
    return most;
}

static void track_connection(void *context, struct MHD_Connection *http, void **connection,
                             enum MHD_ConnectionNotificationCode code)
{
    Api *api = context;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        int descriptor = MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        *connection = connections_add(&api->connections, descriptor);
        api->open_connections++;
        return;
    }
    if (*connection)
        connections_remove(&api->connections, *connection);
    api->open_connections--;
}

static void take_turn(Api *api, int most_milliseconds)
{
    int poll_milliseconds = connections_poll(&api->connections);
    waiters_poll(&api->waiters);
    MHD_UNSIGNED_LONG_LONG due = INT32_MAX;
    MHD_get_timeout(api->daemon, &due);
    int sockets = MHD_get_daemon_info(api->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    struct pollfd events[] = {{.fd = api->wake_event, .events = POLLIN}, {.fd = sockets, .events = POLLIN}};
    if (due > 0) // In the midst of a large body there is nothing to wait for.
        poll(events, COUNT_OF(events), (int)MIN(due, (unsigned)MIN(poll_milliseconds, most_milliseconds)));
    if (events[0].revents)
        eventfd_read(api->wake_event, &(eventfd_t){0});
    MHD_run(api->daemon);
}

static void *serve(void *context)
{
    Api *api = context;
    while (!api->draining)
        take_turn(api, INT32_MAX);
    return NULL;
}

static bool start_daemon(Api *api, Error *err)
{
    const Settings *settings = api->services.settings;
    int most = affordable_connections(settings);
    connections_init(&api->connections, most, settings->idle_seconds);
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, api->listener->descriptor, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, most + settings->max_streams + CLOSING_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEAD_BYTES, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, (intptr_t)ceil(settings->idle_seconds), NULL},
        {MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, NULL}, // Without which it would not use sendfile().
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)track_connection, api},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)request_finish, api},
        {MHD_OPTION_END, 0, NULL},
    };
    api->daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_ALLOW_UPGRADE, 0, NULL, NULL,
                                   request_advance, api, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    api->wake_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (api->daemon && api->wake_event >= 0 && (errno = pthread_create(&api->thread, NULL, serve, api)) == 0)
        return true;
    return error_from_errno(err, "cannot start the HTTP service");
}

static bool start_pools(Api *api, Error *err)
{
    api->pools[LANE_COMPUTE] = pool_create(COMPUTE_THREADS, err);
    api->pools[LANE_STORE] = api->waiters.pool = pool_create(STORE_THREADS, err);
    return api->pools[LANE_COMPUTE] && api->pools[LANE_STORE];
}

Api *api_start(Services services, const Listener *listener, Error *err)
{
    Api *api = access_check_settings(&services, err) ? mem_alloc(1, sizeof *api, err) : NULL;
    if (!api)
        return NULL;
    *api =
        (Api){.services = services, .listener = listener, .wake_event = -1, .waiters.lock = PTHREAD_MUTEX_INITIALIZER};
    if (kinds_print(&api->kinds, err) && (api->metrics = metrics_create(err)) && start_pools(api, err) &&
        (api->watch = jobs_watch(services.store, waiters_notify, &api->waiters, err)) && start_daemon(api, err))
        return api;
    api_stop(api);
    return NULL;
}

static void serve_while_busy(Api *api, double seconds)
{
    double deadline = clock_now() + seconds;
    while (connections_busy(&api->connections) > 0 && clock_now() < deadline)
        take_turn(api, DRAIN_MILLISECONDS);
}

// The caller becomes the HTTP thread.
void api_drain(Api *api, double seconds)
{
    if (!api)
        return;
    api->draining = true;
    shutdown(api->listener->descriptor, SHUT_RDWR); // Refuses newcomers.
    api_wake(api);
    pthread_join(api->thread, NULL);
    MHD_quiesce_daemon(api->daemon);
    waiters_notify(&api->waiters, NULL);
    serve_while_busy(api, seconds);

    connections_cancel(&api->connections);
    serve_while_busy(api, LAST_REPLY_SECONDS);
    // libmicrohttpd cannot stop while a connection is suspended.
    while (api->connections.counts[PHASE_WORKING] > 0) {
        connections_cancel(&api->connections);
        take_turn(api, DRAIN_MILLISECONDS);
    }
}

void api_stop(Api *api)
{
    if (!api)
        return;
    jobs_unwatch(api->watch);
    for (Lane lane = 0; lane < LANE_COUNT; lane++)
        pool_destroy(api->pools[lane]);
    if (api->daemon) {
        MHD_quiesce_daemon(api->daemon); // So that it leaves the listener open.
        MHD_stop_daemon(api->daemon);
    }
    if (api->wake_event >= 0)
        close(api->wake_event);
    connections_free(&api->connections);
    mem_free(api->metrics);
    buffer_free(&api->kinds);
    mem_free(api);
}
