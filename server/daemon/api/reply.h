// Making an exchange's reply. The HTTP thread sends it once the handler has returned.
#pragma once

#include "api/exchange.h"

#define MEDIA_JSON "application/json"
#define MEDIA_PROBLEM "application/problem+json"

// Whether a reply with this status would have its body sent.
bool reply_has_body(const Exchange *exchange, unsigned status);

// Takes over `response`, and reports NULL as running out of memory. `media_type` may be NULL.
MUST_USE bool reply_with(Exchange *exchange, unsigned status, const char *media_type, struct MHD_Response *response,
                         Error *err);

// Sends bytes that outlive the service.
MUST_USE bool reply_constant(Exchange *exchange, const char *media_type, Bytes content, Error *err);

// Takes over the buffer's block, without a copy, even on failure.
MUST_USE bool reply_buffer(Exchange *exchange, unsigned status, const char *media_type, Buffer *content, Error *err);

// Takes over `json`. NULL fails, leaving `err` as its maker set it.
MUST_USE bool reply_json(Exchange *exchange, unsigned status, cJSON *json, Error *err);

MUST_USE bool reply_empty(Exchange *exchange, unsigned status, Error *err);

// Replaces any reply made so far.
MUST_USE bool reply_problem(Exchange *exchange, const Error *problem, Error *err);

// Adds a header to the reply that has been made.
MUST_USE bool reply_header(Exchange *exchange, Error *err, const char *name, const char *format, ...) PRINTF_LIKE(4, 5);

// Adds Isoforge-Notes, if there are any.
MUST_USE bool reply_notes(Exchange *exchange, const Notes *notes, Error *err);

// Adds the Location of something that was made, which is absolute where the daemon has a public URL.
MUST_USE bool reply_location(Exchange *exchange, const char *collection, const char *id, Error *err);
