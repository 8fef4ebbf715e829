// From planes of signs to lists of crossed edges and cell cases, a word of cells at a time.
//
// The last sample along each axis is taken twice. The flat cells that this adds have no triangles, but with them
// every edge is the lowest edge of some cell, so one walk over the cells finds all the crossings.
#include "geometry/mesher/cases.h"
#include "geometry/mesher/chunk.h"
#include "geometry/mesher/lattice.h"

// Words are loaded seven bytes apart, so that each holds the sample after its last cell.
enum { WORD_CELLS = 56, WORD_BYTES = 7 };

// The ends of the lists.
typedef struct Cursor {
    size_t crossings[3], cells;
} Cursor;

ALWAYS_INLINE uint64_t load_word(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static bool grow_lists(ScanLists *lists, size_t count, Error *err)
{
    count = MAX(2 * count, 1024);
    for (int axis = 0; axis < 3; axis++) {
        if (!mem_reserve(&lists->crossings[axis], count, err))
            return false;
    }
    if (!mem_reserve(&lists->cells, count, err))
        return false;
    lists->capacity = count;
    return true;
}

// Appends without a branch: each list is written every time, and moves on only if its edge is crossed.
ALWAYS_INLINE void list_cells(const uint64_t rows[4], uint64_t active, uint32_t place, const ScanLists *lists,
                              Cursor *at)
{
    uint32_t *along_x = lists->crossings[0], *along_y = lists->crossings[1], *along_z = lists->crossings[2];
    uint16_t *cells = lists->cells;
    for (; active; active &= active - 1) {
        unsigned x = (unsigned)__builtin_ctzll(active);
        size_t corners =
            (rows[0] >> x & 3) + 4 * ((rows[1] >> x & 3) + 4 * ((rows[2] >> x & 3) + 4 * (rows[3] >> x & 3)));
        cells[at->cells++] = (uint16_t)corners;
        along_x[at->crossings[0]] = along_y[at->crossings[1]] = along_z[at->crossings[2]] = place + x;
        at->crossings[0] += cases[corners].advance[COUNTER_X];
        at->crossings[1] += cases[corners].advance[COUNTER_Y];
        at->crossings[2] += cases[corners].advance[COUNTER_Z];
    }
}

ALWAYS_INLINE void silence_cells(uint16_t *cells, uint64_t active, uint64_t silent)
{
    for (silent &= active; silent; silent &= silent - 1)
        cells[__builtin_popcountll(active & ((silent & -silent) - 1))] |= CASE_SILENT;
}

ALWAYS_INLINE void scan_row(const LatticeShape *shape, int y, int z, const uint8_t *signs, const uint8_t *next_signs,
                            const ScanLists *lists, Cursor *at)
{
    size_t row_bytes = signs_row_bytes(shape), near = (size_t)y * row_bytes;
    size_t far = y + 1 < shape->samples[1] ? near + row_bytes : near;
    for (int x = 0, width = shape->samples[0]; x < width; x += WORD_CELLS, near += WORD_BYTES, far += WORD_BYTES) {
        uint64_t rows[4] = {load_word(signs + near), load_word(signs + far), load_word(next_signs + near),
                            load_word(next_signs + far)};
        uint64_t any = rows[0] | rows[1] | rows[2] | rows[3], all = rows[0] & rows[1] & rows[2] & rows[3];
        uint64_t active = (any | any >> 1) & ~(all & all >> 1) & (((uint64_t)1 << MIN(width - x, WORD_CELLS)) - 1);
        if (!active)
            continue;
        uint16_t *first_cell = lists->cells + at->cells;
        list_cells(rows, active, (uint32_t)(x | y << CROSSING_Y_SHIFT), lists, at);
        uint64_t flat = width - x <= WORD_CELLS ? (uint64_t)1 << (width - x - 1) : 0;
        silence_cells(first_cell, active, flat | (shape->seams ? chunk_seam_cells(shape->seams, y, z) : 0));
    }
}

// How many of the rows after row y are the same as it in both planes, at least. Most rows are sky or rock.
ALWAYS_INLINE int repeats_of_row(const LatticeShape *shape, int y, const uint8_t *signs, const uint8_t *next_signs)
{
    size_t row_bytes = signs_row_bytes(shape), start = (size_t)y * row_bytes, at = start;
    for (; at + row_bytes + sizeof(I32x8) <= signs_plane_bytes(shape); at += sizeof(I32x8)) {
        if (i32x8_bits(WHERE(i32x8_load(signs + at), !=, i32x8_load(signs + at + row_bytes)) |
                       WHERE(i32x8_load(next_signs + at), !=, i32x8_load(next_signs + at + row_bytes))))
            break;
    }
    return (int)((uint32_t)(at - start) / (uint32_t)row_bytes);
}

static bool keep_lists(Layer *layer, const ScanLists *lists, Arena *arena, Error *err)
{
    size_t count = layer_vertex_count(layer);
    if (count == 0 && layer->cell_count == 0)
        return true;
    if (!(layer->crossings = arena_alloc(arena, count + LANES, sizeof(uint32_t), err)) ||
        !(layer->normals = arena_alloc(arena, count + LANES, sizeof(uint32_t), err)) ||
        !(layer->cells = arena_alloc(arena, layer->cell_count, sizeof(uint16_t), err)))
        return false;
    uint32_t *end = layer->crossings;
    for (int axis = 0; axis < 3; axis++)
        end = mempcpy(end, lists->crossings[axis], layer->counts[axis] * sizeof(uint32_t));

    uint32_t index_count = 0;
    for (uint32_t i = 0; i < layer->cell_count; i++)
        index_count += cases[lists->cells[i]].index_count;
    layer->triangle_count = index_count / 3;
    memcpy(layer->cells, lists->cells, layer->cell_count * sizeof(uint16_t));
    return true;
}

bool SIMD(lattice_scan)(Lattice *lattice, int z, const uint8_t *signs, const uint8_t *next_signs, ScanLists *lists,
                        Arena *arena, Error *err)
{
    const LatticeShape shape = lattice->shape;
    Layer *layer = &lattice->layers[z];
    Cursor at = {0};
    for (int y = 0; y < shape.samples[1]; y++) {
        size_t most = at.cells + (size_t)shape.samples[0];
        if (most > lists->capacity && !grow_lists(lists, most, err))
            return false;
        // The last row and the last layer hold only flat cells, which no walk needs.
        if (y + 1 == shape.samples[1] && z + 1 < shape.samples[2])
            layer->cell_count = (uint32_t)at.cells;
        size_t cells_before = at.cells;
        scan_row(&shape, y, z, signs, next_signs, lists, &at);
        for (int axis = 0; axis < 3 && y == 0; axis++)
            layer->first_row_counts[axis] = (uint32_t)at.crossings[axis];
        if (at.cells == cells_before) {
            int repeats = repeats_of_row(&shape, y, signs, next_signs);
            y += MAX(repeats - 1, 0);
        }
    }
    for (int axis = 0; axis < 3; axis++)
        layer->counts[axis] = (uint32_t)at.crossings[axis];
    return keep_lists(layer, lists, arena, err);
}
