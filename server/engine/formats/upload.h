// Reading a file on this machine, as asset_read() does an upload. Reentrant.
#pragma once

#include "formats/asset.h"
#include "formats/bundle.h"

// The first file is read, and the others are its side files.
MUST_USE bool asset_read_with_side_files(Bundle files, Asset *out, Error *err);
