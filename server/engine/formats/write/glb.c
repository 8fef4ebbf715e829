// Binary glTF 2.0: one mesh, with morph targets and their animation if there are several poses; or a node for each
// part.
#include "base/version.h"
#include "formats/format.h"
#include "formats/srgb.h"
#include "formats/write/records.h"

enum { UNSIGNED_SHORT = 5123, UNSIGNED_INT = 5125, FLOAT = 5126, ARRAY_BUFFER = 34962, ELEMENT_ARRAY_BUFFER = 34963 };

// An array of the binary chunk. Each has a buffer view of its own, with the same number.
typedef struct Accessor {
    const char *type;
    int component_type, target;
    size_t count, item_size;
    RecordWriter *write; // Its source is the accessor.
    const void *items;
    const float *base;     // What a morph target's items are relative to.
    uint32_t first_vertex; // What indices are relative to.
    int bounded_axes;      // How many components of `bounds` the JSON gives.
    Box bounds;
} Accessor;

typedef struct Glb {
    const MeshAnimation *animation; // A still mesh is one pose with no keys.
    AssetSpace space;
    size_t part_count; // Those that get nodes of their own.
    Accessor *accessors;
    size_t accessor_count;
    Buffer json;
    Error *err;
    bool ok; // Once it is false, printing does nothing.
} Glb;

#define PRINT(glb, ...) ((glb)->ok = (glb)->ok && buffer_print(&(glb)->json, (glb)->err, __VA_ARGS__))

static uint8_t *write_copies(const void *source, Span span, uint8_t *to)
{
    const Accessor *accessor = source;
    return put_bytes(to, (const uint8_t *)accessor->items + span.first * accessor->item_size,
                     (span.end - span.first) * accessor->item_size);
}

static uint8_t *write_differences(const void *source, Span span, uint8_t *to)
{
    const float *items = ((const Accessor *)source)->items, *base = ((const Accessor *)source)->base;
    for (size_t i = 3 * span.first; i < 3 * span.end; i++)
        to = put_bytes(to, &(float){items[i] - base[i]}, 4);
    return to;
}

static uint8_t *write_indices(const void *source, Span span, uint8_t *to)
{
    const uint32_t *indices = ((const Accessor *)source)->items, first = ((const Accessor *)source)->first_vertex;
    for (size_t i = span.first; i < span.end; i++)
        to = put_bytes(to, &(uint32_t){indices[i] - first}, 4);
    return to;
}

// glTF's v runs downward.
static uint8_t *write_uvs(const void *source, Span span, uint8_t *to)
{
    const float *uvs = ((const Accessor *)source)->items;
    for (size_t vertex = span.first; vertex < span.end; vertex++)
        to = put_bytes(to, (float[]){uvs[2 * vertex], 1 - uvs[2 * vertex + 1]}, 8);
    return to;
}

// glTF's colours are linear, and need 16 bits to tell dark sRGB values apart.
static uint8_t *write_colors(const void *source, Span span, uint8_t *to)
{
    uint16_t linear[256];
    for (int level = 0; level < 256; level++)
        linear[level] = (uint16_t)lround(65535 * srgb_to_linear(level / 255.0));
    const Color *colors = ((const Accessor *)source)->items;
    for (size_t vertex = span.first; vertex < span.end; vertex++) {
        Color color = colors[vertex];
        to = put_bytes(to, (uint16_t[]){linear[color.red], linear[color.green], linear[color.blue], color.alpha * 257},
                       8);
    }
    return to;
}

enum { BOUNDS_SPAN = 4096 };

typedef struct Bounding {
    const Accessor *accessor;
    Box *boxes; // One per span.
} Bounding;

static bool bound_span(void *context, Span span)
{
    const Bounding *bounding = context;
    const Accessor *accessor = bounding->accessor;
    float differences[3 * BOUNDS_SPAN];
    if (accessor->base)
        write_differences(accessor, span, (uint8_t *)differences);
    const float *positions = accessor->base ? differences : (const float *)accessor->items + 3 * span.first;
    bounding->boxes[span.index] = positions_bounds(positions, span.end - span.first);
    return true;
}

