// Each vertex of the file is a point of the model, in the file's order and once for each instance. Nothing is welded:
// two vertices that touch in this pose may part in the next.
#include "formats/read/gltf_meshes.h"

#include <stdio.h>

#include "base/srgb.h"
#include "formats/read/gltf_draco.h"
#include "formats/read/gltf_materials.h"
#include "formats/read/model_asset.h"
#include "formats/spans.h"

enum { MOST_JOINT_SETS = 4 };
enum { PRIMITIVE_COST = 256, VERTEX_COST = 64, TRIANGLE_COST = 16 }; // For gltf_spend().
enum { MODE_TRIANGLES = 4, MODE_STRIP, MODE_FAN };

typedef enum Semantic {
    SEMANTIC_POSITION,
    SEMANTIC_NORMAL,
    SEMANTIC_UV,
    SEMANTIC_SECOND_UV,
    SEMANTIC_COLOR,
    SEMANTIC_JOINTS,
    SEMANTIC_WEIGHTS = SEMANTIC_JOINTS + MOST_JOINT_SETS,
    SEMANTIC_COUNT = SEMANTIC_WEIGHTS + MOST_JOINT_SETS,
} Semantic;

typedef struct AttributeName {
    char text[24];
} AttributeName;

static const struct {
    AttributeName name;
    int fewest, most; // Components.
} semantics[SEMANTIC_COUNT] = {
    {{"POSITION"}, 3, 3},  {{"NORMAL"}, 3, 3},    {{"TEXCOORD_0"}, 2, 4}, {{""}, 2, 4},         {{"COLOR_0"}, 3, 4},
    {{"JOINTS_0"}, 4, 4},  {{"JOINTS_1"}, 4, 4},  {{"JOINTS_2"}, 4, 4},   {{"JOINTS_3"}, 4, 4}, {{"WEIGHTS_0"}, 4, 4},
    {{"WEIGHTS_1"}, 4, 4}, {{"WEIGHTS_2"}, 4, 4}, {{"WEIGHTS_3"}, 4, 4},
};

static AttributeName attribute_name(Semantic semantic, const UvMapping *mapping)
{
    AttributeName name = semantics[semantic].name;
    if (semantic == SEMANTIC_UV && mapping->set != 0)
        snprintf(name.text, sizeof name.text, "TEXCOORD_%g", mapping->set);
    if (semantic == SEMANTIC_SECOND_UV && mapping->second_set >= 0)
        snprintf(name.text, sizeof name.text, "TEXCOORD_%g", mapping->second_set);
    return name;
}

typedef struct GltfBuilder {
    Gltf *gltf;
    Model *model;
    Extras *extras;
    bool has[SEMANTIC_JOINTS]; // Whether any primitive in the scene has the attribute.
    float *second_uvs;         // 2 for each point.

    // The node being added.
    const cJSON *node, *mesh;
    MeshPlacement placement;

    // Its latest vertices. They follow each other from `first_point`, an instance at a time.
    GltfArray arrays[SEMANTIC_COUNT];
    UvMapping uv_mapping;
    size_t first_point, vertex_count;
} GltfBuilder;

// A vertex's joints, mixed by their weights. False if it names a joint that the skin lacks.
static bool blend_joints(const GltfBuilder *builder, size_t vertex, Affine *out)
{
    Affine sum = {0};
    double total = 0;
    for (int set = 0; set < MOST_JOINT_SETS; set++) {
        if (!builder->arrays[SEMANTIC_JOINTS + set].data || !builder->arrays[SEMANTIC_WEIGHTS + set].data)
            break;
        double joints[4] = {0}, weights[4] = {0};
        accessor_get(&builder->arrays[SEMANTIC_JOINTS + set], vertex, 4, joints);
        accessor_get(&builder->arrays[SEMANTIC_WEIGHTS + set], vertex, 4, weights);
        for (int i = 0; i < 4; i++) {
            if (!(weights[i] > 0))
                continue;
            if (!(joints[i] >= 0 && joints[i] < (double)builder->placement.joint_count))
                return false;
            const Affine *joint = &builder->placement.joints[(size_t)joints[i]];
            for (int axis = 0; axis < 3; axis++)
                sum.axes[axis] = vec3_add_scaled(sum.axes[axis], joint->axes[axis], weights[i]);
            sum.offset = vec3_add_scaled(sum.offset, joint->offset, weights[i]);
            total += weights[i];
        }
    }
    // Rounded weights miss a sum of 1, which would shake a model that is far from zero.
    *out = total > 0 ? (Affine){{vec3_scale(sum.axes[0], 1 / total), vec3_scale(sum.axes[1], 1 / total),
                                 vec3_scale(sum.axes[2], 1 / total)},
                                vec3_scale(sum.offset, 1 / total)}
                     : builder->placement.instances[0];
    return true;
}

