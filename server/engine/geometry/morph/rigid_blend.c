// After Alexa, Cohen-Or and Levin, "As-Rigid-As-Possible Shape Interpolation" (2000), for surfaces as in Xu, Zhang,
// Wang and Bao, "Poisson Shape Interpolation" (2005).
//
// A triangle's change is a stretch and then a rotation R, and each is blended by itself: an edge that goes from e₀ to
// e₁ wants to be R(t)[(1 − t)e₀ + tR⁻¹e₁]. With G the model's mean rotation, R(t) = Gᵗ(G⁻¹R)ᵗ, so a model that turns as
// it bends still bends the same. Neighbours disagree a little, and least squares with cotangent weights settles that.
//
// The unknowns are the offsets from the straight blend, so both ends are exact. The matrix does not depend on t, and is
// factored once. A piece that has no pins is solved with one node held, and is then moved to where it belongs.
#include "geometry/morph/rigid_blend.h"

#include "geometry/morph/steps.h"

// A negative weight would reward stretching, and a huge one would let a sliver rule its neighbours.
#define LEAST_WEIGHT 0.05
#define MOST_WEIGHT 10.0

#define HELD UINT32_MAX

enum { RUN_BLOCKS = 256 };

typedef struct RigidBuilder {
    Turns turns;
    RigidPair *pair;
    float *weights;      // For each corner, of the edge across from it.
    uint32_t *node_rows; // In the matrix, or HELD; later, in the factor.
    SparseMatrix matrix;
} RigidBuilder;

static size_t block_count(const RigidPair *pair)
{
    return howmany((size_t)pair->triangle_count + pair->piece_count, LANES);
}

// The mean of both poses' cotangents.
static void weigh_triangle(const Turns *turns, const uint32_t *nodes, float weights[3])
{
    double sums[3] = {0};
    for (int pose = 0; pose < 2; pose++) {
        Vec3 edges[3];
        for (int i = 0; i < 3; i++)
            edges[i] = turns_edge(turns, pose, nodes[i], nodes[(i + 1) % 3]);
        double doubled_area = vec3_length(vec3_cross(edges[0], edges[1]));
        for (int i = 0; doubled_area > 0 && i < 3; i++)
            sums[i] -= vec3_dot(edges[i], edges[(i + 2) % 3]) / doubled_area / 2;
    }
    for (int i = 0; i < 3; i++)
        weights[i] = (float)CLAMP(sums[i], LEAST_WEIGHT, MOST_WEIGHT);
}

static void store_turning(const RigidPair *pair, size_t item, Quaternion rotation, Vec3 vectors[2][2])
{
    TurningBlock *block = &pair->blocks[item / LANES];
    size_t lane = item % LANES;
    Quaternion own = quaternion_multiply(quaternion_inverse(pair->mean_rotation), rotation);
    Vec3 direction = quaternion_axis(own);
    block->half_angles[lane] = (float)quaternion_half_angle(own);
    for (int axis = 0; axis < 3; axis++)
        block->axes[axis][lane] = (float)direction.at[axis];
    for (int i = 0; i < 2; i++) {
        Vec3 unturned = quaternion_rotate(quaternion_inverse(rotation), vectors[1][i]);
        for (int axis = 0; axis < 3; axis++) {
            block->starts[i][axis][lane] = (float)vectors[0][i].at[axis];
            block->ends[i][axis][lane] = (float)vectors[1][i].at[axis];
            block->unturned[i][axis][lane] = (float)unturned.at[axis];
        }
    }
}

