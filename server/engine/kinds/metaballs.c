// The metaballs kind: balls from the request, from particle files or from an emitter, melded into one surface.
#include "base/limits.h"
#include "geometry/balls/emitter.h"
#include "kinds/ball_attributes.h"
#include "kinds/ball_colors.h"
#include "kinds/ball_columns.h"
#include "kinds/ball_fluid.h"
#include "kinds/ball_look.h"
#include "kinds/scene.h"
#include "render/balls/ray_caster.h"
#include "render/balls/sprites.h"

#define SCRATCH_BYTES MIB // However few the balls.
#define SWELLING 0.2      // The camera's allowance for balls that meld, as a share of their size.
#define LOWEST_THRESHOLD 1e-6
enum { EMITTED_BALL_BYTES = 16, LATTICE_BALL_BYTES = 52, REASSIGNED_BALL_BYTES = 64 };

#define LENGTH .min = BALL_SMALLEST, .max = BALL_FARTHEST, .automatic = true, .logarithmic = true

static const Param rows[] = {
    PARAM_ASSETS(Metaballs, particles, .asset_type = "particles", .min = 1, .max = LIMIT_FRAMES,
                 .help = "A particle file, such as CSV, VTK, PLY, BGEO or NumPy, to show instead of the emitter. A "
                         "list is an animation, as is a file that has several frames."),
    PARAM_JSON(Metaballs, balls, .schema = ball_list_schema,
               .help = "Balls to show instead of the emitter: each [x, y, z, radius], or an object with x, y, z (or "
                       "position), radius, strength (1; negative carves) and color."),
    PARAM_INT(Metaballs, count, .min = 1, .max = LIMIT_PARTICLES, .initial = 3000, .slider_min = 10,
              .slider_max = 100000, .logarithmic = true, .help = "Emitter: number of particles alive at once."),
    PARAM_FLOAT(Metaballs, radius, LENGTH, .slider_min = 0.01, .slider_max = 2,
                .help = "Radius of the balls, unless their file or list names their own. Left out, it follows from the "
                        "particles' spacing, or from the emitter's count."),
    PARAM_FLOAT(Metaballs, reach, .min = 0.1, .max = 16, .initial = 2, .slider_min = 1.1, .slider_max = 4,
                .help = "Distance at which a ball's field ends, in radii. More reach melds balls more."),
    PARAM_CHOICE(Metaballs, material, .pictures_only = true, .choices = substance_names,
                 .help = "What the surface is made of in pictures. Glass and water refract, and take on more of their "
                         "colour the thicker they are."),
    PARAM_CHOICE(Metaballs, mode, .pictures_only = true,
                 .choices = (const char *const[]){"metaballs", "billboards", "points", NULL},
                 .help = "What pictures show: the melded surface, each ball as a lit disc, or each centre as a dot."),
    PARAM_CHOICE(Metaballs, surface, .choices = (const char *const[]){"balls", "fluid", NULL}, .automatic = true,
                 .help =
                     "balls melds each ball as it is; fluid makes a smooth surface that holds the particles' volume. "
                     "Left out, it is fluid for particle files that are packed as a fluid is, unless they or the "
                     "parameters give the balls a size or a field."),
    PARAM_FLOAT(Metaballs, spacing, LENGTH, .slider_min = 0.01, .slider_max = 2,
                .help = "Fluid: the particles' distance at rest, which is twice an SPH particle's radius. Left out, it "
                        "is estimated."),
    PARAM_TEXT(Metaballs, color_by,
               .help =
                   "Name of a particle array, or x, y or z, whose values colour the surface. A vector counts by its "
                   "length."),
    PARAM_CHOICE(Metaballs, colormap, .choices = colormap_names, .help = "The colours for color_by."),
    PARAM_VECTOR(Metaballs, color_range, .pair = "from,to", .min = -1e31, .max = 1e31, .automatic = true,
                 .slider_min = -10, .slider_max = 10,
                 .help =
                     "The values at the two ends of the colormap. Left out, they are round numbers that hold 99% of "
                     "the values, over the whole animation."),
    PARAM_BOOL(Metaballs, legend, .initial = true, .pictures_only = true,
               .help = "Whether pictures have a legend for color_by."),
    PARAM_JSON(Metaballs, attributes, .schema = ball_attributes_schema,
               .help =
                   "Names of particle arrays, such as velocity, to carry to a mesh's vertices as PLY properties and "
                   "glTF attributes."),
    PARAM_JSON(Metaballs, columns, .schema = ball_columns_schema,
               .help = "Which of the files' columns is x, y, z, radius, diameter, strength, red, green, blue or alpha: "
                       "a name, a number from 0, or null for none. A time of null shows a file's frames together."),
    PARAM_FLOAT(Metaballs, threshold, .min = LOWEST_THRESHOLD, .max = 1e6, .automatic = true, .slider_min = 0.05,
                .slider_max = 2,
                .help = "Field above which space is solid. Left out, a lone ball is exactly its radius in size."),
    PARAM_INT(Metaballs, falloff, .min = 2, .max = 3, .initial = 3,
              .help = "Power to which a ball's field falls off: 3 joins balls more smoothly, and 2 is POV-Ray's blob."),
    PARAM_FLOAT(Metaballs, cell_size, LENGTH, .slider_min = 0.01, .slider_max = 1,
                .help = "Side of the cells that meshes and nrrd sample. Left out, a typical ball's radius is 12 cells, "
                        "falling to 2.5 as the balls grow many."),
    PARAM_CHOICE(Metaballs, refine, .choices = (const char *const[]){"small_balls", "none", NULL}, .automatic = true,
                 .help = "Whether meshes get finer cells around balls that are too small for cell_size, down to a "
                         "fiftieth of the median radius. Left out, they do unless cell_size is given."),
    PARAM_INT(Metaballs, seed, .min = 0, .max = UINT32_MAX, .slider_min = 0, .slider_max = 100,
              .help = "Emitter: picks the random numbers."),
    PARAM_INT(Metaballs, jets, .min = 0, .max = EMITTER_MOST_JETS, .automatic = true,
              .help = "Emitter: number of jets that arch out around a central one; 0 makes one spray of it all. "
                      "Left out, it is 12, or 0 if spread is changed."),
    PARAM_FLOAT(Metaballs, spread, .min = 0, .max = 1e6, .initial = 3, .slider_min = 0, .slider_max = 8,
                .help = "Emitter: the jets' sideways speed. With no jets, the most random speed that a particle gets "
                        "sideways, and a fifth of that along velocity."),
    PARAM_FLOAT(Metaballs, lifetime, .min = 0.001, .max = 1e4, .initial = 3, .slider_min = 0.5, .slider_max = 8,
                .help = "Emitter: seconds that a particle lives, growing in at first and shrinking out at last."),
    PARAM_FLOAT(Metaballs, gravity, .min = 0, .max = 1e6, .initial = 9.81, .slider_min = 0, .slider_max = 30,
                .help = "Emitter: acceleration toward -y, in units a second squared."),
    PARAM_VECTOR(Metaballs, position, .min = -BALL_FARTHEST, .max = BALL_FARTHEST, .slider_min = -10, .slider_max = 10,
                 .help = "Emitter: where particles are born."),
    PARAM_VECTOR(Metaballs, velocity, .min = -1e6, .max = 1e6, .initial_vector = {{0, 11, 0}}, .slider_min = -20,
                 .slider_max = 20, .help = "Emitter: the particles' mean velocity at birth, in units a second."),
    PARAM_FLOAT(Metaballs, floor, .min = -BALL_FARTHEST, .max = BALL_FARTHEST, .automatic = true, .slider_min = -10,
                .slider_max = 0,
                .help = "Emitter: height at which particles bounce. Left out, it is 0, or the emitter's if lower."),
    PARAM_FLOAT(Metaballs, bounce, .min = 0, .max = 0.9, .initial = 0.2,
                .help = "Emitter: share of its vertical speed that a particle keeps when it bounces."),
};

