// The sky behind a landscape. Follows air.glsl.

in vec3 v_ray;
out vec4 pixel;

void main()
{
    vec3 direction = normalize(v_ray);
    float sun = 0.0002 / (1.0001 - dot(direction, u_sun));
    pixel = air_expose(air_color(direction) + u_sunlight * (sun * sun));
}
