// The metaballs' surface: marching cubes in each block that balls reach, welded along the blocks' sides.
//
// A vertex on a side that two blocks share belongs to the upper one. The lower one finds it there by its edge.
#include "base/compute.h"
#include "geometry/balls/blocks.h"
#include "geometry/march.h"
#include "geometry/sort.h"

enum { BLOCK_VALUES = BLOCK_SAMPLES * BLOCK_SAMPLES * BLOCK_SAMPLES, EDGE_SHIFT = 32 };

// A block's share of the surface.
typedef struct Piece {
    Mesh mesh; // In cells from the block's corner.
    uint32_t owned_count;
    uint64_t *border; // Its own vertices on its low sides, sorted: the edge, above the place among those owned.
    size_t border_count;
    size_t first_vertex, first_triangle;
} Piece;

typedef struct Mesher {
    Blocks blocks;
    double cell_size;
    Piece *pieces;
    float *scratch; // Two blocks' values for each worker.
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

static bool index_border(Piece *piece, float *scratch, Error *err)
{
    uint64_t *border = (uint64_t *)scratch;
    for (const float *at = piece->mesh.positions; at < piece->mesh.positions + 3 * piece->mesh.vertex_count; at += 3) {
        if (!is_owned(at))
            continue;
        if ((at[0] == 0) | (at[1] == 0) | (at[2] == 0))
            border[piece->border_count++] = edge_of(at) << EDGE_SHIFT | piece->owned_count;
        piece->owned_count++;
    }
    sort_by_16_bits(border, border + piece->border_count, piece->border_count, EDGE_SHIFT);
    return (piece->border = mem_copy(border, piece->border_count, sizeof *border, err));
}

// The value at a point on one of the grid's edges.
static float value_on_edge(const Grid *grid, const float *position)
{
    int x = (int)position[0], y = (int)position[1], z = (int)position[2];
    const float *low = grid_at(grid, x, y, z);
    const float *high =
        grid_at(grid, x + (position[0] > (float)x), y + (position[1] > (float)y), z + (position[2] > (float)z));
    float along = (position[0] - (float)x) + (position[1] - (float)y) + (position[2] - (float)z);
    return *low + along * (*high - *low);
}

static bool blend_colors(const Blocks *blocks, const Block *block, float *scratch, Mesh *mesh, Error *err)
{
    Grid weights, levels;
    int32_t start[3];
    if (!(mesh->colors = mem_alloc(mesh->vertex_count, sizeof(Color), err)) ||
        !blocks_sample(blocks, block, CHANNEL_WEIGHT, scratch, &weights, start, err))
        return false;
    memset(mesh->colors, UINT8_MAX, mem_size(mesh->colors));
    for (Channel channel = CHANNEL_RED; channel <= CHANNEL_BLUE; channel++) {
        if (!blocks_sample(blocks, block, channel, scratch + BLOCK_VALUES, &levels, start, err))
            return false;
        for (size_t i = 0; i < mesh->vertex_count; i++) {
            // The weight is not zero, as the edge has a solid end.
            const float *position = mesh->positions + 3 * i;
            float level = value_on_edge(&levels, position) / value_on_edge(&weights, position);
            ((uint8_t *)&mesh->colors[i])[channel - CHANNEL_RED] = (uint8_t)MIN(level + 0.5F, UINT8_MAX);
        }
    }
    return true;
}

static bool mesh_block(void *context, Step step)
{
    const Mesher *mesher = context;
    const Balls *balls = mesher->blocks.balls;
    const Block *block = &mesher->blocks.all[step.index];
    Piece *piece = &mesher->pieces[step.index];
    float *scratch = mesher->scratch + 2 * BLOCK_VALUES * (size_t)step.worker;
    Grid field;
    int32_t start[3];
    if (!blocks_sample(&mesher->blocks, block, CHANNEL_FIELD, scratch, &field, start, step.err) ||
        !march_grid(&field, (Isosurface){.level = balls->threshold}, &piece->mesh, step.err))
        return false;
    if (!piece->mesh.vertex_count)
        return true;
    if (balls->particles.colors && !blend_colors(&mesher->blocks, block, scratch, &piece->mesh, step.err))
        return false;
    for (size_t i = 0; i < piece->mesh.vertex_count; i++) {
        for (size_t axis = 0; axis < 3; axis++)
            piece->mesh.positions[3 * i + axis] += (float)(start[axis] - block->corner[axis]);
    }
    return index_border(piece, scratch, step.err);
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
    const Piece *owner = &mesher->pieces[blocks_find(&mesher->blocks, corner) - mesher->blocks.all];
    uint64_t edge = edge_of(there);
    const uint64_t *found = owner->border;
    for (size_t count = owner->border_count; count > 1; count -= count / 2)
        found += found[count / 2] >> EDGE_SHIFT <= edge ? count / 2 : 0;
    return (uint32_t)owner->first_vertex + (uint32_t)*found;
}

static void copy_vertex(const Mesher *mesher, const Block *block, const Mesh *part, size_t from, size_t to)
{
    Mesh *out = mesher->out;
    for (size_t axis = 0; axis < 3; axis++) {
        double cells = (double)block->corner[axis] + part->positions[3 * from + axis];
        out->positions[3 * to + axis] = (float)(cells * mesher->cell_size);
    }
    memcpy(out->normals + 3 * to, part->normals + 3 * from, 3 * sizeof(float));
    if (out->colors)
        out->colors[to] = part->colors[from];
}

static bool weld_block(void *context, Step step)
{
    const Mesher *mesher = context;
    const Block *block = &mesher->blocks.all[step.index];
    Piece *piece = &mesher->pieces[step.index];
    const Mesh *part = &piece->mesh;
    uint32_t *numbers = mem_alloc(part->vertex_count, sizeof *numbers, step.err);
    if (!numbers)
        return false;
    for (size_t i = 0, next = piece->first_vertex; i < part->vertex_count; i++) {
        if (is_owned(part->positions + 3 * i)) {
            copy_vertex(mesher, block, part, i, next);
            numbers[i] = (uint32_t)next++;
        } else {
            numbers[i] = borrow_vertex(mesher, block, part->positions + 3 * i);
        }
    }
    for (size_t i = 0; i < 3 * (size_t)part->triangle_count; i++)
        mesher->out->indices[3 * piece->first_triangle + i] = numbers[part->indices[i]];
    mem_free(numbers);
    mesh_free(&piece->mesh);
    return true;
}

static bool allocate_whole(const Mesher *mesher, Error *err)
{
    size_t vertices = 0, triangles = 0;
    for (Piece *piece = mesher->pieces; piece < mesher->pieces + mesher->blocks.count; piece++) {
        piece->first_vertex = vertices;
        piece->first_triangle = triangles;
        vertices += piece->owned_count;
        triangles += piece->mesh.triangle_count;
    }
    const Particles *particles = &mesher->blocks.balls->particles;
    if (!mesh_alloc(vertices, triangles, mesher->out, err))
        return false;
    mesher->out->origin = particles->origin;
    return !particles->colors || (mesher->out->colors = mem_alloc(vertices, sizeof(Color), err));
}

static void mesher_free(Mesher *mesher)
{
    for (size_t i = 0; mesher->pieces && i < mesher->blocks.count; i++) {
        mesh_free(&mesher->pieces[i].mesh);
        mem_free(mesher->pieces[i].border);
    }
    mem_free(mesher->pieces);
    mem_free(mesher->scratch);
    blocks_free(&mesher->blocks);
}

bool balls_mesh(const Balls *balls, double cell_size, Mesh *out, Error *err)
{
    *out = (Mesh){0};
    Mesher mesher = {.cell_size = cell_size, .out = out};
    bool done = blocks_gather(balls, cell_size, &mesher.blocks, err) &&
                (mesher.pieces = mem_alloc_zeroed(mesher.blocks.count, sizeof(Piece), err)) &&
                (mesher.scratch = mem_alloc((size_t)compute_workers(), 2 * sizeof(float) * BLOCK_VALUES, err)) &&
                parallel_for(mesher.blocks.count, mesh_block, &mesher, err) && allocate_whole(&mesher, err) &&
                parallel_for(mesher.blocks.count, weld_block, &mesher, err);
    mesher_free(&mesher);
    if (!done)
        mesh_free(out);
    return done;
}
