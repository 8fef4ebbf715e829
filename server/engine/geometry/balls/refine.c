// Adaptive marching cubes around small balls.
//
// The cells that such a ball touches become octrees, split until samples fall inside it. The trees are restricted:
// leaves that share a face or an edge differ by one level at most (Von Herzen and Barr, "Accurate Triangulations of
// Deformed, Intersecting Surfaces", 1987). So a leaf has at most the 27 points that contour.h knows, whose rule joins
// it to its neighbours without cracks. Where a ball is a bump on a larger one, they stay one surface.
#include "geometry/balls/refine.h"

#include <stdlib.h>

#include "base/compute.h"
#include "geometry/mesher/cases.h"
#include "geometry/mesher/contour.h"
#include "geometry/mesher/lattice.h"

// Coordinates are whole numbers of units from the block's corner, and a float holds each of them exactly.
enum { CELL_UNITS = 1 << 19, ROOT_UNITS = 32 * CELL_UNITS };

// A leaf has room for this many distinct vertex coordinates along a side, at the least.
enum { LEAF_QUANTA = 16 };

// A sample within this share of a ball's radius from its centre gives a solid of about the ball's size.
#define CORE 0.8

// Sets of a cube's points, with a bit per cell_point(). A cube that has its centre is split.
enum { ALL_POINTS = (1 << CELL_POINTS) - 1, CORNER_POINTS = 0x5140145, CENTRE_POINT = 1 << 13 };
static const uint32_t low_side_points[3] = {0x1249249, 0x01C0E07, 0x00001FF};
static const uint32_t high_side_points[3] = {0x4924924, 0x70381C0, 0x7FC0000};

typedef struct OctreeCube {
    int32_t low[3], size;
} OctreeCube;

// The cubes that have more points than their corners, and all their ancestors.
typedef struct Octree {
    IndexMap cubes;
    uint32_t *points; // By cube.
} Octree;

// A cube while it is visited.
typedef struct OctreeNode {
    OctreeCube cube;
    uint32_t points, solid;
    float values[CELL_POINTS];
    size_t first_ball, end_ball; // In Refiner.balls: those that reach it.
} OctreeNode;

typedef struct Refiner {
    const BallBlocks *blocks;
    const BallBlock *block;
    Octree tree;
    uint32_t *balls; // A stack of lists: one for each node on the way down.

    Mesh *mesh;
    IndexMap edges;          // Those that have a vertex, by their middles.
    uint32_t *edge_vertices; // By edge.
    uint32_t *spare;         // Vertices whose edges were split, to be written over.
    size_t spare_count;
    Error *err;
} Refiner;

// Choosing the levels

// A power of two such that coordinates this many units apart stay apart in the finished mesh, near a lattice point.
static int32_t quantum_near(const int32_t sample[3], int32_t margin)
{
    int32_t farthest = MAX(MAX(abs(sample[0]), abs(sample[1])), abs(sample[2])) + margin;
    int32_t float_step = farthest / ((1 << FLOAT_FRACTION_BITS) / CELL_UNITS);
    return float_step ? 2 << (31 - __builtin_clz((unsigned)float_step)) : 1;
}

static int32_t smallest_leaf(const LatticeBall *ball)
{
    return LEAF_QUANTA * quantum_near(ball->cell, 2 * REFINE_MARGIN);
}

// Whether cubes of this size have a corner in the ball's core, and `detail` of them fit in its radius.
static bool resolves(const LatticeBall *ball, int32_t size, double detail)
{
    double scale = (double)CELL_UNITS / size, radius = ball->size * scale, square = 0;
    for (int axis = 0; axis < 3; axis++) {
        double place = ball->fraction[axis] * scale, offset = place - (int32_t)(place + 0.5);
        square += offset * offset;
    }
    return radius >= detail && square < CORE * CORE * radius * radius;
}

