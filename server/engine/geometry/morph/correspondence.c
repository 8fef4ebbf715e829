// Where two files number their points alike, that is the answer. But exporters copy vertices along seams, renumber
// them, or write none at all, as in STL. What they do keep is the order of the faces. So both meshes are welded by
// position, which undoes the seams, and a corner is paired with its namesake if their triangles have the same
// neighbours. Two things may differ between poses and are allowed for: an edge may touch another in only one of them,
// and a quad may be cut along its other diagonal.
#include "geometry/morph/correspondence.h"

#include "base/hash.h"
#include "base/index_map.h"
#include "geometry/morph/pairing.h"
#include "geometry/morph/steps.h"

#define NO_MATCH UINT32_MAX

typedef struct WeldedPose {
    Mesh mesh;            // A point for each distinct position, in the order of the pose's points.
    uint32_t *sources;    // For each of those, a point of the pose.
    uint32_t *neighbours; // For each corner, the one triangle across the edge to the next corner, or NO_MATCH.
} WeldedPose;

static bool weld_pose(const Mesh *pose, WeldedPose *out, Error *err)
{
    size_t point_count = mesh_point_count(pose), corner_count = 3 * (size_t)pose->triangle_count;
    IndexMap places = {0};
    uint32_t *welds = mem_alloc(point_count, sizeof *welds, err);
    bool ok = welds && mem_reserve(&out->sources, point_count, err) &&
              mem_reserve(&out->mesh.indices, corner_count, err) &&
              index_map_reserve(&places, point_count, 3 * sizeof(float), err);
    for (uint32_t point = 0; ok && point < point_count; point++) {
        const float *at = &pose->positions[3 * (size_t)point];
        float unsigned_zeros[3] = {at[0] + 0.0f, at[1] + 0.0f, at[2] + 0.0f};
        ok = index_map_add(&places, unsigned_zeros, sizeof unsigned_zeros, &welds[point], err) && poll_task(point, err);
        if (ok)
            out->sources[welds[point]] = point;
    }
    for (size_t corner = 0; ok && corner < corner_count; corner++) {
        out->mesh.indices[corner] = welds[mesh_point_of(pose, pose->indices[corner])];
        ok = poll_task(corner, err);
    }
    out->mesh.vertex_count = (uint32_t)places.count;
    out->mesh.triangle_count = pose->triangle_count;
    out->mesh.positions = places.keys;
    places.keys = NULL;
    index_map_free(&places);
    mem_free(welds);
    return ok;
}

static size_t next_corner(size_t corner)
{
    return corner % 3 == 2 ? corner - 2 : corner + 1;
}

// The corners that start an edge: how many from its lower end and from its higher, and the last of each.
typedef struct EdgeUses {
    uint32_t counts[2], corners[2];
} EdgeUses;

static bool find_neighbours(void *context, Step step)
{
    WeldedPose *pose = (WeldedPose *)context + step.index;
    const uint32_t *points = pose->mesh.indices;
    size_t corner_count = 3 * (size_t)pose->mesh.triangle_count;
    IndexMap edges = {0};
    uint32_t *numbers = pose->neighbours = mem_alloc(corner_count, sizeof *numbers, step.err);
    bool ok = numbers && index_map_reserve(&edges, corner_count / 2, sizeof(uint64_t), step.err);
    for (size_t corner = 0; ok && corner < corner_count; corner++) {
        uint64_t from = points[corner], to = points[next_corner(corner)], key = MIN(from, to) << 32 | MAX(from, to);
        ok = index_map_add(&edges, &key, sizeof key, &numbers[corner], step.err) && poll_task(corner, step.err);
    }
    size_t edge_count = edges.count;
    index_map_free(&edges);
    EdgeUses *uses = ok ? mem_alloc_zeroed(edge_count, sizeof *uses, step.err) : NULL;
    ok = uses != NULL;
    for (uint32_t corner = 0; ok && corner < corner_count; corner++) {
        bool falls = points[corner] > points[next_corner(corner)];
        uses[numbers[corner]].counts[falls]++;
        uses[numbers[corner]].corners[falls] = corner;
        ok = poll_task(corner, step.err);
    }
    for (uint32_t corner = 0; ok && corner < corner_count; corner++) {
        EdgeUses use = uses[numbers[corner]];
        bool is_manifold = use.counts[0] == 1 && use.counts[1] == 1;
        pose->neighbours[corner] = is_manifold ? use.corners[use.corners[0] == corner] / 3 : NO_MATCH;
        ok = poll_task(corner, step.err);
    }
    mem_free(uses);
    return ok;
}

