// A landscape, shaded as it is drawn. Follows atmosphere.glsl, landscape.glsl and facing.glsl.

centroid in vec3 v_position;
centroid in vec3 v_normal;
centroid in vec2 v_shadow;
centroid in vec4 v_paint_0;
centroid in vec2 v_paint_1;
layout(location = 0) out vec4 pixel;

void main()
{
#ifndef UNCLIPPED
    if (any(lessThan(v_position.xz, u_clip.xy)) || any(greaterThan(v_position.xz, u_clip.zw)))
        discard;
#endif
    MaterialWeights paint = MaterialWeights(v_paint_0.x, v_paint_0.y, v_paint_0.z, v_paint_0.w, v_paint_1.x, v_paint_1.y);
    pixel = landscape_at(v_position, normalize(v_normal), v_shadow, paint, shows_front());
}
