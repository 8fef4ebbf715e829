// Ear clipping, after Meisters, "Polygons Have Ears" (1975). Only a corner that is not convex can lie inside an ear,
// and clipping an ear changes nothing but its two neighbours; so each corner is tried a few times, against those few
// that share its range of x.
#include "formats/read/polygon.h"

#include <stdlib.h>
#include <string.h>

#include "formats/spans.h"
#include "geometry/triangle.h"

typedef struct RingCorner {
    double x, y; // In the polygon's plane, where it runs counter-clockwise.
    uint32_t vertex;
    struct RingCorner *previous, *next; // `next` is NULL once it is clipped.
    size_t turn_due;                    // Its latest place in the queue.
} RingCorner;

// What may be clipped. Only a polygon that folds or crosses itself needs more than the first.
typedef enum ClipRule { CLIP_EARS, CLIP_FLAT_CORNERS, CLIP_CONVEX_CORNERS, CLIP_ANYTHING } ClipRule;

typedef struct Ring {
    RingCorner *corners;
    size_t count, remaining;
    RingCorner **reflex; // The corners that began as not convex, by x.
    size_t reflex_count;
    RingCorner **queue; // Room for 3 × count: each corner once, and two for each clip.
    size_t queued;
    uint32_t *triangles; // Where the next one goes.
} Ring;

// Of the fan's triangle that ends at corner `last`.
static Vec3 fan_area_vector(const float *positions, const uint32_t *corners, size_t last)
{
    return triangle_area_vector(positions, (uint32_t[]){corners[0], corners[last - 1], corners[last]});
}

Vec3 polygon_normal(const float *positions, const uint32_t *corners, size_t count)
{
    Vec3 sum = vec3_all(0);
    for (size_t i = 2; i < count; i++)
        sum = vec3_add(sum, fan_area_vector(positions, corners, i));
    return vec3_length(sum) > 0 ? vec3_normalize(sum) : vec3(0, 1, 0);
}

// Fails unless every triangle faces the way that the polygon does; then they cover it exactly once.
static bool fill_fan(const float *positions, const uint32_t *corners, size_t count, Vec3 normal, uint32_t *triangles)
{
    for (size_t i = 2; i < count; i++) {
        if (count > 3 && vec3_dot(fan_area_vector(positions, corners, i), normal) <= 0)
            return false;
        *triangles++ = corners[0];
        *triangles++ = corners[i - 1];
        *triangles++ = corners[i];
    }
    return true;
}

static double turn(const RingCorner *a, const RingCorner *b, const RingCorner *c)
{
    return (b->x - a->x) * (c->y - a->y) - (b->y - a->y) * (c->x - a->x);
}

static int compare_x(const void *left, const void *right)
{
    const RingCorner *a = *(RingCorner *const *)left, *b = *(RingCorner *const *)right;
    return COMPARE(a->x, b->x);
}

// Projects along the normal's largest axis, which rounds nothing.
static void ring_load(Ring *ring, const float *positions, const uint32_t *vertices, Vec3 normal)
{
    int axis = 0;
    for (int other = 1; other < 3; other++)
        axis = fabs(normal.at[other]) > fabs(normal.at[axis]) ? other : axis;
    for (size_t i = 0; i < ring->count; i++) {
        Vec3 position = vec3_load(&positions[3 * (size_t)vertices[i]]);
        ring->corners[i] = (RingCorner){
            position.at[(axis + 1) % 3], copysign(1, normal.at[axis]) * position.at[(axis + 2) % 3], vertices[i],
            &ring->corners[(i + ring->count - 1) % ring->count], .next = &ring->corners[(i + 1) % ring->count]};
    }
    for (RingCorner *corner = ring->corners; corner < ring->corners + ring->count; corner++)
        if (turn(corner->previous, corner, corner->next) <= 0)
            ring->reflex[ring->reflex_count++] = corner;
    qsort(ring->reflex, ring->reflex_count, sizeof *ring->reflex, compare_x);
}

static size_t first_dent_from(const Ring *ring, double x)
{
    size_t low = 0, high = ring->reflex_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ring->reflex[middle]->x < x)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool coincide(const RingCorner *a, const RingCorner *b)
{
    return a->x == b->x && a->y == b->y;
}

