// The sky behind a landscape. Follows air.glsl.

in vec3 v_ray;
out vec4 pixel;

// Value noise, from 0 to 1. Four corners are hashed at once.
float noise(vec2 p)
{
    vec2 cell = floor(p), t = p - cell;
    t = t * t * (3.0 - 2.0 * t);
    vec4 corners = fract((cell.x + cell.y * 57.0 + vec4(0.0, 1.0, 57.0, 58.0)) * 0.1031);
    corners = fract(corners * (corners * 811.0 + 293.3));
    vec2 rows = mix(corners.xz, corners.yw, t.x);
    return mix(rows.x, rows.y, t.y);
}

// Thin cloud overhead, and a sea of it far below. It clears toward the horizon, where the land fades into the sky.
float cloud_cover(vec3 direction)
{
    const mat2 finer = mat2(1.7, 1.3, -1.3, 1.7);
    vec2 p = direction.xz * (1.7 / (abs(direction.y) + 0.1));
    float density = 0.5 * noise(p) + 0.27 * noise(finer * p) + 0.15 * noise(finer * finer * p) +
                    0.08 * noise(finer * finer * finer * p);
    return smoothstep(0.45, 0.85, density) * smoothstep(0.03, 0.25, abs(direction.y));
}

void main()
{
    vec3 direction = normalize(v_ray);
    float sun = 0.0002 / (1.0001 - dot(direction, u_sun));
    pixel = air_expose(mix(air_color(direction), u_cloud, 0.75 * cloud_cover(direction)) + u_sunlight * (sun * sun));
}
