// A daemon for this process alone: a free port, a temporary folder and a random token.
//
// A supervisor process sits between the two. When this process ends, even by SIGKILL, the supervisor sees its pipe
// close, ends the daemon and removes the folder.
#pragma once

#include <sys/types.h>

#include "base/error.h"

// Starts as {0}, which is no daemon.
typedef struct PrivateDaemon {
    pid_t supervisor;
    int lifeline;
    char url[128], token[65];
} PrivateDaemon;

// Runs the `isoforged` that lies beside this program. It forks, so call it before starting any thread.
MUST_USE bool private_daemon_start(PrivateDaemon *out, Error *err);

// Returns once the daemon and its folder are gone.
void private_daemon_stop(PrivateDaemon *daemon);
