// A quadric's cost is no distance, so each new triangle is measured against the piece of the original that it stands
// for.
//
// An edge of the simplified mesh stands for a path on the original: the section by an upright plane through the edge.
// A triangle's three paths enclose its patch. Neighbours share their paths, so the patches cover the original.
//
// The distance to a triangle is convex, so a patch is furthest from it at a corner: an original vertex, or a point
// where a path crosses an original edge. Those are what is measured. The other direction follows: a point of the
// triangle has the patch straight above or below it, or else lies between an edge and that edge's path.
#include "geometry/finish/simplify_error.h"

#include "base/compute.h"
#include "base/memory.h"
#include "geometry/triangle.h"

enum {
    MOST_CROSSINGS = 1024,      // On one path.
    MOST_PATCH_VERTICES = 8192, // A triangle that would stand for more is refused.
    MARK_BITS = 15,
    MOST_FAN = 256, // Of an original vertex that a path may start from.
    STEP_ITEMS = 32768,
};

#define NO_EDGE UINT32_MAX
#define ROUNDING_MARGIN 1e-6f // Of a triangle's size.

// The original half-edges that a path crosses, each leading from its left to its right.
typedef struct SurfacePath {
    uint32_t count, crossings[MOST_CROSSINGS];
} SurfacePath;

// An entry of a hash table of vertices, which a new stamp empties.
typedef struct VertexMark {
    uint32_t vertex, stamp;
    uint32_t first_wall; // Into `walls`.
    bool queued;
} VertexMark;

// How many more times the paths have an edge's start on their left than on their right.
typedef struct PatchWall {
    uint32_t half_edge, next; // `next` is another wall at the same vertex.
    int winding;
} PatchWall;

struct ErrorScratch {
    VertexMark marks[1 << MARK_BITS];
    uint32_t stamp, wall_count, queued;
    PatchWall walls[6 * MOST_CROSSINGS];
    VertexMark *queue[MOST_PATCH_VERTICES];
    SurfacePath spokes[16], base;
};

static uint32_t next_edge(uint32_t half_edge)
{
    return half_edge % 3 == 2 ? half_edge - 2 : half_edge + 1;
}

static uint32_t previous_edge(uint32_t half_edge)
{
    return half_edge % 3 == 0 ? half_edge + 2 : half_edge - 1;
}

static uint32_t end_of(const ErrorBound *bound, uint32_t half_edge)
{
    return bound->mesh->indices[next_edge(half_edge)];
}

// The next half-edge from the same vertex, counter-clockwise.
static uint32_t turn(const ErrorBound *bound, uint32_t half_edge)
{
    return bound->opposites[previous_edge(half_edge)];
}

static F32x4 offset_of(const ErrorBound *bound, uint32_t vertex, F32x4 origin)
{
    return (xyz_load(bound->mesh->positions, vertex) - origin) * bound->scale;
}

typedef struct AdjacencyWork {
    ErrorBound *bound;
    uint32_t *links; // For each half-edge, another from the same vertex. The anchors start these lists.
} AdjacencyWork;

// The only half-edge between two vertices, or NO_EDGE.
static uint32_t find_edge(const AdjacencyWork *work, uint32_t from, uint32_t to)
{
    uint32_t found = NO_EDGE, count = 0, steps = 0;
    for (uint32_t edge = work->bound->anchors[from]; edge != NO_EDGE; edge = work->links[edge]) {
        bool match = end_of(work->bound, edge) == to;
        found = match ? edge : found;
        count += match;
        if (++steps > MOST_FAN)
            return NO_EDGE;
    }
    return count == 1 ? found : NO_EDGE;
}

static bool find_opposites(void *context, Step step)
{
    const AdjacencyWork *work = context;
    const Mesh *mesh = work->bound->mesh;
    size_t end = MIN((step.index + 1) * STEP_ITEMS, 3 * (size_t)mesh->triangle_count);
    for (uint32_t edge = step.index * STEP_ITEMS; edge < end; edge++) {
        uint32_t from = mesh->indices[edge], to = end_of(work->bound, edge);
        if (from < to && find_edge(work, from, to) == edge) {
            uint32_t opposite = work->bound->opposites[edge] = find_edge(work, to, from);
            if (opposite != NO_EDGE)
                work->bound->opposites[opposite] = edge;
        }
    }
    return true;
}

