// The kernel of pose_blend.c.
#include "geometry/morph/pose_blend.h"

ALWAYS_INLINE void blend_normals(const NormalTerms *block, const float weights[3], float *to)
{
    F32x8 normal[3];
    for (int axis = 0; axis < 3; axis++)
        normal[axis] = weights[0] * f32x8_load(block->terms[0][axis]) + weights[1] * f32x8_load(block->terms[1][axis]) +
                       weights[2] * f32x8_load(block->terms[2][axis]);
    F32x8 squared = normal[0] * normal[0] + normal[1] * normal[1] + normal[2] * normal[2];
    I32x8 sound = WHERE(squared, >, 1e-30f); // A vertex whose faces have no area, or cancel out, points up.
    F32x8 scale = 1 / f32x8_sqrt(squared);
    for (int axis = 0; axis < 3; axis++)
        normal[axis] = f32x8_select(sound, normal[axis] * scale, f32x8_all(axis == 1));
    f32x8_store_xyz(to, normal[0], normal[1], normal[2]);
}

// Starting from the nearer end makes both ends exact, and leaves a point that does not move exactly where it is.
static void blend_positions(PoseRun run, double t)
{
    const float *restrict near = t <= 0.5 ? run.from : run.to, *restrict far = t <= 0.5 ? run.to : run.from;
    float *restrict positions = run.positions, share = (float)MIN(t, 1 - t);
    for (size_t i = 0; i < 3 * run.count; i++)
        positions[i] = near[i] + share * (far[i] - near[i]);
}

void SIMD(pose_run_blend)(PoseRun run, double t)
{
    blend_positions(run, t);
    if (!run.terms)
        return;
    float weights[3] = {(float)((1 - t) * (1 - t)), (float)(t * (1 - t)), (float)(t * t)};
    size_t whole_blocks = run.count / LANES, rest = run.count % LANES;
    for (size_t block = 0; block < whole_blocks; block++)
        blend_normals(&run.terms[block], weights, run.normals + 3 * LANES * block);
    if (rest) {
        float last[3 * LANES];
        blend_normals(&run.terms[whole_blocks], weights, last);
        memcpy(run.normals + 3 * LANES * whole_blocks, last, 3 * rest * sizeof *last);
    }
}
