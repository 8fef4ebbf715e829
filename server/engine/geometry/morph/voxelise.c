// Voxelisation by voting rays, after Nooruddin and Turk, "Simplification and Repair of Polygonal Models Using
// Volumetric Techniques" (2003).
//
// A ray runs along every line of the grid, and each of the six directions votes for the samples that it finds enclosed.
// A hole or a flipped face misleads only the rays that pass through it, and they are outvoted. A second pass over the
// same hits marks the walls that are too thin to hold a sample.
#include "geometry/morph/voxelise.h"

#include <string.h>

#include "geometry/morph/steps.h"
#include "geometry/triangle.h"

// Every direction is at least this near one axis, so each wall is measured by some rays, and never by grazing ones.
#define HEAD_ON_COSINE 0.57f
// The two faces of a wall are about parallel. Those that meet at a sharp edge are not.
#define PARALLEL_COSINE 0.7f

typedef struct SlabRange {
    int first, last;
} SlabRange;

static SlabRange slabs_reached(const SlabBins *bins, const TriangleSoup *soup, const Grid *grid, size_t triangle)
{
    float low = INFINITY, high = -INFINITY;
    for (int corner = 0; corner < 3; corner++) {
        float at = soup->positions[3 * (size_t)soup->indices[3 * triangle + corner] + bins->axis];
        low = MIN(low, at);
        high = MAX(high, at);
    }
    assert(low >= SOUP_MARGIN && high <= grid->samples[bins->axis] - 1 - SOUP_MARGIN);
    int first = MAX((int)ceilf(low - bins->reach), 0);
    int last = MIN((int)(high + bins->reach), grid->samples[bins->axis] - 1);
    return first > last ? (SlabRange){0, -1} : (SlabRange){first / bins->planes, last / bins->planes};
}

bool slab_bins_fill(SlabBins *bins, const TriangleSoup *soup, const Grid *grid, Error *err)
{
    bins->count = (size_t)howmany(grid->samples[bins->axis], bins->planes);
    // A counting sort. Counts go two places on, so that filling each slab moves its start into the right place.
    size_t *starts = bins->starts = mem_alloc_zeroed(bins->count + 2, sizeof *starts, err);
    if (!starts)
        return false;
    for (uint32_t triangle = 0; triangle < soup->triangle_count; triangle++) {
        SlabRange range = slabs_reached(bins, soup, grid, triangle);
        for (int slab = range.first; slab <= range.last; slab++)
            starts[slab + 2]++;
        if (!poll_task(triangle, err))
            return false;
    }
    for (size_t slab = 0; slab <= bins->count; slab++)
        starts[slab + 1] += starts[slab];

    bins->triangles = mem_alloc(starts[bins->count + 1], sizeof *bins->triangles, err);
    if (!bins->triangles)
        return false;
    for (uint32_t triangle = 0; triangle < soup->triangle_count; triangle++) {
        SlabRange range = slabs_reached(bins, soup, grid, triangle);
        for (int slab = range.first; slab <= range.last; slab++)
            bins->triangles[starts[slab + 1]++] = triangle;
        if (!poll_task(triangle, err))
            return false;
    }
    return true;
}

void slab_bins_free(SlabBins *bins)
{
    mem_free(bins->starts);
    mem_free(bins->triangles);
}

// Where a ray crosses a triangle.
typedef struct RayCrossing {
    int ray, sign;
    float at;
    uint32_t triangle;
} RayCrossing;

// The rays that lie side by side in one plane of the grid.
typedef struct RayPlane {
    RayCrossing *hits; // Once sorted: by ray, then along it, then by triangle.
    size_t hit_count;
} RayPlane;

// All the rays along one axis. They lie side by side along `across`, in planes stacked along `bins.axis`.
typedef struct AxisRays {
    const TriangleSoup *soup;
    const Grid *grid;
    Voxel *voxels;
    int along, across;
    SlabBins bins;
    RayPlane *planes;
} AxisRays;

typedef struct VoxelRay {
    const RayCrossing *hits;
    size_t hit_count;
    Voxel *voxels;
    ptrdiff_t stride;
} VoxelRay;

// Always works from the lower end, so that the triangles on both sides of an edge get the very same point.
static Vec3 cut_edge(Vec3 below, Vec3 above, int axis, int plane)
{
    return vec3_add_scaled(below, vec3_sub(above, below), (plane - below.at[axis]) / (above.at[axis] - below.at[axis]));
}

