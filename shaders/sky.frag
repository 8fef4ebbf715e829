// The sky behind a landscape. Follows air.glsl.

uniform vec3 u_right, u_up, u_forward;
uniform vec2 u_lens;

in vec2 v_screen;
out vec4 pixel;

void main()
{
    vec2 across = v_screen * u_lens;
    vec3 direction = normalize(u_forward + across.x * u_right + across.y * u_up);
    float sun = 0.0002 / (1.0001 - dot(direction, u_sun));
    pixel = air_expose(air_color(direction) + u_sunlight * (sun * sun));
}
