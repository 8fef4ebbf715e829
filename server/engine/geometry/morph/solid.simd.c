// The kernels of solid.c: point-to-triangle distances for the narrow band, then the distance transform's passes.
#include "geometry/morph/solid.h"

#include "base/limits.h"

enum { LONGEST_LINE = LIMIT_CELLS_PER_SIDE + 1, RUN = 8 };

typedef struct BandEdge {
    float from[3], along[3], inward[3];
    float inverse_square; // Of its length; 0 if it has none.
} BandEdge;

typedef struct BandTriangle {
    BandEdge edges[3];
    float normal[3]; // Of unit length. Without area it is zero, and so is each `inward`.
} BandTriangle;

static BandTriangle triangle_from(const Vec3 corners[3])
{
    BandTriangle triangle;
    Vec3 normal = vec3_normalize(vec3_cross(vec3_sub(corners[1], corners[0]), vec3_sub(corners[2], corners[0])));
    vec3_store(triangle.normal, normal);
    for (int i = 0; i < 3; i++) {
        BandEdge *edge = &triangle.edges[i];
        Vec3 along = vec3_sub(corners[(i + 1) % 3], corners[i]);
        vec3_store(edge->from, corners[i]);
        vec3_store(edge->along, along);
        vec3_store(edge->inward, vec3_cross(normal, along));
        edge->inverse_square = vec3_dot(along, along) > 1e-20 ? (float)(1 / vec3_dot(along, along)) : 0;
    }
    return triangle;
}

// Eight samples of a row, relative to a corner.
typedef struct RowOffsets {
    F32x8 x;
    float y, z;
} RowOffsets;

ALWAYS_INLINE RowOffsets offsets_from(RowOffsets samples, const float *point)
{
    return (RowOffsets){samples.x - point[0], samples.y - point[1], samples.z - point[2]};
}

ALWAYS_INLINE F32x8 dot(RowOffsets offsets, const float *direction)
{
    return offsets.x * direction[0] + (offsets.y * direction[1] + offsets.z * direction[2]);
}

// The nearest point is on the face for a sample that is over it, and else on an edge.
ALWAYS_INLINE void lower_samples(const BandTriangle *triangle, RowOffsets samples, float *squared)
{
    F32x8 height = dot(offsets_from(samples, triangle->edges[0].from), triangle->normal);
    F32x8 known = f32x8_load(squared), to_plane = height * height;
    if (!i32x8_bits(WHERE(to_plane, <, known)))
        return;
    F32x8 to_edges = known;
    I32x8 over_face = i32x8_all(-1);
    for (const BandEdge *edge = triangle->edges; edge < triangle->edges + 3; edge++) {
        RowOffsets offsets = offsets_from(samples, edge->from);
        over_face &= WHERE(dot(offsets, edge->inward), >, 0);
        F32x8 share = f32x8_clamp(dot(offsets, edge->along) * edge->inverse_square, 0, 1);
        F32x8 x = offsets.x - share * edge->along[0], y = offsets.y - share * edge->along[1];
        F32x8 z = offsets.z - share * edge->along[2];
        to_edges = f32x8_min(to_edges, x * x + y * y + z * z);
    }
    f32x8_store(squared, f32x8_select(over_face, f32x8_min(to_plane, known), to_edges));
}

size_t SIMD(band_add_triangle)(Grid *squared, const Vec3 corners[3], int first_z, int last_z)
{
    BandTriangle triangle = triangle_from(corners);
    Box box = box_grow(box_include(box_include((Box){corners[0], corners[0]}, corners[1]), corners[2]), BAND_RADIUS);
    int first[3], last[3];
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = MAX((int)box.low.at[axis] + 1, 0);
        last[axis] = MIN((int)box.high.at[axis], squared->samples[axis] - 1);
    }
    size_t vectors = 0;
    for (int z = MAX(first[2], first_z); z <= MIN(last[2], last_z); z++)
        for (int y = first[1]; y <= last[1]; y++)
            for (int next = first[0]; next <= last[0]; next += LANES, vectors++) {
                // The last vector overlaps the one before it rather than pass the row's end.
                int x = MIN(next, squared->samples[0] - LANES);
                RowOffsets samples = {f32x8_from_int(LANE_INDICES + x), (float)y, (float)z};
                lower_samples(&triangle, samples, grid_at(squared, x, y, z));
            }
    return vectors;
}

// Spare lanes repeat the last line.
ALWAYS_INLINE F32x8 load_lanes(const DistanceLines *lines, const float *first)
{
    if (lines->across == 1 && lines->count == LANES)
        return f32x8_load(first);
    const float *at[LANES];
    EACH_LANE (lane)
        at[lane] = first + MIN(lane, lines->count - 1) * lines->across;
    return (F32x8){*at[0], *at[1], *at[2], *at[3], *at[4], *at[5], *at[6], *at[7]};
}

