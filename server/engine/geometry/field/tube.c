// The curve is a centripetal Catmull-Rom spline, which makes no loop or cusp between two points: see Yuksel, Schaefer
// and Keyser, "Parameterization and Applications of Catmull-Rom Curves" (2011).
#include "geometry/field/tube.h"

#include "base/memory.h"

// How far, in cells, the straight pieces may stray from the curve, unless a span would need more of them than this.
#define TOLERANCE 0.01
enum { MOST_PIECES_PER_SPAN = 64 };

// The velocity at `at`, for a span whose parameter runs over `interval`. An end point heads for its neighbour.
static Vec3 tangent(Vec3 before, Vec3 at, Vec3 after, double interval)
{
    Vec3 in = vec3_sub(at, before), out = vec3_sub(after, at);
    double first = sqrt(vec3_length(in)), second = sqrt(vec3_length(out));
    if (first == 0 || second == 0)
        return vec3_add(in, out);
    return vec3_scale(vec3_add_scaled(vec3_scale(in, second / first), out, first / second),
                      interval / (first + second));
}

// Adds the ends of the pieces from points[span] to the next point, and returns how many.
static size_t flatten_span(const Vec3 *points, size_t count, size_t span, Vec3 *out)
{
    Vec3 from = points[span], to = points[span + 1], chord = vec3_sub(to, from);
    double interval = sqrt(vec3_length(chord));
    if (interval == 0)
        return 0;
    Vec3 leaving = tangent(points[span ? span - 1 : 0], from, to, interval);
    Vec3 arriving = tangent(from, to, points[MIN(span + 2, count - 1)], interval);
    Vec3 cubic = vec3_add_scaled(vec3_add(leaving, arriving), chord, -2);
    Vec3 quadratic = vec3_sub(vec3_sub(chord, leaving), cubic);
    double bend = 2 * MAX(vec3_length(quadratic), vec3_length(vec3_add_scaled(quadratic, cubic, 3)));
    size_t pieces = (size_t)CLAMP(ceil(sqrt(bend / (8 * TOLERANCE))), 1, MOST_PIECES_PER_SPAN);
    for (size_t i = 1; i <= pieces; i++) {
        double t = (double)i / (double)pieces;
        *out++ = vec3_add_scaled(from, vec3_add_scaled(leaving, vec3_add_scaled(quadratic, cubic, t), t), t);
    }
    return pieces;
}

static void fill_stretches(TubeStretch *stretch, const Vec3 *corners, uint32_t piece_count)
{
    Vec3 axis = vec3_sub(corners[piece_count], corners[0]);
    double squared_length = vec3_dot(axis, axis), inverse = squared_length > 1e-12 ? 1 / squared_length : 0, radius = 0;
    for (uint32_t i = 1; i < piece_count; i++) {
        Vec3 offset = vec3_sub(corners[i], corners[0]);
        radius =
            MAX(radius, vec3_length(vec3_add_scaled(offset, axis, -CLAMP(vec3_dot(offset, axis) * inverse, 0, 1))));
    }
    *stretch = (TubeStretch){.inverse_squared_length = (float)inverse, (float)radius, piece_count};
    vec3_store(stretch->start, corners[0]);
    vec3_store(stretch->axis, axis);
    if (piece_count == 1)
        return;
    uint32_t half = piece_count / 2;
    fill_stretches(stretch + 1, corners, half);
    fill_stretches(stretch + 2 * (size_t)half, corners + half, piece_count - half);
}

Tube *tube_create(const Vec3 *points, size_t count, double radius, Vec3 *center, Arena *arena, Error *err)
{
    assert(count > 0);
    Vec3 *corners = mem_alloc(count * MOST_PIECES_PER_SPAN, sizeof *corners, err);
    if (!corners)
        return NULL;
    corners[0] = corners[1] = points[0];
    size_t pieces = 0;
    for (size_t span = 0; span + 1 < count; span++)
        pieces += flatten_span(points, count, span, corners + pieces + 1);
    pieces = MAX(pieces, 1);
    Box box = BOX_EMPTY;
    for (size_t i = 0; i <= pieces; i++)
        box = box_include(box, corners[i]);
    *center = box_centre(box);
    for (size_t i = 0; i <= pieces; i++)
        corners[i] = vec3_sub(corners[i], *center);
    Tube *tube = arena_alloc(arena, 1, sizeof *tube + (2 * pieces - 1) * sizeof(TubeStretch), err);
    if (tube) {
        tube->radius = (float)radius;
        tube->slack = (float)(1e-3 + 4e-6 * (vec3_length(box_size(box)) + radius));
        vec3_store(tube->half_size, vec3_scale(box_size(box), 0.5));
        fill_stretches(tube->stretches, corners, (uint32_t)pieces);
    }
    mem_free(corners);
    return tube;
}
