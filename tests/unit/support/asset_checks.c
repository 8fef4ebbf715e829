#include "tests/unit/support/asset_checks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/budget.h"
#include "base/compute.h"
#include "base/text.h"

static bool all_between(const float *values, size_t count, double low, double high)
{
    for (size_t i = 0; values && i < count; i++)
        if (!isfinite(values[i]) || values[i] < low || values[i] > high)
            return false;
    return true;
}

static const char *mesh_fault(const Mesh *mesh)
{
    if (!all_between(mesh->positions, 3 * (size_t)mesh->vertex_count, -INFINITY, INFINITY) ||
        !all_between(mesh_uvs(mesh), 2 * (size_t)mesh->vertex_count, -INFINITY, INFINITY))
        return "a position or UV is not finite";
    for (size_t i = 0; i < 3 * (size_t)mesh->triangle_count; i++)
        if (mesh->indices[i] >= mesh->vertex_count)
            return "an index is out of range";
    for (size_t vertex = 0; vertex < mesh->vertex_count; vertex++) {
        size_t point = mesh_point_of(mesh, vertex);
        if (point >= mesh_point_count(mesh) ||
            vec3_length(vec3_sub(vec3_load(&mesh->positions[3 * point]), vec3_load(&mesh->positions[3 * vertex]))) != 0)
            return "a split vertex is not at its point";
        if (mesh->normals && !(fabs(vec3_length(vec3_load(&mesh->normals[3 * vertex])) - 1) < 1e-5))
            return "a normal is not of unit length";
    }
    return mesh->triangle_count ? NULL : "a mesh has no triangle";
}

static const char *appearance_fault(const Appearance *appearance)
{
    for (size_t i = 0; i < appearance->material_count; i++) {
        uint32_t texture = appearance->materials[i].base_texture;
        if (texture != NO_TEXTURE && texture >= appearance->texture_count)
            return "a material's texture is out of range";
    }
    for (size_t i = 0; i < appearance->texture_count; i++)
        if (appearance->textures[i].image >= appearance->image_count)
            return "a texture's image is out of range";
    return NULL;
}

static const char *extras_fault(const ShapeKeys *keys, const Mesh *mesh)
{
    size_t triangles = 0, materials = mesh->appearance ? mesh->appearance->material_count : 0;
    for (size_t i = 0; i < mesh->part_count; triangles += mesh->parts[i++].triangle_count)
        if (mesh->parts[i].first_triangle != triangles || mesh->parts[i].material > materials)
            return "a part is out of place, or its material out of range";
    if (mesh->part_count && triangles != mesh->triangle_count)
        return "the parts do not cover the mesh";
    for (size_t key = 0; key < keys->count; key++)
        for (size_t i = 0; i < keys->items[key].offset_count; i++)
            if (keys->items[key].offsets[i].point >= mesh_point_count(mesh))
                return "a shape key's point is out of range";
    return mesh->appearance ? appearance_fault(mesh->appearance) : NULL;
}

static const char *volume_fault(const Asset *asset)
{
    const Grid *grid = &asset->volume;
    for (ptrdiff_t i = 0; i < grid_stride(grid, 3); i++) {
        double value = scalar_get(grid->type, grid->data, i);
        if (isfinite(value) ? value < asset->summary.lowest || value > asset->summary.highest
                            : !grid->range.has_non_finite)
            return "a sample is outside the volume's range";
    }
    return NULL;
}

const char *asset_fault(const Asset *asset)
{
    const Particles *particles = &asset->particles;
    const AssetSummary *summary = &asset->summary;
    if (summary->type == ASSET_IMAGE)
        return asset->image.pixels && summary->lowest <= summary->highest ? NULL : "an image has no pixels or range";
    if (box_is_empty(summary->bounds) && particles_are_placed(particles))
        return "the bounds are empty";
    if (summary->type == ASSET_MESH)
        return mesh_fault(&asset->mesh) ?: extras_fault(&asset->shape_keys, &asset->mesh);
    if (summary->type == ASSET_VOLUME)
        return volume_fault(asset);
    return all_between(particles->positions, 3 * particles->count, -INFINITY, INFINITY) &&
                   all_between(particles->radii, particles->count, 0, INFINITY)
               ? NULL
               : "a particle's position or radius is not valid";
}

bool asset_read_checked(const char *name, Bytes file, Asset *out, Error *err)
{
    uint8_t *copy = memcpy(malloc(MAX(file.size, 1)), file.data, file.size);
    size_t in_use = mem_in_use();
    *err = (Error){0};
    bool ok = asset_read(name, (Bytes){copy, file.size}, out, err);
    free(copy);
    const char *fault = ok ? asset_fault(out) : NULL;
    if (mem_in_use() != in_use + out->summary.loaded_bytes)
        fault = "memory is held that the summary does not count";
    if (!ok && (!err->kind || !*err->detail || !text_is_utf8(err->detail, strlen(err->detail))))
        fault = "a failure has no readable message";
    if (fault) {
        fprintf(stderr, "%s: %s\n", name, fault);
        abort();
    }
    return ok;
}

void asset_fuzz(const char *const *names, Bytes file)
{
    budget_set_total(64 * MIB);
    compute_set_threads(1);
    for (; *names; names++) {
        Asset asset;
        Error err;
        if (asset_read_checked(*names, file, &asset, &err))
            asset_free(&asset);
    }
}
