// Failures as values. A function that can fail returns false (or NULL) and fills in the caller's Error.
#pragma once

#include "base/macros.h"

typedef enum ErrorKind {
    ERROR_NONE,
    ERROR_INVALID,      // The request is wrong.
    ERROR_UNAUTHORIZED, // The token is missing or wrong.
    ERROR_FORBIDDEN,    // The request comes from somewhere that is not allowed.
    ERROR_NOT_FOUND,
    ERROR_METHOD,       // The route exists, but not for this method.
    ERROR_CONFLICT,     // The request clashes with what is stored.
    ERROR_PRECONDITION, // What the request made itself depend on is not so.
    ERROR_TOO_LARGE,    // A stated limit is passed.
    ERROR_RANGE,        // The part asked for lies outside the file.
    ERROR_UNREADABLE,   // A file or message is malformed.
    ERROR_BUSY,         // A queue or budget is full for now; a retry may work.
    ERROR_CANCELED,
    ERROR_TIMEOUT,
    ERROR_NO_MEMORY,
    ERROR_NO_SPACE,
    ERROR_UNAVAILABLE, // Something we depend on is down: EGL, the database, the file store.
    ERROR_INTERNAL,
} ErrorKind;

typedef struct Error {
    ErrorKind kind;
    char param[512];  // The parameter at fault, or a path inside it such as `field.of[1].scale`; else empty.
    char detail[512]; // What is wrong and what would be right, for a person to read.
} Error;

// Each of these fills in `err` and is false, so that a caller can write `return error_set(…)`.
#define error_set(err, kind, ...) (error_record(err, kind, "", __VA_ARGS__), error_result())
#define error_param(err, param, ...) (error_record(err, ERROR_INVALID, param, __VA_ARGS__), error_result())

void error_record(Error *err, ErrorKind kind, const char *param, const char *format, ...) PRINTF_LIKE(4, 5);

// Inline, so that the compiler and the static analyser know that a failure is false.
static inline bool error_result(void)
{
    return false;
}

// Names the parameter behind a failure that was reported further down. Returns false.
bool error_blame(Error *err, const char *param);

// Reports `errno` after the action described; a full disk or memory gets its own kind. Returns false.
bool error_from_errno(Error *err, const char *format, ...) PRINTF_LIKE(2, 3);
