// isoforged: starts the services in order, waits for a signal, and stops them in reverse.
#include <signal.h>
#include <unistd.h>

#include "api/api.h"
#include "api/token.h"
#include "base/budget.h"
#include "base/clock.h"
#include "base/compute.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/version.h"
#include "devices.h"
#include "jobs/upkeep.h"
#include "jobs/workers.h"
#include "process.h"
#include "store/assets.h"

enum { EXIT_USAGE = 2, TRIM_SECONDS = 60, DAY_SECONDS = 86400 };

// Shares of the process's memory. What the allocator may not have is for libraries, the GL driver and stacks.
#define ALLOCATOR_SHARE 0.9
#define WORK_SHARE 0.7
#define ASSET_CACHE_SHARE 0.1
#define CHUNK_CACHE_SHARE 0.05
#define WORLD_CACHE_SHARE 0.05

typedef struct Daemon {
    Listener listener;
    Token token;
    Store *store;
    Worlds *worlds;
    Upkeep *upkeep;
    DeviceWatch devices;
    Workers *workers;
    Streams *streams;
    Api *api;
} Daemon;

static size_t memory_share(const Settings *settings, double share)
{
    return (size_t)(share * (double)settings->memory_bytes);
}

static StoreOptions store_options(const Settings *settings)
{
    return (StoreOptions){.data = settings->data,
                          .database = settings->database,
                          .files = settings->files,
                          .most_bytes = settings->storage_bytes,
                          .cache_bytes = memory_share(settings, ASSET_CACHE_SHARE),
                          .keep_seconds = settings->keep_days * DAY_SECONDS};
}

static bool open_store(Daemon *daemon, const Settings *settings, Error *err)
{
    StoreOptions options = store_options(settings);
    daemon->store = store_open(&options, err);
    if (daemon->store && settings->role != ROLE_ALL && !store_is_shared(daemon->store))
        return error_set(err, ERROR_INVALID, "--role %s needs a store that daemons share: give --database and --files",
                         role_names[settings->role]);
    daemon->worlds = daemon->store ? worlds_start(daemon->store, memory_share(settings, WORLD_CACHE_SHARE), err) : NULL;
    daemon->upkeep = daemon->worlds ? upkeep_start(daemon->store, options.keep_seconds, err) : NULL;
    return daemon->upkeep != NULL;
}

static bool start_work(Daemon *daemon, const Settings *settings, Error *err)
{
    WorkerLimits worker_limits = {settings->max_job_seconds, settings->lease_seconds};
    StreamLimits stream_limits = {(int)settings->max_streams, MIN(memory_share(settings, CHUNK_CACHE_SHARE), GIB)};
    return renderer_start_on(settings->renderer, (int)settings->gpu, err) &&
           device_watch_start(&daemon->devices, err) &&
           (settings->role == ROLE_API || (daemon->workers = workers_start(daemon->store, worker_limits, err))) &&
           (settings->role == ROLE_WORKER ||
            (daemon->streams = streams_start(assets_source(daemon->store), daemon->worlds, stream_limits, err)));
}

static bool start(Daemon *daemon, const Settings *settings, Error *err)
{
    compute_set_threads((int)settings->threads);
    process_configure(compute_threads());
    mem_set_limit(memory_share(settings, ALLOCATOR_SHARE));
    budget_set_total(memory_share(settings, WORK_SHARE));
    if (!listener_open(settings->listen, &daemon->listener, err) || !open_store(daemon, settings, err) ||
        !token_settle(settings, !daemon->listener.loopback || settings->public_url, &daemon->token, err) ||
        !start_work(daemon, settings, err))
        return false;
    Services services = {settings, daemon->token.text, daemon->store, daemon->worlds, daemon->streams};
    daemon->api = api_start(services, &daemon->listener, err);
    return daemon->api != NULL;
}

static void announce(const Daemon *daemon)
{
    printf("listening on %s\n", daemon->listener.url);
    if (daemon->token.is_new)
        printf("token: %s\n", daemon->token.text);
    fflush(stdout);
    if (daemon->token.path[0])
        log_line("requests need the token in %s", daemon->token.path);
}

// Meanwhile, spare memory goes back to the system each minute.
static void await_signal(const sigset_t *signals)
{
    for (clock_t before = clock(); sigtimedwait(signals, NULL, &(struct timespec){.tv_sec = TRIM_SECONDS}) < 0;
         before = clock()) {
        bool was_idle = clock() - before < TRIM_SECONDS * CLOCKS_PER_SEC / 200;
        process_trim(was_idle);
    }
    log_line("shutting down");
    // A second signal ends the process at once, which loses nothing stored.
    pthread_sigmask(SIG_UNBLOCK, signals, NULL);
}

static void stop(Daemon *daemon, double seconds)
{
    double deadline = clock_now() + seconds;
    workers_drain(daemon->workers);
    upkeep_stop(daemon->upkeep);
    api_drain(daemon->api, seconds);
    streams_stop(daemon->streams);
    api_stop(daemon->api);
    workers_stop(daemon->workers, MAX(deadline - clock_now(), 0));
    device_watch_stop(&daemon->devices);
    renderer_stop();
    worlds_stop(daemon->worlds);
    context_cache_close();
    store_close(daemon->store);
}

static bool serve(const Settings *settings, Error *err)
{
    sigset_t signals; // Blocked before any thread starts, so that only this one takes them.
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    Daemon daemon = {0};
    bool started = start(&daemon, settings, err);
    if (started) {
        announce(&daemon);
        await_signal(&signals);
    }
    stop(&daemon, started ? settings->drain_seconds : 0);
    return started;
}

static bool obey(const Settings *settings, Error *err)
{
    StoreOptions options = store_options(settings);
    switch (settings->command) {
    case COMMAND_SERVE:
        return serve(settings, err);
    case COMMAND_MIGRATE:
        return store_migrate(&options, err);
    case COMMAND_CHECK:
        compute_set_threads((int)settings->threads);
        process_configure(compute_threads());
        return devices_check((int)settings->gpu, stdout, err);
    case COMMAND_HELP:
        settings_print_help(stdout);
        break;
    case COMMAND_VERSION:
        puts("isoforged " ISOFORGE_VERSION);
        break;
    }
    return true;
}

int main(int count, char **arguments)
{
    // A lost peer or a file past its size limit is an error for one request to report.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    Settings settings;
    Error err;
    int status = !settings_read(count, arguments, &settings, &err) ? EXIT_USAGE : !obey(&settings, &err);
    if (status != 0)
        fprintf(stderr, "isoforged: %s\n%s", err.detail, status == EXIT_USAGE ? "See isoforged --help.\n" : "");
    settings_free(&settings);
    return status;
}
