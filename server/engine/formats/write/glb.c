// Binary glTF 2.0: a node and a mesh for each object, with morph targets and their animation if there are several
// poses.
#include "formats/write/glb.h"

#include <ctype.h>

#include "base/version.h"
#include "formats/write/glb_document.h"
#include "formats/write/meshopt.h"
#include "geometry/mesher/lattice.h"

#define MESHOPT "\"EXT_meshopt_compression\""

// Compression rounds positions to at least this many steps along the mesh's longest side, and how a morph target's
// normals differ to about what octahedral normals resolve.
#define POSITION_STEPS 0x1p16
#define NORMAL_STEP 0x1p-8

// Meshes that take turns only approximate a moving surface, so fewer steps lose nothing.
#define KEY_MESH_STEPS 0x1p12

// The mesher puts vertices this many cells apart along their edges, so a window's are kept exactly.
#define LATTICE_STEP (1.0 / CROSSING_STEPS)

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

// A lone object needs no node but the root. Bodies have theirs however few there are.
static bool root_has_mesh(const MeshAnimation *animation)
{
    const MeshPart *part = part_at(animation->poses, 0);
    return !object_after(object_at(animation, 0, 0)).animation && !(part && part->color.given);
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

// Whether a model's objects would each be written with the vertices of others.
static bool objects_overlap(const MeshAnimation *animation)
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

static void print_meshes(Glb *glb)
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

static void print_animation(Glb *glb)
{
    for (const MeshAnimation *animation = glb->animation; animation; animation = animation->next) {
        PRINT(glb, "%s", animation == glb->animation ? ",\"animations\":[{\"name\":\"morph\",\"samplers\":[" : ",");
        print_samplers(glb, animation);
    }
    size_t sampler = 0, first_node = !root_has_mesh(glb->animation);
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

static void print_vector(Glb *glb, const char *name, Vec3 vector, int axes)
{
    PRINT(glb, ",\"%s\":[", name);
    for (int axis = 0; axis < axes; axis++)
        PRINT(glb, "%.17g%c", vector.at[axis], axis + 1 < axes ? ',' : ']');
}

static void print_accessors(Glb *glb)
{
    for (size_t i = 0; i < glb->accessor_count; i++) {
        const Accessor *accessor = &glb->accessors[i];
        PRINT(glb, "%s{\"bufferView\":%zu,\"type\":\"%s\",\"componentType\":%d,\"count\":%zu%s",
              i ? "," : ",\"accessors\":[", i, accessor->type, accessor->component_type, accessor->count,
              accessor->normalized ? ",\"normalized\":true" : "");
        if (accessor->bounded_axes) {
            print_vector(glb, "min", accessor->bounds.low, accessor->bounded_axes);
            print_vector(glb, "max", accessor->bounds.high, accessor->bounded_axes);
        }
        PRINT(glb, "}");
    }
    PRINT(glb, "]");
}

// Buffer views start on multiples of four bytes.
static bool pad(Buffer *buffer, size_t length, Error *err)
{
    return buffer_append(buffer, (uint8_t[3]){0}, -length % 4, err);
}

static bool compress_accessor(const Accessor *accessor, Buffer *out, Error *err)
{
    if (accessor->target == TARGET_INDICES)
        return compress_triangles(accessor->items, accessor->count, accessor->first_vertex, out, err);
    return compress_attributes(accessor_records(accessor), out, err);
}

// The JSON needs each stream's length, so they are made now and follow it later.
static void print_compressed_view(Glb *glb, const Accessor *accessor)
{
    size_t offset = glb->compressed.size;
    glb->ok = glb->ok && compress_accessor(accessor, &glb->compressed, glb->err);
    PRINT(glb,
          ",\"extensions\":{" MESHOPT ":{\"buffer\":0,\"byteOffset\":%zu,\"byteLength\":%zu,\"byteStride\":%zu,"
          "\"count\":%zu,\"mode\":\"%s\"",
          offset, glb->compressed.size - offset, accessor->item_size, accessor->count,
          accessor->target == TARGET_INDICES ? "TRIANGLES" : "ATTRIBUTES");
    if (accessor->filter)
        PRINT(glb, ",\"filter\":\"%s\"", accessor->filter);
    PRINT(glb, "}}");
    glb->ok = glb->ok && pad(&glb->compressed, glb->compressed.size, glb->err);
}

// Returns the size of the binary chunk. Compressed views unpack into a second buffer, which the file does not hold.
static size_t print_buffer_views(Glb *glb)
{
    bool compress = glb->settings.compress;
    size_t offset = 0;
    for (size_t i = 0; i < glb->accessor_count; i++) {
        const Accessor *accessor = &glb->accessors[i];
        size_t length = accessor->count * accessor->item_size;
        PRINT(glb, "%s{\"buffer\":%d,\"byteOffset\":%zu,\"byteLength\":%zu", i ? "," : ",\"bufferViews\":[", compress,
              offset, length);
        if (accessor->padded)
            PRINT(glb, ",\"byteStride\":%zu", accessor->item_size);
        if (accessor->target)
            PRINT(glb, ",\"target\":%d", accessor->target);
        if (compress)
            print_compressed_view(glb, accessor);
        PRINT(glb, "}");
        offset += roundup(length, 4);
    }
    size_t binary_size = compress ? glb->compressed.size : offset;
    for (size_t i = 0; i < glb_image_count(glb); i++) {
        size_t length = appearance_image(glb->animation->poses->appearance, i).size;
        PRINT(glb, ",{\"buffer\":0,\"byteOffset\":%zu,\"byteLength\":%zu}", binary_size, length);
        binary_size += roundup(length, 4);
    }
    PRINT(glb, "],\"buffers\":[{\"byteLength\":%zu}", binary_size);
    if (compress)
        PRINT(glb, ",{\"byteLength\":%zu,\"extensions\":{" MESHOPT ":{\"fallback\":true}}}", offset);
    PRINT(glb, "]");
    return binary_size;
}

static double scale_of(AssetSpace space)
{
    return space.metres_per_unit > 0 ? space.metres_per_unit : 1;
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
    if (vec3_length(space.up) == 0 && scale_of(space) == 1) {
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

static void print_nodes(Glb *glb)
{
    const MeshAnimation *animation = glb->animation;
    bool is_empty = !animation->poses->triangle_count, is_lone = !is_empty && root_has_mesh(animation);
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

// Returns the size of the binary chunk. glTF allows no empty array, so an empty mesh is a bare node.
static size_t print_document(Glb *glb)
{
    const Mesh *mesh = glb->animation->poses;
    PRINT(glb, "{\"asset\":{\"version\":\"2.0\",\"generator\":\"isoforge " ISOFORGE_VERSION "\"},"
               "\"scene\":0,\"scenes\":[{\"nodes\":[0]}]");
    print_nodes(glb);
    size_t binary_size = 0;
    if (mesh->triangle_count) {
        print_meshes(glb);
        if (glb->animation->key_count)
            print_animation(glb);
        print_accessors(glb);
        glb_print_materials(glb);
        binary_size = print_buffer_views(glb);
        glb_print_extensions(glb);
    }
    int padding = (int)(3 - glb->json.size % 4);
    PRINT(glb, "}%*s", padding, "");
    return binary_size;
}

static bool write_chunks(const Glb *glb, size_t binary_size, Buffer *out, Error *err)
{
    enum { GLTF_MAGIC = 0x46546C67, JSON_CHUNK = 0x4E4F534A, BINARY_CHUNK = 0x004E4942 };
    size_t size = 20 + glb->json.size + (binary_size ? 8 + binary_size : 0);
    if (size > UINT32_MAX)
        return error_set(err, ERROR_TOO_LARGE, "this mesh takes %zu MiB, past GLB's limit of 4 GiB; PLY can hold it",
                         size / MIB);
    uint32_t head[] = {GLTF_MAGIC, 2, size, glb->json.size, JSON_CHUNK}, binary_head[] = {binary_size, BINARY_CHUNK};
    bool ok = buffer_room(out, size, err) && buffer_append(out, head, sizeof head, err) &&
              buffer_append(out, glb->json.data, glb->json.size, err) &&
              buffer_append(out, binary_head, binary_size ? sizeof binary_head : 0, err);
    if (glb->compressed.size)
        ok = ok && buffer_append(out, glb->compressed.data, glb->compressed.size, err);
    for (size_t i = 0; ok && !glb->compressed.size && i < glb->accessor_count; i++) {
        Records records = accessor_records(&glb->accessors[i]);
        ok = records_append(records, out, err) && pad(out, records.count * records.size, err);
    }
    for (size_t i = 0; ok && i < glb_image_count(glb); i++) {
        Bytes file = appearance_image(glb->animation->poses->appearance, i);
        ok = buffer_append(out, file.data, file.size, err) && pad(out, file.size, err);
    }
    return ok;
}

static bool write_in_order(const MeshAnimation *animation, GlbSettings settings, Buffer *out, Error *err)
{
    Glb glb = {animation, settings, .err = err, .ok = true};
    size_t binary_size = print_document(&glb);
    bool ok = glb.ok && write_chunks(&glb, binary_size, out, err);
    buffer_free(&glb.json);
    buffer_free(&glb.compressed);
    mem_free(glb.accessors);
    return ok;
}

// One step serves the whole file, so that parts still meet. The filter has 24 bits for a coordinate, or for the
// difference of two, and exponents from -100 to 100.
static double choose_step(const MeshAnimation *animation, double wanted)
{
    double shortest = INFINITY, farthest = 0;
    for (const MeshAnimation *each = animation; each; each = each->next) {
        for (size_t i = 0; i < each->pose_count; i++) {
            Box box = positions_bounds(each->poses[i].positions, each->poses[i].vertex_count);
            shortest = MIN(shortest, vec3_largest(box_size(box)));
            farthest = MAX(farthest, MAX(vec3_largest(box.high), vec3_largest(vec3_scale(box.low, -1))));
        }
    }
    double steps = animation->shown ? KEY_MESH_STEPS : POSITION_STEPS;
    double step = MAX(wanted ? wanted : shortest / steps, farthest * 0x1p-20);
    return step >= 0x1p-100 && step <= 0x1p100 ? ldexp(1, ilogb(step)) : 0;
}

// The copies borrow all but their poses. *out starts as NULL, and needs free_reordered() however this ends.
static bool reorder_animation(const MeshAnimation *animation, bool for_cache, MeshAnimation **out, Error *err)
{
    for (; animation; animation = animation->next, out = &(*out)->next) {
        Mesh *poses = mem_alloc_zeroed(animation->pose_count, sizeof *poses, err);
        *out = poses ? mem_copy(animation, 1, sizeof *animation, err) : NULL;
        if (!*out) {
            mem_free(poses);
            return false;
        }
        (*out)->poses = poses;
        (*out)->next = NULL;
        if (!reordered_poses(animation->poses, animation->pose_count, for_cache, poses, err))
            return false;
    }
    return true;
}

static void free_reordered(MeshAnimation *animation)
{
    for (MeshAnimation *next; animation; animation = next) {
        next = animation->next;
        mesh_animation_free(&(MeshAnimation){animation->pose_count, .poses = animation->poses});
        mem_free(animation);
    }
}

static bool write_file(const MeshAnimation *animation, GlbSettings settings, Buffer *out, Error *err)
{
    double wanted_step = settings.position_step;
    settings.position_step = 0;
    if (!animation->poses->triangle_count || !(settings.compress || objects_overlap(animation)))
        return write_in_order(animation, settings, out, err);
    MeshAnimation *ordered = NULL;
    bool ok = reorder_animation(animation, settings.compress, &ordered, err);
    if (ok && settings.compress)
        settings.position_step = choose_step(ordered, wanted_step);
    ok = ok && write_in_order(ordered, settings, out, err);
    free_reordered(ordered);
    return ok;
}

bool glb_encode(const Mesh *mesh, GlbSettings settings, Buffer *out, Error *err)
{
    return write_file(&(MeshAnimation){.pose_count = 1, .poses = mesh}, settings, out, err);
}

static bool glb_write_animation(const Encoding *encoding, Buffer *out, Error *err)
{
    const GlbOptions *options = encoding->options;
    GlbSettings settings = {options->compress, encoding->sequence.space,
                            .short_indices = encoding->sequence.animation->shown != NULL};
    return write_file(encoding->sequence.animation, settings, out, err);
}

static bool glb_write(const Encoding *encoding, const Frame *frame, Buffer *out, Error *err)
{
    const GlbOptions *options = encoding->options;
    GlbSettings settings = {options->compress, frame->space, .position_step = frame->has_origin ? LATTICE_STEP : 0};
    return glb_encode(&frame->mesh, settings, out, err);
}

// Compressing takes a copy of the mesh in another order, and room for the worst that its indices could come to.
static double glb_further_expansion(const void *options)
{
    return ((const GlbOptions *)options)->compress ? 1.8 : 0;
}

static const char *const compression_names[] = {"none", "meshopt", NULL};

static const Param option_rows[] = {
    PARAM_CHOICE(GlbOptions, compress, .finishing = true, .choices = compression_names,
                 .help = "For GLBs: meshopt makes them about a fifth of the size, for programs that read "
                         "EXT_meshopt_compression."),
};

const Format glb_format = {
    .name = "glb",
    .media_type = "model/gltf-binary",
    .help = "Binary glTF 2.0 mesh, for game engines and the web.",
    .part = FRAME_MESH,
    .shows_materials = true,
    .options = PARAM_TABLE(GlbOptions, option_rows),
    .write = glb_write,
    .write_animation = glb_write_animation,
    .expansion = 1.2,
    .further_expansion = glb_further_expansion,
};
