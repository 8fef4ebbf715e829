// What the two compute shaders share: the buffers that render/balls/gpu_picture.c binds, and how work is dealt out.
// Follows rays_scene.glsl. BUILT is `readonly` where the grid is complete.

layout(local_size_x = GROUP_SIZE) in;

layout(std140, binding = 0) uniform SceneBlock { RayScene u_scene; };
#define SceneRef int
#define Paths int
#define Plane uint // Its offset in `planes`.
#define AT(scene) u_scene
#define SCENE 0

// The particles' arrays as they are, one after another: positions, and then any radii, strengths and colours.
layout(std430, binding = 0) restrict readonly buffer Source { uint source[]; };
layout(std430, binding = 1) restrict BUILT buffer Balls { vec4 balls[]; };  // Centres in cells, and 1 over reaches.
layout(std430, binding = 2) restrict BUILT buffer Lists { uvec2 lists[]; }; // Each cell's first entry, and its count.
layout(std430, binding = 3) restrict BUILT buffer Entries { uint entries[]; };
// For each cell, twice its distance to one that has a list, plus 1 if it lies inside the solid. Then room for a copy.
layout(std430, binding = 4) restrict BUILT buffer Codes { uint codes[]; };
// The pixels and the depths, each followed by a word that is 1 if the shaders gave up; then the planes in between.
layout(std430, binding = 5) restrict buffer Planes { uint planes[]; };

uniform int u_pass;
uniform uvec4 u_slice;  // This dispatch's first group; the pass's runs of groups; a number coprime to that; and 2.
uniform uvec4 u_arrays; // The count of balls, and where their radii (or 0), strengths and colours start in `source`.

#define PIXELS uint(u_scene.width * u_scene.height)
#define DEPTHS (PIXELS + 1u)
#define KIND FieldKind(u_scene.cubic != 0, true)

// Runs of groups are taken in a scattered order, so that each dispatch is a fair sample of its pass and foretells how
// long the next will take.
uint group_index()
{
    uint group = u_slice.x + gl_WorkGroupID.x;
    return group / RUN_GROUPS * u_slice.z % u_slice.y * RUN_GROUPS + group % RUN_GROUPS;
}

float strength_of(uint ball)
{
    return u_scene.weighted != 0 ? uintBitsToFloat(source[u_arrays.z + ball]) : 1.0;
}

// The picture is then drawn natively.
void give_up()
{
    planes[PIXELS] = 1u;
    planes[DEPTHS + PIXELS] = 1u;
}

// It may see that late, which only wastes time.
bool has_given_up()
{
    return planes[PIXELS] != 0u;
}

// llvmpipe silently ends every loop once a shader has run 65,535 iterations in all. This one would end early too.
void check_loops()
{
    float rounds = 1.0;
    while (rounds <= float(u_slice.w))
        rounds *= float(u_slice.w);
    if (rounds < 4.0)
        give_up();
}
