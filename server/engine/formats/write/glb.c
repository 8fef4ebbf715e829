// Binary glTF 2.0: one mesh, with morph targets and their animation if there are several poses; or a node for each
// part.
#include "formats/write/glb.h"

#include "base/version.h"
#include "formats/srgb.h"
#include "formats/write/glb_accessor.h"
#include "formats/write/meshopt.h"
#include "geometry/mesher/lattice.h"

#define MESHOPT "\"EXT_meshopt_compression\""
#define SPECULAR "\"KHR_materials_specular\""

// Compression rounds positions to at least this many steps along the mesh's longest side, and how a morph target's
// normals differ to about what octahedral normals resolve.
#define POSITION_STEPS 0x1p16
#define NORMAL_STEP 0x1p-8

// The mesher puts vertices this many cells apart along their edges, so a window's are kept exactly.
#define LATTICE_STEP (1.0 / CROSSING_STEPS)

typedef struct Glb {
    const MeshAnimation *animation; // A still mesh is one pose with no keys.
    GlbSettings settings;           // Its step is 0 unless it compresses.
    size_t part_count;              // Those that get nodes of their own.
    Accessor *accessors;
    size_t accessor_count;
    Buffer json, compressed;
    Error *err;
    bool ok; // Once it is false, printing does nothing.
} Glb;

#define PRINT(glb, ...) ((glb)->ok = (glb)->ok && buffer_print(&(glb)->json, (glb)->err, __VA_ARGS__))

// Prints the accessor's number after `key`.
static void add_accessor(Glb *glb, const char *key, Accessor accessor)
{
    PRINT(glb, "%s%zu", key, glb->accessor_count);
    glb->ok = glb->ok && mem_reserve(&glb->accessors, glb->accessor_count + 1, glb->err);
    if (glb->ok)
        glb->accessors[glb->accessor_count++] = accessor;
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
    add_accessor(glb, "\"POSITION\":", positions);
    if (pose->normals)
        add_accessor(glb, ",\"NORMAL\":", normals_of(glb, pose, base));
}

static bool has_weights(const Mesh *mesh)
{
    return mesh_attribute(mesh, &attribute_weights[0]) != NULL;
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
    // Ground is matt. Even at full roughness, the default sheen would turn its dark greens grey.
    bool matt = has_weights(glb->animation->poses);
    PRINT(glb, "\"metallicFactor\":0,\"roughnessFactor\":%s",
          matt ? "1},\"extensions\":{" SPECULAR ":{\"specularFactor\":0}}" : "0.7}");
}

