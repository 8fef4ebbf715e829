// The text of --help, on standard output.
#pragma once

#include "client/arguments.h"
#include "client/daemon.h"

// A term, and beside it text that wraps.
void help_row(const char *term, const char *text);

void help_options(const ClientOption *options);

// Connects the daemon and lists the options and the parameters of `kind`. If that is NULL, it prints the usage and
// lists the kinds.
MUST_USE bool help_print(DaemonClient *daemon, const Arguments *arguments, const char *kind, void (*print_usage)(void),
                         Error *err);
