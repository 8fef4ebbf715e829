// The materials that brushes have painted on a field's surface. Paint is sampled like density, and interpolated between
// samples. Reentrant.
#pragma once

#include "geometry/field/field.h"
#include "geometry/materials.h"

// Adds attribute_paint to a mesh of the region, unless none of its vertices has any. A chunk's samples are worth
// keeping. Uses parallel_for().
MUST_USE bool field_paint(const Field *field, const Region *region, bool is_chunk, Mesh *mesh, Error *err);

// The memory that it takes on all threads, results included.
size_t field_paint_bytes(const Field *field, const Region *region, double vertex_count);

// The bytes of attribute_paint that a full-detail mesh has at some points in the world, which fit in one chunk.
MUST_USE bool field_paint_at(const Field *field, const Vec3 *points, size_t count, uint8_t (*weights)[WEIGHT_BYTES],
                             Error *err);
