#include "render/camera_motion.h"

// The share of the picture's width or height that an orbited subject may take.
#define FILLED 0.95

bool camera_motion_moves(const CameraMotion *motion)
{
    bool moves = motion->orbit != 0;
    for (int track = 0; track < TRACK_COUNT; track++)
        moves |= motion->tracks[track].count > 1;
    return moves;
}

static Vec3 track_at(const CameraMotion *motion, CameraTrack track, double time, Vec3 otherwise)
{
    return motion->tracks[track].count ? spline_at(motion->tracks[track], time) : otherwise;
}

Camera camera_on_path(const CameraMotion *motion, Camera camera, double time)
{
    camera.eye = track_at(motion, TRACK_EYE, time, camera.eye);
    camera.target = track_at(motion, TRACK_TARGET, time, camera.target);
    camera.fov = track_at(motion, TRACK_FOV, time, vec3(camera.fov, 0, 0)).x;
    return camera;
}

Camera camera_at(const CameraMotion *motion, Camera start, double time)
{
    Camera camera = camera_on_path(motion, start, time);
    if (vec3_length(vec3_sub(camera.eye, camera.target)) == 0) // The eye passes through the target.
        camera.target = vec3_add(camera.eye, vec3_sub(start.target, start.eye));
    double angle = fmod(motion->orbit * time, 360) * M_PI / 180;
    if (angle == 0)
        return camera;
    Vec3 axis = vec3_normalize(camera.up), arm = vec3_sub(camera.eye, camera.target);
    Vec3 along = vec3_scale(axis, vec3_dot(arm, axis));
    Vec3 across = vec3_add_scaled(vec3_scale(vec3_sub(arm, along), cos(angle)), vec3_cross(axis, arm), sin(angle));
    camera.eye = vec3_add(camera.target, vec3_add(along, across));
    return camera;
}

enum { TOP, BOTTOM, SIDE, NEAREST, LIMIT_COUNT };

// The support function of the solid that an outline sweeps as it turns about an axis, in a few directions.
typedef struct SweptOutline {
    Vec3 axis;
    double along[LIMIT_COUNT], across[LIMIT_COUNT], length[LIMIT_COUNT]; // Of each direction.
    double support[LIMIT_COUNT];
} SweptOutline;

static void sweep_ball(SweptOutline *swept, Vec3 centre, double radius)
{
    double height = vec3_dot(centre, swept->axis), distance = vec3_length(vec3_cross(centre, swept->axis));
    for (int i = 0; i < LIMIT_COUNT; i++) {
        double reach = height * swept->along[i] + distance * swept->across[i] + radius * swept->length[i];
        swept->support[i] = MAX(swept->support[i], reach);
    }
}

static SweptOutline sweep(const Outline *outline, Vec3 from, Vec3 axis, const Vec3 directions[LIMIT_COUNT])
{
    SweptOutline swept = {axis, .support = {-INFINITY, -INFINITY, -INFINITY, -INFINITY}};
    for (int i = 0; i < LIMIT_COUNT; i++) {
        swept.along[i] = vec3_dot(directions[i], axis);
        swept.across[i] = vec3_length(vec3_cross(directions[i], axis));
        swept.length[i] = vec3_length(directions[i]);
    }
    Box box = box_move(outline->bounds, vec3_scale(from, -1));
    Box counted = box_grow(box, 1e-3 * vec3_largest(box_size(box)));
    for (size_t i = 0; i < outline->count; i++) {
        Vec3 centre = vec3_add(vec3_load(outline->centres + 3 * i), vec3_sub(outline->origin, from));
        if (!box_is_empty(box_overlap(counted, (Box){centre, centre})))
            sweep_ball(&swept, centre, outline->scale * (outline->radii ? outline->radii[i] : 1));
    }
    for (int corner = isinf(swept.support[TOP]) ? 0 : 8; corner < 8; corner++)
        sweep_ball(&swept,
                   vec3((corner & 1 ? box.high : box.low).x, (corner & 2 ? box.high : box.low).y,
                        (corner & 4 ? box.high : box.low).z),
                   0);
    return swept;
}

Camera camera_frame_orbit(Camera camera, Outline outline, bool aims, double aspect)
{
    if (box_is_empty(outline.bounds) || vec3_largest(box_size(outline.bounds)) == 0)
        return camera;
    CameraBasis basis = camera_basis(&(Camera){camera.eye, camera.target, camera.up, .fov = camera.fov}, aspect);
    Vec3 axis = vec3_normalize(camera.up), back = vec3_scale(basis.forward, -1);
    // A point is inside a side of the view if the eye's distance is at least its dot product with that direction.
    Vec3 depth = camera.projection == PROJECTION_PERSPECTIVE ? back : vec3_all(0);
    Vec3 directions[LIMIT_COUNT] = {[TOP] = vec3_add_scaled(depth, basis.up, 1 / (FILLED * basis.half_height)),
                                    [BOTTOM] = vec3_add_scaled(depth, basis.up, -1 / (FILLED * basis.half_height)),
                                    [SIDE] = vec3_add_scaled(depth, basis.right, 1 / (FILLED * basis.half_width)),
                                    [NEAREST] = back};
    Vec3 target = aims ? box_centre(outline.bounds) : camera.target;
    SweptOutline swept = sweep(&outline, target, axis, directions);
    swept.support[NEAREST] = MAX(swept.support[NEAREST], 0) + 0.01 * vec3_largest(box_size(outline.bounds));
    // The target may slide along the axis, to leave as much room above as below.
    double rise = aims ? (swept.support[TOP] - swept.support[BOTTOM]) / (swept.along[TOP] - swept.along[BOTTOM]) : 0;
    double distance = 0;
    for (int i = 0; i < LIMIT_COUNT; i++)
        distance = MAX(distance, swept.support[i] - rise * swept.along[i]);
    camera.target = vec3_add_scaled(target, axis, rise);
    camera.eye = vec3_add_scaled(camera.target, back, distance);
    return camera;
}

void camera_motion_free(CameraMotion *motion)
{
    for (int track = 0; track < TRACK_COUNT; track++)
        mem_free(motion->tracks[track].keys);
    *motion = (CameraMotion){0};
}
