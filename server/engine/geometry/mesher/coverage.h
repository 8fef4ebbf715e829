// Which chunks of a world a viewer should hold. Pure geometry; all reentrant.
//
// Space is an octree: the node with `index` at `level` is a cube 32·2^level cells wide whose low corner is that
// width times the index. The chunks are the unsplit nodes that a window or a ball reaches.
#pragma once

#include "geometry/mesher/chunk.h"

enum { COVERAGE_MOST_DISTANCE = 1024, COVERAGE_MOST_LOD_DISTANCE = 65536 };

// From `low` up to but not including `high`, on each axis.
typedef struct IndexBox {
    int64_t low[3], high[3];
} IndexBox;

typedef enum CoverageShape { COVERAGE_NONE, COVERAGE_WINDOW, COVERAGE_BALL, COVERAGE_LOD } CoverageShape;

// Starts as {0}, which holds nothing.
typedef struct Coverage {
    CoverageShape shape;
    int root_level, finest_level;

    IndexBox window; // In cells.
    bool closed;

    Vec3 centre;
    double radius;
} Coverage;

// The window of `size` cells whose low corner is at `offset`, rounded down. Along an axis on which it moves, it is
// widened to whole chunks, a little ahead of the motion.
Coverage coverage_window(Vec3 offset, Vec3 size, Vec3 velocity, bool closed);

// Every chunk within `distance` of `eye`. It equals `previous` for as long as that will do, so that an eye that
// wobbles causes no work.
Coverage coverage_ball(const Coverage *previous, Vec3 eye, double distance);

// The same with levels of detail. A node is split when the eye is near enough to it, so the chunks depend on nothing
// but the eye, and change one node at a time as it moves. Chunks that share a face or an edge differ by at most one
// level.
Coverage coverage_settled(Vec3 eye, double distance);

// A stage on the way to that. With no previous coverage nearby, it has the coarsest level alone; each further call
// refines it, until `finest_level` is 0.
Coverage coverage_lod(const Coverage *previous, Vec3 eye, double distance);

// No chunk of this level, in a coverage that has levels, reaches much further than this from its centre.
double coverage_level_reach(const Coverage *coverage, int level);

// How far an eye or a window may move between two looks at whether its coverage has changed.
#define COVERAGE_STRIDE 4.0

bool coverage_equals(const Coverage *a, const Coverage *b);

// Whether these two hold the same chunks in the node that has this box and level. False where that is not quickly seen.
bool coverages_agree(const Coverage *a, const Coverage *b, Box box, int level);

// Whether a ball holds this chunk of another ball.
bool coverage_holds(const Coverage *ball, const ChunkKey *key);

typedef struct CoverageVisitor {
    bool (*is_skipped)(void *context, Box box, int level, bool has_caps); // True skips all in a node's box.
    bool (*visit)(void *context, const ChunkKey *key, Error *err);
    void *context;
} CoverageVisitor;

// Visits each chunk once. Stops at the first failure.
MUST_USE bool coverage_walk(const Coverage *coverage, const CoverageVisitor *visitor, Error *err);

Box chunk_key_box(const ChunkKey *key);

// Zero for a point inside the box.
double box_squared_distance(Box box, Vec3 point);
