// A landscape, shaded as it is drawn. Follows atmosphere.glsl, landscape.glsl and facing.glsl.

centroid in vec3 v_position;
centroid in vec3 v_normal;
centroid in vec2 v_shadow;
layout(location = 0) out vec4 pixel;

void main()
{
#ifndef UNCLIPPED
    if (any(lessThan(v_position.xz, u_clip.xy)) || any(greaterThan(v_position.xz, u_clip.zw)))
        discard;
#endif
    pixel = landscape_at(v_position, normalize(v_normal), v_shadow, shows_front());
}
