#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

void error_record(Error *err, ErrorKind kind, const char *param, const char *format, ...)
{
    // Built aside, as the values may quote the error that this one replaces.
    Error fresh = {.kind = kind};
    va_list values;
    va_start(values, format);
    vsnprintf(fresh.detail, sizeof fresh.detail, format, values);
    va_end(values);
    text_make_printable(fresh.detail);
    error_blame(&fresh, param);
    *err = fresh;
}

bool error_blame(Error *err, const char *param)
{
    snprintf(err->param, sizeof err->param, "%s", param);
    text_make_printable(err->param);
    return false;
}

bool error_from_errno(Error *err, const char *format, ...)
{
    int code = errno;
    char action[sizeof err->detail];
    va_list values;
    va_start(values, format);
    vsnprintf(action, sizeof action, format, values);
    va_end(values);

    bool full = code == ENOSPC || code == EDQUOT || code == EFBIG;
    ErrorKind kind = full ? ERROR_NO_SPACE : code == ENOMEM ? ERROR_NO_MEMORY : ERROR_INTERNAL;
    return error_set(err, kind, "%s: %s", action, strerror(code));
}
