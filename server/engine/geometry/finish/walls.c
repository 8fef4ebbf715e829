// To be simplified, the bodies are taken apart into two open meshes: one of the triangles that face the background, and
// one with a single copy of each wall. Simplifying leaves borders alone, so the bodies then fit together again.
#include "geometry/finish/walls.h"

#include "base/compute.h"
#include "base/index_map.h"

#define NONE UINT32_MAX
enum { POLL_EVERY = 1 << 14 };

uint32_t *mesh_twins(const Mesh *mesh, Error *err)
{
    IndexMap points = {0};
    uint32_t *twins = mem_alloc(mesh->vertex_count, sizeof *twins, err);
    uint32_t *last = mem_alloc(mesh->vertex_count, sizeof *last, err); // By point.
    bool ok = twins && last && index_map_reserve(&points, mesh->vertex_count, sizeof(float[3]), err);
    for (uint32_t first = 0, seen = 0; ok && first < mesh->vertex_count; first += INDEX_MAP_BATCH) {
        uint32_t numbers[INDEX_MAP_BATCH], count = MIN(INDEX_MAP_BATCH, mesh->vertex_count - first);
        ok = (first % POLL_EVERY || task_continue(err)) &&
             index_map_add_batch(&points, &mesh->positions[3 * (size_t)first], count, sizeof(float[3]), numbers, err);
        for (uint32_t vertex = first; ok && vertex < first + count; vertex++) {
            uint32_t point = numbers[vertex - first], before = point < seen ? last[point] : vertex;
            twins[vertex] = point < seen ? twins[before] : vertex;
            twins[before] = last[point] = vertex;
            seen += point == seen;
        }
    }
    index_map_free(&points);
    mem_free(last);
    if (ok)
        return twins;
    mem_free(twins);
    return NULL;
}

// For each vertex, the lowest of its twins, or NONE if it has none.
static uint32_t *find_shared_points(const Mesh *mesh, Error *err)
{
    uint32_t *points = mesh_twins(mesh, err);
    for (uint32_t vertex = mesh->vertex_count; points && vertex-- > 0;) {
        uint32_t next = points[vertex];
        points[vertex] = next == vertex ? NONE : next < vertex ? next : points[next];
    }
    return points;
}

// For each triangle, the one that is its other side, or NONE.
static uint32_t *find_mates(const Mesh *mesh, const uint32_t *points, Error *err)
{
    IndexMap faces = {0}; // Of points, with the lowest first.
    uint32_t *mates = mem_alloc(mesh->triangle_count, sizeof *mates, err), *owners = NULL;
    bool ok = mates != NULL;
    for (uint32_t triangle = 0; ok && triangle < mesh->triangle_count; triangle++) {
        const uint32_t *corners = &mesh->indices[3 * (size_t)triangle];
        uint32_t at[] = {points[corners[0]], points[corners[1]], points[corners[2]]};
        mates[triangle] = NONE;
        if (at[0] == NONE || at[1] == NONE || at[2] == NONE)
            continue;
        int low = at[0] < MIN(at[1], at[2]) ? 0 : at[1] < at[2] ? 1 : 2;
        uint32_t face[] = {at[low], at[(low + 1) % 3], at[(low + 2) % 3]}, reverse[] = {face[0], face[2], face[1]};
        uint32_t number = index_map_find(&faces, reverse, sizeof reverse);
        if (number != INDEX_MAP_ABSENT && mates[owners[number]] == NONE) {
            mates[triangle] = owners[number];
            mates[owners[number]] = triangle;
            continue;
        }
        ok = index_map_add(&faces, face, sizeof face, &number, err) && mem_reserve(&owners, faces.count, err) &&
             (number % POLL_EVERY || task_continue(err));
        if (ok)
            owners[number] = triangle;
    }
    index_map_free(&faces);
    mem_free(owners);
    if (ok)
        return mates;
    mem_free(mates);
    return NULL;
}

