// Half-edge collapses by the costs of Garland and Heckbert, "Surface Simplification Using Quadric Error Metrics".
//
// There is no heap: sweeps visit the vertices whose cost is under a threshold, which rises. A vertex holds all its
// triangles in two vectors, so eight neighbours are priced, or eight triangles tested or renamed, at once.
#include "geometry/finish/simplify_collapse.h"

#include "base/compute.h"
#include "base/memory.h"
#include "base/vec3x8.h"

enum {
    MOST_VALENCE = 2 * LANES,
    PREFETCH_AHEAD = 32,
    TO_SHIFT = 16,
    FROM_MASK = (1 << TO_SHIFT) - 1,
};

#define THRESHOLD_GROWTH 2.5f
#define LENGTH_COST 1e-6f     // Of a squared length, so that flat regions lose their short edges first.
#define SHADE_WEIGHT 0.5f     // Moving an edge of full contrast costs this much of leaving the surface by as far.
#define SHADE_LEAST_AREA 0.5f // Keeps the steep gradient across a sliver from counting for more than its width.
#define RIM_CONTRAST 2.0f     // Between a cap and the surface.
#define MOST_TURN 0.26f       // The cosine of 75°, by which a triangle may turn.
#define MOST_LEAN 0.2f        // The cosine of 78°, by which it may lean from the surface that it stands for.
#define SLIVER 0.02f          // Twice the area over the squared sides, which is 0.29 at best.
#define DEGENERATE 1e-5f      // The same, where rounding could leave no area.
#define SLIVER_WORSENING 4.0f // A sliver is let through unless it is this much worse than what it replaces.
#define DAMPING 0.02f         // Holds a vertex in the directions that its planes leave free.
#define RMS_SHARE 0.7f        // A collapse whose RMS error passes this share of the bound is not worth testing.

// A vertex's triangles, in no order. Each lane has the other two corners, counter-clockwise: `from`, and `to` above
// it. A spare lane has the vertex itself as both.
typedef struct Fan {
    I32x8 halves[2];
} Fan;

typedef enum FanCorner { FROM, TO } FanCorner;

typedef struct Block {
    const CollapseRound *round;
    const uint32_t *vertices; // Their numbers in the mesh.
    uint32_t count;           // Also the one number that stands for every vertex of other blocks.
    Fan *fans;
    Quadric *quadrics;
    F32x4 *points;   // A position, then 1 if the vertex is locked: on a border or a cut, or not manifold.
    float *costs;    // Of each vertex's cheapest collapse that is not known to be refused.
    uint32_t *sizes; // The lanes of each fan that may be in use. Over MOST_VALENCE, the fan is incomplete.
    uint32_t *into;  // What each vertex was collapsed into, or else itself.
    uint32_t *removed, removed_count;
    uint32_t *stale, stale_count; // The vertices to price again after this sweep.
    ErrorScratch *scratch;
} Block;

// The cost of a vertex that waits to be priced. No sweep reaches it.
#define COST_STALE 1e38f

enum { FREE, LOCKED, LOCKED_STALE };

ALWAYS_INLINE F32x4 quadric_apply(const Quadric *quadric, F32x4 d)
{
    return quadric->diagonal * d + quadric->off_diagonal * xyz_rotate(d) +
           xyz_rotate(xyz_rotate(quadric->off_diagonal * d));
}

// Centres it on a point at `offset` from its old centre.
ALWAYS_INLINE Quadric quadric_moved(Quadric quadric, F32x4 offset)
{
    F32x4 linear = quadric.linear + quadric_apply(&quadric, offset);
    quadric.linear = linear + (F32x4){0, 0, 0, xyz_dot(offset, linear + quadric.linear)};
    return quadric;
}

ALWAYS_INLINE void quadric_add(Quadric *sum, Quadric more)
{
    sum->diagonal += more.diagonal;
    sum->off_diagonal += more.off_diagonal;
    sum->linear += more.linear;
    sum->normal += more.normal;
}

