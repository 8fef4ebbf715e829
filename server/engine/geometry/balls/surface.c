// The metaballs' surface: marching cubes in each block that balls reach, welded along the blocks' sides. In between,
// the cells around any balls that proved too small for them are refined.
//
// A vertex on a side that two blocks share belongs to the upper one, where the lower one looks it up.
#include <stdlib.h>

#include "base/compute.h"
#include "geometry/balls/blend.h"
#include "geometry/balls/refine.h"
#include "geometry/mesher/march.h"
#include "geometry/sort.h"

enum { KEY_SHIFT = 32 };

// The fewest floats in a cell's side with which a mesh keeps its shape.
enum { FEWEST_FLOATS_PER_CELL = 4 };

// A refined ball's triangles at a detail of 1, at most, with those that it adds to a neighbour. They grow with its
// square.
#define TRIANGLES_PER_REFINED_BALL 600

// A block's part of the surface.
typedef struct BlockMesh {
    Mesh mesh;             // In cells from the block's corner.
    uint32_t *small_balls; // Those with centres in the block that need finer cells.
    size_t small_count, lost_count;
    Refinement refinement;

    uint32_t owned_count;
    // Its own vertices on its low sides, each as its place among those owned. Above that is its lattice edge, by which
    // they are sorted; or, in a refined block, they are in the order of `border_positions`.
    uint64_t *border;
    size_t border_count;
    IndexMap border_positions;
    size_t first_vertex, first_triangle;
} BlockMesh;

typedef struct BallMesher {
    BallBlocks blocks;
    double cell_size, most_detail;
    double smallest_radius; // That is refined for.
    BlockMesh *parts;
    float *scratch;                         // A block's values, for each worker.
    Attribute arrays[MESH_MOST_ATTRIBUTES]; // Those of the balls that the vertices get.
    size_t array_count;
    uint64_t *refined; // Sorted: a block's number, above that of a ball that is refined in or near it.
    size_t refined_count;
    Mesh *out;
} BallMesher;

static bool is_owned(const float *position)
{
    return (position[0] < BLOCK_CELLS) & (position[1] < BLOCK_CELLS) & (position[2] < BLOCK_CELLS);
}

// Numbers the lattice edge that a vertex on a low side lies on, in 16 bits: which side, then half cells along it.
static uint64_t edge_of(const float *position)
{
    int side = position[0] == 0 ? 0 : position[1] == 0 ? 1 : 2;
    uint64_t edge = (uint64_t)side;
    for (int turn = 1; turn < 3; turn++) {
        float along = position[(side + turn) % 3];
        edge = edge << 6 | (uint64_t)(2 * (int)along + (along > (float)(int)along));
    }
    return edge;
}

static bool is_on_low_side(const float *position)
{
    return (position[0] == 0) | (position[1] == 0) | (position[2] == 0);
}

static bool index_border(BlockMesh *part, float *scratch, Error *err)
{
    uint64_t *border = (uint64_t *)scratch;
    for (const float *at = part->mesh.positions; at < part->mesh.positions + 3 * part->mesh.vertex_count; at += 3) {
        if (!is_owned(at))
            continue;
        if (is_on_low_side(at))
            border[part->border_count++] = edge_of(at) << KEY_SHIFT | part->owned_count;
        part->owned_count++;
    }
    sort_by_16_bits(border, border + part->border_count, part->border_count, KEY_SHIFT);
    part->border = mem_copy(border, part->border_count, sizeof *border, err);
    return part->border != NULL;
}

// Vertices of finer cells lie on no edge of the lattice, so they are found by their exact positions.
static bool index_refined_border(BlockMesh *part, Error *err)
{
    part->owned_count = 0;
    for (const float *at = part->mesh.positions; at < part->mesh.positions + 3 * part->mesh.vertex_count; at += 3) {
        if (!is_owned(at))
            continue;
        if (is_on_low_side(at)) {
            uint32_t number;
            if (!index_map_add(&part->border_positions, at, 3 * sizeof *at, &number, err) ||
                !mem_reserve(&part->border, number + 1, err))
                return false;
            part->border[number] = part->owned_count;
        }
        part->owned_count++;
    }
    return true;
}

