#include "tests/unit/support/mesh_checks.h"

#include <stdlib.h>

#include "tests/unit/support/check.h"

static Vec3 corner_of(const Mesh *mesh, size_t triangle, int corner)
{
    return vec3_load(&mesh->positions[3 * (size_t)mesh->indices[3 * triangle + corner]]);
}

static Vec3 face_vector(const Mesh *mesh, size_t triangle)
{
    Vec3 a = corner_of(mesh, triangle, 0);
    return vec3_cross(vec3_sub(corner_of(mesh, triangle, 1), a), vec3_sub(corner_of(mesh, triangle, 2), a));
}

static int compare_edges(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

MeshFaults mesh_faults(const Mesh *mesh)
{
    MeshFaults faults = {0};
    size_t count = 3 * (size_t)mesh->triangle_count;
    uint64_t *edges = calloc(count + 1, sizeof *edges);
    bool *used = calloc(mesh->vertex_count + 1, sizeof *used);
    for (size_t i = 0; i < count; i++) {
        assert_true(mesh->indices[i] < mesh->vertex_count);
        used[mesh->indices[i]] = true;
        edges[i] = (uint64_t)mesh->indices[i] << 32 | mesh->indices[i - i % 3 + (i + 1) % 3];
    }
    qsort(edges, count, sizeof *edges, compare_edges);
    for (size_t i = 0; i < count; i++) {
        uint64_t opposite = edges[i] << 32 | edges[i] >> 32;
        faults.open_edges += !bsearch(&opposite, edges, count, sizeof *edges, compare_edges);
        faults.non_manifold_edges += i > 0 && edges[i] == edges[i - 1];
    }
    for (size_t i = 0; i < mesh->triangle_count; i++)
        faults.flat_triangles += !(vec3_length(face_vector(mesh, i)) > 0);
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        faults.unused_vertices += !used[i];
        faults.bad_normals += !(fabs(vec3_length(vec3_load(&mesh->normals[3 * i])) - 1) < 1e-4);
    }
    free(edges);
    free(used);
    return faults;
}

void assert_mesh_closed(const Mesh *mesh)
{
    assert_true(mesh->triangle_count > 0);
    MeshFaults faults = mesh_faults(mesh);
    assert_int_equal(faults.open_edges, 0);
    assert_int_equal(faults.non_manifold_edges, 0);
    assert_int_equal(faults.flat_triangles, 0);
    assert_int_equal(faults.unused_vertices, 0);
    assert_int_equal(faults.bad_normals, 0);
}

void assert_meshes_equal(const Mesh *a, const Mesh *b)
{
    assert_int_equal(a->vertex_count, b->vertex_count);
    assert_int_equal(a->triangle_count, b->triangle_count);
    if (a->triangle_count == 0)
        return;
    assert_true(memcmp(a->positions, b->positions, 3 * sizeof(float) * a->vertex_count) == 0);
    assert_true(memcmp(a->normals, b->normals, 3 * sizeof(float) * a->vertex_count) == 0);
    assert_true(memcmp(a->indices, b->indices, 3 * sizeof(uint32_t) * a->triangle_count) == 0);
}

double mesh_measure_area(const Mesh *mesh)
{
    double area = 0;
    for (size_t i = 0; i < mesh->triangle_count; i++)
        area += vec3_length(face_vector(mesh, i)) / 2;
    return area;
}

double mesh_measure_volume(const Mesh *mesh)
{
    double volume = 0;
    for (size_t i = 0; i < mesh->triangle_count; i++)
        volume += vec3_dot(corner_of(mesh, i, 0), face_vector(mesh, i)) / 6;
    return volume;
}

typedef struct Placed {
    Vec3 position, normal;
    size_t number;
} Placed;

static int compare_places(const void *a, const void *b)
{
    const Placed *left = a, *right = b;
    for (int axis = 0; axis < 3; axis++) {
        if (left->position.at[axis] != right->position.at[axis])
            return left->position.at[axis] < right->position.at[axis] ? -1 : 1;
    }
    return 0;
}

static Placed *place_vertices(const Mesh *parts, size_t count, size_t vertex_count)
{
    Placed *placed = calloc(vertex_count + 1, sizeof *placed);
    size_t number = 0;
    for (const Mesh *part = parts; part < parts + count; part++) {
        Vec3 offset = vec3_sub(part->origin, parts->origin);
        for (size_t i = 0; i < part->vertex_count; i++, number++) {
            Vec3 position = vec3_add(offset, vec3_load(&part->positions[3 * i]));
            placed[number] = (Placed){position, vec3_load(&part->normals[3 * i]), number};
        }
    }
    qsort(placed, vertex_count, sizeof *placed, compare_places);
    return placed;
}

Mesh mesh_weld_exactly(const Mesh *parts, size_t count)
{
    size_t vertex_count = 0, triangle_count = 0;
    for (size_t i = 0; i < count; i++) {
        vertex_count += parts[i].vertex_count;
        triangle_count += parts[i].triangle_count;
    }
    Mesh welded;
    assert_succeeds(mesh_alloc(vertex_count, triangle_count, &welded, &err));
    Placed *placed = place_vertices(parts, count, vertex_count);
    uint32_t *merged = calloc(vertex_count + 1, sizeof *merged);
    welded.vertex_count = 0;
    for (size_t i = 0; i < vertex_count; i++) {
        if (i > 0 && compare_places(&placed[i - 1], &placed[i]) == 0) {
            assert_true(vec3_length(vec3_sub(placed[i - 1].normal, placed[i].normal)) == 0);
        } else {
            vec3_store(&welded.positions[3 * (size_t)welded.vertex_count], placed[i].position);
            vec3_store(&welded.normals[3 * (size_t)welded.vertex_count++], placed[i].normal);
        }
        merged[placed[i].number] = welded.vertex_count - 1;
    }
    uint32_t *index = welded.indices, *first = merged;
    for (const Mesh *part = parts; part < parts + count; first += part++->vertex_count) {
        for (size_t i = 0; i < 3 * (size_t)part->triangle_count; i++)
            *index++ = first[part->indices[i]];
    }
    free(placed);
    free(merged);
    return welded;
}
