// The items are sorted into shells around their median point, which no outlier can drag away. Outliers are what lies
// beyond an empty shell, if it has a small enough share of the whole area. Spray that thins out by degrees leaves no
// such gap, and a second object has too large a share.
#include "geometry/outliers.h"

#include <stdlib.h>

enum { MOST_SAMPLES = 255, SHELLS = 512 };

// In radii of the inliers: outliers start no nearer than this, and together reach at least this far.
#define LEAST_GAP 2.0
#define LEAST_REACH 3.0

// The share of the area that outliers may have grows with the square of their reach, and would be all of it here.
#define REACH_FOR_ANY_SHARE 80.0
// A particle or two may be a large share of a small set, without being an object.
#define MOST_SHARE 0.01
#define MOST_SHARE_OF_FEW 0.35
enum { FEW = 2 };

// A sphere, or a triangle in its bounding sphere.
typedef struct BoundedItem {
    Vec3 centre;
    double radius, area;
} BoundedItem;

typedef BoundedItem ItemAt(const void *items, size_t index);

typedef struct WeightedValue {
    double value, weight;
} WeightedValue;

// Some items, and their nearest and farthest points' distances from the median.
typedef struct RadialBin {
    size_t count;
    double area, nearest, farthest;
} RadialBin;

static const RadialBin empty_shell = {.nearest = INFINITY};

static inline BoundedItem sphere_at(const void *items, size_t index)
{
    const Spheres *spheres = items;
    double radius = spheres->scale * (spheres->radii ? spheres->radii[index] : 1);
    return (BoundedItem){vec3_load(spheres->centres + 3 * index), radius, radius * radius};
}

static inline Vec3 corner_of(const Mesh *mesh, size_t triangle, size_t corner)
{
    return vec3_load(mesh->positions + 3 * (size_t)mesh->indices[3 * triangle + corner]);
}

static inline BoundedItem triangle_at(const void *mesh, size_t index)
{
    Vec3 a = corner_of(mesh, index, 0), b = corner_of(mesh, index, 1), c = corner_of(mesh, index, 2);
    Box box = box_include(box_include((Box){a, a}, b), c);
    double area = vec3_length(vec3_cross(vec3_sub(b, a), vec3_sub(c, a))) / 2;
    return (BoundedItem){box_centre(box), vec3_length(box_size(box)) / 2, area};
}

ALWAYS_INLINE double distance_to(BoundedItem item, Vec3 point)
{
    return vec3_length(vec3_sub(item.centre, point));
}

static int compare_samples(const void *a, const void *b)
{
    return COMPARE(((const WeightedValue *)a)->value, ((const WeightedValue *)b)->value);
}

static double weighted_median(WeightedValue *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, compare_samples);
    double balance = 0;
    for (size_t i = 0; i < count; i++)
        balance += samples[i].weight / 2;
    size_t middle = 0;
    for (; middle + 1 < count && balance > samples[middle].weight; middle++)
        balance -= samples[middle].weight;
    return samples[middle].value;
}

// From a sample of the items: their median point, and a radius around it that holds half of their area.
static BoundedItem median_sphere(ItemAt *item_at, const void *items, size_t count)
{
    WeightedValue samples[MOST_SAMPLES];
    size_t taken = MIN(count, MOST_SAMPLES);
    BoundedItem median = {0};
    for (int axis = 0; axis < 3; axis++) {
        for (size_t i = 0; i < taken; i++) {
            BoundedItem item = item_at(items, i * count / taken);
            samples[i] = (WeightedValue){item.centre.at[axis], item.area};
        }
        median.centre.at[axis] = weighted_median(samples, taken);
    }
    for (size_t i = 0; i < taken; i++) {
        BoundedItem item = item_at(items, i * count / taken);
        samples[i] = (WeightedValue){distance_to(item, median.centre) + item.radius, item.area};
    }
    median.radius = weighted_median(samples, taken);
    return median;
}

ALWAYS_INLINE RadialBin shell_join(RadialBin a, RadialBin b)
{
    return (RadialBin){a.count + b.count, a.area + b.area, MIN(a.nearest, b.nearest), MAX(a.farthest, b.farthest)};
}