// What it costs to take two edges for the same. Cutting a quad the other way may move an edge to the next triangle.
enum { EDGE_SAME = 0, EDGE_RECUT = 1, EDGE_TOUCHES = 4, EDGE_CONFLICTS = 8 };

static int edge_cost(const WeldedPose poses[2], size_t first_corner, size_t second_corner)
{
    uint32_t a = poses[0].neighbours[first_corner], b = poses[1].neighbours[second_corner];
    if (a == b)
        return EDGE_SAME;
    if (a == NO_MATCH || b == NO_MATCH)
        return EDGE_TOUCHES;
    return MAX(a, b) - MIN(a, b) == 1 ? EDGE_RECUT : EDGE_CONFLICTS;
}

// A triangle, or a quad made of two, with its outer corners in both poses.
typedef struct FaceMatch {
    int count, cost;
    size_t corners[2][4];
} FaceMatch;

static FaceMatch match_triangle(const WeldedPose poses[2], size_t triangle)
{
    FaceMatch match = {.count = 3};
    for (size_t i = 0; i < 3; i++) {
        match.corners[0][i] = match.corners[1][i] = 3 * triangle + i;
        match.cost += edge_cost(poses, 3 * triangle + i, 3 * triangle + i);
    }
    return match;
}

// The corners around a triangle and the next, if they share an edge.
static bool find_quad(const WeldedPose *pose, size_t triangle, size_t corners[4])
{
    int shared = 0;
    for (size_t corner = 3 * triangle; corner < 3 * triangle + 6; corner++) {
        size_t half = corner / 3 - triangle;
        if (pose->neighbours[corner] == triangle + !half) {
            corners[2 * half] = next_corner(corner);
            corners[2 * half + 1] = next_corner(next_corner(corner));
            shared++;
        }
    }
    return shared == 2;
}

static Vec3 edge_vector(const Mesh *mesh, size_t corner)
{
    return vec3_sub(vec3_load(&mesh->positions[3 * (size_t)mesh->indices[next_corner(corner)]]),
                    vec3_load(&mesh->positions[3 * (size_t)mesh->indices[corner]]));
}

// How much less it costs to take a triangle and the next for a quad, turned in the best way. A quad with no neighbours
// to tell by is turned least in space.
static int match_quad(const WeldedPose poses[2], size_t triangle, FaceMatch *best)
{
    if (triangle + 1 >= poses[0].mesh.triangle_count)
        return 0;
    int apart = match_triangle(poses, triangle).cost + match_triangle(poses, triangle + 1).cost;
    FaceMatch match = {.count = 4};
    size_t second[4] = {0};
    if (!apart || !find_quad(&poses[0], triangle, match.corners[0]) || !find_quad(&poses[1], triangle, second))
        return 0;
    double best_likeness = 0;
    for (int turn = 0; turn < 4; turn++) {
        double likeness = 0;
        match.cost = 0;
        for (int i = 0; i < 4; i++) {
            size_t a = match.corners[0][i], b = match.corners[1][i] = second[(i + turn) % 4];
            match.cost += edge_cost(poses, a, b);
            likeness += vec3_dot(edge_vector(&poses[0].mesh, a), edge_vector(&poses[1].mesh, b));
        }
        if (!turn || match.cost < best->cost || (match.cost == best->cost && likeness > best_likeness)) {
            *best = match;
            best_likeness = likeness;
        }
    }
    return apart - best->cost;
}

typedef struct CornerMatching {
    const WeldedPose *poses;
    uint32_t *corner_welds; // For each corner of the first pose, a point of the welded second; or NO_MATCH.
    size_t agreeing_edges, touching_edges;
} CornerMatching;

static void take_face(CornerMatching *matching, const FaceMatch *match)
{
    const WeldedPose *poses = matching->poses;
    bool conflicts = false;
    for (int i = 0; i < match->count; i++) {
        int cost = edge_cost(poses, match->corners[0][i], match->corners[1][i]);
        conflicts |= cost == EDGE_CONFLICTS;
        matching->touching_edges += cost == EDGE_TOUCHES;
        matching->agreeing_edges += cost <= EDGE_RECUT && poses[0].neighbours[match->corners[0][i]] != NO_MATCH;
    }
    uint32_t *welds = matching->corner_welds;
    for (int i = 0; i < match->count; i++)
        welds[match->corners[0][i]] = conflicts ? NO_MATCH : poses[1].mesh.indices[match->corners[1][i]];
    if (match->count == 4) { // Each end of the diagonal is a corner of both triangles.
        welds[next_corner(match->corners[0][1])] = welds[match->corners[0][2]];
        welds[next_corner(match->corners[0][3])] = welds[match->corners[0][0]];
        matching->agreeing_edges += 2;
    }
}

