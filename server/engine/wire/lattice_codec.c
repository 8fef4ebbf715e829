// docs/lattice.md has the layout.
#include "wire/lattice_codec.h"

#include "geometry/mesher/lattice.h"
#include "wire/channels.h"
#include "wire/lattice_normals.h"
#include "wire/lattice_signs.h"

enum { MOST_PATCH_TRIANGLES = 6 * CHUNK_CELLS * CHUNK_CELLS * 48 };

typedef struct Preamble {
    uint8_t samples[3], caps;
    uint32_t seams, patch_vertex_count, patch_triangle_count;
} Preamble;

static size_t crossing_count(const Lattice *lattice)
{
    const Layer *last = &lattice->layers[lattice->shape.samples[2] - 1];
    return last->first_vertex + layer_vertex_count(last);
}

// Steps are all but random, and travel as they are.
static bool code_steps(Coder *coder, const Lattice *lattice)
{
    size_t count = crossing_count(lattice);
    uint8_t *written = coder->out ? buffer_extend(coder->out, count, coder->err) : NULL;
    if (coder->out ? !written : count > coder->rest.size)
        return !coder->out && coder_corrupt(coder, "it ends early");
    for (const Layer *layer = lattice->layers; layer < lattice->layers + lattice->shape.samples[2]; layer++) {
        uint32_t *crossings = layer->crossings;
        for (size_t i = 0, first = layer->first_vertex, end = layer_vertex_count(layer); i < end; i++) {
            if (written)
                written[first + i] = (uint8_t)(crossings[i] >> CROSSING_STEP_SHIFT);
            else
                crossings[i] |= (uint32_t)coder->rest.data[first + i] << CROSSING_STEP_SHIFT;
        }
    }
    if (!written)
        coder->rest = (Bytes){coder->rest.data + count, coder->rest.size - count};
    return true;
}

// All x, then all y, then all z, each less the one before.
static bool code_patch_vertices(Coder *coder, const Patch *patch)
{
    int32_t *residual = coder_begin(coder, 3 * (size_t)patch->vertex_count);
    if (!residual)
        return false;
    for (int axis = 0; axis < 3; axis++) {
        uint16_t last = 0;
        for (size_t i = 0; i < patch->vertex_count; i++) {
            PatchVertex *vertex = &patch->vertices[i];
            last = (uint16_t)coder_number(coder->out, residual++, last, vertex->position[axis]);
            if (!coder->out)
                vertex->position[axis] = last;
        }
    }
    return coder_end(coder);
}

// All first corners, then all second, then all third. In a fan each triangle has the first corner of the one before,
// and goes on from its third.
static bool code_patch_triangles(Coder *coder, const Patch *patch, size_t vertex_count)
{
    size_t count = patch->triangle_count;
    int32_t *residuals = coder_begin(coder, 3 * count), last[3] = {0};
    if (!residuals)
        return false;
    for (size_t i = 0; i < count; i++) {
        for (size_t corner = 0; corner < 3; corner++) {
            uint32_t *index = &patch->indices[3 * i + corner];
            int32_t predicted = last[corner == 0 ? 0 : 3 - corner];
            last[corner] = coder_number(coder->out, &residuals[corner * count + i], predicted, (int32_t)*index);
            if ((size_t)last[corner] >= vertex_count)
                return coder_corrupt(coder, "its patch names a vertex that is not there");
            if (!coder->out)
                *index = (uint32_t)last[corner];
        }
    }
    return coder_end(coder);
}

static bool code_crossings(Coder *coder, const Lattice *lattice)
{
    const Patch *patch = &lattice->patch;
    return code_steps(coder, lattice) && code_patch_vertices(coder, patch) &&
           code_patch_triangles(coder, patch, crossing_count(lattice) + patch->vertex_count);
}

// All first bytes, then all second, and so on, each less the one before. `layout` is NULL to pass over a channel.
static bool code_channel(Coder *coder, const AttributeLayout *layout, const Mesh *mesh)
{
    size_t count = mesh->vertex_count, stride = layout ? attribute_stride(layout) : 0;
    uint8_t *values = layout ? mesh_attribute(mesh, layout) : NULL;
    int32_t *residual = coder_begin(coder, CHANNEL_BYTES * count);
    if (!residual)
        return false;
    bool writing = coder->out;
    for (size_t part = 0; part < stride; part++) {
        uint8_t last = 0;
        for (size_t at = part; at < stride * count; at += stride) {
            last = (uint8_t)coder_number(writing, residual++, last, writing ? values[at] : 0);
            if (!writing)
                values[at] = last;
        }
    }
    if (writing)
        memset(residual, 0, (CHANNEL_BYTES - stride) * count * sizeof *residual);
    return coder_end(coder);
}

