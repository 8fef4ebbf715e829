// Drawing meshes on the processor, with the native rasteriser and the shaders as C. Reentrant; uses parallel_for().
#pragma once

#include "base/wide.h"
#include "render/raster.h"

// A texture's rows run from the bottom.
typedef struct NativeTexture {
    int width, height;
    void *texels;
} NativeTexture;

// What a view's colours need besides its own pass, and which all its tiles share. Starts as {0}.
typedef struct NativeMaps {
    ShadowPlan plan;
    NativeTexture shadows[MOST_CASCADES], mirror;
} NativeMaps;

// For a view of this many pixels. The caller frees *out, on failure too.
MUST_USE bool native_maps_create(const Pass *view, const Drawable *items, size_t count, int width, int height,
                                 NativeMaps *out, Error *err);
void native_maps_free(NativeMaps *maps);

// Fills `out` with premultiplied Colors or with floats, bottom row first. Depth needs no maps.
MUST_USE bool native_draw(const Pass *pass, const NativeMaps *maps, const Drawable *items, size_t count, int width,
                          int height, void *out, Error *err);

// The memory that the two take together, for a view and tiles of this size.
size_t native_estimate_bytes(const Look *look, int width, int height, size_t mesh_bytes);

// The kernel's own from here on.

typedef struct Shading {
    Uniforms uniforms;
    const NativeMaps *maps;
    Color *out;
} Shading;

// A BandFunction, whose context is a Shading.
WIDE_DECLARE(void, shade_band, (const void *shading, const Rasteriser *rasteriser, const RasterBand *band));
