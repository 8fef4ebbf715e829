// One result of a job, with the conditional and range requests of RFC 9110.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/reply.h"
#include "api/routes.h"
#include "api/slices.h"
#include "base/memory.h"

typedef struct ByteRange {
    uint64_t first, count;
} ByteRange;

// False if the header is not one range of bytes; the whole file is then the answer. An unsatisfiable one is empty.
static bool read_range(const char *header, uint64_t size, ByteRange *out)
{
    static const char digits[] = "0123456789";
    if (!header || strncasecmp(header, "bytes=", 6) != 0)
        return false;
    const char *from = header + 6, *dash = from + strspn(from, digits), *to = dash + 1;
    if (*dash != '-' || to[strspn(to, digits)] != '\0' || (from == dash && !*to))
        return false;
    uint64_t first = strtoull(from, NULL, 10), last = *to ? strtoull(to, NULL, 10) : UINT64_MAX;
    if (from == dash)
        *out = (ByteRange){size - MIN(last, size), MIN(last, size)};
    else
        *out = (ByteRange){first, first < size ? MIN(last, size - 1) - first + 1 : 0};
    return from == dash || first <= last;
}

// `weakly` lets the tag be marked as weak.
static bool names_file(const char *tags, const JobFile *file, bool weakly)
{
    const char *found = strstr(tags, file->etag);
    return list_has(tags, "*") || (found && (weakly || found == tags || found[-1] != '/'));
}

static bool wants_range(const Exchange *exchange, const JobFile *file, ByteRange *out)
{
    const char *condition = exchange_header(exchange, "If-Range");
    return strcmp(exchange->method, "GET") == 0 && (!condition || strcmp(condition, file->etag) == 0) &&
           read_range(exchange_header(exchange, "Range"), file->content.left, out);
}

typedef struct Download {
    Slicer slicer;
    StoredFile content;
} Download;

static bool download_make(Slicer *slicer, Error *err)
{
    StoredFile *content = &((Download *)slicer)->content;
    slicer->complete = content->left <= SLICE_BYTES;
    return stored_read(content, SLICE_BYTES, &slicer->slice, err);
}

static void download_destroy(Slicer *slicer)
{
    stored_close(&((Download *)slicer)->content);
}

static bool reply_in_slices(Exchange *exchange, unsigned status, JobFile *file, Error *err)
{
    Download *download = mem_alloc(1, sizeof *download, err);
    if (!download)
        return false;
    *download = (Download){{.make = download_make, .destroy = download_destroy}, file->content};
    file->content = (StoredFile){0};
    return reply_slices(exchange, status, file->media_type, download->content.left, &download->slicer, err);
}

// The kernel sends bytes that lie in one piece, without a copy.
static bool reply_in_one_piece(Exchange *exchange, unsigned status, JobFile *file, Error *err)
{
    StoredFile *content = &file->content;
    struct MHD_Response *response =
        MHD_create_response_from_fd_at_offset64(content->left, content->descriptor, content->offset);
    if (response)
        content->ready = 0; // The response closes the descriptor.
    bool made = reply_with(exchange, status, file->media_type, response, err);
    exchange->reply_bytes = content->left;
    return made;
}

// A 304 is made in the same way, as its Content-Length must be the file's.
static bool reply_range(Exchange *exchange, unsigned status, JobFile *file, ByteRange range, Error *err)
{
    StoredFile *content = &file->content;
    content->at = range.first;
    content->left = range.count;
    if (reply_has_body(exchange, status) && !stored_fill(content, err))
        return false;
    bool one_piece = content->ready && content->ready == content->left;
    return (one_piece ? reply_in_one_piece : reply_in_slices)(exchange, status, file, err) &&
           reply_header(exchange, err, "ETag", "%s", file->etag) &&
           reply_header(exchange, err, "Accept-Ranges", "bytes") &&
           reply_header(exchange, err, "Cache-Control", "private, no-cache");
}

static bool refuse_range(Exchange *exchange, uint64_t size, Error *err)
{
    Error problem;
    error_set(&problem, ERROR_RANGE, "the range lies outside the file, which has %" PRIu64 " bytes", size);
    return reply_problem(exchange, &problem, err) &&
           reply_header(exchange, err, "Content-Range", "bytes */%" PRIu64, size);
}

static bool reply_file(Exchange *exchange, JobFile *file, Error *err)
{
    ByteRange range, whole = {0, file->content.left};
    if (exchange_header(exchange, "If-Match") && !names_file(exchange_list(exchange, "If-Match").text, file, false))
        return error_set(err, ERROR_PRECONDITION, "If-Match does not name this file, whose ETag is %s", file->etag);
    if (names_file(exchange_list(exchange, "If-None-Match").text, file, true))
        return reply_range(exchange, MHD_HTTP_NOT_MODIFIED, file, whole, err);
    if (!wants_range(exchange, file, &range))
        return reply_range(exchange, MHD_HTTP_OK, file, whole, err);
    if (range.count == 0)
        return refuse_range(exchange, whole.count, err);
    return reply_range(exchange, MHD_HTTP_PARTIAL_CONTENT, file, range, err) &&
           reply_header(exchange, err, "Content-Range", "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, range.first,
                        range.first + range.count - 1, whole.count);
}

bool serve_job_file(Exchange *exchange, Error *err)
{
    JobFile file;
    bool made = jobs_find_file(exchange->api->services.store, exchange->parts[0], exchange->parts[1], &file, err) &&
                reply_file(exchange, &file, err);
    stored_close(&file.content);
    return made;
}
