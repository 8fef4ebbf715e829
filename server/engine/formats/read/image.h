// Pixels in memory as an asset. Reentrant.
#pragma once

#include "formats/asset.h"

// On failure the caller frees *out.
MUST_USE bool asset_copy_image(const Raster *image, Asset *out, Error *err);
