#include "store/s3.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/compute.h"
#include "base/digest.h"
#include "base/memory.h"

// These mean the same in a URL, a signature and an object's name.
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/"

enum { MOST_IDLE = 8, LONGEST_URL = 1024, CONNECT_SECONDS = 5, STALL_SECONDS = 30 };

struct Bucket {
    char base[LONGEST_URL], signing[128];
    const char *key_id, *secret;
    Buffer session_header;

    pthread_mutex_t lock;
    CURL *idle[MOST_IDLE]; // Each keeps its connection open.
    int idle_count;
};

typedef struct Request {
    const char *method, *name, *range;
    Bytes body;
    Spool *out;

    CURL *curl;
    char complaint[512]; // The start of a refusal's body.
    bool aborted;        // By us, with `err` set.
    Error *err;
} Request;

static const char *variable(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static int length_without_slashes(const char *text)
{
    int length = (int)strlen(text);
    while (length && text[length - 1] == '/')
        length--;
    return length;
}

static bool configure(Bucket *bucket, const char *path, Error *err)
{
    if (!*path || *path == '/' || path[strspn(path, PLAIN_CHARACTERS)] || strlen(path) > LONGEST_URL / 2)
        return error_set(err, ERROR_INVALID, "the files must be s3://BUCKET/PREFIX, in letters, digits and . _ - /");
    bucket->key_id = variable("AWS_ACCESS_KEY_ID", NULL);
    bucket->secret = variable("AWS_SECRET_ACCESS_KEY", NULL);
    if (!bucket->key_id || !bucket->secret)
        return error_set(err, ERROR_INVALID, "files on S3 need AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");

    char amazon[128];
    const char *region = variable("AWS_REGION", variable("AWS_DEFAULT_REGION", "us-east-1"));
    snprintf(amazon, sizeof amazon, "https://s3.%s.amazonaws.com", region);
    const char *endpoint = variable("AWS_ENDPOINT_URL_S3", variable("AWS_ENDPOINT_URL", amazon));
    snprintf(bucket->signing, sizeof bucket->signing, "aws:amz:%s:s3", region);
    snprintf(bucket->base, sizeof bucket->base, "%.*s/%.*s", length_without_slashes(endpoint), endpoint,
             length_without_slashes(path), path);
    const char *session = variable("AWS_SESSION_TOKEN", NULL);
    return !session || buffer_print(&bucket->session_header, err, "x-amz-security-token: %s", session);
}

Bucket *s3_open(const char *url, Error *err)
{
    Bucket *bucket = mem_alloc_zeroed(1, sizeof *bucket, err);
    if (!bucket)
        return NULL;
    curl_global_init(CURL_GLOBAL_DEFAULT);
    pthread_mutex_init(&bucket->lock, NULL);
    if (configure(bucket, url + strlen("s3://"), err))
        return bucket;
    s3_close(bucket);
    return NULL;
}

void s3_close(Bucket *bucket)
{
    if (!bucket)
        return;
    while (bucket->idle_count)
        curl_easy_cleanup(bucket->idle[--bucket->idle_count]);
    curl_global_cleanup();
    buffer_free(&bucket->session_header);
    mem_free(bucket);
}

static CURL *handle_take(Bucket *bucket)
{
    pthread_mutex_lock(&bucket->lock);
    CURL *curl = bucket->idle_count ? bucket->idle[--bucket->idle_count] : NULL;
    pthread_mutex_unlock(&bucket->lock);
    return curl ? curl : curl_easy_init();
}

static void handle_return(Bucket *bucket, CURL *curl)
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

static long status_of(const Request *request)
{
    long status = 0;
    curl_easy_getinfo(request->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t receive(char *data, size_t one, size_t size, void *context)
{
    (void)one;
    Request *request = context;
    size_t length = strlen(request->complaint);
    if (request->out && status_of(request) / 100 == 2)
        request->aborted = !spool_write(request->out, (Bytes){(const uint8_t *)data, size}, request->err);
    else
        snprintf(request->complaint + length, sizeof request->complaint - length, "%.*s", (int)size, data);
    return request->aborted ? 0 : size;
}

static int heed_task(void *context, curl_off_t to_receive, curl_off_t received, curl_off_t to_send, curl_off_t sent)
{
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    Request *request = context;
    request->aborted = request->aborted || !task_continue(request->err);
    return request->aborted;
}

static CURLcode perform(const Bucket *bucket, Request *request, struct curl_slist *headers)
{
    char url[2 * LONGEST_URL];
    snprintf(url, sizeof url, "%s/%s", bucket->base, request->name);
    CURL *curl = request->curl;
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_RANGE, request->range);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, bucket->signing);
    curl_easy_setopt(curl, CURLOPT_USERNAME, bucket->key_id);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, bucket->secret);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)(256 * KIB));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, request);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, heed_task);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, request);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    if (request->body.data) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body.data);
    }
    return curl_easy_perform(curl);
}

