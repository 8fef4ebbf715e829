// The metaballs kind: balls from the request, from particle files or from an emitter, melded into one surface.
#include "base/limits.h"
#include "kinds/ball_source.h"
#include "kinds/scene.h"
#include "render/balls/ray_caster.h"
#include "render/balls/sprites.h"

#define SCRATCH_BYTES MIB // However few the balls.
#define LOWEST_THRESHOLD 1e-6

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
    PARAM_CHOICE(Metaballs, mode, .pictures_only = true,
                 .choices = (const char *const[]){"metaballs", "billboards", "points", NULL},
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

static bool metaballs_check(Scene *scene, Error *err)
{
    return check_threshold(scene->params, err) && ball_source_check(scene, err);
}

// How large a lone ball looks, in radii.
static double apparent_size(const Metaballs *params)
{
    return params->reach * sqrt(MAX(1 - pow(params->threshold, 1 / (double)params->falloff), 0.1));
}

static double cell_size_for(const Scene *scene, double radius)
{
    const Metaballs *params = scene->params;
    double cells = CLAMP(16 * pow((double)((const BallSource *)scene->state)->most_balls, -0.2), 2.5, 12);
    return isnan(params->cell_size) ? MAX(radius * apparent_size(params) / cells, BALL_SMALLEST) : params->cell_size;
}

static void fit_to_balls(Scene *scene, Balls balls)
{
    Metaballs *params = scene->params;
    Particles particles = balls.particles;
    double radius = balls_typical_radius(&balls), size = 1.2 * apparent_size(params);
    radius = radius > 0 ? radius : 1;
    params->cell_size = cell_size_for(scene, radius);
    scene->bounds = box_grow(((const BallSource *)scene->state)->centres, size * radius);
    if (particles.radii)
        scene->bounds = box_join(scene->bounds, balls_bounds(&balls, size));
    if (params->particles.count <= 1)
        scene_aim(scene, (Outline){scene->bounds, particles.count, particles.positions, particles.origin,
                                   particles.radii, particles.radii ? size : size * balls.radius});
}

static bool metaballs_prepare(Scene *scene, Error *err)
{
    scene->look.tint = METABALLS_TINT;
    HeldBalls held = {0};
    bool surveyed = ball_source_survey(scene, &held, err);
    if (surveyed)
        fit_to_balls(scene, held.balls);
    held_balls_free(&held);
    return surveyed;
}

static size_t as_bytes(double bytes)
{
    return (size_t)MIN(bytes, 0x1p56);
}

static MemoryEstimate metaballs_estimate_memory(const Scene *scene, const FrameRequest *request)
{
    const Metaballs *params = scene->params;
    size_t count = ((const BallSource *)scene->state)->most_balls;
    double radius;
    Vec3 extent = ball_source_guess_extent(scene, &radius);
    double cell = cell_size_for(scene, radius), ball = radius * apparent_size(params) / cell;
    Vec3 cells = vec3_add(vec3_scale(extent, 1 / cell), vec3_all(3));
    // The area of the balls apart or, when they are many, of a few times their box. A square cell has 1.5 vertices.
    double area =
        MIN((double)count * 4 * M_PI * ball * ball, 6 * (cells.x * cells.y + cells.y * cells.z + cells.z * cells.x));
    unsigned parts = request->parts;
    MemoryEstimate most = {
        .mesh = parts & FRAME_MESH ? as_bytes(1.5 * area * (2 * 12 + 2 * 12 + sizeof(Color))) : 0,
        .grid = parts & FRAME_GRID ? as_bytes(cells.x * cells.y * cells.z * sizeof(float)) : 0,
    };
    most.frame =
        SCRATCH_BYTES + 20 * count + 2 * most.mesh + most.grid + (parts & (FRAME_MESH | FRAME_GRID) ? 48 * count : 0);
    if (parts & PICTURE_PARTS)
        most.frame += params->mode == MODE_METABALLS ? ray_cast_estimate_bytes(count, &request->view)
                                                     : sprites_estimate_bytes(&request->view);
    return most;
}

static bool metaballs_mesh(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    HeldBalls held = {0};
    bool made = ball_source_at(scene, request->time, &held, err) &&
                balls_mesh(&held.balls, ((const Metaballs *)scene->params)->cell_size, &out->mesh, err);
    held_balls_free(&held);
    return made;
}

static bool metaballs_grid(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    HeldBalls held = {0};
    bool made = ball_source_at(scene, request->time, &held, err) &&
                balls_grid(&held.balls, ((const Metaballs *)scene->params)->cell_size, &out->grid, err);
    held_balls_free(&held);
    return made;
}

static bool draw_balls(const Balls *balls, Mode mode, const View *view, Frame *out, Error *err)
{
    RayEngine engine = ray_engine_choose();
    out->renderer = mode == MODE_METABALLS && engine == RAYS_NATIVE ? "cpu" : "egl";
    return mode == MODE_METABALLS ? ray_cast_balls(balls, view, engine, &out->image, err)
                                  : sprites_draw(balls, mode == MODE_BILLBOARDS, view, &out->image, err);
}

static bool metaballs_picture(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    HeldBalls held = {0};
    bool made = ball_source_at(scene, request->time, &held, err) &&
                draw_balls(&held.balls, ((const Metaballs *)scene->params)->mode, &request->view, out, err);
    held_balls_free(&held);
    return made;
}

const Kind metaballs_kind = {
    .name = "metaballs",
    .help = "Balls that meld into one liquid surface: a fountain, a simulation's particles, or a list of your own.",
    .when_empty = "the field is nowhere above threshold, or the balls are much smaller than cell_size",
    .params = PARAM_TABLE(Metaballs, rows),
    .state_size = sizeof(BallSource),
    .immersive = true,
    .check = metaballs_check,
    .estimate_memory = metaballs_estimate_memory,
    .prepare = metaballs_prepare,
    .close = ball_source_close,
    .mesh = metaballs_mesh,
    .grid = metaballs_grid,
    .picture = metaballs_picture,
};
