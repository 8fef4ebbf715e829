// A model's materials and textures, in the terms of glTF 2.0, whatever format they came in.
#pragma once

#include "base/buffer.h"

typedef enum ImageCodec { CODEC_PNG, CODEC_JPEG, CODEC_WEBP, CODEC_KTX2, CODEC_COUNT } ImageCodec;

// As it came, undecoded.
typedef struct TextureFile {
    ImageCodec codec;
    size_t offset, size; // In the appearance's `data`.
} TextureFile;

// OpenGL's numbers, which glTF uses.
enum { FILTER_NEAREST = 9728, WRAP_REPEAT = 10497, WRAP_CLAMP = 33071, WRAP_MIRROR = 33648 };

typedef struct Texture {
    uint32_t image;
    uint32_t magnification, minification; // Filters, or 0 to leave them to the viewer.
    uint32_t wraps[2];                    // Along u and v.
} Texture;

#define NO_TEXTURE UINT32_MAX

typedef struct SurfaceMaterial {
    char name[256];        // Printable UTF-8. It may be empty.
    float base_color[4];   // Linear, with alpha.
    uint32_t base_texture; // It multiplies that, at attribute_uv.
    size_t json;           // Where `data` has the whole glTF material as text, with the numbers of `textures`.
} SurfaceMaterial;

// One mem_alloc() block, which holds all that it points to.
typedef struct Appearance {
    size_t material_count, texture_count, image_count;
    const SurfaceMaterial *materials;
    const Texture *textures;
    const TextureFile *images;
    const char *extensions; // The glTF extensions that the materials use, each in quotes and after a comma.
    const uint8_t *data;
    uint32_t checksum; // Of all of it.
} Appearance;

static inline Bytes appearance_image(const Appearance *appearance, size_t image)
{
    assert(image < appearance->image_count);
    return (Bytes){appearance->data + appearance->images[image].offset, appearance->images[image].size};
}

static inline const char *appearance_material_json(const Appearance *appearance, size_t material)
{
    assert(material < appearance->material_count);
    return (const char *)appearance->data + appearance->materials[material].json;
}
