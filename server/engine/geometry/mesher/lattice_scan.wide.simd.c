// From two planes of signs to a layer's lists of cell cases and crossed edges.
//
// The last sample along each axis is taken twice. The flat cells that this adds have no triangles, but with them
// every edge is the lowest edge of some cell, so the list of cells that the surface meets yields all the crossings.
#include "geometry/mesher/cases.h"
#include "geometry/mesher/chunk.h"
#include "geometry/mesher/lattice.h"

// A word of signs also holds the sample after its last cell.
enum { WORD_CELLS = 56, WORD_BYTES = 7 };

typedef uint8_t SignBytes __attribute__((vector_size(REGISTER_BYTES), aligned(1), may_alias));

// The four rows of signs around a row of cells, at dy + 2·dz.
typedef struct CellRow {
    const uint8_t *signs[4];
} CellRow;

typedef struct CellList {
    uint16_t *cases;
    uint32_t *places; // As in a crossing.
    size_t count;
} CellList;

ALWAYS_INLINE uint64_t load_word(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

ALWAYS_INLINE SignBytes load_bytes(const uint8_t *bytes)
{
    return *(const SignBytes *)bytes;
}

// A bit for each byte from `first` on, set if the nine samples around its eight cells differ in any of the rows.
ALWAYS_INLINE uint32_t mixed_bytes(const CellRow *row, size_t first)
{
    SignBytes any[2], all[2];
    for (int next = 0; next < 2; next++) {
        SignBytes a = load_bytes(row->signs[0] + first + next), b = load_bytes(row->signs[1] + first + next);
        SignBytes c = load_bytes(row->signs[2] + first + next), d = load_bytes(row->signs[3] + first + next);
        any[next] = a | b | c | d;
        all[next] = a & b & c & d;
    }
    RegisterBits empty = (RegisterBits)((any[0] | (any[1] & 1)) == 0);
    RegisterBits solid = (RegisterBits)((all[0] & (all[1] | 0xFE)) == 0xFF);
    return register_bits(~(empty | solid), 1);
}

// Lists the cells that the surface meets in the word from `x` on, and returns a bit for each.
ALWAYS_INLINE uint64_t list_word(const CellRow *row, int x, int y, int width, CellList *list)
{
    uint64_t words[4];
    for (int i = 0; i < 4; i++)
        words[i] = load_word(row->signs[i] + (unsigned)x / 8);
    uint64_t any = words[0] | words[1] | words[2] | words[3], all = words[0] & words[1] & words[2] & words[3];
    uint64_t active = (any | any >> 1) & ~(all & all >> 1) & (((uint64_t)1 << MIN(width - x, WORD_CELLS)) - 1);
    u64x4_list_bit_pairs(words, active, (uint32_t)(x | y << CROSSING_Y_SHIFT), list->places + list->count,
                         list->cases + list->count);
    list->count += (size_t)__builtin_popcountll(active);
    return active;
}

ALWAYS_INLINE void skip_triangles(uint16_t *listed, uint64_t active, uint64_t skipped)
{
    EACH_BIT (bit, skipped & active)
        listed[__builtin_popcountll(active & (((uint64_t)1 << bit) - 1))] |= CASE_NO_TRIANGLES;
}

// A row that fits in one word, as a chunk's does.
ALWAYS_INLINE void scan_short_row(const LatticeShape *shape, const CellRow *row, int y, int z, CellList *list)
{
    uint16_t *listed = list->cases + list->count;
    uint64_t active = list_word(row, 0, y, shape->samples[0], list);
    if (shape->seams && active)
        skip_triangles(listed, active, chunk_seam_cells(shape->seams, y, z));
}

// Most of a long row is all solid or all empty, so words start only at bytes that are neither. `readable` bytes of the
// plane follow the start of each row.
ALWAYS_INLINE void scan_long_row(int width, const CellRow *row, size_t readable, int y, CellList *list)
{
    size_t bytes = ((size_t)width + 7) / 8;
    for (size_t first = 0, next; first < bytes; first = next) {
        size_t count = MIN(bytes - first, REGISTER_BYTES);
        uint64_t mixed = first + REGISTER_BYTES < readable ? mixed_bytes(row, first) : UINT32_MAX;
        next = first + count;
        for (mixed &= ((uint64_t)1 << count) - 1; mixed;) {
            size_t byte = (size_t)__builtin_ctzll(mixed);
            list_word(row, (int)(8 * (first + byte)), y, width, list);
            mixed &= UINT64_MAX << WORD_BYTES << byte;
            next = MAX(next, first + byte + WORD_BYTES);
        }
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

static bool grow_lists(ScanLists *lists, size_t count, Error *err)
{
    count = MAX(2 * count, 1024);
    if (!mem_reserve(&lists->cases, count + WIDE_LANES, err) || !mem_reserve(&lists->places, count + WIDE_LANES, err))
        return false;
    lists->capacity = count;
    return true;
}

// 1 if the cell's lowest edge along `axis` is crossed. It takes one case or a vector of them.
#define CROSSES(cell_case, axis) (((cell_case) ^ (cell_case) >> (1 << (axis))) & 1)

static void count_crossings(const CellList *list, size_t count, uint32_t counts[3])
{
    uint32_t x = 0, y = 0, z = 0;
    for (size_t i = 0; i < count; i++) {
        x += CROSSES(list->cases[i], 0);
        y += CROSSES(list->cases[i], 1);
        z += CROSSES(list->cases[i], 2);
    }
    memcpy(counts, (uint32_t[]){x, y, z}, 3 * sizeof *counts);
}

// Each axis writes a vector past its end, which the next one then overwrites.
static void list_crossings(CellList list, uint32_t *to)
{
    memset(list.cases + list.count, 0, WIDE_LANES * sizeof *list.cases);
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        for (size_t i = 0; i < list.count; i += WIDE_LANES) {
            WideMask crosses = i32xn_above(CROSSES(i32xn_load_shorts(list.cases + i), axis), 0);
            to += i32xn_store_where(to, i32xn_load(list.places + i), crosses);
        }
    }
}

static bool fill_layer(Layer *layer, CellList list, Arena *arena, Error *err)
{
    if (list.count == 0)
        return true;
    count_crossings(&list, list.count, layer->counts);
    size_t room = layer_vertex_count(layer) + WIDE_LANES;
    layer->crossings = arena_alloc(arena, room, sizeof(uint32_t), err);
    layer->normals = layer->crossings ? arena_alloc(arena, room, sizeof(uint32_t), err) : NULL;
    layer->cells = layer->normals ? arena_alloc(arena, layer->cell_count, sizeof(uint16_t), err) : NULL;
    if (!layer->cells)
        return false;
    list_crossings(list, layer->crossings);

    uint32_t index_count = 0;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < layer->cell_count; i++)
        index_count += cases[list.cases[i]].index_count;
    layer->triangle_count = index_count / 3;
    memcpy(layer->cells, list.cases, layer->cell_count * sizeof(uint16_t));
    return true;
}

bool WIDE(lattice_scan)(Lattice *lattice, int z, const uint8_t *signs, const uint8_t *next_signs, ScanLists *lists,
                        Arena *arena, Error *err)
{
    const LatticeShape shape = lattice->shape;
    int width = shape.samples[0], last_y = shape.samples[1] - 1;
    assert(width <= CROSSING_X_MASK && last_y < CROSSING_X_MASK);
    assert(!shape.seams || width == CHUNK_CELLS + 1);
    size_t row_bytes = signs_row_bytes(&shape), next_check = LATTICE_CHECK_ITEMS;
    Layer *layer = &lattice->layers[z];
    CellList list = {lists->cases, lists->places, 0};
    for (int y = 0; y <= last_y; y++) {
        size_t listed = list.count;
        if (listed + (size_t)width > lists->capacity) {
            if (!grow_lists(lists, listed + (size_t)width, err))
                return false;
            list = (CellList){lists->cases, lists->places, listed};
        }
        // The last row and the last layer hold only flat cells, which the triangles' walk does not need.
        if (y == last_y && z + 1 < shape.samples[2])
            layer->cell_count = (uint32_t)listed;

        size_t near = (size_t)y * row_bytes, far = y < last_y ? near + row_bytes : near;
        CellRow row = {{signs + near, signs + far, next_signs + near, next_signs + far}};
        if (width <= WORD_CELLS)
            scan_short_row(&shape, &row, y, z, &list);
        else
            scan_long_row(width, &row, signs_plane_bytes(&shape) - far, y, &list);
        if (list.count == listed) {
            int repeats = repeats_of_row(&shape, y, signs, next_signs);
            y += MAX(repeats - 1, 0);
            continue;
        }

        if ((list.places[list.count - 1] & CROSSING_X_MASK) == (uint32_t)width - 1)
            list.cases[list.count - 1] |= CASE_NO_TRIANGLES; // The row's flat cell.
        if (y == 0)
            count_crossings(&list, list.count, layer->first_row_counts);
        if (list.count >= next_check) {
            if (!lattice_continue(lattice, err))
                return false;
            next_check += LATTICE_CHECK_ITEMS;
        }
    }
    return fill_layer(layer, list, arena, err);
}