// What a vertex of a sheet stands for: a vertex on each side, or NONE at the back.
typedef struct SheetVertex {
    uint32_t front, back;
    uint32_t next; // Another with the same front, or NONE.
} SheetVertex;

// One of the two open meshes.
typedef struct BodySheet {
    Mesh whole, simplified;
    SheetVertex *vertices; // Of the whole.
    uint32_t *sources;     // Of the simplified.
} BodySheet;

typedef struct Bodies {
    const Mesh *mesh;
    uint32_t *points, *mates;
    BodySheet sheets[2];
} Bodies;

enum { OUTER, WALLS };

static bool is_in_sheet(const Bodies *bodies, int which, uint32_t triangle)
{
    uint32_t mate = bodies->mates[triangle];
    return which == OUTER ? mate == NONE : mate != NONE && mate > triangle;
}

static uint32_t vertex_behind(const Bodies *bodies, uint32_t triangle, uint32_t front)
{
    if (bodies->mates[triangle] == NONE)
        return NONE;
    const uint32_t *back = &bodies->mesh->indices[3 * (size_t)bodies->mates[triangle]];
    while (bodies->points[*back] != bodies->points[front])
        back++;
    return *back;
}

// `firsts` has the latest of the sheet's vertices for each front.
static bool number_sheet(Bodies *bodies, int which, uint32_t *firsts, Error *err)
{
    const Mesh *mesh = bodies->mesh;
    BodySheet *sheet = &bodies->sheets[which];
    uint32_t *to = sheet->whole.indices;
    for (uint32_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        if (triangle % POLL_EVERY == 0 && !task_continue(err))
            return false;
        for (size_t corner = 0; corner < 3 && is_in_sheet(bodies, which, triangle); corner++) {
            uint32_t front = mesh->indices[3 * (size_t)triangle + corner], number = firsts[front];
            uint32_t back = vertex_behind(bodies, triangle, front);
            while (number != NONE && sheet->vertices[number].back != back)
                number = sheet->vertices[number].next;
            if (number == NONE) {
                number = sheet->whole.vertex_count++;
                if (!mem_reserve(&sheet->vertices, sheet->whole.vertex_count, err))
                    return false;
                sheet->vertices[number] = (SheetVertex){front, back, firsts[front]};
                firsts[front] = number;
            }
            *to++ = number;
        }
    }
    return true;
}

static bool cut_sheet(Bodies *bodies, int which, Error *err)
{
    const Mesh *mesh = bodies->mesh;
    BodySheet *sheet = &bodies->sheets[which];
    Mesh *whole = &sheet->whole;
    for (uint32_t triangle = 0; triangle < mesh->triangle_count; triangle++)
        whole->triangle_count += is_in_sheet(bodies, which, triangle);
    whole->indices = mem_alloc(whole->triangle_count, sizeof(uint32_t[3]), err);
    uint32_t *firsts = whole->indices ? mem_alloc(mesh->vertex_count, sizeof *firsts, err) : NULL;
    bool ok = firsts && number_sheet(bodies, which, memset(firsts, 0xFF, mem_size(firsts)), err);
    mem_free(firsts);
    whole->positions = ok ? mem_alloc(whole->vertex_count, sizeof(float[3]), err) : NULL;
    whole->normals = whole->positions ? mem_alloc(whole->vertex_count, sizeof(float[3]), err) : NULL;
    for (size_t vertex = 0; whole->normals && vertex < whole->vertex_count; vertex++) {
        size_t from = 3 * (size_t)sheet->vertices[vertex].front;
        memcpy(&whole->positions[3 * vertex], &mesh->positions[from], sizeof(float[3]));
        memcpy(&whole->normals[3 * vertex], &mesh->normals[from], sizeof(float[3]));
    }
    return whole->normals != NULL;
}

