// Which chunks of a world a viewer should hold. Pure geometry; all reentrant.
//
// Space is an octree: the node with `index` at `level` is a cube 32·2^level cells wide whose low corner is that
// width times the index. The chunks are the unsplit nodes that a window or a ball reaches.
#pragma once

#include "geometry/chunk.h"

enum { REGION_MOST_DISTANCE = 1024, REGION_MOST_LOD_DISTANCE = 65536 };

// From `low` up to but not including `high`, on each axis.
typedef struct Range {
    int64_t low[3], high[3];
} Range;

typedef enum RegionShape { REGION_NONE, REGION_WINDOW, REGION_BALL, REGION_LOD } RegionShape;

// Starts as {0}, which holds nothing.
typedef struct Region {
    RegionShape shape;
    int root_level, finest_level;

    Range window; // In cells.
    bool closed;

    Vec3 centre;
    double radius;

    Range split[CHUNK_MOST_LEVELS]; // REGION_LOD: at each level, the indices of the nodes that are split.
} Region;

// The window of `size` cells whose low corner is at `offset`, rounded down. Along an axis on which it moves, it is
// widened to whole chunks, a little ahead of the motion.
Region region_window(Vec3 offset, Vec3 size, Vec3 velocity, bool closed);

// Every chunk within `distance` of `eye`. It equals `previous` for as long as that will do, so that an eye that
// wobbles causes no work.
Region region_ball(const Region *previous, Vec3 eye, double distance);

// The same with levels of detail, of which neighbours differ by at most one. With no previous region nearby, it has
// the coarsest level alone; each further call refines it, until `finest_level` is 0.
Region region_lod(const Region *previous, Vec3 eye, double distance);

// How far an eye or a window may move between two looks at whether its region has changed.
#define REGION_STRIDE 4.0

bool region_equals(const Region *a, const Region *b);

// Whether a ball reaches the box.
bool region_reaches(const Region *ball, Box box);

typedef struct RegionVisitor {
    const Region *known;                              // A ball inside which nodes may be skipped, or NULL.
    bool (*may_hold_surface)(void *context, Box box); // False skips all in the box that has no caps.
    bool (*visit)(void *context, const ChunkKey *key, Error *err);
    void *context;
} RegionVisitor;

// Visits each chunk once. Stops at the first failure.
MUST_USE bool region_walk(const Region *region, const RegionVisitor *visitor, Error *err);

Box chunk_key_box(const ChunkKey *key);

// Zero for a point inside the box.
double box_squared_distance(Box box, Vec3 point);
