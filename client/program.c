#include "client/program.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "client/arguments.h"
#include "client/uploads.h"

atomic_bool program_interrupted;
static atomic_int caught;

static void on_signal(int number)
{
    caught = number;
    program_interrupted = true;
}

void program_catch_signals(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND}, hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) // nohup ignores it.
        sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

void program_say(const char *format, ...)
{
    char line[1200];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    uploads_name_files(line, sizeof line);
    text_make_printable(line);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
}

bool program_print_json(const cJSON *json, Error *err)
{
    Buffer text = {0};
    bool printed = json_print(json, &text, err) && ((puts((const char *)text.data) >= 0 && fflush(stdout) == 0) ||
                                                    error_from_errno(err, "cannot write to standard output"));
    buffer_free(&text);
    return printed;
}

void program_print_notes(const cJSON *notes)
{
    const cJSON *note;
    cJSON_ArrayForEach (note, notes)
        if (cJSON_IsString(note))
            program_say("note: %s", note->valuestring);
}

void program_release_uploads(const DaemonClient *daemon)
{
    Error err;
    if (!daemon->own.supervisor && !uploads_release(daemon->http, &err))
        program_complain(&err);
}

void program_complain(const Error *err)
{
    size_t length = strlen(err->param);
    if (!length)
        program_say("%s", err->detail);
    else if (!strncmp(err->detail, err->param, length) && strspn(err->detail + length, " :"))
        program_say("--%s%s", flag_spelling(err->param).text, err->detail + length); // It would be named twice.
    else
        program_say("--%s: %s", flag_spelling(err->param).text, err->detail);
}

ExitCode program_exit_code(const Error *err)
{
    if (caught)
        return EXIT_SIGNALLED + caught;
    switch (err->kind) {
    case ERROR_INVALID:
    case ERROR_TOO_LARGE:
        return EXIT_USAGE;
    case ERROR_NOT_FOUND:
    case ERROR_UNREADABLE:
        return EXIT_BAD_INPUT;
    case ERROR_UNAUTHORIZED:
    case ERROR_FORBIDDEN:
    case ERROR_BUSY:
    case ERROR_UNAVAILABLE:
        return EXIT_NO_DAEMON;
    case ERROR_NO_SPACE:
        return EXIT_NOT_SAVED;
    default:
        return EXIT_FAILED;
    }
}