// The segment in which a triangle meets a plane, directed by its winding. A corner on the plane counts as above it.
static bool cut_triangle(const AxisRays *rays, uint32_t triangle, int plane, Vec3 ends[2])
{
    const uint32_t *corners = &rays->soup->indices[3 * (size_t)triangle];
    int axis = rays->bins.axis;
    bool cut = false;
    for (int edge = 0; edge < 3; edge++) {
        Vec3 from = triangle_corner(rays->soup->positions, corners, edge);
        Vec3 to = triangle_corner(rays->soup->positions, corners, (edge + 1) % 3);
        bool rises = from.at[axis] < plane;
        if (rises != (to.at[axis] < plane)) {
            ends[rises] = rises ? cut_edge(from, to, axis, plane) : cut_edge(to, from, axis, plane);
            cut = true;
        }
    }
    return cut;
}

static bool add_hits(const AxisRays *rays, uint32_t triangle, const Vec3 ends[2], RayPlane *plane, Error *err)
{
    double from = ends[0].at[rays->across], to = ends[1].at[rays->across];
    // Here too a corner on a ray counts as past it, so that all three axes agree about a sample that lies on a face.
    int first = (int)floor(MIN(from, to)) + 1, end = (int)floor(MAX(from, to)) + 1;
    if (first < end && !mem_reserve(&plane->hits, plane->hit_count + (size_t)(end - first), err))
        return false;
    for (int ray = first; ray < end; ray++) {
        double share = (ray - from) / (to - from);
        double at = (1 - share) * ends[0].at[rays->along] + share * ends[1].at[rays->along];
        // Votes and walls reach the samples on both sides of a hit.
        assert(at > 0 && at < rays->grid->samples[rays->along] - 1);
        plane->hits[plane->hit_count++] = (RayCrossing){ray, from < to ? 1 : -1, (float)at, triangle};
    }
    return true;
}

// Positive floats sort as their bits do.
static unsigned hit_digit(const RayCrossing *hit, int shift)
{
    uint32_t at;
    memcpy(&at, &hit->at, sizeof at);
    return (uint8_t)(((uint64_t)hit->ray << 32 | at) >> shift);
}