// Adds weight·v·vᵀ to A.
ALWAYS_INLINE void quadric_add_direction(Quadric *quadric, F32x4 v, float weight)
{
    quadric->diagonal += v * weight * v;
    quadric->off_diagonal += v * weight * xyz_rotate(v);
}

ALWAYS_INLINE float quadric_weight(const Quadric *quadric)
{
    return quadric->diagonal[0] + quadric->diagonal[1] + quadric->diagonal[2] + 1e-12f;
}

ALWAYS_INLINE I32x8 fan_from(I32x8 half)
{
    return half & FROM_MASK;
}

ALWAYS_INLINE I32x8 fan_to(I32x8 half)
{
    return (I32x8)((U32x8)half >> TO_SHIFT);
}

ALWAYS_INLINE I32x8 fan_spare(uint32_t vertex)
{
    return i32x8_all((int32_t)(vertex | vertex << TO_SHIFT));
}

ALWAYS_INLINE I32x8 fan_has(I32x8 half, uint32_t vertex)
{
    return WHERE(fan_from(half), ==, (int32_t)vertex) | WHERE(fan_to(half), ==, (int32_t)vertex);
}

// Volatile, or else the compiler loads a vector and picks its lanes out one by one, which is slower.
ALWAYS_INLINE uint32_t fan_corner(const Fan *fan, size_t lane, FanCorner corner)
{
    typedef uint16_t Corner __attribute__((may_alias));
    return ((const volatile Corner *)fan)[2 * lane + corner];
}

// Takes the first `size` triangles.
ALWAYS_INLINE void fan_set(Block *block, uint32_t vertex, const void *triangles, uint32_t size)
{
    for (int half = 0; half < 2; half++)
        block->fans[vertex].halves[half] =
            i32x8_select(WHERE(LANE_INDICES + LANES * half, <, (int32_t)size),
                         i32x8_load((const uint32_t *)triangles + LANES * half), fan_spare(vertex));
    block->sizes[vertex] = size;
}

ALWAYS_INLINE int fan_halves(const Block *block, uint32_t vertex)
{
    return block->sizes[vertex] > LANES ? 2 : 1;
}

// From a vertex to one corner of each triangle in half its fan.
ALWAYS_INLINE Vec3x8 fan_offsets(const Block *block, uint32_t vertex, int half, FanCorner corner)
{
    int32_t offsets[LANES];
    EACH_LANE (lane)
        offsets[lane] = fan_corner(&block->fans[vertex], LANES * half + lane, corner) * sizeof(F32x4);
    I32x8 words[4];
    i32x8_gather_words((const char *)block->points, offsets, 4, words);
    return vec3x8_sub((Vec3x8){(F32x8)words[0], (F32x8)words[1], (F32x8)words[2]}, vec3x8_all(block->points[vertex]));
}

ALWAYS_INLINE bool is_locked(const Block *block, uint32_t vertex)
{
    return block->points[vertex][3] != 0;
}

ALWAYS_INLINE int group_of(const Block *block, uint32_t vertex)
{
    return block->round->groups ? block->round->groups[block->vertices[vertex]] : GROUP_SURFACE;
}

// The cost of collapsing a vertex into each `from` in half its fan. Its lowest bits are the lane, so no two are equal.
// Dividing by the root of the area is a mean between the total error, which loses small features, and the mean error.
ALWAYS_INLINE F32x8 price_half(const Block *block, uint32_t vertex, int half)
{
    const Quadric *quadric = &block->quadrics[vertex];
    F32x4 diagonal = quadric->diagonal, off = quadric->off_diagonal, linear = quadric->linear;
    Vec3x8 d = fan_offsets(block, vertex, half, FROM);
    F32x8 error = d.x * (diagonal[0] * d.x + 2 * (off[0] * d.y + linear[0])) +
                  d.y * (diagonal[1] * d.y + 2 * (off[1] * d.z + linear[1])) +
                  (d.z * (diagonal[2] * d.z + 2 * (off[2] * d.x + linear[2])) + linear[3]);
    float weight = quadric_weight(quadric);
    F32x8 cost = f32x8_abs(error) * (1 / sqrtf(weight)) + (LENGTH_COST * vec3x8_dot(d, d) + 1e-20f);
    I32x8 usable = WHERE(fan_from(block->fans[vertex].halves[half]), !=, (int32_t)vertex) & WHERE(cost, <, COST_STALE);
    if (block->round->bound) {
        float most_rms = RMS_SHARE * block->round->bound->distance;
        usable &= WHERE(error, <=, most_rms * most_rms * weight);
    }
    I32x8 tagged = ((I32x8)cost & -MOST_VALENCE) | (LANE_INDICES + LANES * half);
    return f32x8_select(usable, (F32x8)tagged, f32x8_all(COST_STUCK));
}

