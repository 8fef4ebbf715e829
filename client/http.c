#include "client/http.h"

#include <curl/curl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/version.h"
#include "params/problem.h"

enum { CONNECT_SECONDS = 10, MOST_REPLY_BYTES = 64 * MIB };

struct Http {
    CURL *curl;
    Buffer url, authorization;
    const atomic_bool *stop;
};

// One call while it is under way.
typedef struct Transfer {
    Http *http;
    HttpCall call;
    struct curl_slist *headers;
    Buffer url, request, reply;
    FILE *file;
    Error *err;
} Transfer;

static bool is_loopback(const char *host)
{
    return !strcasecmp(host, "localhost") || !strcmp(host, "[::1]") || !strncmp(host, "127.", 4);
}

// Whether no_proxy names the host or a domain above it.
static bool is_exempt(const char *host)
{
    const char *list = getenv("no_proxy");
    if (!list || !*list)
        list = getenv("NO_PROXY");
    if (list && !strcmp(list, "*"))
        return true;
    for (size_t length; list && *(list += strspn(list, ",. \t")); list += length) {
        length = strcspn(list, ", \t");
        const char *tail = host + strlen(host) - MIN(length, strlen(host));
        if (!strncasecmp(tail, list, length) && (tail == host || tail[-1] == '.'))
            return true;
    }
    return false;
}

// No proxy can reach this machine's loopback. libcurl knows no_proxy, but libwebsockets reads only http_proxy.
static void bypass_proxy_if_exempt(const char *host)
{
    static const char *const variables[] = {"http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"};
    if (is_loopback(host) || is_exempt(host))
        for (size_t i = 0; i < COUNT_OF(variables); i++)
            unsetenv(variables[i]);
}

static bool read_url(Http *http, const char *url, Error *err)
{
    size_t length = strlen(url);
    while (length && url[length - 1] == '/')
        length--;
    if (!buffer_print(&http->url, err, "%s%.*s", strstr(url, "://") ? "" : "http://", (int)length, url))
        return false;

    char *host = NULL;
    CURLU *parts = curl_url();
    bool valid = (!strncmp(http_url(http), "http://", 7) || !strncmp(http_url(http), "https://", 8)) &&
                 !curl_url_set(parts, CURLUPART_URL, http_url(http), 0) &&
                 !curl_url_get(parts, CURLUPART_HOST, &host, 0);
    if (valid)
        bypass_proxy_if_exempt(host);
    curl_free(host);
    curl_url_cleanup(parts);
    return valid || error_set(err, ERROR_INVALID, "\"%s\" is no URL; one looks like http://127.0.0.1:8080", url);
}

Http *http_open(const char *url, const char *token, const atomic_bool *stop, Error *err)
{
    Http *http = mem_alloc_zeroed(1, sizeof *http, err);
    if (!http)
        return NULL;
    http->stop = stop;
    http->curl = curl_easy_init();
    if ((http->curl || error_set(err, ERROR_INTERNAL, "libcurl cannot start")) && read_url(http, url, err) &&
        (!token || !*token ||
         buffer_print(&http->authorization, err, "Bearer %.*s", (int)strcspn(token, "\r\n"), token)))
        return http;
    http_close(http);
    return NULL;
}

void http_close(Http *http)
{
    if (!http)
        return;
    curl_easy_cleanup(http->curl);
    buffer_free(&http->url);
    buffer_free(&http->authorization);
    mem_free(http);
}

const char *http_url(const Http *http)
{
    return (const char *)http->url.data;
}

const char *http_authorization(const Http *http)
{
    return (const char *)http->authorization.data;
}

static long status_of(const Transfer *transfer)
{
    long status = 0;
    curl_easy_getinfo(transfer->http->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t on_body(char *data, size_t item_size, size_t count, void *context)
{
    Transfer *transfer = context;
    size_t size = item_size * count;
    bool kept;
    if (transfer->file && status_of(transfer) / 100 == 2)
        kept = fwrite(data, 1, size, transfer->file) == size || error_from_errno(transfer->err, "cannot write");
    else if (transfer->reply.size + size > MOST_REPLY_BYTES)
        kept = error_set(transfer->err, ERROR_UNAVAILABLE, "the reply of %s has no end", http_url(transfer->http));
    else
        kept = buffer_append(&transfer->reply, data, size, transfer->err);
    return kept ? size : 0;
}

// The header's value is a JSON list without its brackets. Notes that cannot be read do not spoil the result.
static size_t on_header(char *line, size_t item_size, size_t count, void *context)
{
    static const char name[] = "Isoforge-Notes:";
    cJSON **notes = ((Transfer *)context)->call.notes;
    size_t size = item_size * count, skipped = sizeof name - 1;
    if (!notes || *notes || size < skipped || strncasecmp(line, name, skipped) != 0)
        return size;
    Buffer list = {0};
    Error ignored;
    if (buffer_print(&list, &ignored, "[%.*s]", (int)(size - skipped), line + skipped))
        *notes = json_parse(buffer_bytes(&list), &ignored);
    buffer_free(&list);
    return size;
}

static int on_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send, curl_off_t sent)
{
    (void)to_send, (void)sent;
    const Transfer *transfer = context;
    if (transfer->call.show_progress)
        transfer->call.show_progress(to_get > 0 ? (double)got / (double)to_get : 0);
    return !transfer->call.ignores_stop && *transfer->http->stop;
}

static PRINTF_LIKE(2, 3) bool add_header(Transfer *transfer, const char *format, ...)
{
    char *line;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&line, format, values);
    va_end(values);
    struct curl_slist *longer = length < 0 ? NULL : curl_slist_append(transfer->headers, line);
    if (length >= 0)
        free(line);
    if (!longer)
        return error_set(transfer->err, ERROR_NO_MEMORY, "out of memory");
    transfer->headers = longer;
    return true;
}