// The place, among the block's own vertices, of one on a low side. The block that asks sampled the same values, bit
// for bit, so it is there.
static uint32_t find_on_border(const BlockMesh *owner, const float position[3])
{
    if (owner->refinement.count) {
        uint32_t number = index_map_find(&owner->border_positions, position, 3 * sizeof *position);
        assert(number != INDEX_MAP_ABSENT);
        return (uint32_t)owner->border[number];
    }
    uint64_t edge = edge_of(position);
    const uint64_t *found = owner->border;
    for (size_t count = owner->border_count; count > 1; count -= count / 2)
        found += found[count / 2] >> KEY_SHIFT <= edge ? count / 2 : 0;
    assert(owner->border_count > 0 && *found >> KEY_SHIFT == edge);
    return (uint32_t)*found;
}

// Whether a small ball can show, going by the corners of its cell: one that adds must not be buried, and one that
// carves needs a solid that it can break.
static bool is_exposed(float strength, float threshold, float lowest, float highest)
{
    return strength > 0 ? lowest <= threshold : strength < 0 && highest > threshold && lowest + strength <= threshold;
}

// Lists the balls in the block that need finer cells, and counts as lost those that cannot have them.
static bool find_small_balls(const BallMesher *mesher, const BallBlock *block, const Grid *field,
                             const int32_t start[3], BlockMesh *part, Error *err)
{
    const BallBlocks *blocks = &mesher->blocks;
    const Balls *balls = blocks->balls;
    for (size_t i = block->first; i < block->first + block->count; i++) {
        uint32_t index = blocks->members[i];
        const LatticeBall *ball = &blocks->placed[index];
        if (octree_is_needless(ball) || blocks_corner_of(ball->cell[0]) != block->corner[0] ||
            blocks_corner_of(ball->cell[1]) != block->corner[1] || blocks_corner_of(ball->cell[2]) != block->corner[2])
            continue;
        float lowest = INFINITY, highest = -INFINITY, strength = balls_strength(balls, index);
        for (int corner = 0; corner < 8; corner++) {
            float value =
                *grid_at(field, ball->cell[0] - start[0] + (corner & 1), ball->cell[1] - start[1] + (corner >> 1 & 1),
                         ball->cell[2] - start[2] + (corner >> 2));
            lowest = MIN(lowest, value);
            highest = MAX(highest, value);
        }
        if (!is_exposed(strength, balls->threshold, lowest, highest))
            continue;
        if (balls_radius(balls, index) < mesher->smallest_radius || !octree_can_resolve(ball)) {
            // One that is large enough to make a sample solid, and has one beside it, is there after a fashion.
            part->lost_count += strength > balls->threshold && (highest <= balls->threshold || ball->size < 0.5F);
            continue;
        }
        if (!mem_reserve(&part->small_balls, part->small_count + 1, err))
            return false;
        part->small_balls[part->small_count++] = index;
    }
    return true;
}

// How far apart floats are in the finished mesh, at most, in this block. In cells.
static double float_step_in(const BallBlock *block)
{
    int32_t farthest = MAX(MAX(abs(block->corner[0]), abs(block->corner[1])), abs(block->corner[2])) + BLOCK_CELLS;
    return (double)farthest / (1 << FLOAT_FRACTION_BITS);
}