// Few fans have one, and inlined it would crowd the first half out of the registers.
__attribute__((noinline)) static F32x8 price_second_half(const Block *block, uint32_t vertex)
{
    return price_half(block, vertex, 1);
}

ALWAYS_INLINE void price(const Block *block, uint32_t vertex, F32x8 costs[2])
{
    costs[0] = price_half(block, vertex, 0);
    costs[1] = fan_halves(block, vertex) == 2 ? price_second_half(block, vertex) : f32x8_all(COST_STUCK);
}

ALWAYS_INLINE float least(const F32x8 costs[2])
{
    F32x8 both = f32x8_min(costs[0], costs[1]);
    both = f32x8_min(both, __builtin_shufflevector(both, both, 4, 5, 6, 7, 0, 1, 2, 3));
    both = f32x8_min(both, __builtin_shufflevector(both, both, 2, 3, 0, 1, 6, 7, 4, 5));
    return MIN(both[0], both[1]);
}

static float least_cost(const Block *block, uint32_t vertex)
{
    F32x8 costs[2];
    price(block, vertex, costs);
    return least(costs);
}

// Whether the triangles around `vertex` stay sound when it moves by `offset`. Those that have `target` disappear.
ALWAYS_INLINE bool keeps_shape(const Block *block, uint32_t vertex, uint32_t target, F32x4 offset)
{
    Vec3x8 move = vec3x8_all(offset), surface = vec3x8_all(block->quadrics[vertex].normal);
    float surface_length = sqrtf(xyz_dot(block->quadrics[vertex].normal, block->quadrics[vertex].normal));
    for (int half = 0; half < fan_halves(block, vertex); half++) {
        Vec3x8 a = fan_offsets(block, vertex, half, FROM), b = fan_offsets(block, vertex, half, TO);
        Vec3x8 new_a = vec3x8_sub(a, move), new_b = vec3x8_sub(b, move), base = vec3x8_sub(a, b);
        Vec3x8 normal = vec3x8_cross(a, b), new_normal = vec3x8_cross(new_a, new_b);
        F32x8 area = f32x8_sqrt(vec3x8_dot(normal, normal)), new_area = f32x8_sqrt(vec3x8_dot(new_normal, new_normal));
        F32x8 sides = vec3x8_dot(base, base) + (vec3x8_dot(a, a) + vec3x8_dot(b, b));
        F32x8 new_sides = vec3x8_dot(base, base) + (vec3x8_dot(new_a, new_a) + vec3x8_dot(new_b, new_b));
        F32x8 lean = vec3x8_dot(normal, surface), new_lean = vec3x8_dot(new_normal, surface);

        I32x8 sound = WHERE(vec3x8_dot(normal, new_normal), >=, MOST_TURN * area * new_area);
        sound &=
            WHERE(new_lean, >=, MOST_LEAN * surface_length * new_area) | WHERE(new_lean * area, >, lean * new_area);
        sound &=
            WHERE(new_area, >, SLIVER * new_sides) | WHERE(SLIVER_WORSENING * new_area * sides, >=, area * new_sides);
        sound &= WHERE(new_area, >, DEGENERATE * new_sides);
        I32x8 triangles = block->fans[vertex].halves[half];
        if (i32x8_bits(sound | fan_has(triangles, target) | WHERE(triangles, ==, fan_spare(vertex))) != 0xFF)
            return false;
    }
    return true;
}

