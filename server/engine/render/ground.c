#include "render/ground.h"

#include "base/compute.h"
#include "render/ground_kernel.h"

enum { STEP_VERTICES = 8192 };

static bool paint_step(void *context, Step step)
{
    const GroundJob *job = context;
    size_t first = step.index * STEP_VERTICES;
    WIDEST(ground_paint_vertices)(job, first, MIN(first + STEP_VERTICES, job->mesh->vertex_count));
    return true;
}

bool ground_paint(Mesh *mesh, const Look *look, const AttributeLayout *colors, Error *err)
{
    assert(look->style != STYLE_STUDIO && vec3_length(mesh->origin) == 0);
    Look styled = *look;
    styled.color.given = false; // The user's colour is for pictures.
    GroundJob job = {mesh, look, .colors = mesh_add_attribute(mesh, colors, err)};
    look_uniforms(&styled, &job.uniforms);
    bool ok = job.colors != NULL;
    for (size_t i = 0; ok && i < WEIGHT_ATTRIBUTES; i++) {
        job.paint[i] = mesh_attribute(mesh, &attribute_paint[i]);
        job.weights[i] = mesh_add_attribute(mesh, &attribute_weights[i], err);
        ok = job.weights[i] != NULL;
    }
    return ok && parallel_for(howmany(mesh->vertex_count, STEP_VERTICES), paint_step, &job, err);
}
