// The metaballs kind: balls from the request, from particle files or from an emitter, melded into one surface.
#include "base/limits.h"
#include "geometry/balls/emitter.h"
#include "geometry/balls/spacing.h"
#include "kinds/ball_list.h"
#include "kinds/scene.h"
#include "render/balls/ray_caster.h"
#include "render/balls/sprites.h"

#define TINT ((Color){64, 160, 240, 255})
#define LOWEST_THRESHOLD 1e-6
// Radius over spacing. Much less shows a fluid's particles; much more swells it and rounds off its splashes.
#define RADIUS_PER_SPACING 0.9
// The emitter's bounds are those of this many of its particles.
enum { SURVEYED_PARTICLES = 4096 };

typedef enum Mode { MODE_METABALLS, MODE_BILLBOARDS, MODE_POINTS } Mode;

typedef struct Metaballs {
    const cJSON *balls;
    AssetList particles;
    double radius, reach, threshold;
    int64_t falloff;
    Mode mode;
    double cell_size;

    int64_t count, seed;
    double lifetime, gravity;
    Vec3 position, velocity;
    double spread, floor, bounce;
} Metaballs;

typedef struct State {
    BallList written;
    Box centres;         // Around the centres in every frame; empty for an emitter until it is prepared.
    size_t most_balls;   // In any frame.
    const char *fullest; // The asset that has that many.

    // The latest frame's particles.
    const char *held_id;
    CacheEntry *held;
    Particles emitted;
} State;

#define LENGTH .min = BALL_SMALLEST, .max = BALL_FARTHEST, .automatic = true, .logarithmic = true

static const Param rows[] = {
    PARAM_JSON(Metaballs, balls, .schema = ball_list_schema,
               .help = "Balls to show instead of the emitter: each [x, y, z, radius], or an object with x, y, z (or "
                       "position), radius, strength (1; negative carves) and color."),
    PARAM_ASSETS(Metaballs, particles, .asset_type = "particles", .min = 1, .max = LIMIT_FRAMES,
                 .help = "Particle file to show instead of the emitter. A list is an animation, one file a frame."),
    PARAM_FLOAT(Metaballs, radius, LENGTH, .slider_min = 0.01, .slider_max = 2,
                .help = "Radius of each ball that has none of its own. Left out, it follows from the particles' "
                        "spacing, or from the emitter's count."),
    PARAM_FLOAT(Metaballs, reach, .min = 0.1, .max = 16, .initial = 2, .slider_min = 1.1, .slider_max = 4,
                .help = "Distance at which a ball's field ends, in radii. More reach melds balls more."),
    PARAM_FLOAT(Metaballs, threshold, .min = LOWEST_THRESHOLD, .max = 1e6, .automatic = true, .slider_min = 0.05,
                .slider_max = 2,
                .help = "Field above which space is solid. Left out, a lone ball is exactly its radius in size."),
    PARAM_INT(Metaballs, falloff, .min = 2, .max = 3, .initial = 3,
              .help = "Power to which a ball's field falls off: 3 joins balls more smoothly, and 2 is POV-Ray's blob."),
    PARAM_CHOICE(Metaballs, mode, .choices = (const char *const[]){"metaballs", "billboards", "points", NULL},
                 .help = "What pictures show: the melded surface, each ball as a lit disc, or each centre as a dot."),
    PARAM_FLOAT(Metaballs, cell_size, LENGTH, .slider_min = 0.01, .slider_max = 1,
                .help = "Side of the cells that meshes and nrrd sample. Left out, a typical ball's radius is 12 cells, "
                        "falling to 2.5 as the balls grow many."),
    PARAM_INT(Metaballs, count, .min = 1, .max = LIMIT_PARTICLES, .initial = 900, .slider_min = 10,
              .slider_max = 100000, .logarithmic = true, .help = "Emitter: number of particles alive at once."),
    PARAM_INT(Metaballs, seed, .min = 0, .max = UINT32_MAX, .slider_min = 0, .slider_max = 100,
              .help = "Emitter: picks the random numbers."),
    PARAM_FLOAT(Metaballs, lifetime, .min = 0.001, .max = 1e4, .initial = 3, .slider_min = 0.5, .slider_max = 8,
                .help = "Emitter: seconds that a particle lives, growing in at first and shrinking out at last."),
    PARAM_FLOAT(Metaballs, gravity, .min = 0, .max = 1e6, .initial = 9.81, .slider_min = 0, .slider_max = 30,
                .help = "Emitter: acceleration toward -y, in units a second squared."),
    PARAM_VECTOR(Metaballs, position, .min = -BALL_FARTHEST, .max = BALL_FARTHEST, .slider_min = -10, .slider_max = 10,
                 .help = "Emitter: where particles are born."),
    PARAM_VECTOR(Metaballs, velocity, .min = -1e6, .max = 1e6, .initial_vector = {{0, 11, 0}}, .slider_min = -20,
                 .slider_max = 20, .help = "Emitter: the particles' mean velocity at birth, in units a second."),
    PARAM_FLOAT(Metaballs, spread, .min = 0, .max = 1e6, .initial = 2, .slider_min = 0, .slider_max = 8,
                .help = "Emitter: the most speed that chance adds across the jet; along it, a fifth of this."),
    PARAM_FLOAT(Metaballs, floor, .min = -BALL_FARTHEST, .max = BALL_FARTHEST, .automatic = true, .slider_min = -10,
                .slider_max = 0,
                .help = "Emitter: height at which particles bounce. Left out, it is 0, or the emitter's if lower."),
    PARAM_FLOAT(Metaballs, bounce, .min = 0, .max = 0.9, .initial = 0.2,
                .help = "Emitter: share of its vertical speed that a particle keeps when it bounces."),
};