static bool is_skinned(const GltfBuilder *builder)
{
    return builder->placement.joint_count && builder->arrays[SEMANTIC_JOINTS].data;
}

// The vertices from `first` to `end`, which become the points from `point` on.
static bool place_run(const GltfBuilder *builder, const Affine *transform, size_t first, size_t end, size_t point,
                      Error *err)
{
    const GltfArray positions = builder->arrays[SEMANTIC_POSITION], normals = builder->arrays[SEMANTIC_NORMAL];
    const Model *model = builder->model;
    const Affine for_points = *transform, for_normals = affine_for_normals(transform);
    for (size_t vertex = first; vertex < end; vertex++, point++) {
        model->points[point] = affine_point(&for_points, accessor_vec3(&positions, vertex));
        if (!model_point_is_valid(model->points[point]))
            return error_set(err, ERROR_UNREADABLE, "vertex %zu: " MODEL_BAD_POINT, point);
        if (model->normals)
            vec3_store(&model->normals[3 * point],
                       normals.data ? affine_vector(&for_normals, accessor_vec3(&normals, vertex)) : vec3_all(0));
    }
    return true;
}

static void paint_run(const GltfBuilder *builder, size_t first, size_t end, size_t point)
{
    const GltfArray uvs = builder->arrays[SEMANTIC_UV], colors = builder->arrays[SEMANTIC_COLOR];
    const UvMapping mapping = builder->uv_mapping;
    const Model *model = builder->model;
    for (size_t i = 0; model->uvs && i < end - first; i++) {
        double uv[2] = {0, 1};
        if (uvs.data)
            accessor_get(&uvs, first + i, 2, uv);
        double u = mapping.rows[0][0] * uv[0] + mapping.rows[0][1] * uv[1] + mapping.rows[0][2];
        double v = mapping.rows[1][0] * uv[0] + mapping.rows[1][1] * uv[1] + mapping.rows[1][2];
        model->uvs[2 * (point + i)] = (float)u;
        model->uvs[2 * (point + i) + 1] = (float)(1 - v); // In glTF, v runs downward.
    }
    for (size_t i = 0; builder->second_uvs && i < end - first; i++) {
        double uv[2] = {0, 1};
        if (builder->arrays[SEMANTIC_SECOND_UV].data)
            accessor_get(&builder->arrays[SEMANTIC_SECOND_UV], first + i, 2, uv);
        for (int axis = 0; axis < 2; axis++) {
            float value = (float)(axis ? 1 - uv[axis] : uv[axis]);
            builder->second_uvs[2 * (point + i) + axis] = isfinite(value) ? value : 0;
        }
    }
    for (size_t i = 0; model->colors && i < end - first; i++) {
        double color[4] = {NAN, NAN, NAN, 1};
        if (colors.data)
            accessor_get(&colors, first + i, 4, color);
        for (int channel = 0; channel < 4; channel++)
            model->colors[4 * (point + i) + channel] =
                (float)(channel < 3 ? srgb_from_linear(color[channel]) : color[channel]);
    }
}

static bool store_vertices(void *context, Span span)
{
    const GltfBuilder *builder = context;
    for (size_t item = span.first; item < span.end;) {
        size_t first = item % builder->vertex_count, point = builder->first_point + item;
        size_t end = is_skinned(builder) ? first + 1 : MIN(builder->vertex_count, first + span.end - item);
        Affine transform = builder->placement.instances[item / builder->vertex_count];
        if (is_skinned(builder) && !blend_joints(builder, first, &transform))
            return error_set(span.err, ERROR_UNREADABLE, "vertex %zu follows a joint that its skin lacks", point);
        if (!place_run(builder, &transform, first, end, point, span.err))
            return false;
        paint_run(builder, first, end, point);
        item += end - first;
    }
    return true;
}

static void close_attributes(GltfBuilder *builder)
{
    for (Semantic semantic = 0; semantic < SEMANTIC_COUNT; semantic++) {
        mem_free(builder->arrays[semantic].owned);
        builder->arrays[semantic] = (GltfArray){0};
    }
}

