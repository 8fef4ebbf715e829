// The stream's binary messages; docs/stream.md has the layout. Shared with the viewer. All reentrant.
#pragma once

#include "base/buffer.h"
#include "geometry/mesher/chunk.h"

#define STREAM_PROTOCOL "isoforge.v1" // The websocket subprotocol.

enum { WIRE_HEADER_BYTES = 56 };

typedef enum Payload { PAYLOAD_PLAIN, PAYLOAD_LATTICE, PAYLOAD_VERTICES, PAYLOAD_JPEG } Payload;

typedef struct WireHeader {
    Payload payload;
    int level;
    bool has_colors, has_textures;
    uint32_t channels; // A bit for each one that follows; see channels.h.
    uint32_t sequence;
    double time;
    int64_t origin[3];
    uint32_t vertex_count, triangle_count;
} WireHeader;

// A decoded message. For PAYLOAD_VERTICES the mesh has only positions and normals.
typedef struct WireMessage {
    WireHeader header;
    Mesh mesh;  // Its origin is the header's. The caller frees it.
    Bytes jpeg; // Points into the message.
} WireMessage;

// Checks everything: whatever the bytes, a mesh that comes back has valid indices. On failure *out is empty.
MUST_USE bool wire_read(Bytes message, WireMessage *out, Error *err);

// Each of these appends a whole message, whose sequence number and time are left to wire_stamp().

// `payload` is PAYLOAD_PLAIN or PAYLOAD_VERTICES. The mesh has triangles.
MUST_USE bool wire_write_mesh(const Mesh *mesh, Payload payload, Buffer *out, Error *err);

// `payload` is PAYLOAD_PLAIN or PAYLOAD_LATTICE. The chunk has triangles.
MUST_USE bool wire_write_chunk(const ChunkKey *key, const Chunk *chunk, Payload payload, Buffer *out, Error *err);

// Adds the channels of `mesh` to the one message in the buffer, which has the same vertices and only lower channels.
MUST_USE bool wire_add_channels(const Mesh *mesh, Buffer *message, Error *err);

// Only the header: the caller appends the JPEG.
MUST_USE bool wire_begin_jpeg(Buffer *out, Error *err);

void wire_stamp(uint8_t *message, uint32_t sequence, double time);
