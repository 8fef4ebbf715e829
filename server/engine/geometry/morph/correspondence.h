// Finding, for each point of one pose, the same point in another. All reentrant, and use parallel_for().
#pragma once

#include "geometry/mesh.h"

typedef struct Correspondence {
    bool found; // Whether the two are poses of one model.
    // For each corner of the first mesh, a point of the second. NULL where point i is simply point i.
    uint32_t *corner_points;
} Correspondence;

// The caller frees out->corner_points. On failure *out is empty.
MUST_USE bool correspondence_find(const Mesh *first, const Mesh *second, Correspondence *out, Error *err);

// Parts each point whose corners have different keys: a point that was welded from several, which another pose pulls
// apart. The further points follow the old ones, and triangles keep their order. *point_keys grows with the points,
// and takes in their corners' keys. On failure *out is empty.
MUST_USE bool correspondence_part_points(const Mesh *mesh, const uint64_t *corner_keys, uint64_t **point_keys,
                                         Mesh *out, Error *err);
