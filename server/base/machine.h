// What this process may use of the machine, within its control group (v1 or v2). Reentrant.
#pragma once

#include "base/macros.h"

typedef struct Machine {
    size_t memory; // Bytes: the least of physical memory and every enclosing group's limit.
    int cores;     // The least of the affinity mask and every enclosing group's quota, rounded up.
} Machine;

Machine machine_limits(void);

// The same, reading /proc and /sys from under `root`.
Machine machine_limits_under(const char *root);
