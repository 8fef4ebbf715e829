// Simplification in rounds. Each cuts what is left of the mesh into blocks, in other places than the last, and the
// blocks collapse edges on all cores. They share one limit on cost, which spreads the error evenly, and each has a
// quota, which makes the count exact. Nothing depends on the order in which blocks run.
#include "geometry/finish/simplify.h"

#include "base/compute.h"
#include "base/memory.h"
#include "geometry/finish/simplify_collapse.h"
#include "geometry/materials.h"
#include "geometry/triangle.h"

enum {
    STEP_ITEMS = 32768,
    MOST_RUNS = 512, // Besides one for each part.
    SCALE_SAMPLES = 256,
    COST_SAMPLES = 8192,
    COST_BIN_SHIFT = 20, // Of a float's bits, which leaves eight bins to an octave.
    COST_BINS = 1 << (31 - COST_BIN_SHIFT),
    PILOT_BLOCKS = 8,     // At least this many are priced to find the first round's limit,
    MOST_PILOT_GAP = 16,  // and at least one in this many.
    QUOTA_GRAIN = 16,     // So that the last few collapses wake few blocks.
    MOST_IDLE_ROUNDS = 4, // In a row.
};

#define MOST_SHARE 0.93       // Of the vertices, whose costs lie under a round's limit.
#define LEAST_SLACK 1.2       // Vertices under the limit for each that has to go. The last rounds allow as many
#define MOST_SLACK 4.0        // as the round before turned out to need, up to this.
#define FINISHING_SHARE 0.15  // A round that needs to remove less than this sets out to meet its quotas,
#define FINISHING_SLACK 2.0   // and so allows this many times the slack.
#define OPTIMISING_SHARE 0.45 // One that needs less than this is among the last, and moves vertices too.
#define LEAST_GROWTH 1.5f     // Of the limit, from round to round.
#define IDLE_SHARE 0.02       // Of what it set out to do, under which a round counts as idle.
#define FIRST_SWEEP 0.01f     // The first round's least cost, over its most.
#define LEAST_FREE 0.25       // Removable vertices for each stuck one. Fewer would wreck the shape and save little.

typedef struct Simplifier {
    CollapseRound round;
    ErrorBound bound;
    const Cut *cut;
    uint8_t *groups;
    uint32_t *places, *indices;
    uint32_t *quotas;   // For each block. At first, how many of its vertices are under the limit.
    uint32_t pilot_gap; // Between the blocks that are priced before the first round.
    double share;       // Of the vertices, that the last round's limit let in,
    double slack;       // and how many those were for each that it removed.
} Simplifier;

static size_t steps_for(size_t items)
{
    return (items + STEP_ITEMS - 1) / STEP_ITEMS;
}

// The power of two that brings the median edge nearest to 1.
static float choose_scale(const Mesh *mesh)
{
    uint32_t counts[256] = {0}, total = 0;
    for (size_t i = 0; i < SCALE_SAMPLES; i++) {
        Vec3 edges[2];
        triangle_edges(mesh->positions, mesh->indices + 3 * (i * mesh->triangle_count / SCALE_SAMPLES), edges);
        double length = M_SQRT2 * vec3_length(edges[i % 2]);
        if (length > 1e-30 && length < 1e30) {
            counts[ilogb(length) + 128]++;
            total++;
        }
    }
    int bin = 0;
    for (uint32_t seen = counts[0]; 2 * seen < total;)
        seen += counts[++bin];
    return total ? ldexpf(1, 128 - bin) : 1;
}

static bool start_vertices(void *context, Step step)
{
    const CollapseRound *round = context;
    size_t end = MIN((step.index + 1) * STEP_ITEMS, round->input->vertex_count);
    for (size_t vertex = step.index * STEP_ITEMS; vertex < end; vertex++) {
        F32x4 point = xyz_load(round->input->positions, vertex) * round->scale;
        point[3] = COST_STUCK;
        round->mesh.points[vertex] = point;
        round->mesh.vertices[vertex] = round->survivors[vertex] = (uint32_t)vertex;
    }
    return true;
}

static bool group_by_caps(void *context, Step step)
{
    const Simplifier *work = context;
    const Mesh *input = work->round.input;
    size_t end = MIN((step.index + 1) * STEP_ITEMS, input->vertex_count);
    for (size_t vertex = step.index * STEP_ITEMS; vertex < end; vertex++)
        work->groups[vertex] = (uint8_t)cut_cap(work->cut, input->positions + 3 * vertex);
    return true;
}

