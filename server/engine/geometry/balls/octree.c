#include "geometry/balls/octree.h"

#include "base/compute.h"

// A sample within this share of a ball's radius from its centre gives a solid of about the ball's size.
#define CORE 0.8

// Choosing the levels

static int32_t smallest_leaf(const LatticeBall *ball)
{
    return LEAF_QUANTA * quantum_near(ball->cell, 2 * REFINE_MARGIN);
}

// Whether cubes of this size have a corner in the ball's core, and `detail` of them fit in its radius.
static bool resolves(const LatticeBall *ball, int32_t size, double detail)
{
    double scale = (double)CELL_UNITS / size, radius = ball->size * scale, square = 0;
    for (int axis = 0; axis < 3; axis++) {
        double place = ball->fraction[axis] * scale, offset = place - (int32_t)(place + 0.5);
        square += offset * offset;
    }
    return radius >= detail && square < CORE * CORE * radius * radius;
}

bool octree_is_needless(const LatticeBall *ball)
{
    // A lone solid sample gives a solid of half a cell, however small the ball.
    return ball->size > 1 || resolves(ball, CELL_UNITS, 0.5);
}

bool octree_can_resolve(const LatticeBall *ball)
{
    return smallest_leaf(ball) < CELL_UNITS && resolves(ball, smallest_leaf(ball), BALLS_LEAST_DETAIL);
}

static int32_t leaf_size_for(const LatticeBall *ball, double detail)
{
    int32_t size = CELL_UNITS / 2, smallest = smallest_leaf(ball);
    while (size > smallest && !resolves(ball, size, detail))
        size /= 2;
    return size;
}

// Building the tree

// The cubes that one ball has split. For each size, by its logarithm: a range of them, counted from the root's corner.
typedef struct SplitRanges {
    const BallBlock *block;
    const LatticeBall *ball;
    float radius; // In cells.
    int finest;
    int32_t first[ROOT_BITS][3], last[ROOT_BITS][3];
} SplitRanges;

// The finest cover the ball. Each coarser range holds the neighbours of the one before, which keeps the tree
// restricted.
static void find_ranges(const BallBlock *block, const LatticeBall *ball, double detail, SplitRanges *out)
{
    out->block = block;
    out->ball = ball;
    // Near a larger ball it swells toward its reach, which is covered too where there are triangles to spare.
    out->radius = MIN(ball->size * (float)MAX(detail, 1), MIN(ball->reach, 1));
    out->finest = __builtin_ctz((unsigned)leaf_size_for(ball, detail)) + 1;
    for (int axis = 0; axis < 3; axis++) {
        int32_t cell = (ball->cell[axis] - block->corner[axis] + 1) * CELL_UNITS;
        int32_t first = (cell + (int32_t)floorf((ball->fraction[axis] - out->radius) * CELL_UNITS)) >> out->finest;
        int32_t last = (cell + (int32_t)((ball->fraction[axis] + out->radius) * CELL_UNITS)) >> out->finest;
        for (int bits = out->finest; bits < ROOT_BITS; bits++) {
            out->first[bits][axis] = first;
            out->last[bits][axis] = last;
            int margin = bits <= CELL_BITS; // Cubes larger than cells are only a way to reach those.
            first = (first - margin) >> 1;
            last = (last + margin) >> 1;
        }
    }
}

static uint32_t add_branch(Octree *tree, Error *err)
{
    if (!mem_reserve(&tree->branches, tree->count + 1, err))
        return 0;
    tree->branches[tree->count] = (OctreeBranch){0};
    return tree->count++;
}

// Splits those of a branch's descendants that are in the ranges. Its children's size is 2^bits, and `at` is its place.
static bool split_children(Octree *tree, const SplitRanges *ranges, uint32_t branch, const int32_t at[3], int bits,
                           Error *err)
{
    static const unsigned low_children[3] = {0x55, 0x33, 0x0F};
    unsigned children = 0xFF;
    for (int axis = 0; axis < 3; axis++) {
        int32_t low = 2 * at[axis], first = ranges->first[bits][axis], last = ranges->last[bits][axis];
        children &= (first <= low && low <= last ? low_children[axis] : 0) |
                    (first <= low + 1 && low + 1 <= last ? ~low_children[axis] : 0);
    }
    const LatticeBall *ball = ranges->ball;
    EACH_BIT (child, children) {
        int32_t place[3];
        OctreeCube cube = {.size = 1 << bits};
        for (int axis = 0; axis < 3; axis++) {
            place[axis] = 2 * at[axis] + (int32_t)(child >> axis & 1);
            cube.low[axis] = (place[axis] << bits) - CELL_UNITS;
        }
        if (bits == ranges->finest &&
            squared_distance(ball, ranges->block, cube) >= (double)ranges->radius * ranges->radius)
            continue;
        uint32_t number = tree->branches[branch].children[child];
        number = number ? number : add_branch(tree, err);
        if (!number)
            return false;
        tree->branches[branch].children[child] = number;
        if (bits == CELL_BITS)
            tree->split_cells[place[2]][place[1]] |= 1U << place[0];
        if (bits > ranges->finest && !split_children(tree, ranges, number, place, bits - 1, err))
            return false;
    }
    return true;
}

bool octree_build(Octree *tree, const BallBlocks *blocks, const BallBlock *block, Refinement refinement, Error *err)
{
    assert(!tree->branches);
    tree->count = ROOT_BRANCH + 1;
    tree->branches = mem_alloc_zeroed(tree->count, sizeof *tree->branches, err);
    bool built = tree->branches != NULL;
    for (size_t i = 0; built && i < refinement.count; i++) {
        SplitRanges ranges;
        const LatticeBall *ball = &blocks->placed[(uint32_t)refinement.balls[i]];
        find_ranges(block, ball, refinement.detail, &ranges);
        built = task_continue(err) && split_children(tree, &ranges, ROOT_BRANCH, (int32_t[3]){0}, ROOT_BITS - 1, err);
    }
    return built;
}
