// Indexed triangle meshes, wound counter-clockwise from outside. All reentrant.
#pragma once

#include <string.h>

#include "base/image.h"
#include "base/vec.h"
#include "geometry/appearance.h"

typedef enum ComponentType { COMPONENT_UNORM8, COMPONENT_FLOAT32 } ComponentType;

typedef struct AttributeLayout {
    char name[32];
    ComponentType type;
    int components; // For each vertex.
} AttributeLayout;

// The attributes whose meaning the engine knows.
extern const AttributeLayout attribute_color; // A Color.
extern const AttributeLayout attribute_uv;    // Two floats, with v running upward as in OBJ.

extern const AttributeLayout attribute_second_uv; // Likewise, for textures that are not laid out as the base colour.

// One byte: how much of the ambient light other surface hides from the vertex. It is for drawing, and not exported.
extern const AttributeLayout attribute_occlusion;

// Also only for drawing: a Color that stands in for attribute_color, and three floats that say where the vertex is in
// the mesh's `textures`: across, down, and the layer, which is the same over a triangle and counts from 1, or is 0 for
// none.
extern const AttributeLayout attribute_drawn_color, attribute_texel;

typedef struct TextureArray TextureArray; // See textures.h.

// One of the user's own arrays, of 1 to 4 floats. As in glTF, its name starts with an underscore. The rest is letters,
// digits and underscores.
static inline bool attribute_is_custom(const AttributeLayout *layout)
{
    return layout->name[0] == '_';
}

typedef struct Attribute {
    AttributeLayout layout;
    void *values;
} Attribute;

enum { MESH_MOST_ATTRIBUTES = 8 };

// A run of triangles that has one material, and that files show as an object of its own.
typedef struct MeshPart {
    char name[256]; // Printable UTF-8, and not empty.
    uint32_t first_triangle, triangle_count;
    ColorChoice color; // If given, it stands for the colours of the part's vertices in formats that have materials.
    uint32_t material; // Among those of the mesh's `appearance`, counted from 1; or 0 for none.
    bool continues;    // It is more of the same object as the part before it.
} MeshPart;

// Starts as {0}, which is the empty mesh. It holds one reference to each of its arrays, which are mem_alloc() blocks:
// see mesh_share().
typedef struct Mesh {
    uint32_t vertex_count, triangle_count;
    float *positions;  // 3 per vertex, relative to `origin`.
    float *normals;    // 3 per vertex, of unit length. NULL only in an uploaded mesh whose file had none.
    uint32_t *indices; // 3 per triangle.

    // Whatever else the vertices carry, under distinct names.
    size_t attribute_count;
    Attribute attributes[MESH_MOST_ATTRIBUTES];

    // Whole numbers, and zero unless the mesh lies so far out that float32 would collapse it.
    Vec3 origin;

    // A point that needs several normals or UVs has a vertex for each. The points come first, in their file's order.
    // The last `split_count` vertices are the further copies, and `split_from` has the point that each one repeats.
    uint32_t split_count;
    uint32_t *split_from;

    // None; or they follow each other, hold all the triangles between them, and each has some.
    size_t part_count;
    MeshPart *parts;
    Appearance *appearance; // Or NULL.
    TextureArray *textures; // Its base colour textures, if they have been decoded.
} Mesh;

// Allocates positions, normals and indices, uninitialised. On failure *out is empty.
MUST_USE bool mesh_alloc(size_t vertex_count, size_t triangle_count, Mesh *out, Error *err);
void mesh_free(Mesh *mesh);

// Another mesh with the same arrays, which must be freed too. Neither may write to them, but each may replace its own.
Mesh mesh_share(const Mesh *mesh);

// The same without positions and normals: the start of another pose.
Mesh mesh_share_topology(const Mesh *mesh);

static inline size_t attribute_stride(const AttributeLayout *layout)
{
    return (size_t)layout->components * (layout->type == COMPONENT_UNORM8 ? 1 : sizeof(float));
}

// The values of the attribute with this layout's name, or NULL. It is a search, so keep it out of inner loops.
void *mesh_attribute(const Mesh *mesh, const AttributeLayout *layout);

// Takes over `values`, in place of any attribute of that name. NULL adds nothing.
void mesh_set_attribute(Mesh *mesh, const AttributeLayout *layout, void *values);

