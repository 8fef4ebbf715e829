#include "render/llvmpipe.h"

#include <glob.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// With no threads of its own, llvmpipe draws on the caller's.
void llvmpipe_limit_threads(int threads)
{
    char count[16];
    snprintf(count, sizeof count, "%d", threads > 1 ? threads : 0);
    setenv("LP_NUM_THREADS", count, false);
}

// They name themselves llvmpipe-0, llvmpipe-1 and so on.
static int find_threads(pid_t found[CPU_SETSIZE])
{
    int count = 0;
    glob_t names = {0};
    glob("/proc/self/task/*/comm", GLOB_NOSORT, NULL, &names);
    for (size_t i = 0; i < names.gl_pathc && count < CPU_SETSIZE; i++) {
        FILE *file = fopen(names.gl_pathv[i], "re");
        char name[32] = "";
        if (file && fgets(name, sizeof name, file) && strncmp(name, "llvmpipe-", strlen("llvmpipe-")) == 0)
            found[count++] = (pid_t)strtol(names.gl_pathv[i] + strlen("/proc/self/task/"), NULL, 10);
        if (file)
            fclose(file);
    }
    globfree(&names);
    return count;
}

// The thread that wakes them still holds a core, so Linux puts two of them on another, and often leaves them there for
// milliseconds after the first core falls idle. With cores to spare they are left free to move.
void llvmpipe_spread_threads(void)
{
    pid_t threads[CPU_SETSIZE];
    int count = find_threads(threads);
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) != count)
        return;
    for (int core = 0; count > 0; core++) {
        if (!CPU_ISSET(core, &allowed))
            continue;
        cpu_set_t own;
        CPU_ZERO(&own);
        CPU_SET(core, &own);
        sched_setaffinity(threads[--count], sizeof own, &own);
    }
}