// A triangle's two vectors are what its weighted edges add up to at its first two corners. The third has the rest.
static void store_triangle(const RigidBuilder *builder, size_t triangle)
{
    const Turns *turns = &builder->turns;
    const uint32_t *nodes = &turns->corner_nodes[3 * triangle];
    const float *weights = &builder->weights[3 * triangle];
    Vec3 vectors[2][2];
    for (int pose = 0; pose < 2; pose++) {
        for (int i = 0; i < 2; i++) {
            int next = i + 1, previous = (i + 2) % 3;
            vectors[pose][i] =
                vec3_add_scaled(vec3_scale(turns_edge(turns, pose, nodes[next], nodes[i]), weights[previous]),
                                turns_edge(turns, pose, nodes[previous], nodes[i]), weights[next]);
        }
    }
    store_turning(builder->pair, triangle, turns->rotations[triangle], vectors);
}

static void store_link(const RigidBuilder *builder, size_t place)
{
    const Turns *turns = &builder->turns;
    uint32_t number = turns->piece_order[place];
    const TurnPiece *piece = &turns->pieces[number];
    if (piece->root == number)
        return;
    Vec3 vectors[2][2] = {{turns_edge(turns, 0, piece->link[0], piece->link[1])},
                          {turns_edge(turns, 1, piece->link[0], piece->link[1])}};
    store_turning(builder->pair, turns->triangle_count + place, turns_at_node(turns, piece->link[0]), vectors);
}

static bool weigh_run(void *context, Step step)
{
    const RigidBuilder *builder = context;
    size_t first = step.index * RUN_BLOCKS * LANES,
           end = MIN(first + RUN_BLOCKS * LANES, builder->turns.triangle_count);
    for (size_t triangle = first; triangle < end; triangle++)
        weigh_triangle(&builder->turns, &builder->turns.corner_nodes[3 * triangle], &builder->weights[3 * triangle]);
    return true;
}

static void store_run(const RigidBuilder *builder, size_t run)
{
    const RigidPair *pair = builder->pair;
    size_t first = run * RUN_BLOCKS, count = MIN(RUN_BLOCKS, block_count(pair) - first);
    memset(&pair->blocks[first], 0, count * sizeof *pair->blocks);
    for (size_t item = first * LANES; item < (first + count) * LANES; item++) {
        if (item < pair->triangle_count)
            store_triangle(builder, item);
        else if (item - pair->triangle_count < pair->piece_count)
            store_link(builder, item - pair->triangle_count);
    }
}

static Quaternion mean_rotation(const Turns *turns)
{
    Quaternion sum = {0};
    for (size_t triangle = 0; triangle < turns->triangle_count; triangle++) {
        sum.vector = vec3_add_scaled(sum.vector, turns->rotations[triangle].vector, turns->areas[triangle]);
        sum.w += turns->rotations[triangle].w * turns->areas[triangle];
    }
    return quaternion_normalize(sum);
}

// Pieces are numbered in the order of their first nodes.
static void number_rows(RigidBuilder *builder)
{
    const Turns *turns = &builder->turns;
    for (uint32_t node = 0, pieces_seen = 0; node < turns->node_count; node++) {
        bool is_first = turns->node_pieces[node] == pieces_seen;
        pieces_seen += is_first;
        bool is_held = turns->pins[node] || (is_first && !turns->pieces[turns->node_pieces[node]].has_pins);
        builder->node_rows[node] = is_held ? HELD : (uint32_t)builder->matrix.size++;
    }
}

// `entries` has, for each column, where it was last added.
static void add_row(RigidBuilder *builder, uint32_t node, int *entries)
{
    const Turns *turns = &builder->turns;
    SparseMatrix *matrix = &builder->matrix;
    uint32_t row = builder->node_rows[node];
    int start = matrix->starts[row], end = start;
    for (uint32_t at = turns->node_starts[node]; at < turns->node_starts[node + 1]; at++) {
        uint32_t corner = turns->node_corners[at], first = corner - corner % 3;
        for (uint32_t way = 1; way <= 2; way++) {
            uint32_t other = turns->corner_nodes[first + (corner + way) % 3], column = builder->node_rows[other];
            double weight = other == node ? 0 : builder->weights[first + (corner + 3 - way) % 3];
            matrix->diagonal[row] += weight;
            if (other == node || column == HELD)
                continue;
            if (entries[column] < start) {
                matrix->columns[end] = (int)column;
                matrix->values[end] = 0;
                entries[column] = end++;
            }
            matrix->values[entries[column]] -= weight;
        }
    }
    matrix->starts[row + 1] = end;
}

