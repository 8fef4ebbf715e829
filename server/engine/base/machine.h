// What this process may use of the machine, within its control group (v1 or v2), and where it is installed. Reentrant.
#pragma once

#include <limits.h>

#include "base/error.h"

typedef struct Machine {
    size_t memory; // Bytes: the least of physical memory and every enclosing group's limit.
    int cores;     // The least of the affinity mask and every enclosing group's quota, rounded up.
} Machine;

Machine machine_limits(void);

// The same, reading /proc and /sys from under `root`.
Machine machine_limits_under(const char *root);

// The path of `relative`, taken from the folder of the program or shared library that holds this code. The file need
// not exist.
MUST_USE bool machine_beside_program(const char *relative, char path[PATH_MAX], Error *err);
