// Child processes. Reentrant.
#pragma once

#include <sys/types.h>

#include "base/error.h"

enum { CHILD_DESCRIPTORS = 4 };

// Runs a program with no shell and no environment. Its descriptors from 0 are these, where -1 is /dev/null, and it has
// no other, so it holds no token, socket or store. A terminal's Ctrl-C does not reach it. 0 on failure.
MUST_USE pid_t child_start(const char *path, const char *const *arguments, const int descriptors[CHILD_DESCRIPTORS],
                           Error *err);

// Kills it, unless it has closed the pipe whose reading end is `output`, and waits for it. Accepts 0. Returns its
// status as waitpid() gives that, or 0 if the host of the library ignores SIGCHLD or has reaped the child itself.
int child_end(pid_t child, int output);

// Closes it, if it is not -1, and makes it -1.
void close_once(int *descriptor);
