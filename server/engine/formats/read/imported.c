// FBX and Collada.
//
// The child's output is trusted no more than the file itself. The scene's meshes become one. Assimp gives each corner a
// vertex of its own, so those at one place become one point; a morph parts them again where another pose does.
#include "formats/read/imported.h"

#include "formats/import/assimp_output.h"
#include "formats/read/importer.h"
#include "formats/read/reader.h"
#include "formats/read/weld.h"

typedef struct ImportMerger {
    Slice rest;
    bool has_uvs, has_colors;
    IndexMap points;
    uint32_t *vertex_points;
    Model *model; // Until the end it has a normal and a UV for each vertex, and its corners are vertices.
    Error *err;
} ImportMerger;

static bool refuse_output(Error *err)
{
    return error_set(err, ERROR_UNREADABLE, "the file is damaged: the importer made no sense of it");
}

static bool take(ImportMerger *merger, void *out, size_t size)
{
    if (slice_size(merger->rest) < size)
        return refuse_output(merger->err);
    memcpy(out, merger->rest.at, size);
    merger->rest.at += size;
    return true;
}

static bool add_color(ImportMerger *merger, size_t point, const float *color)
{
    if (!mem_reserve(&merger->model->colors, 4 * (point + 1), merger->err))
        return false;
    float *to = &merger->model->colors[4 * point];
    for (int i = 0; i < 4; i++)
        to[i] = color ? color[i] : NAN;
    return true;
}

static bool add_vertex(ImportMerger *merger, const ImportedPart *part)
{
    Model *model = merger->model;
    Error *err = merger->err;
    size_t number = model->normal_count, known_points = merger->points.count;
    ImportedVertex vertex;
    if (!take(merger, &vertex, sizeof vertex))
        return false;
    if (!model_point_is_valid(vertex.position))
        return error_set(err, ERROR_UNREADABLE, "vertex %zu: " MODEL_BAD_POINT, number);
    Vec3 key = weld_key(vertex.position);
    if (!mem_reserve(&model->normals, 3 * (number + 1), err) || !mem_reserve(&model->uvs, 2 * (number + 1), err) ||
        !mem_reserve(&merger->vertex_points, number + 1, err) ||
        !index_map_add(&merger->points, &key, sizeof key, &merger->vertex_points[number], err))
        return false;
    memcpy(&model->normals[3 * model->normal_count++], vertex.normal, sizeof vertex.normal);
    memcpy(&model->uvs[2 * model->uv_count++], vertex.uv, sizeof vertex.uv);
    return merger->points.count == known_points ||
           add_color(merger, known_points, part->has_colors ? vertex.color : NULL);
}

static bool add_face(ImportMerger *merger, const ImportedPart *part)
{
    Model *model = merger->model;
    uint32_t count, vertex, first_vertex = (uint32_t)model->normal_count - part->vertex_count;
    bool ok = take(merger, &count, sizeof count);
    for (size_t i = 0; ok && i < count; i++)
        ok = take(merger, &vertex, sizeof vertex) && (vertex < part->vertex_count || refuse_output(merger->err)) &&
             model_add_corner(model, first_vertex + vertex, merger->err);
    return ok && model_end_face(model, merger->err);
}

static bool add_part(ImportMerger *merger)
{
    ImportedPart part;
    if (!take(merger, &part, sizeof part))
        return false;
    merger->has_uvs |= part.has_uvs != 0;
    merger->has_colors |= part.has_colors != 0;
    bool ok = true;
    for (size_t i = 0; ok && i < part.vertex_count; i++)
        ok = add_vertex(merger, &part);
    for (size_t i = 0; ok && i < part.face_count; i++)
        ok = add_face(merger, &part);
    return ok;
}

static bool point_corners(const ImportMerger *merger)
{
    Model *model = merger->model;
    if (!model->point_count)
        return error_set(merger->err, ERROR_UNREADABLE, "the scene holds no mesh");
    model->corner_normals = mem_copy(model->corner_points, model->corner_count, 4, merger->err);
    model->corner_uvs = mem_copy(model->corner_points, model->corner_count, 4, merger->err);
    if (!model->corner_normals || !model->corner_uvs)
        return false;
    for (size_t corner = 0; corner < model->corner_count; corner++)
        model->corner_points[corner] = merger->vertex_points[model->corner_points[corner]];
    if (!merger->has_uvs)
        model->uv_count = 0;
    if (!merger->has_colors) {
        mem_free(model->colors);
        model->colors = NULL;
    }
    return true;
}

bool imported_take_output(Slice output, Model *out, Error *err)
{
    ImportMerger merger = {output, .model = out, .err = err};
    bool ok = true;
    while (ok && !slice_is_empty(merger.rest))
        ok = add_part(&merger);
    weld_finish(&merger.points, out);
    ok = ok && point_corners(&merger);
    mem_free(merger.vertex_points);
    return ok;
}

static bool imported_read(const char *extension, Slice file, Model *out, Error *err)
{
    Buffer output = {0};
    bool ok = importer_run(extension, file, &output, err) &&
              imported_take_output((Slice){(char *)output.data, (char *)output.data + output.size}, out, err);
    buffer_free(&output);
    return ok;
}

static bool fbx_read(Slice file, Model *out, Error *err)
{
    return imported_read("fbx", file, out, err);
}

static bool collada_read(Slice file, Model *out, Error *err)
{
    return imported_read("dae", file, out, err);
}

static bool fbx_recognises(Slice file)
{
    return slice_starts(file, "Kaydara FBX Binary") || slice_starts(file, "; FBX");
}

static bool collada_recognises(Slice file)
{
    return slice_contains(slice_head(file, 4 * KIB), "<COLLADA");
}

const Reader fbx_reader = {.extensions = "fbx", .recognises = fbx_recognises, .read_model = fbx_read};
const Reader collada_reader = {.extensions = "dae", .recognises = collada_recognises, .read_model = collada_read};
