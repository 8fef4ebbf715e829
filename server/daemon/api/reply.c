#include "api/reply.h"

#include <stdarg.h>
#include <string.h>

#include "base/memory.h"
#include "params/problem.h"

enum { RETRY_SECONDS = 1 };

static bool out_of_memory(Error *err)
{
    return error_set(err, ERROR_NO_MEMORY, "out of memory while making the reply");
}

bool reply_header(Exchange *exchange, Error *err, const char *name, const char *format, ...)
{
    char text[4096];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    return MHD_add_response_header(exchange->response, name, text) == MHD_YES || out_of_memory(err);
}

bool reply_has_body(const Exchange *exchange, unsigned status)
{
    return strcmp(exchange->method, "HEAD") != 0 && status != MHD_HTTP_NOT_MODIFIED;
}

bool reply_with(Exchange *exchange, unsigned status, const char *media_type, struct MHD_Response *response, Error *err)
{
    if (exchange->response)
        MHD_destroy_response(exchange->response);
    exchange->response = response;
    exchange->status = status;
    exchange->reply_bytes = 0;
    if (!response)
        return out_of_memory(err);
    return !media_type || (reply_header(exchange, err, "Content-Type", "%s", media_type) &&
                           reply_header(exchange, err, "X-Content-Type-Options", "nosniff"));
}

bool reply_constant(Exchange *exchange, const char *media_type, Bytes content, Error *err)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(content.size, (void *)content.data, MHD_RESPMEM_PERSISTENT);
    bool made = reply_with(exchange, MHD_HTTP_OK, media_type, response, err);
    exchange->reply_bytes = content.size;
    return made && reply_header(exchange, err, "Cache-Control", "no-cache");
}

bool reply_buffer(Exchange *exchange, unsigned status, const char *media_type, Buffer *content, Error *err)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer_with_free_callback(content->size, content->data, mem_free);
    bool made = reply_with(exchange, status, media_type, response, err);
    exchange->reply_bytes = content->size;
    if (!response)
        buffer_free(content);
    *content = (Buffer){0};
    return made && reply_header(exchange, err, "Cache-Control", "no-store");
}

static bool reply_printed(Exchange *exchange, unsigned status, const char *media_type, cJSON *json, Error *err)
{
    Buffer text = {0};
    bool made = json_print(json, &text, err) && buffer_append(&text, "\n", 1, err) &&
                reply_buffer(exchange, status, media_type, &text, err);
    buffer_free(&text);
    cJSON_Delete(json);
    return made;
}

bool reply_json(Exchange *exchange, unsigned status, cJSON *json, Error *err)
{
    return json && reply_printed(exchange, status, MEDIA_JSON, json, err);
}

bool reply_empty(Exchange *exchange, unsigned status, Error *err)
{
    return reply_with(exchange, status, NULL, MHD_create_response_from_buffer(0, "", MHD_RESPMEM_PERSISTENT), err);
}

bool reply_problem(Exchange *exchange, const Error *problem, Error *err)
{
    if (!reply_printed(exchange, (unsigned)problem_status(problem->kind), MEDIA_PROBLEM, problem_json(problem), err))
        return false;
    if (problem->kind == ERROR_UNAUTHORIZED)
        return reply_header(exchange, err, "WWW-Authenticate", "Bearer realm=\"isoforge\"");
    return problem->kind != ERROR_BUSY || reply_header(exchange, err, "Retry-After", "%d", RETRY_SECONDS);
}

bool reply_location(Exchange *exchange, const char *collection, const char *id, Error *err)
{
    const char *root = exchange->api->services.settings->public_url;
    return reply_header(exchange, err, "Location", "%s%s%s", root ? root : "", collection, id);
}

// A list of JSON strings without its brackets, which is also a list as RFC 9651 has them, since it is all ASCII.
bool reply_notes(Exchange *exchange, const Notes *notes, Error *err)
{
    if (notes->count == 0)
        return true;
    Buffer text = {0};
    cJSON *list = json_notes(notes);
    bool ok = json_print(list, &text, err);
    for (size_t i = 0; ok && i < text.size; i++)
        text.data[i] = text.data[i] < 0x80 ? text.data[i] : '?';
    ok = ok && reply_header(exchange, err, "Isoforge-Notes", "%.*s", (int)text.size - 2, text.data + 1);
    cJSON_Delete(list);
    buffer_free(&text);
    return ok;
}
