// A mesh in the studio, lit on both sides. Follows lanes.glsl, studio.glsl and facing.glsl.

uniform vec3 u_right, u_up, u_forward;

centroid in vec3 v_position;
centroid in vec3 v_normal;
centroid in vec3 v_color;
layout(location = 0) out vec4 pixel;

Real3 in_camera_space(vec3 direction)
{
    vec3 unit = direction * inversesqrt(max(dot(direction, direction), 1e-36));
    return real3(dot(unit, u_right), dot(unit, u_up), -dot(unit, u_forward));
}

void main()
{
    bool front = shows_front();
    Real3 normal = in_camera_space(front ? v_normal : -v_normal);
    // Dividing by the depth keeps the square of the length in range at any scale.
    Real3 toward_eye = in_camera_space(v_position / -dot(v_position, u_forward));
    vec3 color = front ? v_color : v_color * 0.8;
    Real3 lit = studio_light(real3(color.r, color.g, color.b), normal, toward_eye, STUDIO_KEY, 1.0, 1.0);
    pixel = vec4(lit.x, lit.y, lit.z, 1.0);
}