bool refine_is_needless(const LatticeBall *ball)
{
    // A lone solid sample gives a solid of half a cell, however small the ball.
    return ball->size > 1 || resolves(ball, CELL_UNITS, 0.5);
}

bool refine_is_possible(const LatticeBall *ball)
{
    return smallest_leaf(ball) < CELL_UNITS && resolves(ball, smallest_leaf(ball), REFINE_LEAST_DETAIL);
}

static int32_t leaf_size_for(const LatticeBall *ball, double detail)
{
    int32_t size = CELL_UNITS / 2, smallest = smallest_leaf(ball);
    while (size > smallest && !resolves(ball, size, detail))
        size /= 2;
    return size;
}

// Building the tree

// 0 for a cube that is not in the tree.
static uint32_t octree_points(const Octree *tree, OctreeCube cube)
{
    uint32_t number = index_map_find(&tree->cubes, &cube, sizeof cube);
    return number == INDEX_MAP_ABSENT ? 0 : tree->points[number];
}

static bool octree_split(Octree *tree, OctreeCube cube, Error *err);

// A new cube's parent is split in turn, which is what keeps the tree restricted.
static bool octree_add(Octree *tree, OctreeCube cube, uint32_t points, Error *err)
{
    size_t known = tree->cubes.count;
    uint32_t number;
    if (!index_map_add(&tree->cubes, &cube, sizeof cube, &number, err))
        return false;
    if (number < known) {
        tree->points[number] |= points;
        return true;
    }
    if (!mem_reserve(&tree->points, known + 1, err))
        return false;
    tree->points[number] = CORNER_POINTS | points;
    if (cube.size == ROOT_UNITS)
        return true;
    int32_t size = 2 * cube.size;
    OctreeCube parent = {{cube.low[0] & -size, cube.low[1] & -size, cube.low[2] & -size}, size};
    return size <= CELL_UNITS ? octree_split(tree, parent, err) : octree_add(tree, parent, CENTRE_POINT, err);
}

// Gives the cube all its points, and each neighbour those on the face or the edge that they share.
static bool octree_split(Octree *tree, OctreeCube cube, Error *err)
{
    if (octree_points(tree, cube) & CENTRE_POINT)
        return true;
    if (!octree_add(tree, cube, ALL_POINTS, err))
        return false;
    EACH_BIT (toward, ALL_POINTS & ~(CORNER_POINTS | CENTRE_POINT)) {
        OctreeCube neighbour = cube;
        uint32_t shared = ALL_POINTS;
        for (int axis = 0; axis < 3; axis++) {
            int step = cell_point_coordinate((int)toward, axis) - 1;
            neighbour.low[axis] += step * cube.size;
            shared &= step > 0 ? low_side_points[axis] : step < 0 ? high_side_points[axis] : ALL_POINTS;
        }
        if (!octree_add(tree, neighbour, shared, err))
            return false;
    }
    return true;
}

// From the ball's centre to the cube, in cells. Every step is exact up to the squares, so all blocks agree on it.
static double squared_distance(const LatticeBall *ball, const BallBlock *block, OctreeCube cube)
{
    double square = 0;
    for (int axis = 0; axis < 3; axis++) {
        double low = (block->corner[axis] - ball->cell[axis]) + (double)cube.low[axis] / CELL_UNITS;
        double high = low + (double)cube.size / CELL_UNITS;
        double gap = MAX(MAX(low - ball->fraction[axis], ball->fraction[axis] - high), 0);
        square += gap * gap;
    }
    return square;
}

