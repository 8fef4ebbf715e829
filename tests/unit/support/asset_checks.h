// What must hold of every asset, whatever file it came from.
#pragma once

#include "formats/asset.h"

// The first promise of mesh.h, particles.h or grid.h that the asset breaks, or NULL.
const char *asset_fault(const Asset *asset);

// Reads a copy of the file that has nothing after its end. Aborts on a fault, a leak or a failure with no message.
bool asset_read_checked(const char *name, Bytes file, Asset *out, Error *err);

// For fuzzers: reads the bytes under each of a NULL-terminated list of names, with a small memory budget.
void asset_fuzz(const char *const *names, Bytes file);

static inline Bytes bytes_of(const char *text)
{
    return (Bytes){(const uint8_t *)text, __builtin_strlen(text)};
}
