#include "geometry/mesher/coverage.h"

#include "base/compute.h"
#include "base/limits.h"

#include <string.h>

// Without levels of detail, the nodes above the chunks serve only to skip empty space.
enum { UNIFORM_ROOT_LEVEL = 4 };

// How many levels each stage of refinement adds. More stages show detail sooner, but resend more chunks.
enum { REFINEMENT_LEVELS = 3 };

// All within this many cells of the eye is at level 0.
#define FULL_DETAIL_CELLS 112.0

// Nodes that mirror each other about the eye are split this many cells apart, or a multiple of it, and not at once.
#define STAGGER 0.5

typedef struct OctreeNode {
    int level;
    int64_t index[3];
} OctreeNode;

static int64_t node_width(int level)
{
    return (int64_t)CHUNK_CELLS << level;
}

static int64_t index_at(double cell, int level)
{
    return (int64_t)floor(cell / (double)node_width(level));
}

ALWAYS_INLINE Vec3 cell_vector(const int64_t cell[3])
{
    return vec3((double)cell[0], (double)cell[1], (double)cell[2]);
}

ALWAYS_INLINE Box range_box(IndexBox range)
{
    return (Box){cell_vector(range.low), cell_vector(range.high)};
}

Box chunk_key_box(const ChunkKey *key)
{
    Vec3 low = cell_vector(key->origin), cells = vec3(key->cells[0], key->cells[1], key->cells[2]);
    return (Box){low, vec3_add_scaled(low, cells, 1 << key->level)};
}

double box_squared_distance(Box box, Vec3 point)
{
    Vec3 gap = vec3_sub(point, vec3_min(vec3_max(point, box.low), box.high));
    return vec3_dot(gap, gap);
}

Coverage coverage_window(Vec3 offset, Vec3 size, Vec3 velocity, bool closed)
{
    Coverage coverage = {.shape = COVERAGE_WINDOW, .root_level = UNIFORM_ROOT_LEVEL, .closed = closed};
    for (int axis = 0; axis < 3; axis++) {
        double low = floor(offset.at[axis]), high = low + size.at[axis], speed = velocity.at[axis];
        if (speed != 0) {
            low = floor((low - (speed < 0) * COVERAGE_STRIDE) / CHUNK_CELLS) * CHUNK_CELLS;
            high = ceil((high + (speed > 0) * COVERAGE_STRIDE + 1) / CHUNK_CELLS) * CHUNK_CELLS;
        }
        coverage.window.low[axis] = (int64_t)low;
        coverage.window.high[axis] = (int64_t)high;
    }
    return coverage;
}

static double distance_from(const Coverage *previous, Vec3 eye)
{
    return previous->shape == COVERAGE_NONE ? INFINITY : vec3_length(vec3_sub(eye, previous->centre));
}

static Vec3 within_world(Vec3 point)
{
    Vec3 farthest = vec3_all(4 * LIMIT_COORDINATE);
    return vec3_min(vec3_max(point, vec3_scale(farthest, -1)), farthest);
}

// The ball is larger than asked, and stays where it is while it still covers what was asked.
Coverage coverage_ball(const Coverage *previous, Vec3 eye, double distance)
{
    eye = within_world(eye);
    double slack = MAX(2 * COVERAGE_STRIDE, distance / 64);
    Vec3 centre = distance_from(previous, eye) <= slack ? previous->centre : eye;
    return (Coverage){COVERAGE_BALL, UNIFORM_ROOT_LEVEL, .centre = centre, .radius = distance + slack};
}

Coverage coverage_settled(Vec3 eye, double distance)
{
    Coverage coverage = {COVERAGE_LOD, .centre = within_world(eye), .radius = distance + 2 * COVERAGE_STRIDE};
    while (2 * (double)node_width(coverage.root_level) < distance && coverage.root_level < CHUNK_MOST_LEVELS - 1)
        coverage.root_level++;
    return coverage;
}

