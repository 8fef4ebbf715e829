// Union-find, on all cores without locks: a mesher writes vertices and triangles in about the same order, so each
// thread takes a run of triangles with the vertices that mostly go with it. The few that reach outside are joined last.
#include "geometry/finish/pieces.h"

#include <stdlib.h>

#include "base/compute.h"
#include "base/hash.h"
#include "geometry/morph/disjoint_sets.h"
#include "geometry/triangle.h"

enum { BLOCK = 16384, MOST_SLICES = 64 }; // Triangles in a step; runs that are joined at once.

typedef struct Piece {
    double area;
    uint32_t number;
    bool is_cut;
} Piece;

// Triangles that follow each other in one piece.
typedef struct PieceRun {
    uint32_t piece, triangle_count;
    double area;
} PieceRun;

typedef struct PieceBlock {
    PieceRun *runs, *end;
    size_t first_kept; // Where its triangles go in the mesh that is kept.
} PieceBlock;

typedef struct JoinSlice {
    uint32_t first_triangle, first_vertex;
    uint32_t *put_off; // Triangles.
    size_t put_off_count;
} JoinSlice;

typedef struct MeshPieces {
    const Mesh *mesh;
    uint32_t *of_vertex; // Its parent at first, and then its piece.
    JoinSlice slices[MOST_SLICES + 1];
    PieceBlock *blocks;
    size_t block_count;
    Piece *at; // In the order of their lowest vertices. A vertex with no triangle is a piece too.
    size_t count;
} MeshPieces;

static void pieces_free(MeshPieces *pieces)
{
    for (size_t i = 0; i < MOST_SLICES; i++)
        mem_free(pieces->slices[i].put_off);
    for (size_t i = 0; pieces->blocks && i < pieces->block_count; i++)
        mem_free(pieces->blocks[i].runs);
    mem_free(pieces->blocks);
    mem_free(pieces->of_vertex);
    mem_free(pieces->at);
}

// Most triangles are joined already. Storing nothing for them lets the processor work on many at once.
ALWAYS_INLINE void join_corners(uint32_t *parents, const uint32_t *corners)
{
    uint32_t a = parents[parents[corners[0]]], b = parents[parents[corners[1]]], c = parents[parents[corners[2]]];
    if (((a ^ b) | (a ^ c)) == 0)
        return;
    a = sets_root(parents, a);
    b = sets_root(parents, b);
    c = sets_root(parents, c);
    uint32_t root = parents[a] = parents[b] = parents[c] = MIN(MIN(a, b), c);
    for (int i = 0; i < 3; i++)
        parents[parents[corners[i]]] = root;
}

ALWAYS_INLINE bool slice_holds(const uint32_t *corners, uint32_t first, uint32_t count)
{
    return MAX(MAX(corners[0] - first, corners[1] - first), corners[2] - first) < count;
}

// Hanging each vertex from its lowest neighbour does most of the joining, with no search for a root.
static bool join_slice(void *context, Step step)
{
    MeshPieces *pieces = context;
    JoinSlice *slice = &pieces->slices[step.index];
    uint32_t *parents = pieces->of_vertex, first = slice->first_vertex, count = slice[1].first_vertex - first;
    const uint32_t *indices = pieces->mesh->indices, end = slice[1].first_triangle;
    for (uint32_t vertex = first; vertex < first + count; vertex++)
        parents[vertex] = vertex;
    for (uint32_t triangle = slice->first_triangle; triangle < end; triangle++) {
        const uint32_t *from = &indices[3 * (size_t)triangle], corners[] = {from[0], from[1], from[2]};
        if (triangle % BLOCK == 0 && !task_continue(step.err))
            return false;
        if (!slice_holds(corners, first, count))
            continue;
        uint32_t lowest = MIN(MIN(corners[0], corners[1]), corners[2]);
        for (int i = 0; i < 3; i++)
            parents[corners[i]] = MIN(parents[corners[i]], lowest);
    }
    for (uint32_t vertex = first; vertex < first + count; vertex++)
        parents[vertex] = parents[parents[vertex]];
    for (uint32_t triangle = slice->first_triangle; triangle < end; triangle++) {
        const uint32_t *corners = &indices[3 * (size_t)triangle];
        if (triangle % BLOCK == 0 && !task_continue(step.err))
            return false;
        if (slice_holds(corners, first, count))
            join_corners(parents, corners);
        else if (mem_reserve(&slice->put_off, slice->put_off_count + 1, step.err))
            slice->put_off[slice->put_off_count++] = triangle;
        else
            return false;
    }
    return true;
}

