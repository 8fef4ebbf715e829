// docs/stream.md has the layout. Steps are all but random and travel as they are; the other parts are each a zstd
// frame, so that each gets statistics of its own.
#include "wire/lattice_codec.h"

#include <stdlib.h>
#include <zstd.h>

#include "geometry/mesher/lattice.h"
#include "geometry/octahedral.h"

// Normals keep this many steps from the middle of the octahedron to its rim, which leaves them within 1.8°.
enum { NORMAL_STEPS = 72 };

enum { MOST_SAMPLES = CHUNK_CELLS + 3, MOST_PATCH_TRIANGLES = 6 * CHUNK_CELLS * CHUNK_CELLS * 48 };

// Each patch vertex has three 16-bit coordinates, and each index takes 24 bits.
enum { COORDINATE_BYTES = 2, INDEX_BYTES = 3 };

typedef struct Preamble {
    uint8_t samples[3], caps;
    uint32_t seams, patch_vertex_count, patch_triangle_count;
} Preamble;

// The parts of a payload, uncompressed. Encoding and decoding walk them with the same functions.
typedef struct Parts {
    bool decoding;
    Lattice *lattice;
    uint8_t *bytes;      // The part in hand.
    uint8_t previous[2]; // The last normal.
    Error *err;
} Parts;

static size_t sign_row_bytes(const LatticeShape *shape)
{
    return ((size_t)shape->samples[0] + 7) / 8;
}

static size_t signs_size(const Lattice *lattice)
{
    const LatticeShape *shape = &lattice->shape;
    return sign_row_bytes(shape) * (size_t)shape->samples[1] * (size_t)shape->samples[2];
}

static size_t crossing_count(const Lattice *lattice)
{
    const Layer *last = &lattice->layers[lattice->shape.samples[2] - 1];
    return last->first_vertex + layer_vertex_count(last);
}

static size_t normals_size(const Lattice *lattice)
{
    return 2 * (crossing_count(lattice) + lattice->patch.vertex_count);
}

static size_t patch_size(const Lattice *lattice)
{
    return 3 * ((size_t)lattice->patch.vertex_count * COORDINATE_BYTES +
                (size_t)lattice->patch.triangle_count * INDEX_BYTES);
}

// Each row is XORed with the one below, which leaves a bit only where the surface crosses between them.
static void walk_signs(Parts *parts)
{
    const LatticeShape *shape = &parts->lattice->shape;
    int width = shape->samples[0];
    size_t size = sign_row_bytes(shape);
    uint8_t *bytes = parts->bytes;
    for (int z = 0; z < shape->samples[2]; z++) {
        uint8_t *signs = parts->lattice->layers[z].signs;
        uint64_t below = 0, mask = ((uint64_t)1 << width) - 1;
        for (int y = 0; y < shape->samples[1]; y++, bytes += size, signs += signs_row_bytes(shape)) {
            uint64_t word;
            memcpy(&word, parts->decoding ? bytes : signs, sizeof word);
            uint64_t other = (word ^ below) & mask;
            below = parts->decoding ? other : word;
            if (parts->decoding)
                other |= other >> (width - 1) << width;
            memcpy(parts->decoding ? signs : bytes, &other, sizeof other);
        }
    }
}

// Each part of a normal is sent as its change from the normal before.
static void walk_normal(Parts *parts, uint32_t *normal, uint8_t *bytes)
{
    uint32_t decoded = 0;
    for (int i = 0; i < 2; i++) {
        if (parts->decoding) {
            parts->previous[i] += bytes[i];
            int steps = CLAMP((int8_t)parts->previous[i], -NORMAL_STEPS, NORMAL_STEPS);
            decoded |= (uint32_t)(uint16_t)(steps * OCTAHEDRAL_ONE / NORMAL_STEPS) << 16 * i;
        } else {
            uint8_t steps = (uint8_t)(((int16_t)(*normal >> 16 * i) * NORMAL_STEPS + (1 << 14)) >> 15);
            bytes[i] = steps - parts->previous[i];
            parts->previous[i] = steps;
        }
    }
    if (parts->decoding)
        *normal = decoded;
}

static void walk_normals(Parts *parts)
{
    const Lattice *lattice = parts->lattice;
    uint8_t *bytes = parts->bytes;
    for (const Layer *layer = lattice->layers; layer < lattice->layers + lattice->shape.samples[2]; layer++) {
        for (uint32_t i = 0; i < layer_vertex_count(layer); i++, bytes += 2)
            walk_normal(parts, &layer->normals[i], bytes);
    }
    for (uint32_t i = 0; i < lattice->patch.vertex_count; i++, bytes += 2)
        walk_normal(parts, &lattice->patch.vertices[i].normal, bytes);
}