static bool find_bounds(Accessor *accessor, Error *err)
{
    size_t span_count = howmany(accessor->count, BOUNDS_SPAN);
    Bounding bounding = {accessor, mem_alloc(span_count, sizeof(Box), err)};
    bool ok = bounding.boxes && spans_for(accessor->count, BOUNDS_SPAN, bound_span, &bounding, err);
    accessor->bounded_axes = 3;
    accessor->bounds = BOX_EMPTY;
    for (size_t i = 0; ok && i < span_count; i++)
        accessor->bounds = box_join(accessor->bounds, bounding.boxes[i]);
    mem_free(bounding.boxes);
    return ok;
}

// Adds the accessor, and prints its number after `key`.
static Accessor *add_accessor(Glb *glb, const char *key, Accessor accessor)
{
    PRINT(glb, "%s%zu", key, glb->accessor_count);
    glb->accessors[glb->accessor_count] = accessor;
    return &glb->accessors[glb->accessor_count++];
}

static Accessor attribute_of(const Mesh *mesh, const char *type, int component_type, size_t item_size,
                             RecordWriter *write, const void *items)
{
    return (Accessor){type, component_type, ARRAY_BUFFER, mesh->vertex_count, item_size, write, .items = items};
}

static Accessor scalars_of(int component_type, int target, size_t count, const void *items)
{
    return (Accessor){"SCALAR", component_type, target, count, 4, write_copies, .items = items};
}

static void print_pose(Glb *glb, const Mesh *pose, const Mesh *base)
{
    Accessor vectors = attribute_of(pose, "VEC3", FLOAT, 12, base ? write_differences : write_copies, pose->positions);
    vectors.base = base ? base->positions : NULL;
    Accessor *positions = add_accessor(glb, "\"POSITION\":", vectors);
    glb->ok = glb->ok && find_bounds(positions, glb->err);
    vectors.items = pose->normals;
    vectors.base = base ? base->normals : NULL;
    if (pose->normals)
        add_accessor(glb, ",\"NORMAL\":", vectors);
}

// Opens an object, with the part's name as its first member.
static void print_named(Glb *glb, const MeshPart *part)
{
    cJSON name = {.type = cJSON_String, .valuestring = (char *)part->name};
    PRINT(glb, "{\"name\":");
    glb->ok = glb->ok && json_print(&name, &glb->json, glb->err);
}

static void print_material(Glb *glb, ColorChoice choice)
{
    PRINT(glb, "\"pbrMetallicRoughness\":{");
    if (choice.given)
        PRINT(glb, "\"baseColorFactor\":[%.6g,%.6g,%.6g,1],", srgb_to_linear(choice.color.red / 255.0),
              srgb_to_linear(choice.color.green / 255.0), srgb_to_linear(choice.color.blue / 255.0));
    PRINT(glb, "\"metallicFactor\":0,\"roughnessFactor\":0.7}");
}

// The mesh's indices count from `first_vertex`.
static void print_primitive(Glb *glb, const Mesh *mesh, size_t material, uint32_t first_vertex)
{
    PRINT(glb, "\"primitives\":[{\"material\":%zu,\"attributes\":{", material);
    print_pose(glb, mesh, NULL);
    if (mesh_uvs(mesh))
        add_accessor(glb, ",\"TEXCOORD_0\":", attribute_of(mesh, "VEC2", FLOAT, 8, write_uvs, mesh_uvs(mesh)));
    if (mesh_colors(mesh))
        add_accessor(glb,
                     ",\"COLOR_0\":", attribute_of(mesh, "VEC4", UNSIGNED_SHORT, 8, write_colors, mesh_colors(mesh)));
    Accessor indices = scalars_of(UNSIGNED_INT, ELEMENT_ARRAY_BUFFER, 3 * (size_t)mesh->triangle_count, mesh->indices);
    indices.first_vertex = first_vertex;
    indices.write = first_vertex ? write_indices : write_copies;
    add_accessor(glb, "},\"indices\":", indices);
    for (size_t pose = 1; pose < glb->animation->pose_count; pose++) {
        PRINT(glb, "%s{", pose == 1 ? ",\"targets\":[" : ",");
        print_pose(glb, &glb->animation->poses[pose], mesh);
        PRINT(glb, "}%s", pose + 1 == glb->animation->pose_count ? "]" : "");
    }
    PRINT(glb, "}]");
}

