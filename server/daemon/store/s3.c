// A failure that may pass is retried after a random wait, whose upper bound doubles each time: the "full jitter" of
// Brooker, "Exponential Backoff And Jitter". A download goes on from the byte where it broke off.
#include "store/s3.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compute.h"
#include "base/digest.h"
#include "base/memory.h"
#include "store/aws_signature.h"

// These mean the same in a URL, a signature and an object's name.
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/"

#define FIRST_BACKOFF_SECONDS 0.05

enum { MOST_IDLE = 8, LONGEST_URL = 1024, CONNECT_SECONDS = 5, STALL_SECONDS = 30 };

// A request is given up after so many retries in a row, or so long after its first failure, with no byte gained.
enum { MOST_RETRIES = 7, RETRY_SECONDS = 10 };

struct S3Bucket {
    char base[LONGEST_URL]; // The URL of the prefix.
    char host[LONGEST_URL];
    size_t path_start; // In `base`.
    const char *region;

    pthread_mutex_t keys_lock;
    AwsKeys keys;
    uint64_t key_lookups; // Requests that are refused together look for fresh keys only once.

    pthread_mutex_t lock;
    CURL *idle[MOST_IDLE]; // Each keeps its connection open.
    int idle_count;
};

typedef struct S3Request {
    const char *method, *name;
    Bytes body;
    Digest body_sha256;
    Spool *out;
    uint64_t offset, left; // What is still to be downloaded.
    Error *err;
} S3Request;

// One try at a request.
typedef struct S3Transfer {
    S3Request *request;
    CURL *curl;
    char error_body[1024]; // The start of it.
    char region[64];       // The bucket's, if the reply names it.
    bool aborted;          // By us, with the request's `err` set.
} S3Transfer;

static int length_without_slashes(const char *text)
{
    int length = (int)strlen(text);
    while (length && text[length - 1] == '/')
        length--;
    return length;
}

static bool configure(S3Bucket *bucket, const char *path, Error *err)
{
    if (!*path || *path == '/' || path[strspn(path, PLAIN_CHARACTERS)] || strlen(path) > LONGEST_URL / 2)
        return error_set(err, ERROR_INVALID, "the files must be s3://BUCKET/PREFIX, in letters, digits and . _ - /");
    char amazon[128];
    bucket->region = aws_variable("AWS_REGION", aws_variable("AWS_DEFAULT_REGION", "us-east-1"));
    snprintf(amazon, sizeof amazon, "https://s3.%s.amazonaws.com", bucket->region);
    const char *endpoint = aws_variable("AWS_ENDPOINT_URL_S3", aws_variable("AWS_ENDPOINT_URL", amazon));
    snprintf(bucket->base, sizeof bucket->base, "%.*s/%.*s", length_without_slashes(endpoint), endpoint,
             length_without_slashes(path), path);

    const char *scheme_end = strstr(bucket->base, "://"), *host = scheme_end ? scheme_end + 3 : bucket->base;
    snprintf(bucket->host, sizeof bucket->host, "%.*s", (int)strcspn(host, "/"), host);
    bucket->path_start = host - bucket->base + strlen(bucket->host);
    return aws_keys_find(&bucket->keys, err);
}

S3Bucket *s3_open(const char *url, Error *err)
{
    S3Bucket *bucket = mem_alloc_zeroed(1, sizeof *bucket, err);
    if (!bucket)
        return NULL;
    curl_global_init(CURL_GLOBAL_DEFAULT);
    pthread_mutex_init(&bucket->keys_lock, NULL);
    pthread_mutex_init(&bucket->lock, NULL);
    if (configure(bucket, url + strlen("s3://"), err))
        return bucket;
    s3_close(bucket);
    return NULL;
}

void s3_close(S3Bucket *bucket)
{
    if (!bucket)
        return;
    while (bucket->idle_count)
        curl_easy_cleanup(bucket->idle[--bucket->idle_count]);
    curl_global_cleanup();
    mem_free(bucket);
}

static CURL *handle_take(S3Bucket *bucket)
{
    pthread_mutex_lock(&bucket->lock);
    CURL *curl = bucket->idle_count ? bucket->idle[--bucket->idle_count] : NULL;
    pthread_mutex_unlock(&bucket->lock);
    return curl ? curl : curl_easy_init();
}

static void handle_return(S3Bucket *bucket, CURL *curl)
{
    curl_easy_reset(curl);
    pthread_mutex_lock(&bucket->lock);
    bool kept = bucket->idle_count < MOST_IDLE;
    if (kept)
        bucket->idle[bucket->idle_count++] = curl;
    pthread_mutex_unlock(&bucket->lock);
    if (!kept)
        curl_easy_cleanup(curl);
}

