// From a mesh to a signed distance field, in three stages:
//
// 1. voxelise() gives each sample its sign.
// 2. In a narrow band, each triangle gives its exact distance to the samples around it.
// 3. Beyond the band, distance is measured to the points where the surface crosses the grid's lines. Unlike the
// distance
//    to a mask of samples that shows no terraces, and it is still separable: the crossings along one axis are exact in
//    that direction, and the lower envelope of parabolas along each of the other two adds that one. See Felzenszwalb
//    and Huttenlocher, "Distance Transforms of Sampled Functions" (2012).
#include "geometry/morph/solid.h"

#include "geometry/morph/histogram.h"
#include "geometry/morph/steps.h"
#include "geometry/triangle.h"

// Keeps a sample that lies on a triangle on the side that the rays gave it.
#define LEAST_DISTANCE 1e-4f
// A distance in the band stands if a crossing is at most this much farther. Otherwise it was measured to a buried face.
#define CROSSING_SLACK 0.75f

enum { SLAB_PLANES = 4, VECTORS_PER_POLL = 1 << 14 };

typedef struct NarrowBand {
    const TriangleSoup *soup;
    Grid *sdf; // Holds squared distances until they are signed.
    const Voxel *voxels;
    SlabBins bins;
    bool all_thin;
    atomic_bool any_inside;
} NarrowBand;

static void clear_strip(void *context, GridStrip strip)
{
    const Grid *sdf = context;
    float *values = sdf->values + strip_start(sdf, strip);
    for (size_t i = 0, count = strip_length(sdf, strip); i < count; i++)
        values[i] = BAND_RADIUS * BAND_RADIUS;
}

static bool add_slab_triangles(void *context, Step step)
{
    const NarrowBand *band = context;
    int first_z = (int)step.index * SLAB_PLANES;
    size_t vectors = 0; // One triangle may take from a few to half a million.
    for (size_t i = band->bins.starts[step.index]; i < band->bins.starts[step.index + 1]; i++) {
        const uint32_t *triangle = &band->soup->indices[3 * (size_t)band->bins.triangles[i]];
        Vec3 corners[3];
        for (int corner = 0; corner < 3; corner++)
            corners[corner] = triangle_corner(band->soup->positions, triangle, corner);
        vectors += SIMD(band_add_triangle)(band->sdf, corners, first_z, first_z + SLAB_PLANES - 1);
        if (vectors > VECTORS_PER_POLL) {
            vectors = 0;
            if (!task_continue(step.err))
                return false;
        }
    }
    return true;
}

// How far the surface moves outward here. Rays mark only the samples on their way through a thin wall, so the
// neighbours' marks count too.
static float thickening_at(const NarrowBand *band, int x, int y, int z)
{
    const Grid *grid = band->sdf;
    int thinness = band->all_thin ? 255 : 0;
    for (int k = MAX(z - 1, 0); k <= MIN(z + 1, grid->samples[2] - 1); k++)
        for (int j = MAX(y - 1, 0); j <= MIN(y + 1, grid->samples[1] - 1); j++) {
            const Voxel *row = band->voxels + (grid_at(grid, 0, j, k) - grid->values);
            thinness = MAX(MAX(thinness, row[x].thinness),
                           MAX(row[MAX(x - 1, 0)].thinness, row[MIN(x + 1, grid->samples[0] - 1)].thinness));
        }
    return SHEET_RADIUS / 255 * (float)thinness;
}

static void sign_strip(void *context, GridStrip strip)
{
    NarrowBand *band = context;
    bool any_inside = false;
    for (int y = strip.first_row, z = strip.plane; y < strip.end_row; y++) {
        float *row = grid_at(band->sdf, 0, y, z);
        const Voxel *voxels = band->voxels + (row - band->sdf->values);
        for (int x = 0; x < band->sdf->samples[0]; x++) {
            float sign = voxel_is_inside(voxels[x]) ? 1 : -1;
            bool in_band = row[x] < BAND_RADIUS * BAND_RADIUS;
            float distance = in_band ? sign * sqrtf(row[x]) + thickening_at(band, x, y, z) : sign * BAND_RADIUS;
            row[x] = fabsf(distance) < LEAST_DISTANCE ? sign * LEAST_DISTANCE : distance;
            any_inside |= row[x] > 0;
        }
    }
    if (any_inside)
        band->any_inside = true;
}