// The link condition of Dey and others, "Topology Preserving Edge Contraction": the two ends of the edge have no
// neighbours in common but the corners of its two triangles.
ALWAYS_INLINE bool keeps_topology(const Block *block, uint32_t vertex, uint32_t target)
{
    if (block->sizes[target] > MOST_VALENCE)
        return false;
    const Fan *fan = &block->fans[vertex], *other = &block->fans[target];
    unsigned kept = 0, joined = 0, others = 0;
    for (int half = 0; half < 2; half++) {
        I32x8 triangles = fan->halves[half];
        kept |= i32x8_bits(WHERE(triangles, !=, fan_spare(vertex)) & ~fan_has(triangles, target)) << LANES * half;
        others += __builtin_popcount(i32x8_bits(WHERE(other->halves[half], !=, fan_spare(target))));
    }
    int kept_count = __builtin_popcount(kept);
    if (kept_count + others - 2 > MOST_VALENCE)
        return false;
    if (kept_count == 1) {
        // The target gains no neighbour, but in a tetrahedron it has the remaining triangle's reverse.
        uint32_t from = fan_corner(fan, __builtin_ctz(kept), FROM), to = fan_corner(fan, __builtin_ctz(kept), TO);
        for (int half = 0; half < 2; half++)
            joined |= i32x8_bits(fan_has(other->halves[half], from) & fan_has(other->halves[half], to));
        return !joined;
    }
    // The triangles that are kept form a strip, so one `from` is a common neighbour by right, and the rest must not be.
    bool target_locked = is_locked(block, target);
    EACH_BIT (lane, kept) {
        uint32_t neighbour = fan_corner(fan, lane, FROM);
        joined += i32x8_bits(fan_has(other->halves[0], neighbour) | fan_has(other->halves[1], neighbour)) != 0 ||
                  (target_locked && is_locked(block, neighbour));
    }
    return joined == 1;
}

static bool keeps_bound(const Block *block, uint32_t vertex, uint32_t target)
{
    uint32_t bases[MOST_VALENCE][2];
    size_t count = 0;
    for (size_t lane = 0; lane < block->sizes[vertex]; lane++) {
        uint32_t from = fan_corner(&block->fans[vertex], lane, FROM), to = fan_corner(&block->fans[vertex], lane, TO);
        if (from == vertex || from == target || to == target)
            continue;
        bases[count][0] = block->vertices[from];
        bases[count++][1] = block->vertices[to];
    }
    return error_bound_holds(block->round->bound, block->scratch, block->vertices[target], bases, count);
}

ALWAYS_INLINE void mark_stale(Block *block, uint32_t vertex)
{
    if (is_locked(block, vertex))
        block->points[vertex][3] = LOCKED_STALE;
    if (block->costs[vertex] == COST_STALE || is_locked(block, vertex))
        return;
    block->costs[vertex] = COST_STALE;
    block->stale[block->stale_count++] = vertex;
}

