// The passes of a picture, with one invocation to a ray. Follows rays_light.glsl and rays_occlusion.glsl.
// With SHADES it has the passes for centres and edges, and without it those before, which need far fewer registers.

#define GROUP_SIDE 8
#define MOST_WORK (1 << 18) // The balls and cells that one sample may visit, which bounds the time of a dispatch.
#define SUM_UNIT 1048576.0  // Samples are added up as whole numbers.

#define SIZE ivec2(u_scene.width, u_scene.height)
#define HALF_SIZE ((SIZE + 1) / 2)
#define OCCLUSION (2u * DEPTHS)
#define BLURRED (OCCLUSION + uint(HALF_SIZE.x * HALF_SIZE.y))
#define CENTRES (u_scene.samples > 1 ? BLURRED + uint(HALF_SIZE.x * HALF_SIZE.y) : 0u)

int work_left;

GridBall ball_at(uint entry)
{
    vec4 placed = balls[entry];
    return GridBall(real3(placed.x, placed.y, placed.z), placed.w, strength_of(entry));
}

FieldSum sum_field(Real3 point, bool colored)
{
    int cell = int(cell_index(SCENE, cell_around(SCENE, point)));
    uvec2 list = lists[cell];
    FieldSum sum = sum_start();
    sum.value = (codes[cell] & 1u) != 0u ? FAR : 0.0;
    work_left -= int(list.y);
    for (uint i = list.x; i < list.x + list.y && work_left > 0; i++) {
        float color = colored ? float(source[u_arrays.w + entries[i]] & 0xFFFFFFu) : 0.0;
        sum = sum_ball(KIND, colored, sum, ball_at(entries[i]), color, point);
    }
    return sum;
}

// The distance to the surface, or 0.
float trace(Ray ray, float limit, float span, bool any_hit)
{
    Walk walk = walk_start(SCENE, ray, limit, span);
    float moved = walk.at;
    ray.origin = ray_at(ray, moved);
    walk.end -= moved;
    walk.at = 0.0;
    while (walk.at < walk.end && work_left > 0) {
        // Neighbouring invocations all jump first, so that they then probe together.
        int index;
        uint gap;
        float stop;
        do {
            Real3 cell = walk_cell(SCENE, ray, walk.at);
            index = int(cell_index(SCENE, cell));
            gap = codes[index] / 2u;
            stop = walk_stop(SCENE, ray, walk, cell, float(gap));
            walk.at = gap > 0u ? stop : walk.at;
        } while (--work_left > 0 && gap > 0u && walk.at < walk.end);
        if (gap > 0u)
            break;
        float stride = walk_stride(walk, stop);
        Real3 centre = ray_at(ray, walk.at + stride * (0.5 * float(GRID_STEPS)));
        uvec2 list = lists[index];
        GridProbe probe = probe_start();
        for (uint i = list.x; i < list.x + list.y; i++)
            probe = probe_ball(KIND, probe, ball_at(entries[i]), centre, ray.direction, stride);
        work_left -= int(list.y);
        walk = walk_probe(SCENE, ray, walk, stop, probe, any_hit);
    }
    if (walk.found < 0.0)
        return 0.0;
    if (any_hit)
        return max(moved + walk.found, 1e-12);
    return moved + walk_refine(SCENE, ray, walk, sum_field(ray_at(ray, walk.found), false));
}

Ray aim(vec2 place)
{
    work_left = has_given_up() ? 0 : MOST_WORK;
    Ray ray = camera_ray(SCENE, place.x, place.y);
    if (work_left > 0 && among_balls(SCENE, ray.origin))
        ray.side = side_of(SCENE, ray.origin, sum_field(ray.origin, false));
    return ray;
}

void finish_sample()
{
    if (work_left <= 0)
        give_up();
}

Hit find_hit(Ray ray, float along)
{
    Hit hit = floor_hit(SCENE, ray);
    if (along > 0.0 && work_left > 0)
        hit = ball_hit(SCENE, ray, hit, along, sum_field(ray_at(ray, along), u_scene.colored != 0));
    return hit;
}

uint pixel_index(ivec2 pixel)
{
    return uint(pixel.y * SIZE.x + pixel.x);
}

// Stands in for trace() on the ray through a pixel's centre.
float recall_depth(Ray ray, ivec2 pixel)
{
    return uintBitsToFloat(planes[DEPTHS + pixel_index(pixel)]) / depth_rate(SCENE, ray);
}

Bits occlusion_texel(Plane plane, Real index)
{
    return planes[plane + uint(index)];
}

// Of one of this group's invocations, in a plane of this size. It may lie outside.
ivec2 place_of(uint invocation, ivec2 size)
{
    int group = int(group_index()), columns = (size.x + GROUP_SIDE - 1) / GROUP_SIDE;
    return ivec2(group % columns, group / columns) * GROUP_SIDE +
           ivec2(int(invocation) % GROUP_SIDE, int(invocation) / GROUP_SIDE);
}

// A path goes on as one of its branches, and leaves at most one here. A translucent surface leaves one more.
Path stack[MOST_BOUNCES + 2];
int stack_size;

void path_push(Paths paths, Mask wanted, Path path)
{
    if (wanted)
        stack[stack_size++] = path;
}

#ifdef SHADES

shared uint chosen[GROUP_SIZE], chosen_count, sums[4 * GROUP_SIZE];

