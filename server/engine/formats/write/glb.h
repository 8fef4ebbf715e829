// One mesh as a GLB, for those who make files of their own from glb_format's. Reentrant.
#pragma once

#include "formats/format.h"

extern const Format glb_format;

typedef enum GlbCompression { COMPRESS_NONE, COMPRESS_MESHOPT } GlbCompression;

// What glb_format's parameters fill in.
typedef struct GlbOptions {
    GlbCompression compress;
} GlbOptions;

typedef struct GlbSettings {
    GlbCompression compress;
    AssetSpace space;

    // A power of two, or 0 to choose one from the mesh's size. Compression rounds positions to its multiples, so files
    // that share a step, and whose origins differ by multiples of it, round a shared vertex alike. It is widened where
    // a coordinate would pass 2^21 steps.
    double position_step;

    bool short_indices; // Take 16 bits for them where that is enough, as compression always does.
} GlbSettings;

// Appends the file to `out`.
MUST_USE bool glb_encode(const Mesh *mesh, GlbSettings settings, Buffer *out, Error *err);

// Where a point of the mesh's space lies in the file's scene, which is in metres, with +y up and the front facing +z.
Vec3 glb_point(AssetSpace space, Vec3 point);
