// Each pass moves every vertex toward the mean of its neighbours. That alone would shrink whatever is convex, so a
// vertex also remembers how far it sank along its normal, and in the next pass its neighbours rise by as much between
// them. Bumps cancel in that exchange, and a ball or a tube keeps its girth however thin it is, where a linear filter
// such as Taubin's makes a thread of it. Compare Liu, Bao, Shum and Peng, "A Novel Volume Constrained Smoothing Method
// for Meshes", 2002.
//
// How far a vertex sank rides in its position's fourth lane, so a pass is one sum over its neighbours. The exchange is
// right only to first order. So every few passes each piece is measured, and is inflated by what it has lost.
#include "geometry/finish/smooth.h"

#include <float.h>

#include "base/compute.h"
#include "geometry/finish/pieces.h"
#include "geometry/finish/walls.h"
#include "geometry/finish/xyz.h"
#include "geometry/triangle.h"

// The share of the way to its neighbours' mean that a vertex goes. Above about 0.65, the finest ripples would grow.
#define RATE 0.6f

// One inflation makes good an error of this share of the volume. A mesh of specks may need several.
#define ONE_STEP_ERROR 0.01
enum { MOST_LAST_STEPS = 4 };

enum { LEAST_VERTICES = 32 };   // A smaller piece has no ripples to lose, but only its shape.
enum { RING = 8 };              // The neighbours that a vertex has room for. Few have more.
enum { PASSES_PER_ROUND = 12 }; // Between two measurements, which also bring the normals up to date.
enum { LINE = 4 };              // Points in a cache line. The arrays are padded to whole lines, with pinned vertices.
enum { BLOCK = 32 };            // Triangles.
enum { POLL_EVERY = 1 << 16 };  // Vertices or triangles between looks at the task.
enum { LEAST_RANGE_BITS = 13, RANGES_PER_WORKER = 8, MOST_RANGES = 64 };

typedef struct ExtraNeighbour {
    uint32_t vertex, neighbour;
} ExtraNeighbour;

// The vertices that one step works on. It visits their triangles in order, so no sum depends on where ranges part.
typedef struct VertexRange {
    uint32_t first, end;
    ExtraNeighbour *extras; // The neighbours that found no room in a ring, or whose numbers are too far off for one.
    size_t extra_count;
} VertexRange;

// Volumes are those of the cones from the apex, times 6.
typedef struct PieceVolume {
    F32x4 apex;
    double wanted, present;
    double slope; // How fast that grows as the free vertices rise.
    float rise;
    uint32_t vertex_count;
} PieceVolume;

typedef struct Smoother {
    const Mesh *mesh;
    const Cut *cut;
    // The columns of three matrices. The work is done in cells, where a scan in thick slices has even triangles, and
    // where a float holds the square of an area. That changes all volumes by one factor.
    F32x4 to_cells[3], from_cells[3], normal_from_cells[3];
    float rate;
    bool backward; // Every other pass takes the ranges in reverse, so that it starts on those that are in cache.
    VertexRange *ranges;
    size_t range_count;
    int range_bits;   // Each range but the last has two to this power of vertices.
    uint64_t *blocks; // For each block of triangles, a bit for each range that has any of its vertices.
    size_t block_count;
    PieceVolume *pieces;
    size_t piece_count;

    // By vertex.
    F32x4 *points;          // Its position, and how far the last pass pulled it along its normal.
    F32x4 *spare;           // The points of the next pass, or other sums.
    F32x4 *frames;          // Its normal and 1 / valence; or, if it is pinned, zeros.
    int16_t (*rings)[RING]; // How far off each neighbour's point is, in the 8 bytes that an address scales by. Padded
                            // with zeros.
    uint32_t *twins;        // As mesh_twins() gives them, or NULL.
    uint32_t *piece_numbers;
    float *positions, *normals;
} Smoother;

ALWAYS_INLINE F32x4 with_last(F32x4 lanes, F32x4 last)
{
    return __builtin_shufflevector(lanes, last, 0, 1, 2, 7);
}

// Of all four lanes, in every lane.
ALWAYS_INLINE F32x4 dot4(F32x4 a, F32x4 b)
{
    F32x4 sums = a * b;
    sums += __builtin_shufflevector(sums, sums, 2, 3, 0, 1);
    return sums + __builtin_shufflevector(sums, sums, 1, 0, 3, 2);
}

