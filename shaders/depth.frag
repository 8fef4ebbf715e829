// Depth along the view axis.

precision highp float;

uniform vec3 u_forward;

centroid in vec3 v_position;
layout(location = 0) out float depth;

void main()
{
    depth = dot(v_position, u_forward);
}
