#include "formats/read/vertices.h"

#include <string.h>

#include "formats/read/polygon.h"
#include "formats/spans.h"

// A corner is compared with a point's first vertex and this many of its latest, which keeps the hub of a huge fan from
// costing quadratic time.
enum { VERTICES_COMPARED = 32 };

typedef struct SplitVertex {
    uint32_t point;
    float normal[3], uv[2];
    uint32_t next; // Each point's vertices are a ring, from its first to its latest and then back through the others.
} SplitVertex;

typedef struct Splitting {
    const Model *model;
    const Mesh *mesh;
    SplitVertex *vertices; // The points come first, with MODEL_NO_INDEX for `point` until a corner uses them.
    size_t count;
    uint32_t *corner_vertices;
} Splitting;

typedef struct Cleaning {
    float *normals;
    atomic_size_t unusable;
} Cleaning;

// A normal with no direction becomes zero.
static bool clean_normals(void *context, Span span)
{
    Cleaning *cleaning = context;
    size_t unusable = 0;
    for (float *normal = &cleaning->normals[3 * span.first]; normal < &cleaning->normals[3 * span.end]; normal += 3) {
        double length = vec3_length(vec3_load(normal));
        bool usable = length > 0 && length < INFINITY;
        vec3_store(normal, usable ? vec3_add_scaled(vec3_all(0), vec3_load(normal), 1 / length) : vec3_all(0));
        unusable += !usable;
    }
    cleaning->unusable += unusable;
    return true;
}

static bool is_used(const Model *model, const uint32_t *corner_indices)
{
    for (size_t corner = 0; corner_indices && corner < model->corner_count; corner++)
        if (corner_indices[corner] != MODEL_NO_INDEX)
            return true;
    return !corner_indices;
}

bool vertices_have_uvs(const Model *model)
{
    return model->uv_count && is_used(model, model->corner_uvs);
}

// Drops the normals or UVs if no corner has a usable one.
static bool clean_attributes(Model *model, bool *has_every_normal, Error *err)
{
    Cleaning cleaning = {.normals = model->normals};
    if (!spans_for(model->normal_count, SPAN_ITEMS, clean_normals, &cleaning, err))
        return false;
    *has_every_normal = cleaning.unusable == 0;
    if (cleaning.unusable == model->normal_count || !is_used(model, model->corner_normals))
        model->normal_count = 0;
    if (!vertices_have_uvs(model))
        model->uv_count = 0;
    for (size_t i = 0; i < 2 * model->uv_count; i++)
        model->uvs[i] = isfinite(model->uvs[i]) ? model->uvs[i] : 0;
    return true;
}

// Leaves zero what the corner lacks.
static SplitVertex corner_vertex(const Model *model, size_t corner)
{
    SplitVertex vertex = {.point = model->corner_points[corner]};
    size_t normal = model->corner_normals ? model->corner_normals[corner] : vertex.point;
    size_t uv = model->corner_uvs ? model->corner_uvs[corner] : vertex.point;
    if (normal < model->normal_count)
        memcpy(vertex.normal, &model->normals[3 * normal], sizeof vertex.normal);
    if (uv < model->uv_count)
        memcpy(vertex.uv, &model->uvs[2 * uv], sizeof vertex.uv);
    return vertex;
}

static bool place_vertex(Splitting *splitting, SplitVertex vertex, uint32_t *number, Error *err)
{
    SplitVertex *vertices = splitting->vertices;
    *number = vertex.next = vertex.point;
    if (vertices[vertex.point].point == MODEL_NO_INDEX)
        vertices[vertex.point] = vertex;
    for (int compared = 0; compared <= VERTICES_COMPARED; compared++) {
        // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the floats are finite.
        if (memcmp(&vertices[*number], &vertex, offsetof(SplitVertex, next)) == 0)
            return true;
        if ((*number = vertices[*number].next) == vertex.point)
            break;
    }
    vertex.next = vertices[vertex.point].next;
    *number = vertices[vertex.point].next = (uint32_t)splitting->count;
    if (!mem_reserve(&splitting->vertices, splitting->count + 1, err))
        return false;
    splitting->vertices[splitting->count++] = vertex;
    return true;
}