bool error_bound_make(const Mesh *mesh, float scale, double max_error, ErrorBound *out, Error *err)
{
    *out = (ErrorBound){mesh, scale, .distance = (float)MIN(max_error * scale, 1e15)};
    uint32_t edge_count = 3 * mesh->triangle_count;
    AdjacencyWork work = {.bound = out};
    if (!(out->opposites = mem_alloc(edge_count, sizeof(uint32_t), err)) ||
        !(out->anchors = mem_alloc(mesh->vertex_count, sizeof(uint32_t), err)) ||
        !(work.links = mem_alloc(edge_count, sizeof(uint32_t), err)))
        return false;
    memset(out->opposites, 0xFF, edge_count * sizeof(uint32_t));
    memset(out->anchors, 0xFF, mesh->vertex_count * sizeof(uint32_t));
    for (uint32_t edge = 0; edge < edge_count; edge++) {
        work.links[edge] = out->anchors[mesh->indices[edge]];
        out->anchors[mesh->indices[edge]] = edge;
    }
    bool ok = parallel_for((edge_count + STEP_ITEMS - 1) / STEP_ITEMS, find_opposites, &work, err);
    for (uint32_t edge = 0; ok && edge < edge_count; edge++)
        if (out->opposites[edge] == NO_EDGE)
            out->anchors[mesh->indices[edge]] = edge;
    mem_free(work.links);
    return ok;
}

void error_bound_free(ErrorBound *bound)
{
    mem_free(bound->opposites);
    mem_free(bound->anchors);
    *bound = (ErrorBound){0};
}

ErrorScratch *error_scratch_new(Error *err)
{
    ErrorScratch *scratch = mem_alloc(1, sizeof *scratch, err);
    if (scratch) {
        memset(scratch->marks, 0, sizeof scratch->marks);
        scratch->stamp = 0;
    }
    return scratch;
}

// The squared distance from a point to the segment from 0 to `along`.
static float to_segment(F32x4 point, F32x4 along)
{
    float share = xyz_dot(point, along) / xyz_dot(along, along);
    F32x4 gap = point - along * (share > 0 ? MIN(share, 1) : 0);
    return xyz_dot(gap, gap);
}

// The squared distance that is safe to allow, for a shape of this squared size.
static float allowed_square(const ErrorBound *bound, float size_squared)
{
    float distance = MAX(bound->distance - ROUNDING_MARGIN * sqrtf(size_squared), 0);
    return distance * distance;
}

static F32x4 normal_at(const ErrorBound *bound, uint32_t vertex)
{
    const Mesh *mesh = bound->mesh;
    if (mesh->normals)
        return xyz_load(mesh->normals, vertex);
    Vec3 normal = triangle_normal(mesh->positions, mesh->indices + bound->anchors[vertex] / 3 * 3);
    return (F32x4){(float)normal.x, (float)normal.y, (float)normal.z};
}

static bool path_add(SurfacePath *path, uint32_t half_edge)
{
    if (half_edge == NO_EDGE || path->count == MOST_CROSSINGS)
        return false;
    path->crossings[path->count++] = half_edge;
    return true;
}

// Turns around `from`, starting at its anchor, to the triangle that holds `to` or through which the section leaves.
// Returns that triangle's half-edge from `from`.
static uint32_t leave(const ErrorBound *bound, uint32_t from, uint32_t to, F32x4 along, F32x4 left, SurfacePath *path)
{
    const uint32_t *indices = bound->mesh->indices;
    F32x4 origin = xyz_load(bound->mesh->positions, from);
    uint32_t edge = bound->anchors[from], best = NO_EDGE, best_count = 0;
    float best_reach = 0;
    F32x4 near = offset_of(bound, end_of(bound, edge), origin);
    float near_side = xyz_dot(near, left);
    for (;;) {
        uint32_t far_vertex = indices[previous_edge(edge)];
        if (far_vertex == to || end_of(bound, edge) == to)
            return edge;
        F32x4 far = offset_of(bound, far_vertex, origin);
        float far_side = xyz_dot(far, left);
        if (near_side < 0 && far_side >= 0) {
            float reach = xyz_dot(near + (far - near) * (near_side / (near_side - far_side)), along);
            if (best == NO_EDGE || reach > best_reach) {
                best = edge;
                best_reach = reach;
                best_count = path->count;
            }
        }
        edge = turn(bound, edge);
        if (edge == bound->anchors[from] || !path_add(path, edge))
            break;
        near = far;
        near_side = far_side;
    }
    path->count = best_count;
    return best;
}