static bool open_attributes(GltfBuilder *builder, const cJSON *primitive)
{
    close_attributes(builder);
    builder->uv_mapping = gltf_uv_mapping(builder->gltf, primitive);
    for (Semantic semantic = 0; semantic < (builder->placement.joint_count ? SEMANTIC_COUNT : SEMANTIC_JOINTS);
         semantic++) {
        AttributeName attribute = attribute_name(semantic, &builder->uv_mapping);
        const char *name = attribute.text;
        GltfArray *array = &builder->arrays[semantic];
        if (!gltf_accessor(builder->gltf, json_get(primitive, "attributes"), name, semantics[semantic].fewest,
                           semantics[semantic].most, array) ||
            !gltf_draco_replace(builder->gltf, primitive, name, array))
            return false;
        if (array->data && array->count < builder->arrays[SEMANTIC_POSITION].count) {
            notes_add(&builder->extras->notes, "a primitive's %s is left out, as it is shorter than its POSITION",
                      name);
            array->data = NULL;
        }
    }
    builder->vertex_count = builder->arrays[SEMANTIC_POSITION].count;
    return true;
}

static bool add_vertices(GltfBuilder *builder)
{
    Model *model = builder->model;
    Error *err = builder->gltf->err;
    size_t added = builder->vertex_count * builder->placement.instance_count, count = model->point_count + added;
    if (!gltf_spend(builder->gltf, (double)added * VERTEX_COST) ||
        !model_admit(count, MAX(model->face_count, 1), err) || !mem_reserve(&model->points, count, err) ||
        (builder->has[SEMANTIC_NORMAL] && !mem_reserve(&model->normals, 3 * (model->normal_count = count), err)) ||
        (builder->has[SEMANTIC_UV] && !mem_reserve(&model->uvs, 2 * (model->uv_count = count), err)) ||
        (builder->has[SEMANTIC_SECOND_UV] && !mem_reserve(&builder->second_uvs, 2 * count, err)) ||
        (builder->has[SEMANTIC_COLOR] && !mem_reserve(&model->colors, 4 * count, err)))
        return false;
    builder->first_point = model->point_count;
    model->point_count = count;
    return spans_for(added, SPAN_ITEMS, store_vertices, builder, err);
}

// An offset that would spoil its point is left out.
static bool add_offset(GltfBuilder *builder, ShapeKey *key, size_t point, Vec3 offset, double weight)
{
    Vec3 *position = &builder->model->points[point], moved = vec3_add_scaled(*position, offset, weight);
    if (!model_point_is_valid(offset) || !model_point_is_valid(moved))
        return true;
    *position = moved;
    if (!gltf_spend(builder->gltf, sizeof(ShapeOffset)) ||
        !mem_reserve(&key->offsets, key->offset_count + 1, builder->gltf->err))
        return false;
    key->offsets[key->offset_count] = (ShapeOffset){(uint32_t)point, .weight = (float)weight};
    vec3_store(key->offsets[key->offset_count++].offset, offset);
    return true;
}

// Only positions move. A morph turns the base's normals with the surface.
static bool add_target(GltfBuilder *builder, const cJSON *target, ShapeKey *key, double weight)
{
    const MeshPlacement *placement = &builder->placement;
    GltfArray offsets;
    bool ok = gltf_accessor(builder->gltf, target, "POSITION", 3, 3, &offsets);
    size_t count = MIN(offsets.count, builder->vertex_count);
    for (size_t instance = 0; ok && count && instance < placement->instance_count; instance++) {
        Affine transform = placement->instances[instance];
        size_t first_point = builder->first_point + instance * builder->vertex_count;
        ok = gltf_spend(builder->gltf, (double)count);
        for (size_t vertex = 0; ok && vertex < count; vertex++) {
            Vec3 offset = accessor_vec3(&offsets, vertex);
            if (vec3_dot(offset, offset) > 0 && (!is_skinned(builder) || blend_joints(builder, vertex, &transform)))
                ok = add_offset(builder, key, first_point + vertex, affine_vector(&transform, offset), weight);
        }
    }
    mem_free(offsets.owned);
    return ok;
}

static bool add_targets(GltfBuilder *builder, const cJSON *primitive)
{
    const cJSON *weight = gltf_first(json_get(builder->node, "weights") ? builder->node : builder->mesh, "weights");
    const cJSON *name = gltf_first(json_get(builder->mesh, "extras"), "targetNames");
    size_t number = 0;
    for (const cJSON *target = gltf_first(primitive, "targets"); target; target = target->next, number++) {
        double amount = weight ? weight->valuedouble : 0;
        ShapeKey *key = extras_shape_key(builder->extras, slice_of_text(cJSON_GetStringValue(name) ?: ""), number);
        if (!key || !gltf_spend(builder->gltf, PRIMITIVE_COST) || !add_target(builder, target, key, amount))
            return false;
        weight = weight ? weight->next : NULL;
        name = name ? name->next : NULL;
    }
    return true;
}

