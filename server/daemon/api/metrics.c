// The Prometheus text format, version 0.0.4.
#include "api/metrics.h"

#include <inttypes.h>
#include <math.h>

#include "api/reply.h"
#include "api/routes.h"
#include "base/budget.h"
#include "base/context.h"
#include "base/memory.h"
#include "base/version.h"

enum { STATUSES = 600 };
static const double bucket_seconds[] = {0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, INFINITY};

// There is one for each route, and a last one for requests that matched none.
struct Metrics {
    _Atomic uint64_t with_status[STATUSES];
    _Atomic uint64_t in_bucket[COUNT_OF(bucket_seconds)];
    _Atomic uint64_t microseconds;
};

Metrics *metrics_create(Error *err)
{
    return mem_alloc_zeroed(route_count + 1, sizeof(Metrics), err);
}

void metrics_record(Metrics *metrics, const Route *route, unsigned status, double seconds)
{
    Metrics *row = &metrics[route ? (size_t)(route - routes) : route_count];
    size_t bucket = 0;
    while (seconds > bucket_seconds[bucket])
        bucket++;
    row->with_status[MIN(status, STATUSES - 1)]++;
    row->in_bucket[bucket]++;
    row->microseconds += (uint64_t)(1e6 * seconds);
}

// Keeps the first failure, so that a run of lines needs one check.
typedef struct Report {
    Buffer text;
    Error *err;
    bool sound;
} Report;

#define report_line(report, ...)                                                                                       \
    ((report)->sound = (report)->sound && buffer_print(&(report)->text, (report)->err, __VA_ARGS__))

static void report_family(Report *report, const char *type, const char *name, const char *help)
{
    report_line(report, "# HELP isoforge_%s %s\n# TYPE isoforge_%s %s\n", name, help, name, type);
}

static void report_value(Report *report, const char *type, const char *name, uint64_t value, const char *help)
{
    report_family(report, type, name, help);
    report_line(report, "isoforge_%s %" PRIu64 "\n", name, value);
}

static const char *route_label(size_t index)
{
    return index < route_count ? routes[index].name : "none";
}

static void report_counts(Report *report, const Metrics *metrics)
{
    report_family(report, "counter", "http_requests_total", "Requests that have ended; 499 is a client that hung up.");
    for (size_t i = 0; i <= route_count; i++) {
        for (int status = 0; status < STATUSES; status++) {
            uint64_t count = metrics[i].with_status[status];
            if (count > 0)
                report_line(report, "isoforge_http_requests_total{route=\"%s\",status=\"%d\"} %" PRIu64 "\n",
                            route_label(i), status, count);
        }
    }
}

static void report_durations(Report *report, const Metrics *row, const char *route)
{
    static const char name[] = "isoforge_http_request_duration_seconds";
    uint64_t count = 0;
    for (size_t i = 0; i < COUNT_OF(bucket_seconds); i++) {
        char bound[32] = "+Inf";
        if (isfinite(bucket_seconds[i]))
            snprintf(bound, sizeof bound, "%g", bucket_seconds[i]);
        count += row->in_bucket[i];
        report_line(report, "%s_bucket{route=\"%s\",le=\"%s\"} %" PRIu64 "\n", name, route, bound, count);
    }
    report_line(report, "%s_sum{route=\"%s\"} %.6f\n", name, route, 1e-6 * (double)row->microseconds);
    report_line(report, "%s_count{route=\"%s\"} %" PRIu64 "\n", name, route, count);
}

static void report_http(Report *report, const Api *api)
{
    report_counts(report, api->metrics);
    report_family(report, "histogram", "http_request_duration_seconds", "From a request's headers to its reply's end.");
    for (size_t i = 0; i <= route_count; i++) {
        if (api->metrics[i].microseconds > 0)
            report_durations(report, &api->metrics[i], route_label(i));
    }
    report_value(report, "gauge", "connections", (uint64_t)api->open_connections, "Open sockets, streams included.");
}

// A store that is down must not hide the other figures.
static void report_store(Report *report, Store *store)
{
    Error err;
    JobCounts jobs;
    StoreCounts stored;
    bool up = jobs_count(store, &jobs, &err) && store_count(store, &stored, &err);
    report_value(report, "gauge", "store_up", up, "Whether the database answers.");
    report_value(report, "gauge", "files_up", store_files_health(store) == FILES_UP,
                 "0 while S3 is down or refuses this daemon's keys, and no job starts here.");
    if (!up)
        return;
    report_family(report, "gauge", "jobs", "Stored jobs.");
    for (JobStatus status = 0; status < JOB_STATUSES; status++)
        report_line(report, "isoforge_jobs{status=\"%s\"} %" PRIu64 "\n", job_status_names[status],
                    jobs.with_status[status]);
    report_value(report, "gauge", "assets", stored.assets, "Stored assets.");
    report_value(report, "gauge", "stored_bytes", stored.stored_bytes, "Size of the assets and results.");
    report_value(report, "gauge", "asset_cache_bytes", stored.cache_bytes, "Memory of the assets that are loaded.");
}

static void report_derived_cache(Report *report)
{
    Cache *cache = report->sound ? context_cache(report->err) : NULL;
    report->sound = cache != NULL;
    if (!cache)
        return;
    report_value(report, "counter", "cache_builds_total", cache_builds(cache),
                 "Set-ups, surfaces and other derived values that were built rather than found in the cache.");
    report_value(report, "gauge", "derived_cache_bytes", cache_bytes(cache), "Memory of the cached derived values.");
}

static void report_streams(Report *report, StreamCounts counts)
{
    report_value(report, "gauge", "streams", counts.open, "Open websockets.");
    report_value(report, "counter", "stream_messages_total", counts.messages_sent, "Messages sent to viewers.");
    report_value(report, "counter", "stream_bytes_total", counts.bytes_sent, "Bytes sent to viewers.");
    report_value(report, "counter", "chunks_built_total", counts.chunks_built, "Terrain chunks meshed.");
    report_value(report, "counter", "chunk_cache_hits_total", counts.chunk_cache_hits, "Chunks found in the cache.");
    report_value(report, "gauge", "chunk_cache_bytes", counts.chunk_cache_bytes, "Memory of the cached chunks.");
}

bool serve_metrics(Exchange *exchange, Error *err)
{
    const Services *services = &exchange->api->services;
    Report report = {.err = err, .sound = true};
    report_family(&report, "gauge", "build_info", "The version, as a label.");
    report_line(&report, "isoforge_build_info{version=\"%s\"} 1\n", ISOFORGE_VERSION);
    report_value(&report, "gauge", "memory_bytes", mem_in_use(), "Memory allocated.");
    report_value(&report, "gauge", "memory_reserved_bytes", budget_reserved(), "Memory promised to running work.");
    report_value(&report, "gauge", "memory_budget_bytes", budget_total(), "Memory that work may be promised.");
    report_http(&report, exchange->api);
    report_store(&report, services->store);
    report_derived_cache(&report);
    if (services->streams)
        report_streams(&report, streams_count(services->streams));
    bool sent = report.sound &&
                reply_buffer(exchange, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", &report.text, err);
    buffer_free(&report.text);
    return sent;
}