// One number of a list, as its change from `before`, with its bytes `stride` apart so that the high ones form runs.
static uint32_t walk_number(const Parts *parts, uint8_t *bytes, size_t stride, int size, uint32_t before,
                            uint32_t number)
{
    uint32_t change = parts->decoding ? 0 : number - before;
    for (int i = 0; i < size; i++) {
        if (parts->decoding)
            change |= (uint32_t)bytes[i * stride] << 8 * i;
        else
            bytes[i * stride] = (uint8_t)(change >> 8 * i);
    }
    return (before + change) & ((1u << 8 * size) - 1);
}

static void walk_patch(Parts *parts)
{
    const Patch *patch = &parts->lattice->patch;
    size_t vertex_count = patch->vertex_count, index_count = 3 * (size_t)patch->triangle_count;
    uint8_t *bytes = parts->bytes;
    for (int axis = 0; axis < 3; axis++, bytes += COORDINATE_BYTES * vertex_count) {
        uint32_t last = 0;
        for (size_t i = 0; i < vertex_count; i++) {
            last =
                walk_number(parts, bytes + i, vertex_count, COORDINATE_BYTES, last, patch->vertices[i].position[axis]);
            if (parts->decoding)
                patch->vertices[i].position[axis] = (uint16_t)last;
        }
    }
    for (size_t i = 0; i < index_count; i++) {
        uint32_t index =
            walk_number(parts, bytes + i, index_count, INDEX_BYTES, i ? patch->indices[i - 1] : 0, patch->indices[i]);
        if (parts->decoding)
            patch->indices[i] = index;
    }
}

// A walk may touch a word past the end.
static bool take_room(Parts *parts, size_t size)
{
    mem_free(parts->bytes);
    return (parts->bytes = mem_alloc_zeroed(size + sizeof(uint64_t), 1, parts->err));
}

static bool write_part(Parts *parts, size_t size, void (*walk)(Parts *), Buffer *out)
{
    if (size == 0)
        return true;
    uint8_t *room = take_room(parts, size) ? buffer_room(out, ZSTD_compressBound(size), parts->err) : NULL;
    if (!room)
        return false;
    walk(parts);
    size_t written = ZSTD_compress(room, ZSTD_compressBound(size), parts->bytes, size, 1);
    if (ZSTD_isError(written))
        return error_set(parts->err, ERROR_NO_MEMORY, "zstd could not pack a chunk: %s", ZSTD_getErrorName(written));
    out->size += written;
    return true;
}

static bool write_steps(const Lattice *lattice, Buffer *out, Error *err)
{
    uint8_t *steps = buffer_extend(out, crossing_count(lattice), err);
    for (const Layer *layer = lattice->layers; steps && layer < lattice->layers + lattice->shape.samples[2]; layer++) {
        for (uint32_t i = 0; i < layer_vertex_count(layer); i++)
            steps[layer->first_vertex + i] = (uint8_t)(layer->crossings[i] >> CROSSING_STEP_SHIFT);
    }
    return steps != NULL;
}

bool lattice_encode(const Chunk *chunk, Buffer *out, Error *err)
{
    Lattice *lattice = chunk->lattice;
    const LatticeShape *shape = &lattice->shape;
    Preamble preamble = {{(uint8_t)shape->samples[0], (uint8_t)shape->samples[1], (uint8_t)shape->samples[2]},
                         (uint8_t)shape->caps,
                         shape->seams,
                         lattice->patch.vertex_count,
                         lattice->patch.triangle_count};
    Parts parts = {.lattice = lattice, .err = err};
    bool written = buffer_append(out, &preamble, sizeof preamble, err) &&
                   write_part(&parts, signs_size(lattice), walk_signs, out) && write_steps(lattice, out, err) &&
                   write_part(&parts, normals_size(lattice), walk_normals, out) &&
                   write_part(&parts, patch_size(lattice), walk_patch, out);
    mem_free(parts.bytes);
    return written;
}

static bool corrupt(Error *err, const char *why)
{
    return error_set(err, ERROR_UNREADABLE, "the lattice payload is corrupt: %s", why);
}

static const uint8_t *take(Bytes *rest, size_t size, Error *err)
{
    if (size > rest->size) {
        corrupt(err, "it ends early");
        return NULL;
    }
    *rest = (Bytes){rest->data + size, rest->size - size};
    return rest->data - size;
}

static bool read_part(Parts *parts, size_t size, void (*walk)(Parts *), Bytes *rest)
{
    if (size == 0)
        return true;
    size_t packed = ZSTD_findFrameCompressedSize(rest->data, rest->size);
    if (ZSTD_isError(packed))
        return corrupt(parts->err, "a part is cut short or is not zstd");
    const uint8_t *frame = take(rest, packed, parts->err);
    if (!frame || !take_room(parts, size))
        return false;
    if (ZSTD_decompress(parts->bytes, size, frame, packed) != size)
        return corrupt(parts->err, "a part does not unpack to its size");
    walk(parts);
    return true;
}