static bool split_around(Refiner *refiner, const LatticeBall *ball, double detail)
{
    int32_t from[3], to[3], size = 2 * leaf_size_for(ball, detail);
    for (int axis = 0; axis < 3; axis++) {
        int32_t cell = (ball->cell[axis] - refiner->block->corner[axis]) * CELL_UNITS;
        from[axis] = (cell + (int32_t)floorf((ball->fraction[axis] - ball->size) * CELL_UNITS)) & -size;
        to[axis] = cell + (int32_t)((ball->fraction[axis] + ball->size) * CELL_UNITS);
    }
    for (int32_t z = from[2]; z <= to[2]; z += size) {
        for (int32_t y = from[1]; y <= to[1]; y += size) {
            for (int32_t x = from[0]; x <= to[0]; x += size) {
                OctreeCube cube = {{x, y, z}, size};
                bool touched = squared_distance(ball, refiner->block, cube) < (double)ball->size * ball->size;
                if (touched && !octree_split(&refiner->tree, cube, refiner->err))
                    return false;
            }
        }
    }
    return task_continue(refiner->err);
}

// Removing the lattice's own triangles

static bool is_in_block(OctreeCube cube)
{
    const uint32_t end = BLOCK_CELLS * CELL_UNITS;
    return (uint32_t)cube.low[0] < end && (uint32_t)cube.low[1] < end && (uint32_t)cube.low[2] < end;
}

static void place_of_point(OctreeCube cube, int point, int32_t place[3])
{
    for (int axis = 0; axis < 3; axis++)
        place[axis] = cube.low[axis] + cube.size / 2 * cell_point_coordinate(point, axis);
}

// Where the edge's vertex is recorded. For an edge that is new, that holds INDEX_MAP_ABSENT.
static uint32_t *edge_entry(Refiner *refiner, const int32_t middle[3])
{
    size_t known = refiner->edges.count;
    uint32_t number;
    if (!index_map_add(&refiner->edges, middle, 3 * sizeof *middle, &number, refiner->err) ||
        !mem_reserve(&refiner->edge_vertices, known + 1, refiner->err))
        return NULL;
    if (number == known)
        refiner->edge_vertices[number] = INDEX_MAP_ABSENT;
    return &refiner->edge_vertices[number];
}

// A vertex of a removed triangle serves the new ones, unless its edge was split.
static bool adopt_vertex(Refiner *refiner, OctreeCube cell, uint32_t cell_points, uint32_t vertex)
{
    int halves[3];
    for (int axis = 0; axis < 3; axis++) {
        int32_t offset = (int32_t)(refiner->mesh->positions[3 * vertex + axis] * CELL_UNITS) - cell.low[axis];
        halves[axis] = (offset > 0) + (offset == CELL_UNITS);
    }
    int point = cell_point(halves[0], halves[1], halves[2]);
    int32_t middle[3];
    place_of_point(cell, point, middle);
    uint32_t *entry = edge_entry(refiner, middle);
    if (!entry)
        return false;
    if (*entry == INDEX_MAP_ABSENT && cell_points >> point & 1) {
        if (!mem_reserve(&refiner->spare, refiner->spare_count + 1, refiner->err))
            return false;
        refiner->spare[refiner->spare_count++] = vertex;
    }
    *entry = vertex;
    return true;
}

// No triangle of the case table lies in a face, so its centroid is strictly inside its cell.
static void cell_of_triangle(const Mesh *mesh, const uint32_t *corners, int cell[3])
{
    const float *a = mesh->positions + 3 * corners[0], *b = mesh->positions + 3 * corners[1];
    const float *c = mesh->positions + 3 * corners[2];
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++)
        cell[axis] = (int)((a[axis] + b[axis] + c[axis]) * (1.0F / 3));
}

