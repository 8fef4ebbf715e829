#include "kinds/ball_source.h"

#include "base/compute.h"
#include "base/limits.h"
#include "formats/read/column_roles.h"
#include "geometry/balls/emitter.h"
#include "geometry/balls/spacing.h"
#include "kinds/ball_columns.h"
#include "kinds/scene.h"

// Radius over spacing. Much less leaves neighbours apart; much more rounds off their shape.
#define RADIUS_PER_SPACING 0.9
// The emitter's bounds are those of this many of its particles.
enum { SAMPLED_PARTICLES = 4096 };
enum { FOUNTAIN_JETS = 12 };
// The most frames of an animation that are loaded to place the camera.
enum { MOST_FRAMES_AIMED_AT = 32 };

static bool check_emitter(Scene *scene, Error *err)
{
    Metaballs *params = scene->params;
    if (params->jets == PARAM_UNSET)
        params->jets = scene_overrides(scene, "spread") ? 0 : FOUNTAIN_JETS;
    if (params->spread == 0)
        scene_note_unused(scene, "seed", "with a spread of 0");
    if (isnan(params->floor))
        params->floor = MIN(params->position.y, 0);
    if (params->floor > params->position.y)
        return error_param(err, "floor", "floor must be no higher than the emitter, at y = %g", params->position.y);
    // The same volume of liquid, however finely it is divided.
    if (isnan(params->radius))
        params->radius = MIN((params->jets ? 1.3 : 2.7) / cbrt((double)params->count), 0.8);
    ((BallSource *)scene->state)->most_balls = (size_t)params->count;
    scene->moves = true;
    return true;
}

static void measure_frame(const Metaballs *params, const AssetSummary *summary, FileFrame *frame)
{
    frame->count = summary->particles;
    bool is_known = summary->particles && frame->joined == 1 && !ball_columns_place(params->columns);
    frame->centres = is_known ? summary->bounds : BOX_EMPTY;
}

static void sum_up_frames(BallSource *source)
{
    source->centres = BOX_EMPTY;
    source->fullest = 0;
    for (size_t i = 0; i < source->frame_count; i++) {
        source->centres = box_join(source->centres, source->frames[i].centres);
        source->fullest = source->frames[i].count > source->frames[source->fullest].count ? i : source->fullest;
    }
    source->most_balls = source->frames[source->fullest].count;
}

static bool add_file(Scene *scene, const char *id, Error *err)
{
    const Metaballs *params = scene->params;
    BallSource *source = scene->state;
    AssetSummary summary;
    if (!scene_describe_asset(scene, id, &summary, err))
        return false;
    source->file_bytes = MAX(source->file_bytes, summary.loaded_bytes);
    size_t frames = summary.later_frames + 1, joined = ball_columns_join_frames(params->columns) ? frames : 1;
    if (source->frame_count + frames / joined > LIMIT_FRAMES)
        return error_param(err, "particles", "the files have more than %d frames in all", LIMIT_FRAMES);
    if (!mem_reserve(&source->frames, source->frame_count + frames / joined, err))
        return false;
    for (size_t index = 0; index < frames; index += joined) {
        FileFrame *frame = &source->frames[source->frame_count++];
        *frame = (FileFrame){.id = id, .index = index, .joined = joined};
        measure_frame(params, &summary, frame);
        frame->count *= joined;
    }
    return true;
}

static bool check_files(Scene *scene, Error *err)
{
    const Metaballs *params = scene->params;
    BallSource *source = scene->state;
    const cJSON *id = params->particles.first;
    for (size_t i = 0; i < params->particles.count; i++, id = id->next)
        if (!add_file(scene, id->valuestring, err))
            return false;
    sum_up_frames(source);
    scene->moves = source->frame_count > 1;
    scene->rests = true;
    scene->duration = (double)(source->frame_count - 1) / scene->common.fps;
    return true;
}

static bool check_list(Scene *scene, Error *err)
{
    BallSource *source = scene->state;
    const Particles *particles = &source->listed.particles;
    if (!ball_list_read(((const Metaballs *)scene->params)->balls, METABALLS_TINT, &source->listed, err))
        return false;
    if (source->listed.has_alpha)
        notes_add(&scene->notes, "alpha in a ball's color has no effect; give the whole surface one in color");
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
    if (params->columns && !ball_columns_check(params->columns, err))
        return false;
    if (!params->particles.count)
        scene_note_unused(scene, "columns", "without particle files");
    if (ball_source_is_emitter(params))
        return check_emitter(scene, err);
    scene_note_unused(scene, "count seed lifetime gravity position velocity spread jets floor bounce",
                      params->balls ? "with balls, which replace the emitter"
                                    : "with particles, which replace the emitter");
    return params->balls ? check_list(scene, err) : check_files(scene, err);
}