// Of a refusal's XML only the code is repeated: the rest can quote the access key.
static bool judge(const Request *request, CURLcode outcome)
{
    if (request->aborted)
        return false;
    if (outcome != CURLE_OK)
        return error_set(request->err, ERROR_UNAVAILABLE, "S3: %s", curl_easy_strerror(outcome));
    long status = status_of(request);
    if (status / 100 == 2)
        return true;
    char code[64] = "no code";
    const char *element = strstr(request->complaint, "<Code>");
    if (element)
        (void)!sscanf(element, "<Code>%63[A-Za-z]", code);
    bool passing = status >= 500 || status == 408 || status == 429 || strcmp(code, "RequestTimeout") == 0;
    ErrorKind kind = status == 404   ? ERROR_NOT_FOUND
                     : status == 507 ? ERROR_NO_SPACE
                     : passing       ? ERROR_UNAVAILABLE
                                     : ERROR_INTERNAL;
    return error_set(request->err, kind, "S3 answered %s %s with %ld (%s)", request->method, request->name, status,
                     code);
}

static bool send_request(Bucket *bucket, Request *request)
{
    Digest digest;
    if (!digest_bytes(request->body, &digest, request->err))
        return false;
    char hash_header[128];
    snprintf(hash_header, sizeof hash_header, "x-amz-content-sha256: %s", digest.text);
    // libcurl only reads the list, so it can live on the stack.
    struct curl_slist session = {(char *)bucket->session_header.data, NULL};
    struct curl_slist hash = {hash_header, session.data ? &session : NULL};
    struct curl_slist type = {"Content-Type: application/octet-stream", &hash};

    request->curl = handle_take(bucket);
    if (!request->curl)
        return error_set(request->err, ERROR_NO_MEMORY, "out of memory for a request to S3");
    bool ok = judge(request, perform(bucket, request, request->body.data ? &type : &hash));
    handle_return(bucket, request->curl);
    return ok;
}

bool s3_put(Bucket *bucket, const char *name, Bytes body, Error *err)
{
    return send_request(bucket, &(Request){.method = "PUT", .name = name, .body = body, .err = err});
}

bool s3_get(Bucket *bucket, const char *name, uint64_t offset, uint64_t size, Spool *out, Error *err)
{
    char range[48];
    snprintf(range, sizeof range, "%" PRIu64 "-%" PRIu64, offset, offset + size - 1);
    uint64_t expected = out->size + size;
    return send_request(bucket, &(Request){.method = "GET", .name = name, .range = range, .out = out, .err = err}) &&
           (out->size == expected || error_set(err, ERROR_INTERNAL, "S3 did not send bytes %s of %s", range, name));
}

bool s3_delete(Bucket *bucket, const char *name, Error *err)
{
    return send_request(bucket, &(Request){.method = "DELETE", .name = name, .err = err});
}
