// A progress bar on standard error. It shows nothing unless that is a terminal.
#pragma once

#include <stdbool.h>

bool progress_is_shown(void);

// `fraction` is in 0…1. The time left is estimated since the label last changed.
void progress_show(const char *label, double fraction);

void progress_clear(void);