static bool match_faces(CornerMatching *matching, Error *err)
{
    const WeldedPose *poses = matching->poses;
    for (size_t triangle = 0, turn = 0; triangle < poses[0].mesh.triangle_count; turn++) {
        FaceMatch match, later;
        int gain = match_quad(poses, triangle, &match);
        if (gain <= 0 || gain < match_quad(poses, triangle + 1, &later))
            match = match_triangle(poses, triangle);
        take_face(matching, &match);
        triangle += (size_t)match.count - 2;
        if (!poll_task(turn, err))
            return false;
    }
    return true;
}

// A corner of a face whose neighbours conflict, as in a larger polygon that was cut differently, goes with its point's
// other corners. The poses correspond if that leaves no corner out, and few points are torn.
static bool settle_corners(const CornerMatching *matching, bool *found, Error *err)
{
    const Mesh *first = &matching->poses[0].mesh, *second = &matching->poses[1].mesh;
    size_t corner_count = 3 * (size_t)first->triangle_count;
    uint32_t *welds = matching->corner_welds, number;
    IndexMap pairs = {0};
    uint32_t *partners = mem_alloc_zeroed(first->vertex_count, sizeof *partners, err); // Plus 1.
    bool ok = partners != NULL;
    for (size_t corner = 0; ok && corner < corner_count; corner++) {
        uint32_t pair[2] = {first->indices[corner], welds[corner]};
        if (pair[1] != NO_MATCH && partners[pair[0]] != pair[1] + 1) {
            partners[pair[0]] = pair[1] + 1;
            ok = index_map_add(&pairs, pair, sizeof pair, &number, err);
        }
        ok = ok && poll_task(corner, err);
    }
    size_t most = MAX(first->vertex_count, second->vertex_count);
    *found = ok && pairs.count <= most + most / 4;
    for (size_t corner = 0; *found && corner < corner_count; corner++) {
        welds[corner] = welds[corner] == NO_MATCH ? partners[first->indices[corner]] - 1 : welds[corner];
        *found = welds[corner] != NO_MATCH;
    }
    index_map_free(&pairs);
    mem_free(partners);
    return ok;
}

static bool pair_by_faces(WeldedPose poses[2], uint32_t *corner_welds, bool *found, Error *err)
{
    if (poses[0].mesh.triangle_count != poses[1].mesh.triangle_count)
        return true;
    CornerMatching matching = {poses, .corner_welds = corner_welds};
    if (!parallel_for(2, find_neighbours, poses, err) || !match_faces(&matching, err))
        return false;
    return !matching.agreeing_edges || matching.touching_edges > matching.agreeing_edges ||
           settle_corners(&matching, found, err);
}

// For faces in any order, where only the copies of vertices along seams keep the numbers from agreeing.
static bool pair_by_welds(const WeldedPose poses[2], uint32_t *corner_welds, bool *found, Error *err)
{
    PointOrder order;
    if (!meshes_compare_order(&poses[0].mesh, &poses[1].mesh, &order, err))
        return false;
    memcpy(corner_welds, poses[0].mesh.indices, 3 * (size_t)poses[0].mesh.triangle_count * sizeof *corner_welds);
    *found = order != ORDER_DIFFERS;
    return true;
}

bool correspondence_find(const Mesh *first, const Mesh *second, Correspondence *out, Error *err)
{
    *out = (Correspondence){0};
    PointOrder order;
    if (!meshes_compare_order(first, second, &order, err))
        return false;
    out->found = order != ORDER_DIFFERS;
    if (order == ORDER_SAME)
        return true;
    size_t corner_count = 3 * (size_t)first->triangle_count;
    WeldedPose poses[2] = {0};
    uint32_t *corners = mem_alloc(corner_count, sizeof *corners, err);
    bool found = false;
    bool ok = corners && weld_pose(first, &poses[0], err) && weld_pose(second, &poses[1], err) &&
              pair_by_faces(poses, corners, &found, err) &&
              (found || out->found || pair_by_welds(poses, corners, &found, err));
    for (size_t corner = 0; ok && found && corner < corner_count; corner++) {
        corners[corner] = poses[1].sources[corners[corner]];
        ok = poll_task(corner, err);
    }
    *out = (Correspondence){ok && (found || out->found), ok && found ? mem_retain(corners) : NULL};
    mem_free(corners);
    for (WeldedPose *pose = poses; pose < poses + 2; pose++) {
        mesh_free(&pose->mesh);
        mem_free(pose->sources);
        mem_free(pose->neighbours);
    }
    return ok;
}

// Numbers the things that come in kinds, each under several keys. A kind's first key has the kind's own number, and
// further ones are numbered after all the kinds.
typedef struct Variants {
    size_t kind_count;
    struct KindUse {
        uint64_t key;
        bool is_used;
    } * kinds;
    IndexMap further; // Of pairs: the kind, and the key.
} Variants;

