// A caller's arrays as assets. Reentrant.
#pragma once

#include "formats/asset.h"
#include "isoforge.h"

// Refuses an input whose arrays are not shaped as `type` needs. The others take only inputs that have passed this.
MUST_USE bool arrays_check(const isoforge_input *input, AssetType type, Error *err);

// All of a table's numbers.
Bytes table_bytes(const isoforge_array *table);

// A volume borrows the samples; the others are converted or copied. On failure the caller frees *out.
MUST_USE bool arrays_read(const isoforge_input *input, AssetType type, Asset *out, Error *err);