static bool fill_band(NarrowBand *band, Error *err)
{
    return parallel_grid_strips(band->sdf, clear_strip, band->sdf, err) &&
           parallel_for(band->bins.count, add_slab_triangles, band, err) &&
           parallel_grid_strips(band->sdf, sign_strip, band, err);
}

// Gives every sample its sign, and those in the band their distance. The rest get ±BAND_RADIUS.
static bool measure_band(const TriangleSoup *soup, Grid *sdf, Error *err)
{
    Voxel *voxels = mem_alloc((size_t)grid_stride(sdf, 3), sizeof *voxels, err);
    NarrowBand band = {soup, sdf, voxels, .bins = {.axis = 2, .planes = SLAB_PLANES, .reach = BAND_RADIUS}};
    bool ok = voxels && voxelise(soup, sdf, voxels, err) && slab_bins_fill(&band.bins, soup, sdf, err) &&
              fill_band(&band, err);
    if (ok && !band.any_inside) { // A speck or a hair has slipped between all the rays.
        band.all_thin = true;
        ok = fill_band(&band, err);
    }
    assert(!ok || band.any_inside); // No point is farther than SHEET_RADIUS from every sample.
    slab_bins_free(&band.bins);
    mem_free(voxels);
    return ok;
}

// One pass of the distance transform over all the grid's lines along an axis.
typedef struct DistanceSweep {
    const Grid *sdf;
    int axis;
    const float *from; // The field's own values, to measure their crossings; or else squared distances.
    float *to;
} DistanceSweep;

static int stacked_axis(int along)
{
    return along == 2 ? 1 : 2;
}

// Each of the strip's rows is a bundle of LANES lines.
static void sweep_strip(void *context, GridStrip strip)
{
    const DistanceSweep *sweep = context;
    const Grid *sdf = sweep->sdf;
    int stacked = stacked_axis(sweep->axis), across = 3 - stacked - sweep->axis;
    bool finds_crossings = sweep->from == sdf->values;
    for (int line = strip.first_row * LANES; line < strip.end_row * LANES; line += LANES) {
        ptrdiff_t start = strip.plane * grid_stride(sdf, stacked) + line * grid_stride(sdf, across);
        DistanceLines lines = {
            .from = sweep->from + start,
            .to = sweep->to + start,
            .along = grid_stride(sdf, sweep->axis),
            .across = grid_stride(sdf, across),
            .length = sdf->samples[sweep->axis],
            .count = MIN(sdf->samples[across] - line, LANES),
            .keeps_lower = !finds_crossings && sweep->from != sweep->to,
        };
        if (finds_crossings)
            SIMD(lines_measure_crossings)(lines);
        else
            SIMD(lines_lower_envelope)(lines);
    }
}

static bool run_sweep(DistanceSweep *sweep, Error *err)
{
    const int *samples = sweep->sdf->samples;
    int stacked = stacked_axis(sweep->axis), bundles = howmany(samples[3 - stacked - sweep->axis], LANES);
    return parallel_strips(samples[stacked], bundles, LANES * (size_t)samples[sweep->axis], sweep_strip, sweep, err);
}

typedef struct FarField {
    Grid *sdf;
    const float *squared; // To the nearest crossing.
} FarField;

static void merge_far_field(void *context, GridStrip strip)
{
    const FarField *far = context;
    float *restrict values = far->sdf->values + strip_start(far->sdf, strip);
    const float *restrict squared = far->squared + strip_start(far->sdf, strip);
    for (size_t i = 0, count = strip_length(far->sdf, strip); i < count; i++) {
        float exact = fabsf(values[i]), to_crossing = sqrtf(squared[i]);
        bool stands = exact < BAND_RADIUS && fabsf(to_crossing - exact) < CROSSING_SLACK;
        values[i] = copysignf(stands ? exact : to_crossing, values[i]);
    }
}