bool lattice_encode_channel(const Mesh *mesh, const AttributeLayout *layout, Buffer *out, Error *err)
{
    Coder coder = {.out = out, .err = err};
    bool written = code_channel(&coder, layout, mesh);
    mem_free(coder.residuals);
    return written;
}

bool lattice_encode(const Chunk *chunk, Buffer *out, Error *err)
{
    Lattice *lattice = chunk->lattice;
    const Mesh *mesh = &chunk->mesh;
    const LatticeShape *shape = &lattice->shape;
    Preamble preamble = {{(uint8_t)shape->samples[0], (uint8_t)shape->samples[1], (uint8_t)shape->samples[2]},
                         (uint8_t)shape->caps,
                         shape->seams,
                         lattice->patch.vertex_count,
                         lattice->patch.triangle_count};
    Coder coder = {.out = out, .err = err};
    bool written = buffer_append(out, &preamble, sizeof preamble, err) && code_signs(&coder, lattice) &&
                   code_crossings(&coder, lattice) && SIMD(code_normals)(&coder, mesh);
    mem_free(coder.residuals);
    EACH_BIT (channel, channels_of(mesh))
        written = written && lattice_encode_channel(mesh, channel_layout((int)channel), out, err);
    return written;
}

static bool check_preamble(const Preamble *preamble, const WireHeader *header, const Coder *coder)
{
    for (int axis = 0; axis < 3; axis++) {
        int samples = preamble->samples[axis];
        if (samples < 2 || samples > CHUNK_MOST_SAMPLES || (preamble->seams && samples != CHUNK_CELLS + 1))
            return coder_corrupt(coder, "its size is not a chunk's");
    }
    if (header->level >= CHUNK_MOST_LEVELS || header->has_colors)
        return coder_corrupt(coder, "its header is not a chunk's");
    uint32_t most = preamble->seams ? MOST_PATCH_TRIANGLES : 0;
    if (preamble->patch_triangle_count > MIN(most, header->triangle_count) ||
        preamble->patch_vertex_count > 3 * preamble->patch_triangle_count)
        return coder_corrupt(coder, "its patch is too large");
    return true;
}

static Lattice *read_preamble(Coder *coder, const WireHeader *header)
{
    Preamble preamble;
    if (coder->rest.size < sizeof preamble) {
        coder_corrupt(coder, "it ends early");
        return NULL;
    }
    if (!check_preamble(memcpy(&preamble, coder->rest.data, sizeof preamble), header, coder))
        return NULL;
    coder->rest = (Bytes){coder->rest.data + sizeof preamble, coder->rest.size - sizeof preamble};
    LatticeShape shape = {
        {preamble.samples[0], preamble.samples[1], preamble.samples[2]}, preamble.caps, preamble.seams};
    Lattice *lattice = lattice_create(shape, 1, coder->err);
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
        scanned = WIDEST(lattice_scan)(lattice, z, lattice->layers[z].signs, next, &lists, lattice->arenas, err);
        // Joining takes normals, though the real ones are read only after it.
        if (scanned && lattice->layers[z].normals)
            memset(lattice->layers[z].normals, 0, layer_vertex_count(&lattice->layers[z]) * sizeof(uint32_t));
    }
    scan_lists_free(&lists);
    size_t vertex_count, triangle_count;
    lattice_number(lattice, &vertex_count, &triangle_count);
    return scanned;
}

static bool read_vertices(Coder *coder, const WireHeader *header, Mesh *mesh)
{
    if (mesh->vertex_count != header->vertex_count || mesh->triangle_count != header->triangle_count)
        return coder_corrupt(coder, "it does not give the header's counts");
    if (!SIMD(code_normals)(coder, mesh))
        return false;
    EACH_BIT (channel, header->channels) {
        const AttributeLayout *layout = channel_layout((int)channel);
        if ((layout && !mesh_add_attribute(mesh, layout, coder->err)) || !code_channel(coder, layout, mesh))
            return false;
    }
    return coder->rest.size == 0 || coder_corrupt(coder, "more bytes follow it");
}

bool lattice_decode(const WireHeader *header, Bytes payload, Mesh *out, Error *err)
{
    *out = (Mesh){0};
    Coder coder = {.rest = payload, .err = err};
    Lattice *lattice = read_preamble(&coder, header);
    bool decoded = lattice && make_room(lattice, err) && code_signs(&coder, lattice) && scan_layers(lattice, err) &&
                   code_crossings(&coder, lattice) && chunk_join(lattice, header->level, out, err) &&
                   read_vertices(&coder, header, out);
    lattice_destroy(lattice);
    mem_free(coder.residuals);
    if (!decoded)
        mesh_free(out);
    return decoded;
}
