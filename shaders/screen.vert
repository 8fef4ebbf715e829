// One triangle that covers the viewport, on the far plane.

uniform vec3 u_right, u_up, u_forward;
uniform vec2 u_lens;  // Half the picture's width and height at depth 1.
uniform vec4 u_crop;  // The centre and half the size of the part of the picture that the viewport shows.
uniform vec3 u_depth; // Clip-space z is x * depth + y. At the far plane it is z.

out vec2 v_screen; // From -1 to 1 across the whole picture.
out vec3 v_ray;

void main()
{
    vec2 corner = vec2(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0);
    v_screen = u_crop.xy + corner * u_crop.zw;
    v_ray = u_forward + v_screen.x * u_lens.x * u_right + v_screen.y * u_lens.y * u_up;
    gl_Position = vec4(corner, u_depth.z, 1.0);
}
