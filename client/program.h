// How both clients begin and end: signals, error messages and exit codes.
#pragma once

#include <stdatomic.h>

#include "client/daemon.h"

typedef enum ExitCode {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,      // The work was accepted, and failed or was canceled by someone else.
    EXIT_USAGE = 2,       // A flag or parameter is wrong, or asks for too much.
    EXIT_BAD_INPUT = 3,   // An input is missing or unreadable.
    EXIT_NO_DAEMON = 4,   // The daemon is out of reach, busy, or refuses the token.
    EXIT_NOT_SAVED = 5,   // An output cannot be written.
    EXIT_SIGNALLED = 128, // Plus the signal's number, as in a shell.
} ExitCode;

// Set by the first SIGINT, SIGTERM or SIGHUP. A second one of the same kind ends the process at once.
extern atomic_bool program_interrupted;

void program_catch_signals(void);

// One line on standard error, after the program's name. Files that were read are named by their paths, not ids.
void program_say(const char *format, ...) PRINTF_LIKE(1, 2);

// One line on standard output.
MUST_USE bool program_print_json(const cJSON *json, Error *err);

// A line on standard error for each in a reply's list of `notes`, which may be NULL.
void program_print_notes(const cJSON *notes);

// Takes this program's uploads off a daemon that will outlive it, and says so if that fails.
void program_release_uploads(const DaemonClient *daemon);

// Names the flag at fault, if one is.
void program_complain(const Error *err);

ExitCode program_exit_code(const Error *err);