Coverage coverage_lod(const Coverage *previous, Vec3 eye, double distance)
{
    Coverage coverage = coverage_settled(eye, distance);
    bool nearby = distance_from(previous, coverage.centre) <= distance;
    coverage.finest_level = nearby ? MAX(previous->finest_level - REFINEMENT_LEVELS, 0) : coverage.root_level;
    return coverage;
}

bool coverage_equals(const Coverage *a, const Coverage *b)
{
    return a->shape == b->shape && a->finest_level == b->finest_level && a->closed == b->closed &&
           a->radius == b->radius && vec3_length(vec3_sub(a->centre, b->centre)) == 0 &&
           memcmp(&a->window, &b->window, sizeof a->window) == 0;
}

static bool ball_reaches(const Coverage *ball, Box box)
{
    return box_squared_distance(box, ball->centre) <= ball->radius * ball->radius;
}

static bool ball_encloses(const Coverage *ball, Box box)
{
    Vec3 farthest = vec3_max(vec3_sub(ball->centre, box.low), vec3_sub(box.high, ball->centre));
    return vec3_dot(farthest, farthest) <= ball->radius * ball->radius;
}

// The neighbours of a split node, across its faces and edges, must exist, so their parents must be split too. They are
// further from the eye than the node by at most the diagonal of its face, which is what each level adds.
static double split_distance(int level)
{
    return FULL_DETAIL_CELLS + M_SQRT2 * (double)(node_width(level) - node_width(1)) + 8 * STAGGER * (level - 1);
}

double coverage_level_reach(const Coverage *coverage, int level)
{
    double width = (double)node_width(level);
    return level < coverage->root_level ? split_distance(level + 1) + width : coverage->radius + width / 2;
}

static Box node_box(OctreeNode node)
{
    Vec3 low = cell_vector(node.index);
    double width = (double)node_width(node.level);
    return (Box){vec3_scale(low, width), vec3_scale(vec3_add(low, vec3_all(1)), width)};
}

static bool is_split(const Coverage *coverage, OctreeNode node)
{
    if (node.level <= coverage->finest_level || coverage->shape != COVERAGE_LOD)
        return node.level > coverage->finest_level;
    int64_t octant = (node.index[0] & 1) + 2 * (node.index[2] & 1) + 4 * (node.index[1] & 1);
    double distance = split_distance(node.level) + STAGGER * (double)octant;
    return box_squared_distance(node_box(node), coverage->centre) < distance * distance;
}

static uint32_t seams_of(const Coverage *coverage, OctreeNode node)
{
    uint32_t seams = 0;
    for (int i = 0; i < 27 && node.level > coverage->finest_level; i++) {
        int dx = i % 3 - 1, dy = i / 3 % 3 - 1, dz = i / 9 - 1;
        OctreeNode neighbour = {node.level, {node.index[0] + dx, node.index[1] + dy, node.index[2] + dz}};
        bool only_touches_corner = dx && dy && dz;
        if (!only_touches_corner && is_split(coverage, neighbour))
            seams |= chunk_seam_bit(dx, dy, dz);
    }
    return seams;
}

// The node's cells, cut to the window if there is one. False if the coverage has none of them.
static bool cells_in_coverage(const Coverage *coverage, OctreeNode node, IndexBox *cells)
{
    bool windowed = coverage->shape == COVERAGE_WINDOW;
    for (int axis = 0; axis < 3; axis++) {
        int64_t low = node.index[axis] * node_width(node.level), high = low + node_width(node.level);
        cells->low[axis] = windowed ? MAX(low, coverage->window.low[axis]) : low;
        cells->high[axis] = windowed ? MIN(high, coverage->window.high[axis]) : high;
        if (cells->low[axis] >= cells->high[axis])
            return false;
    }
    return windowed || ball_reaches(coverage, range_box(*cells));
}

