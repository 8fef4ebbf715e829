// One line per event on standard error. Thread-safe; users' text cannot break or forge a line.
#pragma once

#include "base/macros.h"

void log_line(const char *format, ...) PRINTF_LIKE(1, 2);