// Primitives that differ only in their faces and materials often use one list of vertices.
static bool have_same_vertices(const Gltf *gltf, const cJSON *a, const cJSON *b)
{
    UvMapping mappings[2] = {gltf_uv_mapping(gltf, a), gltf_uv_mapping(gltf, b)};
    bool same = a && !gltf_extension(a, GLTF_DRACO) && !gltf_extension(b, GLTF_DRACO) &&
                uv_mappings_equal(&mappings[0], &mappings[1]);
    for (Semantic semantic = 0; same && semantic < SEMANTIC_COUNT; semantic++) {
        AttributeName name = attribute_name(semantic, &mappings[0]);
        same = json_get_number(json_get(a, "attributes"), name.text, -1) ==
               json_get_number(json_get(b, "attributes"), name.text, -1);
    }
    for (a = gltf_first(a, "targets"), b = gltf_first(b, "targets"); same && a && b; a = a->next, b = b->next)
        same = json_get_number(a, "POSITION", -1) == json_get_number(b, "POSITION", -1);
    return same && !a && !b;
}

typedef struct GltfFaces {
    const GltfBuilder *builder;
    GltfArray indices;
    int mode;
    size_t count; // For each instance.
    uint32_t *corners;
    atomic_bool has_strays; // Whether any triangle has a vertex that does not exist. Its first corner then says so.
} GltfFaces;

ALWAYS_INLINE size_t corner_place(int mode, size_t triangle, size_t corner)
{
    if (mode == MODE_TRIANGLES)
        return 3 * triangle + corner;
    if (mode == MODE_FAN)
        return corner ? triangle + corner : 0;
    return triangle + (corner < 2 ? corner ^ triangle % 2 : 2);
}

static bool store_triangles(void *context, Span span)
{
    GltfFaces *faces = context;
    const GltfBuilder *builder = faces->builder;
    const GltfArray indices = faces->indices;
    const size_t vertex_count = builder->vertex_count;
    const int mode = faces->mode;
    for (size_t item = span.first; item < span.end;) {
        size_t instance = item / faces->count, first_point = builder->first_point + instance * vertex_count;
        size_t first = item % faces->count, end = MIN(faces->count, first + span.end - item);
        bool mirrored =
            affine_mirrors(is_skinned(builder) ? builder->placement.joints : &builder->placement.instances[instance]);
        for (size_t triangle = first; triangle < end; triangle++, item++) {
            uint32_t *corners = &faces->corners[3 * item];
            bool is_stray = false;
            for (size_t corner = 0; corner < 3; corner++) {
                size_t place = corner_place(mode, triangle, corner);
                uint64_t vertex = indices.data ? accessor_index(&indices, place) : place;
                corners[mirrored ? 2 - corner : corner] = (uint32_t)(first_point + vertex);
                is_stray |= vertex >= vertex_count;
            }
            if (is_stray) {
                corners[0] = MODEL_NO_INDEX;
                faces->has_strays = true;
            }
        }
    }
    return true;
}

static size_t drop_strays(uint32_t *corners, size_t count)
{
    size_t kept = 0;
    for (size_t triangle = 0; triangle < count; triangle++)
        if (corners[3 * triangle] != MODEL_NO_INDEX)
            memmove(&corners[3 * kept++], &corners[3 * triangle], 3 * sizeof *corners);
    return kept;
}

static bool fill_faces(GltfBuilder *builder, GltfFaces *faces)
{
    Model *model = builder->model;
    Error *err = builder->gltf->err;
    size_t places = faces->indices.data ? faces->indices.count : builder->vertex_count;
    faces->count = faces->mode == MODE_TRIANGLES ? places / 3 : MAX(places, 2) - 2;
    size_t added = faces->count * builder->placement.instance_count, count = model->face_count + added;
    if (!added)
        return true;
    if (!gltf_spend(builder->gltf, (double)added * TRIANGLE_COST) || !model_admit(model->point_count, count, err) ||
        !mem_reserve(&model->corner_points, 3 * count, err))
        return false;
    faces->corners = &model->corner_points[model->corner_count];
    if (!spans_for(added, SPAN_ITEMS, store_triangles, faces, err))
        return false;
    if (faces->has_strays) {
        notes_add(&builder->extras->notes,
                  "triangles whose indices are past their primitive's last vertex are left out");
        added = drop_strays(faces->corners, added);
    }
    model->face_count += added;
    model->corner_count = 3 * model->face_count;
    return true;
}

