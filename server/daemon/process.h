// Settings of the whole process, which suit the daemon and which the engine leaves to its host.
#pragma once

#include <stdbool.h>

// Call it before any other thread starts.
void process_configure(int threads);

// Gives the heap's free pages back to the system and, if the process is idle, the large blocks that it keeps for reuse.
void process_trim(bool is_idle);
