#include "geometry/textures.h"

// Floats resolve nothing of a texture this many repeats away.
#define FARTHEST_REPEAT 1e6f

TextureArray *texture_array_alloc(int side, int layer_count, size_t texture_count, Error *err)
{
    size_t pixels = 4 * (size_t)side * (size_t)side / 3 * (size_t)layer_count;
    TextureArray *array = mem_alloc(sizeof *array + texture_count * sizeof(int) + pixels * sizeof(Color), 1, err);
    if (!array)
        return NULL;
    int *layers = (int *)(array + 1);
    *array = (TextureArray){side, layer_count, (Color *)(layers + texture_count), texture_count ? layers : NULL};
    return array;
}

// A layer's rows pair up among themselves, so all the layers are halved as one tall picture.
void texture_array_make_mipmaps(TextureArray *array)
{
    for (int level = 1; array->side >> level; level++) {
        TextureArray from = texture_array_level(array, level - 1), to = texture_array_level(array, level);
        for (size_t row = 0; row < (size_t)to.side * (size_t)to.layer_count; row++) {
            const uint8_t *upper = (const uint8_t *)(from.pixels + 2 * row * from.side),
                          *lower = upper + sizeof(Color) * from.side;
            uint8_t *out = (uint8_t *)(to.pixels + row * to.side);
            for (int x = 0; x < to.side; x++)
                for (int at = 8 * x; at < 8 * x + 4; at++)
                    out[at - 4 * x] = (uint8_t)((upper[at] + upper[at + 4] + lower[at] + lower[at + 4] + 2) / 4);
        }
    }
}

F32x4 texture_array_filter(const TextureArray *array, int layer, F32x4 texel, float footprint)
{
    float level = footprint * (float)array->side > 1 ? log2f(MIN(footprint, 0.999f) * (float)array->side) : 0;
    if (level <= 0)
        return texture_array_sample(array, layer, texel);
    TextureArray finer = texture_array_level(array, (int)level), coarser = texture_array_level(array, (int)level + 1);
    F32x4 color = texture_array_sample(&finer, layer, texel);
    return color + (level - floorf(level)) * (texture_array_sample(&coarser, layer, texel) - color);
}

static bool materials_have_color(const Mesh *mesh)
{
    for (size_t i = 0; i < mesh->part_count; i++) {
        const SurfaceMaterial *material = mesh_part_material(mesh, &mesh->parts[i]);
        const float *color = material ? material->base_color : NULL;
        if (color && (material->base_texture != NO_TEXTURE || MIN(color[0], MIN(color[1], color[2])) < 1))
            return true;
    }
    return false;
}

bool mesh_is_colored(const Mesh *mesh)
{
    return mesh_colors(mesh) || materials_have_color(mesh);
}

// A mirrored texture's layer holds it twice, once each way.
static float wrapped(float coordinate, uint32_t wrap, int side)
{
    float edge = wrap == WRAP_CLAMP ? 0.5f / (float)side : -FARTHEST_REPEAT;
    return CLAMP(wrap == WRAP_MIRROR ? coordinate / 2 : coordinate, edge, 1 - edge);
}

void mesh_texel(const Mesh *mesh, const SurfaceMaterial *material, uint32_t vertex, float out[3])
{
    const float *uvs = mesh_uvs(mesh);
    uint32_t number = material && uvs && mesh->textures ? material->base_texture : NO_TEXTURE;
    memcpy(out, (float[]){0, 0, 0}, sizeof(float[3]));
    if (number == NO_TEXTURE)
        return;
    const Texture *texture = &mesh->appearance->textures[number];
    out[0] = wrapped(uvs[2 * (size_t)vertex], texture->wraps[0], mesh->textures->side);
    out[1] = wrapped(1 - uvs[2 * (size_t)vertex + 1], texture->wraps[1], mesh->textures->side);
    out[2] = (float)mesh->textures->layers[number];
}

F32x4 mesh_vertex_color(const Mesh *mesh, const SurfaceMaterial *material, uint32_t vertex)
{
    const Color *colors = mesh_colors(mesh);
    F32x4 color = colors ? color_to_linear(srgb_tables(), colors[vertex]) : (F32x4){1, 1, 1, 1};
    const float *factor = material ? material->base_color : NULL;
    return factor ? color * (F32x4){factor[0], factor[1], factor[2], 1} : color;
}

// For each vertex, its part's material as in MeshPart.
static uint32_t *vertex_materials(const Mesh *mesh, Error *err)
{
    uint32_t *materials = mem_alloc_zeroed(mesh->vertex_count, sizeof *materials, err);
    for (const MeshPart *part = mesh->parts; materials && part < mesh->parts + mesh->part_count; part++) {
        const uint32_t *indices = mesh->indices + 3 * (size_t)part->first_triangle;
        for (size_t corner = 0; corner < 3 * (size_t)part->triangle_count; corner++)
            materials[indices[corner]] = part->material;
    }
    return materials;
}

bool mesh_prepare_drawing(Mesh *mesh, Error *err)
{
    if (!materials_have_color(mesh))
        return true;
    bool needs_texels = mesh->textures && !mesh_attribute(mesh, &attribute_texel);
    uint32_t *materials = vertex_materials(mesh, err);
    Color *colors = materials ? mesh_add_attribute(mesh, &attribute_drawn_color, err) : NULL;
    float *texels = colors && needs_texels ? mesh_add_attribute(mesh, &attribute_texel, err) : NULL;
    const SrgbTables *tables = srgb_tables();
    for (uint32_t vertex = 0; colors && vertex < mesh->vertex_count; vertex++) {
        const SurfaceMaterial *material =
            materials[vertex] ? &mesh->appearance->materials[materials[vertex] - 1] : NULL;
        colors[vertex] = color_from_linear(tables, mesh_vertex_color(mesh, material, vertex));
        if (texels)
            mesh_texel(mesh, material, vertex, &texels[3 * (size_t)vertex]);
    }
    mem_free(materials);
    return colors && (texels || !needs_texels);
}
