// /v1/jobs, but for the files.
#include <stdlib.h>
#include <string.h>

#include "api/reply.h"
#include "api/routes.h"
#include "base/clock.h"

#define LONGEST_WAIT_SECONDS 3600.0

// RFC 7240, with fractions allowed. It demands that only the first `wait` count, and that a bad one be ignored.
static double preferred_wait(const Exchange *exchange)
{
    HeaderList preferences = exchange_list(exchange, "Prefer");
    const char *list = preferences.text;
    for (Bytes item; list_next(&list, &item);) {
        const char *text = (const char *)item.data;
        size_t gap = strncasecmp(text, "wait", 4) == 0 ? strspn(text + 4, " \t=\"") : 0;
        double seconds = gap ? strtod(text + 4 + gap, NULL) : 0;
        if (gap)
            return seconds > 0 ? MIN(seconds, LONGEST_WAIT_SECONDS) : 0;
    }
    return 0;
}

// 202 says that the job was accepted, or waited for, and has not ended.
static bool reply_job(Exchange *exchange, cJSON *job, Error *err)
{
    bool submitted = exchange->route->body == BODY_JSON, waited = preferred_wait(exchange) > 0;
    bool pending = waited ? !job_has_ended(job) : submitted;
    return reply_json(exchange, pending ? MHD_HTTP_ACCEPTED : MHD_HTTP_OK, job, err) &&
           (!submitted || reply_location(exchange, "/v1/jobs/", exchange->waiter.job, err));
}

// Runs again whenever the waiter is woken.
static bool look_at_job(Exchange *exchange, Error *err)
{
    Api *api = exchange->api;
    Waiter *waiter = &exchange->waiter;
    waiters_add(&api->waiters, waiter);
    cJSON *job = jobs_get(api->services.store, waiter->job, err);
    if (job && !job_has_ended(job) && clock_now() < waiter->deadline && !exchange->task.canceled && !api->draining) {
        cJSON_Delete(job);
        return true;
    }
    waiters_remove(&api->waiters, waiter);
    return job && reply_job(exchange, job, err);
}

// Takes over `job`, and replies with it: at once, or when the wait that the client prefers is over.
static bool await_job(Exchange *exchange, cJSON *job, Error *err)
{
    if (!job)
        return false;
    double seconds = preferred_wait(exchange);
    Waiter *waiter = &exchange->waiter;
    *waiter = (Waiter){.deadline = clock_now() + seconds, .task = &exchange->task, .item = &exchange->item};
    snprintf(waiter->job, sizeof waiter->job, "%s", json_get_text(job, "id"));
    if (seconds == 0 || job_has_ended(job))
        return reply_job(exchange, job, err);
    cJSON_Delete(job);
    exchange->step = look_at_job;
    return look_at_job(exchange, err);
}

static bool refuse_query(const void *context, const char *name, const char *text, cJSON *object, Error *err)
{
    (void)context, (void)text, (void)object;
    return error_param(err, name,
                       "this route takes no query: a job's parameters go in the body's \"params\", and the header "
                       "'Prefer: wait=SECONDS' waits for it");
}

bool serve_job_submit(Exchange *exchange, Error *err)
{
    const Services *services = &exchange->api->services;
    const char *key = exchange_header(exchange, "Idempotency-Key");
    cJSON *request =
        exchange_read_query(exchange, refuse_query, NULL, NULL, err) ? exchange_take_json(exchange, err) : NULL;
    cJSON *job = request ? jobs_submit(services->store, request, key, (int)services->settings->max_queue, err) : NULL;
    cJSON_Delete(request);
    return await_job(exchange, job, err);
}

bool serve_job(Exchange *exchange, Error *err)
{
    return exchange_read_query(exchange, refuse_query, NULL, NULL, err) &&
           await_job(exchange, jobs_get(exchange->api->services.store, exchange->parts[0], err), err);
}

bool serve_job_list(Exchange *exchange, Error *err)
{
    return reply_page(exchange, jobs_list, err);
}

bool serve_job_cancel(Exchange *exchange, Error *err)
{
    return reply_json(exchange, MHD_HTTP_OK, jobs_cancel(exchange->api->services.store, exchange->parts[0], err), err);
}

bool serve_job_delete(Exchange *exchange, Error *err)
{
    return jobs_delete(exchange->api->services.store, exchange->parts[0], err) &&
           reply_empty(exchange, MHD_HTTP_NO_CONTENT, err);
}