ALWAYS_INLINE F32x4 transform(const F32x4 columns[3], F32x4 v)
{
    return columns[0] * v[0] + columns[1] * v[1] + columns[2] * v[2];
}

static bool find_reach(void *context, Step step)
{
    enum { BLOCKS_PER_POLL = POLL_EVERY / BLOCK };
    const Smoother *smoother = context;
    const Mesh *mesh = smoother->mesh;
    size_t first = step.index * BLOCKS_PER_POLL;
    for (size_t block = first; block < MIN(first + BLOCKS_PER_POLL, smoother->block_count); block++) {
        uint64_t ranges = 0;
        for (size_t i = 3 * block * BLOCK, end = 3 * MIN((block + 1) * BLOCK, mesh->triangle_count); i < end; i++)
            ranges |= (uint64_t)1 << (mesh->indices[i] >> smoother->range_bits);
        smoother->blocks[block] = ranges;
    }
    return true;
}

// The indices of a block's triangles, from *first up to the result; none if they have no vertex in the range.
ALWAYS_INLINE const uint32_t *block_corners(const Smoother *smoother, size_t block, size_t range,
                                            const uint32_t **first)
{
    const Mesh *mesh = smoother->mesh;
    bool meets = smoother->blocks[block] >> range & 1;
    *first = mesh->indices + 3 * block * BLOCK;
    return meets ? mesh->indices + 3 * MIN((block + 1) * BLOCK, mesh->triangle_count) : *first;
}

static bool block_continues(size_t block, Error *err)
{
    return block % (POLL_EVERY / BLOCK) || task_continue(err);
}

// Around a closed fan, each neighbour comes once as the next corner and once as the one before.
typedef struct FanCount {
    uint32_t valence, imbalance;
} FanCount;

static bool link_neighbours(const Smoother *smoother, VertexRange *range, FanCount *counts, Error *err)
{
    uint32_t first = range->first, count = range->end - first;
    int16_t(*rings)[RING] = smoother->rings;
    for (size_t block = 0; block < smoother->block_count; block++) {
        const uint32_t *corners, *end = block_corners(smoother, block, (size_t)(range - smoother->ranges), &corners);
        if (!block_continues(block, err))
            return false;
        for (; corners < end; corners += 3) {
            uint32_t around[] = {corners[0], corners[1], corners[2]};
#pragma GCC unroll 3
            for (int i = 0; i < 3; i++) {
                uint32_t vertex = around[i], next = around[(i + 1) % 3];
                if (vertex - first >= count)
                    continue;
                FanCount *fan = &counts[vertex - first];
                uint32_t place = fan->valence++;
                fan->imbalance += next - around[(i + 2) % 3];
                if (__builtin_expect(place < RING && 2 * (next - vertex) - INT16_MIN <= UINT16_MAX, true))
                    rings[vertex][place] = (int16_t)(2 * (next - vertex));
                else if (mem_reserve(&range->extras, range->extra_count + 1, err))
                    range->extras[range->extra_count++] = (ExtraNeighbour){vertex, next};
                else
                    return false;
            }
        }
    }
    return true;
}

static bool set_up_range(void *context, Step step)
{
    const Smoother smoother = *(const Smoother *)context;
    const Cut cut = *smoother.cut;
    VertexRange *range = &smoother.ranges[step.index];
    FanCount *counts = memset(smoother.spare + range->first, 0, (range->end - range->first) * sizeof *counts);
    memset(smoother.rings + range->first, 0, (range->end - range->first) * sizeof *smoother.rings);
    if (!link_neighbours(&smoother, range, counts, step.err))
        return false;
    for (size_t vertex = range->first; vertex < range->end; vertex++, counts++) {
        const float *position = &smoother.mesh->positions[3 * vertex];
        float weight = 1 / (float)MAX(counts->valence, 1);
        bool is_speck = smoother.pieces[smoother.piece_numbers[vertex]].vertex_count < LEAST_VERTICES;
        bool is_pinned = is_speck || counts->imbalance || cut_touches(&cut, position);
        smoother.points[vertex] = transform(smoother.to_cells, xyz_load(position, 0));
        smoother.frames[vertex] = is_pinned ? (F32x4){0} : (F32x4){0, 0, 0, weight};
    }
    return true;
}