static bool has_emitter(const Metaballs *params)
{
    return !params->balls && !params->particles.count;
}

static bool check_threshold(Metaballs *params, Error *err)
{
    if (isnan(params->threshold))
        params->threshold = balls_falloff(1 / params->reach, (int)params->falloff);
    return params->threshold >= LOWEST_THRESHOLD ||
           error_param(err, "threshold",
                       "with a reach of %g no threshold makes a ball as large as its radius; give a threshold, such "
                       "as 0.5, or a reach well above 1",
                       params->reach);
}

static bool check_emitter(Scene *scene, Error *err)
{
    Metaballs *params = scene->params;
    if (isnan(params->floor))
        params->floor = MIN(params->position.y, 0);
    if (params->floor > params->position.y)
        return error_param(err, "floor", "floor must be no higher than the emitter, at y = %g", params->position.y);
    // The same volume of liquid, however finely it is divided.
    if (isnan(params->radius))
        params->radius = MIN(2.7 / cbrt((double)params->count), 0.8);
    ((State *)scene->state)->most_balls = (size_t)params->count;
    scene->moves = true;
    return true;
}

static bool check_files(Scene *scene, Error *err)
{
    const AssetList *files = &((const Metaballs *)scene->params)->particles;
    State *state = scene->state;
    const cJSON *id = files->first;
    for (size_t i = 0; i < files->count; i++, id = id->next) {
        AssetSummary summary;
        if (!assets_describe(scene->store, id->valuestring, &summary, err))
            return false;
        state->centres = summary.particles ? box_join(state->centres, summary.bounds) : state->centres;
        if (!state->fullest || summary.particles > state->most_balls) {
            state->fullest = id->valuestring;
            state->most_balls = summary.particles;
        }
    }
    scene->moves = files->count > 1;
    scene->rests = true;
    scene->duration = (double)(files->count - 1) / scene->common.fps;
    return true;
}

static bool check_written(Scene *scene, Error *err)
{
    State *state = scene->state;
    const Particles *particles = &state->written.particles;
    if (!ball_list_read(((const Metaballs *)scene->params)->balls, TINT, &state->written, err))
        return false;
    state->most_balls = particles->count;
    state->centres = box_move(positions_bounds(particles->positions, particles->count), particles->origin);
    return true;
}

static bool metaballs_check(Scene *scene, Error *err)
{
    Metaballs *params = scene->params;
    ((State *)scene->state)->centres = BOX_EMPTY;
    if (params->balls && params->particles.count)
        return error_param(err, "particles", "give either balls or particles, not both");
    return check_threshold(params, err) && (has_emitter(params) ? check_emitter
                                            : params->balls     ? check_written
                                                                : check_files)(scene, err);
}

static Emitter emitter_of(const Metaballs *params)
{
    return (Emitter){params->count,    params->seed,     params->radius, params->lifetime, params->gravity,
                     params->position, params->velocity, params->spread, params->floor,    params->bounce};
}

static Balls balls_of(const Scene *scene, Particles particles)
{
    const Metaballs *params = scene->params;
    return (Balls){particles,
                   ((const State *)scene->state)->written.strengths,
                   (float)params->radius,
                   (float)params->reach,
                   (float)params->threshold,
                   (int)params->falloff};
}

