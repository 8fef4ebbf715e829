// Formats that users bring and that are not read. Reentrant.
#pragma once

#include "formats/read/slice.h"

// If the content, or else the extension, shows such a format: what it is, and how to convert it. Else NULL.
const char *foreign_advice(Slice extension, Slice file);