static bool check_precision(const BallMesher *mesher, const BallBlock *block, Error *err)
{
    if (FEWEST_FLOATS_PER_CELL * float_step_in(block) <= 1)
        return true;
    const BallBlocks *blocks = &mesher->blocks;
    const Particles *particles = &blocks->balls->particles;
    Box centres = positions_bounds(particles->positions, particles->count);
    return error_set(err, ERROR_TOO_LARGE,
                     "the balls are spread over %.4g units, too widely for a mesh's 32-bit floats to hold cells of "
                     "%.3g around ball %u; remove stray balls, or mesh each group apart",
                     vec3_largest(box_size(centres)), mesher->cell_size, blocks->members[block->first]);
}

static bool mesh_block(void *context, Step step)
{
    const BallMesher *mesher = context;
    const Balls *balls = mesher->blocks.balls;
    const BallBlock *block = &mesher->blocks.all[step.index];
    BlockMesh *part = &mesher->parts[step.index];
    float *scratch = mesher->scratch + BLOCK_VALUES * (size_t)step.worker;
    Grid field;
    int32_t start[3];
    if (!blocks_sample(&mesher->blocks, block, scratch, &field, start, step.err) ||
        !march_grid(&field, (Isosurface){.level = balls->threshold}, &part->mesh, step.err) ||
        !find_small_balls(mesher, block, &field, start, part, step.err))
        return false;
    if (!part->mesh.vertex_count)
        return true;
    if (!check_precision(mesher, block, step.err))
        return false;
    float shift[3];
    for (int axis = 0; axis < 3; axis++)
        shift[axis] = (float)(start[axis] - block->corner[axis]);
    for (float *at = part->mesh.positions; at < part->mesh.positions + 3 * part->mesh.vertex_count; at += 3) {
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++)
            at[axis] += shift[axis];
    }
    return index_border(part, scratch, step.err);
}

// Lists a small ball for each block whose cells its refinement may change.
static bool list_refined_ball(BallMesher *mesher, uint32_t index, Error *err)
{
    const int32_t *cell = mesher->blocks.placed[index].cell;
    int32_t from[3], at[3];
    for (int axis = 0; axis < 3; axis++)
        from[axis] = blocks_corner_of(cell[axis] - REFINE_MARGIN);
    for (at[2] = from[2]; at[2] <= cell[2] + REFINE_MARGIN; at[2] += BLOCK_CELLS) {
        for (at[1] = from[1]; at[1] <= cell[1] + REFINE_MARGIN; at[1] += BLOCK_CELLS) {
            for (at[0] = from[0]; at[0] <= cell[0] + REFINE_MARGIN; at[0] += BLOCK_CELLS) {
                const BallBlock *block = blocks_find(&mesher->blocks, at);
                if (!block)
                    continue;
                if (!mem_reserve(&mesher->refined, mesher->refined_count + 1, err))
                    return false;
                mesher->refined[mesher->refined_count++] = (uint64_t)(block - mesher->blocks.all) << KEY_SHIFT | index;
            }
        }
    }
    return true;
}

static bool refine_part(void *context, Step step)
{
    const BallMesher *mesher = context;
    BlockMesh *part = &mesher->parts[step.index];
    if (!part->refinement.count)
        return true;
    return refine_block(&mesher->blocks, &mesher->blocks.all[step.index], part->refinement, &part->mesh, step.err) &&
           index_refined_border(part, step.err);
}

// The small balls share as many triangles as the mesh has so far.
static bool refine_small_balls(BallMesher *mesher, Error *err)
{
    size_t triangles = 0, small_count = 0;
    for (const BlockMesh *part = mesher->parts; part < mesher->parts + mesher->blocks.count; part++) {
        triangles += part->mesh.triangle_count;
        small_count += part->small_count;
        for (size_t i = 0; i < part->small_count; i++) {
            if (!list_refined_ball(mesher, part->small_balls[i], err))
                return false;
        }
    }
    if (!small_count)
        return true;
    double detail = sqrt((double)triangles / (double)small_count / TRIANGLES_PER_REFINED_BALL);
    detail = CLAMP(detail, BALLS_LEAST_DETAIL, mesher->most_detail);
    sort_words(mesher->refined, mesher->refined_count);
    for (const uint64_t *word = mesher->refined; word < mesher->refined + mesher->refined_count; word++) {
        Refinement *refinement = &mesher->parts[*word >> KEY_SHIFT].refinement;
        *refinement = (Refinement){word - refinement->count, refinement->count + 1, detail};
    }
    return parallel_for(mesher->blocks.count, refine_part, mesher, err);
}