// `count` is ignored where the limits have none.
static bool simplify_sheet(BodySheet *sheet, SimplifyLimits limits, int64_t count, Error *err)
{
    mesh_free(&sheet->simplified);
    mem_free(sheet->sources);
    sheet->sources = NULL;
    if (limits.max_triangles)
        limits.max_triangles = (uint32_t)MAX(count, 1);
    return !sheet->whole.triangle_count ||
           mesh_simplify(&sheet->whole, limits, &sheet->simplified, &sheet->sources, NULL, err);
}

// Both sheets keep the same share of their triangles, unless one cannot get down to that.
static bool simplify_sheets(Bodies *bodies, SimplifyLimits limits, Error *err)
{
    BodySheet *outer = &bodies->sheets[OUTER], *walls = &bodies->sheets[WALLS];
    int64_t most = limits.max_triangles,
            outer_share = most * outer->whole.triangle_count / bodies->mesh->triangle_count;
    if (!simplify_sheet(outer, limits, outer_share, err) ||
        !simplify_sheet(walls, limits, (most - outer->simplified.triangle_count) / 2, err))
        return false;
    int64_t rest = most - 2 * (int64_t)walls->simplified.triangle_count, taken = outer->simplified.triangle_count;
    return taken <= rest || taken > outer_share || simplify_sheet(outer, limits, rest, err);
}

// The input's vertex on one side of a simplified sheet's.
static uint32_t side_vertex(const BodySheet *sheet, size_t vertex, bool is_back)
{
    const SheetVertex *source = &sheet->vertices[sheet->sources[vertex]];
    return is_back ? source->back : source->front;
}

enum { OUTER_FRONTS, WALL_FRONTS, WALL_BACKS, SIDES };

static const BodySheet *sheet_of(const Bodies *bodies, int side)
{
    return &bodies->sheets[side == OUTER_FRONTS ? OUTER : WALLS];
}

// A border's vertices keep their normals, which differ from body to body. Elsewhere a wall's sides face opposite ways.
static void place_vertices(const Bodies *bodies, int side, const uint32_t *numbers, Mesh *out)
{
    const BodySheet *sheet = sheet_of(bodies, side);
    for (size_t vertex = 0; vertex < sheet->simplified.vertex_count; vertex++) {
        size_t source = side_vertex(sheet, vertex, side == WALL_BACKS), to = numbers[source];
        Vec3 normal = vec3_load(&sheet->simplified.normals[3 * vertex]);
        Vec3 turn = vec3_sub(normal, vec3_load(&sheet->whole.normals[3 * (size_t)sheet->sources[vertex]]));
        normal = vec3_dot(turn, turn) == 0 ? vec3_load(&bodies->mesh->normals[3 * source])
                                           : vec3_scale(normal, side == WALL_BACKS ? -1 : 1);
        vec3_store(&out->normals[3 * to], normal);
        memcpy(&out->positions[3 * to], &sheet->simplified.positions[3 * vertex], sizeof(float[3]));
        mesh_copy_attributes(out, to, bodies->mesh, source);
    }
}

// Adds each triangle to the end of its part. Without `numbers` it only counts them.
static void place_triangles(const Bodies *bodies, int side, const uint32_t *part_of, const uint32_t *numbers, Mesh *out)
{
    const BodySheet *sheet = sheet_of(bodies, side);
    bool is_back = side == WALL_BACKS;
    for (size_t triangle = 0; triangle < sheet->simplified.triangle_count; triangle++) {
        const uint32_t *corners = &sheet->simplified.indices[3 * triangle];
        MeshPart *part = &out->parts[part_of[side_vertex(sheet, corners[0], is_back)]];
        size_t to = part->first_triangle + part->triangle_count++;
        for (size_t corner = 0; numbers && corner < 3; corner++)
            out->indices[3 * to + corner] =
                numbers[side_vertex(sheet, corners[is_back ? 2 - corner : corner], is_back)];
    }
}