static bool factor_matrix(RigidBuilder *builder, Error *err)
{
    SparseMatrix *matrix = &builder->matrix;
    size_t size = (size_t)matrix->size, most = 6 * (size_t)builder->turns.triangle_count;
    if (most > INT32_MAX)
        return error_param(err, "method", "method rigid takes up to %d triangles", INT32_MAX / 6);
    int *entries = mem_alloc(size, sizeof *entries, err);
    *matrix =
        (SparseMatrix){matrix->size, mem_alloc_zeroed(size + 1, sizeof(int), err), mem_alloc(most, sizeof(int), err),
                       mem_alloc(most, sizeof(double), err), mem_alloc_zeroed(size, sizeof(double), err)};
    bool ok = entries && matrix->starts && matrix->columns && matrix->values && matrix->diagonal;
    if (ok)
        memset(entries, 0xFF, size * sizeof *entries);
    for (uint32_t node = 0; ok && node < builder->turns.node_count; node++) {
        if (builder->node_rows[node] != HELD)
            add_row(builder, node, entries);
        ok = poll_task(node, err);
    }
    mem_free(entries);
    return ok && cholesky_create(matrix, &builder->pair->factor, err);
}

// The factorisation is sequential, so the other cores fill the blocks meanwhile.
static bool factor_or_store(void *context, Step step)
{
    if (step.index == 0)
        return factor_matrix(context, step.err);
    store_run(context, step.index - 1);
    return true;
}

static void share_out_areas(const RigidBuilder *builder, double *totals)
{
    const Turns *turns = &builder->turns;
    const RigidPair *pair = builder->pair;
    for (size_t triangle = 0; triangle < turns->triangle_count; triangle++)
        totals[turns->pieces[turns->node_pieces[turns->corner_nodes[3 * triangle]]].root] += turns->areas[triangle];
    for (size_t corner = 0; corner < 3 * (size_t)turns->triangle_count; corner++) {
        uint32_t node = turns->corner_nodes[corner], piece = turns->node_pieces[node], row = builder->node_rows[node];
        double total = totals[turns->pieces[piece].root], share = total > 0 ? turns->areas[corner / 3] / 3 / total : 0;
        pair->corner_rows[corner] = row;
        pair->row_pieces[row] = piece;
        pair->row_areas[row] += share;
        pair->piece_areas[piece] += share;
    }
}

static bool store_rows(const RigidBuilder *builder, Error *err)
{
    const Turns *turns = &builder->turns;
    RigidPair *pair = builder->pair;
    uint32_t *rows = builder->node_rows, size = (uint32_t)pair->factor.size;
    for (uint32_t node = 0; node < turns->node_count; node++)
        rows[node] = rows[node] == HELD ? size : (uint32_t)pair->factor.places[rows[node]];
    double *totals = mem_alloc_zeroed(pair->piece_count, sizeof *totals, err);
    pair->row_areas = mem_alloc_zeroed((size_t)size + 1, sizeof(double), err);
    pair->piece_areas = mem_alloc_zeroed(pair->piece_count, sizeof(double), err);
    bool ok = totals && pair->row_areas && pair->piece_areas && mem_reserve(&pair->row_pieces, (size_t)size + 1, err) &&
              mem_reserve(&pair->corner_rows, 3 * (size_t)pair->triangle_count, err) &&
              mem_reserve(&pair->vertex_rows, pair->vertex_count, err) &&
              mem_reserve(&pair->vertex_pieces, pair->vertex_count, err) &&
              mem_reserve(&pair->pieces, pair->piece_count, err);
    if (ok)
        share_out_areas(builder, totals);
    for (size_t vertex = 0; ok && vertex < pair->vertex_count; vertex++) {
        pair->vertex_rows[vertex] = rows[turns->vertex_nodes[vertex]];
        pair->vertex_pieces[vertex] = turns->node_pieces[turns->vertex_nodes[vertex]];
    }
    for (size_t place = 0; ok && place < pair->piece_count; place++) {
        const TurnPiece *piece = &turns->pieces[turns->piece_order[place]];
        pair->pieces[place] = (RigidPiece){turns->piece_order[place],
                                           piece->root,
                                           turns->node_pieces[piece->link[0]],
                                           {rows[piece->link[0]], rows[piece->link[1]]},
                                           piece->has_pins};
    }
    mem_free(totals);
    return ok;
}