static double automatic_threshold(const Metaballs *params)
{
    return balls_falloff(1 / params->reach, (int)params->falloff);
}

static bool check_threshold(Metaballs *params, Error *err)
{
    if (isnan(params->threshold))
        params->threshold = automatic_threshold(params);
    return params->threshold >= LOWEST_THRESHOLD ||
           error_param(err, "threshold",
                       "with a reach of %g no threshold makes a ball as large as its radius; give a threshold, such "
                       "as 0.5, or a reach well above 1",
                       params->reach);
}

static bool metaballs_check(Scene *scene, Error *err)
{
    Metaballs *params = scene->params;
    ball_fluid_check(scene);
    bool own_threshold = differs_from_automatic(params->threshold, automatic_threshold(params));
    const char *field = own_threshold ? "reach falloff threshold" : "reach falloff";
    if (params->mode != MODE_METABALLS) {
        scene_note_unused(scene, field, "on billboards or points, which do not meld");
        scene->draws_mesh = false;
    } else if (params->surface == SURFACE_FLUID) {
        scene_note_unused(scene, field, "on a fluid's surface, which has a field of its own");
    }
    if (params->refine == REFINE_UNSET)
        params->refine = isnan(params->cell_size) ? REFINE_SMALL_BALLS : REFINE_NONE;
    return check_threshold(params, err) && ball_source_check(scene, err) && ball_attributes_check(scene, err) &&
           ball_colors_check(scene, err);
}

