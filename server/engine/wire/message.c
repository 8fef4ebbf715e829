#include "wire/message.h"

#include <string.h>

#include "geometry/textures.h"
#include "wire/channels.h"
#include "wire/lattice_codec.h"

#define MAGIC "ISOF"
enum { VERSION = 1, FLAG_COLORS = 1, FLAG_TEXTURES = 2, TRIPLE_BYTES = 12 };

// Larger textures travel as one of their mipmaps.
#define MOST_TEXTURE_BYTES (8 * MIB)

// The header as it travels.
typedef struct Layout {
    char magic[4];
    uint8_t version, payload, level, flags;
    uint32_t sequence, channels;
    double time;
    int64_t origin[3];
    uint32_t vertex_count, triangle_count;
} Layout;

_Static_assert(sizeof(Layout) == WIRE_HEADER_BYTES, "the header has no padding");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays travel as they lie in memory");

// The sizes in bytes of the arrays in a plain or vertices payload.
typedef struct Sections {
    size_t positions, normals, indices, colors, channel, total;
} Sections;

static Sections sections_of(const WireHeader *header)
{
    bool plain = header->payload == PAYLOAD_PLAIN;
    Sections sizes = {
        .positions = (size_t)header->vertex_count * TRIPLE_BYTES,
        .normals = (size_t)header->vertex_count * TRIPLE_BYTES,
        .indices = plain ? (size_t)header->triangle_count * TRIPLE_BYTES : 0,
        .colors = plain && header->has_colors ? header->vertex_count * sizeof(Color) : 0,
        .channel = plain ? (size_t)header->vertex_count * CHANNEL_BYTES : 0,
    };
    sizes.total = sizes.positions + sizes.normals + sizes.indices + sizes.colors +
                  sizes.channel * (size_t)__builtin_popcount(header->channels);
    return sizes;
}

static bool write_header(const WireHeader *header, Buffer *out, Error *err)
{
    Layout layout = {
        .magic = MAGIC,
        .version = VERSION,
        .payload = (uint8_t)header->payload,
        .level = (uint8_t)header->level,
        .flags = (header->has_colors ? FLAG_COLORS : 0) | (header->has_textures ? FLAG_TEXTURES : 0),
        .channels = header->channels,
        .origin = {header->origin[0], header->origin[1], header->origin[2]},
        .vertex_count = header->vertex_count,
        .triangle_count = header->triangle_count,
    };
    return buffer_append(out, &layout, sizeof layout, err);
}

static WireHeader header_for(const Mesh *mesh, Payload payload)
{
    return (WireHeader){
        .payload = payload,
        .has_colors = payload == PAYLOAD_PLAIN && mesh_drawn_colors(mesh),
        .has_textures = payload == PAYLOAD_PLAIN && mesh->textures,
        .channels = payload == PAYLOAD_VERTICES ? 0 : channels_of(mesh),
        .origin = {(int64_t)mesh->origin.x, (int64_t)mesh->origin.y, (int64_t)mesh->origin.z},
        .vertex_count = mesh->vertex_count,
        .triangle_count = mesh->triangle_count,
    };
}

static bool write_channel(const Mesh *mesh, const AttributeLayout *layout, Buffer *out, Error *err)
{
    size_t stride = attribute_stride(layout), count = mesh->vertex_count;
    const uint8_t *values = mesh_attribute(mesh, layout);
    if (stride == CHANNEL_BYTES)
        return buffer_append(out, values, CHANNEL_BYTES * count, err);
    assert(stride == 1);
    uint8_t *padded = buffer_extend(out, CHANNEL_BYTES * count, err);
    for (size_t i = 0; padded && i < count; i++)
        memcpy(padded + CHANNEL_BYTES * i, &(uint32_t){values[i]}, CHANNEL_BYTES);
    return padded != NULL;
}

static bool write_textures(const Mesh *mesh, Buffer *out, Error *err)
{
    TextureArray sent = *mesh->textures;
    while (texture_array_pixel_count(&sent) * sizeof(Color) > MOST_TEXTURE_BYTES)
        sent = texture_array_level(&sent, 1);
    return buffer_append(out, mesh_attribute(mesh, &attribute_texel), (size_t)mesh->vertex_count * TRIPLE_BYTES, err) &&
           buffer_append(out, (uint32_t[]){sent.side, sent.layer_count}, sizeof(uint32_t[2]), err) &&
           buffer_append(out, sent.pixels, texture_array_pixel_count(&sent) * sizeof(Color), err);
}