// `parts` is scratch, with room for each vertex.
static void pin_between_parts(const Mesh *input, uint32_t *parts, uint8_t *groups)
{
    memset(parts, 0, input->vertex_count * sizeof *parts);
    const uint32_t *corner = input->indices;
    for (uint32_t part = 1; part <= input->part_count; part++) {
        for (const uint32_t *end = corner + 3 * (size_t)input->parts[part - 1].triangle_count; corner < end; corner++) {
            if (parts[*corner] && parts[*corner] != part)
                groups[*corner] = GROUP_PINNED;
            parts[*corner] = part;
        }
    }
}

static bool start_groups(Simplifier *work, Error *err)
{
    const Mesh *input = work->round.input;
    bool capped = work->cut && work->cut->has_sides;
    if (!capped && !input->split_count && input->part_count < 2)
        return true;
    if (!(work->round.groups = work->groups = mem_alloc_zeroed(input->vertex_count, 1, err)) ||
        (capped && !parallel_for(steps_for(input->vertex_count), group_by_caps, work, err)))
        return false;
    for (uint32_t vertex = mesh_point_count(input); vertex < input->vertex_count; vertex++)
        work->groups[vertex] = work->groups[mesh_point_of(input, vertex)] = GROUP_PINNED;
    if (input->part_count > 1)
        pin_between_parts(input, work->places, work->groups);
    return true;
}

static bool start_runs(const Mesh *input, LiveMesh *mesh, Error *err)
{
    if (!(mesh->runs = mem_alloc(MOST_RUNS + input->part_count + 1, sizeof *mesh->runs, err)))
        return false;
    uint32_t longest = MAX(STEP_ITEMS, input->triangle_count / MOST_RUNS + 1), first = 0;
    for (uint32_t part = 0; first < input->triangle_count; part++) {
        uint32_t end = first + (input->part_count ? input->parts[part].triangle_count : input->triangle_count);
        for (; first < end; first = MIN(first + longest, end))
            mesh->runs[mesh->run_count++] = (TriangleRun){first, MIN(longest, end - first), part};
    }
    return true;
}

static bool start(Simplifier *work, const Mesh *input, double max_error, Error *err)
{
    CollapseRound *round = &work->round;
    *round = (CollapseRound){input, choose_scale(input), .bound = max_error > 0 ? &work->bound : NULL, .first = true};
    // Terrain's colours have fine noise, which is not worth triangles.
    for (size_t i = 0; i < COUNT_OF(round->shades); i++)
        round->shades[i] = mesh_attribute(input, &attribute_weights[i]);
    if (!round->shades[0])
        round->shades[0] = mesh_colors(input);

    uint32_t count = input->vertex_count;
    LiveMesh *mesh = &round->mesh;
    *mesh = (LiveMesh){.vertex_count = count, .indices = input->indices, .triangle_count = input->triangle_count};
    return (!round->bound || error_bound_make(input, round->scale, max_error, &work->bound, err)) &&
           (mesh->points = mem_alloc(count, sizeof *mesh->points, err)) &&
           (mesh->vertices = mem_alloc(count, sizeof(uint32_t), err)) &&
           (round->quadrics = mem_alloc(count, sizeof *round->quadrics, err)) &&
           (round->survivors = mem_alloc(count, sizeof(uint32_t), err)) &&
           (work->places = mem_alloc(count, sizeof(uint32_t), err)) &&
           (work->indices = mem_alloc(input->triangle_count, 3 * sizeof(uint32_t), err)) && start_groups(work, err) &&
           start_runs(input, mesh, err) && parallel_for(steps_for(count), start_vertices, round, err);
}

typedef struct CostHistogram {
    uint32_t bins[COST_BINS], free, total;
} CostHistogram;

static void sample_costs(const LiveMesh *mesh, const uint32_t *vertices, size_t count, size_t gap, CostHistogram *costs)
{
    for (size_t i = 0; i < count; i += gap) {
        F32x4 point = mesh->points[vertices[i]];
        bool free = point[3] != COST_STUCK;
        costs->bins[((I32x4)point)[3] >> COST_BIN_SHIFT] += free;
        costs->free += free;
        costs->total++;
    }
}

