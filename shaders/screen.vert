// One triangle that covers the viewport, on the far plane.

uniform vec4 u_crop; // These two as in camera.glsl.
uniform vec3 u_depth;

out vec2 v_screen; // From -1 to 1 across the whole picture.

void main()
{
    vec2 corner = vec2(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0);
    v_screen = u_crop.xy + corner * u_crop.zw;
    gl_Position = vec4(corner, u_depth.z, 1.0);
}
