// A triangle's two poses give its rotation, but not which way round it went, nor whether it went past a half turn. Its
// neighbours settle that, as in Baxter, Barla and Anjyo, "Rigid Shape Interpolation Using Normal Equations" (2008): the
// signs of the quaternions are matched along a spanning tree that starts at the stillest triangle and takes the most
// similar neighbours first.
#include "geometry/morph/turns.h"

#include <float.h>
#include <stdlib.h>

#include "base/index_map.h"
#include "geometry/morph/disjoint_sets.h"
#include "geometry/morph/steps.h"
#include "geometry/sort.h"

#define NONE UINT32_MAX

// Height over length. A thinner triangle's rotation is mostly rounding, so it takes a neighbour's.
#define SLIVER 0.01

// Shares of the model's diagonal.
#define STILL 1e-6     // A node that moves less is pinned.
#define LINK_SLIP 0.03 // Two pieces move together if a line between them turns with both, but for this much.

#define FULL_TURN_W (-0.9) // Such a triangle ends where it began, and yet is not still.
#define SLIP_COST 10       // In choosing links, against their length.

enum { RUN_TRIANGLES = 2048, COST_LEVELS = 16, LINK_WINDOW = 3, LINK_CURVES = 4, MORTON_BITS = 10 };

typedef struct TurnFinder {
    Turns *turns;
    Box bounds;
    double diagonal;
    bool *is_sliver;
    uint32_t *seeds;   // For each piece, its stillest triangle, or NONE for a lone node.
    double *stillness; // Of that.
} TurnFinder;

static bool weld_nodes(const Mesh *topology, const float *from, const float *to, Turns *out, Error *err)
{
    IndexMap nodes = {0};
    bool ok = mem_reserve(&out->vertex_nodes, topology->vertex_count, err) &&
              index_map_reserve(&nodes, topology->vertex_count, sizeof(TurnNode), err);
    for (size_t vertex = 0; ok && vertex < topology->vertex_count; vertex++) {
        TurnNode node;
        for (int axis = 0; axis < 3; axis++) { // Adding zero turns -0 into 0.
            node.ends[0][axis] = from[3 * vertex + axis] + 0.0f;
            node.ends[1][axis] = to[3 * vertex + axis] + 0.0f;
        }
        ok = index_map_add(&nodes, &node, sizeof node, &out->vertex_nodes[vertex], err) && poll_task(vertex, err);
    }
    out->node_count = (uint32_t)nodes.count;
    out->nodes = mem_retain(nodes.keys);
    index_map_free(&nodes);
    return ok;
}

static bool list_corners(const Mesh *topology, Turns *out, Error *err)
{
    size_t count = 3 * (size_t)out->triangle_count;
    uint32_t *starts = out->node_starts = mem_alloc_zeroed((size_t)out->node_count + 2, sizeof *starts, err);
    if (!starts || !mem_reserve(&out->corner_nodes, count, err) || !mem_reserve(&out->node_corners, count, err))
        return false;
    for (size_t corner = 0; corner < count; corner++) {
        out->corner_nodes[corner] = out->vertex_nodes[topology->indices[corner]];
        starts[out->corner_nodes[corner] + 1]++;
    }
    sort_counts_to_starts(starts + 1, out->node_count);
    for (uint32_t corner = 0; corner < count; corner++)
        out->node_corners[starts[out->corner_nodes[corner] + 1]++] = corner;
    return task_continue(err);
}

// A triangle in axes of its own: the first edge is (length, 0), and the second is (along, height).
typedef struct FlatTriangle {
    Vec3 axes[3];
    double length, along, height;
} FlatTriangle;

static FlatTriangle flatten(const Turns *turns, int pose, const uint32_t *nodes)
{
    Vec3 first = turns_edge(turns, pose, nodes[0], nodes[1]), second = turns_edge(turns, pose, nodes[0], nodes[2]);
    Vec3 x = vec3_normalize(first), z = vec3_normalize(vec3_cross(first, second)), y = vec3_cross(z, x);
    return (FlatTriangle){{x, y, z}, vec3_dot(first, x), vec3_dot(second, x), vec3_dot(second, y)};
}

static bool is_thin(const FlatTriangle *flat)
{
    double span = MAX(MAX(flat->length, flat->along) - MIN(flat->along, 0), flat->height);
    return !(flat->length * flat->height > SLIVER * span * span);
}