// A cost that this share of all the vertices, or else every free one, lies under.
static float cost_quantile(const CostHistogram *costs, double share)
{
    double wanted = MIN(share * costs->total + 1, costs->free);
    uint32_t bin = 0;
    for (uint32_t seen = 0; seen < wanted; bin++)
        seen += costs->bins[bin];
    uint32_t bits = bin << COST_BIN_SHIFT;
    float cost;
    memcpy(&cost, &bits, sizeof cost);
    return CLAMP(cost, 1e-20f, 1e30f);
}

static bool price_pilot_block(void *context, Step step)
{
    const Simplifier *work = context;
    return SIMD(collapse_block)(&work->round, step.index * work->pilot_gap, 0, step.err);
}

static bool measure_costs(Simplifier *work, CostHistogram *costs, Error *err)
{
    const CollapseRound *round = &work->round;
    const BlockLists *lists = &round->partition.vertices;
    uint32_t block_count = round->partition.block_count;
    // An odd gap picks blocks from all over the tree.
    uint32_t gap = work->pilot_gap = round->first ? MIN(block_count / PILOT_BLOCKS, MOST_PILOT_GAP) | 1 : 1;
    if (round->first && !parallel_for((block_count + gap - 1) / gap, price_pilot_block, work, err))
        return false;
    for (uint32_t block = 0; block < block_count; block += gap)
        sample_costs(&round->mesh, lists->items + lists->starts[block], lists->starts[block + 1] - lists->starts[block],
                     round->mesh.vertex_count / gap / COST_SAMPLES + 1, costs);
    return true;
}

// Most vertices have no cost yet in the first round, so there all count.
static bool count_candidates(void *context, Step step)
{
    const Simplifier *work = context;
    const CollapseRound *round = &work->round;
    const BlockLists *lists = &round->partition.vertices;
    uint32_t count = 0;
    for (uint32_t i = lists->starts[step.index]; i < lists->starts[step.index + 1]; i++)
        count += round->first || round->mesh.points[lists->items[i]][3] <= round->most_cost;
    work->quotas[step.index] = count;
    return true;
}

static void share_out(uint32_t *quotas, size_t block_count, uint32_t collapses)
{
    uint64_t total = 0, seen = 0, given = 0, grains = (collapses + QUOTA_GRAIN - 1) / QUOTA_GRAIN;
    for (size_t block = 0; block < block_count; block++)
        total += quotas[block];
    for (size_t block = 0; total && block < block_count; block++) {
        seen += quotas[block];
        uint64_t due = MIN((grains * seen + total / 2) / total * QUOTA_GRAIN, collapses);
        quotas[block] = (uint32_t)(due - given);
        given = due;
    }
}

static bool run_block(void *context, Step step)
{
    const Simplifier *work = context;
    uint32_t quota = work->quotas[step.index];
    return (!quota && !work->round.first) || SIMD(collapse_block)(&work->round, step.index, quota, step.err);
}

static bool drop_collapsed_triangles(void *context, Step step)
{
    const Simplifier *work = context;
    TriangleRun *run = &work->round.mesh.runs[step.index];
    const uint32_t *from = work->round.mesh.indices + 3 * (size_t)run->first, *survivors = work->round.survivors;
    uint32_t *first = work->indices + 3 * (size_t)run->first, *to = first;
    for (const uint32_t *end = from + 3 * (size_t)run->count; from < end; from += 3) {
        uint32_t a = survivors[from[0]], b = survivors[from[1]], c = survivors[from[2]];
        to[0] = a;
        to[1] = b;
        to[2] = c;
        to += 3 * ((a != b) & (b != c) & (c != a));
    }
    run->count = (uint32_t)((to - first) / 3);
    return true;
}

static bool drop_collapsed(Simplifier *work, Error *err)
{
    LiveMesh *mesh = &work->round.mesh;
    if (!parallel_for(mesh->run_count, drop_collapsed_triangles, work, err))
        return false;
    mesh->indices = work->indices;
    mesh->triangle_count = 0;
    for (size_t run = 0; run < mesh->run_count; run++)
        mesh->triangle_count += mesh->runs[run].count;
    uint32_t *kept = mesh->vertices;
    for (const uint32_t *vertex = mesh->vertices, *end = vertex + mesh->vertex_count; vertex < end; vertex++) {
        uint32_t number = *kept = *vertex;
        kept += work->round.survivors[number] == number;
    }
    mesh->vertex_count = (uint32_t)(kept - mesh->vertices);
    return true;
}

