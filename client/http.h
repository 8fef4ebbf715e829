// Calls to a daemon's REST API over one kept-alive connection. One thread at a time may use an Http.
//
// A problem reply becomes the caller's Error. So does a daemon that cannot be reached, as ERROR_UNAVAILABLE.
#pragma once

#include <stdatomic.h>
#include <stdio.h>

#include "params/json.h"

enum { HTTP_CLEANUP_SECONDS = 10 }; // For a call that a program makes on its way out.

typedef struct Http Http;

// Starts as {.method = …, .path = …}.
typedef struct HttpCall {
    const char *method, *path;
    const cJSON *query;    // An object of parameters to put in the URL, or NULL.
    const char *file_name; // Makes the call an upload of `bytes` under this name.
    Bytes bytes;
    const cJSON *json; // The body, or NULL.
    double wait;       // Seconds that the daemon may hold its reply for a job to end.
    double timeout;    // Seconds for the whole call; 0 is no limit.
    bool ignores_stop; // Goes on even when `stop` is set.
    cJSON **notes;     // Optional: gets the list in the header Isoforge-Notes, if there is one, for the caller to free.

    // Optional: told, at least every second or so, how much of the reply has come, from 0 to 1.
    void (*show_progress)(double fraction);
} HttpCall;

// `url` may leave out "http://". `token` may be NULL. Setting *stop ends calls with ERROR_CANCELED.
MUST_USE Http *http_open(const char *url, const char *token, const atomic_bool *stop, Error *err);

// Accepts NULL.
void http_close(Http *http);

// With its scheme, and without a final slash.
const char *http_url(const Http *http);

// The value of the Authorization header, or NULL if there is no token.
const char *http_authorization(const Http *http);

// The caller frees *reply with cJSON_Delete(). Pass NULL to ignore the reply's body.
MUST_USE bool http_call(Http *http, HttpCall call, cJSON **reply, Error *err);

// Writes the body of a successful reply to `file`.
MUST_USE bool http_download(Http *http, HttpCall call, FILE *file, Error *err);