// A float's exponent and first bit give two shells for each doubling of the distance.
ALWAYS_INLINE size_t shell_index(float distance)
{
    uint32_t bits;
    memcpy(&bits, &distance, sizeof bits);
    return (bits >> 22) % SHELLS;
}

static bool are_outliers(RadialBin outer, RadialBin inner)
{
    if (inner.area == 0 || outer.nearest < LEAST_GAP * inner.farthest || outer.farthest < LEAST_REACH * inner.farthest)
        return false;
    double reach = outer.farthest / inner.farthest / REACH_FOR_ANY_SHARE;
    double allowed = MIN(reach * reach, outer.count <= FEW ? MOST_SHARE_OF_FEW : MOST_SHARE);
    return outer.area <= allowed * (inner.area + outer.area);
}

// The distance from `centre` beyond which all items are outliers; infinite if there are none.
ALWAYS_INLINE double inlier_radius(ItemAt *item_at, const void *items, size_t count, Vec3 centre)
{
    RadialBin shells[SHELLS], within[SHELLS];
    for (size_t i = 0; i < SHELLS; i++)
        shells[i] = empty_shell;
    for (size_t i = 0; i < count; i++) {
        BoundedItem item = item_at(items, i);
        double distance = distance_to(item, centre);
        RadialBin *shell = &shells[shell_index((float)(distance + item.radius))];
        *shell = shell_join(*shell, (RadialBin){1, item.area, distance - item.radius, distance + item.radius});
    }
    for (size_t i = 0; i < SHELLS; i++)
        within[i] = shell_join(i ? within[i - 1] : empty_shell, shells[i]);

    double radius = INFINITY;
    RadialBin outer = empty_shell;
    for (size_t i = SHELLS - 1; i > 0; i--) {
        outer = shell_join(outer, shells[i]);
        if (are_outliers(outer, within[i - 1]))
            radius = within[i - 1].farthest;
    }
    return radius;
}

// The same for items that lie in `bounds`, around their median point.
ALWAYS_INLINE double find_inliers(ItemAt *item_at, const void *items, size_t count, Box bounds, Vec3 *centre)
{
    if (count == 0)
        return INFINITY;
    BoundedItem median = median_sphere(item_at, items, count);
    *centre = median.centre;
    // Most shapes fill their box, which leaves no room for outliers and saves a pass over millions of items.
    Vec3 corner = vec3_max(vec3_sub(bounds.high, median.centre), vec3_sub(median.centre, bounds.low));
    if (vec3_length(corner) < LEAST_REACH * median.radius)
        return INFINITY;
    return inlier_radius(item_at, items, count, median.centre);
}

Box spheres_inlier_bounds(Spheres spheres, Box bounds)
{
    Vec3 centre = {0};
    double radius = find_inliers(sphere_at, &spheres, spheres.count, bounds, &centre);
    if (isinf(radius))
        return bounds;
    Box inliers = BOX_EMPTY;
    for (size_t i = 0; i < spheres.count; i++) {
        BoundedItem item = sphere_at(&spheres, i);
        if (distance_to(item, centre) <= radius)
            inliers = box_join(inliers, box_grow((Box){item.centre, item.centre}, item.radius));
    }
    return box_overlap(inliers, bounds);
}

Box mesh_inlier_bounds(const Mesh *mesh)
{
    Vec3 centre = {0};
    Box bounds = positions_bounds(mesh->positions, mesh->vertex_count), inliers = BOX_EMPTY;
    double radius = find_inliers(triangle_at, mesh, mesh->triangle_count, bounds, &centre);
    for (size_t i = 0; i < mesh->triangle_count; i++) {
        if (!isinf(radius) && distance_to(triangle_at(mesh, i), centre) > radius)
            continue;
        for (size_t corner = 0; corner < 3; corner++)
            inliers = box_include(inliers, corner_of(mesh, i, corner));
    }
    return box_move(inliers, mesh->origin);
}
