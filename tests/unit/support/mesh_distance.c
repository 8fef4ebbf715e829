#include "tests/unit/support/mesh_distance.h"

#include <stdlib.h>

#include "geometry/triangle.h"

typedef struct OracleTriangle {
    Vec3 corners[3];
} OracleTriangle;

// A bounding volume hierarchy. Node n has children 2n and 2n + 1, which halve its triangles.
typedef struct OracleTree {
    OracleTriangle *triangles;
    Box *boxes;
    size_t count;
    const OracleTriangle *nearest; // To the last point, which is a good first guess for the next.
} OracleTree;

enum { LEAF_TRIANGLES = 4 };

static int compare_along(const void *a, const void *b, void *axis)
{
    return COMPARE(((const OracleTriangle *)a)->corners[0].at[*(int *)axis],
                   ((const OracleTriangle *)b)->corners[0].at[*(int *)axis]);
}

static void build(const OracleTree *tree, size_t node, OracleTriangle *triangles, size_t count, int sorted_axis)
{
    Box box = BOX_EMPTY;
    for (size_t i = 0; i < 3 * count; i++)
        box = box_include(box, triangles[i / 3].corners[i % 3]);
    tree->boxes[node] = box;
    if (count <= LEAF_TRIANGLES)
        return;
    Vec3 size = box_size(box);
    int axis = size.x == vec3_largest(size) ? 0 : size.y == vec3_largest(size) ? 1 : 2;
    if (axis != sorted_axis)
        qsort_r(triangles, count, sizeof *triangles, compare_along, &axis);
    build(tree, 2 * node, triangles, count / 2, axis);
    build(tree, 2 * node + 1, triangles + count / 2, count - count / 2, axis);
}

static double square_to_triangle(Vec3 point, const OracleTriangle *triangle)
{
    const Vec3 *corners = triangle->corners;
    Vec3 normal = vec3_cross(vec3_sub(corners[1], corners[0]), vec3_sub(corners[2], corners[0]));
    double least = INFINITY, height = vec3_dot(vec3_sub(point, corners[0]), normal);
    for (int i = 0; i < 3; i++) {
        Vec3 edge = vec3_sub(corners[(i + 1) % 3], corners[i]), offset = vec3_sub(point, corners[i]);
        if (vec3_dot(vec3_cross(edge, offset), normal) > 0)
            continue;
        double share = vec3_dot(offset, edge) / vec3_dot(edge, edge);
        Vec3 gap = vec3_add_scaled(offset, edge, share > 0 ? -MIN(share, 1) : 0);
        least = MIN(least, vec3_dot(gap, gap));
    }
    return least < INFINITY ? least : height * height / vec3_dot(normal, normal);
}

static double square_to_box(Vec3 point, Box box)
{
    Vec3 gap = vec3_sub(point, vec3_min(vec3_max(point, box.low), box.high));
    return vec3_dot(gap, gap);
}

static void search(OracleTree *tree, size_t node, const OracleTriangle *triangles, size_t count, Vec3 point,
                   double *least)
{
    if (square_to_box(point, tree->boxes[node]) >= *least)
        return;
    if (count > LEAF_TRIANGLES) {
        search(tree, 2 * node, triangles, count / 2, point, least);
        search(tree, 2 * node + 1, triangles + count / 2, count - count / 2, point, least);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        double square = square_to_triangle(point, &triangles[i]);
        if (square < *least) {
            *least = square;
            tree->nearest = &triangles[i];
        }
    }
}

static OracleTree tree_of(const Mesh *mesh)
{
    size_t count = mesh->triangle_count;
    OracleTree tree = {calloc(count, sizeof(OracleTriangle)), calloc(count + 2, sizeof(Box)), .count = count};
    for (size_t i = 0; i < 3 * count; i++)
        tree.triangles[i / 3].corners[i % 3] = triangle_corner(mesh->positions, mesh->indices + i / 3 * 3, i % 3);
    build(&tree, 1, tree.triangles, count, -1);
    tree.nearest = tree.triangles;
    return tree;
}

typedef struct DistanceSums {
    double squares, weights, greatest;
} DistanceSums;

static void sample_triangle(const OracleTriangle *triangle, OracleTree *other, double spacing, DistanceSums *sums)
{
    const Vec3 *corners = triangle->corners;
    Vec3 u = vec3_sub(corners[1], corners[0]), v = vec3_sub(corners[2], corners[0]);
    int steps = (int)(MAX(MAX(vec3_length(u), vec3_length(v)), vec3_length(vec3_sub(u, v))) / spacing) + 1;
    double cell_area = vec3_length(vec3_cross(u, v)) / (steps * steps);
    for (int i = 0; i <= steps; i++) {
        for (int j = 0; i + j <= steps; j++) {
            Vec3 point = vec3_add_scaled(vec3_add_scaled(corners[0], u, (double)i / steps), v, (double)j / steps);
            double least = square_to_triangle(point, other->nearest);
            search(other, 1, other->triangles, other->count, point, &least);
            // A sample inside touches six cells, one on an edge three, and a corner one.
            double weight = cell_area * (double[]){6, 3, 1}[(i == 0) + (j == 0) + (i + j == steps)];
            sums->squares += weight * least;
            sums->weights += weight;
            sums->greatest = MAX(sums->greatest, least);
        }
    }
}

MeshDistance mesh_distance(const Mesh *a, const Mesh *b, double spacing)
{
    OracleTree trees[2] = {tree_of(a), tree_of(b)};
    DistanceSums sums = {0};
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < trees[side].count; i++)
            sample_triangle(&trees[side].triangles[i], &trees[!side], spacing, &sums);
    for (int side = 0; side < 2; side++) {
        free(trees[side].triangles);
        free(trees[side].boxes);
    }
    return (MeshDistance){sqrt(sums.squares / sums.weights), sqrt(sums.greatest)};
}
