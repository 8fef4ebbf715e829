// The border's edges on one side are closed along that side's rim into polygons, which may have holes. One sweep from
// left to right then fills them: it is the monotone triangulation of Garey, Johnson, Preparata and Tarjan,
// "Triangulating a simple polygon", with the cuts into monotone pieces made on the way.
#include "geometry/tiles/skirts.h"

#include <stdlib.h>

#include "base/index_map.h"

enum { SIDES = 4, CORNERS = 4, NONE = -1 };

// A polygon's vertex, as seen from outside the tile, with u to the right. The solid lies to the left of each edge.
typedef struct SkirtPoint {
    double u, y;
    uint32_t vertex;
    int previous, next;
} SkirtPoint;

// Points are sorted through these.
typedef struct RankedPoint {
    double first, second;
    int point;
} RankedPoint;

typedef struct FrontLink {
    int point, up, down;
} FrontLink;

// A stretch of solid on the sweep line. Its front runs from top to bottom along what has been filled.
typedef struct SweepSpan {
    int top, bottom, rightmost; // Links.
} SweepSpan;

typedef struct Skirts {
    const Mesh *mesh;
    Vec3 size;
    uint32_t *indices;
    size_t triangle_count;
    struct {
        Vec3 position;
        uint32_t like; // The vertex whose normal and attributes it takes.
    } corners[SIDES * CORNERS];
    uint32_t corner_count;
} Skirts;

typedef struct SkirtSide {
    Skirts *skirts;
    int across, along;  // Axes.
    double plane, sign; // u is `sign` times the coordinate along.
    SkirtPoint *points;
    RankedPoint *ranked;
    FrontLink *links;
    SweepSpan *spans;
    int point_count, link_count, span_count;
} SkirtSide;

// Positive if the three turn counter-clockwise.
static double turn(const SkirtSide *side, int first, int second, int third)
{
    const SkirtPoint *a = &side->points[first], *b = &side->points[second], *c = &side->points[third];
    return (b->u - a->u) * (c->y - a->y) - (b->y - a->y) * (c->u - a->u);
}

static int compare_ranked(const void *one, const void *other)
{
    const RankedPoint *a = one, *b = other;
    return a->first != b->first     ? COMPARE(a->first, b->first)
           : a->second != b->second ? COMPARE(a->second, b->second)
                                    : COMPARE(a->point, b->point);
}

static void connect(SkirtSide *side, int from, int to)
{
    side->points[from].next = to;
    side->points[to].previous = from;
}

// Tracing the polygons

// The keys are the directed edges that lie in the side.
static bool list_edges(const SkirtSide *side, IndexMap *edges, Error *err)
{
    const Mesh *mesh = side->skirts->mesh;
    const float *across = mesh->positions + side->across;
    for (size_t i = 0; i < 3 * (size_t)mesh->triangle_count; i++) {
        if (across[3 * (size_t)mesh->indices[i]] != side->plane)
            continue;
        uint32_t edge[] = {mesh->indices[i], mesh->indices[i % 3 == 2 ? i - 2 : i + 1]}, number;
        if (across[3 * (size_t)edge[1]] == side->plane && !index_map_add(edges, edge, sizeof edge, &number, err))
            return false;
    }
    return true;
}

static int add_point(SkirtSide *side, Vec3 position, uint32_t vertex)
{
    side->points[side->point_count] =
        (SkirtPoint){side->sign * position.at[side->along], position.y, vertex, NONE, NONE};
    return side->point_count++;
}

// A skirt runs along each edge of the border the other way.
static bool trace_border(SkirtSide *side, const IndexMap *edges, Error *err)
{
    IndexMap vertices = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < edges->count; i++) {
        const uint32_t *edge = (const uint32_t *)edges->keys + 2 * i;
        uint32_t reversed[] = {edge[1], edge[0]}, points[2];
        if (index_map_find(edges, reversed, sizeof reversed) != INDEX_MAP_ABSENT)
            continue;
        for (int end = 0; ok && end < 2; end++) {
            ok = index_map_add(&vertices, &reversed[end], sizeof *reversed, &points[end], err);
            if (ok && (int)points[end] == side->point_count)
                add_point(side, vec3_load(side->skirts->mesh->positions + 3 * (size_t)reversed[end]), reversed[end]);
        }
        if (ok)
            connect(side, (int)points[0], (int)points[1]);
    }
    index_map_free(&vertices);
    return ok;
}

// The rim's edges are numbered counter-clockwise from the bottom, each like the corner at which it starts.
static Vec3 corner_position(const SkirtSide *side, int corner)
{
    Vec3 size = side->skirts->size, position = {.y = corner >= 2 ? size.y : 0};
    bool right = corner == 1 || corner == 2;
    position.at[side->across] = side->plane;
    position.at[side->along] = right == (side->sign > 0) ? size.at[side->along] : 0;
    return position;
}