// Weights go in pairs as sets of UVs, which engines import, where they drop attributes that glTF does not define.
static void print_weights(Glb *glb, const Mesh *mesh)
{
    _Static_assert(MATERIAL_COUNT % 2 == 0, "the last set of UVs needs a second weight");
    assert(!mesh_uvs(mesh));
    for (int first = 0; first < MATERIAL_COUNT; first += 2) {
        PRINT(glb, ",\"TEXCOORD_%d", first / 2);
        add_accessor(glb, "\":", accessor_of_weights(mesh, first));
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

// The mesh's indices count from `first_vertex`.
static void print_primitive(Glb *glb, const Mesh *mesh, size_t material, uint32_t first_vertex)
{
    PRINT(glb, "\"primitives\":[{\"material\":%zu,\"attributes\":{", material);
    print_pose(glb, mesh, NULL);
    if (mesh_uvs(mesh))
        add_accessor(glb, ",\"TEXCOORD_0\":", accessor_of_uvs(mesh_uvs(mesh), mesh->vertex_count));
    const Color *colors = mesh_colors(mesh) ? mesh_colors(mesh) : mesh_attribute(mesh, &attribute_material_color);
    if (colors)
        add_accessor(glb, ",\"COLOR_0\":", accessor_of_colors(colors, mesh->vertex_count));
    if (has_weights(mesh))
        print_weights(glb, mesh);
    bool shorten = glb->settings.short_indices || glb->settings.compress;
    add_accessor(glb, "},\"indices\":", accessor_of_indices(mesh, first_vertex, shorten));
    if (has_weights(mesh))
        print_weight_names(glb);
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
    Accessor times = accessor_of_floats(animation->times, animation->key_count);
    times.bounded_axes = 1;
    times.bounds = (Box){vec3_all(animation->times[0]), vec3_all(animation->times[animation->key_count - 1])};
    add_accessor(glb, ",\"input\":", times);
    add_accessor(glb, ",\"output\":",
                 accessor_of_floats(animation->weights, animation->key_count * (animation->pose_count - 1)));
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
    PRINT(glb, "],\"buffers\":[{\"byteLength\":%zu}", binary_size);
    if (compress)
        PRINT(glb, ",{\"byteLength\":%zu,\"extensions\":{" MESHOPT ":{\"fallback\":true}}}", offset);
    PRINT(glb, "]");
    return binary_size;
}

// Compressed normals are bytes, which need an extension of their own.
static void print_extensions(Glb *glb)
{
    const Mesh *mesh = glb->animation->poses;
    const char *required = !glb->settings.compress ? ""
                           : mesh->normals         ? MESHOPT ",\"KHR_mesh_quantization\""
                                                   : MESHOPT;
    const char *optional = has_weights(mesh) ? SPECULAR : "";
    if (*required || *optional)
        PRINT(glb, ",\"extensionsUsed\":[%s%s%s]", required, *required && *optional ? "," : "", optional);
    if (*required)
        PRINT(glb, ",\"extensionsRequired\":[%s]", required);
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
        print_extensions(glb);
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
        return ok && buffer_append(out, glb->compressed.data, glb->compressed.size, err);
    for (size_t i = 0; ok && i < glb->accessor_count; i++) {
        Records records = accessor_records(&glb->accessors[i]);
        ok = records_append(records, out, err) && pad(out, records.count * records.size, err);
    }
    return ok;
}

static bool write_in_order(const MeshAnimation *animation, GlbSettings settings, Buffer *out, Error *err)
{
    size_t part_count = animation->pose_count == 1 ? animation->poses->part_count : 0;
    Glb glb = {animation, settings, part_count, .err = err, .ok = true};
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
    for (size_t i = 0; i < animation->pose_count; i++) {
        Box box = positions_bounds(animation->poses[i].positions, animation->poses[i].vertex_count);
        shortest = MIN(shortest, vec3_largest(box_size(box)));
        farthest = MAX(farthest, MAX(vec3_largest(box.high), vec3_largest(vec3_scale(box.low, -1))));
    }
    double step = MAX(wanted ? wanted : shortest / POSITION_STEPS, farthest * 0x1p-20);
    return step >= 0x1p-100 && step <= 0x1p100 ? ldexp(1, ilogb(step)) : 0;
}

static bool write_file(const MeshAnimation *animation, GlbSettings settings, Buffer *out, Error *err)
{
    if (!settings.compress || !animation->poses->triangle_count) {
        settings.position_step = 0;
        return write_in_order(animation, settings, out, err);
    }
    Mesh *poses = mem_alloc_zeroed(animation->pose_count, sizeof *poses, err);
    if (!poses)
        return false;
    MeshAnimation ordered = *animation;
    ordered.poses = poses;
    bool ok = compressible_poses(animation->poses, animation->pose_count, poses, err);
    if (ok) {
        settings.position_step = choose_step(&ordered, settings.position_step);
        ok = write_in_order(&ordered, settings, out, err);
    }
    for (size_t i = 0; i < animation->pose_count; i++)
        mesh_free(&poses[i]);
    mem_free(poses);
    return ok;
}

bool glb_encode(const Mesh *mesh, GlbSettings settings, Buffer *out, Error *err)
{
    return write_file(&(MeshAnimation){.pose_count = 1, .poses = mesh}, settings, out, err);
}

static bool glb_write_animation(const Encoding *encoding, Buffer *out, Error *err)
{
    const GlbOptions *options = encoding->options;
    GlbSettings settings = {options->compress, .space = encoding->sequence.space};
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
