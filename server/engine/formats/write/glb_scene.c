// A GLB's scene: a node and a mesh for each object, with morph targets and their animation if there are several poses.
#include <ctype.h>

#include "formats/write/glb_document.h"

// Compression rounds how a morph target's normals differ to about what octahedral normals resolve.
#define NORMAL_STEP 0x1p-8

// Returns its number.
static size_t add_accessor(Glb *glb, Accessor accessor)
{
    glb->ok = glb->ok && mem_reserve(&glb->accessors, glb->accessor_count + 1, glb->err);
    if (glb->ok)
        glb->accessors[glb->accessor_count++] = accessor;
    return glb->accessor_count - 1;
}

static void print_accessor(Glb *glb, const char *key, Accessor accessor)
{
    size_t number = add_accessor(glb, accessor);
    PRINT(glb, "%s%zu", key, number);
}

// A run of parts that is one node and one mesh. A mesh with no parts is one object.
typedef struct GlbObject {
    const MeshAnimation *animation; // NULL past the last.
    size_t number, first_part, end_part;
} GlbObject;

static GlbObject object_at(const MeshAnimation *animation, size_t number, size_t first_part)
{
    GlbObject object = {animation, number, first_part, first_part + 1};
    while (animation && object.end_part < animation->poses->part_count &&
           animation->poses->parts[object.end_part].continues)
        object.end_part++;
    return object;
}

static GlbObject object_after(GlbObject object)
{
    return object.end_part < object.animation->poses->part_count
               ? object_at(object.animation, object.number + 1, object.end_part)
               : object_at(object.animation->next, object.number + 1, 0);
}

#define EACH_OBJECT(object, first)                                                                                     \
    for (GlbObject object = object_at(first, 0, 0); (object).animation; (object) = object_after(object))

// NULL for a mesh that has none.
static const MeshPart *part_at(const Mesh *mesh, size_t index)
{
    return mesh->part_count ? &mesh->parts[index] : NULL;
}

static double scale_of(AssetSpace space)
{
    return space.metres_per_unit > 0 ? space.metres_per_unit : 1;
}

static bool needs_matrix(AssetSpace space)
{
    return vec3_length(space.up) > 0 || scale_of(space) != 1;
}

// A lone object needs no node but the root, except that glTF allows no matrix on a node that is animated. Bodies have
// theirs however few there are.
static bool root_has_mesh(const Glb *glb)
{
    const MeshAnimation *animation = glb->animation;
    const MeshPart *part = part_at(animation->poses, 0);
    return !object_after(object_at(animation, 0, 0)).animation && !(part && part->color.given) &&
           !(animation->key_count && needs_matrix(glb->settings.space));
}

typedef struct VertexRun {
    uint32_t first, end;
} VertexRun;

// The vertices that these parts use, and all between them.
static VertexRun run_of_parts(const Mesh *mesh, size_t first_part, size_t end_part)
{
    if (end_part - first_part >= mesh->part_count)
        return (VertexRun){0, mesh->vertex_count};
    const MeshPart *last = &mesh->parts[end_part - 1];
    const uint32_t *end = mesh->indices + 3 * ((size_t)last->first_triangle + last->triangle_count);
    uint32_t low = UINT32_MAX, high = 0;
    for (const uint32_t *index = mesh->indices + 3 * (size_t)mesh->parts[first_part].first_triangle; index < end;
         index++) {
        low = MIN(low, *index);
        high = MAX(high, *index);
    }
    return (VertexRun){low, high + 1};
}

static bool parts_overlap(GlbObject object)
{
    for (size_t part = object.first_part, end = 0; object.end_part > object.first_part + 1 && part < object.end_part;
         part++) {
        VertexRun run = run_of_parts(object.animation->poses, part, part + 1);
        if (run.first < end)
            return true;
        end = run.end;
    }
    return false;
}

bool glb_objects_overlap(const MeshAnimation *animation)
{
    const Mesh *mesh = animation->poses;
    if (mesh->part_count < 2 || mesh->parts->color.given)
        return false;
    size_t total = 0;
    EACH_OBJECT (object, animation) {
        VertexRun run = run_of_parts(object.animation->poses, object.first_part, object.end_part);
        total += run.end - run.first;
    }
    return total > mesh->vertex_count;
}

