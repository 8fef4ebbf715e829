// Adaptive marching cubes around small balls.
//
// The octree is restricted, so a leaf has at most the 27 points that contour.h knows, whose rule joins it to its
// neighbours without cracks. Where a ball is a bump on a larger one, they stay one surface.
#include "geometry/balls/refine.h"

#include <float.h>
#include <stdlib.h>

#include "base/compute.h"
#include "geometry/mesher/cases.h"
#include "geometry/mesher/contour.h"
#include "geometry/mesher/lattice.h"

// With this many balls, a node takes long enough to be worth a look at whether the work was cancelled.
enum { LONG_LIST = 256 };

// In squared reaches: far more than rounding can move a sample toward a ball.
#define ROUNDING_ALLOWANCE 0x1p-9

// A cube while it is visited.
typedef struct VisitedCube {
    OctreeCube cube;
    size_t first_ball, end_ball; // In Refiner.balls: those that reach it.
    uint32_t points, solid;
    float values[CELL_POINTS];
    uint32_t around[CELL_POINTS]; // If it is split: the branches of its own size that surround it, by cell_point().
} VisitedCube;

typedef struct Refiner {
    const BallBlocks *blocks;
    const BallBlock *block;
    Octree tree;
    float threshold;
    uint32_t *balls; // A stack of lists: one for each node on the way down.

    Mesh *mesh;
    IndexMap edges;          // Those that have a vertex, by their middles.
    uint32_t *edge_vertices; // By edge.
    uint32_t *spare;         // Vertices whose edges were split, to be written over.
    size_t spare_count;
    Error *err;
} Refiner;

// Removing the lattice's own triangles

static void place_of_point(OctreeCube cube, int point, int32_t place[3])
{
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++)
        place[axis] = cube.low[axis] + cube.size / 2 * cell_point_coordinate(point, axis);
}

// Where the edge's vertex is recorded. For an edge that is new, that holds INDEX_MAP_ABSENT.
static uint32_t *edge_entry(Refiner *refiner, const int32_t middle[3])
{
    size_t known = refiner->edges.count;
    uint32_t number;
    if (!index_map_add(&refiner->edges, middle, 3 * sizeof *middle, &number, refiner->err))
        return NULL;
    if (number == known) {
        if (!mem_reserve(&refiner->edge_vertices, known + 1, refiner->err))
            return NULL;
        refiner->edge_vertices[number] = INDEX_MAP_ABSENT;
    }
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
    uint32_t changed[BLOCK_CELLS][BLOCK_CELLS];
    for (int z = 0; z < BLOCK_CELLS; z++) {
        for (int y = 0; y < BLOCK_CELLS; y++)
            changed[z][y] = changed_cells(&refiner->tree, y, z);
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
        uint32_t points = points_of_cell(&refiner->tree, at);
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
} RefinedVertex;

static BallSubset balls_of(const Refiner *refiner, const VisitedCube *node)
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
    return true;
}

// The field is far from linear across a small ball, so the edge is searched at eight points before interpolating.
static RefinedVertex find_crossing(const Refiner *refiner, const VisitedCube *node, OctreeCube from, CellEdge edge)
{
    SamplePoints points = {.count = LANES};
    EACH_LANE (lane) {
        for (int axis = 0; axis < 3; axis++)
            points.at[axis][lane] = (float)from.low[axis] / CELL_UNITS;
        points.at[edge.axis][lane] += (float)(from.size * (lane + 1)) / (LANES * CELL_UNITS);
    }
    float values[1 + LANES] = {node->values[edge.start]}, threshold = refiner->threshold;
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
    vertex.normal = blocks_surface_at(balls_of(refiner, node), position);
    if (vec3_length(vertex.normal) == 0)
        vertex.normal.at[edge.axis] = starts_solid ? 1 : -1;
    return vertex;
}

static bool vertex_on_edge(Refiner *refiner, const VisitedCube *node, CellEdge edge, uint32_t *number)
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

