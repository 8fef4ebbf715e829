#include "client/view/camera_controller.h"

#define STEEPEST_PITCH (M_PI / 2 - 0.01)

// A walker, in cells and seconds.
#define WALKING_SPEED 10.0
#define JUMPING_SPEED 13.0
#define GRAVITY 30.0
#define STEP_HEIGHT 1.2
#define BODY_RADIUS 0.5
#define LONGEST_SUBSTEP_SECONDS (1 / 60.0)

#define UP vec3(0, 1, 0)
#define DOWN vec3(0, -1, 0)

// Right and ahead at yaw 0.
static CameraBasis level_axes(Vec3 up)
{
    Vec3 ahead = fabs(up.z) < 0.9 ? vec3(0, 0, -1) : vec3(0, 1, 0);
    Vec3 right = vec3_normalize(vec3_cross(ahead, up));
    return (CameraBasis){.right = right, .up = up, .forward = vec3_cross(up, right)};
}

static Vec3 heading(const CameraController *controller)
{
    CameraBasis axes = level_axes(controller->up);
    return vec3_add_scaled(vec3_scale(axes.forward, cos(controller->yaw)), axes.right, sin(controller->yaw));
}

static Vec3 view_direction(const CameraController *controller)
{
    return vec3_add_scaled(vec3_scale(heading(controller), cos(controller->pitch)), controller->up,
                           sin(controller->pitch));
}

CameraController controller_from_camera(Camera camera, double speed)
{
    CameraBasis axes = level_axes(vec3_normalize(camera.up));
    Vec3 view = vec3_sub(camera.target, camera.eye);
    double right = vec3_dot(view, axes.right), ahead = vec3_dot(view, axes.forward);
    return (CameraController){
        .eye = camera.eye,
        .up = axes.up,
        .yaw = atan2(right, ahead),
        .pitch = CLAMP(atan2(vec3_dot(view, axes.up), hypot(right, ahead)), -STEEPEST_PITCH, STEEPEST_PITCH),
        .distance = vec3_length(view),
        .fov = camera.fov,
        .projection = camera.projection,
        .speed = speed,
    };
}

Camera controller_camera(const CameraController *controller)
{
    return (Camera){controller->eye, vec3_add_scaled(controller->eye, view_direction(controller), controller->distance),
                    controller->up, controller->fov, controller->projection};
}

void controller_turn(CameraController *controller, double right, double up)
{
    controller->yaw += right;
    controller->pitch = CLAMP(controller->pitch + up, -STEEPEST_PITCH, STEEPEST_PITCH);
}

void controller_orbit(CameraController *controller, double right, double up)
{
    Vec3 target = controller_camera(controller).target;
    controller_turn(controller, right, up);
    controller->eye = vec3_add_scaled(target, view_direction(controller), -controller->distance);
}

void controller_zoom(CameraController *controller, double factor)
{
    controller->eye = vec3_add_scaled(controller->eye, view_direction(controller), controller->distance * (1 - factor));
    controller->distance *= factor;
}

static Vec3 sideways_and_ahead(const CameraController *controller, Vec3 movement, Vec3 ahead)
{
    return vec3_add_scaled(vec3_scale(ahead, movement.z), vec3_cross(heading(controller), controller->up), movement.x);
}

void controller_fly(CameraController *controller, Vec3 movement, double seconds)
{
    Vec3 way = vec3_add_scaled(sideways_and_ahead(controller, movement, view_direction(controller)), controller->up,
                               movement.y);
    controller->eye = vec3_add_scaled(controller->eye, way, controller->speed * seconds);
}

typedef struct Walk {
    CameraController *controller;
    const MeshSet *meshes;
    Vec3 offset;
} Walk;

static RayHit cast_ray(const Walk *walk, double below_eye, Vec3 direction, double reach)
{
    Vec3 from = vec3_add_scaled(vec3_add(walk->controller->eye, walk->offset), DOWN, below_eye);
    return mesh_set_hit(walk->meshes, (PickRay){from, direction}, reach);
}

// A brush, or a finer level of detail, can bury the walker.
static void climb_out(const Walk *walk)
{
    RayHit above = cast_ray(walk, 0, UP, INFINITY);
    if (above.found && above.from_inside)
        walk->controller->eye.y += above.distance + EYE_HEIGHT;
}

// One axis at a time, so that a wall met at a slant is slid along.
static void step_along(const Walk *walk, int axis, double length)
{
    Vec3 direction = vec3_all(0);
    direction.at[axis] = copysign(1, length);
    double reach = fabs(length) + BODY_RADIUS;
    if (length != 0 && !cast_ray(walk, 0, direction, reach).found &&
        !cast_ray(walk, EYE_HEIGHT - STEP_HEIGHT, direction, reach).found)
        walk->controller->eye.at[axis] += length;
}

static void rise_or_fall(const Walk *walk, bool jumps, double seconds)
{
    CameraController *controller = walk->controller;
    RayHit ground = cast_ray(walk, 0, DOWN, INFINITY);
    double gap = ground.distance - EYE_HEIGHT, rise = (controller->vertical_speed - GRAVITY * seconds) * seconds;
    bool follows_slope = controller->vertical_speed == 0 && gap < STEP_HEIGHT;
    if (!ground.found) {
        controller->vertical_speed = 0;
    } else if (follows_slope || gap + rise <= 0) {
        controller->eye.y -= fabs(gap) > 1e-3 ? gap : 0; // Rounding must not keep a walker who stands still in motion.
        controller->vertical_speed = jumps ? JUMPING_SPEED : 0;
    } else if (rise > 0 && cast_ray(walk, 0, UP, rise + BODY_RADIUS).found) {
        controller->vertical_speed = -GRAVITY * seconds;
    } else {
        controller->eye.y += rise;
        controller->vertical_speed -= GRAVITY * seconds;
    }
}

void controller_walk(CameraController *controller, Vec3 movement, double seconds, const MeshSet *meshes, Vec3 offset)
{
    Walk walk = {controller, meshes, offset};
    Vec3 velocity = vec3_scale(sideways_and_ahead(controller, movement, heading(controller)), WALKING_SPEED);
    int substeps = (int)ceil(seconds / LONGEST_SUBSTEP_SECONDS);
    climb_out(&walk);
    for (int i = 0; i < substeps; i++) {
        step_along(&walk, 0, velocity.x * seconds / substeps);
        step_along(&walk, 2, velocity.z * seconds / substeps);
        rise_or_fall(&walk, movement.y > 0, seconds / substeps);
    }
}

void controller_land(CameraController *controller, const MeshSet *meshes, Vec3 offset)
{
    Walk walk = {controller, meshes, offset};
    climb_out(&walk);
    RayHit ground = cast_ray(&walk, 0, DOWN, INFINITY);
    if (ground.found)
        controller->eye.y -= ground.distance - EYE_HEIGHT;
    controller->vertical_speed = 0;
}