// Its vertices alone, which it borrows.
static Mesh view_vertices(const Mesh *mesh, VertexRun run)
{
    Mesh view = *mesh;
    view.vertex_count = run.end - run.first;
    view.positions += 3 * (size_t)run.first;
    view.normals = mesh->normals ? mesh->normals + 3 * (size_t)run.first : NULL;
    for (Attribute *attribute = view.attributes; attribute < view.attributes + view.attribute_count; attribute++)
        attribute->values = (uint8_t *)attribute->values + run.first * attribute_stride(&attribute->layout);
    return view;
}

static Accessor normals_of(const Glb *glb, const Mesh *pose, const Mesh *base)
{
    bool compress = glb->settings.compress;
    if (compress && !base)
        return accessor_of_directions(pose->normals, pose->vertex_count);
    return accessor_of_vectors(pose->normals, base ? base->normals : NULL, pose->vertex_count,
                               compress ? NORMAL_STEP : 0);
}

static void print_pose(Glb *glb, const Mesh *pose, const Mesh *base)
{
    Accessor positions = accessor_of_vectors(pose->positions, base ? base->positions : NULL, pose->vertex_count,
                                             glb->settings.position_step);
    glb->ok = glb->ok && accessor_find_bounds(&positions, glb->err);
    print_accessor(glb, "\"POSITION\":", positions);
    if (pose->normals)
        print_accessor(glb, ",\"NORMAL\":", normals_of(glb, pose, base));
}

// Weights go in pairs as sets of UVs, which engines import, where they drop attributes that glTF does not define.
static void print_weights(Glb *glb, const Mesh *mesh)
{
    _Static_assert(MATERIAL_COUNT % 2 == 0, "the last set of UVs needs a second weight");
    assert(!mesh_uvs(mesh));
    for (int first = 0; first < MATERIAL_COUNT; first += 2) {
        PRINT(glb, ",\"TEXCOORD_%d", first / 2);
        print_accessor(glb, "\":", accessor_of_weights(mesh, first));
    }
}

static void print_weight_names(Glb *glb)
{
    PRINT(glb, ",\"extras\":{\"material_weights\":");
    for (int first = 0; first < MATERIAL_COUNT; first += 2)
        PRINT(glb, "%c\"TEXCOORD_%d\":[\"%s\",\"%s\"]", first ? ',' : '{', first / 2, material_names[first],
              material_names[first + 1]);
    PRINT(glb, "}}");
}

static void print_custom(Glb *glb, const Attribute *attribute, size_t count)
{
    PRINT(glb, ",\"");
    for (const char *letter = attribute->layout.name; *letter; letter++)
        PRINT(glb, "%c", toupper(*letter));
    print_accessor(glb, "\":", accessor_of_custom(attribute, count));
}

static void print_attributes(Glb *glb, const Mesh *mesh, bool with_colors)
{
    PRINT(glb, "\"attributes\":{");
    print_pose(glb, mesh, NULL);
    const float *second_uvs = mesh_attribute(mesh, &attribute_second_uv);
    if (mesh_uvs(mesh))
        print_accessor(glb, ",\"TEXCOORD_0\":", accessor_of_uvs(mesh_uvs(mesh), mesh->vertex_count));
    if (second_uvs)
        print_accessor(glb, ",\"TEXCOORD_1\":", accessor_of_uvs(second_uvs, mesh->vertex_count));
    const Color *colors = mesh_colors(mesh) ? mesh_colors(mesh) : mesh_attribute(mesh, &attribute_material_color);
    if (colors && with_colors)
        print_accessor(glb, ",\"COLOR_0\":", accessor_of_colors(colors, NULL, mesh->vertex_count));
    if (mesh_has_weights(mesh))
        print_weights(glb, mesh);
    for (size_t i = 0; i < mesh->attribute_count; i++) {
        if (attribute_is_custom(&mesh->attributes[i].layout))
            print_custom(glb, &mesh->attributes[i], mesh->vertex_count);
    }
    PRINT(glb, "}");
}