// How large a lone ball looks, in radii.
static double apparent_size(const Metaballs *params)
{
    if (params->surface == SURFACE_FLUID)
        return 1;
    return params->reach * sqrt(MAX(1 - pow(params->threshold, 1 / (double)params->falloff), 0.1));
}

static double automatic_cell_size(const Scene *scene, double radius)
{
    const Metaballs *params = scene->params;
    // A fluid is smooth over several particles, so it needs no finer cells than balls that overlap as far.
    if (params->surface == SURFACE_FLUID && !isnan(params->spacing))
        radius = ball_source_radius_for(params->spacing);
    double cells = CLAMP(16 * pow((double)((const BallSource *)scene->state)->most_balls, -0.2), 2.5, 12);
    return MAX(radius * apparent_size(params) / cells, BALL_SMALLEST);
}

static bool metaballs_prepare(Scene *scene, Error *err)
{
    Metaballs *params = scene->params;
    ball_look_prepare(scene);
    BallSource *source = scene->state;
    HeldBalls typical = {0};
    bool prepared = ball_source_load(scene, &typical, err) && ball_fluid_prepare(scene, &typical, err) &&
                    ball_source_settle(scene, &typical, err) && ball_attributes_prepare(scene, &typical, err) &&
                    ball_colors_prepare(scene, &typical, err);
    held_balls_free(&typical);
    if (!prepared)
        return false;
    double automatic = automatic_cell_size(scene, source->typical_radius);
    source->own_cell_size = differs_from_automatic(params->cell_size, automatic);
    if (isnan(params->cell_size))
        params->cell_size = automatic;
    return true;
}

static bool metaballs_aim(Scene *scene, Error *err)
{
    const Metaballs *params = scene->params;
    double size = apparent_size(params);
    if (!ball_source_aim(scene, (1 + SWELLING) * size, err))
        return false;
    // Balls rest on a floor. A fluid wets it, as it would its tank's, so that passes through the lowest centres.
    double sunk = params->surface == SURFACE_FLUID ? 1 + SWELLING : SWELLING;
    ball_look_place_floor(scene, sunk * size * ((const BallSource *)scene->state)->typical_radius);
    return true;
}

static size_t as_bytes(double bytes)
{
    return (size_t)MIN(bytes, 0x1p56);
}

static MemoryEstimate metaballs_estimate_memory(const Scene *scene, const FrameRequest *request)
{
    const Metaballs *params = scene->params;
    const BallSource *source = scene->state;
    size_t count = source->most_balls;
    double radius;
    Vec3 extent = ball_source_guess_extent(scene, &radius);
    double cell = isnan(params->cell_size) ? automatic_cell_size(scene, radius) : params->cell_size;
    double ball = radius * apparent_size(params) / cell;
    Vec3 cells = vec3_add(vec3_scale(extent, 1 / cell), vec3_all(3));
    // The area of the balls apart or, when they are many, of a few times their box. A square cell has 1.5 vertices.
    double area =
        MIN((double)count * 4 * M_PI * ball * ball, 6 * (cells.x * cells.y + cells.y * cells.z + cells.z * cells.x));
    unsigned parts = request->parts;
    size_t carried = ball_attributes_stride(scene);
    MemoryEstimate most = {
        .setup = source->file_bytes,
        .mesh = parts & FRAME_MESH ? as_bytes(1.5 * area * (2 * 12 + 2 * 12 + sizeof(Color) + (double)carried)) : 0,
        .grid = parts & FRAME_GRID ? as_bytes(cells.x * cells.y * cells.z * sizeof(float)) : 0,
    };
    // A frame has balls of its own if it emits them, or loads its file of a list.
    size_t own_balls = ball_source_is_emitter(params) ? EMITTED_BALL_BYTES * count
                       : params->particles.count > 1  ? source->file_bytes
                                                      : 0;
    own_balls += params->columns ? REASSIGNED_BALL_BYTES * count : 0;
    own_balls += (2 * carried + (params->color_by ? COLOR_BY_BYTES : 0)) * count;
    size_t lattice = parts & (FRAME_MESH | FRAME_GRID) ? LATTICE_BALL_BYTES * count : 0;
    most.frame = SCRATCH_BYTES + own_balls + ball_fluid_bytes(scene) + lattice + 2 * most.mesh + most.grid;
    if (parts & PICTURE_PARTS && !scene->draws_mesh)
        most.frame += params->mode == MODE_METABALLS ? ray_cast_estimate_bytes(count, &request->view)
                                                     : sprites_estimate_bytes(&request->view);
    return most;
}