// The rotation in the polar decomposition of the map from one to the other.
static Quaternion polar_rotation(const FlatTriangle *a, const FlatTriangle *b)
{
    // In the plane the map is upper triangular. These are its trace and its skew, times a's doubled area.
    double cosine = b->length * a->height + b->height * a->length, sine = b->length * a->along - b->along * a->length;
    double scale = 1 / sqrt(cosine * cosine + sine * sine);
    Vec3 x = vec3_scale(vec3_add_scaled(vec3_scale(b->axes[0], cosine), b->axes[1], sine), scale);
    Vec3 y = vec3_cross(b->axes[2], x), images[3];
    for (int axis = 0; axis < 3; axis++)
        images[axis] = vec3_add_scaled(vec3_add_scaled(vec3_scale(x, a->axes[0].at[axis]), y, a->axes[1].at[axis]),
                                       b->axes[2], a->axes[2].at[axis]);
    return quaternion_from_axes(images[0], images[1], images[2]);
}

static bool rotate_run(void *context, Step step)
{
    const TurnFinder *finder = context;
    const Turns *turns = finder->turns;
    size_t first = step.index * RUN_TRIANGLES, end = MIN(first + RUN_TRIANGLES, turns->triangle_count);
    for (size_t triangle = first; triangle < end; triangle++) {
        const uint32_t *nodes = &turns->corner_nodes[3 * triangle];
        FlatTriangle a = flatten(turns, 0, nodes), b = flatten(turns, 1, nodes);
        finder->is_sliver[triangle] = is_thin(&a) || is_thin(&b);
        turns->rotations[triangle] = a.height > 0 && b.height > 0 ? polar_rotation(&a, &b) : QUATERNION_IDENTITY;
        turns->areas[triangle] = (a.length * a.height + b.length * b.height) / 4;
    }
    return true;
}

static double distance_moved(const Turns *turns, uint32_t node)
{
    return vec3_length(vec3_sub(vec3_load(turns->nodes[node].ends[1]), vec3_load(turns->nodes[node].ends[0])));
}

static bool find_pieces(TurnFinder *finder, Error *err)
{
    Turns *turns = finder->turns;
    uint32_t *sets = turns->node_pieces = mem_alloc(turns->node_count, sizeof *sets, err);
    if (!sets)
        return false;
    for (uint32_t node = 0; node < turns->node_count; node++)
        sets[node] = node;
    for (size_t corner = 0; corner < 3 * (size_t)turns->triangle_count; corner += 3) {
        sets_join(sets, turns->corner_nodes[corner], turns->corner_nodes[corner + 1]);
        sets_join(sets, turns->corner_nodes[corner], turns->corner_nodes[corner + 2]);
    }
    // A node's parent is lower than itself, and so has its number already.
    for (uint32_t node = 0; node < turns->node_count; node++)
        sets[node] = sets[node] == node ? turns->piece_count++ : sets[sets[node]];
    turns->pieces = mem_alloc_zeroed(turns->piece_count, sizeof *turns->pieces, err);
    return turns->pieces && task_continue(err);
}

static bool find_seeds(TurnFinder *finder, Error *err)
{
    const Turns *turns = finder->turns;
    if (!mem_reserve(&finder->seeds, turns->piece_count, err) ||
        !mem_reserve(&finder->stillness, turns->piece_count, err))
        return false;
    for (uint32_t piece = 0; piece < turns->piece_count; piece++) {
        finder->seeds[piece] = NONE;
        finder->stillness[piece] = -INFINITY;
    }
    for (uint32_t triangle = 0; triangle < turns->triangle_count; triangle++) {
        uint32_t node = turns->corner_nodes[3 * (size_t)triangle], piece = turns->node_pieces[node];
        double stillness = fabs(turns->rotations[triangle].w) - distance_moved(turns, node) / finder->diagonal -
                           2 * finder->is_sliver[triangle];
        if (stillness > finder->stillness[piece]) {
            finder->stillness[piece] = stillness;
            finder->seeds[piece] = triangle;
        }
    }
    return task_continue(err);
}

// Prim's algorithm, with a stack for each level of cost. An offer is a corner, by which its triangle may join the tree.
// The first triangle to reach a node offers all the corners there.
typedef struct SignTree {
    uint32_t tops[COST_LEVELS];
    uint32_t *below;   // For each corner, the next on its stack.
    uint32_t *reached; // For each node, that triangle, or NONE.
    bool *has_joined;  // For each triangle.
} SignTree;

// Each level has about twice the angle of the last. Slivers come last of all.
static int cost_level(const TurnFinder *finder, uint32_t from, uint32_t to)
{
    if (finder->is_sliver[to])
        return COST_LEVELS - 1;
    const Quaternion *rotations = finder->turns->rotations;
    float cost = (float)(1 - fabs(quaternion_dot(rotations[from], rotations[to])));
    int level = COST_LEVELS - 2;
    for (; level > 0 && cost < 0.25f; level--)
        cost *= 4;
    return level;
}