bool rigid_pair_create(const Mesh *topology, const float *from, const float *to, RigidPair *out, Error *err)
{
    *out = (RigidPair){topology->vertex_count, .triangle_count = topology->triangle_count};
    RigidBuilder builder = {.pair = out};
    bool ok = turns_find(topology, from, to, &builder.turns, err);
    out->piece_count = builder.turns.piece_count;
    size_t runs = howmany(block_count(out), RUN_BLOCKS);
    ok = ok && mem_reserve(&out->blocks, block_count(out), err) &&
         mem_reserve(&builder.weights, 3 * (size_t)out->triangle_count, err) &&
         mem_reserve(&builder.node_rows, builder.turns.node_count, err) && parallel_for(runs, weigh_run, &builder, err);
    if (ok) {
        out->mean_rotation = mean_rotation(&builder.turns);
        number_rows(&builder);
    }
    ok = ok && parallel_for(1 + runs, factor_or_store, &builder, err) && store_rows(&builder, err);
    turns_free(&builder.turns);
    void *scratch[] = {builder.weights,        builder.node_rows,     builder.matrix.starts,
                       builder.matrix.columns, builder.matrix.values, builder.matrix.diagonal};
    for (size_t i = 0; i < COUNT_OF(scratch); i++)
        mem_free(scratch[i]);
    return ok;
}

#define PAIR_ARRAYS(pair)                                                                                              \
    {                                                                                                                  \
        (pair)->blocks, (pair)->corner_rows, (pair)->vertex_rows, (pair)->vertex_pieces, (pair)->row_areas,            \
            (pair)->row_pieces, (pair)->piece_areas, (pair)->pieces                                                    \
    }

void rigid_pair_free(RigidPair *pair)
{
    void *arrays[] = PAIR_ARRAYS(pair);
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        mem_free(arrays[i]);
    cholesky_free(&pair->factor);
    *pair = (RigidPair){0};
}

size_t rigid_pair_bytes(const RigidPair *pair)
{
    void *arrays[] = PAIR_ARRAYS(pair);
    size_t bytes = cholesky_bytes(&pair->factor);
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        bytes += mem_size(arrays[i]);
    return bytes;
}

// A surface's factor has about 3·log₂ n entries in a column.
RigidBytes rigid_estimate_bytes(size_t vertex_count, size_t triangle_count)
{
    size_t rows = MIN(vertex_count, triangle_count / 2 + 2), entries = (size_t)(3.5 * log2((double)rows + 2));
    return (RigidBytes){.pair = 104 * triangle_count + 8 * vertex_count + (32 + 12 * entries) * rows,
                        .making = 170 * triangle_count + 90 * vertex_count,
                        .frame = 24 * triangle_count + 56 * vertex_count};
}

typedef struct RigidFrame {
    const RigidPair *pair;
    float t, mean[3][3];
    TurningExcess *excess;
    F64x4 *offsets; // For each row.
    F64x4 *shifts;  // For each piece,
    F64x4 *centres; // and for each root, the mean offset of all that hangs from it.
} RigidFrame;

