#include "client/view/pilot.h"

#define STEEPEST_PITCH (M_PI / 2 - 0.01)

// A walker, in cells and seconds.
#define WALKING_SPEED 10.0
#define JUMPING_SPEED 13.0
#define GRAVITY 30.0
#define STEP_HEIGHT 1.2
#define BODY_RADIUS 0.5
#define LONGEST_STRIDE_SECONDS (1 / 60.0)

#define UP vec3(0, 1, 0)
#define DOWN vec3(0, -1, 0)

// Right and ahead at yaw 0.
static CameraBasis level_axes(Vec3 up)
{
    Vec3 ahead = fabs(up.z) < 0.9 ? vec3(0, 0, -1) : vec3(0, 1, 0);
    Vec3 right = vec3_normalize(vec3_cross(ahead, up));
    return (CameraBasis){.right = right, .up = up, .forward = vec3_cross(up, right)};
}

static Vec3 heading(const Pilot *pilot)
{
    CameraBasis axes = level_axes(pilot->up);
    return vec3_add_scaled(vec3_scale(axes.forward, cos(pilot->yaw)), axes.right, sin(pilot->yaw));
}

static Vec3 gaze(const Pilot *pilot)
{
    return vec3_add_scaled(vec3_scale(heading(pilot), cos(pilot->pitch)), pilot->up, sin(pilot->pitch));
}

Pilot pilot_from_camera(Camera camera, double speed)
{
    CameraBasis axes = level_axes(vec3_normalize(camera.up));
    Vec3 view = vec3_sub(camera.target, camera.eye);
    double right = vec3_dot(view, axes.right), ahead = vec3_dot(view, axes.forward);
    return (Pilot){
        .eye = camera.eye,
        .up = axes.up,
        .yaw = atan2(right, ahead),
        .pitch = CLAMP(atan2(vec3_dot(view, axes.up), hypot(right, ahead)), -STEEPEST_PITCH, STEEPEST_PITCH),
        .distance = vec3_length(view),
        .fov = camera.fov,
        .speed = speed,
    };
}

Camera pilot_camera(const Pilot *pilot)
{
    return (Camera){pilot->eye, vec3_add_scaled(pilot->eye, gaze(pilot), pilot->distance), pilot->up, pilot->fov};
}

void pilot_turn(Pilot *pilot, double right, double up)
{
    pilot->yaw += right;
    pilot->pitch = CLAMP(pilot->pitch + up, -STEEPEST_PITCH, STEEPEST_PITCH);
}

void pilot_orbit(Pilot *pilot, double right, double up)
{
    Vec3 target = pilot_camera(pilot).target;
    pilot_turn(pilot, right, up);
    pilot->eye = vec3_add_scaled(target, gaze(pilot), -pilot->distance);
}

void pilot_zoom(Pilot *pilot, double factor)
{
    pilot->eye = vec3_add_scaled(pilot->eye, gaze(pilot), pilot->distance * (1 - factor));
    pilot->distance *= factor;
}

static Vec3 sideways_and_ahead(const Pilot *pilot, Vec3 wish, Vec3 ahead)
{
    return vec3_add_scaled(vec3_scale(ahead, wish.z), vec3_cross(heading(pilot), pilot->up), wish.x);
}

void pilot_fly(Pilot *pilot, Vec3 wish, double seconds)
{
    Vec3 way = vec3_add_scaled(sideways_and_ahead(pilot, wish, gaze(pilot)), pilot->up, wish.y);
    pilot->eye = vec3_add_scaled(pilot->eye, way, pilot->speed * seconds);
}

typedef struct Walk {
    Pilot *pilot;
    const Stage *stage;
    Vec3 offset;
} Walk;

static Hit feel(const Walk *walk, double below_eye, Vec3 direction, double reach)
{
    Vec3 from = vec3_add_scaled(vec3_add(walk->pilot->eye, walk->offset), DOWN, below_eye);
    return stage_hit(walk->stage, (Ray){from, direction}, reach);
}

// A brush, or a finer level of detail, can bury the walker.
static void climb_out(const Walk *walk)
{
    Hit above = feel(walk, 0, UP, INFINITY);
    if (above.found && above.from_inside)
        walk->pilot->eye.y += above.distance + PILOT_HEIGHT;
}

// One axis at a time, so that a wall met at a slant is slid along.
static void step_along(const Walk *walk, int axis, double length)
{
    Vec3 direction = vec3_all(0);
    direction.at[axis] = copysign(1, length);
    double reach = fabs(length) + BODY_RADIUS;
    if (length != 0 && !feel(walk, 0, direction, reach).found &&
        !feel(walk, PILOT_HEIGHT - STEP_HEIGHT, direction, reach).found)
        walk->pilot->eye.at[axis] += length;
}

static void rise_or_fall(const Walk *walk, bool jumps, double seconds)
{
    Pilot *pilot = walk->pilot;
    Hit ground = feel(walk, 0, DOWN, INFINITY);
    double gap = ground.distance - PILOT_HEIGHT, rise = (pilot->rising - GRAVITY * seconds) * seconds;
    bool follows_slope = pilot->rising == 0 && gap < STEP_HEIGHT;
    if (!ground.found) {
        pilot->rising = 0;
    } else if (follows_slope || gap + rise <= 0) {
        pilot->eye.y -= fabs(gap) > 1e-3 ? gap : 0; // Rounding must not keep a walker who stands still in motion.
        pilot->rising = jumps ? JUMPING_SPEED : 0;
    } else if (rise > 0 && feel(walk, 0, UP, rise + BODY_RADIUS).found) {
        pilot->rising = -GRAVITY * seconds;
    } else {
        pilot->eye.y += rise;
        pilot->rising -= GRAVITY * seconds;
    }
}

void pilot_walk(Pilot *pilot, Vec3 wish, double seconds, const Stage *stage, Vec3 offset)
{
    Walk walk = {pilot, stage, offset};
    Vec3 velocity = vec3_scale(sideways_and_ahead(pilot, wish, heading(pilot)), WALKING_SPEED);
    int strides = (int)ceil(seconds / LONGEST_STRIDE_SECONDS);
    climb_out(&walk);
    for (int i = 0; i < strides; i++) {
        step_along(&walk, 0, velocity.x * seconds / strides);
        step_along(&walk, 2, velocity.z * seconds / strides);
        rise_or_fall(&walk, wish.y > 0, seconds / strides);
    }
}

void pilot_land(Pilot *pilot, const Stage *stage, Vec3 offset)
{
    Walk walk = {pilot, stage, offset};
    climb_out(&walk);
    Hit ground = feel(&walk, 0, DOWN, INFINITY);
    if (ground.found)
        pilot->eye.y -= ground.distance - PILOT_HEIGHT;
    pilot->rising = 0;
}
