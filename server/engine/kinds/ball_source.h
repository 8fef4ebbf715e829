// Where a metaballs scene's balls come from: the request's own list, particle files or the emitter.
#pragma once

#include "geometry/balls/balls.h"
#include "kinds/ball_list.h"
#include "kinds/kind.h"
#include "kinds/metaballs.h"

// The scene's `state`.
typedef struct BallSource {
    BallList listed;
    Box centres;         // Around the centres in every frame; empty for an emitter.
    size_t most_balls;   // In any frame.
    const char *fullest; // The asset that has that many.
} BallSource;

// The balls of one frame, and what keeps them in memory. Starts as {0}.
typedef struct HeldBalls {
    Balls balls;
    CacheEntry *file;
    Particles emitted;
} HeldBalls;

void held_balls_free(HeldBalls *held);

// As Kind.check. Loads no file.
MUST_USE bool ball_source_check(Scene *scene, Error *err);
void ball_source_close(Scene *scene);

// What is known of the balls before anything is loaded: the sides of the box that they fill, and their radius.
Vec3 ball_source_guess_extent(const Scene *scene, double *radius);

// Balls that stand for the whole animation. Settles `radius` if any ball needs it, so it comes before any frame.
MUST_USE bool ball_source_survey(Scene *scene, HeldBalls *out, Error *err);

// After either call, even one that fails, the caller frees *out.
MUST_USE bool ball_source_at(const Scene *scene, double time, HeldBalls *out, Error *err);