// Where any target changes the colours all have them, as three.js takes a missing one for a copy of the base's.
static void print_targets(Glb *glb, const MeshAnimation *animation, const Mesh *base, VertexRun run)
{
    bool has_colors = false;
    for (size_t i = 1; i < animation->pose_count; i++)
        has_colors |= mesh_colors(&animation->poses[i]) != mesh_colors(animation->poses);
    for (size_t i = 1; i < animation->pose_count; i++) {
        Mesh pose = view_vertices(&animation->poses[i], run);
        PRINT(glb, "%s{", i == 1 ? ",\"targets\":[" : ",");
        print_pose(glb, &pose, base);
        if (has_colors)
            print_accessor(
                glb, ",\"COLOR_0\":", accessor_of_colors(mesh_colors(&pose), mesh_colors(base), pose.vertex_count));
        PRINT(glb, "}%s", i + 1 == animation->pose_count ? "]" : "");
    }
}

static void print_vertices(Glb *glb, GlbObject object, VertexRun run)
{
    const MeshPart *part = part_at(object.animation->poses, object.first_part);
    Mesh base = view_vertices(object.animation->poses, run);
    print_attributes(glb, &base, !(part && part->color.given));
    print_targets(glb, object.animation, &base, run);
}

static void print_faces(Glb *glb, const Mesh *mesh, const MeshPart *part, VertexRun run)
{
    Mesh faces = {.vertex_count = run.end - run.first,
                  .triangle_count = part ? part->triangle_count : mesh->triangle_count,
                  .indices = mesh->indices + (part ? 3 * (size_t)part->first_triangle : 0)};
    bool shorten = glb->settings.short_indices || glb->settings.compress;
    print_accessor(glb, ",\"indices\":", accessor_of_indices(&faces, run.first, shorten));
    PRINT(glb, ",\"material\":%zu", glb_material_of(mesh, part));
    if (mesh_has_weights(mesh))
        print_weight_names(glb);
}

// Prints again what was printed from `start` to `end`.
static void repeat_json(Glb *glb, size_t start, size_t end)
{
    uint8_t *copy = glb->ok ? buffer_extend(&glb->json, end - start, glb->err) : NULL;
    glb->ok = copy != NULL;
    if (copy)
        memcpy(copy, glb->json.data + start, end - start);
}

// Each part is a primitive. Those whose vertices are mixed up share one set of accessors, which keeps their order.
static void print_primitives(Glb *glb, GlbObject object)
{
    const Mesh *mesh = object.animation->poses;
    bool shares = parts_overlap(object);
    VertexRun run = {0};
    for (size_t part = object.first_part, start = 0, end = 0; part < object.end_part; part++) {
        PRINT(glb, "%s{", part == object.first_part ? "\"primitives\":[" : ",");
        if (shares && part > object.first_part) {
            repeat_json(glb, start, end);
        } else {
            run = run_of_parts(mesh, part, shares ? object.end_part : part + 1);
            start = glb->json.size;
            print_vertices(glb, object, run);
            end = glb->json.size;
        }
        print_faces(glb, mesh, part_at(mesh, part), run);
        PRINT(glb, "}");
    }
    PRINT(glb, "]");
}

// Opens a node or a mesh.
static void print_object_name(Glb *glb, GlbObject object)
{
    const MeshPart *part = part_at(object.animation->poses, object.first_part);
    if (object.animation->shown)
        PRINT(glb, "{\"name\":\"key_%zu\"", object.number);
    else
        print_text(glb, "{\"name\":", part ? part->name : "isoforge");
}

void glb_print_meshes(Glb *glb)
{
    EACH_OBJECT (object, glb->animation) {
        const MeshAnimation *animation = object.animation;
        PRINT(glb, "%s", object.number ? "," : ",\"meshes\":[");
        print_object_name(glb, object);
        PRINT(glb, ",");
        print_primitives(glb, object);
        for (size_t i = 1; animation->names && i < animation->pose_count; i++)
            print_text(glb, i == 1 ? ",\"extras\":{\"targetNames\":[" : ",", animation->names[i].text);
        PRINT(glb, "%s}", animation->names ? "]}" : "");
    }
    PRINT(glb, "]");
}

