// glTF, FBX and Collada, by way of isoforge-import, whose output is trusted no more than the file itself.
// The scene's meshes become one, and vertices at the same place become one point.
#include "formats/import/protocol.h"
#include "formats/read/importer.h"
#include "formats/read/reader.h"
#include "formats/read/weld.h"
#include "formats/srgb.h"

typedef struct Assembly {
    Slice rest;
    bool linear_colors;
    bool has_uvs, has_colors;
    IndexMap points;
    uint32_t *vertex_points;
    Model *model; // Until the end it has a normal and a UV for each vertex, and its corners are vertices.
    Error *err;
} Assembly;

static bool refuse_output(Error *err)
{
    return error_set(err, ERROR_UNREADABLE, "the file is damaged: the importer made no sense of it");
}

static bool take(Assembly *assembly, void *out, size_t size)
{
    if (slice_size(assembly->rest) < size)
        return refuse_output(assembly->err);
    memcpy(out, assembly->rest.at, size);
    assembly->rest.at += size;
    return true;
}

static bool add_color(Assembly *assembly, size_t point, const float *color)
{
    if (!mem_reserve(&assembly->model->colors, 4 * (point + 1), assembly->err))
        return false;
    float *to = &assembly->model->colors[4 * point];
    for (int i = 0; i < 4; i++)
        to[i] = !color ? NAN : assembly->linear_colors && i < 3 ? (float)srgb_from_linear(color[i]) : color[i];
    return true;
}

static bool add_vertex(Assembly *assembly, const ImportedPart *part)
{
    Model *model = assembly->model;
    Error *err = assembly->err;
    size_t number = model->normal_count, known_points = assembly->points.count;
    ImportedVertex vertex;
    if (!take(assembly, &vertex, sizeof vertex))
        return false;
    if (!model_point_is_valid(vertex.position))
        return error_set(err, ERROR_UNREADABLE, "vertex %zu: " MODEL_BAD_POINT, number);
    Vec3 key = weld_key(vertex.position);
    if (!mem_reserve(&model->normals, 3 * (number + 1), err) || !mem_reserve(&model->uvs, 2 * (number + 1), err) ||
        !mem_reserve(&assembly->vertex_points, number + 1, err) ||
        !index_map_add(&assembly->points, &key, sizeof key, &assembly->vertex_points[number], err))
        return false;
    memcpy(&model->normals[3 * model->normal_count++], vertex.normal, sizeof vertex.normal);
    memcpy(&model->uvs[2 * model->uv_count++], vertex.uv, sizeof vertex.uv);
    return assembly->points.count == known_points ||
           add_color(assembly, known_points, part->has_colors ? vertex.color : NULL);
}

static bool add_face(Assembly *assembly, const ImportedPart *part)
{
    Model *model = assembly->model;
    uint32_t count, vertex, first_vertex = (uint32_t)model->normal_count - part->vertex_count;
    bool ok = take(assembly, &count, sizeof count);
    for (size_t i = 0; ok && i < count; i++)
        ok = take(assembly, &vertex, sizeof vertex) && (vertex < part->vertex_count || refuse_output(assembly->err)) &&
             model_add_corner(model, first_vertex + vertex, assembly->err);
    return ok && model_end_face(model, assembly->err);
}

static bool add_part(Assembly *assembly)
{
    ImportedPart part;
    if (!take(assembly, &part, sizeof part))
        return false;
    assembly->has_uvs |= part.has_uvs != 0;
    assembly->has_colors |= part.has_colors != 0;
    bool ok = true;
    for (size_t i = 0; ok && i < part.vertex_count; i++)
        ok = add_vertex(assembly, &part);
    for (size_t i = 0; ok && i < part.face_count; i++)
        ok = add_face(assembly, &part);
    return ok;
}

static bool point_corners(const Assembly *assembly)
{
    Model *model = assembly->model;
    if (!model->point_count)
        return error_set(assembly->err, ERROR_UNREADABLE, "the scene holds no mesh");
    if (!(model->corner_normals = mem_copy(model->corner_points, model->corner_count, 4, assembly->err)) ||
        !(model->corner_uvs = mem_copy(model->corner_points, model->corner_count, 4, assembly->err)))
        return false;
    for (size_t corner = 0; corner < model->corner_count; corner++)
        model->corner_points[corner] = assembly->vertex_points[model->corner_points[corner]];
    if (!assembly->has_uvs)
        model->uv_count = 0;
    if (!assembly->has_colors) {
        mem_free(model->colors);
        model->colors = NULL;
    }
    return true;
}

static bool import(const char *extension, bool linear_colors, Slice file, Model *out, Error *err)
{
    Buffer output = {0};
    bool ok = importer_run(extension, file, &output, err);
    Assembly assembly = {.linear_colors = linear_colors, .model = out, .err = err};
    if (ok)
        assembly.rest = (Slice){(char *)output.data, (char *)output.data + output.size};
    while (ok && !slice_is_empty(assembly.rest))
        ok = add_part(&assembly);
    buffer_free(&output);
    weld_finish(&assembly.points, out);
    ok = ok && point_corners(&assembly);
    mem_free(assembly.vertex_points);
    return ok;
}

static bool glb_read(Slice file, Model *out, Error *err)
{
    return import("glb", true, file, out, err);
}

static bool gltf_read(Slice file, Model *out, Error *err)
{
    return import("gltf", true, file, out, err);
}

static bool fbx_read(Slice file, Model *out, Error *err)
{
    return import("fbx", false, file, out, err);
}

static bool collada_read(Slice file, Model *out, Error *err)
{
    return import("dae", false, file, out, err);
}

static bool glb_recognises(Slice file)
{
    return slice_starts(file, "glTF") && !reader_sees_text(file);
}

static bool gltf_recognises(Slice file)
{
    return slice_starts(slice_trim(slice_head(file, KIB)), "{") && slice_contains(file, "\"asset\"");
}

static bool fbx_recognises(Slice file)
{
    return slice_starts(file, "Kaydara FBX Binary") || slice_starts(file, "; FBX");
}

static bool collada_recognises(Slice file)
{
    return slice_contains(slice_head(file, 4 * KIB), "<COLLADA");
}

const Reader glb_reader = {.extensions = "glb", .recognises = glb_recognises, .read_model = glb_read};
const Reader gltf_reader = {.extensions = "gltf", .recognises = gltf_recognises, .read_model = gltf_read};
const Reader fbx_reader = {.extensions = "fbx", .recognises = fbx_recognises, .read_model = fbx_read};
const Reader collada_reader = {.extensions = "dae", .recognises = collada_recognises, .read_model = collada_read};
