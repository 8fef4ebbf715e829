#include "geometry/morph/pose_normals.h"

#include "geometry/morph/steps.h"
#include "geometry/triangle.h"

// For each group.
static Vec3 *sum_areas(NormalSource source, const float *positions, Error *err)
{
    const Mesh *mesh = source.mesh;
    Vec3 *sums = mem_alloc_zeroed(mesh->vertex_count, sizeof *sums, err);
    for (size_t triangle = 0; sums && triangle < mesh->triangle_count; triangle++) {
        const uint32_t *corners = &mesh->indices[3 * triangle];
        Vec3 area = triangle_area_vector(positions, corners);
        for (int corner = 0; corner < 3; corner++)
            sums[source.groups[corners[corner]]] = vec3_add(sums[source.groups[corners[corner]]], area);
        if (!poll_task(triangle, err)) {
            mem_free(sums);
            return NULL;
        }
    }
    return sums;
}

// A vertex whose faces have no area, or cancel out, points up.
static Vec3 direction_of(Vec3 sum)
{
    double length = vec3_length(sum);
    return length > 0 ? vec3_scale(sum, 1 / length) : vec3(0, 1, 0);
}

static void tangent_axes(const float *positions, size_t vertex, size_t toward, Vec3 normal, Vec3 axes[3])
{
    Vec3 edge = vec3_sub(vec3_load(&positions[3 * toward]), vec3_load(&positions[3 * vertex]));
    Vec3 across = vec3_cross(normal, edge);
    if (!(vec3_dot(across, across) > 1e-12 * vec3_dot(edge, edge)))
        across = vec3_cross(normal, fabs(normal.x) < 0.5 ? vec3(1, 0, 0) : vec3(0, 1, 0));
    axes[2] = normal;
    axes[1] = vec3_normalize(across);
    axes[0] = vec3_cross(axes[1], normal);
}

float *pose_normals(NormalSource source, const float *positions, Error *err)
{
    Vec3 *sums = sum_areas(source, positions, err);
    float *normals = sums ? mem_alloc(source.mesh->vertex_count, sizeof(float[3]), err) : NULL;
    for (size_t vertex = 0; normals && vertex < source.mesh->vertex_count; vertex++) {
        Vec3 normal = direction_of(sums[source.groups[vertex]]), axes[3];
        if (source.carried) {
            const float *local = source.carried[vertex].local;
            tangent_axes(positions, vertex, source.carried[vertex].toward, normal, axes);
            normal =
                vec3_add_scaled(vec3_add_scaled(vec3_scale(axes[0], local[0]), axes[1], local[1]), normal, local[2]);
        }
        vec3_store(&normals[3 * vertex], normal);
    }
    mem_free(sums);
    return normals;
}

// A vertex takes its longest edge, whose direction is the steadiest. The vertices of a group, which are at one place,
// take the same one, so that a seam does not show.
static void choose_tangents(NormalSource source, const float *positions, CarriedNormal *carried)
{
    const Mesh *mesh = source.mesh;
    for (uint32_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        carried[vertex] = (CarriedNormal){.toward = vertex};
    for (size_t corner = 0; corner < 3 * (size_t)mesh->triangle_count; corner++) {
        size_t group = source.groups[mesh->indices[corner]],
               next = mesh->indices[corner - corner % 3 + (corner + 1) % 3];
        Vec3 place = vec3_load(&positions[3 * group]);
        Vec3 edge = vec3_sub(vec3_load(&positions[3 * next]), place);
        Vec3 longest = vec3_sub(vec3_load(&positions[3 * (size_t)carried[group].toward]), place);
        if (vec3_dot(edge, edge) > vec3_dot(longest, longest))
            carried[group].toward = (uint32_t)next;
    }
    for (uint32_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        carried[vertex].toward = carried[source.groups[vertex]].toward;
}

CarriedNormal *pose_carry_normals(NormalSource source, const float *positions, const float *normals, Error *err)
{
    Vec3 *sums = sum_areas(source, positions, err);
    CarriedNormal *carried = sums ? mem_alloc(source.mesh->vertex_count, sizeof *carried, err) : NULL;
    if (carried)
        choose_tangents(source, positions, carried);
    for (size_t vertex = 0; carried && vertex < source.mesh->vertex_count; vertex++) {
        Vec3 axes[3];
        tangent_axes(positions, vertex, carried[vertex].toward, direction_of(sums[source.groups[vertex]]), axes);
        for (int axis = 0; axis < 3; axis++)
            carried[vertex].local[axis] = (float)vec3_dot(axes[axis], vec3_load(&normals[3 * vertex]));
    }
    mem_free(sums);
    return carried;
}
