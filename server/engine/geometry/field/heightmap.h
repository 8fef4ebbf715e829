// An image as a smooth surface through its pixels. Reentrant; a finished one is only read.
#pragma once

#include "base/image.h"
#include "geometry/field/pyramid.h"

enum { HEIGHTMAP_WHITE = UINT16_MAX, HEIGHTMAP_BLOCK = 8 };

typedef struct Heightmap {
    int width, height;
    uint16_t *pixels; // They start at index 1 and end with two spare ones, so that any four can be loaded at once.
    Pyramid pyramid;  // Of blocks of HEIGHTMAP_BLOCK² gaps between pixels.
} Heightmap;

// The image has at least 2 by 2 pixels. `black` and `white` are in its own units. Uses parallel_for().
MUST_USE Heightmap *heightmap_create(const Raster *image, double black, double white, Error *err);
void heightmap_destroy(void *heightmap);

// The memory that it keeps, and the most that making it takes.
size_t heightmap_bytes(const Heightmap *map);
size_t heightmap_peak_bytes(int width, int height, bool has_8_bits);

// At offsets from the first pixel, where scale[0] and scale[2] are pixels per cell and scale[1] is the height of a
// level. Beyond the image its border goes on.
SIMD_DECLARE(void, heightmap_sample, (const Heightmap *map, const float scale[3], const F32x8 offset[3], F32x8 *out));
SIMD_DECLARE(void, heightmap_bounds,
             (const Heightmap *map, const float scale[3], const Intervals offset[3], int lanes, Intervals *out));