static void print_mesh(Glb *glb)
{
    PRINT(glb, ",\"materials\":[{");
    print_material(glb, (ColorChoice){0});
    PRINT(glb, "}],\"meshes\":[{");
    print_primitive(glb, glb->animation->poses, 0, 0);
    PRINT(glb, "}]");
}

// A view of the part's triangles and of the run of vertices that they use, whose first is returned.
static uint32_t view_part(const Mesh *mesh, const MeshPart *part, Mesh *view)
{
    *view = (Mesh){.triangle_count = part->triangle_count, .indices = mesh->indices + 3 * (size_t)part->first_triangle};
    uint32_t first = UINT32_MAX, last = 0;
    for (size_t i = 0; i < 3 * (size_t)part->triangle_count; i++) {
        first = MIN(first, view->indices[i]);
        last = MAX(last, view->indices[i]);
    }
    view->vertex_count = last - first + 1;
    view->positions = mesh->positions + 3 * (size_t)first;
    view->normals = mesh->normals ? mesh->normals + 3 * (size_t)first : NULL;
    if (mesh_uvs(mesh))
        mesh_set_attribute(view, &attribute_uv, mesh_uvs(mesh) + 2 * (size_t)first);
    if (mesh_colors(mesh) && !part->color.given)
        mesh_set_attribute(view, &attribute_color, mesh_colors(mesh) + first);
    return first;
}

static void print_parts(Glb *glb)
{
    const Mesh *mesh = glb->animation->poses;
    for (size_t i = 0; i < glb->part_count; i++) {
        PRINT(glb, "%s", i ? "," : ",\"materials\":[");
        print_named(glb, &mesh->parts[i]);
        PRINT(glb, ",");
        print_material(glb, mesh->parts[i].color);
        PRINT(glb, "}");
    }
    for (size_t i = 0; i < glb->part_count; i++) {
        Mesh view;
        uint32_t first_vertex = view_part(mesh, &mesh->parts[i], &view);
        PRINT(glb, "%s", i ? "," : "],\"meshes\":[");
        print_named(glb, &mesh->parts[i]);
        PRINT(glb, ",");
        print_primitive(glb, &view, i, first_vertex);
        PRINT(glb, "}");
    }
    PRINT(glb, "]");
}

static void print_animation(Glb *glb)
{
    const MeshAnimation *animation = glb->animation;
    PRINT(glb, ",\"animations\":[{\"name\":\"morph\",\"channels\":[{\"sampler\":0,"
               "\"target\":{\"node\":0,\"path\":\"weights\"}}],\"samplers\":[{\"interpolation\":\"LINEAR\"");
    Accessor *times = add_accessor(glb, ",\"input\":", scalars_of(FLOAT, 0, animation->key_count, animation->times));
    times->bounded_axes = 1;
    times->bounds = (Box){vec3_all(animation->times[0]), vec3_all(animation->times[animation->key_count - 1])};
    add_accessor(glb, ",\"output\":",
                 scalars_of(FLOAT, 0, animation->key_count * (animation->pose_count - 1), animation->weights));
    PRINT(glb, "}]}]");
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
              accessor->component_type == UNSIGNED_SHORT ? ",\"normalized\":true" : "");
        if (accessor->bounded_axes) {
            print_vector(glb, "min", accessor->bounds.low, accessor->bounded_axes);
            print_vector(glb, "max", accessor->bounds.high, accessor->bounded_axes);
        }
        PRINT(glb, "}");
    }
    PRINT(glb, "]");
}

// Returns the size of the binary chunk.
static size_t print_buffer_views(Glb *glb)
{
    size_t offset = 0;
    for (size_t i = 0; i < glb->accessor_count; i++) {
        const Accessor *accessor = &glb->accessors[i];
        PRINT(glb, "%s{\"buffer\":0,\"byteOffset\":%zu,\"byteLength\":%zu", i ? "," : ",\"bufferViews\":[", offset,
              accessor->count * accessor->item_size);
        if (accessor->target)
            PRINT(glb, ",\"target\":%d", accessor->target);
        PRINT(glb, "}");
        offset += accessor->count * accessor->item_size;
    }
    PRINT(glb, "],\"buffers\":[{\"byteLength\":%zu}]", offset);
    return offset;
}

