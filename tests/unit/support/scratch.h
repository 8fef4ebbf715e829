// Temporary folders for tests.
#pragma once

typedef struct Scratch {
    char path[64];
} Scratch;

Scratch scratch_create(void);

// Writes a file, making the folders in its name.
void scratch_write(const Scratch *scratch, const char *name, const char *text);

void scratch_remove(const Scratch *scratch);