static uint64_t caps_of(const Coverage *coverage, IndexBox cells)
{
    uint64_t caps = 0;
    for (int axis = 0; coverage->closed && axis < 3; axis++) {
        caps |= (uint64_t)(cells.low[axis] == coverage->window.low[axis]) << 2 * axis;
        caps |= (uint64_t)(cells.high[axis] == coverage->window.high[axis]) << (2 * axis + 1);
    }
    return caps;
}

static ChunkKey key_of(const Coverage *coverage, OctreeNode node, IndexBox cells)
{
    ChunkKey key = {.seams = seams_of(coverage, node), .level = (uint8_t)node.level, .caps = caps_of(coverage, cells)};
    for (int axis = 0; axis < 3; axis++) {
        key.origin[axis] = cells.low[axis];
        key.cells[axis] = (uint8_t)((cells.high[axis] - cells.low[axis]) >> node.level);
    }
    return key;
}

static OctreeNode node_at(Vec3 corner, int level)
{
    return (OctreeNode){level, {index_at(corner.x, level), index_at(corner.y, level), index_at(corner.z, level)}};
}

static bool is_chunk(const Coverage *ball, OctreeNode node)
{
    OctreeNode parent = {node.level + 1, {node.index[0] >> 1, node.index[1] >> 1, node.index[2] >> 1}};
    return ball_reaches(ball, node_box(node)) && !is_split(ball, node) &&
           (node.level == ball->root_level || (node.level < ball->root_level && is_split(ball, parent)));
}

bool coverage_holds(const Coverage *ball, const ChunkKey *key)
{
    OctreeNode node = node_at(chunk_key_box(key).low, key->level);
    return is_chunk(ball, node) && seams_of(ball, node) == key->seams;
}

bool coverages_agree(const Coverage *a, const Coverage *b, Box box, int level)
{
    if (a->shape != b->shape || a->shape == COVERAGE_WINDOW)
        return false;
    if (a->shape == COVERAGE_BALL && ball_encloses(a, box) && ball_encloses(b, box))
        return true;
    OctreeNode node = node_at(box.low, level);
    return is_chunk(a, node) && is_chunk(b, node) && seams_of(a, node) == seams_of(b, node);
}

static bool walk_node(const Coverage *coverage, OctreeNode node, const CoverageVisitor *visitor, Error *err)
{
    IndexBox cells;
    if (!cells_in_coverage(coverage, node, &cells))
        return true;
    if (!task_continue(err))
        return false;
    if (visitor->is_skipped(visitor->context, range_box(cells), node.level, caps_of(coverage, cells) != 0))
        return true;
    if (!is_split(coverage, node)) {
        ChunkKey key = key_of(coverage, node, cells);
        return visitor->visit(visitor->context, &key, err);
    }
    for (int corner = 0; corner < 8; corner++) {
        OctreeNode child = {.level = node.level - 1};
        for (int axis = 0; axis < 3; axis++)
            child.index[axis] = 2 * node.index[axis] + (corner >> axis & 1);
        if (!walk_node(coverage, child, visitor, err))
            return false;
    }
    return true;
}

bool coverage_walk(const Coverage *coverage, const CoverageVisitor *visitor, Error *err)
{
    Box extent = coverage->shape == COVERAGE_WINDOW
                     ? range_box(coverage->window)
                     : box_grow((Box){coverage->centre, coverage->centre}, coverage->radius + 1);
    int level = coverage->root_level;
    for (int64_t z = index_at(extent.low.z, level); z <= index_at(extent.high.z, level); z++) {
        for (int64_t y = index_at(extent.low.y, level); y <= index_at(extent.high.y, level); y++) {
            for (int64_t x = index_at(extent.low.x, level); x <= index_at(extent.high.x, level); x++) {
                if (!walk_node(coverage, (OctreeNode){level, {x, y, z}}, visitor, err))
                    return false;
            }
        }
    }
    return true;
}
