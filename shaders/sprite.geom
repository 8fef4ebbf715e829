// Turns a particle into a point or, with BILLBOARDS, into a square that faces the camera. Follows camera.glsl.

layout(points) in;
#ifdef BILLBOARDS
layout(triangle_strip, max_vertices = 4) out;
#else
layout(points, max_vertices = 1) out;
#endif

in Sprite {
    vec3 centre, color;
    float radius;
} sprite[];

out vec2 v_corner;
out vec3 v_color;
out float v_depth;

void emit(vec2 corner)
{
    v_corner = corner;
    v_color = sprite[0].color;
    v_depth = sprite[0].centre.z;
    vec2 across = (sprite[0].centre.xy + corner * sprite[0].radius) / u_lens;
    float w = u_parallel > 0.0 ? 1.0 : v_depth;
    gl_Position = vec4((across - u_crop.xy * w) / u_crop.zw, u_depth.x * v_depth + u_depth.y, w);
    EmitVertex();
}

void main()
{
#ifdef BILLBOARDS
    emit(vec2(-1.0, -1.0));
    emit(vec2(1.0, -1.0));
    emit(vec2(-1.0, 1.0));
    emit(vec2(1.0, 1.0));
#else
    emit(vec2(0.0));
#endif
}