ALWAYS_INLINE void collapse(Block *block, uint32_t vertex, uint32_t target, F32x4 offset)
{
    const Fan *fan = &block->fans[vertex];
    uint32_t merged[3 * LANES], size = 0;
    unsigned neighbours = 0;
    for (int half = 0; half < 2; half++) {
        I32x8 own = fan->halves[half], other = block->fans[target].halves[half];
        I32x8 used = WHERE(own, !=, fan_spare(vertex));
        size += i32x8_store_where(merged + size, other, WHERE(other, !=, fan_spare(target)) & ~fan_has(other, vertex));
        size += i32x8_store_where(merged + size, own, used & ~fan_has(own, target));
        neighbours |= i32x8_bits(used & WHERE(fan_from(own), !=, (int32_t)target)) << LANES * half;
    }
    int32_t change = (int32_t)(vertex ^ target);
    EACH_BIT (lane, neighbours) {
        uint32_t neighbour = fan_corner(fan, lane, FROM);
        for (int half = 0; half < 2; half++) {
            I32x8 *triangles = &block->fans[neighbour].halves[half], from = fan_from(*triangles),
                  to = fan_to(*triangles);
            from ^= WHERE(from, ==, (int32_t)vertex) & change;
            to ^= WHERE(to, ==, (int32_t)vertex) & change;
            *triangles = i32x8_select(WHERE(from, ==, to), fan_spare(neighbour), from | (I32x8)((U32x8)to << TO_SHIFT));
        }
        if (block->costs[neighbour] == COST_STUCK)
            mark_stale(block, neighbour);
    }
    assert(size <= MOST_VALENCE);
    fan_set(block, target, merged, size);
    Quadric moved = quadric_moved(block->quadrics[vertex], offset);
    moved.normal = is_locked(block, target) ? (F32x4){0} : moved.normal + (F32x4){0, 0, 0, 1}; // Borders keep theirs.
    quadric_add(&block->quadrics[target], moved);
    mark_stale(block, target);
    block->costs[vertex] = COST_STUCK;
    block->into[vertex] = target;
    block->removed[block->removed_count++] = vertex;
}

// Makes the vertex's cheapest collapse that is allowed, if that is within the threshold.
ALWAYS_INLINE void visit(Block *block, uint32_t vertex, float threshold)
{
    F32x8 costs[2];
    price(block, vertex, costs);
    for (;;) {
        float cost = block->costs[vertex] = least(costs);
        if (cost > threshold)
            return;
        uint32_t bits;
        memcpy(&bits, &cost, sizeof bits);
        uint32_t target = fan_corner(&block->fans[vertex], bits % MOST_VALENCE, FROM);
        F32x4 offset = xyz_only(block->points[target] - block->points[vertex]);
        if (group_of(block, vertex) == group_of(block, target) && keeps_shape(block, vertex, target, offset) &&
            keeps_topology(block, vertex, target) && (!block->round->bound || keeps_bound(block, vertex, target))) {
            collapse(block, vertex, target, offset);
            return;
        }
        for (int half = 0; half < 2; half++)
            costs[half] = f32x8_select(WHERE(costs[half], ==, cost), f32x8_all(COST_STUCK), costs[half]);
    }
}

// A vertex that has absorbed another sits the rest of the sweep out, which spreads the collapses evenly.
static bool sweep(Block *block, float threshold, uint32_t quota, Error *err)
{
    for (uint32_t first = 0; first < block->count && block->removed_count < quota; first += LANES) {
        unsigned due = i32x8_bits(WHERE(f32x8_load(block->costs + first), <=, threshold));
        if (due && block->round->bound && !task_continue(err))
            return false;
        EACH_BIT (lane, due)
            if (block->costs[first + lane] <= threshold && block->removed_count < quota)
                visit(block, first + lane, threshold);
    }
    for (uint32_t i = 0; i < block->stale_count; i++)
        block->costs[block->stale[i]] = least_cost(block, block->stale[i]);
    block->stale_count = 0;
    return true;
}

static bool sweep_all(Block *block, uint32_t quota, Error *err)
{
    const CollapseRound *round = block->round;
    for (float threshold = round->least_cost; block->removed_count < quota;) {
        uint32_t before = block->removed_count;
        if (!sweep(block, threshold, quota, err))
            return false;
        // The last threshold is used until it does little.
        if (threshold == round->most_cost && 4 * (block->removed_count - before) <= block->count - before)
            break;
        threshold = MIN(threshold * THRESHOLD_GROWTH, round->most_cost);
    }
    return true;
}

static bool is_beside_cap(const Block *block, uint32_t vertex)
{
    int groups = group_of(block, vertex);
    for (size_t lane = 0; lane < block->sizes[vertex]; lane++)
        groups |= group_of(block, fan_corner(&block->fans[vertex], lane, FROM));
    return groups != GROUP_SURFACE;
}

