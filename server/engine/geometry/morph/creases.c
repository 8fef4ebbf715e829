// Points that coincide in every pose are welded. Around each welded point, the corners are clustered by the way that
// they face, and each cluster becomes a smoothing group. A vertex that is in several groups, or has
// several materials, is split.
#include "geometry/morph/creases.h"

#include "base/hash.h"
#include "base/index_map.h"
#include "geometry/morph/disjoint_sets.h"
#include "geometry/morph/steps.h"
#include "geometry/triangle.h"

#define CREASE_COSINE 0.57        // 55°: a hexagonal prism has edges, and an octagonal one is round.
#define SAME_NORMAL_COSINE 0.9998 // 1°, which forgives a file's rounding.
#define NONE UINT32_MAX

// A corner is compared with this many before it, which keeps the hub of a huge fan from costing quadratic time.
enum { CORNERS_COMPARED = 24 };

// A weld is a place that one or more points share in every pose.
typedef struct Creases {
    const Mesh *mesh;
    uint32_t weld_count;
    uint32_t *weld_of;     // For each point.
    uint32_t *weld_ends;   // For each weld, where its run of `corners` ends.
    uint32_t *corners;     // Places in the mesh's indices, sorted by weld.
    float *face_normals;   // For each triangle, if the mesh has no normals of its own.
    uint32_t *clusters;    // Disjoint sets of one weld's corners.
    uint32_t *last_vertex; // For each cluster's root, the vertex that it was last given.

    Mesh *topology;
    uint32_t *groups;    // For each vertex: the first vertex that its cluster was given.
    uint32_t *sources;   // For each vertex: the mesh's vertex that it copies.
    uint32_t *materials; // For each vertex that has a group.
} Creases;

bool creases_hash_points(const Mesh *pose, uint64_t *point_keys, Error *err)
{
    for (size_t point = 0; point < mesh_point_count(pose); point++) {
        const float *at = &pose->positions[3 * point];
        float unsigned_zeros[3] = {at[0] + 0.0f, at[1] + 0.0f, at[2] + 0.0f};
        point_keys[point] = hash_bytes(point_keys[point], unsigned_zeros, sizeof unsigned_zeros);
        if (!poll_task(point, err))
            return false;
    }
    return true;
}

static bool weld_points(Creases *creases, const uint64_t *keys, Error *err)
{
    uint32_t point_count = mesh_point_count(creases->mesh);
    IndexMap places = {0};
    creases->weld_of = mem_alloc(point_count, sizeof *creases->weld_of, err);
    bool ok = creases->weld_of && index_map_reserve(&places, point_count, sizeof *keys, err);
    for (uint32_t first = 0; ok && first < point_count; first += INDEX_MAP_BATCH) {
        uint32_t count = MIN(point_count - first, INDEX_MAP_BATCH);
        ok = index_map_add_batch(&places, keys + first, count, sizeof *keys, &creases->weld_of[first], err) &&
             task_continue(err);
    }
    creases->weld_count = (uint32_t)places.count;
    index_map_free(&places);
    return ok;
}

static uint32_t weld_at(const Creases *creases, uint32_t corner)
{
    return creases->weld_of[mesh_point_of(creases->mesh, creases->mesh->indices[corner])];
}

static bool sort_corners(Creases *creases, Error *err)
{
    uint32_t weld_count = creases->weld_count, corner_count = 3 * creases->mesh->triangle_count;
    uint32_t *cursors = creases->weld_ends = mem_alloc_zeroed(weld_count + 1, sizeof *cursors, err);
    creases->corners = mem_alloc(corner_count, sizeof *creases->corners, err);
    bool ok = cursors && creases->corners;
    for (uint32_t corner = 0; ok && corner < corner_count; corner++) {
        cursors[weld_at(creases, corner) + 1]++;
        ok = poll_task(corner, err);
    }
    for (uint32_t weld = 0; ok && weld < weld_count; weld++)
        cursors[weld + 1] += cursors[weld];
    for (uint32_t corner = 0; ok && corner < corner_count; corner++) {
        creases->corners[cursors[weld_at(creases, corner)]++] = corner;
        ok = poll_task(corner, err);
    }
    return ok;
}

