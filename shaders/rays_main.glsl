// Traces four rays of one tile, as a fragment shader or, with COMPUTE, as a compute shader. The output is no picture:
// it has the answer to each task in the same place.

uniform usamplerBuffer u_tasks; // Four ray codes, the tile's corner in pixels, and where its list's header is.
uniform vec3 u_plane;           // The ray through the picture's corner, and the side of a pixel, on the plane z = -1.
uniform vec3 u_surface;         // The threshold, the tint, and 2.

#ifdef COMPUTE
layout(local_size_x = 16, local_size_y = 4) in;
layout(std430, binding = 0) writeonly buffer Depths { vec4 depths[]; };
layout(std430, binding = 1) writeonly buffer Colors { vec4 colors[]; };
#define PLACE gl_GlobalInvocationID
#define o_depth depths[place]
#define o_color colors[place]
#else
layout(location = 0) out vec4 o_depth;
layout(location = 1) out vec4 o_color;
#define PLACE gl_FragCoord
#endif

// llvmpipe silently ends every loop once a shader has run 65,535 iterations in all. This one would end early too.
bool loops_were_cut_short()
{
    float rounds = 1.0;
    while (rounds <= u_surface.z)
        rounds *= u_surface.z;
    return rounds < 4.0;
}

// The first surface between two distances from the eye.
RayHit trace_rays(RayList list, Real3 direction, float start, float limit)
{
    RootSearch search = search_start();
    RaySlab slab = slab_before(list, start);
    while (!all(search.found)) {
        slab = slab_next(list, slab, limit);
        if (slab.stop <= slab.start)
            break;
        search = search_enter(search, slab);
        do
            search = search_step(list, direction, slab, search);
        while (any(search.searching));
    }
    return shade_hits(direction, refine_hits(list, direction, search));
}

void main()
{
    int place = int(PLACE.y) * TASK_COLUMNS + int(PLACE.x);
    uvec4 task = texelFetch(u_tasks, place);
    uvec4 codes = uvec4(task.x, task.x >> 16, task.y, task.y >> 16);
    vec4 column = float(task.z & 0xFFFFu) + vec4(codes & 0xFFu) / 16.0;
    vec4 row = float(task.z >> 16) + vec4(codes >> 8 & 0xFFu) / 16.0;

    vec4 header = texelFetch(u_balls, 2 * int(task.w));
    int first = int(task.w) + 1;
    RayList list = RayList(first, first + int(header.x), u_surface.x, u_surface.y, CUBIC, WEIGHTED, COLORED);
    Real3 direction = ray_direction(u_plane.x + column * u_plane.z, u_plane.y - row * u_plane.z);
    RayHit result = trace_rays(list, direction, header.y, header.z);
    o_depth = loops_were_cut_short() ? vec4(-1.0) : result.depth;
    o_color = result.color;
}
