// Smooths a net in three stages, and leaves each node within its cell.
//
// 1. Relaxation pulls the net taut, which removes the voxels' steps but shrinks all that is convex. Momentum makes a
//    few passes reach across the wide terraces of thick slices. Further passes ignore the cells, to ease the
//    kinks where those held the net back.
// 2. How far each node sank along its normal is averaged over its surroundings, and given back. The steps cancel in
//    that mean and the shrinkage does not, so even a vessel one voxel wide keeps its girth. Compare Vollmer, Mencl and
//    Müller, "Improved Laplacian Smoothing of Noisy Surface Meshes", 1999.
// 3. A body whose volume is still off is inflated or deflated evenly.
#include "geometry/mesher/net.h"

#define CELL_MARGIN 0.01f // Keeps neighbouring nodes apart.
#define VOLUME_TOLERANCE 0.01
#define EASE_RATE (1.0f / 6)
enum { RELAX_PASSES = 5, EASE_PASSES = 4, SPREAD_PASSES = 12, MOST_INFLATIONS = 8 };
enum { LEAST_INFLATED_VOXELS = 100, BULKY_VOXELS_PER_QUAD = 3 };

typedef struct NetSmoother {
    Net *net;
    F32x4 *spare;           // The positions before the last pass; in stage 2, the normals.
    F32x4 *taut;            // The positions after the last pass that kept them in their cells.
    float *sunk, *was_sunk; // By node, in cells.
    float *swell;           // By label, in cells.
    float rate, momentum;
} NetSmoother;

ALWAYS_INLINE F32x4 cell_of(F32x4 position)
{
    return __builtin_convertvector(__builtin_convertvector(position, I32x4), F32x4);
}

ALWAYS_INLINE F32x4 keep_in_cell(F32x4 moved, F32x4 position)
{
    F32x4 low = cell_of(position) + CELL_MARGIN, high = low + (1 - 2 * CELL_MARGIN);
    I32x4 is_low = low > moved, is_high = moved > high;
    return (F32x4)(((I32x4)moved & ~(is_low | is_high)) | ((I32x4)low & is_low) | ((I32x4)high & is_high));
}

// The graph Laplacian of `values`. A node on a junction heeds only its curve, which keeps that smooth and sharp.
#define LAPLACIAN(values, links, junctions, node)                                                                      \
    ({                                                                                                                 \
        const uint32_t *link_ = (links)[node];                                                                         \
        __typeof__((values)[0] + 0) sum_ = (values)[link_[0]] + (values)[link_[1]] +                                   \
                                           ((values)[link_[2]] + (values)[link_[3]]) +                                 \
                                           ((values)[link_[4]] + (values)[link_[5]] - 6 * (values)[node]);             \
        if ((junctions)[node]) {                                                                                       \
            sum_ *= 0;                                                                                                 \
            EACH_BIT (face_, (junctions)[node])                                                                        \
                sum_ += (values)[link_[face_]] - (values)[node];                                                       \
        }                                                                                                              \
        sum_;                                                                                                          \
    })

static bool relax_slab(void *context, Step step)
{
    const NetSmoother smoother = *(const NetSmoother *)context;
    const Net net = *smoother.net;
    const F32x4 *before = smoother.momentum > 0 ? smoother.spare : net.positions;
    EACH_SLAB_NODE (node, &net, step.index) {
        F32x4 at = net.positions[node], pull = LAPLACIAN(net.positions, net.links, net.junctions, node);
        smoother.spare[node] = keep_in_cell(at + smoother.rate * pull + smoother.momentum * (at - before[node]), at);
    }
    return true;
}

static bool ease_slab(void *context, Step step)
{
    const NetSmoother smoother = *(const NetSmoother *)context;
    const Net net = *smoother.net;
    EACH_SLAB_NODE (node, &net, step.index)
        smoother.spare[node] =
            net.positions[node] + EASE_RATE * LAPLACIAN(net.positions, net.links, net.junctions, node);
    return true;
}

static bool measure_sinking(void *context, Step step)
{
    const NetSmoother smoother = *(const NetSmoother *)context;
    const Net net = *smoother.net;
    EACH_SLAB_NODE (node, &net, step.index) {
        F32x4 normal = smoother.spare[node] = net_normalize(net_normal(&net, node, &net.sheets[net.first_sheet[node]]));
        smoother.sunk[node] = net_dot(cell_of(smoother.taut[node]) + 0.5f - net.positions[node], normal);
    }
    return true;
}

static bool spread_slab(void *context, Step step)
{
    const NetSmoother smoother = *(const NetSmoother *)context;
    const Net net = *smoother.net;
    const float *sunk = smoother.sunk, *before = smoother.momentum > 0 ? smoother.was_sunk : sunk;
    EACH_SLAB_NODE (node, &net, step.index) {
        float pull = LAPLACIAN(sunk, net.links, net.junctions, node);
        smoother.was_sunk[node] = sunk[node] + smoother.rate * pull + smoother.momentum * (sunk[node] - before[node]);
    }
    return true;
}

static bool raise_slab(void *context, Step step)
{
    const NetSmoother smoother = *(const NetSmoother *)context;
    F32x4 *positions = smoother.net->positions;
    EACH_SLAB_NODE (node, smoother.net, step.index)
        positions[node] =
            keep_in_cell(positions[node] + smoother.sunk[node] * smoother.spare[node], smoother.taut[node]);
    return true;
}

