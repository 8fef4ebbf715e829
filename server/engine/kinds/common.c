// The parameters that every kind has: when to look, and from where.
#include "base/limits.h"
#include "kinds/camera_path.h"
#include "kinds/kind.h"
#include "render/look.h"

static const char *const projection_names[] = {"perspective", "orthographic", NULL};

static const Param rows[] = {
    PARAM_FLOAT(Common, time, .min = -1e6, .max = 1e6, .slider_min = 0, .slider_max = 10,
                .help = "Time of the first frame, in seconds."),
    PARAM_INT(
        Common, frames, .min = 1, .max = LIMIT_FRAMES, .automatic = true,
        .help =
            "Number of frames; frame k is at time + k/fps. Left out, a film or a morph's glb has the whole animation "
            "(one orbit or 2 seconds if it has no end), as does a job whose animation ends. Anything else has 1."),
    PARAM_FLOAT(Common, fps, .min = 0.01, .max = 1000, .initial = 30, .slider_min = 1, .slider_max = 60,
                .help = "Frames per second."),
    PARAM_INT(Common, width, .pictures_only = true, .min = 1, .max = LIMIT_PIXELS_PER_SIDE, .initial = 1280,
              .help = "Width of a picture, in pixels."),
    PARAM_INT(Common, height, .pictures_only = true, .min = 1, .max = LIMIT_PIXELS_PER_SIDE, .initial = 720,
              .help = "Height of a picture, in pixels."),
    PARAM_COLOR(Common, background, .pictures_only = true,
                .help = "Colour behind the surface, or transparent. Left out, it is a sky or a studio backdrop."),
    PARAM_COLOR(Common, color, .pictures_only = true,
                .help = "Colour of the surface in pictures. Left out, the kind chooses. Alpha makes ray-cast "
                        "metaballs translucent."),
    PARAM_CHOICE(Common, lighting, .pictures_only = true, .choices = lighting_names, .initial = LIGHTING_FULL,
                 .help = "Whether pictures have plain light, cast shadows too, or shadows and ambient occlusion."),
    PARAM_VECTOR(Common, sun, .pictures_only = true, .pair = "azimuth,elevation", .min = -360, .max = 360,
                 .automatic = true,
                 .help = "Azimuth and elevation of the sun, in degrees; azimuth 0 is north (-z), and 90 is east (+x). "
                         "Left out, a landscape has its style's sun, and a studio's lamp travels with the camera."),
    PARAM_VECTOR(Common, eye, .pictures_only = true, CAMERA_PLACE_RANGE, .automatic = true,
                 .help = "Position of the camera. Left out, the camera frames the whole animation."),
    PARAM_VECTOR(Common, target, .pictures_only = true, CAMERA_PLACE_RANGE, .automatic = true,
                 .help = "Point that the camera looks at. Left out, it is the middle of the scene."),
    PARAM_FLOAT(Common, fov, .pictures_only = true, CAMERA_FOV_RANGE, .initial = 45, .slider_min = 10,
                .slider_max = 120, .help = "Vertical field of view, in degrees."),
    PARAM_FLOAT(Common, orbit, .pictures_only = true, .min = -1e5, .max = 1e5, .slider_min = -90, .slider_max = 90,
                .help = "Degrees a second that the camera circles its target, anticlockwise as seen from above."),
    PARAM_JSON(Common, camera_path, .pictures_only = true, .make_schema = camera_path_schema,
               .help = "Keys {time, eye, target, fov} that the camera passes through smoothly; all but the time may be "
                       "left out. The last time ends the animation."),
    PARAM_VECTOR(Common, up, .pictures_only = true, CAMERA_PLACE_RANGE, .automatic = true,
                 .help = "Direction that is up in a picture. Left out, it is +y, or what the input's file declares."),
    PARAM_CHOICE(Common, projection, .pictures_only = true, .choices = projection_names,
                 .help = "An orthographic view has parallel rays, and is as high as fov makes it at the target."),
    PARAM_INT(Common, samples, .pictures_only = true, .min = 1, .max = 16, .initial = 4,
              .help = "Samples per pixel, for smooth edges; 1 takes the pixel's centre alone."),
    PARAM_BOOL(Common, ground, .pictures_only = true, .automatic = true,
               .help = "Whether pictures have a floor that takes shadows. Left out, only the emitter has one. Terrain "
                       "never does."),
    PARAM_BOOL(Common, vertex_colors, .finishing = true, .automatic = true,
               .help = "Whether meshes have colours at their vertices. Left out, terrain's are in GLBs only, with its "
                       "materials' weights, and other kinds keep those that they have."),
};

const ParamTable common_params = PARAM_TABLE(Common, rows);
