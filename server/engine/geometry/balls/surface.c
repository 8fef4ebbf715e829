// The metaballs' surface: marching cubes in each block that balls reach, welded along the blocks' sides.
//
// A vertex on a side that two blocks share belongs to the upper one. The lower one finds it there by its edge.
#include "base/compute.h"
#include "geometry/balls/blocks.h"
#include "geometry/mesher/march.h"
#include "geometry/sort.h"

enum { EDGE_SHIFT = 32 };

// A block's share of the surface.
typedef struct Share {
    Mesh mesh; // In cells from the block's corner.
    uint32_t owned_count;
    uint64_t *border; // Its own vertices on its low sides, sorted: the edge, above the place among those owned.
    size_t border_count;
    size_t first_vertex, first_triangle;
} Share;

typedef struct Mesher {
    Blocks blocks;
    double cell_size;
    Share *shares;
    float *scratch;
    size_t scratch_values; // For each worker: a block's, in each channel that is sampled.
    Mesh *out;
} Mesher;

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

static bool index_border(Share *share, float *scratch, Error *err)
{
    uint64_t *border = (uint64_t *)scratch;
    for (const float *at = share->mesh.positions; at < share->mesh.positions + 3 * share->mesh.vertex_count; at += 3) {
        if (!is_owned(at))
            continue;
        if ((at[0] == 0) | (at[1] == 0) | (at[2] == 0))
            border[share->border_count++] = edge_of(at) << EDGE_SHIFT | share->owned_count;
        share->owned_count++;
    }
    sort_by_16_bits(border, border + share->border_count, share->border_count, EDGE_SHIFT);
    return (share->border = mem_copy(border, share->border_count, sizeof *border, err));
}

// A point on one of a grid's edges: the places of the edge's ends among the values, and how far along it lies.
typedef struct EdgePoint {
    ptrdiff_t low, high;
    float along;
} EdgePoint;

ALWAYS_INLINE EdgePoint edge_point(const Grid *grid, const float *position)
{
    int x = (int)position[0], y = (int)position[1], z = (int)position[2];
    float dx = position[0] - (float)x, dy = position[1] - (float)y, dz = position[2] - (float)z;
    return (EdgePoint){grid_at(grid, x, y, z) - grid->values,
                       grid_at(grid, x + (dx > 0), y + (dy > 0), z + (dz > 0)) - grid->values, dx + dy + dz};
}

ALWAYS_INLINE float value_at(const float *values, EdgePoint point)
{
    return values[point.low] + point.along * (values[point.high] - values[point.low]);
}

// The grids of all the channels have one shape.
static bool blend_colors(const Blocks *blocks, const Block *block, float *scratch, Mesh *mesh, Error *err)
{
    Grid grid;
    int32_t start[3];
    for (Channel channel = CHANNEL_WEIGHT; channel < CHANNEL_COUNT; channel++) {
        if (!blocks_sample(blocks, block, channel, scratch + channel * BLOCK_VALUES, &grid, start, err))
            return false;
    }
    Color *colors = mesh_add_attribute(mesh, &attribute_color, err);
    if (!colors)
        return false;
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        EdgePoint point = edge_point(&grid, mesh->positions + 3 * i);
        float weight = value_at(scratch + CHANNEL_WEIGHT * BLOCK_VALUES, point); // Not zero: the edge has a solid end.
        uint8_t levels[3];
        for (int part = 0; part < 3; part++) {
            float level = value_at(scratch + (CHANNEL_RED + part) * BLOCK_VALUES, point) / weight;
            levels[part] = (uint8_t)MIN(level + 0.5F, UINT8_MAX);
        }
        colors[i] = (Color){levels[0], levels[1], levels[2], UINT8_MAX};
    }
    return true;
}

static bool mesh_block(void *context, Step step)
{
    const Mesher *mesher = context;
    const Balls *balls = mesher->blocks.balls;
    const Block *block = &mesher->blocks.all[step.index];
    Share *share = &mesher->shares[step.index];
    float *scratch = mesher->scratch + mesher->scratch_values * (size_t)step.worker;
    Grid field;
    int32_t start[3];
    if (!blocks_sample(&mesher->blocks, block, CHANNEL_FIELD, scratch, &field, start, step.err) ||
        !march_grid(&field, (Isosurface){.level = balls->threshold}, &share->mesh, step.err))
        return false;
    if (!share->mesh.vertex_count)
        return true;
    if (balls->particles.colors && !blend_colors(&mesher->blocks, block, scratch, &share->mesh, step.err))
        return false;
    float shift[3];
    for (int axis = 0; axis < 3; axis++)
        shift[axis] = (float)(start[axis] - block->corner[axis]);
    for (float *at = share->mesh.positions; at < share->mesh.positions + 3 * share->mesh.vertex_count; at += 3) {
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++)
            at[axis] += shift[axis];
    }
    return index_border(share, scratch, step.err);
}