// A tiny body has too few nodes to meet a volume. In a bulky one, the hundredths of a cell that stage 2 errs by are
// within the tolerance.
ALWAYS_INLINE bool may_inflate(const NetBody *body)
{
    return body->voxels >= LEAST_INFLATED_VOXELS && body->voxels < BULKY_VOXELS_PER_QUAD * (double)body->quads;
}

// The quads are taken as bilinear patches, which lie half-way between their two triangulations.
static bool measure_volumes(void *context, Step step)
{
    const Net net = *((const NetSmoother *)context)->net;
    NetTally *tallies = net.tallies + step.index * net.label_count;
    for (size_t label = 0; label < net.label_count; label++)
        tallies[label].volume = 0;
    EACH_SLAB_NODE (node, &net, step.index) {
        EACH_SHEET (sheet, &net, node) {
            if (!may_inflate(&net.bodies[sheet->label]))
                continue;
            EACH_BIT (edge, sheet->edges & NET_OWNED_EDGES) {
                uint32_t quad[4];
                net_quad(&net, node, (int)edge, quad);
                F32x4 a = net.positions[node], b = net.positions[quad[1]], c = net.positions[quad[2]];
                F32x4 d = net.positions[quad[3]];
                double sign = 2 * net_faces_forward(sheet, (int)edge) - 1;
                tallies[sheet->label].volume += sign * (1.0 / 24) * net_dot(a + b + c + d, net_cross(c - a, d - b));
            }
        }
    }
    return true;
}

static bool inflate_slab(void *context, Step step)
{
    const NetSmoother *smoother = context;
    const Net *net = smoother->net;
    EACH_SLAB_NODE (node, net, step.index) {
        F32x4 moved = net->positions[node];
        EACH_SHEET (sheet, net, node) {
            if (smoother->swell[sheet->label] != 0)
                moved += smoother->swell[sheet->label] * net_normalize(net_normal(net, node, sheet));
        }
        smoother->spare[node] = keep_in_cell(moved, net->positions[node]);
    }
    return true;
}

// Returns whether any body needs it. A smooth body has less area than its quads had, so this falls a little short.
static bool choose_swells(const NetSmoother *smoother)
{
    const Net *net = smoother->net;
    bool any = false;
    for (size_t label = 0; label < net->label_count; label++) {
        const NetBody *body = &net->bodies[label];
        double missing = body->voxels;
        for (size_t z = 0; z < net->slab_count; z++)
            missing -= net->tallies[z * net->label_count + label].volume;
        bool is_off = may_inflate(body) && fabs(missing) > VOLUME_TOLERANCE * body->voxels;
        smoother->swell[label] = is_off ? (float)(1.2 * missing / (double)body->quads) : 0;
        any |= is_off;
    }
    return any;
}

static bool each_slab(NetSmoother *smoother, StepFunction *function, Error *err)
{
    return parallel_for(smoother->net->slab_count, function, smoother, err);
}

// Each of these passes reads one array and writes another, so the order of the slabs does not matter.
static bool move_nodes(NetSmoother *smoother, StepFunction *function, Error *err)
{
    bool ok = each_slab(smoother, function, err);
    F32x4 *moved = smoother->spare;
    smoother->spare = smoother->net->positions;
    smoother->net->positions = moved;
    return ok;
}

static void set_pace(NetSmoother *smoother, bool has_momentum)
{
    smoother->rate = has_momentum ? 0.2f : 0.125f;
    smoother->momentum = has_momentum ? 0.7f : 0;
}

static bool relax(NetSmoother *smoother, Error *err)
{
    bool ok = true;
    for (int pass = 0; ok && pass < RELAX_PASSES; pass++) {
        set_pace(smoother, pass > 0);
        ok = move_nodes(smoother, relax_slab, err);
    }
    for (int pass = 0; ok && pass < EASE_PASSES; pass++) {
        ok = move_nodes(smoother, ease_slab, err);
        if (pass == 0) {
            F32x4 *unused = smoother->taut;
            smoother->taut = smoother->spare;
            smoother->spare = unused;
        }
    }
    return ok;
}

static bool run_stages(NetSmoother *smoother, Error *err)
{
    bool ok = relax(smoother, err) && each_slab(smoother, measure_sinking, err);
    for (int pass = 0; ok && pass < SPREAD_PASSES; pass++) {
        set_pace(smoother, pass > 0 && pass < SPREAD_PASSES - 2); // The last two damp the ripples of momentum.
        ok = each_slab(smoother, spread_slab, err);
        float *spread = smoother->was_sunk;
        smoother->was_sunk = smoother->sunk;
        smoother->sunk = spread;
    }
    ok = ok && each_slab(smoother, raise_slab, err);

    for (int round = 0; ok && round < MOST_INFLATIONS; round++) {
        ok = each_slab(smoother, measure_volumes, err);
        if (!ok || !choose_swells(smoother))
            break;
        ok = move_nodes(smoother, inflate_slab, err);
    }
    return ok;
}

bool net_smooth(Net *net, Error *err)
{
    NetSmoother smoother = {net,
                            mem_alloc(net->node_count, sizeof(F32x4), err),
                            mem_alloc(net->node_count, sizeof(F32x4), err),
                            mem_alloc(net->node_count, sizeof(float), err),
                            mem_alloc(net->node_count, sizeof(float), err),
                            .swell = mem_alloc(net->label_count, sizeof(float), err)};
    bool ok = smoother.spare && smoother.taut && smoother.sunk && smoother.was_sunk && smoother.swell &&
              run_stages(&smoother, err);
    mem_free(smoother.spare);
    mem_free(smoother.taut);
    mem_free(smoother.sunk);
    mem_free(smoother.was_sunk);
    mem_free(smoother.swell);
    return ok;
}
