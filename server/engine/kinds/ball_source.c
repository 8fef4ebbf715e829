#include "kinds/ball_source.h"

#include "base/compute.h"
#include "geometry/balls/emitter.h"
#include "geometry/balls/spacing.h"
#include "kinds/scene.h"

// Radius over spacing. Much less shows a fluid's particles; much more swells it and rounds off its splashes.
#define RADIUS_PER_SPACING 0.9
// The emitter's bounds are those of this many of its particles.
enum { SAMPLED_PARTICLES = 4096 };
// The most files of an animation that are loaded to place the camera.
enum { MOST_FRAMING_FILES = 32 };

static bool check_emitter(Scene *scene, Error *err)
{
    Metaballs *params = scene->params;
    if (params->spread == 0)
        scene_note_unused(scene, "seed", "with a spread of 0");
    if (isnan(params->floor))
        params->floor = MIN(params->position.y, 0);
    if (params->floor > params->position.y)
        return error_param(err, "floor", "floor must be no higher than the emitter, at y = %g", params->position.y);
    // The same volume of liquid, however finely it is divided.
    if (isnan(params->radius))
        params->radius = MIN(2.7 / cbrt((double)params->count), 0.8);
    ((BallSource *)scene->state)->most_balls = (size_t)params->count;
    scene->moves = true;
    return true;
}

static bool check_files(Scene *scene, Error *err)
{
    const AssetList *files = &((const Metaballs *)scene->params)->particles;
    BallSource *source = scene->state;
    const cJSON *id = files->first;
    for (size_t i = 0; i < files->count; i++, id = id->next) {
        AssetSummary summary;
        if (!scene_describe_asset(scene, id->valuestring, &summary, err))
            return false;
        source->centres = summary.particles ? box_join(source->centres, summary.bounds) : source->centres;
        source->file_bytes = MAX(source->file_bytes, summary.loaded_bytes);
        if (!source->fullest || summary.particles > source->most_balls) {
            source->fullest = id->valuestring;
            source->most_balls = summary.particles;
        }
    }
    scene->moves = files->count > 1;
    scene->rests = true;
    scene->duration = (double)(files->count - 1) / scene->common.fps;
    return true;
}

static bool check_list(Scene *scene, Error *err)
{
    BallSource *source = scene->state;
    const Particles *particles = &source->listed.particles;
    if (!ball_list_read(((const Metaballs *)scene->params)->balls, METABALLS_TINT, &source->listed, err))
        return false;
    if (source->listed.has_alpha)
        notes_add(&scene->notes, "alpha in a ball's color has no effect, as metaballs are opaque");
    source->most_balls = particles->count;
    source->centres = box_move(positions_bounds(particles->positions, particles->count), particles->origin);
    return true;
}

bool ball_source_check(Scene *scene, Error *err)
{
    const Metaballs *params = scene->params;
    ((BallSource *)scene->state)->centres = BOX_EMPTY;
    if (params->balls && params->particles.count)
        return error_param(err, "particles", "give either balls or particles, not both");
    if (ball_source_is_emitter(params))
        return check_emitter(scene, err);
    scene_note_unused(scene, "count seed lifetime gravity position velocity spread floor bounce",
                      params->balls ? "with balls, which replace the emitter"
                                    : "with particles, which replace the emitter");
    return params->balls ? check_list(scene, err) : check_files(scene, err);
}

static Balls balls_of(const Scene *scene, Particles particles)
{
    const Metaballs *params = scene->params;
    return (Balls){particles,
                   ((const BallSource *)scene->state)->listed.strengths,
                   (float)params->radius,
                   (float)params->reach,
                   (float)params->threshold,
                   (int)params->falloff};
}

static const Asset *asset_in(const CacheEntry *file)
{
    return cache_value(file);
}

static bool hold_file(const Scene *scene, const char *id, HeldBalls *out, Error *err)
{
    out->file = scene_load_asset(scene, id, err);
    if (out->file)
        out->balls = balls_of(scene, asset_in(out->file)->particles);
    return out->file != NULL;
}

