#include "geometry/morph/voxelise.h"

#include <stdlib.h>

#include "base/compute.h"
#include "geometry/morph/slabs.h"
#include "geometry/triangle.h"

// Every direction is at least this near one axis, so each wall is measured by some rays, and never by grazing ones.
#define HEAD_ON_COSINE 0.57f
// The two faces of a wall are about parallel. Those that meet at a sharp edge are not.
#define PARALLEL_COSINE 0.7f

typedef struct Hit {
    int ray, sign;
    float at;
    uint32_t triangle;
} Hit;

typedef struct Plane {
    Hit *hits; // By ray, then along it.
    size_t count;
} Plane;

// All the rays along one axis. They lie side by side along `across`, in planes stacked along `slabs.axis`.
typedef struct Rays {
    const Soup *soup;
    const Grid *grid;
    Voxel *voxels;
    int along, across;
    Slabs slabs;
    Plane *planes;
} Rays;

typedef struct Ray {
    const Hit *hits;
    size_t count;
    Voxel *voxels;
    ptrdiff_t stride;
} Ray;

// Always works from the lower end, so that the triangles on both sides of an edge get the very same point.
static Vec3 cut_edge(Vec3 below, Vec3 above, int axis, int plane)
{
    return vec3_add_scaled(below, vec3_sub(above, below), (plane - below.at[axis]) / (above.at[axis] - below.at[axis]));
}

// The segment in which a triangle meets a plane, directed by its winding. A corner on the plane counts as above it.
static bool cut_triangle(const Rays *rays, uint32_t triangle, int plane, Vec3 ends[2])
{
    const uint32_t *corners = &rays->soup->indices[3 * (size_t)triangle];
    int axis = rays->slabs.axis;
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

static bool add_hits(const Rays *rays, uint32_t triangle, const Vec3 ends[2], Plane *plane, Error *err)
{
    double from = ends[0].at[rays->across], to = ends[1].at[rays->across];
    int first = (int)ceil(MIN(from, to)), end = (int)ceil(MAX(from, to));
    if (first < end && !mem_reserve(&plane->hits, plane->count + (size_t)(end - first), err))
        return false;
    for (int ray = first; ray < end; ray++) {
        double share = (ray - from) / (to - from);
        double at = (1 - share) * ends[0].at[rays->along] + share * ends[1].at[rays->along];
        plane->hits[plane->count++] = (Hit){ray, from < to ? 1 : -1, (float)at, triangle};
    }
    return true;
}

static int compare_hits(const void *first, const void *second)
{
    const Hit *a = first, *b = second;
    if (a->ray != b->ray)
        return a->ray - b->ray;
    if (a->at != b->at)
        return COMPARE(a->at, b->at);
    return COMPARE(a->triangle, b->triangle);
}

static void each_ray(const Rays *rays, size_t plane_index, void (*visit)(const Rays *rays, Ray ray))
{
    const Plane *plane = &rays->planes[plane_index];
    Voxel *voxels = rays->voxels + (ptrdiff_t)plane_index * grid_stride(rays->grid, rays->slabs.axis);
    for (size_t first = 0, end = 0; first < plane->count; first = end) {
        const Hit *hits = &plane->hits[first];
        while (end < plane->count && plane->hits[end].ray == hits->ray)
            end++;
        visit(rays, (Ray){hits, end - first, voxels + hits->ray * grid_stride(rays->grid, rays->across),
                          grid_stride(rays->grid, rays->along)});
    }
}

// A direction votes for a sample if the crossings on that side of it do not cancel out.
static void vote(const Rays *rays, Ray ray)
{
    int behind = 0, total = 0;
    for (size_t hit = 0; hit < ray.count; hit++)
        total += ray.hits[hit].sign;
    for (int hit = 0, sample = 0; hit <= (int)ray.count; hit++) {
        int end = hit < (int)ray.count ? (int)ray.hits[hit].at + 1 : rays->grid->samples[rays->along];
        int votes = (behind != 0) + (behind != total);
        for (; votes && sample < end; sample++)
            ray.voxels[sample * ray.stride].votes += votes;
        sample = end;
        behind += hit < (int)ray.count ? ray.hits[hit].sign : 0;
    }
}

static bool cast_plane(void *context, Step step)
{
    const Rays *rays = context;
    Plane *plane = &rays->planes[step.index];
    for (size_t i = rays->slabs.starts[step.index]; i < rays->slabs.starts[step.index + 1]; i++) {
        uint32_t triangle = rays->slabs.triangles[i];
        Vec3 ends[2] = {0};
        if (cut_triangle(rays, triangle, (int)step.index, ends) && !add_hits(rays, triangle, ends, plane, step.err))
            return false;
    }
    if (plane->count)
        qsort(plane->hits, plane->count, sizeof *plane->hits, compare_hits);
    each_ray(rays, step.index, vote);
    return true;
}

static Vec3 normal_at(const Rays *rays, const Hit *hit)
{
    return triangle_normal(rays->soup->positions, &rays->soup->indices[3 * (size_t)hit->triangle]);
}

// Marks the wall between two hits, which are one and the same for a sheet, if it is thin and has air on both sides.
static void measure_wall(const Rays *rays, Ray ray, const Hit *front, const Hit *back)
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

static void measure_walls(const Rays *rays, Ray ray)
{
    bool follows_closely = false;
    for (const Hit *hit = ray.hits, *end = hit + ray.count; hit < end; hit++) {
        bool leads_closely = hit + 1 < end && hit[1].at - hit->at < 2 * SHEET_RADIUS / HEAD_ON_COSINE;
        if (leads_closely || !follows_closely)
            measure_wall(rays, ray, hit, hit + leads_closely);
        follows_closely = leads_closely;
    }
}

static bool measure_plane(void *context, Step step)
{
    each_ray(context, step.index, measure_walls);
    return true;
}

static bool cast_rays(Rays *rays, Error *err)
{
    return slabs_sort(&rays->slabs, rays->soup, rays->grid, err) &&
           (rays->planes = mem_alloc_zeroed(rays->slabs.count, sizeof *rays->planes, err)) &&
           parallel_for(rays->slabs.count, cast_plane, rays, err);
}

static void rays_free(Rays *rays)
{
    for (size_t plane = 0; rays->planes && plane < rays->slabs.count; plane++)
        mem_free(rays->planes[plane].hits);
    mem_free(rays->planes);
    slabs_free(&rays->slabs);
}

bool voxelise(const Soup *soup, const Grid *grid, Voxel *voxels, Error *err)
{
    Rays rays[3];
    bool done = true;
    for (int along = 0; along < 3; along++) {
        int stacked = along == 2 ? 1 : 2;
        rays[along] = (Rays){soup, grid, voxels, along, 3 - along - stacked, .slabs = {.axis = stacked, .planes = 1}};
        done = done && cast_rays(&rays[along], err);
    }
    for (int along = 0; along < 3; along++) {
        done = done && parallel_for(rays[along].slabs.count, measure_plane, &rays[along], err);
        rays_free(&rays[along]);
    }
    return done;
}