static bool variant_number(Variants *variants, uint32_t kind, uint64_t key, uint32_t *number, Error *err)
{
    struct KindUse *use = &variants->kinds[kind];
    if (!use->is_used)
        *use = (struct KindUse){key, true};
    *number = kind;
    if (use->key == key)
        return true;
    uint64_t pair[2] = {kind, key};
    if (!index_map_add(&variants->further, pair, sizeof pair, number, err))
        return false;
    *number += (uint32_t)variants->kind_count;
    return true;
}

static bool variants_begin(Variants *variants, size_t kind_count, Error *err)
{
    variants->kind_count = kind_count;
    variants->kinds = mem_alloc_zeroed(kind_count, sizeof *variants->kinds, err);
    return variants->kinds != NULL;
}

static size_t variant_count(const Variants *variants)
{
    return variants->kind_count + variants->further.count;
}

// Gives the key. That of an unused kind is its own number.
static uint64_t variant_at(const Variants *variants, size_t number, uint32_t *kind)
{
    *kind = (uint32_t)number;
    if (number < variants->kind_count)
        return variants->kinds[number].is_used ? variants->kinds[number].key : number;
    const uint64_t *pair = (const uint64_t *)variants->further.keys + 2 * (number - variants->kind_count);
    *kind = (uint32_t)pair[0];
    return pair[1];
}

// `vertices` has the new points for its kinds, and the old vertices for its keys.
static bool copy_vertices(const Mesh *mesh, const Variants *vertices, Mesh *out, Error *err)
{
    size_t count = variant_count(vertices);
    out->vertex_count = (uint32_t)count;
    out->split_count = (uint32_t)vertices->further.count;
    bool ok = mem_reserve(&out->positions, 3 * count, err) &&
              (!mesh->normals || mem_reserve(&out->normals, 3 * count, err)) &&
              (!out->split_count || mem_reserve(&out->split_from, out->split_count, err)) &&
              mesh_add_attributes_like(out, mesh, err);
    for (size_t vertex = 0; ok && vertex < count; vertex++) {
        uint32_t point;
        size_t source = variant_at(vertices, vertex, &point);
        memcpy(&out->positions[3 * vertex], &mesh->positions[3 * source], 3 * sizeof(float));
        if (mesh->normals)
            memcpy(&out->normals[3 * vertex], &mesh->normals[3 * source], 3 * sizeof(float));
        mesh_copy_attributes(out, vertex, mesh, source);
        if (vertex >= vertices->kind_count)
            out->split_from[vertex - vertices->kind_count] = point;
        ok = poll_task(vertex, err);
    }
    return ok;
}

// From the last point down, since a new point starts from the key that its old one had.
static bool extend_keys(const Variants *points, uint64_t **point_keys, Error *err)
{
    bool ok = mem_reserve(point_keys, variant_count(points), err);
    for (size_t point = variant_count(points); ok && point--;) {
        uint32_t old;
        uint64_t key = variant_at(points, point, &old);
        (*point_keys)[point] = hash_mix((*point_keys)[old], key);
        ok = poll_task(point, err);
    }
    return ok;
}

bool correspondence_part_points(const Mesh *mesh, const uint64_t *corner_keys, uint64_t **point_keys, Mesh *out,
                                Error *err)
{
    size_t corner_count = 3 * (size_t)mesh->triangle_count;
    Variants points = {0}, vertices = {0};
    *out = (Mesh){.triangle_count = mesh->triangle_count, .origin = mesh->origin};
    mesh_share_parts(out, mesh);
    bool ok = mem_reserve(&out->indices, corner_count, err) && variants_begin(&points, mesh_point_count(mesh), err);
    for (size_t corner = 0; ok && corner < corner_count; corner++) {
        uint32_t point = mesh_point_of(mesh, mesh->indices[corner]);
        ok = variant_number(&points, point, corner_keys[corner], &out->indices[corner], err) && poll_task(corner, err);
    }
    ok = ok && extend_keys(&points, point_keys, err) && variants_begin(&vertices, variant_count(&points), err);
    for (size_t corner = 0; ok && corner < corner_count; corner++) {
        ok = variant_number(&vertices, out->indices[corner], mesh->indices[corner], &out->indices[corner], err) &&
             poll_task(corner, err);
    }
    ok = ok && copy_vertices(mesh, &vertices, out, err);
    mem_free(points.kinds);
    mem_free(vertices.kinds);
    index_map_free(&points.further);
    index_map_free(&vertices.further);
    if (!ok)
        mesh_free(out);
    return ok;
}
