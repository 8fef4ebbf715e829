// FBX and Collada.
//
// The child's output is trusted no more than the file itself. The scene's meshes become one. Assimp gives each corner a
// vertex of its own, so those at one place become one point, unless a blend shape parts them. A morph parts them again
// where another pose does.
#include "formats/read/imported.h"

#include "base/hash.h"
#include "formats/import/assimp_output.h"
#include "formats/read/extras.h"
#include "formats/read/importer.h"
#include "formats/read/model_asset.h"
#include "formats/read/weld.h"

typedef struct PointKey {
    Vec3 position;
    uint64_t moves; // A hash of what the shapes do to it.
} PointKey;

// For one of the current part's vertices.
typedef struct VertexMoves {
    uint64_t hash;
    bool starts_point; // It is the first vertex of its point.
} VertexMoves;

typedef struct ImportMerger {
    const ReaderInput *input;
    Slice rest;
    bool has_uvs, has_colors;
    IndexMap points;
    uint32_t *vertex_points;
    Model *model; // Until the end it has a normal and a UV for each vertex, and its corners are vertices.
    Error *err;

    Extras extras;
    Slice *images; // Those that are embedded.
    size_t image_count;
    VertexMoves *moves;
    size_t parts_before_node;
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

static bool add_vertex(ImportMerger *merger, const ImportedPart *part, VertexMoves *moves)
{
    Model *model = merger->model;
    Error *err = merger->err;
    size_t number = model->normal_count, known_points = merger->points.count;
    ImportedVertex vertex;
    if (!take(merger, &vertex, sizeof vertex))
        return false;
    if (!model_point_is_valid(vertex.position))
        return error_set(err, ERROR_UNREADABLE, "vertex %zu: " MODEL_BAD_POINT, number);
    PointKey key = {weld_key(vertex.position), moves->hash};
    if (!mem_reserve(&model->normals, 3 * (number + 1), err) || !mem_reserve(&model->uvs, 2 * (number + 1), err) ||
        !mem_reserve(&merger->vertex_points, number + 1, err) ||
        !index_map_add(&merger->points, &key, sizeof key, &merger->vertex_points[number], err))
        return false;
    memcpy(&model->normals[3 * model->normal_count++], vertex.normal, sizeof vertex.normal);
    memcpy(&model->uvs[2 * model->uv_count++], vertex.uv, sizeof vertex.uv);
    moves->starts_point = merger->points.count > known_points;
    return !moves->starts_point || add_color(merger, known_points, part->has_colors ? vertex.color : NULL);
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

#define TEXT_OF(array) ((Slice){array, (array) + strnlen(array, sizeof(array))})

static bool take_offset(ImportMerger *merger, const ImportedPart *part, ImportedOffset *out)
{
    return take(merger, out, sizeof *out) &&
           ((out->vertex < part->vertex_count && model_point_is_valid(vec3_load(out->offset))) ||
            refuse_output(merger->err));
}

static bool hash_shape(ImportMerger *merger, const ImportedPart *part)
{
    ImportedShape shape;
    if (!take(merger, &shape, sizeof shape))
        return false;
    uint64_t name = hash_bytes(0, shape.name, sizeof shape.name);
    for (size_t i = 0; i < shape.offset_count; i++) {
        ImportedOffset offset;
        if (!take_offset(merger, part, &offset))
            return false;
        uint64_t *hash = &merger->moves[offset.vertex].hash;
        *hash = hash_bytes(hash_mix(*hash, name), offset.offset, sizeof offset.offset);
    }
    return true;
}

// Follows the part's vertices, which have found their points.
static bool add_shape(ImportMerger *merger, const ImportedPart *part, size_t number)
{
    ImportedShape shape;
    if (!take(merger, &shape, sizeof shape))
        return false;
    ShapeKey *key = extras_shape_key(&merger->extras, TEXT_OF(shape.name), number);
    for (size_t i = 0; key && i < shape.offset_count; i++) {
        ImportedOffset given;
        if (!take_offset(merger, part, &given) || !mem_reserve(&key->offsets, key->offset_count + 1, merger->err))
            return false;
        ShapeOffset *offset = &key->offsets[key->offset_count];
        offset->point = merger->vertex_points[merger->model->normal_count - part->vertex_count + given.vertex];
        offset->weight = isfinite(shape.weight) ? shape.weight : 0;
        memcpy(offset->offset, given.offset, sizeof offset->offset);
        key->offset_count += merger->moves[given.vertex].starts_point;
    }
    return key != NULL;
}

// The shapes are gone through twice: to tell which vertices may be welded, and then for their points' offsets.
static bool add_vertices(ImportMerger *merger, const ImportedPart *part)
{
    if (part->vertex_count > slice_size(merger->rest) / sizeof(ImportedVertex))
        return refuse_output(merger->err);
    mem_free(merger->moves);
    merger->moves = mem_alloc_zeroed(part->vertex_count, sizeof *merger->moves, merger->err);
    bool ok = merger->moves != NULL;
    Slice shapes = merger->rest;
    for (size_t i = 0; ok && i < part->shape_count; i++)
        ok = hash_shape(merger, part);
    for (size_t i = 0; ok && i < part->vertex_count; i++)
        ok = add_vertex(merger, part, &merger->moves[i]);
    Slice faces = merger->rest;
    merger->rest = shapes;
    for (size_t i = 0; ok && i < part->shape_count; i++)
        ok = add_shape(merger, part, i);
    merger->rest = faces;
    return ok;
}

static bool add_part(ImportMerger *merger)
{
    ImportedPart part;
    if (!take(merger, &part, sizeof part))
        return false;
    Extras *extras = &merger->extras;
    merger->has_uvs |= part.has_uvs != 0;
    merger->has_colors |= part.has_colors != 0;
    if (!part.continues)
        merger->parts_before_node = extras->part_count;
    bool ok = (part.material <= extras->material_count || refuse_output(merger->err)) && add_vertices(merger, &part);
    for (size_t i = 0; ok && i < part.face_count; i++)
        ok = add_face(merger, &part);
    size_t triangles = merger->model->corner_count - 2 * merger->model->face_count;
    return ok && extras_add_part(extras, TEXT_OF(part.name), triangles, part.material,
                                 extras->part_count > merger->parts_before_node);
}

static bool add_map(ImportMerger *merger, const ImportedMap *map, uint32_t *image)
{
    if (map->embedded > merger->image_count)
        return refuse_output(merger->err);
    if (map->embedded)
        return extras_share_image(&merger->extras, merger->images[map->embedded - 1], "within the model", image);
    return !*map->path ||
           extras_find_image(&merger->extras, merger->input->bundle, merger->input->name, TEXT_OF(map->path), image);
}

static bool add_material(ImportMerger *merger)
{
    _Static_assert((int)IMPORTED_MAPS == MAP_COUNT, "both list the same maps");
    ImportedMaterial given;
    if (!take(merger, &given, sizeof given))
        return false;
    ClassicMaterial material = classic_material(TEXT_OF(given.name));
    material.diffuse = vec3_load(given.diffuse);
    material.emission = vec3_load(given.emission);
    // Exporters disagree on whether 0 is clear or opaque, and nobody means a model that cannot be seen.
    material.opacity = given.opacity > 0 ? given.opacity : 1;
    if (given.roughness >= 0)
        material.roughness = given.roughness;
    for (TextureRole role = 0; role < MAP_COUNT; role++) {
        material.maps[role].clamps = given.maps[role].clamps != 0;
        if (!add_map(merger, &given.maps[role], &material.maps[role].image))
            return false;
    }
    return extras_add_classic_material(&merger->extras, &material);
}

static bool take_image(ImportMerger *merger)
{
    uint32_t size;
    if (!take(merger, &size, sizeof size) || !mem_reserve(&merger->images, merger->image_count + 1, merger->err))
        return false;
    Slice file = merger->images[merger->image_count++] = slice_head(merger->rest, size);
    merger->rest.at = file.end;
    return slice_size(file) == size || refuse_output(merger->err);
}

static bool add_materials(ImportMerger *merger)
{
    ImportedScene scene;
    bool ok = take(merger, &scene, sizeof scene);
    for (size_t i = 0; ok && i < scene.image_count; i++)
        ok = take_image(merger);
    for (size_t i = 0; ok && i < scene.material_count; i++)
        ok = add_material(merger);
    return ok;
}

static bool store_points(const ImportMerger *merger)
{
    Model *model = merger->model;
    const PointKey *keys = merger->points.keys;
    model->point_count = merger->points.count;
    model->points = mem_alloc(model->point_count, sizeof *model->points, merger->err);
    for (size_t point = 0; model->points && point < model->point_count; point++)
        model->points[point] = keys[point].position;
    return model->points != NULL;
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

bool imported_take_output(const ReaderInput *input, Slice output, Asset *out, Error *err)
{
    Model model = {0};
    ImportMerger merger = {input, output, .model = &model, .err = err, .extras = {.err = err}};
    bool ok = add_materials(&merger);
    while (ok && !slice_is_empty(merger.rest))
        ok = add_part(&merger);
    ok = ok && store_points(&merger) && point_corners(&merger);
    index_map_free(&merger.points);
    mem_free(merger.vertex_points);
    mem_free(merger.moves);
    mem_free(merger.images);
    ok = ok && model_to_asset(&model, out, err) && extras_finish(&merger.extras, out);
    model_free(&model);
    extras_free(&merger.extras);
    return ok;
}

static bool imported_read(const char *extension, const ReaderInput *input, Asset *out, Error *err)
{
    Buffer output = {0};
    bool ok = importer_run(extension, input->file, &output, err) &&
              imported_take_output(input, slice_of_bytes(buffer_bytes(&output)), out, err);
    buffer_free(&output);
    return ok;
}

static bool fbx_read(const ReaderInput *input, Asset *out, Error *err)
{
    return imported_read("fbx", input, out, err);
}

static bool collada_read(const ReaderInput *input, Asset *out, Error *err)
{
    return imported_read("dae", input, out, err);
}

static bool fbx_recognises(Slice file)
{
    return slice_starts(file, "Kaydara FBX Binary") || slice_starts(file, "; FBX");
}

static bool collada_recognises(Slice file)
{
    return slice_contains(slice_head(file, 4 * KIB), "<COLLADA");
}

const Reader fbx_reader = {.extensions = "fbx", .recognises = fbx_recognises, .read_asset = fbx_read};
const Reader collada_reader = {.extensions = "dae", .recognises = collada_recognises, .read_asset = collada_read};