// glTF is in metres, with +y up and the front facing +z.
static void print_transform(Glb *glb, Vec3 origin)
{
    AssetSpace space = glb->space;
    bool turns = vec3_length(space.up) > 0;
    double scale = space.metres_per_unit > 0 ? space.metres_per_unit : 1;
    if (!turns && scale == 1) {
        if (vec3_length(origin) > 0)
            print_vector(glb, "translation", origin, 3);
        return;
    }
    Vec3 y = turns ? space.up : vec3(0, 1, 0), z = turns ? space.front : vec3(0, 0, 1), x = vec3_cross(y, z);
    PRINT(glb, ",\"matrix\":[");
    for (int column = 0; column < 4; column++) {
        Vec3 from = column < 3 ? vec3(column == 0, column == 1, column == 2) : origin;
        Vec3 to = vec3_scale(vec3(vec3_dot(x, from), vec3_dot(y, from), vec3_dot(z, from)), scale);
        PRINT(glb, "%.17g,%.17g,%.17g,%s", to.x + 0, to.y + 0, to.z + 0, column < 3 ? "0," : "1]");
    }
}

static void print_nodes(Glb *glb)
{
    const Mesh *mesh = glb->animation->poses;
    PRINT(glb, ",\"nodes\":[{\"name\":\"isoforge\"%s", mesh->triangle_count && !glb->part_count ? ",\"mesh\":0" : "");
    print_transform(glb, mesh->origin);
    for (size_t i = 0; i < glb->part_count; i++)
        PRINT(glb, "%s%zu%s", i ? "," : ",\"children\":[", i + 1, i + 1 == glb->part_count ? "]" : "");
    PRINT(glb, "}");
    for (size_t i = 0; i < glb->part_count; i++) {
        PRINT(glb, ",");
        print_named(glb, &mesh->parts[i]);
        PRINT(glb, ",\"mesh\":%zu}", i);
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
        (glb->part_count ? print_parts : print_mesh)(glb);
        if (glb->animation->key_count)
            print_animation(glb);
        print_accessors(glb);
        binary_size = print_buffer_views(glb);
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
    for (size_t i = 0; ok && i < glb->accessor_count; i++) {
        const Accessor *accessor = &glb->accessors[i];
        ok = records_append((Records){accessor->count, accessor->item_size, accessor->write, accessor}, out, err);
    }
    return ok;
}

static bool write_file(const MeshAnimation *animation, AssetSpace space, Buffer *out, Error *err)
{
    Glb glb = {animation, space, animation->pose_count == 1 ? animation->poses->part_count : 0, .err = err, .ok = true};
    // Positions and normals of each pose; UVs, colours, indices, times and weights; and five for each part.
    glb.accessors = mem_alloc(2 * animation->pose_count + 5 + 5 * glb.part_count, sizeof(Accessor), err);
    if (!glb.accessors)
        return false;
    size_t binary_size = print_document(&glb);
    bool ok = glb.ok && write_chunks(&glb, binary_size, out, err);
    buffer_free(&glb.json);
    mem_free(glb.accessors);
    return ok;
}

static bool glb_write_animation(const Encoding *encoding, Buffer *out, Error *err)
{
    return write_file(encoding->sequence.animation, (AssetSpace){0}, out, err);
}

static bool glb_write(const Encoding *encoding, const Frame *frame, Buffer *out, Error *err)
{
    (void)encoding;
    return write_file(&(MeshAnimation){.pose_count = 1, .poses = &frame->mesh}, frame->space, out, err);
}

const Format glb_format = {
    .name = "glb",
    .media_type = "model/gltf-binary",
    .help = "Binary glTF 2.0 mesh, for game engines and the web.",
    .part = FRAME_MESH,
    .write = glb_write,
    .write_animation = glb_write_animation,
    .expansion = 1.1,
};
