// A request's course on the HTTP thread: admission, its body, its handler, its reply and its log line.
// These are libmicrohttpd's callbacks; `context` is the Api, and *state the Exchange.
#pragma once

#include <microhttpd.h>

enum MHD_Result request_advance(void *context, struct MHD_Connection *http, const char *path, const char *method,
                                const char *version, const char *data, size_t *size, void **state);

void request_finish(void *context, struct MHD_Connection *http, void **state, enum MHD_RequestTerminationCode code);