// Moves the vertex to where its quadric is least, by Cramer's rule.
static void optimise_position(Block *block, uint32_t vertex)
{
    Quadric *quadric = &block->quadrics[vertex];
    float inverse_weight = 1 / quadric_weight(quadric);
    F32x4 diagonal = quadric->diagonal * inverse_weight + DAMPING, off = quadric->off_diagonal * inverse_weight;
    F32x4 x = {diagonal[0], off[0], off[2]}, y = {off[0], diagonal[1], off[1]}, z = {off[2], off[1], diagonal[2]};
    F32x4 b = quadric->linear * inverse_weight, yz = xyz_cross(y, z);
    F32x4 offset = (yz * b[0] + xyz_cross(z, x) * b[1] + xyz_cross(x, y) * b[2]) / -xyz_dot(x, yz);
    F32x4 point = block->points[vertex] + xyz_only(offset);
    offset = point - block->points[vertex]; // As it has been rounded.
    if (!keeps_shape(block, vertex, vertex, offset))
        return;
    block->points[vertex] = point;
    *quadric = quadric_moved(*quadric, offset);
}

// The gradient of each channel of a shade counts as a plane across the surface, so its edges are kept as creases are.
// `steps` lead from the first corner to the others, as `edges` do.
ALWAYS_INLINE void add_shade_planes(Quadric *quadric, const F32x4 steps[2], const F32x4 edges[2], float area)
{
    F32x4 normal = quadric->normal / area, across[2] = {xyz_cross(edges[1], normal), xyz_cross(normal, edges[0])};
    float weight = SHADE_WEIGHT / MAX(area, SHADE_LEAST_AREA);
    for (int channel = 0; channel < 4; channel++)
        quadric_add_direction(quadric, steps[0][channel] * across[0] + steps[1][channel] * across[1], weight);
}

ALWAYS_INLINE F32x4 shade_at(const Color *shades, uint32_t vertex)
{
    Color shade = shades[vertex];
    return __builtin_convertvector((I32x4){shade.red, shade.green, shade.blue, shade.alpha}, F32x4) *
           (1.0f / UINT8_MAX);
}

ALWAYS_INLINE Quadric triangle_quadric(const CollapseRound *round, const uint32_t *corners)
{
    const float *positions = round->input->positions;
    uint32_t a = corners[0], b = corners[1], c = corners[2];
    F32x4 origin = xyz_load(positions, a);
    F32x4 edges[2] = {(xyz_load(positions, b) - origin) * round->scale,
                      (xyz_load(positions, c) - origin) * round->scale};
    Quadric quadric = {.normal = xyz_cross(edges[0], edges[1])};
    float area = sqrtf(xyz_dot(quadric.normal, quadric.normal)) + 1e-20f;
    quadric_add_direction(&quadric, quadric.normal, 1 / area);

    const uint8_t *groups = round->groups;
    if (groups && (groups[a] != groups[b] || groups[a] != groups[c])) {
        // The strip between a cap and the surface must stay narrow. Its side on the cap is a staircase, so only the
        // triangles that have an edge on its other side say which way it runs.
        int lowest = MIN(groups[a], MIN(groups[b], groups[c]));
        float low[3] = {groups[a] == lowest, groups[b] == lowest, groups[c] == lowest};
        if (low[0] + low[1] + low[2] == 2)
            add_shade_planes(&quadric,
                             (F32x4[]){{RIM_CONTRAST * (low[1] - low[0])}, {RIM_CONTRAST * (low[2] - low[0])}}, edges,
                             area);
        return quadric;
    }
    for (size_t i = 0; i < COUNT_OF(round->shades) && round->shades[i]; i++) {
        const Color *shades = round->shades[i];
        if (memcmp(&shades[a], &shades[b], sizeof(Color)) == 0 && memcmp(&shades[a], &shades[c], sizeof(Color)) == 0)
            continue;
        F32x4 first = shade_at(shades, a);
        add_shade_planes(&quadric, (F32x4[]){shade_at(shades, b) - first, shade_at(shades, c) - first}, edges, area);
    }
    return quadric;
}

