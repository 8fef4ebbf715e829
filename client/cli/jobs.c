#include <string.h>

#include "base/text.h"
#include "client/cli/commands.h"
#include "client/program.h"
#include "params/json.h"

#define ID_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

bool job_call(Http *http, const char *id, const char *tail, HttpCall call, cJSON **reply, Error *err)
{
    char path[256];
    if (!*id || id[strspn(id, ID_CHARACTERS)] || strlen(id) > 128)
        return error_set(err, ERROR_NOT_FOUND, "there is no job \"%s\"", id);
    snprintf(path, sizeof path, "/v1/jobs/%s%s", id, tail);
    call.path = path;
    return http_call(http, call, reply, err);
}

static bool print_job(const cJSON *job, const Arguments *arguments, Error *err)
{
    if (arguments_option(arguments, "json"))
        return program_print_json(job, err);
    char line[1024];
    snprintf(line, sizeof line, "%s  %-10s %-10s %3.0f%%  %s", json_get_text(job, "id"), json_get_text(job, "kind"),
             json_get_text(job, "status"), 100 * json_get_number(job, "progress", 0),
             json_get_text(json_get(job, "error"), "detail"));
    text_make_printable(line);
    puts(line);
    return true;
}

// Prints the page at `path`, and leaves there the path of the next, or "".
static bool print_page(Http *http, char path[static 256], const Arguments *arguments, Error *err)
{
    cJSON *page;
    if (!http_call(http, (HttpCall){.method = "GET", .path = path}, &page, err))
        return false;
    bool printed = true;
    const cJSON *job;
    cJSON_ArrayForEach (job, json_get(page, "jobs"))
        printed = printed && print_job(job, arguments, err);
    snprintf(path, 256, "%s%s", json_get(page, "next") ? "/v1/jobs?cursor=" : "", json_get_text(page, "next"));
    cJSON_Delete(page);
    return printed;
}

static bool refuse_flags(const Arguments *arguments, Error *err)
{
    for (int i = 0; i < arguments->flag_count; i++)
        if (!arguments->flags[i].own)
            return error_param(err, arguments->flags[i].name.text, "%s has no such option", arguments->words[0]);
    return true;
}

static bool call_each_job(Http *http, const Arguments *arguments, const char *method, const char *tail, Error *err)
{
    bool done = refuse_flags(arguments, err);
    for (int i = 1; done && i < arguments->word_count; i++) {
        cJSON *job = NULL;
        done = job_call(http, arguments->words[i], tail, (HttpCall){.method = method}, &job, err) &&
               print_job(job, arguments, err);
        cJSON_Delete(job);
    }
    return done;
}

bool command_jobs(Daemon *daemon, const Arguments *arguments, Error *err)
{
    if (arguments->word_count > 1)
        return call_each_job(daemon->http, arguments, "GET", "", err);
    bool listed = refuse_flags(arguments, err);
    for (char path[256] = "/v1/jobs"; listed && *path && !ferror(stdout);)
        listed = print_page(daemon->http, path, arguments, err);
    return listed;
}

bool command_cancel(Daemon *daemon, const Arguments *arguments, Error *err)
{
    if (arguments->word_count < 2)
        return error_set(err, ERROR_INVALID, "cancel needs a job's id; `isoforge jobs` lists them");
    return call_each_job(daemon->http, arguments, "POST", "/cancel", err);
}