ALWAYS_INLINE void store_sample(const DistanceLines *lines, int sample, F32x8 squared)
{
    float *first = lines->to + sample * lines->along;
    if (lines->keeps_lower)
        squared = f32x8_min(squared, load_lanes(lines, first));
    if (lines->across == 1 && lines->count == LANES)
        f32x8_store(first, squared);
    else
        for (int lane = 0; lane < lines->count; lane++)
            first[lane * lines->across] = squared[lane];
}

// Where a hole is capped, no triangle is near and both ends are far: the cap goes half-way between them.
ALWAYS_INLINE F32x8 crossing_share(F32x8 from, F32x8 to)
{
    from = f32x8_min(f32x8_abs(from), f32x8_all(1));
    return from / (from + f32x8_min(f32x8_abs(to), f32x8_all(1)));
}

void SIMD(lines_measure_crossings)(DistanceLines lines)
{
    assert(lines.length <= LONGEST_LINE && lines.count >= 1 && lines.count <= LANES);
    F32x8 latest[LONGEST_LINE]; // The place of the last crossing before each sample.
    latest[0] = f32x8_all(-INFINITY);
    F32x8 before = load_lanes(&lines, lines.from);
    for (int sample = 1; sample < lines.length; sample++) {
        F32x8 value = load_lanes(&lines, lines.from + sample * lines.along);
        F32x8 place = (float)(sample - 1) + crossing_share(before, value);
        latest[sample] = f32x8_select(WHERE(before, >, 0) ^ WHERE(value, >, 0), place, latest[sample - 1]);
        before = value;
    }
    F32x8 ahead = f32x8_all(INFINITY);
    for (int sample = lines.length - 1; sample >= 0; sample--) {
        F32x8 distance = f32x8_min((float)sample - latest[sample], ahead - (float)sample);
        store_sample(&lines, sample, f32x8_min(distance * distance, f32x8_all(NO_DISTANCE)));
        if (sample)
            ahead = f32x8_select(WHERE(latest[sample], >, latest[sample - 1]), latest[sample], ahead);
    }
}

typedef struct LineRange {
    int first, last;
} LineRange;

// Tries every source for each of at most RUN samples.
ALWAYS_INLINE void envelope_of_run(const DistanceLines *lines, const F32x8 *heights, LineRange samples,
                                   LineRange sources)
{
    F32x8 least[RUN];
    for (int i = 0; i < RUN; i++)
        least[i] = f32x8_all(NO_DISTANCE);
    for (int source = sources.first; source <= sources.last; source++) {
        F32x8 way = f32x8_all((float)(samples.first - source));
        for (int i = 0; i < RUN; i++)
            least[i] = f32x8_min(least[i], heights[source] + (way + (float)i) * (way + (float)i));
    }
    for (int i = 0; i <= samples.last - samples.first; i++)
        store_sample(lines, samples.first + i, least[i]);
}

// The range that holds a sample's best source in each line that has any.
ALWAYS_INLINE LineRange best_sources(const F32x8 *heights, int sample, LineRange sources)
{
    F32x8 least = f32x8_all(NO_DISTANCE);
    I32x8 best = i32x8_all(-1);
    for (int source = sources.first; source <= sources.last; source++) {
        F32x8 squared = heights[source] + (float)((sample - source) * (sample - source));
        best = i32x8_select(WHERE(squared, <, least), i32x8_all(source), best);
        least = f32x8_min(least, squared);
    }
    LineRange range = {LONGEST_LINE, -1};
    EACH_LANE (lane)
        range = (LineRange){(int)MIN((unsigned)range.first, (unsigned)best[lane]), MAX(range.last, best[lane])};
    return range;
}

// A later sample never has an earlier best source, so the middle one's parts the search in two. Neighbouring lines
// mostly agree on it, which lets them share one search with no branch in any lane.
static void envelope(const DistanceLines *lines, const F32x8 *heights, LineRange samples, LineRange sources)
{
    int runs = howmany(samples.last + 1 - samples.first, RUN), middle = samples.first + runs / 2 * RUN;
    if (runs == 1) {
        envelope_of_run(lines, heights, samples, sources);
        return;
    }
    LineRange best = best_sources(heights, middle, sources);
    envelope(lines, heights, (LineRange){samples.first, middle - 1}, (LineRange){sources.first, best.last});
    envelope(lines, heights, (LineRange){middle, samples.last}, (LineRange){best.first, sources.last});
}

void SIMD(lines_lower_envelope)(DistanceLines lines)
{
    assert(lines.length <= LONGEST_LINE && lines.count >= 1 && lines.count <= LANES);
    F32x8 heights[LONGEST_LINE];
    LineRange sources = {lines.length, -1};
    for (int sample = 0; sample < lines.length; sample++) {
        heights[sample] = load_lanes(&lines, lines.from + sample * lines.along);
        if (i32x8_bits(WHERE(heights[sample], <, NO_DISTANCE)))
            sources = (LineRange){MIN(sources.first, sample), sample};
    }
    envelope(&lines, heights, (LineRange){0, lines.length - 1}, sources);
}