// A point after a pass, given the sum of its neighbours' differences from it. That is linear in the two together, so
// further neighbours can be added afterwards.
ALWAYS_INLINE F32x4 advance(F32x4 point, F32x4 sum, const F32x4 *frame, F32x4 rate)
{
    F32x4 to_mean = sum * (*frame)[3], pull = to_mean * rate, mean = point + to_mean;
    return with_last(point + pull - __builtin_shufflevector(mean, mean, 3, 3, 3, 3) * *frame, dot4(pull, *frame));
}

// The neighbours' loads fill the processor's queues, so it does not run far enough ahead by itself.
ALWAYS_INLINE void prefetch_ahead(const void *address)
{
    __builtin_prefetch((const char *)address + 8 * KIB);
}

ALWAYS_INLINE F32x4 ring_sum(const F32x4 *point, const int16_t ring[RING])
{
    const uint64_t *base = (const uint64_t *)point;
    __asm__("" : "+r"(base)); // Or else the compiler works out each address from the loop's counter, which is slower.
    F32x4 at[RING];
    for (int i = 0; i < RING; i++)
        at[i] = *(const F32x4 *)(base + ring[i]);
    return at[0] + at[1] + (at[2] + at[3]) + (at[4] + at[5] + (at[6] + at[7]));
}

static bool smooth_range(void *context, Step step)
{
    const Smoother smoother = *(const Smoother *)context;
    const VertexRange range = smoother.ranges[smoother.backward ? smoother.range_count - 1 - step.index : step.index];
    const F32x4 *points = smoother.points, rate = {smoother.rate, smoother.rate, smoother.rate, 0};
    for (size_t first = range.first; first < range.end; first += LINE) {
        if (first % POLL_EVERY == 0 && !task_continue(step.err))
            return false;
        prefetch_ahead(&smoother.rings[first]);
        prefetch_ahead(&smoother.frames[first]);
        prefetch_ahead(&smoother.spare[first]);
        prefetch_ahead(&points[first]);
#pragma GCC unroll 4
        for (size_t vertex = first; vertex < first + LINE; vertex++) {
            F32x4 sum = ring_sum(&points[vertex], smoother.rings[vertex]) - (float)RING * points[vertex];
            smoother.spare[vertex] = advance(points[vertex], sum, &smoother.frames[vertex], rate);
        }
    }
    for (size_t i = 0; i < range.extra_count; i++) {
        ExtraNeighbour link = range.extras[i], later = range.extras[MIN(i + 32, range.extra_count - 1)];
        __builtin_prefetch(&points[later.neighbour]);
        __builtin_prefetch(&points[later.vertex]);
        __builtin_prefetch(&smoother.frames[later.vertex]);
        __builtin_prefetch(&smoother.spare[later.vertex]);
        F32x4 difference = points[link.neighbour] - points[link.vertex];
        smoother.spare[link.vertex] += advance((F32x4){0}, difference, &smoother.frames[link.vertex], rate);
    }
    return true;
}

static void pin_twins(const Smoother *smoother)
{
    for (uint32_t vertex = 0; smoother->twins && vertex < smoother->mesh->vertex_count; vertex++) {
        for (uint32_t twin = smoother->twins[vertex]; smoother->frames[vertex][3] == 0 && twin != vertex;
             twin = smoother->twins[twin])
            smoother->frames[twin] = (F32x4){0};
    }
}

// Twins go to the mean of where they went. The highest of them does that for all.
static bool tie_twins(void *context, Step step)
{
    const Smoother smoother = *(const Smoother *)context;
    const VertexRange range = smoother.ranges[step.index];
    for (uint32_t vertex = range.first; vertex < range.end; vertex++) {
        if (smoother.twins[vertex] >= vertex || smoother.frames[vertex][3] == 0)
            continue;
        F32x4 mean = smoother.points[vertex];
        float count = 1;
        for (uint32_t twin = smoother.twins[vertex]; twin != vertex; twin = smoother.twins[twin], count++)
            mean += smoother.points[twin];
        mean /= count;
        uint32_t twin = vertex;
        do {
            F32x4 point = smoother.points[twin];
            smoother.points[twin] = with_last(mean, point + xyz_dot(mean - point, smoother.frames[twin]));
            twin = smoother.twins[twin];
        } while (twin != vertex);
    }
    return true;
}