static bool hold_file(Scene *scene, const char *id, Particles *out, Error *err)
{
    State *state = scene->state;
    if (!state->held || state->held_id != id) {
        cache_release(state->held);
        state->held_id = id;
        if (!(state->held = assets_load(scene->store, id, err)))
            return false;
    }
    *out = ((const Asset *)cache_value(state->held))->particles;
    return true;
}

// The file nearest in time. The first and the last stand for all that is before and after.
static const char *file_at(const Scene *scene, double time)
{
    const AssetList *files = &((const Metaballs *)scene->params)->particles;
    const cJSON *id = files->first;
    for (size_t skipped = (size_t)CLAMP(round(time * scene->common.fps), 0, (double)files->count - 1); skipped--;)
        id = id->next;
    return id->valuestring;
}

// How large a lone ball looks, in radii.
static double apparent_size(const Metaballs *params)
{
    return params->reach * sqrt(MAX(1 - pow(params->threshold, 1 / (double)params->falloff), 0.1));
}

static double cell_size_for(const Scene *scene, double radius)
{
    const Metaballs *params = scene->params;
    double cells = CLAMP(16 * pow((double)((const State *)scene->state)->most_balls, -0.2), 2.5, 12);
    return isnan(params->cell_size) ? MAX(radius * apparent_size(params) / cells, BALL_SMALLEST) : params->cell_size;
}

// Settles `radius` if any ball needs it, and gives it to those in `radii` that have none.
static bool settle_radius(Metaballs *params, const Particles *particles, float *radii, Error *err)
{
    bool needed = !particles->radii;
    for (size_t i = 0; radii && i < particles->count; i++)
        needed |= isnan(radii[i]);
    if (needed && isnan(params->radius)) {
        double spacing;
        if (!spacing_measure(particles, &spacing, err))
            return false;
        params->radius = spacing > 0 ? RADIUS_PER_SPACING * spacing : 1;
    }
    for (size_t i = 0; needed && radii && i < particles->count; i++)
        radii[i] = isnan(radii[i]) ? (float)params->radius : radii[i];
    return true;
}

// Particles that stand for the whole animation.
static bool survey(Scene *scene, Particles *out, Error *err)
{
    Metaballs *params = scene->params;
    State *state = scene->state;
    if (has_emitter(params)) {
        Emitter emitter = emitter_of(params);
        emitter.count = SURVEYED_PARTICLES;
        bool emitted = emitter_at(&emitter, 0, &state->emitted, err);
        *out = state->emitted;
        return emitted;
    }
    *out = state->written.particles;
    return (params->balls || hold_file(scene, state->fullest, out, err)) &&
           settle_radius(params, out, state->written.particles.radii, err);
}

static bool metaballs_prepare(Scene *scene, Error *err)
{
    Metaballs *params = scene->params;
    Particles particles;
    if (!survey(scene, &particles, err))
        return false;
    Balls balls = balls_of(scene, particles);
    double radius = balls_typical_radius(&balls), size = 1.2 * apparent_size(params);
    radius = radius > 0 ? radius : 1;
    params->cell_size = cell_size_for(scene, radius);
    scene->bounds = box_grow(((const State *)scene->state)->centres, size * radius);
    if (particles.radii)
        scene->bounds = box_join(scene->bounds, balls_bounds(&balls, size));
    if (params->particles.count <= 1)
        scene_aim(scene, (Outline){scene->bounds, particles.count, particles.positions, particles.origin,
                                   particles.radii, particles.radii ? size : size * balls.radius});
    scene->look.tint = TINT;
    return true;
}

// The balls stay valid until the next call.
static bool balls_at(Scene *scene, double time, Balls *out, Error *err)
{
    Metaballs *params = scene->params;
    State *state = scene->state;
    Particles particles = state->written.particles;
    if (has_emitter(params)) {
        Emitter emitter = emitter_of(params);
        particles_free(&state->emitted);
        if (!emitter_at(&emitter, time, &state->emitted, err))
            return false;
        particles = state->emitted;
    } else if (!params->balls) {
        if (!hold_file(scene, file_at(scene, time), &particles, err))
            return false;
        if (!particles.radii && isnan(params->radius))
            return error_param(err, "radius", "some of the files have radii and some have none; give a radius");
    }
    *out = balls_of(scene, particles);
    return true;
}