// Points and lines give none.
static bool add_faces(GltfBuilder *builder, const cJSON *primitive)
{
    double mode = json_get_number(primitive, "mode", MODE_TRIANGLES);
    if (mode != MODE_TRIANGLES && mode != MODE_STRIP && mode != MODE_FAN)
        return (mode >= 0 && mode < MODE_TRIANGLES) || gltf_fail(builder->gltf, "a primitive has the mode %g", mode);
    GltfFaces faces = {builder, .mode = gltf_extension(primitive, GLTF_DRACO) ? MODE_TRIANGLES : (int)mode};
    bool ok = gltf_accessor(builder->gltf, primitive, "indices", 1, 1, &faces.indices) &&
              gltf_draco_replace(builder->gltf, primitive, NULL, &faces.indices) && fill_faces(builder, &faces);
    mem_free(faces.indices.owned);
    return ok;
}

// Each primitive, in all the node's instances, is a part under the node's name or else the mesh's.
static bool add_node(GltfBuilder *builder)
{
    const char *name = json_get_text(*json_get_text(builder->node, "name") ? builder->node : builder->mesh, "name");
    size_t earlier_parts = builder->extras->part_count;
    const cJSON *previous = NULL;
    for (const cJSON *primitive = gltf_first(builder->mesh, "primitives"); primitive; primitive = primitive->next) {
        if (!json_get(json_get(primitive, "attributes"), "POSITION"))
            continue;
        if (!have_same_vertices(builder->gltf, previous, primitive) &&
            !(open_attributes(builder, primitive) && add_vertices(builder) && add_targets(builder, primitive)))
            return false;
        if (!add_faces(builder, primitive) ||
            !extras_add_part(builder->extras, slice_of_text(name), builder->model->face_count,
                             gltf_material_of(builder->gltf, primitive), builder->extras->part_count > earlier_parts))
            return false;
        previous = primitive;
    }
    return true;
}

static bool find_attributes(GltfBuilder *builder, const cJSON *node)
{
    const cJSON *mesh = gltf_item(builder->gltf, GLTF_MESHES, json_get(node, "mesh"), NULL);
    for (const cJSON *primitive = gltf_first(mesh, "primitives"); primitive; primitive = primitive->next) {
        UvMapping mapping = gltf_uv_mapping(builder->gltf, primitive);
        for (Semantic semantic = 0; semantic < SEMANTIC_JOINTS; semantic++)
            builder->has[semantic] |=
                json_get(json_get(primitive, "attributes"), attribute_name(semantic, &mapping).text) != NULL;
        builder->has[SEMANTIC_UV] |= builder->has[SEMANTIC_SECOND_UV];
        if (!gltf_spend(builder->gltf, PRIMITIVE_COST))
            return false;
    }
    return mesh != NULL;
}

static bool add_second_uvs(const float *of_points, Mesh *mesh, Error *err)
{
    float *uvs = mesh_add_attribute(mesh, &attribute_second_uv, err);
    for (uint32_t vertex = 0; uvs && vertex < mesh->vertex_count; vertex++)
        memcpy(&uvs[2 * (size_t)vertex], &of_points[2 * (size_t)mesh_point_of(mesh, vertex)], sizeof(float[2]));
    return uvs != NULL;
}

bool gltf_meshes(Gltf *gltf, const GltfScene *scene, Asset *asset, Extras *extras)
{
    Model model = {.color_scale = 1};
    GltfBuilder builder = {gltf, &model, .extras = extras};
    bool ok = true;
    for (size_t i = 0; ok && i < scene->placed_count; i++)
        ok = find_attributes(&builder, scene->placed[i].json);
    for (size_t i = 0; ok && i < scene->placed_count; i++) {
        builder.node = scene->placed[i].json;
        builder.mesh = gltf_item(gltf, GLTF_MESHES, json_get(builder.node, "mesh"), NULL);
        builder.placement = (MeshPlacement){0};
        ok = gltf_placement(gltf, scene, &scene->placed[i], &builder.placement) && add_node(&builder);
        mem_free(builder.placement.instances);
        mem_free(builder.placement.joints);
    }
    close_attributes(&builder);
    ok = ok && (model.point_count || gltf_fail(gltf, "the scene holds no mesh")) &&
         model_to_asset(&model, asset, gltf->err);
    if (ok && builder.second_uvs && asset->summary.type == ASSET_MESH)
        ok = add_second_uvs(builder.second_uvs, &asset->mesh, gltf->err);
    model_free(&model);
    mem_free(builder.second_uvs);
    return ok;
}
