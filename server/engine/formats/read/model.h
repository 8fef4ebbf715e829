// What a mesh or particle file says, before it becomes a Mesh or Particles. All reentrant.
#pragma once

#include <float.h>

#include "base/notes.h"
#include "formats/read/slice.h"
#include "geometry/mesh.h"
#include "geometry/particles.h"

enum { MODEL_MOST_CORNERS = INT32_MAX, MODEL_MOST_VERTICES = INT32_MAX / 3, MODEL_MOST_COMPONENTS = 65536 };
#define MODEL_NO_INDEX UINT32_MAX

// Starts as {0}. With no faces it is particles. Readers check every index and position.
typedef struct Model {
    size_t point_count;
    Vec3 *points;
    float *radii;       // 1 per point, or NULL.
    float *colors;      // sRGB and alpha for each point, NaN where not given; or NULL.
    double color_scale; // Full brightness; 0 to choose 1, 255 or 65,535 by the values.
    float *strengths;   // 1 per point, or NULL.

    // Named arrays, from which model_to_asset() fills in whichever of the above are missing. Only particles keep them.
    ParticleColumns columns;
    enum {
        COLUMNS_NAMED,
        COLUMNS_BARE,     // Nothing but numbers, so that their count hints at their roles.
        COLUMNS_LABELLED, // No names either, but a symbol, a row number or a count comes first.
    } naming;
    Notes doubts; // About what the columns mean.

    size_t normal_count, uv_count;
    float *normals, *uvs; // Or NULL. Normals have any length.

    size_t face_count, corner_count; // A face has at least 3 corners.
    uint32_t *face_ends;             // The corner after each face's last. May be NULL if all are triangles.
    uint32_t *corner_points;
    uint32_t *corner_normals, *corner_uvs; // Indices or MODEL_NO_INDEX. NULL where there is one for each point.
} Model;

// Refuses counts that pass a limit or the memory budget. Call it before trusting a header's counts.
MUST_USE bool model_admit(size_t point_count, size_t face_count, Error *err);

// Makes room for `point_count` points with the attributes that `roles` has whole, keeping any that there are.
MUST_USE bool model_alloc_points(Model *model, unsigned roles, Error *err);

// Stores a point from one value per role, of which only those in `roles` are read. Returns what is wrong, or NULL.
MUST_USE const char *model_set_point(Model *model, size_t point, unsigned roles, const double values[ROLE_NONE]);

// Appends a named array, with room for `point_count` tuples for the caller to fill in. Its role is found from its name,
// unless the caller sets one. The result is valid until the next is added.
MUST_USE ParticleArray *model_add_array(Model *model, Slice name, Scalar type, size_t components, Error *err);

// The same with no values: it names the columns that `points` came from, starting at the role `axis`.
MUST_USE bool model_name_position(Model *model, Slice name, ValueRole axis, size_t components, Error *err);

// For readers that learn their counts as they go: adds a corner, and ends a face. A face of under 3 is dropped.
MUST_USE bool model_add_corner(Model *model, uint32_t point, Error *err);
MUST_USE bool model_end_face(Model *model, Error *err);

void model_free(Model *model);

#define MODEL_BAD_POINT "a position is infinite or not a number"
#define MODEL_BAD_RADIUS "a radius is negative, infinite or not a number"

static inline bool model_radius_is_valid(double radius)
{
    return radius >= 0 && radius <= FLT_MAX;
}

static inline bool model_point_is_valid(Vec3 point)
{
    return fabs(point.x) <= FLT_MAX && fabs(point.y) <= FLT_MAX && fabs(point.z) <= FLT_MAX;
}

// Face `face_count` starts after the last corner.
static inline size_t model_face_start(const Model *model, size_t face)
{
    return !model->face_ends ? 3 * face : face ? model->face_ends[face - 1] : 0;
}
