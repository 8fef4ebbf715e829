#include "geometry/morph/tween_kernels.h"

#define NO_CAPSULE (-1e9f)
// Cells beyond a capsule's fillet in which its depth still matters to the level and to normals.
#define CAPSULE_MARGIN 2.0f

ALWAYS_INLINE F32x8 soften(F32x8 before, F32x8 at, F32x8 after, float softness)
{
    return at + softness * (0.5f * (before + after) - at);
}

static void soften_rows(const float *before, const float *at, const float *after, float softness, int width, float *out)
{
    for (int x = 0; x < width; x += LANES)
        f32x8_store(out + x, soften(f32x8_load(before + x), f32x8_load(at + x), f32x8_load(after + x), softness));
}

// Softens along z and y into `out`, which has a sample to spare at each end for softening along x.
static void soften_across(const Tween *tween, const float *plane, int y, float *out)
{
    int width = tween->blend.samples[0], last = tween->out->samples[1] - 1;
    soften_rows(plane + MAX(y - 1, 0) * width, plane + y * width, plane + MIN(y + 1, last) * width, tween->softness,
                width, out);
    out[-1] = out[0];
    out[width] = out[width - 1];
}

static void draw_capsule(const Tween *tween, Capsule capsule, int z, float *plane)
{
    float reach = capsule.radius + MAX(capsule.flare, 0) + tween->melding + CAPSULE_MARGIN;
    int first[3], last[3];
    for (int axis = 3; axis--;) {
        first[axis] = MAX((int)(capsule.start[axis] + MIN(capsule.along[axis], 0) - reach) + 1, 0);
        last[axis] =
            MIN((int)(capsule.start[axis] + MAX(capsule.along[axis], 0) + reach), tween->out->samples[axis] - 1);
        if (z < first[2] || z > last[2])
            return;
    }
    const float *along = capsule.along;
    float inverse_square = 1 / (along[0] * along[0] + along[1] * along[1] + along[2] * along[2] + 1e-6f);
    for (int y = first[1]; y <= last[1]; y++)
        for (int x = first[0] - first[0] % LANES; x <= last[0]; x += LANES) {
            F32x8 dx = f32x8_from_int(LANE_INDICES + x) - capsule.start[0];
            float dy = (float)y - capsule.start[1], dz = (float)z - capsule.start[2];
            F32x8 share = f32x8_clamp((dx * along[0] + (dy * along[1] + dz * along[2])) * inverse_square, 0, 1);
            F32x8 ox = dx - share * along[0], oy = dy - share * along[1], oz = dz - share * along[2];
            F32x8 depth = capsule.radius + share * capsule.flare - f32x8_sqrt(ox * ox + oy * oy + oz * oz);
            float *at = plane + y * tween->blend.samples[0] + x;
            f32x8_store(at, f32x8_max(f32x8_load(at), depth));
        }
}

// A smooth maximum, whose fillet is `width` across.
ALWAYS_INLINE F32x8 meld(F32x8 a, F32x8 b, float width)
{
    F32x8 overlap = f32x8_max(width - f32x8_abs(a - b), f32x8_all(0));
    return f32x8_max(a, b) + overlap * overlap * (0.25f / width);
}

static void finish_row(const float *row, const float *capsules, float softness, float melding, int count, float *out)
{
    // The last vector overlaps the one before it rather than pass the row's end.
    for (int next = 0; next < count; next += LANES) {
        int x = MIN(next, count - LANES);
        F32x8 depth = soften(f32x8_load(row + x - 1), f32x8_load(row + x), f32x8_load(row + x + 1), softness);
        f32x8_store(out + x, meld(depth, f32x8_load(capsules + x), melding));
    }
}

void SIMD(tween_finish_plane)(const Tween *tween, int z, float *scratch)
{
    const Grid *blend = &tween->blend, *out = tween->out;
    int width = blend->samples[0], size = width * out->samples[1];
    float *softened = scratch, *capsules = softened + size, *row = capsules + size + LANES;
    soften_rows(grid_at(blend, 0, 0, MAX(z - 1, 0)), grid_at(blend, 0, 0, z),
                grid_at(blend, 0, 0, MIN(z + 1, out->samples[2] - 1)), tween->softness, size, softened);
    for (int i = 0; i < size; i += LANES)
        f32x8_store(capsules + i, f32x8_all(NO_CAPSULE));
    for (size_t i = 0; i < tween->capsule_count; i++)
        draw_capsule(tween, tween->capsules[i], z, capsules);
    for (int y = 0; y < out->samples[1]; y++) {
        soften_across(tween, softened, y, row);
        finish_row(row, capsules + y * width, tween->softness, tween->melding, out->samples[0], grid_at(out, 0, y, z));
    }
}
