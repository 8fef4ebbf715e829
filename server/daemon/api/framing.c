#include "api/framing.h"

#include <string.h>

const char *framing_path(const char *target)
{
    static const char scheme[] = "http://";
    if (strncasecmp(target, scheme, strlen(scheme)) != 0)
        return target;
    const char *path = strchr(target + strlen(scheme), '/');
    return path ? path : "/";
}

typedef struct Tally {
    int hosts, lengths, spaced_names;
} Tally;

static enum MHD_Result count_header(void *context, enum MHD_ValueKind kind, const char *name, const char *value)
{
    (void)kind, (void)value;
    Tally *tally = context;
    tally->hosts += strcasecmp(name, "Host") == 0;
    tally->lengths += strcasecmp(name, "Content-Length") == 0 || strcasecmp(name, "Transfer-Encoding") == 0;
    tally->spaced_names += strpbrk(name, " \t") != NULL;
    return MHD_YES;
}

bool framing_check(const Exchange *exchange, Error *err)
{
    Tally tally = {0};
    MHD_get_connection_values(exchange->http, MHD_HEADER_KIND, count_header, &tally);
    if (tally.spaced_names)
        return error_set(err, ERROR_INVALID, "a header's name must have no space in it or before its colon");
    if (tally.hosts > 1 || (tally.hosts == 0 && !exchange->is_http_1_0))
        return error_set(err, ERROR_INVALID, "a request needs exactly one Host header");
    if (tally.lengths > 1)
        return error_set(err, ERROR_INVALID, "a body needs one Content-Length or one Transfer-Encoding, not several");
    // With any other, libmicrohttpd would read the body until the client hangs up.
    const char *coding = exchange_header(exchange, "Transfer-Encoding");
    return !coding || strcasecmp(coding, "chunked") == 0 ||
           error_set(err, ERROR_INVALID, "the only Transfer-Encoding that is understood is chunked");
}