static long status_of(const S3Transfer *transfer)
{
    long status = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t receive_header(char *data, size_t one, size_t size, void *context)
{
    (void)one;
    static const char name[] = "x-amz-bucket-region:";
    S3Transfer *transfer = context;
    char line[128];
    snprintf(line, sizeof line, "%.*s", (int)size, data);
    if (strncasecmp(line, name, strlen(name)) == 0)
        (void)!sscanf(line + strlen(name), " %63[a-z0-9-]", transfer->region);
    return size;
}

static bool download(S3Request *request, long status, Bytes bytes)
{
    if (bytes.size > request->left || (status != 206 && request->offset > 0))
        return error_set(request->err, ERROR_INTERNAL, "S3 sent other bytes of %s than were asked for", request->name);
    request->offset += bytes.size;
    request->left -= bytes.size;
    return spool_write(request->out, bytes, request->err);
}

static size_t receive_body(char *data, size_t one, size_t size, void *context)
{
    (void)one;
    S3Transfer *transfer = context;
    long status = status_of(transfer);
    size_t length = strlen(transfer->error_body);
    if (transfer->request->out && status / 100 == 2)
        transfer->aborted = !download(transfer->request, status, (Bytes){(const uint8_t *)data, size});
    else
        snprintf(transfer->error_body + length, sizeof transfer->error_body - length, "%.*s", (int)size, data);
    return transfer->aborted ? 0 : size;
}

static int check_task(void *context, curl_off_t to_receive, curl_off_t received, curl_off_t to_send, curl_off_t sent)
{
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    S3Transfer *transfer = context;
    transfer->aborted = transfer->aborted || !task_continue(transfer->request->err);
    return transfer->aborted;
}

static CURLcode perform(S3Transfer *transfer, const char *url, struct curl_slist *headers)
{
    const S3Request *request = transfer->request;
    CURL *curl = transfer->curl;
    char range[48];
    snprintf(range, sizeof range, "%" PRIu64 "-%" PRIu64, request->offset, request->offset + request->left - 1);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_RANGE, request->out ? range : NULL);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)(256 * KIB));
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, receive_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_task);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    if (request->body.data) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body.data);
    }
    return curl_easy_perform(curl);
}

static ErrorKind error_kind_of(long status, const char *code)
{
    static const char *const refusals[] = {"ExpiredToken", "InvalidToken", "TokenRefreshRequired", "NoSuchBucket",
                                           "AuthorizationHeaderMalformed"};
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        if (strcmp(code, refusals[i]) == 0)
            return ERROR_UNAUTHORIZED;
    if (strcmp(code, "AccessDenied") == 0)
        return ERROR_FORBIDDEN;
    if (strcmp(code, "RequestTimeout") == 0 || strcmp(code, "OperationAborted") == 0)
        return ERROR_UNAVAILABLE;
    switch (status) {
    case 301:
    case 401:
    case 403:
        return ERROR_UNAUTHORIZED;
    case 404:
        return ERROR_NOT_FOUND;
    case 408:
    case 429:
        return ERROR_UNAVAILABLE;
    case 416:
        return ERROR_UNREADABLE;
    case 507:
        return ERROR_NO_SPACE;
    default:
        return status >= 500 ? ERROR_UNAVAILABLE : ERROR_INTERNAL;
    }
}

// Of the XML only the code and the region are repeated: the rest can quote the keys.
static bool report_status(const S3Bucket *bucket, S3Transfer *transfer, long status)
{
    const S3Request *request = transfer->request;
    char code[64] = "no code", advice[192] = "";
    const char *element = strstr(transfer->error_body, "<Code>");
    if (element)
        (void)!sscanf(element, "<Code>%63[A-Za-z]", code);
    element = strstr(transfer->error_body, "<Region>");
    if (element)
        (void)!sscanf(element, "<Region>%63[a-z0-9-]", transfer->region);
    if (transfer->region[0] && strcmp(transfer->region, bucket->region) != 0)
        snprintf(advice, sizeof advice, "; the bucket is in the region %s, so set AWS_REGION=%s", transfer->region,
                 transfer->region);
    return error_set(request->err, error_kind_of(status, code), "S3 answered %s %s with %ld (%s)%s", request->method,
                     request->name, status, code, advice);
}

static bool check_reply(const S3Bucket *bucket, S3Transfer *transfer, CURLcode outcome)
{
    const S3Request *request = transfer->request;
    long status = status_of(transfer);
    if (transfer->aborted)
        return false;
    // S3 may refuse an upload by its headers, and close the connection on the rest.
    if (status >= 300)
        return report_status(bucket, transfer, status);
    if (outcome != CURLE_OK && !(request->out && request->left == 0))
        return error_set(request->err, ERROR_UNAVAILABLE, "S3: %s", curl_easy_strerror(outcome));
    return request->left == 0 ||
           error_set(request->err, ERROR_UNREADABLE, "the stored file %s has been cut short", request->name);
}