static bool add_to_query(Transfer *transfer, const char *name, const char *text)
{
    char separator = strchr((const char *)transfer->url.data, '?') ? '&' : '?';
    char *key = curl_easy_escape(transfer->http->curl, name, 0);
    char *value = curl_easy_escape(transfer->http->curl, text, 0);
    bool added = key && value ? buffer_print(&transfer->url, transfer->err, "%c%s=%s", separator, key, value)
                              : error_set(transfer->err, ERROR_NO_MEMORY, "out of memory");
    curl_free(key);
    curl_free(value);
    return added;
}

// The daemon reads a string bare, and any other value as JSON.
static bool add_param_to_query(Transfer *transfer, const cJSON *param)
{
    if (cJSON_IsString(param))
        return add_to_query(transfer, param->string, param->valuestring);
    Buffer text = {0};
    bool added =
        json_print(param, &text, transfer->err) && add_to_query(transfer, param->string, (const char *)text.data);
    buffer_free(&text);
    return added;
}

static bool set_url(Transfer *transfer)
{
    const HttpCall *call = &transfer->call;
    bool printed = buffer_print(&transfer->url, transfer->err, "%s%s", http_url(transfer->http), call->path) &&
                   (!call->file_name || add_to_query(transfer, "name", call->file_name));
    const cJSON *param;
    cJSON_ArrayForEach (param, call->query)
        printed = printed && add_param_to_query(transfer, param);
    curl_easy_setopt(transfer->http->curl, CURLOPT_URL, transfer->url.data);
    return printed;
}

static bool set_body(Transfer *transfer)
{
    const HttpCall *call = &transfer->call;
    if (strcmp(call->method, "POST") != 0 && !call->json)
        return true;
    if (call->json && !json_print(call->json, &transfer->request, transfer->err))
        return false;
    Bytes body = call->json ? buffer_bytes(&transfer->request) : call->bytes;
    curl_easy_setopt(transfer->http->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
    curl_easy_setopt(transfer->http->curl, CURLOPT_POSTFIELDS, body.size ? (const char *)body.data : "");
    return add_header(transfer, "Content-Type: application/%s", call->file_name ? "octet-stream" : "json");
}

static bool prepare(Transfer *transfer)
{
    CURL *curl = transfer->http->curl;
    const char *authorization = http_authorization(transfer->http);
    curl_easy_reset(curl);
    if (!set_url(transfer) || !set_body(transfer) ||
        (authorization && !add_header(transfer, "Authorization: %s", authorization)) ||
        (transfer->call.wait > 0 && !add_header(transfer, "Prefer: wait=%g", transfer->call.wait)))
        return false;
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, transfer->call.method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "isoforge/" ISOFORGE_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(1000 * transfer->call.timeout));
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)(512 * KIB));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    return true;
}

static bool perform(Transfer *transfer)
{
    CURLcode code = curl_easy_perform(transfer->http->curl);
    if (code == CURLE_OK || code == CURLE_WRITE_ERROR) // on_body() has said why.
        return code == CURLE_OK;
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return error_set(transfer->err, ERROR_CANCELED, "interrupted");
    return error_set(transfer->err, ERROR_UNAVAILABLE, "no answer from %s: %s", http_url(transfer->http),
                     curl_easy_strerror(code));
}

static bool read_reply(Transfer *transfer, cJSON **reply)
{
    long status = status_of(transfer);
    if (status / 100 == 2 && !reply)
        return true;
    cJSON *json = json_parse(buffer_bytes(&transfer->reply), transfer->err);
    if (status / 100 == 2 && json) {
        *reply = json;
        return true;
    }
    if (json_get(json, "detail") && json_get(json, "status"))
        problem_read(json, transfer->err);
    else
        error_record(transfer->err, ERROR_UNAVAILABLE, "", "%s gave a reply (HTTP %ld) that is not isoforge's",
                     (const char *)transfer->url.data, status);
    cJSON_Delete(json);
    return false;
}

static bool run(Transfer transfer, cJSON **reply)
{
    bool done = prepare(&transfer) && perform(&transfer) && read_reply(&transfer, reply);
    curl_slist_free_all(transfer.headers);
    buffer_free(&transfer.url);
    buffer_free(&transfer.request);
    buffer_free(&transfer.reply);
    return done;
}

bool http_call(Http *http, HttpCall call, cJSON **reply, Error *err)
{
    return run((Transfer){.http = http, .call = call, .err = err}, reply);
}

bool http_download(Http *http, HttpCall call, FILE *file, Error *err)
{
    return run((Transfer){.http = http, .call = call, .file = file, .err = err}, NULL);
}
