// A model's base colours, ready to be drawn or sampled. All reentrant.
#pragma once

#include "geometry/linear_color.h"
#include "geometry/mesh.h"

enum { TEXTURE_MOST_SIDE = 2048, TEXTURE_MOST_LAYERS = 64 };

// Base colour textures, resampled to squares of one size, so that each is looked up in the same way: bilinear, and
// repeating. It is one mem_alloc() block, which holds what it points to.
struct TextureArray {
    int side; // A power of two.
    int layer_count;
    Color *pixels; // Layer after layer, with rows from the top; and then the same for each mipmap.
    int *layers; // For each of the appearance's textures, as in attribute_texel. NULL where the mesh has no appearance.
};

// With `pixels` and `layers` uninitialised. NULL on failure.
MUST_USE TextureArray *texture_array_alloc(int side, int layer_count, size_t texture_count, Error *err);

// Fills the mipmaps from the first level.
void texture_array_make_mipmaps(TextureArray *array);

// The layers at a mipmap level, from 0 to log₂ of the side.
static inline TextureArray texture_array_level(const TextureArray *array, int level)
{
    int side = array->side >> level;
    size_t before = 4 * (size_t)(array->side * array->side - side * side) / 3;
    return (TextureArray){side, array->layer_count, array->pixels + before * (size_t)array->layer_count, array->layers};
}

static inline size_t texture_array_pixel_count(const TextureArray *array)
{
    return (size_t)array->side * (size_t)array->side * (size_t)array->layer_count;
}

// Whether its vertices or its materials give it any colour.
bool mesh_is_colored(const Mesh *mesh);

// What attribute_texel holds for a vertex of this material, which may be NULL.
void mesh_texel(const Mesh *mesh, const SurfaceMaterial *material, uint32_t vertex, float out[3]);

// A vertex's colour times its material's, in linear light.
F32x4 mesh_vertex_color(const Mesh *mesh, const SurfaceMaterial *material, uint32_t vertex);

// Adds attribute_drawn_color and, if the mesh has textures and lacks it, attribute_texel. No vertex may have two
// materials. A mesh that its materials do not colour is left as it is.
MUST_USE bool mesh_prepare_drawing(Mesh *mesh, Error *err);

ALWAYS_INLINE F32x4 color_lanes(Color color)
{
    return __builtin_convertvector((I32x4){color.red, color.green, color.blue, color.alpha}, F32x4);
}

// sRGB from 0 to 255, filtered as it is, as OpenGL does it. `layer` counts from 1.
static inline F32x4 texture_array_sample(const TextureArray *array, int layer, F32x4 texel)
{
    assert(layer >= 1 && layer <= array->layer_count);
    int side = array->side, first[2];
    float shares[2];
    for (int axis = 0; axis < 2; axis++) {
        float at = (texel[axis] - floorf(texel[axis]) + 1) * (float)side - 0.5f;
        first[axis] = (int)at;
        shares[axis] = at - (float)first[axis];
    }
    const Color *pixels = array->pixels + (size_t)(layer - 1) * (size_t)side * (size_t)side;
    F32x4 rows[2];
    for (int i = 0; i < 2; i++) {
        const Color *row = pixels + ((first[1] + i) & (side - 1)) * side;
        F32x4 left = color_lanes(row[first[0] & (side - 1)]);
        rows[i] = left + shares[0] * (color_lanes(row[(first[0] + 1) & (side - 1)]) - left);
    }
    return rows[0] + shares[1] * (rows[1] - rows[0]);
}

// The same between two mipmaps, for a pixel that covers this share of a layer's side.
F32x4 texture_array_filter(const TextureArray *array, int layer, F32x4 texel, float footprint);