static bool join_all(MeshPieces *pieces, Error *err)
{
    const Mesh *mesh = pieces->mesh;
    size_t slice_count = CLAMP(pieces->block_count, 1, (size_t)MIN(compute_workers(), MOST_SLICES));
    JoinSlice *slices = pieces->slices;
    for (size_t i = 1; i < slice_count; i++) {
        slices[i].first_triangle = (uint32_t)(i * mesh->triangle_count / slice_count);
        slices[i].first_vertex = MAX(slices[i - 1].first_vertex, mesh->indices[3 * (size_t)slices[i].first_triangle]);
    }
    slices[slice_count] = (JoinSlice){.first_triangle = mesh->triangle_count, .first_vertex = mesh->vertex_count};
    if (!parallel_for(slice_count, join_slice, pieces, err))
        return false;
    for (const JoinSlice *slice = slices; slice < slices + slice_count; slice++)
        for (size_t i = 0; i < slice->put_off_count; i++)
            join_corners(pieces->of_vertex, &mesh->indices[3 * (size_t)slice->put_off[i]]);
    for (uint32_t vertex = mesh_point_count(mesh); vertex < mesh->vertex_count; vertex++)
        sets_join(pieces->of_vertex, vertex, mesh_point_of(mesh, vertex));
    return true;
}

// Sets `of_vertex` and `count`. The caller frees *out, after a failure too.
static bool pieces_find(const Mesh *mesh, MeshPieces *out, Error *err)
{
    *out = (MeshPieces){mesh, mem_alloc(mesh->vertex_count, sizeof(uint32_t), err),
                        .block_count = howmany((size_t)mesh->triangle_count, BLOCK)};
    if (!out->of_vertex || !join_all(out, err))
        return false;
    // A parent is lower than its child, so it has been given its piece already.
    uint32_t *of_vertex = out->of_vertex, count = 0;
    for (uint32_t vertex = 0, end = mesh->vertex_count; vertex < end; vertex++)
        of_vertex[vertex] = of_vertex[vertex] == vertex ? count++ : of_vertex[of_vertex[vertex]];
    out->count = count;
    return true;
}

uint32_t *mesh_number_pieces(const Mesh *mesh, size_t *count, Error *err)
{
    MeshPieces pieces;
    uint32_t *numbers = pieces_find(mesh, &pieces, err) ? mem_retain(pieces.of_vertex) : NULL;
    *count = pieces.count;
    pieces_free(&pieces);
    return numbers;
}

static bool measure_runs(void *context, Step step)
{
    const MeshPieces *pieces = context;
    const Mesh *mesh = pieces->mesh;
    PieceBlock block = {0};
    size_t run_count = 0;
    const uint32_t *corners = mesh->indices + 3 * step.index * BLOCK;
    const uint32_t *end = mesh->indices + 3 * MIN((step.index + 1) * BLOCK, mesh->triangle_count);
    while (corners < end && mem_reserve(&block.runs, run_count + 1, step.err)) {
        PieceRun run = {.piece = pieces->of_vertex[corners[0]]};
        for (; corners < end && pieces->of_vertex[corners[0]] == run.piece; corners += 3, run.triangle_count++)
            run.area += vec3_length(triangle_area_vector(mesh->positions, corners)) / 2;
        block.runs[run_count++] = run;
        block.end = block.runs + run_count;
    }
    pieces->blocks[step.index] = block;
    return corners == end;
}

// Sets `blocks` and `at`.
static bool pieces_measure(MeshPieces *pieces, Error *err)
{
    pieces->blocks = mem_alloc_zeroed(pieces->block_count, sizeof(PieceBlock), err);
    pieces->at = mem_alloc(pieces->count, sizeof(Piece), err);
    if (!pieces->blocks || !pieces->at || !parallel_for(pieces->block_count, measure_runs, pieces, err))
        return false;
    for (uint32_t piece = 0; piece < pieces->count; piece++)
        pieces->at[piece] = (Piece){.number = piece};
    for (size_t i = 0; i < pieces->block_count; i++) {
        for (const PieceRun *run = pieces->blocks[i].runs; run < pieces->blocks[i].end; run++)
            pieces->at[run->piece].area += run->area;
    }
    return true;
}

// Dropping pieces

typedef struct Keeping {
    const MeshPieces *pieces;
    bool *keeps;       // By piece.
    uint32_t *numbers; // By vertex, and one more: how many are kept before it.
    Mesh kept;
} Keeping;

static int larger_first(const void *a, const void *b)
{
    const Piece *one = a, *other = b;
    return COMPARE(other->area, one->area) ?: COMPARE(one->number, other->number);
}