// Sets the round's limit on cost, and returns how many collapses it is to make at most. A vertex over the limit is
// seldom removed, so a limit at the share that has to go leaves the quotas little to do, whatever the shape.
static uint32_t plan_round(Simplifier *work, const CostHistogram *costs, uint32_t target, int idle_rounds)
{
    CollapseRound *round = &work->round;
    double vertices = round->mesh.vertex_count, stuck = costs->total - costs->free;
    double collapses = (round->mesh.triangle_count - target + 1) / 2; // NOLINT(bugprone-integer-division)
    if (!round->first) {
        double spare = costs->free - (round->bound ? 0 : LEAST_FREE * stuck);
        if (spare <= IDLE_SHARE / 2 * costs->total)
            return 0;
        if (!round->bound)
            collapses = MIN(collapses, ceil(vertices * spare / costs->total));
    }
    double needed = collapses / vertices;
    double slack = needed < OPTIMISING_SHARE ? CLAMP(work->slack, LEAST_SLACK, MOST_SLACK) : LEAST_SLACK;
    double share = needed * slack * (needed < FINISHING_SHARE ? FINISHING_SLACK : 1);
    work->share = share = MIN(ldexp(share, 2 * idle_rounds), round->bound && !round->first ? 1 : MOST_SHARE);
    round->most_cost = MAX(cost_quantile(costs, share), LEAST_GROWTH * round->most_cost);
    round->least_cost = round->first ? FIRST_SWEEP * round->most_cost : cost_quantile(costs, share / 4);
    round->optimise_positions = !round->bound && needed < OPTIMISING_SHARE;
    return (uint32_t)collapses;
}

static bool run_rounds(Simplifier *work, uint32_t target, Error *err)
{
    CollapseRound *round = &work->round;
    LiveMesh *mesh = &round->mesh;
    for (int seed = 0, idle_rounds = 0; mesh->triangle_count > target && idle_rounds < MOST_IDLE_ROUNDS; seed++) {
        CostHistogram costs = {0};
        partition_free(&round->partition);
        if (!partition_make(mesh, seed, work->places, &round->partition, err) || !measure_costs(work, &costs, err))
            return false;
        uint32_t before = mesh->vertex_count, block_count = round->partition.block_count;
        uint32_t collapses = plan_round(work, &costs, target, idle_rounds);
        if (!collapses)
            break;
        if (!mem_reserve(&work->quotas, block_count, err) || !parallel_for(block_count, count_candidates, work, err))
            return false;
        share_out(work->quotas, block_count, collapses);
        if (!parallel_for(block_count, run_block, work, err) || !drop_collapsed(work, err))
            return false;
        round->first = false;
        work->slack = work->share * before / (before - mesh->vertex_count + 1);
        idle_rounds = before - mesh->vertex_count <= IDLE_SHARE * MIN(collapses, before) ? idle_rounds + 1 : 0;
    }
    return true;
}

// Returns the vertices that triangles or split vertices refer to, in order, and leaves their new numbers in `places`.
static uint32_t *number_vertices(const Simplifier *work, uint32_t *count, Error *err)
{
    const LiveMesh *mesh = &work->round.mesh;
    uint32_t *numbers = work->places, *sources = mem_alloc(mesh->vertex_count, sizeof *sources, err);
    if (!sources)
        return NULL;
    for (size_t i = 0; i < mesh->vertex_count; i++)
        numbers[mesh->vertices[i]] = false;
    for (const TriangleRun *run = mesh->runs; run < mesh->runs + mesh->run_count; run++)
        for (size_t corner = 0; corner < 3 * (size_t)run->count; corner++)
            numbers[mesh->indices[3 * (size_t)run->first + corner]] = true;
    for (size_t split = 0; split < work->round.input->split_count; split++)
        numbers[mesh_point_count(work->round.input) + split] = numbers[work->round.input->split_from[split]] = true;
    *count = 0;
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        uint32_t vertex = sources[*count] = mesh->vertices[i], used = numbers[vertex];
        numbers[vertex] = *count;
        *count += used;
    }
    return sources;
}

