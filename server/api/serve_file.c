// One result of a job, with the conditional and range requests of RFC 9110.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/reply.h"
#include "api/routes.h"

typedef struct Span {
    uint64_t first, count;
} Span;

// False if the header is not one range of bytes; the whole file is then the answer. An unsatisfiable one is empty.
static bool read_range(const char *header, uint64_t size, Span *out)
{
    static const char digits[] = "0123456789";
    if (!header || strncasecmp(header, "bytes=", 6) != 0)
        return false;
    const char *from = header + 6, *dash = from + strspn(from, digits), *to = dash + 1;
    if (*dash != '-' || to[strspn(to, digits)] != '\0' || (from == dash && !*to))
        return false;
    uint64_t first = strtoull(from, NULL, 10), last = *to ? strtoull(to, NULL, 10) : UINT64_MAX;
    if (from == dash)
        *out = (Span){size - MIN(last, size), MIN(last, size)};
    else
        *out = (Span){first, first < size ? MIN(last, size - 1) - first + 1 : 0};
    return from == dash || first <= last;
}

static bool client_has(const Exchange *exchange, const JobFile *file)
{
    const char *held = exchange_header(exchange, "If-None-Match");
    return held && (strstr(held, file->etag) || strcmp(held, "*") == 0);
}

// Takes over the descriptor. A 304 is made from the file too, as its Content-Length must be the file's.
static bool reply_span(Exchange *exchange, unsigned status, const JobFile *file, Span span, Error *err)
{
    struct MHD_Response *response =
        MHD_create_response_from_fd_at_offset64(span.count, file->descriptor, file->offset + span.first);
    if (!response)
        close(file->descriptor);
    bool made = reply_with(exchange, status, file->format->media_type, response, err);
    exchange->reply_bytes = status == MHD_HTTP_NOT_MODIFIED ? 0 : span.count;
    return made && reply_header(exchange, err, "ETag", "%s", file->etag) &&
           reply_header(exchange, err, "Accept-Ranges", "bytes") &&
           reply_header(exchange, err, "Cache-Control", "private, no-cache");
}

static bool refuse_range(Exchange *exchange, const JobFile *file, Error *err)
{
    Error problem;
    close(file->descriptor);
    error_set(&problem, ERROR_RANGE, "the range lies outside the file, which has %" PRIu64 " bytes", file->size);
    return reply_problem(exchange, &problem, err) &&
           reply_header(exchange, err, "Content-Range", "bytes */%" PRIu64, file->size);
}

bool serve_job_file(Exchange *exchange, Error *err)
{
    JobFile file;
    if (!jobs_open_file(exchange->api->services.store, exchange->parts[0], exchange->parts[1], &file, err))
        return false;
    Span span, whole = {0, file.size};
    if (client_has(exchange, &file))
        return reply_span(exchange, MHD_HTTP_NOT_MODIFIED, &file, whole, err);
    const char *condition = exchange_header(exchange, "If-Range");
    if ((condition && strcmp(condition, file.etag) != 0) ||
        !read_range(exchange_header(exchange, "Range"), file.size, &span))
        return reply_span(exchange, MHD_HTTP_OK, &file, whole, err);
    if (span.count == 0)
        return refuse_range(exchange, &file, err);
    return reply_span(exchange, MHD_HTTP_PARTIAL_CONTENT, &file, span, err) &&
           reply_header(exchange, err, "Content-Range", "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, span.first,
                        span.first + span.count - 1, file.size);
}
