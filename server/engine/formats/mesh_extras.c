#include "formats/mesh_extras.h"

#include "base/memory.h"

size_t mesh_extras_bytes(const MeshExtras *extras)
{
    size_t bytes = mem_size(extras->materials) + mem_size(extras->part_materials) + mem_size(extras->images) +
                   mem_size(extras->shape_keys);
    for (size_t i = 0; i < extras->image_count; i++)
        bytes += mem_size(extras->images[i].data);
    for (size_t i = 0; i < extras->shape_key_count; i++)
        bytes += mem_size(extras->shape_keys[i].offsets);
    return bytes;
}

void mesh_extras_free(MeshExtras *extras)
{
    for (size_t i = 0; i < extras->image_count; i++)
        buffer_free(&extras->images[i]);
    for (size_t i = 0; i < extras->shape_key_count; i++)
        mem_free(extras->shape_keys[i].offsets);
    mem_free(extras->materials);
    mem_free(extras->part_materials);
    mem_free(extras->images);
    mem_free(extras->shape_keys);
    *extras = (MeshExtras){0};
}
