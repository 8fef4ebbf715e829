// Particles as a file gives them.
#pragma once

#include "base/image.h"
#include "base/scalar.h"
#include "base/vec.h"

#define PARTICLE_STRONGEST 1000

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
    ROLE_STRENGTH,
    ROLE_TIME,
    ROLE_NONE,
} ValueRole;

// Sets of roles, as bits.
enum {
    ROLES_POSITION = 7 << ROLE_X,
    ROLES_NORMAL = 7 << ROLE_NORMAL_X,
    ROLES_UV = 3 << ROLE_U,
    ROLES_COLOR = 7 << ROLE_RED,
    ROLES_RGBA = 15 << ROLE_RED,
    ROLES_SIZE = 3 << ROLE_RADIUS,
};

// Numbers that a file gives for each particle under one name. Each component is a column.
typedef struct ParticleArray {
    char name[64], unit[16]; // Printable UTF-8. The unit may be empty.
    Scalar type;
    size_t components;
    size_t column;      // The first component's number among the file's columns, from 0.
    ValueRole role;     // The first component's, if the format settles it; else ROLE_NONE, and the name decides.
    double color_scale; // Full brightness, if the type tells; else 0.
    void *values;       // NULL for a position that is held with the points alone.
} ParticleArray;

typedef struct ColumnRoles {
    unsigned given;         // The roles that have a column, as bits.
    bool radius_is_guessed; // Its column is not named as one.
    size_t columns[ROLE_NONE];
} ColumnRoles;

// Starts as {0}.
typedef struct ParticleColumns {
    size_t count;
    ParticleArray *arrays; // By rising `column`.
    ColumnRoles roles;
} ParticleColumns;

typedef struct Particles {
    size_t count;
    float *positions; // 3 per particle, finite, relative to `origin`.
    float *radii;     // Finite and not negative, or NULL.
    Color *colors;    // Or NULL.
    Vec3 origin;      // As in Mesh.
    float *strengths; // Within ±PARTICLE_STRONGEST, or NULL for 1.
    ParticleColumns columns;
} Particles;

// False for a table in which no column is known to be x, y or z. Its positions are zero.
static inline bool particles_are_placed(const Particles *particles)
{
    return !particles->columns.count || particles->columns.roles.given & ROLES_POSITION;
}

// The `origin` for these points, which lie `stride` bytes apart in memory and fill `bounds`. It is mesh_origin_for()'s,
// unless strays make that so far from most of the points that floats would blur them.
Vec3 particles_origin_for(const Vec3 *points, size_t count, size_t stride, Box bounds);

size_t particles_bytes(const Particles *particles);
void particles_free(Particles *particles);
void particle_columns_free(ParticleColumns *columns);