static bool remove_triangles(Refiner *refiner)
{
    // The tree's cells again, as a bit for each x, since most triangles are in none of them.
    uint32_t changed[BLOCK_CELLS][BLOCK_CELLS] = {0};
    const OctreeCube *cubes = refiner->tree.cubes.keys;
    for (const OctreeCube *cube = cubes; cube < cubes + refiner->tree.cubes.count; cube++) {
        if (cube->size == CELL_UNITS && is_in_block(*cube))
            changed[cube->low[2] / CELL_UNITS][cube->low[1] / CELL_UNITS] |= 1U << cube->low[0] / CELL_UNITS;
    }
    Mesh *mesh = refiner->mesh;
    uint32_t *kept = mesh->indices, *end = mesh->indices + 3 * (size_t)mesh->triangle_count;
    for (const uint32_t *corners = mesh->indices; corners < end; corners += 3) {
        int at[3];
        cell_of_triangle(mesh, corners, at);
        if (!(changed[at[2]][at[1]] >> at[0] & 1)) {
            for (int i = 0; i < 3; i++)
                *kept++ = corners[i];
            continue;
        }
        OctreeCube cell = {{at[0] * CELL_UNITS, at[1] * CELL_UNITS, at[2] * CELL_UNITS}, CELL_UNITS};
        uint32_t points = octree_points(&refiner->tree, cell);
        for (int i = 0; i < 3; i++) {
            if (!adopt_vertex(refiner, cell, points, corners[i]))
                return false;
        }
    }
    mesh->triangle_count = (uint32_t)((kept - mesh->indices) / 3);
    return true;
}

// Making vertices

typedef struct RefinedVertex {
    int32_t place[3];
    Vec3 normal; // Of any length but zero.
    Color color;
} RefinedVertex;

static BallSubset balls_of(const Refiner *refiner, const OctreeNode *node)
{
    return (BallSubset){refiner->blocks, refiner->block, refiner->balls + node->first_ball,
                        node->end_ball - node->first_ball};
}

// What the coordinates of vertices in this cube, or on an edge from its corner, are multiples of.
static int32_t quantum_in(const Refiner *refiner, OctreeCube cube)
{
    int32_t sample[3];
    for (int axis = 0; axis < 3; axis++)
        sample[axis] = refiner->block->corner[axis] + cube.low[axis] / CELL_UNITS;
    int32_t quantum = MAX(quantum_near(sample, 1), cube.size / CROSSING_STEPS);
    assert(cube.size / quantum >= LEAF_QUANTA);
    return quantum;
}

// The nearest such coordinate that is strictly inside the cube.
static int32_t snap_inside(OctreeCube cube, int axis, int32_t quantum, double place)
{
    int32_t offset = (int32_t)(place - cube.low[axis] + 0.5 * quantum) & -quantum;
    return cube.low[axis] + CLAMP(offset, quantum, cube.size - quantum);
}

static bool add_vertex(Refiner *refiner, const RefinedVertex *vertex, uint32_t *number)
{
    Mesh *mesh = refiner->mesh;
    *number = refiner->spare_count ? refiner->spare[--refiner->spare_count] : mesh->vertex_count++;
    size_t count = mesh->vertex_count;
    if (!mem_reserve(&mesh->positions, 3 * count, refiner->err) ||
        !mem_reserve(&mesh->normals, 3 * count, refiner->err))
        return false;
    for (int axis = 0; axis < 3; axis++)
        mesh->positions[3 * *number + axis] = (float)vertex->place[axis] / CELL_UNITS;
    vec3_store(mesh->normals + 3 * *number, vec3_normalize(vertex->normal));
    if (!mesh->attribute_count)
        return true;
    if (!mem_reserve_items(&mesh->attributes[0].values, count, sizeof(Color), refiner->err))
        return false;
    ((Color *)mesh->attributes[0].values)[*number] = vertex->color;
    return true;
}

