#include "kinds/ball_source.h"

#include "geometry/balls/emitter.h"
#include "geometry/balls/spacing.h"
#include "kinds/scene.h"

// Radius over spacing. Much less shows a fluid's particles; much more swells it and rounds off its splashes.
#define RADIUS_PER_SPACING 0.9
// The emitter's bounds are those of this many of its particles.
enum { SURVEYED_PARTICLES = 4096 };

static bool has_emitter(const Metaballs *params)
{
    return !params->balls && !params->particles.count;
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
    return (has_emitter(params) ? check_emitter : params->balls ? check_list : check_files)(scene, err);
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
                   ((const BallSource *)scene->state)->listed.strengths,
                   (float)params->radius,
                   (float)params->reach,
                   (float)params->threshold,
                   (int)params->falloff};
}

static bool hold_file(const Scene *scene, const char *id, HeldBalls *held, Particles *out, Error *err)
{
    held->file = scene_load_asset(scene, id, err);
    if (held->file)
        *out = ((const Asset *)cache_value(held->file))->particles;
    return held->file != NULL;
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

bool ball_source_survey(Scene *scene, HeldBalls *out, Error *err)
{
    Metaballs *params = scene->params;
    BallSource *source = scene->state;
    Particles particles = source->listed.particles;
    if (has_emitter(params)) {
        Emitter emitter = emitter_of(params);
        emitter.count = SURVEYED_PARTICLES;
        if (!emitter_at(&emitter, 0, &out->emitted, err))
            return false;
        particles = out->emitted;
    } else if ((!params->balls && !hold_file(scene, source->fullest, out, &particles, err)) ||
               !settle_radius(params, &particles, source->listed.particles.radii, err)) {
        return false;
    }
    // A stored summary dates from the upload, when an earlier version may have read the file otherwise.
    if (params->particles.count == 1)
        source->centres = ((const Asset *)cache_value(out->file))->summary.bounds;
    out->balls = balls_of(scene, particles);
    return true;
}

bool ball_source_at(const Scene *scene, double time, HeldBalls *out, Error *err)
{
    const Metaballs *params = scene->params;
    const BallSource *source = scene->state;
    Particles particles = source->listed.particles;
    if (has_emitter(params)) {
        Emitter emitter = emitter_of(params);
        if (!emitter_at(&emitter, time, &out->emitted, err))
            return false;
        particles = out->emitted;
    } else if (!params->balls) {
        if (!hold_file(scene, file_at(scene, time), out, &particles, err))
            return false;
        if (!particles.radii && isnan(params->radius))
            return error_param(err, "radius", "some of the files have radii and some have none; give a radius");
    }
    out->balls = balls_of(scene, particles);
    return true;
}

Vec3 ball_source_guess_extent(const Scene *scene, double *radius)
{
    const Metaballs *params = scene->params;
    const BallSource *source = scene->state;
    Vec3 size = box_is_empty(source->centres) ? vec3_all(0) : box_size(source->centres);
    if (has_emitter(params)) {
        double time = params->lifetime, fall = params->gravity * time * time / 2, rise = params->velocity.y;
        for (int axis = 0; axis < 3; axis++)
            size.at[axis] = (fabs(params->velocity.at[axis]) + 2 * params->spread) * time;
        size.y =
            MIN(size.y, rise * rise / (2 * params->gravity + 1e-9)) + MIN(fall, params->position.y - params->floor);
    }
    Balls listed = balls_of(scene, source->listed.particles);
    *radius = balls_typical_radius(&listed);
    *radius = *radius > 0 ? *radius : params->radius;
    if (isnan(*radius))
        *radius = MAX(0.5 * vec3_largest(size) / cbrt((double)source->most_balls + 1), BALL_SMALLEST);
    return vec3_add(size, vec3_all(2 * *radius * params->reach));
}

void ball_source_close(Scene *scene)
{
    BallSource *source = scene->state;
    ball_list_free(&source->listed);
}