// `numbers` starts as zeros. Both it and `part_of` are by the input's vertices.
static bool join_sheets(const Bodies *bodies, uint32_t *numbers, uint32_t *part_of, Mesh *out, Error *err)
{
    const Mesh *mesh = bodies->mesh;
    size_t vertex_count = 0, triangle_count = 0;
    for (int side = 0; side < SIDES; side++) {
        const BodySheet *sheet = sheet_of(bodies, side);
        triangle_count += sheet->simplified.triangle_count;
        for (size_t vertex = 0; vertex < sheet->simplified.vertex_count; vertex++)
            numbers[side_vertex(sheet, vertex, side == WALL_BACKS)] = 1;
    }
    for (size_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        numbers[vertex] = numbers[vertex] ? (uint32_t)vertex_count++ : NONE;
    if (!mesh_alloc(vertex_count, triangle_count, out, err) || !mesh_add_attributes_like(out, mesh, err))
        return false;
    out->origin = mesh->origin;
    out->parts = mem_copy(mesh->parts, mesh->part_count, sizeof(MeshPart), err);
    if (!out->parts)
        return false;
    out->part_count = mesh->part_count;

    for (uint32_t i = 0; i < out->part_count; i++) {
        MeshPart *part = &out->parts[i];
        for (size_t corner = 0; corner < 3 * (size_t)part->triangle_count; corner++)
            part_of[mesh->indices[3 * (size_t)part->first_triangle + corner]] = i;
        part->triangle_count = 0;
    }
    for (int side = 0; side < SIDES; side++)
        place_triangles(bodies, side, part_of, NULL, out);
    for (uint32_t i = 0, first = 0; i < out->part_count; i++) {
        out->parts[i].first_triangle = first;
        first += out->parts[i].triangle_count;
        out->parts[i].triangle_count = 0;
    }
    for (int side = 0; side < SIDES; side++) {
        place_triangles(bodies, side, part_of, numbers, out);
        place_vertices(bodies, side, numbers, out);
    }
    return true;
}

static bool simplify_apart(Bodies *bodies, SimplifyLimits limits, Mesh *out, Notes *notes, Error *err)
{
    if (!cut_sheet(bodies, OUTER, err) || !simplify_sheets(bodies, limits, err))
        return false;
    uint32_t *numbers = mem_alloc_zeroed(bodies->mesh->vertex_count, sizeof *numbers, err);
    uint32_t *part_of = numbers ? mem_alloc(bodies->mesh->vertex_count, sizeof *part_of, err) : NULL;
    bool ok = part_of && join_sheets(bodies, numbers, part_of, out, err);
    mem_free(numbers);
    mem_free(part_of);
    if (ok && limits.max_triangles && out->triangle_count > limits.max_triangles)
        notes_add(notes, "the mesh has %u triangles, more than max_triangles: fewer would %s", out->triangle_count,
                  limits.max_error > 0 ? "pass max_error, or move the curves where labels meet"
                                       : "not keep the shapes of its bodies and their walls");
    return ok;
}

bool mesh_simplify_bodies(const Mesh *mesh, SimplifyLimits limits, Mesh *out, Notes *notes, Error *err)
{
    *out = (Mesh){0};
    if (limits.max_triangles >= mesh->triangle_count)
        return mesh_simplify(mesh, limits, out, NULL, notes, err);
    Bodies bodies = {mesh, .points = find_shared_points(mesh, err)};
    bodies.mates = bodies.points ? find_mates(mesh, bodies.points, err) : NULL;
    bool ok = bodies.mates && cut_sheet(&bodies, WALLS, err);
    if (ok)
        ok = bodies.sheets[WALLS].whole.triangle_count ? simplify_apart(&bodies, limits, out, notes, err)
                                                       : mesh_simplify(mesh, limits, out, NULL, notes, err);
    for (BodySheet *sheet = bodies.sheets; sheet < bodies.sheets + COUNT_OF(bodies.sheets); sheet++) {
        mesh_free(&sheet->whole);
        mesh_free(&sheet->simplified);
        mem_free(sheet->vertices);
        mem_free(sheet->sources);
    }
    mem_free(bodies.points);
    mem_free(bodies.mates);
    if (!ok)
        mesh_free(out);
    return ok;
}