// Finds the path for an edge, and whether it stays within the bound. A path runs from inside the anchor triangle of
// its lower vertex to inside that of the higher, so it passes through no vertex, and paths meet end to end.
static bool trace(const ErrorBound *bound, uint32_t a, uint32_t b, SurfacePath *path)
{
    const uint32_t *indices = bound->mesh->indices, from = MIN(a, b), to = MAX(a, b);
    F32x4 origin = xyz_load(bound->mesh->positions, from), along = offset_of(bound, to, origin);
    F32x4 left = xyz_cross(normal_at(bound, from) + normal_at(bound, to), along);
    float allowed = allowed_square(bound, xyz_dot(along, along));
    path->count = 0;
    uint32_t edge = leave(bound, from, to, along, left, path);
    if (edge == NO_EDGE)
        return false;
    edge = next_edge(edge); // From the right of the section to its left.
    F32x4 on_right = offset_of(bound, indices[edge], origin), on_left = offset_of(bound, end_of(bound, edge), origin);
    float right_side = xyz_dot(on_right, left), left_side = xyz_dot(on_left, left);
    uint32_t arrival = indices[edge] == to ? edge : end_of(bound, edge) == to ? next_edge(edge) : NO_EDGE;
    while (arrival == NO_EDGE) {
        F32x4 crossing = on_right + (on_left - on_right) * (right_side / (right_side - left_side));
        uint32_t entry = bound->opposites[edge];
        if (!(to_segment(crossing, along) <= allowed) || !path_add(path, entry))
            return false;
        uint32_t third = indices[previous_edge(entry)];
        F32x4 point = offset_of(bound, third, origin);
        float side = xyz_dot(point, left);
        if (third == to) {
            arrival = previous_edge(entry);
        } else if (side >= 0) {
            edge = next_edge(entry);
            on_left = point;
            left_side = side;
        } else {
            edge = previous_edge(entry);
            on_right = point;
            right_side = side;
        }
    }
    // Clockwise around `to`, back to its anchor.
    while (arrival != bound->anchors[to]) {
        if (!path_add(path, bound->opposites[arrival]))
            return false;
        arrival = next_edge(bound->opposites[arrival]);
    }
    return true;
}

static VertexMark *mark_of(ErrorScratch *scratch, uint32_t vertex)
{
    static_assert(COUNT_OF(scratch->marks) > 2 * (MOST_PATCH_VERTICES + COUNT_OF(scratch->walls)), "Probes must end");
    // Neighbouring numbers share a cache line.
    size_t slot = ((vertex / 4 * 0x9E3779B1u) >> (32 - MARK_BITS)) ^ vertex % 4;
    while (scratch->marks[slot].stamp == scratch->stamp && scratch->marks[slot].vertex != vertex)
        slot = (slot + 1) % COUNT_OF(scratch->marks);
    if (scratch->marks[slot].stamp != scratch->stamp)
        scratch->marks[slot] = (VertexMark){vertex, scratch->stamp, NO_EDGE, false};
    return &scratch->marks[slot];
}

static PatchWall *find_wall(ErrorScratch *scratch, const VertexMark *mark, uint32_t half_edge)
{
    for (uint32_t wall = mark->first_wall; wall != NO_EDGE; wall = scratch->walls[wall].next)
        if (scratch->walls[wall].half_edge == half_edge)
            return &scratch->walls[wall];
    return NULL;
}

static void add_wall(const ErrorBound *bound, ErrorScratch *scratch, uint32_t half_edge, int winding)
{
    VertexMark *mark = mark_of(scratch, bound->mesh->indices[half_edge]);
    PatchWall *wall = find_wall(scratch, mark, half_edge);
    if (wall) {
        wall->winding += winding;
    } else {
        scratch->walls[scratch->wall_count] = (PatchWall){half_edge, mark->first_wall, winding};
        mark->first_wall = scratch->wall_count++;
    }
}

