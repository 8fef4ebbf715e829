// What a TIFF's first ImageDescription says of its pages, as ImageJ, OME-TIFF and tifffile write it.
#pragma once

#include "formats/import/pixels.h"
#include "formats/import/protocol.h"

// Sets the header's slices, frames, spacing and units. `resolution` is in pixels to a unit, along x and y, and
// `is_raw` says that further pages could follow the first one's samples.
ImportStatus tiff_describe_stack(const char *description, const float resolution[2], uint32_t pages, bool is_raw,
                                 PixelHeader *header);
