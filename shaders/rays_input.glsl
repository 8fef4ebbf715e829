// What rays.glsl needs of its includer, from a buffer texture: llvmpipe reads those faster than storage buffers.

uniform samplerBuffer u_balls; // Two texels a ball. Before each list is a header: its length, start and limit.

struct ViewBall {
    float x, y, z, scale;
    float front, back, strength, color;
};

struct RayList {
    int first, end;
    float threshold, tint;
    bool cubic, weighted, colored;
};

ViewBall list_ball(RayList list, int i)
{
    vec4 place = texelFetch(u_balls, 2 * i), rest = texelFetch(u_balls, 2 * i + 1);
    return ViewBall(place.x, place.y, place.z, place.w, rest.x, rest.y, rest.z, rest.w);
}

#define list_chord(list, i, direction) chord_of(list, list_ball(list, i), direction)
