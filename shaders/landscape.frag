// A landscape, shaded as it is drawn. Follows air.glsl and landscape.glsl.

uniform vec4 u_clip; // The low x and z, then the high x and z, of what is shown; relative to the eye.

centroid in vec3 v_position;
centroid in vec3 v_normal;
centroid in vec3 v_color;
layout(location = 0) out vec4 pixel;

void main()
{
#ifndef UNCLIPPED
    if (any(lessThan(v_position.xz, u_clip.xy)) || any(greaterThan(v_position.xz, u_clip.zw)))
        discard;
#endif
    pixel = landscape_at(v_position, normalize(v_normal), v_color.rg, gl_FrontFacing);
}