static void join_tree(const TurnFinder *finder, SignTree *tree, uint32_t triangle, Quaternion neighbour)
{
    const Turns *turns = finder->turns;
    Quaternion *own = &turns->rotations[triangle];
    *own =
        finder->is_sliver[triangle] ? neighbour : quaternion_scale(*own, quaternion_dot(*own, neighbour) < 0 ? -1 : 1);
    tree->has_joined[triangle] = true;
    for (int i = 0; i < 3; i++) {
        uint32_t node = turns->corner_nodes[3 * (size_t)triangle + i];
        if (tree->reached[node] != NONE)
            continue;
        tree->reached[node] = triangle;
        for (uint32_t at = turns->node_starts[node]; at < turns->node_starts[node + 1]; at++) {
            uint32_t corner = turns->node_corners[at];
            if (tree->has_joined[corner / 3])
                continue;
            uint32_t *top = &tree->tops[cost_level(finder, triangle, corner / 3)];
            tree->below[corner] = *top;
            *top = corner;
        }
    }
}

static uint32_t cheapest_offer(SignTree *tree)
{
    for (uint32_t *top = tree->tops; top < tree->tops + COST_LEVELS; top++) {
        uint32_t corner = *top;
        if (corner != NONE) {
            *top = tree->below[corner];
            return corner;
        }
    }
    return NONE;
}

static bool grow_tree(const TurnFinder *finder, SignTree *tree, uint32_t seed, Error *err)
{
    const Turns *turns = finder->turns;
    Quaternion own = turns->rotations[seed];
    join_tree(finder, tree, seed, quaternion_scale(own, own.w < 0 ? -1 : 1));
    for (size_t turn = 0;; turn++) {
        uint32_t corner = cheapest_offer(tree);
        if (corner == NONE)
            return true;
        if (!tree->has_joined[corner / 3])
            join_tree(finder, tree, corner / 3, turns->rotations[tree->reached[turns->corner_nodes[corner]]]);
        if (!poll_task(turn, err))
            return false;
    }
}

static bool match_signs(const TurnFinder *finder, Error *err)
{
    const Turns *turns = finder->turns;
    SignTree tree = {.below = mem_alloc(turns->triangle_count, sizeof(uint32_t[3]), err),
                     .reached = mem_alloc(turns->node_count, sizeof(uint32_t), err),
                     .has_joined = mem_alloc_zeroed(turns->triangle_count, sizeof(bool), err)};
    bool ok = tree.below && tree.reached && tree.has_joined;
    if (ok) {
        memset(tree.tops, 0xFF, sizeof tree.tops);
        memset(tree.reached, 0xFF, turns->node_count * sizeof *tree.reached);
    }
    for (uint32_t piece = 0; ok && piece < turns->piece_count; piece++)
        ok = (finder->seeds[piece] == NONE || grow_tree(finder, &tree, finder->seeds[piece], err)) &&
             poll_task(piece, err);
    mem_free(tree.below);
    mem_free(tree.reached);
    mem_free(tree.has_joined);
    return ok;
}

static bool has_triangles(const Turns *turns, uint32_t node)
{
    return turns->node_starts[node] < turns->node_starts[node + 1];
}

// A node that no triangle uses keeps to its straight line.
static bool find_pins(const TurnFinder *finder, Error *err)
{
    Turns *turns = finder->turns;
    turns->pins = mem_alloc(turns->node_count, sizeof *turns->pins, err);
    for (uint32_t node = 0; turns->pins && node < turns->node_count; node++) {
        turns->pins[node] = !has_triangles(turns, node) || (distance_moved(turns, node) <= STILL * finder->diagonal &&
                                                            turns_at_node(turns, node).w > FULL_TURN_W);
        turns->pieces[turns->node_pieces[node]].has_pins |= turns->pins[node];
    }
    return turns->pins != NULL;
}

typedef struct LinkCandidate {
    float cost;
    uint32_t nodes[2];
} LinkCandidate;

// Kruskal's algorithm. Nodes that are near each other along a Morton curve are the candidates for links. Two that are
// near in space are so along at least one of a few shifted curves: Chan, "Closest-Point Problems Simplified on the RAM"
// (2002).
typedef struct LinkForest {
    uint64_t *curve; // A place on the curve, above a node.
    LinkCandidate *candidates;
    size_t candidate_count;
    uint32_t *sets, *roots; // For each set of pieces, the one that is to be its root.

    // Each link is two halves, numbered 2i and 2i + 1, that are listed under the pieces of their nodes.
    uint32_t *first_halves, *next_halves, *half_nodes;
    uint32_t half_count;
} LinkForest;

