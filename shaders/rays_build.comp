// Builds the grid of rays_grid.glsl, which it follows. A counting sort gives each cell the balls whose boxes meet it.

// One invocation lists a ball of up to this many cells. Larger ones are queued, and all invocations share each.
#define MOST_OWN_CELLS 512u
#define LONGEST_LIST 32768u // One invocation must get through it, well within any watchdog's patience.

layout(std430, binding = 6) restrict buffer Counters
{
    uint entry_count, large_count;
    uint large_balls[];
};

uniform vec4 u_grid;  // The low corner, and a cell's share of a unit.
uniform vec2 u_reach; // In cells, for each unit of radius; and the radius of balls that have none.
uniform uvec2 u_room; // For entries, and for large balls.

#define SIDES uvec3(u_scene.cells.x, u_scene.cells.y, u_scene.cells.z)
#define CELLS (SIDES.x * SIDES.y * SIDES.z)

uvec3 unfold(uint index, uvec3 sides)
{
    return uvec3(index % sides.x, index / sides.x % sides.y, index / (sides.x * sides.y));
}

void place_ball(uint ball)
{
    vec3 position = uintBitsToFloat(uvec3(source[3u * ball], source[3u * ball + 1u], source[3u * ball + 2u]));
    float reach = u_reach.x * (u_arrays.y != 0u ? uintBitsToFloat(source[u_arrays.y + ball]) : u_reach.y);
    precise vec3 centre = (position - u_grid.xyz) * u_grid.w;
    balls[ball] = vec4(centre, reach > SMALLEST_REACH ? 1.0 / reach : 0.0);
}

// Returns how many cells the ball's box meets. Counting and filling must agree on that to the bit.
uint cells_met(uint ball, out uvec3 first, out uvec3 sides)
{
    vec4 placed = balls[ball];
    precise float reach = 1.0 / max(placed.w, 1e-20);
    precise vec3 low = placed.xyz - reach, high = placed.xyz + reach;
    first = uvec3(clamp(low, vec3(0.0), vec3(SIDES - 1u)));
    sides = uvec3(clamp(high, vec3(0.0), vec3(SIDES - 1u))) - first + 1u;
    return placed.w > 0.0 ? sides.x * sides.y * sides.z : 0u;
}

// Counts the ball in, or adds it to, every `stride`-th of its cells from `start` on.
void list_ball(uint ball, uint start, uint stride, bool fills)
{
    uvec3 first, sides;
    uint count = cells_met(ball, first, sides);
    for (uint i = start; i < count; i += stride) {
        uvec3 cell = first + unfold(i, sides);
        uint index = (cell.z * SIDES.y + cell.y) * SIDES.x + cell.x, place = atomicAdd(lists[index].y, 1u);
        if (fills && lists[index].x + place < u_room.x)
            entries[lists[index].x + place] = ball;
    }
}

void list_small_ball(uint ball, bool fills)
{
    uvec3 first, sides;
    if (cells_met(ball, first, sides) <= MOST_OWN_CELLS) {
        list_ball(ball, 0u, 1u, fills);
    } else if (!fills) {
        uint place = atomicAdd(large_count, 1u);
        if (place < u_room.y)
            large_balls[place] = ball;
        else
            give_up();
    }
}

// Each ball starts at another invocation, so that those of a few hundred cells do not all fall to the same ones.
void list_large_balls(uint invocation, bool fills)
{
    uint invocations = u_slice.y * RUN_GROUPS * uint(GROUP_SIZE);
    for (uint i = 0u; i < min(large_count, u_room.y); i++)
        list_ball(large_balls[i], (invocation + i * MOST_OWN_CELLS) % invocations, invocations, fills);
}

void allocate_list(uint cell)
{
    uint count = lists[cell].y, first = count > 0u ? atomicAdd(entry_count, count) : 0u;
    if (count > LONGEST_LIST || first + count > u_room.x)
        give_up();
    lists[cell] = uvec2(first, 0u);
}

