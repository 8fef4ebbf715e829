#include "render/balls/framing.h"

#include "render/camera.h"

Camera framing_close_in(Camera camera, const Balls *balls, double scale, double aspect)
{
    const Particles *particles = &balls->particles;
    if (particles->count == 0)
        return camera;
    Outline outline = {balls_bounds(balls, scale), particles->count, particles->positions,
                       particles->origin,          particles->radii, particles->radii ? scale : scale * balls->radius};
    camera.eye = camera.target = vec3_all(NAN);
    return camera_frame_outline(camera, outline, STYLE_STUDIO, aspect);
}