static RankedPoint rank_on_rim(const SkirtSide *side, int index)
{
    const SkirtPoint *point = &side->points[index];
    if (point->u == side->sign * corner_position(side, 1).at[side->along])
        return (RankedPoint){1, point->y, index};
    if (point->u == side->sign * corner_position(side, 0).at[side->along])
        return (RankedPoint){3, -point->y, index};
    assert(point->y == 0 || point->y == side->skirts->size.y);
    return point->y == 0 ? (RankedPoint){0, point->u, index} : (RankedPoint){2, -point->u, index};
}

static int add_corner(SkirtSide *side, int corner, int like)
{
    Skirts *skirts = side->skirts;
    assert(skirts->corner_count < COUNT_OF(skirts->corners));
    skirts->corners[skirts->corner_count].position = corner_position(side, corner);
    skirts->corners[skirts->corner_count].like = side->points[like].vertex;
    return add_point(side, corner_position(side, corner), skirts->mesh->vertex_count + skirts->corner_count++);
}

static bool has_only_holes(const SkirtSide *side)
{
    double area = 0;
    for (int i = 0; i < side->point_count; i++)
        area += turn(side, 0, i, side->points[i].next);
    return area < 0;
}

// Leads each chain's end along the rim to the next chain's start.
static void close_along_rim(SkirtSide *side)
{
    int count = 0;
    for (int i = 0; i < side->point_count; i++) {
        if (side->points[i].previous == NONE || side->points[i].next == NONE)
            side->ranked[count++] = rank_on_rim(side, i);
    }
    if (!count && has_only_holes(side)) {
        int first = side->point_count;
        for (int corner = 0; corner < CORNERS; corner++)
            add_corner(side, corner, 0);
        for (int corner = 0; corner < CORNERS; corner++)
            connect(side, first + corner, first + (corner + 1) % CORNERS);
    }
    qsort(side->ranked, (size_t)count, sizeof *side->ranked, compare_ranked);
    for (int i = 0; i < count; i++) {
        RankedPoint end = side->ranked[i], start = side->ranked[(i + 1) % count];
        if (side->points[end.point].next != NONE)
            continue;
        assert(side->points[start.point].previous == NONE); // Solid and air take turns along the rim.
        int last = end.point, last_corner = (int)start.first + (i + 1 == count ? CORNERS : 0);
        for (int corner = (int)end.first + 1; corner <= last_corner; corner++) {
            int added = add_corner(side, corner % CORNERS, corner == last_corner ? start.point : end.point);
            connect(side, last, added);
            last = added;
        }
        connect(side, last, start.point);
    }
}

// Filling them

static bool clip_ear(SkirtSide *side, int first, int second, int third)
{
    if (turn(side, first, second, third) <= 0)
        return false;
    uint32_t *to = side->skirts->indices + 3 * side->skirts->triangle_count++;
    to[0] = side->points[first].vertex;
    to[1] = side->points[second].vertex;
    to[2] = side->points[third].vertex;
    return true;
}

static int add_link(SkirtSide *side, int point, int up, int down)
{
    int link = side->link_count++;
    side->links[link] = (FrontLink){point, up, down};
    if (up != NONE)
        side->links[up].down = link;
    if (down != NONE)
        side->links[down].up = link;
    return link;
}

static void extend_bottom(SkirtSide *side, SweepSpan *span, int point)
{
    const FrontLink *links = side->links;
    int last = span->bottom;
    while (last != span->top && clip_ear(side, links[links[last].up].point, links[last].point, point))
        last = links[last].up;
    span->bottom = span->rightmost = add_link(side, point, last, NONE);
}

static void extend_top(SkirtSide *side, SweepSpan *span, int point)
{
    const FrontLink *links = side->links;
    int first = span->top;
    while (first != span->bottom && clip_ear(side, point, links[first].point, links[links[first].down].point))
        first = links[first].down;
    span->top = span->rightmost = add_link(side, point, NONE, first);
}

// A hole starts at the point.
static void split_span(SkirtSide *side, SweepSpan *upper, int point)
{
    FrontLink shared = side->links[upper->rightmost];
    SweepSpan *lower = &side->spans[side->span_count++];
    lower->top = add_link(side, shared.point, NONE, shared.down);
    lower->bottom = upper->rightmost == upper->bottom ? lower->top : upper->bottom;
    upper->bottom = upper->rightmost;
    extend_bottom(side, upper, point);
    extend_top(side, lower, point);
}

