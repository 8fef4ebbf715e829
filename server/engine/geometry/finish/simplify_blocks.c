// A k-d tree over a sample of the vertices gives the blocks, and two counting sorts fill them.
#include "geometry/finish/simplify_blocks.h"

#include "base/compute.h"
#include "base/hash.h"
#include "base/memory.h"

enum {
    BLOCK_VERTICES = 6144, // Blocks average between half of this and all of it.
    SAMPLES_PER_BLOCK = 32,
    MOST_DEPTH = 32 - PLACE_BITS - 1,
    STEP_VERTICES = 16384,
    MOST_STEPS = 256,
};

#define CUT_JITTER 0.08 // How far from the median a cut may lie, as a share of the samples.
#define NO_PLACE UINT32_MAX

// Node n's children are 2n and 2n + 1, and the root is 1.
typedef struct KdNode {
    int axis;
    float split; // The second child has what lies above.
} KdNode;

typedef struct Partitioner {
    const LiveMesh *mesh;
    Partition *out;
    KdNode *nodes;
    int depth;
    size_t step_vertices;
    uint32_t *cursors; // For each step of a counting sort and each block: a count, and then where the next item goes.
} Partitioner;

static int widest_axis(const F32x4 *samples, size_t count)
{
    F32x4 mean = {0}, spread = {0};
    for (size_t i = 0; i < count; i++)
        mean += samples[i] / (float)count;
    for (size_t i = 0; i < count; i++)
        spread += (samples[i] - mean) * (samples[i] - mean);
    int axis = spread[1] > spread[0];
    return spread[2] > spread[axis] ? 2 : axis;
}

// Moves the samples that are not above the split to the front, and counts them.
static size_t split_samples(F32x4 *samples, size_t count, KdNode node)
{
    size_t low = 0;
    for (size_t i = 0; i < count; i++) {
        F32x4 sample = samples[i];
        samples[i] = samples[low];
        samples[low] = sample;
        low += !(sample[node.axis] > node.split);
    }
    return low;
}

// Quickselect. Where samples tie at `rank`, as on a flat cap, they all go to whichever side leaves the better balance.
static float split_at_rank(F32x4 *samples, size_t count, int axis, size_t rank)
{
    for (;;) {
        float pivot = samples[count / 2][axis], just_under = nextafterf(pivot, -INFINITY);
        size_t through = split_samples(samples, count, (KdNode){axis, pivot});
        size_t under = split_samples(samples, through, (KdNode){axis, just_under});
        if (under == count || (rank >= under && rank < through))
            return rank - under < through - rank ? just_under : pivot;
        if (rank < under) {
            count = under;
        } else {
            samples += through;
            count -= through;
            rank -= through;
        }
    }
}

static void grow_tree(const Partitioner *work, size_t node, F32x4 *samples, size_t count, Random *random)
{
    if (node >= work->out->block_count)
        return;
    KdNode *cut = &work->nodes[node];
    cut->axis = widest_axis(samples, count);
    size_t rank = (size_t)((double)count * random_between(random, 0.5 - CUT_JITTER, 0.5 + CUT_JITTER));
    cut->split = count ? split_at_rank(samples, count, cut->axis, rank) : 0;
    size_t low = split_samples(samples, count, *cut);
    grow_tree(work, 2 * node, samples, low, random);
    grow_tree(work, 2 * node + 1, samples + low, count - low, random);
}

static bool make_tree(Partitioner *work, uint64_t seed, Error *err)
{
    const LiveMesh *mesh = work->mesh;
    size_t count = (size_t)work->out->block_count * SAMPLES_PER_BLOCK;
    F32x4 *samples = mem_alloc(count, sizeof *samples, err);
    if (!samples)
        return false;
    Random random = {.seed = seed};
    for (size_t i = 0; i < count; i++) {
        size_t at = (size_t)(random_between(&random, (double)i, (double)i + 1) * mesh->vertex_count / (double)count);
        samples[i] = mesh->points[mesh->vertices[MIN(at, mesh->vertex_count - 1)]];
    }
    grow_tree(work, 1, samples, count, &random);
    mem_free(samples);
    return true;
}

static uint32_t *cursors_of(const Partitioner *work, size_t step)
{
    return work->cursors + step * work->out->block_count;
}

// Leaves each vertex's block in its place, for now.
static bool count_vertices(void *context, Step step)
{
    const Partitioner *work = context;
    const LiveMesh *mesh = work->mesh;
    uint32_t *counts = cursors_of(work, step.index), block_count = work->out->block_count;
    size_t first = step.index * work->step_vertices, end = MIN(first + work->step_vertices, mesh->vertex_count);
    // Several descents at once hide each one's latency.
    for (size_t at = first; at < end; at += LANES) {
        const float *points[LANES];
        uint32_t nodes[LANES];
        EACH_LANE (lane) {
            points[lane] = (const float *)&mesh->points[mesh->vertices[MIN(at + lane, end - 1)]];
            nodes[lane] = 1;
        }
        for (int level = 0; level < work->depth; level++) {
            EACH_LANE (lane) {
                KdNode node = work->nodes[nodes[lane]];
                nodes[lane] = 2 * nodes[lane] + (points[lane][node.axis] > node.split);
            }
        }
        for (size_t lane = 0; lane < MIN(end - at, LANES); lane++) {
            work->out->places[mesh->vertices[at + lane]] = nodes[lane] - block_count;
            counts[nodes[lane] - block_count]++;
        }
    }
    return true;
}