// The number, in the whole mesh, of a vertex on one of a block's high sides.
static uint32_t borrow_vertex(const BallMesher *mesher, const BallBlock *block, const float *position)
{
    int32_t corner[3];
    float there[3];
    for (int axis = 0; axis < 3; axis++) {
        int shift = position[axis] < BLOCK_CELLS ? 0 : BLOCK_CELLS;
        corner[axis] = block->corner[axis] + shift;
        there[axis] = position[axis] - (float)shift;
    }
    const BallBlock *neighbour = blocks_find(&mesher->blocks, corner);
    assert(neighbour); // The ball that makes the edge's end solid reaches its samples too.
    const BlockMesh *owner = &mesher->parts[neighbour - mesher->blocks.all];
    return (uint32_t)owner->first_vertex + find_on_border(owner, there);
}

// Far from the origin, a vertex near the end of its edge rounds to that end, where other edges' vertices may land too.
// Keeping it one float inside the edge leaves all vertices distinct and no triangle flat.
static void keep_off_edge_ends(const double corner[3], const float *position, double cell_size, float *rounded)
{
    for (int axis = 0; axis < 3; axis++) {
        float cell = floorf(position[axis]);
        if (cell == position[axis])
            continue;
        float low = (float)((corner[axis] + cell) * cell_size), high = (float)((corner[axis] + cell + 1) * cell_size);
        rounded[axis] = CLAMP(rounded[axis], nextafterf(low, high), nextafterf(high, low));
    }
}

// It leaves only the block's own vertices among its positions.
static bool blend_block(const BallMesher *mesher, const BallBlock *block, BlockMesh *part, Error *err)
{
    float *positions = part->mesh.positions, *kept = positions;
    for (const float *at = positions; at < positions + 3 * part->mesh.vertex_count; at += 3) {
        memmove(kept, at, 3 * sizeof *at);
        kept += is_owned(at) ? 3 : 0;
    }
    BlockVertices vertices = {positions, part->first_vertex, part->owned_count};
    return SIMD(blocks_blend)(&mesher->blocks, block, mesher->arrays, vertices, mesher->out, err);
}

static bool weld_block(void *context, Step step)
{
    const BallMesher *mesher = context;
    const BallBlock *block = &mesher->blocks.all[step.index];
    BlockMesh *part = &mesher->parts[step.index];
    // Copies, which the compiler knows that the stores below leave alone.
    const Mesh mesh = part->mesh, out = *mesher->out;
    const double corner[3] = {block->corner[0], block->corner[1], block->corner[2]}, cell_size = mesher->cell_size;
    bool is_far = float_step_in(block) * CROSSING_STEPS >= 1;
    uint32_t *numbers = mem_alloc(mesh.vertex_count, sizeof *numbers, step.err);
    if (!numbers)
        return false;
    for (size_t i = 0, next = part->first_vertex; i < mesh.vertex_count; i++) {
        const float *position = mesh.positions + 3 * i;
        if (!is_owned(position)) {
            numbers[i] = borrow_vertex(mesher, block, position);
            continue;
        }
#pragma GCC unroll 3
        for (size_t axis = 0; axis < 3; axis++)
            out.positions[3 * next + axis] = (float)((corner[axis] + position[axis]) * cell_size);
        if (is_far)
            keep_off_edge_ends(corner, position, cell_size, out.positions + 3 * next);
        memcpy(out.normals + 3 * next, mesh.normals + 3 * i, 3 * sizeof(float));
        numbers[i] = (uint32_t)next++;
    }
    uint32_t *indices = out.indices + 3 * part->first_triangle;
    for (size_t i = 0; i < 3 * (size_t)mesh.triangle_count; i++)
        indices[i] = numbers[mesh.indices[i]];
    mem_free(numbers);
    bool blended = !mesher->array_count || !part->owned_count || blend_block(mesher, block, part, step.err);
    mesh_free(&part->mesh);
    return blended;
}

