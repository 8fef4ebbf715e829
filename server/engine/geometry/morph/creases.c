#include "geometry/morph/creases.h"

#include "base/compute.h"
#include "base/hash.h"
#include "base/index_map.h"
#include "geometry/morph/disjoint_sets.h"
#include "geometry/triangle.h"

#define CREASE_COSINE 0.57        // 55°: a hexagonal prism has edges, and an octagonal one is round.
#define SAME_NORMAL_COSINE 0.9998 // 1°, which forgives a file's rounding.
#define NONE UINT32_MAX

// A corner is compared with this many before it, which keeps the hub of a huge fan from costing quadratic time.
enum { CORNERS_COMPARED = 24, SITES_PER_CHECK = 1 << 14 };

// A site is a place that one or more points share in every pose.
typedef struct Creases {
    const Mesh *mesh;
    uint32_t site_count;
    uint32_t *site_of;     // For each point.
    uint32_t *site_ends;   // For each site, where its run of `corners` ends.
    uint32_t *corners;     // Places in the mesh's indices, sorted by site.
    float *face_normals;   // For each triangle, if the mesh has no normals of its own.
    uint32_t *clusters;    // Disjoint sets of one site's corners.
    uint32_t *last_vertex; // For each cluster's root, the vertex that it was last given.

    Mesh *topology;
    uint32_t *groups;  // For each vertex: the first vertex that its cluster was given.
    uint32_t *sources; // For each vertex: the mesh's vertex that it copies.
} Creases;

static uint64_t place_key(const Mesh *const *poses, size_t pose_count, uint32_t point)
{
    uint64_t key = 0;
    for (size_t pose = 0; pose < pose_count; pose++) {
        const float *at = &poses[pose]->positions[3 * (size_t)point];
        float unsigned_zeros[3] = {at[0] + 0.0f, at[1] + 0.0f, at[2] + 0.0f};
        key = hash_bytes(key, unsigned_zeros, sizeof unsigned_zeros);
    }
    return key;
}

static bool find_sites(Creases *creases, const Mesh *const *poses, size_t pose_count, Error *err)
{
    uint32_t point_count = mesh_point_count(creases->mesh);
    uint64_t keys[INDEX_MAP_BATCH];
    IndexMap places = {0};
    bool done = index_map_reserve(&places, point_count, sizeof *keys, err) &&
                (creases->site_of = mem_alloc(point_count, sizeof *creases->site_of, err));
    for (uint32_t first = 0; done && first < point_count; first += INDEX_MAP_BATCH) {
        uint32_t count = MIN(point_count - first, INDEX_MAP_BATCH);
        for (uint32_t i = 0; i < count; i++)
            keys[i] = place_key(poses, pose_count, first + i);
        done = index_map_add_batch(&places, keys, count, sizeof *keys, &creases->site_of[first], err);
    }
    creases->site_count = (uint32_t)places.count;
    index_map_free(&places);
    return done;
}

static uint32_t site_at(const Creases *creases, uint32_t corner)
{
    return creases->site_of[mesh_point_of(creases->mesh, creases->mesh->indices[corner])];
}

static bool sort_corners(Creases *creases, Error *err)
{
    uint32_t site_count = creases->site_count, corner_count = 3 * creases->mesh->triangle_count;
    uint32_t *cursors = creases->site_ends = mem_alloc_zeroed(site_count + 1, sizeof *cursors, err);
    if (!cursors || !(creases->corners = mem_alloc(corner_count, sizeof *creases->corners, err)))
        return false;
    for (uint32_t corner = 0; corner < corner_count; corner++)
        cursors[site_at(creases, corner) + 1]++;
    for (uint32_t site = 0; site < site_count; site++)
        cursors[site + 1] += cursors[site];
    for (uint32_t corner = 0; corner < corner_count; corner++)
        creases->corners[cursors[site_at(creases, corner)]++] = corner;
    return true;
}

static bool find_face_normals(Creases *creases, Error *err)
{
    const Mesh *mesh = creases->mesh;
    if (!(creases->face_normals = mem_alloc(mesh->triangle_count, 3 * sizeof(float), err)))
        return false;
    for (size_t corner = 0; corner < 3 * (size_t)mesh->triangle_count; corner += 3)
        vec3_store(&creases->face_normals[corner], triangle_normal(mesh->positions, &mesh->indices[corner]));
    return true;
}

static Vec3 facing(const Creases *creases, uint32_t corner)
{
    const Mesh *mesh = creases->mesh;
    return vec3_load(mesh->normals ? &mesh->normals[3 * (size_t)mesh->indices[corner]]
                                   : &creases->face_normals[corner - corner % 3]);
}

