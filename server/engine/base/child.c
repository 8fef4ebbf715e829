#include "base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t child_start(const char *path, const char *const *arguments, const int descriptors[CHILD_DESCRIPTORS], Error *err)
{
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawn_file_actions_init(&actions);
    int failure = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    // Each goes to a number above them all first, as one may have the number that another is to get.
    int spare = CHILD_DESCRIPTORS;
    for (int i = 0; i < CHILD_DESCRIPTORS; i++)
        spare = MAX(spare, descriptors[i] + 1);
    for (int i = 0; i < CHILD_DESCRIPTORS && !failure; i++)
        failure = descriptors[i] < 0 ? posix_spawn_file_actions_addopen(&actions, spare + i, "/dev/null", O_RDWR, 0)
                                     : posix_spawn_file_actions_adddup2(&actions, descriptors[i], spare + i);
    for (int i = 0; i < CHILD_DESCRIPTORS && !failure; i++)
        failure = posix_spawn_file_actions_adddup2(&actions, spare + i, i);
    failure = failure ?: posix_spawn_file_actions_addclosefrom_np(&actions, CHILD_DESCRIPTORS);
    pid_t child = 0;
    failure = failure ?: posix_spawn(&child, path, &actions, &attributes, (char *const *)arguments, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (!failure)
        return child;
    errno = failure;
    error_from_errno(err, "starting %s", arguments[0]);
    return 0;
}

int child_end(pid_t child, int output)
{
    // A child that has ended may have been reaped by the host, and its number given to another process.
    if (child && poll(&(struct pollfd){.fd = output}, 1, 0) <= 0)
        kill(child, SIGKILL);
    int status = 0;
    while (child && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

void close_once(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}