static bool find_face_normals(Creases *creases, Error *err)
{
    const Mesh *mesh = creases->mesh;
    creases->face_normals = mem_alloc(mesh->triangle_count, 3 * sizeof(float), err);
    bool ok = creases->face_normals != NULL;
    for (size_t triangle = 0; ok && triangle < mesh->triangle_count; triangle++) {
        Vec3 normal = triangle_normal(mesh->positions, &mesh->indices[3 * triangle]);
        vec3_store(&creases->face_normals[3 * triangle], normal);
        ok = poll_task(triangle, err);
    }
    return ok;
}

static Vec3 corner_normal(const Creases *creases, uint32_t corner)
{
    const Mesh *mesh = creases->mesh;
    return vec3_load(mesh->normals ? &mesh->normals[3 * (size_t)mesh->indices[corner]]
                                   : &creases->face_normals[corner - corner % 3]);
}

static bool cluster_corners(Creases *creases, const uint32_t *corners, uint32_t count, Error *err)
{
    double least_cosine = creases->mesh->normals ? SAME_NORMAL_COSINE : CREASE_COSINE;
    for (uint32_t i = 0; i < count; i++) {
        creases->clusters[i] = i;
        creases->last_vertex[i] = NONE;
    }
    uint32_t any_with_area = 0;
    for (uint32_t i = 0; i < count; i++) {
        Vec3 normal = corner_normal(creases, corners[i]);
        any_with_area = vec3_dot(normal, normal) > 0 ? i : any_with_area;
        for (uint32_t j = i - MIN(i, CORNERS_COMPARED); j < i; j++)
            if (creases->clusters[j] != creases->clusters[i] &&
                vec3_dot(normal, corner_normal(creases, corners[j])) > least_cosine)
                sets_join(creases->clusters, i, j);
        if (!poll_task(i, err))
            return false;
    }
    // A triangle with no area faces nowhere, and is not worth a vertex of its own.
    for (uint32_t i = 0; i < count; i++) {
        Vec3 normal = corner_normal(creases, corners[i]);
        if (vec3_dot(normal, normal) == 0)
            sets_join(creases->clusters, i, any_with_area);
        if (!poll_task(i, err))
            return false;
    }
    return true;
}

static uint32_t material_at(const Mesh *mesh, uint32_t corner)
{
    if (!mesh->appearance)
        return 0;
    size_t low = 0;
    for (size_t high = mesh->part_count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(mesh->parts[middle].first_triangle <= corner / 3 ? &low : &high) = middle;
    }
    return mesh->parts[low].material;
}

// Gives a corner a vertex of its material, in its cluster's group: its own if that is free or fits, and else a copy.
static uint32_t vertex_for(Creases *creases, uint32_t own, uint32_t last, uint32_t material)
{
    if (last != NONE && creases->groups[own] == creases->groups[last] && creases->materials[own] == material)
        return own;
    if (last != NONE && creases->sources[last] == own && creases->materials[last] == material)
        return last;
    uint32_t vertex = creases->groups[own] == NONE ? own : creases->topology->vertex_count++;
    creases->groups[vertex] = last == NONE ? vertex : creases->groups[last];
    creases->sources[vertex] = own;
    creases->materials[vertex] = material;
    return vertex;
}

static bool group_weld(Creases *creases, const uint32_t *corners, uint32_t count, Error *err)
{
    size_t most_vertices = (size_t)creases->topology->vertex_count + count;
    if (!mem_reserve(&creases->clusters, count, err) || !mem_reserve(&creases->last_vertex, count, err) ||
        !mem_reserve(&creases->groups, most_vertices, err) || !mem_reserve(&creases->sources, most_vertices, err) ||
        !mem_reserve(&creases->materials, most_vertices, err))
        return false;
    bool ok = cluster_corners(creases, corners, count, err);
    for (uint32_t i = 0; ok && i < count; i++) {
        uint32_t *index = &creases->topology->indices[corners[i]];
        uint32_t *last = &creases->last_vertex[sets_root(creases->clusters, i)];
        *last = vertex_for(creases, *index, *last, material_at(creases->mesh, corners[i]));
        *index = *last;
        assert(*index < most_vertices);
        ok = poll_task(i, err);
    }
    return ok;
}

