// What a mesh or particle file says, before it becomes a Mesh or Particles. All reentrant.
#pragma once

#include <float.h>

#include "geometry/mesh.h"

enum { MODEL_MOST_CORNERS = INT32_MAX, MODEL_MOST_VERTICES = INT32_MAX / 3 };
#define MODEL_NO_INDEX UINT32_MAX

// Starts as {0}. With no faces it is particles. Readers check every index and position.
typedef struct Model {
    size_t point_count;
    Vec3 *points;
    float *radii;       // 1 per point, or NULL.
    float *colors;      // sRGB and alpha for each point, NaN where not given; or NULL.
    double color_scale; // Full brightness; 0 to choose 1, 255 or 65,535 by the values.

    size_t normal_count, uv_count;
    float *normals, *uvs; // Or NULL. Normals have any length.

    size_t face_count, corner_count; // A face has at least 3 corners.
    uint32_t *face_ends;             // The corner after each face's last. May be NULL if all are triangles.
    uint32_t *corner_points;
    uint32_t *corner_normals, *corner_uvs; // Indices or MODEL_NO_INDEX. NULL where there is one for each point.
} Model;

// What a named column or property says about a point.
typedef enum ValueRole {
    ROLE_X,
    ROLE_Y,
    ROLE_Z,
    ROLE_NORMAL_X,
    ROLE_NORMAL_Y,
    ROLE_NORMAL_Z,
    ROLE_U,
    ROLE_V,
    ROLE_RED,
    ROLE_GREEN,
    ROLE_BLUE,
    ROLE_ALPHA,
    ROLE_RADIUS,
    ROLE_DIAMETER,
    ROLE_NONE,
} ValueRole;

// Sets of roles, as bits.
enum {
    ROLES_POSITION = 7 << ROLE_X,
    ROLES_NORMAL = 7 << ROLE_NORMAL_X,
    ROLES_UV = 3 << ROLE_U,
    ROLES_COLOR = 7 << ROLE_RED,
    ROLES_SIZE = 3 << ROLE_RADIUS,
};

// Refuses counts that pass a limit or the memory budget. Call it before trusting a header's counts.
MUST_USE bool model_admit(size_t point_count, size_t face_count, Error *err);

// Makes room for `point_count` points with the attributes that `roles` has whole, keeping any that there are.
MUST_USE bool model_alloc_points(Model *model, unsigned roles, Error *err);

// Stores a point from one value per role, of which only those in `roles` are read. Returns what is wrong, or NULL.
MUST_USE const char *model_set_point(Model *model, size_t point, unsigned roles, const double values[ROLE_NONE]);

// For readers that learn their counts as they go: adds a corner, and ends a face. A face of under 3 is dropped.
MUST_USE bool model_add_corner(Model *model, uint32_t point, Error *err);
MUST_USE bool model_end_face(Model *model, Error *err);

void model_free(Model *model);

#define MODEL_BAD_POINT "a position is infinite or not a number"

static inline bool model_point_is_valid(Vec3 point)
{
    return fabs(point.x) <= FLT_MAX && fabs(point.y) <= FLT_MAX && fabs(point.z) <= FLT_MAX;
}

// Face `face_count` starts after the last corner.
static inline size_t model_face_start(const Model *model, size_t face)
{
    return !model->face_ends ? 3 * face : face ? model->face_ends[face - 1] : 0;
}
