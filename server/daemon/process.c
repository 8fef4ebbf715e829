#include "process.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

// By default idle threads spin for milliseconds, against whatever runs next. This is long enough to bridge two loops.
// libgomp reads it as it starts, so the Makefile links that statically, which puts this constructor first.
__attribute__((constructor(101))) static void spin_briefly(void)
{
    if (!getenv("OMP_WAIT_POLICY"))
        setenv("GOMP_SPINCOUNT", "3000", false);
}

void process_configure(int threads)
{
    // By default malloc gives its heap back whenever 128 KiB of it are free, and the next chunk or picture faults it in
    // again.
    mallopt(M_TRIM_THRESHOLD, 32 * MIB);
    mallopt(M_MMAP_THRESHOLD, 4 * MIB);

    // With no threads of its own, llvmpipe draws on the caller's.
    char count[16];
    snprintf(count, sizeof count, "%d", threads > 1 ? threads : 0);
    setenv("LP_NUM_THREADS", count, false);
}

// Sessions move among threads, and so among malloc's arenas, each of which would keep the most that it ever held.
void process_trim(bool is_idle)
{
    if (is_idle)
        mem_trim();
    malloc_trim(0);
}
