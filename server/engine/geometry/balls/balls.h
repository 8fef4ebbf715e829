// Metaballs: particles, each the source of a field that falls to zero at a finite distance (Blinn, "A Generalization of
// Algebraic Surface Drawing", 1982; Wyvill, McPheeters and Wyvill, "Data Structure for Soft Objects", 1986).
// All reentrant.
//
//     field(p) = Σ strength · max(0, 1 − |p − centre|² / (reach · radius)²)^falloff
#pragma once

#include "geometry/grid.h"
#include "geometry/mesh.h"
#include "geometry/particles.h"

// Owns none of its arrays.
typedef struct Balls {
    Particles particles;
    const float *strengths; // Or NULL, for 1.
    float radius;           // Of every ball, if the particles have no radii.
    float reach;
    float threshold; // Positive. Solid is `field > threshold`.
    int falloff;     // 2 or 3.
} Balls;

static inline float balls_radius(const Balls *balls, size_t index)
{
    return balls->particles.radii ? balls->particles.radii[index] : balls->radius;
}

static inline float balls_strength(const Balls *balls, size_t index)
{
    return balls->strengths ? balls->strengths[index] : 1;
}

// What a ball of strength 1 adds to the field at `distance` times the end of its reach.
double balls_falloff(double distance, int falloff);

// The radius of a lone ball of this strength, as a share of its reach; 0 if it is too weak to make a surface.
double balls_lone_size(const Balls *balls, double strength);

// The box around the balls, each `scale` times its radius, with the origin added.
Box balls_bounds(const Balls *balls, double scale);

// The radius of most of the balls: the root of their mean square.
double balls_typical_radius(const Balls *balls);

// The median radius, rounded down by an eighth at most.
double balls_median_radius(const Balls *balls);

// Cells are split around each ball that is too small for them, down to this share of the median radius.
#define BALLS_SMALLEST_SHARE 0.02

// The range of the cells in such a ball's radius. At the least, it is little more than an octahedron.
#define BALLS_LEAST_DETAIL 0.3
#define BALLS_MOST_DETAIL 4.0

typedef struct BallMeshing {
    double cell_size;
    double most_detail; // In that range, or 0 to split no cell. Many small balls each get less.

    // Values that the balls have besides their colours, and that the vertices are to get. They are floats.
    const Attribute *arrays;
    size_t array_count;
} BallMeshing;

// The surface, closed and welded, with the balls' colours and arrays blended at its vertices. Time and memory go only
// to the space that balls reach. *lost is how many balls are too small to show in it. Refuses balls that are spread too
// widely for float32. The caller frees *out with mesh_free(); on failure it is empty. Uses parallel_for(); the output
// depends on neither the thread count nor the instruction set.
MUST_USE bool balls_mesh(const Balls *balls, BallMeshing meshing, Mesh *out, size_t *lost, Error *err);

// The field on the lattice that balls_mesh() samples, over all that the balls reach.
// The caller frees *out with grid_free(); on failure it is empty. Uses parallel_for().
MUST_USE bool balls_grid(const Balls *balls, double cell_size, Grid *out, Error *err);