static bool write_arrays(const WireHeader *header, const Mesh *mesh, Buffer *out, Error *err)
{
    Sections sizes = sections_of(header);
    bool written = buffer_room(out, WIRE_HEADER_BYTES + sizes.total, err) && write_header(header, out, err) &&
                   buffer_append(out, mesh->positions, sizes.positions, err) &&
                   buffer_append(out, mesh->normals, sizes.normals, err) &&
                   buffer_append(out, mesh->indices, sizes.indices, err) &&
                   buffer_append(out, mesh_drawn_colors(mesh), sizes.colors, err);
    EACH_BIT (channel, header->channels)
        written = written && write_channel(mesh, channel_layout((int)channel), out, err);
    return written && (!header->has_textures || write_textures(mesh, out, err));
}

bool wire_write_mesh(const Mesh *mesh, Payload payload, Buffer *out, Error *err)
{
    if (!(vec3_length(mesh->origin) < 0x1p63))
        return error_set(err, ERROR_TOO_LARGE, "the mesh lies more than 2^63 from zero, which a stream cannot express");
    WireHeader header = header_for(mesh, payload);
    return write_arrays(&header, mesh, out, err);
}

bool wire_write_chunk(const ChunkKey *key, const Chunk *chunk, Payload payload, Buffer *out, Error *err)
{
    WireHeader header = header_for(&chunk->mesh, payload);
    header.level = key->level;
    memcpy(header.origin, key->origin, sizeof header.origin);
    if (payload == PAYLOAD_LATTICE)
        return write_header(&header, out, err) && lattice_encode(chunk, out, err);
    return write_arrays(&header, &chunk->mesh, out, err);
}

bool wire_add_channels(const Mesh *mesh, Buffer *message, Error *err)
{
    Layout layout;
    memcpy(&layout, message->data, sizeof layout);
    bool written = true;
    EACH_BIT (channel, channels_of(mesh)) {
        assert(layout.vertex_count == mesh->vertex_count && layout.channels >> channel == 0);
        layout.channels |= 1u << channel;
        written = written && (layout.payload == PAYLOAD_LATTICE ? lattice_encode_channel : write_channel)(
                                 mesh, channel_layout((int)channel), message, err);
    }
    memcpy(message->data, &layout, sizeof layout);
    return written;
}

bool wire_begin_jpeg(Buffer *out, Error *err)
{
    return write_header(&(WireHeader){.payload = PAYLOAD_JPEG}, out, err);
}

void wire_stamp(uint8_t *message, uint32_t sequence, double time)
{
    memcpy(message + offsetof(Layout, sequence), &sequence, sizeof sequence);
    memcpy(message + offsetof(Layout, time), &time, sizeof time);
}

static bool read_header(Bytes message, WireHeader *out, Error *err)
{
    Layout layout;
    if (message.size < sizeof layout)
        return error_set(err, ERROR_UNREADABLE, "a message of %zu bytes is shorter than its header", message.size);
    memcpy(&layout, message.data, sizeof layout);
    if (memcmp(layout.magic, MAGIC, sizeof layout.magic) != 0)
        return error_set(err, ERROR_UNREADABLE, "the message does not start with " MAGIC);
    if (layout.version != VERSION)
        return error_set(err, ERROR_UNREADABLE, "the message has version %d; only %d is known", layout.version,
                         VERSION);
    if (layout.payload > PAYLOAD_JPEG)
        return error_set(err, ERROR_UNREADABLE, "the message has the unknown payload %d", layout.payload);
    if (layout.level >= CHUNK_MOST_LEVELS)
        return error_set(err, ERROR_UNREADABLE, "the message has level %d; the highest is %d", layout.level,
                         CHUNK_MOST_LEVELS - 1);
    *out = (WireHeader){
        .payload = (Payload)layout.payload,
        .level = layout.level,
        .has_colors = layout.flags & FLAG_COLORS,
        .has_textures = layout.payload == PAYLOAD_PLAIN && layout.flags & FLAG_TEXTURES,
        .channels = layout.channels,
        .sequence = layout.sequence,
        .time = layout.time,
        .origin = {layout.origin[0], layout.origin[1], layout.origin[2]},
        .vertex_count = layout.vertex_count,
        .triangle_count = layout.triangle_count,
    };
    return true;
}

static void *take(Bytes *rest, size_t size, Error *err)
{
    void *copy = mem_copy(rest->data, size, 1, err);
    *rest = (Bytes){rest->data + size, rest->size - size};
    return copy;
}

// It has four bytes for each vertex, whatever its layout.
static bool take_attribute(Bytes *rest, const AttributeLayout *layout, Mesh *mesh, Error *err)
{
    size_t stride = attribute_stride(layout), count = mesh->vertex_count;
    uint8_t *values = mesh_add_attribute(mesh, layout, err);
    if (!values)
        return false;
    if (stride == CHANNEL_BYTES)
        memcpy(values, rest->data, CHANNEL_BYTES * count);
    for (size_t i = 0; stride == 1 && i < count; i++)
        values[i] = rest->data[CHANNEL_BYTES * i];
    *rest = (Bytes){rest->data + CHANNEL_BYTES * count, rest->size - CHANNEL_BYTES * count};
    return true;
}

