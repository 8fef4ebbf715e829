#include "params/problem.h"

#include <stdio.h>
#include <string.h>

#define TYPE_PREFIX "urn:isoforge:problem:"

static const struct {
    int status;
    const char *type, *title;
} problems[] = {
    [ERROR_NONE] = {500, TYPE_PREFIX "unknown", "Unknown error"},
    [ERROR_INVALID] = {400, TYPE_PREFIX "invalid", "Invalid request"},
    [ERROR_UNAUTHORIZED] = {401, TYPE_PREFIX "unauthorized", "Token needed"},
    [ERROR_FORBIDDEN] = {403, TYPE_PREFIX "forbidden", "Forbidden"},
    [ERROR_NOT_FOUND] = {404, TYPE_PREFIX "not-found", "Not found"},
    [ERROR_METHOD] = {405, TYPE_PREFIX "method", "Method not allowed"},
    [ERROR_CONFLICT] = {409, TYPE_PREFIX "conflict", "Conflict"},
    [ERROR_PRECONDITION] = {412, TYPE_PREFIX "precondition", "Precondition failed"},
    [ERROR_TOO_LARGE] = {413, TYPE_PREFIX "too-large", "Past a limit"},
    [ERROR_RANGE] = {416, TYPE_PREFIX "range", "Range not satisfiable"},
    [ERROR_UNREADABLE] = {422, TYPE_PREFIX "unreadable", "Unreadable file"},
    [ERROR_BUSY] = {429, TYPE_PREFIX "busy", "Busy"},
    [ERROR_CANCELED] = {503, TYPE_PREFIX "canceled", "Canceled"},
    [ERROR_TIMEOUT] = {504, TYPE_PREFIX "timeout", "Out of time"},
    [ERROR_NO_MEMORY] = {503, TYPE_PREFIX "no-memory", "Out of memory"},
    [ERROR_NO_SPACE] = {507, TYPE_PREFIX "no-space", "Out of storage"},
    [ERROR_UNAVAILABLE] = {503, TYPE_PREFIX "unavailable", "Unavailable"},
    [ERROR_INTERNAL] = {500, TYPE_PREFIX "internal", "Internal error"},
};

int problem_status(ErrorKind kind)
{
    return problems[kind].status;
}

cJSON *problem_json(const Error *err)
{
    cJSON *problem = json_with_text(cJSON_CreateObject(), "type", problems[err->kind].type);
    problem = json_with_text(problem, "title", problems[err->kind].title);
    problem = json_with_number(problem, "status", problems[err->kind].status);
    problem = json_with_text(problem, "detail", err->detail);
    return err->param[0] ? json_with_text(problem, "param", err->param) : problem;
}

bool problem_read(const cJSON *problem, Error *err)
{
    const char *type = cJSON_GetStringValue(json_get(problem, "type"));
    const char *detail = cJSON_GetStringValue(json_get(problem, "detail"));
    const char *param = cJSON_GetStringValue(json_get(problem, "param"));
    ErrorKind kind = ERROR_INTERNAL;
    for (size_t i = ERROR_INVALID; type && i < COUNT_OF(problems); i++) {
        if (strcmp(type, problems[i].type) == 0)
            kind = (ErrorKind)i;
    }
    error_record(err, kind, param ? param : "", "%s", detail ? detail : "no reason was given");
    return false;
}