ALWAYS_INLINE void load_triangles(Block *block, uint32_t index, bool with_quadrics)
{
    const CollapseRound *round = block->round;
    const uint32_t *places = round->partition.places, *indices = round->mesh.indices;
    const BlockLists *lists = &round->partition.triangles;
    const uint32_t *end = lists->items + lists->starts[index + 1];
    uint32_t *sizes = block->sizes, foreign = block->count;
    Fan *fans = block->fans;
    Quadric *quadrics = block->quadrics;
    for (const uint32_t *triangle = lists->items + lists->starts[index]; triangle < end; triangle++) {
        __builtin_prefetch(indices + 3 * (size_t)*MIN(triangle + PREFETCH_AHEAD, end - 1));
        const uint32_t *corners = indices + 3 * (size_t)*triangle;
        uint32_t own[3];
        for (int i = 0; i < 3; i++)
            own[i] = MIN(places[corners[i]] - (index << PLACE_BITS), foreign);
        for (int i = 0; i < 3; i++) {
            uint32_t others = own[(i + 1) % 3] | own[(i + 2) % 3] << TO_SHIFT;
            memcpy((char *)&fans[own[i]] + sizes[own[i]]++ % MOST_VALENCE * sizeof others, &others, sizeof others);
        }
        if (!with_quadrics)
            continue;
        Quadric quadric = triangle_quadric(round, corners);
        for (int i = 0; i < 3; i++) {
            quadrics[own[i]].diagonal += quadric.diagonal;
            quadrics[own[i]].off_diagonal += quadric.off_diagonal;
            quadrics[own[i]].normal += quadric.normal;
        }
    }
}

// Whether the first `lanes` of a fan make one closed ring. `next` leads every vertex to the foreign one, before and
// after.
ALWAYS_INLINE bool is_one_ring(const Block *block, uint32_t vertex, int lanes, uint32_t *next)
{
    const Fan *fan = &block->fans[vertex];
    for (int lane = 0; lane < lanes; lane++)
        next[fan_corner(fan, lane, FROM)] = fan_corner(fan, lane, TO);
    next[vertex] = next[block->count] = block->count;
    uint32_t start = fan_corner(fan, 0, FROM), at = start, returns = 0;
    for (int lane = 0; lane < lanes; lane++) {
        at = next[at];
        returns |= (uint32_t)(at == start) << lane;
    }
    for (int lane = 0; lane < lanes; lane++)
        next[fan_corner(fan, lane, FROM)] = block->count;
    return block->sizes[vertex] >= 3 && (returns & -returns) == 1u << (block->sizes[vertex] - 1);
}

static void load(Block *block, uint32_t index)
{
    const CollapseRound *round = block->round;
    uint32_t count = block->count, *next = block->removed;
    for (uint32_t vertex = 0; vertex < count; vertex++) {
        uint32_t ahead = block->vertices[MIN(vertex + PREFETCH_AHEAD, count - 1)];
        __builtin_prefetch(&round->mesh.points[ahead]);
        if (!round->first)
            __builtin_prefetch(&round->quadrics[ahead]);
        F32x4 point = round->mesh.points[block->vertices[vertex]];
        block->points[vertex] = xyz_only(point);
        block->costs[vertex] = point[3];
        block->quadrics[vertex] = round->first ? (Quadric){0} : round->quadrics[block->vertices[vertex]];
        block->into[vertex] = vertex;
        next[vertex] = count;
    }
    block->points[count] = (F32x4){NAN, NAN, NAN, 1}; // No collapse into another block has a price.
    block->quadrics[count] = (Quadric){0};
    memset(block->sizes, 0, (count + 1) * sizeof *block->sizes);
    if (round->first)
        load_triangles(block, index, true);
    else
        load_triangles(block, index, false);
    // The mesh's own normals are smoother than its triangles'.
    for (uint32_t vertex = 0; round->first && round->input->normals && vertex < count; vertex++) {
        F32x4 *normal = &block->quadrics[vertex].normal;
        *normal = xyz_load(round->input->normals, block->vertices[vertex]) * sqrtf(xyz_dot(*normal, *normal));
    }
    for (uint32_t vertex = 0; vertex < count; vertex++)
        fan_set(block, vertex, &block->fans[vertex], block->sizes[vertex]);
    for (uint32_t vertex = 0; vertex < count; vertex++) {
        uint32_t size = block->sizes[vertex];
        bool free = size <= LANES ? is_one_ring(block, vertex, LANES, next)
                                  : size <= MOST_VALENCE && is_one_ring(block, vertex, MOST_VALENCE, next);
        if (!free || group_of(block, vertex) == GROUP_PINNED) {
            block->costs[vertex] = COST_STUCK;
            block->points[vertex][3] = round->first ? LOCKED_STALE : LOCKED;
        } else if (round->first) {
            block->costs[vertex] = least_cost(block, vertex);
        }
    }
    f32x8_store(block->costs + count, f32x8_all(COST_STUCK));
}

