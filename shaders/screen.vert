// One triangle that covers the viewport, on the far plane.

uniform vec4 u_crop;  // The centre and half the size of the part of the picture that the viewport shows.
uniform vec3 u_depth; // Clip-space z is x·depth + y. At the far plane it is z.

out vec2 v_screen; // From -1 to 1 across the whole picture.

void main()
{
    vec2 corner = vec2(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0);
    v_screen = u_crop.xy + corner * u_crop.zw;
    gl_Position = vec4(corner, u_depth.z, 1.0);
}