static bool enqueue(ErrorScratch *scratch, uint32_t vertex)
{
    VertexMark *mark = mark_of(scratch, vertex);
    if (mark->queued)
        return true;
    if (scratch->queued == MOST_PATCH_VERTICES)
        return false;
    mark->queued = true;
    scratch->queue[scratch->queued++] = mark;
    return true;
}

// Queues the vertices that lie just inside a triangle's paths.
static void enclose(const ErrorBound *bound, ErrorScratch *scratch, const uint32_t corners[3],
                    const SurfacePath *const paths[3])
{
    scratch->stamp++;
    scratch->wall_count = scratch->queued = 0;
    for (int side = 0; side < 3; side++) {
        int winding = corners[side] < corners[(side + 1) % 3] ? 1 : -1;
        for (uint32_t i = 0; i < paths[side]->count; i++) {
            add_wall(bound, scratch, paths[side]->crossings[i], winding);
            add_wall(bound, scratch, bound->opposites[paths[side]->crossings[i]], -winding);
        }
    }
    for (uint32_t i = 0; i < scratch->wall_count; i++)
        if (scratch->walls[i].winding > 0)
            enqueue(scratch, bound->mesh->indices[scratch->walls[i].half_edge]);
}

// Floods the patch. If its paths enclose none, as when they go around a handle, the flood runs on until it fails.
static bool patch_is_near(const ErrorBound *bound, ErrorScratch *scratch, const uint32_t corners[3])
{
    F32x4 origin = xyz_load(bound->mesh->positions, corners[0]);
    F32x4 starts[3] = {{0}, offset_of(bound, corners[1], origin), offset_of(bound, corners[2], origin)};
    F32x4 sides[3] = {starts[1], starts[2] - starts[1], -starts[2]}, inward[3];
    Vec3 exact = triangle_normal(bound->mesh->positions, corners); // Floats would tilt a sliver's.
    F32x4 normal = {(float)exact.x, (float)exact.y, (float)exact.z};
    for (int side = 0; side < 3; side++)
        inward[side] = xyz_cross(normal, sides[side]);
    float allowed = allowed_square(bound, xyz_dot(sides[0], sides[0]) + xyz_dot(sides[2], sides[2]));

    for (uint32_t i = 0; i < scratch->queued; i++) {
        const VertexMark *mark = scratch->queue[i];
        F32x4 point = offset_of(bound, mark->vertex, origin);
        float height = xyz_dot(point, normal), square = INFINITY;
        bool over_face = true;
        for (int side = 0; side < 3; side++) {
            if (xyz_dot(point - starts[side], inward[side]) <= 0) {
                square = MIN(square, to_segment(point - starts[side], sides[side]));
                over_face = false;
            }
        }
        if (!((over_face ? height * height : square) <= allowed))
            return false;
        uint32_t edge = bound->anchors[mark->vertex];
        do {
            if (edge == NO_EDGE)
                return false;
            const PatchWall *wall = find_wall(scratch, mark, edge);
            if ((!wall || wall->winding <= 0) && !enqueue(scratch, end_of(bound, edge)))
                return false;
            edge = turn(bound, edge);
        } while (edge != bound->anchors[mark->vertex]);
    }
    return true;
}

bool error_bound_holds(const ErrorBound *bound, ErrorScratch *scratch, uint32_t apex, uint32_t (*bases)[2],
                       size_t count)
{
    // The bases form a strip, so there is one more spoke than there are triangles.
    assert(count < COUNT_OF(scratch->spokes));
    const SurfacePath *second_spokes[COUNT_OF(scratch->spokes)];
    for (size_t i = 0; i < count; i++) {
        size_t next = 0;
        while (next < count && bases[next][0] != bases[i][1])
            next++;
        second_spokes[i] = &scratch->spokes[next];
        if (!trace(bound, apex, bases[i][0], &scratch->spokes[i]) ||
            (next == count && !trace(bound, apex, bases[i][1], &scratch->spokes[count])))
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t corners[3] = {apex, bases[i][0], bases[i][1]};
        if (!trace(bound, corners[1], corners[2], &scratch->base))
            return false;
        enclose(bound, scratch, corners,
                (const SurfacePath *[]){&scratch->spokes[i], &scratch->base, second_spokes[i]});
        if (!patch_is_near(bound, scratch, corners))
            return false;
    }
    return true;
}