// A corner that lacks a normal, in a file that has some, takes its face's.
static bool split_face(Splitting *splitting, size_t face, Error *err)
{
    const Model *model = splitting->model;
    size_t start = model_face_start(model, face), end = model_face_start(model, face + 1);
    Vec3 face_normal = vec3_all(0);
    for (size_t corner = start; corner < end; corner++) {
        SplitVertex vertex = corner_vertex(model, corner);
        if (model->normal_count && !vertex.normal[0] && !vertex.normal[1] && !vertex.normal[2]) {
            if (vec3_length(face_normal) == 0)
                face_normal = polygon_normal(splitting->mesh->positions, &model->corner_points[start], end - start);
            vec3_store(vertex.normal, face_normal);
        }
        if (!place_vertex(splitting, vertex, &splitting->corner_vertices[corner], err))
            return false;
    }
    return face % SPAN_ITEMS || task_continue(err);
}

static bool make_room(const Splitting *splitting, Mesh *mesh, Error *err)
{
    size_t count = splitting->count, splits = count - mesh->vertex_count;
    if (!model_admit(count, splitting->model->face_count, err))
        return false;
    mesh->vertex_count = (uint32_t)count;
    mesh->split_count = (uint32_t)splits;
    for (Attribute *attribute = mesh->attributes; attribute < mesh->attributes + mesh->attribute_count; attribute++) {
        if (!mem_reserve_items(&attribute->values, count, attribute_stride(&attribute->layout), err))
            return false;
    }
    return mem_reserve(&mesh->positions, 3 * count, err) &&
           (!splitting->model->normal_count || mem_reserve(&mesh->normals, 3 * count, err)) &&
           (!splitting->model->uv_count || mesh_add_attribute(mesh, &attribute_uv, err)) &&
           (!splits || mem_reserve(&mesh->split_from, splits, err));
}

static bool store_vertices(void *context, Span span)
{
    const Splitting *splitting = context;
    const Mesh *mesh = splitting->mesh;
    size_t points = mesh_point_count(mesh);
    float *uvs = mesh_uvs(mesh);
    Color *colors = mesh_colors(mesh);
    for (size_t i = span.first; i < span.end; i++) {
        SplitVertex vertex = splitting->vertices[i];
        if (mesh->normals)
            memcpy(&mesh->normals[3 * i], vertex.normal, sizeof vertex.normal);
        if (uvs)
            memcpy(&uvs[2 * i], vertex.uv, sizeof vertex.uv);
        if (i < points)
            continue;
        mesh->split_from[i - points] = vertex.point;
        memcpy(&mesh->positions[3 * i], &mesh->positions[3 * (size_t)vertex.point], 3 * sizeof(float));
        if (colors)
            colors[i] = colors[vertex.point];
    }
    return true;
}

static bool split_vertices(Model *model, Mesh *mesh, Error *err)
{
    Splitting splitting = {model, mesh, .count = model->point_count};
    bool ok = mem_reserve(&splitting.vertices, model->point_count, err) &&
              mem_reserve(&splitting.corner_vertices, model->corner_count, err);
    for (size_t point = 0; ok && point < model->point_count; point++)
        splitting.vertices[point] = (SplitVertex){.point = MODEL_NO_INDEX, .normal = {0, 1, 0}};
    for (size_t face = 0; ok && face < model->face_count; face++)
        ok = split_face(&splitting, face, err);
    ok = ok && make_room(&splitting, mesh, err) &&
         spans_for(splitting.count, SPAN_ITEMS, store_vertices, &splitting, err);
    mem_free(model->corner_points);
    model->corner_points = splitting.corner_vertices;
    mem_free(splitting.vertices);
    return ok;
}

static bool is_per_point(const Model *model, size_t count, const uint32_t *corner_indices)
{
    return !count || !corner_indices ||
           (count == model->point_count &&
            memcmp(corner_indices, model->corner_points, model->corner_count * sizeof(uint32_t)) == 0);
}

static float *take_array(float **array, size_t count)
{
    float *taken = count ? *array : NULL;
    if (taken)
        *array = NULL;
    return taken;
}

bool vertices_assign(Model *model, Mesh *mesh, Error *err)
{
    bool has_every_normal;
    if (!clean_attributes(model, &has_every_normal, err))
        return false;
    if ((model->normal_count && !has_every_normal) ||
        !is_per_point(model, model->normal_count, model->corner_normals) ||
        !is_per_point(model, model->uv_count, model->corner_uvs))
        return split_vertices(model, mesh, err);
    mesh->normals = take_array(&model->normals, model->normal_count);
    mesh_set_attribute(mesh, &attribute_uv, take_array(&model->uvs, model->uv_count));
    return true;
}