static void sweep_point(SkirtSide *side, int point)
{
    SweepSpan *above = NULL, *below = NULL, *around = NULL;
    for (SweepSpan *span = side->spans; span < side->spans + side->span_count; span++) {
        int top = side->links[span->top].point, top_end = side->points[top].previous;
        int bottom = side->links[span->bottom].point, bottom_end = side->points[bottom].next;
        above = bottom_end == point ? span : above;
        below = top_end == point ? span : below;
        if (turn(side, top_end, top, point) > 0 && turn(side, bottom, bottom_end, point) > 0)
            around = span;
    }
    if (above)
        extend_bottom(side, above, point);
    if (below && below != above)
        extend_top(side, below, point);

    if (above && below) { // A span ends, or two merge.
        if (above != below) {
            int rest = side->links[below->top].down;
            side->links[above->bottom].down = rest;
            side->links[rest].up = above->bottom;
            above->bottom = below->bottom;
        }
        *below = side->spans[--side->span_count];
    } else if (!above && !below && around) {
        split_span(side, around, point);
    } else if (!above && !below) {
        int link = add_link(side, point, NONE, NONE);
        side->spans[side->span_count++] = (SweepSpan){link, link, link};
    }
}

static void fill(SkirtSide *side)
{
    for (int i = 0; i < side->point_count; i++)
        side->ranked[i] = (RankedPoint){side->points[i].u, side->points[i].y, i};
    qsort(side->ranked, (size_t)side->point_count, sizeof *side->ranked, compare_ranked);
    for (int i = 0; i < side->point_count; i++)
        sweep_point(side, side->ranked[i].point);
    assert(side->span_count == 0);
}

// A point adds at most three links, and each triangle takes one out of a front.
static bool make_room(SkirtSide *side, size_t edge_count, Error *err)
{
    size_t points = 2 * edge_count + CORNERS, links = 3 * points;
    side->points = mem_alloc(points, sizeof *side->points, err);
    side->ranked = mem_alloc(points, sizeof *side->ranked, err);
    side->links = mem_alloc(links, sizeof *side->links, err);
    side->spans = mem_alloc(points, sizeof *side->spans, err);
    return side->points && side->ranked && side->links && side->spans &&
           mem_reserve(&side->skirts->indices, 3 * (side->skirts->triangle_count + links), err);
}

static bool add_side(Skirts *skirts, int across, bool high, Error *err)
{
    SkirtSide side = {skirts, across, 2 - across, .plane = high ? skirts->size.at[across] : 0,
                      .sign = high == (across == 2) ? 1 : -1};
    IndexMap edges = {0};
    bool ok = list_edges(&side, &edges, err) && make_room(&side, edges.count, err) && trace_border(&side, &edges, err);
    if (ok) {
        close_along_rim(&side);
        fill(&side);
    }
    index_map_free(&edges);
    mem_free(side.points);
    mem_free(side.ranked);
    mem_free(side.links);
    mem_free(side.spans);
    return ok;
}

static bool join(const Skirts *skirts, Mesh *out, Error *err)
{
    const Mesh *mesh = skirts->mesh;
    if (!mesh_alloc(mesh->vertex_count + skirts->corner_count, mesh->triangle_count + skirts->triangle_count, out,
                    err) ||
        !mesh_add_attributes_like(out, mesh, err))
        return false;
    out->origin = mesh->origin;
    for (uint32_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        mesh_copy_vertex(out, vertex, mesh, vertex);
    for (size_t i = 0; i < skirts->corner_count; i++) {
        mesh_copy_vertex(out, mesh->vertex_count + i, mesh, skirts->corners[i].like);
        vec3_store(out->positions + 3 * (mesh->vertex_count + i), skirts->corners[i].position);
    }
    memcpy(out->indices, mesh->indices, mesh->triangle_count * sizeof(uint32_t[3]));
    memcpy(out->indices + 3 * (size_t)mesh->triangle_count, skirts->indices,
           skirts->triangle_count * sizeof(uint32_t[3]));
    return true;
}

bool mesh_add_skirts(Mesh *mesh, Vec3 size, Error *err)
{
    assert(!mesh->part_count && !mesh->split_count);
    Skirts skirts = {.mesh = mesh, .size = size};
    bool ok = true;
    for (int side = 0; ok && side < SIDES; side++)
        ok = add_side(&skirts, side < 2 ? 0 : 2, side % 2, err);
    Mesh joined = {0};
    ok = ok && join(&skirts, &joined, err);
    mesh_free(ok ? mesh : &joined);
    if (ok)
        *mesh = joined;
    mem_free(skirts.indices);
    return ok;
}