static void store(Block *block)
{
    const CollapseRound *round = block->round;
    // A target is removed after the vertices that it absorbs, if at all.
    for (uint32_t i = block->removed_count; i-- > 0;) {
        uint32_t vertex = block->removed[i];
        block->into[vertex] = block->into[block->into[vertex]];
        round->survivors[block->vertices[vertex]] = block->vertices[block->into[vertex]];
    }
    uint32_t *left = block->stale, left_count = 0;
    for (uint32_t vertex = 0; vertex < block->count; vertex++) {
        left[left_count] = vertex;
        left_count += block->into[vertex] == vertex;
    }
    for (uint32_t i = 0; i < left_count; i++) {
        __builtin_prefetch(&round->quadrics[block->vertices[left[MIN(i + PREFETCH_AHEAD, left_count - 1)]]], 1);
        uint32_t vertex = left[i];
        const I32x8 *halves = block->fans[vertex].halves;
        float cost = block->costs[vertex];
        if (!is_locked(block, vertex)) {
            if (round->optimise_positions && !(round->groups && is_beside_cap(block, vertex)))
                optimise_position(block, vertex);
        } else if (i32x8_bits(fan_has(halves[0], block->count) | fan_has(halves[1], block->count))) {
            // Another round's cuts will free it.
            cost = block->points[vertex][3] == LOCKED_STALE ? least_cost(block, vertex)
                                                            : round->mesh.points[block->vertices[vertex]][3];
        }
        F32x4 point = block->points[vertex];
        point[3] = cost;
        round->mesh.points[block->vertices[vertex]] = point;
        round->quadrics[block->vertices[vertex]] = block->quadrics[vertex];
    }
}

bool SIMD(collapse_block)(const CollapseRound *round, uint32_t index, uint32_t quota, Error *err)
{
    const BlockLists *lists = &round->partition.vertices;
    Block block = {round, lists->items + lists->starts[index],
                   .count = lists->starts[index + 1] - lists->starts[index]};
    if (block.count > BLOCK_MOST_VERTICES) {
        for (uint32_t i = 0; round->first && i < block.count; i++)
            round->quadrics[block.vertices[i]] = (Quadric){0};
        return true;
    }
    size_t room = block.count + LANES;
    bool ok =
        (block.fans = mem_alloc(room, sizeof(Fan) + sizeof(Quadric) + sizeof(F32x4) + 5 * sizeof(uint32_t), err)) &&
        (!round->bound || (block.scratch = error_scratch_new(err)));
    if (ok) {
        block.quadrics = (Quadric *)(block.fans + room);
        block.points = (F32x4 *)(block.quadrics + room);
        block.costs = (float *)(block.points + room);
        block.sizes = (uint32_t *)(block.costs + room);
        block.into = block.sizes + room;
        block.removed = block.into + room;
        block.stale = block.removed + room;
        load(&block, index);
        ok = sweep_all(&block, quota, err);
    }
    if (ok)
        store(&block);
    mem_free(block.fans);
    mem_free(block.scratch);
    return ok;
}