static bool list_vertices(void *context, Step step)
{
    const Partitioner *work = context;
    const uint32_t *vertices = work->mesh->vertices, *starts = work->out->vertices.starts;
    uint32_t *cursors = cursors_of(work, step.index), *places = work->out->places, *items = work->out->vertices.items;
    size_t first = step.index * work->step_vertices, end = MIN(first + work->step_vertices, work->mesh->vertex_count);
    for (size_t i = first; i < end; i++) {
        uint32_t vertex = vertices[i], block = places[vertex], at = cursors[block]++;
        bool fits = starts[block + 1] - starts[block] <= BLOCK_MOST_VERTICES;
        items[at] = vertex;
        places[vertex] = fits ? block << PLACE_BITS | (at - starts[block]) : NO_PLACE;
    }
    return true;
}

// Only counts, if `items` is NULL.
ALWAYS_INLINE void sort_triangles(const Partitioner *work, size_t run_index, uint32_t *items)
{
    TriangleRun run = work->mesh->runs[run_index];
    const uint32_t *places = work->out->places, *corners = work->mesh->indices + 3 * (size_t)run.first;
    uint32_t *cursors = cursors_of(work, run_index);
    for (uint32_t triangle = run.first; triangle < run.first + run.count; triangle++, corners += 3) {
        uint32_t a = places[corners[0]] >> PLACE_BITS, b = places[corners[1]] >> PLACE_BITS;
        uint32_t c = places[corners[2]] >> PLACE_BITS, blocks[3] = {a, b, c};
        bool distinct[3] = {true, b != a, c != a && c != b};
        for (int i = 0; i < 3; i++) {
            if (!distinct[i] || blocks[i] == NO_PLACE >> PLACE_BITS)
                continue;
            uint32_t at = cursors[blocks[i]]++;
            if (items)
                items[at] = triangle;
        }
    }
}

static bool count_triangles(void *context, Step step)
{
    sort_triangles(context, step.index, NULL);
    return true;
}

static bool list_triangles(void *context, Step step)
{
    const Partitioner *work = context;
    sort_triangles(work, step.index, work->out->triangles.items);
    return true;
}

static bool counting_sort(Partitioner *work, size_t steps, StepFunction *count, StepFunction *list, BlockLists *out,
                          Error *err)
{
    uint32_t block_count = work->out->block_count, total = 0;
    bool ok = (work->cursors = mem_alloc_zeroed(steps * block_count, sizeof(uint32_t), err)) &&
              (out->starts = mem_alloc(block_count + 1, sizeof(uint32_t), err)) &&
              parallel_for(steps, count, work, err);
    for (size_t block = 0; ok && block < block_count; block++) {
        out->starts[block] = total;
        for (size_t step = 0; step < steps; step++) {
            uint32_t *cursor = &cursors_of(work, step)[block], size = *cursor;
            *cursor = total;
            total += size;
        }
        out->starts[block + 1] = total;
    }
    ok = ok && (out->items = mem_alloc(total, sizeof(uint32_t), err)) && parallel_for(steps, list, work, err);
    mem_free(work->cursors);
    return ok;
}

bool partition_make(const LiveMesh *mesh, uint64_t seed, uint32_t *places, Partition *out, Error *err)
{
    assert(mesh->vertex_count > 0);
    Partitioner work = {mesh, out, .step_vertices = MAX(STEP_VERTICES, mesh->vertex_count / MOST_STEPS)};
    while (work.depth < MOST_DEPTH && mesh->vertex_count >> work.depth > BLOCK_VERTICES)
        work.depth++;
    *out = (Partition){.block_count = 1u << work.depth, .places = places};
    size_t vertex_steps = (mesh->vertex_count + work.step_vertices - 1) / work.step_vertices;
    bool ok = (work.nodes = mem_alloc(out->block_count, sizeof *work.nodes, err)) && make_tree(&work, seed, err) &&
              counting_sort(&work, vertex_steps, count_vertices, list_vertices, &out->vertices, err) &&
              counting_sort(&work, mesh->run_count, count_triangles, list_triangles, &out->triangles, err);
    mem_free(work.nodes);
    return ok;
}

void partition_free(Partition *partition)
{
    mem_free(partition->vertices.items);
    mem_free(partition->vertices.starts);
    mem_free(partition->triangles.items);
    mem_free(partition->triangles.starts);
    *partition = (Partition){0};
}