// The number, in the whole mesh, of a vertex on one of a block's high sides. The neighbour has it too, since both
// blocks sampled the same values at its edge's ends.
static uint32_t borrow_vertex(const Mesher *mesher, const Block *block, const float *position)
{
    int32_t corner[3];
    float there[3];
    for (int axis = 0; axis < 3; axis++) {
        int shift = position[axis] < BLOCK_CELLS ? 0 : BLOCK_CELLS;
        corner[axis] = block->corner[axis] + shift;
        there[axis] = position[axis] - (float)shift;
    }
    const Share *owner = &mesher->shares[blocks_find(&mesher->blocks, corner) - mesher->blocks.all];
    uint64_t edge = edge_of(there);
    const uint64_t *found = owner->border;
    for (size_t count = owner->border_count; count > 1; count -= count / 2)
        found += found[count / 2] >> EDGE_SHIFT <= edge ? count / 2 : 0;
    return (uint32_t)owner->first_vertex + (uint32_t)*found;
}

static bool weld_block(void *context, Step step)
{
    const Mesher *mesher = context;
    const Block *block = &mesher->blocks.all[step.index];
    Share *share = &mesher->shares[step.index];
    // Copies, which the compiler knows that the stores below leave alone.
    const Mesh part = share->mesh, out = *mesher->out;
    const double corner[3] = {block->corner[0], block->corner[1], block->corner[2]}, cell_size = mesher->cell_size;
    uint32_t *numbers = mem_alloc(part.vertex_count, sizeof *numbers, step.err);
    if (!numbers)
        return false;
    for (size_t i = 0, next = share->first_vertex; i < part.vertex_count; i++) {
        const float *position = part.positions + 3 * i;
        if (!is_owned(position)) {
            numbers[i] = borrow_vertex(mesher, block, position);
            continue;
        }
#pragma GCC unroll 3
        for (size_t axis = 0; axis < 3; axis++)
            out.positions[3 * next + axis] = (float)((corner[axis] + position[axis]) * cell_size);
        memcpy(out.normals + 3 * next, part.normals + 3 * i, 3 * sizeof(float));
        mesh_copy_attributes(&out, next, &part, i);
        numbers[i] = (uint32_t)next++;
    }
    uint32_t *indices = out.indices + 3 * share->first_triangle;
    for (size_t i = 0; i < 3 * (size_t)part.triangle_count; i++)
        indices[i] = numbers[part.indices[i]];
    mem_free(numbers);
    mesh_free(&share->mesh);
    return true;
}

static bool allocate_whole(const Mesher *mesher, Error *err)
{
    size_t vertices = 0, triangles = 0;
    for (Share *share = mesher->shares; share < mesher->shares + mesher->blocks.count; share++) {
        share->first_vertex = vertices;
        share->first_triangle = triangles;
        vertices += share->owned_count;
        triangles += share->mesh.triangle_count;
    }
    const Particles *particles = &mesher->blocks.balls->particles;
    if (!mesh_alloc(vertices, triangles, mesher->out, err))
        return false;
    mesher->out->origin = particles->origin;
    return !particles->colors || mesh_add_attribute(mesher->out, &attribute_color, err);
}

static void mesher_free(Mesher *mesher)
{
    for (size_t i = 0; mesher->shares && i < mesher->blocks.count; i++) {
        mesh_free(&mesher->shares[i].mesh);
        mem_free(mesher->shares[i].border);
    }
    mem_free(mesher->shares);
    mem_free(mesher->scratch);
    blocks_free(&mesher->blocks);
}

bool balls_mesh(const Balls *balls, double cell_size, Mesh *out, Error *err)
{
    *out = (Mesh){0};
    size_t channels = balls->particles.colors ? CHANNEL_COUNT : 1;
    Mesher mesher = {.cell_size = cell_size, .scratch_values = channels * BLOCK_VALUES, .out = out};
    bool done = blocks_gather(balls, cell_size, &mesher.blocks, err) &&
                (mesher.shares = mem_alloc_zeroed(mesher.blocks.count, sizeof(Share), err)) &&
                (mesher.scratch = mem_alloc((size_t)compute_workers(), mesher.scratch_values * sizeof(float), err)) &&
                parallel_for(mesher.blocks.count, mesh_block, &mesher, err) && allocate_whole(&mesher, err) &&
                parallel_for(mesher.blocks.count, weld_block, &mesher, err);
    mesher_free(&mesher);
    if (!done)
        mesh_free(out);
    return done;
}