// The field is far from linear across a small ball, so the edge is searched at eight points before interpolating.
static RefinedVertex find_crossing(const Refiner *refiner, const OctreeNode *node, OctreeCube from, CellEdge edge)
{
    SamplePoints points = {.count = LANES};
    EACH_LANE (lane) {
        for (int axis = 0; axis < 3; axis++)
            points.at[axis][lane] = (float)from.low[axis] / CELL_UNITS;
        points.at[edge.axis][lane] += (float)(from.size * (lane + 1)) / (LANES * CELL_UNITS);
    }
    float values[1 + LANES] = {node->values[edge.start]}, threshold = refiner->blocks->balls->threshold;
    SIMD(blocks_sample_points)(balls_of(refiner, node), &points, values + 1);
    bool starts_solid = values[0] > threshold;
    assert(starts_solid != (values[LANES] > threshold));
    int before = 0;
    while (before < LANES - 1 && (values[before + 1] > threshold) == starts_solid)
        before++;
    double along = (before + ((double)threshold - values[before]) / (values[before + 1] - values[before])) / LANES;

    RefinedVertex vertex = {.place = {from.low[0], from.low[1], from.low[2]}};
    vertex.place[edge.axis] =
        snap_inside(from, edge.axis, quantum_in(refiner, from), from.low[edge.axis] + along * from.size);
    Vec3 position = vec3_scale(vec3(vertex.place[0], vertex.place[1], vertex.place[2]), 1.0 / CELL_UNITS);
    vertex.normal = blocks_surface_at(balls_of(refiner, node), position, &vertex.color);
    if (vec3_length(vertex.normal) == 0)
        vertex.normal.at[edge.axis] = starts_solid ? 1 : -1;
    return vertex;
}

static bool vertex_on_edge(Refiner *refiner, const OctreeNode *node, CellEdge edge, uint32_t *number)
{
    OctreeCube from = {.size = node->cube.size / 2 * edge.length};
    place_of_point(node->cube, edge.start, from.low);
    int32_t middle[3] = {from.low[0], from.low[1], from.low[2]};
    middle[edge.axis] += from.size / 2;
    uint32_t *entry = edge_entry(refiner, middle);
    if (!entry)
        return false;
    if (*entry == INDEX_MAP_ABSENT) {
        assert(from.size < CELL_UNITS); // The lattice found the same crossings on its own edges.
        RefinedVertex vertex = find_crossing(refiner, node, from, edge);
        if (!add_vertex(refiner, &vertex, entry))
            return false;
    }
    *number = *entry;
    return true;
}

// Making triangles

static bool add_triangle(Refiner *refiner, uint32_t a, uint32_t b, uint32_t c)
{
    Mesh *mesh = refiner->mesh;
    size_t first = 3 * (size_t)mesh->triangle_count;
    if (!mem_reserve(&mesh->indices, first + 3, refiner->err))
        return false;
    memcpy(mesh->indices + first, (uint32_t[]){a, b, c}, 3 * sizeof a);
    mesh->triangle_count++;
    return true;
}

static int corner_point(int corner)
{
    return cell_point(corner << 1 & 2, corner & 2, corner >> 1 & 2);
}

// The edge that one of a case's indices stands for.
static CellEdge case_edge(const Case *entry, int index)
{
    int counter = entry->corners[index] % COUNTERS;
    int x = entry->corners[index] >= COUNTERS || !entry->advance[counter] ? 2 : 0;
    if (counter < COUNTER_Y)
        return (CellEdge){(uint8_t)corner_point(2 * counter), 0, 2};
    if (counter < COUNTER_Z)
        return (CellEdge){(uint8_t)cell_point(x, 0, 2 * (counter - COUNTER_Y)), 1, 2};
    return (CellEdge){(uint8_t)cell_point(x, 2 * (counter - COUNTER_Z), 0), 2, 2};
}

// A leaf that has only its corners is a cell of plain marching cubes.
static bool mesh_regular_leaf(Refiner *refiner, const OctreeNode *leaf, const Case *entry)
{
    for (int first = 0; first < entry->index_count; first += 3) {
        uint32_t corners[3];
        for (int i = 0; i < 3; i++) {
            if (!vertex_on_edge(refiner, leaf, case_edge(entry, first + i), &corners[i]))
                return false;
        }
        if (!add_triangle(refiner, corners[0], corners[1], corners[2]))
            return false;
    }
    return true;
}

