#include "geometry/mesh.h"

bool mesh_alloc(size_t vertex_count, size_t triangle_count, Mesh *out, Error *err)
{
    *out = (Mesh){0};
    if (vertex_count > INT32_MAX || triangle_count > INT32_MAX / 3)
        return error_set(err, ERROR_TOO_LARGE, "a mesh of %zu triangles passes the limit of %d", triangle_count,
                         INT32_MAX / 3);
    out->vertex_count = (uint32_t)vertex_count;
    out->triangle_count = (uint32_t)triangle_count;
    if ((out->positions = mem_alloc(vertex_count, 3 * sizeof(float), err)) &&
        (out->normals = mem_alloc(vertex_count, 3 * sizeof(float), err)) &&
        (out->indices = mem_alloc(triangle_count, 3 * sizeof(uint32_t), err)))
        return true;
    mesh_free(out);
    return false;
}

void mesh_free(Mesh *mesh)
{
    mem_free(mesh->positions);
    mem_free(mesh->normals);
    if (!mesh->shares_topology) {
        mem_free(mesh->indices);
        mem_free(mesh->colors);
        mem_free(mesh->uvs);
        mem_free(mesh->split_from);
    }
    *mesh = (Mesh){0};
}

size_t mesh_bytes(const Mesh *mesh)
{
    size_t bytes = mem_size(mesh->positions) + mem_size(mesh->normals);
    if (mesh->shares_topology)
        return bytes;
    return bytes + mem_size(mesh->indices) + mem_size(mesh->colors) + mem_size(mesh->uvs) + mem_size(mesh->split_from);
}

Box positions_bounds(const float *positions, size_t count)
{
    // Eight points a round give the compiler whole vectors to work on.
    enum { ROUND = 24 };
    float low[ROUND], high[ROUND];
    for (int i = 0; i < ROUND; i++) {
        low[i] = INFINITY;
        high[i] = -INFINITY;
    }
    for (size_t at = 0; at < 3 * count; at += ROUND) {
        size_t round = MIN(3 * count - at, ROUND);
        for (size_t i = 0; i < round; i++) {
            low[i] = MIN(low[i], positions[at + i]);
            high[i] = MAX(high[i], positions[at + i]);
        }
    }
    Box box = BOX_EMPTY;
    for (int i = 0; i < ROUND; i += 3)
        box = box_join(box, (Box){vec3_load(&low[i]), vec3_load(&high[i])});
    return box;
}

Box mesh_bounds(const Mesh *mesh)
{
    return box_move(positions_bounds(mesh->positions, mesh->vertex_count), mesh->origin);
}

Vec3 mesh_origin_for(Box bounds)
{
    // Within 64 of its own sizes from zero, float32 still resolves 1/100,000 of a model.
    if (box_is_empty(bounds))
        return vec3_all(0);
    Vec3 centre = box_centre(bounds);
    bool far = vec3_length(centre) > 64 * vec3_length(box_size(bounds));
    return far ? vec3(round(centre.x), round(centre.y), round(centre.z)) : vec3_all(0);
}
