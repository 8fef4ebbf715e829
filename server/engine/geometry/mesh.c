#include "geometry/mesh.h"

const AttributeLayout attribute_color = {"color", COMPONENT_UNORM8, 4};
const AttributeLayout attribute_uv = {"uv", COMPONENT_FLOAT32, 2};
const AttributeLayout attribute_second_uv = {"second_uv", COMPONENT_FLOAT32, 2};
const AttributeLayout attribute_drawn_color = {"drawn_color", COMPONENT_UNORM8, 4};
const AttributeLayout attribute_texel = {"texel", COMPONENT_FLOAT32, 3};
const AttributeLayout attribute_occlusion = {"occlusion", COMPONENT_UNORM8, 1};

enum { FIXED_ARRAYS = 7, MOST_ARRAYS = FIXED_ARRAYS + MESH_MOST_ATTRIBUTES };

// Returns how many there are. Some may be NULL.
static size_t list_arrays(const Mesh *mesh, void *arrays[MOST_ARRAYS])
{
    memcpy(arrays,
           (void *[FIXED_ARRAYS]){mesh->positions, mesh->normals, mesh->indices, mesh->split_from, mesh->parts,
                                  mesh->appearance, mesh->textures},
           sizeof(void *[FIXED_ARRAYS]));
    for (size_t i = 0; i < mesh->attribute_count; i++)
        arrays[FIXED_ARRAYS + i] = mesh->attributes[i].values;
    return FIXED_ARRAYS + mesh->attribute_count;
}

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
    void *arrays[MOST_ARRAYS];
    for (size_t i = list_arrays(mesh, arrays); i > 0; i--)
        mem_free(arrays[i - 1]);
    *mesh = (Mesh){0};
}

Mesh mesh_share(const Mesh *mesh)
{
    void *arrays[MOST_ARRAYS];
    for (size_t i = list_arrays(mesh, arrays); i > 0; i--)
        mem_retain(arrays[i - 1]);
    return *mesh;
}

Mesh mesh_share_topology(const Mesh *mesh)
{
    Mesh topology = *mesh;
    topology.positions = topology.normals = NULL;
    return mesh_share(&topology);
}

void mesh_share_parts(Mesh *mesh, const Mesh *from)
{
    assert(!mesh->parts && !mesh->appearance && mesh->triangle_count == from->triangle_count);
    mesh->part_count = from->part_count;
    mesh->parts = mem_retain(from->parts);
    mesh->appearance = mem_retain(from->appearance);
}

size_t mesh_bytes(const Mesh *mesh)
{
    void *arrays[MOST_ARRAYS];
    size_t bytes = 0;
    for (size_t i = list_arrays(mesh, arrays); i > 0; i--)
        bytes += mem_size(arrays[i - 1]);
    return bytes;
}

// `attribute_count` if there is none.
static size_t attribute_index(const Mesh *mesh, const AttributeLayout *layout)
{
    size_t index = 0;
    while (index < mesh->attribute_count && strcmp(mesh->attributes[index].layout.name, layout->name) != 0)
        index++;
    return index;
}

void *mesh_attribute(const Mesh *mesh, const AttributeLayout *layout)
{
    size_t index = attribute_index(mesh, layout);
    if (index == mesh->attribute_count)
        return NULL;
    assert(attribute_stride(&mesh->attributes[index].layout) == attribute_stride(layout));
    return mesh->attributes[index].values;
}

void mesh_set_attribute(Mesh *mesh, const AttributeLayout *layout, void *values)
{
    if (!values)
        return;
    size_t index = attribute_index(mesh, layout);
    assert(index < MESH_MOST_ATTRIBUTES);
    if (index < mesh->attribute_count)
        mem_free(mesh->attributes[index].values);
    else
        mesh->attribute_count++;
    mesh->attributes[index] = (Attribute){*layout, values};
}

void mesh_remove_attribute(Mesh *mesh, const AttributeLayout *layout)
{
    size_t index = attribute_index(mesh, layout);
    if (index == mesh->attribute_count)
        return;
    mem_free(mesh->attributes[index].values);
    mesh->attribute_count--;
    memmove(&mesh->attributes[index], &mesh->attributes[index + 1],
            (mesh->attribute_count - index) * sizeof(Attribute));
}

void *mesh_add_attribute(Mesh *mesh, const AttributeLayout *layout, Error *err)
{
    void *values = mem_alloc(mesh->vertex_count, attribute_stride(layout), err);
    mesh_set_attribute(mesh, layout, values);
    return values;
}

bool mesh_add_attributes_like(Mesh *mesh, const Mesh *like, Error *err)
{
    for (size_t i = 0; i < like->attribute_count; i++) {
        if (!mesh_add_attribute(mesh, &like->attributes[i].layout, err))
            return false;
    }
    return true;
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

void mesh_animation_free(MeshAnimation *animation)
{
    Mesh *poses = (Mesh *)animation->poses;
    for (size_t pose = 0; pose < animation->pose_count; pose++)
        mesh_free(&poses[pose]);
    mem_free(poses);
    mem_free(animation->times);
    mem_free(animation->weights);
    mem_free(animation->names);
    mem_free(animation->shown);
    if (animation->next)
        mesh_animation_free(animation->next);
    mem_free(animation->next);
    *animation = (MeshAnimation){0};
}

float *mesh_point_normals(const Mesh *mesh, Error *err)
{
    size_t points = mesh_point_count(mesh);
    float *normals = mem_copy(mesh->normals, points, 3 * sizeof(float), err);
    if (!normals)
        return NULL;
    for (size_t split = 0; split < mesh->split_count; split++)
        for (int axis = 0; axis < 3; axis++)
            normals[3 * (size_t)mesh->split_from[split] + axis] += mesh->normals[3 * (points + split) + axis];
    for (size_t split = 0; split < mesh->split_count; split++) {
        size_t at = 3 * (size_t)mesh->split_from[split];
        Vec3 sum = vec3_load(&normals[at]);
        vec3_store(&normals[at], vec3_length(sum) > 1e-6 ? vec3_normalize(sum) : vec3_load(&mesh->normals[at]));
    }
    return normals;
}
