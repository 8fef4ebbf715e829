// Places a particle in the camera's space, with depth as z. Follows camera.glsl.

layout(location = 0) in vec3 a_position;
layout(location = 1) in float a_radius;
layout(location = 2) in vec4 a_color; // All zero where the particles have none.

uniform vec3 u_from, u_from_rest; // The eye, as a float and what that left out.
uniform vec4 u_tint; // As in surface.vert.

out Sprite {
    vec3 centre, color;
    float radius;
} sprite;

void main()
{
#if __VERSION__ >= 400
    precise // Adding the eye's two parts first would lose the second.
#endif
    vec3 offset = (a_position - u_from) - u_from_rest;
    sprite.centre = vec3(dot(offset, u_right), dot(offset, u_up), dot(offset, u_forward));
    sprite.color = u_tint.a > 0.0 || a_color == vec4(0.0) ? u_tint.rgb : a_color.rgb;
    sprite.radius = a_radius;
}