// Returns how many are kept.
static size_t choose_pieces(MeshPieces *pieces, size_t most, double least_share, const Cut *cut, bool *keeps,
                            Notes *notes)
{
    const Mesh *mesh = pieces->mesh;
    for (size_t vertex = 0; cut->continues && vertex < mesh->vertex_count; vertex++) {
        if (cut_touches(cut, &mesh->positions[3 * vertex]))
            pieces->at[pieces->of_vertex[vertex]].is_cut = true;
    }
    qsort(pieces->at, pieces->count, sizeof(Piece), larger_first);
    size_t kept = 0, spared = 0, lost = 0;
    for (size_t rank = 0; rank < pieces->count; rank++) {
        const Piece *piece = &pieces->at[rank];
        bool is_small = piece->area < least_share * pieces->at[0].area;
        bool is_kept = keeps[piece->number] = (!most || kept < most) && (!is_small || piece->is_cut);
        kept += is_kept;
        spared += is_kept && is_small;
        lost += !is_kept && piece->is_cut;
    }
    if (spared)
        notes_add(notes,
                  "min_piece spares pieces that carry on past the window's sides, so that neighbouring windows match; "
                  "there were %zu, and closed or max_pieces drops them too",
                  spared);
    if (lost)
        notes_add(notes,
                  "max_pieces dropped pieces that carry on past the window's sides, so neighbouring windows may not "
                  "match; there were %zu, and min_piece spares them",
                  lost);
    return kept;
}

static void copy_rows(void *to, const void *from, size_t stride, size_t to_row, size_t from_row, size_t count)
{
    memcpy((char *)to + stride * to_row, (const char *)from + stride * from_row, stride * count);
}

static bool copy_vertices(void *context, Step step)
{
    const Keeping *keeping = context;
    const Mesh *mesh = keeping->pieces->mesh, *kept = &keeping->kept;
    const uint32_t *numbers = keeping->numbers;
    size_t end = MIN((step.index + 1) * BLOCK, mesh->vertex_count);
    for (size_t vertex = step.index * BLOCK; vertex < end; vertex++) {
        size_t first = vertex;
        while (vertex < end && numbers[vertex + 1] > numbers[vertex])
            vertex++;
        if (vertex == first)
            continue;
        copy_rows(kept->positions, mesh->positions, sizeof(float[3]), numbers[first], first, vertex - first);
        copy_rows(kept->normals, mesh->normals, sizeof(float[3]), numbers[first], first, vertex - first);
        for (size_t i = 0; i < mesh->attribute_count; i++)
            copy_rows(kept->attributes[i].values, mesh->attributes[i].values,
                      attribute_stride(&mesh->attributes[i].layout), numbers[first], first, vertex - first);
    }
    return true;
}

static bool copy_triangles(void *context, Step step)
{
    const Keeping *keeping = context;
    const PieceBlock *block = &keeping->pieces->blocks[step.index];
    const uint32_t *from = keeping->pieces->mesh->indices + 3 * step.index * BLOCK, *numbers = keeping->numbers;
    uint32_t *to = keeping->kept.indices + 3 * block->first_kept;
    for (const PieceRun *run = block->runs; run < block->end; run++) {
        size_t count = 3 * (size_t)run->triangle_count;
        for (size_t i = 0, end = keeping->keeps[run->piece] ? count : 0; i < end; i++)
            *to++ = numbers[from[i]];
        from += count;
    }
    return true;
}

// Parts share no vertices, so each run lies in one. Those that are left with no triangles go.
static bool copy_parts(Keeping *keeping, Error *err)
{
    const MeshPieces *pieces = keeping->pieces;
    const Mesh *mesh = pieces->mesh;
    Mesh *kept = &keeping->kept;
    kept->parts = mem_alloc(mesh->part_count, sizeof(MeshPart), err);
    if (!kept->parts)
        return false;
    const MeshPart *part = mesh->parts, *last_copied = NULL;
    uint32_t triangle = 0, kept_count = 0;
    for (size_t i = 0; i < pieces->block_count; i++) {
        for (const PieceRun *run = pieces->blocks[i].runs; run < pieces->blocks[i].end; run++) {
            part += triangle == part->first_triangle + part->triangle_count;
            triangle += run->triangle_count;
            assert(triangle <= part->first_triangle + part->triangle_count);
            if (!keeping->keeps[run->piece])
                continue;
            if (part != last_copied) {
                kept->parts[kept->part_count] = *(last_copied = part);
                kept->parts[kept->part_count++].first_triangle = kept_count;
            }
            kept_count += run->triangle_count;
            MeshPart *copy = &kept->parts[kept->part_count - 1];
            copy->triangle_count = kept_count - copy->first_triangle;
        }
    }
    return true;
}