static bool write_triangles(const Simplifier *work, Mesh *out, Error *err)
{
    const Mesh *input = work->round.input;
    const LiveMesh *mesh = &work->round.mesh;
    if (input->part_count && !(out->parts = mem_alloc(input->part_count, sizeof *out->parts, err)))
        return false;
    uint32_t written = 0, last_part = UINT32_MAX;
    for (const TriangleRun *run = mesh->runs; run < mesh->runs + mesh->run_count; run++) {
        for (size_t corner = 0; corner < 3 * (size_t)run->count; corner++)
            out->indices[3 * (size_t)written + corner] = work->places[mesh->indices[3 * (size_t)run->first + corner]];
        if (out->parts && run->count) {
            if (run->part != last_part) {
                out->parts[out->part_count] = input->parts[last_part = run->part];
                out->parts[out->part_count++].first_triangle = written;
            }
            MeshPart *part = &out->parts[out->part_count - 1];
            part->triangle_count = written + run->count - part->first_triangle;
        }
        written += run->count;
    }
    return true;
}

// One vertex's normal would show the detail that has gone as blotches, so it is the mean of those that it stands for.
static F32x4 normal_of(const CollapseRound *round, uint32_t vertex)
{
    F32x4 own = xyz_load(round->input->normals, vertex), sum = round->quadrics[vertex].normal;
    if (sum[3] == 0 || !(xyz_dot(sum, own) > 0))
        return own;
    return sum / sqrtf(xyz_dot(sum, sum));
}

static bool write_mesh(const Simplifier *work, Mesh *out, uint32_t **sources, Error *err)
{
    const CollapseRound *round = &work->round;
    const Mesh *input = round->input;
    uint32_t count;
    if (!(*sources = number_vertices(work, &count, err)) || !mesh_alloc(count, round->mesh.triangle_count, out, err) ||
        !mesh_add_attributes_like(out, input, err) || !write_triangles(work, out, err))
        return false;
    out->origin = input->origin;
    out->split_count = input->split_count;
    if (out->split_count && !(out->split_from = mem_alloc(out->split_count, sizeof *out->split_from, err)))
        return false;
    for (size_t split = 0; split < out->split_count; split++)
        out->split_from[split] = work->places[input->split_from[split]];
    for (size_t vertex = 0; vertex < count; vertex++) {
        uint32_t source = (*sources)[vertex];
        xyz_store(out->positions, vertex, round->mesh.points[source] / round->scale);
        if (input->normals)
            xyz_store(out->normals, vertex, normal_of(round, source));
        mesh_copy_attributes(out, vertex, input, source);
    }
    if (!input->normals) {
        mem_free(out->normals);
        out->normals = NULL;
    }
    return true;
}

static bool simplify(const Mesh *mesh, SimplifyLimits limits, Mesh *out, uint32_t **sources, Error *err)
{
    Simplifier work = {.cut = limits.cut};
    bool ok = start(&work, mesh, limits.max_error, err) && run_rounds(&work, limits.max_triangles, err);
    // These go first, to make room for the result.
    mem_free(work.round.survivors);
    mem_free(work.quotas);
    mem_free(work.groups);
    partition_free(&work.round.partition);
    error_bound_free(&work.bound);
    ok = ok && write_mesh(&work, out, sources, err);
    mem_free(work.round.quadrics);
    mem_free(work.round.mesh.points);
    mem_free(work.round.mesh.vertices);
    mem_free(work.round.mesh.runs);
    mem_free(work.places);
    mem_free(work.indices);
    return ok;
}

static bool keep_whole(const Mesh *mesh, Mesh *out, uint32_t **sources, Error *err)
{
    *out = mesh_share(mesh);
    if (!sources)
        return true;
    *sources = mem_alloc(mesh->vertex_count, sizeof **sources, err);
    for (uint32_t vertex = 0; *sources && vertex < mesh->vertex_count; vertex++)
        (*sources)[vertex] = vertex;
    return *sources;
}

bool mesh_simplify(const Mesh *mesh, SimplifyLimits limits, Mesh *out, uint32_t **sources, Notes *notes, Error *err)
{
    *out = (Mesh){0};
    uint32_t *kept = NULL, target = limits.max_triangles;
    bool needed = mesh->triangle_count > target && (target || limits.max_error > 0);
    bool ok = needed ? simplify(mesh, limits, out, &kept, err) : keep_whole(mesh, out, sources ? &kept : NULL, err);
    if (!ok)
        mesh_free(out);
    if (sources)
        *sources = ok ? mem_retain(kept) : NULL;
    mem_free(kept);
    if (ok && notes && target && out->triangle_count > target)
        notes_add(notes, "the mesh has %u triangles, more than max_triangles: %s", out->triangle_count,
                  limits.max_error > 0 ? "fewer would pass max_error, or change its borders, holes or pieces"
                                       : "its borders, holes and separate pieces need that many to keep their shape");
    return ok;
}
