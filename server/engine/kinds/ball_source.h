// Where a metaballs scene's balls come from: the request's own list, particle files or the emitter.
#pragma once

#include "geometry/balls/balls.h"
#include "geometry/balls/fluid.h"
#include "kinds/ball_list.h"
#include "kinds/kind.h"
#include "kinds/metaballs.h"
#include "render/legend.h"

// A mesh needs room for its colours and its occlusion too.
enum { MOST_BALL_ARRAYS = MESH_MOST_ATTRIBUTES - 2, BALL_ARRAY_NAME_BYTES = 80 };

// One of the `attributes`.
typedef struct CarriedArray {
    char name[BALL_ARRAY_NAME_BYTES]; // As the user gave it.
    AttributeLayout layout;
} CarriedArray;

// A frame of the animation that particle files make. Until the scene is prepared, a file's first stands for its others.
typedef struct FileFrame {
    const char *id;
    size_t index, joined; // Among the file's frames, and how many of those it shows.
    size_t count;
    Box centres; // Empty if only loading it can tell.
} FileFrame;

// The balls of one frame, and what keeps them in memory. Starts as {0}.
typedef struct HeldBalls {
    Balls balls;
    const FileFrame *frame; // NULL unless they come from a file.
    Box centres;            // Of a file's.
    CacheEntry *file;
    Asset own;                          // Particles that were emitted, or made by `columns`.
    FluidBalls fluid;                   // What the particles became, if anything.
    Color *colors;                      // The particles', by `color_by`.
    Attribute arrays[MOST_BALL_ARRAYS]; // The balls' `attributes`.
    size_t array_count;
} HeldBalls;

// The scene's `state`.
typedef struct BallSource {
    BallList listed;
    FileFrame *frames;
    size_t frame_count;
    size_t fullest;        // The first of them that has `most_balls`.
    CacheEntry *file;      // The only one, if there is no list of them. Held, so that deleting it stops no frame.
    HeldBalls still;       // Its only frame, if it has no more.
    bool replaces_radii;   // `radius` wins over a column that was only guessed to be one.
    Box centres;           // Around the centres in every frame; empty for an emitter.
    size_t most_balls;     // In any frame.
    size_t file_bytes;     // The most that one file takes once loaded.
    double typical_radius; // 0 until the scene is prepared.
    bool own_cell_size;    // The user gave another than the automatic one.
    CarriedArray carried[MOST_BALL_ARRAYS];
    size_t carried_count;
    Legend legend; // Of `color_by`.
} BallSource;

void held_balls_free(HeldBalls *held);

// The file's own particles, with their arrays, for each of its frames that the held balls show together.
const Particles *held_file_particles(const HeldBalls *held, size_t part);

static inline bool ball_source_is_emitter(const Metaballs *params)
{
    return !params->balls && !params->particles.count;
}

// For balls that have no radius, and that lie this far apart, or 0.
double ball_source_radius_for(double spacing);

// As Kind.check, which loads no file, and Kind.close.
MUST_USE bool ball_source_check(Scene *scene, Error *err);
void ball_source_close(Scene *scene);

// What is known of the balls so far: the sides of the box that they fill, and their radius.
Vec3 ball_source_guess_extent(const Scene *scene, double *radius);

// Preparing has these two steps, which come before the calls below. The first holds balls that stand for the whole
// animation, which the caller frees, after a failure too. The second settles `radius` if any ball needs it.
MUST_USE bool ball_source_load(Scene *scene, HeldBalls *typical, Error *err);
MUST_USE bool ball_source_settle(Scene *scene, const HeldBalls *typical, Error *err);

// As Kind.aim, for balls that look `size` times their radius. Stray particles are left out of the frame.
MUST_USE bool ball_source_aim(Scene *scene, double size, Error *err);

// The caller frees *out, after a failure too.
MUST_USE bool ball_source_at(const Scene *scene, double time, HeldBalls *out, Error *err);