static bool copy_kept(Keeping *keeping, Error *err)
{
    const MeshPieces *pieces = keeping->pieces;
    const Mesh *mesh = pieces->mesh;
    uint32_t *numbers = keeping->numbers = mem_alloc((size_t)mesh->vertex_count + 1, sizeof(uint32_t), err);
    if (!numbers)
        return false;
    uint32_t vertex_count = 0;
    for (size_t vertex = 0, end = mesh->vertex_count; vertex < end; vertex++) {
        numbers[vertex] = vertex_count;
        vertex_count += keeping->keeps[pieces->of_vertex[vertex]];
    }
    numbers[mesh->vertex_count] = vertex_count;
    size_t triangle_count = 0;
    for (PieceBlock *block = pieces->blocks; block < pieces->blocks + pieces->block_count; block++) {
        block->first_kept = triangle_count;
        for (const PieceRun *run = block->runs; run < block->end; run++)
            triangle_count += keeping->keeps[run->piece] ? run->triangle_count : 0;
    }
    if (!mesh_alloc(vertex_count, triangle_count, &keeping->kept, err))
        return false;
    keeping->kept.origin = mesh->origin;
    return mesh_add_attributes_like(&keeping->kept, mesh, err) && (!mesh->part_count || copy_parts(keeping, err)) &&
           parallel_for(howmany((size_t)mesh->vertex_count, BLOCK), copy_vertices, keeping, err) &&
           parallel_for(pieces->block_count, copy_triangles, keeping, err);
}

static bool keep_chosen(Mesh *mesh, MeshPieces *pieces, size_t most, double least_share, const Cut *cut, Notes *notes,
                        Error *err)
{
    Keeping keeping = {pieces, .keeps = mem_alloc(pieces->count, sizeof(bool), err)};
    bool ok = keeping.keeps && pieces_measure(pieces, err);
    if (ok && choose_pieces(pieces, most, least_share, cut, keeping.keeps, notes) < pieces->count) {
        ok = copy_kept(&keeping, err);
        mesh_free(mesh);
        *mesh = keeping.kept;
    }
    mem_free(keeping.keeps);
    mem_free(keeping.numbers);
    return ok;
}

bool mesh_drop_pieces(Mesh *mesh, size_t most, double least_share, const Cut *cut, Notes *notes, Error *err)
{
    assert(!mesh->split_count);
    MeshPieces pieces;
    bool ok = pieces_find(mesh, &pieces, err);
    if (ok && pieces.count > (least_share > 0 || !most ? 1 : most))
        ok = keep_chosen(mesh, &pieces, most, least_share, cut, notes, err);
    pieces_free(&pieces);
    return ok;
}

// Measuring

typedef struct Enclosure {
    double volume;
    uint64_t edges; // The sum of a hash of each edge, which its reverse cancels.
} Enclosure;

typedef struct Enclosing {
    const Mesh *mesh;
    Enclosure *blocks;
} Enclosing;

// The volume is that of the cones from the first vertex, which keeps its precision far from the origin.
static bool measure_enclosure(void *context, Step step)
{
    const Enclosing *enclosing = context;
    const Mesh *mesh = enclosing->mesh;
    Vec3 apex = vec3_load(mesh->positions);
    Enclosure sum = {0};
    for (size_t i = step.index * BLOCK; i < MIN((step.index + 1) * BLOCK, mesh->triangle_count); i++) {
        const uint32_t *corners = &mesh->indices[3 * i];
        Vec3 height = vec3_sub(triangle_corner(mesh->positions, corners, 0), apex);
        sum.volume += vec3_dot(height, triangle_area_vector(mesh->positions, corners)) / 6;
        for (int edge = 0; edge < 3; edge++) {
            uint64_t from = mesh_point_of(mesh, corners[edge]), to = mesh_point_of(mesh, corners[(edge + 1) % 3]);
            sum.edges += hash_mix(from, to) - hash_mix(to, from);
        }
    }
    enclosing->blocks[step.index] = sum;
    return true;
}

bool mesh_measure(const Mesh *mesh, Measurements *out, Error *err)
{
    *out = (Measurements){0};
    MeshPieces pieces;
    bool ok = pieces_find(mesh, &pieces, err) && pieces_measure(&pieces, err);
    Enclosing enclosing = {mesh, ok ? mem_alloc(pieces.block_count, sizeof(Enclosure), err) : NULL};
    bool *is_used = enclosing.blocks ? mem_alloc_zeroed(pieces.count, sizeof(bool), err) : NULL;
    ok = is_used && parallel_for(pieces.block_count, measure_enclosure, &enclosing, err);
    uint64_t edges = 0;
    for (size_t i = 0; ok && i < pieces.block_count; i++) {
        out->volume += enclosing.blocks[i].volume;
        edges += enclosing.blocks[i].edges;
        for (const PieceRun *run = pieces.blocks[i].runs; run < pieces.blocks[i].end; run++) {
            out->area += run->area;
            out->pieces += !is_used[run->piece];
            is_used[run->piece] = true;
        }
    }
    out->closed = mesh->triangle_count > 0 && edges == 0;
    mem_free(is_used);
    mem_free(enclosing.blocks);
    pieces_free(&pieces);
    return ok;
}
