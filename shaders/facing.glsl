// What a mesh's fragment shows: which side of the surface, along which ray, or nothing. Follows sight.glsl.

centroid in vec3 v_position;
centroid in vec3 v_normal;
centroid in float v_occlusion;
in vec2 v_upward; // Its quotient is the pixel's v.

uniform vec2 u_fade;   // The shares of the pixels that a mesh leaves out, from the bottom and the top of the dither.
uniform vec2 u_lowest; // If x is 1, what is lower than y from the eye is left out.

// A 4 x 4 Bayer matrix, from 0 to 1.
float dither()
{
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    int crossed = pixel.x ^ pixel.y;
    return (float((crossed & 1) << 3 | (pixel.y & 1) << 2 | (crossed & 2) | (pixel.y & 2) >> 1) + 0.5) / 16.0;
}

// A shader that may discard loses early depth tests, so a pass that leaves nothing out defines UNCLIPPED.
void clip_landscape()
{
#ifndef UNCLIPPED
    if (any(lessThan(v_position.xz, u_clip.xy)) || any(greaterThan(v_position.xz, u_clip.zw)) ||
        dither() < u_fade.x || dither() > 1.0 - u_fade.y || (u_lowest.x > 0.0 && v_position.y < u_lowest.y))
        discard;
#endif
}

// Snapping corners to the pixel grid can turn a sliver over, or let the far side of a silhouette win the depth test,
// which leaves a lone dark pixel. The bias pushes back faces away by more than such errors, as a polygon offset would.
// It costs the early depth test.
bool shows_front()
{
#ifdef BIAS_BACK_FACES
    float share = min(1.5e-4 + fwidth(gl_FragCoord.w) / gl_FragCoord.w * (1.0 / 64.0), 1e-3);
    gl_FragDepth = gl_FrontFacing ? gl_FragCoord.z : mix(gl_FragCoord.z, u_depth.z, share);
#endif
    return gl_FrontFacing;
}

Sight sight_of_fragment()
{
    vec2 across = vec2(dot(v_position, u_right), dot(v_position, u_up)) / u_lens;
    across /= u_parallel > 0.0 ? 1.0 : dot(v_position, u_forward);
    return sight_through(across.x, across.y, abs(dFdy(v_upward.x / v_upward.y)));
}

Real3 normal_of_fragment()
{
    return real3_normalize(real3_all(v_normal));
}