static bool group_welds(Creases *creases, Error *err)
{
    const Mesh *mesh = creases->mesh;
    creases->topology->indices = mem_copy(mesh->indices, mesh->triangle_count, 3 * sizeof(uint32_t), err);
    creases->groups = mem_alloc(mesh->vertex_count, sizeof *creases->groups, err);
    creases->sources = mem_alloc(mesh->vertex_count, sizeof *creases->sources, err);
    if (!creases->topology->indices || !creases->groups || !creases->sources)
        return false;
    for (uint32_t vertex = 0; vertex < mesh->vertex_count; vertex++) {
        creases->groups[vertex] = NONE;
        creases->sources[vertex] = vertex;
    }
    for (uint32_t weld = 0, start = 0; weld < creases->weld_count; start = creases->weld_ends[weld++]) {
        uint32_t count = creases->weld_ends[weld] - start;
        if (!poll_task(weld, err) || (count && !group_weld(creases, &creases->corners[start], count, err)))
            return false;
    }
    for (uint32_t unused = 0; unused < mesh->vertex_count; unused++)
        if (creases->groups[unused] == NONE)
            creases->groups[unused] = unused;
    return true;
}

static bool copy_attributes(const Creases *creases, Error *err)
{
    const Mesh *mesh = creases->mesh;
    Mesh *out = creases->topology;
    out->split_count = out->vertex_count - mesh_point_count(mesh);
    out->split_from = out->split_count ? mem_alloc(out->split_count, sizeof *out->split_from, err) : NULL;
    if (out->split_count && !out->split_from)
        return false;
    for (uint32_t split = 0; split < out->split_count; split++)
        out->split_from[split] = mesh_point_of(mesh, creases->sources[mesh_point_count(mesh) + split]);
    if (!mesh_add_attributes_like(out, mesh, err))
        return false;
    for (uint32_t vertex = 0; vertex < out->vertex_count; vertex++) {
        mesh_copy_attributes(out, vertex, mesh, creases->sources[vertex]);
        if (!poll_task(vertex, err))
            return false;
    }
    mesh_share_parts(out, mesh);
    out->normals = mesh->normals ? mem_alloc(out->vertex_count, sizeof(float[3]), err) : NULL;
    for (size_t vertex = 0; out->normals && vertex < out->vertex_count; vertex++)
        memcpy(&out->normals[3 * vertex], &mesh->normals[3 * (size_t)creases->sources[vertex]], sizeof(float[3]));
    return out->normals || !mesh->normals;
}

bool creases_find(const Mesh *first_pose, const uint64_t *point_keys, Mesh *topology, uint32_t **groups, Error *err)
{
    Creases creases = {.mesh = first_pose, .topology = topology};
    *topology = (Mesh){.vertex_count = first_pose->vertex_count, .triangle_count = first_pose->triangle_count};
    bool ok = weld_points(&creases, point_keys, err) && sort_corners(&creases, err) &&
              (first_pose->normals || find_face_normals(&creases, err)) && group_welds(&creases, err) &&
              copy_attributes(&creases, err);
    void *scratch[] = {creases.weld_of,      creases.weld_ends, creases.corners,
                       creases.face_normals, creases.clusters,  creases.last_vertex,
                       creases.sources,      creases.materials, ok ? NULL : creases.groups};
    for (size_t i = 0; i < COUNT_OF(scratch); i++)
        mem_free(scratch[i]);
    if (!ok)
        mesh_free(topology);
    *groups = ok ? creases.groups : NULL;
    return ok;
}
