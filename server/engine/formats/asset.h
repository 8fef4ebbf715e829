// Uploaded files as values. All reentrant.
#pragma once

#include "base/buffer.h"
#include "formats/shape_keys.h"
#include "geometry/grid.h"
#include "geometry/mesh.h"
#include "geometry/particles.h"
#include "params/json.h"

typedef enum AssetType { ASSET_MESH, ASSET_PARTICLES, ASSET_VOLUME, ASSET_IMAGE } AssetType;

// "mesh", "particles", "volume" and "image", then NULL.
extern const char *const asset_type_names[];

// For one of those names.
static inline const char *asset_article(const char *type)
{
    return *type == 'i' ? "an" : "a";
}

// What is known of an asset without loading it.
typedef struct AssetSummary {
    AssetType type;
    uint64_t vertices, triangles; // A mesh's; `vertices` counts points, not their split copies.
    size_t shape_keys;
    uint64_t particles;
    int dimensions[3];      // A volume's, in samples; or an image's width and height, then 0.
    double lowest, highest; // A volume's values, or those of an image's channels other than alpha.
    Box bounds;
    size_t later_frames;   // Beyond the first, which the members above describe.
    uint64_t loaded_bytes; // The memory that the value takes.
} AssetSummary;

// What a file says of its coordinates. What it does not declare is zero.
typedef struct AssetSpace {
    Vec3 up, front; // Unit vectors in the file's coordinates: superior, and the way that the subject faces.
    double metres_per_unit;
} AssetSpace;

// A segment that a label map's file declares.
typedef struct DeclaredLabel {
    double value; // Whole, and above 0.
    size_t layer;
    char name[256]; // Printable UTF-8. It may be empty.
    bool has_color;
    Vec3 color; // sRGB, from 0 to 1.
} DeclaredLabel;

// Only the member for its type is filled in.
typedef struct Asset {
    AssetSummary summary;
    char name[SHAPE_NAME_BYTES]; // Its file's, without the folder or the extension. Printable UTF-8, and may be empty.
    Mesh mesh;
    ShapeKeys shape_keys;
    Particles particles;
    Grid volume;
    Raster image;
    AssetSpace space;
    bool declares_labels;  // The file says that it is a label map, even if it lists none.
    DeclaredLabel *labels; // Those that it lists.
    size_t label_count;
    Grid *later_layers; // For segments that overlap. They have the layout of `volume`, which is layer 0.
    size_t later_layer_count;
    struct Asset *later_frames;
    cJSON *details; // An object of further members for its description, or NULL.
} Asset;

// Reads a file in any supported format. The content decides where it can, and else the extension of `name`, which
// may be empty. An unreadable file's error gives the line or byte. On failure *out is empty. Uses parallel_for().
MUST_USE bool asset_read(const char *name, Bytes file, Asset *out, Error *err);

// The same for bytes that outlive the asset: a raw volume's samples are borrowed from them, and are not read.
MUST_USE bool asset_read_in_place(const char *name, Bytes file, Asset *out, Error *err);

// Appends a frame of the same type, which it takes over even on failure. The first frame makes an empty asset itself.
MUST_USE bool asset_add_frame(Asset *asset, Asset *frame, Error *err);

static inline const Asset *asset_frame(const Asset *asset, size_t index)
{
    assert(index <= asset->summary.later_frames);
    return index ? &asset->later_frames[index - 1] : asset;
}

static inline const Grid *asset_layer(const Asset *asset, size_t index)
{
    assert(index <= asset->later_layer_count);
    return index ? &asset->later_layers[index - 1] : &asset->volume;
}

void asset_free(Asset *asset);

// For an asset that is itself a mem_alloc() block, such as a cache's value.
void asset_destroy(void *asset);

// The size of a file's value is unknown until it is read, so reading is admitted by this guess from its length.
static inline size_t asset_guess_bytes(size_t file_bytes)
{
    return 3 * file_bytes;
}