// A normal is the sum of the triangles' around it, weighted by area. That sum is also the gradient of the volume, so
// this leaves each vertex's share of its piece's volume, and of the slope, in `spare`.
static bool turn_normals(void *context, Step step)
{
    const Smoother smoother = *(const Smoother *)context;
    const VertexRange range = smoother.ranges[step.index];
    F32x4 *sums = smoother.spare;
    uint32_t count = range.end - range.first;
    memset(sums + range.first, 0, count * sizeof *sums);
    for (size_t block = 0; block < smoother.block_count; block++) {
        const uint32_t *corners, *end = block_corners(&smoother, block, step.index, &corners);
        if (!block_continues(block, step.err))
            return false;
        for (; corners < end; corners += 3) {
            uint32_t around[] = {corners[0], corners[1], corners[2]};
            if (MIN(MIN(around[0] - range.first, around[1] - range.first), around[2] - range.first) >= count)
                continue;
            prefetch_ahead(&smoother.points[around[0]]);
            prefetch_ahead(&sums[around[0]]);
            prefetch_ahead(corners);
            F32x4 from = smoother.points[around[0]];
            F32x4 area = xyz_cross(smoother.points[around[1]] - from, smoother.points[around[2]] - from);
#pragma GCC unroll 3
            for (int i = 0; i < 3; i++) {
                if (around[i] - range.first < count)
                    sums[around[i]] += area;
            }
        }
    }
    for (size_t vertex = range.first; vertex < range.end; vertex++) {
        F32x4 sum = sums[vertex], point = smoother.points[vertex], *frame = &smoother.frames[vertex];
        F32x4 height = point - smoother.pieces[smoother.piece_numbers[vertex]].apex;
        float square = xyz_dot(sum, sum), slope = (*frame)[3] > 0 && square > FLT_MIN ? sqrtf(square) : 0;
        if (slope > 0)
            *frame = with_last(sum * (1 / slope), *frame);
        sums[vertex] = (F32x4){xyz_dot(height, sum) * (1.0f / 3) - point[3] * slope, slope};
    }
    return true;
}

static bool inflate_range(void *context, Step step)
{
    const Smoother smoother = *(const Smoother *)context;
    const VertexRange range = smoother.ranges[step.index];
    for (size_t vertex = range.first; vertex < range.end; vertex++) {
        float rise = smoother.pieces[smoother.piece_numbers[vertex]].rise;
        smoother.points[vertex] += rise * xyz_only(smoother.frames[vertex]);
    }
    return true;
}

static bool write_range(void *context, Step step)
{
    const Smoother smoother = *(const Smoother *)context;
    const VertexRange range = smoother.ranges[step.index];
    for (size_t vertex = range.first; vertex < range.end; vertex++) {
        F32x4 position = transform(smoother.from_cells, smoother.points[vertex]);
        F32x4 normal = transform(smoother.normal_from_cells, smoother.frames[vertex]);
        float square = xyz_dot(normal, normal);
        bool is_pinned = smoother.frames[vertex][3] == 0;
        xyz_store(smoother.positions, vertex, is_pinned ? xyz_load(smoother.mesh->positions, vertex) : position);
        xyz_store(smoother.normals, vertex,
                  square > FLT_MIN ? normal / sqrtf(square) : xyz_load(smoother.mesh->normals, vertex));
    }
    return true;
}

static bool each_range(Smoother *smoother, StepFunction *function, Error *err)
{
    return parallel_for(smoother->range_count, function, smoother, err);
}

static bool smooth_once(Smoother *smoother, float rate, Error *err)
{
    smoother->rate = rate;
    smoother->backward = !smoother->backward;
    if (!each_range(smoother, smooth_range, err))
        return false;
    F32x4 *moved = smoother->spare;
    smoother->spare = smoother->points;
    smoother->points = moved;
    return !smoother->twins || each_range(smoother, tie_twins, err);
}