Shade shade_sample(ivec2 pixel, vec2 place)
{
    Shade total = Shade(gray(0.0), 0.0);
    stack[0] = path_start(SCENE, aim(place));
    stack_size = 1;
    for (bool is_first = true; stack_size > 0 && work_left > 0; is_first = false) {
        Path path = stack[--stack_size];
        float along = is_first && u_pass == DRAW_CENTRES ? recall_depth(path.ray, pixel)
                                                         : trace(path.ray, floor_distance(SCENE, path.ray),
                                                                 is_first ? FAR : u_scene.first_span, false);
        Hit hit = find_hit(path.ray, along);
        float lit = 1.0, open = 1.0;
        if (u_scene.shadows != 0) {
            float limit = shadow_limit(SCENE, path.ray, hit);
            lit = key_visibility(SCENE, path.ray, hit,
                                 trace(shadow_ray(SCENE, path.ray, hit), limit, u_scene.first_span, true) > 0.0);
        }
        if (is_first && u_scene.occlusion != 0)
            open = occlusion_at(SCENE, BLURRED, place.x, place.y, hit_depth(SCENE, path.ray, hit));
        Shade shade = path_end(SCENE, 0, path, hit, lit, open);
        total = Shade(real3_add(total.color, shade.color), total.alpha + shade.alpha);
    }
    finish_sample();
    return shade_pixel(SCENE, total, place.x, place.y);
}

vec4 centre_levels(ivec2 pixel)
{
    return round(unpackUnorm4x8(planes[CENTRES + pixel_index(clamp(pixel, ivec2(0), SIZE - 1))]) * 255.0);
}

// As in ray_caster.c.
bool stands_out(ivec2 pixel, ivec2 apart)
{
    vec4 mean = floor((centre_levels(pixel - apart) + centre_levels(pixel + apart)) * 0.5);
    return any(greaterThan(abs(centre_levels(pixel) - mean), vec4(EDGE_CONTRAST)));
}

// The group lists the pixels that it must draw, and shares their samples out, so that few invocations stand idle.
void main()
{
    uint own = gl_LocalInvocationIndex;
    ivec2 pixel = place_of(own, SIZE);
    bool edges = u_pass == DRAW_EDGES, exists = all(lessThan(pixel, SIZE));
    bool is_chosen = exists && (!edges || stands_out(pixel, ivec2(1, 0)) || stands_out(pixel, ivec2(0, 1)));
    for (uint channel = 0u; channel < 4u; channel++)
        sums[4u * own + channel] = 0u;
    if (own == 0u)
        chosen_count = 0u;
    memoryBarrierShared();
    barrier();
    if (is_chosen)
        chosen[atomicAdd(chosen_count, 1u)] = own;
    memoryBarrierShared();
    barrier();

    uint samples = edges ? uint(u_scene.samples) : 1u;
    for (uint task = own; task < chosen_count * samples; task += uint(GROUP_SIZE)) {
        uint owner = chosen[task / samples];
        ivec2 other = place_of(owner, SIZE);
        Triple offset = u_scene.offsets[task % samples];
        Shade shade = shade_sample(other, vec2(other) + (edges ? vec2(offset.x, offset.y) : vec2(0.5)));
        uvec4 units =
            uvec4(clamp(vec4(shade.color.x, shade.color.y, shade.color.z, shade.alpha), 0.0, 1.0) * SUM_UNIT + 0.5);
        atomicAdd(sums[4u * owner], units.x);
        atomicAdd(sums[4u * owner + 1u], units.y);
        atomicAdd(sums[4u * owner + 2u], units.z);
        atomicAdd(sums[4u * owner + 3u], units.w);
    }
    check_loops();
    memoryBarrierShared();
    barrier();

    vec4 mean = vec4(sums[4u * own], sums[4u * own + 1u], sums[4u * own + 2u], sums[4u * own + 3u]) /
                (SUM_UNIT * float(samples));
    if (is_chosen)
        planes[(edges ? 0u : CENTRES) + pixel_index(pixel)] = pixel_bits(Shade(real3(mean.x, mean.y, mean.z), mean.w));
    else if (exists)
        planes[pixel_index(pixel)] = planes[CENTRES + pixel_index(pixel)];
}

#else

float measure_depth(ivec2 pixel)
{
    Ray ray = aim(vec2(pixel) + 0.5);
    float along = trace(ray, floor_distance(SCENE, ray), FAR, false);
    finish_sample();
    return along * depth_rate(SCENE, ray);
}

Bits measure_occlusion(ivec2 texel)
{
    Ray seen = aim(vec2(2 * texel) + 0.5);
    Hit hit = find_hit(seen, recall_depth(seen, 2 * texel));
    Ray ray =
        occlusion_ray(seen, hit, real3_all(u_scene.spokes[texel.y % SPOKE_SIDE * SPOKE_SIDE + texel.x % SPOKE_SIDE]));
    float along = trace(ray, occlusion_limit(SCENE, ray, hit), u_scene.first_span, true);
    finish_sample();
    return occlusion_found(SCENE, ray, along, hit_depth(SCENE, seen, hit));
}

void main()
{
    ivec2 size = u_pass == DRAW_DEPTH ? SIZE : HALF_SIZE, place = place_of(gl_LocalInvocationIndex, size);
    if (any(greaterThanEqual(place, size)))
        return;
    uint index = uint(place.y * size.x + place.x);
    if (u_pass == DRAW_DEPTH)
        planes[DEPTHS + index] = floatBitsToUint(measure_depth(place));
    else if (u_pass == DRAW_OCCLUSION)
        planes[OCCLUSION + index] = measure_occlusion(place);
    else
        planes[BLURRED + index] = occlusion_blur(SCENE, OCCLUSION, float(place.x), float(place.y));
    check_loops();
}

#endif