// The centres of one leaf's loops so far, along x.
typedef struct LoopCentres {
    int32_t x[CELL_MOST_CROSSINGS / 4];
    int count;
} LoopCentres;

static bool is_taken(const LoopCentres *centres, int32_t x)
{
    for (int i = 0; i < centres->count; i++) {
        if (centres->x[i] == x)
            return true;
    }
    return false;
}

// The loop's mean. It is strictly inside the leaf, so that no triangle of its fan is flat, and apart from the other
// loops' centres, so that they never weld.
static RefinedVertex loop_centre(const Refiner *refiner, OctreeCube cube, const uint32_t *loop, int count,
                                 LoopCentres *others)
{
    const Mesh *mesh = refiner->mesh;
    Vec3 sum = {0}, normal = {0};
    for (int i = 0; i < count; i++) {
        sum = vec3_add(sum, vec3_load(mesh->positions + 3 * loop[i]));
        normal = vec3_add(normal, vec3_load(mesh->normals + 3 * loop[i]));
    }
    RefinedVertex centre = {.normal = vec3_length(normal) > 0 ? normal : vec3_load(mesh->normals + 3 * loop[0])};
    if (mesh->attribute_count)
        centre.color = ((const Color *)mesh->attributes[0].values)[loop[0]];
    int32_t quantum = quantum_in(refiner, cube);
    for (int axis = 0; axis < 3; axis++)
        centre.place[axis] = snap_inside(cube, axis, quantum, sum.at[axis] / count * CELL_UNITS);
    while (is_taken(others, centre.place[0]))
        centre.place[0] = cube.low[0] + (centre.place[0] - cube.low[0]) % (cube.size - quantum) + quantum;
    others->x[others->count++] = centre.place[0];
    return centre;
}

static bool fill_loop(Refiner *refiner, OctreeCube cube, const uint32_t *loop, int count, LoopCentres *centres)
{
    if (count == 2) // It runs along one edge and back. The leaves on either side meet there directly.
        return true;
    if (count == 3)
        return add_triangle(refiner, loop[0], loop[1], loop[2]);
    RefinedVertex centre = loop_centre(refiner, cube, loop, count, centres);
    uint32_t apex;
    bool filled = add_vertex(refiner, &centre, &apex);
    for (int i = 0; filled && i < count; i++)
        filled = add_triangle(refiner, apex, loop[i], loop[(i + 1) % count]);
    return filled;
}

// A leaf beside finer ones.
static bool mesh_transition_leaf(Refiner *refiner, const OctreeNode *leaf)
{
    if (leaf->solid == 0 || leaf->solid == leaf->points)
        return true;
    Contour contour = contour_trace(leaf->points, leaf->solid);
    uint32_t vertices[CELL_MOST_CROSSINGS];
    for (int i = 0; i < contour.loop_start[contour.loop_count]; i++) {
        if (!vertex_on_edge(refiner, leaf, contour.edges[i], &vertices[i]))
            return false;
    }
    LoopCentres centres = {.count = 0};
    for (const int *start = contour.loop_start; start < contour.loop_start + contour.loop_count; start++) {
        if (!fill_loop(refiner, leaf->cube, vertices + start[0], start[1] - start[0], &centres))
            return false;
    }
    return true;
}

// Walking the tree

// Pushes those of the node's balls that reach it, and makes them its list.
static bool narrow_balls(Refiner *refiner, OctreeNode *node)
{
    size_t first = node->first_ball, end = node->end_ball;
    if (!mem_reserve(&refiner->balls, 2 * end - first, refiner->err))
        return false;
    node->first_ball = end;
    for (size_t i = first; i < end; i++) {
        const LatticeBall *ball = &refiner->blocks->placed[refiner->balls[i]];
        double reach = ball->reach * (1 + 0x1p-10); // Beyond this, even rounding leaves it nothing to add.
        refiner->balls[node->end_ball] = refiner->balls[i];
        node->end_ball += squared_distance(ball, refiner->block, node->cube) < reach * reach;
    }
    return true;
}