static bool check_indices(const Mesh *mesh, Error *err)
{
    uint32_t highest = 0;
    for (size_t i = 0; i < 3 * (size_t)mesh->triangle_count; i++)
        highest = MAX(highest, mesh->indices[i]);
    return highest < mesh->vertex_count ||
           error_set(err, ERROR_UNREADABLE, "a triangle uses vertex %u of %u", highest, mesh->vertex_count);
}

static bool texels_are_valid(const Mesh *mesh, const float *texels)
{
    bool valid = true;
    for (const float *texel = texels; texel < texels + 3 * (size_t)mesh->vertex_count; texel += 3)
        valid &=
            isfinite(texel[0]) && isfinite(texel[1]) && texel[2] >= 0 && texel[2] <= (float)mesh->textures->layer_count;
    return valid;
}

static bool read_textures(Bytes rest, Mesh *mesh, Error *err)
{
    size_t texel_bytes = (size_t)mesh->vertex_count * TRIPLE_BYTES;
    uint32_t counts[2] = {0};
    if (rest.size >= texel_bytes + sizeof counts)
        memcpy(counts, rest.data + texel_bytes, sizeof counts);
    size_t side = counts[0], layers = counts[1], start = texel_bytes + sizeof counts;
    if (__builtin_popcountl(side) != 1 || side > TEXTURE_MOST_SIDE || layers < 1 || layers > TEXTURE_MOST_LAYERS ||
        rest.size != start + side * side * layers * sizeof(Color))
        return error_set(err, ERROR_UNREADABLE, "the payload does not hold the textures that its header promises");
    float *texels = mesh_add_attribute(mesh, &attribute_texel, err);
    mesh->textures = texels ? texture_array_alloc((int)side, (int)layers, 0, err) : NULL;
    if (!mesh->textures)
        return false;
    memcpy(texels, rest.data, texel_bytes);
    memcpy(mesh->textures->pixels, rest.data + start, rest.size - start);
    texture_array_make_mipmaps(mesh->textures);
    return texels_are_valid(mesh, texels) || error_set(err, ERROR_UNREADABLE, "a vertex lies in none of the textures");
}

static bool read_arrays(const WireHeader *header, Bytes payload, Mesh *mesh, Error *err)
{
    Sections sizes = sections_of(header);
    if (header->has_textures ? payload.size < sizes.total : payload.size != sizes.total)
        return error_set(err, ERROR_UNREADABLE, "the payload has %zu bytes where its header promises %zu", payload.size,
                         sizes.total);
    Bytes textures = {payload.data + sizes.total, payload.size - sizes.total};
    mesh->vertex_count = header->vertex_count;
    if (!(mesh->positions = take(&payload, sizes.positions, err)) ||
        !(mesh->normals = take(&payload, sizes.normals, err)))
        return false;
    if (header->payload == PAYLOAD_VERTICES)
        return true;
    mesh->triangle_count = header->triangle_count;
    if (!(mesh->indices = take(&payload, sizes.indices, err)) || !check_indices(mesh, err))
        return false;
    bool read = !header->has_colors || take_attribute(&payload, &attribute_color, mesh, err);
    // The known channels come first.
    EACH_BIT (channel, header->channels) {
        const AttributeLayout *layout = channel_layout((int)channel);
        read = read && (!layout || take_attribute(&payload, layout, mesh, err));
    }
    return read && (!header->has_textures || read_textures(textures, mesh, err));
}

static bool read_payload(Bytes payload, WireMessage *out, Error *err)
{
    const WireHeader *header = &out->header;
    if (header->payload == PAYLOAD_JPEG) {
        out->jpeg = payload;
        return true;
    }
    bool read = header->payload == PAYLOAD_LATTICE ? lattice_decode(header, payload, &out->mesh, err)
                                                   : read_arrays(header, payload, &out->mesh, err);
    out->mesh.origin = vec3((double)header->origin[0], (double)header->origin[1], (double)header->origin[2]);
    return read;
}

bool wire_read(Bytes message, WireMessage *out, Error *err)
{
    *out = (WireMessage){0};
    if (read_header(message, &out->header, err) &&
        read_payload((Bytes){message.data + WIRE_HEADER_BYTES, message.size - WIRE_HEADER_BYTES}, out, err))
        return true;
    mesh_free(&out->mesh);
    *out = (WireMessage){0};
    return false;
}