bool is_deep(ivec3 cell, uint first, uint count)
{
    for (int subcell = 0; subcell < 64; subcell++) {
        Real3 point = real3(subcell_centre(cell.x, subcell >> 3 & 1, float(subcell & 1)),
                            subcell_centre(cell.y, subcell >> 4 & 1, float(subcell >> 1 & 1)),
                            subcell_centre(cell.z, subcell >> 5, float(subcell >> 2 & 1)));
        Tangent tangent = tangent_start();
        for (uint i = first; i < first + count; i++) {
            vec4 ball = balls[entries[i]];
            float strength = strength_of(entries[i]);
            if (strength < 0.0)
                return false;
            Real3 to_ball = real3_scale(real3_sub(real3(ball.x, ball.y, ball.z), point), ball.w);
            tangent = tangent_add(KIND.cubic, tangent, to_ball, ball.w, strength);
        }
        if (!tangent_is_deep(KIND.cubic, tangent, SUBCELL_MARGIN, u_scene.threshold))
            return false;
    }
    return true;
}

// Bounds the field in each octant of the cell, and drops the entries whose balls do not reach it.
uint classify_cell(uint index)
{
    vec3 cell = vec3(unfold(index, SIDES));
    Interval fields[8];
    for (int octant = 0; octant < 8; octant++)
        fields[octant] = Interval(0.0, 0.0);
    uvec2 list = lists[index];
    uint kept = 0u;
    for (uint i = 0u; i < list.y; i++) {
        uint entry = entries[list.x + i];
        vec4 placed = balls[entry];
        GridBall ball = GridBall(real3(placed.x, placed.y, placed.z), placed.w, strength_of(entry));
        bool reaches = false;
        for (int octant = 0; octant < 8; octant++) {
            Interval base = ball_in_box(ball, half_cell(cell.x, float(octant & 1), u_scene.cells.x),
                                        half_cell(cell.y, float(octant >> 1 & 1), u_scene.cells.y),
                                        half_cell(cell.z, float(octant >> 2), u_scene.cells.z));
            fields[octant] = bound_ball(KIND, fields[octant], ball, base);
            reaches = reaches || base.high > 0.0;
        }
        if (reaches)
            entries[list.x + kept++] = entry;
    }
    Interval field = fields[0];
    for (int octant = 1; octant < 8; octant++)
        field = Interval(min(field.low, fields[octant].low), max(field.high, fields[octant].high));
    bool inside = field.low > u_scene.threshold;
    ivec3 at = ivec3(cell);
    if (!inside && field.high > u_scene.threshold && tries_subcells(SCENE, at.x, at.y, at.z, kept))
        inside = is_deep(at, list.x, kept);
    bool has_list = field.high > u_scene.threshold && !inside;
    lists[index].y = has_list ? kept : 0u;
    return has_list ? 0u : uint(2 * MOST_GAP) + uint(inside);
}

// The distance transform, along one axis. Its three passes go to and fro, and end in the first half of `codes`.
void spread_gaps(uint index, int axis)
{
    uint from = axis == 1 ? 0u : CELLS, code = codes[from + index], gap = code / 2u;
    int at = int(unfold(index, SIDES)[axis]), stride = int(uvec3(1u, SIDES.x, SIDES.x * SIDES.y)[axis]);
    for (int apart = max(1 - MOST_GAP, -at); apart < min(MOST_GAP, int(SIDES[axis]) - at); apart++)
        gap = min(gap, max(codes[int(from + index) + apart * stride] / 2u, uint(abs(apart))));
    codes[CELLS - from + index] = 2u * gap + (code & 1u);
}

void main()
{
    uint index = group_index() * uint(GROUP_SIZE) + gl_LocalInvocationIndex;
    if (has_given_up())
        return;
    if (u_pass == BUILD_COUNT_LARGE || u_pass == BUILD_FILL_LARGE) {
        list_large_balls(index, u_pass == BUILD_FILL_LARGE);
    } else if (u_pass == BUILD_COUNT || u_pass == BUILD_FILL) {
        if (index < u_arrays.x && u_pass == BUILD_COUNT)
            place_ball(index);
        if (index < u_arrays.x)
            list_small_ball(index, u_pass == BUILD_FILL);
    } else if (index < CELLS) {
        if (u_pass == BUILD_ALLOCATE)
            allocate_list(index);
        else if (u_pass == BUILD_CLASSIFY)
            codes[CELLS + index] = classify_cell(index);
        else
            spread_gaps(index, u_pass - BUILD_SPREAD_X);
    }
    check_loops();
}
