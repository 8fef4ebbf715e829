// Settings of the whole process, which suit the daemon and which the engine leaves to its host.
#pragma once

// Call it before any other thread starts.
void process_configure(int threads);

// Gives spare memory back to the system.
void process_trim(void);