static bool measure_pieces(Smoother *smoother, Error *err)
{
    if (!each_range(smoother, turn_normals, err))
        return false;
    for (size_t i = 0; i < smoother->piece_count; i++)
        smoother->pieces[i].present = smoother->pieces[i].slope = 0;
    const uint32_t *numbers = smoother->piece_numbers;
    for (size_t vertex = 0, end = smoother->mesh->vertex_count; vertex < end;) {
        uint32_t number = numbers[vertex];
        double volume = 0, slope = 0;
        for (; vertex < end && numbers[vertex] == number; vertex++) {
            volume += smoother->spare[vertex][0];
            slope += smoother->spare[vertex][1];
        }
        smoother->pieces[number].present += volume;
        smoother->pieces[number].slope += slope;
    }
    return true;
}

// One step of Newton's method, which is held to about half the radius of a ball with the piece's area.
static bool restore_volumes(Smoother *smoother, Error *err)
{
    if (!measure_pieces(smoother, err))
        return false;
    for (PieceVolume *piece = smoother->pieces; piece < smoother->pieces + smoother->piece_count; piece++) {
        double most = sqrt(piece->slope) / 16;
        double rise = piece->slope > 0 ? (piece->wanted - piece->present) / piece->slope : 0;
        piece->rise = (float)CLAMP(rise, -most, most);
    }
    return each_range(smoother, inflate_range, err) && (!smoother->twins || each_range(smoother, tie_twins, err));
}

// As the last measurement found it, as a share of the whole.
static double volume_error(const Smoother *smoother)
{
    double error = 0, whole = DBL_MIN;
    for (const PieceVolume *piece = smoother->pieces; piece < smoother->pieces + smoother->piece_count; piece++) {
        error += fabs(piece->wanted - piece->present);
        whole += fabs(piece->wanted);
    }
    return error / whole;
}

static bool find_pieces(Smoother *smoother, Error *err)
{
    const Mesh *mesh = smoother->mesh;
    smoother->piece_numbers = mesh_number_pieces(mesh, &smoother->piece_count, err);
    smoother->pieces =
        smoother->piece_numbers ? mem_alloc_zeroed(smoother->piece_count, sizeof(PieceVolume), err) : NULL;
    for (size_t vertex = 0, end = smoother->pieces ? mesh->vertex_count : 0; vertex < end; vertex++) {
        PieceVolume *piece = &smoother->pieces[smoother->piece_numbers[vertex]];
        if (!piece->vertex_count++)
            piece->apex = transform(smoother->to_cells, xyz_load(mesh->positions, vertex));
    }
    return smoother->pieces != NULL;
}

static bool find_wanted_volumes(Smoother *smoother, Error *err)
{
    if (!measure_pieces(smoother, err))
        return false;
    for (size_t i = 0; i < smoother->piece_count; i++)
        smoother->pieces[i].wanted = smoother->pieces[i].present;
    return true;
}

// A mesh that names no grid gets cubes about as large as its first triangle.
static void choose_cells(Smoother *smoother)
{
    Vec3 edges[2], rows[3];
    triangle_edges(smoother->mesh->positions, smoother->mesh->indices, edges);
    for (int axis = 0; axis < 3; axis++) {
        rows[axis] = smoother->cut->gradients[axis];
        if (vec3_length(rows[axis]) == 0)
            rows[axis].at[axis] = ldexp(1, -ilogb(vec3_length(edges[0]) + DBL_MIN));
    }
    double determinant = vec3_dot(vec3_cross(rows[0], rows[1]), rows[2]);
    double normal_scale =
        copysign(1, determinant) / (vec3_length(rows[0]) + vec3_length(rows[1]) + vec3_length(rows[2]));
    for (int axis = 0; axis < 3; axis++) {
        Vec3 edge = vec3_scale(vec3_cross(rows[(axis + 1) % 3], rows[(axis + 2) % 3]), 1 / determinant);
        for (int i = 0; i < 3; i++) {
            smoother->to_cells[i][axis] = (float)rows[axis].at[i];
            smoother->from_cells[axis][i] = (float)edge.at[i];
            smoother->normal_from_cells[axis][i] = (float)(normal_scale * rows[axis].at[i]);
        }
    }
}