static uint64_t curve_place(const TurnFinder *finder, uint32_t node, double shift)
{
    Vec3 offset = vec3_sub(vec3_load(finder->turns->nodes[node].ends[0]), finder->bounds.low);
    uint64_t place = 0;
    for (int axis = 0; axis < 3; axis++) {
        uint64_t cell = (uint64_t)((offset.at[axis] / finder->diagonal + shift) / 2 * ((1 << MORTON_BITS) - 1));
        for (int bit = 0; bit < MORTON_BITS; bit++)
            place |= (cell >> bit & 1) << (3 * bit + axis);
    }
    return place;
}

// INFINITY if the two do not move together.
static float link_cost(const TurnFinder *finder, uint32_t a, uint32_t b)
{
    const Turns *turns = finder->turns;
    Vec3 before = turns_edge(turns, 0, a, b), after = turns_edge(turns, 1, a, b);
    double slip = MAX(vec3_length(vec3_sub(quaternion_rotate(turns_at_node(turns, a), before), after)),
                      vec3_length(vec3_sub(quaternion_rotate(turns_at_node(turns, b), before), after)));
    return slip > LINK_SLIP * finder->diagonal ? INFINITY
                                               : (float)((vec3_length(before) + SLIP_COST * slip) / finder->diagonal);
}

static bool add_candidates(const TurnFinder *finder, LinkForest *forest, double shift, Error *err)
{
    const Turns *turns = finder->turns;
    size_t count = 0;
    for (uint32_t node = 0; node < turns->node_count; node++) {
        if (has_triangles(turns, node))
            forest->curve[count++] = curve_place(finder, node, shift) << 32 | node;
    }
    sort_words(forest->curve, count);
    for (size_t first = 0; first < count; first++) {
        if (!poll_task(first, err) || !mem_reserve(&forest->candidates, forest->candidate_count + LINK_WINDOW, err))
            return false;
        for (size_t second = first + 1; second <= first + LINK_WINDOW && second < count; second++) {
            uint32_t a = (uint32_t)forest->curve[first], b = (uint32_t)forest->curve[second];
            float cost = turns->node_pieces[a] == turns->node_pieces[b] ? INFINITY : link_cost(finder, a, b);
            if (cost < INFINITY)
                forest->candidates[forest->candidate_count++] = (LinkCandidate){cost, {a, b}};
        }
    }
    return true;
}

static int compare_candidates(const void *first, const void *second)
{
    const LinkCandidate *a = first, *b = second;
    return COMPARE(a->cost, b->cost) ?: COMPARE(a->nodes[0], b->nodes[0]) ?: COMPARE(a->nodes[1], b->nodes[1]);
}

static bool list_candidates(const TurnFinder *finder, LinkForest *forest, Error *err)
{
    bool ok = mem_reserve(&forest->curve, finder->turns->node_count, err);
    for (int curve = 0; ok && curve < LINK_CURVES; curve++)
        ok = add_candidates(finder, forest, curve / (LINK_CURVES + 1.0), err);
    if (ok && forest->candidate_count)
        qsort(forest->candidates, forest->candidate_count, sizeof *forest->candidates, compare_candidates);
    return ok;
}

// A set grows from a piece with pins if it has one, and from the stillest of those.
static void try_link(const TurnFinder *finder, LinkForest *forest, const uint32_t nodes[2])
{
    const Turns *turns = finder->turns;
    uint32_t a = sets_root(forest->sets, turns->node_pieces[nodes[0]]), root = forest->roots[a];
    uint32_t b = sets_root(forest->sets, turns->node_pieces[nodes[1]]), other = forest->roots[b];
    bool has_pins = turns->pieces[root].has_pins, other_has_pins = turns->pieces[other].has_pins;
    if (a == b)
        return;
    sets_join(forest->sets, a, b);
    bool keeps_root = has_pins != other_has_pins ? has_pins : finder->stillness[root] >= finder->stillness[other];
    forest->roots[MIN(a, b)] = keeps_root ? root : other;
    for (int side = 0; side < 2; side++) {
        uint32_t *first = &forest->first_halves[turns->node_pieces[nodes[side]]];
        forest->half_nodes[forest->half_count] = nodes[side];
        forest->next_halves[forest->half_count] = *first;
        *first = forest->half_count++;
    }
}