static bool check_preamble(const Preamble *preamble, const WireHeader *header, Error *err)
{
    for (int axis = 0; axis < 3; axis++) {
        int samples = preamble->samples[axis];
        if (samples < 2 || samples > MOST_SAMPLES || (preamble->seams && samples != CHUNK_CELLS + 1))
            return corrupt(err, "its size is not a chunk's");
    }
    if (header->level >= CHUNK_MOST_LEVELS || header->has_colors)
        return corrupt(err, "its header is not a chunk's");
    uint32_t most = preamble->seams ? MOST_PATCH_TRIANGLES : 0;
    if (preamble->patch_triangle_count > MIN(most, header->triangle_count) ||
        preamble->patch_vertex_count > 3 * preamble->patch_triangle_count)
        return corrupt(err, "its patch is too large");
    return true;
}

static Lattice *read_preamble(const WireHeader *header, Bytes *rest, Error *err)
{
    Preamble preamble;
    const uint8_t *bytes = take(rest, sizeof preamble, err);
    if (!bytes || !check_preamble(memcpy(&preamble, bytes, sizeof preamble), header, err))
        return NULL;
    LatticeShape shape = {
        {preamble.samples[0], preamble.samples[1], preamble.samples[2]}, preamble.caps, preamble.seams};
    Lattice *lattice = lattice_create(shape, 1, err);
    if (lattice)
        lattice->patch =
            (Patch){.vertex_count = preamble.patch_vertex_count, .triangle_count = preamble.patch_triangle_count};
    return lattice;
}

static bool make_room(Lattice *lattice, Error *err)
{
    Patch *patch = &lattice->patch;
    size_t plane_bytes = signs_plane_bytes(&lattice->shape), planes = (size_t)lattice->shape.samples[2];
    uint8_t *signs = arena_alloc(lattice->arenas, planes, plane_bytes, err);
    if (!signs)
        return false;
    memset(signs, 0, planes * plane_bytes);
    for (size_t z = 0; z < planes; z++)
        lattice->layers[z].signs = signs + z * plane_bytes;
    return (patch->vertices = mem_alloc_zeroed(patch->vertex_count, sizeof(PatchVertex), err)) &&
           (patch->indices = mem_alloc_zeroed(patch->triangle_count, 3 * sizeof(uint32_t), err));
}

static bool scan_layers(Lattice *lattice, Error *err)
{
    ScanLists lists = {0};
    bool scanned = true;
    for (int z = 0, last = lattice->shape.samples[2] - 1; z <= last && scanned; z++) {
        const uint8_t *next = lattice->layers[MIN(z + 1, last)].signs;
        scanned = SIMD(lattice_scan)(lattice, z, lattice->layers[z].signs, next, &lists, lattice->arenas, err);
    }
    scan_lists_free(&lists);
    size_t vertex_count, triangle_count;
    lattice_number(lattice, &vertex_count, &triangle_count);
    return scanned;
}

static bool read_steps(Lattice *lattice, Bytes *rest, Error *err)
{
    const uint8_t *steps = take(rest, crossing_count(lattice), err);
    for (const Layer *layer = lattice->layers; steps && layer < lattice->layers + lattice->shape.samples[2]; layer++) {
        for (uint32_t i = 0; i < layer_vertex_count(layer); i++)
            layer->crossings[i] |= (uint32_t)steps[layer->first_vertex + i] << CROSSING_STEP_SHIFT;
    }
    return steps != NULL;
}

static bool check_patch(const Lattice *lattice, Error *err)
{
    for (size_t i = 0; i < 3 * (size_t)lattice->patch.triangle_count; i++) {
        if (lattice->patch.indices[i] >= crossing_count(lattice) + lattice->patch.vertex_count)
            return corrupt(err, "its patch names a vertex that is not there");
    }
    return true;
}

static bool read_lattice(Lattice *lattice, Bytes rest, Error *err)
{
    Parts parts = {.decoding = true, .lattice = lattice, .err = err};
    bool read = make_room(lattice, err) && read_part(&parts, signs_size(lattice), walk_signs, &rest) &&
                scan_layers(lattice, err) && read_steps(lattice, &rest, err) &&
                read_part(&parts, normals_size(lattice), walk_normals, &rest) &&
                read_part(&parts, patch_size(lattice), walk_patch, &rest) && check_patch(lattice, err);
    mem_free(parts.bytes);
    return read && (rest.size == 0 || corrupt(err, "more bytes follow it"));
}

bool lattice_decode(const WireHeader *header, Bytes payload, Mesh *out, Error *err)
{
    *out = (Mesh){0};
    Lattice *lattice = read_preamble(header, &payload, err);
    bool decoded = lattice && read_lattice(lattice, payload, err) && chunk_join(lattice, header->level, out, err);
    lattice_destroy(lattice);
    if (decoded && (out->vertex_count != header->vertex_count || out->triangle_count != header->triangle_count)) {
        mesh_free(out);
        return corrupt(err, "it does not give the header's counts");
    }
    return decoded;
}