static bool turn_run(void *context, Step step)
{
    const RigidFrame *frame = context;
    size_t first = step.index * RUN_BLOCKS, count = MIN(RUN_BLOCKS, block_count(frame->pair) - first);
    SIMD(rigid_turn_blocks)(&frame->pair->blocks[first], count, frame->t, frame->mean, &frame->excess[first]);
    return true;
}

ALWAYS_INLINE F64x4 excess_of(const RigidFrame *frame, size_t item, int i)
{
    const TurningExcess *block = &frame->excess[item / LANES];
    return (F64x4){block->vectors[i][0][item % LANES], block->vectors[i][1][item % LANES],
                   block->vectors[i][2][item % LANES]};
}

static bool solve_offsets(const RigidFrame *frame, Error *err)
{
    const RigidPair *pair = frame->pair;
    for (size_t triangle = 0; triangle < pair->triangle_count; triangle++) {
        const uint32_t *rows = &pair->corner_rows[3 * triangle];
        F64x4 first = excess_of(frame, triangle, 0), second = excess_of(frame, triangle, 1);
        frame->offsets[rows[0]] += first;
        frame->offsets[rows[1]] += second;
        frame->offsets[rows[2]] -= first + second;
    }
    frame->offsets[pair->factor.size] = (F64x4){0};
    return cholesky_solve(&pair->factor, frame->offsets, err);
}

static void place_pieces(const RigidFrame *frame)
{
    const RigidPair *pair = frame->pair;
    F64x4 *shifts = frame->shifts, *centres = frame->centres;
    for (int row = 0; row < pair->factor.size; row++)
        centres[pair->row_pieces[row]] += pair->row_areas[row] * frame->offsets[row];
    for (size_t place = 0; place < pair->piece_count; place++) {
        const RigidPiece *piece = &pair->pieces[place];
        if (piece->root == piece->number)
            continue;
        shifts[piece->number] = shifts[piece->parent] + frame->offsets[piece->rows[0]] -
                                frame->offsets[piece->rows[1]] + excess_of(frame, pair->triangle_count + place, 0);
        centres[piece->root] += centres[piece->number] + pair->piece_areas[piece->number] * shifts[piece->number];
    }
    for (const RigidPiece *piece = pair->pieces; piece < pair->pieces + pair->piece_count; piece++) {
        if (piece->has_pins)
            centres[piece->number] = (F64x4){0};
        shifts[piece->number] -= centres[piece->root];
    }
}

bool rigid_bend(const RigidPair *pair, double t, float *positions, Error *err)
{
    size_t rows = (size_t)pair->factor.size + 1;
    RigidFrame frame = {pair, (float)t, .excess = mem_alloc(block_count(pair), sizeof(TurningExcess), err),
                        .offsets = mem_alloc_zeroed(rows + 2 * (size_t)pair->piece_count, sizeof(F64x4), err)};
    Quaternion mean = quaternion_power(pair->mean_rotation, t);
    for (int column = 0; column < 3; column++) {
        Vec3 image = quaternion_rotate(mean, vec3(column == 0, column == 1, column == 2));
        for (int row = 0; row < 3; row++)
            frame.mean[row][column] = (float)image.at[row];
    }
    bool ok = frame.excess && frame.offsets &&
              parallel_for(howmany(block_count(pair), RUN_BLOCKS), turn_run, &frame, err) && solve_offsets(&frame, err);
    if (ok) {
        frame.shifts = frame.offsets + rows;
        frame.centres = frame.shifts + pair->piece_count;
        place_pieces(&frame);
    }
    for (size_t vertex = 0; ok && vertex < pair->vertex_count; vertex++) {
        F64x4 offset = frame.offsets[pair->vertex_rows[vertex]] + frame.shifts[pair->vertex_pieces[vertex]];
        for (int axis = 0; axis < 3; axis++)
            positions[3 * vertex + axis] += (float)offset[axis];
    }
    mem_free(frame.excess);
    mem_free(frame.offsets);
    return ok;
}