// One for the weights, and one for the scale if the mesh takes turns.
static void print_samplers(Glb *glb, const MeshAnimation *animation)
{
    size_t count = animation->key_count;
    Accessor times = accessor_of_floats(animation->times, count);
    times.bounded_axes = 1;
    times.bounds = (Box){vec3_all(animation->times[0]), vec3_all(animation->times[count - 1])};
    size_t input = add_accessor(glb, times);
    PRINT(glb, "{\"interpolation\":\"LINEAR\",\"input\":%zu", input);
    print_accessor(glb, ",\"output\":", accessor_of_floats(animation->weights, count * (animation->pose_count - 1)));
    if (animation->shown) {
        PRINT(glb, "},{\"interpolation\":\"STEP\",\"input\":%zu", input);
        print_accessor(glb, ",\"output\":", accessor_of_scales(animation->shown, count));
    }
    PRINT(glb, "}");
}

void glb_print_animation(Glb *glb)
{
    for (const MeshAnimation *animation = glb->animation; animation; animation = animation->next) {
        PRINT(glb, "%s", animation == glb->animation ? ",\"animations\":[{\"name\":\"morph\",\"samplers\":[" : ",");
        print_samplers(glb, animation);
    }
    size_t sampler = 0, first_node = !root_has_mesh(glb);
    EACH_OBJECT (object, glb->animation) {
        size_t channels = object.animation->shown ? 2 : 1;
        for (size_t i = 0; i < channels; i++)
            PRINT(glb, "%s{\"sampler\":%zu,\"target\":{\"node\":%zu,\"path\":\"%s\"}}",
                  object.number || i ? "," : "],\"channels\":[", sampler + i, first_node + object.number,
                  i ? "scale" : "weights");
        sampler += object_after(object).animation != object.animation ? channels : 0;
    }
    PRINT(glb, "]}]");
}

Vec3 glb_point(AssetSpace space, Vec3 point)
{
    if (vec3_length(space.up) > 0)
        point = vec3(vec3_dot(vec3_cross(space.up, space.front), point), vec3_dot(space.up, point),
                     vec3_dot(space.front, point));
    return vec3_scale(point, scale_of(space));
}

static void print_transform(Glb *glb, Vec3 origin)
{
    AssetSpace space = glb->settings.space;
    if (!needs_matrix(space)) {
        if (vec3_length(origin) > 0)
            print_vector(glb, "translation", origin, 3);
        return;
    }
    PRINT(glb, ",\"matrix\":[");
    for (int column = 0; column < 4; column++) {
        Vec3 to = glb_point(space, column < 3 ? vec3(column == 0, column == 1, column == 2) : origin);
        PRINT(glb, "%.17g,%.17g,%.17g,%s", to.x + 0, to.y + 0, to.z + 0, column < 3 ? "0," : "1]");
    }
}

void glb_print_nodes(Glb *glb)
{
    const MeshAnimation *animation = glb->animation;
    bool is_empty = !animation->poses->triangle_count, is_lone = !is_empty && root_has_mesh(glb);
    PRINT(glb, ",\"nodes\":[");
    if (is_lone)
        print_object_name(glb, object_at(animation, 0, 0));
    PRINT(glb, "%s", is_lone ? ",\"mesh\":0" : "{\"name\":\"isoforge\"");
    print_transform(glb, animation->poses->origin);
    const MeshAnimation *children = is_empty || is_lone ? NULL : animation;
    EACH_OBJECT (object, children)
        PRINT(glb, "%s%zu", object.number ? "," : ",\"children\":[", object.number + 1);
    PRINT(glb, "%s}", children ? "]" : "");
    EACH_OBJECT (object, children) {
        const bool *shown = object.animation->shown;
        PRINT(glb, ",");
        print_object_name(glb, object);
        PRINT(glb, ",\"mesh\":%zu%s}", object.number, shown && !shown[0] ? ",\"scale\":[0,0,0]" : "");
    }
    PRINT(glb, "]");
}