static void cluster_corners(Creases *creases, const uint32_t *corners, uint32_t count)
{
    double least_cosine = creases->mesh->normals ? SAME_NORMAL_COSINE : CREASE_COSINE;
    for (uint32_t i = 0; i < count; i++) {
        creases->clusters[i] = i;
        creases->last_vertex[i] = NONE;
    }
    uint32_t any_sound = 0;
    for (uint32_t i = 0; i < count; i++) {
        Vec3 normal = facing(creases, corners[i]);
        any_sound = vec3_dot(normal, normal) > 0 ? i : any_sound;
        for (uint32_t j = i - MIN(i, CORNERS_COMPARED); j < i; j++)
            if (creases->clusters[j] != creases->clusters[i] &&
                vec3_dot(normal, facing(creases, corners[j])) > least_cosine)
                sets_join(creases->clusters, i, j);
    }
    // A triangle with no area faces nowhere, and is not worth a vertex of its own.
    for (uint32_t i = 0; i < count; i++)
        if (vec3_dot(facing(creases, corners[i]), facing(creases, corners[i])) == 0)
            sets_join(creases->clusters, i, any_sound);
}

// Gives a corner a vertex in its cluster's group: its own if that is free or fits, and else a copy.
static uint32_t vertex_for(Creases *creases, uint32_t own, uint32_t last)
{
    if (last != NONE && creases->groups[own] == creases->groups[last])
        return own;
    if (last != NONE && creases->sources[last] == own)
        return last;
    uint32_t vertex = creases->groups[own] == NONE ? own : creases->topology->vertex_count++;
    creases->groups[vertex] = last == NONE ? vertex : creases->groups[last];
    creases->sources[vertex] = own;
    return vertex;
}

static bool group_site(Creases *creases, const uint32_t *corners, uint32_t count, Error *err)
{
    size_t most_vertices = (size_t)creases->topology->vertex_count + count;
    if (!mem_reserve(&creases->clusters, count, err) || !mem_reserve(&creases->last_vertex, count, err) ||
        !mem_reserve(&creases->groups, most_vertices, err) || !mem_reserve(&creases->sources, most_vertices, err))
        return false;
    cluster_corners(creases, corners, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t *index = &creases->topology->indices[corners[i]];
        uint32_t *last = &creases->last_vertex[sets_root(creases->clusters, i)];
        *index = *last = vertex_for(creases, *index, *last);
    }
    return true;
}

static bool group_sites(Creases *creases, Error *err)
{
    const Mesh *mesh = creases->mesh;
    if (!(creases->topology->indices = mem_copy(mesh->indices, mesh->triangle_count, 3 * sizeof(uint32_t), err)) ||
        !(creases->groups = mem_alloc(mesh->vertex_count, sizeof *creases->groups, err)) ||
        !(creases->sources = mem_alloc(mesh->vertex_count, sizeof *creases->sources, err)))
        return false;
    for (uint32_t vertex = 0; vertex < mesh->vertex_count; vertex++) {
        creases->groups[vertex] = NONE;
        creases->sources[vertex] = vertex;
    }
    for (uint32_t site = 0, start = 0; site < creases->site_count; start = creases->site_ends[site++]) {
        uint32_t count = creases->site_ends[site] - start;
        if ((site % SITES_PER_CHECK == 0 && !task_continue(err)) ||
            (count && !group_site(creases, &creases->corners[start], count, err)))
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
    if (out->split_count && !(out->split_from = mem_alloc(out->split_count, sizeof *out->split_from, err)))
        return false;
    for (uint32_t split = 0; split < out->split_count; split++)
        out->split_from[split] = mesh_point_of(mesh, creases->sources[mesh_point_count(mesh) + split]);
    if (!mesh_add_attributes_like(out, mesh, err))
        return false;
    for (uint32_t vertex = 0; vertex < out->vertex_count; vertex++)
        mesh_copy_attributes(out, vertex, mesh, creases->sources[vertex]);
    return true;
}

bool creases_find(const Mesh *const *poses, size_t pose_count, Mesh *topology, uint32_t **groups, Error *err)
{
    Creases creases = {.mesh = poses[0], .topology = topology};
    *topology = (Mesh){.vertex_count = poses[0]->vertex_count, .triangle_count = poses[0]->triangle_count};
    bool done = find_sites(&creases, poses, pose_count, err) && task_continue(err) && sort_corners(&creases, err) &&
                (poses[0]->normals || find_face_normals(&creases, err)) && group_sites(&creases, err) &&
                copy_attributes(&creases, err);
    void *scratch[] = {creases.site_of,  creases.site_ends,   creases.corners, creases.face_normals,
                       creases.clusters, creases.last_vertex, creases.sources, done ? NULL : creases.groups};
    for (size_t i = 0; i < COUNT_OF(scratch); i++)
        mem_free(scratch[i]);
    if (!done)
        mesh_free(topology);
    *groups = done ? creases.groups : NULL;
    return done;
}
