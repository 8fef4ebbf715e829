// What the zip decoder writes: for each entry but folders, a ZipEntry, its name, and its bytes.
#pragma once

#include "base/macros.h"

typedef struct ZipEntry {
    uint64_t name_size, size;
} ZipEntry;