static bool extend_beyond_band(Grid *sdf, Error *err)
{
    enum { X, Y, Z };
    size_t size = (size_t)grid_stride(sdf, 3);
    float *nearest = mem_alloc(2 * size, sizeof *nearest, err);
    if (!nearest)
        return false;
    float *other = nearest + size;
    // A sweep into another buffer keeps the lower of the two, so the crossings along y and z share their last sweep.
    DistanceSweep sweeps[] = {
        {sdf, Y, sdf->values, nearest}, {sdf, Z, nearest, nearest}, {sdf, Z, sdf->values, other},
        {sdf, Y, other, nearest},       {sdf, X, nearest, nearest}, {sdf, X, sdf->values, other},
        {sdf, Y, other, other},         {sdf, Z, other, nearest},
    };
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(sweeps); i++)
        ok = run_sweep(&sweeps[i], err);
    ok = ok && parallel_grid_strips(sdf, merge_far_field, &(FarField){sdf, nearest}, err);
    mem_free(nearest);
    return ok;
}

typedef struct SolidExtent {
    const Grid *sdf;
    FieldHistogram histogram;
    Box *boxes; // For each worker: around the samples that are inside.
} SolidExtent;

static void measure_strip(void *context, GridStrip strip)
{
    const SolidExtent *extent = context;
    const Grid *sdf = extent->sdf;
    Box box = extent->boxes[strip.worker];
    for (int y = strip.first_row, z = strip.plane; y < strip.end_row; y++) {
        const float *row = grid_at(sdf, 0, y, z);
        int first = 0, last = sdf->samples[0] - 1;
        while (first <= last && row[first] <= 0)
            first++;
        while (first <= last && row[last] <= 0)
            last--;
        if (first <= last)
            box = box_join(box, (Box){vec3(first, y, z), vec3(last, y, z)});
    }
    extent->boxes[strip.worker] = box;
    const float *values = sdf->values + strip_start(sdf, strip);
    SIMD(histogram_add)(&extent->histogram, strip.worker, values, strip_length(sdf, strip));
}

static bool measure_volume_and_box(Solid *solid, Error *err)
{
    int workers = compute_workers();
    SolidExtent extent = {&solid->sdf, .boxes = mem_alloc((size_t)workers, sizeof(Box), err)};
    if (!extent.boxes)
        return false;
    for (int worker = 0; worker < workers; worker++)
        extent.boxes[worker] = BOX_EMPTY;
    bool ok = histogram_create(HISTOGRAM_FINE_RANGE, 1, &extent.histogram, err) &&
              parallel_grid_strips(&solid->sdf, measure_strip, &extent, err);
    if (ok) {
        solid->volume = histogram_volume_above(&extent.histogram, 0);
        solid->box = BOX_EMPTY;
        for (int worker = 0; worker < workers; worker++) // The surface lies part of a cell beyond the last sample.
            solid->box = box_join(solid->box, box_grow(extent.boxes[worker], 0.75));
        assert(solid->volume > 0 && !box_is_empty(solid->box));
    }
    mem_free(extent.histogram.counts);
    mem_free(extent.boxes);
    return ok;
}

float *solid_place_vertices(const Mesh *mesh, const AffineTransform *transform, const int samples[3], Error *err)
{
    float *positions = mem_alloc(mesh->vertex_count, 3 * sizeof *positions, err);
    for (size_t vertex = 0; positions && vertex < mesh->vertex_count; vertex++) {
        // An unused vertex may be anywhere, and rounding can throw out a sliver that is far from zero.
        Vec3 point = transform_point(transform, vec3_load(&mesh->positions[3 * vertex]));
        for (int axis = 0; axis < 3; axis++)
            positions[3 * vertex + axis] = (float)CLAMP(point.at[axis], SOUP_MARGIN, samples[axis] - 1 - SOUP_MARGIN);
        if (!poll_task(vertex, err)) {
            mem_free(positions);
            return NULL;
        }
    }
    return positions;
}

bool solid_from_mesh(const Mesh *mesh, const AffineTransform *transform, const int samples[3], Solid *out, Error *err)
{
    assert(mesh->triangle_count > 0 && samples[0] >= LANES);
    *out = (Solid){0};
    float *positions = solid_place_vertices(mesh, transform, samples, err);
    TriangleSoup soup = {positions, mesh->indices, mesh->triangle_count};
    bool ok = positions && grid_alloc(samples, false, &out->sdf, err) && measure_band(&soup, &out->sdf, err);
    mem_free(positions);
    if (ok && extend_beyond_band(&out->sdf, err) && measure_volume_and_box(out, err))
        return true;
    grid_free(&out->sdf);
    return false;
}
