// A GLB while it is written: its JSON so far, and the arrays that are to follow it.
#pragma once

#include "formats/write/glb.h"
#include "formats/write/glb_accessor.h"

typedef struct Glb {
    const MeshAnimation *animation; // A still mesh is one pose with no keys.
    GlbSettings settings;           // Its step is 0 unless it compresses.
    Accessor *accessors;            // The buffer views are theirs, and then the images'.
    size_t accessor_count;
    Buffer json, compressed;
    Error *err;
    bool ok; // Once it is false, printing does nothing.
} Glb;

#define PRINT(glb, ...) ((glb)->ok = (glb)->ok && buffer_print(&(glb)->json, (glb)->err, __VA_ARGS__))

// Prints `before`, then the text as a JSON string.
static inline void print_text(Glb *glb, const char *before, const char *text)
{
    PRINT(glb, "%s", before);
    glb->ok = glb->ok && json_print(&(cJSON){.type = cJSON_String, .valuestring = (char *)text}, &glb->json, glb->err);
}

static inline void print_vector(Glb *glb, const char *name, Vec3 vector, int axes)
{
    PRINT(glb, ",\"%s\":[", name);
    for (int axis = 0; axis < axes; axis++)
        PRINT(glb, "%.17g%c", vector.at[axis], axis + 1 < axes ? ',' : ']');
}

static inline size_t glb_image_count(const Glb *glb)
{
    const Appearance *appearance = glb->animation->poses->appearance;
    return appearance ? appearance->image_count : 0;
}

static inline bool mesh_has_weights(const Mesh *mesh)
{
    return mesh_attribute(mesh, &attribute_weights[0]) != NULL;
}

// From glb_scene.c. Meshes and their animation add the accessors that they use.
void glb_print_nodes(Glb *glb);
void glb_print_meshes(Glb *glb);
void glb_print_animation(Glb *glb);

// Whether a model's objects would each be written with the vertices of others.
bool glb_objects_overlap(const MeshAnimation *animation);

// The rest is glb_materials.c. All the meshes of a file have the first one's materials.

// The number of a part's material in the file. `part` is NULL for a mesh that has none.
size_t glb_material_of(const Mesh *mesh, const MeshPart *part);

// With their textures and images. It follows the last accessor.
void glb_print_materials(Glb *glb);

// The lists of those that the whole file uses and requires.
void glb_print_extensions(Glb *glb);