// A polygon with a hole passes twice through the ends of the cut to it, and those twins do not count.
static bool holds_a_dent(const Ring *ring, const RingCorner *a, const RingCorner *b, const RingCorner *c)
{
    double right = MAX(a->x, MAX(b->x, c->x));
    size_t i = first_dent_from(ring, MIN(a->x, MIN(b->x, c->x)));
    for (; i < ring->reflex_count && ring->reflex[i]->x <= right; i++) {
        const RingCorner *reflex_corner = ring->reflex[i];
        if (reflex_corner->next && turn(c, a, reflex_corner) >= 0 && turn(a, b, reflex_corner) >= 0 &&
            turn(b, c, reflex_corner) >= 0 && !coincide(reflex_corner, a) && !coincide(reflex_corner, b) &&
            !coincide(reflex_corner, c) && turn(reflex_corner->previous, reflex_corner, reflex_corner->next) <= 0)
            return true;
    }
    return false;
}

static bool may_clip(const Ring *ring, const RingCorner *corner, ClipRule rule)
{
    double bend = turn(corner->previous, corner, corner->next);
    if (bend > 0)
        return rule >= CLIP_CONVEX_CORNERS || !holds_a_dent(ring, corner->previous, corner, corner->next);
    return rule >= (bend == 0 ? CLIP_FLAT_CORNERS : CLIP_ANYTHING);
}

// Sending a clipped corner's neighbours to the back keeps ears small.
static void enqueue(Ring *ring, RingCorner *corner)
{
    corner->turn_due = ring->queued;
    ring->queue[ring->queued++] = corner;
}

static void clip(Ring *ring, RingCorner *corner)
{
    *ring->triangles++ = corner->previous->vertex;
    *ring->triangles++ = corner->vertex;
    *ring->triangles++ = corner->next->vertex;
    corner->previous->next = corner->next;
    corner->next->previous = corner->previous;
    enqueue(ring, corner->previous);
    enqueue(ring, corner->next);
    corner->next = NULL;
    ring->remaining--;
}

static bool clip_all(Ring *ring, ClipRule rule, Error *err)
{
    ring->queued = 0;
    for (size_t i = 0; i < ring->count; i++)
        enqueue(ring, &ring->corners[i]);
    for (size_t place = 0; place < ring->queued && ring->remaining > 2; place++) {
        RingCorner *corner = ring->queue[place];
        if (corner->next && corner->turn_due == place && may_clip(ring, corner, rule))
            clip(ring, corner);
        if (place % 256 == 255 && !task_continue(err))
            return false;
    }
    return true;
}

static bool fill_polygon(const float *positions, const uint32_t *corners, size_t count, uint32_t *triangles, Error *err)
{
    Vec3 normal = polygon_normal(positions, corners, count);
    if (fill_fan(positions, corners, count, normal, triangles))
        return true;
    if (count > POLYGON_MOST_CONCAVE_CORNERS)
        return error_set(err, ERROR_TOO_LARGE, "a concave face of %zu corners passes the limit of %d", count,
                         POLYGON_MOST_CONCAVE_CORNERS);
    Ring ring = {.count = count, .remaining = count, .triangles = triangles};
    bool ok = mem_reserve(&ring.corners, count, err) && mem_reserve(&ring.reflex, count, err) &&
              mem_reserve(&ring.queue, 3 * count, err);
    if (ok)
        ring_load(&ring, positions, corners, normal);
    for (ClipRule rule = CLIP_EARS; ok && ring.remaining > 2; rule++)
        ok = clip_all(&ring, rule, err);
    mem_free(ring.corners);
    mem_free(ring.reflex);
    mem_free(ring.queue);
    return ok;
}

typedef struct Triangulation {
    const Model *model;
    const Mesh *mesh;
} Triangulation;

static bool fill_span(void *context, Span span)
{
    const Model *model = ((Triangulation *)context)->model;
    const Mesh *mesh = ((Triangulation *)context)->mesh;
    for (size_t face = span.first; face < span.end; face++) {
        size_t start = model_face_start(model, face), count = model_face_start(model, face + 1) - start;
        uint32_t *triangles = &mesh->indices[3 * (start - 2 * face)];
        if (!fill_polygon(mesh->positions, &model->corner_points[start], count, triangles, span.err))
            return false;
    }
    return true;
}

bool polygons_fill(Model *model, Mesh *mesh, Error *err)
{
    size_t triangle_count = model->corner_count - 2 * model->face_count;
    mesh->triangle_count = (uint32_t)triangle_count;
    if (triangle_count == model->face_count) {
        mesh->indices = model->corner_points;
        model->corner_points = NULL;
        return true;
    }
    return model_admit(mesh->vertex_count, triangle_count, err) &&
           mem_reserve(&mesh->indices, 3 * triangle_count, err) &&
           spans_for(model->face_count, SPAN_ITEMS / 4, fill_span, &(Triangulation){model, mesh}, err);
}
