// The sky behind a landscape. Follows lanes.glsl, noise.glsl and atmosphere.glsl.

in vec3 v_ray;
layout(location = 0) out vec4 pixel;

float cloud_noise(vec2 p)
{
    return noise_at(p.x, p.y, 255u).x;
}

// Thin cloud overhead, and a sea of it far below. It clears toward the horizon, where the land fades into the sky.
float cloud_cover(vec3 direction)
{
    const mat2 finer = mat2(1.7, 1.3, -1.3, 1.7);
    vec2 p = direction.xz * (1.7 / (abs(direction.y) + 0.1));
    float density = cloud_noise(p) + 0.54 * cloud_noise(finer * p) + 0.3 * cloud_noise(finer * finer * p) +
                    0.16 * cloud_noise(finer * finer * finer * p);
    return smoothstep(-0.2, 1.3, density) * smoothstep(0.03, 0.25, abs(direction.y));
}

void main()
{
    vec3 direction = normalize(v_ray);
    float sun = 0.0002 / (1.0001 - dot(direction, u_sun));
    pixel = tone_map(mix(sky_color(direction), u_cloud, 0.75 * cloud_cover(direction)) + u_sunlight * (sun * sun));
}
