// The compact payload of a chunk: its signs and crossings, which the reader joins into the same triangles.
// Shared with the viewer. Reentrant.
#pragma once

#include "wire/message.h"

// Appends the payload of a chunk that has triangles.
MUST_USE bool lattice_encode(const Chunk *chunk, Buffer *out, Error *err);

// Appends one more channel to a payload.
MUST_USE bool lattice_encode_channel(const Mesh *mesh, const AttributeLayout *layout, Buffer *out, Error *err);

// Fails unless the payload is whole and gives the header's counts. On failure *out is empty.
MUST_USE bool lattice_decode(const WireHeader *header, Bytes payload, Mesh *out, Error *err);
