// Gathers what a model's file holds besides its surface: parts, materials, textures and shape keys. Reentrant.
#pragma once

#include "base/index_map.h"
#include "formats/read/reader.h"

enum { MOST_PARTS = 1 << 20, MOST_MATERIALS = 65536 };

// Starts with only `err`, in which the functions below report their failures. It needs extras_free().
typedef struct Extras {
    Error *err;
    Notes notes;

    size_t part_count, material_count, image_count;
    MeshPart *parts;
    SurfaceMaterial *materials;
    TextureFile *images;
    IndexMap textures, extensions, shape_names;
    IndexMap image_sources; // The addresses of files, whose images are `source_images`.
    uint32_t *source_images;
    Buffer data;
    ShapeKeys shape_keys;
} Extras;

void extras_free(Extras *extras);

// Gives all of it to a finished asset, and adds it to the description.
MUST_USE bool extras_finish(Extras *extras, Asset *asset);

// Adds the triangles from the last part's end up to `end`, if there are any. An unnamed part goes by its number.
// `material` counts from 1, as in MeshPart.
MUST_USE bool extras_add_part(Extras *extras, Slice name, size_t end, uint32_t material, bool continues);

// The key of this name, which is new if no mesh has had it yet. An unnamed one goes by `number`. NULL on failure.
MUST_USE ShapeKey *extras_shape_key(Extras *extras, Slice name, size_t number);

#define NO_IMAGE UINT32_MAX

// Copies an image's file. One that glTF cannot hold gets a note, and NO_IMAGE.
MUST_USE bool extras_add_image(Extras *extras, Slice file, const char *name, uint32_t *number);

// The same for a file that lasts as long as the extras. It is copied only the first time that it is given.
MUST_USE bool extras_share_image(Extras *extras, Slice file, const char *name, uint32_t *number);

MUST_USE bool extras_add_texture(Extras *extras, Texture texture, uint32_t *number);

// Takes over a glTF material whose textures have those numbers. NULL stands for running out of memory.
MUST_USE bool extras_add_material(Extras *extras, cJSON *material);

// Notes that a material uses a glTF extension.
MUST_USE bool extras_use_extension(Extras *extras, const char *name);

typedef enum TextureRole { MAP_BASE_COLOR, MAP_EMISSION, MAP_NORMAL, MAP_COUNT } TextureRole;

// What MTL, FBX and Collada can say of a material that glTF can too.
typedef struct ClassicMaterial {
    Slice name;
    Vec3 diffuse, emission;
    double opacity, roughness, metalness;
    bool has_cutouts; // The base colour texture's alpha counts.
    struct {
        uint32_t image; // Or NO_IMAGE.
        bool clamps;
    } maps[MAP_COUNT];
} ClassicMaterial;

// White, and as rough as a mesh that has no material.
ClassicMaterial classic_material(Slice name);

MUST_USE bool extras_add_classic_material(Extras *extras, const ClassicMaterial *material);

// The image that the file `from` calls `path`. One that did not come with the upload gets a note, and NO_IMAGE.
MUST_USE bool extras_find_image(Extras *extras, Bundle bundle, const char *from, Slice path, uint32_t *number);
