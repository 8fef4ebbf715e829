// Binary little-endian PLY. It has one vertex per point, so that the mesh stays welded and in its file's order.
#include <strings.h>

#include "formats/format.h"
#include "formats/write/records.h"

typedef struct PlyMesh {
    Mesh mesh; // With the normals of its points.
    const Color *colors;
    const float *uvs;
    bool doubles;                // Float positions would lose what the origin keeps.
    bool vertex_uvs, corner_uvs; // UVs with seams go on the faces.
    Attribute custom[MESH_MOST_ATTRIBUTES];
    size_t custom_count;
} PlyMesh;

static uint8_t *write_vertices(const void *source, Span span, uint8_t *to)
{
    const PlyMesh ply = *(const PlyMesh *)source;
    for (size_t point = span.first; point < span.end; point++) {
        const float *position = &ply.mesh.positions[3 * point];
        if (ply.doubles)
            to = put_bytes(to, (Vec3[]){vec3_add(ply.mesh.origin, vec3_load(position))}, sizeof(Vec3));
        else
            to = put_bytes(to, position, 12);
        if (ply.mesh.normals)
            to = put_bytes(to, &ply.mesh.normals[3 * point], 12);
        if (ply.vertex_uvs)
            to = put_bytes(to, &ply.uvs[2 * point], 8);
        if (ply.colors)
            to = put_bytes(to, &ply.colors[point], 4);
        for (const Attribute *array = ply.custom; array < ply.custom + ply.custom_count; array++) {
            size_t stride = attribute_stride(&array->layout);
            to = put_bytes(to, (const uint8_t *)array->values + point * stride, stride);
        }
    }
    return to;
}

static uint8_t *write_faces(const void *source, Span span, uint8_t *to)
{
    const PlyMesh ply = *(const PlyMesh *)source;
    for (size_t triangle = span.first; triangle < span.end; triangle++) {
        const uint32_t *corners = &ply.mesh.indices[3 * triangle];
        *to++ = 3;
        if (!ply.mesh.split_count) {
            to = put_bytes(to, corners, 12);
            continue;
        }
        for (int corner = 0; corner < 3; corner++)
            to = put_bytes(to, &(uint32_t){mesh_point_of(&ply.mesh, corners[corner])}, 4);
        if (ply.corner_uvs) {
            *to++ = 6;
            for (int corner = 0; corner < 3; corner++)
                to = put_bytes(to, &ply.uvs[2 * (size_t)corners[corner]], 8);
        }
    }
    return to;
}

// It loses its underscore, unless readers would then take it for one of the usual properties, or for a number.
static const char *property_name(const AttributeLayout *layout)
{
    static const char *const usual[] = {"x", "y", "z", "nx",  "ny",    "nz",   "s",
                                        "t", "u", "v", "red", "green", "blue", "alpha"};
    const char *name = layout->name + 1;
    bool is_taken = *name <= '9';
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        is_taken |= layout->components == 1 && strcasecmp(name, usual[i]) == 0;
    return is_taken ? layout->name : name;
}

// A vector's components are NAME_x, NAME_y and so on.
static bool write_properties(const AttributeLayout *layout, Buffer *out, Error *err)
{
    static const char *const suffixes[] = {"_x", "_y", "_z", "_w"};
    bool ok = true;
    for (int i = 0; ok && i < layout->components; i++)
        ok = buffer_print(out, err, "property float %s%s\n", property_name(layout),
                          layout->components > 1 ? suffixes[i] : "");
    return ok;
}

static bool write_header(const PlyMesh *ply, Buffer *out, Error *err)
{
    const Mesh *mesh = &ply->mesh;
    const Attribute *end = ply->custom + ply->custom_count;
    bool ok = buffer_print(out, err, "ply\nformat binary_little_endian 1.0\ncomment isoforge\n");
    for (const Attribute *array = ply->custom; ok && array < end; array++)
        ok = buffer_print(out, err, "comment attribute %s %d\n", array->layout.name + 1, array->layout.components);
    ok = ok && buffer_print(
                   out, err, "element vertex %u\n%s%s%s%s", mesh_point_count(mesh),
                   ply->doubles ? "property double x\nproperty double y\nproperty double z\n"
                                : "property float x\nproperty float y\nproperty float z\n",
                   mesh->normals ? "property float nx\nproperty float ny\nproperty float nz\n" : "",
                   ply->vertex_uvs ? "property float s\nproperty float t\n" : "",
                   ply->colors ? "property uchar red\nproperty uchar green\nproperty uchar blue\nproperty uchar alpha\n"
                               : "");
    for (const Attribute *array = ply->custom; ok && array < end; array++)
        ok = write_properties(&array->layout, out, err);
    return ok && buffer_print(out, err, "element face %u\nproperty list uchar int vertex_indices\n%send_header\n",
                              mesh->triangle_count, ply->corner_uvs ? "property list uchar float texcoord\n" : "");
}

static bool write_mesh(const Mesh *mesh, Buffer *out, Error *err)
{
    PlyMesh ply = {.mesh = *mesh,
                   .colors = mesh_colors(mesh),
                   .uvs = mesh_uvs(mesh),
                   .doubles = vec3_length(mesh->origin) > 0,
                   .vertex_uvs = mesh_uvs(mesh) && !mesh->split_count,
                   .corner_uvs = mesh_uvs(mesh) && mesh->split_count};
    size_t vertex_size = 12 + 12 * ply.doubles + 12 * !!mesh->normals + 8 * ply.vertex_uvs + 4 * !!ply.colors;
    for (const Attribute *array = mesh->attributes; array < mesh->attributes + mesh->attribute_count; array++) {
        if (attribute_is_custom(&array->layout)) {
            ply.custom[ply.custom_count++] = *array;
            vertex_size += attribute_stride(&array->layout);
        }
    }
    Records vertices = {mesh_point_count(mesh), vertex_size, write_vertices, &ply};
    Records faces = {mesh->triangle_count, 13 + 25 * ply.corner_uvs, write_faces, &ply};
    return write_header(&ply, out, err) &&
           buffer_room(out, vertices.count * vertices.size + faces.count * faces.size, err) &&
           records_append(vertices, out, err) && records_append(faces, out, err);
}

static bool ply_write(const Encoding *encoding, const Frame *frame, Buffer *out, Error *err)
{
    (void)encoding;
    Mesh mesh = frame->mesh;
    if (!mesh.normals || !mesh.split_count)
        return write_mesh(&mesh, out, err);
    mesh.normals = mesh_point_normals(&mesh, err);
    bool ok = mesh.normals && write_mesh(&mesh, out, err);
    mem_free(mesh.normals);
    return ok;
}

const Format ply_format = {
    .name = "ply",
    .media_type = "application/x-ply",
    .help = "Stanford PLY mesh, binary little-endian.",
    .part = FRAME_MESH,
    .holds_attributes = true,
    .write = ply_write,
    .expansion = 2,
};