static CellEdge whole_edge(const Case *entry, int index)
{
    int start[3], axis = case_edge(entry, index, start);
    return (CellEdge){(uint8_t)cell_point(2 * start[0], 2 * start[1], 2 * start[2]), (uint8_t)axis, 2};
}

// A leaf that has only its corners is a cell of plain marching cubes.
static bool mesh_regular_leaf(Refiner *refiner, const VisitedCube *leaf, const Case *entry)
{
    for (int first = 0; first < entry->index_count; first += 3) {
        uint32_t corners[3];
        for (int i = 0; i < 3; i++) {
            if (!vertex_on_edge(refiner, leaf, whole_edge(entry, first + i), &corners[i]))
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
static bool mesh_transition_leaf(Refiner *refiner, const VisitedCube *leaf)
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

// Pushes those of the node's balls that reach it, and makes them its list. Returns a bound on the field in it.
static double narrow_balls(Refiner *refiner, VisitedCube *node)
{
    const Balls *balls = refiner->blocks->balls;
    size_t first = node->first_ball, end = node->end_ball, kept = end;
    double most = 0;
    for (size_t i = first; i < end; i++) {
        uint32_t index = refiner->balls[i];
        const LatticeBall *ball = &refiner->blocks->placed[index];
        double square = squared_distance(ball, refiner->block, node->cube) / ((double)ball->reach * ball->reach);
        double base = 1 + ROUNDING_ALLOWANCE - square;
        refiner->balls[kept] = index;
        kept += base > 0;
        base = (base + fabs(base)) / 2;
        most += MAX(balls_strength(balls, index), 0) * base * base * (balls->falloff == 3 ? base : 1);
    }
    node->first_ball = end;
    node->end_ball = kept;
    return most * (1 + (double)(kept - end) * FLT_EPSILON); // A sample is a sum of floats, each rounded.
}

static void sample_node(const Refiner *refiner, VisitedCube *node)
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
    node->solid = 0;
    EACH_BIT (point, node->points) {
        node->solid |= (uint32_t)(*value > refiner->threshold) << point;
        node->values[point] = *value++;
    }
}

// Such a leaf's corners are among its parent's points.
static bool visit_regular_leaf(Refiner *refiner, const VisitedCube *parent, int child, VisitedCube *leaf)
{
    uint32_t corners = CHILD_POINTS << corner_point(child) / 2, solid = parent->solid & corners;
    if (solid == 0 || solid == corners)
        return true;
    unsigned solid_corners = 0;
    for (int corner = 0; corner < 8; corner++) {
        int point = (corner_point(child) + corner_point(corner)) / 2;
        leaf->values[corner_point(corner)] = parent->values[point];
        solid_corners |= (parent->solid >> point & 1) << corner;
    }
    return mesh_regular_leaf(refiner, leaf, &cases[solid_corners]);
}

static bool visit_children(Refiner *refiner, const VisitedCube *parent);

static bool visit_node(Refiner *refiner, VisitedCube *node)
{
    size_t listed = node->end_ball - node->first_ball;
    if ((listed > LONG_LIST && !task_continue(refiner->err)) ||
        !mem_reserve(&refiner->balls, node->end_ball + listed, refiner->err))
        return false;
    if (narrow_balls(refiner, node) <= refiner->threshold)
        return true;
    if (node->cube.size <= CELL_UNITS)
        sample_node(refiner, node);
    return node->points & CENTRE_POINT ? visit_children(refiner, node) : mesh_transition_leaf(refiner, node);
}

// A node's children, and the cubes of their size around them: 4×4×4 branches, and a bit for each that is not 0.
typedef struct ChildGrid {
    uint32_t branches[64];
    uint64_t split;
} ChildGrid;

static void gather_children(const Octree *tree, const VisitedCube *parent, ChildGrid *out)
{
    out->split = 0;
#pragma GCC unroll 64
    for (int i = 0; i < 64; i++) {
        // Counted in children from the low corner of the parent's lowest neighbour.
        int x = i % 4 + 1, y = i / 4 % 4 + 1, z = i / 16 + 1;
        const OctreeBranch *branch = &tree->branches[parent->around[cell_point(x / 2, y / 2, z / 2)]];
        out->branches[i] = branch->children[x % 2 + y % 2 * 2 + z % 2 * 4];
        out->split |= (uint64_t)(out->branches[i] != 0) << i;
    }
}

// Sets the child's points and, if it is split, what surrounds it.
static void look_around(const ChildGrid *grid, int child, VisitedCube *node)
{
    int corner = child % 2 + child / 2 % 2 * 4 + child / 4 * 16;
    uint32_t split = 0;
#pragma GCC unroll 9
    for (int row = 0; row < 9; row++)
        split |= (uint32_t)(grid->split >> (corner + row % 3 * 4 + row / 3 * 16) & 7) << 3 * row;
    node->points = points_beside(split);
    for (int row = 0; split & CENTRE_POINT && row < 9; row++)
        memcpy(node->around + 3 * row, grid->branches + corner + row % 3 * 4 + row / 3 * 16, 3 * sizeof(uint32_t));
}

static bool is_in_block(OctreeCube cell)
{
    const uint32_t end = BLOCK_CELLS * CELL_UNITS;
    return (uint32_t)cell.low[0] < end && (uint32_t)cell.low[1] < end && (uint32_t)cell.low[2] < end;
}

static bool visit_child(Refiner *refiner, const VisitedCube *parent, int child, VisitedCube *node)
{
    if (node->cube.size > CELL_UNITS)
        return !(node->points & CENTRE_POINT) || visit_node(refiner, node);
    if (node->cube.size == CELL_UNITS)
        return node->points == CORNER_POINTS || !is_in_block(node->cube) || visit_node(refiner, node);
    return node->points == CORNER_POINTS ? visit_regular_leaf(refiner, parent, child, node) : visit_node(refiner, node);
}

static bool visit_children(Refiner *refiner, const VisitedCube *parent)
{
    if (parent->cube.size == CELL_UNITS && !task_continue(refiner->err))
        return false;
    ChildGrid grid;
    gather_children(&refiner->tree, parent, &grid);
    for (int child = 0; child < 8; child++) {
        VisitedCube node; // Too large to clear for each leaf.
        node.cube.size = parent->cube.size / 2;
        for (int axis = 0; axis < 3; axis++)
            node.cube.low[axis] = parent->cube.low[axis] + (child >> axis & 1) * node.cube.size;
        node.first_ball = parent->first_ball;
        node.end_ball = parent->end_ball;
        look_around(&grid, child, &node);
        if (!visit_child(refiner, parent, child, &node))
            return false;
    }
    return true;
}

static bool mesh_tree(Refiner *refiner)
{
    const BallBlock *block = refiner->block;
    refiner->balls = mem_copy(refiner->blocks->members + block->first, block->count, sizeof(uint32_t), refiner->err);
    VisitedCube root = {{{-CELL_UNITS, -CELL_UNITS, -CELL_UNITS}, 1 << ROOT_BITS}, .end_ball = block->count};
    root.around[cell_point(1, 1, 1)] = ROOT_BRANCH;
    return refiner->balls && visit_children(refiner, &root);
}

bool refine_block(const BallBlocks *blocks, const BallBlock *block, Refinement refinement, Mesh *mesh, Error *err)
{
    Refiner refiner = {blocks, block, .threshold = blocks->balls->threshold, .mesh = mesh, .err = err};
    bool refined = octree_build(&refiner.tree, blocks, block, refinement, err) && remove_triangles(&refiner) &&
                   mesh_tree(&refiner);
    assert(!refined || refiner.spare_count == 0); // A crossed edge that is split has a crossed part.
    mem_free(refiner.tree.branches);
    mem_free(refiner.balls);
    index_map_free(&refiner.edges);
    mem_free(refiner.edge_vertices);
    mem_free(refiner.spare);
    return refined;
}
