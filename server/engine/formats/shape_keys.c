#include "formats/shape_keys.h"

#include "base/compute.h"

size_t shape_keys_bytes(const ShapeKeys *keys)
{
    size_t bytes = mem_size(keys->items);
    for (size_t i = 0; i < keys->count; i++)
        bytes += mem_size(keys->items[i].offsets);
    return bytes;
}

void shape_keys_free(ShapeKeys *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        mem_free(keys->items[i].offsets);
    mem_free(keys->items);
    *keys = (ShapeKeys){0};
}

static bool add_key(const ShapeKey *key, double weight, float *positions, Error *err)
{
    for (size_t i = 0; i < key->offset_count; i++) {
        const ShapeOffset *shift = &key->offsets[i];
        float *position = &positions[3 * (size_t)shift->point];
        vec3_store(position, vec3_add_scaled(vec3_load(position), vec3_load(shift->offset), weight - shift->weight));
        if (!isfinite(vec3_length(vec3_load(position))))
            return error_set(err, ERROR_INVALID, "the shape key \"%s\" moves a vertex to infinity", key->name);
    }
    return task_continue(err);
}

bool shape_keys_apply(const ShapeKeys *keys, const float *weights, Mesh *mesh, Error *err)
{
    bool ok = mem_unshare(&mesh->positions, err);
    for (size_t i = 0; ok && i < keys->count; i++) {
        if (!isnan(weights[i]))
            ok = add_key(&keys->items[i], weights[i], mesh->positions, err);
    }
    for (uint32_t split = mesh_point_count(mesh); ok && split < mesh->vertex_count; split++) {
        const float *point = &mesh->positions[3 * (size_t)mesh_point_of(mesh, split)];
        memcpy(&mesh->positions[3 * (size_t)split], point, sizeof(float[3]));
    }
    return ok;
}