// Breadth first from the roots. signs[piece] gets what makes it turn the same way round as its parent.
// A piece with pins takes only that from its parent, and is a root itself.
static void hang_pieces(const Turns *turns, const LinkForest *forest, int8_t *signs)
{
    uint32_t count = 0;
    for (uint32_t piece = 0; piece < turns->piece_count; piece++) {
        turns->pieces[piece].root = forest->roots[sets_root(forest->sets, piece)];
        signs[piece] = turns->pieces[piece].root == piece;
        if (signs[piece])
            turns->piece_order[count++] = piece;
    }
    for (uint32_t done = 0; done < count; done++) {
        uint32_t parent = turns->piece_order[done];
        for (uint32_t half = forest->first_halves[parent]; half != NONE; half = forest->next_halves[half]) {
            uint32_t link[2] = {forest->half_nodes[half], forest->half_nodes[half ^ 1]},
                     child = turns->node_pieces[link[1]];
            if (signs[child])
                continue;
            bool agrees = quaternion_dot(turns_at_node(turns, link[0]), turns_at_node(turns, link[1])) >= 0;
            signs[child] = (int8_t)(agrees ? signs[parent] : -signs[parent]);
            memcpy(turns->pieces[child].link, link, sizeof link);
            turns->pieces[child].root = turns->pieces[child].has_pins ? child : turns->pieces[parent].root;
            turns->piece_order[count++] = child;
        }
    }
    assert(count == turns->piece_count);
}

static bool link_pieces(const TurnFinder *finder, Error *err)
{
    Turns *turns = finder->turns;
    size_t count = turns->piece_count;
    LinkForest forest = {0};
    int8_t *signs = NULL;
    bool ok = mem_reserve(&turns->piece_order, count, err) && mem_reserve(&signs, count, err) &&
              mem_reserve(&forest.sets, count, err) && mem_reserve(&forest.roots, count, err) &&
              mem_reserve(&forest.first_halves, count, err) && mem_reserve(&forest.next_halves, 2 * count, err) &&
              mem_reserve(&forest.half_nodes, 2 * count, err) && (count == 1 || list_candidates(finder, &forest, err));
    for (uint32_t piece = 0; ok && piece < count; piece++) {
        forest.sets[piece] = forest.roots[piece] = piece;
        forest.first_halves[piece] = NONE;
    }
    for (size_t i = 0; ok && i < forest.candidate_count; i++) {
        try_link(finder, &forest, forest.candidates[i].nodes);
        ok = poll_task(i, err);
    }
    if (ok)
        hang_pieces(turns, &forest, signs);
    for (size_t triangle = 0; ok && count > 1 && triangle < turns->triangle_count; triangle++) {
        int8_t sign = signs[turns->node_pieces[turns->corner_nodes[3 * triangle]]];
        turns->rotations[triangle] = quaternion_scale(turns->rotations[triangle], sign);
    }
    void *scratch[] = {forest.curve,        forest.candidates,  forest.sets,       forest.roots,
                       forest.first_halves, forest.next_halves, forest.half_nodes, signs};
    for (size_t i = 0; i < COUNT_OF(scratch); i++)
        mem_free(scratch[i]);
    return ok;
}

bool turns_find(const Mesh *topology, const float *from, const float *to, Turns *out, Error *err)
{
    size_t count = topology->triangle_count;
    *out = (Turns){.triangle_count = topology->triangle_count};
    TurnFinder finder = {out, .bounds = positions_bounds(from, topology->vertex_count)};
    finder.diagonal = MAX(vec3_length(box_size(finder.bounds)), FLT_MIN);
    bool ok = weld_nodes(topology, from, to, out, err) && list_corners(topology, out, err) &&
              mem_reserve(&out->rotations, count, err) && mem_reserve(&out->areas, count, err) &&
              mem_reserve(&finder.is_sliver, count, err) &&
              parallel_for(howmany(count, RUN_TRIANGLES), rotate_run, &finder, err) && find_pieces(&finder, err) &&
              find_seeds(&finder, err) && match_signs(&finder, err) && find_pins(&finder, err) &&
              link_pieces(&finder, err);
    mem_free(finder.is_sliver);
    mem_free(finder.seeds);
    mem_free(finder.stillness);
    return ok;
}

void turns_free(Turns *turns)
{
    void *arrays[] = {turns->nodes,        turns->vertex_nodes, turns->corner_nodes, turns->node_starts,
                      turns->node_corners, turns->rotations,    turns->areas,        turns->pins,
                      turns->node_pieces,  turns->pieces,       turns->piece_order};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        mem_free(arrays[i]);
    *turns = (Turns){0};
}