static Balls balls_of(const Scene *scene, Particles particles)
{
    const Metaballs *params = scene->params;
    if ((params->surface == SURFACE_FLUID && !ball_source_is_emitter(params)) ||
        (((const BallSource *)scene->state)->replaces_radii && particles.columns.roles.radius_is_guessed))
        particles.radii = NULL;
    return (Balls){
        particles,           particles.strengths, (float)params->radius, (float)params->reach, (float)params->threshold,
        (int)params->falloff};
}

static const Asset *asset_in(const CacheEntry *file)
{
    return cache_value(file);
}

static CacheEntry *hold_file(const Scene *scene, const char *id, Error *err)
{
    CacheEntry *only = ((const BallSource *)scene->state)->file;
    return only ? cache_retain(only) : scene_load_asset(scene, id, err);
}

static bool hold_frame(const Scene *scene, size_t number, HeldBalls *out, Error *err)
{
    const cJSON *columns = ((const Metaballs *)scene->params)->columns;
    const BallSource *source = scene->state;
    const FileFrame *frame = out->frame = &source->frames[number];
    if (source->still.file) {
        out->balls = balls_of(scene, source->still.balls.particles);
        out->centres = source->still.centres;
        out->file = cache_retain(source->still.file);
        return true;
    }
    out->file = hold_file(scene, frame->id, err);
    if (!out->file)
        return false;
    // A stored summary may date from an earlier version, which read the file otherwise.
    const Asset *file = asset_in(out->file);
    size_t first = MIN(frame->index, file->summary.later_frames);
    size_t count = ball_columns_join_frames(columns) ? file->summary.later_frames + 1 : 1;
    const Asset *shown = asset_frame(file, first);
    if (columns || !particles_are_placed(&shown->particles)) {
        if (!ball_columns_apply(columns, file, first, count, &out->own, err))
            return false;
        shown = &out->own;
    }
    out->balls = balls_of(scene, shown->particles);
    out->centres = shown->summary.bounds;
    return true;
}

// A frame's balls, if it shows this one of the files' frames or this many of the emitter's particles.
static bool hold_balls(const Scene *scene, size_t frame, int64_t count, double time, HeldBalls *out, Error *err)
{
    const Metaballs *params = scene->params;
    if (params->particles.count)
        return hold_frame(scene, frame, out, err);
    if (params->balls) {
        out->balls = balls_of(scene, ((const BallSource *)scene->state)->listed.particles);
        return true;
    }
    Emitter emitter = {count,           params->seed,     params->radius,   params->lifetime,
                       params->gravity, params->position, params->velocity, params->spread,
                       params->floor,   params->bounce,   params->jets};
    bool emitted = emitter_at(&emitter, time, &out->own.particles, err);
    out->balls = balls_of(scene, out->own.particles);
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
    asset_free(&held->own);
    fluid_balls_free(&held->fluid);
    mem_free(held->colors);
    for (size_t i = 0; i < held->array_count; i++)
        mem_free(held->arrays[i].values);
}

const Particles *held_file_particles(const HeldBalls *held, size_t part)
{
    const Asset *file = asset_in(held->file);
    return &asset_frame(file, MIN(held->frame->index + part, file->summary.later_frames))->particles;
}

bool ball_source_at(const Scene *scene, double time, HeldBalls *out, Error *err)
{
    const Metaballs *params = scene->params;
    // The frame nearest in time. The first and the last stand for all that is before and after.
    double last = (double)MAX(((const BallSource *)scene->state)->frame_count, 1) - 1;
    if (!hold_balls(scene, (size_t)CLAMP(round(time * scene->common.fps), 0, last), params->count, time, out, err))
        return false;
    const Particles *particles = &out->balls.particles;
    return particles->radii || !particles->count || !isnan(params->radius) ||
           error_param(err, "radius", "some of the files have radii and some have none; give a radius");
}

double ball_source_radius_for(double spacing)
{
    return spacing > 0 ? RADIUS_PER_SPACING * spacing : 1;
}

