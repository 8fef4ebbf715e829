// Wavefront OBJ: one `v` line per point, and one `vt` and `vn` line per vertex. Parts are its objects and
// their materials.
#include "formats/format.h"
#include "formats/write/decimal.h"
#include "formats/write/mtl.h"

static uint8_t *write_points(const void *source, Span span, uint8_t *to)
{
    const Mesh mesh = *(const Mesh *)source;
    const Color *colors = mesh_colors(&mesh);
    for (size_t point = span.first; point < span.end; point++) {
        to = put_point(put_text(to, "v"), &mesh.positions[3 * point], mesh.origin.at);
        if (colors) {
            Color color = colors[point];
            to = put_units(to, (float[]){color.red / 255.0f, color.green / 255.0f, color.blue / 255.0f});
        }
        *to++ = '\n';
    }
    return to;
}

static uint8_t *write_uvs(const void *source, Span span, uint8_t *to)
{
    const float *uvs = source;
    for (size_t vertex = span.first; vertex < span.end; vertex++) {
        to = put_coordinate(put_text(to, "vt "), uvs[2 * vertex], 0);
        to = put_coordinate(put_text(to, " "), uvs[2 * vertex + 1], 0);
        *to++ = '\n';
    }
    return to;
}

static uint8_t *write_normals(const void *source, Span span, uint8_t *to)
{
    const float *normals = source;
    for (size_t vertex = span.first; vertex < span.end; vertex++)
        to = put_text(put_units(put_text(to, "vn"), &normals[3 * vertex]), "\n");
    return to;
}

// point/uv/normal, where the last two are both the vertex.
static uint8_t *put_corner(uint8_t *to, const Mesh *mesh, bool has_uvs, uint32_t vertex)
{
    to = put_whole(put_text(to, " "), mesh_point_of(mesh, vertex) + 1);
    if (has_uvs || mesh->normals)
        *to++ = '/';
    if (has_uvs)
        to = put_whole(to, vertex + 1);
    return mesh->normals ? put_whole(put_text(to, "/"), vertex + 1) : to;
}

// The usual corner, whose digits are worked out once and stored twice.
ALWAYS_INLINE uint8_t *put_plain_corner(uint8_t *to, uint32_t vertex)
{
    Digits number = digits_of(vertex + 1);
    return put_digits(put_text(put_digits(put_text(to, " "), number), "//"), number);
}

static uint8_t *write_faces(const void *source, Span span, uint8_t *to)
{
    const Mesh *mesh = source;
    bool has_uvs = mesh_uvs(mesh);
    bool plain = mesh->normals && !has_uvs && !mesh->split_count && mesh->vertex_count < DECIMAL_EIGHT_PLACES;
    const uint32_t *end = &mesh->indices[3 * span.end];
    for (const uint32_t *corners = &mesh->indices[3 * span.first]; corners < end; corners += 3) {
        *to++ = 'f';
        for (int i = 0; i < 3; i++)
            to = plain ? put_plain_corner(to, corners[i]) : put_corner(to, mesh, has_uvs, corners[i]);
        *to++ = '\n';
    }
    return to;
}

static bool append_faces(Mesh mesh, size_t first, size_t count, Buffer *out, Error *err)
{
    if (first)
        mesh.indices += 3 * first;
    return records_append_varying((Records){count, 3 * DECIMAL_ROOM, write_faces, &mesh}, out, err);
}

static bool append_names(const Mesh *mesh, const MeshPart *part, Buffer *out, Error *err)
{
    MeshPart cleaned = *part;
    obj_clean_name(cleaned.name);
    return (part->continues || buffer_print(out, err, "o %s\n", cleaned.name)) &&
           (!mesh->appearance ||
            buffer_print(out, err, "usemtl %s\n", mtl_material_name(mesh->appearance, part->material).text));
}

// Enough for all but odd meshes, so that the file is never moved as it grows.
static size_t likely_size(const Mesh *mesh)
{
    size_t index_size = 1 + (size_t)snprintf(NULL, 0, "%u", mesh->vertex_count);
    size_t point_size = 44 + (mesh_colors(mesh) ? 24 : 0) + (vec3_length(mesh->origin) > 0 ? 30 : 0);
    return mesh_point_count(mesh) * point_size + mesh->vertex_count * (size_t)(mesh_uvs(mesh) ? 60 : 30) +
           mesh->triangle_count * (5 + (mesh_uvs(mesh) ? 9 : 6) * index_size);
}

static bool obj_write(const Encoding *encoding, const Frame *frame, Buffer *out, Error *err)
{
    (void)encoding;
    const Mesh *mesh = &frame->mesh;
    Records sections[] = {
        {mesh_point_count(mesh), 4 * DECIMAL_ROOM, write_points, mesh},
        {mesh_uvs(mesh) ? mesh->vertex_count : 0, 2 * DECIMAL_ROOM, write_uvs, mesh_uvs(mesh)},
        {mesh->normals ? mesh->vertex_count : 0, DECIMAL_ROOM, write_normals, mesh->normals},
    };
    bool ok = buffer_print(out, err, "# isoforge\n") &&
              (!mesh->appearance || buffer_print(out, err, "mtllib %s\n", mtl_file_name(mesh->appearance).text)) &&
              buffer_room(out, likely_size(mesh), err);
    for (size_t i = 0; ok && i < COUNT_OF(sections); i++)
        ok = records_append_varying(sections[i], out, err);
    if (!mesh->part_count)
        return ok && append_faces(*mesh, 0, mesh->triangle_count, out, err);
    for (const MeshPart *part = mesh->parts; ok && part < mesh->parts + mesh->part_count; part++)
        ok = append_names(mesh, part, out, err) &&
             append_faces(*mesh, part->first_triangle, part->triangle_count, out, err);
    return ok;
}

const Format obj_format = {
    .name = "obj",
    .media_type = "model/obj",
    .help = "Wavefront OBJ mesh, as text.",
    .part = FRAME_MESH,
    .write = obj_write,
    .write_side_files = mtl_write_files,
    .expansion = 4.5,
};