// A frame's balls, if it shows this file or this many of the emitter's particles.
static bool hold_balls(const Scene *scene, const char *id, int64_t count, double time, HeldBalls *out, Error *err)
{
    const Metaballs *params = scene->params;
    const BallSource *source = scene->state;
    if (params->particles.count > 1)
        return hold_file(scene, id, out, err);
    if (!ball_source_is_emitter(params)) {
        out->balls = balls_of(scene, source->file ? asset_in(source->file)->particles : source->listed.particles);
        return true;
    }
    Emitter emitter = {count,           params->seed,     params->radius,   params->lifetime,
                       params->gravity, params->position, params->velocity, params->spread,
                       params->floor,   params->bounce};
    bool emitted = emitter_at(&emitter, time, &out->emitted, err);
    out->balls = balls_of(scene, out->emitted);
    return emitted;
}

// Balls that stand for the whole animation.
static bool hold_typical_balls(const Scene *scene, HeldBalls *out, Error *err)
{
    return hold_balls(scene, ((const BallSource *)scene->state)->fullest, SAMPLED_PARTICLES, 0, out, err);
}

void held_balls_free(HeldBalls *held)
{
    cache_release(held->file);
    particles_free(&held->emitted);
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

bool ball_source_at(const Scene *scene, double time, HeldBalls *out, Error *err)
{
    const Metaballs *params = scene->params;
    if (!hold_balls(scene, params->particles.count ? file_at(scene, time) : NULL, params->count, time, out, err))
        return false;
    return out->balls.particles.radii || !isnan(params->radius) ||
           error_param(err, "radius", "some of the files have radii and some have none; give a radius");
}

// Settles `radius` if any ball needs it, and gives it to the listed balls that have none.
static bool settle_radius(Scene *scene, const Particles *particles, Error *err)
{
    Metaballs *params = scene->params;
    const Particles *listed = &((BallSource *)scene->state)->listed.particles;
    bool needed = !particles->radii;
    for (size_t i = 0; i < listed->count; i++)
        needed |= isnan(listed->radii[i]);
    if (!needed) {
        scene_note_unused(scene, "radius", "on balls that have radii of their own");
        return true;
    }
    if (isnan(params->radius)) {
        double spacing;
        if (!spacing_measure(particles, &spacing, err))
            return false;
        params->radius = spacing > 0 ? RADIUS_PER_SPACING * spacing : 1;
    }
    for (size_t i = 0; i < listed->count; i++)
        listed->radii[i] = isnan(listed->radii[i]) ? (float)params->radius : listed->radii[i];
    return true;
}

static bool has_alpha(const Particles *particles)
{
    uint8_t lowest = UINT8_MAX;
    for (size_t i = 0; particles->colors && i < particles->count; i++)
        lowest = MIN(lowest, particles->colors[i].alpha);
    return lowest < UINT8_MAX;
}

// Balls that have no size at all are given cells and a camera as if their radius were 1.
static double typical_radius_of(const Balls *balls)
{
    double radius = balls_typical_radius(balls);
    return radius > 0 ? radius : 1;
}

bool ball_source_prepare(Scene *scene, Error *err)
{
    const Metaballs *params = scene->params;
    BallSource *source = scene->state;
    if (params->particles.count == 1) {
        source->file = scene_load_asset(scene, source->fullest, err);
        if (!source->file)
            return false;
        // A stored summary dates from the upload, when an earlier version may have read the file otherwise.
        source->centres = asset_in(source->file)->summary.bounds;
    }
    HeldBalls held = {0};
    const Particles *particles = &held.balls.particles;
    bool prepared = hold_typical_balls(scene, &held, err) &&
                    (ball_source_is_emitter(params) || settle_radius(scene, particles, err));
    if (prepared) {
        if (has_alpha(particles))
            notes_add(&scene->notes, "alpha in the particles' colors has no effect, as metaballs are opaque");
        Balls balls = balls_of(scene, *particles);
        source->typical_radius = typical_radius_of(&balls);
    }
    held_balls_free(&held);
    return prepared;
}

// `centres` is the box around the balls' centres, or empty if they have radii.
static Outline outline_of(const Balls *balls, Box centres, double size)
{
    const Particles *particles = &balls->particles;
    Box bounds = box_grow(centres, size * typical_radius_of(balls));
    if (particles->radii)
        bounds = box_join(bounds, balls_bounds(balls, size));
    return (Outline){bounds,
                     particles->count,
                     particles->positions,
                     particles->origin,
                     particles->radii,
                     particles->radii ? size : size * balls->radius};
}

static Box bounds_without_strays(const HeldBalls *held, double size)
{
    const Balls *balls = &held->balls;
    if (!balls->particles.count || (!balls->particles.radii && isnan(balls->radius)))
        return BOX_EMPTY;
    Outline outline = outline_of(balls, asset_in(held->file)->summary.bounds, size);
    outline_drop_outliers(&outline);
    return outline.bounds;
}

// A file's summary is trusted if its box adds little to those of the files loaded so far. Otherwise the particles have
// either moved on or left a stray, and only loading it tells which.
static bool frame_files(Scene *scene, const HeldBalls *fullest, double size, Error *err)
{
    const AssetList *files = &((const Metaballs *)scene->params)->particles;
    Box loaded = scene->bounds = bounds_without_strays(fullest, size);
    double margin = size * ((const BallSource *)scene->state)->typical_radius;
    size_t stride = howmany(files->count, MOST_FRAMING_FILES);
    const cJSON *id = files->first;
    for (size_t left = files->count; left-- > 0; id = id->next) {
        AssetSummary summary;
        if (!task_continue(err) || !scene_describe_asset(scene, id->valuestring, &summary, err))
            return false;
        if (!summary.particles)
            continue;
        Box own = box_grow(summary.bounds, margin);
        if (vec3_length(box_size(box_join(loaded, own))) <= 2 * vec3_length(box_size(loaded))) {
            scene->bounds = box_join(scene->bounds, own);
        } else if (left % stride == 0) {
            HeldBalls held = {0};
            if (!hold_file(scene, id->valuestring, &held, err))
                return false;
            loaded = box_join(loaded, bounds_without_strays(&held, size));
            held_balls_free(&held);
        }
    }
    scene->bounds = box_join(scene->bounds, loaded);
    return true;
}

bool ball_source_aim(Scene *scene, double size, Error *err)
{
    const Metaballs *params = scene->params;
    HeldBalls held = {0};
    bool aimed = hold_typical_balls(scene, &held, err);
    if (aimed && params->particles.count > 1) {
        aimed = frame_files(scene, &held, size, err);
    } else if (aimed) {
        Outline outline = outline_of(&held.balls, ((const BallSource *)scene->state)->centres, size);
        if (!ball_source_is_emitter(params))
            outline_drop_outliers(&outline);
        scene->bounds = outline.bounds;
        scene_aim(scene, outline);
    }
    held_balls_free(&held);
    return aimed;
}

static double guess_radius(const Scene *scene, Vec3 extent)
{
    const Metaballs *params = scene->params;
    const BallSource *source = scene->state;
    if (!ball_source_is_emitter(params) && source->typical_radius > 0)
        return source->typical_radius;
    Balls listed = balls_of(scene, source->listed.particles);
    double known = balls_typical_radius(&listed);
    known = known > 0 ? known : params->radius;
    if (!isnan(known))
        return known;
    // One stray particle makes the box, and this guess, any size. A guess that is too small is put right once the scene
    // is prepared, whereas one too large gets the work refused.
    double spread_out = 0.5 * vec3_largest(extent) / cbrt((double)source->most_balls + 1);
    return MAX(fmin(spread_out, 4 * params->cell_size), BALL_SMALLEST);
}

Vec3 ball_source_guess_extent(const Scene *scene, double *radius)
{
    const Metaballs *params = scene->params;
    const BallSource *source = scene->state;
    Vec3 size = box_is_empty(source->centres) ? vec3_all(0) : box_size(source->centres);
    if (ball_source_is_emitter(params)) {
        double time = params->lifetime, fall = params->gravity * time * time / 2, rise = params->velocity.y;
        for (int axis = 0; axis < 3; axis++)
            size.at[axis] = (fabs(params->velocity.at[axis]) + 2 * params->spread) * time;
        size.y =
            MIN(size.y, rise * rise / (2 * params->gravity + 1e-9)) + MIN(fall, params->position.y - params->floor);
    }
    *radius = guess_radius(scene, size);
    return vec3_add(size, vec3_all(2 * *radius * params->reach));
}

void ball_source_close(Scene *scene)
{
    BallSource *source = scene->state;
    ball_list_free(&source->listed);
    cache_release(source->file);
}
