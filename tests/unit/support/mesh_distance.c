#include "tests/unit/support/mesh_distance.h"

#include <stdlib.h>

#include "geometry/triangle.h"

typedef struct OracleTriangle {
    Vec3 corners[3];
} OracleTriangle;

// A bounding volume hierarchy.
typedef struct OracleNode {
    Box box;
    struct OracleNode *children; // Two, or NULL.
    OracleTriangle *triangles;
    size_t count;
} OracleNode;

typedef struct Nearest {
    double square;
    const OracleTriangle *triangle; // Stays from the last point, as a first guess.
} Nearest;

enum { LEAF_TRIANGLES = 6 };

static OracleNode node_of(OracleTriangle *triangles, size_t count)
{
    OracleNode node = {BOX_EMPTY, NULL, triangles, count};
    Box first_corners = BOX_EMPTY;
    for (size_t i = 0; i < count; i++)
        first_corners = box_include(first_corners, triangles[i].corners[0]);
    Vec3 size = box_size(first_corners), middle = box_centre(first_corners);
    int axis = size.x == vec3_largest(size) ? 0 : size.y == vec3_largest(size) ? 1 : 2;
    size_t low = 0;
    for (size_t i = 0; i < count; i++) {
        OracleTriangle triangle = triangles[i];
        if (triangle.corners[0].at[axis] < middle.at[axis]) {
            triangles[i] = triangles[low];
            triangles[low++] = triangle;
        }
    }
    if (count <= LEAF_TRIANGLES || low == 0) {
        for (size_t i = 0; i < 3 * count; i++)
            node.box = box_include(node.box, triangles[i / 3].corners[i % 3]);
        return node;
    }
    node.children = calloc(2, sizeof node);
    node.children[0] = node_of(triangles, low);
    node.children[1] = node_of(triangles + low, count - low);
    node.box = box_join(node.children[0].box, node.children[1].box);
    return node;
}

static void free_children(const OracleNode *node)
{
    for (int i = 0; node->children && i < 2; i++)
        free_children(&node->children[i]);
    free(node->children);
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

static void search(const OracleNode *node, const Vec3 *point, Nearest *nearest)
{
    Vec3 gap = vec3_sub(*point, vec3_min(vec3_max(*point, node->box.low), node->box.high));
    if (vec3_dot(gap, gap) >= nearest->square)
        return;
    for (int i = 0; node->children && i < 2; i++)
        search(&node->children[i], point, nearest);
    for (size_t i = 0; !node->children && i < node->count; i++) {
        double square = square_to_triangle(*point, &node->triangles[i]);
        if (square < nearest->square)
            *nearest = (Nearest){square, &node->triangles[i]};
    }
}

static double square_to_tree(const OracleNode *root, Vec3 point, Nearest *nearest)
{
    nearest->square = square_to_triangle(point, nearest->triangle);
    search(root, &point, nearest);
    return nearest->square;
}

typedef struct DistanceSums {
    double squares, weights, greatest;
} DistanceSums;

static void add_one_way(const Mesh *from, const Mesh *to, double spacing, DistanceSums *sums)
{
    OracleTriangle *triangles = calloc(to->triangle_count, sizeof *triangles);
    for (size_t i = 0; i < 3 * (size_t)to->triangle_count; i++)
        triangles[i / 3].corners[i % 3] = triangle_corner(to->positions, to->indices + i / 3 * 3, (int)(i % 3));
    OracleNode root = node_of(triangles, to->triangle_count);
    Nearest nearest = {.triangle = triangles};
    double *at_vertices = calloc(from->vertex_count, sizeof *at_vertices); // 0 until it is known.

    for (size_t triangle = 0; triangle < from->triangle_count; triangle++) {
        const uint32_t *corners = from->indices + 3 * triangle;
        Vec3 origin = triangle_corner(from->positions, corners, 0), edges[2];
        triangle_edges(from->positions, corners, edges);
        double longest =
            MAX(MAX(vec3_length(edges[0]), vec3_length(edges[1])), vec3_length(vec3_sub(edges[0], edges[1])));
        int steps = (int)(longest / spacing) + 1;
        double cell_area = vec3_length(vec3_cross(edges[0], edges[1])) / (steps * steps);
        for (int i = 0; i <= steps; i++) {
            for (int j = 0; i + j <= steps; j++) {
                Vec3 along = vec3_add_scaled(vec3_scale(edges[0], i), edges[1], j);
                int sides = (i == 0) + (j == 0) + (i + j == steps); // That the sample lies on.
                double elsewhere = 0, *square = sides == 2 ? &at_vertices[corners[j ? 2 : i > 0]] : &elsewhere;
                if (*square == 0)
                    *square = square_to_tree(&root, vec3_add_scaled(origin, along, 1.0 / steps), &nearest);
                double weight = cell_area * (double[]){6, 3, 1}[sides]; // The cells that it touches.
                sums->squares += weight * *square;
                sums->weights += weight;
                sums->greatest = MAX(sums->greatest, *square);
            }
        }
    }
    free(at_vertices);
    free_children(&root);
    free(triangles);
}

MeshDistance mesh_distance(const Mesh *a, const Mesh *b, double spacing)
{
    DistanceSums sums = {0};
    add_one_way(a, b, spacing, &sums);
    add_one_way(b, a, spacing, &sums);
    return (MeshDistance){sqrt(sums.squares / sums.weights), sqrt(sums.greatest)};
}
