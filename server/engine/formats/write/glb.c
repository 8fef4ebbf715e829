// Binary glTF 2.0: the file and its buffers, plain or compressed. glb_scene.c and glb_materials.c say what is in them.
#include "formats/write/glb.h"

#include "base/version.h"
#include "formats/write/glb_document.h"
#include "formats/write/meshopt.h"
#include "geometry/mesher/lattice.h"

#define MESHOPT "\"EXT_meshopt_compression\""

// Compression rounds positions to at least this many steps along the mesh's longest side.
#define POSITION_STEPS 0x1p16

// Meshes that take turns only approximate a moving surface, so fewer steps lose nothing.
#define KEY_MESH_STEPS 0x1p12

// The mesher puts vertices this many cells apart along their edges, so a window's are kept exactly.
#define LATTICE_STEP (1.0 / CROSSING_STEPS)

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

// Returns the size of the binary chunk. glTF allows no empty array, so an empty mesh is a bare node.
static size_t print_document(Glb *glb)
{
    const Mesh *mesh = glb->animation->poses;
    PRINT(glb, "{\"asset\":{\"version\":\"2.0\",\"generator\":\"isoforge " ISOFORGE_VERSION "\"},"
               "\"scene\":0,\"scenes\":[{\"nodes\":[0]}]");
    glb_print_nodes(glb);
    size_t binary_size = 0;
    if (mesh->triangle_count) {
        glb_print_meshes(glb);
        if (glb->animation->key_count)
            glb_print_animation(glb);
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
    if (!animation->poses->triangle_count || !(settings.compress || glb_objects_overlap(animation)))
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
    .holds_attributes = true,
    .options = PARAM_TABLE(GlbOptions, option_rows),
    .write = glb_write,
    .write_animation = glb_write_animation,
    .expansion = 1.2,
    .further_expansion = glb_further_expansion,
};