static void sample_node(const Refiner *refiner, OctreeNode *node)
{
    SamplePoints points = {.count = 0};
    EACH_BIT (point, node->points) {
        int32_t place[3];
        place_of_point(node->cube, (int)point, place);
        for (int axis = 0; axis < 3; axis++)
            points.at[axis][points.count] = (float)place[axis] / CELL_UNITS;
        points.count++;
    }
    float values[MOST_SAMPLE_POINTS], *value = values;
    SIMD(blocks_sample_points)(balls_of(refiner, node), &points, values);
    EACH_BIT (point, node->points) {
        node->solid |= (uint32_t)(*value > refiner->blocks->balls->threshold) << point;
        node->values[point] = *value++;
    }
}

// Such a leaf's corners are among its parent's points.
static bool visit_regular_leaf(Refiner *refiner, const OctreeNode *parent, int child, OctreeNode *leaf)
{
    unsigned solid_corners = 0;
    for (int corner = 0; corner < 8; corner++) {
        int point = (corner_point(child) + corner_point(corner)) / 2;
        leaf->values[corner_point(corner)] = parent->values[point];
        solid_corners |= (parent->solid >> point & 1) << corner;
    }
    return mesh_regular_leaf(refiner, leaf, &cases[solid_corners]);
}

static bool visit_children(Refiner *refiner, const OctreeNode *parent);

static bool visit_node(Refiner *refiner, OctreeNode *node)
{
    if (!narrow_balls(refiner, node))
        return false;
    if (node->cube.size <= CELL_UNITS)
        sample_node(refiner, node);
    return node->points & CENTRE_POINT ? visit_children(refiner, node) : mesh_transition_leaf(refiner, node);
}

static bool visit_children(Refiner *refiner, const OctreeNode *parent)
{
    bool going = task_continue(refiner->err);
    for (int child = 0; going && child < 8; child++) {
        OctreeNode node = {.cube.size = parent->cube.size / 2};
        node.first_ball = parent->first_ball;
        node.end_ball = parent->end_ball;
        for (int axis = 0; axis < 3; axis++)
            node.cube.low[axis] = parent->cube.low[axis] + (child >> axis & 1) * node.cube.size;
        node.points = octree_points(&refiner->tree, node.cube);
        if (node.points && is_in_block(node.cube))
            going = visit_node(refiner, &node);
        else if (node.cube.size < CELL_UNITS)
            going = visit_regular_leaf(refiner, parent, child, &node);
    }
    return going;
}

static bool refine(Refiner *refiner, Refinement refinement)
{
    const BallBlocks *blocks = refiner->blocks;
    for (size_t i = 0; i < refinement.count; i++) {
        if (!split_around(refiner, &blocks->placed[(uint32_t)refinement.balls[i]], refinement.detail))
            return false;
    }
    const BallBlock *block = refiner->block;
    refiner->balls = mem_copy(blocks->members + block->first, block->count, sizeof *refiner->balls, refiner->err);
    OctreeNode root = {.cube.size = ROOT_UNITS, .end_ball = block->count};
    if (!refiner->balls || !remove_triangles(refiner) || !visit_children(refiner, &root))
        return false;
    assert(refiner->spare_count == 0); // A crossed edge that is split has a crossed part.
    return true;
}

bool refine_block(const BallBlocks *blocks, const BallBlock *block, Refinement refinement, Mesh *mesh, Error *err)
{
    Refiner refiner = {blocks, block, .mesh = mesh, .err = err};
    bool refined = refine(&refiner, refinement);
    index_map_free(&refiner.tree.cubes);
    mem_free(refiner.tree.points);
    mem_free(refiner.balls);
    index_map_free(&refiner.edges);
    mem_free(refiner.edge_vertices);
    mem_free(refiner.spare);
    return refined;
}