static bool smoother_start(Smoother *smoother, Error *err)
{
    const Mesh *mesh = smoother->mesh;
    size_t count = mesh->vertex_count, padded = roundup(count, LINE);
    choose_cells(smoother);
    smoother->range_bits = LEAST_RANGE_BITS;
    while (count >> smoother->range_bits >= (size_t)MIN(compute_workers() * RANGES_PER_WORKER, MOST_RANGES))
        smoother->range_bits++;
    smoother->range_count = howmany(count, (size_t)1 << smoother->range_bits);
    smoother->block_count = howmany((size_t)mesh->triangle_count, BLOCK);
    if (mesh->part_count > 1) {
        smoother->twins = mesh_twins(mesh, err);
        if (!smoother->twins)
            return false;
    }
    smoother->ranges = mem_alloc_zeroed(smoother->range_count, sizeof(VertexRange), err);
    smoother->blocks = mem_alloc(smoother->block_count, sizeof(uint64_t), err);
    smoother->points = mem_alloc(padded, sizeof(F32x4), err);
    smoother->spare = mem_alloc(padded, sizeof(F32x4), err);
    smoother->frames = mem_alloc(padded, sizeof(F32x4), err);
    smoother->rings = mem_alloc(padded, sizeof *smoother->rings, err);
    smoother->positions = mem_alloc(count, sizeof(float[3]), err);
    smoother->normals = mem_alloc(count, sizeof(float[3]), err);
    if (!smoother->ranges || !smoother->blocks || !smoother->points || !smoother->spare || !smoother->frames ||
        !smoother->rings || !smoother->positions || !smoother->normals)
        return false;
    for (size_t vertex = count; vertex < padded; vertex++) {
        smoother->points[vertex] = smoother->frames[vertex] = (F32x4){0};
        memset(smoother->rings[vertex], 0, sizeof *smoother->rings);
    }
    for (size_t i = 0; i < smoother->range_count; i++) {
        smoother->ranges[i].first = (uint32_t)(i << smoother->range_bits);
        smoother->ranges[i].end = (uint32_t)MIN((i + 1) << smoother->range_bits, count);
    }
    if (!parallel_for(howmany((size_t)mesh->triangle_count, POLL_EVERY), find_reach, smoother, err) ||
        !find_pieces(smoother, err) || !each_range(smoother, set_up_range, err))
        return false;
    pin_twins(smoother);
    return find_wanted_volumes(smoother, err);
}

static void smoother_free(Smoother *smoother)
{
    for (size_t i = 0; smoother->ranges && i < smoother->range_count; i++)
        mem_free(smoother->ranges[i].extras);
    void *blocks[] = {smoother->points,  smoother->spare,  smoother->ranges,       smoother->blocks,
                      smoother->frames,  smoother->rings,  smoother->twins,        smoother->positions,
                      smoother->normals, smoother->pieces, smoother->piece_numbers};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        mem_free(blocks[i]);
}

bool SIMD(mesh_smooth)(Mesh *mesh, int passes, const Cut *cut, Error *err)
{
    assert(mesh->triangle_count && !mesh->split_count);
    Smoother smoother = {.mesh = mesh, .cut = cut};
    bool ok = smoother_start(&smoother, err);
    for (int pass = 0; ok && pass < passes; pass++) {
        ok = (pass % PASSES_PER_ROUND != PASSES_PER_ROUND * 2 / 3 || restore_volumes(&smoother, err)) &&
             smooth_once(&smoother, RATE, err);
    }
    // A last pass pulls nothing, and only makes up for the one before.
    ok = ok && smooth_once(&smoother, 0, err) && restore_volumes(&smoother, err);
    for (int step = 1; ok && step < MOST_LAST_STEPS && volume_error(&smoother) > ONE_STEP_ERROR; step++)
        ok = restore_volumes(&smoother, err);
    ok = ok && each_range(&smoother, write_range, err);
    if (ok) {
        mem_free(mesh->positions);
        mem_free(mesh->normals);
        mesh->positions = mem_retain(smoother.positions);
        mesh->normals = mem_retain(smoother.normals);
    }
    smoother_free(&smoother);
    return ok;
}
