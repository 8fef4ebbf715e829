// A surface between its grid and its mesh: which edges it crosses and where, and the case of each cell that it meets.
//
// The mesher makes one from samples and the viewer from a message; both then join it into triangles with this code.
// At a fifth of the mesh's size, it lets samples be read once while the mesh is still allocated exactly.
// All reentrant, and free of threads.
#pragma once

#include "base/arena.h"
#include "base/wide.h"
#include "geometry/mesh.h"

enum { CROSSING_STEPS = 256 };

// A crossing packs the lower end of its edge with how many steps along the edge it lies, from 1 to 255.
enum { CROSSING_Y_SHIFT = 12, CROSSING_STEP_SHIFT = 24, CROSSING_X_MASK = 0xFFF, CROSSING_PLACE_MASK = 0xFFFFFF };

// A layer of a wide or noisy grid takes long, so lattice_continue() is called after this many cells or crossings.
enum { LATTICE_CHECK_ITEMS = 1 << 16 };

typedef struct LatticeShape {
    int samples[3]; // Each cap adds a plane of empty samples, which is counted here.
    unsigned caps;  // As in ChunkKey.
    uint32_t seams; // As in ChunkKey. The cells along a seam are left to the patch.
} LatticeShape;

// One plane of samples, with the edges and the cells that start in it.
typedef struct Layer {
    uint32_t counts[3];           // Crossings on edges along each axis, stored in that order, then by y, then by x.
    uint32_t first_row_counts[3]; // Those of them with y = 0.
    uint32_t cell_count, triangle_count;
    bool meets_non_finite;                 // A normal was taken from NaN or an infinity, or overflowed.
    uint32_t first_vertex, first_triangle; // Set by lattice_number().
    uint32_t *crossings, *normals;         // Both have room for LANES more. See octahedral.h for the normals.
    uint16_t *cells;                       // The case of each cell that the surface meets.
    uint8_t *signs;                        // Or NULL where they were not kept.
} Layer;

// A vertex that lies on no edge of the lattice.
typedef struct PatchVertex {
    uint16_t position[3]; // In half steps.
    uint32_t normal;
} PatchVertex;

// The triangles of the cells along seams. Indices count the lattice's own vertices first.
typedef struct Patch {
    uint32_t vertex_count, triangle_count;
    PatchVertex *vertices;
    uint32_t *indices;
} Patch;

typedef struct Lattice {
    LatticeShape shape;
    Layer *layers; // By z.
    Patch patch;
    bool (*may_continue)(Error *err); // The mesher's is task_continue(). A decoder has no tasks, and leaves it NULL.
    int arena_count;
    Arena arenas[]; // One for each thread that fills layers.
} Lattice;

MUST_USE Lattice *lattice_create(LatticeShape shape, int arena_count, Error *err);

// Accepts NULL.
void lattice_destroy(Lattice *lattice);

MUST_USE static inline bool lattice_continue(const Lattice *lattice, Error *err)
{
    return !lattice->may_continue || lattice->may_continue(err);
}

// 1 if that side has a cap, else 0.
static inline int lattice_capped(const LatticeShape *shape, int axis, bool high)
{
    return (int)(shape->caps >> (2 * axis + high) & 1);
}

static inline uint32_t layer_vertex_count(const Layer *layer)
{
    return layer->counts[0] + layer->counts[1] + layer->counts[2];
}

// A plane of signs has a row of bits for each y, lowest x first, set where the sample is solid. One more bit repeats
// the last. The rows are padded so that a word can be loaded at any byte that holds a sample.
static inline size_t signs_row_bytes(const LatticeShape *shape)
{
    return (size_t)shape->samples[0] / 8 + 8;
}

static inline size_t signs_plane_bytes(const LatticeShape *shape)
{
    return signs_row_bytes(shape) * (size_t)shape->samples[1];
}

static inline bool signs_get(const uint8_t *row, int x)
{
    return row[x / 8] >> x % 8 & 1;
}

static inline void signs_set(uint8_t *row, int x, bool solid)
{
    row[x / 8] = (uint8_t)((row[x / 8] & ~(1 << x % 8)) | solid << x % 8);
}

// Working memory for lattice_scan(). Starts as {0}.
typedef struct ScanLists {
    uint16_t *cases;
    uint32_t *places;
    size_t capacity;
} ScanLists;

void scan_lists_free(ScanLists *lists);

// Fills in layer `z` from its plane of signs and the next one (itself again for the last), all but the crossings'
// steps and normals.
WIDE_DECLARE(bool, lattice_scan,
             (Lattice * lattice, int z, const uint8_t *signs, const uint8_t *next_signs, ScanLists *lists, Arena *arena,
              Error *err));

// Where the samples lie. Sample (0, 0, 0), not counting caps, is at `origin`.
typedef struct Placement {
    float origin[3];
    float axes[3][3];
    float normal_axes[3][3];
    bool mirrored;
} Placement;

Placement placement_make(Vec3 origin, const Vec3 axes[3]);

// Cubic cells of this size, from the origin.
Placement placement_cubic(double cell_size);

// Sets each layer's first vertex and triangle, and returns the totals.
void lattice_number(Lattice *lattice, size_t *vertex_count, size_t *triangle_count);

// Writes the vertices and triangles of layer `z` of a numbered lattice into a mesh that has room for them. It
// fails only if the task has ended.
SIMD_DECLARE(bool, lattice_join, (const Lattice *lattice, int z, const Placement *placement, Mesh *mesh, Error *err));