static bool allocate_whole(const BallMesher *mesher, Error *err)
{
    size_t vertices = 0, triangles = 0;
    for (BlockMesh *part = mesher->parts; part < mesher->parts + mesher->blocks.count; part++) {
        part->first_vertex = vertices;
        part->first_triangle = triangles;
        vertices += part->owned_count;
        triangles += part->mesh.triangle_count;
    }
    if (!mesh_alloc(vertices, triangles, mesher->out, err))
        return false;
    mesher->out->origin = mesher->blocks.balls->particles.origin;
    for (size_t i = 0; i < mesher->array_count; i++)
        if (!mesh_add_attribute(mesher->out, &mesher->arrays[i].layout, err))
            return false;
    return true;
}

static void mesher_free(BallMesher *mesher)
{
    for (size_t i = 0; mesher->parts && i < mesher->blocks.count; i++) {
        mesh_free(&mesher->parts[i].mesh);
        mem_free(mesher->parts[i].small_balls);
        mem_free(mesher->parts[i].border);
        index_map_free(&mesher->parts[i].border_positions);
    }
    mem_free(mesher->refined);
    mem_free(mesher->parts);
    mem_free(mesher->scratch);
    blocks_free(&mesher->blocks);
}

static size_t count_lost(const BallMesher *mesher)
{
    const BallBlocks *blocks = &mesher->blocks;
    size_t lost = 0;
    for (size_t i = 0; i < blocks->count; i++)
        lost += mesher->parts[i].lost_count;
    for (size_t i = 0; i < blocks->balls->particles.count; i++)
        lost += blocks->placed[i].reach == 0 && balls_radius(blocks->balls, i) > 0;
    return lost;
}

static bool mesh_blocks(BallMesher *mesher, Error *err)
{
    size_t count = mesher->blocks.count;
    mesher->parts = mem_alloc_zeroed(count, sizeof *mesher->parts, err);
    if (!mesher->parts)
        return false;
    mesher->scratch = mem_alloc((size_t)compute_workers(), BLOCK_VALUES * sizeof(float), err);
    return mesher->scratch && parallel_for(count, mesh_block, mesher, err) && refine_small_balls(mesher, err) &&
           allocate_whole(mesher, err) && parallel_for(count, weld_block, mesher, err);
}

bool balls_mesh(const Balls *balls, BallMeshing meshing, Mesh *out, size_t *lost, Error *err)
{
    *out = (Mesh){0};
    BallMesher mesher = {.cell_size = meshing.cell_size, .most_detail = meshing.most_detail, .out = out};
    assert(meshing.array_count < MESH_MOST_ATTRIBUTES);
    if (balls->particles.colors)
        mesher.arrays[mesher.array_count++] = (Attribute){attribute_color, balls->particles.colors};
    for (size_t i = 0; i < meshing.array_count; i++)
        mesher.arrays[mesher.array_count++] = meshing.arrays[i];
    mesher.smallest_radius = meshing.most_detail > 0 ? BALLS_SMALLEST_SHARE * balls_median_radius(balls) : INFINITY;
    bool done = blocks_gather(balls, meshing.cell_size, mesher.smallest_radius, &mesher.blocks, err) &&
                mesh_blocks(&mesher, err);
    *lost = done ? count_lost(&mesher) : 0;
    mesher_free(&mesher);
    if (!done)
        mesh_free(out);
    return done;
}