static void note_lost_balls(const Metaballs *params, size_t lost, Notes *notes)
{
    // Up to a third of the emitter's particles are growing from nothing or shrinking to it.
    if (lost <= (ball_source_is_emitter(params) ? howmany((size_t)params->count, 3) : 0))
        return;
    if (params->refine == REFINE_NONE)
        notes_add(notes, "some balls are too small to show in the mesh; lower cell_size, or set refine to small_balls");
    else
        notes_add(notes, "some balls are too small to show in the mesh: they are under a fiftieth of the median "
                         "radius, or too small for 32-bit floats where they lie");
}

// The balls that one part of a frame is made from. The caller frees *out, after a failure too.
static bool hold_balls_for(const Scene *scene, double time, unsigned part, HeldBalls *out, Error *err)
{
    bool shows_particles = part & PICTURE_PARTS && ((const Metaballs *)scene->params)->mode != MODE_METABALLS;
    return ball_source_at(scene, time, out, err) && (part == FRAME_GRID || ball_colors_apply(scene, out, err)) &&
           (part != FRAME_MESH || ball_attributes_read(scene, out, err)) &&
           (shows_particles || ball_fluid_apply(scene, out, err));
}

static bool metaballs_mesh(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    const Metaballs *params = scene->params;
    // The emitter's small particles are many, and are only on their way in or out.
    double detail = ball_source_is_emitter(params) ? BALLS_LEAST_DETAIL : BALLS_MOST_DETAIL;
    HeldBalls held = {0};
    bool made = hold_balls_for(scene, request->time, FRAME_MESH, &held, err);
    BallMeshing meshing = {params->cell_size, params->refine == REFINE_SMALL_BALLS ? detail : 0, held.arrays,
                           held.array_count};
    size_t lost = 0;
    made = made && balls_mesh(&held.balls, meshing, &out->mesh, &lost, err);
    held_balls_free(&held);
    note_lost_balls(params, lost, &out->notes);
    return made;
}

static bool metaballs_grid(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    HeldBalls held = {0};
    bool made = hold_balls_for(scene, request->time, FRAME_GRID, &held, err) &&
                balls_grid(&held.balls, ((const Metaballs *)scene->params)->cell_size, &out->grid, err);
    out->surface.level = held.balls.threshold;
    held_balls_free(&held);
    return made;
}

static bool draw_balls(const Balls *balls, BallMode mode, const View *view, Frame *out, Error *err)
{
    RayEngine engine = mode == MODE_METABALLS ? ray_engine_choose() : RAYS_COMPUTE;
    bool drawn = mode == MODE_METABALLS ? ray_cast(balls, view, &engine, &out->image, err)
                                        : sprites_draw(balls, mode == MODE_BILLBOARDS, view, &out->image, err);
    out->renderer = engine == RAYS_COMPUTE ? "egl" : "cpu";
    return drawn;
}

static bool metaballs_picture(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    HeldBalls held = {0};
    bool made = hold_balls_for(scene, request->time, PICTURE_PARTS, &held, err) &&
                draw_balls(&held.balls, ((const Metaballs *)scene->params)->mode, &request->view, out, err);
    held_balls_free(&held);
    if (((const BallSource *)scene->state)->own_cell_size && !(request->parts & (FRAME_MESH | FRAME_GRID)))
        notes_add(&out->notes, "cell_size has no effect on pictures, which are made without cells");
    if (finish_is_wanted(&scene->finish) && !(request->parts & FRAME_MESH))
        notes_add(&out->notes,
                  "finishing has no effect on billboards or points, which show the balls and not the mesh");
    return made;
}

const Kind metaballs_kind = {
    .name = "metaballs",
    .help = "Balls that meld into one liquid surface: a fountain, a simulation's particles, or a list of your own.",
    .when_empty = "the field is nowhere above threshold, or the balls are too small for the cells",
    .params = PARAM_TABLE(Metaballs, rows),
    .state_size = sizeof(BallSource),
    .immersive = true,
    .check = metaballs_check,
    .estimate_memory = metaballs_estimate_memory,
    .prepare = metaballs_prepare,
    .aim = metaballs_aim,
    .close = ball_source_close,
    .mesh = metaballs_mesh,
    .grid = metaballs_grid,
    .picture = metaballs_picture,
};