// Does nothing if it is not there.
void mesh_remove_attribute(Mesh *mesh, const AttributeLayout *layout);

// Sets an attribute to uninitialised values for each vertex, and returns them.
MUST_USE void *mesh_add_attribute(Mesh *mesh, const AttributeLayout *layout, Error *err);

// Adds each of the attributes that `like` has, uninitialised and in the same order.
MUST_USE bool mesh_add_attributes_like(Mesh *mesh, const Mesh *like, Error *err);

// Copies one vertex's attributes between meshes that have the same ones in the same order.
static inline void mesh_copy_attributes(const Mesh *to, size_t to_vertex, const Mesh *from, size_t from_vertex)
{
    for (size_t i = 0; i < from->attribute_count; i++) {
        size_t stride = attribute_stride(&from->attributes[i].layout);
        uint8_t *target = (uint8_t *)to->attributes[i].values + stride * to_vertex;
        const uint8_t *source = (const uint8_t *)from->attributes[i].values + stride * from_vertex;
        if (stride == sizeof(Color)) // The usual size, which a constant makes one move.
            memcpy(target, source, sizeof(Color));
        else
            memcpy(target, source, stride);
    }
}

// The same with its position and normal.
static inline void mesh_copy_vertex(const Mesh *to, size_t to_vertex, const Mesh *from, size_t from_vertex)
{
    memcpy(to->positions + 3 * to_vertex, from->positions + 3 * from_vertex, sizeof(float[3]));
    memcpy(to->normals + 3 * to_vertex, from->normals + 3 * from_vertex, sizeof(float[3]));
    mesh_copy_attributes(to, to_vertex, from, from_vertex);
}

static inline Color *mesh_colors(const Mesh *mesh)
{
    return mesh_attribute(mesh, &attribute_color);
}

static inline Color *mesh_drawn_colors(const Mesh *mesh)
{
    return mesh_attribute(mesh, &attribute_drawn_color) ?: mesh_colors(mesh);
}

static inline float *mesh_uvs(const Mesh *mesh)
{
    return mesh_attribute(mesh, &attribute_uv);
}

// NULL if it has none.
static inline const SurfaceMaterial *mesh_part_material(const Mesh *mesh, const MeshPart *part)
{
    assert(!part->material || part->material <= mesh->appearance->material_count);
    return part->material ? &mesh->appearance->materials[part->material - 1] : NULL;
}

// Gives a mesh the parts and the appearance of another, whose triangles are in the same order.
void mesh_share_parts(Mesh *mesh, const Mesh *from);

// The memory that the mesh's arrays take, whether or not it shares them.
size_t mesh_bytes(const Mesh *mesh);

// With `origin` added.
Box mesh_bounds(const Mesh *mesh);

// The box around `count` xyz triples.
Box positions_bounds(const float *positions, size_t count);

// The `origin` for geometry that fills `bounds`.
Vec3 mesh_origin_for(Box bounds);

static inline uint32_t mesh_point_count(const Mesh *mesh)
{
    return mesh->vertex_count - mesh->split_count;
}

static inline uint32_t mesh_point_of(const Mesh *mesh, uint32_t vertex)
{
    return vertex < mesh_point_count(mesh) ? vertex : mesh->split_from[vertex - mesh_point_count(mesh)];
}

// For each point, the mean of the normals that it has.
MUST_USE float *mesh_point_normals(const Mesh *mesh, Error *err);

typedef struct PoseName {
    char text[160];
} PoseName;

// Meshes that differ only in their positions, normals and colours, and how much of each shows over time.
typedef struct MeshAnimation {
    size_t pose_count; // At least 2.
    const Mesh *poses; // poses[0] is the base; all have its origin and topology. Equal colours are the same array.
    size_t key_count;  // Weights are linear between keys.
    float *times;      // Seconds from 0, rising.
    float *weights;    // For each key, one weight per pose after the base.
    PoseName *names;   // For each pose, or NULL.

    // Where several meshes take turns: for each key, whether this one shows until the next key; and the next mesh.
    bool *shown;
    struct MeshAnimation *next;
} MeshAnimation;

// For an animation whose arrays, and whose `next`, are mem_alloc() blocks. Frees the poses too.
void mesh_animation_free(MeshAnimation *animation);
