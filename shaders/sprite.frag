// A point in its own colour, or a disc lit as if it were a sphere. Follows lanes.glsl and studio.glsl.

uniform vec3 u_sprite_key; // Toward the key lamp, in the camera's space.

in vec2 v_corner;
in vec3 v_color;
in float v_depth;
layout(location = 0) out vec4 pixel;

void main()
{
    float bulge = 1.0 - dot(v_corner, v_corner);
    if (bulge < 0.0)
        discard;
#if defined(MEASURES_DEPTH)
    pixel = vec4(v_depth);
#elif defined(BILLBOARDS)
    Real3 normal = real3(v_corner.x, v_corner.y, sqrt(bulge));
    Real3 color = real3(v_color.r, v_color.g, v_color.b);
    Real3 lit = studio_light(color, normal, real3(0.0, 0.0, 1.0), real3_all(u_sprite_key), 1.0, 1.0);
    pixel = vec4(lit.x, lit.y, lit.z, 1.0);
#else
    pixel = vec4(v_color, 1.0);
#endif
}
