// Depth along the view axis. Follows camera.glsl.

centroid in vec3 v_position;
layout(location = 0) out float depth;

void main()
{
    depth = dot(v_position, u_forward);
}