// What is known of the balls before anything is loaded: the sides of the box that they fill, and their radius.
static Vec3 guess_extent(const Scene *scene, double *radius)
{
    const Metaballs *params = scene->params;
    const State *state = scene->state;
    Vec3 size = box_is_empty(state->centres) ? vec3_all(0) : box_size(state->centres);
    if (has_emitter(params)) {
        double time = params->lifetime, fall = params->gravity * time * time / 2, rise = params->velocity.y;
        for (int axis = 0; axis < 3; axis++)
            size.at[axis] = (fabs(params->velocity.at[axis]) + 2 * params->spread) * time;
        size.y =
            MIN(size.y, rise * rise / (2 * params->gravity + 1e-9)) + MIN(fall, params->position.y - params->floor);
    }
    Balls written = balls_of(scene, state->written.particles);
    *radius = balls_typical_radius(&written);
    *radius = *radius > 0 ? *radius : params->radius;
    if (isnan(*radius))
        *radius = MAX(0.5 * vec3_largest(size) / cbrt((double)state->most_balls + 1), BALL_SMALLEST);
    return vec3_add(size, vec3_all(2 * *radius * params->reach));
}

static size_t as_bytes(double bytes)
{
    return (size_t)MIN(bytes, 0x1p56);
}

static size_t metaballs_estimate_bytes(const Scene *scene, unsigned parts, size_t *mesh_bytes, size_t *grid_bytes)
{
    const Metaballs *params = scene->params;
    size_t count = ((const State *)scene->state)->most_balls;
    double radius;
    Vec3 extent = guess_extent(scene, &radius);
    double cell = cell_size_for(scene, radius), ball = radius * apparent_size(params) / cell;
    Vec3 cells = vec3_add(vec3_scale(extent, 1 / cell), vec3_all(3));
    // The area of the balls apart or, when they are many, of a few times their box. A square cell has 1.5 vertices.
    double area =
        MIN((double)count * 4 * M_PI * ball * ball, 6 * (cells.x * cells.y + cells.y * cells.z + cells.z * cells.x));
    *mesh_bytes = parts & FRAME_MESH ? as_bytes(1.5 * area * (2 * 12 + 2 * 12 + sizeof(Color))) : 0;
    *grid_bytes = parts & FRAME_GRID ? as_bytes(cells.x * cells.y * cells.z * sizeof(float)) : 0;

    size_t bytes = 20 * count + 2 * *mesh_bytes + *grid_bytes + (parts & (FRAME_MESH | FRAME_GRID) ? 48 * count : 0);
    View view = {
        .width = (int)scene->common.width, .height = (int)scene->common.height, .samples = (int)scene->common.samples};
    view.wants_pixels = parts & FRAME_PIXELS;
    view.wants_depth = parts & FRAME_DEPTH;
    if (!view.wants_pixels && !view.wants_depth)
        return bytes;
    return bytes +
           (params->mode == MODE_METABALLS ? ray_cast_estimate_bytes(count, &view) : sprites_estimate_bytes(&view));
}

static bool metaballs_mesh(Scene *scene, double time, Mesh *out, Error *err)
{
    Balls balls;
    return balls_at(scene, time, &balls, err) &&
           balls_mesh(&balls, ((const Metaballs *)scene->params)->cell_size, out, err);
}

static bool metaballs_grid(Scene *scene, double time, Frame *out, Error *err)
{
    Balls balls;
    return balls_at(scene, time, &balls, err) &&
           balls_grid(&balls, ((const Metaballs *)scene->params)->cell_size, &out->grid, err);
}

static bool metaballs_picture(Scene *scene, double time, const View *view, Image *out, const char **renderer,
                              Error *err)
{
    Mode mode = ((const Metaballs *)scene->params)->mode;
    RayEngine engine = ray_engine_choose();
    *renderer = mode == MODE_METABALLS && engine == RAYS_NATIVE ? "cpu" : "egl";
    Balls balls;
    if (!balls_at(scene, time, &balls, err))
        return false;
    return mode == MODE_METABALLS ? ray_cast_balls(&balls, view, engine, out, err)
                                  : sprites_draw(&balls, mode == MODE_BILLBOARDS, view, out, err);
}

static void metaballs_close(Scene *scene)
{
    State *state = scene->state;
    ball_list_free(&state->written);
    cache_release(state->held);
    particles_free(&state->emitted);
}

const Kind metaballs_kind = {
    .name = "metaballs",
    .help = "Balls that meld into one liquid surface: a fountain, a simulation's particles, or a list of your own.",
    .params = PARAM_TABLE(Metaballs, rows),
    .state_size = sizeof(State),
    .check = metaballs_check,
    .estimate_bytes = metaballs_estimate_bytes,
    .prepare = metaballs_prepare,
    .close = metaballs_close,
    .mesh = metaballs_mesh,
    .grid = metaballs_grid,
    .picture = metaballs_picture,
};