// Settles `radius` if any ball needs it, and gives it to the listed balls that have none.
static bool settle_radius(Scene *scene, const Particles *particles, Error *err)
{
    Metaballs *params = scene->params;
    BallSource *source = scene->state;
    const Particles *listed = &source->listed.particles;
    // A radius is never chosen below for particles that have a guessed one, so a job's own `params` replace nothing.
    source->replaces_radii = !isnan(params->radius) && particles->columns.roles.radius_is_guessed;
    bool needed = !particles->radii || source->replaces_radii;
    for (size_t i = 0; i < listed->count; i++)
        needed |= isnan(listed->radii[i]);
    if (!needed) {
        scene_note_unused(
            scene, "radius",
            params->balls
                ? "on balls that have radii of their own"
                : "on balls that have radii of their own; to replace those, set columns to {\"radius\": null}");
        return true;
    }
    if (isnan(params->radius)) {
        double spacing;
        if (!spacing_measure(particles, &spacing, err))
            return false;
        params->radius = ball_source_radius_for(spacing);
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

// Only the file itself knows its later frames. `frames` are all of its own.
static bool measure_later_frames(const Scene *scene, FileFrame *frames, size_t count, Error *err)
{
    CacheEntry *entry = hold_file(scene, frames->id, err);
    if (!entry)
        return false;
    const Asset *file = asset_in(entry);
    for (size_t i = 0; i < count; i++)
        measure_frame(scene->params, &asset_frame(file, MIN(i, file->summary.later_frames))->summary, &frames[i]);
    cache_release(entry);
    return true;
}

static bool prepare_files(Scene *scene, Error *err)
{
    BallSource *source = scene->state;
    if (((const Metaballs *)scene->params)->particles.count == 1) {
        source->file = scene_load_asset(scene, source->frames->id, err);
        if (!source->file)
            return false;
    }
    for (size_t end = source->frame_count, count; end > 0; end -= count) {
        count = source->frames[end - 1].index + 1;
        if (count > 1 && !measure_later_frames(scene, &source->frames[end - count], count, err))
            return false;
    }
    sum_up_frames(source);
    if (source->frame_count > 1)
        return true;
    bool held = hold_frame(scene, 0, &source->still, err);
    source->centres = source->still.centres;
    source->most_balls = source->still.balls.particles.count;
    return held;
}

// Whoever sets `columns` has seen how the file was read.
static void note_doubts(Scene *scene, const Asset *file)
{
    const cJSON *doubts = ((const Metaballs *)scene->params)->columns ? NULL : json_get(file->details, "notes"), *doubt;
    cJSON_ArrayForEach (doubt, doubts)
        if (!((const BallSource *)scene->state)->replaces_radii || !strstr(doubt->valuestring, RADIUS_WAS_GUESSED))
            notes_add(&scene->notes, "%s", doubt->valuestring);
}

bool ball_source_load(Scene *scene, HeldBalls *typical, Error *err)
{
    return (!((const Metaballs *)scene->params)->particles.count || prepare_files(scene, err)) &&
           hold_typical_balls(scene, typical, err);
}

bool ball_source_settle(Scene *scene, const HeldBalls *typical, Error *err)
{
    const Metaballs *params = scene->params;
    const Particles *particles = &typical->balls.particles;
    if (!ball_source_is_emitter(params) && params->surface != SURFACE_FLUID && !settle_radius(scene, particles, err))
        return false;
    if (typical->file)
        note_doubts(scene, asset_in(typical->file));
    if (has_alpha(particles))
        notes_add(&scene->notes, "alpha in the particles' colors has no effect; give the whole surface one in color");
    Balls balls = balls_of(scene, *particles);
    ((BallSource *)scene->state)->typical_radius = typical_radius_of(&balls);
    return true;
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
    Outline outline = outline_of(balls, held->centres, size);
    outline_drop_outliers(&outline);
    return outline.bounds;
}

// A frame's own box is trusted if it adds little to those of the frames loaded so far. Otherwise the particles have
// either moved on or left a stray, and only loading it tells which.
static bool frame_files(Scene *scene, const HeldBalls *fullest, double size, Error *err)
{
    const BallSource *source = scene->state;
    Box loaded = scene->bounds = bounds_without_strays(fullest, size);
    size_t stride = howmany(source->frame_count, MOST_FRAMES_AIMED_AT);
    for (size_t i = 0; i < source->frame_count; i++) {
        const FileFrame *frame = &source->frames[i];
        if (!frame->count)
            continue;
        Box own = box_grow(frame->centres, size * source->typical_radius);
        if (!box_is_empty(frame->centres) &&
            vec3_length(box_size(box_join(loaded, own))) <= 2 * vec3_length(box_size(loaded))) {
            scene->bounds = box_join(scene->bounds, own);
        } else if ((source->frame_count - 1 - i) % stride == 0) {
            HeldBalls held = {0};
            bool ok = task_continue(err) && hold_frame(scene, i, &held, err);
            if (ok)
                loaded = box_join(loaded, bounds_without_strays(&held, size));
            held_balls_free(&held);
            if (!ok)
                return false;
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
    if (aimed && ((const BallSource *)scene->state)->frame_count > 1) {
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
    if (params->surface == SURFACE_FLUID && !isnan(params->spacing))
        return params->spacing / 2;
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
    held_balls_free(&source->still);
    cache_release(source->file);
    mem_free(source->frames);
}