static bool sort_by_digit(const RayCrossing *from, RayCrossing *to, size_t count, int shift, Error *err)
{
    size_t starts[256 + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[hit_digit(&from[i], shift) + 1]++;
    for (int digit = 0; digit < 256; digit++)
        starts[digit + 1] += starts[digit];
    for (size_t i = 0; i < count; i++) {
        to[starts[hit_digit(&from[i], shift)]++] = from[i];
        if (!poll_task(i, err))
            return false;
    }
    return true;
}

// A radix sort, which unlike qsort() can be cancelled. It is stable, so hits at one place stay in the triangles' order.
static bool sort_hits(RayPlane *plane, Error *err)
{
    enum { KEY_BITS = 32 + 16 };
    if (plane->hit_count == 0)
        return true;
    RayCrossing *scratch = mem_alloc(plane->hit_count, sizeof *scratch, err);
    bool ok = scratch != NULL;
    for (int shift = 0; ok && shift < KEY_BITS; shift += 16)
        ok = sort_by_digit(plane->hits, scratch, plane->hit_count, shift, err) &&
             sort_by_digit(scratch, plane->hits, plane->hit_count, shift + 8, err);
    mem_free(scratch);
    return ok;
}

typedef bool VoxelRayVisitor(const AxisRays *rays, VoxelRay ray, Error *err);

static bool visit_rays(const AxisRays *rays, size_t plane_index, VoxelRayVisitor *visit, Error *err)
{
    const RayPlane *plane = &rays->planes[plane_index];
    Voxel *voxels = rays->voxels + (ptrdiff_t)plane_index * grid_stride(rays->grid, rays->bins.axis);
    for (size_t first = 0, end = 0; first < plane->hit_count; first = end) {
        const RayCrossing *hits = &plane->hits[first];
        for (; end < plane->hit_count && plane->hits[end].ray == hits->ray; end++) {
            if (!poll_task(end, err))
                return false;
        }
        VoxelRay ray = {hits, end - first, voxels + hits->ray * grid_stride(rays->grid, rays->across),
                        grid_stride(rays->grid, rays->along)};
        if (!visit(rays, ray, err))
            return false;
    }
    return true;
}

// A direction votes for a sample if the crossings on that side of it do not cancel out.
static bool vote(const AxisRays *rays, VoxelRay ray, Error *err)
{
    (void)err;
    int behind = 0, total = 0, sample = 0;
    for (size_t hit = 0; hit < ray.hit_count; hit++)
        total += ray.hits[hit].sign;
    for (size_t hit = 0; hit <= ray.hit_count; hit++) {
        bool is_last = hit == ray.hit_count;
        int end = is_last ? rays->grid->samples[rays->along] : (int)ray.hits[hit].at + 1;
        int votes = (behind != 0) + (behind != total);
        assert(end >= sample);
        for (; votes && sample < end; sample++)
            ray.voxels[sample * ray.stride].votes += votes;
        sample = end;
        behind += is_last ? 0 : ray.hits[hit].sign;
    }
    return true;
}

static bool cast_plane(void *context, Step step)
{
    const AxisRays *rays = context;
    RayPlane *plane = &rays->planes[step.index];
    for (size_t i = rays->bins.starts[step.index]; i < rays->bins.starts[step.index + 1]; i++) {
        uint32_t triangle = rays->bins.triangles[i];
        Vec3 ends[2] = {0};
        if (cut_triangle(rays, triangle, (int)step.index, ends) && !add_hits(rays, triangle, ends, plane, step.err))
            return false;
        if (!poll_task(i, step.err))
            return false;
    }
    return sort_hits(plane, step.err) && visit_rays(rays, step.index, vote, step.err);
}

static Vec3 normal_at(const AxisRays *rays, const RayCrossing *hit)
{
    return triangle_normal(rays->soup->positions, &rays->soup->indices[3 * (size_t)hit->triangle]);
}

// Marks the wall between two hits, which are one and the same for a sheet, if it is thin and has air on both sides.
static void mark_wall(const AxisRays *rays, VoxelRay ray, const RayCrossing *front, const RayCrossing *back)
{
    int before = (int)front->at, after = (int)back->at + 1;
    if (voxel_is_inside(ray.voxels[before * ray.stride]) || voxel_is_inside(ray.voxels[after * ray.stride]))
        return;
    Vec3 normal = normal_at(rays, front);
    double head_on = fabs(normal.at[rays->along]);
    double lack = 1 - (back->at - front->at) * head_on / (2 * SHEET_RADIUS);
    if (lack <= 0 || head_on < HEAD_ON_COSINE || fabs(vec3_dot(normal, normal_at(rays, back))) < PARALLEL_COSINE)
        return;
    for (int sample = before; sample <= after; sample++) {
        uint8_t *thinness = &ray.voxels[sample * ray.stride].thinness;
        *thinness = MAX(*thinness, (uint8_t)(255 * lack));
    }
}

static bool mark_ray_walls(const AxisRays *rays, VoxelRay ray, Error *err)
{
    bool follows_closely = false;
    for (size_t i = 0; i < ray.hit_count; i++) {
        const RayCrossing *hit = &ray.hits[i];
        bool leads_closely = i + 1 < ray.hit_count && hit[1].at - hit->at < 2 * SHEET_RADIUS / HEAD_ON_COSINE;
        if (leads_closely || !follows_closely)
            mark_wall(rays, ray, hit, hit + leads_closely);
        follows_closely = leads_closely;
        if (!poll_task(i, err))
            return false;
    }
    return true;
}

static bool mark_plane_walls(void *context, Step step)
{
    return visit_rays(context, step.index, mark_ray_walls, step.err);
}

static bool cast_rays(AxisRays *rays, Error *err)
{
    if (!slab_bins_fill(&rays->bins, rays->soup, rays->grid, err))
        return false;
    rays->planes = mem_alloc_zeroed(rays->bins.count, sizeof *rays->planes, err);
    return rays->planes && parallel_for(rays->bins.count, cast_plane, rays, err);
}

static void rays_free(AxisRays *rays)
{
    for (size_t plane = 0; rays->planes && plane < rays->bins.count; plane++)
        mem_free(rays->planes[plane].hits);
    mem_free(rays->planes);
    slab_bins_free(&rays->bins);
}

static void clear_strip(void *context, GridStrip strip)
{
    const AxisRays *rays = context;
    memset(rays->voxels + strip_start(rays->grid, strip), 0, strip_length(rays->grid, strip) * sizeof(Voxel));
}

bool voxelise(const TriangleSoup *soup, const Grid *grid, Voxel *voxels, Error *err)
{
    AxisRays rays[3];
    for (int along = 0; along < 3; along++) {
        int stacked = along == 2 ? 1 : 2;
        rays[along] =
            (AxisRays){soup, grid, voxels, along, 3 - along - stacked, .bins = {.axis = stacked, .planes = 1}};
    }
    bool ok = parallel_grid_strips(grid, clear_strip, rays, err);
    for (int along = 0; ok && along < 3; along++)
        ok = cast_rays(&rays[along], err);
    // A wall is thin only if there is air on both sides, so all the votes come first.
    for (int along = 0; along < 3; along++) {
        ok = ok && parallel_for(rays[along].bins.count, mark_plane_walls, &rays[along], err);
        rays_free(&rays[along]);
    }
    return ok;
}
