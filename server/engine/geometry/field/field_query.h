// Where rays meet a field's full-detail mesh, which is never built: only the cells on their way are sampled, once for
// all the rays that pass there together. Reentrant; uses parallel_for().
#pragma once

#include "geometry/field/field.h"

enum { HIT_NOTHING = -1 };

typedef struct SurfaceHit {
    Vec3 position; // In world cells.
    float normal[3];
    int32_t material; // HIT_NOTHING for a miss, whose other members are NaN. The functions here leave a hit's at 0.
} SurfaceHit;

// The highest ground at each x and z. Where the field has no top, the highest that lies below `ceiling`.
MUST_USE bool field_query_heights(const Field *field, const double *places, size_t count, double ceiling,
                                  SurfaceHit *hits, Error *err);

// The first surface, from either side, within `reach` cells of each origin. A ray is an origin and a direction, which
// is not zero.
MUST_USE bool field_query_rays(const Field *field, const double *rays, size_t count, double reach, SurfaceHit *hits,
                               Error *err);

// The most memory that either takes, besides its results.
size_t field_query_bytes(const Field *field, size_t count);
