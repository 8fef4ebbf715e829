#include "render/balls/bins.h"

// Over its distance from the eye. A float cannot tell whether a ray meets a smaller ball.
#define LEAST_ANGLE 1e-6F

typedef struct TileSpan {
    I32x8 first, last, seen;
} TileSpan;

// The tiles between a ball's two tangent planes along one axis of the picture, which is `pixels` long.
ALWAYS_INLINE TileSpan span_of(F32x8 side, F32x8 depth, F32x8 reach, F32x8 inverse, float pixel, int pixels)
{
    float half = 0.5F * (float)pixels, slope = half * pixel;
    F32x8 spread = reach * f32x8_sqrt(side * side + depth * depth - reach * reach), middle = side * depth;
    // A ball that reaches the plane of the eye has no such tangents.
    I32x8 ahead = WHERE(depth, >, reach * 1.001F);
    F32x8 low = f32x8_select(ahead, (middle - spread) * inverse + (half - 0.01F), f32x8_all(0));
    F32x8 high = f32x8_select(ahead, (middle + spread) * inverse + (half + 0.01F), f32x8_all((float)pixels));
    return (TileSpan){
        f32x8_to_int(f32x8_clamp(low, 0, (float)pixels - 1) * (1.0F / TILE_SIDE)),
        f32x8_to_int(f32x8_clamp(high, 0, (float)pixels - 1) * (1.0F / TILE_SIDE)),
        WHERE(f32x8_abs(side) - depth * slope, <, reach * sqrtf(1 + slope * slope)),
    };
}

// In two parts, so that an eye among distant particles keeps its precision.
ALWAYS_INLINE F32x8 offset_from(double eye, F32x8 position)
{
    return position - (float)eye - (float)(eye - (float)eye);
}

ALWAYS_INLINE F32x8 along(Vec3 axis, F32x8 x, F32x8 y, F32x8 z)
{
    return x * (float)axis.x + y * (float)axis.y + z * (float)axis.z;
}

float SIMD(bins_project)(const Balls *balls, size_t first, size_t count, const Projection *given, ScreenBounds *out)
{
    const Projection projection = *given;
    const Particles *particles = &balls->particles;
    double field_at_eye = 0;
    for (size_t i = 0; i < count; i += LANES) {
        I32x8 present = WHERE(LANE_INDICES, <, (int32_t)(count - i)), at = LANE_INDICES;
        const float *positions = particles->positions + 3 * (first + i);
        const float *radii = particles->radii ? particles->radii + first + i : NULL;
        float last_positions[3 * LANES], last_radii[LANES];
        if (count - i < LANES) {
            positions = memcpy(memset(last_positions, 0, sizeof last_positions), positions, 12 * (count - i));
            radii = radii ? memcpy(memset(last_radii, 0, sizeof last_radii), radii, 4 * (count - i)) : NULL;
        }
        F32x8 x = offset_from(projection.eye.x, f32x8_gather(positions, 3 * at));
        F32x8 y = offset_from(projection.eye.y, f32x8_gather(positions + 1, 3 * at));
        F32x8 z = offset_from(projection.eye.z, f32x8_gather(positions + 2, 3 * at));
        F32x8 reach = (radii ? f32x8_load(radii) : f32x8_all(balls->radius)) * balls->reach;
        F32x8 distance = f32x8_sqrt(x * x + y * y + z * z), depth = -along(projection.axes[2], x, y, z);

        F32x8 inverse = 1 / ((depth * depth - reach * reach) * projection.pixel);
        TileSpan columns =
            span_of(along(projection.axes[0], x, y, z), depth, reach, inverse, projection.pixel, projection.width);
        TileSpan rows =
            span_of(-along(projection.axes[1], x, y, z), depth, reach, inverse, projection.pixel, projection.height);
        I32x8 seen = columns.seen & rows.seen & WHERE(depth, >, -reach) & WHERE(reach, >, distance * LEAST_ANGLE);
        F32x8 front = f32x8_max(distance * (1 - 4e-7F) - reach, f32x8_all(0));
        i32x8_store(out->first_column + i, columns.first);
        i32x8_store(out->last_column + i, columns.last | ~seen);
        i32x8_store(out->first_row + i, rows.first);
        i32x8_store(out->last_row + i, rows.last);
        i32x8_store(out->front + i, (I32x8)front >> ENTRY_FRONT_DROPPED_BITS);

        for (unsigned around = i32x8_bits(present & WHERE(distance, <, reach)); around; around &= around - 1) {
            int lane = __builtin_ctz(around);
            field_at_eye += balls_strength(balls, first + i + (size_t)lane) *
                            balls_falloff(distance[lane] / reach[lane], balls->falloff);
        }
    }
    return (float)field_at_eye;
}