static bool send_once(S3Bucket *bucket, S3Request *request, uint64_t *key_lookups)
{
    char url[2 * LONGEST_URL];
    snprintf(url, sizeof url, "%s/%s", bucket->base, request->name);
    SignedRequest signed_request = {request->method,           bucket->host, bucket->region, url + bucket->path_start,
                                    request->body_sha256.text, time(NULL)};
    Buffer text = {0};
    pthread_mutex_lock(&bucket->keys_lock);
    *key_lookups = bucket->key_lookups;
    bool ok = aws_sign(&signed_request, &bucket->keys, &text, request->err);
    pthread_mutex_unlock(&bucket->keys_lock);

    // libcurl only reads the list, so it can live on the stack.
    struct curl_slist headers[8] = {{"Content-Type: application/octet-stream", NULL}}, *last = headers;
    for (char *rest = (char *)text.data; ok && *rest; last++) {
        last->next = last + 1;
        last->next->data = strsep(&rest, "\n");
    }
    S3Transfer transfer = {.request = request, .curl = ok ? handle_take(bucket) : NULL};
    if (transfer.curl) {
        ok = check_reply(bucket, &transfer, perform(&transfer, url, request->body.data ? headers : headers->next));
        handle_return(bucket, transfer.curl);
    } else if (ok) {
        ok = error_set(request->err, ERROR_NO_MEMORY, "out of memory for a request to S3");
    }
    buffer_free(&text);
    return ok;
}

// Returns whether the keys may be others than they were after `key_lookups` lookups. If not, `refusal` says why.
static bool refresh_keys(S3Bucket *bucket, uint64_t key_lookups, Error *refusal)
{
    pthread_mutex_lock(&bucket->keys_lock);
    bool changed = bucket->key_lookups != key_lookups;
    if (!changed) {
        AwsKeys fresh = {0};
        Error err;
        if (aws_keys_find(&fresh, &err)) {
            changed = memcmp(&fresh, &bucket->keys, sizeof fresh) != 0;
            bucket->keys = fresh;
        } else {
            error_set(refusal, refusal->kind, "%s, and no fresh keys were found: %s", refusal->detail, err.detail);
        }
        bucket->key_lookups++;
    }
    pthread_mutex_unlock(&bucket->keys_lock);
    return changed;
}

static bool back_off(int retries, Error *err)
{
    uint16_t random = UINT16_MAX;
    (void)!getentropy(&random, sizeof random);
    double until = clock_now() + ldexp(FIRST_BACKOFF_SECONDS, retries) * random / UINT16_MAX;
    while (task_continue(err)) {
        double left = until - clock_now();
        if (left <= 0)
            return true;
        usleep((useconds_t)(1e6 * MIN(left, 0.02)));
    }
    return false;
}

static bool send_request(S3Bucket *bucket, S3Request *request)
{
    Error *err = request->err;
    if (!digest_bytes(request->body, &request->body_sha256, err))
        return false;
    bool refreshed = false;
    int retries = 0;
    double give_up = INFINITY;
    for (uint64_t key_lookups, left = request->left; !send_once(bucket, request, &key_lookups); left = request->left) {
        if (retries == 0 || request->left < left) {
            retries = 0;
            give_up = clock_now() + RETRY_SECONDS;
        }
        if (!refreshed && (err->kind == ERROR_UNAUTHORIZED || err->kind == ERROR_FORBIDDEN)) {
            refreshed = true;
            if (!refresh_keys(bucket, key_lookups, err))
                return false;
        } else if (err->kind != ERROR_UNAVAILABLE || retries == MOST_RETRIES || clock_now() > give_up ||
                   !back_off(retries++, err)) {
            return false;
        }
    }
    return true;
}

bool s3_put(S3Bucket *bucket, const char *name, Bytes body, Error *err)
{
    return send_request(bucket, &(S3Request){.method = "PUT", .name = name, .body = body, .err = err});
}

bool s3_get(S3Bucket *bucket, const char *name, uint64_t offset, uint64_t size, Spool *out, Error *err)
{
    return send_request(
        bucket, &(S3Request){.method = "GET", .name = name, .out = out, .offset = offset, .left = size, .err = err});
}

bool s3_delete(S3Bucket *bucket, const char *name, Error *err)
{
    return send_request(bucket, &(S3Request){.method = "DELETE", .name = name, .err = err});
}
